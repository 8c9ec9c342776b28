//! The table of results, as Markdown.

use std::fmt;

#[derive(Default)]
pub struct Table(Vec<[String; 5]>);

/// What a figure is held against.
#[derive(Clone, Copy)]
pub enum Goal {
    /// The baseline takes at least this many times as much.
    Faster(f64),
    /// It takes at most this many times the baseline.
    Within(f64),
    AtMost(f64),
    AtLeast(f64),
    /// It is shown for comparison.
    None,
}

impl Table {
    pub fn add(&mut self, work: &str, ours: f64, baseline: Option<(&str, f64)>, unit: &str, goal: Goal) {
        let figure = |value: f64| {
            format!("{value:.*} {unit}", if value < 10.0 { 2 } else { usize::from(value < 100.0) })
        };
        let theirs = baseline.map_or(ours, |(_, value)| value);
        let better = if matches!(unit, "ms" | "us" | "ns") { "faster" } else { "less" };
        let (target, is_met) = match goal {
            Goal::Faster(times) => (format!("{times}x {better}"), theirs >= ours * times),
            Goal::Within(times) => (format!("within {times}x"), ours <= theirs * times),
            Goal::AtMost(limit) => (format!("at most {limit}"), ours <= limit),
            Goal::AtLeast(limit) => (format!("at least {limit}"), ours >= limit),
            Goal::None => (String::new(), true),
        };
        let ratio = match goal {
            _ if baseline.is_none() => String::new(),
            _ if 1.5 * ours < theirs => format!("{:.1}x {better}", theirs / ours),
            _ => format!("{:.2}x of it", ours / theirs),
        };
        let verdict = if target.is_empty() {
            target
        } else {
            format!("{target}: {}", if is_met { "met" } else { "MISSED" })
        };
        let baseline =
            baseline.map_or_else(String::new, |(name, value)| format!("{name}: {}", figure(value)));
        self.0.push([work.into(), figure(ours), baseline, ratio, verdict]);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let header = ["Work", "texpool", "Baseline", "Ratio", "Target"].map(String::from);
        let widths: [usize; 5] = std::array::from_fn(|column| {
            self.0.iter().chain([&header]).map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        for row in [&header, &widths.map(|width| "-".repeat(width))].into_iter().chain(&self.0) {
            row.iter().zip(widths).try_for_each(|(cell, width)| write!(out, "| {cell:width$} "))?;
            writeln!(out, "|")?;
        }
        Ok(())
    }
}
