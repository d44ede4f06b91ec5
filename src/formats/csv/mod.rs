//! Splits a chunk of CSV into rows, reading it as the `csv` crate does, and finds the rows that
//! split without a fault, but probably not as their writer meant.

mod general;
mod vector;

use std::sync::Arc;

use fearless_simd::dispatch;
use memchr::memmem;

use super::layout::DetectedQuoting;
use super::records::{BYTE_ORDER_MARK, closing_quote};
use super::rows::CellIndex;
use super::{CellKind, Dialect, Layout, LineError, LineResult, Quoting, ReadRequest, Rows, lines};
use crate::platform::kernel::Kernel;
use crate::puzzles::{BulkPuzzle, InvalidBoard};
use crate::runtime::Error;
pub(crate) use general::CsvSplitter;
use general::{Header, QUOTE_HINT};

impl CsvSplitter {
    /// Splits `rows.text`, with vectors if it is an ordinary chunk.
    pub fn split(&self, rows: &mut Rows) -> LineResult {
        let length = rows.begin(self.width);
        if dispatch!(self.kernel.level, simd => vector::split(simd, self, rows, length)) {
            rows.index = CellIndex::Grid;
            self.finish(rows)?;
            if !self.may_repeat_header(rows) {
                return Ok(());
            }
        }
        rows.text.truncate(length);
        self.split_in_general(rows)
    }

    pub fn split_in_general(&self, rows: &mut Rows) -> LineResult {
        dispatch!(self.kernel.level, simd => general::split(simd, self, rows))?;
        self.finish(rows)
    }

    fn finish(&self, rows: &mut Rows) -> LineResult {
        rows.delimiter = Some(self.delimiter);
        rows.lines += rows.len() as u64 + rows.skipped + rows.repeated_headers;
        rows.finish()
    }

    /// Searching the chunk for the board column's name is quicker than looking at each row.
    fn may_repeat_header(&self, rows: &Rows) -> bool {
        let Some(Header { names, board_column, .. }) = &self.header else { return false };
        let name = &names[*board_column][..];
        let is_name = |cell: &[u8]| cell.ends_with(name) || cell.starts_with(BYTE_ORDER_MARK);
        memmem::find(rows.text.bytes(), name).is_some()
            && rows.texts(*board_column).into_iter().any(is_name)
    }
}

/// Splits a few records, to see what their quotes do. It gives no rows if they have none.
pub(super) fn try_quotes(text: &[u8], dialect: Dialect, width: usize) -> LineResult<Rows> {
    let (Dialect { delimiter, quoting }, mut rows) = (dialect, Rows::default());
    if text.contains(&b'"') {
        let (kernel, output_delimiter, header) = (Kernel::default(), delimiter, None);
        let splitter = CsvSplitter { kernel, width, delimiter, quoting, output_delimiter, header };
        rows.text.extend(text);
        splitter.split(&mut rows)?;
    }
    Ok(rows)
}

/// Splits the chunks of one file, and checks what only its puzzle and its layout can show.
pub(super) struct CsvParser {
    splitter: CsvSplitter,
    board_column: usize,
    may_spill: bool,
    detected_quoting: Option<DetectedQuoting>,
    puzzle: Arc<dyn BulkPuzzle>,
}

impl CsvParser {
    pub fn new(request: &ReadRequest<'_>) -> Self {
        let ReadRequest { runtime, layout, output, .. } = *request;
        let Layout { may_spill, detected_quoting, .. } = *layout;
        let (width, board_column) = (layout.stored_width(), layout.board.index);
        let names = layout.stored_names().to_vec();
        let header =
            layout.header_record.clone().map(|record| Header { record, names, board_column });
        let Dialect { delimiter, quoting } = layout.dialect();
        let (kernel, output_delimiter) = (runtime.kernel, output.format.delimiter());
        let splitter = CsvSplitter { kernel, width, delimiter, quoting, output_delimiter, header };
        Self { splitter, board_column, may_spill, detected_quoting, puzzle: request.puzzle.clone() }
    }

    pub fn parse(&self, rows: &mut Rows) -> LineResult {
        if let Err(LineError { line, mut error }) = self.splitter.split(rows) {
            if let Some(detected) = self.detected_quoting {
                error = error.with_cure(detected.cure("close it", rows));
            }
            return Err(LineError { line, error });
        }
        if self.may_spill {
            self.mark_spilled_boards(rows);
        }
        match self.detected_quoting.and_then(|detected| self.find_misread_quote(rows, detected)) {
            Some((start, error)) => Err(LineError::new(rows.lines_within(0..start), error)),
            None => Ok(()),
        }
    }

    /// Marks the rows like `1,D4,A3`, whose first cell would pass for a whole board.
    fn mark_spilled_boards(&self, rows: &mut Rows) {
        let column = self.board_column;
        for row in 0..rows.len() {
            if self.puzzle.continues_in(rows.text(row, column), rows.text(row, column + 1)) {
                let reason = "the board seems to go on in the next cell; quote it, or name the board column if it does not".into();
                rows.malformed.push((row, InvalidBoard { reason, hint: Some(QUOTE_HINT) }));
            }
        }
        rows.malformed.sort_by_key(|&(row, _)| row);
        rows.malformed.dedup_by_key(|&mut (row, _)| row);
    }

    /// The first place where the quotes were probably not meant as they were detected, and why.
    fn find_misread_quote(&self, rows: &Rows, detected: DetectedQuoting) -> Option<(usize, Error)> {
        if self.splitter.quoting == Quoting::None {
            let cause = "a cell is in quotes, though quotes are plain text in the first rows";
            let cure = "pass {quoting=none} to keep them as text";
            return Some((find_quoted_cell(rows)?, Error::input(cause).with_cure(cure)));
        }
        let row = rows.multi_line.iter().find(|&&row| self.hides_a_row(rows, row, detected));
        let hidden_row = row.map(|&row| {
            let cause = "a quoted cell spans a line that would be a whole row";
            let cure = detected.cure("pass {quoting=csv} if the cell is meant so", rows);
            (rows.record_start(row), Error::input(cause).with_cure(cure))
        });
        let joined = rows.text_after_quote.map(|start| (start, detected.text_after_quote(rows)));
        joined.into_iter().chain(hidden_row).min_by_key(|&(start, _)| start)
    }

    /// Whether a row has a quoted cell that spans a line which would be a whole row.
    fn hides_a_row(&self, rows: &Rows, row: usize, detected: DetectedQuoting) -> bool {
        let (delimiter, column) = (self.splitter.delimiter, self.board_column);
        let is_whole_row = |line: &[u8]| {
            memchr::memchr_iter(delimiter, line).count() + 1 == rows.width
                && line.split(|&byte| byte == delimiter).nth(column).is_some_and(|cell| {
                    self.puzzle.check(cell.strip_suffix(b"\"").unwrap_or(cell)).is_none()
                })
        };
        let (record, board) = (rows.record(row), rows.span(row, column));
        lines(record).any(|(start, line)| {
            // If the first rows need their quotes, only a line wholly within them is suspect.
            let is_suspect = if detected.allows_none {
                start > 0 || column > 0
            } else {
                start > 0 && start + line.len() < record.len()
            };
            // The line that holds the record's own board may look like a row too.
            let from = rows.record_start(row) + start;
            let has_own_board = board.kind == CellKind::Bare
                && (from..=from + line.len()).contains(&board.text.range().start);
            is_suspect && !has_own_board && is_whole_row(line)
        })
    }
}

impl DetectedQuoting {
    /// The error for a cell of `rows` that has text after its closing quote.
    pub(super) fn text_after_quote(self, rows: &Rows) -> Error {
        let cure = self.cure("pass {quoting=csv} to join the text to the cell", rows);
        Error::input("a cell goes on after its closing quote").with_cure(cure)
    }

    /// `first`, and then each other quoting that could read both the first rows and these.
    fn cure(self, first: &str, rows: &Rows) -> String {
        let mut cure = String::from(first);
        if self.chosen == Quoting::Backslash {
            cure = cure.replace("=csv", "=backslash");
        } else if self.allows_backslash && memmem::find(rows.text.bytes(), b"\\\"").is_some() {
            cure += ", or pass {quoting=backslash} if this file writes a quote as \\\"";
        }
        if self.allows_none {
            cure += ", or pass {quoting=none} if quotes are plain text in this file";
        }
        cure
    }
}

/// In rows that were split with quotes as plain text: the start of the first cell that is, within
/// its line, a well-formed quoted cell.
pub(super) fn find_quoted_cell(rows: &Rows) -> Option<usize> {
    let delimiter = rows.delimiter?;
    memchr::memchr(b'"', rows.text.bytes())?;
    (0..rows.len()).find_map(|row| {
        let record = rows.record(row);
        let is_edge = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == delimiter);
        let start = memchr::memchr_iter(b'"', record).find(|&start| {
            is_edge(record[..start].last())
                && closing_quote(record, start + 1, Quoting::Csv)
                    .is_some_and(|closing| is_edge(record.get(closing + 1)))
        })?;
        Some(rows.record_start(row) + start)
    })
}
