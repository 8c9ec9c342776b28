//! The sets of applications that textures match, and which rules win in each.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ApplicationId, Matches, RuleOptions};
use crate::Rule;

pub type ClassId = u32;

#[derive(Default)]
pub struct Classes {
    all: Vec<Class>,
    /// Some of them, by the hash of their applications. Keeping it complete would be most of the cost of
    /// a new rule, and two equal classes do no harm.
    known: FxHashMap<u64, ClassId>,
    free: Vec<ClassId>,
}

#[derive(Default)]
struct Class {
    /// In order.
    applications: Vec<ApplicationId>,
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
    /// They are in class 0, which has no applications.
    pub fn with_members(members: u32) -> Self {
        Self { all: vec![Class { members, ..Class::default() }], ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    fn add(&mut self, applications: Vec<ApplicationId>) -> ClassId {
        let class = self.free.pop().unwrap_or_else(|| {
            self.all.push(Class::default());
            self.all.len() as ClassId - 1
        });
        self.all[class as usize].applications = applications;
        class
    }

    /// Adds a member to a class with these applications.
    pub fn join_new(&mut self, applications: Vec<ApplicationId>) -> ClassId {
        let own = self.add(applications);
        self.all[own as usize].members = 1;
        let class = self.equal_to(own);
        self.transfer(own, class);
        class
    }

    /// A known class that equals this one, which becomes known if there is none.
    pub fn equal_to(&mut self, class: ClassId) -> ClassId {
        let applications = &self.all[class as usize].applications;
        let known = self.known.entry(FxBuildHasher.hash_one(applications)).or_insert(class);
        let other = &self.all[*known as usize];
        if other.members == 0 || other.applications != *applications {
            *known = class;
        }
        *known
    }

    pub fn forget_known(&mut self) {
        self.known = FxHashMap::default();
    }

    /// The class for `count` of a class's members, once `change` is made to their applications.
    pub fn successor(
        &mut self,
        mut class: ClassId,
        count: u32,
        change: impl Fn(&mut Vec<ApplicationId>),
    ) -> ClassId {
        if count < self.all[class as usize].members {
            class = self.add(self.all[class as usize].applications.clone());
        }
        let Class { applications, verdicts, .. } = &mut self.all[class as usize];
        let before = applications.len();
        change(applications);
        verdicts.take_if(|_| applications.len() != before);
        class
    }

    /// Moves one member.
    pub fn transfer(&mut self, from: ClassId, to: ClassId) {
        self.all[to as usize].members += 1;
        self.leave(from);
    }

    pub fn leave(&mut self, id: ClassId) {
        let class = &mut self.all[id as usize];
        class.members -= 1;
        if class.members == 0 {
            *class = Class::default();
            self.free.push(id);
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
            for candidate in applications.iter().map(|&id| candidate(id)) {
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
