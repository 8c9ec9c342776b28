//! Reads what a host passes, and writes what it gets back.

use std::ffi::{CStr, c_char, c_void};

use crate::status::{Failure, Outcome};

/// A struct that begins with its size, and in which all zeros are valid.
///
/// # Safety
/// It must be so.
pub unsafe trait Prefixed: Copy {
    fn zeroed() -> Self {
        // SAFETY: the trait's contract.
        let mut value: Self = unsafe { std::mem::zeroed() };
        // SAFETY: as above.
        unsafe { (&raw mut value).cast::<u32>().write(size_of::<Self>() as u32) };
        value
    }
}

macro_rules! prefixed {
    ($($name:ty),*) => {$(
        // SAFETY: it is `repr(C)`, begins with `size`, and has only numbers and pointers that may be null.
        unsafe impl crate::arguments::Prefixed for $name {}
    )*};
}
pub(crate) use prefixed;

unsafe fn size_given<T>(pointer: *const T) -> Outcome<usize> {
    match required(pointer.cast::<u32>().as_ref())? {
        size @ 4..=4096 => Ok(*size as usize),
        size => Err(Failure::argument(format!("a struct's `size` is {size}, and must be its sizeof"))),
    }
}

/// Null gives all defaults.
pub unsafe fn read<T: Prefixed>(pointer: *const T) -> Outcome<T> {
    let mut value = T::zeroed();
    if !pointer.is_null() {
        let bytes = std::slice::from_raw_parts(pointer.cast::<u8>(), size_given(pointer)?);
        let (known, later) = bytes.split_at(bytes.len().min(size_of::<T>()));
        if later.iter().any(|&byte| byte != 0) {
            return Err(Failure::argument("a struct sets a field that needs a later texpool"));
        }
        (&raw mut value).cast::<u8>().copy_from(known.as_ptr(), known.len());
    }
    Ok(value)
}

/// Fills all but the size, with zeros for fields of later versions.
pub unsafe fn write<T: Prefixed>(pointer: *mut T, value: T) -> Outcome {
    let (size, fields) = (size_given(pointer)?, pointer.cast::<u8>().add(4));
    fields.write_bytes(0, size - 4);
    fields.copy_from((&raw const value).cast::<u8>().add(4), size.min(size_of::<T>()) - 4);
    Ok(())
}

pub fn required<T>(pointer: Option<T>) -> Outcome<T> {
    pointer.ok_or_else(|| Failure::argument("a pointer is null"))
}

/// Sets `out` to what `work` gives, or to 0 if that fails.
pub fn give<T: Default>(out: Option<&mut T>, work: impl FnOnce() -> Outcome<T>) -> Outcome {
    let out = required(out)?;
    *out = T::default();
    *out = work()?;
    Ok(())
}

pub unsafe fn text<'a>(pointer: *const c_char) -> Outcome<&'a str> {
    required(pointer.as_ref())?;
    CStr::from_ptr(pointer).to_str().map_err(|_| Failure::argument("a text is not UTF-8"))
}

pub unsafe fn optional_text<'a>(pointer: *const c_char) -> Outcome<Option<&'a str>> {
    (!pointer.is_null()).then(|| text(pointer)).transpose()
}

pub unsafe fn slice<'a, T>(pointer: *const T, count: usize) -> Outcome<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if count > isize::MAX as usize / size_of::<T>() => Err(Failure::argument("a count is too large")),
        _ => required(pointer.as_ref()).map(|_| std::slice::from_raw_parts(pointer, count)),
    }
}

/// Writes the first `capacity` items, and returns how many there are.
pub unsafe fn fill<T>(out: *mut T, capacity: usize, items: impl IntoIterator<Item = T>) -> Outcome<usize> {
    slice(out, capacity)?;
    let mut count = 0;
    for item in items {
        (count < capacity).then(|| out.add(count).write(item));
        count += 1;
    }
    Ok(count)
}

/// Writes as much as fits with a NUL, and returns the capacity for all of it.
pub unsafe fn fill_text(out: *mut c_char, capacity: usize, whole: &str) -> Outcome<usize> {
    let cut = &whole[..whole.floor_char_boundary(capacity.saturating_sub(1))];
    fill(out.cast(), capacity, cut.bytes().chain([0])).map(|_| whole.len() + 1)
}

pub fn check_flags(flags: u32, highest: u32) -> Outcome<impl Fn(u32) -> bool> {
    if flags >= 2 * highest {
        Err(Failure::argument("a flag needs a later texpool"))
    } else {
        Ok(move |flag| flags & flag != 0)
    }
}

/// What the host has passed for its callbacks.
#[derive(Clone, Copy)]
pub struct User(*mut c_void);

// SAFETY: it is only handed back to the host, on the threads that the header names.
unsafe impl Send for User {}
// SAFETY: as above.
unsafe impl Sync for User {}

impl User {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}
