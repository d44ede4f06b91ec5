//! The distance tables and the kernels, against the reference solver.

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::*;
use crate::Outcome;
use crate::platform::kernel::Kernel;
use crate::puzzles::{BulkPuzzle, MoveLimit, Query, TextList};

fn all_sizes() -> impl Iterator<Item = Size> {
    Size::LARGEST.squares().flat_map(|last| Size::new(last.row() + 1, last.column() + 1))
}

fn check_distances(tables: &TableCache, size: Size, start: Square) {
    let map = tables.distances(size).map(start);
    let found: Vec<_> = size.squares().map(|square| map.at(square)).collect();
    let expected = reference::knight_distances(size, start).into_iter();
    let expected: Vec<_> = expected.map(|jumps| jumps.min(255) as u8).collect();
    assert_eq!(found, expected, "{size} {start}");
    assert!(found.iter().all(|&jumps| jumps < 64 || jumps == 255), "{size} {start}");
}

#[test]
fn distances_from_the_corners_equal_the_reference_on_every_size() {
    let (mut rng, tables) = (fastrand::Rng::with_seed(4), TableCache::default());
    for size in all_sizes() {
        let corner = Square {
            row: if rng.bool() { 0 } else { size.rows - 1 },
            column: if rng.bool() { 0 } else { size.columns - 1 },
        };
        let anywhere = size.square(rng.usize(..size.area()));
        for start in size.squares_around(corner, 1).chain([anywhere]) {
            check_distances(&tables, size, start);
        }
    }
}

#[test]
#[ignore = "takes a minute"]
fn all_distances_equal_the_reference_on_every_size() {
    let tables = TableCache::default();
    for size in all_sizes() {
        size.squares().for_each(|start| check_distances(&tables, size, start));
    }
}

#[test]
fn every_kernel_equals_the_reference_on_every_size() {
    let mut rng = fastrand::Rng::with_seed(6);
    let boards: Vec<_> = all_sizes().map(|size| random_board(&mut rng, size, 6)).collect();
    let expected = boards.par_iter().map(reference::solve);
    let expected: Vec<_> =
        expected.map(|moves| moves.map_or(Outcome::Unsolvable, Outcome::Solved)).collect();
    let tables = std::sync::Arc::<TableCache>::default();
    for kernel in Kernel::available() {
        let solver = Solver { kernel, tables: tables.clone() };
        for (board, expected) in boards.iter().zip(&expected) {
            assert_eq!(solver.solve(board), *expected, "{kernel:?} {board}");
        }
    }
}

#[test]
fn every_kernel_equals_the_reference_and_gives_the_same_legal_solution() {
    let boards = random_boards(2);
    let expected: Vec<_> = boards.iter().map(reference::solve).collect();
    assert!(expected.contains(&None) && expected.iter().any(|&moves| moves > Some(65_535)));
    let solver = Solver::new();
    let solutions: Vec<_> = boards.iter().map(|board| solver.solution(board)).collect();
    for kernel in Kernel::available() {
        let solver = Solver { kernel, tables: solver.tables.clone() };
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
fn the_8x8_kernel_declines_only_boards_whose_sums_saturate() {
    let mut boards = random_boards(3);
    boards.retain(|board| board.size == Size::STANDARD && !board.knights.is_empty());
    let expected: Vec<_> = boards.iter().map(|board| reference::solve(board).unwrap()).collect();
    assert!(expected.iter().any(|&moves| moves < 255) && expected.iter().any(|&moves| moves > 255));

    let cache = TableCache::default();
    let mut search = any_size::Search::default();
    let tables = cache.standard();
    for Kernel { level, .. } in Kernel::available() {
        for (board, &moves) in boards.iter().zip(&expected) {
            let (position, mut gatherings) = (Position::from(board.clone()), Vec::new());
            dispatch!(level, simd => {
                let count = (moves < 255).then_some(moves);
                assert_eq!(tables.fewest_moves(simd, board), count, "{board}");
                assert_eq!(tables.solve_packed(simd, board.to_string().as_bytes()), count, "{board}");
                let with_best_moves = tables.best_moves(simd, &position, &mut Vec::new());
                assert_eq!(with_best_moves, count, "{board}");

                search.gatherings(&cache.king(simd, board), board, &mut gatherings);
                let route = route::Route::new(cache.distances(board.size), board, moves, gatherings[0]);
                assert_eq!(tables.route(simd, board), count.map(|_| route), "{board}");
            });
        }
    }
}

#[test]
fn text_gives_the_same_answers_as_parsed_boards() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut texts: Vec<_> =
        random_boards(4).iter().map(|board| board.to_string().into_bytes()).collect();
    for mut text in texts.clone().into_iter().filter(|text| text.len() < 300).cycle().take(10_000) {
        let at = rng.usize(..text.len());
        text[at] = rng.u8(..);
        texts.push(text);
    }
    let solver = Solver::new();
    let (mut outcomes, mut solutions) = (Vec::new(), TextList::default());
    for text in &texts {
        let position = Position::parse(text, Size::STANDARD).ok();
        let board = position.as_ref().map(Position::board);
        outcomes.push(board.map(|board| solver.solve(board)));
        let moves = board.and_then(|board| solver.solution(board)).unwrap_or_default();
        solutions.push(joined(&moves).as_bytes());
    }
    let texts: Vec<_> = texts.iter().map(Vec::as_slice).collect();
    for kernel in Kernel::available() {
        let (camelot, query) = (engine(kernel), Query::moves(MoveLimit::None));
        assert!(camelot.solve(&texts, query).unwrap().outcomes == outcomes, "{kernel:?}");
        let answers = camelot.solve(&texts, Query { solutions: true, ..query }).unwrap();
        assert!(answers.outcomes == outcomes && answers.solutions == solutions, "{kernel:?}");
    }
}

#[test]
fn a_far_pickup_beats_the_two_square_shortcut() {
    let board = "A2B8D5F8C8".parse().unwrap();
    assert_eq!(Solver::new().solve(&board), Outcome::Solved(9));
    assert_eq!(reference::solve_with_pickups_within(&board, 2), Some(10));
}
