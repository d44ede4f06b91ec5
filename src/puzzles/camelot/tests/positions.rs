//! The rules, legal moves and best moves, each against a search that knows nothing of the others.

use std::collections::{HashSet, VecDeque};

use super::*;
use crate::platform::kernel::Kernel;
use crate::puzzles::{BulkPuzzle, MoveLimit, Query, Replay, TextList};

/// A position in which the king often shares a knight's square, and then has often mounted.
fn random_position(rng: &mut fastrand::Rng, size: Size, knights: usize) -> Position {
    let board = random_board(rng, size, knights);
    let shared = rng.choice(&board.knights).filter(|_| rng.u8(..3) == 0);
    let is_mounted = shared.is_some() && rng.bool();
    Position::new(size, *shared.unwrap_or(&board.king), &board.knights, is_mounted).unwrap()
}

/// Searches whole positions, trying every move that the rules allow.
fn search_positions(start: &Position) -> Option<u32> {
    let mut seen = HashSet::new();
    let mut queue = VecDeque::from([(start.board().clone(), start.is_mounted().then_some(0), 0)]);
    while let Some((board, carrier, moves)) = queue.pop_front() {
        if board.is_solved() {
            return Some(moves);
        }
        if !seen.insert((board.clone(), carrier)) {
            continue;
        }
        for king in
            board.size.squares().filter(|to| carrier.is_none() && to.king_distance(board.king) == 1)
        {
            queue.push_back((Board { king, ..board.clone() }, None, moves + 1));
        }
        for (index, &from) in board.knights.iter().enumerate() {
            for to in board.size.squares().filter(|to| to.is_jump_from(from)) {
                let mut next = board.clone();
                next.knights[index] = to;
                if carrier != Some(index) {
                    queue.push_back((next.clone(), carrier, moves + 1));
                }
                if from == board.king && carrier.is_none_or(|carrier| carrier == index) {
                    queue.push_back((Board { king: to, ..next }, Some(index), moves + 1));
                }
            }
        }
    }
    None
}

#[test]
fn the_reference_equals_a_search_of_whole_positions() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (size, knights) = (random_size(&mut rng, 1..=6, 1..=4), rng.usize(..=2));
        let position = random_position(&mut rng, size, knights);
        assert_eq!(reference::solve_position(&position), search_positions(&position), "{position}");
    }
}

#[test]
fn illegal_moves_are_named() {
    let play = |moves: &str| {
        let moves: Vec<Move> = moves.split(' ').map(|word| word.parse().unwrap()).collect();
        let board: Board = "A1B1C3".parse().unwrap();
        board.replay(&moves).map_or_else(|error| error.to_string(), |end| end.to_string())
    };
    assert_eq!(play("K:A1-B1 kn:b1-c3"), "C3C3C3");
    assert_eq!(play("K:A1-B1 KN:B1-C3 N:C3-B1"), "C3C3B1");
    assert_eq!(play("K:A1-C1"), "move 1 (K:A1-C1): a king moves one square");
    assert_eq!(play("K:A1-A1"), "move 1 (K:A1-A1): a king moves one square");
    assert_eq!(play("KN:B1-C3"), "move 1 (KN:B1-C3): the king is not there");
    assert_eq!(play("KN:A1-B3"), "move 1 (KN:A1-B3): no knight is there");
    assert_eq!(play("N:B1-B3"), "move 1 (N:B1-B3): that is not a knight's move");
    assert_eq!(play("N:C3-I4"), "move 1 (N:C3-I4): that is off the board");
    assert!(play("K:A1-B1 KN:B1-D2 K:D2-C3").ends_with("cannot get off"));
    assert!(play("K:A1-B1 KN:B1-D2 N:D2-B1").ends_with("so write KN"));
}

#[test]
fn the_legal_moves_are_those_that_play_accepts_in_order() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..100 {
        let (size, knights) = (random_size(&mut rng, 1..=6, 1..=5), rng.usize(..=5));
        let position = random_position(&mut rng, size, knights);
        let mut accepted = Vec::new();
        for piece in [Piece::King, Piece::Knight, Piece::Mounted] {
            for from in size.squares() {
                let moves = size.squares().map(|to| Move { piece, from, to });
                accepted.extend(moves.filter(|&step| position.play(step).is_ok()));
            }
        }
        assert_eq!(Vec::from_iter(position.legal_moves()), accepted, "{position}");
        for next in accepted.iter().flat_map(|&step| position.play(step)) {
            assert_eq!(next.to_string().parse(), Ok(next));
        }
    }
}

#[test]
fn replayed_text_keeps_the_king_mounted() {
    let camelot = engine(Kernel::default());
    assert_eq!(camelot.replay(b"D2+D2B1", b"KN:D2-B1"), Ok(1));
    assert!(camelot.replay(b"D2+D2B1", b"N:D2-B1").is_err());
    let mut positions = TextList::default();
    let moves = b"K:A1-B1 KN:B1-D2 K:D2-C3";
    camelot.follow(b"8x8:A1C3B1", moves, &mut |position| positions.push(position));
    assert_eq!(positions, ["A1C3B1", "B1C3B1", "D2+D2C3"].into_iter().collect());
}

#[test]
fn best_moves_are_those_after_which_the_reference_needs_one_move_fewer() {
    let mut rng = fastrand::Rng::with_seed(3);
    let position = |case: u32| {
        let (size, most_knights) = match case % 100 {
            0 => (random_size(&mut rng, 15..=30, 15..=26), 4),
            1 => (Size::STANDARD, 150),
            2..30 => (Size::STANDARD, 6),
            30..50 => (random_size(&mut rng, 1..=20, 1..=4), 4),
            50..55 => (random_size(&mut rng, 1..=4, 5..=26), 4),
            _ => (random_size(&mut rng, 3..=10, 3..=10), 5),
        };
        let knights = rng.usize(..=most_knights);
        random_position(&mut rng, size, knights)
    };
    let far_pickups = ["A8D3F6F4", "A1H7E5H4", "G8A5A1A5", "B1F8H7F8"].map(str::parse);
    let positions: Vec<_> =
        (0..600).map(position).chain(far_pickups.into_iter().flatten()).collect();

    const LIMIT: u32 = 6;
    let solver = Solver::new();
    let (mut all, mut within_limit) = (TextList::default(), TextList::default());
    for position in &positions {
        let optimum = reference::solve_position(position);
        let is_best = |&step: &Move| {
            let remaining = reference::solve_position(&position.play(step).unwrap());
            optimum.is_some() && remaining.map(|moves| moves + 1) == optimum
        };
        let expected: Vec<_> = position.legal_moves().filter(is_best).collect();
        assert_eq!(joined(&solver.best_moves(position)), joined(&expected), "{position}");
        all.push(joined(&expected).as_bytes());
        within_limit.push(joined(if optimum <= Some(LIMIT) { &expected } else { &[] }).as_bytes());

        let solution = solver.solution(position.board());
        assert_eq!(solution.as_ref().map(|moves| moves.len() as u32), optimum, "{position}");
        assert!(solution.is_none_or(|moves| position.replay(&moves).unwrap().is_solved()));
    }
    assert!(positions.iter().any(Position::is_mounted) && all != within_limit);

    let texts: TextList = positions.iter().map(Position::to_string).collect();
    for kernel in Kernel::available() {
        for (limit, expected) in
            [(MoveLimit::None, &all), (MoveLimit::AtMost(LIMIT), &within_limit)]
        {
            let query = Query { best_moves: true, ..Query::moves(limit) };
            let answers = engine(kernel).solve(&texts.to_slices(), query).unwrap();
            assert!(answers.best_moves == *expected, "{kernel:?} {limit:?}");
        }
    }
}
