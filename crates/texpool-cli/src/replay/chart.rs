//! Draws the share at wanted detail against the budget, as SVG. All of its text is made from numbers.

use bytesize::ByteSize;
use texpool::TraceInfo;

use super::curve::{Curve, ENOUGH, Run};
use super::report::{percent, speed, summary};

const WIDTH: f64 = 860.0;
/// The edges of the plot.
const LEFT: f64 = 70.0;
const RIGHT: f64 = WIDTH - 45.0;
const TOP: f64 = 80.0;
const BOTTOM: f64 = 400.0;
const MOST_BUDGET_TICKS: u32 = 9;
const LEGEND_TOP: f64 = BOTTOM + 70.0;
const LEGEND_LINE: f64 = 22.0;
/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

/// Budgets run by powers of two, and shares up from a whole number of percent.
struct Axes {
    powers: [u32; 2],
    least_percent: u32,
    percent_step: u32,
}

impl Axes {
    fn around<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> Self {
        let budgets = || runs.clone().map(|run| run.budget.clamp(2, 1 << 62));
        let least = budgets().min().unwrap_or(2).ilog2();
        let most = (budgets().max().unwrap_or(2) - 1).ilog2().max(least) + 1;
        let worst = runs.clone().map(|run| (run.outcome.satisfied * 100.0) as u32).fold(95, u32::min);
        let percent_step = [1, 2, 5].into_iter().find(|step| 100 - worst <= 10 * step).unwrap_or(10);
        Self { powers: [least, most], least_percent: worst / percent_step * percent_step, percent_step }
    }

    fn x(&self, budget: u64) -> f64 {
        let [least, most] = self.powers.map(f64::from);
        LEFT + (RIGHT - LEFT) * ((budget as f64).log2().clamp(least, most) - least) / (most - least)
    }

    fn y(&self, share: f64) -> f64 {
        TOP + (BOTTOM - TOP) * 100.0 * (1.0 - share) / f64::from(100 - self.least_percent)
    }

    fn draw(&self, svg: &mut Vec<String>) {
        let [least, most] = self.powers;
        for power in (least..=most).step_by((most - least).div_ceil(MOST_BUDGET_TICKS) as usize) {
            let x = self.x(1 << power);
            svg.push(format!(r##"<path d="M{x:.1} {TOP}V{BOTTOM}" stroke="#e4e4e4"/>"##));
            svg.push(text(x, BOTTOM + 20.0, "middle", &ByteSize(1 << power).to_string().replace(".0", "")));
        }
        for tick in (self.least_percent..=100).step_by(self.percent_step as usize) {
            let y = self.y(f64::from(tick) / 100.0);
            svg.push(format!(r##"<path d="M{LEFT} {y:.1}H{RIGHT}" stroke="#e4e4e4"/>"##));
            svg.push(text(LEFT - 8.0, y + 4.0, "end", &format!("{tick}%")));
        }
        let y = self.y(ENOUGH);
        svg.push(format!(r##"<path d="M{LEFT} {y:.1}H{RIGHT}" stroke="#555" stroke-dasharray="5 4"/>"##));
        svg.push(text(RIGHT + 6.0, y + 4.0, "start", "99%"));
        svg.push(text(LEFT.midpoint(RIGHT), BOTTOM + 42.0, "middle", "Budget"));
    }
}

pub fn draw(info: &TraceInfo, curves: &[Curve]) -> String {
    let height = LEGEND_TOP + LEGEND_LINE * curves.len() as f64;
    let mut svg = vec![
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#222">"##
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        format!(
            r#"<text x="{LEFT}" y="34" font-size="18" font-weight="bold">Selections at wanted detail</text>"#
        ),
        text(LEFT, 56.0, "start", &summary(info)),
    ];
    let axes = Axes::around(curves.iter().flat_map(|curve| &curve.runs));
    axes.draw(&mut svg);
    for (place, (curve, colour)) in curves.iter().zip(COLOURS.iter().cycle()).enumerate() {
        draw_curve(&mut svg, &axes, curve, colour);
        let y = LEGEND_TOP + LEGEND_LINE * place as f64;
        svg.push(format!(r#"<path d="M{LEFT} {}h24" stroke="{colour}" stroke-width="3"/>"#, y - 4.0));
        svg.push(text(LEFT + 32.0, y, "start", &legend(curve)));
    }
    svg.push("</svg>\n".into());
    svg.join("\n")
}

fn draw_curve(svg: &mut Vec<String>, axes: &Axes, curve: &Curve, colour: &str) {
    let mut runs = curve.runs.clone();
    runs.sort_by_key(|run| run.budget);
    let point = |run: &Run| (axes.x(run.budget), axes.y(run.outcome.satisfied));
    let points: Vec<_> = runs.iter().map(point).map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    svg.push(format!(
        r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
        points.join(" ")
    ));
    for run in &runs {
        let ((x, y), label) =
            (point(run), format!("{}: {}", ByteSize(run.budget), percent(run.outcome.satisfied)));
        svg.push(format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" fill="{colour}"><title>{label}</title></circle>"#
        ));
    }
    if let Some((x, y)) = curve.smallest_enough().or(curve.plateau()).map(point) {
        svg.push(format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="8" fill="none" stroke="{colour}" stroke-width="2"/>"#
        ));
        svg.push(format!(
            r#"<path d="M{x:.1} {:.1}V{BOTTOM}" stroke="{colour}" stroke-dasharray="2 3"/>"#,
            y + 8.0
        ));
    }
}

fn legend(curve: &Curve) -> String {
    let verdict = match (curve.smallest_enough(), curve.plateau()) {
        (Some(run), _) => format!("reaches 99% with {}", ByteSize(run.budget)),
        (_, Some(run)) => format!("does not reach 99%, and levels off at {}", ByteSize(run.budget)),
        _ => "does not reach 99%".into(),
    };
    format!("Disk of {}: {verdict}", speed(curve))
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
}
