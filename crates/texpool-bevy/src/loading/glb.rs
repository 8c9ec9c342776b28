//! Reads a glTF or GLB file's document without its binary chunk, and writes it again with less of that.

use std::ops::Range;

use serde_json::Value;
use texpool::Source;

use super::files::Bytes;

const HEADER_BYTES: u64 = 12;
const CHUNK_HEADER_BYTES: u64 = 8;

pub struct Model {
    pub document: Value,
    pub chunk: Option<Bytes>,
}

/// Where a buffer view lies: its buffer, and its range in that.
pub fn place_of(view: &Value) -> Option<(usize, Range<u64>)> {
    let start = view.get("byteOffset").map_or(Some(0), Value::as_u64)?;
    Some((index(&view["buffer"])?, start..start.checked_add(view["byteLength"].as_u64()?)?))
}

pub fn index(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

pub fn list<'a>(document: &'a Value, name: &str) -> &'a [Value] {
    document[name].as_array().map_or(&[], Vec::as_slice)
}

impl Model {
    pub fn read(file: &Bytes) -> Option<Self> {
        if file.part(0..4)?.read().ok()? != b"glTF" {
            return Some(Self { document: serde_json::from_slice(&file.read().ok()?).ok()?, chunk: None });
        }
        let chunk_at = |start: u64, kind: &[u8]| {
            let (header, start) =
                (file.part(start..start + CHUNK_HEADER_BYTES)?.read().ok()?, start + CHUNK_HEADER_BYTES);
            let length = u32::from_le_bytes(*header.first_chunk()?);
            file.part(start..start + u64::from(length)).filter(|_| header.ends_with(kind))
        };
        let json = chunk_at(HEADER_BYTES, b"JSON")?;
        Some(Self {
            document: serde_json::from_slice(&json.read().ok()?).ok()?,
            chunk: chunk_at(HEADER_BYTES + CHUNK_HEADER_BYTES + json.size(), b"BIN\0"),
        })
    }

    /// The file with only those views of its chunk that `is_needed`. The others are left pointing at its start.
    pub fn write(mut self, is_needed: impl Fn(usize) -> bool) -> Option<Vec<u8>> {
        let Some(chunk) = self.chunk else { return serde_json::to_vec(&self.document).ok() };
        let mut views = Vec::new();
        for (view, value) in list(&self.document, "bufferViews").iter().enumerate() {
            let (buffer, range) = place_of(value)?;
            if self.document["buffers"][buffer]["uri"].is_null() {
                views.push((view, if is_needed(view) { range } else { 0..1 }));
            }
        }
        views.sort_unstable_by_key(|(_, range)| range.start);
        // Views may overlap, so each byte is copied once, and keeps its alignment.
        let (mut kept, mut read_to) = (Vec::new(), 0);
        for (view, range) in views {
            if range.start > read_to {
                kept.resize(kept.len().next_multiple_of(4), 0);
                read_to = range.start & !3;
            }
            let value = &mut self.document["bufferViews"][view];
            value["byteOffset"] = (kept.len() as u64 + range.start - read_to).into();
            value["byteLength"] = (range.end - range.start).into();
            if range.end > read_to {
                kept.extend(chunk.part(read_to..range.end)?.read().ok()?);
                read_to = range.end;
            }
        }
        let mut file = b"glTF\x02\0\0\0\0\0\0\0".to_vec();
        for (kind, bytes, padding) in
            [(b"JSON", serde_json::to_vec(&self.document).ok()?, b' '), (b"BIN\0", kept, 0)]
        {
            let length = bytes.len().next_multiple_of(4);
            file.extend(u32::try_from(length).ok()?.to_le_bytes().iter().chain(kind));
            file.extend(&bytes);
            file.resize(file.len() + length - bytes.len(), padding);
        }
        let length = u32::try_from(file.len()).ok()?;
        file[8..12].copy_from_slice(&length.to_le_bytes());
        Some(file)
    }
}
