//! The sets of applications that textures match, each kept once, and which rules win in each.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{ApplicationId, Matches, RuleOptions};
use crate::Rule;

pub type ClassId = u32;

#[derive(Default)]
pub struct Classes {
    all: Vec<Class>,
    by_applications: FxHashMap<Arc<[ApplicationId]>, ClassId>,
    /// Those that have lost their last member since the last sweep.
    emptied: Vec<ClassId>,
    free: Vec<ClassId>,
}

#[derive(Default)]
struct Class {
    /// In order, or `None` while it is free.
    applications: Option<Arc<[ApplicationId]>>,
    members: u32,
    /// Worked out at the first read after a change.
    verdicts: Option<Box<Verdicts>>,
}

#[derive(Default)]
struct Verdicts {
    by_target: FxHashMap<Option<u64>, Vec<Candidate>>,
    by_target_and_kind: FxHashMap<(Option<u64>, u32), Arc<Matches>>,
}

#[derive(Clone, Copy)]
pub struct Candidate {
    pub rule: Rule,
    pub target: Option<u64>,
    pub value: u64,
    pub options: RuleOptions,
}

impl Classes {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn applications(&self, class: ClassId) -> &[ApplicationId] {
        self.all[class as usize].applications.as_deref().unwrap_or_default()
    }

    pub fn intern(&mut self, applications: &[ApplicationId]) -> ClassId {
        if let Some(&class) = self.by_applications.get(applications) {
            return class;
        }
        let class = self.free.pop().unwrap_or_else(|| {
            self.all.push(Class::default());
            self.all.len() as ClassId - 1
        });
        self.by_applications
            .insert(self.all[class as usize].applications.insert(applications.into()).clone(), class);
        class
    }

    pub fn join(&mut self, class: ClassId) {
        self.all[class as usize].members += 1;
    }

    pub fn leave(&mut self, class: ClassId) {
        let members = &mut self.all[class as usize].members;
        *members -= 1;
        if *members == 0 {
            self.emptied.push(class);
        }
    }

    /// Frees the classes without members. Until then their numbers stay good.
    pub fn sweep(&mut self) {
        for id in self.emptied.drain(..) {
            let class = &mut self.all[id as usize];
            if class.members == 0
                && let Some(applications) = std::mem::take(class).applications
            {
                self.by_applications.remove(&applications);
                self.free.push(id);
            }
        }
    }

    pub fn matches(
        &mut self,
        class: ClassId,
        target: Option<u64>,
        kind: u32,
        candidate: impl Fn(ApplicationId) -> Candidate,
    ) -> Arc<Matches> {
        let Class { applications, verdicts, .. } = &mut self.all[class as usize];
        let Verdicts { by_target, by_target_and_kind } = &mut **verdicts.get_or_insert_with(|| {
            let mut verdicts = Box::<Verdicts>::default();
            for candidate in applications.iter().flat_map(|ids| ids.iter()).map(|&id| candidate(id)) {
                verdicts.by_target.entry(candidate.target).or_default().push(candidate);
            }
            verdicts
        });
        let target = target.filter(|_| by_target.contains_key(&target));
        let suited = |target| {
            by_target
                .get(&target)
                .into_iter()
                .flatten()
                .filter(|candidate| candidate.options.kinds >> kind & 1 != 0)
        };
        let verdict =
            || Arc::new(decide(suited(target).filter(|_| target.is_some()).collect(), suited(None)));
        by_target_and_kind.entry((target, kind)).or_insert_with(verdict).clone()
    }
}

fn decide<'a>(mut all: Vec<&'a Candidate>, global: impl Iterator<Item = &'a Candidate>) -> Matches {
    let has_own = !all.is_empty();
    all.extend(global.filter(|candidate| !has_own || candidate.options.is_inherited));
    // It is stable, so of a rule that is there twice the one that is aimed stays.
    all.sort_by(|a, b| a.options.priority.total_cmp(&b.options.priority).then(a.rule.cmp(&b.rule)));
    all.dedup_by_key(|candidate| candidate.rule);
    let (layers, bases): (Vec<&Candidate>, Vec<&Candidate>) =
        all.into_iter().partition(|candidate| candidate.options.is_layered);
    let base = bases.iter().rfind(|candidate| candidate.target.is_some()).or(bases.last());
    Matches {
        base: base.map(|candidate| candidate.value),
        layers: layers.iter().map(|candidate| candidate.value).collect(),
    }
}
