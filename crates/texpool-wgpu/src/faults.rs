//! Turns what wgpu would panic at, or keep quiet about, into errors.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use texpool::Error;
use wgpu::{Device, ErrorFilter, PollType};

/// Runs `create`, which makes a resource and uses it.
pub fn allocate<T>(device: &Device, create: impl FnOnce() -> T) -> Result<T, Error> {
    let (invalid, memory) =
        (device.push_error_scope(ErrorFilter::Validation), device.push_error_scope(ErrorFilter::OutOfMemory));
    let created = create();
    match (pollster::block_on(memory.pop()), pollster::block_on(invalid.pop())) {
        (Some(_), _) => Err(Error::OutOfMemory),
        // A lost device makes invalid resources without a word, and using one is the first error.
        (None, Some(error)) => check_alive(device).and(Err(Error::System(error.to_string()))),
        (None, None) => Ok(created),
    }
}

/// wgpu tells of loss only through a callback, which is the host's. But a lost device reports no errors,
/// so this makes one.
pub fn check_alive(device: &Device) -> Result<(), Error> {
    let scope = device.push_error_scope(ErrorFilter::Validation);
    drop(device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("texpool probe for device loss"),
        size: 0,
        usage: wgpu::BufferUsages::empty(),
        mapped_at_creation: false,
    }));
    pollster::block_on(scope.pop()).map(drop).ok_or(Error::DeviceLost)
}

/// Runs `work` as [`allocate`] does, unless the device is lost. That is no error: the pool tells of it.
pub fn unless_lost(device: &Device, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
    match check_alive(device).and_then(|()| allocate(device, work)?) {
        Err(Error::DeviceLost) => Ok(()),
        result => result,
    }
}

/// Runs work on the queue, where to run out of memory is to lose the device.
pub fn queued<T>(device: &Device, work: impl FnOnce() -> T) -> Result<T, Error> {
    match allocate(device, work) {
        Err(Error::OutOfMemory) => check_alive(device).and(Err(Error::OutOfMemory)),
        result => result,
    }
}

/// Polls a device as [`Device::poll`] does. That panics if it is the first to find the device lost, and this gives
/// [`Error::DeviceLost`].
pub fn poll(device: &Device, how: PollType) -> Result<(), Error> {
    check_alive(device)?;
    catch_loss(device, || device.poll(how))?.map(drop).map_err(|error| Error::System(error.to_string()))
}

/// wgpu has marked the device and let go of its locks before it panics.
fn catch_loss<T>(device: &Device, work: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).or_else(|panic| check_alive(device).map(|()| resume_unwind(panic)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_panic_of_a_lost_device_is_caught() {
        let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()));
        let (device, _queue) =
            pollster::block_on(adapter.unwrap().request_device(&Default::default())).unwrap();
        let fail = || catch_loss(&device, || panic!("as wgpu would"));
        assert!(catch_unwind(AssertUnwindSafe(fail)).is_err());
        device.destroy();
        assert!(matches!(fail(), Err(Error::DeviceLost)));
    }
}
