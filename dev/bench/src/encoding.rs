//! BC1 and BC3 encoding on one core, beside Intel's encoder.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use image::RgbaImage;
use texpool::formats::{compress, to_rgba8};
use texpool::{Format, Shape};
use texpool_testkit::Picture;

use crate::packs;
use crate::probe::{milliseconds, percentile};
use crate::table::{Goal, Table};

const ROUNDS: usize = 9;

pub fn run(table: &mut Table) -> Result<()> {
    let mut sets = vec![("clouds", pictures(&packs::folder("png")?, 2)?)];
    if let Some(folder) = std::env::var_os("TEXPOOL_BENCH_PICTURES") {
        sets.push(("pictures", pictures(Path::new(&folder), usize::MAX)?));
    }
    for (name, pictures) in sets {
        for format in [Format::Bc1, Format::Bc3] {
            let (mut times, mut losses) = ([0.0; 2], Vec::new());
            for picture in &pictures {
                let [ours, theirs] = measure(format, picture)?;
                times = [times[0] + ours.0, times[1] + theirs.0];
                losses.push(theirs.1 - ours.1);
            }
            let megapixels = pictures.iter().map(|picture| picture.len() / 4).sum::<usize>() as f64 / 1e6;
            let work = format!("Encode {} {name} of {megapixels:.1} Mpixel as {format:?}", pictures.len());
            table.add(&work, times[0], Some(("intel_tex_2", times[1])), "ms", Goal::Faster(2.0));
            if format == Format::Bc1 {
                let mean = losses.iter().sum::<f64>() / losses.len() as f64;
                table.add("- PSNR below Intel's, mean", mean, None, "dB", Goal::AtMost(0.2));
                table.add("- on the worst picture", percentile(losses, 100), None, "dB", Goal::AtMost(0.2));
            }
        }
    }
    Ok(())
}

/// Opaque, since Intel's BC1 has no cut-outs, and cropped to whole blocks.
fn pictures(folder: &Path, most: usize) -> Result<Vec<RgbaImage>> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let open = |path| {
        let picture = image::load_from_memory(&std::fs::read(path)?)?;
        let cropped = picture.crop_imm(0, 0, picture.width() / 4 * 4, picture.height() / 4 * 4);
        Ok(image::DynamicImage::from(cropped.into_rgb8()).into_rgba8())
    };
    paths.into_iter().take(most).map(open).collect()
}

/// The time and PSNR of our encoder, and then of Intel's.
fn measure(format: Format, picture: &RgbaImage) -> Result<[(f64, f64); 2]> {
    let (width, height) = picture.dimensions();
    let shape = Shape::flat(width, height, format);
    let surface = intel_tex_2::RgbaSurface { data: picture, width, height, stride: width * 4 };
    let mut blocks = [0; 2].map(|_| vec![0; shape.level_bytes(0) as usize]);
    let mut times = [Vec::new(), Vec::new()];
    for encoder in (0..2 * ROUNDS).map(|round| round % 2) {
        let (started, out) = (Instant::now(), black_box(&mut blocks[encoder]));
        match (encoder, format) {
            (0, _) => compress(format, picture, width, out),
            (_, Format::Bc1) => intel_tex_2::bc1::compress_blocks_into(&surface, out),
            _ => intel_tex_2::bc3::compress_blocks_into(&surface, out),
        }
        times[encoder].push(milliseconds(started.elapsed()));
    }
    let original = Picture { width, height, rgba: picture.to_vec() };
    let result = |encoder: usize| -> Result<_> {
        let decoded = Picture { width, height, rgba: to_rgba8(&shape, 0, &blocks[encoder])? };
        Ok((percentile(times[encoder].clone(), 50), decoded.psnr(&original)))
    };
    Ok([result(0)?, result(1)?])
}
