//! Texture streaming for Bevy, in one line.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use texpool_bevy::TexpoolPlugin;
//!
//! App::new().add_plugins((DefaultPlugins, TexpoolPlugin::default())).run();
//! ```
//!
//! Images that the `AssetServer` loads, those inside glTF files too, then keep no texels in memory, and
//! stream under the [`TextureBudget`]. [`Texpool`] has the exceptions that an app can ask for.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
mod guide {}

mod demand;
mod density;
mod figures;
mod holders;
mod images;
mod loading;
mod materials;
mod rebinding;
mod render;
mod resource;
mod roles;
mod views;

use bevy::asset::AssetPath;
use bevy::prelude::*;
use bevy::render::RenderApp;
use bevy::render::renderer::{RenderDevice, RenderQueue};
pub use texpool;
use texpool::{Config, Pool};

pub use figures::TextureBudget;
pub use loading::TextureDictionary;
pub use materials::{StreamMaterialExt, StreamedMaterial, UvImage};
pub use resource::Texpool;

/// Streams an app's images. Add it after `DefaultPlugins`.
#[derive(Clone, Debug)]
pub struct TexpoolPlugin {
    /// The pool's settings. A [`TextureBudget`] that the app has inserted goes before the budget here.
    pub config: Config,
    /// Says which images and glTF files are left to Bevy, and so keep their texels. By default none is.
    pub leave_alone: fn(&AssetPath) -> bool,
}

impl Default for TexpoolPlugin {
    fn default() -> Self {
        Self { config: Config::default(), leave_alone: |_| false }
    }
}

/// The steps in `Last`, when transforms, visibility and asset events are all up to date.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Index,
    Review,
    Demand,
}

impl Plugin for TexpoolPlugin {
    fn build(&self, app: &mut App) {
        assert!(app.world().contains_resource::<AssetServer>(), "add TexpoolPlugin after DefaultPlugins");
        // Without a renderer there is nowhere to stream to.
        if app.get_sub_app(RenderApp).is_none() {
            return;
        }
        loading::take_over(app);
        if !app.world().contains_resource::<TextureBudget>() {
            app.insert_resource(TextureBudget(self.config.budget));
        }
        app.init_resource::<materials::Users>()
            .configure_sets(Last, (Step::Index, Step::Review, Step::Demand).chain())
            .add_plugins((density::plugin, figures::plugin, holders::plugin, images::plugin, render::plugin))
            .stream_material::<StandardMaterial>();
    }

    fn finish(&self, app: &mut App) {
        let Some(render) = app.get_sub_app(RenderApp).map(SubApp::world) else { return };
        let backend = render::backend(render.resource::<RenderDevice>(), render.resource::<RenderQueue>());
        let mut config = self.config.clone();
        config.budget = app.world().resource::<TextureBudget>().0;
        let pool = Pool::new(backend, config).unwrap_or_else(|error| panic!("texpool cannot start: {error}"));
        let intake = loading::begin(app, pool.catalog(), self.leave_alone);
        app.insert_resource(Texpool::new(pool, intake));
    }
}
