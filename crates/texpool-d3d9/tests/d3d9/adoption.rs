//! What the testers of a mod platform check (mtasa-blue 4062), with textures that an engine has made itself.

use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use texpool::{Detail, Error, Format, LoadOptions, RuleOptions};
use texpool_d3d9::sys::*;
use texpool_d3d9::{Adoptee, adopt};
use texpool_testkit::{process, txd_of};
use windows::core::Interface;

use super::strict::OUT_OF_VIDEO_MEMORY;
use super::*;

struct Engine {
    pool: Pool<D3d9>,
    device: Device<STRICT>,
}

impl Engine {
    fn new() -> Self {
        let device = Device::default();
        Self { pool: device.pool(), device }
    }

    /// `texels` gives the tight rows of a level of a face.
    fn make(
        &self,
        like: Fixture,
        (format, usage, pool): (D3DFORMAT, i32, D3DPOOL),
        texels: impl Fn(u32, u32) -> Vec<u8>,
    ) -> IDirect3DBaseTexture9 {
        let (device, shape, mut flat, mut cube) = (&self.device.real.device, like.shape, None, None);
        // SAFETY: the pointers are to live values of the right types, and rows are written while they are locked.
        unsafe {
            match shape.kind {
                Kind::Cube => device.CreateCubeTexture(
                    shape.width,
                    shape.levels,
                    usage as u32,
                    format,
                    pool,
                    &mut cube,
                    null_mut(),
                ),
                _ => device.CreateTexture(
                    shape.width,
                    shape.height,
                    shape.levels,
                    usage as u32,
                    format,
                    pool,
                    &mut flat,
                    null_mut(),
                ),
            }
            .unwrap();
            for (face, level) in
                (0..shape.layers).flat_map(|face| (0..shape.levels).map(move |level| (face, level)))
            {
                let surface = match (&flat, &cube) {
                    (Some(flat), _) => flat.GetSurfaceLevel(level),
                    (_, cube) => {
                        cube.as_ref().unwrap().GetCubeMapSurface(D3DCUBEMAP_FACES(face as i32), level)
                    }
                };
                let (surface, mut locked, bytes) =
                    (surface.unwrap(), D3DLOCKED_RECT::default(), texels(level, face));
                if surface.LockRect(&mut locked, null(), 0).is_ok() {
                    for (y, row) in bytes.chunks(bytes.len() / shape.rows(level) as usize).enumerate() {
                        locked
                            .pBits
                            .add(y * locked.Pitch as usize)
                            .cast::<u8>()
                            .copy_from(row.as_ptr(), row.len());
                    }
                    surface.UnlockRect().unwrap();
                }
            }
        }
        flat.map_or_else(|| cube.unwrap().cast(), |flat| flat.cast()).unwrap()
    }

    fn managed(&self, fixture: Fixture) -> IDirect3DBaseTexture9 {
        let formats = [(Format::Bc1, D3DFMT_DXT1), (Format::Bc2, D3DFMT_DXT3), (Format::Bc3, D3DFMT_DXT5)];
        let format = formats
            .into_iter()
            .find(|known| known.0 == fixture.shape.format)
            .map_or(D3DFMT_A8R8G8B8, |known| known.1);
        self.make(fixture, (format, 0, D3DPOOL_MANAGED), |level, face| fixture.stored(level, face))
    }

    fn adopt(
        &mut self,
        texture: &IDirect3DBaseTexture9,
        palette: Option<&[[u8; 4]; 256]>,
    ) -> Result<Handle, Error> {
        let catalog = self.pool.catalog();
        adopt(
            &mut self.pool,
            &catalog,
            &Adoptee { texture, name: "body.01", palette },
            LoadOptions::default(),
        )
    }

    /// Returns whether the pool was done before it had to stop waiting for tails.
    fn reset(&mut self) -> bool {
        self.pool.device_lost();
        // SAFETY: the pointer is to a live struct of the right type.
        unsafe { self.device.real.device.Reset(&mut Offscreen::settings(64, 64)) }.unwrap();
        let started = Instant::now();
        self.pool.device_reset().unwrap();
        started.elapsed() < TAIL_TIME
    }

    fn idle(&mut self, from: Instant) {
        for frame in 0..60_000 {
            self.pool.next_frame_at(from + Duration::from_secs(frame)).unwrap();
            std::thread::sleep(Duration::from_millis(2));
            if frame >= 100 && self.pool.stats().builds == 0 {
                break;
            }
        }
    }
}

#[test]
fn an_adopted_pack_costs_its_texels_once() {
    let mut engine = Engine::new();
    engine.pool.set_idle_limit(None);
    let fixtures =
        [Fixture::new(0, 1024, 1024, Format::Bc3), Fixture::new(0, 256, 256, Format::Rgba8).cube()];
    // A driver's first upload sets much up.
    engine.adopt(&engine.managed(Fixture::new(0, 64, 64, Format::Bc3)), None).unwrap();
    let before = process::memory_bytes();
    for seed in 0..40 {
        engine.adopt(&engine.managed(Fixture { seed, ..fixtures[seed as usize % 2] }), None).unwrap();
    }
    engine.idle(Instant::now());
    // A software device's textures are in the process too.
    let (stats, held) = (engine.pool.stats(), process::memory_bytes().saturating_sub(before));
    assert!(
        stats.resident_bytes > 60 << 20 && held < stats.resident_bytes + (16 << 20),
        "{held} bytes for {stats:?}"
    );
}

#[test]
fn each_format_and_kind_shows_at_once_and_again_after_reset() {
    let mut engine = Engine::new();
    let flat = [Format::Bc1, Format::Bc2, Format::Bc3, Format::Rgba8]
        .map(|format| Fixture::new(1, 200, 120, format));
    for fixture in flat
        .into_iter()
        .chain([Format::Bc3, Format::Rgba8].map(|format| Fixture::new(2, 128, 128, format).cube()))
    {
        let handle = engine.adopt(&engine.managed(fixture), None).unwrap();
        engine.device.assert_shows(&engine.pool, handle, &fixture);
        assert!((0..20).any(|_| engine.reset()) && engine.pool.residency(handle).resident.is_some());
        engine.pool.wait(handle, Detail::Full).unwrap();
        engine.device.assert_shows(&engine.pool, handle, &fixture);
    }
}

#[test]
fn sixteen_bits_grey_palettes_and_automatic_mips_are_adopted() {
    let (mut engine, like) = (Engine::new(), Fixture::new(0, 256, 4, Format::Rgba8).levels(1));
    let palette: [[u8; 4]; 256] = std::array::from_fn(|index| [index as u8, 9, !index as u8, 200]);
    let ramp =
        |bytes: fn(u8) -> Vec<u8>| move |_, _| (0..1024).flat_map(|index| bytes(index as u8)).collect();
    let mut check = |how, bytes: fn(u8) -> Vec<u8>, expected: &dyn Fn(u8) -> [u8; 4]| {
        let handle = engine.adopt(&engine.make(like, how, ramp(bytes)), Some(&palette)).unwrap();
        let shown = engine.device.read(engine.pool.view(handle), Kind::Flat, 0, 0);
        shown.assert_near(&Picture::from_fn(256, 4, |x, _| expected(x as u8)), 0, &format!("{how:?}"));
        let shape = engine.pool.residency(handle).shape.unwrap();
        assert_eq!(shape.levels, 9);
        shape.format
    };
    let kept =
        check((D3DFMT_R5G6B5, 0, D3DPOOL_MANAGED), |x| vec![0, x % 2 * 0xF8], &|x| [x % 2 * 255, 0, 0, 255]);
    assert_eq!(kept, Format::R5G6B5);
    check((D3DFMT_L8, 0, D3DPOOL_MANAGED), |x| vec![x], &|x| [x, x, x, 255]);
    check((D3DFMT_X8R8G8B8, D3DUSAGE_AUTOGENMIPMAP, D3DPOOL_MANAGED), |x| vec![x, 1, 2, 3], &|x| {
        [2, 1, x, 255]
    });
    // Only the scratch pool takes palettes on today's devices.
    check((D3DFMT_P8, 0, D3DPOOL_SCRATCH), |x| vec![x], &|x| palette[usize::from(x)]);
}

#[test]
fn it_never_shows_a_placeholder_however_long_it_is_idle() {
    let mut engine = Engine::new();
    let handle = engine.adopt(&engine.managed(Fixture::new(1, 512, 512, Format::Bc1)), None).unwrap();
    engine.idle(Instant::now());
    assert_eq!(engine.pool.residency(handle).resident, Some(3));
}

#[test]
fn it_replaces_many_models_takes_shaders_and_goes_with_its_script() {
    let (mut engine, [original, skin]) =
        (Engine::new(), [1, 2].map(|seed| Fixture::new(seed, 128, 128, Format::Bc1)));
    let open =
        |_| engine.pool.open_from("model", txd_of(&[("body.01", original)]), LoadOptions::default()).unwrap();
    let models = [0, 1].map(open);
    let bodies = models.map(|model| engine.pool.find(model, "body.01").unwrap());
    for stops_while_lost in [false, true, false] {
        let owner = engine.pool.new_owner();
        let (script, texture) = (engine.pool.owned_by(owner), engine.managed(skin));
        let adoptee = Adoptee { texture: &texture, name: "BODY.01", palette: None };
        let adopted = adopt(&mut engine.pool, &script, &adoptee, LoadOptions::default()).unwrap();
        script.replace_all(&models, adopted).unwrap();
        script.include(script.add_rule(7, RuleOptions::default()).unwrap(), "body.??", None).unwrap();
        for handle in [bodies[0], bodies[1], adopted] {
            engine.pool.wait(handle, Detail::Full).unwrap();
            engine.device.assert_shows(&engine.pool, handle, &skin);
            assert_eq!(engine.pool.matches(handle, None, 0).base, Some(7));
        }
        if stops_while_lost {
            engine.pool.device_lost();
        }
        engine.pool.release_owner(owner);
        engine.reset();
        engine.pool.wait(bodies[1], Detail::Full).unwrap();
        engine.device.assert_shows(&engine.pool, bodies[1], &original);
        assert_eq!(engine.pool.stats().textures, 2);
    }
}

#[test]
fn what_cannot_be_adopted_is_left_as_it_was_with_the_reason() {
    let (mut engine, fixture) = (Engine::new(), Fixture::new(1, 128, 128, Format::Rgba8));
    for (how, bytes, reason) in [
        ((D3DFMT_V8U8, 0, D3DPOOL_MANAGED), 2, "body.01.adopted: Direct3D format 60 is not supported"),
        ((D3DFMT_A8R8G8B8, 0, D3DPOOL_DEFAULT), 4, "it cannot be locked"),
        ((D3DFMT_P8, 0, D3DPOOL_SCRATCH), 1, "no palette was given"),
    ] {
        let texture = engine.make(fixture.levels(1), how, |_, _| vec![0; 128 * 128 * bytes]);
        let message = engine.adopt(&texture, None).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
    let texture = engine.managed(fixture);
    engine.device.strict.fail_after(0, u32::MAX, OUT_OF_VIDEO_MEMORY);
    assert!(
        matches!(engine.adopt(&texture, None), Err(Error::OutOfMemory))
            && engine.device.strict.evictions.get() > 0
    );
    assert_eq!(engine.device.real.sample(&texture, Kind::Flat, 0, 0).unwrap().1, fixture.picture(0, 0).rgba);
    engine.pool.next_frame().unwrap();
    assert_eq!(engine.pool.stats().textures, 0);
}
