//! A chunk of the input as a table: every row has a cell in every column.

use crate::puzzle::{InvalidBoard, Puzzle};

/// A range of bytes in a chunk.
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
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Spare bytes after the text, so that it can be read and copied in whole vectors.
pub const PADDING: usize = 128;

pub const QUOTE_HINT: &str =
    "put double quotes around a cell that holds the delimiter: 1,\"D4,A3,A8\"";

/// How much work it takes to write a row's cells again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// The record is its cells and the delimiters between them, and no cell needs quotes.
    Bare,
    /// No cell needs quotes.
    Simple,
    /// Any cell may need quotes.
    Other,
    /// The record is a JSON object.
    Object,
    /// The record is a JSON object with keys that are not among the columns.
    WiderObject,
}

#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// The record as it stands in the input, without its line break.
    pub text: Span,
    pub form: Form,
}

#[derive(Default)]
pub struct Rows {
    /// The chunk, then the cells that had to be decoded, each followed by [`PADDING`].
    pub bytes: Vec<u8>,
    pub records: Vec<Record>,
    /// Row by row, `width` to each.
    pub cells: Vec<Span>,
    pub width: usize,
    /// The rows that are invalid whatever their board, in order.
    pub faults: Vec<(usize, InvalidBoard)>,
    /// How many empty rows were left out.
    pub skipped: u64,
    pub lines: u64,
    /// Decoded cells, until they can join `bytes`.
    pub(super) decoded: Vec<u8>,
    /// Room to list where cells end.
    pub(super) cell_ends: Vec<u32>,
}

impl Rows {
    /// Forgets the last chunk's rows, and returns the length of the chunk that is now in `bytes`.
    pub(super) fn begin(&mut self, width: usize) -> usize {
        self.records.clear();
        self.cells.clear();
        self.faults.clear();
        self.decoded.clear();
        (self.width, self.skipped, self.lines) = (width, 0, 0);
        self.bytes.extend_from_slice(&[b'\n'; PADDING]);
        self.bytes.len() - PADDING
    }

    pub(super) fn end(&mut self) {
        self.bytes.extend_from_slice(&self.decoded);
        self.bytes.extend_from_slice(&[0; PADDING]);
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Span] {
        &self.cells[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn cell(&self, row: usize, column: usize) -> &[u8] {
        &self.bytes[self.cells[row * self.width + column].range()]
    }

    /// Gives a fault to each row whose board, in `column`, has spilled into the next cell.
    pub(super) fn find_spills(&mut self, column: usize, puzzle: &dyn Puzzle) {
        for row in 0..self.records.len() {
            if puzzle.continues_in(self.cell(row, column), self.cell(row, column + 1)) {
                let reason = "the board seems to go on in the next cell; quote it, or pass --column if it does not";
                self.faults
                    .push((row, InvalidBoard { reason: reason.into(), hint: Some(QUOTE_HINT) }));
            }
        }
        self.faults.sort_by_key(|&(row, _)| row);
        self.faults.dedup_by_key(|&mut (row, _)| row);
    }

    /// Why a row is invalid: for its shape, or else for its board.
    pub fn fault(&self, row: usize, boards: &[&[u8]], puzzle: &dyn Puzzle) -> Option<InvalidBoard> {
        let own = self.faults.binary_search_by_key(&row, |&(row, _)| row);
        own.map_or_else(|_| puzzle.check(boards[row]), |index| Some(self.faults[index].1.clone()))
    }

    /// The cells of one column. They are empty in rows that have a fault.
    pub fn column(&self, column: usize) -> Vec<&[u8]> {
        let rows = self.cells.chunks_exact(self.width);
        let mut cells: Vec<_> = rows.map(|row| &self.bytes[row[column].range()]).collect();
        self.faults.iter().for_each(|&(row, _)| cells[row] = &[]);
        cells
    }
}
