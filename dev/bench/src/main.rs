//! Runs every benchmark beside its baselines and prints one table. `scripts/bench` calls it.
//!
//! Each measurement has a process of its own, and rounds of them are interleaved, so that neither
//! memory nor a busy moment carries over from one variant to another. It needs Linux's `/proc`.

mod auditing;
mod converting;
mod encoding;
mod engine;
mod feedback;
mod flying;
mod foreign;
mod frames;
mod hard_disk;
mod loading;
mod modding;
mod opening;
mod packs;
mod probe;
mod replaying;
mod ring;
mod scaling;
mod storing;
mod table;

use std::time::Duration;

use anyhow::{Result, bail};
use texpool::LoadOptions;

use table::Table;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let ["probe", probe @ ..] = &arguments[..] {
        let figures = match probe {
            ["packs"] => packs::write()?,
            ["load", variant, pack] => loading::probe(variant, pack)?,
            ["open", variant, pack, count] => opening::probe(variant, pack, count.parse()?)?,
            ["convert"] => converting::probe()?,
            [name @ ("select" | "layered")] => frames::probe_select(*name == "layered")?,
            ["cooked", variant, form] => storing::probe_cooked(variant, *form == "compressed")?,
            ["start", variant, pause] => {
                storing::probe_start(*variant == "prefetch", Duration::from_millis(pause.parse()?))?
            }
            ["buffers", variant] => storing::probe_buffers(*variant == "buffers")?,
            ["copies", "shared"] => storing::probe_copies(LoadOptions::default())?,
            ["copies", "private"] => storing::probe_copies(LoadOptions::default().private())?,
            ["loss", variant] => modding::probe_loss(*variant == "paced")?,
            ["fly", backend, pack, budget, frames] => flying::probe_fly(backend, pack, budget, frames)?,
            ["foreign", library] => foreign::probe_select(library)?,
            ["rounds"] => modding::probe_rounds()?,
            ["layers", files] => modding::probe_layers(files.parse()?)?,
            ["watch"] => modding::probe_watch()?,
            ["many", tenths] => scaling::probe(tenths.parse()?)?,
            ["scale"] => frames::probe_scale()?,
            ["stream", backend, pack] => frames::probe_stream(backend, pack)?,
            ["psnr", first, second] => flying::probe_psnr(first, second),
            ["audit", rest @ ..] => auditing::probe(rest)?,
            ["feedback", rest @ ..] => feedback::probe(rest)?,
            ["replay", rest @ ..] => replaying::probe(rest)?,
            _ => bail!("there is no probe {probe:?}"),
        };
        println!("{}", serde_json::to_string(&figures)?);
        return Ok(());
    }

    type Group = fn(&mut Table) -> Result<()>;
    let groups: [(&str, Group); 18] = [
        ("load", loading::run),
        ("images", loading::run_images),
        ("awkward", loading::run_awkward),
        ("open", opening::run),
        ("scale", scaling::run),
        ("convert", converting::run),
        ("encode", encoding::run),
        ("store", storing::run),
        ("cooked", flying::run_cooked),
        ("mods", modding::run),
        ("fly", flying::run),
        ("frames", frames::run),
        ("feedback", feedback::run),
        ("audit", auditing::run),
        ("replay", replaying::run),
        ("bevy", engine::run),
        ("c", foreign::run_select),
        ("d3d9", foreign::run),
    ];
    if let Some(unknown) = arguments.iter().find(|name| groups.iter().all(|(known, _)| known != *name)) {
        bail!("there is no group {unknown:?}: choose from {}", groups.map(|(name, _)| name).join(", "));
    }
    probe::run(&["packs"])?;
    let mut table = Table::default();
    for (name, group) in
        groups.into_iter().filter(|(name, _)| arguments.is_empty() || arguments.contains(name))
    {
        eprintln!("Running {name}...");
        group(&mut table)?;
    }
    print!("{table}");
    Ok(())
}
