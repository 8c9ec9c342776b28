//! Basis Universal textures in KTX2, transcoded to what the device has.

use std::ops::Range;

use basisu::{DecodeFlags, TargetFormat, Transcoder};

use crate::layout::Levels;
use crate::source::read_range;
use crate::{Error, Format, Kind, Shape, Source};

#[derive(Clone, Copy, Debug, Hash)]
pub enum Codec {
    Etc1s { has_alpha: bool },
    Uastc,
}

impl Codec {
    /// Best first. Each is a subset of its first, so that one is exact.
    pub fn formats(self) -> &'static [Format] {
        use Format::*;
        match self {
            Self::Etc1s { has_alpha: false } => &[Etc2Rgb, Bc7, Astc(4, 4), Bc1, Rgba8],
            Self::Etc1s { has_alpha: true } => &[Etc2Rgba, Bc7, Astc(4, 4), Bc3, Rgba8],
            Self::Uastc => &[Astc(4, 4), Bc7, Etc2Rgba, Bc3, Rgba8],
        }
    }

    pub fn name(self) -> &'static str {
        if let Self::Uastc = self { "UASTC" } else { "ETC1S" }
    }
}

pub fn transcode(
    source: &dyn Source,
    shape: &Shape,
    levels: Range<u32>,
    format: Format,
) -> Result<Levels, Error> {
    let describe = |error| Error::bad("Basis data", format_args!("{error:?}"));
    let target = match format {
        Format::Etc2Rgb => TargetFormat::Etc1Rgb,
        Format::Etc2Rgba => TargetFormat::Etc2Rgba,
        Format::Astc(..) => TargetFormat::Astc4x4Rgba,
        Format::Bc1 => TargetFormat::Bc1Rgb,
        Format::Bc3 => TargetFormat::Bc3Rgba,
        Format::Bc7 => TargetFormat::Bc7Rgba,
        _ => TargetFormat::Rgba32,
    };
    let file = read_range(source, 0, source.size())?;
    let transcoder = Transcoder::new(&file).map_err(describe)?;
    Levels::unpack(shape, format.encoding(), levels, |level, out| {
        for (index, out) in (0..).zip(out.chunks_mut(out.len() / shape.layers as usize)) {
            let (layer, face) = if shape.kind == Kind::Cube { (0, index) } else { (index, 0) };
            let texels = transcoder
                .transcode_image(level, layer, face, target, DecodeFlags::NONE)
                .map_err(describe)?;
            if texels.len() != out.len() {
                return Err(Error::bad("Basis data", format_args!("level {level} has the wrong size")));
            }
            out.copy_from_slice(&texels);
        }
        Ok(())
    })
}
