//! Opens a section of an input, and hands out its chunks with their shares of the progress bar.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::batch::{Batch, ChunkTask, SectionOpening};
use super::plan::Section;
use super::progress::Cursor;
use crate::formats::reading::{
    ChunkSize, Chunker, Decoder, Handover, InputTable, ReadRequest, SectionStart,
};
use crate::formats::{BoardRivals, Line, Opened};
use crate::run::findings::{Finding, FindingKind};
use crate::run::inputs::{InputOperation, OutputMapping, Setup};
use crate::runtime::{Event, Message, Result};

/// An input with all that the workers need to turn its chunks into output rows.
pub struct OpenInput {
    pub number: usize,
    pub opened: Opened,
    /// Whether messages count its rows, since it has no lines.
    counts_rows: bool,
    pub decoder: Box<dyn Decoder>,
    /// The values of the columns that come from its folders' names.
    pub constants: Vec<Option<Vec<u8>>>,
    /// `None` if the user named the board column.
    pub board_rivals: Option<BoardRivals>,
    pub labelling: InputOperation,
    pub mapping: OutputMapping,
}

impl OpenInput {
    pub fn line(&self, index: u64) -> Line {
        Line { index, is_row: self.counts_rows }
    }

    pub fn finding(&self, kind: FindingKind, line: u64, message: Message) -> Finding {
        Finding { kind, input: self.number, line: Some(self.line(line)), message }
    }
}

pub struct SectionReader {
    input: Arc<OpenInput>,
    /// `None` after the last chunk.
    chunker: Option<Box<dyn Chunker>>,
    /// The first chunk takes it along.
    opening: Option<SectionOpening>,
    /// The stored bytes that the progress bar has yet to be given.
    work: Range<u64>,
}

impl SectionReader {
    pub fn open(
        setup: &Setup<'_>,
        section: &Section,
        start: SectionStart,
        handover: Arc<Mutex<Handover>>,
    ) -> Result<Self> {
        let (number, table) = (section.input, setup.open(section.input)?);
        let labelling = InputOperation::new(setup, number, &table.layout)
            .map_err(|error| error.at(&table.opened.name))?;
        let mapping = OutputMapping::new(setup, number, &table)?;
        let InputTable { opened, layout, reader } = table;

        let mut output = mapping.encoder.chunk_hints();
        output.row_overhead += mapping.source_name.as_ref().map_or(0, String::len);
        output.row_overhead += layout.constants.iter().flatten().map(Vec::len).sum::<usize>();
        // Cells that change their format have to be read too.
        let mut is_read = vec![output.format != layout.format; layout.columns.width];
        labelling.columns().for_each(|column| is_read[column] = true);
        is_read.truncate(layout.stored_width());
        let share =
            |whole: Range<u64>| section.share.start.of(&whole)..section.share.end.of(&whole);
        let is_whole = section.share.start.is_start() && section.share.end.is_end();
        let request = ReadRequest {
            runtime: setup.runtime,
            share: if is_whole { None } else { Some(&share) },
            start,
            is_read,
            puzzle: Arc::clone(&labelling.puzzle),
            is_slow: layout.with_first_boards(|boards| labelling.operation.is_slow(boards)),
            added_row_bytes: match layout.format.is_text() {
                true => 0,
                false => layout.with_first_boards(|boards| labelling.added_row_bytes(boards))?,
            },
            chunk_bytes: setup.files.chunk_bytes,
            output,
            handover,
        };
        let reading = reader.start(&opened, &layout, &request)?;

        let work = section.work(opened.version.map_or(0, |version| version.length));
        let (counts_rows, decoder) = (!layout.format.is_text(), reading.decoder);
        let input = OpenInput {
            number,
            opened,
            counts_rows,
            decoder,
            board_rivals: setup.files.read.column.is_none().then(|| BoardRivals::new(&layout)),
            constants: layout.constants,
            labelling,
            mapping,
        };
        let mut findings = Vec::new();
        // Otherwise the part before this one reports on the input's layout.
        if section.share.start.is_start() || matches!(start, SectionStart::Scan) {
            let notes = layout.notes.into_iter().chain(input.labelling.note.clone());
            findings.extend(notes.map(|message| Finding {
                kind: FindingKind::Note,
                input: number,
                line: None,
                message,
            }));
        }
        let start = reading.start.map(|start| Cursor {
            input: number,
            offset: start.offset,
            lines: start.lines,
        });
        let opening = Some(SectionOpening { start, findings });
        let mut reader =
            Self { input: Arc::new(input), chunker: Some(reading.chunker), opening, work };
        reader.advance_work(start.map_or(0, |start| start.offset));
        Ok(reader)
    }

    /// Assigns the next chunk, and returns the memory that it needs. There is always a first one.
    pub fn read(&mut self, setup: &Setup<'_>, batch: &mut Batch) -> Option<usize> {
        let chunker = self.chunker.as_mut()?;
        let (ChunkSize { memory, is_last }, error) = match chunker.next(&mut batch.chunk) {
            Ok(size) => (size, None),
            Err(error) => (ChunkSize { memory: 0, is_last: true }, Some(error)),
        };
        // The length of a pipe shows only at its end.
        if let (None, true, Some(length)) =
            (self.input.opened.version, setup.listing.names_one_file, chunker.end_offset())
        {
            setup.runtime.emit(Event::Total(length));
        }
        self.chunker.take_if(|_| is_last);
        batch.result.error = error;
        batch.task = Some(ChunkTask {
            input: Arc::clone(&self.input),
            opens_section: self.opening.take(),
            ends_section: is_last,
            work: self.advance_work(batch.chunk.nominal.end),
        });
        if self.input.counts_rows {
            return Some(memory);
        }
        Some(self.input.mapping.encoder.chunk_hints().memory(memory))
    }

    /// The work that is done by going on to `offset`.
    fn advance_work(&mut self, offset: u64) -> u64 {
        let end_offset = self.chunker.as_ref().map(|chunker| chunker.end_offset());
        let done = match (self.input.opened.version, end_offset) {
            (Some(_), None) => self.work.end,
            (Some(version), Some(Some(end))) => {
                let stored = (version.length as f64 * offset as f64 / end.max(1) as f64) as u64;
                stored.clamp(self.work.start, self.work.end)
            }
            _ => offset,
        };
        let work = done.saturating_sub(self.work.start);
        self.work.start = done;
        work
    }
}
