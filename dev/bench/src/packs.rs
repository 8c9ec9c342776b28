//! The files that benchmarks read. Their DDS texels are noise, so a wrong mip level cannot pass for the right one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use texpool::Format;
use texpool_testkit::{Fixture, img, txd};

use crate::probe::Figures;

/// Beside the executable, which is on a real disk and goes with `cargo clean`.
pub fn folder(pack: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("bench-data").join(pack))
}

pub fn files(pack: &str) -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> =
        folder(pack)?.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    Ok(paths)
}

pub fn drop_from_page_cache(pack: &str) -> Result<()> {
    rustix::fs::sync();
    let forget =
        |path| Ok(rustix::fs::fadvise(std::fs::File::open(path)?, 0, None, rustix::fs::Advice::DontNeed)?);
    files(pack)?.into_iter().try_for_each(forget)
}

/// The texture in a file of a DDS pack.
pub fn fixture(pack: &str, index: u32) -> Fixture {
    match (pack, index % 2) {
        ("large", 0) => Fixture::new(index, 2048, 2048, Format::Bc1),
        ("large", _) => Fixture::new(index, 2048, 2048, Format::Bc3),
        ("huge", _) => Fixture::new(index, 16_384, 16_384, Format::Bc1),
        ("cubes", _) => Fixture::new(index, 1024, 1024, Format::Bc1).cube(),
        (_, size) => Fixture::new(index, 64 << size, 64 << size, Format::Bc1),
    }
}

/// Clouds of colour with grain, which compress about as a photograph does.
fn photo(seed: u32) -> image::RgbImage {
    let corner = |x: u32, y: u32, octave: u32| {
        fastrand::Rng::with_seed(u64::from(x | y << 12 | octave << 24) | u64::from(seed) << 32)
            .u32(..)
            .to_le_bytes()
    };
    image::RgbImage::from_fn(2048, 2048, |x, y| {
        let mut colour = [0.0; 3];
        for (octave, strength) in [(8, 0.5), (5, 0.3), (2, 0.15), (0, 0.03)] {
            let [across, down] = [x, y].map(|place| (place % (1 << octave)) as f32 / (1 << octave) as f32);
            for (right, below) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
                let weight =
                    (1.0 - (across - right as f32).abs()) * (1.0 - (down - below as f32).abs()) * strength;
                let noise = corner((x >> octave) + right, (y >> octave) + below, octave);
                colour.iter_mut().zip(noise).for_each(|(sum, value)| {
                    *sum += weight * (0.7 * f32::from(noise[3]) + 0.3 * f32::from(value))
                });
            }
        }
        image::Rgb(colour.map(|value| value as u8))
    })
}

/// Two of these and a number make a name such as games have.
pub const WORDS: [&str; 24] = [
    "wall", "roof", "road", "grass", "glass", "door", "metal", "brick", "sign", "wood", "sand", "rock",
    "tile", "fence", "light", "body", "wheel", "dirt", "old", "dark", "lod", "trim", "floor", "pave",
];

fn dictionary(file: u32, count: u32, side: u32, levels: u32) -> Vec<u8> {
    let raster = |seed: u32| {
        let mut random = fastrand::Rng::with_seed(seed.into());
        let [first, second] = [(); 2].map(|()| WORDS[random.usize(..WORDS.len())]);
        let fixture = Fixture::new(seed, side, side, Format::Bc1);
        fixture
            .levels(levels.min(fixture.shape.levels))
            .raster(&format!("{first}_{second}{}", seed % count), 9)
    };
    txd(&(file * count..(file + 1) * count).map(raster).collect::<Vec<_>>())
}

pub fn file(pack: &str, index: u32) -> Result<Vec<u8>> {
    const ALL: u32 = u32::MAX;
    let mut bytes = Vec::new();
    match pack {
        "dictionaries" => bytes = dictionary(index, 1000, 4, ALL),
        // Five is the median in public files.
        "txd" => bytes = dictionary(index, 5, 32, ALL),
        "img" => bytes = img(&vec![("entry_0000.txd", dictionary(0, 5, 32, ALL)); 10_000]),
        "mods" => bytes = dictionary(index, 6, 1024, ALL),
        "bare" => bytes = dictionary(index, 8, 1024, 1),
        "copies" => bytes = Fixture::new(0, 512, 512, Format::Bc1).dds(),
        "png" => photo(index).write_with_encoder(PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Default,
            FilterType::Adaptive,
        ))?,
        "jpeg" => photo(index).write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 90))?,
        _ => bytes = fixture(pack, index).dds(),
    }
    Ok(bytes)
}

/// Writes the packs that are not there yet.
pub fn write() -> Result<Figures> {
    for (pack, count) in [
        ("large", 100),
        ("small", 10_000),
        ("huge", 3),
        ("cubes", 100),
        ("tiny", 1),
        ("dictionaries", 100),
        ("txd", 10_000),
        ("img", 1),
        ("mods", 100),
        ("bare", 100),
        ("copies", 600),
        ("png", 20),
        ("jpeg", 20),
    ] {
        written(pack, |folder| {
            (0..count).try_for_each(|index| {
                Ok(std::fs::write(folder.join(format!("{index:05}")), file(pack, index)?)?)
            })
        })?;
    }
    Ok(Figures::new())
}

/// A pack's folder, which `fill` fills if it is not there yet.
pub fn written(pack: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let (folder, partial) = (folder(pack)?, folder(&format!("{pack}, partial"))?);
    if !folder.exists() {
        std::fs::create_dir_all(&partial)?;
        fill(&partial)?;
        std::fs::rename(partial, &folder)?;
    }
    Ok(folder)
}
