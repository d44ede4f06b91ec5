//! What a corpus is to hold.

use std::ops::RangeInclusive;

use strum::{Display, EnumString, VariantArray};

use super::splits::Splits;
use crate::ops::solve::SolveOptions;
use crate::puzzles::admiral::Tier;
use crate::puzzles::camelot::Sizes;
use crate::puzzles::{CountRange, PromptStyle, PromptTemplate, PuzzleName, Request};
use crate::runtime::options::{choice_types, option_type, options};
use crate::runtime::{Error, Result};

options! {
    /// Which boards [`generate`](super::generate) draws, and which columns it gives them.
    ///
    /// The same seed and options give the same boards, labels and splits on any machine, and with
    /// any number of threads.
    #[derive(Clone, Debug)]
    pub struct GenerateOptions {
        /// The puzzle
        #[arg(ignore_case = true, brief = "camelot or admiral")]
        #[option(unlisted)]
        pub puzzle: PuzzleName = PuzzleName::Camelot,
        /// How many boards
        #[flag(short = 'n', value_name = "ROWS", brief = "How many boards")]
        #[option(unlisted)]
        pub rows: u64,
        /// The same seed and options give the same boards [default: a new one, which is printed]
        ///
        /// The library reports a new one as [`Event::Seed`](crate::Event::Seed).
        #[flag(value_name = "S", brief = "The same seed gives the same boards")]
        pub seed: Option<u64>,
        /// Only boards with this optimum [default: 1..20 for Admiral, any for Camelot]
        ///
        /// [`Self::ANY`] allows every solvable board.
        #[flag(value_name = "A..B|N|any", value_parser = Self::parse_range, help_heading = "Boards",
            brief = "Only boards with this optimum")]
        pub moves: Option<RangeInclusive<u32>>,
        /// An equal share of rows for each optimum in the range
        #[flag(help_heading = "Boards")]
        pub balanced: bool,
        /// Camelot: how many knights, drawn uniformly [default: 0 to a full board]
        #[flag(value_name = "A..B|N", value_parser = Self::parse_range, help_heading = "Boards",
            brief = "Camelot: how many knights")]
        pub knights: Option<RangeInclusive<u32>>,
        /// Camelot: the size, or sizes to draw from, such as 5x5,8x8 or 5..30x5..26, or contest for
        /// those of USACO [default: 8x8; contest for usaco tests]
        #[flag(value_name = "ROWSxCOLS", help_heading = "Boards",
            brief = "The size of Camelot boards [default: 8x8]")]
        pub size: Option<Sizes>,
        /// No two boards equal up to symmetry; keeps the boards in memory
        #[flag(help_heading = "Boards")]
        pub unique: bool,
        /// This share of unsolvable boards [default: 0; 0.1 for hdu6171 tests]
        #[flag(value_name = "FRACTION", help_heading = "Boards")]
        pub unsolvable: Option<f64>,
        /// `near` ones are a small change to solvable boards; `random` ones can be told by their looks
        #[flag(value_name = "KIND", default_value = "near", help_heading = "Boards")]
        pub unsolvable_kind: UnsolvableKind,
        /// Start with boards on which typical wrong solvers fail, whatever --moves and --knights say
        #[flag(help_heading = "Boards")]
        pub edge_cases: bool,
        /// Only drawn boards: the opposite of --edge-cases
        #[flag(overrides_with = "edge_cases", help_heading = "Boards")]
        pub no_edge_cases: bool,
        /// Add `solution`: one optimal sequence of moves
        #[flag(help_heading = "Columns", brief = "Add one optimal sequence of moves")]
        pub solution: bool,
        /// Add `best_moves`: every first move of an optimal solution
        #[flag(help_heading = "Columns")]
        pub best_moves: bool,
        /// Add `canonical`: one spelling for all boards that are equal up to symmetry
        #[flag(help_heading = "Columns")]
        pub canonical: bool,
        /// Add `prompt`: the rules, the board and the notation to answer in, in plain English
        #[flag(help_heading = "Columns", brief = "Add a prompt for a language model")]
        pub prompt: bool,
        /// `tagged` lets a model reason, and asks for the moves in `<answer></answer>`; implies --prompt [default: plain]
        #[flag(value_name = "STYLE", help_heading = "Columns")]
        pub prompt_style: Option<PromptStyle>,
        /// Your own prompt, with {board}, and {rules} and {notation} if wanted; implies --prompt
        #[flag(value_name = "FILE", help_heading = "Columns")]
        pub prompt_template: Option<PromptTemplate>,
        /// Leave out `moves` and `status`
        #[flag(help_heading = "Columns")]
        pub no_labels: bool,
        /// A folder with a file for each split, a manifest and a data-set card; implies --unique
        ///
        /// Shares are fractions or whole numbers, and a single name takes all the rows.
        /// In memory, a column `split` names each row's split instead.
        #[flag(value_name = "NAME=SHARE,...", help_heading = "Output",
            brief = "Make a corpus, such as train=0.9,test=0.1")]
        pub split: Option<Splits>,
        /// Let the boards of a split lie on the solutions of train and of the splits named before it
        #[flag(help_heading = "Output")]
        pub overlap: bool,
        /// Keep them off those solutions, which is the default
        ///
        /// That holds up to symmetry, for the printed solutions.
        #[flag(overrides_with = "overlap", help_heading = "Output")]
        pub no_overlap: bool,
        /// Tables for Admiral past 20 moves [default: the best in the cache, else small]
        #[flag(value_name = "TIER", help_heading = "Running")]
        #[option(unrecorded)]
        pub tables: Option<Tier>,
    }
}

choice_types!(UnsolvableKind);
option_type!(Splits, Shares);
option_type!(RangeInclusive<u32>, Range, GenerateOptions::parse_range, |range| {
    CountRange::from(range).to_string()
});

/// How unsolvable boards are made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum UnsolvableKind {
    /// Drawn from all unsolvable boards.
    Random,
    /// The smallest change to a drawn solvable board, so that it looks no more scrambled.
    #[default]
    Near,
}

impl GenerateOptions {
    /// The range that sets no bounds, for `moves` or `knights`.
    pub const ANY: RangeInclusive<u32> = 0..=u32::MAX;

    /// Options for `rows` boards of `puzzle`, with everything else at its default.
    pub fn new(puzzle: PuzzleName, rows: u64) -> Self {
        Self { puzzle, rows, ..Self::default() }
    }

    /// Reads a range for `moves` or `knights`: `5..12` with both ends included, `7`, or `any`.
    pub fn parse_range(text: &str) -> Result<RangeInclusive<u32>> {
        let ends = text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
        let expected = "expected a number, or a range from low to high such as 5..12";
        match (ends.0.parse(), ends.1.parse()) {
            _ if text == "any" => Ok(Self::ANY),
            (Ok(least), Ok(most)) if least <= most => Ok(least..=most),
            _ => Err(Error::options(expected)),
        }
    }

    pub(crate) fn request(&self) -> Request {
        let moves = self.moves.as_ref().map_or(self.puzzle.default_moves(), CountRange::from);
        let near_misses =
            self.unsolvable_kind == UnsolvableKind::Near && self.unsolvable > Some(0.0);
        Request { moves, balanced: self.balanced, near_misses }
    }

    pub(crate) fn is_unique(&self) -> bool {
        self.unique || self.split.is_some()
    }

    /// The options with which `solve` would add the same columns.
    pub(crate) fn labels(&self) -> SolveOptions {
        SolveOptions {
            solution: self.solution,
            best_moves: self.best_moves,
            canonical: self.canonical,
            prompt: self.prompt,
            prompt_style: self.prompt_style,
            prompt_template: self.prompt_template.clone(),
            ..SolveOptions::default()
        }
    }

    /// Refuses options that make no sense, alone or together.
    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |cause: &str, cure: &'static str| Err(Error::options(cause).with_cure(cure));
        if let Some(range) = self.moves.iter().chain(&self.knights).find(|range| range.is_empty()) {
            let cause = format!("the range {}..{} is empty", range.start(), range.end());
            return refuse(&cause, "give {moves} and {knights} from low to high");
        }
        if let Some(fraction) = self.unsolvable.filter(|part| !(0.0..=1.0).contains(part)) {
            let cause = format!("{fraction} is not a fraction from 0 to 1");
            return refuse(&cause, "pass a share such as {unsolvable=0.1}");
        }
        self.labels().check()?;
        if self.balanced && self.request().moves == CountRange::ANY {
            refuse("a balanced corpus needs a range of optima", "pass one such as {moves=5..12}")
        } else if self.no_labels && (self.solution || self.best_moves) {
            refuse("solutions and best moves are labels", "leave out {no_labels}")
        } else if i64::try_from(self.rows).is_err() {
            refuse("an id must fit in a signed 64-bit integer", "lower {rows}")
        } else if self.edge_cases && self.no_edge_cases {
            let cure = "leave out {edge_cases} or {no_edge_cases}";
            refuse("edge cases were both asked for and ruled out", cure)
        } else if self.no_overlap && self.split.is_none() {
            refuse("there are no splits to keep apart", "pass {split}, or leave out {no_overlap}")
        } else if self.overlap && self.split.is_none() {
            refuse("there are no splits that could overlap", "pass {split}, or leave out {overlap}")
        } else if self.overlap && self.no_overlap {
            let cure = "leave out {overlap} or {no_overlap}";
            refuse("overlaps were both allowed and ruled out", cure)
        } else {
            Ok(())
        }
    }
}
