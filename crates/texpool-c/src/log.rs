//! Passes texpool's warnings to the host.

use std::ffi::{c_char, c_void};
use std::fmt::{Debug, Write};

use parking_lot::RwLock;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::arguments::User;
use crate::status::c_string;

type Sink = unsafe extern "C" fn(*mut c_void, *const c_char);

static LOG: RwLock<Option<(Sink, User)>> = RwLock::new(None);

/// Has the warnings of every pool passed to `write`, or to nobody if that is null. It runs on any thread, and
/// must not call texpool. Once this returns, the one before is no longer running.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_set_log(
    write: Option<unsafe extern "C" fn(user: *mut c_void, message: *const c_char)>,
    user: *mut c_void,
) {
    *LOG.write() = write.map(|write| (write, User::new(user)));
    // The library has its own copy of `tracing`, so this takes nothing from the host.
    _ = tracing::subscriber::set_global_default(Log);
}

struct Log;

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn event(&self, event: &Event) {
        let mut line = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn Debug| match field.name() {
            "message" => _ = write!(line, "{value:?}"),
            name => _ = write!(line, "; {name}: {value:?}"),
        });
        // SAFETY: the arguments are as the header says.
        LOG.read().inspect(|(write, user)| unsafe { write(user.get(), c_string(&line).as_ptr()) });
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
