//! Writes containers around bytes that a test supplies.

use std::io::Write;

use texpool::{Kind, Shape};

use crate::Fixture;

/// A TXD dictionary of rasters from [`Fixture::raster`](crate::Fixture::raster).
pub fn txd(rasters: &[Vec<u8>]) -> Vec<u8> {
    let chunk = |kind: u32, payload: &[u8]| {
        [&[kind, payload.len() as u32, 0x1803_FFFF].map(u32::to_le_bytes).concat(), payload].concat()
    };
    let mut body = chunk(1, &(rasters.len() as u32).to_le_bytes());
    for raster in rasters {
        body.extend(chunk(0x15, &[chunk(1, raster), chunk(3, &[])].concat()));
    }
    chunk(0x16, &[body, chunk(3, &[])].concat())
}

/// A Direct3D 9 TXD dictionary of named fixtures.
pub fn txd_of(textures: &[(&str, Fixture)]) -> Vec<u8> {
    txd(&textures.iter().map(|(name, fixture)| fixture.raster(name, 9)).collect::<Vec<_>>())
}

/// An RGBA PNG file.
pub fn png(width: u32, height: u32, rgba: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(rgba))
        .expect("texels of the right size");
    file
}

/// A version 2 IMG archive. Its directory, from byte 8, is also a version 1 directory for it.
pub fn img(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut file = [*b"VER2", (entries.len() as u32).to_le_bytes()].concat();
    let first = (8 + 32 * entries.len()).div_ceil(2048);
    let mut data = Vec::new();
    for (name, bytes) in entries {
        file.extend(
            [first + data.len() / 2048, bytes.len().div_ceil(2048)]
                .map(|sectors| (sectors as u32).to_le_bytes())
                .concat(),
        );
        file.extend(name.bytes().chain(std::iter::repeat(0)).take(24));
        data.extend(bytes);
        data.resize(data.len().next_multiple_of(2048), 0xEE);
    }
    file.resize(first * 2048, 0);
    [file, data].concat()
}

/// A KTX2 file. Each of `levels` holds all of its layers.
pub fn ktx2(
    vulkan_format: u32,
    shape: &Shape,
    levels: &[Vec<u8>],
    with_zlib: bool,
    keys: &[(&str, &str)],
) -> Vec<u8> {
    let mut descriptor = [28, 0, 24 << 16 | 2, 0, 0, 0, 0].map(u32::to_le_bytes).concat();
    descriptor[14] = if shape.colour_space == texpool::ColourSpace::Srgb { 2 } else { 1 };
    let mut pairs = Vec::new();
    for pair in keys.iter().map(|(key, value)| format!("{key}\0{value}\0")) {
        pairs.extend((pair.len() as u32).to_le_bytes().into_iter().chain(pair.bytes()));
        pairs.resize(pairs.len().next_multiple_of(4), 0);
    }
    let start = 80 + 24 * levels.len() as u32;
    let (layers, faces) = (
        if shape.kind == Kind::Array { shape.layers } else { 0 },
        if shape.kind == Kind::Cube { 6 } else { 1 },
    );
    let header = [
        vulkan_format,
        1,
        shape.width,
        shape.height,
        0,
        layers,
        faces,
        levels.len() as u32,
        3 * u32::from(with_zlib),
    ];
    let places = [start, 28, start + 28, pairs.len() as u32, 0, 0, 0, 0];
    let mut file = b"\xABKTX 20\xBB\r\n\x1A\n".to_vec();
    file.extend(header.into_iter().chain(places).flat_map(u32::to_le_bytes));
    file.resize(start as usize, 0);
    file.extend(descriptor.into_iter().chain(pairs));
    for (index, level) in levels.iter().enumerate().rev() {
        let offset = file.len();
        if with_zlib {
            flate2::write::ZlibEncoder::new(&mut file, flate2::Compression::fast())
                .write_all(level)
                .expect("memory");
        } else {
            file.extend(level);
        }
        let entry =
            [offset, file.len() - offset, level.len()].map(|value| (value as u64).to_le_bytes()).concat();
        file[80 + 24 * index..][..24].copy_from_slice(&entry);
    }
    file
}
