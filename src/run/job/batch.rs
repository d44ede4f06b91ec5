//! A chunk on its way through the pipeline: it is read, labelled, and encoded into blocks.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use itertools::{Either, Itertools};

use super::section::{ChunkReport, OpenSection};
use crate::formats::{Block, Carried, Chunk, Chunker, LineError};
use crate::ops::{Column, OutputRows};
use crate::runtime::{ErrorKind, Event, Result};

/// A batch whose text has grown to this size has had a huge record.
const OVERSIZED_BYTES: usize = 1 << 19;
/// About the most bytes of carried cells that are encoded at once.
const CARRIED_BYTES: usize = 4 << 20;

/// A chunk of input, and what becomes of it. Its buffers are reused.
#[derive(Default)]
pub struct Batch<'a> {
    /// `None` while the batch is idle.
    pub section: Option<Arc<OpenSection<'a>>>,
    pub opens_section: bool,
    pub ends_section: bool,
    /// Its share of the progress bar.
    pub work: u64,
    pub chunk: Chunk,
    /// The rows that have been labelled, but not yet encoded.
    labelled: Option<Box<dyn Iterator<Item = Result<OutputRows>> + Send>>,
    pub block: Block,
    /// Whether the block filled up before the chunk's end. The writer then has to do the rest.
    pub is_unfinished: bool,
    pub report: ChunkReport,
    /// A fault in the input. It may only be that of a wrong guess, which the writer will find out.
    pub error: Option<LineError>,
}

/// Hands out the chunks of a section, with their shares of the progress bar.
pub struct SectionReader<'a> {
    section: Arc<OpenSection<'a>>,
    /// `None` after the last chunk.
    chunker: Option<Box<dyn Chunker>>,
    is_at_start: bool,
    /// The stored bytes that the progress bar has yet to be given.
    work: Range<u64>,
}

impl<'a> SectionReader<'a> {
    pub fn new(section: OpenSection<'a>, chunker: Box<dyn Chunker>) -> Self {
        let (work, start) = (section.work.clone(), section.start.map_or(0, |start| start.offset));
        let mut reader =
            Self { section: Arc::new(section), chunker: Some(chunker), is_at_start: true, work };
        reader.advance_work(start);
        reader
    }

    /// Assigns the next chunk, and returns the memory that it needs. There is always a first one.
    pub fn read(&mut self, batch: &mut Batch<'a>) -> Option<usize> {
        let (chunker, run) = (self.chunker.as_mut()?, self.section.run);
        let size = chunker.next(&mut batch.chunk);
        let (memory, is_last) = size.as_ref().map_or((0, true), |size| (size.memory, size.is_last));
        batch.error = size.err();
        // The length of a pipe shows only at its end.
        if self.section.opened.version.is_none()
            && run.listing.names_one_file
            && let Some(length) = chunker.end_offset()
        {
            run.runtime.emit(Event::Total(length));
        }
        self.chunker.take_if(|_| is_last);
        batch.section = Some(Arc::clone(&self.section));
        batch.opens_section = std::mem::take(&mut self.is_at_start);
        batch.ends_section = is_last;
        batch.work = self.advance_work(batch.chunk.nominal.end);
        let hints = self.section.projection.encoder.chunk_hints();
        Some(if self.section.is_text() { hints.memory(memory) } else { memory })
    }

    /// The work that is done by going on to `offset`.
    fn advance_work(&mut self, offset: u64) -> u64 {
        let end_offset = self.chunker.as_ref().map(|chunker| chunker.end_offset());
        let done = match (self.section.opened.version, end_offset) {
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

impl Batch<'_> {
    /// Reads the chunk if need be, and makes its first block. `work` is how far it moves the bar.
    pub fn load_and_encode(&mut self, section: &OpenSection<'_>, work: u64) -> Result<()> {
        (self.report, self.labelled, self.chunk.found) = Default::default();
        if self.error.is_none() {
            self.error = section.decoder.load(&mut self.chunk).err();
        }
        if self.chunk.found.as_ref().is_none_or(|found| found.is_empty()) {
            section.run.runtime.emit(Event::Advance { work, rows: 0 });
        }
        self.next_block(section, work)
    }

    /// Labels and encodes rows, until the chunk ends or the block is full.
    pub fn next_block(&mut self, section: &OpenSection<'_>, work: u64) -> Result<()> {
        section.projection.encoder.begin(&mut self.block);
        self.is_unfinished = false;
        if self.error.is_none() {
            self.error = self.fill_block(section, work).err();
        }
        let failure = self.error.take_if(|error| error.error.kind() != ErrorKind::Input);
        failure.map_or(Ok(()), |failure| Err(failure.error))
    }

    fn fill_block(&mut self, section: &OpenSection<'_>, work: u64) -> Result<(), LineError> {
        while !self.is_unfinished {
            if let Some(rows) = self.labelled.as_mut().and_then(Iterator::next) {
                self.encode(section, rows?).map_err(|error| error.at(&section.opened.name))?;
            } else if !self.process_more(section, work)? {
                break;
            }
        }
        Ok(section.projection.encoder.seal(&mut self.block)?)
    }

    /// Decodes and processes the chunk's next rows, and returns whether it had any.
    fn process_more(&mut self, section: &OpenSection<'_>, work: u64) -> Result<bool, LineError> {
        let (chunk, report) = (&mut self.chunk, &mut self.report);
        let length = chunk.found.as_ref().map_or(0, |found| found.end - found.start);
        let part = section.decoder.next_rows(chunk).map_err(|error| error.after(report.lines))?;
        let Some(part) = part else { return Ok(false) };
        chunk.rows.add_constants(&section.layout.constants);
        let work = (u128::from(work) * u128::from(part) / u128::from(length)) as u64;
        let labelled = section.process(&chunk.rows, work, report).map_err(|error| {
            let line_of = |row| report.lines + section.lines_between(&chunk.rows, None, row);
            LineError { line: error.row().map(line_of), error }
        })?;
        let most = (CARRIED_BYTES / chunk.rows.bytes().max(1)).max(1);
        let pieces = labelled.into_rows().map_ok(move |rows| limit_repeats(rows, most));
        self.labelled = Some(Box::new(pieces.flatten_ok()));
        Ok(true)
    }

    fn encode(&mut self, section: &OpenSection<'_>, labelled: OutputRows) -> Result<()> {
        let (rows, mut columns) = (&self.chunk.rows, labelled.columns);
        let (projection, source_rows) = (&section.projection, labelled.source_rows.as_deref());
        if let Some(name) = &section.source_name {
            let count = source_rows.map_or(rows.len(), <[_]>::len);
            columns.push(Column::Text(iter::repeat_n(name, count).collect()));
        }
        let carried = Carried { rows, projection: &projection.columns, source_rows };
        let appended = projection.encoder.append(Some(carried), &columns, &mut self.block)?;
        self.report.tally.escaped_formulas += appended.escaped_formulas;
        self.is_unfinished = appended.is_full;
        Ok(())
    }

    /// Frees the buffers after a huge record, or every batch would end up that large.
    pub fn shrink(&mut self) {
        if self.chunk.rows.text.len() > OVERSIZED_BYTES.max(self.chunk.rows.len() << 10) {
            *self = Self::default();
        }
    }
}

/// Cuts `rows` into pieces that repeat an input row at `most` so often, since the copies of its
/// cells could fill the memory.
fn limit_repeats(rows: OutputRows, most: usize) -> impl Iterator<Item = OutputRows> {
    let (sources, mut cuts) = (rows.source_rows.as_deref().unwrap_or_default(), vec![0]);
    for (start, run) in sources.windows(most + 1).enumerate() {
        if run[0] == run[most] && start >= cuts[cuts.len() - 1] {
            cuts.push(start + most);
        }
    }
    if cuts.len() == 1 {
        return Either::Left(iter::once(rows));
    }
    cuts.push(sources.len());
    Either::Right(cuts.into_iter().tuple_windows().map(move |(start, end)| {
        let taken = Vec::from_iter(start..end);
        let columns = rows.columns.iter().map(|column| column.take(&taken)).collect();
        let source_rows = rows.source_rows.as_ref().map(|sources| sources[start..end].into());
        OutputRows { columns, source_rows }
    }))
}
