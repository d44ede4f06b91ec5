//! A chunk of input on its way through the pipeline, and the workers' part of that way.

use std::sync::Arc;

use super::labeller::{ChunkReport, Labeller};
use super::progress::Cursor;
use super::section::OpenInput;
use super::windows::Windows;
use crate::formats::LineError;
use crate::formats::reading::Chunk;
use crate::formats::writing::{Block, Carried};
use crate::ops::Column;
use crate::run::findings::Finding;
use crate::run::inputs::Setup;
use crate::runtime::{ErrorKind, Event, Result};

/// A batch whose text has grown to this size has had a huge record.
const OVERSIZED_BYTES: usize = 1 << 19;

#[derive(Default)]
pub struct Batch {
    /// `None` while the batch is idle.
    pub task: Option<ChunkTask>,
    pub chunk: Chunk,
    pub result: ChunkResult,
}

pub struct ChunkTask {
    pub input: Arc<OpenInput>,
    pub opens_section: Option<SectionOpening>,
    pub ends_section: bool,
    /// Its share of the progress bar.
    pub work: u64,
}

pub struct SectionOpening {
    /// Where the section starts, unless that is guessed.
    pub start: Option<Cursor>,
    /// What to tell the user about the input's layout.
    pub findings: Vec<Finding>,
}

#[derive(Default)]
pub struct ChunkResult {
    pub block: Block,
    /// Whether the block filled up before the chunk's end. The writer then has to do the rest.
    pub is_unfinished: bool,
    /// The rows that have been labelled, but not yet encoded.
    windows: Option<Windows>,
    pub report: ChunkReport,
    /// A fault in the input. It may only be that of a wrong guess, which the writer will find out.
    pub error: Option<LineError>,
}

impl Batch {
    /// Reads the chunk if need be, and makes its first block. `work` is how far it moves the bar.
    pub fn load_and_encode(
        &mut self,
        setup: &Setup<'_>,
        input: &OpenInput,
        work: u64,
    ) -> Result<()> {
        self.result.report = ChunkReport::default();
        self.result.windows = None;
        self.chunk.found = None;
        if self.result.error.is_none() {
            self.result.error = input.decoder.load(&mut self.chunk).err();
        }
        if self.chunk.found.as_ref().is_none_or(|found| found.is_empty()) {
            setup.runtime.emit(Event::Advance { work, rows: 0 });
        }
        self.next_block(setup, input, work)
    }

    /// Labels and encodes rows, until the chunk ends or the block is full.
    pub fn next_block(&mut self, setup: &Setup<'_>, input: &OpenInput, work: u64) -> Result<()> {
        input.mapping.encoder.begin(&mut self.result.block);
        self.result.is_unfinished = false;
        if self.result.error.is_none() {
            self.result.error = self.fill_block(setup, input, work).err();
        }
        let failure = self.result.error.take_if(|error| error.error.kind() != ErrorKind::Input);
        failure.map_or(Ok(()), |failure| Err(failure.error))
    }

    fn fill_block(
        &mut self,
        setup: &Setup<'_>,
        input: &OpenInput,
        work: u64,
    ) -> Result<(), LineError> {
        let (Self { chunk, result, .. }, encoder) = (self, &input.mapping.encoder);
        let length = chunk.found.as_ref().map_or(0, |found| found.end - found.start);
        while !result.is_unfinished {
            let Some(mut rows) = result.windows.as_mut().map(Windows::next).transpose()?.flatten()
            else {
                let next_rows = input.decoder.next_rows(chunk);
                let Some(part) = next_rows.map_err(|error| error.after(result.report.lines))?
                else {
                    break;
                };
                chunk.rows.add_constants(&input.constants);
                let work = (u128::from(work) * u128::from(part) / u128::from(length)) as u64;
                let labelled = Labeller { setup, input, report: &mut result.report }
                    .label(&chunk.rows, work)?;
                result.windows = Some(Windows::new(labelled, chunk.rows.bytes()));
                continue;
            };
            if let Some(name) = &input.mapping.source_name {
                let count = rows.source_rows.as_ref().map_or(chunk.rows.len(), Vec::len);
                rows.columns.push(Column::Text(std::iter::repeat_n(name, count).collect()));
            }
            let carried = Carried {
                rows: &chunk.rows,
                projection: &input.mapping.projection,
                source_rows: rows.source_rows.as_deref(),
            };
            let appended = encoder.append(Some(carried), &rows.columns, &mut result.block);
            let appended = appended.map_err(|error| error.at(&input.opened.name))?;
            result.report.tally.escaped_formulas += appended.escaped_formulas;
            result.is_unfinished = appended.is_full;
        }
        Ok(encoder.seal(&mut result.block)?)
    }

    /// Frees the buffers after a huge record, or every batch would end up that large.
    pub fn shrink(&mut self) {
        if self.chunk.rows.text.len() > OVERSIZED_BYTES.max(self.chunk.rows.len() << 10) {
            *self = Self::default();
        }
    }
}
