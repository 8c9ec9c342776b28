//! Asset loaders that put images into the pool, and give Bevy only their descriptions.

mod dictionary;
mod files;
mod glb;
mod gltf;
mod image;
mod intake;
mod ticket;

use std::sync::{Arc, Weak};

use async_lock::OnceCell;
use bevy::asset::AssetPath;
use bevy::asset::processor::AssetProcessor;
use bevy::gltf::{GltfLoader, GltfPlugin};
use bevy::image::ImageLoader;
use bevy::prelude::*;
use texpool::Catalog;

use dictionary::DictionaryLoader;
pub use dictionary::TextureDictionary;
use gltf::PooledGltfLoader;
use image::PooledImageLoader;
pub use intake::Intake;
pub use ticket::{FRESH, Ticket};

/// Those that Bevy reads only with a feature, and files as people really name them.
const IMAGE_EXTENSIONS: [&str; 14] =
    ["png", "jpg", "jpeg", "dds", "ktx2", "tga", "bmp", "PNG", "JPG", "JPEG", "DDS", "KTX2", "TGA", "BMP"];

/// How a loader reaches the pool, which is made after it. The server owns the loaders and the intake has the
/// server, so this is weak.
#[derive(Resource, Clone, Default)]
struct Link(Arc<OnceCell<Weak<Intake>>>);

impl Link {
    async fn intake(&self) -> Result<Arc<Intake>> {
        Ok(self.0.wait().await.upgrade().ok_or("the app has ended")?)
    }
}

/// Takes the places that Bevy has reserved for its own loaders, by going under their names.
pub fn take_over(app: &mut App) {
    let link = Link::default();
    // Each of Bevy's then gets a place with no extensions, so that it is no duplicate.
    app.register_asset_loader(PooledImageLoader { link: link.clone(), extensions: Vec::new() })
        .preregister_asset_loader::<ImageLoader>(&[]);
    if app.is_plugin_added::<GltfPlugin>() {
        app.register_asset_loader(PooledGltfLoader { link: link.clone() })
            .preregister_asset_loader::<GltfLoader>(&[]);
    }
    app.init_asset::<TextureDictionary>().register_asset_loader(DictionaryLoader { link: link.clone() });
    app.insert_resource(link);
}

/// Lets the loads begin.
pub fn begin(app: &mut App, catalog: Catalog, leave_alone: fn(&AssetPath) -> bool) -> Arc<Intake> {
    let link = app.world_mut().remove_resource::<Link>().expect("the loaders were registered");
    // A `.meta` file finds the last loader of its name. A processor does too, and needs the texels.
    if !app.world().contains_resource::<AssetProcessor>() {
        let extensions =
            IMAGE_EXTENSIONS.into_iter().filter(|new| !ImageLoader::SUPPORTED_FILE_EXTENSIONS.contains(new));
        app.register_asset_loader(PooledImageLoader { link: link.clone(), extensions: extensions.collect() });
        if app.is_plugin_added::<GltfPlugin>() {
            app.register_asset_loader(PooledGltfLoader { link: link.clone() });
        }
    }
    let intake = Arc::new(Intake::new(app, catalog, leave_alone));
    _ = link.0.set_blocking(Arc::downgrade(&intake));
    intake
}

/// Gives a loader the name of the one of Bevy's that it stands in for.
macro_rules! named_as {
    ($ours:ty, $bevys:ty) => {
        impl TypePath for $ours {
            fn type_path() -> &'static str {
                <$bevys>::type_path()
            }

            fn short_type_path() -> &'static str {
                <$bevys>::short_type_path()
            }
        }
    };
}

named_as!(PooledImageLoader, ImageLoader);
named_as!(PooledGltfLoader, GltfLoader);
