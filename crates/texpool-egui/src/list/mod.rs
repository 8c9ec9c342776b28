//! The list of textures. Only the rows in view are drawn, and their figures are always current.

mod survey;

use egui::{
    Align2, Color32, Rangef, Rect, ScrollArea, Sense, Shape, TextEdit, TextStyle, Ui, WidgetInfo, WidgetType,
    vec2,
};
use texpool::{Backend, Handle, Pool, Reason};

use crate::refresh::Refresh;
use crate::thumbnails::Thumbnails;
use crate::words;
use survey::{Column, Query, Survey};

const ROW_HEIGHT: f32 = 28.0;
const LEAST_ROWS: f32 = 3.0;
const GAP: f32 = 6.0;
/// With their widths. The name has what the others leave.
const COLUMNS: [(Column, &str, f32); 5] = [
    (Column::Name, "Name", 0.0),
    (Column::Size, "Size", 74.0),
    (Column::Resident, "Resident", 74.0),
    (Column::Memory, "Memory", 66.0),
    (Column::Limit, "Limit", 122.0),
];

#[derive(Default)]
pub struct List {
    pub refresh: Refresh,
    query: Query,
    survey: Option<Survey>,
    rows: Vec<Handle>,
    is_hovered: bool,
}

impl List {
    pub fn ui<B: Backend>(
        &mut self,
        ui: &mut Ui,
        pool: &Pool<B>,
        thumbnails: &mut Thumbnails,
        picked: &mut Option<Handle>,
        room_below: f32,
    ) {
        let old = self.query.clone();
        ui.horizontal(|ui| {
            let search =
                TextEdit::singleline(&mut self.query.search).hint_text("Search names, files and limits");
            ui.add(search.desired_width(ui.available_width() * 0.55));
            ui.label(format!("{} of {}", self.rows.len(), words::count(pool.stats().textures, "texture")));
        });
        self.header(ui);
        let is_new_query = self.query != old;
        // Rows keep their order under the pointer, or they could not be clicked.
        let may_reorder = self.survey.is_none() && (!self.is_hovered || self.rows.is_empty());
        if is_new_query || may_reorder && self.refresh.is_due(ui.ctx()) {
            self.survey = Some(Survey::new(&self.query, pool.handles()));
        }
        if let Some(survey) = &mut self.survey {
            if let Some(rows) = survey.step(pool) {
                (self.rows, self.survey) = (rows, None);
            }
            ui.ctx().request_repaint();
        }

        let height = (ui.available_height() - room_below).min(ui.ctx().content_rect().height());
        let mut area =
            ScrollArea::vertical().auto_shrink(false).max_height(height.max(LEAST_ROWS * ROW_HEIGHT));
        if is_new_query {
            area = area.vertical_scroll_offset(0.0);
        }
        let shown = area.show_rows(ui, ROW_HEIGHT, self.rows.len(), |ui, range| {
            self.rows[range].iter().for_each(|&handle| row(ui, pool, handle, thumbnails, picked))
        });
        self.is_hovered = ui.rect_contains_pointer(shown.inner_rect);
    }

    fn header(&mut self, ui: &mut Ui) {
        let (id, line) = ui.allocate_space(vec2(ui.available_width(), ui.spacing().interact_size.y));
        for ((column, title, _), cell) in COLUMNS.into_iter().zip(cells(line)) {
            let response = ui.interact(cell, id.with(title), Sense::click());
            response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, title));
            if response.clicked() {
                self.query.is_reversed = self.query.column == column && !self.query.is_reversed;
                self.query.column = column;
            }
            let is_sorted = self.query.column == column;
            let colour = if is_sorted {
                ui.visuals().strong_text_color()
            } else {
                ui.style().interact(&response).text_color()
            };
            let tip = write(ui, cell, title, colour).right_center() + vec2(GAP + 1.0, 0.0);
            if is_sorted {
                let down = if self.query.is_descending() { 2.5 } else { -2.5 };
                let corners =
                    [vec2(-4.0, -down), vec2(4.0, -down), vec2(0.0, down)].map(|corner| tip + corner);
                ui.painter().add(Shape::convex_polygon(corners.into(), colour, egui::Stroke::NONE));
            }
        }
    }
}

/// A line's cells, which follow the thumbnail.
fn cells(line: Rect) -> [Rect; 5] {
    let mut left = line.left() + ROW_HEIGHT + GAP;
    let name_width = (line.right() - left - COLUMNS.iter().map(|(.., width)| width).sum::<f32>()).max(60.0);
    COLUMNS.map(|(column, _, width)| {
        let start = left;
        left += if column == Column::Name { name_width } else { width };
        Rect::from_x_y_ranges(Rangef::new(start, left - GAP / 2.0), line.y_range())
    })
}

fn write(ui: &Ui, cell: Rect, text: &str, colour: Color32) -> Rect {
    let font = TextStyle::Body.resolve(ui.style());
    ui.painter().with_clip_rect(cell).text(cell.left_center(), Align2::LEFT_CENTER, text, font, colour)
}

fn row<B: Backend>(
    ui: &mut Ui,
    pool: &Pool<B>,
    handle: Handle,
    thumbnails: &mut Thumbnails,
    picked: &mut Option<Handle>,
) {
    let (line, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::click());
    let (Some(info), Some(reason)) = (pool.info(handle), pool.reason(handle)) else {
        write(ui, cells(line)[0], "released", ui.visuals().weak_text_color());
        return;
    };
    if response.clicked() {
        *picked = (*picked != Some(handle)).then_some(handle);
    }
    let (name, is_picked, visuals) = (words::name(&info.name), *picked == Some(handle), ui.visuals());
    if is_picked || response.hovered() {
        let fill = if is_picked { visuals.selection.bg_fill } else { visuals.widgets.hovered.weak_bg_fill };
        ui.painter().rect_filled(line, 2.0, fill);
    }
    thumbnails.paint(ui.painter(), line.with_max_x(line.left() + ROW_HEIGHT), handle);
    let (residency, plain) = (pool.residency(handle), visuals.widgets.inactive.text_color());
    let limit = match reason {
        _ if is_picked => plain,
        Reason::NotAskedFor | Reason::SourceHasNoMore | Reason::Loading => visuals.text_color(),
        Reason::Failed(_) => visuals.error_fg_color,
        _ => visuals.warn_fg_color,
    };
    let texts = [
        (&*name, plain),
        (&words::size(info.shape), plain),
        (&residency.shape.map_or("nothing".into(), words::size), plain),
        (&words::bytes(residency.bytes), plain),
        (reason.label(), limit),
    ];
    cells(line).into_iter().zip(texts).for_each(|(cell, (text, colour))| _ = write(ui, cell, text, colour));
    response.widget_info(|| WidgetInfo::selected(WidgetType::SelectableLabel, true, is_picked, &name));
    response.on_hover_text(&name);
}
