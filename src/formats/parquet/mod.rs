//! Parquet, in and out.
//!
//! Values are carried as Parquet stores them: leaf column by leaf column, as bytes with their
//! definition and repetition levels. They pass through no other type system, so each keeps its
//! type and its bits, whoever wrote it. The `parquet` crate decompresses pages, and knows the
//! structures of the footer.

mod arrow_hints;
mod cells;
mod chunk_encoder;
mod column_reader;
mod encoder;
mod encodings;
mod entries;
mod footer;
mod input;
mod joining;
mod pages;
pub(crate) mod panics;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod reader;
mod schema;
#[cfg(test)]
mod tests;
mod value_text;
mod value_type;
mod writer;

pub(super) use cells::TypedRows;
pub(super) use encoder::ParquetEncoder;
pub(super) use input::FileSchema;
use input::ParquetFile;
use pages::{Pages, SharedFile};
use parquet::errors::{ParquetError, Result};
pub(super) use reader::{Slice, open};
use schema::{Node, Pairs, Shape};
use value_type::{Meaning, ValueType};
pub(super) use writer::RowGroup;

use crate::runtime::Error;

/// What is wrong with a file. Whoever started the decoding adds the file's name.
#[cold]
fn malformed(problem: &str) -> ParquetError {
    ParquetError::General(problem.into())
}

/// Stops the decoding of a file that is sound, but beyond a limit.
fn over_limit(problem: String, cure: &'static str) -> ParquetError {
    ParquetError::External(Box::new(Error::input(problem).with_cure(cure)))
}

fn encoding_error(error: ParquetError) -> Error {
    Error::input(format!("cannot encode the rows as Parquet: {error}"))
}
