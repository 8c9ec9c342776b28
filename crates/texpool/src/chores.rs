//! One thread for the slow errands that must not run in a frame: spilling, freeing disk space, saving.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use crate::Error;
use crate::threads::start_thread;

/// `None` ends the thread.
type Chore = Option<Box<dyn FnOnce() + Send>>;

#[derive(Clone)]
pub struct Chores(Sender<Chore>);

/// Dropping it finishes the chores that were given so far. Later ones are never done.
pub struct ChoreThread(Chores, Option<JoinHandle<()>>);

impl Chores {
    pub fn start() -> Result<(Self, ChoreThread), Error> {
        let (sender, receiver) = channel::<Chore>();
        let thread = start_thread(move || {
            while let Ok(Some(chore)) = receiver.recv() {
                _ = catch_unwind(AssertUnwindSafe(chore));
            }
        })?;
        Ok((Self(sender.clone()), ChoreThread(Self(sender), Some(thread))))
    }

    pub fn add(&self, chore: impl FnOnce() + Send + 'static) {
        _ = self.0.send(Some(Box::new(chore)));
    }
}

impl Drop for ChoreThread {
    fn drop(&mut self) {
        _ = self.0.0.send(None);
        _ = self.1.take().map(JoinHandle::join);
    }
}
