//! Orders jobs by when they are due, and keeps their decoders within a cap on memory.

use std::collections::BTreeMap;

use super::{Job, Ticket};

type Turn = (i64, Ticket);

const NEVER: Turn = (i64::MAX, Ticket { serial: u64::MAX, id: u32::MAX });

pub struct Queue {
    ready: BTreeMap<Turn, Job>,
    /// Short jobs, which take turns with a long one that is under way, however early that was due.
    short: BTreeMap<Turn, Job>,
    has_served_long: bool,
    /// Jobs that wait for decoding memory. None passes one that is due sooner, so a large one is not starved.
    blocked: BTreeMap<Turn, Job>,
    decoding_bytes: u64,
    decoding_cap: u64,
}

impl Queue {
    pub fn new(decoding_cap: u64) -> Self {
        let [ready, short, blocked] = Default::default();
        Self { ready, short, has_served_long: false, blocked, decoding_bytes: 0, decoding_cap }
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.short.is_empty() && self.blocked.is_empty()
    }

    pub fn decoding_bytes(&self) -> u64 {
        self.decoding_bytes
    }

    pub fn push(&mut self, mut job: Job) {
        let turn = (job.order.due, job.order.ticket);
        if job.wanted_bytes > job.granted_bytes {
            self.decoding_bytes -= std::mem::take(&mut job.granted_bytes);
            let is_next = self.blocked.first_key_value().is_none_or(|(first, _)| turn < *first);
            if !(job.is_under_way() && is_next && self.grant(&mut job)) {
                // So that those that wait hold no files open.
                job.rewind();
                self.blocked.insert(turn, job);
                return;
            }
        }
        if job.is_short() { &mut self.short } else { &mut self.ready }.insert(turn, job);
    }

    fn grant(&mut self, job: &mut Job) -> bool {
        let fits = self.decoding_bytes == 0 || self.decoding_bytes + job.wanted_bytes <= self.decoding_cap;
        job.granted_bytes = if fits { job.wanted_bytes } else { 0 };
        self.decoding_bytes += job.granted_bytes;
        fits
    }

    /// The job to work on, or to drop if it is cancelled. It must be pushed again or ended.
    pub fn pop(&mut self) -> Option<Job> {
        let first = |jobs: &BTreeMap<Turn, Job>| jobs.first_key_value().map_or(NEVER, |(&turn, _)| turn);
        let (ready, short) = (first(&self.ready), first(&self.short));
        if std::mem::take(&mut self.has_served_long) && short != NEVER {
            return self.short.remove(&short);
        }
        if first(&self.blocked) < ready.min(short)
            && let Some((turn, mut job)) = self.blocked.pop_first()
        {
            if job.is_cancelled() || self.grant(&mut job) {
                return Some(job);
            }
            self.blocked.insert(turn, job);
        }
        let (_, job) = if short < ready { &mut self.short } else { &mut self.ready }.pop_first()?;
        self.has_served_long = job.is_under_way();
        Some(job)
    }

    pub fn end(&mut self, granted_bytes: u64) {
        self.decoding_bytes -= granted_bytes;
    }
}
