//! Tracks a run's progress: what each output has written, and what the user has been told.
//!
//! Outputs are written at the same time, but *settled* in order: only then is a guessed start
//! confirmed, and are the output's diagnostics and rejects passed on. So neither depends on the
//! threads.

use std::time::Duration;

use super::batch::Batch;
use super::section::OpenSection;
use crate::run::Run;
use crate::run::checkpoint::{
    Checkpointer, Cursor, Diagnostic, DiagnosticKind, Diagnostics, RunProgress, WriterPlace,
};
use crate::run::outputs::{Outputs, RejectsFile, spool_rejects};
use crate::runtime::{Error, Event, Message, Result};

pub struct Tracker<'a> {
    pub progress: RunProgress,
    pub rejects: Option<RejectsFile<'a>>,
    /// `None` if the run cannot be resumed.
    checkpointer: Option<Checkpointer<'a>>,
    pub run: &'a Run<'a>,
    pub outputs: &'a Outputs<'a>,
    reported: Diagnostics,
}

impl<'a> Tracker<'a> {
    /// Takes up an interrupted run if the user asked for that, and otherwise starts afresh.
    pub fn start(
        run: &'a Run<'a>,
        outputs: &'a Outputs<'a>,
        rejects: Option<RejectsFile<'a>>,
        checkpointer: Option<Checkpointer<'a>>,
    ) -> Result<Self> {
        let (progress, reported) = Default::default();
        let mut tracker = Self { progress, rejects, checkpointer, run, outputs, reported };
        let rejects = tracker.rejects.as_mut().map(|rejects| &mut rejects.output);
        if run.files.resume
            && let Some(checkpointer) = &mut tracker.checkpointer
            && let Some(progress) = checkpointer.restore(rejects)?
        {
            tracker.set_resumable(true);
            run.runtime.emit(Event::Note(&resume_note(run, &progress)));
            return Ok(Self { progress, ..tracker });
        }
        tracker.discard_checkpoint();
        if let Some(folder) = outputs.folder() {
            folder.workspace.clear()?;
        }
        if let Some(rejects) = &mut tracker.rejects {
            rejects.start()?;
            tracker.progress.settled.rejects_length = rejects.output.length();
        }
        Ok(tracker)
    }

    /// Adds a chunk that has been written, and whose rejects have their lines in the input.
    pub fn add_chunk(
        &mut self,
        output: usize,
        section: &OpenSection<'_>,
        Batch { report, opens_section, ends_section, work, .. }: &Batch<'_>,
        place: WriterPlace,
    ) -> Result<()> {
        let progress = self.progress.open.entry(output).or_default();
        let must_wait = output != self.progress.settled.outputs
            || place.guessed_start.is_some()
            || !progress.waiting.0.is_empty()
            || progress.spool_length > 0;
        // The rejects come first, so that no checkpoint counts a chunk without them.
        if let Some(file) = &mut self.rejects
            && !report.rejects.is_empty()
        {
            if must_wait {
                let spool = self.outputs.spool_path(output);
                progress.spool_length =
                    spool_rejects(&spool, progress.spool_length, &report.rejects)?;
            } else {
                file.append(&report.rejects)?;
            }
        }
        progress.sections_done += usize::from(*ends_section);
        progress.is_within_section = !ends_section;
        progress.place = place;
        progress.counts.tally.add(&report.tally);
        progress.counts.tally.scores.check_groups(self.run.listing.files.len())?;
        progress.counts.work += work;
        if report.tally.rows > 0 {
            progress.counts.puzzles.insert(section.task.choice.to_string());
        }
        let diagnostics = section.diagnostics(*opens_section, &report.rejects);
        if must_wait {
            diagnostics.into_iter().for_each(|new| _ = progress.waiting.add(new));
        } else {
            self.report(diagnostics);
        }
        let is_due = self.checkpointer.as_ref().is_some_and(Checkpointer::is_due);
        if is_due { self.save() } else { Ok(()) }
    }

    fn report(&mut self, diagnostics: Vec<Diagnostic>) {
        let listing = &self.run.listing;
        for new in diagnostics {
            let Some(new) = self.reported.add(new) else { continue };
            let (message, file) = (new.message.clone(), listing.files[new.input].name());
            let message = match new.line {
                Some(line) if listing.names_one_file => message.at(line),
                Some(line) => message.at(format_args!("{file}, {line}")),
                None if listing.names_one_file => message,
                None => message.at(file),
            };
            self.run.runtime.emit(match new.kind {
                DiagnosticKind::InvalidRow => Event::InvalidRow(&message),
                DiagnosticKind::Note => Event::Note(&message),
            });
        }
    }

    pub fn finish_output(&mut self, output: usize, length: u64) -> Result<()> {
        let progress = self.progress.open.entry(output).or_default();
        progress.is_finished = true;
        progress.place.length = Some(length);
        self.settle()
    }

    /// Finishes an output with no rows, counts or rejects, since its input is bad.
    pub fn give_up(&mut self, output: usize, fault: &Error) -> Result<()> {
        self.restart(output)?;
        // This empties its working file.
        self.outputs.open(output, 0)?;
        self.progress.failed.insert(output, fault.message().clone());
        if fault.io_error().is_some() {
            // The next run may be able to read that input, so it must not go on from behind it.
            self.checkpointer = None;
        }
        self.finish_output(output, 0)
    }

    /// Settles as many outputs as can be.
    fn settle(&mut self) -> Result<()> {
        loop {
            let RunProgress { settled, open, .. } = &mut self.progress;
            let number = settled.outputs;
            let Some(next) = open.get_mut(&number).filter(|next| next.is_finished) else {
                return Ok(());
            };
            // The lines before a guessed start are missing from the output's line numbers.
            let before = match (next.place.guessed_start, settled.cursor) {
                (None, _) => Cursor::default(),
                (Some(guess), Some(end)) if guess.offset == end.offset => end,
                (Some(_), _) => return Ok(()),
            };
            let shift = |input| if input == before.input { before.lines } else { 0 };
            if let Some(rejects) = &mut self.rejects {
                if next.spool_length > 0 {
                    let spool = self.outputs.spool_path(number);
                    rejects.append_spool(&spool, next.spool_length, shift)?;
                }
                settled.rejects_length = rejects.output.length();
            }
            settled.outputs += 1;
            settled.length += next.place.length.unwrap_or(0);
            if let Some(end) = next.place.cursor {
                settled.cursor = Some(Cursor { lines: end.lines + shift(end.input), ..end });
            }
            settled.counts.add(&next.counts);
            if let Some(folder) = self.outputs.folder() {
                folder.log_counts(number, &next.counts)?;
            }
            let mut waiting = std::mem::take(&mut next.waiting.0);
            for Diagnostic { input, line, .. } in &mut waiting {
                line.iter_mut().for_each(|line| line.index += shift(*input));
            }
            waiting.sort_by_key(|waiting| (waiting.input, waiting.line.map(|line| line.index)));
            open.remove(&number);
            self.report(waiting);
        }
    }

    /// Forgets an output's work, so that it is written again.
    pub fn restart(&mut self, output: usize) -> Result<()> {
        let RunProgress { settled, open, .. } = &mut self.progress;
        open.remove(&output);
        match &mut self.rejects {
            Some(file) if output == settled.outputs => file.output.cut_to(settled.rejects_length),
            _ => Ok(()),
        }
    }

    /// Makes the first output that cannot be settled ready to go on from its true start, and
    /// returns its number.
    pub fn prepare_next_output(&mut self) -> Result<usize> {
        self.settle()?;
        let next = self.progress.settled.outputs;
        let place = self.progress.open.get(&next).map(|open| open.place);
        if place.is_some_and(|place| place.is_in_doubt() || place.length.is_none()) {
            self.restart(next)?;
        }
        Ok(next)
    }

    /// Saves a checkpoint, unless there is no work that another run could go on from.
    pub fn save(&mut self) -> Result<()> {
        let mut progress = self.progress.clone();
        progress.open.retain(|_, output| output.place.length.is_some());
        if progress.settled.outputs == 0 && progress.open.is_empty() {
            self.discard_checkpoint();
            return Ok(());
        }
        self.set_kept(true);
        let Some(checkpointer) = &mut self.checkpointer else { return Ok(()) };
        let saved = checkpointer.save(progress, self.rejects.as_ref().map(|file| &file.output));
        let has_checkpoint = checkpointer.path.exists();
        self.set_resumable(has_checkpoint);
        saved
    }

    pub fn discard_checkpoint(&mut self) {
        self.outputs.delete_checkpoint();
        if let Some(checkpointer) = &mut self.checkpointer {
            checkpointer.schedule(Duration::ZERO);
        }
        self.set_resumable(false);
    }

    fn set_resumable(&self, is_resumable: bool) {
        self.set_kept(is_resumable);
        self.run.runtime.emit(Event::Resumable(is_resumable));
    }

    fn set_kept(&self, is_kept: bool) {
        let rejects = self.rejects.as_ref().and_then(|rejects| rejects.output.working_file());
        let all = self.outputs.scratch().into_iter().chain(rejects.map(|working| &working.scratch));
        all.for_each(|scratch| scratch.set_kept(is_kept));
    }
}

fn resume_note(run: &Run<'_>, progress: &RunProgress) -> Message {
    let is_one_table = run.listing.names_one_file && run.files.write.parts.is_none();
    Message::new(match progress.open.get(&0).and_then(|output| output.place.cursor) {
        Some(cursor) if is_one_table && run.first().layout.format.is_text() => {
            format!("resuming after line {}", cursor.lines)
        }
        _ => format!("resuming after {} rows", progress.counts().tally.rows),
    })
}
