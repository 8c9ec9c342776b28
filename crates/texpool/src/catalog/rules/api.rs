//! What a host sees of name rules.

use std::sync::Arc;

use super::{Classes, Named, Print, Settings};
use crate::{Catalog, Error, Handle, Rule};

/// How a rule ranks among others that match the same texture.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RuleOptions {
    pub(super) priority: f32,
    pub(super) is_layered: bool,
    pub(super) is_inherited: bool,
    pub(super) kinds: u32,
}

impl Default for RuleOptions {
    fn default() -> Self {
        Self { priority: 0.0, is_layered: false, is_inherited: true, kinds: u32::MAX }
    }
}

impl RuleOptions {
    /// The highest wins, and among equals the rule that was added last. Default: 0.
    pub fn priority(self, priority: f32) -> Self {
        // Adding zero turns -0 into 0.
        Self { priority: priority + 0.0, ..self }
    }

    /// It is drawn over the base together with all other layered rules, and does not compete.
    pub fn layered(self) -> Self {
        Self { is_layered: true, ..self }
    }

    /// Where it has no target, it leaves out targets that have a rule of their own for the texture.
    pub fn not_inherited(self) -> Self {
        Self { is_inherited: false, ..self }
    }

    /// A bit for each kind of object that it applies to. The host numbers those from 0 to 31. Default: all.
    pub fn kinds(self, mask: u32) -> Self {
        Self { kinds: mask, ..self }
    }
}

/// The values of the rules that apply to a texture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Matches {
    /// The one that wins among those that are not layered.
    pub base: Option<u64>,
    /// The layered ones, from the lowest priority up, and then in the order in which they were added.
    pub layers: Vec<u64>,
}

impl Catalog {
    /// Makes a rule that gives `value`, such as the number of a shader, for the names that it
    /// [includes](Self::include).
    pub fn add_rule(&self, value: u64, options: RuleOptions) -> Result<Rule, Error> {
        let mut registry = self.registry.lock();
        registry.admit(self.owner, 0)?;
        let rule = Rule(registry.serial());
        registry.rules.settings.insert(rule, Settings { value, options, owner: self.owner });
        self.owner
            .and_then(|owner| registry.owners.get_mut(&owner))
            .map(|holdings| holdings.rules.insert(rule));
        Ok(rule)
    }

    /// Applies a rule to the names that `pattern` covers whole, loaded now or later. `*` is any run of
    /// letters, `?` is one, and ASCII case is ignored.
    ///
    /// With a `target`, which is the host's number for an object, it applies to that object alone. For each
    /// rule and target, the last include or exclude that matches a name decides.
    pub fn include(&self, rule: Rule, pattern: &str, target: Option<u64>) -> Result<(), Error> {
        self.add_pattern(rule, pattern, target, true)
    }

    /// Takes names out of what a rule [includes](Self::include) for the same target.
    pub fn exclude(&self, rule: Rule, pattern: &str, target: Option<u64>) -> Result<(), Error> {
        self.add_pattern(rule, pattern, target, false)
    }

    fn add_pattern(
        &self,
        rule: Rule,
        pattern: &str,
        target: Option<u64>,
        includes: bool,
    ) -> Result<(), Error> {
        let mut registry = self.registry.lock();
        registry.rules.settings.get(&rule).ok_or(Error::Stale)?;
        let mut rules = std::mem::take(&mut registry.rules);
        let name_at = |index| registry.texture_at(index).map(|texture| texture.name());
        if rules.names.is_none() {
            let named = |index| Some(Named { print: Print::of(&name_at(index)?), class: 0 });
            let names = rules.names.insert((0..registry.slot_count()).map(named).collect());
            rules.classes = Classes::with_members(names.iter().flatten().count() as u32);
        }
        rules.add_pattern(rule, target, pattern, includes, name_at);
        registry.rules = rules;
        Ok(())
    }

    /// Returns false if it was removed already.
    pub fn remove_rule(&self, rule: Rule) -> bool {
        let mut registry = self.registry.lock();
        let Some(&Settings { owner, .. }) = registry.rules.settings.get(&rule) else { return false };
        owner.and_then(|owner| registry.owners.get_mut(&owner)).map(|holdings| holdings.rules.remove(&rule));
        registry.rules.remove(&[rule].into_iter().collect());
        true
    }

    /// Forgets what every rule includes for a target, as when the host has destroyed that object.
    pub fn remove_target(&self, target: u64) {
        self.registry.lock().rules.remove_applications(|application| application.target == Some(target));
    }

    /// The rules for a texture on an object of that `kind`, from 0 to 31, in constant time.
    ///
    /// A base that is aimed at `target` beats any other. Rules go by the handle's own name, so they hold
    /// through replacement, reload and device loss.
    pub fn matches(&self, handle: Handle, target: Option<u64>, kind: u32) -> Arc<Matches> {
        let mut registry = self.registry.lock();
        let is_known = self.demand.is_live(handle) && kind < u32::BITS;
        is_known
            .then(|| registry.rules.matches(handle.index, target, kind))
            .flatten()
            .unwrap_or_else(|| self.no_matches.clone())
    }
}
