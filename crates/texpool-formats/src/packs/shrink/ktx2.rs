//! Writes a KTX2 file with the original's descriptor and keys. Supercompressed levels are only dropped.

use std::ops::Range;
use std::sync::Arc;

use ktx2::{Header, KeyValueDataIterator, LevelIndex, SupercompressionScheme};

use super::chain::Chain;
use super::parts::Parts;
use super::target::Target;
use crate::source::{bytes_at, read_range};
use crate::{Error, Shape, Source};

/// BasisLZ's global data has a header of this size, and then as much for each layer of each level.
const BASIS_RECORD: u64 = 20;

pub fn rewrite(source: &Arc<dyn Source>, target: &Target) -> Result<(Parts, Shape), Error> {
    let mut header = Header::from_bytes(&bytes_at(&**source, 0)?).map_err(|_| Error::header_changed())?;
    let (shape, levels) = (target.shape, levels(source, target)?);
    // A height of 0 marks a 1D texture, and a count of 0 one whose mips the loader is to make.
    header.pixel_width = shape.width;
    header.pixel_height = if header.pixel_height == 0 { 0 } else { shape.height };
    header.level_count = if shape.levels > 1 { shape.levels } else { header.level_count.min(1) };

    // The header and the index are written last, as they say where all else went.
    let start = (Header::LENGTH + levels.len() * LevelIndex::LENGTH) as u64;
    let (mut body, index) = (Parts::default(), &mut header.index);
    let pad = |body: &mut Parts, multiple: u64| {
        let end = start + body.size();
        body.add(vec![0; (end.next_multiple_of(multiple) - end) as usize]);
        start + body.size()
    };
    let descriptor = inside(&**source, index.dfd_byte_offset.into(), index.dfd_byte_length.into())?;
    index.dfd_byte_offset = pad(&mut body, 4) as u32;
    body.keep(descriptor);
    let keys = inside(&**source, index.kvd_byte_offset.into(), index.kvd_byte_length.into())?;
    let keys = signed(&read_range(&**source, keys.start, keys.end - keys.start)?);
    index.kvd_byte_offset = if keys.is_empty() { 0 } else { pad(&mut body, 4) as u32 };
    index.kvd_byte_length = keys.len() as u32;
    body.add(keys);
    if header.supercompression_scheme == Some(SupercompressionScheme::BasisLZ) {
        let global = inside(&**source, index.sgd_byte_offset, index.sgd_byte_length)?;
        let dropped = BASIS_RECORD * u64::from(target.dropped * shape.layers);
        if BASIS_RECORD + dropped > index.sgd_byte_length {
            return Err(Error::Malformed("its Basis data lacks some levels".into()));
        }
        (index.sgd_byte_offset, index.sgd_byte_length) = (pad(&mut body, 8), index.sgd_byte_length - dropped);
        body.keep(global.start..global.start + BASIS_RECORD);
        body.keep(global.start + BASIS_RECORD + dropped..global.end);
    }

    let block = target.image.encoding.block_bytes() as u64;
    let plain_alignment = block * 4 / (1 << block.trailing_zeros().min(2));
    let alignment = if header.supercompression_scheme.is_some() { 1 } else { plain_alignment };
    let mut entries = Vec::new();
    for (level, uncompressed_byte_length) in levels.into_iter().rev() {
        let (byte_offset, byte_length) = (pad(&mut body, alignment), level.size());
        entries.push(LevelIndex { byte_offset, byte_length, uncompressed_byte_length }.as_bytes());
        body.append(level);
    }
    entries.reverse();
    let mut parts = Parts::made([&header.as_bytes(), entries.as_flattened()].concat());
    parts.append(body);
    Ok((parts, shape))
}

/// The specification has a tool that edits a file name itself as the writer.
fn signed(keys: &[u8]) -> Vec<u8> {
    let mut pairs = Vec::new();
    for (key, value) in KeyValueDataIterator::new(keys) {
        let pair = [key.as_bytes(), &[0], if key == "KTXwriter" { b"texpool\0" } else { value }].concat();
        pairs.extend((pair.len() as u32).to_le_bytes().into_iter().chain(pair));
        pairs.resize(pairs.len().next_multiple_of(4), 0);
    }
    pairs
}

/// Each level with all of its layers, and its size before supercompression.
fn levels(source: &Arc<dyn Source>, target: &Target) -> Result<Vec<(Parts, u64)>, Error> {
    if !target.needs_new_levels() {
        let stored = |level: u32| {
            let at = Header::LENGTH + (target.dropped + level) as usize * LevelIndex::LENGTH;
            let entry = LevelIndex::from_bytes(&bytes_at(&**source, at as u64)?);
            Ok((
                Parts::kept(inside(&**source, entry.byte_offset, entry.byte_length)?),
                entry.uncompressed_byte_length,
            ))
        };
        return (0..target.kept).map(stored).collect();
    }
    let mut levels: Vec<_> = (0..target.shape.levels).map(|_| (Parts::default(), 0)).collect();
    for layer in Chain::new(source, target)?.layers {
        for ((level, size), parts) in levels.iter_mut().zip(layer) {
            *size += parts.size();
            level.append(parts);
        }
    }
    Ok(levels)
}

fn inside(source: &dyn Source, offset: u64, length: u64) -> Result<Range<u64>, Error> {
    offset
        .checked_add(length)
        .filter(|&end| end <= source.size())
        .map(|end| offset..end)
        .ok_or(Error::CutShort)
}
