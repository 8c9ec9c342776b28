//! The snippets in the docs are ones that are compiled or run, and their links lead somewhere.

mod common;

use std::path::{Path, PathBuf};

use texpool::Format;
use texpool_testkit::{Fixture, txd_of};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// Each is built by `scripts/test`. The snippets of `bevy.md` are doctests themselves.
const SOURCES: [&str; 9] = [
    "texpool/examples/diagnose.rs",
    "texpool/examples/mods.rs",
    "texpool-c/examples/direct3d9.cpp",
    "texpool-c/examples/opengl.c",
    "texpool-c/tests/contracts.c",
    "texpool-egui/src/lib.rs",
    "texpool-wgpu/examples/feedback.rs",
    "texpool-wgpu/examples/feedback.wgsl",
    "texpool-wgpu/examples/stream.rs",
];

fn pages() -> Vec<(PathBuf, String)> {
    let docs = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name)));
    let pages = all.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Each one's language and text.
fn snippets(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|snippet| snippet.split_once('\n').unwrap())
}

/// Without comments or indentation.
fn code(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| line.trim_start_matches("//!"));
    let lines = lines.map(|line| line.split("//").next().unwrap().split("/*").next().unwrap().trim());
    lines.filter(|line| !line.is_empty())
}

#[test]
fn each_snippet_of_code_is_lines_of_a_program_in_their_order() {
    let sources = SOURCES.map(|path| std::fs::read_to_string(format!("{ROOT}/crates/{path}")).unwrap());
    for (path, page) in pages() {
        for (language, snippet) in snippets(&page) {
            let is_in = |source: &String| {
                let mut lines = code(source);
                code(snippet).all(|wanted| lines.any(|line| line == wanted))
            };
            let is_other = matches!(language, "sh" | "text" | "toml") || path.ends_with("bevy.md");
            assert!(is_other || sources.iter().any(is_in), "{path:?} has\n{snippet}");
        }
    }
}

#[test]
fn each_use_of_the_command_works() {
    let home = common::pack(&[("../mypack/car.txd", txd_of(&[("a", Fixture::new(1, 64, 64, Format::Bc1))]))]);
    common::texpool(&home, "fly mypack --headless --frames 3 --backend software --record run.trace")
        .succeeded();
    let (pages, mut count) = (pages(), 0);
    for (_, script) in
        pages.iter().flat_map(|(_, page)| snippets(page)).filter(|&(language, _)| language == "sh")
    {
        for arguments in script.lines().filter_map(|line| line.strip_prefix("texpool ")?.split('#').next()) {
            common::texpool(&home, arguments.trim()).succeeded();
            count += 1;
        }
    }
    assert!(count >= 6);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|letter| letter.is_alphanumeric() || matches!(letter, ' ' | '-'));
        kept.collect::<String>().trim().replace(' ', "-").to_lowercase()
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, place) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = std::fs::read_to_string(&target).unwrap_or_default();
            let has_place = text.lines().any(|line| line.starts_with('#') && anchor(line) == place);
            assert!(target.exists() && (place.is_empty() || has_place), "{path:?} links to {link}");
        }
    }
}
