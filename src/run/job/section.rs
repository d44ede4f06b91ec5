//! Opens a section of an input, applies the operation to its rows, and notes what is wrong with them.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::plan::Section;
use crate::formats::{
    BoardRivals, Chunker, ColumnRef, Decoder, Handover, InputTable, Layout, Line, Opened,
    ReadRequest, Rows, SectionStart,
};
use crate::ops::{Author, Claims, Input, Labelled, Tally};
use crate::puzzles::InvalidBoard;
use crate::run::checkpoint::{Cursor, Diagnostic, DiagnosticKind, MAX_INVALID_ROWS_NAMED};
use crate::run::inputs::{PreparedTask, Projection, Run, SizeColumns};
use crate::run::outputs::Reject;
use crate::runtime::{Error, Event, Message, Result};

const MIXED_HINT: &str = "if the input mixes puzzles, pass {puzzle=mixed}";

/// All that the workers need to turn the chunks of a section into output rows.
pub struct OpenSection<'a> {
    pub run: &'a Run<'a>,
    pub input: usize,
    pub opened: Opened,
    /// Where it starts, unless that is guessed.
    pub start: Option<Cursor>,
    /// Its share of the stored bytes, which the progress bar counts.
    pub work: Range<u64>,
    /// Without its sample, and with only the notes that this section is to report.
    pub layout: Layout,
    pub decoder: Box<dyn Decoder>,
    /// `None` if the user named the board column.
    board_rivals: Option<BoardRivals>,
    sizes: Option<SizeColumns>,
    pub task: PreparedTask,
    pub projection: Projection,
    /// The value of the source column, if there is one.
    pub source_name: Option<String>,
}

/// What a chunk has turned out to hold. Lines count from its start.
#[derive(Default)]
pub struct ChunkReport {
    pub lines: u64,
    pub tally: Tally,
    /// Only the first few, unless the run lists its rejects.
    pub rejects: Vec<Reject>,
}

impl<'a> OpenSection<'a> {
    pub fn open(
        run: &'a Run<'a>,
        section: &Section,
        start: SectionStart,
        handover: Arc<Mutex<Handover>>,
    ) -> Result<(Self, Box<dyn Chunker>)> {
        let (files, input, table) = (run.files, section.input, run.open(section.input)?);
        let task = PreparedTask::new(run, input, &table)?;
        let sizes = SizeColumns::find(run, &table.layout, &task);
        let sizes = sizes.map_err(|error| error.at(&table.opened.name))?;
        let projection = run.project(input, &table)?;
        let InputTable { opened, mut layout, reader } = table;
        let path = opened.path.as_ref().map_or("-".into(), |path| path.to_string_lossy());
        let source_name = files.source_column.is_some().then(|| path.into_owned());

        let mut output = projection.encoder.chunk_hints();
        output.row_overhead += source_name.as_ref().map_or(0, String::len);
        output.row_overhead += layout.constants.iter().flatten().map(Vec::len).sum::<usize>();
        // Cells that change their format have to be read too.
        let mut is_read = vec![output.format != layout.format; layout.columns.width];
        for column in task.columns().chain(sizes.iter().flat_map(SizeColumns::indices)) {
            is_read[column] = true;
        }
        is_read[layout.board.index] = true;
        is_read.truncate(layout.stored_width());
        let (is_text, share) = (layout.format.is_text(), |whole| section.of(whole));
        let added_row_bytes = || layout.with_first_boards(|boards| task.added_row_bytes(boards));
        let request = ReadRequest {
            opened: &opened,
            layout: &layout,
            runtime: run.runtime,
            share: if section.is_whole() { None } else { Some(&share) },
            start,
            is_read,
            puzzle: Arc::clone(&task.puzzle),
            is_slow: task.is_slow,
            added_row_bytes: if is_text { 0 } else { added_row_bytes()? },
            chunk_bytes: files.chunk_bytes,
            output,
            handover,
        };
        let reading = reader.start(&request)?;

        if !task.is_detected && !layout.sample.is_empty() {
            let choice = task.choice;
            let note =
                format!("the first rows have no boards, so the puzzle is taken to be {choice}");
            layout.notes.push(Message::new(note).with_cure("{puzzle} sets it"));
        }
        if section.part.start > 0 && !matches!(start, SectionStart::Scan) {
            // The part before this one reports on the layout.
            layout.notes.clear();
        }
        let board_rivals = files.read.column.is_none().then(|| BoardRivals::new(&layout));
        layout.sample = Vec::new();
        let section = Self {
            run,
            input,
            start: reading.start.map(|at| Cursor { input, offset: at.offset, lines: at.lines }),
            work: section.of(0..opened.version.map_or(0, |version| version.length)),
            opened,
            board_rivals,
            layout,
            decoder: reading.decoder,
            sizes,
            task,
            projection,
            source_name,
        };
        Ok((section, reading.chunker))
    }

    /// Whether it has lines. Messages about a binary format count its rows.
    pub fn is_text(&self) -> bool {
        self.layout.format.is_text()
    }

    pub fn line(&self, index: u64) -> Line {
        Line { index, is_row: !self.is_text() }
    }

    /// What to tell the user about a chunk with these rejects.
    pub fn diagnostics(&self, is_first_chunk: bool, rejects: &[Reject]) -> Vec<Diagnostic> {
        let about = |kind, line, message| Diagnostic { kind, input: self.input, line, message };
        let notes = if is_first_chunk { &self.layout.notes[..] } else { &[] };
        let notes = notes.iter().map(|note| about(DiagnosticKind::Note, None, note.clone()));
        let rows = rejects.iter().take(MAX_INVALID_ROWS_NAMED).map(|row| {
            about(DiagnosticKind::InvalidRow, Some(self.line(row.line)), Message::new(&row.reason))
        });
        notes.chain(rows).collect()
    }

    /// Applies the operation to the next rows of a chunk, and counts them. They are `work` on the bar.
    pub fn process(&self, rows: &Rows, work: u64, report: &mut ChunkReport) -> Result<Labelled> {
        self.run.runtime.check_cancelled()?;
        let board_cells = self.layout.board.select(rows);
        let mut boards = board_cells.texts();
        let sized = self.sizes.as_ref().and_then(|sizes| sizes.apply(&boards, rows));
        if let Some(sized) = &sized {
            boards = sized.to_slices();
        }
        for &(row, _) in &rows.malformed {
            boards[row] = b"";
        }
        self.check_layout(rows, &boards)?;
        let labelled = self.apply(rows, &boards, work)?;
        self.note_invalid_rows(rows, &boards, &labelled, report)?;
        report.tally.add(&labelled.tally);
        report.tally.skipped += rows.skipped;
        report.tally.padded_rows += rows.padded;
        report.tally.repeated_headers += rows.repeated_headers;
        report.lines += rows.lines;
        Ok(labelled)
    }

    /// Fails at a row that would have given the input another layout if it had come first.
    fn check_layout(&self, rows: &Rows, boards: &[&[u8]]) -> Result<()> {
        if let Some(rivals) = &self.board_rivals {
            let likeness = |text: &[u8]| self.run.puzzles.likeness(text);
            for late in rows.late_cells() {
                rivals.check(late, &likeness).map_err(|error| error.in_row(late.row))?;
            }
        }
        self.sizes.as_ref().map_or(Ok(()), |sizes| sizes.check_ignored(boards, rows))
    }

    fn apply(&self, rows: &Rows, boards: &[&[u8]], work: u64) -> Result<Labelled> {
        let (task, count, shown) = (&self.task, rows.len() as u64, AtomicU64::new(0));
        let (runtime, row_work) = (self.run.runtime, work / count.max(1));
        // `verify` follows a path within the reply itself, since what lies along it counts too.
        let reply = task.claims().solution.as_ref().map(|column| ColumnRef::whole(column.index));
        let claims = Claims { solution: reply.clone(), ..task.claims().clone() };
        let claims = claims.map(|column| column.select(rows));
        let others = task.other_columns().map(ColumnRef::whole);
        let others: Vec<_> = others.map(|column| column.select(rows)).collect();
        let groups = task.group().map(|column| column.select(rows));
        let labelled = task.operation.apply(&Input {
            boards,
            claims: claims.map(|selection| selection.cells()),
            others: others.iter().map(|selection| selection.cells()).collect(),
            late_cells: rows.late_cells().map(|late| (late.row, late.key, late.cell)).collect(),
            groups: groups.as_ref().map(|selection| selection.cells()),
            author: &|row| rows.is_json(row, reply.as_ref()?.index).then_some(Author::Nested),
            why_invalid: &|row| self.why_invalid(rows, row, boards[row]).reason,
            on_progress: &|done| {
                shown.fetch_add(done as u64, Relaxed);
                runtime.emit(Event::Advance { work: done as u64 * row_work, rows: done as u64 });
            },
        })?;
        let shown = shown.into_inner();
        let (work, rows) = (work.saturating_sub(shown * row_work), count.saturating_sub(shown));
        runtime.emit(Event::Advance { work, rows });
        Ok(labelled)
    }

    /// The lines from one of `rows`, or else from their start, to a later one.
    pub fn lines_between(&self, rows: &Rows, from: Option<usize>, to: usize) -> u64 {
        if self.is_text() {
            rows.lines_within(from.map_or(0, |from| rows.record_start(from))..rows.record_start(to))
        } else {
            (to - from.unwrap_or(0)) as u64
        }
    }

    fn why_invalid(&self, rows: &Rows, row: usize, board: &[u8]) -> InvalidBoard {
        let why = rows.why_malformed(row).cloned().or_else(|| self.task.puzzle.check(board));
        let mut why =
            why.unwrap_or(InvalidBoard { reason: "the board is invalid".into(), hint: None });
        if self.run.puzzles.is_any_board(board) {
            why.hint = Some(MIXED_HINT);
        }
        if let Some(cause) = rows.suspected_cause(row) {
            why.reason += &format!("; {cause}");
        }
        why
    }

    fn note_invalid_rows(
        &self,
        rows: &Rows,
        boards: &[&[u8]],
        labelled: &Labelled,
        report: &mut ChunkReport,
    ) -> Result<()> {
        let (files, input) = (self.run.files, self.input);
        let (mut line, mut last_row, mut last_hint) = (report.lines, None, None);
        for row in labelled.invalid_rows() {
            line += self.lines_between(rows, last_row.replace(row), row);
            let InvalidBoard { reason, hint } = self.why_invalid(rows, row, boards[row]);
            if files.strict {
                let hint = hint.map_or(String::new(), |hint| format!("{hint}; "));
                let cure = hint + "{strict} stops at the first invalid row";
                return Err(Error::input(reason).with_cure(cure).in_row(row));
            }
            if hint != last_hint {
                last_hint = hint;
                report.tally.cures.extend(hint.map(|hint| Message::default().with_cure(hint)));
            }
            if files.rejects.is_some() || report.rejects.len() < MAX_INVALID_ROWS_NAMED {
                let record = if self.is_text() { rows.record(row) } else { boards[row] };
                report.rejects.push(Reject { input, line, reason, record: record.into() });
            }
        }
        Ok(())
    }
}
