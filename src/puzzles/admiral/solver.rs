//! Admiral with the tables of one run: as the engine sees it, which is chunks of boards as text,
//! and behind the public [`Solver`].

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::batch::{self, Solved};
use super::board::is_rounded;
use super::deep::OpenTier;
use super::grid::CELLS;
use super::moves::printed_solution_length;
use super::{Board, DeepTask, Detail, Move, ParseError, Path, TableCache, Tier, near};
use crate::puzzles::{
    Answers, BulkPuzzle, InvalidBoard, Likeness, MoveLimit, NO_LIMIT, Outcome, ParseMoveError,
    Query, Rules, SinglePuzzle, TextList,
};
use crate::runtime::{Event, Result, Runtime};

/// Building the large tier takes as long as a search of this many nodes, in all threads together.
const NODES_TO_BUILD: u64 = 400_000_000;
/// Writing it to a slow disk takes as long as one of this many in each thread.
const NODES_TO_WRITE: u64 = 40_000_000;

/// Admiral, set up for one run, which moves on from the small tier if the large one would repay its
/// build.
pub(crate) struct Admiral {
    pub(super) runtime: Runtime,
    cache: Arc<TableCache>,
    /// `None` leaves the choice to the run.
    tier: Option<Tier>,
    /// Opened on first need. An error lasts for the run, so that its threads do not each try again.
    first: OnceLock<Result<Arc<OpenTier>>>,
    /// Set once the run has tried to move on to the large tier; `None` if it could not.
    large: OnceLock<Option<Arc<OpenTier>>>,
}

impl Admiral {
    pub fn new(runtime: &Runtime, cache: &Arc<TableCache>, tier: Option<Tier>) -> Self {
        let (runtime, cache) = (runtime.clone(), Arc::clone(cache));
        Self { runtime, cache, tier, first: OnceLock::new(), large: OnceLock::new() }
    }

    pub(super) fn solve_all(&self, boards: &[Board], limit: u32, detail: Detail) -> Result<Solved> {
        let boards: Vec<_> = boards.iter().copied().map(Some).collect();
        batch::solve(&boards, limit, detail, &self.deep_solver(&|_| {}))
    }

    /// A slow search tells `on_progress` how many tasks it has just finished.
    fn deep_solver(
        &self,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> impl Fn(&mut [DeepTask], Detail) -> Result<()> {
        move |tasks, detail| self.tables()?.solve(tasks, detail, &self.runtime, on_progress)
    }

    /// Every board of a depth from `LISTED_FROM` to `DEEPEST`, in a fixed order; `None` unless the
    /// run uses the complete tier.
    pub(super) fn deepest_boards(&self, depth: u8) -> Result<Option<Vec<Board>>> {
        // Checked first, so that no other tier is built in vain.
        if self.tier.unwrap_or_else(|| self.cache.best_tier()) != Tier::Complete {
            return Ok(None);
        }
        self.tables()?.deepest_boards(depth, &self.runtime)
    }

    fn tables(&self) -> Result<&OpenTier> {
        let first = self.first.get_or_init(|| self.cache.obtain(self.tier, &self.runtime));
        let first = first.as_deref().map_err(Clone::clone)?;
        if self.tier.is_none() && first.tier() == Tier::Small && large_would_repay(&self.runtime) {
            self.large.get_or_init(|| self.cache.obtain_large_unasked(&self.runtime));
        }
        Ok(self.large.get().and_then(Option::as_deref).unwrap_or(first))
    }
}

/// Counts nodes and not seconds, so that a busy machine decides as an idle one does.
fn large_would_repay(runtime: &Runtime) -> bool {
    let cost = NODES_TO_BUILD + NODES_TO_WRITE * runtime.pool.threads() as u64;
    // A forecast is rough. So it must rest on a fair sample, and promise twice the cost.
    runtime.forecast.spent() >= cost / 10 && runtime.forecast.left() >= 2 * cost
}

fn written(paths: &[Path]) -> TextList {
    let mut texts = TextList::with_capacity(paths.len(), 32 * paths.len());
    paths.iter().for_each(|path| texts.push_with(|out| path.write(out)));
    texts
}

impl BulkPuzzle for Admiral {
    fn for_board(&self, _board: &[u8]) -> &dyn SinglePuzzle {
        self
    }

    fn solve(&self, boards: &[&[u8]], query: Query<'_>) -> Result<Answers> {
        let boards = Board::parse_all(boards);
        let limit = query.limit.resolve(self.contest_limit());
        let detail = if query.solutions { Detail::Path } else { Detail::Depth };
        let Solved { outcomes, paths, .. } =
            batch::solve(&boards, limit, detail, &self.deep_solver(query.on_progress))?;

        let mut best_moves = Vec::new();
        if query.best_moves {
            best_moves = batch::best_moves(&boards, &outcomes, &self.deep_solver(&|_| {}))?;
        }
        Ok(Answers { outcomes, solutions: written(&paths), best_moves: written(&best_moves) })
    }

    fn is_slow(&self, limit: MoveLimit, first_boards: &[&[u8]]) -> bool {
        let reach = u32::from(near::REACH);
        let has_deep_board = |near: Answers| near.outcomes.contains(&Some(Outcome::TooDifficult));
        let near = || self.solve(first_boards, Query::moves(MoveLimit::Contest));
        limit.resolve(reach) > reach && near().is_ok_and(has_deep_board)
    }

    fn contest_limit(&self) -> u32 {
        near::REACH.into()
    }

    fn check(&self, board: &[u8]) -> Option<InvalidBoard> {
        let error = Board::parse(board).err()?;
        let damaged = matches!(error, ParseError::Rounded(_) | ParseError::LostZero);
        let hint = "export that column again as text, or write boards with slashes: 1/20/212/3333/44444/555555";
        Some(InvalidBoard { reason: error.to_string(), hint: damaged.then_some(hint) })
    }

    fn is_move(&self, word: &[u8]) -> bool {
        Move::parse(word).is_ok()
    }

    fn write_canonical(&self, board: &[u8], out: &mut Vec<u8>) {
        if let Ok(board) = Board::parse(board) {
            out.extend_from_slice(&board.canonical().written());
        }
    }
}

impl SinglePuzzle for Admiral {
    fn likeness(&self, text: &[u8]) -> Likeness {
        // Most cells that detection asks about are short, and an error is slow to make. A board
        // may have lost its leading 0.
        if text.len() < CELLS.len() - 1 && !text.contains(&b'/') && !is_rounded(text) {
            return Likeness::None;
        }
        let is_row = |row: &&[u8]| row.iter().all(u8::is_ascii_digit);
        let has_six_rows = || text.split(|&byte| byte == b'/').filter(is_row).count() == 6;
        match Board::parse(text) {
            Err(ParseError::Ship(_) | ParseError::Length(_)) if !has_six_rows() => Likeness::None,
            Err(ParseError::Rounded(_)) => Likeness::Weak,
            _ => Likeness::Strong,
        }
    }

    fn resembles(&self, text: &[u8]) -> bool {
        let count = |is_kind: fn(&u8) -> bool| text.iter().filter(|byte| is_kind(byte)).count();
        count(u8::is_ascii_digit) > 6 * count(u8::is_ascii_alphabetic)
    }
}

impl Rules for Admiral {
    type Position = Board;
    type Move = Move;

    fn start(&self, board: &[u8]) -> Option<Board> {
        Board::parse(board).ok()
    }

    fn parse_move(word: &[u8]) -> Result<Move, ParseMoveError> {
        Move::parse(word)
    }

    fn play(&self, board: &mut Board, step: Move) -> Result<(), &'static str> {
        *board = board.play(step).map_err(|error| error.reason)?;
        Ok(())
    }

    fn is_goal(&self, board: &Board) -> bool {
        board.is_solved()
    }

    fn write(board: &Board, out: &mut Vec<u8>) {
        out.extend_from_slice(&board.written());
    }

    fn replay_printed(&self, board: &[u8], solution: &[u8]) -> Option<u32> {
        printed_solution_length(Board::parse(board).ok()?, solution)
    }
}

/// Solves Admiral boards exactly. It keeps its tables open, so share one between threads.
///
/// Boards within 20 moves and unsolvable ones need no files. The first board beyond that opens a
/// [`Tier`] of tables in the cache folder, building it if need be. Unless a tier is chosen, work
/// that would repay building the large one goes on with that.
pub struct Solver {
    limit: u32,
    tier: Option<Tier>,
    cache: Arc<TableCache>,
    runtime: Runtime,
}

impl Solver {
    /// A solver without a move limit, which uses the best tier in the user's cache folder.
    pub fn new() -> Self {
        let cache = Arc::new(TableCache::new(None));
        Self { limit: NO_LIMIT, tier: None, cache, runtime: Runtime::default() }
    }

    /// Calls boards that need more moves too difficult. With 20 or fewer, no call can fail.
    #[must_use]
    pub fn max_moves(self, limit: u32) -> Self {
        Self { limit, ..self }
    }

    /// Uses this tier, and builds it on first need if the cache lacks it.
    #[must_use]
    pub fn tier(self, tier: Tier) -> Self {
        Self { tier: Some(tier), ..self }
    }

    /// Keeps tables in this folder instead of `MUSTER_CACHE_DIR` or the user's cache folder.
    #[must_use]
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Arc::new(TableCache::new(Some(folder.into()))), ..self }
    }

    /// The fewest moves that put every ship in its row.
    pub fn solve(&self, board: &Board) -> Result<Outcome> {
        let solved = self.solve_one(*board, Detail::Depth)?;
        Ok(solved.outcomes[0].expect("every board has an outcome"))
    }

    /// Solves `boards` in parallel, on the current rayon thread pool.
    pub fn solve_all(&self, boards: &[Board]) -> Result<Vec<Outcome>> {
        const CHUNK: usize = 4096;
        // A run of its own, whose forecast no other call disturbs.
        let runtime = Runtime::default();
        runtime.emit(Event::Total(boards.len() as u64));
        let admiral = Admiral::new(&runtime, &self.cache, self.tier);
        let solve = |boards: &[Board]| {
            let solved = admiral.solve_all(boards, self.limit, Detail::Depth)?;
            runtime.emit(Event::Advance { work: boards.len() as u64, rows: boards.len() as u64 });
            Ok(solved.outcomes)
        };
        let chunks: Result<Vec<_>> = boards.par_chunks(CHUNK).map(solve).collect();
        let mut outcomes = Vec::with_capacity(boards.len());
        outcomes.extend(chunks?.into_iter().flatten().flatten());
        Ok(outcomes)
    }

    /// Of the shortest solutions, the first in the order of [`Move`]'s variants; `None` if the
    /// board is unsolvable or too difficult.
    pub fn solution(&self, board: &Board) -> Result<Option<Vec<Move>>> {
        let Solved { outcomes, paths, .. } = self.solve_one(*board, Detail::Path)?;
        Ok(outcomes[0].and_then(Outcome::moves).map(|_| paths[0].moves().collect()))
    }

    /// Each call is a run of its own, so that an error lasts no longer.
    fn solve_one(&self, board: Board, detail: Detail) -> Result<Solved> {
        let admiral = Admiral::new(&self.runtime, &self.cache, self.tier);
        admiral.solve_all(&[board], self.limit, detail)
    }
}

impl Default for Solver {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { limit, tier, .. } = self;
        f.debug_struct("Solver").field("limit", limit).field("tier", tier).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Mutex;

    use super::*;
    use crate::admiral::deep::Part;
    use crate::admiral::deep::tests::add_hollow_file;
    use crate::runtime::{Event, Observer, Pool};

    const MILLION: u64 = 1_000_000;

    #[derive(Default)]
    struct Notes(Mutex<Vec<String>>);

    impl Observer for Notes {
        fn event(&self, event: Event<'_>) {
            if let Event::Note(message) = event {
                self.0.lock().unwrap().push(message.to_string());
            }
        }
    }

    #[test]
    fn only_enough_work_to_come_repays_the_large_tier() {
        // Threads, millions of nodes, and the work: resumed, done since, and in all.
        for (case @ (threads, nodes, resumed, done, total), expected) in [
            ((2, 100, 0, 5, Some(100)), true),
            ((2, 100, 0, 20, Some(100)), false),
            ((2, 100, 90, 5, Some(100)), false),
            ((2, 5000, 0, 99, Some(100)), false),
            ((64, 400, 0, 10, Some(100)), false),
            // One hard board says little about the rest.
            ((2, 5, 0, 1, Some(MILLION)), false),
            ((2, 500, 0, 5, None), false),
            ((2, 1000, 0, 5, None), true),
        ] {
            let mut runtime = Runtime::default();
            runtime.pool = Arc::new(Pool::new(threads));
            runtime.forecast.spend(9000 * MILLION);
            runtime.emit(Event::Stage { name: "the next stage", work: resumed, rows: 0 });
            total.into_iter().for_each(|total| runtime.emit(Event::Total(total)));
            runtime.emit(Event::Advance { work: done, rows: 0 });
            runtime.forecast.spend(nodes * MILLION);
            assert_eq!(large_would_repay(&runtime), expected, "{case:?}");
        }
    }

    #[test]
    fn a_long_run_moves_on_unless_the_tier_was_chosen_or_the_build_fails() {
        let folder = tempfile::tempdir().unwrap();
        add_hollow_file(folder.path(), Part::Small);
        add_hollow_file(folder.path(), Part::Shared);
        fs::create_dir(folder.path().join("large.lock")).unwrap();
        let cache = Arc::new(TableCache::new(Some(folder.path().into())));
        let long_run = |tier| {
            let notes = Arc::new(Notes::default());
            let runtime = Runtime::new(Default::default(), Arc::new(Pool::new(2)), notes.clone());
            let admiral = Admiral::new(&runtime, &cache, tier);
            assert_eq!(admiral.tables().unwrap().tier(), Tier::Small);
            runtime.forecast.spend(u64::MAX / 2);
            move || (admiral.tables().unwrap().tier(), notes.0.lock().unwrap().clone())
        };
        let [failing, chosen, free] = [None, Some(Tier::Small), None].map(long_run);

        let (tier, notes) = failing();
        assert!(tier == Tier::Small && notes.last().unwrap().ends_with("with the small tables"));
        add_hollow_file(folder.path(), Part::Large);
        assert_eq!(failing(), (tier, notes));
        assert_eq!(chosen(), (Tier::Small, vec![]));
        let (tier, notes) = free();
        assert!(tier == Tier::Large && notes[0].starts_with("moving on to the large tables"));
    }
}
