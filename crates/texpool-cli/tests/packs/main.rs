//! The commands for pack makers, and the manners of all commands, run as a user would.

mod audit;
#[cfg(target_os = "linux")]
mod browser;
#[path = "../common/mod.rs"]
mod common;
mod manners;
#[cfg(target_os = "linux")]
mod page;
mod shrink_files;
mod shrink_folders;

use texpool::{Format, formats};
use texpool_testkit::{Fixture, Picture};

use common::{command, contents, pack, texpool};

/// A Direct3D raster with one level.
fn raster_of(name: &str, platform: u32, picture: &Picture, format: Format) -> Vec<u8> {
    let fixture = Fixture::new(0, picture.width, picture.height, format).levels(1);
    let mut level: Vec<u8> = picture.texels().iter().flat_map(|&[r, g, b, a]| [b, g, r, a]).collect();
    if format.is_compressed() {
        level.truncate(fixture.shape.bytes() as usize);
        formats::compress(format, &picture.rgba, picture.width, &mut level);
    }
    fixture.raster_around(name, platform, [level])
}
