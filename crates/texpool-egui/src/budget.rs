//! The budget's slider, and how well the budget serves.

use bytesize::ByteSize;
use egui::{Slider, SliderClamping, Ui};
use texpool::{Backend, Pool};

use crate::words;

/// The slider's ends. Any size can be typed.
const LEAST: u64 = 256 << 10;
const MOST: u64 = 16 << 30;
/// Beside the slider, for its value.
const VALUE_WIDTH: f32 = 84.0;

pub fn ui<B: Backend>(ui: &mut Ui, pool: &mut Pool<B>) {
    ui.horizontal(|ui| {
        ui.strong("Budget");
        ui.spacing_mut().slider_width = (ui.available_width() - VALUE_WIDTH).max(VALUE_WIDTH);
        let (mut budget, most) = (pool.config().budget, pool.backend().capacity().clamp(2 * LEAST, MOST));
        let slider = Slider::new(&mut budget, LEAST..=most)
            .logarithmic(true)
            .smart_aim(false)
            .clamping(SliderClamping::Never)
            // Or typing "64 MiB" would pass through 6 bytes, and evict everything.
            .update_while_editing(false)
            .custom_formatter(|bytes, _| words::bytes(bytes as u64))
            .custom_parser(parse);
        if ui.add(slider).changed() {
            pool.set_budget(budget);
        }
    });
    let stats = pool.stats();
    ui.horizontal_wrapped(|ui| {
        let [used, wanted] = [stats.device_bytes(), stats.wanted_bytes].map(words::bytes);
        ui.label(format!("{used} used, {wanted} wanted, {} loading", stats.streaming));
        if stats.short_of_budget > 0 {
            ui.colored_label(
                ui.visuals().warn_fg_color,
                format!("{} short of budget", stats.short_of_budget),
            );
        }
    });
}

/// A bare number is in MiB.
fn parse(text: &str) -> Option<f64> {
    let mebibytes = text.trim().parse::<f64>().ok().map(|count| count * f64::from(1 << 20));
    mebibytes
        .or_else(|| Some(text.trim().parse::<ByteSize>().ok()?.as_u64() as f64))
        .filter(|bytes| *bytes >= 0.0)
}
