//! The README's example is one that is compiled.

#[test]
fn the_readme_quotes_the_example() {
    let lines = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let (_, rest) = include_str!("../../../README.md").split_once("```rust").unwrap();
    let (snippet, _) = rest.split_once("```").unwrap();
    assert!(lines(include_str!("../../texpool-wgpu/examples/stream.rs")).contains(&lines(snippet.trim())));
}
