//! How an image's levels are kept, and the one place where they are made readable.

use std::ops::Range;
use std::sync::Arc;

use super::{basis, bitmap, jpeg, ktx2, png, txd};
use crate::encoding::Encoding;
use crate::layout::{Layout, Levels};
use crate::source::bytes_at;
use crate::{Error, Format, Image, Shape, Source};

#[derive(Clone, Debug, Hash)]
pub enum Storage {
    /// Each level can be read from its own offset.
    Plain(Layout),
    /// KTX2 levels, each compressed by itself.
    Squeezed(ktx2::Scheme, Box<[Range<u64>]>),
    Basis(basis::Codec),
    Png {
        is_interlaced: bool,
        /// Otherwise at most one colour is transparent, and wholly.
        may_blend: bool,
    },
    Jpeg {
        is_progressive: bool,
    },
    Bmp,
    Tga,
    Ps2(Box<txd::ps2::Raster>),
    Xbox(Box<txd::xbox::Raster>),
}

impl Storage {
    /// Makes `levels` readable. Basis is transcoded to `format`; all else keeps the image's encoding.
    pub fn open(
        &self,
        source: Arc<dyn Source>,
        image: &Image,
        levels: Range<u32>,
        format: Format,
    ) -> Result<Levels, Error> {
        let (shape, encoding) = (&image.shape, image.encoding);
        match self {
            Self::Plain(layout) => Ok(Levels { source, shape: *shape, encoding, layout: layout.clone() }),
            Self::Squeezed(scheme, ranges) => Levels::unpack(shape, encoding, levels, |level, out| {
                scheme.inflate(&*source, &ranges[level as usize], out)
            }),
            Self::Basis(_) => basis::transcode(&*source, shape, levels, format),
            Self::Png { .. } => png::open(source, shape, encoding),
            Self::Jpeg { .. } => jpeg::open(source, shape),
            Self::Bmp => bitmap::open_bmp(&*source, shape, encoding),
            Self::Tga => bitmap::open_tga(&*source, shape, encoding),
            Self::Ps2(raster) => raster.unpack(&*source, shape, levels),
            Self::Xbox(raster) => raster.unpack(&*source, shape, encoding, levels),
        }
    }

    /// Whether [`open`](Self::open) gives tight rows of `format`.
    pub fn delivers(&self, encoding: Encoding, format: Format) -> bool {
        match self {
            Self::Basis(_) => true,
            Self::Plain(Layout::Listed(_)) => {
                encoding == format.encoding() && encoding.block_bytes().is_multiple_of(4)
            }
            _ => encoding == format.encoding(),
        }
    }

    /// About how much memory [`open`](Self::open) and what it returns take.
    pub fn working_bytes(&self, image: &Image, levels: Range<u32>, format: Format) -> u64 {
        const DECODER_BYTES: u64 = 256 << 10;
        let unpacked = |shape: Shape, encoding: Encoding| {
            levels.clone().map(|level| encoding.level_bytes(&shape, level)).sum::<u64>()
                * u64::from(shape.layers)
        };
        let whole = || unpacked(image.shape, image.encoding);
        let by_rows = || DECODER_BYTES + 32 * image.encoding.row_bytes(&image.shape, 0) as u64;
        match self {
            Self::Plain(_) => 0,
            Self::Png { is_interlaced: false, .. } | Self::Jpeg { is_progressive: false } => by_rows(),
            Self::Png { is_interlaced: true, .. } | Self::Bmp | Self::Tga => DECODER_BYTES + whole(),
            // The file, the library's output and our copy of it.
            Self::Basis(_) => {
                unpacked(image.shape, Format::Bc7.encoding()) * 2
                    + unpacked(image.shape, format.encoding()) * 2
            }
            // Two bytes for each coefficient, a window as large as a level, or the texels before and after.
            Self::Jpeg { .. } | Self::Squeezed(..) | Self::Ps2(_) | Self::Xbox(_) => {
                DECODER_BYTES + 2 * whole()
            }
        }
    }

    /// Whether it is known without decoding that the file was not cut short.
    pub fn is_plainly_whole(&self, source: &dyn Source) -> bool {
        let ends_with = |mark: &[u8]| {
            bytes_at::<8>(source, source.size().saturating_sub(8)).is_ok_and(|end| end.ends_with(mark))
        };
        match self {
            Self::Png { .. } => ends_with(b"IEND\xAE\x42\x60\x82"),
            Self::Jpeg { .. } => ends_with(&[0xFF, 0xD9]),
            Self::Bmp | Self::Tga => false,
            _ => true,
        }
    }

    pub fn describe(&self, encoding: Encoding) -> String {
        match self {
            Self::Plain(_) | Self::Xbox(_) => encoding.name(),
            Self::Squeezed(scheme, _) => format!("{} {scheme:?}", encoding.name()),
            Self::Basis(codec) => codec.name().into(),
            Self::Png { .. } => "PNG".into(),
            Self::Jpeg { .. } => "JPEG".into(),
            Self::Bmp => "BMP".into(),
            Self::Tga => "TGA".into(),
            Self::Ps2(raster) => raster.name(),
        }
    }
}
