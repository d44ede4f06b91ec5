//! How far a run has come. Checkpoints store these, so a new field needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::run::findings::Findings;
use crate::run::folder::Counts;
use crate::runtime::Message;

/// A place between two records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    pub input: usize,
    /// In decoded bytes, or in the rows of a binary format.
    pub offset: u64,
    pub lines: u64,
}

/// An output that is being written, or that waits for those before it to be settled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OutputProgress {
    pub sections_done: usize,
    /// Whether `cursor` is inside the next section, rather than at the end of the last.
    pub is_within_section: bool,
    pub cursor: Option<Cursor>,
    /// Where its rows start, if that was guessed. Lines of that input then count from there.
    pub guessed_start: Option<Cursor>,
    /// The bytes written. An unfinished file of a binary format has no length to go on from.
    pub length: Option<u64>,
    pub is_finished: bool,
    pub counts: Counts,
    /// Findings and rejects that wait for their turn, or for their true line numbers.
    pub waiting: Findings,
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

    pub fn is_empty(&self) -> bool {
        self.settled.outputs == 0 && self.open.is_empty()
    }
}
