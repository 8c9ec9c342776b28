//! Traces: what a pool was asked for, recorded to a file and replayed with no device.

mod decoder;
mod device;
mod file;
mod format;
mod planned;
mod recorder;
mod replay;
mod score;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use texpool_formats::Error as Cause;

use crate::Error;
use crate::planner::Id;
use decoder::{Decoder, Event, malformed, within};
pub use device::ModelDevice;
use format::{MAGIC, VERSION, checksum};
pub(crate) use recorder::Recorder;
pub use replay::{Outcome, Scenario};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// What [`Pool::record`](crate::Pool::record) has written, checked and ready to [`replay`](Self::replay).
pub struct Trace {
    path: PathBuf,
    records: Vec<u8>,
    /// Textures that turned out to equal another.
    duplicates: HashSet<Id>,
    info: TraceInfo,
}

/// The run that a trace is of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceInfo {
    /// Calls to `next_frame`.
    pub frames: u64,
    /// From the first of them to the last.
    pub duration: Duration,
    /// Textures that were loaded, counting equal ones once.
    pub textures: u64,
    /// The highest budget that it had.
    pub budget_bytes: u64,
    /// The most that its device held.
    pub peak_device_bytes: u64,
    /// The recording was stopped, and not cut off by a crash or a full disk.
    pub is_complete: bool,
}

impl Trace {
    /// How the file of every version starts.
    pub const MAGIC: &[u8] = MAGIC;

    /// Reads a trace of any version so far. One that was cut off is read as far as it goes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let read = || Self::from_records(path, read_records(File::open(path)?)?);
        read().map_err(|cause| Error::file(path, "", cause))
    }

    fn from_records(path: &Path, records: Vec<u8>) -> Result<Self, Cause> {
        let (mut decoder, mut info) = (Decoder::new(&records), TraceInfo::default());
        let mut duplicates = HashSet::new();
        while let Some(event) = decoder.next()? {
            info.is_complete = matches!(event, Event::End);
            match event {
                Event::Frame(time) => {
                    info.frames += 1;
                    info.duration += Duration::from_millis(time);
                }
                Event::Load(..) => info.textures += 1,
                Event::Duplicate(id) => info.textures -= u64::from(duplicates.insert(id)),
                Event::Settings { planner, .. } => info.budget_bytes = info.budget_bytes.max(planner.budget),
                Event::Peak(bytes) => info.peak_device_bytes = info.peak_device_bytes.max(bytes),
                _ => {}
            }
        }
        Ok(Self { path: path.into(), records, duplicates, info })
    }

    /// The run that it is of.
    pub fn info(&self) -> TraceInfo {
        self.info
    }
}

/// The payloads of all whole blocks, joined.
fn read_records(file: impl Read) -> Result<Vec<u8>, Cause> {
    let (mut file, mut bytes) = (file.take((MAGIC.len() + 4) as u64), Vec::new());
    file.read_to_end(&mut bytes)?;
    match bytes.strip_prefix(MAGIC).map(|version| version.try_into().map(u32::from_le_bytes)) {
        Some(Ok(VERSION)) => {}
        Some(Ok(version)) => {
            return Err(Cause::Unsupported(format!("version {version} of the trace format")));
        }
        Some(Err(_)) => return Err(Cause::CutShort),
        None => return Err(Cause::Malformed("not a texpool trace".into())),
    }
    bytes.clear();
    file.set_limit(MAX_FILE_BYTES + 1);
    within(file.read_to_end(&mut bytes)? as u64, MAX_FILE_BYTES, "bytes")?;

    let (mut start, mut joined) = (0, 0);
    while let Some((length, rest)) = bytes[start..].split_first_chunk()
        && let Some((sum, rest)) = rest.split_first_chunk()
        && let Some((payload, rest)) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        if *sum != checksum(payload) {
            // After a loss of power a file may end in zeros, from anywhere in a block.
            let is_torn = rest.iter().chain(payload.last()).all(|&byte| byte == 0);
            if is_torn {
                break;
            }
            return Err(malformed("a checksum is wrong"));
        }
        let (end, length) = (bytes.len() - rest.len(), payload.len());
        bytes.copy_within(end - length..end, joined);
        (start, joined) = (end, joined + length);
    }
    bytes.truncate(joined);
    Ok(bytes)
}
