//! Numbers the pool's submissions, and learns which have finished.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use texpool::{Error, Fence};
use wgpu::{CommandBuffer, Device, PollType, Queue, SubmissionIndex};

#[derive(Default)]
pub struct Submissions {
    count: Fence,
    unfinished: VecDeque<(Fence, SubmissionIndex)>,
    finished: Arc<AtomicU64>,
}

impl Submissions {
    pub fn submit(&mut self, queue: &Queue, commands: Option<CommandBuffer>) -> Fence {
        self.count += 1;
        let (fence, finished) = (self.count, self.finished.clone());
        self.unfinished.push_back((fence, queue.submit(commands)));
        queue.on_submitted_work_done(move || _ = finished.fetch_max(fence, Ordering::Release));
        fence
    }

    /// What tells one back end from another. Devices cannot: those of two instances may compare equal.
    pub fn identity(&self) -> Arc<dyn Send + Sync> {
        self.finished.clone()
    }

    pub fn abandon(&mut self) {
        self.unfinished.clear();
        self.finished.fetch_max(self.count, Ordering::Release);
    }

    pub fn finished(&mut self, device: &Device, block: bool) -> Result<Fence, Error> {
        if let Some((fence, index)) = self.unfinished.front() {
            let poll = if block {
                PollType::Wait { submission_index: Some(index.clone()), timeout: None }
            } else {
                PollType::Poll
            };
            crate::faults::poll(device, poll)?;
            if block {
                // Its callback may be running on another thread that polled, or wait for a later submission.
                self.finished.fetch_max(*fence, Ordering::Release);
            }
        }
        let finished = self.finished.load(Ordering::Acquire);
        while self.unfinished.pop_front_if(|(fence, _)| *fence <= finished).is_some() {}
        Ok(finished)
    }
}
