//! Writes a Direct3D or Xbox raster. Its sampler settings, name and mask stay byte for byte.

use super::chain::Chain;
use super::parts::Parts;
use crate::Format;
use crate::container::txd::Texture;
use crate::container::txd::direct3d::{AUTO_MIP, RASTER_AUTO_MIP};
use crate::encoding::Encoding;
use crate::source::word;

/// Offsets in a raster's header.
const RASTER_FORMAT: usize = 72;
/// Direct3D 9 has its format here, and the others whether there is alpha.
const DEVICE_FORMAT: usize = 76;
const WIDTH: usize = 80;
const DEPTH: usize = 84;
const LEVELS: usize = 85;
/// Direct3D 9 has flags here, and the others the kind of compression.
const FLAGS: usize = 87;

const RASTER_565: u32 = 0x200;
const RASTER_4444: u32 = 0x300;
const RASTER_MIPS: u32 = 0x8000;
/// The texels' format and the palette's size.
const RASTER_TEXELS: u32 = 0x6F00;
/// Flags of Direct3D 9.
const HAS_ALPHA: u8 = 1;
const COMPRESSED: u8 = 8;
const XBOX: u32 = 5;

/// `is_newly_compressed` says that the chain is no longer in the raster's format.
pub fn write(texture: &Texture, chain: Chain, is_newly_compressed: bool) -> Parts {
    let (mut header, platform, shape) = (texture.raster().to_vec(), texture.platform(), chain.shape);
    if is_newly_compressed {
        set_compression(&mut header, platform, shape.format);
    }
    if shape.format.is_compressed() && platform != XBOX {
        header[DEPTH] = 16;
        header[FLAGS] |= if platform == 9 { COMPRESSED } else { 0 };
    }
    set_levels(&mut header, platform, shape.levels);
    set_word(&mut header, WIDTH, shape.width | shape.height << 16);

    let mut parts = Parts::made(header);
    if let Encoding::Palette { colours, .. } = chain.encoding {
        parts.keep(texture.header_end()..texture.header_end() + 4 * u64::from(colours));
    }
    if platform == XBOX {
        parts.add((shape.bytes() as u32).to_le_bytes());
    }
    for level in chain.layers.into_iter().flatten() {
        if platform != XBOX {
            parts.add((level.size() as u32).to_le_bytes());
        }
        parts.append(level);
    }
    parts
}

fn set_compression(header: &mut [u8], platform: u32, format: Format) {
    let is_opaque = format == Format::Bc1;
    let raster_format = word(header, RASTER_FORMAT) & !RASTER_TEXELS;
    set_word(header, RASTER_FORMAT, raster_format | if is_opaque { RASTER_565 } else { RASTER_4444 });
    if platform == 9 {
        set_word(header, DEVICE_FORMAT, format.to_direct3d().expect("Direct3D has BC1 and BC3"));
        header[FLAGS] &= if is_opaque { !HAS_ALPHA } else { !0 };
    } else if is_opaque {
        set_word(header, DEVICE_FORMAT, 0);
        header[FLAGS] = 1;
    } else {
        header[FLAGS] = 5;
    }
}

fn set_levels(header: &mut [u8], platform: u32, levels: u32) {
    let mut raster_format = word(header, RASTER_FORMAT);
    if levels > 1 {
        // The game would pass over stored mips if it were also told to make them.
        raster_format = raster_format & !RASTER_AUTO_MIP | RASTER_MIPS;
        header[FLAGS] &= if platform == 9 { !AUTO_MIP } else { !0 };
    } else if raster_format & RASTER_AUTO_MIP == 0 {
        raster_format &= !RASTER_MIPS;
    }
    set_word(header, RASTER_FORMAT, raster_format);
    header[LEVELS] = levels as u8;
}

fn set_word(header: &mut [u8], at: usize, value: u32) {
    header[at..at + 4].copy_from_slice(&value.to_le_bytes());
}
