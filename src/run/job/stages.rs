//! The stages that the pipeline calls: reading, working and writing.
//!
//! Only the start of a file shows for certain whether a line break is inside quotes, and finding
//! each exact start first would mean reading the file twice. So a chunk that is read by position
//! guesses where it starts, and all the parts can be written at the same time:
//!
//! - Within a part, the writer holds each guess against where the chunk before really ended, and
//!   does the chunk again if they differ.
//! - A part's own start is checked when the part before it has ended. Until then its lines count
//!   from its own start. If the guess was wrong, the whole part is written again.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::batch::{Batch, SectionReader};
use super::plan::Section;
use super::section::OpenSection;
use super::tracker::Tracker;
use crate::formats::{ChunkStart, Handover, RowPosition, SectionStart, TableWriter, read_error};
use crate::run::Run;
use crate::run::checkpoint::{Cursor, RunProgress, WriterPlace};
use crate::run::outputs::Outputs;
use crate::runtime::pipeline::{self, Assignment, Failure, Job};
use crate::runtime::{Error, ErrorKind, Event, Message, Result, lock};
use crate::storage::{ContentHasher, Output};

/// An input up to this size is not worth a second thread.
const SMALL_INPUT_BYTES: usize = 1 << 13;

pub struct Stages<'a> {
    run: &'a Run<'a>,
    /// Those of each output.
    sections: &'a [Vec<Section>],
    outputs: &'a Outputs<'a>,
    pub tracker: Mutex<Tracker<'a>>,
    /// What one part leaves to the next, if all are of one input.
    handover: Option<Arc<Mutex<Handover>>>,
    /// Whether a fault that was met in the input may only come from a wrong guess.
    error_is_in_doubt: AtomicBool,
}

pub struct OutputWriter<'a> {
    outputs: &'a Outputs<'a>,
    output: usize,
    /// `None` until the first batch brings the encoder.
    table: Option<Box<dyn TableWriter>>,
    place: WriterPlace,
    /// `None` once there is nothing more to say about it.
    load: Option<WriterLoad>,
    /// For a mirrored result, whose entry in the folder's record has its input's content.
    input_hasher: Option<ContentHasher>,
}

/// How much of its time the writer of a single file has spent writing.
struct WriterLoad {
    since: Instant,
    busy: Duration,
}

impl WriterLoad {
    fn is_the_limit_after(&mut self, write: Duration) -> bool {
        const SETTLING_TIME: Duration = Duration::from_secs(1);
        const LIMITING_SHARE: f64 = 0.8;
        self.busy += write;
        self.busy >= SETTLING_TIME && self.busy >= self.since.elapsed().mul_f64(LIMITING_SHARE)
    }
}

impl<'a> Stages<'a> {
    pub fn new(sections: &'a [Vec<Section>], tracker: Tracker<'a>) -> Self {
        let (run, outputs) = (tracker.run, tracker.outputs);
        let is_one_input = sections.iter().flatten().map(|section| section.input).all_equal();
        let (tracker, handover) = (Mutex::new(tracker), is_one_input.then(Arc::default));
        Self { run, sections, outputs, tracker, handover, error_is_in_doubt: false.into() }
    }

    /// Writes all the outputs at once if it can. Any that remain, after a wrong guess or because
    /// the input can only be read in order, are then written one by one from their true starts.
    pub fn run(&self) -> Result<()> {
        let (runtime, access) = (self.run.runtime, self.run.first().layout.access);
        let is_one_input = self.run.listing.files.len() == 1;
        let needs_one_thread = access.is_line_buffered
            || access.bytes_in_memory.is_some_and(|bytes| bytes <= SMALL_INPUT_BYTES);
        let write = |outputs: Range<usize>| {
            let assignments = outputs.filter_map(|output| self.assignment(output)).collect();
            if is_one_input && needs_one_thread {
                pipeline::run_job_here(runtime, self, assignments)
            } else {
                pipeline::run_job(runtime, self, assignments)
            }
        };
        if !(is_one_input && access.is_sequential)
            && let Err(Failure { output, error }) = write(0..self.sections.len())
        {
            let follows_wrong_guess = output > lock(&self.tracker).progress.settled.outputs;
            let is_in_doubt = follows_wrong_guess || self.error_is_in_doubt.load(Relaxed);
            if error.kind() != ErrorKind::Input || !is_in_doubt {
                return Err(error);
            }
        }
        loop {
            let next = lock(&self.tracker).prepare_next_output()?;
            if next == self.sections.len() {
                return Ok(());
            }
            write(next..next + 1).map_err(|failure| failure.error)?;
        }
    }

    /// Sets a failed read apart from a failed write, where only the second ends the run.
    fn blame_input(&self, error: Error) -> Error {
        let is_survivable = self.run.listing.goes_on_after(&error);
        if is_survivable { error.with_kind(ErrorKind::Input) } else { error }
    }

    /// What is left to do of an output.
    fn assignment(&self, output: usize) -> Option<Assignment> {
        let progress = &lock(&self.tracker).progress;
        let open = progress.open.get(&output);
        let is_done =
            output < progress.settled.outputs || open.is_some_and(|open| open.is_finished);
        let sections = open.map_or(0, |open| open.sections_done)..self.sections[output].len();
        (!is_done).then_some(Assignment { output, sections })
    }

    /// How a section finds its first row.
    fn section_start(&self, output: usize, section: usize) -> SectionStart {
        let RunProgress { settled, open, .. } = &lock(&self.tracker).progress;
        let at = |Cursor { offset, lines, .. }| SectionStart::At(RowPosition { offset, lines });
        let stopped = open.get(&output).filter(|open| open.is_within_section);
        let stopped = stopped.filter(|open| open.sections_done == section);
        match stopped.and_then(|open| open.place.cursor) {
            Some(cursor) => at(cursor),
            None if self.sections[output][section].part.start == 0 => SectionStart::Scan,
            None if output > settled.outputs => SectionStart::Guess,
            None => settled.cursor.map_or(SectionStart::Scan, at),
        }
    }
}

impl OutputWriter<'_> {
    /// Opens the output, with whatever an interrupted run wrote.
    fn open(&self) -> Result<Output> {
        self.outputs.open(self.output, self.place.length.unwrap_or(0))
    }

    /// Checks a guessed chunk against where the one before ended, and does it again if they differ.
    fn confirm_start(&mut self, section: &OpenSection<'_>, batch: &mut Batch<'_>) -> Result<()> {
        let found = batch.chunk.found.as_ref().map(|found| found.start);
        let is_empty = found.is_none() && batch.error.is_none();
        if is_empty || matches!(batch.chunk.start, ChunkStart::Confirmed(_)) {
            return Ok(());
        }
        match self.place.cursor {
            Some(cursor) if found == Some(cursor.offset) => {}
            Some(cursor) => {
                section.decoder.note_wrong_guess();
                (batch.chunk.start, batch.error) = (ChunkStart::Confirmed(cursor.offset), None);
                // The progress bar has already been moved.
                batch.load_and_encode(section, 0)?;
            }
            None => {
                self.place.cursor =
                    found.map(|offset| Cursor { input: section.input, offset, lines: 0 });
                self.place.guessed_start = self.place.cursor;
            }
        }
        Ok(())
    }

    /// Writes the batch's block, and any more that its chunk needs.
    fn write_blocks(&mut self, section: &OpenSection<'_>, batch: &mut Batch<'_>) -> Result<()> {
        let (runtime, encoder) = (section.run.runtime, &section.projection.encoder);
        let table = self.table.take().map_or_else(|| encoder.writer(self.open()?), Ok)?;
        let table = self.table.insert(table);
        loop {
            if let Some(error) = batch.error.take() {
                let first_line = section.line(self.place.cursor.map_or(0, |cursor| cursor.lines));
                return Err(section.opened.locate(error, first_line));
            }
            let started = Instant::now();
            table.write(&mut batch.block)?;
            if self.load.take_if(|load| load.is_the_limit_after(started.elapsed())).is_some() {
                let note = Message::new("the threads are waiting for the one output file")
                    .with_cure("{parts} writes several files at the same time, into a folder");
                runtime.emit(Event::Note(&note));
            }
            if !batch.is_unfinished {
                self.place.length = table.resumable_length();
                return Ok(());
            }
            runtime.check_cancelled()?;
            batch.next_block(section, batch.work)?;
        }
    }

    /// Hashes a mirrored result's input as far as the batch, from memory if that has the file's bytes.
    fn hash_input(&mut self, section: &OpenSection<'_>, batch: &Batch<'_>) -> Result<()> {
        let OpenSection { run, opened, decoder, input, .. } = section;
        let Outputs::Folder(folder) = self.outputs else { return Ok(()) };
        let Some((hasher, version)) = self.input_hasher.as_mut().zip(opened.version) else {
            return Ok(());
        };
        let failed = |error| read_error(&opened.name, error);
        if let Some((offset, bytes)) = decoder.stored_bytes(&batch.chunk) {
            hasher.read_up_to(run.runtime, &opened.file, offset).map_err(failed)?;
            hasher.update(bytes);
        }
        // The result of a later split has further sources.
        if batch.ends_section && run.splits.rank(*input) == 0 {
            hasher.read_up_to(run.runtime, &opened.file, version.length).map_err(failed)?;
            folder.sources(self.output).set_content(hasher.finish());
        }
        Ok(())
    }
}

impl<'a> Job for Stages<'a> {
    type Reader = SectionReader<'a>;
    type Writer = OutputWriter<'a>;
    type Batch = Batch<'a>;

    fn open_reader(&self, output: usize, section: usize) -> Result<Self::Reader> {
        let (start, handover) = (self.section_start(output, section), self.handover.clone());
        let section = &self.sections[output][section];
        let opened = OpenSection::open(self.run, section, start, handover.unwrap_or_default());
        let (section, chunker) = opened.map_err(|error| self.blame_input(error))?;
        Ok(SectionReader::new(section, chunker))
    }

    fn read(&self, reader: &mut Self::Reader, batch: &mut Batch<'a>) -> Result<Option<usize>> {
        Ok(reader.read(batch))
    }

    fn work(&self, batch: &mut Batch<'a>) -> Result<()> {
        let section = batch.section.clone().expect("the reader sets it");
        batch.load_and_encode(&section, batch.work).map_err(|error| self.blame_input(error))
    }

    fn open_writer(&self, output: usize) -> Result<Self::Writer> {
        let resumed = lock(&self.tracker).progress.open.get(&output).map(|open| open.place);
        let (outputs, place) = (self.outputs, resumed.unwrap_or_default());
        let is_one_file = matches!(self.outputs, Outputs::Table { working: Some(_), .. });
        let load = (is_one_file && self.run.runtime.pool.threads() > 1)
            .then(|| WriterLoad { since: Instant::now(), busy: Duration::ZERO });
        let input_hasher = self.outputs.is_mirrored().then(ContentHasher::default);
        Ok(OutputWriter { outputs, output, table: None, place, load, input_hasher })
    }

    fn write(&self, writer: &mut Self::Writer, batch: &mut Batch<'a>) -> Result<()> {
        // An idle batch must not keep its file open.
        let section = batch.section.take().expect("the reader sets it");
        if batch.opens_section {
            writer.place.cursor = section.start;
        }
        writer.confirm_start(&section, batch)?;
        writer.write_blocks(&section, batch).inspect_err(|_| {
            self.error_is_in_doubt.fetch_or(writer.place.is_in_doubt(), Relaxed);
        })?;
        writer.hash_input(&section, batch).map_err(|error| self.blame_input(error))?;
        if batch.ends_section {
            section.opened.check_unchanged()?;
        }
        if let (Some(cursor), Some(found)) = (&mut writer.place.cursor, &batch.chunk.found) {
            batch.report.rejects.iter_mut().for_each(|reject| reject.line += cursor.lines);
            cursor.offset = found.end;
            cursor.lines += batch.report.lines;
        }
        lock(&self.tracker).add_chunk(writer.output, &section, batch, writer.place)?;
        batch.shrink();
        Ok(())
    }

    fn close_writer(&self, mut writer: Self::Writer) -> Result<()> {
        let output = match (writer.table.take(), &self.run.shared_output) {
            (Some(table), _) => table.close()?,
            // An output without rows still has its header.
            (None, Some(shared)) => shared.encoder.writer(writer.open()?)?.close()?,
            (None, None) => writer.open()?,
        };
        if let Err(error) = output.check_written() {
            // Nobody knows which of its bytes were lost.
            let mut tracker = lock(&self.tracker);
            let _ = tracker.restart(writer.output).and_then(|()| tracker.save());
            return Err(error);
        }
        let length = output.length();
        self.outputs.close(output);
        lock(&self.tracker).finish_output(writer.output, length)
    }

    fn give_up(&self, output: usize, error: Error) -> Result<()> {
        self.run.runtime.check_cancelled()?;
        if error.kind() != ErrorKind::Input || !self.run.listing.goes_on_after(&error) {
            return Err(error);
        }
        lock(&self.tracker).give_up(output, &error)
    }
}
