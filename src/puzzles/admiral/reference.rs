//! A plain solver, written from the rules: the tests' oracle and the benchmarks' baseline.
//!
//! It deepens a depth-first search one move at a time. A move shifts one ship by one row, so the
//! ships' row distances add up to a bound on the moves left.

use super::{Board, Move};

type Triangle = [[u8; 6]; 6];

/// The first of the shortest solutions, if there is one within `limit` moves.
pub(crate) fn solve(board: Board, limit: u32) -> Option<Vec<Move>> {
    let (mut rows, mut flagship) = (Triangle::default(), (0, 0));
    let cells = (0..6).flat_map(|row| (0..=row).map(move |column| (row, column)));
    for ((row, column), ship) in cells.zip(board.ships()) {
        rows[row][column] = ship;
        if ship == 0 {
            flagship = (row, column);
        }
    }
    let mut path = Vec::new();
    (0..=limit as usize).any(|moves| extend(rows, flagship, None, moves, &mut path)).then_some(path)
}

fn extend(
    rows: Triangle,
    (row, column): (usize, usize),
    last: Option<(usize, usize)>,
    left: usize,
    path: &mut Vec<Move>,
) -> bool {
    let distance = |row: usize| {
        rows[row].iter().filter(|&&ship| ship > 0).map(move |&ship| row.abs_diff(ship.into()))
    };
    let bound: usize = (0..6).flat_map(distance).sum();
    if bound == 0 || bound > left {
        return bound == 0;
    }
    let above = row.wrapping_sub(1);
    let targets = [
        (above, column.wrapping_sub(1)),
        (above, column),
        (row + 1, column),
        (row + 1, column + 1),
    ];
    for (step, to) in Move::ALL.into_iter().zip(targets) {
        if to.0 < 6 && to.1 <= to.0 && Some(to) != last {
            let mut next = rows;
            (next[row][column], next[to.0][to.1]) = (rows[to.0][to.1], 0);
            path.push(step);
            if extend(next, to, Some((row, column)), left - 1, path) {
                return true;
            }
            path.pop();
        }
    }
    false
}
