//! The ways of reading a board and a solution agree with one another.

use crate::admiral::Admiral;
use crate::camelot::{Camelot, Size};
use crate::puzzles::{BulkPuzzle, MoveLimit, Query};

fn puzzles() -> (Camelot, Admiral) {
    let context = crate::Context::new();
    let admiral = Admiral::new(&context.runtime, &context.shared.admiral_tables, None);
    (Camelot::new(&context.runtime, Size::STANDARD), admiral)
}

/// The first line as a board and the rest as its solution: every way of reading them agrees.
pub fn notation(data: &[u8]) {
    let (board, solution) =
        data.split_at(data.iter().position(|&byte| byte == b'\n').unwrap_or(data.len()));
    let (camelot, admiral) = puzzles();
    for puzzle in [&camelot as &dyn BulkPuzzle, &admiral] {
        let mut canonical = Vec::new();
        puzzle.write_canonical(board, &mut canonical);
        let (boards, query) = ([board, &canonical], Query::moves(MoveLimit::Contest));
        let outcome = puzzle.solve(&boards, query).unwrap().outcomes[0];
        let answers = puzzle.solve(&boards, Query { solutions: true, ..query }).unwrap();
        assert_eq!(answers.outcomes, [outcome; 2]);
        assert_eq!(outcome.is_none(), puzzle.check(board).is_some());
        let optimum = outcome.and_then(crate::Outcome::moves);
        assert!(
            optimum.is_none()
                || puzzle.for_board(board).replay(board, answers.solutions.get(0)).ok() == optimum
        );
        if let Ok(length) = puzzle.for_board(board).replay(board, solution) {
            assert!(
                optimum.map_or(length > puzzle.limit_for(board, MoveLimit::Contest), |optimum| {
                    optimum <= length
                })
            );
        }
    }
}

#[test]
fn any_text_is_a_board_or_has_a_reason_why_not() {
    use super::random_texts;

    let camelot = random_texts(
        4,
        5000,
        &["A1", "B1", "c3", "H8", " ", "3x3:", "9", "\nK:A1-B1", " KN:B1-C3", " N:C3-B1", ","],
    );
    let admiral = random_texts(5, 5000, &[" UL", " UR", " dl", ",DR"])
        .into_iter()
        .map(|moves| [b"1/20/212/3333/44444/555555\n", &moves[..]].concat());
    let digits =
        random_texts(6, 5000, &["1/20/212", "/3333/", "44444", "555555", "/", "5", "[", "E+20"]);
    camelot.into_iter().chain(admiral).chain(digits).for_each(|text| notation(&text));
}
