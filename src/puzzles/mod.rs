//! The list of puzzles. The rest of the engine reaches a puzzle only through here.

pub mod admiral;
pub mod camelot;
mod custom;
mod interface;
mod set;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::runtime::options::{choice_types, choose, option_type, options};
use crate::runtime::{Error, Result};
use admiral::{AdmiralEncoding, Tier};
use camelot::{CamelotEncoding, Position, Size, Sizes};
pub(crate) use custom::MAX_TABLE_BOARDS;
pub use custom::{DistanceTable, Puzzle};
pub(crate) use interface::prompt::{Describe, Prompt, PromptWriter, Wording};
pub use interface::prompt::{PromptStyle, PromptTemplate};
pub use interface::rules::{IllegalMove, ParseMoveError};
pub(crate) use interface::rules::{Replay, Rules, SolutionError, Visit};
pub use interface::sampler::Random;
pub(crate) use interface::sampler::{
    BoardId, BoardKind, CountRange, Draw, Drawn, EdgeCase, EdgeCaseLimits, GaveUp, Request, Sampler,
};
pub(crate) use interface::texts::TextList;
pub(crate) use interface::{
    Answers, BulkPuzzle, Children, Depict, Diagram, Encoding, Ink, InvalidBoard, Likeness,
    NO_LIMIT, Query, SinglePuzzle,
};
pub use interface::{MoveLimit, Outcome};
pub(crate) use set::{Puzzles, TableCaches};

/// One of the puzzles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum PuzzleName {
    /// Gather a king and knights on one square.
    Camelot,
    /// A triangular sliding puzzle.
    Admiral,
    /// The [`Puzzle`](crate::Puzzle) of this name, for a context from
    /// [`with_puzzle`](crate::Context::with_puzzle).
    #[serde(untagged)]
    #[strum(transparent)]
    Custom(&'static str),
}

/// The built-in puzzles.
impl VariantArray for PuzzleName {
    const VARIANTS: &[Self] = &[Self::Camelot, Self::Admiral];
}

impl PuzzleName {
    /// The optima that are drawn unless the user asks for others.
    pub(crate) fn default_moves(self) -> CountRange {
        match self {
            Self::Camelot | Self::Custom(_) => CountRange::ANY,
            Self::Admiral => CountRange { least: 1, most: 20 },
        }
    }

    /// The encoding that holds all of `boards`.
    pub(crate) fn encoding_for(
        self,
        boards: &[&[u8]],
        options: &BoardOptions,
    ) -> Result<Box<dyn Encoding>> {
        if self != Self::Camelot {
            return self.encoding_for_sizes(None);
        }
        let size = options.size.unwrap_or(Size::STANDARD);
        let positions = boards.iter().flat_map(|board| Position::parse(board, size));
        Ok(Box::new(CamelotEncoding::for_sizes(positions.map(|position| position.size()), size)))
    }

    /// The size of `board`, if it is valid and the puzzle has sizes.
    pub(crate) fn size_of(self, board: &[u8]) -> Option<Size> {
        match self {
            Self::Camelot => Some(Position::parse(board, Size::STANDARD).ok()?.size()),
            Self::Admiral | Self::Custom(_) => None,
        }
    }

    /// The encoding that holds every board that is drawn from `sizes`.
    pub(crate) fn encoding_for_sizes(self, sizes: Option<&Sizes>) -> Result<Box<dyn Encoding>> {
        match self {
            Self::Camelot => {
                let sizes = sizes.iter().flat_map(|sizes| sizes.as_slice()).copied();
                Ok(Box::new(CamelotEncoding::for_sizes(sizes, Size::STANDARD)))
            }
            Self::Custom(name) => Err(Error::options(format!(
                "{name} has no encoding as numbers: arrays and environments are for the built-in puzzles"
            ))),
            _ if sizes.is_some() => {
                Err(Error::options("sizes are for camelot only").with_cure("leave out {size}"))
            }
            Self::Admiral => Ok(Box::new(AdmiralEncoding)),
        }
    }
}

impl std::str::FromStr for PuzzleName {
    type Err = Error;

    /// Reads the name of a built-in puzzle.
    fn from_str(name: &str) -> Result<Self> {
        choose(name, Self::VARIANTS)
    }
}

/// Which puzzle the boards belong to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PuzzleChoice {
    /// The puzzle of most of the first boards.
    #[default]
    Detect,
    /// Each board is of the puzzle that its notation shows.
    Mixed,
    /// This puzzle.
    #[serde(untagged)]
    #[strum(transparent)]
    Only(PuzzleName),
}

impl PuzzleChoice {
    /// What a user can name.
    fn named() -> Vec<Self> {
        PuzzleName::VARIANTS.iter().copied().map(Self::Only).chain([Self::Mixed]).collect()
    }

    /// Takes the name of a puzzle, `mixed`, or the default, which the help leaves out.
    #[cfg(feature = "cli")]
    pub(crate) fn parser() -> impl clap::builder::TypedValueParser<Value = Self> {
        use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
        let named = Self::named().into_iter().map(|choice| PossibleValue::new(choice.to_string()));
        PossibleValuesParser::new(named.chain([PossibleValue::new("detect").hide(true)]))
            .map(|name| choose(&name, &Self::named()).unwrap_or(Self::Detect))
    }
}

choice_types!(PuzzleName);
option_type!(PuzzleChoice, Text, |name| choose(name, &PuzzleChoice::named()));
option_type!(Tier, Text, |name| choose(name, Tier::VARIANTS));
option_type!(Size, Text);
option_type!(Sizes, Text);

options! {
    /// How to read and solve boards.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct BoardOptions {
        /// The puzzle; with `mixed`, each row's notation decides [default: that of each file's first boards]
        #[flag(value_parser = PuzzleChoice::parser(), ignore_case = true, help_heading = "Boards",
            default_value = "detect", hide_default_value = true)]
        pub puzzle: PuzzleChoice,
        /// The size of Camelot boards that give none [default: that in a column of sizes, else 8x8]
        #[flag(value_name = "ROWSxCOLS", help_heading = "Boards",
            brief = "The size of Camelot boards [default: 8x8]")]
        pub size: Option<Size>,
        /// Tables for Admiral past 20 moves [default: the best in the cache, else small]
        #[flag(value_name = "TIER", help_heading = "Boards")]
        #[option(unrecorded)]
        pub tables: Option<Tier>,
    }
}

/// The encoding of an array of boards that has this shape.
pub(crate) fn encoding_with_shape(shape: &[usize]) -> Result<Box<dyn Encoding>> {
    let board_shape = shape.get(1..).unwrap_or_default();
    if board_shape == AdmiralEncoding.shape() {
        return Ok(Box::new(AdmiralEncoding));
    }
    let expected = "the shape (n, 21) for Admiral or (n, 4, rows, columns) for Camelot";
    let unknown = || Error::input(format!("expected {expected}, found {shape:?}"));
    Ok(Box::new(CamelotEncoding::for_shape(board_shape).ok_or_else(unknown)?))
}
