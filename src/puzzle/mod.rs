//! What a puzzle is to the engine: a notation, rules, a solver, pictures and a sampler.
//!
//! Boards cross this boundary as text, a chunk at a time. A puzzle can therefore fuse parsing with
//! solving and overlap its table look-ups, and the engine needs no type of any puzzle.

mod encoding;
mod notation;
pub mod outcome;
pub mod picture;
mod prompt;
mod rules;
pub mod sampler;
mod solving;
mod texts;

pub(crate) use encoding::{Encoding, play_action};
pub(crate) use notation::{InvalidBoard, Likeness, Notation};
pub(crate) use picture::Depict;
pub use prompt::PromptStyle;
pub(crate) use prompt::{Describe, Wording};
pub(crate) use rules::{Position, Rules, SolutionError, advance, replay, walk};
pub use solving::MoveLimit;
pub(crate) use solving::{Answers, Query, Solve};
pub(crate) use texts::TextList;

/// A puzzle with its tables and options.
pub(crate) trait Puzzle: Notation + Rules + Solve + Depict + Describe + Send + Sync {}

impl<T: Notation + Rules + Solve + Depict + Describe + Send + Sync> Puzzle for T {}
