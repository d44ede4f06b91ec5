//! The solver, which chooses the kernel and the tables for each board.

use std::fmt;
use std::sync::{Arc, OnceLock};

use fearless_simd::{Simd, dispatch};
use rayon::prelude::*;

use super::any_size::{King, PickupTable, Search};
use super::distances::{Distances, NarrowTables};
use super::route::{self, Gathering, Route, Stack};
use super::standard::StandardTables;
use super::{Board, Move, Position, Size};
use crate::platform::kernel::Kernel;
use crate::puzzles::Outcome;

/// Solves Camelot boards exactly. It builds tables as it needs them, so keep one for many boards,
/// and share it between threads.
#[derive(Default)]
pub struct Solver {
    pub(super) kernel: Kernel,
    pub(super) tables: Arc<TableCache>,
}

/// The tables that solvers can share, each built on first use.
#[derive(Default)]
pub(crate) struct TableCache {
    standard: OnceLock<Box<StandardTables>>,
    narrow: NarrowTables,
    pickups: PickupTable,
}

impl TableCache {
    #[inline(always)]
    pub(super) fn standard(&self) -> &StandardTables {
        self.standard.get_or_init(|| Box::new(StandardTables::new()))
    }

    #[inline(always)]
    pub(super) fn distances(&self, size: Size) -> Distances<'_> {
        Distances::new(size, &self.narrow)
    }

    #[inline(always)]
    pub(super) fn king<S: Simd>(&self, simd: S, board: &Board) -> King<'_, S> {
        King::new(simd, self.distances(board.size), &self.pickups, board.king)
    }
}

impl Solver {
    /// A solver that uses the best vector instructions of this CPU.
    pub fn new() -> Self {
        Self::default()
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
        let route = dispatch!(self.kernel.level, simd => worker.route(simd, board))?;
        let distances = self.tables.distances(board.size);
        let mut moves = Vec::with_capacity(route.moves as usize);
        route.for_each_leg(board, |leg| moves.extend(leg.moves(distances)));
        Some(moves)
    }

    /// Every first move of an optimal solution, in the order of [`Position::legal_moves`]. There
    /// are none if the position is solved or unsolvable.
    ///
    /// ```
    /// use muster::camelot::{Move, Solver};
    ///
    /// let moves = Solver::new().best_moves(&"A1B1C3".parse()?);
    /// assert_eq!(Vec::from_iter(moves.iter().map(Move::to_string)), ["K:A1-B1", "N:C3-B1"]);
    /// # Ok::<(), muster::camelot::ParseError>(())
    /// ```
    pub fn best_moves(&self, position: &Position) -> Vec<Move> {
        let mut worker = self.worker();
        let mut moves = Vec::new();
        dispatch!(self.kernel.level, simd => worker.best_moves(simd, position, &mut moves));
        moves
    }

    pub(super) fn worker(&self) -> Worker<'_> {
        let (search, gatherings, stacks) = Default::default();
        Worker { kernel: self.kernel, tables: &self.tables, search, gatherings, stacks }
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Solver").field("kernel", &self.kernel.name()).finish_non_exhaustive()
    }
}

/// One thread's use of a [`Solver`], with buffers that are reused from board to board.
pub(super) struct Worker<'a> {
    kernel: Kernel,
    tables: &'a TableCache,
    search: Search<'a>,
    gatherings: Vec<Gathering>,
    stacks: Vec<Stack>,
}

impl Worker<'_> {
    pub fn outcome(&mut self, board: &Board) -> Outcome {
        dispatch!(self.kernel.level, simd => self.fewest_moves(simd, board))
            .map_or(Outcome::Unsolvable, Outcome::Solved)
    }

    /// The fewest moves, or `None` if the board is unsolvable.
    #[inline(always)]
    pub fn fewest_moves<S: Simd>(&mut self, simd: S, board: &Board) -> Option<u32> {
        if board.knights.is_empty() {
            return Some(0);
        }
        if board.size == Size::STANDARD
            && let Some(moves) = self.tables.standard().fewest_moves(simd, board)
        {
            return Some(moves);
        }
        self.search.fewest_moves(&self.tables.king(simd, board), board)
    }

    /// The printed solution, or `None` if the board is unsolvable.
    #[inline(always)]
    pub fn route<S: Simd>(&mut self, simd: S, board: &Board) -> Option<Route> {
        if board.size == Size::STANDARD
            && let Some(route) = self.tables.standard().route(simd, board)
        {
            return Some(route);
        }
        let moves = self.find_gatherings(simd, board)?;
        Some(Route::new(self.tables.distances(board.size), board, moves, self.gatherings[0]))
    }

    /// Appends the best moves to `best`, and returns what [`Self::fewest_moves`] does.
    #[inline(always)]
    pub fn best_moves<S: Simd>(
        &mut self,
        simd: S,
        position: &Position,
        best: &mut Vec<Move>,
    ) -> Option<u32> {
        if position.size() == Size::STANDARD
            && let Some(moves) = self.tables.standard().best_moves(simd, position, best)
        {
            return Some(moves);
        }
        let moves = self.find_gatherings(simd, position.board())?;
        let distances = self.tables.distances(position.size());
        route::best_moves(distances, position, &self.gatherings, &mut self.stacks, best);
        Some(moves)
    }

    /// Fills `gatherings` with the optimal ones, and returns the fewest moves.
    #[inline(always)]
    fn find_gatherings<S: Simd>(&mut self, simd: S, board: &Board) -> Option<u32> {
        self.gatherings.clear();
        if board.knights.is_empty() {
            self.gatherings.push(Gathering { square: board.king, surcharge: 0 });
            return Some(0);
        }
        // `vectorize` compiles the search as a function of its own, not into each caller.
        simd.vectorize(
            #[inline(always)]
            || self.search.gatherings(&self.tables.king(simd, board), board, &mut self.gatherings),
        )
    }
}
