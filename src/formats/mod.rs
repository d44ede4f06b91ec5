//! File formats: bytes to rows on the way in, and typed columns to bytes on the way out.
//!
//! A format implements the traits of [`reading`] and [`writing`]. Only [`Format`] and the two
//! functions here list the formats, so the rest of the program names none.

mod board_column;
pub mod columns;
mod compression;
mod format;
mod json_type;
mod layout;
mod opened;
mod options;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
pub mod reading;
mod rows;
mod signature;
pub mod text;
pub mod writing;

use std::sync::Arc;

pub(crate) use board_column::BoardRivals;
pub use columns::ColumnSelector;
pub(crate) use columns::{ColumnRef, UsedNames, folded};
pub use compression::Compression;
pub use format::Format;
pub(crate) use format::{FileType, has_foreign_name};
pub(crate) use json_type::JsonType;
pub(crate) use layout::{Access, Layout, MAX_COLUMNS, SAMPLE_ROWS};
pub(crate) use opened::{Line, LineError, Opened, read_error};
pub use options::{Quoting, ReadOptions};
pub(crate) use rows::{Rows, looks_like_size};
pub(crate) use text::{Dialect, Escaping, Source, lines};

pub(crate) use crate::platform::json;
use crate::runtime::{Error, Result};
use reading::{DetectContext, InputTable};
use writing::{Encoder, TableSchema};

/// Opens an input in the format that its first bytes show, and finds its layout.
pub(crate) fn open(opened: Opened, detect_context: &DetectContext<'_>) -> Result<InputTable> {
    refuse_cut_to_nothing(&opened)?;
    match signature::binary_format(&opened) {
        None | Some(Format::Csv | Format::Tsv | Format::Jsonl) => {
            text::open(opened, detect_context)
        }
        #[cfg(feature = "parquet")]
        Some(Format::Parquet) => parquet::open(opened, detect_context),
        #[cfg(not(feature = "parquet"))]
        Some(format @ Format::Parquet) => Err(format.not_built().at(opened.name)),
    }
}

/// An archive or a binary format has a header even without rows, so an empty one lost its content.
fn refuse_cut_to_nothing(opened: &Opened) -> Result<()> {
    let Some(path) = opened.path.as_deref() else { return Ok(()) };
    let has_header = Compression::of_name(path).is_some()
        || Format::of_name(path).is_some_and(|format| !format.is_text());
    if has_header && opened.file.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) {
        return Err(Error::input(format!(
            "{} is empty, which a whole file of its kind never is",
            opened.name
        ))
        .with_cure("write it again, or remove it"));
    }
    Ok(())
}

/// For a file that [`open`] refuses: whether it is data with a fault, and not some other kind of file.
pub(crate) fn is_damaged_table(opened: &Opened, detect_context: &DetectContext<'_>) -> bool {
    signature::binary_format(opened).is_some() || text::starts_with_boards(opened, detect_context)
}

pub(crate) fn encoder(file_type: FileType, schema: &TableSchema<'_>) -> Result<Arc<dyn Encoder>> {
    Ok(match file_type.format {
        Format::Csv | Format::Tsv | Format::Jsonl => {
            Arc::new(text::TextEncoder::new(file_type, schema))
        }
        #[cfg(feature = "parquet")]
        Format::Parquet => Arc::new(parquet::ParquetEncoder::new(schema, file_type.compression)?),
        #[cfg(not(feature = "parquet"))]
        format @ Format::Parquet => return Err(format.not_built()),
    })
}
