//! Converting stored texels to RGBA, through the reader that the pool's workers use.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use texpool::Format;
use texpool::formats::{LevelReader, Options, READ_BUFFER_BYTES, scan};
use texpool_testkit::{Fixture, txd};

use crate::probe::{self, Figures, interleave, milliseconds, percentile};
use crate::table::{Goal, Table};

const SIDE: u32 = 2048;
/// The name, RenderWare's and Direct3D's format, and the bytes of a texel.
const FORMATS: [(&str, u32, u32, usize); 5] = [
    ("PAL8", 0x2500, 41, 1),
    ("565", 0x200, 23, 2),
    ("1555", 0x100, 25, 2),
    ("4444", 0x300, 26, 2),
    ("24-bit", 0x600, 20, 3),
];

pub fn run(table: &mut Table) -> Result<()> {
    let [times] = interleave(3, [()], |()| probe::run(&["convert"]))?;
    for (name, ..) in FORMATS {
        table.add(
            &format!("Convert 2048x2048 from {name}"),
            times[name],
            Some(("copy", times["copy"])),
            "ms",
            Goal::Within(2.0),
        );
    }
    Ok(())
}

pub fn probe() -> Result<Figures> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise =
        |length: usize| std::iter::repeat_with(|| random.u8(..)).take(length).collect::<Vec<u8>>();
    let (mut figures, mut buffer, texels) =
        (Figures::new(), vec![0; READ_BUFFER_BYTES], (SIDE * SIDE) as usize);
    let mut time = |name: &str, work: &mut dyn FnMut() -> Result<()>| -> Result<()> {
        let round = |_| {
            let started = Instant::now();
            work().map(|()| milliseconds(started.elapsed()))
        };
        figures.insert(name.into(), percentile((0..21).map(round).collect::<Result<_>>()?, 50));
        Ok(())
    };
    // As many bytes as come out, through the same buffer.
    let output = noise(4 * texels);
    time("copy", &mut || {
        output.chunks(READ_BUFFER_BYTES).for_each(|chunk| black_box(&mut buffer).copy_from_slice(chunk));
        Ok(())
    })?;
    for (name, raster_format, d3d_format, size) in FORMATS {
        let mut header = Fixture::new(0, 1, 1, Format::Rgba8).raster("a", 9)[..88].to_vec();
        header[72..84].copy_from_slice(
            [raster_format, d3d_format, SIDE << 16 | SIDE].map(u32::to_le_bytes).as_flattened(),
        );
        header[84] = 8 * size as u8;
        let raster = [
            header,
            noise(if size == 1 { 1024 } else { 0 }),
            ((size * texels) as u32).to_le_bytes().into(),
            noise(size * texels),
        ];
        let file = Arc::new(txd(&[raster.concat()]));
        let image = scan(&*file)?.pop().and_then(Result::ok).context("the fixture was refused")?;
        time(name, &mut || {
            let mut reader =
                LevelReader::new(file.clone(), &image, &Options::default(), 0..1, Format::Rgba8)?;
            while !reader.is_done() {
                reader.read(black_box(&mut buffer), &mut Vec::new())?;
            }
            Ok(())
        })?;
    }
    Ok(figures)
}
