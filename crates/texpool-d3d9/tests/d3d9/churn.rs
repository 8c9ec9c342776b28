//! Textures that come and go for a long time, in a small address space.

use texpool::{Detail, LoadOptions};
use texpool_testkit::{Folder, process};

use super::*;

/// 100 PNG files are loaded and released 100 times (mtasa-blue 4554). A round is 13 MiB of texels.
#[test]
fn address_space_and_memory_level_off() {
    let (device, folder) = (Device::<PLAIN>::default(), Folder::new());
    let write = |seed: u32| folder.write(&format!("{seed}.png"), &Picture::waves(160, 160, seed).png());
    let (mut pool, paths) = (device.pool(), (0..100).map(write).collect::<Vec<_>>());
    let mut run = |rounds| {
        for _ in 0..rounds {
            let handles: Vec<_> =
                pool.load_all(&paths, LoadOptions::default()).into_iter().flatten().collect();
            handles.iter().for_each(|&handle| pool.request(handle, Detail::Full));
            pool.wait_for_selected().unwrap();
            assert!(
                pool.stats().resident_bytes > 13_000_000
                    && handles.iter().all(|&handle| pool.release(handle))
            );
            pool.next_frame().unwrap();
        }
        (process::address_space_bytes(), process::memory_bytes())
    };
    let (early, late) = (run(10), run(90));
    assert!(late.0 < early.0 + (32 << 20) && late.1 < early.1 + (32 << 20), "from {early:?} to {late:?}");
}
