//! Applies the operation to the rows of a chunk, and notes what is wrong with them.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::rejects::Reject;
use super::section::OpenInput;
use crate::formats::{ColumnRef, LineError, Rows};
use crate::ops::grade::Storage;
use crate::ops::{Claims, Input, Labelled, Status, Tally};
use crate::puzzles::interface::InvalidBoard;
use crate::run::findings::{FindingKind, Findings};
use crate::run::inputs::Setup;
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
    pub input: &'a OpenInput,
    pub report: &'a mut ChunkReport,
}

impl Labeller<'_> {
    /// Labels some rows of the chunk, which move the progress bar by `work`.
    pub fn label(&mut self, rows: &Rows, work: u64) -> Result<Labelled, LineError> {
        let (input, runtime) = (&self.input.labelling, self.setup.runtime);
        runtime.check_cancelled()?;
        let board_cells = input.board.select(rows);
        let mut boards = board_cells.texts();
        let sized = input.size.as_ref().and_then(|size| size.apply(&*input.puzzle, &boards, rows));
        if let Some(sized) = &sized {
            boards = sized.to_slices();
        }
        for &(row, _) in &rows.malformed {
            boards[row] = b"";
        }
        self.check_layout(rows, &boards)?;

        let count = rows.len() as u64;
        let (row_work, rows_shown) = (work / count.max(1), AtomicU64::new(0));
        // `verify` follows a path within the reply itself, since what lies along it counts too.
        let reply = input.claims.solution.as_ref().map(|column| ColumnRef::whole(column.index));
        let claims = Claims { solution: reply.clone(), ..input.claims.clone() };
        let claims = claims.map(|column| column.select(rows));
        let others: Vec<_> = input.others.iter().map(|column| column.select(rows)).collect();
        let (groups, faulty_row) =
            (input.group.as_ref().map(|column| column.select(rows)), Cell::new(None));
        let labelled = input.operation.apply(&Input {
            boards: &boards,
            claims: claims.map(|selection| selection.cells()),
            others: others.iter().map(|selection| selection.cells()).collect(),
            late_cells: rows.late_cells().map(|late| (late.row, late.key, late.cell)).collect(),
            groups: groups.as_ref().map(|selection| selection.cells()),
            storage: &|row| rows.is_json(row, reply.as_ref()?.index).then_some(Storage::Nested),
            place_error: &|row, error| {
                faulty_row.set(Some(row));
                error
            },
            why_invalid: &|row| self.why_invalid(rows, row, boards[row]).reason,
            on_progress: &|done| {
                rows_shown.fetch_add(done as u64, Relaxed);
                runtime.emit(Event::Advance { work: done as u64 * row_work, rows: done as u64 });
            },
        });
        let mut labelled = labelled.map_err(|error| match faulty_row.get() {
            Some(row) => LineError::new(self.line_of(rows, row), error),
            None => error.into(),
        })?;
        if labelled.tally.count(Status::Invalid) > 0 {
            let invalid = (0..rows.len()).filter(|&row| labelled.outcomes[row].is_none());
            self.note_invalid_rows(rows, &boards, invalid)?;
        }

        labelled.tally.skipped = rows.skipped;
        labelled.tally.padded_rows = rows.padded;
        labelled.tally.repeated_headers = rows.repeated_headers;
        self.report.tally.add(&labelled.tally);
        self.report.lines += rows.lines;
        let rows_shown = rows_shown.into_inner();
        runtime.emit(Event::Advance {
            work: work.saturating_sub(rows_shown * row_work),
            rows: count.saturating_sub(rows_shown),
        });
        Ok(labelled)
    }

    /// Fails at a row that would have given the input another layout if it had come first.
    fn check_layout(&self, rows: &Rows, boards: &[&[u8]]) -> Result<(), LineError> {
        let input = &self.input.labelling;
        let at = |row, error| LineError::new(self.line_of(rows, row), error);
        for late in rows.late_cells() {
            if let Some(rivals) = &self.input.board_rivals {
                let likeness = |text: &[u8]| self.setup.puzzles.likeness(text);
                rivals.check(late, &likeness).map_err(|error| at(late.row, error))?;
            }
        }
        let size = input.size.as_ref();
        let ignored = size.and_then(|size| size.find_ignored_size(&*input.puzzle, boards, rows));
        ignored.map_or(Ok(()), |(row, error)| Err(at(row, error)))
    }

    fn line_of(&self, rows: &Rows, row: usize) -> u64 {
        let text_line = || rows.lines_within(0..rows.record_start(row));
        self.report.lines + if self.input.line(0).is_row { row as u64 } else { text_line() }
    }

    fn why_invalid(&self, rows: &Rows, row: usize, board: &[u8]) -> InvalidBoard {
        let why =
            rows.why_malformed(row).cloned().or_else(|| self.input.labelling.puzzle.check(board));
        let mut why =
            why.unwrap_or(InvalidBoard { reason: "the board is invalid".into(), hint: None });
        if self.setup.puzzles.is_any_board(board) {
            why.hint = Some(MIXED_HINT);
        }
        if let Some(cause) = rows.suspected_cause(row) {
            why.reason += &format!("; {cause}");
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
        let (mut counted_to, mut text_line, mut last_hint) = (0, 0, None);
        let has_lines = !input.line(0).is_row;
        for row in invalid {
            text_line += rows.lines_within(counted_to..rows.record_start(row));
            counted_to = rows.record_start(row);
            let line = self.report.lines + if has_lines { text_line } else { row as u64 };
            let InvalidBoard { reason, hint } = self.why_invalid(rows, row, boards[row]);
            if files.strict {
                let hint = hint.map_or(String::new(), |hint| format!("{hint}; "));
                return Err(LineError::new(
                    line,
                    Error::input(reason)
                        .with_cure(hint + "{strict} stops at the first invalid row"),
                ));
            }
            if hint != last_hint {
                last_hint = hint;
                self.report.tally.cures.extend(hint.map(Message::hint));
            }
            if self.report.findings.has_room_for(FindingKind::InvalidRow) {
                self.report.findings.add(input.finding(
                    FindingKind::InvalidRow,
                    line,
                    Message::new(&reason),
                ));
            }
            if files.rejects.is_some() {
                let record = if has_lines { rows.record(row) } else { boards[row] };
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
