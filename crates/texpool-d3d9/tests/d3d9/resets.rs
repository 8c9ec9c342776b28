//! Resets, failed allocations and weak devices.

use std::time::Instant;

use texpool::{Detail, Error, Format, LoadOptions};
use texpool_d3d9::Offscreen;
use texpool_d3d9::sys::*;
use texpool_testkit::Fixture;

use super::strict::{DEVICE_LOST, OUT_OF_VIDEO_MEMORY};
use super::*;

fn fixtures() -> [Fixture; 3] {
    [
        Fixture::new(1, 512, 512, Format::Bc1),
        Fixture::new(2, 128, 128, Format::Bc3).cube(),
        Fixture::new(3, 64, 64, Format::Rgba8).array(3),
    ]
}

fn load(pool: &Pool<D3d9>, fixture: Fixture) -> Handle {
    pool.load_from("fixture", fixture.dds(), LoadOptions::default()).unwrap()
}

#[track_caller]
fn assert_all_come<const KIND: u8>(device: &Device<KIND>, pool: &mut Pool<D3d9>, handles: [Handle; 3]) {
    for (handle, fixture) in handles.into_iter().zip(fixtures()) {
        pool.wait(handle, Detail::Full).unwrap();
        device.assert_shows(pool, handle, &fixture);
    }
}

#[test]
fn reset_succeeds_once_the_pool_is_told_and_may_fail_first() {
    let device = Device::<PLAIN>::default();
    let mut pool = device.pool();
    let handles = fixtures().map(|fixture| load(&pool, fixture));
    // SAFETY: the pointer is to a live struct of the right type.
    let reset = |side| unsafe { device.real.device.Reset(&mut Offscreen::settings(side, side)) };
    for side in [32, 200] {
        assert_all_come(&device, &mut pool, handles);
        assert!(reset(side).is_err(), "textures in the default pool do not keep it from being reset");
        assert!(matches!(pool.device_reset(), Err(Error::DeviceLost)));
        assert!(pool.is_device_lost() && pool.select(handles[1], Detail::Full).is_none());
        pool.next_frame().unwrap();
        reset(side).unwrap();
        pool.device_reset().unwrap();
    }
    assert_all_come(&device, &mut pool, handles);
}

#[test]
fn a_device_that_is_lost_again_during_recovery_is_still_reset() {
    let device = Device::<STRICT>::default();
    let mut pool = device.pool();
    let handles = fixtures().map(|fixture| load(&pool, fixture));
    assert_all_come(&device, &mut pool, handles);
    // Each allocation of the recovery in turn, from the placeholders to the cube.
    for allocations in 0..8 {
        let is_lost_again = (0..20).any(|_| {
            pool.device_lost();
            device.strict.fail_after(allocations, 1, DEVICE_LOST);
            let (started, result) = (Instant::now(), pool.device_reset());
            // On a busy machine its time can run out before that allocation.
            assert!(result.is_err() || started.elapsed() >= TAIL_TIME);
            matches!(result, Err(Error::DeviceLost))
        });
        assert!(is_lost_again && pool.is_device_lost());
        // SAFETY: the pointer is to a live struct of the right type.
        unsafe { device.real.device.Reset(&mut Offscreen::settings(16, 16)) }.unwrap();
        device.strict.is_lost.set(false);
        pool.device_reset().unwrap();
        assert_all_come(&device, &mut pool, handles);
    }
}

#[test]
fn managed_resources_are_evicted_before_the_retry() {
    let device = Device::<STRICT>::default();
    let mut pool = device.pool();
    device.strict.fail_after(0, 1, OUT_OF_VIDEO_MEMORY);
    let handles = fixtures().map(|fixture| load(&pool, fixture));
    assert_all_come(&device, &mut pool, handles);
    assert_eq!((device.strict.evictions.get(), pool.stats().refusals), (1, 1));
}

#[test]
fn limits_come_from_the_caps_and_are_read_again_after_a_reset() {
    let device = Device::<STRICT>::default();
    device.strict.change_caps.set(|caps| {
        (caps.MaxTextureWidth, caps.MaxTextureHeight) = (256, 256);
        caps.TextureCaps |= D3DPTEXTURECAPS_POW2 as u32;
    });
    let mut pool = device.pool();
    let (large, odd) = (load(&pool, fixtures()[0]), Fixture::new(4, 100, 60, Format::Rgba8));
    pool.wait(large, Detail::Full).unwrap();
    assert_eq!(pool.residency(large).resident, Some(1));
    let bare = pool.load_from("odd", odd.dds(), LoadOptions::default().mips(texpool::Mips::None)).unwrap();
    assert!(pool.wait(bare, Detail::Full).unwrap_err().to_string().contains("100x60"));

    device.strict.change_caps.set(|_| {});
    pool.device_reset().unwrap();
    pool.wait(large, Detail::Full).unwrap();
    device.assert_shows(&pool, large, &fixtures()[0]);
}

/// It runs itself again with 64 MiB of video memory, which Wine's setting really enforces.
#[test]
fn a_device_that_is_really_full_gives_less_detail() {
    if std::env::var_os("WINE_D3D_CONFIG").is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", "resets::a_device_that_is_really_full_gives_less_detail"]);
        let printed =
            String::from_utf8(again.env("WINE_D3D_CONFIG", "VideoMemorySize=64").output().unwrap().stdout)
                .unwrap();
        return assert!(printed.contains("ok. 1 passed"), "{printed}");
    }
    let (device, fixture) = (Device::<PLAIN>::default(), Fixture::new(1, 2048, 2048, Format::Bc3));
    let (mut pool, bytes) = (device.pool(), fixture.dds());
    // SAFETY: it takes no arguments.
    let is_small = unsafe { device.real.device.GetAvailableTextureMem() } <= 64 << 20;
    let handles =
        [(); 30].map(|()| pool.load_from("a", bytes.clone(), LoadOptions::default().private()).unwrap());
    handles.iter().for_each(|&handle| pool.request(handle, Detail::Full));
    assert_eq!((pool.wait_for_selected().is_err(), pool.stats().refusals > 0), (is_small, is_small));
    for handle in handles {
        let top = pool.residency(handle).resident.unwrap();
        device.read(pool.view(handle), Kind::Flat, 3 - top, 0).assert_near(
            &fixture.picture(3, 0),
            1,
            "level 3",
        );
    }
}
