//! What a host asks of the planner: selections, prefetches, priorities, pins and waits.

use rustc_hash::FxHashSet;

use super::entry::{Entry, Health, Selection};
use super::{ABSENT, Id, Level, Planner};
use crate::detail::Octave;
use crate::{Error, Owner, Priority};

/// Demand other than selections, as data, so that it can be recorded. Each is described at the method that
/// [`Planner::grant`] calls for it.
pub enum Request {
    /// A texture's pin and priority.
    Wish(Id, Option<Octave>, Priority),
    Prefetch(Id, Octave),
    Hint(Id, Octave, u64),
    Inherit {
        heir: Id,
        from: Id,
    },
    Neglect(Id),
    Hide(Id),
    Fail(Id),
    Retry(Id),
    Await(Vec<(Id, Octave)>),
    StopAwaiting(Id),
    Cap(Owner, Option<u64>),
    Charge(Id, FxHashSet<Option<Owner>>),
    /// The frames of each animation that is playing.
    Animate(Vec<Vec<Id>>),
}

impl Planner {
    pub fn grant(&mut self, request: &Request) {
        match *request {
            Request::Wish(id, pin, priority) => {
                self.set_pin(id, pin);
                self.set_priority(id, priority);
            }
            Request::Prefetch(id, octave) => self.prefetch(id, octave),
            Request::Hint(id, octave, rank) => self.hint(id, octave, rank),
            Request::Inherit { heir, from } => self.inherit(heir, from),
            Request::Neglect(id) => self.neglect(id),
            Request::Hide(id) => self.hide(id),
            Request::Fail(id) => self.failed(id),
            Request::Retry(id) => self.retry(id),
            Request::Await(ref requests) => self.set_awaited(requests),
            Request::StopAwaiting(id) => self.stop_awaiting(id),
            Request::Cap(owner, cap) => self.set_cap(owner, cap),
            Request::Charge(id, ref holders) => self.charge(id, holders),
            Request::Animate(ref animations) => self.animations.clone_from(animations),
        }
    }

    /// Says each request that still stands, for a recording that begins now.
    pub fn restate(&self, say: &mut dyn FnMut(Request)) {
        for (id, entry) in (0..).zip(&self.entries.0) {
            let Some(entry) = entry else { continue };
            if self.wish(id) != Default::default() {
                say(Request::Wish(id, entry.pin, entry.priority));
            }
            if let Some(octave) = entry.prefetch {
                say(Request::Prefetch(id, octave));
            }
            if entry.health != Health::Sound {
                say(Request::Fail(id));
            }
        }
        for (&(rank, id), &octave) in &self.hints {
            if self.knows(id) && self.entries[id].has_hint {
                say(Request::Hint(id, octave, rank));
            }
        }
        self.restate_accounts(say);
    }

    pub fn wish(&self, id: Id) -> (Option<Octave>, Priority) {
        (self.entries[id].pin, self.entries[id].priority)
    }

    #[inline]
    pub fn select(&mut self, id: Id, octave: Octave) {
        let frame = self.clock.frame;
        self.activate(id).select(octave, frame);
    }

    pub fn prefetch(&mut self, id: Id, octave: Octave) {
        let entry = self.activate(id);
        (entry.prefetch, entry.is_hinted) = (entry.prefetch.max(Some(octave)), false);
    }

    pub fn set_priority(&mut self, id: Id, priority: Priority) {
        self.entries[id].priority = priority;
    }

    /// Fails if such a pin would not fit beside the others.
    pub fn check_pin(&self, id: Id, octave: Octave) -> Result<(), Error> {
        let needed =
            self.pinned_bytes - self.pin_bytes(id, self.entries[id].pin) + self.pin_bytes(id, Some(octave));
        let available = self.settings.usable();
        if needed > available { Err(Error::NoRoom { needed, available }) } else { Ok(()) }
    }

    pub fn set_pin(&mut self, id: Id, pin: Option<Octave>) {
        if self.entries[id].pin != pin {
            self.pinned_bytes =
                self.pinned_bytes - self.pin_bytes(id, self.entries[id].pin) + self.pin_bytes(id, pin);
            _ = if pin.is_some() { self.pins.insert(id) } else { self.pins.remove(&id) };
            let now = self.clock.now;
            let entry = self.activate(id);
            (entry.pin, entry.used_at, entry.needed_at) = (pin, now, now);
        }
    }

    /// After what pins cost may have changed.
    pub(super) fn recount_pins(&mut self) {
        let pins: Vec<Id> = self.pins.iter().copied().collect();
        self.pinned_bytes = pins.iter().map(|&id| self.pin_bytes(id, self.entries[id].pin)).sum();
        pins.into_iter().for_each(|id| _ = self.activate(id));
    }

    /// Asks of `heir` all that is asked of `id` for the moment.
    pub fn inherit(&mut self, heir: Id, id: Id) {
        let old = &self.entries[id];
        let (selection, prefetch, used_at) = (old.selection, old.prefetch, old.used_at);
        let awaited = (old.awaited != ABSENT).then(|| old.ladder.octave(old.awaited));
        if selection.is_none() && prefetch.is_none() && awaited.is_none() {
            return;
        }
        let settings = self.settings;
        let entry = self.activate(heir);
        let rank =
            |selection: &Option<Selection>| selection.map(|selection| (selection.frame, selection.held));
        entry.selection = std::cmp::max_by_key(entry.selection, selection, rank);
        (entry.prefetch, entry.used_at) = (entry.prefetch.max(prefetch), entry.used_at.max(used_at));
        if let Some(octave) = awaited {
            self.await_level(heir, self.entries[heir].level_for(octave, 0, &settings));
        }
    }

    /// Nothing asks for it any more.
    pub fn neglect(&mut self, id: Id) {
        let entry = &mut self.entries[id];
        entry.drop_hint();
        (entry.selection, entry.prefetch, entry.awaited) = (None, None, ABSENT);
    }

    /// Nothing shows it, so it gives up its memory and is not read ahead.
    pub fn hide(&mut self, id: Id) {
        self.neglect(id);
        self.activate(id).is_new = false;
        self.discard(id);
    }

    /// Whether, as of the last plan, it has all that it is going to get.
    pub fn has_arrived(&self, id: Id) -> bool {
        self.entries[id].resident <= self.entries[id].target
    }

    pub(super) fn pin_bytes(&self, id: Id, pin: Option<Octave>) -> u64 {
        let entry = &self.entries[id];
        pin.map_or(0, |octave| entry.bytes(entry.level_for(octave, 0, &self.settings)))
    }

    /// The textures that were selected in this frame or, if there are none yet, in the last one.
    pub fn selected(&self) -> Vec<(Id, Octave)> {
        let ago = u64::from(self.selected_ago(0).next().is_none());
        self.selected_ago(ago).collect()
    }

    /// Those that were last selected so many frames ago.
    pub fn selected_ago(&self, ago: u64) -> impl Iterator<Item = (Id, Octave)> {
        self.active_entries().filter_map(move |(id, entry)| {
            Some((
                id,
                entry
                    .selection
                    .as_ref()
                    .filter(|selection| selection.frame + ago == self.clock.frame)?
                    .latest,
            ))
        })
    }

    /// Puts these ahead of all but pins, in place of any others, until the frame has ended.
    pub fn set_awaited(&mut self, requests: &[(Id, Octave)]) {
        for id in self.awaited.drain(..) {
            if let Some(entry) = &mut self.entries.0[id as usize] {
                entry.awaited = ABSENT;
            }
        }
        for &(id, octave) in requests {
            self.await_level(
                id,
                self.entries[id].level_for(octave, self.settings.detail_bias, &self.settings),
            );
        }
    }

    fn await_level(&mut self, id: Id, level: Level) {
        let entry = self.activate(id);
        if level < entry.ladder.tail {
            entry.drop_hint();
        }
        let is_new = entry.awaited == ABSENT;
        entry.awaited = entry.awaited.min(level);
        self.awaited.extend(is_new.then_some(id));
    }

    pub fn stop_awaiting(&mut self, id: Id) {
        self.entries[id].awaited = ABSENT;
    }

    fn awaited_entries(&self) -> impl Iterator<Item = (Id, &Entry)> {
        let entries = self.awaited.iter().filter_map(|&id| Some((id, self.entries.0[id as usize].as_ref()?)));
        // A texture that the device cannot take at all is awaited at no level.
        entries.filter(|(_, entry)| entry.awaited != ABSENT || entry.ladder.coarsest == ABSENT)
    }

    /// The awaited textures that lack some of the detail asked of them.
    pub fn unmet(&self) -> impl Iterator<Item = Id> {
        let is_unmet =
            |entry: &Entry| entry.resident == ABSENT || entry.expected().max(entry.resident) > entry.awaited;
        self.awaited_entries().filter(move |(_, entry)| is_unmet(entry)).map(|(id, _)| id)
    }

    /// Whether the awaited textures have all that they are going to get.
    pub fn is_wait_over(&self) -> bool {
        self.awaited_entries()
            .all(|(_, entry)| !entry.is_building() && entry.resident <= entry.target.max(entry.awaited))
    }

    /// Why the awaited textures do not fit.
    pub fn no_room(&self) -> Error {
        let beyond_pin = |entry: &Entry| entry.bytes(entry.awaited).saturating_sub(entry.bytes(entry.pinned));
        let awaited: u64 = self.awaited_entries().map(|(_, entry)| beyond_pin(entry)).sum();
        Error::NoRoom { needed: self.pinned_bytes + awaited, available: self.settings.usable() }
    }
}
