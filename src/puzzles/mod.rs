//! The list of puzzles, and how their boards are told apart. Solving and grading reach a puzzle
//! only through here.

pub mod admiral;
pub mod camelot;
mod custom;
mod interface;

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::runtime::options::{choice_types, choose, option_type, options};
use crate::runtime::{Error, ErrorKind, Result, Runtime};
use admiral::{Admiral, AdmiralEncoding, AdmiralSampler, Tier};
use camelot::{Camelot, CamelotEncoding, CamelotSampler, Position, Size, Sizes};
use custom::CustomPuzzle;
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

/// What the puzzles keep from one run to the next.
#[derive(Clone)]
pub(crate) struct TableCaches {
    camelot_tables: Arc<camelot::TableCache>,
    pub admiral_tables: Arc<admiral::TableCache>,
    /// A user's puzzle, which takes the place of the built-in ones.
    custom: Option<Arc<CustomPuzzle>>,
}

impl TableCaches {
    /// `None` keeps tables in `MUSTER_CACHE_DIR`, or else in the user's cache folder.
    pub fn new(cache_dir: Option<PathBuf>) -> Self {
        let admiral_tables = Arc::new(admiral::TableCache::new(cache_dir));
        Self { camelot_tables: Arc::default(), admiral_tables, custom: None }
    }

    /// The same caches, with a user's puzzle once it has passed its checks.
    pub fn with_custom<P: Puzzle>(&self, runtime: &Runtime, puzzle: P) -> Result<Self> {
        let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        let is_word = P::NAME.starts_with(char::is_alphanumeric) && P::NAME.bytes().all(is_allowed);
        if !is_word || P::NAME == "detect" || choose(P::NAME, &PuzzleChoice::named()).is_ok() {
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

    /// The puzzle and its sampler, which share their tables.
    pub fn sampler(
        &self,
        puzzle: PuzzleName,
        request: Request,
        knights: Option<CountRange>,
        sizes: Option<&Sizes>,
        tables: Option<Tier>,
        runtime: &Runtime,
    ) -> Result<(Arc<dyn SinglePuzzle>, Box<dyn Sampler>)> {
        self.check_choice(PuzzleChoice::Only(puzzle))?;
        match puzzle {
            PuzzleName::Camelot => {
                let sizes = sizes.cloned().unwrap_or(Size::STANDARD.into());
                let knights = knights.unwrap_or(CountRange::ANY);
                let sampler = CamelotSampler::new(runtime, request, &sizes, knights)?;
                Ok((sampler.camelot.clone(), Box::new(sampler)))
            }
            _ if knights.is_some() || sizes.is_some() => {
                Err(Error::options("knights and sizes are for camelot only")
                    .with_cure("leave out {knights} and {size}"))
            }
            PuzzleName::Admiral => {
                let admiral = Arc::new(Admiral::new(runtime, &self.admiral_tables, tables));
                let sampler = AdmiralSampler::new(Arc::clone(&admiral), request)?;
                Ok((admiral, Box::new(sampler)))
            }
            PuzzleName::Custom(name) if request.near_misses => {
                let cause = format!("{name} has no rule for a board that is nearly solvable");
                Err(Error::options(cause).with_cure("pass {unsolvable_kind=random}"))
            }
            PuzzleName::Custom(_) => {
                let custom = self.custom.as_ref().expect("the choice was checked");
                Ok((custom.for_run)(runtime))
            }
        }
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

    /// This is cheap: tables are opened when a board needs them.
    pub fn new(shared: &TableCaches, options: &BoardOptions, runtime: &Runtime) -> Self {
        if let Some(custom) = &shared.custom {
            let (name, (puzzle, _)) = (PuzzleName::Custom(custom.name), (custom.for_run)(runtime));
            return Self { choice: PuzzleChoice::Only(name), all: vec![(name, puzzle)] };
        }
        let size = options.size.unwrap_or(Size::STANDARD);
        let camelot = Arc::new(Camelot::with_tables(runtime, shared.camelot_tables.clone(), size));
        let admiral = Arc::new(Admiral::new(runtime, &shared.admiral_tables, options.tables));
        let all = vec![(PuzzleName::Camelot, camelot as _), (PuzzleName::Admiral, admiral as _)];
        Self { choice: options.puzzle, all }
    }

    fn iter(&self) -> impl Iterator<Item = &dyn SinglePuzzle> {
        self.all.iter().map(|(_, puzzle)| &**puzzle)
    }

    /// The name of the user's own puzzle, if the run is for that.
    pub fn custom_name(&self) -> Option<&'static str> {
        let PuzzleChoice::Only(PuzzleName::Custom(name)) = self.choice else { return None };
        Some(name)
    }

    /// The fewest moves that `limit` stands for in any of the puzzles.
    pub fn least_limit(&self, limit: MoveLimit) -> u32 {
        self.iter().map(|puzzle| limit.resolve(puzzle.contest_limit())).min().unwrap_or_default()
    }

    /// How much `text` looks like a board of a puzzle that the user's choice leaves open.
    pub fn likeness(&self, text: &[u8]) -> Likeness {
        let is_open = |name| !matches!(self.choice, PuzzleChoice::Only(chosen) if chosen != name);
        let candidates = self.all.iter().filter(|(name, _)| is_open(*name));
        candidates.map(|(_, puzzle)| puzzle.likeness(text)).max().unwrap_or_default()
    }

    /// The index of the puzzle that `text` looks like a board of, if any.
    fn recognise(&self, text: &[u8]) -> Option<usize> {
        let (likeness, index) = self.iter().map(|puzzle| puzzle.likeness(text)).zip(0..).max()?;
        (likeness > Likeness::None).then_some(index)
    }

    /// The index of the puzzle that `text` is a board of, or was most probably meant for.
    fn index_of(&self, text: &[u8]) -> usize {
        let guess = || self.all.iter().rposition(|(_, puzzle)| puzzle.resembles(text));
        self.recognise(text).or_else(guess).unwrap_or(0)
    }

    /// The user's choice, or else the puzzle of most of `boards`; `None` if none is like a board.
    pub fn detect(&self, boards: &[&[u8]]) -> Option<PuzzleChoice> {
        if self.choice != PuzzleChoice::Detect {
            return Some(self.choice);
        }
        let votes: Vec<_> =
            boards.iter().filter_map(|board| self.recognise(board)).take(Self::SAMPLE).collect();
        let count = |index: &usize| votes.iter().filter(|&vote| vote == index).count();
        // In reverse, so that a tie goes to the puzzle that is listed first.
        let winner = (0..self.all.len()).rev().max_by_key(count)?;
        (!votes.is_empty()).then_some(PuzzleChoice::Only(self.all[winner].0))
    }

    /// Like [`Self::detect`], but guesses from the first text if there is no board to go by.
    pub fn choose(&self, boards: &[&[u8]]) -> PuzzleChoice {
        self.detect(boards).unwrap_or_else(|| {
            let first = boards.iter().find(|board| !board.is_empty());
            PuzzleChoice::Only(self.all[self.index_of(first.copied().unwrap_or_default())].0)
        })
    }

    /// The puzzle that answers for `choice`.
    pub fn get(&self, choice: PuzzleChoice) -> Arc<dyn BulkPuzzle> {
        match self.all.iter().find(|(name, _)| choice == PuzzleChoice::Only(*name)) {
            Some((_, puzzle)) => puzzle.clone(),
            None => Arc::new(self.clone()),
        }
    }

    /// Whether some puzzle takes `text` as a valid board.
    pub fn is_any_board(&self, text: &[u8]) -> bool {
        self.iter().any(|puzzle| puzzle.check(text).is_none())
    }
}

/// All puzzles as one: each board goes to the puzzle that its notation shows.
impl BulkPuzzle for Puzzles {
    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let mut groups = vec![Vec::new(); self.all.len()];
        let mut places = Vec::with_capacity(boards.len());
        for &board in boards {
            let puzzle = self.index_of(board);
            places.push((puzzle, groups[puzzle].len()));
            groups[puzzle].push(board);
        }
        let solved = self.iter().zip(&groups).map(|(puzzle, group)| puzzle.solve(group, query));
        let solved = solved.collect::<Result<Vec<_>>>()?;

        let mut answers = Answers::default();
        for (puzzle, row) in places {
            answers.outcomes.push(solved[puzzle].outcomes[row]);
            if query.solutions {
                answers.solutions.push(solved[puzzle].solutions.get(row));
            }
            if query.best_moves {
                answers.best_moves.push(solved[puzzle].best_moves.get(row));
            }
        }
        Ok(answers)
    }

    fn is_slow(&self, limit: MoveLimit, first_boards: &[&[u8]]) -> bool {
        self.iter().any(|puzzle| puzzle.is_slow(limit, first_boards))
    }

    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        self.for_board(board).check(board)
    }

    fn continues_in(&self, board: &[u8], next_cell: &[u8]) -> bool {
        self.iter().any(|puzzle| puzzle.continues_in(board, next_cell))
    }

    fn is_move(&self, word: &[u8]) -> bool {
        self.iter().any(|puzzle| puzzle.is_move(word))
    }

    fn has_sizes(&self) -> bool {
        self.iter().any(|puzzle| puzzle.has_sizes())
    }

    fn is_size(&self, text: &[u8]) -> bool {
        self.iter().any(|puzzle| puzzle.is_size(text))
    }

    fn write_with_size(&self, board: &[u8], size: &[u8], out: &mut Vec<u8>) {
        self.for_board(board).write_with_size(board, size, out);
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        self.for_board(board).write_canonical(board, out);
    }

    fn for_board(&self, board: &[u8]) -> &dyn SinglePuzzle {
        &*self.all[self.index_of(board)].1
    }
}
