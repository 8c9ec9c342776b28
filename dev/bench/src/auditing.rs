//! `texpool audit` beside `b3sum`, and `texpool shrink` beside `cp`, over dictionaries like those of public packs.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use texpool::{ColourSpace, Format, formats};
use texpool_testkit::{Fixture, Picture, txd};
use wait4::Wait4;

use crate::packs::{self, WORDS};
use crate::probe::{self, Figures, MIB, figures, interleave, milliseconds};
use crate::table::{Goal, Table};

/// Half of its textures lack mips.
const MIXED: &str = "audit-mixed";
/// Ten links to that.
const TENFOLD: &str = "audit-tenfold";
const WITH_MIPS: &str = "audit-mips";
const OUT: &str = "audit-out";

pub fn run(table: &mut Table) -> Result<()> {
    let install = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install-packages");
    ensure!(Command::new(install).arg("b3sum").status()?.success(), "b3sum cannot be installed");
    let measure = |arguments: &&[&str]| probe::run(&[&["audit"], *arguments].concat());
    measure(&&["packs"][..])?;

    let [audit, hash] = interleave(5, [&["audit", MIXED][..], &["hash"]], measure)?;
    table.add(
        "audit of 1 GiB of TXDs, warm",
        audit["ms"],
        Some(("b3sum", hash["ms"])),
        "ms",
        Goal::Within(2.0),
    );
    table.add("- CPU time", audit["cpu_ms"], Some(("b3sum", hash["cpu_ms"])), "ms", Goal::None);
    table.add("- peak RSS", audit["rss"], None, "MiB", Goal::AtMost(200.0));
    let tenfold = measure(&&["audit", TENFOLD][..])?;
    table.add("- peak RSS at 10 GiB", tenfold["rss"], None, "MiB", Goal::AtMost(200.0));

    let [few, most, copy] = interleave(5, [&["shrink", "512"][..], &["shrink", "64"], &["copy"]], measure)?;
    for (work, ours) in [("shrink of 512 MiB of TXDs with mips, to 512", few), ("- to 64", most)] {
        table.add(work, ours["ms"], Some(("cp -r", copy["ms"])), "ms", Goal::Within(2.0));
    }
    Ok(std::fs::remove_dir_all(packs::folder(OUT)?)?)
}

pub fn probe(arguments: &[&str]) -> Result<Figures> {
    let (mut texpool, out) =
        (probe::command(std::env::current_exe()?.with_file_name("texpool"))?, packs::folder(OUT)?);
    if matches!(arguments, ["shrink", _] | ["copy"]) && out.exists() {
        std::fs::remove_dir_all(&out)?;
    }
    match arguments {
        ["packs"] => write_packs(),
        ["audit", pack] => time([texpool.args(["audit", "--json"]).arg(packs::folder(pack)?)]),
        ["shrink", size] => time([texpool
            .args(["shrink", "--max-size", size, "--out"])
            .args([out, packs::folder(WITH_MIPS)?])]),
        ["copy"] => time([Command::new("cp").arg("-r").args([packs::folder(WITH_MIPS)?, out])]),
        ["hash"] => time(&mut hashers()?),
        _ => bail!("there is no audit probe {arguments:?}"),
    }
}

/// One for each core, with an even share of the files.
fn hashers() -> Result<Vec<Command>> {
    let (folder, files) = (packs::folder(MIXED)?, packs::files(MIXED)?);
    let hasher = |share: &[PathBuf]| {
        let mut command = Command::new("b3sum");
        command.current_dir(&folder).args(["--no-mmap", "--num-threads=1"]);
        command.args(share.iter().filter_map(|path| path.file_name()));
        command
    };
    Ok(files.chunks(files.len().div_ceil(std::thread::available_parallelism()?.get())).map(hasher).collect())
}

/// Runs the commands side by side.
fn time<'a>(commands: impl IntoIterator<Item = &'a mut Command>) -> Result<Figures> {
    let (started, mut cpu_ms, mut rss) = (Instant::now(), 0.0, 0.0);
    let children: Vec<_> =
        commands.into_iter().map(|command| command.stdout(Stdio::null()).spawn()).collect();
    for child in children {
        let usage = child?.wait4()?;
        ensure!(usage.status.success(), "a command failed");
        cpu_ms += milliseconds(usage.rusage.utime + usage.rusage.stime);
        rss += usage.rusage.maxrss as f64 / MIB;
    }
    Ok(figures([("ms", milliseconds(started.elapsed())), ("cpu_ms", cpu_ms), ("rss", rss)]))
}

fn write_packs() -> Result<Figures> {
    let (mut rasters, partial) = (Rasters::default(), packs::folder("audit-partial")?);
    for pack in [MIXED, WITH_MIPS, TENFOLD] {
        if packs::folder(pack)?.exists() {
            continue;
        }
        _ = std::fs::remove_dir_all(&partial);
        std::fs::create_dir_all(&partial)?;
        match pack {
            MIXED => rasters.fill(&partial, 1 << 30, 0.5)?,
            WITH_MIPS => rasters.fill(&partial, 512 << 20, 1.0)?,
            _ => (0..10)
                .try_for_each(|copy| link(&Path::new("..").join(MIXED), &partial.join(copy.to_string())))?,
        }
        std::fs::rename(&partial, packs::folder(pack)?)?;
    }
    // Or the first measurements would share the machine with writing them out.
    ensure!(Command::new("sync").arg("-f").arg(packs::folder(MIXED)?).status()?.success(), "sync failed");
    Ok(Figures::new())
}

fn link(target: &Path, path: &Path) -> Result<()> {
    ensure!(Command::new("ln").arg("-s").args([target, path]).status()?.success(), "ln failed");
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    side: u32,
    format: Format,
    /// It takes more than one tile to tell such a picture from an upscaled one.
    is_smooth: bool,
    has_mips: bool,
}

/// One raster of each kind, which every texture is a changed copy of.
#[derive(Default)]
struct Rasters(HashMap<Kind, Vec<u8>>);

impl Rasters {
    /// Sizes and formats have the shares that they have in public files, and a fifth of the textures are duplicates.
    fn fill(&mut self, folder: &Path, bytes: usize, share_with_mips: f32) -> Result<()> {
        const SIDES: [(u32, u32); 7] =
            [(32, 145), (64, 316), (128, 329), (256, 162), (512, 38), (1024, 9), (2048, 1)];
        const FORMATS: [(Format, u32); 3] = [(Format::Bc1, 855), (Format::Bc3, 115), (Format::Rgba8, 30)];
        let (mut random, mut written) = (Rng::with_seed(1), 0);
        while written < bytes {
            let count = random.usize(1..16);
            let raster = |index| {
                let (side, format) = (pick(&SIDES, &mut random), pick(&FORMATS, &mut random));
                let kind = Kind {
                    side,
                    format,
                    is_smooth: random.f32() < 0.05,
                    has_mips: random.f32() < share_with_mips,
                };
                let mut raster = self.0.entry(kind).or_insert_with(|| kind.raster()).clone();
                let name = format!(
                    "{}_{}{index}",
                    WORDS[random.usize(..WORDS.len())],
                    WORDS[random.usize(..WORDS.len())]
                );
                raster[8..8 + name.len()].copy_from_slice(name.as_bytes());
                if random.f32() >= 0.2 {
                    // Three bytes of level 0's last block or texel, and not its alpha.
                    let end = 92 + Fixture::new(0, side, side, format).shape.level_bytes(0) as usize;
                    random.fill(&mut raster[end - 4..end - 1]);
                }
                raster
            };
            let file = txd(&(0..count).map(raster).collect::<Vec<_>>());
            std::fs::write(folder.join(format!("{written:010}.txd")), &file)?;
            written += file.len();
        }
        Ok(())
    }
}

/// Each choice has its share in a thousand.
fn pick<T: Copy>(choices: &[(T, u32)], random: &mut Rng) -> T {
    let mut left = random.u32(..1000);
    for &(choice, share) in choices {
        match left.checked_sub(share) {
            Some(rest) => left = rest,
            None => return choice,
        }
    }
    unreachable!("the shares add up to a thousand")
}

impl Kind {
    /// It is opaque, so that any alpha has to be checked in full.
    fn raster(self) -> Vec<u8> {
        let (fixture, mut random) = (Fixture::new(0, self.side, self.side, self.format), Rng::with_seed(2));
        let fixture = if self.has_mips { fixture } else { fixture.levels(1) };
        let mut rgba = Picture::waves(self.side, self.side, 1).rgba;
        for texel in rgba.chunks_mut(4).filter(|_| !self.is_smooth) {
            let grain = random.i8(-20..=20);
            texel[..3].iter_mut().for_each(|value| *value = value.saturating_add_signed(grain));
        }
        let level = |level: u32| {
            let (side, mut bytes) = (self.side >> level, rgba.clone());
            if self.format.is_compressed() {
                bytes = vec![0; fixture.shape.level_bytes(level) as usize];
                formats::compress(self.format, &rgba, side, &mut bytes);
            }
            rgba = formats::halve(&rgba, side, side, ColourSpace::Srgb);
            bytes
        };
        fixture.raster_around("", 9, (0..fixture.shape.levels).map(level))
    }
}
