//! Writes a trace from a thread of its own, so that no frame waits for the disk and a host that hangs or
//! crashes loses only its last moments.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::format::{MAGIC, VERSION, checksum};
use crate::Error;
use crate::threads::start_thread;

const WRITE_INTERVAL: Duration = Duration::from_millis(100);
/// The recording fails rather than hold more than this for a disk that has stopped.
const MAX_BACKLOG: usize = 64 << 20;

#[derive(Default)]
struct State {
    backlog: Vec<u8>,
    is_closing: bool,
    error: Option<io::Error>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    closing: Condvar,
}

pub struct TraceFile {
    path: PathBuf,
    shared: Arc<Shared>,
    writer: JoinHandle<()>,
}

impl TraceFile {
    pub fn create(path: &Path) -> Result<Self, Error> {
        let file = File::create(path).and_then(|mut file| {
            file.write_all(MAGIC)?;
            file.write_all(&VERSION.to_le_bytes()).map(|()| file)
        });
        let (file, shared) = (file.map_err(|error| Error::file(path, "", error))?, Arc::<Shared>::default());
        let theirs = shared.clone();
        let writer = start_thread(move || {
            if let Err(error) = write_blocks(file, &theirs) {
                theirs.state.lock().error = Some(error);
            }
        })?;
        Ok(Self { path: path.into(), shared, writer })
    }

    /// Takes whole records. After a failure they are dropped, so that the file has no gap.
    pub fn append(&self, records: &mut Vec<u8>) {
        let mut state = self.shared.state.lock();
        if state.backlog.len() > MAX_BACKLOG {
            state.error = Some(io::Error::other("the disk did not keep up with the recording"));
        }
        if state.error.is_none() {
            state.backlog.extend_from_slice(records);
        }
        records.clear();
    }

    pub fn close(self) -> Result<(), Error> {
        self.shared.state.lock().is_closing = true;
        self.shared.closing.notify_all();
        _ = self.writer.join();
        let error = self.shared.state.lock().error.take();
        error.map_or(Ok(()), |error| Err(Error::file(&self.path, "", error)))
    }
}

fn write_blocks(mut file: File, shared: &Shared) -> io::Result<()> {
    loop {
        let mut state = shared.state.lock();
        if !state.is_closing {
            shared.closing.wait_until(&mut state, Instant::now() + WRITE_INTERVAL);
        }
        let (payload, is_last) = (std::mem::take(&mut state.backlog), state.is_closing);
        drop(state);
        if !payload.is_empty() {
            file.write_all([(payload.len() as u32).to_le_bytes(), checksum(&payload)].as_flattened())?;
            file.write_all(&payload)?;
        }
        if is_last {
            return Ok(());
        }
    }
}
