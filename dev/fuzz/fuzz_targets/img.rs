#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    texpool_fuzz::with_signature(b"VER2", data);
    // The same entries, read as the directory of a version 1 archive.
    let (archive, directory) =
        (std::sync::Arc::new(data.to_vec()), data.get(8..data.len().min(136)).unwrap_or_default());
    texpool_fuzz::read_all(texpool_formats::scan_split_archive(&*archive, &directory), archive);
});
