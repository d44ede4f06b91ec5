//! The fast paths on text, against the general parser and rules.

use fearless_simd::dispatch;

use super::text::*;
use crate::camelot::board::SEPARATORS;
use crate::camelot::{Board, Camelot, Move, Piece, Position, Size, Solver};
use crate::puzzles::{Outcome, Replay};

#[test]
fn the_fast_paths_agree_with_the_general_parser() {
    let (mut rng, solver) = (fastrand::Rng::with_seed(1), Solver::new());
    let tables = solver.tables.standard();
    let (mut solved, mut written) = (0, 0);
    for _ in 0..20_000 {
        let separator = ["", "", " ", ",", ", ", ";", "+"][rng.usize(..7)];
        let squares: Vec<_> = (0..rng.usize(1..7))
            .map(|_| String::from_iter([rng.char('a'..='h'), rng.char('1'..='8')]))
            .collect();
        let mut text =
            format!("{}{}", ["", "8x8:"][rng.usize(..2)], squares.join(separator)).into_bytes();
        if rng.u8(..4) == 0 {
            let place = rng.usize(..text.len());
            text[place] = *rng.choice(b" ,9I0A").unwrap();
        }
        let position = Position::parse(&text, Size::STANDARD);
        let moves = dispatch!(solver.kernel.level, simd => tables.solve_spaced(simd, &text));
        if let Some(moves) = moves {
            assert_eq!(Outcome::Solved(moves), solver.solve(position.as_ref().unwrap().board()));
            solved += 1;
        }
        let mut packed = text.strip_prefix(b"8x8:").unwrap_or(&text).to_vec();
        packed.retain(|byte| !SEPARATORS.contains(byte) && *byte != b' ');
        let mut canonical = Vec::new();
        if write_canonical_of_distinct(&packed, &mut canonical) {
            let position = Position::parse(&packed, Size::STANDARD).unwrap();
            assert_eq!(position.canonical().to_string().as_bytes(), canonical);
            written += 1;
        }
    }
    assert!(solved > 10_000 && written > 10_000, "{solved} and {written}");
}

#[test]
fn the_fast_path_gives_the_canonical_form_of_the_rules() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        // A few squares to choose from, so that pieces often share one.
        let squares =
            [(); 4].map(|()| String::from_iter([rng.char('A'..='H'), rng.char('1'..='8')]));
        let mut text = [squares[0].clone(), format!("{0}+{0}", squares[0])][rng.usize(..2)].clone();
        text.extend((0..rng.usize(..FEW_KNIGHTS)).map(|_| &squares[rng.usize(..4)][..]));
        let mut canonical = Vec::new();
        assert!(write_canonical_of_few(text.as_bytes(), &mut canonical));
        assert_eq!(text.parse::<Position>().unwrap().canonical().to_string().as_bytes(), canonical);
    }
    for other in ["", "D2+", "D2+C3", "A9B1", "A1 B1 ", &"A1".repeat(10)] {
        assert!(!write_canonical_of_few(other.as_bytes(), &mut Vec::new()));
    }
}

#[test]
fn the_fast_path_takes_just_the_printed_solutions_that_the_rules_accept() {
    let camelot = Camelot::new(&Default::default(), Size::STANDARD);
    let (mut rng, solver) = (fastrand::Rng::with_seed(1), Solver::new());
    let mut accepted = 0;
    for _ in 0..4000 {
        // A corner of the board, so that pieces often share a square.
        let squares = (0..rng.usize(2..6)).map(|_| [rng.char('E'..='H'), rng.char('6'..='8')]);
        let text: String = squares.flatten().collect();
        let board: Board = text.parse().unwrap();
        let start = Position::from(board.clone());
        let (mut position, mut moves) = (start.clone(), Vec::new());
        for _ in 0..rng.usize(1..5) {
            moves.push(rng.choice(position.legal_moves().collect::<Vec<_>>()).unwrap());
            position = position.play(moves[moves.len() - 1]).unwrap();
        }
        moves.extend(solver.solution(position.board()).unwrap());

        let (one, other) = (rng.usize(..moves.len()), rng.usize(..moves.len()));
        match rng.u8(..4) {
            0 => moves.swap(one, other),
            1 => {
                moves[one].piece = rng.choice([Piece::King, Piece::Knight, Piece::Mounted]).unwrap()
            }
            _ => {}
        }
        let mut solution =
            moves.iter().map(Move::to_string).collect::<Vec<_>>().join(" ").into_bytes();
        if rng.u8(..4) == 0 {
            let place = rng.usize(..solution.len());
            solution[place] = *rng.choice(b"KN:-GHI789").unwrap();
        }
        // The fast path declines a board that gives its size.
        let by_the_rules = camelot.replay(format!("8x8:{text}").as_bytes(), &solution).ok();
        assert_eq!(printed_solution_length(text.as_bytes(), &solution), by_the_rules);
        accepted += usize::from(by_the_rules.is_some());
    }
    assert!((1500..3000).contains(&accepted));
}

#[test]
fn the_fast_path_visits_the_positions_that_the_rules_give() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        // A corner of the board, so that pieces often share a square.
        let squares = (0..rng.usize(1..7)).map(|_| [rng.char('E'..='H'), rng.char('6'..='8')]);
        let board: String = squares.flatten().collect();
        let mut position: Position = board.parse().unwrap();
        let (mut expected, mut moves) = (vec![board.clone().into_bytes()], Vec::new());
        for _ in 0..rng.usize(..8) {
            let step: Move = rng.choice(Vec::from_iter(position.legal_moves())).unwrap();
            position = position.play(step).unwrap();
            expected.push(position.to_string().into_bytes());
            moves.push(step.to_string());
        }
        let mut visited = Vec::new();
        let visit = &mut |text: &[u8]| visited.push(text.to_vec());
        assert!(walk_packed(board.as_bytes(), moves.join(" ").as_bytes(), visit));
        assert_eq!(visited, expected);
    }
    for other in ["", "a1b1", "A1 B1 ", "D2+D2", "5x5:A1", "A9B1"] {
        assert!(!walk_packed(other.as_bytes(), b"", &mut |_| panic!("it was visited")));
    }
}
