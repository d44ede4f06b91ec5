//! Chooses the kernel and the tables for each board.

use std::fmt;
use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use rayon::prelude::*;

use super::distances::{DistanceCache, Distances};
use super::route::{self, Gathering};
use super::{Board, Move, Size, any_size, standard};
use crate::Outcome;
use crate::platform::kernel::Kernel;

/// Solves Camelot boards exactly. It keeps distance tables, so share one between threads.
#[derive(Default)]
pub struct Solver {
    pub(super) kernel: Kernel,
    cache: DistanceCache,
}

impl Solver {
    /// A solver that uses the best vector instructions of this CPU.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn with_kernel(kernel: Kernel) -> Self {
        Self { kernel, cache: DistanceCache::default() }
    }

    /// The fewest moves that gather all pieces.
    pub fn solve(&self, board: &Board) -> Outcome {
        self.worker().outcome(board)
    }

    /// Solves `boards` in parallel, on the current rayon thread pool.
    pub fn solve_all(&self, boards: &[Board]) -> Vec<Outcome> {
        boards.par_iter().map_init(|| self.worker(), Worker::outcome).collect()
    }

    /// One optimal sequence of moves, always the same one, or `None` if the board is unsolvable.
    pub fn solution(&self, board: &Board) -> Option<Vec<Move>> {
        let mut worker = self.worker();
        let gathering = dispatch!(self.kernel.level, simd => worker.gather(simd, board, true))?;
        let mut moves = Vec::with_capacity(gathering.moves as usize);
        worker.trace(board, gathering, |step| moves.push(step));
        Some(moves)
    }

    pub(super) fn worker(&self) -> Worker<'_> {
        Worker { solver: self, recent: None, scratch: any_size::Scratch::default() }
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver").field("kernel", &self.kernel.name()).finish_non_exhaustive()
    }
}

/// One thread's use of a [`Solver`] for a run of boards.
pub(super) struct Worker<'a> {
    solver: &'a Solver,
    /// Spares a run of boards of one size the cache's lock.
    recent: Option<Arc<Distances>>,
    scratch: any_size::Scratch,
}

impl Worker<'_> {
    pub fn outcome(&mut self, board: &Board) -> Outcome {
        dispatch!(self.solver.kernel.level, simd => self.gather(simd, board, false))
            .map_or(Outcome::Unsolvable, |gathering| Outcome::Solved(gathering.moves))
    }

    /// A best gathering: with `first`, the one that [`Self::trace`] needs.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, board: &Board, first: bool) -> Option<Gathering> {
        if board.knights.is_empty() {
            return Some(Gathering { square: board.king, moves: 0, surcharge: 0 });
        }
        if board.size == Size::STANDARD
            && let Some(gathering) = standard::TABLES.gather(simd, board)
        {
            return Some(gathering);
        }
        let distances = distances_for(board.size, &mut self.recent, self.solver);
        any_size::gather(simd, distances, board, first, &mut self.scratch)
    }

    #[inline]
    pub fn trace(&mut self, board: &Board, gathering: Gathering, emit: impl FnMut(Move)) {
        route::trace(
            distances_for(board.size, &mut self.recent, self.solver),
            board,
            gathering,
            emit,
        );
    }
}

#[inline]
fn distances_for<'a>(
    size: Size,
    recent: &'a mut Option<Arc<Distances>>,
    solver: &Solver,
) -> &'a Distances {
    if size == Size::STANDARD {
        return &standard::TABLES.distances;
    }
    recent.take_if(|distances| distances.size != size);
    recent.get_or_insert_with(|| solver.cache.get(size))
}
