//! Orders jobs by when they are due, and keeps their decoders within a cap on memory.

use std::collections::{BTreeMap, VecDeque};

use super::{Job, Ticket};

pub struct Queue {
    ready: BTreeMap<(i64, Ticket), Job>,
    /// Jobs that wait for decoding memory. They get it in turn, so a large one is not starved.
    blocked: VecDeque<Job>,
    decoding_bytes: u64,
    decoding_cap: u64,
}

impl Queue {
    pub fn new(decoding_cap: u64) -> Self {
        Self { ready: BTreeMap::new(), blocked: VecDeque::new(), decoding_bytes: 0, decoding_cap }
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty()
    }

    pub fn decoding_bytes(&self) -> u64 {
        self.decoding_bytes
    }

    pub fn push(&mut self, job: Job) {
        self.ready.insert((job.due, job.ticket), job);
    }

    /// The job to work on. It must be pushed again or ended.
    pub fn pop(&mut self) -> Option<Job> {
        while let Some((_, mut job)) = self.ready.pop_first() {
            if job.is_cancelled() {
                self.end(&job);
            } else if job.is_admitted
                || job.decoding_bytes == 0
                || self.blocked.is_empty() && self.admit(&mut job)
            {
                return Some(job);
            } else {
                self.blocked.push_back(job);
            }
        }
        None
    }

    pub fn end(&mut self, job: &Job) {
        if !job.is_admitted {
            return;
        }
        self.decoding_bytes -= job.decoding_bytes;
        while let Some(mut job) = self.blocked.pop_front() {
            if !self.admit(&mut job) {
                self.blocked.push_front(job);
                break;
            }
            self.push(job);
        }
    }

    fn admit(&mut self, job: &mut Job) -> bool {
        job.is_admitted =
            self.decoding_bytes == 0 || self.decoding_bytes + job.decoding_bytes <= self.decoding_cap;
        self.decoding_bytes += if job.is_admitted { job.decoding_bytes } else { 0 };
        job.is_admitted
    }
}
