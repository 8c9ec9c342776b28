//! The figures that a flight ends with.

use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use texpool::Stats;

use crate::output;

pub struct Report {
    pub backend: &'static str,
    pub has_feedback: bool,
    pub source_bytes: u64,
    pub stats: Stats,
    pub reserved_bytes: Option<u64>,
    pub first_textured: Duration,
    pub recovery: Option<Duration>,
    pub next_frame_times: Vec<Duration>,
}

impl Report {
    pub fn print(mut self, as_json: bool) -> Result<()> {
        self.next_frame_times.sort_unstable();
        if as_json { output::print_json(&self.json()) } else { output::print(&self.table()) }
    }

    fn next_frame_ms(&self, percentile: usize) -> f64 {
        let rank = (self.next_frame_times.len() * percentile).div_ceil(100);
        self.next_frame_times.get(rank.saturating_sub(1)).map_or(0.0, milliseconds)
    }

    fn json(&self) -> serde_json::Value {
        let stats = &self.stats;
        serde_json::json!({
            "backend": self.backend,
            "feedback": self.has_feedback,
            "textures": stats.textures,
            "frames": self.next_frame_times.len(),
            "source_bytes": self.source_bytes,
            "budget_bytes": stats.budget_bytes,
            "peak_device_bytes": stats.peak_device_bytes,
            "reserved_bytes": self.reserved_bytes,
            "wanted_bytes": stats.wanted_bytes,
            "short_of_budget": stats.short_of_budget,
            "bytes_read": stats.bytes_read,
            "evictions": stats.evictions,
            "textures_cooked": stats.textures_cooked,
            "deduplicated_bytes": stats.deduplicated_bytes,
            "first_textured_ms": milliseconds(&self.first_textured),
            "recovery_ms": self.recovery.as_ref().map(milliseconds),
            "next_frame_p99_ms": self.next_frame_ms(99),
            "next_frame_max_ms": self.next_frame_ms(100),
        })
    }

    fn table(&self) -> String {
        let stats = &self.stats;
        let feedback = if self.has_feedback { " with feedback" } else { "" };
        let short = if stats.short_of_budget > 0 { ", as far as the budget has room" } else { "" };
        let rows = [
            ("Back end", format!("{}{feedback}, {} frames", self.backend, self.next_frame_times.len())),
            ("Textures", format!("{}, in {} of files", stats.textures, ByteSize(self.source_bytes))),
            (
                "Device memory",
                format!(
                    "{} at most, of a budget of {}",
                    ByteSize(stats.peak_device_bytes),
                    ByteSize(stats.budget_bytes)
                ),
            ),
            (
                "Last frame",
                format!(
                    "{} wanted, {} textures short of budget",
                    ByteSize(stats.wanted_bytes),
                    stats.short_of_budget
                ),
            ),
            ("Read", format!("{}, with {} evictions", ByteSize(stats.bytes_read), stats.evictions)),
            ("All textured", format!("after {:.0} ms{short}", milliseconds(&self.first_textured))),
            (
                "next_frame",
                format!("{:.2} ms p99, {:.2} ms at most", self.next_frame_ms(99), self.next_frame_ms(100)),
            ),
        ];
        let recovery = self
            .recovery
            .map(|time| ("Device loss", format!("all textured again after {:.0} ms", milliseconds(&time))));
        rows.into_iter()
            .chain(recovery)
            .map(|(name, value)| format!("{name:<15}{value}"))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn milliseconds(time: &Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
