//! Records what the planner is told.

use std::path::Path;

use super::Pool;
use crate::planner::Request;
use crate::trace::Recorder;
use crate::{Backend, Error};

impl<B: Backend> Pool<B> {
    /// Records all demand from now on to a file, for [`Trace`](crate::Trace) and `texpool replay`. The file is
    /// overwritten, and holds no texels and no names.
    ///
    /// A thread writes it ten times a second, so frames do not wait and a crash loses only the last moments.
    /// An earlier recording is [stopped](Self::stop_recording) first.
    pub fn record(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.stop_recording()?;
        let mut recorder = Box::new(Recorder::create(path.as_ref())?);
        recorder.settings(&self.config);
        for id in self.contents.ids() {
            recorder.load(id, self.planner.ladder(id), &self.backend);
            if self.contents[id].seekers == 0 {
                recorder.request(&Request::Hide(id));
            }
        }
        self.planner.restate(&mut |request| recorder.request(&request));
        // So that those that are playing are told again.
        self.planner.animations.clear();
        if self.is_lost {
            recorder.lose_device();
        }
        self.recorder = Some(recorder);
        Ok(())
    }

    /// Finishes the recording, if there is one, and says whether all of it was written. Dropping the pool
    /// finishes it too.
    pub fn stop_recording(&mut self) -> Result<(), Error> {
        self.recorder.take().map_or(Ok(()), |recorder| recorder.finish())
    }

    /// The way by which all demand but selections reaches the planner, so that a trace lacks none.
    pub(super) fn ask(&mut self, request: Request) {
        self.recorder.iter_mut().for_each(|recorder| recorder.request(&request));
        self.planner.grant(&request);
    }
}
