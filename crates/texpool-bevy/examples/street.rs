//! A large glTF scene with a slider for the budget: `cargo run --release -p texpool-bevy --example street`.
//!
//! It generates a street with 512 MiB of textures, unless you name a file of your own.

use std::path::PathBuf;

use bevy::diagnostic::DiagnosticsStore;
use bevy::prelude::*;
use bevy::ui::RelativeCursorPosition;
use texpool_bevy::{TexpoolPlugin, TextureBudget};
use texpool_testkit::scene::{Artwork, glb, street};
use texpool_testkit::{Folder, Picture};

/// The slider runs from 1 MiB to 1 GiB.
const LEAST: f32 = 20.0;
const OCTAVES: f32 = 10.0;

#[derive(Component)]
struct Knob;

fn main() -> Result<AppExit> {
    let generated = Folder::new();
    let file =
        std::path::absolute(std::env::args_os().nth(1).map_or_else(|| generate(&generated), PathBuf::from))?;
    let (folder, name) = file.parent().zip(file.file_name()).ok_or("name a glTF file")?;
    let scene = GltfAssetLabel::Scene(0).from_asset(PathBuf::from(name));
    let spawn = move |mut commands: Commands, assets: Res<AssetServer>| {
        commands.spawn(WorldAssetRoot(assets.load(scene.clone())));
        commands.spawn((Camera3d::default(), AmbientLight { brightness: 1500.0, ..default() }));
    };
    Ok(App::new()
        .add_plugins(
            DefaultPlugins.set(AssetPlugin { file_path: folder.to_string_lossy().into(), ..default() }),
        )
        .add_plugins(TexpoolPlugin::default())
        .insert_resource(TextureBudget(64 << 20))
        .add_systems(Startup, (spawn, spawn_slider))
        .add_systems(Update, (walk, slide, show_figures))
        .run())
}

fn generate(folder: &Folder) -> PathBuf {
    let tiled = |seed: u32| {
        let waves = Picture::waves(256, 256, seed);
        let texel = |x: u32, y: u32| match x % 128 < 3 || y % 64 < 3 {
            true => [30, 30, 30, 255],
            false => waves.texels()[(y / 4 * 256 + x / 4) as usize],
        };
        Artwork::Inside(Picture::from_fn(1024, 1024, texel).png())
    };
    folder.write("street.glb", &glb(street((0..96).map(tiled))))
}

fn walk(time: Res<Time>, mut camera: Single<&mut Transform, With<Camera3d>>) {
    let angle = time.elapsed_secs() / 20.0;
    camera.translation = Vec3::new(0.0, 3.0, 45.0 * angle.cos() - 37.0);
    camera.rotation = Quat::from_rotation_y(0.5 * (9.0 * angle).sin());
}

fn spawn_slider(mut commands: Commands) {
    let track = Node { width: px(360), height: px(20), ..default() };
    let knob = (Knob, Node { height: percent(100), ..default() }, BackgroundColor(Color::WHITE));
    commands.spawn((
        Node {
            flex_direction: FlexDirection::Column,
            padding: px(12).all(),
            align_self: AlignSelf::Start,
            ..default()
        },
        BackgroundColor(Color::BLACK.with_alpha(0.8)),
        children![
            (
                Button,
                track,
                BackgroundColor(Color::srgb(0.3, 0.3, 0.3)),
                RelativeCursorPosition::default(),
                children![knob]
            ),
            Text::default()
        ],
    ));
}

fn slide(
    track: Single<(&Interaction, &RelativeCursorPosition)>,
    mut knob: Single<&mut Node, With<Knob>>,
    mut budget: ResMut<TextureBudget>,
) {
    if let (Interaction::Pressed, Some(cursor)) = (track.0, track.1.normalized) {
        budget.0 = (LEAST + OCTAVES * (cursor.x + 0.5).clamp(0.0, 1.0)).exp2() as u64;
    }
    knob.width = percent(((budget.0 as f32).log2() - LEAST) / OCTAVES * 100.0);
}

fn show_figures(diagnostics: Res<DiagnosticsStore>, budget: Res<TextureBudget>, mut text: Single<&mut Text>) {
    let figure = |path| diagnostics.get(&path).and_then(|figure| figure.value()).unwrap_or_default();
    text.0 = format!(
        "Budget: {} MiB\nOn the device: {:.0} MiB\nWanted: {:.0} MiB\nShort of budget: {} textures",
        budget.0 >> 20,
        figure(TexpoolPlugin::DEVICE_MIB),
        figure(TexpoolPlugin::WANTED_MIB),
        figure(TexpoolPlugin::SHORT_OF_BUDGET),
    );
}
