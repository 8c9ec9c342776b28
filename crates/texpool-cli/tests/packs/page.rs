//! The page of `texpool audit --html`, in Chromium.

use serde_json::json;
use texpool::Format;
use texpool_testkit::{Fixture, Picture, txd, txd_of};

use crate::browser::Browser;
use crate::{pack, raster_of, texpool};

const NAMES: &str = "tbody td:nth-child(3)";

fn colour_at(browser: &Browser, canvas: &str, [across, down]: [f32; 2]) -> Vec<u8> {
    let place = format!("Math.floor(c.width * {across}), Math.floor(c.height * {down})");
    let read = format!(
        "((c) => [...c.getContext('2d').getImageData({place}, 1, 1).data])(document.querySelector({canvas:?}))"
    );
    serde_json::from_value(browser.evaluate(&read)).unwrap()
}

#[test]
fn the_page_shows_sorts_and_searches_and_keeps_names_as_text() {
    let markup = ["</script><img src=x onerror=a()>", "<!--<script>", "\"'&amp;${a()}"];
    let flag = Picture::from_fn(256, 128, |x, y| {
        if y < 64 { [255, 0, 0, 255] } else { [0, 0, (x / 128 * 255) as u8, 255] }
    });
    let small = |side| Fixture::new(1, side, side, Format::Bc1).levels(1);
    let home = pack(&[
        ("big.txd", txd(&[raster_of("flag", 9, &flag, Format::Rgba8)])),
        (
            "<b id=bold>.txd",
            txd_of(&[(markup[0], small(32)), (markup[1], small(16)), (markup[2], small(16))]),
        ),
        ("<i id=bold>.dds", b"DDS cut".into()),
    ]);
    texpool(&home, "audit pack --html a.html").failed(1, "cut short");
    std::fs::remove_dir_all(home.path().join("pack")).unwrap();
    let browser = Browser::start();
    browser.open(&home.path().join("a.html"));
    assert_eq!(browser.texts("#totals dd"), ["128.8 KiB", "128 B", "4", "2", "1"]);

    browser.click("[name=Textures]");
    assert_eq!(browser.texts(NAMES), ["flag", markup[0], markup[1], markup[2]]);
    // The largest texture is the first row, and nearly all of the treemap.
    for canvas in ["tbody canvas", "#treemap"] {
        let colours = [[0.3, 0.3], [0.3, 0.8], [0.8, 0.8]].map(|place| colour_at(&browser, canvas, place));
        assert_eq!(colours, [[255, 0, 0, 255], [0, 0, 0, 255], [0, 0, 255, 255]], "{canvas}");
    }
    browser.click("th[aria-sort=descending] button");
    assert_eq!(browser.texts(NAMES)[2..], [markup[0], "flag"]);
    browser.click("[name=Duplicates]");
    assert_eq!(browser.texts("tbody td:last-child"), ["128 B"]);
    browser.click("[name=Broken]");
    assert_eq!(browser.texts("tbody td"), ["pack/<i id=bold>.dds", "", "the file is cut short"]);

    browser.click("#treemap");
    browser.wait_for("#shown", "1 shown, 128.0 KiB");
    browser.click("#all-files");
    browser.click("[name=Waste]");
    browser.type_into("#search", "ONERROR bc1");
    browser.wait_for(NAMES, markup[0]);
    assert_eq!(browser.evaluate("document.querySelectorAll('img, #bold, [src], [href]').length"), 0);
    assert_eq!((browser.evaluate("document.scripts.length"), browser.errors()), (json!(2), Vec::new()));
}

#[test]
fn the_page_stays_usable_with_fifty_thousand_textures() {
    let raster = |index: u32| {
        let side = if index == 31_415 { 256 } else { 8 };
        Fixture::new(index, side, side, Format::Bc1).levels(1).raster(&format!("t{index}"), 9)
    };
    let file = |file: u32| {
        (format!("{file}.txd"), txd(&(100 * file..100 * (file + 1)).map(raster).collect::<Vec<_>>()))
    };
    let files: Vec<_> = (0..500).map(file).collect();
    let home = pack(&files);
    texpool(&home, "audit pack --html a.html").succeeded();

    // A step that is quadratic takes minutes, which is past the browser's patience.
    let browser = Browser::start();
    browser.open(&home.path().join("a.html"));
    browser.click("[name=Textures]");
    assert_eq!(
        (&*browser.texts(NAMES)[0], browser.texts("#rows")),
        ("t31415", vec!["1 to 100 of 50,000".into()])
    );
    browser.click("th:nth-child(3) button");
    browser.click("#next");
    assert_eq!(browser.texts(NAMES)[..2], ["t100", "t101"]);
    assert!(browser.evaluate("document.querySelectorAll('*').length").as_u64().unwrap() < 2000);
    browser.type_into("#search", "t49999");
    browser.wait_for(NAMES, "t49999");
    assert!(browser.errors().is_empty());
}
