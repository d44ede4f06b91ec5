//! Boards on which typical wrong Camelot solvers fail.

use std::collections::HashSet;

use itertools::{Itertools, chain};

use crate::puzzles::camelot::{Board, Piece, Size, Solver, Square, reference};
use crate::puzzles::{BoardKind, CountRange, EdgeCase, EdgeCaseLimits, Random};

/// A board, and what it tests.
type Case = (Board, &'static str);

const PICKUP_BEYOND_2: &str = "the king must walk more than two squares to be picked up";
const PICKUP_BEYOND_3: &str = "the king must walk more than three squares to be picked up";
const PICKUP_BEYOND_5: &str =
    "two knights share a square, and the king must walk more than five squares to be picked up";

const UNREACHABLE_SQUARES: (&str, &str) =
    ("8x2:A1B2A8B6", "two columns, where a knight reaches only a quarter of the squares");
/// USACO's statement keeps only the knights apart.
const KNIGHT_WITH_THE_KING: (&str, &str) = ("5x7:B2B2G5", "a knight starts on the king's square");

/// Boards of particular sizes, which go before the drawn boards.
const INSERTED: [(&str, &str); 12] = [
    ("A2B8D5F8C8", PICKUP_BEYOND_2),
    ("1x1:A1", "the smallest board"),
    ("1x9:A1I1", "one row, where a knight cannot move"),
    ("2x2:A1B2", "a board too small for any jump"),
    ("3x3:A1B2", "a knight in the centre, which it cannot leave"),
    ("3x3:B2A1C3", "the king in the centre, which no knight can reach"),
    UNREACHABLE_SQUARES,
    ("30x3:B1A30C29", "a long and narrow board"),
    ("30x26:A1Z30A30Z1", "the largest board of the contests, with a piece in each corner"),
    ("3x3:A1B2C3", "unsolvable: one of the knights cannot leave the centre"),
    ("1x9:A1B1C1", "unsolvable: neither knight can move"),
    ("8x2:A1A2A3", "unsolvable: the knights can move, but never to the same square"),
];

/// Boards of particular sizes, which replace the first drawn boards.
const REPLACING: [(&str, &str); 5] = [
    ("H8B3A6A7C3", PICKUP_BEYOND_3),
    ("A1F8F6H7G5", "the king must walk more than four squares to be picked up"),
    ("B1E7H4F3C6", "the knight that fetches the king must make a detour"),
    ("A4D5C4F5", "the pieces must gather outside the rectangle that they span"),
    ("B1F8H7F8", PICKUP_BEYOND_5),
];

/// The edge cases for a corpus of these sizes, which are sorted by area.
pub(super) fn list(solver: &Solver, sizes: &[Size], limits: EdgeCaseLimits) -> Vec<EdgeCase> {
    let (smallest, largest) = (sizes[0], sizes[sizes.len() - 1]);
    let far = far_pickups(solver, largest, largest, 2, 2);
    let inserted = chain!(extremes(largest), extremes(smallest), far, parsed(&INSERTED));

    let mut replacing: Vec<_> = parsed(&REPLACING).collect();
    if largest != Size::STANDARD {
        // Far pickups are caused by edges, so they are likeliest among pieces near a corner.
        let corner = Size { rows: largest.rows.min(8), columns: largest.columns.min(8) };
        replacing.extend(far_pickups(solver, largest, corner, 3, 1));
    }
    replacing.extend(corner_trap(largest));

    let is_allowed = |(board, _): &Case| {
        (limits.other_sizes || sizes.contains(&board.size))
            && (limits.shared_squares || board.pieces().all_unique())
    };
    replacing.retain(is_allowed);
    finish(solver, limits, [inserted.filter(is_allowed).collect(), replacing])
}

/// The edge cases for `--size contest`. The first ten catch the most, for a small folder of tests.
pub(super) fn for_contest(solver: &Solver, largest: Size, limits: EdgeCaseLimits) -> Vec<EdgeCase> {
    let strongest = chain!(parsed(&REPLACING), parsed(&[UNREACHABLE_SQUARES]), extremes(largest));
    let cases = chain!(strongest, parsed(&INSERTED), corner_trap(largest))
        .filter(|(board, _)| limits.shared_squares || board.pieces().all_unique())
        .chain(parsed(&[KNIGHT_WITH_THE_KING]));
    finish(solver, limits, [cases.collect(), Vec::new()])
}

/// Leaves out symmetric twins, and unsolvable boards unless they are allowed. The cases of the
/// second list replace drawn boards.
fn finish(solver: &Solver, limits: EdgeCaseLimits, lists: [Vec<Case>; 2]) -> Vec<EdgeCase> {
    let (mut kept, mut classes) = (Vec::new(), HashSet::new());
    for (cases, replaces_drawn_board) in lists.into_iter().zip([false, true]) {
        for (board, purpose) in cases {
            let is_allowed = limits.unsolvable || solver.solve(&board).moves().is_some();
            if is_allowed && classes.insert(board.canonical()) {
                kept.push(EdgeCase { board: board.to_string(), purpose, replaces_drawn_board });
            }
        }
    }
    kept
}

fn parsed(cases: &[(&str, &'static str)]) -> impl Iterator<Item = Case> {
    cases.iter().map(|&(text, purpose)| (text.parse().expect("it is a board"), purpose))
}

/// The fewest and the most knights, and knights in the corners, where `size` has room for them.
fn extremes(size: Size) -> impl Iterator<Item = Case> {
    let last = size.square(size.area() - 1);
    let other_corners = vec![Square { row: 0, ..last }, Square { column: 0, ..last }, last];
    let cases = [
        (vec![], "no knights, so the answer is 0"),
        (vec![last], "one knight, in the corner opposite the king"),
        (vec![Square { row: 1, column: 1 }], "one knight, one diagonal step from the king"),
        (other_corners, "a piece in each corner"),
        (size.squares().skip(1).collect(), "a full board, which is the largest input"),
    ];
    cases
        .into_iter()
        .map(move |(knights, purpose)| (Board { size, king: Square::default(), knights }, purpose))
        .filter(move |(board, _)| board.pieces().all(|square| size.contains(square)))
        .filter(|(board, _)| board.pieces().all_unique())
}

/// A board that is answered wrongly by the formula for knight distances on an endless board.
fn corner_trap(size: Size) -> Option<Case> {
    let board: Board = "A4C3B2D3C4A1".parse().expect("it is a board");
    let purpose = "knights on A1 and B2, which the corner puts four jumps apart instead of two";
    (size.rows.min(size.columns) >= 5).then_some((Board { size, ..board }, purpose))
}

/// Searches for `count` boards on which the king must walk more than `reach` squares to be picked
/// up. Their pieces stand within `region`, counted from A1. Small sizes have no such boards.
fn far_pickups(solver: &Solver, size: Size, region: Size, reach: u8, count: usize) -> Vec<Case> {
    const PIECES: usize = 4;
    let purpose = if reach == 2 { PICKUP_BEYOND_2 } else { PICKUP_BEYOND_3 };
    if region.area() <= PIECES {
        return Vec::new();
    }
    let mut random = Random::new(0, BoardKind::Moves(CountRange::ANY), 0);
    let mut squares: Vec<_> = region.squares().collect();
    let boards = (0..100_000).map(|_| {
        random.choose(&mut squares, PIECES);
        Board { size, king: squares[0], knights: squares[1..PIECES].into() }
    });
    // The printed solution is a quick filter. Another one may yet have a nearer pickup.
    let candidates = boards.filter_map(|board| {
        let moves = solver.solution(&board)?;
        let walks_far = moves.get(usize::from(reach))?.piece == Piece::King;
        let mounts = moves.iter().any(|step| step.piece == Piece::Mounted);
        (walks_far && mounts).then_some((board, moves.len() as u32))
    });
    // The reference solver's time grows with the square of the area.
    let most_trials = ((1 << 30) / size.area().pow(2)).min(2000);
    let is_missed = |(board, optimum): &(Board, u32)| {
        reference::solve_with_pickups_within(board, reach) != Some(*optimum)
    };
    let found = candidates.take(most_trials).filter(is_missed).take(count);
    found.map(|(board, _)| (board, purpose)).collect()
}
