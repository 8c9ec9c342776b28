//! What an app is told of its images, and what it may do with them.

use std::path::Path;

use bevy::asset::io::file::FileAssetReader;
use bevy::asset::io::{
    AssetReader, AssetReaderError, AssetReaderFuture, AssetSourceBuilder, PathStream, Reader, VecReader,
};
use bevy::asset::{LoadState, RenderAssetUsages};
use bevy::image::{ImageAddressMode, ImageLoaderSettings, ImageSampler};
use bevy::render::render_resource::{TextureFormat, TextureUsages};
use texpool::Format;
use texpool_bevy::TextureDictionary;
use texpool_testkit::{Fixture, txd_of};

use super::*;

const LINEAR_META: &str = r#"(meta_format_version: "1.0", asset: Load(loader: "bevy_image::image_loader::ImageLoader",
    settings: (format: FromExtension, is_srgb: false, sampler: Default, asset_usage: RenderAssetUsages("MAIN_WORLD | RENDER_WORLD"))))"#;

fn failure(app: &mut Headless, path: &str) -> String {
    let image = app.load(path);
    app.run_until(|app| !app.server().load_state(&image).is_loading());
    let LoadState::Failed(error) = app.server().load_state(&image) else { panic!("{path} has loaded") };
    error.to_string()
}

#[test]
fn images_are_described_as_bevy_does_and_give_their_texels_back() {
    let (assets, picture) = (Folder::new(), Picture::waves(100, 60, 1));
    let files = [
        ("plain.png", picture.png()),
        ("UPPER.PNG", picture.png()),
        ("with meta.png", picture.png()),
        ("mips.dds", Fixture::new(1, 128, 64, Format::Bc3).dds()),
        ("bare.dds", Fixture::new(2, 64, 64, Format::Bc1).levels(1).dds()),
        ("cube.dds", Fixture::new(3, 16, 16, Format::Bc1).cube().dds()),
        ("array.ktx2", Fixture::new(4, 16, 16, Format::Rgba8).array(3).ktx2(false, &[])),
    ];
    files.iter().for_each(|(name, bytes)| _ = assets.write(name, bytes));
    assets.write("with meta.png.meta", LINEAR_META.as_bytes());
    assets.write("cut.png", &files[0].1[..files[0].1.len() / 2]);
    assets.write("words.png", b"These are not the texels that you are looking for.");

    let mut apps = pair(&assets);
    let [expected, found] = apps.each_mut().map(|app| {
        let images = files.each_ref().map(|(name, _)| app.load(name));
        app.settle_on(&images);
        for broken in ["cut.png", "words.png", "missing.png"] {
            assert!(failure(app, broken).contains(broken));
        }
        images
    });
    let [stock, pooled] = &mut apps;
    assert_eq!(pooled.image(&found[2]).texture_descriptor.format, TextureFormat::Rgba8Unorm);
    for (expected, found) in expected.iter().zip(&found) {
        assert!(pooled.image(found).data.is_none() && pooled.resident(found) == Some(0), "{found:?}");
        assert_eq!(pooled.image(found).size(), stock.image(expected).size());
        pooled.world().resource_mut::<Texpool>().keep_texels(found);
        pooled.frame();
        let mut expected = stock.image(expected).clone();
        let found = pooled.image(found);
        // Bevy keeps the order of this file's channels and layers, and says so.
        if expected.texture_descriptor.format == TextureFormat::Bgra8UnormSrgb {
            let fixture = Fixture::new(4, 16, 16, Format::Rgba8).array(3);
            let layer = |layer| (0..5).flat_map(move |level| fixture.picture(level, layer).rgba);
            (expected.data, expected.data_order) = (Some((0..3).flat_map(layer).collect()), default());
            expected.texture_descriptor.format = TextureFormat::Rgba8UnormSrgb;
        }
        assert_eq!(found.texture_descriptor, expected.texture_descriptor);
        assert!(*found == expected, "{:?}", found.texture_descriptor);
    }
    pooled.settle(&[]);
    assert_eq!(pooled.texpool().pool().stats().textures, 0);
}

#[test]
fn images_that_the_app_writes_or_reads_are_left_to_bevy() {
    let (assets, picture) = (Folder::new(), Picture::waves(64, 64, 1));
    let names = [
        "asked.png",
        "main.png",
        "maps height.png",
        "target.png",
        "written.png",
        "sampled.png",
        "dropped.png",
    ];
    names.iter().for_each(|name| _ = assets.write(name, &picture.png()));
    let mut app = App::new();
    let plugin = TexpoolPlugin { leave_alone: |path| path.to_string().starts_with("maps"), ..default() };
    app.add_plugins((headless::plugins(assets.path(), false), plugin));
    let mut app = Headless::start(app, SIDE, SIDE);

    let for_main = |settings: &mut ImageLoaderSettings| settings.asset_usage = RenderAssetUsages::MAIN_WORLD;
    let _main: Handle<Image> = app.server().load_builder().with_settings(for_main).load("main.png");
    let [asked, main, height, target, written, sampled, dropped] = names.map(|name| app.load(name));
    app.world().resource_mut::<Texpool>().keep_texels(&asked);
    for image in [&asked, &main, &height] {
        app.run_until(|app| app.server().is_loaded(image));
        assert_eq!(app.image(image).data.as_ref(), Some(&picture.rgba));
    }
    app.settle_on(&[target.clone(), written.clone(), sampled.clone(), dropped]);

    let mut images = app.world().resource_mut::<Assets<Image>>();
    images.get_mut(&target).unwrap().texture_descriptor.usage |= TextureUsages::RENDER_ATTACHMENT;
    images.get_mut(&written).unwrap().data = Some(vec![7; picture.rgba.len()]);
    images.get_mut(&sampled).unwrap().sampler = ImageSampler::nearest();
    app.settle(&[]);
    assert_eq!(app.image(&target).data.as_ref(), Some(&picture.rgba));
    assert_eq!(app.image(&written).data, Some(vec![7; picture.rgba.len()]));
    assert_eq!(app.image(&written).asset_usage, RenderAssetUsages::default());
    assert!(app.image(&sampled).data.is_none() && app.texpool().handle(&sampled).is_some());
    assert_eq!(app.texpool().pool().stats().textures, 1);
}

#[test]
fn dictionaries_load_by_label() {
    let assets = Folder::new();
    let [body, wheel] = [Fixture::new(1, 256, 256, Format::Bc1), Fixture::new(2, 128, 64, Format::Bc1)];
    assets.write("car.txd", &txd_of(&[("body", body), ("Wheel", wheel)]));
    assets.write("body.dds", &body.dds());
    assets.write("wheel.dds", &wheel.dds());
    let mut apps = pair(&assets);
    for (app, paths) in apps
        .iter_mut()
        .zip([["body.dds", "wheel.dds", "body.dds"], ["car.txd#body", "car.txd#wheel", "body.dds#body"]])
    {
        let images = paths.map(|path| app.load(path));
        for (image, x) in images.iter().zip([-1.0, 0.0, 1.0]) {
            // Away from the edges, where a dictionary's own sampler wraps.
            let uv_transform =
                bevy::math::Affine2::from_scale_angle_translation(Vec2::splat(0.5), 0.0, Vec2::splat(0.25));
            app.panel(StandardMaterial { uv_transform, ..unlit(image) }, [x, 0.0, -3.5]);
        }
        app.camera(Transform::IDENTITY);
        app.settle_on(&images);
    }
    assert_alike(&mut apps, "dictionary");

    let pooled = &mut apps[1];
    assert!(failure(pooled, "car.txd#roof").contains("Wheel"), "it lists the labels that there are");
    let car: Handle<TextureDictionary> = pooled.server().load("car.txd");
    pooled.settle(&[car.clone().untyped()]);
    let wheel =
        pooled.app.world().resource::<Assets<TextureDictionary>>().get(&car).unwrap().get("WHEEL").unwrap();
    let image = pooled.image(wheel);
    assert!(image.data.is_none() && image.size() == UVec2::new(128, 64));
    assert!(
        matches!(&image.sampler, ImageSampler::Descriptor(sampler) if sampler.address_mode_u == ImageAddressMode::Repeat)
    );
}

/// An app that also reads `assets` through `wrap`, as the source `name`.
fn start_with_source<R: AssetReader>(
    assets: &Folder,
    name: &'static str,
    wrap: fn(FileAssetReader) -> R,
    plugin: TexpoolPlugin,
) -> Headless {
    let (mut app, folder) = (App::new(), assets.path().to_owned());
    app.register_asset_source(
        name,
        AssetSourceBuilder::new(move || Box::new(wrap(FileAssetReader::new(&folder)))),
    );
    app.add_plugins((headless::plugins(assets.path(), false), plugin));
    Headless::start(app, SIDE, SIDE)
}

macro_rules! forward_all_but_read {
    () => {
        async fn read_meta<'a>(&'a self, path: &'a Path) -> Result<impl Reader + 'a, AssetReaderError> {
            self.0.read_meta(path).await
        }

        async fn read_directory<'a>(&'a self, path: &'a Path) -> Result<Box<PathStream>, AssetReaderError> {
            self.0.read_directory(path).await
        }

        async fn is_directory<'a>(&'a self, path: &'a Path) -> Result<bool, AssetReaderError> {
            self.0.is_directory(path).await
        }
    };
}

/// Its files have a sound header, and the rest inverted.
struct Scrambled(FileAssetReader);

const CLEAR_BYTES: usize = 148;

fn scramble(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.iter_mut().skip(CLEAR_BYTES).for_each(|byte| *byte = !*byte);
    bytes
}

impl AssetReader for Scrambled {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<impl Reader + 'a, AssetReaderError> {
        let mut bytes = Vec::new();
        self.0.read(path).await?.read_to_end(&mut bytes).await?;
        Ok(VecReader::new(scramble(bytes)))
    }

    forward_all_but_read!();
}

#[test]
fn a_source_that_is_not_plain_files_is_read_through_and_spilled() {
    let (assets, fixture) = (Folder::new(), Fixture::new(1, 256, 256, Format::Bc1).levels(1));
    assets.write("secret.dds", &scramble(fixture.dds()));
    let mut app = start_with_source(&assets, "vault", Scrambled, TexpoolPlugin::default());

    let plain = app.load("secret.dds");
    app.settle_on(std::slice::from_ref(&plain));
    assert_eq!(
        app.texpool().info(app.texpool().handle(&plain).unwrap()).unwrap().path,
        assets.path().join("secret.dds")
    );
    let secret = app.load("vault://secret.dds");
    app.settle_on(std::slice::from_ref(&secret));
    assert!(
        app.image(&secret).data.is_none()
            && app.texpool().pool().stats().spilled_bytes >= fixture.shape.bytes()
    );
    app.world().resource_mut::<Texpool>().keep_texels(&secret);
    app.frame();
    assert_eq!(app.image(&secret).data, Some(fixture.stored(0, 0)));
}

/// Gives `skin.dds` for `wall.dds`.
struct Skinned(FileAssetReader);

impl AssetReader for Skinned {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<impl Reader + 'a, AssetReaderError> {
        self.0.read(if path == "wall.dds" { Path::new("skin.dds") } else { path }).await
    }

    forward_all_but_read!();
}

#[test]
fn a_source_that_gives_another_file_of_the_same_size_shows_that_file() {
    let (assets, [wall, skin]) =
        (Folder::new(), [1, 2].map(|seed| Fixture::new(seed, 64, 64, Format::Bc1).levels(1)));
    assets.write("wall.dds", &wall.dds());
    assets.write("skin.dds", &skin.dds());
    let mut app = start_with_source(&assets, "mod", Skinned, TexpoolPlugin::default());
    let image = app.load("mod://wall.dds");
    app.settle_on(std::slice::from_ref(&image));
    app.world().resource_mut::<Texpool>().keep_texels(&image);
    app.frame();
    assert!(app.image(&image).data == Some(skin.stored(0, 0)));
}

/// Gives `large.dds` for `wall.dds`, and is in all else like a plain folder, down to its futures.
struct Upgraded(FileAssetReader);

impl AssetReader for Upgraded {
    fn read<'a>(&'a self, path: &'a Path) -> impl AssetReaderFuture<Value: Reader + 'a> {
        self.0.read(if path == "wall.dds" { Path::new("large.dds") } else { path })
    }

    forward_all_but_read!();
}

#[test]
fn an_image_is_the_file_that_its_source_gives_and_follows_an_edit_that_the_pool_saw_first() {
    let (assets, dds) = (Folder::new(), |side| Fixture::new(side, side, side, Format::Bc1).dds());
    assets.write("wall.dds", &dds(128));
    assets.write("large.dds", &dds(256));
    let mut plugin = TexpoolPlugin::default();
    plugin.config.watch_files = true;
    let mut app = start_with_source(&assets, "mod", Upgraded, plugin);
    let [plain, upgraded] = ["wall.dds", "mod://wall.dds"].map(|path| app.load(path));
    app.settle_on(&[plain.clone(), upgraded.clone()]);
    assert_eq!([&plain, &upgraded].map(|image| app.image(image).width()), [128, 256]);

    let handle = app.texpool().handle(&plain).unwrap();
    assets.edit("wall.dds", &dds(512));
    app.run_until(|app| app.texpool().info(handle).is_some_and(|info| info.shape.width == 512));
    app.server().reload("wall.dds");
    app.run_until(|app| app.image(&plain).width() == 512);
    app.settle(&[]);
    assert_eq!(app.resident(&plain), Some(0));
}
