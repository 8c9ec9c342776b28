//! The wgpu back end: the conformance suite on each kind of device, and its estimates of size.

mod rig;

use rig::{PRIMARY, WgpuRig};
use texpool::{Backend, Config, Detail, Format, LoadOptions, Mips, Pool, Shape};
use texpool_testkit::conformance::Rig;
use texpool_testkit::{Fixture, Folder, conformance_suite};

conformance_suite!(primary, WgpuRig<PRIMARY, true>);
conformance_suite!(without_features, WgpuRig<PRIMARY, false>);
#[cfg(target_os = "linux")]
conformance_suite!(gl, WgpuRig<{ wgpu::Backends::GL.bits() }, true>);

/// Metal has no allocator report.
#[test]
#[cfg(not(target_vendor = "apple"))]
fn no_texture_takes_more_than_is_counted_for_it() {
    let rig = WgpuRig::<PRIMARY, true>::default();
    let mut backend = rig.backend(0);
    let allocated = || rig.device.generate_allocator_report().unwrap().total_allocated_bytes;
    for format in [Format::Bc1, Format::Bc3, Format::Rgba8] {
        for (width, height, layers) in [
            (4, 4, 1),
            (64, 64, 1),
            (100, 36, 1),
            (500, 500, 1),
            (2048, 2048, 1),
            (4, 1024, 1),
            (128, 128, 6),
        ] {
            let kind = if layers > 1 { texpool::Kind::Cube } else { texpool::Kind::Flat };
            let shape = Shape { layers, kind, ..Shape::flat(width, height, format) };
            let before = allocated();
            let texture = backend.create(&shape, None).unwrap().unwrap();
            let (taken, counted) = (allocated() - before, backend.padded_bytes(&shape).unwrap());
            assert!(
                taken <= counted && counted <= 2 * taken + (64 << 10),
                "{shape:?} takes {taken}, counted as {counted}"
            );
            backend.destroy(texture);
        }
    }
}

#[test]
fn a_texture_larger_than_the_device_allows_shows_its_largest_level_that_fits() {
    let (device, queue) = rig::gpu::open(wgpu::Backends::PRIMARY, |descriptor, _| {
        descriptor.required_limits.max_texture_dimension_2d = 256
    });
    let mut pool = Pool::new(texpool_wgpu::Wgpu::new(&device, &queue), Config::default()).unwrap();

    let (folder, fixture) = (Folder::new(), Fixture::new(1, 1024, 512, Format::Bc1));
    let with_mips = pool.load(folder.write("mips.dds", &fixture.dds())).unwrap();
    pool.wait(with_mips, Detail::Full).unwrap();
    assert_eq!(pool.view(with_mips).texture().width(), 256);
    let flat = folder.write("flat.dds", &fixture.levels(1).dds());
    let without = pool.load_with(flat, LoadOptions::default().mips(Mips::Stored)).unwrap();
    let message = pool.wait(without, Detail::Full).unwrap_err().to_string();
    assert!(message.contains("flat.dds: ") && message.contains("1024x512"), "{message}");
}
