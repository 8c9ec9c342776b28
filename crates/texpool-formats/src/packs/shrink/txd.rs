//! Writes a dictionary with every chunk's size right, and with an extension chunk wherever the game
//! looks for one.

use std::io::{BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::chain::Chain;
use super::parts::Parts;
use super::target::Target;
use super::{Edits, Shrinking, raster};
use crate::container::img::SECTOR;
use crate::container::txd::{self, CHUNK_HEADER, DICTIONARY, EXTENSION, STRUCT, TEXTURE, Texture};
use crate::source::{Stream, bytes_at, word};
use crate::{Error, Image, Source};

struct Dictionary<'a> {
    source: &'a Arc<dyn Source>,
    /// Of the file, or of its entry in an archive.
    end: u64,
}

/// A texture as it lies in the original.
struct Member {
    chunk: Texture,
    image: Option<Image>,
    /// The chunks that follow its raster.
    extensions: Range<u64>,
}

/// Rewrites the dictionary in `range`. `prefix` is its entry's, or empty outside an archive.
pub fn rewrite(
    source: &Arc<dyn Source>,
    range: Range<u64>,
    prefix: &str,
    shrinking: &Shrinking,
) -> Result<(Parts, Edits), Error> {
    let unchanged = |edits| Ok((Parts::kept(range.clone()), edits));
    let mut chunks = Vec::new();
    let visit = |chunk: &Texture, levels_end| chunks.push((chunk.clone(), levels_end));
    // Scanning the file has reported what is wrong with it.
    let textures = txd::walk(&**source, range.clone(), &[], prefix, visit).unwrap_or_default();
    if !textures.iter().flatten().any(|image| Target::new(image, shrinking).is_change) {
        return unchanged(Edits::default());
    } else if textures.len() != chunks.len() {
        return Err(Error::Unsupported("rewriting a dictionary that lacks some of its textures".into()));
    }

    let dictionary = Dictionary { source, end: range.end };
    let mut members = Vec::with_capacity(chunks.len());
    for (index, ((chunk, levels_end), image)) in chunks.iter().zip(textures).enumerate() {
        let next = chunks.get(index + 1).map(|(next, _)| next.offset);
        members.push(dictionary.member(chunk, image.ok(), *levels_end, next)?);
    }
    // Levels that are only dropped are not worth handing to another thread.
    let is_work = |image: &Image| Target::new(image, shrinking).needs_new_levels();
    let batch = if members.iter().flat_map(|member| &member.image).any(is_work) { 1 } else { members.len() };
    let written: Vec<_> =
        members.par_iter().with_min_len(batch).map(|member| dictionary.texture(member, shrinking)).collect();

    let (mut body, mut edits) =
        (Parts::kept(range.start + CHUNK_HEADER..chunks[0].0.offset), Edits::default());
    for texture in written {
        let (parts, edit) = texture?;
        body.append(parts);
        edits.add(edit);
    }
    if edits.changed == 0 {
        return unchanged(edits);
    }
    let header: [u8; 12] = bytes_at(&**source, range.start)?;
    let declared_end = range.start + CHUNK_HEADER + u64::from(word(&header, 4));
    let last = dictionary.last_chunks(members[members.len() - 1].extensions.end, declared_end);
    body.append(dictionary.extensions(last.clone(), word(&header, 8))?);
    let mut parts = chunk(DICTIONARY, word(&header, 8), body)?;
    // An entry's last sector ends in whatever was there before.
    let is_slack = !prefix.is_empty() && range.end - last.end < SECTOR;
    if !is_slack && !dictionary.is_zero_from(last.end)? {
        parts.keep(last.end..range.end);
    }
    Ok((parts, edits))
}

impl Dictionary<'_> {
    fn member(
        &self,
        chunk: &Texture,
        image: Option<Image>,
        levels_end: u64,
        next: Option<u64>,
    ) -> Result<Member, Error> {
        let is_direct3d = image.is_some() && matches!(chunk.platform(), 8 | 9);
        let top_bytes = image.as_ref().map_or(0, |image| image.encoding.level_bytes(&image.shape, 0));
        let least_end = if is_direct3d { chunk.header_end() + top_bytes } else { 0 };
        let are_sizes_right = (least_end..=chunk.end()).contains(&chunk.raster_end())
            && chunk.end() <= self.end
            && next.is_none_or(|next| next == chunk.end());
        let extensions = if are_sizes_right {
            chunk.raster_end()..chunk.end()
        } else if is_direct3d && levels_end <= self.end {
            levels_end..self.extension_end(levels_end).unwrap_or(levels_end)
        } else {
            return Err(Error::Unsupported(format!(
                "rewriting the damaged texture at byte {}",
                chunk.offset
            )));
        };
        Ok(Member { chunk: chunk.clone(), image, extensions })
    }

    fn texture(&self, member: &Member, shrinking: &Shrinking) -> Result<(Parts, Edits), Error> {
        let as_it_is = Parts::kept(member.chunk.offset..member.extensions.end);
        let Some(image) = &member.image else { return Ok((as_it_is, Edits::default())) };
        let target = Target::new(image, shrinking);
        let chain = match Chain::new(self.source, &target) {
            Ok(chain) => chain,
            Err(error) if target.is_change => return Ok((as_it_is, Edits::refusal(image.name(), error))),
            Err(_) => return Ok((as_it_is, Edits::default())),
        };
        let edits = if target.is_change { Edits::change(image, &chain.shape) } else { Edits::default() };
        let [version, raster_version] = [8, 20].map(|at| word(&member.chunk.header, at));
        let mut body = chunk(STRUCT, raster_version, raster::write(&member.chunk, chain, target.compresses))?;
        body.append(self.extensions(member.extensions.clone(), version)?);
        Ok((chunk(TEXTURE, version, body)?, edits))
    }

    /// The type and the end of the chunk at `offset`, if all of it is there.
    fn chunk_at(&self, offset: u64) -> Option<(u32, u64)> {
        let header: [u8; 8] = bytes_at(&**self.source, offset).ok()?;
        let end = offset + CHUNK_HEADER + u64::from(word(&header, 4));
        (word(&header, 0) != 0 && end <= self.end).then(|| (word(&header, 0), end))
    }

    fn extension_end(&self, offset: u64) -> Option<u64> {
        self.chunk_at(offset).filter(|&(kind, _)| kind == EXTENSION).map(|(_, end)| end)
    }

    /// The chunks after the last texture. An extension counts even if the dictionary's size leaves it out.
    fn last_chunks(&self, start: u64, declared_end: u64) -> Range<u64> {
        let mut end = self.extension_end(start).unwrap_or(start);
        while let Some((_, next)) = self.chunk_at(end).filter(|&(_, next)| next <= declared_end) {
            end = next;
        }
        start..end
    }

    /// The chunks in `range`, and an empty extension if there is none among them.
    fn extensions(&self, range: Range<u64>, version: u32) -> Result<Parts, Error> {
        let mut end = range.start;
        while end < range.end
            && let Some((kind, next)) = self.chunk_at(end).filter(|&(_, next)| next <= range.end)
        {
            if kind == EXTENSION {
                return Ok(Parts::kept(range));
            }
            end = next;
        }
        let mut parts = Parts::kept(range.start..end);
        parts.append(chunk(EXTENSION, version, Parts::default())?);
        parts.keep(end..range.end);
        Ok(parts)
    }

    fn is_zero_from(&self, offset: u64) -> Result<bool, Error> {
        let mut rest = Stream::buffered(&**self.source, offset, SECTOR).take(self.end - offset);
        loop {
            let bytes = rest.fill_buf()?;
            if bytes.is_empty() || bytes.iter().any(|&byte| byte != 0) {
                return Ok(bytes.is_empty());
            }
            let count = bytes.len();
            rest.consume(count);
        }
    }
}

fn chunk(kind: u32, version: u32, payload: Parts) -> Result<Parts, Error> {
    let too_large =
        Error::PastLimit { found: payload.size(), limit: u32::MAX.into(), unit: "bytes in a chunk" };
    let size = u32::try_from(payload.size()).map_err(|_| too_large)?;
    let mut parts = Parts::made([kind, size, version].map(u32::to_le_bytes).concat());
    parts.append(payload);
    Ok(parts)
}
