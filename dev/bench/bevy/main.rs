//! One measurement of one Bevy app, printed as JSON. `texpool-bench` runs it.

#[path = "../../../crates/texpool-bevy/tests/bevy/headless.rs"]
mod headless;

use std::path::Path;
use std::time::{Duration, Instant};

use bevy::asset::RenderAssetUsages;
use bevy::gltf::GltfLoaderSettings;
use bevy::pbr::{PreparedMaterial, RenderMaterialInstances};
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::erased_render_asset::ErasedRenderAssets;
use serde_json::{Value, json};
use texpool::formats;
use texpool_bevy::TexpoolPlugin;

use headless::Headless;

fn main() -> Result {
    let launched = Instant::now();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [probe, variant, folder, rest @ ..] = &arguments[..] else { return Err("too few arguments".into()) };
    let (mut app, folder) = (App::new(), Path::new(folder));
    app.add_plugins(headless::plugins(folder, false));
    if variant == "texpool" {
        app.add_plugins(TexpoolPlugin::default());
    }
    let usage = if variant == "render" { RenderAssetUsages::RENDER_WORLD } else { default() };
    let (width, height) = if probe == "steady" { (320, 180) } else { (1280, 720) };
    let mut app = Headless::start(app, width, height);
    app.camera(Transform::from_xyz(0.0, 3.0, 8.0));
    let mut figures = match (probe.as_str(), rest) {
        ("launch", []) => {
            let (scene, _) = draw(&mut app, "street.glb", usage);
            let first = launched.elapsed();
            app.settle(&[scene]);
            json!({ "first": milliseconds(first) })
        }
        ("idle", []) => {
            draw(&mut app, "porch.glb", usage);
            json!({ "first": milliseconds(launched.elapsed()) })
        }
        ("level", []) => {
            // Shaders are compiled by then, as in a game that goes on to its next level.
            let (scene, _) = draw(&mut app, "porch.glb", usage);
            app.settle(&[scene]);
            let started = Instant::now();
            let (scene, mut longest) = draw(&mut app, "street.glb", usage);
            let (first, mut last) = (started.elapsed(), Instant::now());
            app.run_until(|app| {
                longest = longest.max(std::mem::replace(&mut last, Instant::now()).elapsed());
                app.app.world().get_resource().is_none_or(texpool_bevy::Texpool::is_settled)
            });
            app.settle(&[scene]);
            let settled = Instant::now();
            (0..10).for_each(|_| _ = app.frame());
            json!({ "first": milliseconds(first), "longest": milliseconds(longest), "usual": milliseconds(settled.elapsed() / 10) })
        }
        ("picture", [out]) => {
            let (scene, _) = draw(&mut app, "street.glb", usage);
            if variant != "texpool" {
                give_mips(&mut app, folder)?;
            }
            app.settle(&[scene]);
            std::fs::write(out, app.screenshot().png())?;
            json!({})
        }
        ("steady", []) => steady(&mut app, folder)?,
        _ => return Err(format!("there is no probe {arguments:?}").into()),
    };
    figures["rss"] =
        texpool_testkit::process::status_mib("VmHWM").ok_or("the peak memory is not known")?.into();
    println!("{figures}");
    Ok(())
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

/// Runs until a frame has drawn every mesh of a scene with its texture, and returns the longest frame too.
fn draw(app: &mut Headless, file: &'static str, usage: RenderAssetUsages) -> (UntypedHandle, Duration) {
    let settings = move |settings: &mut GltfLoaderSettings| settings.load_materials = usage;
    let scene =
        app.server().load_builder().with_settings(settings).load(GltfAssetLabel::Scene(0).from_asset(file));
    app.app.world_mut().spawn(WorldAssetRoot(scene.clone()));
    let meshes = |app: &Headless| {
        app.app.sub_app(RenderApp).world().resource::<RenderMaterialInstances>().instances.len()
    };
    let (before, mut longest, mut last) = (meshes(app), Duration::ZERO, Instant::now());
    app.run_until(|app| {
        longest = longest.max(std::mem::replace(&mut last, Instant::now()).elapsed());
        let render = app.app.sub_app(RenderApp).world();
        let prepared = render.resource::<ErasedRenderAssets<PreparedMaterial>>();
        let mut materials =
            render.resource::<RenderMaterialInstances>().instances.values().map(|mesh| mesh.asset_id);
        meshes(app) > before && materials.all(|material| prepared.get(material).is_some())
    });
    (scene.untyped(), longest)
}

/// Gives stock Bevy's images without mips the ones that the pool makes.
fn give_mips(app: &mut Headless, folder: &Path) -> Result {
    let server = app.server().clone();
    for (id, image) in app.app.world_mut().resource_mut::<Assets<Image>>().iter_mut() {
        let Some(path) = server.get_path(id).filter(|_| image.texture_descriptor.mip_level_count == 1) else {
            continue;
        };
        let source = texpool::open_source(&folder.join(path.path()))?;
        let header = formats::scan(&*source)?.remove(0).map_err(|refusal| refusal.error)?;
        let shape = header.plan(&default())?.shape;
        let mut levels = vec![Vec::new(); shape.levels as usize];
        formats::LevelReader::new(source, &header, &default(), 1..shape.levels, shape.format)?
            .for_each(|band, bytes| levels[band.level as usize].extend_from_slice(bytes))?;
        image.data.as_mut().ok_or("it has no texels")?.extend(levels.concat());
        image.texture_descriptor.mip_level_count = shape.levels;
    }
    app.frame();
    app.app.world_mut().resource_mut::<Assets<StandardMaterial>>().iter_mut().for_each(drop);
    Ok(())
}

/// 10,000 cubes in view, with 200 materials.
fn steady(app: &mut Headless, folder: &Path) -> Result<Value> {
    const FRAMES: u32 = 60;
    let (server, mut assets) = (app.server().clone(), Vec::new());
    for file in folder.read_dir()? {
        let image = server.load::<Image>(file?.file_name().to_string_lossy().into_owned());
        assets.push((app.app.world_mut().add_asset::<StandardMaterial>(image.clone()), image.untyped()));
    }
    let mesh = app.app.world_mut().add_asset::<Mesh>(Cuboid::from_length(0.3));
    for index in 0..10_000 {
        let place =
            Transform::from_xyz((index % 100) as f32 - 49.5, (index / 100) as f32 / 2.0 - 22.0, -65.0);
        app.app.world_mut().spawn((
            Mesh3d(mesh.clone()),
            MeshMaterial3d(assets[index % assets.len()].0.clone()),
            place,
        ));
    }
    app.settle(&assets.into_iter().map(|(_, image)| image).collect::<Vec<_>>());
    let started = cpu_time::ProcessTime::now();
    let mut updates: Vec<Duration> = (0..FRAMES).map(|_| app.frame()).collect();
    updates.sort();
    Ok(
        json!({ "cpu": milliseconds(started.elapsed() / FRAMES), "update": milliseconds(updates[updates.len() / 2]) }),
    )
}
