//! The account of a run: what each output has written, and what the user has been told.
//!
//! Outputs are written at the same time, but *settled* in order: only then is a guessed start
//! confirmed, and are the output's findings and rejects passed on. So neither depends on the threads.

use super::checkpoint::Checkpointer;
use super::guessing::LinesBefore;
use super::labeller::ChunkReport;
use super::progress::{Cursor, OutputProgress, RunProgress};
use super::rejects::{self, RejectsFile};
use super::results::{WorkingOutputs, delete_checkpoint};
use crate::puzzles::PuzzleChoice;
use crate::run::findings::{Finding, Findings};
use crate::run::folder::Counts;
use crate::run::inputs::Setup;
use crate::runtime::{Error, Event, Result};

pub struct Ledger<'a> {
    pub progress: RunProgress,
    pub rejects: Option<RejectsFile<'a>>,
    /// `None` if the run cannot be resumed.
    checkpointer: Option<Checkpointer<'a>>,
    setup: &'a Setup<'a>,
    results: &'a WorkingOutputs<'a>,
    reported: Findings,
}

/// A chunk that has been written. Its report's lines have been moved to where it starts.
pub struct WrittenChunk<'a> {
    pub report: &'a ChunkReport,
    pub findings: Vec<Finding>,
    pub puzzle: PuzzleChoice,
    pub work: u64,
    pub ends_section: bool,
    pub cursor: Option<Cursor>,
    pub guessed_start: Option<Cursor>,
    pub length: Option<u64>,
}

impl<'a> Ledger<'a> {
    pub fn new(
        setup: &'a Setup<'a>,
        results: &'a WorkingOutputs<'a>,
        rejects: Option<RejectsFile<'a>>,
        checkpointer: Option<Checkpointer<'a>>,
    ) -> Self {
        Self {
            progress: RunProgress::default(),
            rejects,
            checkpointer,
            setup,
            results,
            reported: Findings::default(),
        }
    }

    /// Takes up an interrupted run, and returns whether there was one.
    pub fn resume(&mut self) -> Result<bool> {
        let rejects = self.rejects.as_mut().map(|rejects| &mut rejects.output);
        let restored = self
            .checkpointer
            .as_mut()
            .map(|checkpointer| checkpointer.restore(self.results, rejects));
        let Some(progress) = restored.transpose()?.flatten() else { return Ok(false) };
        self.progress = progress;
        self.set_resumable(true);
        Ok(true)
    }

    pub fn start_afresh(&mut self) -> Result<()> {
        self.discard_checkpoint();
        if let WorkingOutputs::Folder(folder) = self.results {
            folder.workspace.clear()?;
        }
        if let Some(rejects) = &mut self.rejects {
            rejects.start()?;
            self.progress.settled.rejects_length = rejects.output.length();
        }
        Ok(())
    }

    pub fn add_chunk(&mut self, output: usize, chunk: WrittenChunk<'_>) -> Result<()> {
        let is_next = output == self.progress.settled.outputs;
        let progress = self.progress.open.entry(output).or_default();
        let must_wait = !is_next
            || chunk.guessed_start.is_some()
            || !progress.waiting.is_empty()
            || progress.spool_length > 0;
        if let Some(rejects) = &mut self.rejects
            && !chunk.report.rejects.is_empty()
        {
            if must_wait {
                let spool = self.results.spool_path(output);
                progress.spool_length =
                    rejects::spool(&spool, progress.spool_length, &chunk.report.rejects)?;
            } else {
                rejects.append(&chunk.report.rejects)?;
            }
        }
        progress.sections_done += usize::from(chunk.ends_section);
        progress.is_within_section = !chunk.ends_section;
        progress.cursor = chunk.cursor;
        progress.guessed_start = chunk.guessed_start;
        progress.length = chunk.length;
        progress.counts.tally.add(&chunk.report.tally);
        progress.counts.tally.scores.check_groups(self.setup.listing.files.len())?;
        progress.counts.work += chunk.work;
        if chunk.report.tally.rows > 0 {
            progress.counts.puzzles.insert(chunk.puzzle.to_string());
        }
        if must_wait {
            chunk.findings.into_iter().for_each(|finding| _ = progress.waiting.add(finding));
        } else {
            self.report(chunk.findings);
        }
        self.save_if_due()
    }

    fn report(&mut self, findings: Vec<Finding>) {
        let listing = &self.setup.listing;
        for finding in findings {
            if let Some(finding) = self.reported.add(finding) {
                let message =
                    finding.located(&listing.files[finding.input].name(), !listing.names_one_file);
                self.setup.runtime.emit(finding.event(&message));
            }
        }
    }

    pub fn finish_output(&mut self, output: usize, length: u64) -> Result<()> {
        let progress = self.progress.open.entry(output).or_default();
        progress.is_finished = true;
        progress.length = Some(length);
        self.settle()
    }

    /// Finishes an output with no rows, counts or rejects, since its input is bad.
    pub fn give_up(&mut self, output: usize, fault: &Error) -> Result<()> {
        self.restart(output)?;
        // This empties its working file.
        self.results.open(output, 0)?;
        self.progress.failed.insert(output, fault.message().clone());
        if fault.io_error().is_some() {
            // The next run may be able to read that input, so it must not go on from behind it.
            self.checkpointer = None;
        }
        self.finish_output(output, 0)
    }

    /// Settles as many outputs as can be.
    pub fn settle(&mut self) -> Result<()> {
        loop {
            let number = self.progress.settled.outputs;
            let RunProgress { settled, open, .. } = &mut self.progress;
            let Some(next) = open.get_mut(&number).filter(|next| next.is_finished) else {
                return Ok(());
            };
            let Some(before) = LinesBefore::confirm(next, settled.cursor) else { return Ok(()) };
            if let Some(rejects) = &mut self.rejects {
                if next.spool_length > 0 {
                    rejects.append_spool(
                        &self.results.spool_path(number),
                        next.spool_length,
                        |reject| reject.line = before.correct(reject.input, reject.line),
                    )?;
                }
                settled.rejects_length = rejects.output.length();
            }
            settled.outputs += 1;
            settled.length += next.length.unwrap_or(0);
            settled.cursor = next
                .cursor
                .map(|end| Cursor { lines: before.correct(end.input, end.lines), ..end })
                .or(settled.cursor);
            settled.counts.add(&next.counts);
            if let Some(folder) = self.results.folder() {
                folder.log_counts(number, &next.counts)?;
            }
            let findings = next.waiting.take_shifted(before.input, before.lines);
            open.remove(&number);
            self.report(findings);
        }
    }

    /// Forgets an output's work, so that it is written again.
    pub fn restart(&mut self, output: usize) -> Result<()> {
        self.progress.open.remove(&output);
        match &mut self.rejects {
            Some(rejects) if output == self.progress.settled.outputs => {
                rejects.output.cut_to(self.progress.settled.rejects_length)
            }
            _ => Ok(()),
        }
    }

    /// Makes the next output ready to go on from its true start, and returns its number.
    pub fn prepare_next_output(&mut self) -> Result<usize> {
        let next = self.progress.settled.outputs;
        let cannot_go_on = |progress: &OutputProgress| {
            progress.guessed_start.is_some()
                || progress.length.is_none()
                || progress.cursor.is_none()
        };
        if self.progress.open.get(&next).is_some_and(cannot_go_on) {
            self.restart(next)?;
        }
        Ok(next)
    }

    pub fn counts(&self) -> Counts {
        self.progress.counts()
    }

    fn save_if_due(&mut self) -> Result<()> {
        if self.checkpointer.as_ref().is_some_and(Checkpointer::is_due) {
            self.save()
        } else {
            Ok(())
        }
    }

    /// Saves a checkpoint, unless there is no work that another run could go on from.
    pub fn save(&mut self) -> Result<()> {
        let mut progress = self.progress.clone();
        progress.open.retain(|_, output| output.length.is_some());
        if progress.is_empty() {
            self.discard_checkpoint();
            return Ok(());
        }
        self.set_kept(true);
        let Some(checkpointer) = &mut self.checkpointer else { return Ok(()) };
        let rejects = self.rejects.as_ref().map(|rejects| {
            let has_later_rows = progress.open.contains_key(&progress.settled.outputs);
            (
                &rejects.output,
                if has_later_rows {
                    rejects.output.length()
                } else {
                    progress.settled.rejects_length
                },
            )
        });
        let saved = checkpointer.save(progress, self.results, rejects);
        let has_checkpoint = checkpointer.exists();
        self.set_resumable(has_checkpoint);
        saved
    }

    pub fn discard_checkpoint(&mut self) {
        match &mut self.checkpointer {
            Some(checkpointer) => checkpointer.discard(),
            None => self.results.checkpoint_path().iter().for_each(|path| delete_checkpoint(path)),
        }
        self.set_resumable(false);
    }

    fn set_resumable(&self, is_resumable: bool) {
        self.set_kept(is_resumable);
        self.setup.runtime.emit(Event::Resumable(is_resumable));
    }

    fn set_kept(&self, is_kept: bool) {
        self.results.set_kept(is_kept);
        let rejects = self.rejects.as_ref().and_then(|rejects| rejects.output.working_file());
        if let Some(working) = rejects {
            working.scratch.set_kept(is_kept);
        }
    }
}
