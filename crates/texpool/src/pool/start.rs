//! Records what is selected in a program's first seconds, and fetches what was in its last run.

use std::time::Duration;

use super::Pool;
use crate::catalog::WeakOrigin;
use crate::detail::Octave;
use crate::planner::Request;
use crate::store::{StartList, Store};
use crate::{Backend, Config};

/// From the first selection.
const RECORDED_TIME: Duration = Duration::from_secs(10);

pub struct Start {
    program: String,
    last_run: StartList,
    /// Keys are worked out when it is saved, to keep that out of frames.
    selected: Vec<(WeakOrigin, Octave)>,
    ends_at: Option<Duration>,
}

impl Start {
    pub fn new(config: &Config, store: &Store) -> Option<Self> {
        let program = config.warm_start.clone().filter(|_| config.cache.is_some())?;
        let last_run = StartList::read(store, &program).unwrap_or_default();
        Some(Self { program, last_run, selected: Vec::new(), ends_at: None })
    }

    pub fn save(self, store: &Store) {
        let mut list = StartList::default();
        for (origin, octave) in self.selected {
            origin.upgrade().and_then(|origin| origin.key(())).inspect(|key| list.add(key.short(), octave));
        }
        if !list.is_empty() {
            _ = list.write(store, &self.program);
        }
    }
}

impl<B: Backend> Pool<B> {
    pub(super) fn hint_from_last_run(&mut self, slot: u32) {
        let Some(Start { last_run, .. }) = self.start.as_mut().filter(|start| !start.last_run.is_empty())
        else {
            return;
        };
        let tenant = &self.tenants[slot];
        if let Some((place, octave)) = tenant.origin().key(()).and_then(|key| last_run.take(key.short())) {
            self.ask(Request::Hint(tenant.own, octave, place.into()));
        }
    }

    pub(super) fn record_start(&mut self, slot: u32, octave: Octave) {
        let Some(start) = &mut self.start else { return };
        self.tenants[slot].recorded = octave;
        let supplier =
            self.tenants.get(self.tenants[slot].supplier.index).and_then(|supplier| supplier.origin.as_ref());
        start.selected.extend(supplier.map(|origin| (origin.downgrade(), octave)));
    }

    pub(super) fn save_start_if_due(&mut self, now: Duration) {
        let is_due = |start: &mut Start| {
            !start.selected.is_empty() && now >= *start.ends_at.get_or_insert(now + RECORDED_TIME)
        };
        if let Some(start) = self.start.take_if(is_due) {
            let store = self.catalog.store.clone();
            self.catalog.chores.add(move || start.save(&store));
        }
    }
}
