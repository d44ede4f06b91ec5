use std::ops::Range;

use super::deep::Detail;
use super::*;
use crate::{Context, MoveLimit, Outcome, SolveOptions, Value};

fn scrambled(rng: &mut fastrand::Rng, steps: usize) -> Board {
    let (mut board, mut previous) = (Board(grid::GOAL), None);
    for _ in 0..steps {
        let all: Vec<_> = Move::ALL.iter().filter_map(|&step| board.replay(&[step]).ok()).collect();
        let onward: Vec<_> =
            all.iter().copied().filter(|&next| all.len() == 1 || Some(next) != previous).collect();
        (previous, board) = (Some(board), onward[rng.usize(..onward.len())]);
    }
    board
}

/// The ends of `count` random walks, whose lengths go through `steps`.
pub(super) fn scrambled_boards(seed: u64, count: usize, steps: Range<usize>) -> Vec<Board> {
    let mut rng = fastrand::Rng::with_seed(seed);
    steps.cycle().take(count).map(|steps| scrambled(&mut rng, steps)).collect()
}

/// The moves after which the reference solver finds a solution of one move fewer than `optimum`.
fn reference_best_moves(board: Board, optimum: usize) -> Vec<Move> {
    let is_best = |&step: &Move| {
        optimum > 0 && reference::solve(board.play(step).unwrap(), optimum as u32 - 1).is_some()
    };
    board.legal_moves().filter(is_best).collect()
}

/// Holds the counts, solutions and best moves of solvable boards to the reference solver's. Returns
/// its solutions within the highest limit.
pub(super) fn assert_equals_reference(
    boards: &[Board],
    limits: &[u32],
    solve_deep: batch::DeepSolver<'_>,
) -> Vec<Option<Vec<Move>>> {
    let highest = limits.iter().copied().max().unwrap();
    let expected = boards.iter().map(|&board| {
        let solution = reference::solve(board, highest)?;
        Some((reference_best_moves(board, solution.len()), solution))
    });
    let expected: Vec<_> = expected.collect();
    let batch: Vec<_> = boards.iter().copied().map(Some).collect();
    for &limit in limits {
        let counts = batch::solve(&batch, limit, Detail::Depth, solve_deep).unwrap().outcomes;
        let solved = batch::solve(&batch, limit, Detail::Path, solve_deep).unwrap();
        let best_moves = batch::best_moves(&batch, &counts, solve_deep).unwrap();
        assert_eq!(counts, solved.outcomes);
        for (index, board) in boards.iter().enumerate() {
            let within = expected[index].clone().filter(|(_, moves)| moves.len() as u32 <= limit);
            let length = within.as_ref().map(|(_, moves)| moves.len() as u32);
            assert_eq!(counts[index], Some(length.map_or(Outcome::TooDifficult, Outcome::Solved)));
            let best: Vec<_> = best_moves[index].moves().collect();
            let solution: Vec<_> = solved.paths[index].moves().collect();
            assert_eq!((best, solution), within.unwrap_or_default(), "{board} within {limit}");
        }
    }
    expected.into_iter().map(|expected| Some(expected?.1)).collect()
}

#[test]
fn the_near_table_has_the_known_number_of_boards() {
    let boards = near::positions().flat_map(|(core, depth)| {
        [Board::with_core(core, false), Board::with_core(core, true).filter(|_| depth < 20)]
    });
    assert_eq!(boards.flatten().count(), 2_348_086);
}

#[test]
fn the_near_table_equals_the_reference() {
    let no_tables: batch::DeepSolver<'_> = &|_, _| panic!("no table is needed within 20 moves");
    assert_equals_reference(&scrambled_boards(1, 1500, 0..45), &[0, 7, 19, 20], no_tables);
}

#[test]
fn every_solution_in_the_near_table_reaches_the_goal() {
    for (start, depth) in near::positions() {
        let path = moves::Path::short(near::Lookup::start(start.cells).solution(), depth);
        assert_eq!(path.directions().fold(start, grid::Position::step), grid::Position::CORE_GOAL);
    }
}

#[test]
fn the_small_tier_equals_the_reference() {
    // The cache of the program's tests, `target/tmp/cache`, so that a test run builds it once.
    let target = std::path::Path::new(env!("OUT_DIR")).ancestors().nth(4).unwrap();
    let cache = target.join("tmp/cache");
    let boards = scrambled_boards(2, 150, 24..36);
    let solver = Solver::new().cache_dir(&cache);
    let outcomes = solver.solve_all(&boards).unwrap();
    assert!(outcomes.iter().filter(|outcome| outcome.moves() > Some(21)).count() > 50);

    let runtime = crate::runtime::Runtime::default();
    let tables = TableCache::new(Some(cache)).open(Tier::Small).unwrap();
    let limits: Vec<_> = (21..30).chain([u32::MAX]).collect();
    let solve_deep: batch::DeepSolver<'_> =
        &|tasks, detail| tables.solve(tasks, detail, &runtime, &|_| {});
    let solutions = assert_equals_reference(&boards, &limits, solve_deep);
    for ((board, outcome), expected) in boards.iter().zip(outcomes).zip(solutions) {
        assert_eq!(outcome, Outcome::Solved(expected.as_ref().unwrap().len() as u32), "{board}");
        assert_eq!(solver.solution(board).unwrap(), expected, "{board}");
    }
}

#[test]
fn best_moves_are_written_in_order_and_only_for_boards_that_have_some() {
    let has_choice = |board: &&Board| {
        let optimum = reference::solve(**board, 20).unwrap().len();
        reference_best_moves(**board, optimum).len() > 1
    };
    let boards = scrambled_boards(5, 200, 12..20);
    let board = *boards.iter().find(has_choice).unwrap();
    let best = reference_best_moves(board, reference::solve(board, 20).unwrap().len());
    let expected = Vec::from_iter(best.iter().map(Move::to_string)).join(" ");

    let mut options = SolveOptions { max_moves: MoveLimit::Contest, ..SolveOptions::default() };
    options.best_moves = true;
    let text = board.to_string();
    let texts = [&text[..], "0/11/222/3333/44444/555555", "0/11/222/3333/54444/455555", "0/1"];
    let table = crate::solve(&Context::new(), &texts, &options).unwrap();
    assert_eq!(table.get(0, "best_moves"), Some(Value::Text(&expected)));
    for row in 1..texts.len() {
        assert!(matches!(table.get(row, "best_moves"), Some(Value::Text("") | Value::Null)));
    }
}

#[test]
fn a_stranded_corner_is_unsolvable() {
    let solve = |text: &str| Solver::new().max_moves(20).solve(&text.parse().unwrap()).unwrap();
    assert_eq!(solve("0/11/222/3333/54444/455555"), Outcome::Unsolvable);
    assert_eq!(solve("5/11/222/3333/44444/555550"), Outcome::Unsolvable);
    assert_eq!(solve("1/12/223/3334/44445/555550"), Outcome::Solved(5));
    assert_eq!(solve("5/55/544/4443/33322/521105"), Outcome::TooDifficult);
}

#[test]
fn spellings_and_faults() {
    let read = |text: &str| {
        text.parse::<Board>().map_or_else(|error| error.to_string(), |board| board.to_string())
    };
    for text in [
        "120212333344444555555",
        "[[1],[2,0],[2,1,2],[3,3,3,3],[4,4,4,4,4],[5,5,5,5,5,5]]",
        " 1\n2 0\r\n212 / 3333\u{a0}44444,555555 ",
    ] {
        assert_eq!(read(text), "1/20/212/3333/44444/555555");
    }
    assert_eq!(read("1/10/212/3333/44444/555555"), "three 1s, expected two");
    assert_eq!(read("1/20/212/3333/44444/555556"), "expected a digit from 0 to 5, found \"6\"");
    assert_eq!(
        read("1/28/212/3333/44444/555555"),
        "expected a digit from 0 to 5, found \"8/212/3333/44444/555555\""
    );
    assert!(read("12/0/212/3333/44444/555555").starts_with("expected rows of"));
    assert!(read("1/20/212/3333/44444/5555555").ends_with("found 22"));
    assert!(read("").ends_with("found 0"));
    assert!(read("1.20212E+20").contains("spreadsheet has rounded"));
    assert!(read("11222333344444555555").contains("leading 0"));
}

#[test]
fn a_board_and_its_mirror_image_are_one_canonical_board() {
    let board: Board = "1/20/212/3333/44445/455555".parse().unwrap();
    assert_eq!(board.mirrored().to_string(), "1/02/212/3333/54444/555554");
    assert_eq!(
        (board.canonical(), board.mirrored().canonical()),
        (board.mirrored(), board.mirrored())
    );
}
