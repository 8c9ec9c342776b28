//! The Bevy plugin beside stock Bevy. The app is `texpool-bench-bevy`.

use std::path::Path;

use anyhow::{Result, ensure};
use texpool::Format;
use texpool_testkit::scene::{Artwork, glb, street};
use texpool_testkit::{Fixture, Picture};

use crate::packs;
use crate::probe::{self, Figures, interleave};
use crate::table::{Goal, Table};

/// Each is 1 GiB or a little more as stock Bevy has it on the device.
const SCENES: [(&str, u32); 2] = [("dds", 192), ("png", 64)];

pub fn run(table: &mut Table) -> Result<()> {
    for (kind, count) in SCENES {
        let folder = write_scene(kind, count)?;
        let measure = |probe: &str, variant: &str| app(&[probe, variant, &folder]);
        probe::clear_cache()?;
        let cold = measure("launch", "texpool")?;
        let variants = [
            ("launch", "texpool"),
            ("launch", "stock"),
            ("launch", "render"),
            ("idle", "stock"),
            ("level", "texpool"),
            ("level", "stock"),
        ];
        let [ours, stock, render, idle, our_level, stock_level] =
            interleave(3, variants, |(probe, variant)| measure(probe, variant))?;

        let work = format!("Bevy, 1 GiB of {}: peak memory", kind.to_uppercase());
        table.add(&work, ours["rss"], Some(("stock", stock["rss"])), "MiB", Goal::Faster(8.0));
        table.add("", ours["rss"], Some(("RENDER_WORLD", render["rss"])), "MiB", Goal::Faster(4.0));
        table.add("", ours["rss"], Some(("limit", idle["rss"])), "MiB", Goal::None);
        table.add(
            "- launch to first textured frame",
            ours["first"],
            Some(("stock", stock["first"])),
            "ms",
            Goal::Faster(10.0),
        );
        table.add("", ours["first"], Some(("limit", idle["first"])), "ms", Goal::None);
        table.add("- with an empty cache", cold["first"], Some(("stock", stock["first"])), "ms", Goal::None);
        table.add(
            "- in a running app",
            our_level["first"],
            Some(("stock", stock_level["first"])),
            "ms",
            Goal::None,
        );
        table.add(
            "- longest frame meanwhile",
            our_level["longest"],
            Some(("stock", stock_level["longest"])),
            "ms",
            Goal::Faster(10.0),
        );
        table.add("", our_level["longest"], Some(("settled", our_level["usual"])), "ms", Goal::None);
        let [ours, stock] = ["texpool", "stock"].map(|variant| {
            let out = format!("{folder}-{variant}.png");
            app(&["picture", variant, &folder, &out]).map(|_| Picture::open(Path::new(&out)))
        });
        table.add("- settled picture", ours?.psnr(&stock?), None, "dB", Goal::AtLeast(45.0));
    }

    let cubes = packs::written("bevy-cubes", |folder| {
        (0..200).try_for_each(|seed| {
            Ok(std::fs::write(
                folder.join(format!("{seed}.dds")),
                Fixture::new(seed, 256, 256, Format::Bc1).dds(),
            )?)
        })
    })?;
    let [ours, stock] =
        interleave(7, ["texpool", "stock"], |variant| app(&["steady", variant, &cubes.to_string_lossy()]))?;
    table.add(
        "Bevy, 10,000 meshes: CPU time of a frame",
        ours["cpu"],
        Some(("stock", stock["cpu"])),
        "ms",
        Goal::Within(1.03),
    );
    table.add("- `App::update` alone", ours["update"], Some(("stock", stock["update"])), "ms", Goal::None);
    Ok(())
}

fn app(arguments: &[&str]) -> Result<Figures> {
    let output = probe::command(std::env::current_exe()?.with_file_name("texpool-bench-bevy"))?
        .args(arguments)
        .output()?;
    ensure!(output.status.success(), "{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The street, and a porch of one small panel.
fn write_scene(kind: &str, count: u32) -> Result<String> {
    let folder = packs::written(&format!("bevy-{kind}"), |folder| {
        let names = (0..count).map(|index| format!("{index}.{kind}"));
        for (index, name) in (0..).zip(names.clone()) {
            let bytes = if kind == "png" {
                packs::file(kind, index)?
            } else {
                Fixture::new(index, 2048, 2048, Format::Bc3).dds()
            };
            std::fs::write(folder.join(name), bytes)?;
        }
        std::fs::write(folder.join("street.glb"), glb(street(names.map(Artwork::At))))?;
        let mut porch = street([Artwork::Inside(Picture::waves(16, 16, 0).png())]);
        porch[0].centre = [0.0, 0.0, -60.0];
        Ok(std::fs::write(folder.join("porch.glb"), glb(porch))?)
    })?;
    Ok(folder.to_string_lossy().into())
}
