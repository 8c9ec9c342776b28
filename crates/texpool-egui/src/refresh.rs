//! Says when to repeat work that visits every texture: seldom, and only if something has changed.

use std::time::Duration;

use texpool::{Stats, Update};

const SECONDS: f64 = 0.5;

#[derive(Default)]
pub struct Refresh {
    /// On egui's clock.
    done_at: Option<f64>,
    is_current: bool,
    figures: [u64; 5],
}

impl Refresh {
    pub fn observe(&mut self, stats: &Stats, update: &Update) {
        let figures = [
            stats.textures as u64,
            stats.short_of_budget as u64,
            stats.streaming as u64,
            stats.device_bytes(),
            stats.wanted_bytes,
        ];
        self.is_current &= figures == self.figures && update.changed.is_empty() && update.events.is_empty();
        self.figures = figures;
    }

    /// If so, the work is taken as done.
    pub fn is_due(&mut self, context: &egui::Context) -> bool {
        let now = context.input(|input| input.time);
        if self.is_current {
            return false;
        } else if self.done_at.is_some_and(|done_at| now < done_at + SECONDS) {
            context.request_repaint_after(Duration::from_secs_f64(SECONDS));
            return false;
        }
        (self.done_at, self.is_current) = (Some(now), true);
        true
    }
}
