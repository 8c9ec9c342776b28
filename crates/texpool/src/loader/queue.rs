//! Orders jobs by when they are due, and keeps their decoders within a cap on memory.

use std::collections::BTreeMap;

use super::{Job, Ticket};

type Turn = (i64, Ticket);

pub struct Queue {
    ready: BTreeMap<Turn, Job>,
    /// Jobs that wait for decoding memory. None passes one that is due sooner, so a large one is not starved.
    blocked: BTreeMap<Turn, Job>,
    decoding_bytes: u64,
    decoding_cap: u64,
}

impl Queue {
    pub fn new(decoding_cap: u64) -> Self {
        Self { ready: BTreeMap::new(), blocked: BTreeMap::new(), decoding_bytes: 0, decoding_cap }
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.blocked.is_empty()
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
        self.ready.insert(turn, job);
    }

    fn grant(&mut self, job: &mut Job) -> bool {
        let fits = self.decoding_bytes == 0 || self.decoding_bytes + job.wanted_bytes <= self.decoding_cap;
        job.granted_bytes = if fits { job.wanted_bytes } else { 0 };
        self.decoding_bytes += job.granted_bytes;
        fits
    }

    /// The job to work on, or to drop if it is cancelled. It must be pushed again or ended.
    pub fn pop(&mut self) -> Option<Job> {
        let is_sooner = |turn: &Turn| self.ready.first_key_value().is_none_or(|(first, _)| turn < first);
        if self.blocked.first_key_value().is_some_and(|(turn, _)| is_sooner(turn))
            && let Some((turn, mut job)) = self.blocked.pop_first()
        {
            if job.is_cancelled() || self.grant(&mut job) {
                return Some(job);
            }
            self.blocked.insert(turn, job);
        }
        self.ready.pop_first().map(|(_, job)| job)
    }

    pub fn end(&mut self, granted_bytes: u64) {
        self.decoding_bytes -= granted_bytes;
    }
}
