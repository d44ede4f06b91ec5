//! The reader and the writer of the formats that are lines of text: CSV, TSV and JSON Lines, plain
//! or compressed.

mod carried;
mod fast_path;
pub mod reader;
mod writer;

pub(super) use reader::{open, starts_with_boards};
pub(super) use writer::TextEncoder;
