//! What is drawn, and how much detail that takes. Each level of a fixture is other noise, so a wrong one shows.

use base64::prelude::*;
use bevy::camera::Viewport;
use bevy::camera::visibility::RenderLayers;
use bevy::diagnostic::DiagnosticsStore;
use bevy::image::{ImageLoaderSettings, ImageSampler, ImageSamplerDescriptor};
use bevy::light::Skybox;
use bevy::math::Affine2;
use bevy::render::error_handler::{RenderErrorHandler, RenderErrorPolicy};
use bevy::render::render_resource::{TextureViewDescriptor, TextureViewDimension};
use bevy::render::renderer::RenderDevice;
use texpool::Format;
use texpool_bevy::TextureBudget;
use texpool_testkit::Fixture;
use texpool_testkit::scene::{Artwork, Panel, glb, street};

use super::*;

fn noise(assets: &Folder, seed: u32) -> String {
    let name = format!("noise {seed}.dds");
    assets.write(&name, &Fixture::new(seed, 1024, 1024, Format::Bc1).dds());
    name
}

fn spawn_scene(app: &mut Headless, file: &'static str) -> UntypedHandle {
    let scene = app.server().load(GltfAssetLabel::Scene(0).from_asset(file));
    app.world().spawn(WorldAssetRoot(scene.clone()));
    scene.untyped()
}

#[test]
fn a_gltf_scene_looks_the_same_with_only_the_detail_that_is_seen() {
    let assets = Folder::new();
    // Stock Bevy makes no mips, so the PNGs are drawn larger than they are.
    let [inside, inline, outside] = [1, 2, 3]
        .map(|seed| Picture::from_fn(23, 17, |x, y| [x as u8 * 11, y as u8 * 15, seed * 80, 255]).png());
    assets.write("outside.png", &outside);
    let inline = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(inline));
    let near = [Artwork::Inside(inside), Artwork::At(inline), Artwork::At("outside.png".into())]
        .into_iter()
        .zip([-1.0, 0.0, 1.0]);
    let mut panels = street((0..24).map(|seed| Artwork::At(noise(&assets, seed).replace(' ', "%20"))));
    panels.extend(near.map(|(image, x)| Panel { image, centre: [x, 2.0, 9.0], side: 0.9, turn: 0.0 }));
    assets.write("street.glb", &glb(panels));

    let mut apps = pair_with(&assets, true, |_| {});
    let cameras = apps.each_mut().map(|app| {
        let (camera, scene) =
            (app.camera(Transform::from_xyz(0.0, 3.0, 14.0)), spawn_scene(app, "street.glb"));
        app.settle(&[scene]);
        camera
    });
    assert_alike(&mut apps, "street");
    for path in ["street.glb#Texture24", "street.glb#Texture25", "outside.png", "noise 23.dds"] {
        let [stock, pooled] = apps.each_ref().map(|app| app.image(&app.load(path)).clone());
        assert!(stock.data.is_some() && pooled.data.is_none(), "{path}");
        let facts = |image: Image| {
            (
                image.size(),
                image.texture_descriptor.format,
                image.texture_descriptor.mip_level_count,
                image.sampler,
            )
        };
        assert_eq!(facts(pooled), facts(stock), "{path}");
    }
    // It is 4 wide at a depth of about 33, which is 28 pixels.
    let last = apps[1].load("noise 23.dds");
    assert_eq!(apps[1].resident(&last), Some(4));

    for (app, camera) in apps.iter_mut().zip(cameras) {
        app.world()
            .entity_mut(camera)
            .insert(Transform::from_xyz(4.0, 6.0, -20.0).looking_at(Vec3::new(6.0, 6.0, -21.0), Vec3::Y));
        app.settle(&[]);
    }
    assert_alike(&mut apps, "street, close");
    assert!(apps[1].resident(&last) <= Some(1));
}

#[test]
fn tiling_layers_and_every_active_camera_count() {
    let assets = Folder::new();
    let names = [0, 1, 2, 3].map(|seed| noise(&assets, seed));
    let mut apps = pair(&assets);
    let [_, images] = apps.each_mut().map(|app| {
        let repeat = |settings: &mut ImageLoaderSettings| {
            let mut sampler = ImageSamplerDescriptor::linear();
            sampler.set_address_mode(bevy::image::ImageAddressMode::Repeat);
            settings.sampler = ImageSampler::Descriptor(sampler);
        };
        let images = names.clone().map(|name| app.server().load_builder().with_settings(repeat).load(name));
        let scaled = |image, scale| StandardMaterial {
            uv_transform: Affine2::from_scale(Vec2::splat(scale)),
            ..unlit(image)
        };
        app.panel(scaled(&images[0], 4.0), [-0.5, 0.5, -2.5]);
        app.panel(scaled(&images[1], 0.125), [0.5, 0.5, -2.5]);
        for (image, layer) in [(&images[2], 1), (&images[3], 2)] {
            let panel = app.panel(unlit(image), [0.0, 0.0, -2.5]);
            app.world().entity_mut(panel).insert(RenderLayers::layer(layer));
        }
        app.camera(Transform::IDENTITY);
        for layer in [1, 2] {
            let viewport = Some(Viewport {
                physical_position: UVec2::new(0, SIDE / 2),
                physical_size: UVec2::splat(SIDE / 2),
                ..default()
            });
            let settings = Camera {
                order: layer as isize,
                is_active: layer == 1,
                viewport,
                clear_color: ClearColorConfig::None,
                ..default()
            };
            let flat = OrthographicProjection { scale: 1.0 / 400.0, ..OrthographicProjection::default_3d() };
            let camera = app.camera(Transform::IDENTITY);
            app.world().entity_mut(camera).insert((
                settings,
                Projection::from(flat),
                RenderLayers::layer(layer),
            ));
        }
        app.settle_on(&images);
        images
    });
    assert_alike(&mut apps, "cameras");
    // A side is 93 pixels, so a repeat is 23 and 742. The flat camera makes it 400. Level 4 is the tail.
    assert_eq!(images.map(|image| apps[1].resident(&image)), [4, 0, 1, 4].map(Some));
}

#[test]
fn sprites_ui_and_skyboxes_stay_whole_beside_a_far_mesh() {
    let assets = Folder::new();
    // Sharp enough that a made mip would show.
    let sharp = |seed, height| Fixture::new(seed, 256, height, Format::Rgba8).picture(0, 0).png();
    for (name, bytes) in [
        ("sprite.png", sharp(1, 256)),
        ("ui.png", sharp(2, 128)),
        ("late.png", sharp(3, 256)),
        ("stack.png", sharp(4, 6 * 256)),
    ] {
        assets.write(name, &bytes);
    }
    assets.write("sky.dds", &Fixture::new(5, 256, 256, Format::Bc1).cube().dds());
    let mut apps = pair(&assets);
    let parts = apps.each_mut().map(|app| {
        let images = ["sprite.png", "ui.png", "late.png", "sky.dds", "stack.png"].map(|name| app.load(name));
        // They are behind the camera.
        images[..3].iter().for_each(|image| _ = app.panel(unlit(image), [0.0, 0.0, 50.0]));
        let (camera, flat) = (app.camera(Transform::IDENTITY), app.camera(Transform::IDENTITY));
        app.world().entity_mut(camera).insert(Skybox {
            image: Some(images[3].clone()),
            brightness: 1000.0,
            ..default()
        });
        let over = Camera { order: 1, clear_color: ClearColorConfig::None, ..default() };
        let projection = Projection::from(OrthographicProjection::default_2d());
        let graph = bevy::render::camera::CameraRenderGraph::new(bevy::core_pipeline::Core2d);
        app.world().entity_mut(flat).remove::<Camera3d>().insert((Camera2d, over, projection, graph));
        app.world().spawn((
            Sprite::from_image(images[0].clone()),
            Transform::from_xyz(50.0, 0.0, 0.0).with_scale(Vec3::splat(0.3)),
        ));
        app.world().spawn((
            ImageNode::new(images[1].clone()),
            Node { width: px(80), ..default() },
            UiTargetCamera(flat),
        ));
        app.settle_on(&images);
        (images, camera)
    });
    assert_alike(&mut apps, "whole");
    assert_eq!([0, 1, 2, 3].map(|index| apps[1].resident(&parts[1].0[index])), [0, 0, 2, 0].map(Some));
    assert!(parts[1].0.iter().all(|image| apps[1].image(image).data.is_none()));

    for (app, (images, camera)) in apps.iter_mut().zip(&parts) {
        app.world().spawn((Sprite::from_image(images[2].clone()), Transform::from_xyz(-170.0, -170.0, 0.0)));
        // As Bevy's example of a skybox does.
        let mut all = app.world().resource_mut::<Assets<Image>>();
        let mut stack = all.get_mut(&images[4]).unwrap();
        stack.reinterpret_stacked_2d_as_array(6).unwrap();
        stack.texture_view_descriptor =
            Some(TextureViewDescriptor { dimension: Some(TextureViewDimension::Cube), ..default() });
        drop(stack);
        app.world().get_mut::<Skybox>(*camera).unwrap().image = Some(images[4].clone());
        app.settle(&[]);
    }
    assert_alike(&mut apps, "whole, later");
}

#[test]
fn the_budget_is_a_resource_and_all_comes_back_on_a_new_device() {
    let assets = Folder::new();
    let names = [0, 1, 2, 3].map(|seed| noise(&assets, seed));
    let mut apps = pair_with(&assets, false, |app| {
        app.insert_resource(RenderErrorHandler(|error, _, _| {
            assert_eq!(error.ty, bevy::render::error_handler::ErrorType::DeviceLost, "{}", error.description);
            RenderErrorPolicy::Recover(default())
        }));
    });
    let [_, images] = apps.each_mut().map(|app| {
        let images = names.clone().map(|name| app.load(&name));
        for (image, [x, y]) in images.iter().zip([[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]]) {
            app.panel(unlit(image), [x, y, -0.25]);
        }
        app.camera(Transform::IDENTITY);
        app.settle_on(&images);
        images
    });
    let figure = |app: &Headless, path| {
        app.app.world().resource::<DiagnosticsStore>().get(&path).unwrap().value().unwrap()
    };
    let sharp = assert_alike(&mut apps, "ample");
    // Four of 1024x1024, at half a byte a texel and a third more for mips.
    assert!((2.66..2.8).contains(&figure(&apps[1], TexpoolPlugin::DEVICE_MIB)));

    let pooled = &mut apps[1];
    pooled.world().insert_resource(TextureBudget(1 << 20));
    pooled.settle(&[]);
    assert!(
        figure(pooled, TexpoolPlugin::DEVICE_MIB) <= 1.0
            && figure(pooled, TexpoolPlugin::SHORT_OF_BUDGET) >= 3.0
    );
    assert!(pooled.screenshot().psnr(&sharp) < 20.0);

    pooled.world().insert_resource(TextureBudget(64 << 20));
    pooled.settle(&[]);
    let old = pooled.world().resource::<RenderDevice>().clone();
    let uploaded = pooled.texpool().pool().stats().bytes_uploaded;
    old.wgpu_device().destroy();
    // Bevy hears of it here, and would not survive a frame before that.
    _ = old.poll(bevy::render::render_resource::PollType::wait_indefinitely());
    pooled.run_until(|app| app.texpool().pool().stats().bytes_uploaded > uploaded + (2 << 20));
    pooled.settle(&[]);
    assert!(images.iter().all(|image| pooled.image(image).data.is_none()));
    assert_alike(&mut apps, "recovered");
}
