//! The budget that goes in, and the diagnostics that come out.

use bevy::diagnostic::{Diagnostic, DiagnosticPath, Diagnostics, RegisterDiagnostic};
use bevy::prelude::*;
use bevy::window::RequestRedraw;
use texpool::Stats;

use crate::{Texpool, TexpoolPlugin};

/// The most bytes that the pool's textures may take on the device. It can be changed at any time.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureBudget(pub u64);

/// The pool's figures after its last frame.
#[derive(Resource, Default)]
pub struct LastStats(pub Stats);

impl TexpoolPlugin {
    /// The diagnostic for what textures take on the device, in MiB.
    pub const DEVICE_MIB: DiagnosticPath = DiagnosticPath::const_new("texpool/device_mib");
    /// The diagnostic for what all the detail that is asked for would take, in MiB.
    pub const WANTED_MIB: DiagnosticPath = DiagnosticPath::const_new("texpool/wanted_mib");
    /// The diagnostic for how many textures are getting more detail.
    pub const STREAMING: DiagnosticPath = DiagnosticPath::const_new("texpool/streaming");
    /// The diagnostic for how many textures the budget keeps blurry.
    pub const SHORT_OF_BUDGET: DiagnosticPath = DiagnosticPath::const_new("texpool/short_of_budget");
    /// The diagnostic for the pool's time on the render thread, in milliseconds a frame.
    pub const FRAME_TIME: DiagnosticPath = DiagnosticPath::const_new("texpool/frame_time");
}

const MIB: f64 = (1 << 20) as f64;

type Figure = (DiagnosticPath, &'static str, fn(&Stats) -> f64);

static FIGURES: [Figure; 5] = [
    (TexpoolPlugin::DEVICE_MIB, "MiB", |stats| stats.device_bytes() as f64 / MIB),
    (TexpoolPlugin::WANTED_MIB, "MiB", |stats| stats.wanted_bytes as f64 / MIB),
    (TexpoolPlugin::STREAMING, "", |stats| stats.streaming as f64),
    (TexpoolPlugin::SHORT_OF_BUDGET, "", |stats| stats.short_of_budget as f64),
    (TexpoolPlugin::FRAME_TIME, "ms", |stats| stats.next_frame_time.as_secs_f64() * 1e3),
];

pub fn plugin(app: &mut App) {
    for (path, unit, _) in &FIGURES {
        app.register_diagnostic(Diagnostic::new(path.clone()).with_suffix(*unit));
    }
    app.init_resource::<LastStats>().add_systems(Update, (measure, keep_frames_coming));
}

fn measure(stats: Res<LastStats>, mut diagnostics: Diagnostics) {
    for (path, _, figure) in &FIGURES {
        diagnostics.add_measurement(path, || figure(&stats.0));
    }
}

/// An app that draws only on input would otherwise stay blurry.
fn keep_frames_coming(texpool: Res<Texpool>, redraws: Option<ResMut<Messages<RequestRedraw>>>) {
    if let Some(mut redraws) = redraws.filter(|_| !texpool.is_settled) {
        redraws.write(RequestRedraw);
    }
}
