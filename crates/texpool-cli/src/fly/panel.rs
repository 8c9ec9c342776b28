//! The inspector beside the scene, and what the pointer does in both.

use std::path::Path;

use egui::epaint::{ClippedPrimitive, ImageDelta, TextureAtlas};
use egui::{Color32, Pos2, Sense, Shape, TextureId, TexturesDelta, Ui};
use glam::Vec2;
use texpool_egui::Inspector;
use winit::event::WindowEvent;

use super::camera::Camera;
use super::face::Face;
use super::flight::Flight;
use super::window::Surface;
use super::{HEIGHT, Renderer, WIDTH};
use crate::output::note;

/// In points.
const PANEL_WIDTH: f32 = 480.0;
const OUTLINE: (f32, Color32) = (2.0, Color32::from_rgb(255, 140, 0));
const MAX_OUTLINES: usize = 16;
const PICTURE: Vec2 = Vec2::new(WIDTH as f32, HEIGHT as f32);

/// What a renderer paints over the picture, in the window only.
#[derive(Default)]
pub struct Overlay {
    pub primitives: Vec<ClippedPrimitive>,
    pub textures: TexturesDelta,
    pub pixels_per_point: f32,
}

pub struct Panel {
    pub inspector: Inspector,
    pub is_shown: bool,
    pub overlay: Overlay,
    /// How far the scene has been dragged, in pixels of the picture.
    pub dragged: Vec2,
    window: Surface,
    state: egui_winit::State,
}

impl Panel {
    pub fn new(window: Surface) -> Self {
        let (context, scale) = (egui::Context::default(), window.scale_factor() as f32);
        Self {
            inspector: Inspector::default(),
            is_shown: true,
            overlay: Overlay::default(),
            dragged: Vec2::ZERO,
            state: egui_winit::State::new(
                context,
                egui::ViewportId::ROOT,
                &window,
                Some(scale),
                window.theme(),
                None,
            ),
            window,
        }
    }

    /// Returns whether the event is the panel's alone, as keys are while text is typed.
    pub fn take(&mut self, event: &WindowEvent) -> bool {
        self.state.on_window_event(&self.window, event).consumed
    }

    /// Makes the overlay for a frame from `camera`. Clicks were made on what `shown` saw.
    pub fn run<R: Renderer>(&mut self, flight: &mut Flight<R>, shown: &Camera, camera: &Camera) {
        let (input, context) = (self.state.take_egui_input(&self.window), self.state.egui_ctx().clone());
        for path in input.dropped_files.iter().filter_map(|file| file.path.as_deref()) {
            self.drop_file(flight, path);
        }
        let output = context.run_ui(input, |ui| {
            if self.is_shown && R::PAINTS_OVERLAY {
                let panel = egui::Panel::right("inspector").default_size(PANEL_WIDTH);
                panel.show_inside(ui, |ui| {
                    ui.add_space(ui.spacing().item_spacing.y);
                    self.inspector.ui(ui, &mut flight.pool)
                });
            }
            self.scene(ui, flight, shown, camera);
        });
        self.state.handle_platform_output(&self.window, output.platform_output);
        self.overlay = Overlay {
            primitives: context.tessellate(output.shapes, output.pixels_per_point),
            textures: output.textures_delta,
            pixels_per_point: output.pixels_per_point,
        };
    }

    /// For a new device. Thumbnails are made again by themselves.
    pub fn resend_fonts(&mut self) {
        let (atlas, changes) =
            (self.state.egui_ctx().fonts(|fonts| fonts.image()), &mut self.overlay.textures.set);
        changes.retain(|(id, _)| *id != TextureId::default());
        changes.push((TextureId::default(), ImageDelta::full(atlas, TextureAtlas::texture_options())));
    }

    fn drop_file<R: Renderer>(&mut self, flight: &Flight<R>, path: &Path) {
        match self.inspector.drop_file(&flight.pool, path) {
            Ok(count) => {
                note(format_args!("Laid {} over {count} of the textures.", crate::output::printable(path)))
            }
            Err(error) => note(format_args!("Not laid: {error}")),
        }
    }

    fn scene<R: Renderer>(&mut self, ui: &mut Ui, flight: &Flight<R>, shown: &Camera, camera: &Camera) {
        // The picture is stretched over the whole window, and the panel covers part of it.
        let window = ui.ctx().viewport_rect().size();
        let scale = PICTURE / Vec2::new(window.x, window.y).max(Vec2::ONE);
        let (response, painter) = ui.allocate_painter(ui.available_size(), Sense::CLICK | Sense::DRAG);
        self.dragged += Vec2::from(<[f32; 2]>::from(response.drag_delta())) * scale;
        if let Some(Pos2 { x, y }) = response.interact_pointer_pos().filter(|_| response.clicked()) {
            let faces = flight.city.faces(shown);
            self.inspector.picked = Face::at(&faces, Vec2::new(x, y) * scale).and_then(Face::handle);
            self.inspector.picked.and_then(|handle| flight.pool.explain(handle)).inspect(|found| note(found));
        }
        if let Some(picked) = self.inspector.picked {
            let faces = flight.city.faces(camera);
            let nearest = faces.iter().filter(|face| face.handle() == Some(picked)).take(MAX_OUTLINES);
            for face in nearest.filter(|face| face.shows_among(&faces)) {
                let corners = face.outline.iter().map(|&corner| (corner / scale).to_array().into());
                painter.add(Shape::closed_line(corners.collect(), OUTLINE));
            }
        }
    }
}
