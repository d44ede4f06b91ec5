//! Boards on which typical wrong Admiral solvers fail.

use crate::admiral::{Board, near};
use crate::puzzles::interface::sampler::{EdgeCase, EdgeCaseLimits};

/// The optimum, whether the flagship is in a corner, and the purpose.
const BY_DEPTH: [(u8, bool, &str); 6] = [
    (0, false, "already solved, so the answer is 0"),
    (1, false, "one move from the goal"),
    (5, true, "the flagship in a corner, where it has one move"),
    (19, false, "one move within the limit of 20, an odd depth for a search from both ends"),
    (20, false, "exactly at the limit of 20 moves"),
    (21, true, "one move past the limit of 20"),
];

const UNSOLVABLE: [(&str, &str); 2] = [
    ("0/11/222/3333/54444/455555", "unsolvable, though nearly sorted: a 4 is stuck in a corner"),
    (
        "1/12/223/3334/44454/555550",
        "unsolvable: leaving the corner, the flagship strands a 4 there",
    ),
];

pub(super) fn list(limits: EdgeCaseLimits) -> Vec<EdgeCase> {
    let by_depth = BY_DEPTH
        .iter()
        .map(|&(depth, in_corner, purpose)| (first_board(depth, in_corner), purpose));
    let unsolvable = if limits.unsolvable { &UNSOLVABLE[..] } else { &[] };
    by_depth
        .chain(unsolvable.iter().map(|&(board, purpose)| (board.into(), purpose)))
        .map(|(board, purpose)| EdgeCase { board, purpose, replaces_drawn_board: false })
        .collect()
}

/// Of the boards of this depth, the one whose text sorts first.
fn first_board(depth: u8, in_corner: bool) -> String {
    let forced_moves = u8::from(in_corner);
    let cores = near::positions().filter(|&(_, core_depth)| core_depth + forced_moves == depth);
    let boards = cores.filter_map(|(core, _)| Board::with_core(core).nth(forced_moves.into()));
    let (first, _) =
        boards.min_by_key(|(board, _)| board.written()).expect("every depth has boards");
    first.to_string()
}
