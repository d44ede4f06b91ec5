//! Sends each board to the cheapest table that can answer it.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::deep::{Cache, Tables, Task};
use super::grid::{self, CELLS, CORE_CELLS, Position};
use super::moves::Path;
use super::near::{self, Lookup};
use super::{Board, Move, TableError, Tier};
use crate::puzzle::outcome::{NO_LIMIT, Outcome};

/// Solves Admiral boards exactly. It keeps its tables open, so share one between threads.
///
/// Boards within 20 moves and unsolvable ones need no files. The first board beyond that opens a
/// [`Tier`] of tables in the cache folder, building it if need be.
pub struct Solver {
    limit: u32,
    tier: Option<Tier>,
    cache: Cache,
    tables: OnceLock<Result<Tables, TableError>>,
}

impl Solver {
    /// A solver without a move limit, which uses the best tier in the user's cache folder.
    pub fn new() -> Self {
        Self::with_cache(Cache::default(), None)
    }

    pub(crate) fn with_cache(cache: Cache, tier: Option<Tier>) -> Self {
        Self { limit: NO_LIMIT, tier, cache, tables: OnceLock::new() }
    }

    /// Calls boards that need more moves too difficult. With 20 or fewer, no call can fail.
    #[must_use]
    pub fn max_moves(self, limit: u32) -> Self {
        Self { limit, ..self }
    }

    /// Uses this tier, and builds it on first need if the cache lacks it.
    #[must_use]
    pub fn tier(self, tier: Tier) -> Self {
        Self { tier: Some(tier), tables: OnceLock::new(), ..self }
    }

    /// Keeps tables in this folder instead of `MUSTER_CACHE_DIR` or the user's cache folder.
    #[must_use]
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache.folder = Some(folder.into());
        Self { tables: OnceLock::new(), ..self }
    }

    /// The fewest moves that put every ship in its row.
    pub fn solve(&self, board: &Board) -> Result<Outcome, TableError> {
        Ok(self.solve_all(std::slice::from_ref(board))?[0])
    }

    /// Solves `boards` in parallel, on the current rayon thread pool.
    pub fn solve_all(&self, boards: &[Board]) -> Result<Vec<Outcome>, TableError> {
        const CHUNK: usize = 4096;
        let mut outcomes = vec![None; boards.len()];
        outcomes.par_chunks_mut(CHUNK).zip(boards.par_chunks(CHUNK)).try_for_each(
            |(outcomes, boards)| {
                let boards: Vec<_> = boards.iter().copied().map(Some).collect();
                self.solve_chunk(&boards, self.limit, outcomes, None, &|_| {})
            },
        )?;
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// Of the shortest solutions, the first in the order of [`Move`]'s variants; `None` if the
    /// board is unsolvable or too difficult.
    pub fn solution(&self, board: &Board) -> Result<Option<Vec<Move>>, TableError> {
        let (mut outcome, mut path) = ([None], [Path::default()]);
        self.solve_chunk(&[Some(*board)], self.limit, &mut outcome, Some(&mut path), &|_| {})?;
        Ok(outcome[0].and_then(Outcome::moves).map(|_| path[0].moves().collect()))
    }

    /// Fills in an outcome for each board that is there. `paths` must start empty.
    pub(super) fn solve_chunk(
        &self,
        boards: &[Option<Board>],
        limit: u32,
        outcomes: &mut [Option<Outcome>],
        paths: Option<&mut [Path]>,
        on_progress: &(dyn Fn(usize) + Sync),
    ) -> Result<(), TableError> {
        for (boards, outcomes) in boards.chunks(near::BATCH).zip(outcomes.chunks_mut(near::BATCH)) {
            look_up(boards, limit, outcomes);
        }
        let mut tasks = deep_tasks(boards, limit, outcomes);
        if !tasks.is_empty() {
            self.tables()?.solve(&mut tasks, on_progress)?;
        }
        for task in &tasks {
            if let Some(lead) = &task.lead {
                let forced = boards[task.index]
                    .and_then(Board::core)
                    .is_some_and(|(_, forced)| forced.is_some());
                let moves = u32::from(forced) + lead.moves().len() as u32 + u32::from(near::REACH);
                outcomes[task.index] = Some(Outcome::within(moves, limit));
            }
        }
        if let Some(paths) = paths {
            trace(boards, outcomes, &tasks, paths);
        }
        Ok(())
    }

    pub(super) fn tables(&self) -> Result<&Tables, TableError> {
        self.tables
            .get_or_init(|| self.cache.obtain(self.chosen_tier()))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The tier that boards beyond 20 moves would use.
    pub(crate) fn chosen_tier(&self) -> Tier {
        self.open_tier().or(self.tier).unwrap_or_else(|| self.cache.best_tier())
    }

    pub(super) fn open_tier(&self) -> Option<Tier> {
        Some(self.tables.get()?.as_ref().ok()?.tier)
    }
}

/// Answers from the table of near positions; the boards beyond it come out too difficult.
#[inline]
fn look_up(boards: &[Option<Board>], limit: u32, outcomes: &mut [Option<Outcome>]) {
    let mut lookups = [(Lookup::MISS, None); near::BATCH];
    for (lookup, board) in lookups.iter_mut().zip(boards) {
        if let Some((core, forced)) = board.and_then(Board::core) {
            *lookup = (Lookup::start(core.cells), Some(u8::from(forced.is_some())));
        }
    }
    for ((outcome, board), (lookup, forced)) in outcomes.iter_mut().zip(boards).zip(lookups) {
        *outcome = board.map(|_| match (forced, lookup.depth()) {
            (None, _) => Outcome::Unsolvable,
            (Some(forced), Some(depth)) => Outcome::within((forced + depth).into(), limit),
            (Some(_), None) => Outcome::TooDifficult,
        });
    }
}

/// The boards beyond the near table that might yet be within `limit`.
fn deep_tasks(boards: &[Option<Board>], limit: u32, outcomes: &[Option<Outcome>]) -> Vec<Task> {
    if limit <= near::REACH.into() {
        return Vec::new();
    }
    let beyond = (0..boards.len()).filter(|&index| outcomes[index] == Some(Outcome::TooDifficult));
    let task = |index: usize| {
        let (core, forced) = boards[index]?.core()?;
        let most = u8::try_from(limit - u32::from(forced.is_some())).unwrap_or(u8::MAX);
        let distance = row_distance(core);
        let least = distance.max(near::REACH + 2 - distance % 2);
        (least <= most).then(|| Task::new(index, core, least, most))
    };
    beyond.filter_map(task).collect()
}

/// A move shifts one ship by one row, so this is at most the fewest moves and has their parity.
#[inline]
pub(super) fn row_distance(core: Position) -> u8 {
    let all: u8 =
        (0..CORE_CELLS).map(|cell| grid::ship(core.cells, cell).abs_diff(CELLS[cell].0)).sum();
    all - CELLS[usize::from(core.flagship)].0
}

/// Writes the solved boards' paths: the forced move, the lead to the near table, and the rest.
fn trace(
    boards: &[Option<Board>],
    outcomes: &[Option<Outcome>],
    tasks: &[Task],
    paths: &mut [Path],
) {
    let mut tasks = tasks.iter().peekable();
    near::finish(paths.iter_mut().enumerate().filter_map(|(index, path)| {
        let lead = tasks.next_if(|task| task.index == index).and_then(|task| task.lead.as_ref());
        outcomes[index]?.moves()?;
        let (mut position, forced) = boards[index]?.core()?;
        forced.into_iter().for_each(|direction| path.push(direction));
        for step in lead.into_iter().flat_map(Path::moves) {
            path.push(step as u8);
            position = position.step(step as u8);
        }
        Some((position, path))
    }));
}

impl Default for Solver {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver")
            .field("limit", &self.limit)
            .field("tier", &self.tier)
            .finish_non_exhaustive()
    }
}
