//! What the engine asks of a puzzle.
//!
//! Boards cross this boundary as text and a chunk at a time. A puzzle can therefore fuse parsing
//! with solving and overlap its table look-ups, and the engine needs no type of any puzzle.

use std::time::Duration;

use crate::picture::Depict;
use crate::{IllegalMove, Outcome, ParseMoveError};

/// A failure that is no board's fault, such as a damaged table.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A puzzle, with its tables and options.
pub trait Puzzle: Depict + Sync {
    /// Replaces `answers` with one answer for each of `boards`.
    fn answer(&self, boards: Texts<'_>, ask: Ask<'_>, answers: &mut Answers)
    -> Result<(), Failure>;

    /// Why `board` is not a board, or `None` if it is one.
    fn fault(&self, board: &[u8]) -> Option<Fault>;

    /// How surely `text` is meant as a board, even if it is not a valid one.
    fn likeness(&self, text: &[u8]) -> Likeness;

    /// Whether `board` is only the start of one that goes on in the `next` cell.
    fn spills(&self, _board: &[u8], _next: &[u8]) -> bool {
        false
    }

    /// Appends the spelling that `board` shares with its symmetric twins; nothing if it is invalid.
    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>);

    /// Plays `solution` on `board`, by the rules alone, and counts its moves.
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, Flaw>;

    /// The move limit when the user gives none.
    fn default_limit(&self) -> u32;

    /// Whether boards may take milliseconds under this limit, so that chunks should be small.
    fn may_search(&self, limit: u32) -> bool;

    /// What the user could do to shorten a job that has this long to go.
    fn advice(&self, _time_left: Duration) -> Option<String> {
        None
    }
}

/// How much a text looks like a board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Not at all.
    #[default]
    None,
    /// It is a board, but could as well be an id or a piece of a larger board.
    Weak,
    /// It can hardly be anything else.
    Strong,
}

/// The question put to each board.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    /// Boards that need more moves are too difficult.
    pub limit: u32,
    /// Whether to write solutions too.
    pub solutions: bool,
    /// Told how many slow boards have just been finished, ahead of the rest of their chunk.
    pub on_progress: &'a (dyn Fn(usize) + Sync),
}

impl Ask<'_> {
    /// Asks for move counts only.
    pub fn moves(limit: u32) -> Self {
        Self { limit, solutions: false, on_progress: &|_| {} }
    }
}

/// The answers for a chunk of boards.
#[derive(Default)]
pub struct Answers {
    /// One for each board; `None` where the text is not a board.
    pub outcomes: Vec<Option<Outcome>>,
    /// One for each board, if solutions were asked for; empty unless it was solved.
    pub solutions: TextList,
}

/// What is wrong with a row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The cause, for this row.
    pub reason: String,
    /// A cure that the summary gives once for all such rows.
    pub hint: Option<&'static str>,
}

/// Why a text does not solve a board.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    /// The board is not a board.
    #[error("the board is invalid")]
    NoBoard,
    /// The text is not in the notation.
    #[error(transparent)]
    Unreadable(#[from] ParseMoveError),
    /// A move breaks the rules.
    #[error(transparent)]
    Illegal(#[from] IllegalMove),
    /// These many legal moves do not end at the goal.
    #[error("not solved after {0} moves")]
    Unfinished(u32),
}

/// A range of bytes in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline(always)]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub(crate) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Many short texts in one borrowed buffer.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) spans: &'a [Span],
}

impl<'a> Texts<'a> {
    #[inline(always)]
    pub(crate) fn get(self, index: usize) -> &'a [u8] {
        &self.bytes[self.spans[index].range()]
    }

    #[inline(always)]
    pub(crate) fn iter(self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        self.spans.iter().map(move |span| &self.bytes[span.range()])
    }
}

/// Many short texts in one owned buffer.
#[derive(Default)]
pub struct TextList {
    bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl TextList {
    /// Adds the text that `write` appends.
    #[inline(always)]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.bytes.len();
        let result = write(&mut self.bytes);
        self.spans.push(Span::new(start, self.bytes.len()));
        result
    }

    /// Borrows the texts.
    pub fn texts(&self) -> Texts<'_> {
        Texts { bytes: &self.bytes, spans: &self.spans }
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for TextList {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut list = Self::default();
        for text in texts {
            list.push_with(|bytes| bytes.extend_from_slice(text.as_ref()));
        }
        list
    }
}
