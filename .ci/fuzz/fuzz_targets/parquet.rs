#![no_main]

use muster::internals::properties::{hide_handled_panics, parquet};

libfuzzer_sys::fuzz_target!(init: hide_handled_panics(), |data: &[u8]| parquet(data));
