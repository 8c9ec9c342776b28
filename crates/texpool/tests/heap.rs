//! The software heap: the conformance suite, and what is particular to one fixed block.

use std::time::Instant;

use texpool::formats::to_rgba8;
use texpool::{Backend, Band, Format, Heap, Kind, Shape, Texels};
use texpool_testkit::conformance::{Quirks, Rig};
use texpool_testkit::{Picture, conformance_suite};

/// With `IS_WEAK`, it stands in for a slow device with no BC and no copies between textures.
#[derive(Default)]
struct HeapRig<const IS_WEAK: bool>;

impl<const IS_WEAK: bool> Rig for HeapRig<IS_WEAK> {
    type Backend = Heap;

    const QUIRKS: Quirks = Quirks {
        frames_in_flight: if IS_WEAK { 2 } else { 0 },
        lacks_copies: IS_WEAK,
        lacks_blocks: IS_WEAK,
    };

    const SIMULATION_STEPS: u64 = 30_000;

    fn backend(&self, capacity: u64) -> Heap {
        Heap::new(capacity).unwrap()
    }

    fn levels(view: Texels) -> u32 {
        view.shape().levels
    }

    fn read(&self, view: Texels, kind: Kind, level: u32, layer: u32) -> Picture {
        let (shape, bytes) = (view.shape(), view.level(level, layer));
        assert_eq!(shape.kind, kind);
        let (width, height) = shape.level_size(level);
        Picture { width, height, rgba: to_rgba8(&shape, level, bytes).unwrap() }
    }
}

conformance_suite!(heap, HeapRig<false>);
conformance_suite!(weak_device, HeapRig<true>);

#[test]
fn a_fragmented_heap_is_compacted_a_little_at_a_time() {
    let strip = |rows| Shape { levels: 1, ..Shape::flat(256, rows, Format::Rgba8) };
    let mut heap = Heap::new(64 << 10).unwrap();
    let mut textures = Vec::new();
    for fill in 0..64 {
        let texture = heap.create(&strip(1), None).unwrap().unwrap();
        heap.write(&texture, &strip(1), Band { rows: 1, ..Band::default() }, &[fill; 1024]).unwrap();
        textures.push((fill, texture));
    }
    textures.extract_if(.., |(fill, _)| *fill % 2 == 0).for_each(|(_, texture)| heap.destroy(texture));

    // With no time to spend, each call moves one texture: 31 of them lie between the 32 holes.
    let calls = (1..).find(|_| heap.create(&strip(32), Some(Instant::now())).unwrap().is_some());
    assert_eq!(calls, Some(31));
    for (fill, texture) in &textures {
        assert_eq!(heap.view(texture).level(0, 0), [*fill; 1024]);
    }
    assert!(heap.create(&strip(1), None).is_err());
}

#[test]
fn blocks_stay_compressed_and_the_budget_stays_within_the_block() {
    let heap = Heap::new(1 << 20).unwrap();
    assert_eq!(heap.padded_bytes(&Shape { levels: 1, ..Shape::flat(250, 250, Format::Bc1) }), Some(31_808));
    let pool = texpool::Pool::new(heap, texpool::Config::default()).unwrap();
    assert_eq!(pool.stats().budget_bytes, 1 << 20);
}
