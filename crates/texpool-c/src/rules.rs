//! Name rules.

use std::ffi::c_char;

use texpool::{Handle, Rule, RuleOptions};

use crate::arguments::{self, check_flags, fill, give, prefixed, required, text};
use crate::pool::*;
use crate::status::*;

/// Attaches a value, such as a shader, to textures by their names.
pub type TexpoolRule = u64;

/// It is drawn over the base together with all other layered rules, and does not compete.
pub const TEXPOOL_RULE_LAYERED: u32 = 1;
/// Where it has no target, it leaves out targets that have a rule of their own for the texture.
pub const TEXPOOL_RULE_NOT_INHERITED: u32 = 2;

/// How a rule ranks among others that match the same texture.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolRuleOptions {
    pub size: u32,
    /// TEXPOOL_RULE bits.
    pub flags: u32,
    pub owner: TexpoolOwner,
    /// The highest wins, and among equals the rule that was added last.
    pub priority: f32,
    /// A bit for each kind of object that it applies to, as you number them. Default: all.
    pub kinds: u32,
}

prefixed!(TexpoolRuleOptions);

/// Makes a rule that gives `value`, which must not be 0, for the names that it includes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_add_rule(
    pool: Option<&TexpoolPool>,
    value: u64,
    options: *const TexpoolRuleOptions,
    rule: Option<&mut TexpoolRule>,
) -> TexpoolStatus {
    let add = || {
        let (given, value) = (
            arguments::read(options)?,
            unless_zero(value).ok_or_else(|| Failure::argument("a rule's value is 0"))?,
        );
        let has = check_flags(given.flags, TEXPOOL_RULE_NOT_INHERITED)?;
        let options = RuleOptions::default()
            .priority(given.priority)
            .kinds(unless_zero(given.kinds).unwrap_or(u32::MAX));
        let options = if has(TEXPOOL_RULE_LAYERED) { options.layered() } else { options };
        let options = if has(TEXPOOL_RULE_NOT_INHERITED) { options.not_inherited() } else { options };
        Ok(required(pool)?.catalog_of(given.owner).add_rule(value, options)?.to_bits())
    };
    guard(|| give(rule, add))
}

/// Applies a rule to the names that `pattern` covers whole, with `*` and `?` and ignoring ASCII case. `target` is
/// your number for one object, or 0 for all. The last include or exclude that matches a name decides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_include(
    pool: Option<&TexpoolPool>,
    rule: TexpoolRule,
    pattern: *const c_char,
    target: u64,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        Ok(catalog.include(Rule::from_bits(rule), text(pattern)?, unless_zero(target))?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_exclude(
    pool: Option<&TexpoolPool>,
    rule: TexpoolRule,
    pattern: *const c_char,
    target: u64,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        Ok(catalog.exclude(Rule::from_bits(rule), text(pattern)?, unless_zero(target))?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn texpool_remove_rule(pool: Option<&TexpoolPool>, rule: TexpoolRule) -> TexpoolStatus {
    with_catalog(pool, |catalog| found(catalog.remove_rule(Rule::from_bits(rule))))
}

/// Forgets what every rule includes for a target, as when you have destroyed that object.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_remove_target(pool: Option<&TexpoolPool>, target: u64) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        catalog.remove_target(target);
        Ok(())
    })
}

/// The values of the rules for a texture on an object of a `kind` from 0 to 31, in constant time: first that of
/// the base or else 0, and then the layered ones in order. It writes the first `capacity`, and sets `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_matches(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    target: u64,
    kind: u32,
    values: *mut u64,
    capacity: usize,
    count: Option<&mut usize>,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        give(count, || {
            found(catalog.is_loaded(Handle::from_bits(texture)))?;
            let matches = catalog.matches(Handle::from_bits(texture), unless_zero(target), kind);
            fill(
                values,
                capacity,
                [matches.base.unwrap_or(0)].into_iter().chain(matches.layers.iter().copied()),
            )
        })
    })
}
