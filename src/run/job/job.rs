//! Joins the reader, the workers and the writers into one job for the pipeline.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::batch::{Batch, ChunkTask};
use super::guessing::{self, WriterPlace};
use super::ledger::{Ledger, WrittenChunk};
use super::plan::OutputPlan;
use super::progress::OutputProgress;
use super::results::WorkingOutputs;
use super::section::{OpenInput, SectionReader};
use crate::formats::read_error;
use crate::formats::reading::{Chunk, Handover};
use crate::formats::writing::TableWriter;
use crate::run::inputs::Setup;
use crate::runtime::pipeline::{self, Assignment, Failure, Job};
use crate::runtime::{Error, ErrorKind, Event, Message, Result, lock};
use crate::storage::content::ContentHasher;

/// An input up to this size is not worth a second thread.
const SMALL_INPUT_BYTES: usize = 1 << 13;

pub struct RunStages<'a> {
    setup: &'a Setup<'a>,
    plan: &'a OutputPlan,
    results: &'a WorkingOutputs<'a>,
    ledger: Mutex<Ledger<'a>>,
    /// What one part of the only input leaves to the next.
    handover: Arc<Mutex<Handover>>,
    error_may_be_from_wrong_guess: AtomicBool,
}

pub struct OutputWriter {
    output: usize,
    /// `None` until the first batch brings the encoder.
    table: Option<Box<dyn TableWriter>>,
    /// The bytes that an interrupted run wrote.
    kept_length: u64,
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

impl<'a> RunStages<'a> {
    pub fn new(
        setup: &'a Setup<'a>,
        plan: &'a OutputPlan,
        results: &'a WorkingOutputs<'a>,
        ledger: Ledger<'a>,
    ) -> Self {
        Self {
            setup,
            plan,
            results,
            ledger: ledger.into(),
            handover: Arc::default(),
            error_may_be_from_wrong_guess: false.into(),
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger<'a>> {
        lock(&self.ledger)
    }

    pub fn into_ledger(self) -> Ledger<'a> {
        self.ledger.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes all the outputs at once if it can. Any that remain, after a wrong guess or because
    /// the input can only be read in order, are then written one by one from their true starts.
    pub fn run(&self) -> Result<()> {
        let (runtime, outputs) = (self.setup.runtime, self.plan.outputs.len());
        let is_one_input = self.setup.listing.files.len() == 1;
        let access = self.setup.first.access;
        let needs_one_thread = access.is_line_buffered
            || access.bytes_in_memory.is_some_and(|bytes| bytes <= SMALL_INPUT_BYTES);
        let run = |numbers: std::ops::Range<usize>| {
            let assignments = numbers.filter_map(|output| self.assignment(output)).collect();
            if is_one_input && needs_one_thread {
                pipeline::run_job_here(runtime, self, assignments)
            } else {
                pipeline::run_job(runtime, self, assignments)
            }
        };
        if !(is_one_input && access.is_sequential)
            && let Err(Failure { output, error }) = run(0..outputs)
        {
            let follows_wrong_guess = output > self.ledger().progress.settled.outputs;
            if error.kind() != ErrorKind::Input
                || !(follows_wrong_guess || self.error_may_be_from_wrong_guess.load(Relaxed))
            {
                return Err(error);
            }
        }
        loop {
            let mut ledger = self.ledger();
            ledger.settle()?;
            let next = ledger.prepare_next_output()?;
            drop(ledger);
            if next == outputs {
                return Ok(());
            }
            run(next..next + 1).map_err(|failure| failure.error)?;
        }
    }

    /// Sets a failed read apart from a failed write, where only the second ends the run.
    fn blame_input(&self, error: Error) -> Error {
        if self.setup.listing.goes_on_after(&error) {
            error.with_kind(ErrorKind::Input)
        } else {
            error
        }
    }

    /// What is left to do of an output.
    fn assignment(&self, output: usize) -> Option<Assignment> {
        let progress = &self.ledger().progress;
        let mut sections = self.plan.outputs[output].clone();
        match progress.open.get(&output) {
            _ if output < progress.settled.outputs => return None,
            Some(open) if open.is_finished => return None,
            Some(open) => sections.start += open.sections_done,
            None => {}
        }
        Some(Assignment { output, sections })
    }

    /// Hashes a mirrored result's input as far as `chunk`, from memory if that has the file's bytes.
    fn hash_input(&self, writer: &mut OutputWriter, task: &ChunkTask, chunk: &Chunk) -> Result<()> {
        let OpenInput { opened, decoder, .. } = &*task.input;
        let (Some(hasher), Some(version), Some(folder)) =
            (&mut writer.input_hasher, opened.version, self.results.folder())
        else {
            return Ok(());
        };
        let read_up_to = |hasher: &mut ContentHasher, end: u64| {
            let read = hasher.read_up_to(self.setup.runtime, &opened.file, end);
            read.map_err(|error| self.blame_input(read_error(&opened.name, error)))
        };
        if let Some((offset, bytes)) = decoder.stored_bytes(chunk) {
            read_up_to(hasher, offset)?;
            hasher.update(bytes);
        }
        // The result of a later split has further sources.
        if task.ends_section && self.setup.splits.rank(task.input.number) == 0 {
            read_up_to(hasher, version.length)?;
            folder.sources(writer.output).set_content(hasher.finish());
        }
        Ok(())
    }

    /// Writes the batch's block, and any more that its chunk needs.
    fn write_blocks(
        &self,
        writer: &mut OutputWriter,
        task: &ChunkTask,
        batch: &mut Batch,
    ) -> Result<()> {
        let input = &task.input;
        let table = match writer.table.take() {
            Some(table) => table,
            None => input
                .mapping
                .encoder
                .writer(self.results.open(writer.output, writer.kept_length)?)?,
        };
        let table = writer.table.insert(table);
        loop {
            if let Some(error) = batch.result.error.take() {
                self.error_may_be_from_wrong_guess.fetch_or(writer.place.is_in_doubt(), Relaxed);
                let first_line = input.line(writer.place.cursor.map_or(0, |cursor| cursor.lines));
                return Err(input.opened.locate(error, first_line));
            }
            let started = Instant::now();
            table.write(&mut batch.result.block)?;
            if writer.load.take_if(|load| load.is_the_limit_after(started.elapsed())).is_some() {
                let note = Message::new("the threads are waiting for the one output file")
                    .with_cure("{parts} writes several files at the same time, into a folder");
                self.setup.runtime.emit(Event::Note(&note));
            }
            if !batch.result.is_unfinished {
                return Ok(());
            }
            self.setup.runtime.check_cancelled()?;
            batch.next_block(self.setup, input, task.work)?;
        }
    }
}

impl WriterLoad {
    fn is_the_limit_after(&mut self, write: Duration) -> bool {
        const SETTLING_TIME: Duration = Duration::from_secs(1);
        const LIMITING_SHARE: f64 = 0.8;
        self.busy += write;
        self.busy >= SETTLING_TIME && self.busy >= self.since.elapsed().mul_f64(LIMITING_SHARE)
    }
}

impl Job for RunStages<'_> {
    type Reader = SectionReader;
    type Writer = OutputWriter;
    type Batch = Batch;

    fn open_reader(&self, output: usize, section: usize) -> Result<SectionReader> {
        let ledger = self.ledger();
        let is_resumed = |open: &&OutputProgress| {
            open.is_within_section
                && self.plan.outputs[output].start + open.sections_done == section
        };
        let resumed =
            ledger.progress.open.get(&output).filter(is_resumed).and_then(|open| open.cursor);
        let section = &self.plan.sections[section];
        let start = guessing::section_start(&ledger.progress, output, section, resumed);
        drop(ledger);
        let are_of_one_input = [self.plan.sections.first(), self.plan.sections.last()]
            .into_iter()
            .flatten()
            .all(|end| end.input == section.input);
        let handover = if are_of_one_input { Arc::clone(&self.handover) } else { Arc::default() };
        SectionReader::open(self.setup, section, start, handover)
            .map_err(|error| self.blame_input(error))
    }

    fn read(&self, reader: &mut SectionReader, batch: &mut Batch) -> Result<Option<usize>> {
        Ok(reader.read(self.setup, batch))
    }

    fn work(&self, batch: &mut Batch) -> Result<()> {
        let task = batch.task.as_ref().expect("the reader sets it");
        let loaded = batch.load_and_encode(self.setup, &Arc::clone(&task.input), task.work);
        loaded.map_err(|error| self.blame_input(error))
    }

    fn open_writer(&self, output: usize) -> Result<OutputWriter> {
        let ledger = self.ledger();
        let open = ledger.progress.open.get(&output);
        let is_one_file = matches!(self.results, WorkingOutputs::Table { working: Some(_), .. });
        Ok(OutputWriter {
            output,
            table: None,
            kept_length: open.and_then(|open| open.length).unwrap_or(0),
            place: WriterPlace {
                cursor: None,
                guessed_start: open.and_then(|open| open.guessed_start),
            },
            load: (is_one_file && self.setup.runtime.pool.threads() > 1)
                .then(|| WriterLoad { since: Instant::now(), busy: Duration::ZERO }),
            input_hasher: self.results.is_mirrored().then(ContentHasher::default),
        })
    }

    fn write(&self, writer: &mut OutputWriter, batch: &mut Batch) -> Result<()> {
        // An idle batch must not keep its file open.
        let mut task = batch.task.take().expect("the reader sets it");
        let mut findings = Vec::new();
        if let Some(opening) = task.opens_section.take() {
            (writer.place.cursor, findings) = (opening.start, opening.findings);
        }
        writer.place.confirm(self.setup, &task.input, batch)?;
        self.write_blocks(writer, &task, batch)?;
        self.hash_input(writer, &task, &batch.chunk)?;
        if task.ends_section {
            task.input.opened.check_unchanged()?;
        }

        let report = &mut batch.result.report;
        if let (Some(cursor), Some(found)) = (&mut writer.place.cursor, &batch.chunk.found) {
            findings.extend(report.findings.take_shifted(task.input.number, cursor.lines));
            report.rejects.iter_mut().for_each(|reject| reject.line += cursor.lines);
            cursor.offset = found.end;
            cursor.lines += report.lines;
        }
        let written = WrittenChunk {
            report,
            findings,
            puzzle: task.input.labelling.choice,
            work: task.work,
            ends_section: task.ends_section,
            cursor: writer.place.cursor,
            guessed_start: writer.place.guessed_start,
            length: writer.table.as_ref().and_then(|table| table.resumable_length()),
        };
        self.ledger().add_chunk(writer.output, written)?;
        batch.shrink();
        Ok(())
    }

    fn close_writer(&self, writer: OutputWriter) -> Result<()> {
        let reopen = || self.results.open(writer.output, writer.kept_length);
        let output = match (writer.table, &self.setup.shared_output) {
            (Some(table), _) => table.close()?,
            // An output without rows still has its header.
            (None, Some(shared)) => shared.encoder.writer(reopen()?)?.close()?,
            (None, None) => reopen()?,
        };
        if let Err(error) = output.check_written() {
            // Nobody knows which of its bytes were lost.
            let mut ledger = self.ledger();
            let _ = ledger.restart(writer.output).and_then(|()| ledger.save());
            return Err(error);
        }
        let length = output.length();
        self.results.close(output);
        self.ledger().finish_output(writer.output, length)
    }

    fn give_up(&self, output: usize, error: Error) -> Result<()> {
        self.setup.runtime.check_cancelled()?;
        if error.kind() != ErrorKind::Input || !self.setup.listing.goes_on_after(&error) {
            return Err(error);
        }
        self.ledger().give_up(output, &error)
    }
}
