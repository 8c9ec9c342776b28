//! Attaches a host's values, such as shaders, to textures by wildcard.
//!
//! A rule with one target is an *application*, and has a list of patterns. Textures that the same
//! applications match are one *class*, so a change visits each name once and a read visits none.

mod api;
mod classes;
mod pattern;

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Owner, Rule};
pub use api::{Matches, RuleOptions};
use classes::{ClassId, Classes};
use pattern::{Pattern, Print};

/// They are numbered in order, and never twice.
type ApplicationId = u32;

struct Settings {
    value: u64,
    options: RuleOptions,
    owner: Option<Owner>,
}

struct Application {
    id: ApplicationId,
    rule: Rule,
    target: Option<u64>,
    /// With whether each includes. The last that matches decides.
    patterns: Vec<(Pattern, bool)>,
}

#[derive(Clone, Copy)]
struct Named {
    print: Print,
    class: ClassId,
}

#[derive(Default)]
pub struct Rules {
    settings: FxHashMap<Rule, Settings>,
    /// By id.
    applications: Vec<Application>,
    next_application: ApplicationId,
    /// By slot, from the first pattern on. A pool without rules pays nothing for them.
    names: Option<Vec<Option<Named>>>,
    classes: Classes,
}

impl Rules {
    /// A slot has a new texture.
    pub fn name<'a>(&mut self, index: u32, name: impl FnOnce() -> Cow<'a, str>) {
        let Some(names) = &mut self.names else { return };
        let name = name();
        let print = Print::of(&name);
        let is_included = |application: &&Application| {
            let last = application
                .patterns
                .iter()
                .rfind(|(pattern, _)| pattern.may_match(print) && pattern.matches(&name));
            last.is_some_and(|&(_, includes)| includes)
        };
        let matching: Vec<_> =
            self.applications.iter().filter(is_included).map(|application| application.id).collect();
        let class = self.classes.join_new(matching);
        names.resize(names.len().max(index as usize + 1), None);
        names[index as usize] = Some(Named { print, class });
    }

    pub fn forget(&mut self, index: u32) {
        if let Some(named) = self.names.as_mut().and_then(|names| names.get_mut(index as usize)?.take()) {
            self.classes.leave(named.class);
        }
    }

    /// `name_at` gives a slot's name.
    fn add_pattern<'a>(
        &mut self,
        rule: Rule,
        target: Option<u64>,
        text: &str,
        includes: bool,
        name_at: impl Fn(u32) -> Option<Cow<'a, str>>,
    ) {
        let place = self.applications.iter().position(|known| (known.rule, known.target) == (rule, target));
        let place = place.unwrap_or_else(|| {
            self.next_application += 1;
            self.applications.push(Application {
                id: self.next_application,
                rule,
                target,
                patterns: Vec::new(),
            });
            self.applications.len() - 1
        });
        let (id, pattern) = (self.applications[place].id, Pattern::new(text));
        let is_match = |index, print| {
            text == "*"
                || pattern.may_match(print) && name_at(index).is_some_and(|name| pattern.matches(&name))
        };
        let change = |ids: &mut Vec<_>| match (ids.binary_search(&id), includes) {
            (Err(place), true) => ids.insert(place, id),
            (Ok(place), false) => _ = ids.remove(place),
            _ => {}
        };
        self.regroup(is_match, change, false);
        let patterns = &mut self.applications[place].patterns;
        patterns.retain(|(known, _)| *known != pattern);
        patterns.push((pattern, includes));
    }

    pub fn remove(&mut self, rules: &FxHashSet<Rule>) {
        self.remove_applications(|application| rules.contains(&application.rule));
        rules.iter().for_each(|rule| _ = self.settings.remove(rule));
    }

    fn remove_applications(&mut self, is_gone: impl Fn(&Application) -> bool) {
        let gone: Vec<ApplicationId> =
            self.applications.extract_if(.., |known| is_gone(known)).map(|known| known.id).collect();
        if !gone.is_empty() {
            self.regroup(|_, _| true, |ids| ids.retain(|id| gone.binary_search(id).is_err()), true);
        }
    }

    /// Moves each chosen name to a class that `change` makes of its own.
    fn regroup(
        &mut self,
        is_chosen: impl Fn(u32, Print) -> bool,
        change: impl Fn(&mut Vec<ApplicationId>),
        merges: bool,
    ) {
        let (mut counts, mut successors) = (vec![0; self.classes.len()], vec![None; self.classes.len()]);
        let names = (0..).zip(self.names.iter_mut().flatten());
        let chosen =
            names.filter_map(|(index, named)| named.as_mut().filter(|named| is_chosen(index, named.print)));
        let chosen: Vec<&mut Named> = chosen.inspect(|named| counts[named.class as usize] += 1).collect();
        self.classes.forget_known();
        // In the order of their memory, which is several times faster than in that of their names.
        for (class, count) in (0..).zip(counts).filter(|&(_, count)| count > 0) {
            let successor = self.classes.successor(class, count, &change);
            let successor = if merges { self.classes.equal_to(successor) } else { successor };
            successors[class as usize] = Some(successor).filter(|&successor| successor != class);
        }
        for named in chosen {
            if let Some(successor) = successors[named.class as usize] {
                self.classes.transfer(std::mem::replace(&mut named.class, successor), successor);
            }
        }
    }

    fn matches(&mut self, index: u32, target: Option<u64>, kind: u32) -> Option<Arc<Matches>> {
        let class = (*self.names.as_ref()?.get(index as usize)?)?.class;
        let candidate = |id| {
            let application = &self.applications[self.applications.partition_point(|known| known.id < id)];
            let Settings { value, options, .. } = self.settings[&application.rule];
            classes::Candidate { rule: application.rule, target: application.target, value, options }
        };
        Some(self.classes.matches(class, target, kind, candidate))
    }
}
