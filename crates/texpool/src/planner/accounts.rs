//! Keeps each capped owner's textures within its cap.
//!
//! What owners share counts in full for each, but gets the detail that the best off of them can afford. So
//! a cap never blurs what someone else has loaded.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ABSENT, Id, Level, Millis, Planner, Request};
use crate::Owner;

#[derive(Default)]
pub struct Accounts {
    by_owner: BTreeMap<Owner, Account>,
    charges: FxHashMap<Id, Charge>,
}

#[derive(Default)]
struct Account {
    cap: u64,
    /// Longest idle first.
    idle: BTreeSet<(Millis, Id)>,
    idle_bytes: u64,
}

struct Charge {
    owners: Vec<Owner>,
    /// Someone without a cap has it too.
    is_free: bool,
}

impl Charge {
    fn is_shared(&self) -> bool {
        self.is_free || self.owners.len() > 1
    }
}

impl Accounts {
    /// Of the capped owners that hold a texture, the one with the highest cap.
    pub fn highest_cap(&self, id: Id) -> Option<(Owner, u64)> {
        let owners = self.charges.get(&id)?.owners.iter();
        owners.filter_map(|&owner| Some((owner, self.by_owner.get(&owner)?.cap))).max_by_key(|&(_, cap)| cap)
    }

    /// A resident texture has come to rest, or left it.
    pub fn file(&mut self, id: Id, used_at: Millis, bytes: u64, is_idle: bool) {
        for owner in self.charges.get(&id).map_or(&[][..], |charge| &charge.owners) {
            let Some(account) = self.by_owner.get_mut(owner) else { continue };
            if is_idle {
                account.idle.insert((used_at, id));
                account.idle_bytes += bytes;
            } else if account.idle.remove(&(used_at, id)) {
                account.idle_bytes -= bytes;
            }
        }
    }
}

impl Planner {
    pub fn has_caps(&self) -> bool {
        !self.accounts.by_owner.is_empty()
    }

    pub(super) fn restate_accounts(&self, say: &mut dyn FnMut(Request)) {
        for (&owner, account) in &self.accounts.by_owner {
            say(Request::Cap(owner, Some(account.cap)));
        }
        for (&id, charge) in &self.accounts.charges {
            let owners = charge.owners.iter().copied().map(Some);
            say(Request::Charge(id, owners.chain(charge.is_free.then_some(None)).collect()));
        }
    }

    /// Its textures must be [charged](Self::charge) again afterwards.
    pub fn set_cap(&mut self, owner: Owner, cap: Option<u64>) {
        match cap {
            Some(cap) => self.accounts.by_owner.entry(owner).or_default().cap = cap,
            None => _ = self.accounts.by_owner.remove(&owner),
        }
    }

    /// Says who holds a texture, with `None` for the host.
    pub fn charge(&mut self, id: Id, holders: &FxHashSet<Option<Owner>>) {
        let is_capped = |owner: &Owner| self.accounts.by_owner.contains_key(owner);
        let owners: Vec<Owner> = holders.iter().flatten().copied().filter(is_capped).collect();
        if self.entries[id].is_charged || !owners.is_empty() {
            self.activate(id).is_charged = !owners.is_empty();
            self.accounts.charges.remove(&id);
            let charge = Charge { is_free: owners.len() < holders.len(), owners };
            self.accounts.charges.extend((!charge.owners.is_empty()).then_some((id, charge)));
        }
    }

    /// Sets the goal of each active texture that is charged to anyone.
    pub(super) fn apply_caps(&mut self) {
        let over_cap = self.accounts.by_owner.iter().filter(|(_, account)| account.idle_bytes > account.cap);
        let mut lists = BTreeMap::<Owner, Vec<Id>>::new();
        lists.extend(over_cap.map(|(&owner, _)| (owner, Vec::new())));
        for (id, _) in self.active_entries().filter(|(_, entry)| entry.is_charged) {
            let owners = self.accounts.charges[&id].owners.iter();
            owners
                .filter(|owner| self.accounts.by_owner.contains_key(owner))
                .for_each(|&owner| lists.entry(owner).or_default().push(id));
        }

        self.effort += self.accounts.by_owner.len() as u64;
        let mut best = FxHashMap::<Id, Level>::default();
        for (owner, ids) in &lists {
            let charges = &self.accounts.charges;
            let contested: Vec<Id> =
                ids.iter().copied().filter(|id| charges[id].is_shared() && !charges[id].is_free).collect();
            if !contested.is_empty() {
                self.ration(ids, self.accounts.by_owner[owner].cap, 0);
                for id in contested {
                    let level = best.entry(id).or_insert(ABSENT);
                    *level = self.entries[id].target.min(*level);
                }
            }
        }
        self.outlook.short_of_budget = 0;
        best.into_iter().for_each(|(id, level)| self.set_goal(id, level));
        for (owner, ids) in lists {
            let (shared, own): (Vec<Id>, Vec<Id>) =
                ids.iter().partition(|id| self.accounts.charges[id].is_shared());
            let taken: u64 = shared.iter().map(|&id| self.entries[id].bytes(self.entries[id].goal)).sum();
            let short = self.outlook.short_of_budget;
            self.ration(&own, self.accounts.by_owner[&owner].cap.saturating_sub(taken), 0);
            self.outlook.short_of_budget = short;
            own.iter().for_each(|&id| self.set_goal(id, self.entries[id].target));
            self.trim_account(owner, &ids);
            self.hold_back(owner, &ids, &own);
        }
    }

    fn set_goal(&mut self, id: Id, level: Level) {
        self.entries[id].goal = level;
        self.outlook.short_of_budget += usize::from(level > self.entries[id].wanted);
    }

    /// Frees what is idle, and then what is over its goal, until the goals fit.
    fn trim_account(&mut self, owner: Owner, active: &[Id]) {
        let committed =
            |id: &Id| self.entries[*id].bytes(self.entries[*id].goal.min(self.entries[*id].expected()));
        let mut committed: u64 = active.iter().map(committed).sum();
        while let account = &self.accounts.by_owner[&owner]
            && committed + account.idle_bytes > account.cap
            && let Some(&(_, id)) = account.idle.first()
        {
            self.shrink(id, ABSENT);
        }
        for &id in active {
            let entry = &self.entries[id];
            if committed > self.accounts.by_owner[&owner].cap && entry.expected() < entry.goal {
                committed -= entry.bytes(entry.expected()) - entry.bytes(entry.goal);
                self.shrink(id, entry.goal);
            }
        }
    }

    /// Lets nothing grow into memory that a shrink has not given back yet.
    fn hold_back(&mut self, owner: Owner, active: &[Id], own: &[Id]) {
        let account = &self.accounts.by_owner[&owner];
        let held =
            |id: &Id| self.entries[*id].bytes(self.entries[*id].resident.min(self.entries[*id].building));
        let mut room = account.cap.saturating_sub(account.idle_bytes + active.iter().map(held).sum::<u64>());
        for &id in own {
            let entry = &mut self.entries[id];
            if entry.goal < entry.resident && !entry.is_building() {
                let left = room.checked_sub(entry.bytes(entry.goal) - entry.bytes(entry.resident));
                (entry.is_held_back, room) = (left.is_none(), left.unwrap_or(room));
            }
        }
    }
}
