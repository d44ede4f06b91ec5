//! Appends finished row groups to a Parquet file.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::writer::SerializedFileWriter;

use super::{ParquetEncoder, RowGroup};
use crate::runtime::{Error, Result};

/// `W` reports a failure as a [`crate::Error`] inside the [`io::Error`].
pub(crate) struct ParquetWriter<W: Write + Send>(SerializedFileWriter<BufWriter<W>>);

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(encoder: &ParquetEncoder, out: W) -> Result<Self> {
        let (root, properties) = (Arc::clone(&encoder.root), Arc::clone(&encoder.properties));
        let out = BufWriter::with_capacity(1 << 18, out);
        SerializedFileWriter::new(out, root, properties).map(Self).map_err(write_error)
    }

    pub fn write(&mut self, group: RowGroup) -> Result<()> {
        self.append(group).map_err(write_error)
    }

    fn append(&mut self, group: RowGroup) -> Result<(), ParquetError> {
        let mut writer = self.0.next_row_group()?;
        if let Some((file, index)) = &group.copied {
            let source = file.group(*index);
            for column in source.columns() {
                let chunk = ColumnCloseResult {
                    bytes_written: column.compressed_size() as u64,
                    rows_written: source.num_rows() as u64,
                    metadata: column.clone(),
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                writer.append_column(&file.file, chunk)?;
            }
        }
        group.chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut writer))?;
        writer.close().map(drop)
    }

    /// Writes the footer.
    pub fn finish(mut self) -> Result<W> {
        self.0.flush().map_err(io_error)?;
        let buffered = self.0.into_inner().map_err(write_error)?;
        buffered.into_inner().map_err(|error| io_error(error.into_error()))
    }
}

fn io_error(error: io::Error) -> Error {
    error.downcast::<Error>().unwrap_or_else(|error| Error::io("cannot write Parquet", error))
}

fn write_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => {
            io_error(cause.downcast().map_or_else(io::Error::other, |error| *error))
        }
        other => Error::input(format!("cannot write Parquet: {other}"))
            .with_cure("check that the input is not damaged"),
    }
}
