//! What the testers of a mod platform check by hand when its textures leave Direct3D's managed pool
//! (mtasa-blue 4062), one test for each line of their plan. A *pack* is a script's TXD.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use texpool::{Detail, Dictionary, Event, Format, Handle, LoadOptions, RuleOptions};

use super::{MIB, Quirks, Rig, Trial};
use crate::{Fixture, Picture, process, txd, txd_of};

/// A model with one texture, and a script that has replaced it.
struct Scene<R: Rig> {
    trial: Trial<R>,
    model: Dictionary,
    handle: Handle,
    original: Fixture,
    skin: Fixture,
    script: texpool::Owner,
}

#[derive(Clone, Copy)]
enum Via {
    Path,
    Buffer,
}

impl<R: Rig> Scene<R> {
    fn new(skin: Fixture, via: Via) -> Self {
        let trial = Trial::new(64 * MIB);
        let original = Fixture { seed: 99, ..skin };
        let model = trial.open("model.txd", &[("body", original)]);
        let (handle, script) = (trial.find(model, "body"), trial.pool.new_owner());
        let mut scene = Self { trial, model, handle, original, skin, script };
        scene.start_script(via);
        scene
    }

    fn start_script(&mut self, via: Via) -> Dictionary {
        self.script = self.trial.pool.new_owner();
        let (script, bytes) = (self.trial.pool.owned_by(self.script), txd_of(&[("BODY", self.skin)]));
        let pack = match via {
            Via::Path => script.open(self.trial.folder.write("pack.txd", &bytes)).unwrap(),
            Via::Buffer => script.open_from("pack", bytes, LoadOptions::default()).unwrap(),
        };
        script.replace(self.model, pack).unwrap();
        self.assert_shows(self.skin);
        pack
    }

    #[track_caller]
    fn assert_shows(&mut self, fixture: Fixture) {
        self.trial.assert_settles_on(&[(self.handle, fixture)]);
    }

    #[track_caller]
    fn assert_survives_reset(mut self, quirks: Quirks) {
        self.trial.new_device(quirks).unwrap();
        self.assert_shows(self.skin);
    }

    /// Shows it at each size in turn, as the only detail that fits.
    fn assert_shows_at(&mut self, sizes: &[(f32, u32)]) {
        for &(pixels, level) in sizes {
            self.trial.pool.set_size_cap(Some(self.skin.shape.longer_side() >> level));
            self.trial.settle(&[(self.handle, Detail::Pixels(pixels))]);
            self.trial.assert_shows_from(self.handle, &self.skin, level);
        }
    }
}

fn flat() -> Fixture {
    Fixture::new(1, 512, 512, Format::Bc1)
}

fn cube() -> Fixture {
    Fixture::new(2, 128, 128, Format::Bc3).cube()
}

/// `count` TXDs of 4 MiB, no two with a texture in common.
fn packs(count: u32, fixture: Fixture) -> impl Iterator<Item = Vec<u8>> {
    let raster = fixture.raster("t", 9);
    (0..count).map(move |pack| {
        let marked = |index: u32| [&raster[..raster.len() - 4], &(pack << 8 | index).to_le_bytes()].concat();
        txd(&(0..(4 * MIB).div_ceil(raster.len() as u64) as u32).map(marked).collect::<Vec<_>>())
    })
}

fn assert_packs_are_kept_once<R: Rig>(count: u32, fixture: Fixture, via: Via) {
    let mut trial = Trial::<R>::new(1024 * MIB);
    let write = |(index, bytes): (usize, Vec<u8>)| trial.folder.write(&format!("{index}.txd"), &bytes);
    let paths: Vec<_> = packs(count, fixture).enumerate().map(write).collect();
    trial.assert_kept_once(|trial| {
        let open = |path| match via {
            Via::Path => trial.pool.open(path),
            Via::Buffer => trial.pool.open_from("pack", std::fs::read(path).unwrap(), LoadOptions::default()),
        };
        trial.all_of(&paths.iter().map(open).collect::<Result<Vec<_>, _>>().unwrap())
    });
}

/// Memory baseline.
pub fn a_pack_from_a_path_costs_its_texels_once<R: Rig>() {
    assert_packs_are_kept_once::<R>(10, Fixture::new(1, 1024, 1024, Format::Bc3), Via::Path);
}

/// Memory baseline. Not even the buffer is kept.
pub fn a_pack_from_a_buffer_costs_its_texels_once<R: Rig>() {
    assert_packs_are_kept_once::<R>(10, Fixture::new(1, 1024, 1024, Format::Bc3), Via::Buffer);
}

/// Memory baseline.
pub fn a_hundred_packs_cost_their_texels_once<R: Rig>() {
    assert_packs_are_kept_once::<R>(100, Fixture::new(1, 512, 512, Format::Rgba8), Via::Path);
}

/// Memory baseline.
pub fn a_pack_of_cubes_costs_its_texels_once<R: Rig>() {
    assert_packs_are_kept_once::<R>(10, Fixture::new(1, 256, 256, Format::Rgba8).cube(), Via::Path);
}

/// Visual correctness.
pub fn a_vehicle_skin_shows_while_driving_and_after_alt_tab<R: Rig>() {
    let mut scene = Scene::<R>::new(flat(), Via::Path);
    scene.assert_shows_at(&[(200.0, 1), (100.0, 2), (500.0, 0)]);
    scene.assert_survives_reset(R::QUIRKS);
}

/// Visual correctness.
pub fn a_ped_skin_shows_from_afar_and_close_up<R: Rig>() {
    Scene::<R>::new(Fixture::new(1, 256, 512, Format::Bc2), Via::Path)
        .assert_shows_at(&[(60.0, 3), (2000.0, 0)]);
}

/// Visual correctness.
pub fn an_object_texture_shows_at_every_size<R: Rig>() {
    let mut scene = Scene::<R>::new(Fixture::new(1, 512, 128, Format::Rgba8), Via::Path);
    scene.assert_shows_at(&[(64.0, 3), (256.0, 1), (128.0, 2), (512.0, 0)]);
}

/// Visual correctness. They share its memory.
pub fn one_pack_goes_over_many_models<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let models = [5, 6, 7].map(|seed| trial.open(&seed.to_string(), &[("body", Fixture { seed, ..flat() })]));
    let pack = trial.open("pack.txd", &[("body", flat())]);
    trial.pool.replace_all(&models[..2], pack).unwrap();
    trial.pool.replace(models[2], pack).unwrap();
    let bodies = models.map(|model| (trial.find(model, "body"), flat()));
    trial.assert_settles_on(&bodies);
    assert_eq!(trial.device_bytes(), trial.pool.residency(bodies[0].0).bytes);
}

/// Visual correctness.
pub fn an_environment_map_is_replaced_on_every_face<R: Rig>() {
    Scene::<R>::new(cube(), Via::Path).assert_shows_at(&[(64.0, 1), (128.0, 0)]);
}

/// Visual correctness.
pub fn one_script_replaces_flat_textures_and_cubes<R: Rig>() {
    let mut scene = Scene::<R>::new(flat(), Via::Path);
    let (trial, script) = (&mut scene.trial, scene.script);
    let sky = trial.open("sky.txd", &[("sky", Fixture { seed: 3, ..cube() })]);
    trial.pool.owned_by(script).replace(sky, trial.open("cubes.txd", &[("sky", cube())])).unwrap();
    trial.assert_settles_on(&[(scene.handle, flat()), (trial.find(sky, "sky"), cube())]);
}

fn assert_shader_stays<R: Rig>(skin: Fixture) {
    let mut scene = Scene::<R>::new(skin, Via::Path);
    let pool = scene.trial.pool.catalog();
    pool.include(pool.add_rule(7, RuleOptions::default()).unwrap(), "bo?y", None).unwrap();
    let (handle, script) = (scene.handle, scene.script);
    assert_eq!(pool.matches(handle, None, 0).base, Some(7));
    pool.release_owner(script);
    scene.start_script(Via::Buffer);
    scene.trial.new_device(R::QUIRKS).unwrap();
    scene.assert_shows(skin);
    assert_eq!(pool.matches(handle, None, 0).base, Some(7));
}

/// Custom shaders.
pub fn a_shader_stays_on_a_replaced_texture<R: Rig>() {
    assert_shader_stays::<R>(flat());
}

/// Custom shaders.
pub fn a_shader_stays_on_a_replaced_cube<R: Rig>() {
    assert_shader_stays::<R>(cube());
}

/// Device reset, of the same device.
pub fn a_pack_from_a_path_returns_after_reset<R: Rig>() {
    let mut scene = Scene::<R>::new(flat(), Via::Path);
    scene.trial.pool.device_lost();
    assert_eq!(scene.trial.device_bytes(), 0);
    scene.trial.pool.device_reset().unwrap();
    scene.assert_shows(flat());
}

/// Device reset.
pub fn a_pack_from_a_buffer_returns_after_reset<R: Rig>() {
    Scene::<R>::new(flat(), Via::Buffer).assert_survives_reset(R::QUIRKS);
}

/// Device reset, to one with other formats.
pub fn a_pack_returns_after_a_change_of_display_mode<R: Rig>() {
    let quirks = Quirks { lacks_blocks: !R::QUIRKS.lacks_blocks, ..R::QUIRKS };
    Scene::<R>::new(flat(), Via::Path).assert_survives_reset(quirks);
}

/// Device reset.
pub fn all_six_faces_return_after_reset<R: Rig>() {
    Scene::<R>::new(cube(), Via::Path).assert_survives_reset(R::QUIRKS);
}

/// Device reset.
pub fn a_pack_that_cannot_be_rebuilt_leaves_the_original<R: Rig>() {
    let mut scene = Scene::<R>::new(flat(), Via::Path);
    std::fs::remove_file(scene.trial.folder.path().join("pack.txd")).unwrap();
    scene.trial.new_device(R::QUIRKS).unwrap();
    scene.assert_shows(scene.original);
    let is_told = |event: &Event| matches!(event, Event::FellBack(handle, error) if *handle == scene.handle && error.to_string().contains("pack.txd"));
    assert_eq!(scene.trial.events.iter().filter(|event| is_told(event)).count(), 1);
}

/// Device reset.
pub fn a_script_stops_between_loss_and_reset<R: Rig>() {
    let mut scene = Scene::<R>::new(flat(), Via::Buffer);
    scene.trial.lose_device();
    scene.trial.pool.release_owner(scene.script);
    scene.trial.new_device(R::QUIRKS).unwrap();
    scene.assert_only_the_original_is_left();
}

impl<R: Rig> Scene<R> {
    #[track_caller]
    fn assert_only_the_original_is_left(&mut self) {
        self.assert_shows(self.original);
        let trial = &mut self.trial;
        trial.run_until(&[], |trial| trial.pool.stats().spilled_bytes == 0);
        assert_eq!(
            (trial.pool.stats().textures, trial.device_bytes()),
            (1, trial.pool.residency(self.handle).bytes)
        );
    }
}

/// Lifecycle.
pub fn a_stopped_script_leaves_the_original<R: Rig>() {
    let mut scene = Scene::<R>::new(flat(), Via::Path);
    scene.trial.pool.release_owner(scene.script);
    scene.assert_only_the_original_is_left();
}

/// Lifecycle.
pub fn a_restarted_script_leaks_nothing<R: Rig>() {
    let mut scene = Scene::<R>::new(Fixture::new(1, 128, 128, Format::Bc1), Via::Buffer);
    for via in [Via::Path, Via::Buffer].repeat(5) {
        scene.trial.pool.release_owner(scene.script);
        scene.assert_only_the_original_is_left();
        assert!(process::open_files(scene.trial.folder.path()).len() <= 1, "only the spill file stays open");
        scene.start_script(via);
    }
}

/// Lifecycle. The host composes clothes from the bytes.
pub fn clothes_get_the_bytes_of_a_pack<R: Rig>() {
    let mut scene = Scene::<R>::new(flat(), Via::Path);
    for via in [Via::Path, Via::Buffer] {
        let pack = scene.start_script(via);
        assert!(scene.trial.pool.source_bytes(pack).unwrap() == txd_of(&[("BODY", flat())]));
    }
}

/// Lifecycle.
pub fn a_pack_serves_clothes_and_then_a_model<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let (model, bytes) = (trial.open("model.txd", &[("body", cube())]), txd_of(&[("shirt", flat())]));
    let pack = trial.pool.open_from("pack", bytes.clone(), LoadOptions::default()).unwrap();
    assert!(trial.pool.source_bytes(pack).unwrap() == bytes);
    trial.pool.replace(model, pack).unwrap();
    trial.assert_settles_on(&[(trial.find(model, "shirt"), flat())]);
    assert!(trial.pool.source_bytes(pack).unwrap() == bytes);
}

/// A 256x256 raster of one level. `formats` are RenderWare's and Direct3D's.
fn raster(
    formats: [u32; 2],
    depth: u8,
    flags: u8,
    palette: &[u8],
    texel: impl Fn(u32, u32) -> u32,
) -> Vec<u8> {
    let mut bytes = Fixture::new(0, 256, 256, Format::Rgba8).levels(1).raster("t", 9)[..88].to_vec();
    bytes[72..80].copy_from_slice(formats.map(u32::to_le_bytes).as_flattened());
    (bytes[84], bytes[87]) = (depth, flags);
    bytes.extend(palette.iter().chain(&(65_536 * u32::from(depth / 8)).to_le_bytes()));
    let stored =
        |index: u32| texel(index % 256, index / 256).to_le_bytes().into_iter().take(usize::from(depth / 8));
    bytes.extend((0..65_536).flat_map(stored));
    bytes
}

/// It shows `expected`, with mips, and again after a reset.
#[track_caller]
fn assert_raster_shows<R: Rig>(raster: Vec<u8>, expected: impl Fn(u32, u32) -> [u8; 4]) {
    let mut trial = Trial::<R>::new(16 * MIB);
    let handle = trial.pool.load(trial.folder.write("pack.txd", &txd(&[raster]))).unwrap();
    for _ in 0..2 {
        trial.pool.wait(handle, Detail::Full).unwrap();
        trial.read(handle, 0, 0).assert_near(&Picture::from_fn(256, 256, &expected), 0, "the raster");
        assert_eq!(trial.levels(handle), 9);
        trial.new_device(R::QUIRKS).unwrap();
    }
}

/// Edge formats.
pub fn the_six_common_formats_show<R: Rig>() {
    for format in [Format::Bc1, Format::Bc2, Format::Bc3, Format::Rgba8] {
        Scene::<R>::new(Fixture::new(1, 64, 64, format), Via::Path);
    }
    let full = |bit: u32| if bit.is_multiple_of(2) { 0 } else { 255 };
    let r5g6b5 = raster([0x200, 23], 16, 0, &[], |x, y| x % 2 * 0xF800 + y % 2 * 0x1F);
    assert_raster_shows::<R>(r5g6b5, |x, y| [full(x), 0, full(y), 255]);
    assert_raster_shows::<R>(raster([0x400, 50], 8, 0, &[], |x, _| x), |x, _| {
        [x as u8, x as u8, x as u8, 255]
    });
}

/// Edge formats.
pub fn a_dxt5_cube_shows<R: Rig>() {
    Scene::<R>::new(cube(), Via::Buffer);
}

/// Edge formats.
pub fn an_uncompressed_cube_shows<R: Rig>() {
    Scene::<R>::new(Fixture::new(1, 64, 64, Format::Rgba8).cube(), Via::Buffer);
}

/// Edge formats.
pub fn a_palettised_pack_shows<R: Rig>() {
    let colour = |index: u32| [index as u8, !index as u8, 7, 255];
    let palette: Vec<u8> = (0..256).flat_map(colour).collect();
    assert_raster_shows::<R>(raster([0x2500, 41], 8, 1, &palette, |x, y| x ^ y), |x, y| colour(x ^ y));
}

/// Edge formats.
pub fn a_pack_with_automatic_mips_shows<R: Rig>() {
    let raster = raster([0x9500, 21], 32, 5, &[], |x, y| 0xFF00_0000 | x << 16 | y);
    assert_raster_shows::<R>(raster, |x, y| [x as u8, 0, y as u8, 255]);
}

/// Edge formats. The pack's other textures show.
pub fn an_exotic_format_leaves_the_original<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let [original, wheel] = [5, 6].map(|seed| Fixture { seed, ..flat() });
    let model = trial.open("model.txd", &[("t", original), ("wheel", wheel)]);
    let bytes = txd(&[raster([0x500, 199], 32, 0, &[], |_, _| 0), flat().raster("wheel", 9)]);
    let pack = trial.pool.open(trial.folder.write("pack.txd", &bytes)).unwrap();
    trial.pool.replace(model, pack).unwrap();
    trial.assert_settles_on(&[(trial.find(model, "t"), original), (trial.find(model, "wheel"), flat())]);
    assert_eq!(trial.pool.refused(pack).len(), 1);
}

/// Right-sizing. Stored levels are dropped, others made, and the aspect ratio is kept.
pub fn a_right_sized_pack_shows<R: Rig>() {
    let mut trial = Trial::<R>::new(16 * MIB);
    let (stored, bare) =
        (Fixture::new(1, 1024, 256, Format::Bc1), Fixture::new(2, 512, 1024, Format::Bc3).levels(1));
    let path = trial.folder.write("pack.txd", &txd_of(&[("stored", stored), ("bare", bare)]));
    let pack = trial.pool.open_with(path, LoadOptions::default().size_cap(256)).unwrap();
    let selections = trial.all_of(&[pack]);
    trial.settle(&selections);
    trial.read(selections[0].0, 0, 0).assert_near(&stored.picture(2, 0), 1, "the stored level");
    let made = trial.read(selections[1].0, 0, 0);
    assert_eq!((made.width, made.height, trial.pool.stats().textures_cooked), (128, 256, 1));
}

/// Low memory. The device and the host make room, and the second try succeeds.
pub fn a_heavy_pack_is_tried_again_after_room_is_made<R: Rig>() {
    let mut trial = Trial::<R>::new(64 * MIB);
    let (counts, asked) = (trial.counts.clone(), Arc::<AtomicU64>::default());
    counts.faults.memory.store(2 * MIB, Relaxed);
    let told = asked.clone();
    trial.pool.on_out_of_memory(move |bytes| {
        told.fetch_add(bytes, Relaxed);
        counts.faults.memory.store(8 * MIB, Relaxed);
    });
    let heavy = Fixture::new(1, 1024, 1024, Format::Rgba8);
    trial.assert_settles_on(&[(trial.load(&heavy), heavy)]);
    let stats = trial.pool.stats();
    assert_eq!(
        (stats.refusals, trial.counts.rooms_made.load(Relaxed), stats.working_budget_bytes),
        (1, 1, 64 * MIB)
    );
    assert!((5 * MIB..6 * MIB).contains(&asked.load(Relaxed)));
}
