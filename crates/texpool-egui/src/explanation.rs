//! Why the picked texture is not sharper.

use egui::{Align, Label, Layout, RichText, Sense, Ui, vec2};
use texpool::{Catalog, Explanation, Handle};

use crate::thumbnails::Thumbnails;
use crate::words;

const THUMBNAIL: f32 = 64.0;
const NAMED_SHARERS: usize = 3;

pub fn ui(
    ui: &mut Ui,
    catalog: &Catalog,
    Explanation { info, residency, shared_with, reason, .. }: &Explanation,
    thumbnails: &mut Thumbnails,
    picked: &mut Option<Handle>,
) {
    let line = |ui: &mut Ui, text: RichText| _ = ui.add(Label::new(text).truncate());
    ui.horizontal_top(|ui| {
        let (square, _) = ui.allocate_exact_size(vec2(THUMBNAIL, THUMBNAIL), Sense::hover());
        thumbnails.paint(ui.painter(), square, info.handle);
        ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
            if ui.small_button("Close").clicked() {
                *picked = None;
            }
            ui.vertical(|ui| {
                line(ui, RichText::new(words::name(&info.name)).strong());
                let supply = if info.layer.is_some() { "By a layer from" } else { "From" };
                line(ui, format!("{supply} {}", words::name(&info.path.to_string_lossy())).into());
                let wanted = residency.wanted.map(|level| (level, info.shape.starting_at(level)));
                let [wanted, resident] = [wanted, residency.resident.zip(residency.shape)].map(|level| {
                    level.map_or("nothing".into(), |(level, shape)| {
                        format!("level {level}, {}", words::size(shape))
                    })
                });
                line(ui, format!("Wanted: {wanted}").into());
                let cost = residency
                    .shape
                    .map(|shape| format!(", {:?}, {}", shape.format, words::bytes(residency.bytes)));
                line(ui, format!("Resident: {resident}{}", cost.unwrap_or_default()).into());
            });
        });
    });
    if !shared_with.is_empty() {
        let named = shared_with.iter().take(NAMED_SHARERS).filter_map(|&other| catalog.info(other));
        let names: Vec<_> = named.map(|other| words::name(&other.name)).collect();
        let more = if shared_with.len() > NAMED_SHARERS { ", …" } else { "" };
        line(
            ui,
            format!("Shared with {}: {}{more}", words::count(shared_with.len(), "other"), names.join(", "))
                .into(),
        );
    }
    ui.strong(format!("Not sharper because {reason}."));
    ui.label(format!("For more, {}.", reason.remedy()));
    ui.separator();
}
