//! The reader and the writer of the formats that are lines of text: CSV, TSV and JSON Lines, plain
//! or compressed.

mod carrier;
pub mod chunker;
mod encoder;
mod fused;
mod pieces;
mod reader;

pub(super) use encoder::TextEncoder;
pub(super) use reader::{open, starts_with_boards};
