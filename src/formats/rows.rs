//! A chunk of input as a table in which every row has a cell in every column, whatever the format.

use std::ops::Range;

use super::records::{NO_DELIMITER, count_lines};
use super::{LineError, LineResult};
use crate::ops::Cell;
use crate::platform::buffer::Buffer;
use crate::puzzles::InvalidBoard;
use crate::runtime::Error;

/// Spare bytes after the text, so that it can be read and copied in whole vectors.
pub const PADDING: usize = 128;

/// A range of a chunk's bytes. [`Rows::finish`] refuses a chunk that is too long for one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// What a cell was in its file, which other formats may need to know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CellKind {
    /// Padding for a short row, or a key that the object lacks.
    #[default]
    Missing,
    /// A null in JSON or Parquet.
    Null,
    /// CSV text without quotes. Other programs read an empty one as null.
    Bare,
    /// A string, even if it is empty.
    String,
    /// A number, a boolean, a list or an object, written as JSON.
    Json,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CellSpan {
    pub text: Span,
    pub kind: CellKind,
}

/// A row's value under a key that no row of the sample has.
#[derive(Clone, Copy)]
pub(crate) struct LateCell<'a> {
    pub row: usize,
    pub key: &'a [u8],
    pub cell: Cell<'a>,
}

/// Where a [`LateCell`] is.
pub(super) struct LateSpan {
    pub row: u32,
    pub key: Span,
    pub value: CellSpan,
}

/// Whether a record can be copied into the output as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordForm {
    /// Well-formed CSV with the output's delimiter, and a cell for each column.
    Delimited,
    /// A JSON object that starts with `{"` and ends with `}`, unpadded.
    Object,
    /// Any other JSON object. It may have keys that are not among the columns.
    LooseObject,
    /// It has no text of its own, and no cell needs escapes in the output, or quotes in CSV unless
    /// it is an empty string. All the rows of a chunk have this form, or none.
    PlainCells,
    /// Its cells have to be written one by one.
    Cells,
}

#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// The record as it stands in the input, without its line break.
    pub text: Span,
    pub form: RecordForm,
    /// True only if none of its cells needs quotes in the output, empty strings aside.
    pub is_plain: bool,
}

/// Where a chunk's cells are listed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum CellIndex {
    /// In [`Rows::cells`].
    #[default]
    Spans,
    /// In [`Rows::grid`], which is quicker to fill.
    Grid,
}

/// Where the cells are in a chunk of CSV whose rows all have the right length.
#[derive(Default)]
pub(super) struct Grid {
    /// Where each cell ends, with any quotes that it has. It may go on beyond the last.
    pub ends: Vec<u32>,
    pub has_quotes: bool,
    /// The cells that have doubled quotes, by their index in `ends`, with their decoded texts.
    pub unescaped: Vec<(u32, Span)>,
}

#[derive(Default)]
pub(crate) struct Rows {
    /// The chunk, then the cells that had to be decoded, each followed by [`PADDING`].
    pub text: Buffer,
    pub records: Vec<Record>,
    /// The number of columns that the file itself has.
    pub width: usize,
    /// The rows that are invalid whatever their board, in order.
    pub malformed: Vec<(usize, InvalidBoard)>,
    /// How many empty rows and repeated headers were left out.
    pub skipped: u64,
    pub repeated_headers: u64,
    /// How many rows had too few cells.
    pub padded: u64,
    pub lines: u64,
    /// Where the first cell starts that has text after its closing quote.
    pub(super) text_after_quote: Option<usize>,
    /// False only if no cell is one that a spreadsheet would run.
    pub(super) may_have_formulas: bool,
    /// False only if no cell [`looks_like_size`].
    pub may_have_sizes: bool,
    /// The byte between the cells of a record, if the records are delimited text.
    pub(super) delimiter: Option<u8>,
    /// The same rows with their types, for an output of their own format.
    #[cfg(feature = "parquet")]
    pub(super) typed: Option<super::parquet::TypedRows>,
    pub(super) typed_bytes: usize,
    /// The rows that have a line break within quotes.
    pub(super) multi_line: Vec<usize>,
    pub(super) index: CellIndex,
    /// Row by row, `width` to each.
    pub(super) cells: Vec<CellSpan>,
    pub(super) grid: Grid,
    /// The cells of the columns from `width` on, which are the same in every row.
    pub(super) constants: Vec<CellSpan>,
    /// In order of rows.
    pub(super) late: Vec<LateSpan>,
    /// The row and column of each cell that a folder gave to an object without its key, in order.
    pub(super) defaulted: Vec<(usize, usize)>,
    /// Decoded cells, until they can join `text`.
    pub(super) decoded: Vec<u8>,
}

/// A chunk that is being split. Its decoded cells are numbered as if they followed it, as they do
/// after [`Rows::finish`].
pub(super) struct ChunkText<'a> {
    /// The chunk with its padding.
    pub bytes: &'a [u8],
    pub decoded: &'a mut Vec<u8>,
}

impl ChunkText<'_> {
    #[inline(always)]
    pub fn get(&self, span: Span) -> &[u8] {
        match span.range().start.checked_sub(self.bytes.len()) {
            Some(start) => &self.decoded[start..][..span.range().len()],
            None => &self.bytes[span.range()],
        }
    }

    /// Adds the text that `write` appends.
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Span {
        let start = self.bytes.len() + self.decoded.len();
        write(self.decoded);
        Span::new(start, self.bytes.len() + self.decoded.len())
    }

    pub fn push(&mut self, text: &[u8]) -> Span {
        self.push_with(|decoded| decoded.extend_from_slice(text))
    }
}

/// A quick test that the usual spellings of a size pass, such as `3x3` and `30 × 26`.
#[inline(always)]
pub(crate) fn looks_like_size(cell: &[u8]) -> bool {
    const LONGEST: usize = 12;
    let is_second_side = |rest: &[u8]| match rest {
        [b'x' | b'X' | 0x97 | 0xD7, after @ ..] => after.iter().take(2).any(u8::is_ascii_digit),
        _ => false,
    };
    cell.len() <= LONGEST
        && matches!(cell.first(), Some(b'0'..=b'9' | b' '))
        && (1..cell.len()).any(|at| is_second_side(&cell[at..]))
}

/// Whether a cell would be in quotes but for a space, as in `1, "D4,A3"`.
pub(super) fn is_spaced_quote(cell: &[u8]) -> bool {
    cell.starts_with(b" ") && cell.trim_ascii_start().starts_with(b"\"")
}

impl Rows {
    /// Forgets the last chunk's rows, and returns the length of the chunk that is now in `text`.
    pub(super) fn begin(&mut self, width: usize) -> usize {
        // Only the large buffers are kept.
        let Self { text, records, cells, grid, decoded, late, .. } = std::mem::take(self);
        *self = Self { text, records, cells, grid, decoded, late, width, ..Self::default() };
        self.records.clear();
        self.cells.clear();
        self.decoded.clear();
        self.late.clear();
        (self.may_have_formulas, self.may_have_sizes) = (true, true);
        self.text.extend(&[b'\n'; PADDING]);
        self.text.len() - PADDING
    }

    pub(super) fn finish(&mut self) -> LineResult {
        self.text.extend(&self.decoded);
        self.text.extend(&[0; PADDING]);
        let too_large = || Error::input("the cells from here on are too large to read");
        u32::try_from(self.text.len()).map(drop).map_err(|_| LineError::new(0, too_large()))
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// The memory that the rows take.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.typed_bytes
    }

    /// Adds columns that have one value in all rows, or null.
    pub fn add_constants(&mut self, values: &[Option<Vec<u8>>]) {
        for value in values {
            let start = self.text.len();
            self.text.extend(value.as_deref().unwrap_or_default());
            self.may_have_sizes |= value.as_deref().is_some_and(looks_like_size);
            let kind = if value.is_some() { CellKind::String } else { CellKind::Null };
            self.constants.push(CellSpan { text: Span::new(start, self.text.len()), kind });
        }
    }

    #[inline(always)]
    pub(super) fn span(&self, row: usize, column: usize) -> CellSpan {
        let index = row * self.width + column;
        if column >= self.width {
            return self.constants[column - self.width];
        } else if self.index == CellIndex::Spans {
            return self.cells[index];
        }
        let start =
            if column == 0 { self.records[row].text.start } else { self.grid.ends[index - 1] + 1 };
        let end = self.grid.ends[index];
        if !self.grid.has_quotes || self.text.bytes()[start as usize] != b'"' {
            return CellSpan { text: Span { start, end }, kind: CellKind::Bare };
        }
        let unescaped = &self.grid.unescaped;
        let text = match unescaped.binary_search_by_key(&(index as u32), |&(index, _)| index) {
            Ok(found) => unescaped[found].1,
            Err(_) => Span { start: start + 1, end: end - 1 },
        };
        CellSpan { text, kind: CellKind::String }
    }

    #[inline(always)]
    pub(super) fn text_at(&self, span: Span) -> &[u8] {
        &self.text.bytes()[span.range()]
    }

    /// A cell's text, which is empty if it is null or missing.
    #[inline(always)]
    pub fn text(&self, row: usize, column: usize) -> &[u8] {
        self.text_at(self.span(row, column).text)
    }

    #[inline(always)]
    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.cell_at(self.span(row, column))
    }

    #[inline(always)]
    fn cell_at(&self, CellSpan { text, kind }: CellSpan) -> Cell<'_> {
        (!matches!(kind, CellKind::Missing | CellKind::Null)).then(|| self.text_at(text))
    }

    /// Whether a cell is a number, a boolean, a list or an object, and not text.
    pub fn is_json(&self, row: usize, column: usize) -> bool {
        self.span(row, column).kind == CellKind::Json
    }

    /// Whether a row of delimited text had too few cells.
    pub(super) fn is_short(&self, row: usize) -> bool {
        self.span(row, self.width - 1).kind == CellKind::Missing
    }

    /// Whether the row is an object without the column's key.
    pub fn lacks_key(&self, row: usize, column: usize) -> bool {
        self.delimiter.is_none() && self.span(row, column).kind == CellKind::Missing
    }

    /// The values of the keys that the sample lacks, in order of rows. They are the same for every
    /// output, whether or not it gives the keys columns.
    pub fn late_cells(&self) -> impl Iterator<Item = LateCell<'_>> {
        self.late.iter().map(|late| self.late_cell(late))
    }

    /// The [`Self::late_cells`] of one row.
    pub fn late_cells_of(&self, row: usize) -> impl Iterator<Item = LateCell<'_>> {
        let onward = &self.late[self.late.partition_point(|late| (late.row as usize) < row)..];
        onward.iter().map(|late| self.late_cell(late)).take_while(move |late| late.row == row)
    }

    fn late_cell(&self, &LateSpan { row, key, value }: &LateSpan) -> LateCell<'_> {
        LateCell { row: row as usize, key: self.text_at(key), cell: self.cell_at(value) }
    }

    /// The text of every cell in one column.
    pub fn texts(&self, column: usize) -> Vec<&[u8]> {
        let (bytes, grid) = (self.text.bytes(), &self.grid);
        let is_in_column = |&(index, _): &(u32, Span)| index as usize % self.width == column;
        if self.index == CellIndex::Spans && column < self.width {
            let rows = self.cells.chunks_exact(self.width);
            return rows.map(move |cells| &bytes[cells[column].text.range()]).collect();
        } else if column >= self.width || grid.unescaped.iter().any(is_in_column) {
            return (0..self.len()).map(|row| self.text(row, column)).collect();
        }
        let has_quotes = grid.has_quotes;
        let text = move |start: u32, end: u32| {
            let quote = usize::from(has_quotes && bytes[start as usize] == b'"');
            &bytes[start as usize + quote..end as usize - quote]
        };
        let rows = grid.ends[..self.len() * self.width].chunks_exact(self.width);
        if column > 0 {
            return rows.map(move |ends| text(ends[column - 1] + 1, ends[column])).collect();
        }
        rows.zip(&self.records).map(|(ends, record)| text(record.text.start, ends[0])).collect()
    }

    /// Every cell in one column.
    pub fn column_cells(&self, column: usize) -> Vec<Cell<'_>> {
        if self.index == CellIndex::Grid && column < self.width {
            return self.texts(column).into_iter().map(Some).collect();
        }
        (0..self.len()).map(|row| self.cell(row, column)).collect()
    }

    /// The record of a row as it stands in the input.
    pub fn record(&self, row: usize) -> &[u8] {
        self.text_at(self.records[row].text)
    }

    /// The number of line breaks in a range of the chunk.
    pub fn lines_within(&self, range: Range<usize>) -> u64 {
        count_lines(&self.text.bytes()[range])
    }

    /// A likely reason why a row's board is invalid, other than the board itself.
    pub fn suspected_cause(&self, row: usize) -> Option<&'static str> {
        if self.record(row).starts_with(b"```") {
            return Some("remove this line, which is a Markdown fence");
        }
        let delimiter = self.delimiter.filter(|&delimiter| delimiter != NO_DELIMITER)?;
        if self.record(row).split(|&byte| byte == delimiter).any(is_spaced_quote) {
            return Some("a space before an opening quote makes the quote plain text");
        }
        // A line break in an unquoted cell leaves a row that is short after one that may be too.
        // Only the row itself is asked, since the one before may be in another chunk.
        (self.is_short(row) && self.why_malformed(row).is_none()).then_some(
            "the row is short, so it may be the other half of one with a line break in an unquoted cell",
        )
    }

    /// Where a row's record starts in the chunk.
    pub fn record_start(&self, row: usize) -> usize {
        self.records[row].text.start as usize
    }

    /// Why a row is invalid whatever its board, if it is.
    pub fn why_malformed(&self, row: usize) -> Option<&InvalidBoard> {
        let index = self.malformed.binary_search_by_key(&row, |&(row, _)| row).ok()?;
        Some(&self.malformed[index].1)
    }
}
