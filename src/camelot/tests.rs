use std::collections::{HashSet, VecDeque};

use super::*;
use crate::Outcome;
use crate::platform::kernel::Kernel;

fn random_board(rng: &mut fastrand::Rng, size: Size, knights: usize) -> Board {
    // A few squares shared by many knights are what makes sums overflow.
    let spots: Vec<_> =
        (0..rng.usize(1..200)).map(|_| size.square(rng.usize(..size.area()))).collect();
    let knights = (0..knights).map(|_| spots[rng.usize(..spots.len())]).collect();
    Board { size, king: size.square(rng.usize(..size.area())), knights }
}

fn random_boards(seed: u64) -> Vec<Board> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let board = |case: u32| {
        let (size, most_knights) = match case % 100 {
            0 => (Size::new(rng.u32(60..=99), rng.u32(20..=26)).unwrap(), 6),
            1 => (Size::new(rng.u32(1..=99), rng.u32(3..=5)).unwrap(), 4096),
            2..10 => (Size::STANDARD, 400),
            10..50 => (Size::STANDARD, 1 << rng.u32(1..7)),
            50..70 => (Size::new(rng.u32(1..=99), rng.u32(1..=4)).unwrap(), 4),
            _ => (Size::new(rng.u32(1..=30), rng.u32(1..=26)).unwrap(), 1 << rng.u32(1..7)),
        };
        let knights = rng.usize(..=most_knights);
        random_board(&mut rng, size, knights)
    };
    let far_apart = format!("99x3:B50{}", "A1C99".repeat(2048)).parse().unwrap();
    (0..1500).map(board).chain([far_apart]).collect()
}

/// Searches whole positions, trying every move that the rules allow.
fn search_positions(board: &Board) -> Option<u32> {
    let mut seen = HashSet::new();
    let mut queue = VecDeque::from([(board.clone(), None, 0)]);
    while let Some((board, steed, moves)) = queue.pop_front() {
        if board.is_solved() {
            return Some(moves);
        }
        if !seen.insert((board.clone(), steed)) {
            continue;
        }
        for king in
            board.size.squares().filter(|to| steed.is_none() && to.king_distance(board.king) == 1)
        {
            queue.push_back((Board { king, ..board.clone() }, None, moves + 1));
        }
        for (index, &from) in board.knights.iter().enumerate() {
            for to in board.size.squares().filter(|to| to.is_jump_from(from)) {
                let mut next = board.clone();
                next.knights[index] = to;
                if steed != Some(index) {
                    queue.push_back((next.clone(), steed, moves + 1));
                }
                if from == board.king && steed.is_none_or(|steed| steed == index) {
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
        let (size, knights) = (Size::new(rng.u32(1..=6), rng.u32(1..=4)).unwrap(), rng.usize(..=2));
        let board = random_board(&mut rng, size, knights);
        assert_eq!(reference::solve(&board), search_positions(&board), "{board}");
    }
}

#[test]
fn knight_distances_equal_the_reference_on_every_size() {
    let mut rng = fastrand::Rng::with_seed(4);
    for (rows, columns) in (1..=99).flat_map(|rows| (1..=26).map(move |columns| (rows, columns))) {
        let size = Size::new(rows, columns).unwrap();
        let distances = distances::Distances::new(size);
        for start in [0, size.area() - 1, rng.usize(..size.area())].map(|at| size.square(at)) {
            let expected = reference::knight_distances(size, start).into_iter();
            let expected: Vec<_> = expected.map(|far| far.min(255) as u8).collect();
            assert_eq!(distances.bytes_to(start)[..size.area()], expected, "{size} {start}");
        }
    }
}

#[test]
fn every_kernel_equals_the_reference_and_gives_the_same_legal_solution() {
    let boards = random_boards(2);
    let expected: Vec<_> = boards.iter().map(reference::solve).collect();
    assert!(expected.contains(&None) && expected.iter().any(|&moves| moves > Some(65_535)));
    let solutions: Vec<_> = boards.iter().map(|board| Solver::new().solution(board)).collect();
    for kernel in Kernel::available() {
        let solver = Solver::with_kernel(kernel);
        for (index, outcome) in solver.solve_all(&boards).into_iter().enumerate() {
            let board = &boards[index];
            assert_eq!(
                outcome,
                expected[index].map_or(Outcome::Unsolvable, Outcome::Solved),
                "{kernel:?} {board}"
            );
            assert_eq!(solver.solution(board), solutions[index], "{kernel:?} {board}");
        }
    }
    for ((board, solution), expected) in boards.iter().zip(solutions).zip(expected) {
        assert_eq!(solution.as_ref().map(|moves| moves.len() as u32), expected, "{board}");
        assert!(solution.is_none_or(|moves| board.replay(&moves).unwrap().is_solved()), "{board}");
    }
}

#[test]
fn both_kernels_choose_the_same_square() {
    let mut scratch = any_size::Scratch::default();
    for board in random_boards(3)
        .iter()
        .filter(|board| board.size == Size::STANDARD && !board.knights.is_empty())
    {
        let tables = &*standard::TABLES;
        let (fast, general) = fearless_simd::dispatch!(Kernel::default().level, simd => {
            (tables.gather(simd, board), any_size::gather(simd, &tables.distances, board, true, &mut scratch))
        });
        assert!(fast.is_none() || format!("{fast:?}") == format!("{general:?}"), "{board}");
    }
}

#[test]
fn text_gives_the_same_answers_as_parsed_boards() {
    use crate::puzzle::{MoveLimit, Query, Solve, TextList};
    let mut rng = fastrand::Rng::with_seed(4);
    let mut texts: Vec<_> =
        random_boards(4).iter().map(|board| board.to_string().into_bytes()).collect();
    for mut text in texts.clone().into_iter().filter(|text| text.len() < 300).cycle().take(20_000) {
        let at = rng.usize(..text.len());
        text[at] = rng.u8(..);
        texts.push(text);
    }
    let solver = Solver::new();
    let expected: Vec<_> = texts
        .iter()
        .map(|text| Some(solver.solve(&Board::parse(text, Size::STANDARD).ok()?)))
        .collect();
    let list: TextList = texts.iter().collect();
    for kernel in Kernel::available() {
        let mut runtime = crate::runtime::Runtime::default();
        runtime.kernel = kernel;
        let answers = Camelot::new(&runtime, Size::STANDARD)
            .solve(&list.to_slices(), Query::moves(MoveLimit::None))
            .unwrap();
        assert!(answers.outcomes == expected, "{kernel:?}");
    }
}

#[test]
fn a_far_pickup_beats_the_two_square_shortcut() {
    let board = "A2B8D5F8C8".parse().unwrap();
    assert_eq!(Solver::new().solve(&board), Outcome::Solved(9));
    assert_eq!(reference::solve_with_pickups_within(&board, 2), Some(10));
}

#[test]
fn spellings_and_faults() {
    let read = |text: &str| {
        text.parse::<Board>().map_or_else(|error| error.to_string(), |board| board.to_string())
    };
    assert_eq!(read(" d4, a3;a8\u{a0}h1 "), "D4A3A8H1");
    assert_eq!(read("30 X 26: k12 a1"), "30x26:K12A1");
    assert_eq!(read("8x8:A1A1"), "A1A1");
    assert_eq!(read("D4z9"), "Z9 is off the 8x8 board");
    assert_eq!(read("A0"), "A0 is off the 8x8 board");
    assert_eq!(read("A4294967297"), "A4294967297 is off the 8x8 board");
    assert_eq!(read("D4A"), "expected a square such as D4, found \"A\"");
    assert!(read("26x30:A1").starts_with("expected a size from 1x1 to 99x26"));
    assert!(read("3x3:").starts_with("no board"));
    assert_eq!(read(&"A1".repeat(4098)), "more than 4096 knights, which is the limit");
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
fn canonical_boards_ignore_symmetry_and_order() {
    let mut rng = fastrand::Rng::with_seed(5);
    let solver = Solver::new();
    for board in random_boards(5).into_iter().take(400) {
        let map = |size, image: &dyn Fn(Square) -> Square| Board {
            size,
            king: image(board.king),
            knights: board.knights.iter().map(|&k| image(k)).collect(),
        };
        let Size { rows, columns } = board.size;
        let mut twins = vec![map(board.size, &|s| Square { column: columns - 1 - s.column, ..s })];
        if let Some(turned) = Size::new(columns.into(), rows.into()) {
            twins.push(map(turned, &|s| Square { row: s.column, column: rows - 1 - s.row }));
        }
        for mut twin in twins {
            rng.shuffle(&mut twin.knights);
            assert_eq!(twin.canonical(), board.canonical());
        }
        assert_eq!(solver.solve(&board.canonical()), solver.solve(&board));
    }
}
