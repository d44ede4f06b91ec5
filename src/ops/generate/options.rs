//! What a corpus is to hold.

use std::ops::RangeInclusive;

use super::{Generator, Share, Splits};
use crate::admiral::Tier;
use crate::builtin::PuzzleName;
use crate::camelot::Sizes;
use crate::ops::LabelColumns;
use crate::puzzle::PromptStyle;
use crate::puzzle::sampler::{Between, Request};
use crate::runtime::{Error, Result};

/// It goes up whenever edge cases are added. Those of earlier versions keep their rows.
pub(crate) const EDGE_CASE_VERSION: u32 = 2;

/// Which boards [`generate`](super::generate) draws, and which columns it gives them.
///
/// The same seed and options give the same boards, labels and splits on any machine, with any
/// number of threads, and in later releases.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GenerateOptions {
    /// The puzzle.
    pub puzzle: PuzzleName,
    /// How many boards.
    pub rows: u64,
    /// By default a new one, which is reported as [`Event::Seed`](crate::Event::Seed).
    pub seed: Option<u64>,
    /// Only boards with such an optimum; by default 1 to 20 for Admiral, and any for Camelot.
    /// [`Self::ANY`] allows every solvable board.
    pub moves: Option<RangeInclusive<u32>>,
    /// An equal share of rows for each optimum in `moves`.
    pub balanced: bool,
    /// Camelot: how many knights, drawn uniformly; by default from none to a full board.
    pub knights: Option<RangeInclusive<u32>>,
    /// Camelot: the sizes, drawn uniformly; by default 8x8.
    pub size: Option<Sizes>,
    /// No two boards are equal up to symmetry. All of them are then chosen first, in memory.
    pub unique: bool,
    /// The share of unsolvable boards, from 0 to 1.
    pub unsolvable: f64,
    /// How the unsolvable boards are made.
    pub unsolvable_kind: UnsolvableKind,
    /// The first rows are boards on which typical wrong solvers fail, whatever `moves` and
    /// `knights` say.
    pub edge_cases: bool,
    /// The edge cases of this version, to make an earlier corpus again; by default the latest.
    /// It implies `edge_cases`.
    pub edge_case_version: Option<u32>,
    /// Adds `solution`: one optimal sequence of moves.
    pub solution: bool,
    /// Adds `best_moves`: every first move of an optimal solution.
    pub best_moves: bool,
    /// Adds `canonical`: one spelling for all boards that are equal up to symmetry.
    pub canonical: bool,
    /// Adds `prompt`: the rules, the board and the notation to answer in.
    pub prompt: bool,
    /// The wording of the prompt; by default, plain. It implies `prompt`.
    pub prompt_style: Option<PromptStyle>,
    /// Leaves out `moves` and `status`.
    pub no_labels: bool,
    /// Divides the rows into splits: a column `split` in memory, or a file for each. It implies
    /// `unique`.
    pub split: Option<Splits>,
    /// No board of a later split lies, up to symmetry, on the printed solution of a board of an
    /// earlier one.
    pub no_overlap: bool,
    /// The tables for Admiral past 20 moves; by default the best in the cache, or else `Small`.
    pub tables: Option<Tier>,
}

/// How unsolvable boards are made.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum UnsolvableKind {
    /// Drawn from all unsolvable boards.
    #[default]
    Random,
    /// The smallest change to a drawn solvable board, so that it looks no more scrambled.
    Near,
}

impl Default for GenerateOptions {
    /// No rows, of Camelot.
    fn default() -> Self {
        Self::new(PuzzleName::Camelot, 0)
    }
}

impl GenerateOptions {
    /// The range that sets no bounds, for `moves` or `knights`.
    pub const ANY: RangeInclusive<u32> = 0..=u32::MAX;

    /// Options for `rows` boards of `puzzle`, with everything else at its default.
    pub fn new(puzzle: PuzzleName, rows: u64) -> Self {
        Self {
            puzzle,
            rows,
            seed: None,
            moves: None,
            balanced: false,
            knights: None,
            size: None,
            unique: false,
            unsolvable: 0.0,
            unsolvable_kind: UnsolvableKind::Random,
            edge_cases: false,
            edge_case_version: None,
            solution: false,
            best_moves: false,
            canonical: false,
            prompt: false,
            prompt_style: None,
            no_labels: false,
            split: None,
            no_overlap: false,
            tables: None,
        }
    }

    /// Reads a range for `moves` or `knights`: `5..12` with both ends included, `7`, or `any`.
    pub fn parse_range(text: &str) -> Result<RangeInclusive<u32>> {
        let (least, most) =
            text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
        match (least.parse(), most.parse()) {
            _ if text == "any" => Ok(Self::ANY),
            (Ok(least), Ok(most)) if least <= most => Ok(least..=most),
            _ => {
                Err(Error::options("expected a number, or a range from low to high such as 5..12"))
            }
        }
    }

    pub(crate) fn request(&self) -> Request {
        Request {
            moves: self.moves.as_ref().map_or(self.puzzle.default_moves(), Between::from),
            balanced: self.balanced,
            near_misses: self.unsolvable_kind == UnsolvableKind::Near,
        }
    }

    pub(crate) fn is_unique(&self) -> bool {
        self.unique || self.split.is_some()
    }

    /// The version of the edge cases, if there are to be any.
    pub(crate) fn wanted_edge_cases(&self) -> Option<u32> {
        self.edge_case_version.or(self.edge_cases.then_some(EDGE_CASE_VERSION))
    }

    pub(crate) fn columns(&self) -> LabelColumns {
        LabelColumns {
            outcome: !self.no_labels,
            solution: self.solution,
            best_moves: self.best_moves,
            canonical: self.canonical,
            prompt: PromptStyle::requested(self.prompt, self.prompt_style),
        }
    }

    /// Refuses options that make no sense, alone or together.
    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |cause: String, cure: &'static str| Err(Error::options(cause).with_cure(cure));
        let mut ranges = [&self.moves, &self.knights].into_iter().flatten();
        if let Some(range) = ranges.find(|range| range.is_empty()) {
            let cause = format!("the range {}..{} is empty", range.start(), range.end());
            return refuse(cause, "give {moves} and {knights} from low to high");
        }
        if Share::from_fraction(self.unsolvable).is_none() {
            let cause = format!("{} is not a fraction from 0 to 1", self.unsolvable);
            return refuse(cause, "pass a share such as {unsolvable=0.1}");
        }
        if self.edge_case_version.is_some_and(|version| !(1..=EDGE_CASE_VERSION).contains(&version))
        {
            let cause =
                format!("this release has the edge cases of versions 1 to {EDGE_CASE_VERSION}");
            return refuse(cause, "change {edge_case_version}");
        }
        let conflicts = [
            (
                self.balanced && self.request().moves == Between::ANY,
                "a balanced corpus needs a range of optima",
                "pass one such as {moves=5..12}",
            ),
            (
                self.no_labels && (self.solution || self.best_moves),
                "solutions and best moves are labels",
                "leave out {no_labels}",
            ),
            (
                self.rows > Generator::MAX_ROWS,
                "an id must fit in a signed 64-bit integer",
                "lower {rows}",
            ),
            (
                self.no_overlap && self.split.is_none(),
                "there are no splits to keep apart",
                "pass {split}, or leave out {no_overlap}",
            ),
            (
                self.unsolvable_kind != UnsolvableKind::Random && self.unsolvable == 0.0,
                "no unsolvable boards were asked for",
                "pass a share such as {unsolvable=0.1}, or leave out {unsolvable_kind}",
            ),
        ];
        match conflicts.into_iter().find(|&(is_conflict, ..)| is_conflict) {
            Some((_, cause, cure)) => refuse(cause.into(), cure),
            None => Ok(()),
        }
    }
}
