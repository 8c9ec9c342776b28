//! The header is the generated one, and still has all that a released one had.

use std::collections::BTreeSet;
use std::path::Path;

const HEADER: &str = include_str!("../include/texpool.h");

#[test]
fn the_header_is_up_to_date() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let builder = cbindgen::Builder::new().with_config(cbindgen::Config::from_root_or_default(folder));
    let mut generated = Vec::new();
    builder.with_src(folder.join("src/lib.rs")).generate().unwrap().write(&mut generated);
    if generated != HEADER.as_bytes() {
        std::fs::write(folder.join("include/texpool.h"), generated).unwrap();
        panic!("the header was out of date, and has now been written anew");
    }
}

/// Each constant, type and function, and each field with its struct and its place in that.
fn declarations() -> BTreeSet<String> {
    let (mut all, mut inside) = (BTreeSet::new(), None);
    for line in HEADER.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
        match (line.strip_prefix("typedef struct ").and_then(|rest| rest.strip_suffix(" {")), &mut inside) {
            (Some(name), _) => inside = Some((name, 0)),
            (_, Some(_)) if line.starts_with('}') => inside = None,
            (_, Some((name, place))) => {
                all.insert(format!("{name} {place:02}: {line}"));
                *place += 1;
            }
            _ => all.extend((line.ends_with(';') || line.starts_with("#define")).then(|| line.into())),
        }
    }
    all
}

/// Lines are only ever added to `abi.txt`, so a program that was built for any release runs with this one.
#[test]
fn layouts_constants_and_functions_are_pinned() {
    let (pinned, now): (BTreeSet<_>, _) =
        (include_str!("abi.txt").lines().map(String::from).collect(), declarations());
    let list = |from: &BTreeSet<String>, less| from.difference(less).cloned().collect::<Vec<_>>().join("\n");
    assert!(pinned.is_subset(&now), "these have changed, which breaks hosts:\n{}", list(&pinned, &now));
    assert!(now.is_subset(&pinned), "add these to abi.txt:\n{}", list(&now, &pinned));
}
