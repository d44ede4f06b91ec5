//! A file of the user's own as the benchmark's workload.

use std::path::Path;

use super::file_job::TimedFileJob;
use super::in_memory::InMemoryJob;
use crate::contest::external::ScratchFolder;
use crate::puzzles::interface::TextList;
use crate::run::detect_format;
use crate::storage::paths;
use crate::{
    Context, Error, Event, Format, Message, PuzzleChoice, ReadOptions, Result, SolveOptions,
};

/// The most boards that the job in memory solves.
const MAX_BOARDS_IN_MEMORY: usize = 500_000;
/// The scratch folder holds a few results at a time, each longer than the input.
const SCRATCH_BYTES_PER_BYTE: u64 = 12;

pub struct UserFile<'a> {
    pub path: &'a Path,
    pub read: ReadOptions,
    pub options: SolveOptions,
}

impl UserFile<'_> {
    pub fn name(&self) -> String {
        paths::shown(self.path.file_name().map_or(self.path, Path::new))
    }

    /// The room that timing it takes. It fails unless the file can be read again and again.
    pub fn scratch_bytes(&self) -> Result<u64> {
        let metadata = self.path.metadata().map_err(Error::cannot("open", self.path))?;
        if !metadata.is_file() {
            let shown = paths::shown(self.path);
            return Err(Error::options(format!(
                "--input takes one regular file, and {shown} is not one"
            )));
        }
        Ok(SCRATCH_BYTES_PER_BYTE * metadata.len())
    }

    pub(super) fn job<'a>(
        &self,
        context: &Context,
        scratch: &'a ScratchFolder,
    ) -> Result<TimedFileJob<'a>> {
        Ok(TimedFileJob {
            scratch,
            input: self.path.into(),
            read: self.read.clone(),
            options: self.options.clone(),
            format: detect_format(context, self.path, &self.read, &self.options.boards)?,
            max_repeats: 1,
        })
    }

    /// The job in memory, on the canonical forms of the file's first valid boards.
    pub(super) fn first_boards(
        &self,
        context: &Context,
        quiet_context: &Context,
        job: &TimedFileJob<'_>,
        folder: &Path,
    ) -> Result<InMemoryJob> {
        let mut job = TimedFileJob { format: Format::Csv, ..job.clone() };
        job.options.canonical = true;
        let result = folder.join("canonical.csv");
        let summary = job.solve(quiet_context, self.path, &result, None)?;
        let (invalid, name) = (summary.invalid_rows(), self.name());
        if invalid == summary.rows() {
            return Err(Error::input(format!("{name} has no valid boards to time")));
        }
        if invalid > 0 {
            let note = format!("{name} has {invalid} invalid row(s), which `muster solve` names");
            context.runtime.emit(Event::Note(&Message::new(note)));
        }

        let boards = canonical_boards(&result).map_err(Error::cannot("read", &result))?;
        std::fs::remove_file(&result).map_err(Error::cannot("delete", &result))?;

        // A canonical board carries its size, unless that is 8x8.
        let mut options = SolveOptions { max_moves: self.options.max_moves, ..Default::default() };
        options.boards.tables = self.options.boards.tables;
        let choice = summary.puzzle.parse().map_or(PuzzleChoice::Mixed, PuzzleChoice::Only);
        Ok(InMemoryJob::new(context, options, choice, &boards))
    }
}

/// The first boards in the `canonical` column of a result. That is the last column whatever the
/// input's layout, and is empty for invalid rows.
fn canonical_boards(result: &Path) -> csv::Result<TextList> {
    let mut boards = TextList::default();
    for row in csv::ReaderBuilder::new().has_headers(false).from_path(result)?.byte_records() {
        let row = row?;
        let board = row.iter().next_back().unwrap_or_default();
        if !board.is_empty() && !board.starts_with(b"canonical") {
            boards.push(board);
        }
        if boards.len() == MAX_BOARDS_IN_MEMORY {
            break;
        }
    }
    Ok(boards)
}
