//! Finds rows that split without a fault, but probably not as their writer meant.

use memchr::memmem;

use super::QUOTE_HINT;
use crate::formats::rows::CellKind;
use crate::formats::text::records::{closing_quote, lines};
use crate::formats::{LineError, Quoting, Rows};
use crate::puzzles::interface::{BulkPuzzle, InvalidBoard};
use crate::runtime::Error;

pub const TEXT_AFTER_QUOTE: &str = "a cell goes on after its closing quote";
pub const JOIN_TEXT: &str = "pass {quoting=csv} to join the text to the cell";

/// Marks the rows like `1,D4,A3`, whose first cell would pass for a whole board.
pub fn mark_spilled_boards(rows: &mut Rows, board_column: usize, puzzle: &dyn BulkPuzzle) {
    for row in 0..rows.len() {
        if puzzle.continues_in(rows.text(row, board_column), rows.text(row, board_column + 1)) {
            let reason = "the board seems to go on in the next cell; quote it, or name the board column if it does not".into();
            rows.malformed.push((row, InvalidBoard { reason, hint: Some(QUOTE_HINT) }));
        }
    }
    rows.malformed.sort_by_key(|&(row, _)| row);
    rows.malformed.dedup_by_key(|&mut (row, _)| row);
}

/// What the first rows show of a quoting that was detected, and not given by the user.
#[derive(Clone, Copy, Debug)]
pub struct DetectedQuoting {
    pub chosen: Quoting,
    /// Whether they can be read with backslash escapes.
    pub allows_backslash: bool,
    /// Whether they can be read with quotes as plain text.
    pub allows_none: bool,
}

impl DetectedQuoting {
    /// Fails if the quotes were probably not meant as they were read.
    pub fn check(
        self,
        rows: &Rows,
        board_column: usize,
        puzzle: &dyn BulkPuzzle,
    ) -> Result<(), LineError> {
        let (start, cause, cure) = if self.chosen == Quoting::None {
            let Some(start) = find_quoted_cell(rows) else { return Ok(()) };
            let cause = "a cell is in quotes, though quotes are plain text in the first rows";
            (start, cause, "pass {quoting=none} to keep them as text".into())
        } else {
            let hidden_row = self.find_hidden_row(rows, board_column, puzzle).map(|start| {
                let cause = "a quoted cell spans a line that would be a whole row";
                (start, cause, self.cure("pass {quoting=csv} if the cell is meant so", rows))
            });
            let text_after_quote = rows
                .text_after_quote
                .map(|start| (start, TEXT_AFTER_QUOTE, self.cure(JOIN_TEXT, rows)));
            let Some(first) = hidden_row.into_iter().chain(text_after_quote).min() else {
                return Ok(());
            };
            first
        };
        Err(LineError::new(rows.lines_within(0..start), Error::input(cause).with_cure(cure)))
    }

    /// `first`, and then each other quoting that could read both the first rows and these.
    pub fn cure(self, first: &str, rows: &Rows) -> String {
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

    /// The start of the first record with a quoted cell that spans a line which would be a whole row.
    fn find_hidden_row(
        self,
        rows: &Rows,
        board_column: usize,
        puzzle: &dyn BulkPuzzle,
    ) -> Option<usize> {
        let delimiter = rows.delimiter?;
        let is_whole_row = |line: &[u8]| {
            memchr::memchr_iter(delimiter, line).count() + 1 == rows.width
                && line.split(|&byte| byte == delimiter).nth(board_column).is_some_and(|cell| {
                    puzzle.check(cell.strip_suffix(b"\"").unwrap_or(cell)).is_none()
                })
        };
        let hides_a_row = |&&row: &&usize| {
            let (record, board) = (rows.record(row), rows.span(row, board_column));
            lines(record).any(|(start, line)| {
                // If the first rows need their quotes, only a line wholly within them is suspect.
                let is_suspect = if self.allows_none {
                    start > 0 || board_column > 0
                } else {
                    start > 0 && start + line.len() < record.len()
                };
                // The line that holds the record's own board may look like a row too.
                let from = rows.record_start(row) + start;
                let has_own_board = board.kind == CellKind::Bare
                    && (from..=from + line.len()).contains(&board.text.range().start);
                is_suspect && !has_own_board && is_whole_row(line)
            })
        };
        rows.multi_line.iter().find(hides_a_row).map(|&row| rows.record_start(row))
    }
}

/// In rows that were split with quotes as plain text: the start of the first cell that is, within
/// its line, a well-formed quoted cell.
pub fn find_quoted_cell(rows: &Rows) -> Option<usize> {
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
