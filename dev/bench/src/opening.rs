//! Opening many dictionaries, as files or in one archive.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use anyhow::{Result, ensure};
use texpool::{Config, Heap, Pool};

use crate::packs;
use crate::probe::{self, Figures, MIB, figures, interleave, memory, milliseconds};
use crate::table::{Goal, Table};

pub fn run(table: &mut Table) -> Result<()> {
    let variants = [
        ("pool", "txd", "10000"),
        ("bare", "txd", "10000"),
        ("pool", "txd", "1000"),
        ("pool", "img", "10000"),
        ("bare", "img", "10000"),
    ];
    let [files, bare_files, few, archive, bare_archive] =
        interleave(9, variants, |&(variant, pack, count)| probe::run(&["open", variant, pack, count]))?;
    for (work, ours, bare) in [
        ("Open 10,000 TXDs of 5 textures", &files, bare_files),
        ("Open one IMG of them", &archive, bare_archive),
    ] {
        table.add(work, ours["ms"], Some(("bare reads", bare["ms"])), "ms", Goal::Within(2.0));
        table.add("- memory for each texture", ours["opened"], None, "B", Goal::AtMost(300.0));
        table.add("- once the pool has taken them in", ours["planned"], None, "B", Goal::AtMost(300.0));
    }
    table.add(
        "10,000 TXDs against 1,000",
        files["ms"],
        Some(("ten times that", 10.0 * few["ms"])),
        "ms",
        Goal::None,
    );
    Ok(())
}

pub fn probe(variant: &str, pack: &str, count: usize) -> Result<Figures> {
    let mut paths = packs::files(pack)?;
    paths.truncate(count);
    let mut pool = Pool::new(Heap::new(0)?, Config::default())?;
    let (before, started) = (memory("RssAnon")?, Instant::now());
    let mut textures = 0;
    for path in &paths {
        textures += if variant == "pool" {
            pool.textures(pool.open(path)?).len()
        } else {
            read_headers(&File::open(path)?, pack == "img")?
        };
    }
    let time = milliseconds(started.elapsed());
    ensure!(textures == 5 * count);
    let per_texture = || Ok::<_, anyhow::Error>((memory("RssAnon")? - before) * MIB / textures as f64);
    let opened = per_texture()?;
    (0..1000).try_for_each(|_| pool.next_frame().map(drop))?;
    Ok(figures([("ms", time), ("opened", opened), ("planned", per_texture()?)]))
}

/// One read for each texture's header, the first with its dictionary's, and nothing kept.
fn read_headers(file: &File, is_archive: bool) -> Result<usize> {
    let word = |bytes: &[u8], at: usize| {
        u64::from(u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index])))
    };
    let (mut head, mut starts) = ([0; 140], vec![0]);
    if is_archive {
        file.read_exact_at(&mut head, 0)?;
        let mut directory = vec![0; word(&head, 4) as usize * 32];
        file.read_exact_at(&mut directory, 8)?;
        starts = directory.chunks(32).map(|entry| word(entry, 0) * 2048).collect();
    }
    let mut textures = 0;
    for start in starts {
        file.read_exact_at(&mut head, start)?;
        let (count, mut offset) = (head[24], start + 40 + word(&head, 32));
        for _ in 1..count {
            file.read_exact_at(&mut head[..112], offset)?;
            offset += 12 + word(&head, 4);
        }
        textures += usize::from(count);
    }
    Ok(textures)
}
