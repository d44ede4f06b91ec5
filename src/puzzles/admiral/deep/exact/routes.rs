//! The cells whose positions have stored depths, and the routes that lead to them.
//!
//! Every cycle of the board crosses a stored cell, so the other cells form small trees, and a
//! flagship that never steps back reaches a stored cell within four moves. An optimal solution
//! never steps back. So unless the goal comes first, the depth of a position is the least, over its
//! routes, of the route's length plus the stored depth at its end.

use std::sync::LazyLock;

use crate::puzzles::admiral::grid::{self, CELLS, CORE_CELLS, Direction, NEIGHBOURS, Position};

const MAX_LENGTH: usize = 4;

/// Some of a cell's routes, one bit for each. No cell has more than twelve.
pub(super) type RouteSet = u16;

/// For each cell of the core, its routes.
pub(super) static ROUTES: LazyLock<[CellRoutes; CORE_CELLS]> =
    LazyLock::new(|| std::array::from_fn(|cell| routes_from(cell as u8)));

/// Whether the table has the depths of positions with the flagship in `cell`: all of row 2, and
/// row 4 but for its ends. Those rows are even, and so are the depths.
pub(super) fn is_stored(cell: u8) -> bool {
    matches!(CELLS[usize::from(cell)], (2, _) | (4, 1..=3))
}

pub(super) struct CellRoutes {
    /// Every way to the next stored cell without a step back, in the order of the moves.
    pub onward: Vec<Route>,
    /// The routes that give the cell's depth: one of no moves for a stored cell, else `onward`.
    pub exits: Vec<Route>,
}

fn routes_from(cell: u8) -> CellRoutes {
    let onward: Vec<_> = ways(cell, &[]).iter().map(|moves| Route::new(cell, moves)).collect();
    let exits = if is_stored(cell) { vec![Route::new(cell, &[])] } else { onward.clone() };
    CellRoutes { onward, exits }
}

#[derive(Clone, Copy)]
pub(super) struct Route {
    pub length: u8,
    /// The cell of the flagship after each move. The last one repeats, to fill the array.
    cells: [u8; MAX_LENGTH],
    /// Two bits for each move, the first lowest.
    pub moves: u8,
    /// By number of moves: the routes from the same cell that start with as many of these moves.
    same_start: [RouteSet; MAX_LENGTH + 1],
    /// The routes from the end of this one that do not start by stepping back.
    pub continuations: RouteSet,
}

impl Route {
    fn new(start: u8, moves: &[Direction]) -> Self {
        let cell_after = |count: usize| moves.iter().take(count).fold(start, neighbour);
        let shares = |way: &[Direction], count| way.iter().take(count).eq(moves.iter().take(count));
        let back = moves.last().map(|&last| grid::reverse(last));
        Self {
            length: moves.len() as u8,
            cells: std::array::from_fn(|step| cell_after(step + 1)),
            moves: moves.iter().rev().fold(0, |bits, direction| bits << 2 | direction),
            same_start: std::array::from_fn(|count| select(start, |way| shares(way, count))),
            continuations: select(cell_after(moves.len()), |way| Some(way[0]) != back),
        }
    }

    /// The position at the end of the route. Moving to the same cell changes nothing, so every
    /// route takes the same steps, and there is no branch to mispredict.
    #[inline(always)]
    pub fn follow(&self, from: Position) -> Position {
        self.cells.into_iter().fold(from, Position::move_to)
    }

    /// The routes that cannot be optimal, given that `wasted` of this one's moves lead away from
    /// the goal, from 1 to all of them.
    ///
    /// At most `length - wasted` moves lead down, so the first `length - wasted + 1` are not all
    /// optimal, and neither is any route that starts with them.
    #[inline(always)]
    pub fn ruled_out(&self, wasted: u8) -> Option<RouteSet> {
        let optimal_at_most = self.length.checked_sub(wasted)?;
        self.same_start.get(usize::from(optimal_at_most) + 1).copied()
    }
}

fn neighbour(cell: u8, direction: &Direction) -> u8 {
    NEIGHBOURS[usize::from(cell)][usize::from(*direction)]
}

/// The routes from `cell` whose moves pass `test`.
fn select(cell: u8, test: impl Fn(&[Direction]) -> bool) -> RouteSet {
    let ways = ways(cell, &[]).into_iter().enumerate();
    ways.map(|(number, way)| RouteSet::from(test(&way)) << number).sum()
}

/// In order, the moves of each route that starts with `moves`, which have led to `cell`.
fn ways(cell: u8, moves: &[Direction]) -> Vec<Vec<Direction>> {
    let mut found = Vec::new();
    for direction in 0..4 {
        let next = neighbour(cell, &direction);
        if usize::from(next) < CORE_CELLS && moves.last() != Some(&grid::reverse(direction)) {
            let moves = [moves, &[direction]].concat();
            found.extend(if is_stored(next) { vec![moves] } else { ways(next, &moves) });
        }
    }
    found
}
