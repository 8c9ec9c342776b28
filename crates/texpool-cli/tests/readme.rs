//! The examples in the docs are ones that are compiled.

#[test]
fn the_docs_quote_their_examples() {
    let lines = |text: &str| text.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let read =
        |path| std::fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    for (page, fence, example) in [
        ("README.md", "```rust\n", "crates/texpool-wgpu/examples/stream.rs"),
        ("docs/mods.md", "```rust\n", "crates/texpool/examples/mods.rs"),
        ("docs/c.md", "```c\n", "crates/texpool-c/examples/opengl.c"),
        ("docs/direct3d9.md", "```cpp\n", "crates/texpool-c/examples/direct3d9.cpp"),
    ] {
        let (text, example) = (read(page), lines(&read(example)));
        let snippets: Vec<_> =
            text.split(fence).skip(1).map(|rest| lines(rest.split("```").next().unwrap())).collect();
        assert!(!snippets.is_empty() && snippets.iter().all(|snippet| example.contains(snippet)), "{page}");
    }
}
