//! The list of puzzles. The rest of the engine reaches a puzzle only through here.

pub mod admiral;
pub mod camelot;
pub(crate) mod custom;
mod encodings;
pub(crate) mod interface;
mod mixed;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use strum::VariantArray;

use crate::puzzles::custom::CustomPuzzle;
use crate::runtime::options::{choice_types, choose, option_type, options};
use crate::runtime::{Error, ErrorKind, Message, Result, Runtime};
use admiral::{Admiral, AdmiralSampler, Tier};
use camelot::{Camelot, CamelotSampler, Size, Sizes};
pub(crate) use encodings::encoding_with_shape;
use interface::{BulkPuzzle, CountRange, Likeness, MoveLimit, Request, Sampler, SinglePuzzle};
use mixed::Mixed;

/// One of the puzzles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PuzzleName {
    /// Gather a king and knights on one square.
    Camelot,
    /// A triangular sliding puzzle.
    Admiral,
    /// The [`Puzzle`](crate::Puzzle) of this name, for a context from
    /// [`with_puzzle`](crate::Context::with_puzzle).
    #[serde(untagged)]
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
}

impl fmt::Display for PuzzleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Camelot => "camelot",
            Self::Admiral => "admiral",
            Self::Custom(name) => name,
        })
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PuzzleChoice {
    /// The puzzle of most of the first boards.
    #[default]
    Detect,
    /// Each board is of the puzzle that its notation shows.
    Mixed,
    /// This puzzle.
    #[serde(untagged)]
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

/// The boards that a corpus is drawn from.
pub(crate) struct Population<'a> {
    pub puzzle: PuzzleName,
    pub request: Request,
    pub knights: Option<CountRange>,
    pub sizes: Option<&'a Sizes>,
    pub tables: Option<Tier>,
}

/// What the puzzles keep from one run to the next.
#[derive(Clone)]
pub(crate) struct TableCaches {
    pub camelot_tables: Arc<camelot::TableCache>,
    pub admiral_tables: Arc<admiral::TableCache>,
    /// A user's puzzle, which takes the place of the built-in ones.
    custom: Option<Arc<CustomPuzzle>>,
}

impl TableCaches {
    /// `None` keeps tables in `MUSTER_CACHE_DIR`, or else in the user's cache folder.
    pub fn new(cache_dir: Option<PathBuf>) -> Self {
        Self {
            camelot_tables: Arc::default(),
            admiral_tables: Arc::new(admiral::TableCache::new(cache_dir)),
            custom: None,
        }
    }

    /// The same caches, with a user's puzzle once it has passed its checks.
    pub fn with_custom<P: crate::Puzzle>(&self, runtime: &Runtime, puzzle: P) -> Result<Self> {
        let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        let is_taken = P::NAME == "detect" || choose(P::NAME, &PuzzleChoice::named()).is_ok();
        if is_taken
            || !P::NAME.starts_with(char::is_alphanumeric)
            || !P::NAME.bytes().all(is_allowed)
        {
            let cause = format!("a puzzle cannot be named {:?}", P::NAME);
            return Err(Error::new(ErrorKind::Puzzle, cause).with_cure(
                "choose a new word of lower-case letters and digits, with - or _ between its parts",
            ));
        }
        Ok(Self { custom: Some(Arc::new(CustomPuzzle::new(runtime, puzzle)?)), ..self.clone() })
    }

    /// Fails if `choice` is a puzzle that is not among these.
    pub fn check_choice(&self, choice: PuzzleChoice) -> Result<()> {
        match (choice, &self.custom) {
            (PuzzleChoice::Only(name), Some(custom)) if name != PuzzleName::Custom(custom.name) => {
                let cause = format!("this context is for the puzzle {}, not {name}", custom.name);
                Err(Error::options(cause)
                    .with_cure("name that one in {puzzle}, as `PuzzleName::Custom`"))
            }
            (PuzzleChoice::Only(PuzzleName::Custom(name)), None) => {
                Err(Error::options(format!("this context has no puzzle {name}"))
                    .with_cure("use the one that `Context::with_puzzle` returns"))
            }
            _ => Ok(()),
        }
    }

    /// Makes the puzzles for one run. This is cheap: tables are opened when a board needs them.
    fn puzzles(
        &self,
        options: &BoardOptions,
        runtime: &Runtime,
    ) -> Vec<(PuzzleName, Arc<dyn SinglePuzzle>)> {
        if let Some(custom) = &self.custom {
            return vec![(PuzzleName::Custom(custom.name), custom.for_run(runtime).0)];
        }
        let size = options.size.unwrap_or(Size::STANDARD);
        let camelot = Camelot::with_tables(runtime, Arc::clone(&self.camelot_tables), size);
        let admiral = Admiral::new(runtime, &self.admiral_tables, options.tables);
        vec![(PuzzleName::Camelot, Arc::new(camelot)), (PuzzleName::Admiral, Arc::new(admiral))]
    }

    /// The puzzle and its sampler, which share their tables.
    pub fn sampler(
        &self,
        Population { puzzle, request, knights, sizes, tables }: Population<'_>,
        runtime: &Runtime,
    ) -> Result<(Arc<dyn BulkPuzzle>, Box<dyn Sampler>)> {
        self.check_choice(PuzzleChoice::Only(puzzle))?;
        match puzzle {
            PuzzleName::Camelot => {
                let sizes = sizes.cloned().unwrap_or(Size::STANDARD.into());
                let knights = knights.filter(|&knights| knights != CountRange::ANY);
                // Drawn boards carry their size, unless it is the standard one.
                let camelot = Arc::new(Camelot::new(runtime, Size::STANDARD));
                let sampler =
                    CamelotSampler::new(runtime, Arc::clone(&camelot), request, &sizes, knights)?;
                Ok((camelot, Box::new(sampler)))
            }
            _ if knights.is_some() || sizes.is_some() => {
                Err(Error::options("knights and sizes are for camelot only")
                    .with_cure("leave out {knights} and {size}"))
            }
            PuzzleName::Admiral => {
                let admiral = Arc::new(Admiral::new(runtime, &self.admiral_tables, tables));
                let sampler = AdmiralSampler::new(runtime, Arc::clone(&admiral), request)?;
                Ok((admiral, Box::new(sampler)))
            }
            PuzzleName::Custom(name) if request.near_misses => Err(Error::options(format!(
                "{name} has no rule for a board that is nearly solvable"
            ))
            .with_cure("pass {unsolvable_kind=random}")),
            PuzzleName::Custom(_) => {
                let custom = self.custom.as_ref().expect("the choice was checked");
                let (puzzle, sampler) = custom.for_run(runtime);
                Ok((puzzle, sampler))
            }
        }
    }

    /// What the user could do to shorten a run that has this long to go.
    pub fn advice(&self, time_left: Duration) -> Option<Message> {
        self.admiral_tables.advice(time_left)
    }
}

/// Every puzzle, set up for one run, and the means to tell their boards apart.
#[derive(Clone)]
pub(crate) struct Puzzles {
    choice: PuzzleChoice,
    all: Vec<(PuzzleName, Arc<dyn SinglePuzzle>)>,
}

impl Puzzles {
    /// The puzzle is that of most of this many boards at the start.
    pub const SAMPLE: usize = 200;

    pub fn new(shared: &TableCaches, options: &BoardOptions, runtime: &Runtime) -> Self {
        let choice = match &shared.custom {
            Some(custom) => PuzzleChoice::Only(PuzzleName::Custom(custom.name)),
            None => options.puzzle,
        };
        Self { choice, all: shared.puzzles(options, runtime) }
    }

    /// The name of the user's own puzzle, if the run is for that.
    pub fn custom_name(&self) -> Option<&'static str> {
        match self.choice {
            PuzzleChoice::Only(PuzzleName::Custom(name)) => Some(name),
            _ => None,
        }
    }

    /// The fewest moves that `limit` stands for in any of the puzzles.
    pub fn least_limit(&self, limit: MoveLimit) -> u32 {
        let limits = self.all.iter().map(|(_, puzzle)| limit.resolve(puzzle.default_limit()));
        limits.min().unwrap_or_default()
    }

    /// The puzzles that the user's choice leaves open.
    fn candidates(&self) -> impl Iterator<Item = &(PuzzleName, Arc<dyn SinglePuzzle>)> {
        self.all.iter().filter(|(name, _)| match self.choice {
            PuzzleChoice::Only(chosen) => chosen == *name,
            PuzzleChoice::Detect | PuzzleChoice::Mixed => true,
        })
    }

    /// How much `text` looks like a board of any candidate.
    pub fn likeness(&self, text: &[u8]) -> Likeness {
        self.candidates().map(|(_, puzzle)| puzzle.likeness(text)).max().unwrap_or_default()
    }

    /// The puzzle that `text` looks like a board of, if any.
    fn recognise(&self, text: &[u8]) -> Option<PuzzleName> {
        let likenesses = self.all.iter().map(|(name, puzzle)| (puzzle.likeness(text), *name));
        let (likeness, name) = likenesses.max_by_key(|&(likeness, _)| likeness)?;
        (likeness > Likeness::None).then_some(name)
    }

    /// The puzzle that a text which is no board was most probably meant for.
    fn guess(&self, text: &[u8]) -> PuzzleName {
        self.all.iter().rfind(|(_, puzzle)| puzzle.resembles(text)).unwrap_or(&self.all[0]).0
    }

    /// The user's choice, or else the puzzle of most of `boards`; `None` if none is like a board.
    pub fn detect(&self, boards: &[&[u8]]) -> Option<PuzzleChoice> {
        if self.choice != PuzzleChoice::Detect {
            return Some(self.choice);
        }
        let votes: Vec<_> =
            boards.iter().filter_map(|board| self.recognise(board)).take(Self::SAMPLE).collect();
        let count = |name: &PuzzleName| votes.iter().filter(|&vote| vote == name).count();
        // In reverse, so that a tie goes to the puzzle that is listed first.
        let winner = self.all.iter().rev().map(|(name, _)| *name).max_by_key(count)?;
        (!votes.is_empty()).then_some(PuzzleChoice::Only(winner))
    }

    /// Like [`Self::detect`], but guesses from the first text if there is no board to go by.
    pub fn choose(&self, boards: &[&[u8]]) -> PuzzleChoice {
        self.detect(boards).unwrap_or_else(|| {
            let first = boards.iter().find(|board| !board.is_empty());
            PuzzleChoice::Only(self.guess(first.copied().unwrap_or_default()))
        })
    }

    /// The puzzle that answers for `choice`.
    pub fn get(&self, choice: PuzzleChoice) -> Arc<dyn BulkPuzzle> {
        match self.all.iter().find(|(name, _)| choice == PuzzleChoice::Only(*name)) {
            Some((_, puzzle)) => puzzle.clone(),
            None => Arc::new(Mixed(self.clone())),
        }
    }

    /// Whether some puzzle takes `text` as a valid board.
    pub fn is_any_board(&self, text: &[u8]) -> bool {
        self.all.iter().any(|(_, puzzle)| puzzle.check(text).is_none())
    }
}

impl fmt::Display for PuzzleChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Detect => f.pad("detect"),
            Self::Mixed => f.pad("mixed"),
            Self::Only(name) => name.fmt(f),
        }
    }
}
