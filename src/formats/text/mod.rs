//! The formats that are lines of text: CSV, TSV and JSON Lines, plain or compressed.

mod carrier;
mod cells;
mod chunker;
pub mod csv;
mod decoder;
pub mod detect;
mod encoder;
mod formulas;
mod fused;
mod jsonl;
mod keys;
mod pieces;
mod reader;
mod records;
mod source;

#[cfg(feature = "parquet")]
pub(super) use cells::{delimiter_of, json_string};
#[cfg(any(test, fuzzing))]
pub(crate) use chunker::PlainFile;
pub(crate) use encoder::TextEncoder;
pub(crate) use formulas::Escaping;
#[cfg(feature = "parquet")]
pub(super) use formulas::FORMULA_MARKS;
pub(super) use reader::{open, starts_with_boards};
pub(crate) use records::{Dialect, Syntax, count_lines, lines};
pub(crate) use source::Source;
