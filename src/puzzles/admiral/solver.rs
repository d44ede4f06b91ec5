//! The public solver.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::batch::Solved;
use super::deep::{Detail, TableCache};
use super::{Admiral, Board, Move, Tier};
use crate::puzzles::{NO_LIMIT, Outcome};
use crate::runtime::{Event, Result, Runtime};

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
            let solved = admiral.solve_boards(boards, self.limit, Detail::Depth)?;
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
        let Solved { outcomes, paths } = self.solve_one(*board, Detail::Path)?;
        Ok(outcomes[0].and_then(Outcome::moves).map(|_| paths[0].moves().collect()))
    }

    /// Each call is a run of its own, so that an error lasts no longer.
    fn solve_one(&self, board: Board, detail: Detail) -> Result<Solved> {
        Admiral::new(&self.runtime, &self.cache, self.tier).solve_boards(
            &[board],
            self.limit,
            detail,
        )
    }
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
