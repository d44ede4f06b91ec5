//! A fast path for checking a solution that is spelled as `solve` prints it.

use super::Board;
use super::grid::{GOAL, NEIGHBOURS, NOWHERE, Position};

/// The length of `solution` if it is in the printed spelling, legal, and ends at the goal.
/// Otherwise `None`, and the general rules must say what is wrong, if anything.
#[inline]
pub(super) fn printed_solution_length(board: Board, solution: &[u8]) -> Option<u32> {
    let (spaced_moves, &[vertical, horizontal]) = solution.as_chunks() else { return None };
    let mut position = Position::new(board.0);
    for &word in spaced_moves {
        position = play(position, word)?;
    }
    position = play(position, [vertical, horizontal, b' '])?;
    (position.cells == GOAL).then_some(spaced_moves.len() as u32 + 1)
}

/// Plays a move that is followed by a space. No branch depends on which move it is.
#[inline(always)]
fn play(position: Position, [vertical, horizontal, space]: [u8; 3]) -> Option<Position> {
    const SPELLINGS: [[u8; 3]; 4] = [*b"UL ", *b"UR ", *b"DL ", *b"DR "];
    let direction = 2 * usize::from(vertical == b'D') + usize::from(horizontal == b'R');
    let target = NEIGHBOURS[usize::from(position.flagship)][direction];
    let is_move = [vertical, horizontal, space] == SPELLINGS[direction];
    (is_move && target != NOWHERE).then(|| position.move_to(target))
}

#[test]
fn the_fast_path_takes_just_the_printed_solutions_that_the_rules_accept() {
    use crate::puzzles::interface::Replay;

    let mut rng = fastrand::Rng::with_seed(1);
    let cache = super::TableCache::new(None).into();
    let admiral = super::Admiral::new(&Default::default(), &cache, None);
    let mut accepted = 0;
    for _ in 0..3000 {
        let (mut board, mut way_back) = (Board(GOAL), Vec::new());
        for _ in 0..rng.usize(1..12) {
            let step = rng.choice(board.legal_moves().collect::<Vec<_>>()).unwrap();
            board = board.play(step).unwrap();
            way_back.insert(0, ["DR", "DL", "UR", "UL"][step as usize]);
        }
        let mut solution = way_back.join(" ").into_bytes();
        if rng.bool() {
            let place = rng.usize(..solution.len());
            solution[place] = *rng.choice(b"UDLR X").unwrap();
        }
        // The fast path declines a solution that starts with a space.
        let by_the_rules = admiral.replay(&board.written(), &[b" ", &solution[..]].concat()).ok();
        assert_eq!(printed_solution_length(board, &solution), by_the_rules);
        accepted += usize::from(by_the_rules.is_some());
    }
    assert!((1500..2500).contains(&accepted));
}
