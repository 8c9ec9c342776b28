//! The examples in the docs are ones that are compiled.

#[test]
fn the_docs_quote_their_examples() {
    let lines = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for (page, example) in [
        (include_str!("../../../README.md"), include_str!("../../texpool-wgpu/examples/stream.rs")),
        (include_str!("../../../docs/mods.md"), include_str!("../../texpool/examples/mods.rs")),
    ] {
        let (_, rest) = page.split_once("```rust").unwrap();
        let (snippet, _) = rest.split_once("```").unwrap();
        assert!(lines(example).contains(&lines(snippet.trim())));
    }
}
