//! The engine: bytes to chunks, chunks through rayon, rows out in order. It knows no puzzle.

mod checkpoint;
mod chunker;
pub mod delimited;
mod detect;
mod endings;
mod format;
mod job;
mod jsonl;
pub mod output;
pub mod pipeline;
mod plain;
mod rejects;
mod rows;
mod shard;
mod source;
mod style;
pub mod tally;
mod writer;

pub use checkpoint::Settings;
pub use chunker::Chunker;
#[cfg(any(test, fuzzing))]
pub use chunker::count_lines;
pub use detect::{Column, Layout, Overrides, detect};
pub use format::{Compression, Format};
pub use job::{INVALID_ROWS_NAMED, Job};
pub use jsonl::lines;
pub use output::Output;
pub use rows::Rows;
pub use shard::Shard;
pub use source::Source;
pub use style::Style;
pub use tally::Tally;
pub use writer::RowWriter;

/// How an input divides into records and cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// CSV with this delimiter.
    Delimited(u8),
    /// CSV of one column, in which commas are text.
    Lines,
    /// One JSON object a line.
    Json,
}

impl Syntax {
    /// The byte that ends a cell, if the syntax is a kind of CSV.
    pub fn delimiter(self) -> Option<u8> {
        match self {
            Self::Delimited(delimiter) => Some(delimiter),
            Self::Lines => Some(b'\n'),
            Self::Json => None,
        }
    }
}

/// Hears how a run is going. Work is measured in any unit that grows evenly, such as bytes.
pub trait Monitor: Sync {
    /// The run starts, with so much done by an earlier one.
    fn begin(&self, work: u64, rows: u64);
    /// There is this much work in all.
    fn expect(&self, work: u64);
    /// This much more is done.
    fn advance(&self, work: u64, rows: u64);
    /// Whether the run, if it stopped now, could be resumed.
    fn set_resumable(&self, resumable: bool);
    /// Clears the terminal of progress while `write` runs.
    fn suspend(&self, write: &mut dyn FnMut() -> anyhow::Result<()>) -> anyhow::Result<()>;
    /// Something that the user may want to know.
    fn note(&self, text: &str);
    /// Something that the user must know.
    fn warn(&self, text: &str);
}

/// A fault in the input that ends the run.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct InputError {
    /// How many lines of its chunk come before it. Workers cannot know the lines before that.
    line: u64,
    cause: String,
}

impl InputError {
    pub fn new(line: u64, cause: impl ToString) -> Self {
        Self { line, cause: cause.to_string() }
    }

    fn record_too_long() -> Self {
        Self::new(
            0,
            "this record is longer than 16 MiB, which is the limit; look for a quote that is never closed",
        )
    }

    /// Gives `error` its place, if it is an input error in the chunk after `lines_before`.
    pub fn locate(error: anyhow::Error, input: &str, lines_before: u64) -> anyhow::Error {
        match error.downcast_ref::<Self>() {
            Some(Self { line, cause }) => {
                anyhow::anyhow!("{input}, line {}: {cause}", lines_before + line + 1)
            }
            None => error,
        }
    }
}
