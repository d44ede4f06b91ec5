//! Applies the operation to the rows of a chunk, and notes what is wrong with them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::rejects::Reject;
use crate::dataset::findings::{Findings, Kind};
use crate::dataset::input::{PreparedInput, Setup, Splitter};
use crate::formats::csv::QUOTE_HINT;
use crate::formats::parquet::RecordBatch;
use crate::formats::{Carried, Encoded, LineError, Rows, Syntax, count_lines, lines};
use crate::ops::{Column, Input, Status, Tally};
use crate::puzzle::{InvalidBoard, TextList};
use crate::runtime::{Error, Event, Message};

const MIXED_HINT: &str = "if the input mixes puzzles, pass {puzzle=mixed}";

/// What a chunk has turned out to hold. Lines count from its start.
#[derive(Default)]
pub struct ChunkReport {
    pub lines: u64,
    pub tally: Tally,
    pub findings: Findings,
    /// Empty unless the run lists its rejects.
    pub rejects: Vec<Reject>,
}

pub struct Labeller<'a> {
    pub setup: &'a Setup<'a>,
    pub input: &'a PreparedInput,
    pub report: &'a mut ChunkReport,
    pub encoded: &'a mut Encoded,
    /// The chunk's share of the progress bar, and its length in bytes or in rows of Parquet.
    pub work: u64,
    pub length: u64,
}

impl Labeller<'_> {
    pub fn advance(&mut self, work: u64, rows: u64) {
        self.setup.runtime.emit(Event::Advance { work, rows });
    }

    /// Labels the text in `rows`.
    pub fn split_and_label(&mut self, rows: &mut Rows) -> Result<(), LineError> {
        let length = rows.text.len() as u64;
        let split = match &self.input.splitter {
            Splitter::Csv(splitter) => splitter.split(rows),
            Splitter::Json(splitter) => splitter.split(rows),
            Splitter::Parquet { .. } => Ok(()),
        };
        split.map_err(|LineError { line, error }| LineError {
            line: line.map(|line| line + self.report.lines),
            error,
        })?;
        if self.input.layout.may_spill {
            self.mark_spilled_boards(rows);
        }
        self.check_quotes(rows);
        self.label(rows, None, length)
    }

    /// Labels rows that make up `length` of the chunk's length.
    pub fn label(
        &mut self,
        rows: &Rows,
        typed: Option<&RecordBatch>,
        length: u64,
    ) -> Result<(), LineError> {
        let (input, runtime) = (self.input, self.setup.runtime);
        runtime.check_cancelled()?;
        let board_cells = input.layout.board.select(rows);
        let mut boards = board_cells.texts();
        let mut sized = TextList::default();
        if let Some(sizes) = &input.size_column {
            for (board, size) in boards.iter().zip(sizes.select(rows).texts()) {
                sized.push_with(|out| input.puzzle.write_with_size(board, size, out));
            }
            boards = sized.to_slices();
        }
        for &(row, _) in &rows.malformed {
            boards[row] = b"";
        }

        let count = rows.len() as u64;
        let work = (u128::from(self.work) * u128::from(length) / u128::from(self.length)) as u64;
        let (row_work, rows_shown) = (work / count.max(1), AtomicU64::new(0));
        let claims = input.claims.map(|column| column.select(rows));
        let mut labelled = input.operation.apply(&Input {
            boards: &boards,
            claims: claims.map(|selection| selection.cells()),
            why_invalid: &|row| self.why_invalid(rows, row, boards[row]).reason,
            on_progress: &|done| {
                rows_shown.fetch_add(done as u64, Relaxed);
                runtime.emit(Event::Advance { work: done as u64 * row_work, rows: done as u64 });
            },
        })?;
        if labelled.tally.count(Status::Invalid) > 0 {
            let invalid = (0..rows.len()).filter(|&row| labelled.outcomes[row].is_none());
            self.note_invalid_rows(rows, &boards, invalid)?;
        }

        let written = labelled.source_rows.as_ref().map_or(rows.len(), Vec::len);
        labelled.columns.extend(
            input
                .source_name
                .as_ref()
                .map(|name| Column::Text(std::iter::repeat_n(name, written).collect())),
        );
        let carried = Carried {
            rows,
            typed,
            projection: &input.projection,
            is_verbatim: input.is_verbatim,
            source_rows: labelled.source_rows.as_deref(),
        };
        input
            .encoder
            .append(Some(carried), &labelled.columns, self.encoded)
            .map_err(|error| error.at(&input.opened.name))?;

        labelled.tally.skipped = rows.skipped;
        labelled.tally.repeated_headers = rows.repeated_headers;
        self.report.tally.add(&labelled.tally);
        self.report.lines += rows.lines;
        let rows_shown = rows_shown.into_inner();
        self.advance(work.saturating_sub(rows_shown * row_work), count.saturating_sub(rows_shown));
        Ok(())
    }

    /// Finds the rows like `1,D4,A3`, whose first cell would pass for a whole board.
    fn mark_spilled_boards(&self, rows: &mut Rows) {
        let column = self.input.layout.board.index;
        for row in 0..rows.len() {
            if self.input.puzzle.continues_in(rows.text(row, column), rows.text(row, column + 1)) {
                let reason = "the board seems to go on in the next cell; quote it, or name the board column if it does not".into();
                rows.malformed.push((row, InvalidBoard { reason, hint: Some(QUOTE_HINT) }));
            }
        }
        rows.malformed.sort_by_key(|&(row, _)| row);
        rows.malformed.dedup_by_key(|&mut (row, _)| row);
    }

    /// Warns of quotes that were probably not meant as CSV's.
    fn check_quotes(&mut self, rows: &Rows) {
        let (input, bytes, lines_before) = (self.input, rows.text.bytes(), self.report.lines);
        let line_at = |offset: usize| lines_before + count_lines(&bytes[..offset]);
        if let Some(offset) = rows.text_after_quote {
            self.report.findings.add(input.text_after_quote(line_at(offset)));
        }
        let Some(delimiter) = input.layout.dialect.syntax.delimiter() else { return };
        let is_whole_row = |line: &[u8]| {
            memchr::memchr_iter(delimiter, line).count() + 1 == rows.width
                && line.split(|&byte| byte == delimiter).nth(input.layout.board.index).is_some_and(
                    |cell| input.puzzle.check(cell.strip_suffix(b"\"").unwrap_or(cell)).is_none(),
                )
        };
        // The line that holds the record's own board may look like a row too.
        let swallows_a_row = |&&row: &&usize| {
            let own_board = rows.text(row, input.layout.board.index);
            let is_own = |line: &[u8]| {
                line.split(|&byte| byte == delimiter)
                    .any(|cell| cell.as_ptr() == own_board.as_ptr())
            };
            lines(rows.record(row)).any(|(start, line)| {
                (start > 0 || input.layout.board.index > 0) && !is_own(line) && is_whole_row(line)
            })
        };
        if let Some(&row) = rows.multi_line.iter().find(swallows_a_row) {
            let warning = Message::new(
                "a quoted cell spans a line that would be a whole row, so rows may be lost in it",
            )
            .with_cure("pass {quoting=none} if quotes are plain text in this file");
            self.report.findings.add(input.finding(
                Kind::RowInsideQuotes,
                line_at(rows.record_start(row)),
                warning,
            ));
        }
    }

    fn why_invalid(&self, rows: &Rows, row: usize, board: &[u8]) -> InvalidBoard {
        let why = rows.why_malformed(row).cloned().or_else(|| self.input.puzzle.check(board));
        let mut why =
            why.unwrap_or(InvalidBoard { reason: "the board is invalid".into(), hint: None });
        if self.setup.puzzles.is_any_board(board) {
            why.hint = Some(MIXED_HINT);
        }
        if let Syntax::Delimited(delimiter) = self.input.layout.dialect.syntax
            && rows
                .record(row)
                .split(|&byte| byte == delimiter)
                .any(|cell| cell.starts_with(b" ") && cell.trim_ascii_start().starts_with(b"\""))
        {
            why.reason.push_str("; a space before an opening quote makes the quote plain text");
        }
        why
    }

    fn note_invalid_rows(
        &mut self,
        rows: &Rows,
        boards: &[&[u8]],
        invalid: impl Iterator<Item = usize>,
    ) -> Result<(), LineError> {
        let (input, files) = (self.input, self.setup.files);
        let is_parquet = matches!(input.splitter, Splitter::Parquet { .. });
        let (mut counted_to, mut text_line, mut last_hint) = (0, 0, None);
        for row in invalid {
            let start = rows.record_start(row);
            text_line +=
                count_lines(&rows.text.bytes()[std::mem::replace(&mut counted_to, start)..start]);
            let line = self.report.lines + if is_parquet { row as u64 } else { text_line };
            let InvalidBoard { reason, hint } = self.why_invalid(rows, row, boards[row]);
            if files.strict {
                let hint = hint.map_or(String::new(), |hint| format!("{hint}; "));
                return Err(LineError::new(
                    line,
                    Error::input(reason)
                        .with_cure(hint + "{strict} stops at the first invalid row"),
                ));
            }
            if hint != std::mem::replace(&mut last_hint, hint) {
                self.report.tally.cures.extend(hint.map(Message::hint));
            }
            if self.report.findings.has_room_for(Kind::InvalidRow) {
                self.report.findings.add(input.finding(
                    Kind::InvalidRow,
                    line,
                    Message::new(&reason),
                ));
            }
            if files.rejects.is_some() {
                let record = if is_parquet { boards[row] } else { rows.record(row) };
                self.report.rejects.push(Reject {
                    input: input.number,
                    line,
                    reason,
                    record: record.into(),
                });
            }
        }
        Ok(())
    }
}
