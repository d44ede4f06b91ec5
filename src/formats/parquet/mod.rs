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
mod leaf_source;
mod pages;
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
pub(super) use reader::{Slice, open};
pub(super) use writer::RowGroup;
