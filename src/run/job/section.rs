//! Opens a section of an input, applies the operation to its rows, and notes what is wrong with them.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::plan::Section;
use crate::formats::reading::{
    Chunker, Decoder, Handover, InputTable, ReadRequest, Reading, SectionStart,
};
use crate::formats::writing::Encoder;
use crate::formats::{BoardRivals, ColumnRef, Line, LineError, Opened, Rows};
use crate::ops::grade::Storage;
use crate::ops::{Claims, Input, Labelled, Tally};
use crate::puzzles::interface::InvalidBoard;
use crate::run::checkpoint::progress::{
    Cursor, Diagnostic, DiagnosticKind, MAX_INVALID_ROWS_NAMED,
};
use crate::run::inputs::{PreparedTask, Projection, Setup, SizeColumns};
use crate::run::outputs::Reject;
use crate::runtime::{Error, Event, Message, Result};

const MIXED_HINT: &str = "if the input mixes puzzles, pass {puzzle=mixed}";

/// All that the workers need to turn the chunks of a section into output rows.
pub struct OpenSection<'a> {
    pub setup: &'a Setup<'a>,
    pub input: usize,
    pub opened: Opened,
    /// Where it starts, unless that is guessed.
    pub start: Option<Cursor>,
    /// Its share of the stored bytes, which the progress bar counts.
    pub work: Range<u64>,
    /// What to tell the user about the input's layout.
    notes: Vec<Message>,
    /// Whether it has lines. Messages about a binary format count its rows.
    pub is_text: bool,
    pub decoder: Box<dyn Decoder>,
    /// The values of the columns that come from its folders' names.
    pub constants: Vec<Option<Vec<u8>>>,
    board: ColumnRef,
    /// `None` if the user named the board column.
    board_rivals: Option<BoardRivals>,
    sizes: Option<SizeColumns>,
    pub task: PreparedTask,
    pub encoder: Arc<dyn Encoder>,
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
        setup: &'a Setup<'a>,
        section: &Section,
        start: SectionStart,
        handover: Arc<Mutex<Handover>>,
    ) -> Result<(Self, Box<dyn Chunker>)> {
        let (files, input, table) = (setup.files, section.input, setup.open(section.input)?);
        let (layout, at_input) = (&table.layout, |error: Error| error.at(&table.opened.name));
        let detected = layout.with_first_boards(|boards| setup.puzzles.detect(boards));
        let choice = detected.unwrap_or(setup.first.task.choice);
        let task = setup.prepare(input, layout, choice).map_err(at_input)?;
        let (named, has_default) =
            (files.read.size_column.as_ref(), setup.task.boards().size.is_some());
        let sizes =
            SizeColumns::find(layout, named, has_default, &*task.puzzle).map_err(at_input)?;
        let (encoder, projection) = setup.encoder_for(input, &table)?;
        let InputTable { opened, mut layout, reader } = table;
        let path = opened.path.as_ref().map_or("-".into(), |path| path.to_string_lossy());
        let source_name = files.source_column.is_some().then(|| path.into_owned());

        let mut output = encoder.chunk_hints();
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
            runtime: setup.runtime,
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
        let Reading { start: found, chunker, decoder } =
            reader.start(&opened, &layout, &request)?;

        if detected.is_none() && !layout.sample.is_empty() {
            let note =
                format!("the first rows have no boards, so the puzzle is taken to be {choice}");
            layout.notes.push(Message::new(note).with_cure("{puzzle} sets it"));
        }
        if section.part.start > 0 && !matches!(start, SectionStart::Scan) {
            // The part before this one reports on the layout.
            layout.notes.clear();
        }
        let section = Self {
            setup,
            input,
            start: found.map(|found| Cursor { input, offset: found.offset, lines: found.lines }),
            work: section.of(0..opened.version.map_or(0, |version| version.length)),
            opened,
            is_text,
            decoder,
            board_rivals: files.read.column.is_none().then(|| BoardRivals::new(&layout)),
            notes: layout.notes,
            constants: layout.constants,
            board: layout.board,
            sizes,
            task,
            encoder,
            projection,
            source_name,
        };
        Ok((section, chunker))
    }

    pub fn line(&self, index: u64) -> Line {
        Line { index, is_row: !self.is_text }
    }

    /// What to tell the user about a chunk with these rejects.
    pub fn diagnostics(&self, is_first_chunk: bool, rejects: &[Reject]) -> Vec<Diagnostic> {
        let about = |kind, line, message| Diagnostic { kind, input: self.input, line, message };
        let notes = if is_first_chunk { &self.notes[..] } else { &[] };
        let notes = notes.iter().map(|note| about(DiagnosticKind::Note, None, note.clone()));
        let rows =
            rejects.iter().take(MAX_INVALID_ROWS_NAMED).map(|Reject { line, reason, .. }| {
                about(DiagnosticKind::InvalidRow, Some(self.line(*line)), Message::new(reason))
            });
        notes.chain(rows).collect()
    }

    /// Labels the next rows of a chunk, which move the progress bar by `work`.
    pub fn label(
        &self,
        rows: &Rows,
        work: u64,
        report: &mut ChunkReport,
    ) -> Result<Labelled, LineError> {
        self.setup.runtime.check_cancelled()?;
        let board_cells = self.board.select(rows);
        let mut boards = board_cells.texts();
        let sized =
            self.sizes.as_ref().and_then(|sizes| sizes.apply(&*self.task.puzzle, &boards, rows));
        if let Some(sized) = &sized {
            boards = sized.to_slices();
        }
        for &(row, _) in &rows.malformed {
            boards[row] = b"";
        }
        let labelled =
            self.check_layout(rows, &boards).and_then(|()| self.apply(rows, &boards, work));
        let labelled = labelled.map_err(|error| {
            let line = error.row().map(|row| report.lines + self.lines_between(rows, None, row));
            LineError { line, error }
        })?;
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
            let likeness = |text: &[u8]| self.setup.puzzles.likeness(text);
            for late in rows.late_cells() {
                rivals.check(late, &likeness).map_err(|error| error.in_row(late.row))?;
            }
        }
        self.sizes
            .iter()
            .try_for_each(|sizes| sizes.check_ignored(&*self.task.puzzle, boards, rows))
    }

    fn apply(&self, rows: &Rows, boards: &[&[u8]], work: u64) -> Result<Labelled> {
        let (task, count, shown) = (&self.task, rows.len() as u64, AtomicU64::new(0));
        let (runtime, row_work) = (self.setup.runtime, work / count.max(1));
        // `verify` follows a path within the reply itself, since what lies along it counts too.
        let reply = task.claims().solution.as_ref().map(|column| ColumnRef::whole(column.index));
        let claims = Claims { solution: reply.clone(), ..task.claims().clone() };
        let claims = claims.map(|column| column.select(rows));
        let others = task.other_columns().map(|column| ColumnRef::whole(column).select(rows));
        let (others, groups) =
            (Vec::from_iter(others), task.group().map(|column| column.select(rows)));
        let labelled = task.operation.apply(&Input {
            boards,
            claims: claims.map(|selection| selection.cells()),
            others: others.iter().map(|selection| selection.cells()).collect(),
            late_cells: rows.late_cells().map(|late| (late.row, late.key, late.cell)).collect(),
            groups: groups.as_ref().map(|selection| selection.cells()),
            storage: &|row| rows.is_json(row, reply.as_ref()?.index).then_some(Storage::Nested),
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
    fn lines_between(&self, rows: &Rows, from: Option<usize>, to: usize) -> u64 {
        if self.is_text {
            rows.lines_within(from.map_or(0, |from| rows.record_start(from))..rows.record_start(to))
        } else {
            (to - from.unwrap_or(0)) as u64
        }
    }

    fn why_invalid(&self, rows: &Rows, row: usize, board: &[u8]) -> InvalidBoard {
        let why = rows.why_malformed(row).cloned().or_else(|| self.task.puzzle.check(board));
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
        &self,
        rows: &Rows,
        boards: &[&[u8]],
        labelled: &Labelled,
        report: &mut ChunkReport,
    ) -> Result<(), LineError> {
        let (files, mut line, mut last_row, mut last_hint) =
            (self.setup.files, report.lines, None, None);
        for row in labelled.invalid_rows() {
            line += self.lines_between(rows, last_row.replace(row), row);
            let InvalidBoard { reason, hint } = self.why_invalid(rows, row, boards[row]);
            if files.strict {
                let hint = hint.map_or(String::new(), |hint| format!("{hint}; "));
                let cure = hint + "{strict} stops at the first invalid row";
                return Err(LineError::new(line, Error::input(reason).with_cure(cure)));
            }
            if hint != last_hint {
                last_hint = hint;
                report.tally.cures.extend(hint.map(Message::hint));
            }
            if files.rejects.is_some() || report.rejects.len() < MAX_INVALID_ROWS_NAMED {
                let record = if self.is_text { rows.record(row) } else { boards[row] };
                report.rejects.push(Reject {
                    input: self.input,
                    line,
                    reason,
                    record: record.into(),
                });
            }
        }
        Ok(())
    }
}
