//! Loading, opening and releasing.

use std::ffi::{c_char, c_void};
use std::io;

use texpool::{Catalog, Dictionary, Error, Handle, LoadOptions, Mips, Source};

use crate::arguments::{self, User, check_flags, fill, give, prefixed, required, slice, text};
use crate::pool::*;
use crate::shapes::{TexpoolFormat, TexpoolShape, format_of};
use crate::status::*;

/// New handles with their own memory, even if the file or equal content is loaded already.
pub const TEXPOOL_LOAD_PRIVATE: u32 = 1;
/// The texels are data, whatever the file says.
pub const TEXPOOL_LOAD_LINEAR: u32 = 2;
/// The texels are colours, whatever the file says.
pub const TEXPOOL_LOAD_SRGB: u32 = 4;
/// The texels are normals, and keep their length in made mips.
pub const TEXPOOL_LOAD_NORMALS: u32 = 8;
/// Compress to BC1 or BC3, which is lossy.
pub const TEXPOOL_LOAD_COMPRESS: u32 = 16;
/// Make no mips, and use those that are stored.
pub const TEXPOOL_LOAD_STORED_MIPS: u32 = 32;
/// Only level 0.
pub const TEXPOOL_LOAD_NO_MIPS: u32 = 64;

/// How a file is loaded. By default nothing about it changes, except that it gets mips.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolLoadOptions {
    pub size: u32,
    /// TEXPOOL_LOAD bits.
    pub flags: u32,
    pub owner: TexpoolOwner,
    /// Filters the image to this size.
    pub width: u32,
    pub height: u32,
    /// Drops the levels with a longer side than this.
    pub size_cap: u32,
    /// Converts it.
    pub format: TexpoolFormat,
    /// Texels of exactly this colour, as 0xAARRGGBB, become transparent black.
    pub colour_key: u32,
    /// Made mips pass an alpha test at this value, up to 1, as often as level 0 does.
    pub alpha_cutoff: f32,
}

/// Bytes that you supply on demand, such as an entry in your own archive. They must not change.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TexpoolSource {
    pub size: u32,
    pub reserved: u32,
    pub length: u64,
    pub user: *mut c_void,
    /// Fills `buffer`, and returns whether it could. It runs on any thread, and on several at once.
    pub read: Option<
        unsafe extern "C" fn(user: *mut c_void, offset: u64, buffer: *mut c_void, count: usize) -> bool,
    >,
    /// Runs once, on any thread, when the bytes are no longer needed or their load has failed. It may be null,
    /// and must not call texpool.
    pub release: Option<unsafe extern "C" fn(user: *mut c_void)>,
    /// A name that these very bytes have in every run, such as a path with a version. Only with one does what
    /// is made from them go into the cache.
    pub identity: *const c_char,
}

prefixed!(TexpoolLoadOptions, TexpoolSource);

struct HostSource {
    length: u64,
    user: User,
    read: Option<unsafe extern "C" fn(*mut c_void, u64, *mut c_void, usize) -> bool>,
    release: Option<unsafe extern "C" fn(*mut c_void)>,
    identity: Option<Box<[u8]>>,
}

impl HostSource {
    unsafe fn new(source: *const TexpoolSource) -> Outcome<Self> {
        let TexpoolSource { length, user, read, release, identity, .. } = arguments::read(source)?;
        let identity = identity.as_ref().map(|_| std::ffi::CStr::from_ptr(identity).to_bytes().into());
        let source = Self { length, user: User::new(user), read, release, identity };
        required(read).map(|_| source)
    }
}

impl Source for HostSource {
    fn size(&self) -> u64 {
        self.length
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        // SAFETY: the arguments are as the header says.
        let is_read = self.read.is_some_and(|read| unsafe {
            read(self.user.get(), offset, buffer.as_mut_ptr().cast(), buffer.len())
        });
        is_read.then_some(()).ok_or_else(|| io::Error::other("the host could not read it"))
    }

    fn identity(&self) -> Option<&[u8]> {
        self.identity.as_deref()
    }
}

impl Drop for HostSource {
    fn drop(&mut self) {
        // SAFETY: the argument is as the header says.
        self.release.inspect(|release| unsafe { release(self.user.get()) });
    }
}

/// The catalog of the options' owner, and the other options.
pub unsafe fn prepare(
    pool: Option<&TexpoolPool>,
    options: *const TexpoolLoadOptions,
) -> Outcome<(Catalog, LoadOptions)> {
    let given = arguments::read(options)?;
    let has = check_flags(given.flags, TEXPOOL_LOAD_NO_MIPS)?;
    type Change = fn(LoadOptions) -> LoadOptions;
    let flags: [(u32, Change); _] = [
        (TEXPOOL_LOAD_PRIVATE, LoadOptions::private),
        (TEXPOOL_LOAD_LINEAR, LoadOptions::linear),
        (TEXPOOL_LOAD_SRGB, LoadOptions::srgb),
        (TEXPOOL_LOAD_NORMALS, LoadOptions::normals),
        (TEXPOOL_LOAD_COMPRESS, LoadOptions::compress),
        (TEXPOOL_LOAD_STORED_MIPS, |options| options.mips(Mips::Stored)),
        (TEXPOOL_LOAD_NO_MIPS, |options| options.mips(Mips::None)),
    ];
    let mut options = LoadOptions::default().colour_key(given.colour_key);
    options = flags
        .into_iter()
        .filter(|&(flag, _)| has(flag))
        .fold(options, |options, (_, change)| change(options));
    options = unless_zero((given.width, given.height))
        .map_or(options, |(width, height)| options.size(width, height));
    options = unless_zero(given.size_cap).map_or(options, |side| options.size_cap(side));
    options = unless_zero(given.format)
        .map(format_of)
        .transpose()?
        .map_or(options, |format| options.format(format));
    options = unless_zero(given.alpha_cutoff).map_or(options, |cutoff| options.keep_coverage(cutoff));
    Ok((required(pool)?.catalog_of(given.owner), options))
}

unsafe fn hold(
    pool: Option<&TexpoolPool>,
    options: *const TexpoolLoadOptions,
    out: Option<&mut u64>,
    work: impl FnOnce(Catalog, LoadOptions) -> Outcome<u64>,
) -> TexpoolStatus {
    guard(|| give(out, || prepare(pool, options).and_then(|(catalog, options)| work(catalog, options))))
}

/// Loads a file that holds one texture, reading only its header. The same file and options give the same
/// handle, and each load needs its own texpool_release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_load(
    pool: Option<&TexpoolPool>,
    path: *const c_char,
    options: *const TexpoolLoadOptions,
    texture: Option<&mut TexpoolTexture>,
) -> TexpoolStatus {
    hold(pool, options, texture, |catalog, options| Ok(catalog.load_with(text(path)?, options)?.to_bits()))
}

/// The same from a file's bytes, which are copied to an encrypted file without a name and may be freed at once.
/// `name` stands for a path.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_load_bytes(
    pool: Option<&TexpoolPool>,
    name: *const c_char,
    bytes: *const c_void,
    length: usize,
    options: *const TexpoolLoadOptions,
    texture: Option<&mut TexpoolTexture>,
) -> TexpoolStatus {
    hold(pool, options, texture, |catalog, options| {
        Ok(catalog
            .load_from(text(name)?, catalog.spill(&slice(bytes.cast::<u8>(), length)?)?, options)?
            .to_bits())
    })
}

/// The same for texels without a header: each layer in turn, with its levels tightly packed from the largest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_load_texels(
    pool: Option<&TexpoolPool>,
    name: *const c_char,
    shape: *const TexpoolShape,
    bytes: *const c_void,
    length: usize,
    options: *const TexpoolLoadOptions,
    texture: Option<&mut TexpoolTexture>,
) -> TexpoolStatus {
    hold(pool, options, texture, |catalog, options| {
        let (shape, texels) =
            (arguments::read(shape)?.to_shape()?, catalog.spill(&slice(bytes.cast::<u8>(), length)?)?);
        Ok(catalog.load_texels(text(name)?, shape, texels, options)?.to_bits())
    })
}

/// The same from your own source. Only the struct is copied: what it reads must last until `release` runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_load_source(
    pool: Option<&TexpoolPool>,
    name: *const c_char,
    source: *const TexpoolSource,
    options: *const TexpoolLoadOptions,
    texture: Option<&mut TexpoolTexture>,
) -> TexpoolStatus {
    let source = HostSource::new(source);
    hold(pool, options, texture, |catalog, options| {
        Ok(catalog.load_from(text(name)?, source?, options)?.to_bits())
    })
}

/// Undoes one of an owner's loads. After the last, the handle is stale.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_release(
    pool: Option<&TexpoolPool>,
    texture: TexpoolTexture,
    owner: TexpoolOwner,
) -> TexpoolStatus {
    guard(|| found(required(pool)?.catalog_of(owner).release(Handle::from_bits(texture))))
}

/// Loads every texture in a file, reading only headers. Each open needs its own texpool_close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_open(
    pool: Option<&TexpoolPool>,
    path: *const c_char,
    options: *const TexpoolLoadOptions,
    dictionary: Option<&mut TexpoolDictionary>,
) -> TexpoolStatus {
    hold(pool, options, dictionary, |catalog, options| Ok(catalog.open_with(text(path)?, options)?.to_bits()))
}

/// The same for many files, on several threads. Those that fail get 0, and the error is the first one's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_open_all(
    pool: Option<&TexpoolPool>,
    paths: *const *const c_char,
    count: usize,
    options: *const TexpoolLoadOptions,
    dictionaries: *mut TexpoolDictionary,
) -> TexpoolStatus {
    guard(|| {
        fill(dictionaries, count, (0..count).map(|_| 0))?;
        let ((catalog, options), paths) =
            (prepare(pool, options)?, slice(paths, count)?.iter().map(|&path| text(path)));
        let opened = catalog.open_all(&paths.collect::<Outcome<Vec<_>>>()?, options);
        fill(
            dictionaries,
            count,
            opened.iter().map(|opened| opened.as_ref().map_or(0, |opened| opened.to_bits())),
        )?;
        Ok(opened.into_iter().try_for_each(|opened| opened.map(drop))?)
    })
}

/// As texpool_load_bytes, for any number of textures.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_open_bytes(
    pool: Option<&TexpoolPool>,
    name: *const c_char,
    bytes: *const c_void,
    length: usize,
    options: *const TexpoolLoadOptions,
    dictionary: Option<&mut TexpoolDictionary>,
) -> TexpoolStatus {
    hold(pool, options, dictionary, |catalog, options| {
        Ok(catalog
            .open_from(text(name)?, catalog.spill(&slice(bytes.cast::<u8>(), length)?)?, options)?
            .to_bits())
    })
}

/// As texpool_load_source, for any number of textures.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_open_source(
    pool: Option<&TexpoolPool>,
    name: *const c_char,
    source: *const TexpoolSource,
    options: *const TexpoolLoadOptions,
    dictionary: Option<&mut TexpoolDictionary>,
) -> TexpoolStatus {
    let source = HostSource::new(source);
    hold(pool, options, dictionary, |catalog, options| {
        Ok(catalog.open_from(text(name)?, source?, options)?.to_bits())
    })
}

/// Undoes one of an owner's opens. After the last, its textures are released.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_close(
    pool: Option<&TexpoolPool>,
    dictionary: TexpoolDictionary,
    owner: TexpoolOwner,
) -> TexpoolStatus {
    guard(|| found(required(pool)?.catalog_of(owner).close(Dictionary::from_bits(dictionary))))
}

fn open_dictionary(catalog: &Catalog, dictionary: TexpoolDictionary) -> Result<Dictionary, Error> {
    Some(Dictionary::from_bits(dictionary))
        .filter(|&dictionary| catalog.is_open(dictionary))
        .ok_or(Error::Stale)
}

/// Finds a name, ignoring ASCII case, in a dictionary and then in its parents. It gives 0 if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_find(
    pool: Option<&TexpoolPool>,
    dictionary: TexpoolDictionary,
    name: *const c_char,
    texture: Option<&mut TexpoolTexture>,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        give(texture, || {
            Ok(catalog.find(open_dictionary(catalog, dictionary)?, text(name)?).map_or(0, Handle::to_bits))
        })
    })
}

/// A `parent` of 0 is none.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_set_parent(
    pool: Option<&TexpoolPool>,
    dictionary: TexpoolDictionary,
    parent: TexpoolDictionary,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        Ok(catalog
            .set_parent(Dictionary::from_bits(dictionary), unless_zero(parent).map(Dictionary::from_bits))?)
    })
}

/// Writes the first `capacity` of a dictionary's textures, and sets `count` to how many it has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn texpool_textures(
    pool: Option<&TexpoolPool>,
    dictionary: TexpoolDictionary,
    textures: *mut TexpoolTexture,
    capacity: usize,
    count: Option<&mut usize>,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        give(count, || {
            fill(
                textures,
                capacity,
                catalog.textures(open_dictionary(catalog, dictionary)?).into_iter().map(Handle::to_bits),
            )
        })
    })
}

/// Fails with the reason why the texture of this index, among those that a dictionary has left out, cannot be
/// read. Past the last it succeeds.
#[unsafe(no_mangle)]
pub extern "C" fn texpool_refusal(
    pool: Option<&TexpoolPool>,
    dictionary: TexpoolDictionary,
    index: usize,
) -> TexpoolStatus {
    with_catalog(pool, |catalog| {
        Ok(catalog
            .refused(open_dictionary(catalog, dictionary)?)
            .into_iter()
            .nth(index)
            .map_or(Ok(()), Err)?)
    })
}
