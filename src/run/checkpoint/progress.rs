//! How far a run has come. Checkpoints store these, so a new field needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::formats::Line;
use crate::run::folder::Counts;
use crate::runtime::Message;

/// Maximum number of invalid rows that are reported one by one.
pub const MAX_INVALID_ROWS_NAMED: usize = 5;
/// Maximum number of notes on how inputs were read, which a folder would repeat for each file.
const MAX_NOTES: usize = 6;

/// A place between two records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub input: usize,
    /// In decoded bytes, or in the rows of a binary format.
    pub offset: u64,
    pub lines: u64,
}

/// How far an output's writer has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct WriterPlace {
    /// Where the last chunk ended; `None` before the first that had a row's end in it.
    pub cursor: Option<Cursor>,
    /// Where its rows start, if that was guessed. Lines of that input then count from there.
    pub guessed_start: Option<Cursor>,
    /// The bytes written. An unfinished file of a binary format has no length to go on from.
    pub length: Option<u64>,
}

impl WriterPlace {
    /// Whether it depends on a guess that has yet to be confirmed.
    pub fn is_in_doubt(&self) -> bool {
        self.cursor.is_none() || self.guessed_start.is_some()
    }
}

/// An output that is being written, or that waits for those before it to be settled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OutputProgress {
    pub sections_done: usize,
    /// Whether its cursor is inside the next section, rather than at the end of the last.
    pub is_within_section: bool,
    #[serde(flatten)]
    pub place: WriterPlace,
    pub is_finished: bool,
    pub counts: Counts,
    /// Diagnostics and rejects that wait for their turn, or for their true line numbers.
    pub waiting: Diagnostics,
    pub spool_length: u64,
}

/// The first outputs, which are finished, confirmed and reported.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settled {
    pub outputs: usize,
    /// Their lengths in all.
    pub length: u64,
    /// Where the last of them ended.
    pub cursor: Option<Cursor>,
    pub counts: Counts,
    /// The length of the rejects file with just their rows.
    pub rejects_length: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunProgress {
    pub settled: Settled,
    pub open: BTreeMap<usize, OutputProgress>,
    /// The outputs that were given up, each with the fault of its input. They count as finished.
    pub failed: BTreeMap<usize, Message>,
}

impl RunProgress {
    pub fn counts(&self) -> Counts {
        let mut counts = self.settled.counts.clone();
        self.open.values().for_each(|output| counts.add(&output.counts));
        counts
    }
}

/// Something to tell the user about an input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic {
    pub kind: DiagnosticKind,
    /// The number of the input.
    pub input: usize,
    /// `None` if it is about the whole input.
    pub line: Option<Line>,
    pub message: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiagnosticKind {
    InvalidRow,
    /// Checkpoints of format 2 have several other kinds.
    #[serde(other)]
    Note,
}

/// The first few diagnostics of each kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Keeps `new` and returns it, unless there are enough of its kind.
    pub fn add(&mut self, new: Diagnostic) -> Option<&Diagnostic> {
        let limit = match new.kind {
            DiagnosticKind::InvalidRow => MAX_INVALID_ROWS_NAMED,
            DiagnosticKind::Note => MAX_NOTES,
        };
        if self.0.iter().filter(|old| old.kind == new.kind).count() >= limit {
            return None;
        }
        self.0.push(new);
        self.0.last()
    }
}
