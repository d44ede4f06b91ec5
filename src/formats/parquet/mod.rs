//! Parquet, in and out, through the `parquet` and Arrow crates.

mod cells;
mod encoder;
mod reader;
mod writer;

pub(crate) use arrow_array::RecordBatch;

pub(crate) use encoder::{ParquetEncoder, RowGroup};
pub(crate) use reader::{ParquetFile, Slice, is_decoding};
pub(crate) use writer::ParquetWriter;
