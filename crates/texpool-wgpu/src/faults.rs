//! Turns what wgpu would panic at, or keep quiet about, into errors.

use texpool::Error;
use wgpu::{Device, ErrorFilter};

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
