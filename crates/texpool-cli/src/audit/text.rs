//! The report for a terminal: totals, and the top of each list.

use bytesize::ByteSize;

use super::report::{Place, Report};
use crate::output::{FIGURE, HEADING, counted, printable, spell_out};

pub fn summary(report: &Report, top: usize) -> String {
    let (textures, files) =
        (counted(report.textures, "texture"), counted(report.largest_files.len(), "file"));
    let [device, duplicate] = [report.device_bytes, report.duplicate_bytes].map(ByteSize);
    let mut text = format!("{FIGURE}{device}{FIGURE:#} on a device, for {textures} in {files}.");
    if report.duplicate_bytes > 0 {
        text += &format!(" Sharing duplicates would save {FIGURE}{duplicate}{FIGURE:#}.");
    }
    for (count, what) in [
        (report.files.iter().filter(|file| !file.broken.is_empty()).count(), "Broken, wholly or in part"),
        (report.other_files, "Passed over as not textures"),
    ] {
        if count > 0 {
            text += &format!("\n{what}: {}.", counted(count, "file"));
        }
    }

    let formats = report
        .formats
        .iter()
        .map(|(format, total)| (total.bytes, format!("{:>8}  {format}", total.textures)));
    text += &table(["Device", "Textures  Format"], formats, top);
    let files = report.largest_files.iter().map(|&(index, bytes)| {
        let file = &report.files[index];
        (bytes, format!("{:>8}  {}", file.textures.len(), printable(&file.path)))
    });
    text += &table(["Device", "Textures  File"], files, top);
    let duplicates = report.duplicates.iter().map(|group| {
        let [first, second] = [0, 1].map(|copy| name(report, group.copies[copy]));
        let more = if group.copies.len() > 2 { " = ..." } else { "" };
        (group.bytes, format!("{:>8}  {first} = {second}{more}", group.copies.len()))
    });
    text += &table(["Saving", "  Copies  Duplicates"], duplicates, top);
    let kinds = report.kinds_of_waste.iter().map(|(waste, total)| {
        (total.bytes, format!("{:>8}  {:<13}  {}", total.textures, waste.label(), waste.remedy()))
    });
    text += &table(["At stake", "Textures  Waste          Remedy"], kinds, usize::MAX);
    let findings = report.waste.iter().map(|finding| {
        let texture = report.at(finding.place).1;
        let stored = format!("{}x{} {}", texture.shape.width, texture.shape.height, texture.format);
        (
            finding.bytes,
            format!("{:<13}  {stored:<18}  {}", finding.waste.label(), name(report, finding.place)),
        )
    });
    text + &table(["At stake", "Waste          Stored as           Texture"], findings, top)
}

/// Each row is its bytes and the rest of its line. A table with no rows is left out.
fn table([bytes, rest]: [&str; 2], rows: impl ExactSizeIterator<Item = (u64, String)>, top: usize) -> String {
    let count = rows.len();
    if count.min(top) == 0 {
        return String::new();
    }
    let mut text = format!("\n\n{HEADING}{bytes:>10}  {rest}{HEADING:#}");
    for (bytes, rest) in rows.take(top) {
        text += &format!("\n{FIGURE}{:>10}{FIGURE:#}  {rest}", ByteSize(bytes).to_string());
    }
    if count > top {
        text += &format!("\n{:>10}  and {} more", "", count - top);
    }
    text
}

fn name(report: &Report, place: Place) -> String {
    let (file, texture) = report.at(place);
    let separator = if texture.name.is_empty() { "" } else { ":" };
    format!("{}{separator}{}", printable(&file.path), spell_out(&texture.name))
}
