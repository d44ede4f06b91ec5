//! Reads a file in slices of any size, for the tests and the fuzz target.

use std::path::Path;

use super::cells::CellRequest;
use super::input::ParquetFile;
use super::reader::{Limits, Slices};
use crate::formats::{Opened, Rows};
use crate::runtime::Result;

/// The cells of the rows from `start` on, decoded in slices of about `slice_rows` rows.
pub fn read(path: &Path, start: u64, slice_rows: u64) -> Result<Vec<Vec<String>>> {
    let file = ParquetFile::open(&Opened::new(Some(path))?)?;
    // Damage may promise billions of rows, and runs of nulls can hold them.
    let mut slices = Slices::new(&file, start..file.rows().min(1 << 20));
    (slices.divides_groups, slices.divisor) = (true, ((1 << 17) / slice_rows).max(1));
    let request = CellRequest { as_text: vec![true; file.schema.columns.len()], output: None };
    let (mut table, mut rows) = (Vec::new(), Rows::default());
    while let Some(mut slice) = slices.next()? {
        while let Some(typed) = slice.next(Limits { rows: 100, bytes: 1 << 12 })? {
            typed.fill(&request, &mut rows).map_err(|error| error.error)?;
            let text = |row, column| {
                String::from_utf8_lossy(rows.cell(row, column).unwrap_or(b"null")).into()
            };
            let row = |row| (0..rows.width).map(|column| text(row, column)).collect();
            table.extend((0..rows.len()).map(row));
        }
    }
    Ok(table)
}
