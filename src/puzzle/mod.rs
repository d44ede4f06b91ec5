//! What a puzzle is to the engine: a notation, rules, a solver, pictures and a sampler.
//!
//! Boards cross this boundary as text, a chunk at a time. A puzzle can therefore fuse parsing with
//! solving and overlap its table look-ups, and the engine needs no type of any puzzle.

mod notation;
pub mod outcome;
pub mod picture;
mod rules;
pub mod sampler;
mod solving;
mod texts;

pub(crate) use notation::{InvalidBoard, Likeness, Notation};
pub(crate) use picture::Depict;
pub(crate) use rules::{Position, Rules, SolutionError, replay, walk};
pub use solving::MoveLimit;
pub(crate) use solving::{Answers, Query, Solve};
pub(crate) use texts::TextList;

/// A puzzle with its tables and options.
pub(crate) trait Puzzle: Notation + Rules + Solve + Depict + Send + Sync {}

impl<T: Notation + Rules + Solve + Depict + Send + Sync> Puzzle for T {}
