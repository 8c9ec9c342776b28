//! Device memory over time, by state.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use egui::{Align2, Color32, Mesh, Rect, Sense, Shape, TextStyle, Ui, pos2, vec2};
use texpool::Stats;

use crate::words;

const TICK: Duration = Duration::from_millis(100);
const TICKS: u64 = 300;
const HEIGHT: f32 = 72.0;
pub const RESIDENT: Color32 = Color32::from_rgb(70, 140, 220);
/// The first three are stacked, and the others are lines.
const SERIES: [(&str, Color32); 5] = [
    ("resident", RESIDENT),
    ("building", Color32::from_rgb(80, 190, 120)),
    ("retired", Color32::from_rgb(190, 110, 210)),
    ("wanted", Color32::from_rgb(230, 170, 40)),
    ("budget", Color32::from_rgb(230, 85, 75)),
];
const STACKED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Sample {
    tick: u64,
    /// As in [`SERIES`].
    bytes: [u64; 5],
}

impl Sample {
    fn held(&self) -> u64 {
        self.bytes[..STACKED].iter().sum()
    }
}

#[derive(Default)]
pub struct History {
    started: Option<Instant>,
    /// Oldest first. Each is the fullest frame of its tick, so that a swap of one frame still shows.
    samples: VecDeque<Sample>,
    latest: Option<Sample>,
}

impl History {
    pub fn add(&mut self, now: Instant, stats: &Stats) {
        let tick = now.duration_since(*self.started.get_or_insert(now)).div_duration_f64(TICK) as u64;
        let bytes = [
            stats.resident_bytes,
            stats.building_bytes,
            stats.retired_bytes,
            stats.wanted_bytes,
            stats.budget_bytes,
        ];
        let sample = Sample { tick, bytes };
        self.latest = Some(sample);
        let earlier = self.samples.pop_back_if(|last| last.tick == tick);
        self.samples.push_back(earlier.filter(|earlier| earlier.held() > sample.held()).unwrap_or(sample));
        while self.samples.pop_front_if(|first| first.tick + TICKS <= tick).is_some() {}
    }

    pub fn ui(&self, ui: &mut Ui) {
        let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), HEIGHT), Sense::hover());
        let area = response.rect;
        painter.rect_filled(area, 2.0, ui.visuals().extreme_bg_color);
        let Some(latest) = self.latest else { return };
        // What is wanted may be far more than the budget, and must not flatten the rest.
        let highest = |sample: &Sample| {
            let [.., wanted, budget] = sample.bytes;
            sample.held().max(budget).max(wanted.min(budget.saturating_mul(2)))
        };
        let top = self.samples.iter().map(highest).fold(1, u64::max);
        let x = |tick: u64| area.right() - (latest.tick + 1 - tick) as f32 / TICKS as f32 * area.width();
        let y = |bytes: u64| area.bottom() - (bytes as f32 / top as f32).min(1.0) * (HEIGHT - 2.0);
        // A sample lasts until the next.
        let ends = self.samples.iter().skip(1).map(|next| x(next.tick)).chain([area.right()]);
        let spans: Vec<_> =
            self.samples.iter().zip(ends).map(|(sample, end)| (sample, x(sample.tick)..=end)).collect();

        let mut stack = Mesh::default();
        for (sample, span) in &spans {
            let mut below = 0;
            for (bytes, (_, colour)) in sample.bytes.into_iter().zip(&SERIES[..STACKED]) {
                stack.add_colored_rect(
                    Rect::from_x_y_ranges(span.clone(), y(below + bytes)..=y(below)),
                    *colour,
                );
                below += bytes;
            }
        }
        painter.add(stack);
        for (series, (_, colour)) in SERIES.into_iter().enumerate().skip(STACKED) {
            let points = spans.iter().map(|(sample, span)| pos2(*span.end(), y(sample.bytes[series])));
            painter.add(Shape::line(points.collect(), (1.5, colour)));
        }
        let scale = format!("{}, {} s", words::bytes(top), (TICK * TICKS as u32).as_secs());
        let font = TextStyle::Small.resolve(ui.style());
        painter.text(
            area.min + vec2(4.0, 5.0),
            Align2::LEFT_TOP,
            scale,
            font,
            ui.visuals().strong_text_color(),
        );

        let pointed = response.hover_pos().and_then(|at| spans.iter().find(|(_, span)| span.contains(&at.x)));
        let shown = pointed.map_or(&latest, |(sample, _)| sample);
        ui.columns(SERIES.len(), |columns| {
            for ((column, (name, colour)), bytes) in columns.iter_mut().zip(SERIES).zip(shown.bytes) {
                column.colored_label(colour, format!("{name}\n{}", words::bytes(bytes)));
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tick_keeps_its_fullest_frame_for_thirty_seconds() {
        let (mut history, start) = (History::default(), Instant::now());
        let mut add = |milliseconds, retired| {
            let mut stats = Stats::default();
            stats.retired_bytes = retired;
            history.add(start + Duration::from_millis(milliseconds), &stats);
            history.samples.iter().map(|sample| (sample.tick, sample.bytes[2])).collect::<Vec<_>>()
        };
        add(0, 1);
        add(40, 9);
        assert_eq!(add(80, 2), [(0, 9)]);
        assert_eq!(add(29_950, 3), [(0, 9), (299, 3)]);
        assert_eq!(add(30_050, 4), [(299, 3), (300, 4)]);
    }
}
