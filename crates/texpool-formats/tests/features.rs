//! Holds with any features. `scripts/check-packages` runs it with none.

use texpool_formats::{Error, Format, Textures, scan, scan_file};
use texpool_testkit::{Fixture, img, png, txd_of};

mod common;

#[track_caller]
fn assert_follows(feature: &str, is_on: bool, scanned: Result<Textures, Error>) {
    let expected = format!("reading it needs texpool's feature `{feature}`, which this build leaves out");
    let widths =
        scanned.map(|textures| textures.into_iter().flatten().map(|image| image.shape().width).collect());
    assert_eq!(widths.map_err(|error| error.to_string()), if is_on { Ok(vec![4]) } else { Err(expected) });
}

#[test]
fn a_file_is_read_or_its_error_names_the_feature() {
    let fixture = Fixture::new(1, 4, 4, Format::Bc3).levels(1);
    let picture = |format| common::encode(&Fixture::new(1, 4, 4, Format::Rgba8).picture(0, 0), format);
    let dictionary = txd_of(&[("a", Fixture::new(1, 4, 4, Format::Bc1))]);
    let archive = img(&[("a.txd", dictionary.clone())]);
    let uastc = common::patched(fixture.ktx2(false, &[]), &[(12, 0), (104 + 12, 166)]);
    for (feature, is_on, file) in [
        ("dds", cfg!(feature = "dds"), fixture.dds()),
        ("ktx2", cfg!(feature = "ktx2"), fixture.ktx2(false, &[])),
        (if cfg!(feature = "ktx2") { "basis" } else { "ktx2" }, cfg!(feature = "basis"), uastc),
        ("png", cfg!(feature = "png"), png(4, 1, &[0; 16])),
        ("jpeg", cfg!(feature = "jpeg"), picture(image::ImageFormat::Jpeg)),
        ("bitmap", cfg!(feature = "bitmap"), picture(image::ImageFormat::Bmp)),
        ("bitmap", cfg!(feature = "bitmap"), picture(image::ImageFormat::Tga)),
        ("txd", cfg!(feature = "txd"), dictionary.clone()),
        ("txd", cfg!(feature = "txd"), archive),
    ] {
        assert_follows(feature, is_on, scan(&file));
    }
    assert_follows("txd", cfg!(feature = "txd"), scan_file(&dictionary, "one dictionary.img".as_ref()));
    assert!(matches!(scan(&vec![0x5A; 100]), Err(Error::Unrecognised)));
}
