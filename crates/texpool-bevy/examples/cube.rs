//! A cube with a streamed texture: `cargo run -p texpool-bevy --example cube -- picture.png`.

use bevy::asset::UnapprovedPathMode;
use bevy::prelude::*;
use texpool_bevy::TexpoolPlugin;

fn main() -> AppExit {
    // Only so that the picture may be outside `assets`.
    let anywhere = AssetPlugin { unapproved_path_mode: UnapprovedPathMode::Allow, ..default() };
    App::new()
        .add_plugins(DefaultPlugins.set(anywhere))
        .add_plugins(TexpoolPlugin::default())
        .add_systems(Startup, setup)
        .run()
}

fn setup(mut commands: Commands, assets: Res<AssetServer>) -> Result {
    let picture = std::path::absolute(std::env::args_os().nth(1).ok_or("name a picture")?)?;
    let material = assets.add(StandardMaterial::from(assets.load::<Image>(picture)));
    commands.spawn((Mesh3d(assets.add(Cuboid::default().into())), MeshMaterial3d(material)));
    commands.spawn((
        DirectionalLight::default(),
        Transform::from_xyz(1.0, 3.0, 2.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    commands.spawn((Camera3d::default(), Transform::from_xyz(1.2, 1.0, 1.8).looking_at(Vec3::ZERO, Vec3::Y)));
    Ok(())
}
