//! File formats: bytes to rows on the way in, and typed columns to bytes on the way out.
//!
//! A format implements the traits of [`reading`] and [`writing`]. [`csv`] and [`jsonl`] split text
//! into [`Rows`], and [`text`] has the reader and the writer that they share. [`detection`] finds
//! an input's [`Layout`].

mod columns;
pub mod csv;
pub mod detection;
mod escaping;
mod format;
mod jsonl;
mod layout;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
mod reading;
pub mod records;
mod rows;
mod stream;
pub mod text;
mod writing;

use std::sync::Arc;

pub use columns::ColumnSelector;
pub(crate) use columns::{ColumnRef, ColumnTypes, Columns, JsonType, UsedNames, bare_name, folded};
pub(crate) use detection::board_column::BoardRivals;
pub(crate) use escaping::Escaping;
pub use format::{Compression, Format};
pub(crate) use format::{FileType, has_foreign_name};
pub(crate) use layout::{Access, Layout, MAX_COLUMNS, SAMPLE_ROWS, SampleRow};
pub use reading::ReadOptions;
pub(crate) use reading::{
    Chunk, ChunkSize, ChunkStart, Chunker, Decoder, DetectContext, Handover, InputTable, KeySurvey,
    ReadRequest, Reader, Reading, RowPosition, SectionStart,
};
pub use records::Quoting;
pub(crate) use records::{Dialect, Line, LineError, LineResult, lines};
pub(crate) use rows::{CellKind, CellSpan, Record, RecordForm, Rows, Span, looks_like_size};
pub(crate) use stream::{Opened, TextStream, read_error};
pub(crate) use writing::{
    Appended, Block, Carried, CarriedSource, ChunkHints, Encoder, TableSchema, TableWriter,
};

pub(crate) use crate::platform::json;
use crate::runtime::{Error, Result};

/// Opens an input in the format that its first bytes show, and finds its layout.
pub(crate) fn open(opened: Opened, context: &DetectContext<'_>) -> Result<InputTable> {
    // An archive or a binary format has a header even without rows, so an empty one lost its content.
    if let Some(path) = &opened.path
        && (Compression::of_name(path).is_some() || Format::of_name(path) == Some(Format::Parquet))
        && opened.file.metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
    {
        let cause = format!("{} is empty, which a whole file of its kind never is", opened.name);
        return Err(Error::input(cause).with_cure("write it again, or remove it"));
    }
    if !opened.is_parquet() {
        return text::open(opened, context);
    }
    #[cfg(feature = "parquet")]
    return parquet::open(opened, context);
    #[cfg(not(feature = "parquet"))]
    Err(no_parquet().at(opened.name))
}

/// For a file that [`open`] refuses: whether it is data with a fault, and not some other kind of file.
pub(crate) fn is_damaged_table(opened: &Opened, context: &DetectContext<'_>) -> bool {
    opened.is_parquet() || text::starts_with_boards(opened, context)
}

pub(crate) fn encoder(file_type: FileType, schema: &TableSchema<'_>) -> Result<Arc<dyn Encoder>> {
    Ok(match file_type.format {
        Format::Csv | Format::Tsv | Format::Jsonl => {
            Arc::new(text::TextEncoder::new(file_type, schema))
        }
        #[cfg(feature = "parquet")]
        Format::Parquet => Arc::new(parquet::ParquetEncoder::new(schema, file_type.compression)?),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => return Err(no_parquet()),
    })
}

#[cfg(not(feature = "parquet"))]
fn no_parquet() -> Error {
    Error::options("this build of Muster has no Parquet")
        .with_cure("build it with the feature `parquet`")
}
