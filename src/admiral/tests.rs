use super::*;
use crate::Outcome;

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

#[test]
fn the_near_table_has_the_known_number_of_boards() {
    let boards = near::positions()
        .flat_map(|(core, depth)| Board::with_core(core).map(move |(_, forced)| depth + forced));
    assert_eq!(boards.filter(|&depth| depth <= 20).count(), 2_348_086);
}

#[test]
fn answers_and_solutions_equal_the_reference() {
    let mut rng = fastrand::Rng::with_seed(1);
    let boards: Vec<_> = (0..1500).map(|case| scrambled(&mut rng, case % 45)).collect();
    for limit in [0, 7, 20] {
        let solver = Solver::new().max_moves(limit);
        for (board, outcome) in boards.iter().zip(solver.solve_all(&boards).unwrap()) {
            let expected = reference::solve(*board, limit);
            assert_eq!(
                outcome,
                expected
                    .as_ref()
                    .map_or(Outcome::TooDifficult, |moves| Outcome::Solved(moves.len() as u32))
            );
            assert_eq!(solver.solution(board).unwrap(), expected, "{board}");
        }
    }
}

#[test]
fn the_small_tier_equals_the_reference() {
    let cache = tempfile::tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(2);
    let boards: Vec<_> = (0..150).map(|case| scrambled(&mut rng, 24 + case % 12)).collect();
    let solver = Solver::new().cache_dir(cache.path());
    let outcomes = solver.solve_all(&boards).unwrap();
    assert!(outcomes.iter().filter(|outcome| outcome.moves() > Some(21)).count() > 50);
    for (board, outcome) in boards.iter().zip(&outcomes) {
        let expected = reference::solve(*board, 36).unwrap();
        assert_eq!(*outcome, Outcome::Solved(expected.len() as u32), "{board}");
        assert_eq!(solver.solution(board).unwrap(), Some(expected), "{board}");
    }
    for limit in 21..30 {
        let expected: Vec<_> = outcomes
            .iter()
            .map(|outcome| Outcome::within(outcome.moves().unwrap(), limit))
            .collect();
        assert_eq!(
            Solver::new().cache_dir(cache.path()).max_moves(limit).solve_all(&boards).unwrap(),
            expected
        );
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
