//! Writes an archive with its dictionaries rewritten and no gaps. Entries keep their names, their
//! order in the directory and their order on the disk.

use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::parts::{Copier, Parts};
use super::{Edits, Shrinking, txd};
use crate::container::img::{self, ENTRY_BYTES, SECTOR};
use crate::source::half_word;
use crate::{Error, Source};

/// Entries are rewritten side by side, and held in memory, until they add up to this.
const BATCH_BYTES: u64 = 32 << 20;

pub struct Archive<'a> {
    source: &'a Arc<dyn Source>,
    entries: Vec<[u8; ENTRY_BYTES]>,
    is_split: bool,
    /// In order of offset.
    places: Vec<Place>,
}

/// Bytes of the original, and the entries that share them.
struct Place {
    range: Range<u64>,
    entries: Vec<usize>,
}

impl<'a> Archive<'a> {
    /// Fails for an archive whose entries cannot all be moved.
    pub fn open(source: &'a Arc<dyn Source>, directory_path: Option<&Path>) -> Result<Self, Error> {
        let (file, is_split) =
            (directory_path.map(img::read_directory).transpose()?, directory_path.is_some());
        let entries = img::directory(&**source, file.as_ref().map(|file| file as _))?.as_chunks().0.to_vec();
        let mut ranges: Vec<_> = entries.iter().map(|entry| img::place(entry, is_split)).zip(0..).collect();
        ranges.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut places, size) = (Vec::new(), source.size());
        for group in ranges.chunk_by(|a, b| a.0 == b.0) {
            let range = &group[0].0;
            if !range.is_empty() && range.end > size.next_multiple_of(SECTOR) {
                return Err(Error::Unsupported("rewriting an archive with entries past its end".into()));
            }
            let entries = group.iter().map(|&(_, index)| index).collect();
            places.push(Place { range: range.start.min(size)..range.end.min(size), entries });
        }
        // Each would get bytes of its own, so a small archive could fill the disk.
        if places.iter().map(Place::size).sum::<u64>() > 2 * size {
            return Err(Error::Unsupported("rewriting an archive whose entries overlap".into()));
        }
        Ok(Self { source, entries, is_split, places })
    }

    /// Returns the directory too, if that is a file of its own.
    pub fn write(
        &self,
        shrinking: &Shrinking,
        copier: &mut Copier<impl Write + Seek>,
    ) -> io::Result<(Edits, Option<Vec<u8>>)> {
        let (mut entries, mut edits) = (self.entries.clone(), Edits::default());
        let directory_bytes = if self.is_split { 0 } else { 8 + (entries.len() * ENTRY_BYTES) as u64 };
        let mut sector = directory_bytes.div_ceil(SECTOR);
        copier.write(&Parts::made(vec![0; (sector * SECTOR) as usize]))?;
        for batch in self.places.chunk_by(|a, b| a.range.start / BATCH_BYTES == b.range.start / BATCH_BYTES) {
            let written: Vec<_> = batch.par_iter().map(|place| self.rewrite(place, shrinking)).collect();
            for (place, (mut parts, edit)) in batch.iter().zip(written) {
                parts.pad_to_multiple_of(SECTOR);
                copier.write(&parts)?;
                for &index in &place.entries {
                    self.set_place(&mut entries[index], sector, parts.size() / SECTOR)?;
                }
                sector += parts.size() / SECTOR;
                edits.add(edit);
            }
        }
        if self.is_split {
            return Ok((edits, Some(entries.into_flattened())));
        }
        copier.out.seek(SeekFrom::Start(0))?;
        copier.out.write_all(&[*b"VER2", (entries.len() as u32).to_le_bytes()].concat())?;
        copier.out.write_all(entries.as_flattened())?;
        Ok((edits, None))
    }

    fn rewrite(&self, place: &Place, shrinking: &Shrinking) -> (Parts, Edits) {
        let unchanged = |edits| (Parts::kept(place.range.clone()), edits);
        let prefixes: Vec<_> =
            place.entries.iter().filter_map(|&index| img::texture_prefix(&self.entries[index])).collect();
        let Some(prefix) = prefixes.first() else { return unchanged(Edits::default()) };
        let limit = SECTOR * if self.is_split { u32::MAX.into() } else { u64::from(u16::MAX) };
        match txd::rewrite(self.source, place.range.clone(), prefix, shrinking) {
            Ok((parts, _)) if parts.size() > limit => {
                let error = Error::PastLimit { found: parts.size(), limit, unit: "bytes in an entry" };
                unchanged(Edits::refusal(prefix, error))
            }
            Ok((parts, mut edits)) => {
                edits.changed *= prefixes.len();
                edits.device_bytes_gained *= prefixes.len() as i64;
                (parts, edits)
            }
            Err(error) => unchanged(Edits::refusal(prefix, error)),
        }
    }

    fn set_place(&self, entry: &mut [u8; ENTRY_BYTES], first_sector: u64, sectors: u64) -> io::Result<()> {
        let first_sector = u32::try_from(first_sector).map_err(|_| io::ErrorKind::FileTooLarge)?;
        // The game goes by the second size of version 2 if there is one.
        let has_second_size = !self.is_split && half_word(entry, 6) != 0;
        let sizes = sectors as u32 * if has_second_size { 0x1_0001 } else { 1 };
        entry[..8].copy_from_slice([first_sector, sizes].map(u32::to_le_bytes).as_flattened());
        Ok(())
    }
}

impl Place {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }
}
