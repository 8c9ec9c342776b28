//! Where each level of one texture is best read from: its file, its cooked levels, or its packed tail.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use texpool_formats::{Error, LevelReader, Plan, READ_BUFFER_BYTES, Source};
use twox_hash::XxHash3_64;

use super::reading::{Fault, Reading, Stretch};
use crate::catalog::Origin;
use crate::file::OpenFile;
use crate::key::Key;
use crate::planner::TAIL_SIDE;
use crate::store::{Cooked, Cooking, MAX_VALUE_BYTES, Store};
use crate::{Format, Shape};

/// Decoding this many texels is quicker than opening a file of cooked ones.
const TRIVIAL_TEXELS: u64 = 128 * 128;
/// A file this small comes off the disk whole with its header, so packing its tail would gain nothing.
const SMALL_FILE_BYTES: u64 = 16 << 10;
const SAMPLE_BYTES: u64 = 4 << 10;
/// The longest wait for a file that has just been saved to become safe to cache.
const MAX_SETTLING: Duration = Duration::from_millis(20);

/// A hash of all that settles a texture's texels.
pub type Digest = [u8; 32];

/// Where levels can still be cooked to, after any failures.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Cache,
    Spill,
    Nowhere,
}

pub struct Supply {
    pub origin: Origin,
    pub file: Arc<OpenFile>,
    /// At full detail, in the format that its levels are kept in.
    pub shape: Shape,
    plan: Plan,
    /// The sharpest level that is worth cooking unless a sharper one is asked for.
    cap: u32,
    key: Option<Option<Key>>,
    place: Place,
    cooked: Option<Arc<Cooked>>,
    is_damaged: bool,
    has_unpacked: bool,
    sample: Option<u64>,
    tail: Option<Arc<Vec<u8>>>,
    /// Why cooking last failed.
    pub trouble: Option<io::Error>,
}

impl Supply {
    /// For reading in `delivered`.
    pub fn open(store: &Store, origin: Origin, delivered: Format, cap: u32) -> io::Result<Self> {
        let plan = origin.plan();
        Ok(Self {
            file: origin.contents.backing.open(&origin.contents.path, &store.bytes_read)?,
            shape: Shape { format: plan.kept_as(delivered), ..plan.shape },
            origin,
            plan,
            cap,
            key: None,
            place: Place::Cache,
            cooked: None,
            is_damaged: false,
            has_unpacked: false,
            sample: None,
            tail: None,
            trouble: None,
        })
    }

    fn key(&mut self, store: &Store) -> Option<Key> {
        *self.key.get_or_insert_with(|| store.cache.as_ref().and_then(|_| self.origin.key(self.shape.format)))
    }

    fn folder(&self) -> &Path {
        self.origin.contents.path.parent().unwrap_or(Path::new(""))
    }

    pub fn unsettled_for(&self) -> Duration {
        self.origin.contents.backing.identity().map_or(Duration::ZERO, |identity| identity.unsettled_for())
    }

    /// Without it, each look at the texels would decode them again.
    pub fn can_cook(&self) -> bool {
        self.place != Place::Nowhere
    }

    fn tail_start(&self) -> Option<u32> {
        let small = |&level: &u32| self.shape.starting_at(level).longer_side() <= TAIL_SIDE;
        (0..self.shape.levels)
            .find(small)
            .filter(|&level| self.shape.starting_at(level).bytes() <= MAX_VALUE_BYTES)
    }

    /// How to read `levels` in `format`.
    pub fn reading(
        &mut self,
        store: &Store,
        mut levels: Range<u32>,
        format: Format,
    ) -> Result<Reading, Fault> {
        let mut stretches = Vec::with_capacity(3);
        let tail_start = self.tail.as_ref().and_then(|_| self.tail_start());
        if let Some((tail, start)) =
            self.tail.clone().zip(tail_start).filter(|&(_, start)| start < levels.end)
        {
            stretches.push(Stretch::texels(tail, &self.shape, start, start.max(levels.start)..levels.end));
            levels.end = start;
        }
        let worked = levels.start.max(self.plan.plain_levels)..levels.end;
        if !worked.is_empty() && self.is_worth_cooking(worked.start) {
            let first = worked.start.min(self.cap).max(self.plan.plain_levels);
            let cooked = self.find_cooked(store, worked.start).ok_or(Fault::Uncooked(first))?;
            levels.end = worked.start;
            stretches.push(Stretch::cooked(&cooked, &self.shape, worked));
        }
        if !levels.is_empty() {
            stretches.push(Stretch::source(self.file.clone(), self.origin.clone(), levels));
        }
        Ok(Reading::new(stretches, format))
    }

    fn is_worth_cooking(&self, level: u32) -> bool {
        // Where each level is packed by itself, the tail need not wait for the others.
        let is_stored_tail =
            || level < self.plan.read_levels && self.tail_start().is_some_and(|start| level >= start);
        self.can_cook() && self.plan.decoded_texels > TRIVIAL_TEXELS && !is_stored_tail()
    }

    fn find_cooked(&mut self, store: &Store, level: u32) -> Option<Arc<Cooked>> {
        let has_level = |cooked: &Arc<Cooked>| cooked.first <= level;
        if !self.cooked.as_ref().is_some_and(has_level) && !self.is_damaged {
            self.cooked = self.origin.spilled(self.shape.format).filter(has_level).or_else(|| {
                let key = self.key(store)?;
                (self.plan.plain_levels..=level)
                    .find_map(|first| Cooked::open(store, key, &self.shape, first))
                    .map(Arc::new)
            });
        }
        self.cooked.clone().filter(has_level)
    }

    /// Its cooked levels failed their checksums, so they are made again: in another place if it is not
    /// the first time.
    pub fn distrust(&mut self) {
        if std::mem::replace(&mut self.is_damaged, true) {
            self.give_up_place(io::Error::other("what was written to it was not read back"));
        }
        self.cooked = None;
    }

    fn give_up_place(&mut self, error: io::Error) {
        tracing::debug!(%error, path = ?self.origin.contents.path, "cooked levels cannot be kept");
        self.place = if self.place == Place::Cache { Place::Spill } else { Place::Nowhere };
        self.trouble.get_or_insert(error);
    }

    pub fn cooking_bytes(&self, first: u32) -> u64 {
        LevelReader::working_bytes(
            self.origin.image(),
            self.origin.options(),
            first..self.shape.levels,
            self.shape.format,
        )
    }

    /// `None` if there is nowhere to cook to.
    pub fn begin_cooking(&mut self, store: &Store, first: u32) -> Result<Option<Oven>, Error> {
        if self.place == Place::Cache {
            match self.key(store).map(|_| self.unsettled_for()) {
                Some(wait) if wait <= MAX_SETTLING => std::thread::sleep(wait),
                _ => self.place = Place::Spill,
            }
        }
        while self.can_cook() {
            let key = self.key(store).filter(|_| self.place == Place::Cache);
            match Cooking::new(store, key, &self.shape, first) {
                Ok(cooking) => {
                    let (image, options) = (self.origin.image(), self.origin.options());
                    let reader = LevelReader::new(
                        self.file.clone(),
                        image,
                        options,
                        first..self.shape.levels,
                        self.shape.format,
                    )?;
                    return Ok(Some(Oven { reader, cooking }));
                }
                Err(error) => self.give_up_place(error),
            }
        }
        Ok(None)
    }

    /// Cooks a little more, and returns the oven unless it is done with.
    pub fn cook(&mut self, store: &Store, mut oven: Oven, scratch: &mut [u8]) -> Result<Option<Oven>, Error> {
        let mut pieces = Vec::new();
        oven.reader.read(scratch, &mut pieces)?;
        let written = oven.cooking.write(&pieces, scratch);
        if written.is_ok() && !oven.reader.is_done() {
            return Ok(Some(oven));
        }
        self.file.verify()?;
        match written.and_then(|()| oven.cooking.finish(store)).map(Arc::new) {
            Ok(cooked) if cooked.is_spilled => self.origin.keep_spilled(self.cooked.insert(cooked).clone()),
            Ok(cooked) => self.cooked = Some(cooked),
            Err(error) => self.give_up_place(error),
        }
        Ok(None)
    }

    /// Does `work`, first cooking in one go whatever it lacks.
    pub fn with_cooking<T>(
        &mut self,
        store: &Store,
        mut work: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        loop {
            match work(self) {
                Ok(result) => return Ok(result),
                Err(Fault::Source(error)) => return Err(error),
                Err(Fault::Damaged) => self.distrust(),
                Err(Fault::Uncooked(first)) => {
                    let (mut oven, mut scratch) =
                        (self.begin_cooking(store, first)?, vec![0; READ_BUFFER_BYTES]);
                    while let Some(hot) = oven {
                        oven = self.cook(store, hot, &mut scratch)?;
                    }
                }
            }
        }
    }

    fn pack_key(&mut self, store: &Store) -> Option<Key> {
        let is_small = self.file.size() <= SMALL_FILE_BYTES && self.plan.plain_levels == self.shape.levels;
        if is_small { None } else { self.key(store) }
    }

    fn unpack(&mut self, store: &Store) {
        if !std::mem::replace(&mut self.has_unpacked, true)
            && let Some(mut tail) = self.pack_key(store).and_then(|key| store.unpack(self.folder(), key))
            && let Some(&sample) = tail.last_chunk()
        {
            tail.truncate(tail.len() - sample.len());
            (self.sample, self.tail) = (Some(u64::from_le_bytes(sample)), Some(Arc::new(tail)));
        }
    }

    /// Has its tail at hand, and in the cache, if it is one that the cache takes.
    pub fn fetch_packed_tail(&mut self, store: &Store) -> Result<(), Fault> {
        if self.can_cook() && self.pack_key(store).is_some() { self.fetch_tail(store) } else { Ok(()) }
    }

    fn fetch_tail(&mut self, store: &Store) -> Result<(), Fault> {
        self.unpack(store);
        let Some(start) = self.tail_start().filter(|_| self.tail.is_none()) else { return Ok(()) };
        let key = self.pack_key(store).filter(|_| self.unsettled_for().is_zero());
        let tail = Arc::new(self.gather(store, start..self.shape.levels, u64::MAX)?);
        self.tail = Some(tail.clone());
        if let Some(key) = key {
            let value = [&tail[..], &self.sample(store)?.to_le_bytes()].concat();
            self.file.verify()?;
            self.trouble = self.trouble.take().or(store.pack(self.folder(), key, &value).err());
        }
        Ok(())
    }

    /// The first `most` bytes of `levels`, each layer in turn.
    fn gather(&mut self, store: &Store, levels: Range<u32>, most: u64) -> Result<Vec<u8>, Fault> {
        let part = Shape { levels: levels.len() as u32, ..self.shape.starting_at(levels.start) };
        let mut bytes = vec![0; part.bytes().min(most) as usize];
        // Stored levels need room for a row in any form and for their size fields, and made ones a whole buffer.
        let is_stored = levels.end <= self.plan.plain_levels;
        let least = if is_stored { 256 + 64 * part.width as usize } else { READ_BUFFER_BYTES };
        let mut scratch = vec![0; (bytes.len() + least).min(READ_BUFFER_BYTES)];
        let (mut reading, mut pieces) = (self.reading(store, levels.clone(), part.format)?, Vec::new());
        let mut missing = bytes.len();
        while missing > 0 {
            reading.read(&mut scratch, &mut pieces)?;
            for mut piece in pieces.drain(..) {
                piece.band.level -= levels.start;
                let start = part.offset_of(piece.band).min(bytes.len() as u64) as usize;
                let length = piece.bytes.len().min(bytes.len() - start);
                bytes[start..][..length].copy_from_slice(&scratch[piece.bytes][..length]);
                missing -= length;
            }
        }
        Ok(bytes)
    }

    /// A hash of a few of its bytes, which equal textures share.
    pub fn sample(&mut self, store: &Store) -> Result<u64, Fault> {
        self.unpack(store);
        if self.sample.is_none() {
            let last = self.plan.defining_levels - 1;
            // The tail of a compressed texture without mips would have to be cooked first.
            let is_tail =
                self.tail_start().is_some_and(|start| start <= last || !self.shape.format.is_compressed());
            if is_tail {
                self.fetch_tail(store)?;
            }
            self.sample = Some(match self.tail.clone().filter(|_| is_tail) {
                Some(tail) => XxHash3_64::oneshot(&tail),
                None => XxHash3_64::oneshot(&self.gather(store, last..last + 1, SAMPLE_BYTES)?),
            });
        }
        Ok(self.sample.unwrap_or_default())
    }

    /// What two textures must have in common before their texels are compared.
    pub fn class(&self) -> impl std::hash::Hash + use<> {
        (
            self.shape,
            self.plan.defining_levels,
            *self.origin.options(),
            self.origin.image().is_premultiplied(),
        )
    }

    pub fn digest(&mut self, store: &Store) -> Result<Digest, Error> {
        let key = self.key(store).map(|key| Key::of((key, "digest")));
        if let Some(digest) = key.and_then(|key| store.unpack(self.folder(), key)?.try_into().ok()) {
            return Ok(digest);
        }
        let key = key.filter(|_| self.unsettled_for().is_zero());
        let digest = self.with_cooking(store, |supply| supply.hash(store))?;
        self.file.verify()?;
        _ = key.map(|key| store.pack(self.folder(), key, &digest));
        Ok(digest)
    }

    fn hash(&mut self, store: &Store) -> Result<Digest, Fault> {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&Key::of(self.class()).0);
        for level in 0..self.plan.defining_levels {
            let bytes = self.shape.level_bytes(level) * u64::from(self.shape.layers);
            // Rows come in order only from plain or cooked levels, and the others are small.
            if bytes <= READ_BUFFER_BYTES as u64 {
                hasher.update(&self.gather(store, level..level + 1, bytes)?);
            } else if level >= self.plan.plain_levels && !self.is_worth_cooking(level) {
                return Err(io::Error::other("its levels cannot be read in order").into());
            } else {
                let mut reading = self.reading(store, level..level + 1, self.shape.format)?;
                let (mut scratch, mut pieces) = (vec![0; READ_BUFFER_BYTES], Vec::new());
                while !reading.is_done() {
                    reading.read(&mut scratch, &mut pieces)?;
                    pieces.drain(..).for_each(|piece| _ = hasher.update(&scratch[piece.bytes]));
                }
            }
        }
        Ok(hasher.finalize().into())
    }
}

/// Cooking that is under way.
pub struct Oven {
    reader: LevelReader,
    cooking: Cooking,
}
