#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| texpool_fuzz::with_signature(b"DDS ", data));
