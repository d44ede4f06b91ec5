//! What a run tells the user about its inputs, and how much of it.

use serde::{Deserialize, Serialize};

use crate::formats::Line;
use crate::runtime::{Event, Message};

/// Maximum number of invalid rows that are reported one by one.
pub(crate) const MAX_INVALID_ROWS_NAMED: usize = 5;
/// Maximum number of notes on how inputs were read, which a folder would repeat for each file.
const MAX_NOTES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FindingKind {
    InvalidRow,
    /// Checkpoints of format 2 have several other kinds.
    #[serde(other)]
    Note,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub kind: FindingKind,
    /// The number of the input.
    pub input: usize,
    /// `None` if it is about the whole input.
    pub line: Option<Line>,
    pub message: Message,
}

impl Finding {
    pub fn event<'a>(&self, message: &'a Message) -> Event<'a> {
        match self.kind {
            FindingKind::InvalidRow => Event::InvalidRow(message),
            FindingKind::Note => Event::Note(message),
        }
    }

    /// The message with its place. It names its file if there are several.
    pub fn located(&self, file: &str, is_one_of_several: bool) -> Message {
        let message = self.message.clone();
        match (self.line, is_one_of_several) {
            (Some(line), true) => message.at(format_args!("{file}, {line}")),
            (Some(line), false) => message.at(line),
            (None, true) => message.at(file),
            (None, false) => message,
        }
    }
}

/// The first few findings of each kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings(Vec<Finding>);

impl Findings {
    pub fn has_room_for(&self, kind: FindingKind) -> bool {
        let limit = match kind {
            FindingKind::InvalidRow => MAX_INVALID_ROWS_NAMED,
            FindingKind::Note => MAX_NOTES,
        };
        self.0.iter().filter(|finding| finding.kind == kind).count() < limit
    }

    /// Keeps the finding and returns it, unless there are enough of its kind.
    pub fn add(&mut self, finding: Finding) -> Option<&Finding> {
        self.has_room_for(finding.kind).then(|| self.0.push(finding))?;
        self.0.last()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes them all, in the order of the input. Those of `input` move down by `lines`.
    pub fn take_shifted(&mut self, input: usize, lines: u64) -> Vec<Finding> {
        let mut findings = std::mem::take(&mut self.0);
        for finding in findings.iter_mut().filter(|finding| finding.input == input) {
            finding.line.iter_mut().for_each(|line| line.index += lines);
        }
        findings.sort_by_key(|finding| (finding.input, finding.line.map(|line| line.index)));
        findings
    }
}
