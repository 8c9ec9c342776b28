//! Runs the same app with and without the plugin, and compares what they draw and what they are told.

mod assets;
mod headless;
mod materials;
mod scenes;

use bevy::prelude::*;
use texpool_bevy::{Texpool, TexpoolPlugin};
use texpool_testkit::{Folder, Picture};

use headless::Headless;

const SIDE: u32 = 192;

/// `extend` runs once the plugins have been added.
fn start(assets: &Folder, is_pooled: bool, is_pipelined: bool, extend: &dyn Fn(&mut App)) -> Headless {
    let mut app = App::new();
    app.add_plugins(headless::plugins(assets.path(), is_pipelined));
    if is_pooled {
        app.add_plugins(TexpoolPlugin::default());
    }
    extend(&mut app);
    Headless::start(app, SIDE, SIDE)
}

/// Stock Bevy, and then Bevy with the plugin.
fn pair_with(assets: &Folder, is_pipelined: bool, extend: impl Fn(&mut App)) -> [Headless; 2] {
    [false, true].map(|is_pooled| start(assets, is_pooled, is_pipelined, &extend))
}

fn pair(assets: &Folder) -> [Headless; 2] {
    pair_with(assets, false, |_| {})
}

impl Headless {
    fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    fn texpool(&self) -> &Texpool {
        self.app.world().resource()
    }

    fn image(&self, handle: &Handle<Image>) -> &Image {
        self.app.world().resource::<Assets<Image>>().get(handle).expect("it has loaded")
    }

    fn residency(&self, image: &Handle<Image>) -> texpool::Residency {
        self.texpool().pool().residency(self.texpool().handle(image).expect("it is in the pool"))
    }

    fn resident(&self, image: &Handle<Image>) -> Option<u32> {
        self.residency(image).resident
    }

    fn load(&self, path: &str) -> Handle<Image> {
        self.server().load(path.to_owned())
    }

    fn settle_on(&mut self, images: &[Handle<Image>]) {
        self.settle(&images.iter().map(|image| image.clone().untyped()).collect::<Vec<_>>());
    }

    /// A square of side 1 that faces the camera.
    fn panel<M: Material>(&mut self, material: M, centre: [f32; 3]) -> Entity {
        let (mesh, material) =
            (self.world().add_asset::<Mesh>(Rectangle::default()), self.world().add_asset::<M>(material));
        self.world()
            .spawn((Mesh3d(mesh), MeshMaterial3d(material), Transform::from_translation(centre.into())))
            .id()
    }
}

fn unlit(image: &Handle<Image>) -> StandardMaterial {
    StandardMaterial { unlit: true, ..image.clone().into() }
}

/// Returns the plugin's picture. `TEXPOOL_KEEP_PICTURES` names a folder to save both in.
#[track_caller]
fn assert_alike([stock, pooled]: &mut [Headless; 2], name: &str) -> Picture {
    let (expected, found) = (stock.screenshot(), pooled.screenshot());
    if let Some(folder) = std::env::var_os("TEXPOOL_KEEP_PICTURES").map(std::path::PathBuf::from) {
        std::fs::write(folder.join(format!("{name}, stock.png")), expected.png()).unwrap();
        std::fs::write(folder.join(format!("{name}.png")), found.png()).unwrap();
    }
    let colours: std::collections::HashSet<_> = expected.texels().iter().collect();
    assert!(colours.len() > 100, "{name}: stock Bevy has drawn next to nothing");
    assert!(found.psnr(&expected) >= 45.0, "{name}: {:.1} dB", found.psnr(&expected));
    found
}
