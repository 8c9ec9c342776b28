//! An [egui] panel that shows what a [`Pool`] is doing: its budget, its memory over time, the heap's map,
//! its textures, and why each is not sharper.
//!
//! ```
//! # use texpool::{Config, Heap, Pool};
//! # let mut pool = Pool::new(Heap::new(1 << 20)?, Config::default())?;
//! # let (context, input) = (egui::Context::default(), egui::RawInput::default());
//! let mut inspector = texpool_egui::Inspector::default();
//!
//! // In each frame:
//! let output = context.run_ui(input, |ui| {
//!     egui::Panel::right("texpool").default_size(480.0).show_inside(ui, |ui| inspector.ui(ui, &mut pool));
//! });
//! let update = pool.next_frame()?;
//! inspector.observe(&pool, &update);
//!
//! // When the user clicks in the scene, or drops a file on the window:
//! # let (texture_under_the_pointer, dropped) = (None, None::<std::path::PathBuf>);
//! inspector.picked = texture_under_the_pointer;
//! # if let Some(path) = dropped {
//! inspector.drop_file(&pool, &path)?;
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It makes only egui's own shapes and textures, so any painter can draw it. Thumbnails and the map need the
//! wgpu back end or the software heap, and the rest works with every back end.

mod budget;
mod explanation;
mod history;
mod list;
mod map;
mod refresh;
mod replacements;
mod thumbnails;
mod words;

use std::path::Path;
use std::time::Instant;

use egui::{CollapsingHeader, Ui};
use texpool::{Backend, Catalog, Handle, Pool, Update};

use history::History;
use list::List;
use map::MapView;
pub use replacements::DropError;
use replacements::Replacements;
use thumbnails::Thumbnails;

/// The panel, and what it remembers of one pool.
#[derive(Default)]
pub struct Inspector {
    /// The texture that is explained. A click in the list sets it, and so can a click in the host's scene.
    pub picked: Option<Handle>,
    history: History,
    map: MapView,
    list: List,
    thumbnails: Thumbnails,
    replacements: Replacements,
    /// Of what is below the list, in the last frame.
    footer_height: f32,
}

impl Inspector {
    /// Takes in a frame. Call it with each `Update`, whether or not the panel is shown.
    pub fn observe<B: Backend>(&mut self, pool: &Pool<B>, update: &Update) {
        let stats = pool.stats();
        self.history.add(Instant::now(), &stats);
        self.map.refresh.observe(&stats, update);
        self.list.refresh.observe(&stats, update);
        self.thumbnails.outdate(&update.changed);
        self.replacements.observe(&update.events);
    }

    /// Shows the panel in all the room that `ui` has. It looks best at 460 points wide or more.
    pub fn ui<B: Backend + 'static>(&mut self, ui: &mut Ui, pool: &mut Pool<B>) {
        self.picked.take_if(|&mut handle| !pool.is_loaded(handle));
        budget::ui(ui, pool);
        CollapsingHeader::new("Memory over time")
            .default_open(true)
            .show_unindented(ui, |ui| self.history.ui(ui));
        CollapsingHeader::new("Heap")
            .default_open(true)
            .show_unindented(ui, |ui| self.map.ui(ui, pool.backend()));
        ui.separator();
        self.list.ui(ui, pool, &mut self.thumbnails, &mut self.picked, self.footer_height);

        // Below the list, so that its rows stay where they are when one is clicked.
        let footer = ui.vertical(|ui| {
            ui.separator();
            if let Some(explanation) = self.picked.and_then(|handle| pool.explain(handle)) {
                explanation::ui(ui, pool, &explanation, &mut self.thumbnails, &mut self.picked);
            }
            self.replacements.ui(ui, pool);
        });
        self.footer_height = footer.response.rect.height() + ui.spacing().item_spacing.y;
        self.thumbnails.end_frame(ui.ctx(), pool);
    }

    /// Lays a file over the pool's textures, and lists it in the panel with a button that takes it off. Returns
    /// how many textures it covers. The panel shows an error too.
    ///
    /// Each of its textures goes over those of the same name and kind. If no name matches, a file of one texture
    /// goes over the [picked](Self::picked) one or, with none picked, over all of its kind. With
    /// [`watch_files`](texpool::Config::watch_files), saving the file again reloads it.
    pub fn drop_file(&mut self, catalog: &Catalog, path: &Path) -> Result<usize, DropError> {
        self.replacements.lay(catalog, path, self.picked)
    }
}
