//! Parquet, in and out.
//!
//! Values are carried as Parquet stores them: leaf column by leaf column, as bytes with their
//! definition and repetition levels. They pass through no other type system, so each keeps its
//! type and its bits, whoever wrote it. The `parquet` crate decompresses pages, and knows the
//! structures of the footer.

mod arrow_hints;
mod batch;
mod cells;
mod chunk_encoder;
mod column_reader;
mod dictionary;
mod encoder;
mod feed;
mod file;
mod footer;
mod joining;
mod metadata;
mod pages;
mod pandas;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod reader;
mod rle;
mod schema;
mod slices;
#[cfg(test)]
mod tests;
mod thrift;
mod value_text;
mod value_type;
mod widening;
mod writer;

pub(super) use encoder::ParquetEncoder;
pub(super) use reader::open;
pub(super) use schema::FileSchema;
pub(super) use slices::{Slice, TypedRows};
pub(super) use writer::RowGroup;
