#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| muster::internals::properties::extraction(data));
