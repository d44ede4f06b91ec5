//! Admiral as the engine sees it: chunks of boards as text.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::deep::{Cache, Event as CacheEvent};
use super::moves::Path;
use super::{Board, Move, ParseError, Solver, Tier, near};
use crate::Outcome;
use crate::puzzle::{
    self, Answers, InvalidBoard, Likeness, MoveLimit, Notation, Query, Rules, SolutionError, Solve,
    TextList,
};
use crate::runtime::{Event, Message, Result, Runtime};

/// The folder of tables that the runs of one context share.
pub(crate) struct TableCache {
    folder: Option<PathBuf>,
    last_used: Mutex<Option<Tier>>,
}

impl TableCache {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder: folder.or(Cache::default().folder), last_used: Mutex::default() }
    }

    /// The size of the tier's file, if there is one.
    pub fn size(&self, tier: Tier) -> Option<u64> {
        Some(std::fs::metadata(self.folder.as_ref()?.join(format!("{tier}.table"))).ok()?.len())
    }

    pub fn for_run(&self, runtime: &Runtime) -> Cache {
        let (runtime, kernel, unfinished) = (runtime.clone(), runtime.kernel, Mutex::new(None));
        let on_event = move |event: CacheEvent<'_>| {
            let note = |text: String| runtime.emit(Event::Note(&Message::new(text)));
            let unfinished = || unfinished.lock().unwrap_or_else(PoisonError::into_inner);
            match event {
                CacheEvent::Waiting(tier) => {
                    note(format!("another process is building the {tier} tables"));
                    runtime.emit(Event::Waiting { task: "waiting for the tables", fraction: None });
                }
                CacheEvent::Writing(path) => {
                    let folder = path.parent().unwrap_or(path).display();
                    note(format!("building tables in {folder}, once"));
                    *unfinished() = Some(runtime.cleanup.scratch(path));
                }
                CacheEvent::Building(tier, done) => runtime.emit(Event::Waiting {
                    task: &format!("building the {tier} tables"),
                    fraction: Some(done as f64 / 1000.0),
                }),
                CacheEvent::Done => {
                    unfinished().take().inspect(|scratch| scratch.set_kept(true));
                    runtime.emit(Event::WaitEnded);
                }
                CacheEvent::Replacing(error) => {
                    note(format!("{}; building it again", error.problem()))
                }
                CacheEvent::InMemory(error) => {
                    note(format!("{error}; the tables will be kept in memory for this run"))
                }
            }
        };
        Cache { folder: self.folder.clone(), kernel, on_event: Box::new(on_event) }
    }

    pub fn advice(&self, time_left: Duration) -> Option<Message> {
        // Twice a tier's build on two slow cores, so that the advice is sure to pay.
        let (better, pays_from) = match (*self.last_used.lock().ok()?)? {
            Tier::Small => (Tier::Large, 120),
            Tier::Large => (Tier::Complete, 1200),
            Tier::Complete => return None,
        };
        (time_left.as_secs() >= pays_from).then(|| {
            Message::new(format!("the {better} tables would pay for themselves on this job"))
                .with_cure(format!("run it with {{tables={better}}}"))
        })
    }
}

pub(crate) struct Admiral(pub Solver, Arc<TableCache>);

impl Admiral {
    pub fn new(runtime: &Runtime, cache: &Arc<TableCache>, tier: Option<Tier>) -> Self {
        Self(Solver::with_cache(cache.for_run(runtime), tier), Arc::clone(cache))
    }

    /// The outcome of each board under `limit`.
    pub fn outcomes(&self, boards: &[Board], limit: u32) -> Result<Vec<Outcome>> {
        let boards: Vec<_> = boards.iter().copied().map(Some).collect();
        let mut outcomes = vec![None; boards.len()];
        self.0.solve_chunk(&boards, limit, &mut outcomes, None, &|_| {})?;
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// Every board of a depth from `LISTED_FROM` on, in a fixed order; `None` unless the run uses
    /// the complete tier.
    pub fn deepest_boards(&self, depth: u8) -> Result<Option<Vec<Board>>> {
        if self.0.chosen_tier() != Tier::Complete {
            return Ok(None);
        }
        Ok(Some(self.0.tables()?.deepest_boards(depth)?))
    }

    /// A move is optimal if the board after it can be solved in one move fewer.
    fn best_moves(
        &self,
        boards: &[Option<Board>],
        outcomes: &[Option<Outcome>],
    ) -> Result<TextList> {
        let mut texts = TextList::default();
        for (board, outcome) in boards.iter().zip(outcomes) {
            let mut best = Vec::new();
            if let (Some(board), Some(Outcome::Solved(moves @ 1..))) = (board, outcome) {
                let (steps, next): (Vec<_>, Vec<_>) = board.successors().unzip();
                let solved = steps.iter().zip(self.outcomes(&next, moves - 1)?);
                best.extend(solved.filter_map(|(step, next)| next.moves().map(|_| step.name())));
            }
            texts.push(best.join(" ").as_bytes());
        }
        Ok(texts)
    }
}

impl Solve for Admiral {
    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let boards: Vec<_> = boards.iter().map(|text| Board::parse(text).ok()).collect();
        let mut paths = vec![Path::default(); if query.solutions { boards.len() } else { 0 }];
        let mut answers = Answers { outcomes: vec![None; boards.len()], ..Answers::default() };
        let wanted = query.solutions.then_some(&mut paths[..]);
        let limit = query.limit.resolve(near::REACH.into());
        self.0.solve_chunk(&boards, limit, &mut answers.outcomes, wanted, query.on_progress)?;
        if let Some(tier) = self.0.open_tier() {
            *self.1.last_used.lock().unwrap_or_else(PoisonError::into_inner) = Some(tier);
        }
        for path in &paths {
            answers.solutions.push_with(|out| write_path(path, out));
        }
        if query.best_moves {
            answers.best_moves = self.best_moves(&boards, &answers.outcomes)?;
        }
        Ok(answers)
    }

    fn is_slow(&self, limit: MoveLimit) -> bool {
        limit.resolve(near::REACH.into()) > near::REACH.into()
    }

    fn limit_for(&self, _board: &[u8], limit: MoveLimit) -> u32 {
        limit.resolve(near::REACH.into())
    }
}

impl Notation for Admiral {
    fn resembles(&self, text: &[u8]) -> bool {
        let count = |is_kind: fn(&u8) -> bool| text.iter().filter(|byte| is_kind(byte)).count();
        count(u8::is_ascii_digit) > 6 * count(u8::is_ascii_alphabetic)
    }

    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        let error = Board::parse(board).err()?;
        let damaged = matches!(error, ParseError::Rounded(_) | ParseError::LostZero);
        let hint = "export that column again as text, or write boards with slashes: 1/20/212/3333/44444/555555";
        Some(InvalidBoard { reason: error.to_string(), hint: damaged.then_some(hint) })
    }

    fn likeness(&self, text: &[u8]) -> Likeness {
        let has_six_rows = || {
            text.split(|&byte| byte == b'/')
                .filter(|row| row.iter().all(u8::is_ascii_digit))
                .count()
                == 6
        };
        match Board::parse(text) {
            Err(ParseError::Ship(_) | ParseError::Length(_)) if !has_six_rows() => Likeness::None,
            Err(ParseError::Rounded(_)) => Likeness::Weak,
            _ => Likeness::Strong,
        }
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board) {
            out.extend_from_slice(&board.canonical().written());
        }
    }
}

impl Rules for Admiral {
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError> {
        puzzle::replay(Board::parse(board).map_err(|_| SolutionError::InvalidBoard)?, solution)
    }

    fn walk(&self, board: &[u8], solution: &[u8], positions: &mut TextList) {
        if let Ok(board) = Board::parse(board) {
            puzzle::walk(board, solution, positions);
        }
    }

    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board) {
            puzzle::advance(board, solution, moves, out);
        }
    }

    fn is_move(&self, word: &[u8]) -> bool {
        Move::parse(word).is_ok()
    }
}

fn write_path(path: &Path, out: &mut Vec<u8>) {
    let mut text = [[0; 3]; Path::CAPACITY];
    for (word, step) in text.iter_mut().zip(path.moves()) {
        *word = [*b"UL ", *b"UR ", *b"DL ", *b"DR "][step as usize];
    }
    out.extend_from_slice(&text.as_flattened()[..(3 * path.moves().len()).saturating_sub(1)]);
}
