//! Decides what is resident. It has no I/O, no device and no clock: demand and the time go in, and
//! [`Action`]s come out.
//!
//! Each plan has three steps. `allot` divides the budget among what is wanted, `reclaim` frees as
//! much as that needs, and `grow` starts the builds that fit. Only active textures are visited.

mod accounts;
mod allot;
mod books;
mod entry;
mod grow;
mod hints;
mod ladder;
mod lockstep;
mod reasons;
mod reclaim;
mod requests;
mod rhythm;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::detail::Octave;
use crate::{Config, Residency};
use books::{Ledger, Resting};
use entry::{Entry, Health};
pub use ladder::{ABSENT, Ladder, Level, TAIL_SIDE};
pub use requests::Request;

/// A content: one set of texels, however many handles show it. The planner calls it a texture.
pub type Id = u32;
/// Time since the pool was made.
pub type Millis = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Build the texture at `level` and swap it in. Builds are run in order of `due`.
    Build { id: Id, level: Level, due: i64 },
    /// Abandon the texture's build.
    Cancel(Id),
    /// Retire the resident texture.
    Drop(Id),
    /// Report the load as done without reading it, as there is no room.
    Defer(Id),
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub budget: u64,
    pub idle_limit: Option<Millis>,
    pub detail_bias: i32,
    pub size_cap: Option<u32>,
}

impl Settings {
    pub fn new(config: &Config) -> Self {
        Self {
            budget: config.budget,
            idle_limit: config.idle_limit.map(|limit| limit.as_millis().try_into().unwrap_or(Millis::MAX)),
            detail_bias: config.detail_bias,
            size_cap: config.size_cap,
        }
    }

    /// What textures may keep. The rest is for the moments when one exists twice.
    fn usable(&self) -> u64 {
        self.budget - self.budget / 16
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Clock {
    frame: u64,
    now: Millis,
}

/// What the last plan found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outlook {
    pub wanted_bytes: u64,
    pub streaming: usize,
    pub short_of_budget: usize,
}

#[derive(Default)]
struct Entries(Vec<Option<Entry>>);

impl Index<Id> for Entries {
    type Output = Entry;

    #[inline]
    fn index(&self, id: Id) -> &Entry {
        self.0[id as usize].as_ref().expect("the texture is known")
    }
}

impl IndexMut<Id> for Entries {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Entry {
        self.0[id as usize].as_mut().expect("the texture is known")
    }
}

pub struct Planner {
    settings: Settings,
    clock: Clock,
    entries: Entries,
    active: Vec<Id>,
    resting: Resting,
    pins: BTreeSet<Id>,
    pinned_bytes: u64,
    awaited: Vec<Id>,
    /// Textures that have never been read, oldest first.
    first_loads: VecDeque<Id>,
    /// After the budget was lowered, and until use is under it: the old budget, and since when.
    overdraft: Option<(u64, Clock)>,
    /// By rank.
    hints: BTreeMap<(u64, Id), Octave>,
    /// After a loss, those whose tails come before any detail.
    recovering: Vec<Id>,
    accounts: accounts::Accounts,
    /// The frames of each animation that is playing.
    pub animations: Vec<Vec<Id>>,
    is_window_full: bool,
    queues: allot::Queues,
    actions: Vec<Action>,
    pub ledger: Ledger,
    pub outlook: Outlook,
    pub evictions: u64,
    /// About how many textures all plans have visited.
    pub effort: u64,
}

impl Planner {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            clock: Clock::default(),
            entries: Entries::default(),
            active: Vec::new(),
            resting: Resting::default(),
            pins: BTreeSet::new(),
            pinned_bytes: 0,
            awaited: Vec::new(),
            first_loads: VecDeque::new(),
            overdraft: None,
            hints: BTreeMap::new(),
            recovering: Vec::new(),
            accounts: accounts::Accounts::default(),
            animations: Vec::new(),
            is_window_full: false,
            queues: allot::Queues::default(),
            actions: Vec::new(),
            ledger: Ledger::default(),
            outlook: Outlook::default(),
            evictions: 0,
            effort: 0,
        }
    }

    pub fn configure(&mut self, settings: Settings) {
        let old = std::mem::replace(&mut self.settings, settings);
        if self.ledger.used() > settings.budget {
            self.overdraft.get_or_insert((old.budget, self.clock));
        }
        if (old.budget, old.size_cap) != (settings.budget, settings.size_cap) {
            self.recount_pins();
        }
        if old.size_cap != settings.size_cap {
            // They shrink to the cap while active, and then go back to their place in the queue.
            let is_too_large =
                |&id: &Id| self.entries[id].resident < self.entries[id].ladder.cap(settings.size_cap);
            let idle = self.resting.queues().flatten();
            let too_large: Vec<Id> = idle.map(|&(_, id)| id).filter(is_too_large).collect();
            too_large.into_iter().for_each(|id| _ = self.activate(id));
        }
    }

    pub fn insert(&mut self, id: Id, ladder: Arc<Ladder>) {
        if self.entries.0.len() <= id as usize {
            self.entries.0.resize_with(id as usize + 1, || None);
        }
        self.entries.0[id as usize] = Some(Entry::new(ladder, self.clock));
        self.first_loads.push_back(id);
    }

    /// Forgets a texture. The actions that free its memory must be taken before `id` is used again.
    pub fn remove(&mut self, id: Id) -> Arc<Ladder> {
        self.set_pin(id, None);
        self.charge(id, &Default::default());
        self.activate(id);
        self.discard(id);
        self.deactivate(id);
        self.entries.0[id as usize].take().expect("the texture is known").ladder
    }

    #[inline]
    pub fn knows(&self, id: Id) -> bool {
        matches!(self.entries.0.get(id as usize), Some(Some(_)))
    }

    pub fn ladder(&self, id: Id) -> &Ladder {
        &self.entries[id].ladder
    }

    /// Whether its build is a first load that nobody asked for.
    pub fn is_background(&self, id: Id) -> bool {
        self.entries[id].is_background
    }

    pub fn residency(&self, id: Id) -> Residency {
        let entry = &self.entries[id];
        let known = |level: Level| (level != ABSENT).then_some(level.into());
        Residency {
            resident: known(entry.resident),
            wanted: known(entry.wanted),
            shape: known(entry.resident).map(|_| entry.ladder.shape_at(entry.resident)),
            bytes: entry.bytes(entry.resident),
        }
    }

    /// The texture cannot be built. Any build that it has is cancelled.
    pub fn failed(&mut self, id: Id) {
        let entry = self.activate(id);
        let was_shrinking = entry.is_building() && entry.building > entry.resident;
        entry.health = if was_shrinking { Health::CannotShrink } else { Health::CannotGrow };
        entry.is_new = false;
        self.cancel(id);
    }

    /// Gives a texture that failed another try.
    pub fn retry(&mut self, id: Id) {
        let entry = self.activate(id);
        (entry.health, entry.is_new) = (Health::Sound, entry.resident == ABSENT);
    }

    /// Plans, and ends the frame.
    pub fn plan_frame(&mut self, now: Millis) {
        self.clock.now = self.clock.now.max(now);
        self.plan(grow::Scope::Everything);
        self.set_awaited(&[]);
        self.clock.frame += 1;
    }

    /// Ends a frame without a device.
    pub fn skip_frame(&mut self, now: Millis) {
        self.clock.now = self.clock.now.max(now);
        self.refresh();
        self.clock.frame += 1;
    }

    /// Plans within a frame, and grows only what is awaited.
    pub fn plan_wait(&mut self) {
        self.plan(grow::Scope::Awaited);
    }

    pub fn has_actions(&self) -> bool {
        !self.actions.is_empty()
    }

    /// The actions so far, to be taken in order. The ledger counts them as taken already.
    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    fn plan(&mut self, scope: grow::Scope) {
        if self.ledger.used() <= self.settings.budget {
            self.overdraft = None;
        }
        self.refresh();
        self.outlook = Outlook::default();
        if self.has_caps() {
            self.apply_caps();
        }
        let kept_tails = self.allot();
        self.level_animations();
        self.check_recovery();
        let room = self.reclaim(kept_tails);
        self.grow(scope, room);
    }

    /// Updates what each active texture wants, and lets those rest that need no more planning.
    fn refresh(&mut self) {
        self.effort += self.active.len() as u64;
        for position in (0..self.active.len()).rev() {
            let id = self.active[position];
            let entry = &mut self.entries[id];
            entry.refresh(self.clock, &self.settings);
            if entry.selection.is_some()
                || entry.is_building()
                || entry.awaited != ABSENT
                || entry.prefetch.is_some()
            {
                continue;
            }
            let is_over_cap = entry.resident < entry.ladder.cap(self.settings.size_cap);
            let is_pin_met = !entry.is_charged
                && entry.resident == entry.pinned
                && self.pinned_bytes <= self.settings.usable();
            if !is_over_cap && (entry.pin.is_none() || is_pin_met) {
                self.deactivate(id);
                self.rest(id);
            }
        }
    }

    fn active_entries(&self) -> impl Iterator<Item = (Id, &Entry)> {
        self.active.iter().map(|&id| (id, &self.entries[id]))
    }
}
