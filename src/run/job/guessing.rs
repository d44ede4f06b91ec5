//! Starts parts at guessed places, so that all of them can be written at the same time.
//!
//! Only the start of a file shows for certain whether a line break is inside quotes, and finding
//! each exact start first would mean reading the file twice. So a chunk that is read by position
//! guesses where it starts:
//!
//! - Within a part, the writer holds each guess against where the chunk before really ended, and
//!   does the chunk again if they differ.
//! - A part's own start is checked when the part before it has ended. Until then its lines count
//!   from its own start. If the guess was wrong, the whole part is written again.

use super::batch::Batch;
use super::plan::Section;
use super::progress::{Cursor, OutputProgress, RunProgress};
use super::section::OpenInput;
use crate::formats::reading::{ChunkStart, RowPosition, SectionStart};
use crate::run::inputs::Setup;
use crate::runtime::Result;

/// How a section of `output` finds its first row. `resumed` is where an earlier run stopped in it.
pub fn section_start(
    progress: &RunProgress,
    output: usize,
    section: &Section,
    resumed: Option<Cursor>,
) -> SectionStart {
    let at = |Cursor { offset, lines, .. }| SectionStart::At(RowPosition { offset, lines });
    match (resumed, progress.settled.cursor) {
        (Some(cursor), _) => at(cursor),
        _ if section.share.start.is_start() => SectionStart::Scan,
        _ if output > progress.settled.outputs => SectionStart::Guess,
        (None, Some(end_of_part_before)) => at(end_of_part_before),
        (None, None) => SectionStart::Scan,
    }
}

/// How far an output's writer has come in the input.
pub struct WriterPlace {
    /// Where the last chunk ended; `None` before the first that had a row's end in it.
    pub cursor: Option<Cursor>,
    /// Where the part started, if that was a guess.
    pub guessed_start: Option<Cursor>,
}

impl WriterPlace {
    /// Checks a guessed chunk against where the one before ended, and does it again if they differ.
    pub fn confirm(
        &mut self,
        setup: &Setup<'_>,
        input: &OpenInput,
        batch: &mut Batch,
    ) -> Result<()> {
        match (self.cursor, &batch.chunk.found) {
            _ if matches!(batch.chunk.start, ChunkStart::Confirmed(_)) => {}
            (_, None) if batch.result.error.is_none() => {}
            (Some(cursor), Some(found)) if found.start == cursor.offset => {}
            (Some(cursor), _) => {
                input.decoder.note_wrong_guess();
                batch.chunk.start = ChunkStart::Confirmed(cursor.offset);
                batch.result.error = None;
                // The progress bar has already been moved.
                batch.load_and_encode(setup, input, 0)?;
            }
            (None, found) => {
                self.cursor = found.as_ref().map(|found| Cursor {
                    input: input.number,
                    offset: found.start,
                    lines: 0,
                });
                self.guessed_start = self.cursor;
            }
        }
        Ok(())
    }

    /// Whether a fault that it meets in the input may only come from a wrong guess.
    pub fn is_in_doubt(&self) -> bool {
        self.cursor.is_none() || self.guessed_start.is_some()
    }
}

/// The lines that come before a guessed start. They are missing from its part's line numbers.
#[derive(Clone, Copy, Default)]
pub struct LinesBefore {
    pub input: usize,
    pub lines: u64,
}

impl LinesBefore {
    /// For a part that follows the end `previous`; `None` if it started in the wrong place.
    pub fn confirm(part: &OutputProgress, previous: Option<Cursor>) -> Option<Self> {
        let Some(guess) = part.guessed_start else { return Some(Self::default()) };
        let end = previous.filter(|end| end.offset == guess.offset)?;
        Some(Self { input: end.input, lines: end.lines })
    }

    /// The true number of a line of `input`.
    pub fn correct(self, input: usize, line: u64) -> u64 {
        line + if input == self.input { self.lines } else { 0 }
    }
}
