//! The puzzles of a context and of a run, and how their boards are told apart.

use std::path::PathBuf;
use std::sync::Arc;

use super::admiral::{self, Admiral, AdmiralSampler, Tier};
use super::camelot::{self, Camelot, CamelotSampler, Size, Sizes};
use super::custom::CustomPuzzle;
use super::{
    Answers, BoardOptions, BulkPuzzle, CountRange, InvalidBoard, Likeness, MoveLimit, PuzzleChoice,
    PuzzleName, Query, Request, Sampler, SinglePuzzle,
};
use crate::runtime::options::choose;
use crate::runtime::{Error, ErrorKind, Result, Runtime};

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
    pub fn with_custom<P: crate::Puzzle>(&self, runtime: &Runtime, puzzle: P) -> Result<Self> {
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
                let knights = knights.filter(|&knights| knights != CountRange::ANY);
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
        self.iter().map(|puzzle| limit.resolve(puzzle.default_limit())).min().unwrap_or_default()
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
