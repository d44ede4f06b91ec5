//! Reads a file in slices of any size, for the tests and the fuzz target.

use std::path::Path;

use super::cells::{self, Request};
use super::file::ParquetFile;
use super::slices::{BatchLimits, Slices, Slicing};
use crate::formats::{Opened, Rows};
use crate::runtime::Result;

/// The cells of the rows from `start` on, decoded in slices of about `slice_rows` rows.
pub fn read(path: &Path, start: u64, slice_rows: u64) -> Result<Vec<Vec<String>>> {
    let file = ParquetFile::open(&Opened::new(Some(path))?)?;
    let slicing = Slicing {
        keeps_groups_whole: false,
        divisor: ((1 << 17) / slice_rows).max(1),
        added_row_bytes: 0,
    };
    // Damage may promise billions of rows, and runs of nulls can hold them.
    let mut slices = Slices::new(&file, start..file.rows().min(1 << 20), slicing);
    let request = Request { as_text: vec![true; file.schema.columns.len()], output: None };
    let (mut table, mut rows) = (Vec::new(), Rows::default());
    while let Some(mut slice) = slices.next()? {
        while let Some(typed) = slice.next(BatchLimits { rows: 100, bytes: 1 << 12 })? {
            cells::fill(&typed, &request, &mut rows).map_err(|error| error.error)?;
            let text = |row, column| {
                String::from_utf8_lossy(rows.cell(row, column).unwrap_or(b"null")).into()
            };
            let row = |row| (0..rows.width).map(|column| text(row, column)).collect();
            table.extend((0..rows.len()).map(row));
        }
    }
    Ok(table)
}
