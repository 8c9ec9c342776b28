//! How an image's levels are kept, and the one place where they are made readable.

use std::ops::Range;
use std::sync::Arc;

use crate::encoding::Encoding;
use crate::layout::{Layout, Levels};
use crate::source::bytes_at;
use crate::{Error, Format, Image, Shape, Source};

#[derive(Clone, Debug, Hash)]
pub enum Storage {
    /// Each level can be read from its own offset.
    Plain(Layout),
    /// KTX2 levels, each compressed by itself.
    #[cfg(feature = "ktx2")]
    Squeezed(super::ktx2::Scheme, Box<[Range<u64>]>),
    #[cfg(feature = "basis")]
    Basis(super::basis::Codec),
    #[cfg(feature = "png")]
    Png {
        is_interlaced: bool,
        /// Otherwise at most one colour is transparent, and wholly.
        may_blend: bool,
    },
    #[cfg(feature = "jpeg")]
    Jpeg { is_progressive: bool },
    #[cfg(feature = "bitmap")]
    Bmp,
    #[cfg(feature = "bitmap")]
    Tga,
    #[cfg(feature = "txd")]
    Ps2(Box<super::txd::ps2::Raster>),
    #[cfg(feature = "txd")]
    Xbox(Box<super::txd::xbox::Raster>),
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
            #[cfg(feature = "ktx2")]
            Self::Squeezed(scheme, ranges) => Levels::unpack(shape, encoding, levels, |level, out| {
                scheme.inflate(&*source, &ranges[level as usize], out)
            }),
            #[cfg(feature = "basis")]
            Self::Basis(_) => super::basis::transcode(&*source, shape, levels, format),
            #[cfg(feature = "png")]
            Self::Png { .. } => super::png::open(source, shape, encoding),
            #[cfg(feature = "jpeg")]
            Self::Jpeg { .. } => super::jpeg::open(source, shape),
            #[cfg(feature = "bitmap")]
            Self::Bmp => super::bitmap::open_bmp(&*source, shape, encoding),
            #[cfg(feature = "bitmap")]
            Self::Tga => super::bitmap::open_tga(&*source, shape, encoding),
            #[cfg(feature = "txd")]
            Self::Ps2(raster) => raster.unpack(&*source, shape, levels),
            #[cfg(feature = "txd")]
            Self::Xbox(raster) => raster.unpack(&*source, shape, encoding, levels),
        }
    }

    /// Whether [`open`](Self::open) gives tight rows of `format`.
    pub fn delivers(&self, encoding: Encoding, format: Format) -> bool {
        match self {
            #[cfg(feature = "basis")]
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
            #[cfg(feature = "png")]
            Self::Png { is_interlaced: false, .. } => by_rows(),
            #[cfg(feature = "png")]
            Self::Png { is_interlaced: true, .. } => DECODER_BYTES + whole(),
            #[cfg(feature = "jpeg")]
            Self::Jpeg { is_progressive: false } => by_rows(),
            #[cfg(feature = "bitmap")]
            Self::Bmp | Self::Tga => DECODER_BYTES + whole(),
            // The file, the library's output and our copy of it.
            #[cfg(feature = "basis")]
            Self::Basis(_) => {
                unpacked(image.shape, Format::Bc7.encoding()) * 2
                    + unpacked(image.shape, format.encoding()) * 2
            }
            // Two bytes for each coefficient, a window as large as a level, or the texels before and after.
            _ => DECODER_BYTES + 2 * whole(),
        }
    }

    /// Whether it is known without decoding that the file was not cut short.
    pub fn is_plainly_whole(&self, source: &dyn Source) -> bool {
        let ends_with = |mark: &[u8]| {
            bytes_at::<8>(source, source.size().saturating_sub(8)).is_ok_and(|end| end.ends_with(mark))
        };
        match self {
            #[cfg(feature = "png")]
            Self::Png { .. } => ends_with(b"IEND\xAE\x42\x60\x82"),
            #[cfg(feature = "jpeg")]
            Self::Jpeg { .. } => ends_with(&[0xFF, 0xD9]),
            #[cfg(feature = "bitmap")]
            Self::Bmp | Self::Tga => false,
            _ => true,
        }
    }

    pub fn describe(&self, encoding: Encoding) -> String {
        match self {
            #[cfg(feature = "ktx2")]
            Self::Squeezed(scheme, _) => format!("{} {scheme:?}", encoding.name()),
            #[cfg(feature = "basis")]
            Self::Basis(codec) => codec.name().into(),
            #[cfg(feature = "png")]
            Self::Png { .. } => "PNG".into(),
            #[cfg(feature = "jpeg")]
            Self::Jpeg { .. } => "JPEG".into(),
            #[cfg(feature = "bitmap")]
            Self::Bmp => "BMP".into(),
            #[cfg(feature = "bitmap")]
            Self::Tga => "TGA".into(),
            #[cfg(feature = "txd")]
            Self::Ps2(raster) => raster.name(),
            _ => encoding.name(),
        }
    }
}
