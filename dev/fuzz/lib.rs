//! What every fuzz target does with a file.

use std::sync::Arc;

use texpool_formats::{Error, LevelReader, Options, Textures, scan};

/// Larger textures are lawful, but would only make the fuzzer slow.
const MAX_BYTES: u64 = 1 << 20;

/// Puts `signature` over the start of `data`, so that the fuzzer stays in one parser.
pub fn with_signature(signature: &[u8], data: &[u8]) {
    let file = Arc::new([signature, data.get(signature.len()..).unwrap_or_default()].concat());
    read_all(scan(&*file), file);
}

/// Reads every level, in the first and the last of the formats that it is offered in.
pub fn read_all(textures: Result<Textures, Error>, file: Arc<Vec<u8>>) {
    // The reader turns the Basis library's panics into errors. Any other panic is a finding.
    static HOOK: std::sync::Once = std::sync::Once::new();
    HOOK.call_once(|| {
        let abort = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|place| place.file().contains("basisu")) {
                abort(panic);
            }
        }));
    });
    let options = Options::default();
    for image in textures.into_iter().flatten().flatten().take(8) {
        let _ = (image.format_name(), image.sampling());
        let Some(plan) = image.plan(&options).ok().filter(|plan| plan.shape.bytes() < MAX_BYTES) else {
            continue;
        };
        for format in [plan.formats().next(), plan.formats().last()].into_iter().flatten() {
            let reader = LevelReader::new(file.clone(), &image, &options, 0..plan.shape.levels, format);
            let mut delivered = 0;
            if reader.and_then(|reader| reader.for_each(|_, bytes| delivered += bytes.len() as u64)).is_ok() {
                assert_eq!(delivered, texpool_formats::Shape { format, ..plan.shape }.bytes());
            }
        }
    }
}
