//! A texture's thumbnail, in BC1. At 512 bytes that is half of what a JPEG of it takes.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};
use texpool::formats::{self, Error, Image, Options};
use texpool::{Format, Mips, Shape, Source};

const SIDE: u32 = 32;
/// Textures from this size on are few, and are drawn large in the treemap, so theirs have twice the side.
const LARGE_TEXTURE: u32 = 512;

pub struct Thumbnail {
    size: (u32, u32),
    blocks: Box<[u8]>,
}

impl Thumbnail {
    /// Of the first layer, over a chequered ground.
    pub fn new(source: &Arc<dyn Source>, image: &Image) -> Result<Self, Error> {
        let side = if image.shape().longer_side() < LARGE_TEXTURE { SIDE } else { 2 * SIDE };
        let options = Options { size_cap: Some(side), mips: Mips::None, ..Options::default() };
        let (shape, layers) = formats::read_level(source.clone(), image, &options, 0)?;
        let Shape { width, height, .. } = shape;
        let mut rgba = formats::to_rgba8(&shape, 0, &layers[0])?;
        for (index, texel) in (0..).zip(rgba.as_chunks_mut::<4>().0) {
            let ground = if (index % width / 4 + index / width / 4) % 2 == 0 { 150 } else { 200 };
            let alpha = u32::from(texel[3]);
            *texel = texel.map(|value| ((u32::from(value) * alpha + ground * (255 - alpha)) / 255) as u8);
            texel[3] = 255;
        }
        let mut blocks = vec![0; Shape::flat(width, height, Format::Bc1).level_bytes(0) as usize];
        formats::compress(Format::Bc1, &rgba, width, &mut blocks);
        Ok(Self { size: (width, height), blocks: blocks.into() })
    }
}

impl Serialize for Thumbnail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.size.0, self.size.1, BASE64_STANDARD.encode(&self.blocks)).serialize(serializer)
    }
}
