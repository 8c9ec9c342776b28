//! Delays this process's positional reads as one hard disk with an empty page cache would.

use std::collections::BTreeSet;
use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const SEEK: Duration = Duration::from_millis(8);
/// What Linux reads ahead, and how long that takes at 130 MB/s.
const RUN_BYTES: i64 = 128 << 10;
const RUN_TIME: Duration = Duration::from_millis(1);

static IS_ON: AtomicBool = AtomicBool::new(false);
/// The runs that have been read, by inode, and the one that is under the head.
static DISK: Mutex<(BTreeSet<Run>, Run)> = Mutex::new((BTreeSet::new(), (0, 0)));

type Run = (u64, i64);

pub fn turn_on() {
    IS_ON.store(true, Relaxed);
}

/// The standard library calls this in place of the C library's.
#[expect(unsafe_code, reason = "it stands in for a C function")]
#[unsafe(no_mangle)]
unsafe extern "C" fn pread64(file: c_int, buffer: *mut c_void, count: usize, offset: i64) -> isize {
    if IS_ON.load(Relaxed)
        && let Ok(metadata) = std::fs::metadata(format!("/proc/self/fd/{file}"))
        && let Ok(mut disk) = DISK.lock()
    {
        let ((cached, head), inode) = (&mut *disk, std::os::unix::fs::MetadataExt::ino(&metadata));
        let mut delay = Duration::ZERO;
        for run in (offset / RUN_BYTES..=(offset + count as i64 - 1) / RUN_BYTES)
            .filter(|&run| cached.insert((inode, run)))
        {
            delay += RUN_TIME + if *head == (inode, run) { Duration::ZERO } else { SEEK };
            *head = (inode, run + 1);
        }
        std::thread::sleep(delay);
    }
    // SAFETY: the caller's arguments go to the system as they came.
    unsafe { libc::syscall(libc::SYS_pread64, file, buffer, count, offset) as isize }
}
