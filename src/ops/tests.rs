use std::fmt::{Debug, Display};
use std::str::FromStr;

use super::{Table, Value};
use crate::{BoardOptions, Context, MoveLimit, PuzzleChoice, SolveOptions, StepsOptions};

pub(super) fn mixed() -> BoardOptions {
    BoardOptions { puzzle: PuzzleChoice::Mixed, ..BoardOptions::default() }
}

/// A column as text, with `-` for a null.
pub(super) fn cells(table: &Table, column: &str) -> Vec<String> {
    let cell = |row| match table.get(row, column).unwrap() {
        Value::Null => "-".into(),
        Value::Integer(count) => count.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Text(text) => text.into(),
    };
    (0..table.rows()).map(cell).collect()
}

#[test]
fn a_table_starts_with_the_boards_and_names_the_first_invalid_one() {
    let mut boards = vec![&b"a1 b1 c3"[..]; 9000];
    boards[5000] = b"A1Z9";
    boards[8999] = b"caf\xE9";
    let table = crate::solve(&Context::new(), &boards, &SolveOptions::default()).unwrap();
    assert_eq!(table.fields()[0].name, "board");
    assert_eq!(cells(&table, "board")[8998..], ["a1 b1 c3", "café"]);
    let (index, why) = table.first_invalid().unwrap();
    assert_eq!((index, why.text()), (5000, "Z9 is off the 8x8 board"));
}

#[test]
fn a_board_without_a_solution_keeps_one_row_of_steps() {
    let boards = ["3x3:A1B2C3", "1/01/222/3333/44444/555555", "A1Z9", "D4A3A8H1H8", "e5"];
    let options = StepsOptions {
        boards: mixed(),
        max_moves: MoveLimit::AtMost(5),
        ..StepsOptions::default()
    };
    let table = crate::steps(&Context::new(), &boards, &options).unwrap();
    assert_eq!(cells(&table, "board"), [0, 1, 1, 2, 3, 4].map(|row| boards[row]));
    assert_eq!(cells(&table, "step"), ["-", "0", "1", "-", "-", "0"]);
    let goal = "0/11/222/3333/44444/555555";
    assert_eq!(cells(&table, "position"), ["", boards[1], goal, "", "", "E5"]);
    assert_eq!(cells(&table, "moves_left"), ["-", "1", "0", "-", "-", "0"]);
    assert_eq!(cells(&table, "move"), ["", "UR", "", "", "", ""]);
    assert_eq!(cells(&table, "best_moves"), cells(&table, "move"));
}

/// Checks every row of `steps` against a solver that finds the optimum of any position.
/// `successors` gives each legal move with the position after it.
fn assert_steps_agree<M: Display, P: FromStr<Err: Debug> + Display>(
    boards: &[String],
    successors: impl Fn(&P) -> Vec<(M, P)>,
    optimum: impl Fn(&P) -> Option<u32>,
) -> Table {
    let context = Context::new();
    let table = crate::steps(&context, &boards, &StepsOptions::default()).unwrap();
    let [steps, positions, moves_left, moves, best_moves] =
        ["step", "position", "moves_left", "move", "best_moves"].map(|name| cells(&table, name));
    let options = SolveOptions { solution: true, ..SolveOptions::default() };
    let solutions = cells(&crate::solve(&context, &boards, &options).unwrap(), "solution");

    let mut row = 0;
    for (board, solution) in boards.iter().zip(solutions) {
        let mut position: P = board.parse().unwrap();
        for (step, word) in solution.split_whitespace().chain([""]).enumerate() {
            let left = optimum(&position).unwrap();
            let mut successors = successors(&position);
            successors.retain(|(_, next)| optimum(next).is_some_and(|after| after + 1 == left));
            let best: Vec<_> = successors.iter().map(|(best, _)| best.to_string()).collect();
            assert_eq!(
                [&steps, &positions, &moves_left, &moves, &best_moves]
                    .map(|cells| cells[row].clone()),
                [
                    step.to_string(),
                    position.to_string(),
                    left.to_string(),
                    word.into(),
                    best.join(" ")
                ],
            );
            if left > 0 {
                let played = best.iter().position(|best| best == word).expect("it is a best move");
                (_, position) = successors.swap_remove(played);
            }
            row += 1;
        }
    }
    assert_eq!(row, table.rows());
    table
}

#[test]
fn admiral_steps_agree_with_the_reference_solver() {
    use crate::admiral::{Board, reference};

    let mut rng = fastrand::Rng::with_seed(1);
    let mut wander = |board: Board, _| {
        board.play(rng.choice(board.legal_moves().collect::<Vec<_>>()).unwrap()).unwrap()
    };
    let goal: Board = "0/11/222/3333/44444/555555".parse().unwrap();
    let boards: Vec<_> =
        (0..40).map(|case| (0..case / 2).fold(goal, &mut wander).to_string()).collect();
    let successors =
        |board: &Board| board.legal_moves().map(|step| (step, board.play(step).unwrap())).collect();
    assert_steps_agree(&boards, successors, |&board| {
        Some(reference::solve(board, 21)?.len() as u32)
    });
}

#[test]
fn camelot_steps_agree_with_the_reference_solver() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut draw = |case: usize| {
        let size = ["", "5x5:", "4x6:"][case % 3];
        let squares = (0..=case % 4).flat_map(|_| [rng.char('A'..='E'), rng.char('1'..='4')]);
        size.chars().chain(squares).collect()
    };
    let boards: Vec<String> = (0..24).map(&mut draw).chain(["D2+D2C3H8".into()]).collect();
    let successors = |position: &crate::camelot::Position| {
        position.legal_moves().map(|step| (step, position.play(step).unwrap())).collect()
    };
    let table = assert_steps_agree(&boards, successors, crate::camelot::reference::solve_position);
    assert!(
        cells(&table, "position")
            .iter()
            .any(|position| position.contains(':') && position.contains('+'))
    );
}

fn prompts(boards: &[&str], template: &str) -> Vec<String> {
    let prompt_template = Some(template.parse().unwrap());
    let options = SolveOptions { boards: mixed(), prompt_template, ..SolveOptions::default() };
    cells(&crate::solve(&Context::new(), &boards, &options).unwrap(), "prompt")
}

#[test]
fn a_template_is_filled_in_and_its_faults_are_named() {
    let filled = prompts(&["1x2:A1B1", "A1Z9"], "{{{board}}} ü {board}|{rules}|{notation}");
    let board = "The board has 1 rows and 2 columns. The king (K) is on A1. \
                 There is one knight (N), on B1.\n\n 1  K  N\n    A  B";
    assert!(filled[0].starts_with(&format!("{{{board}}} ü {board}|Bring all the pieces")));
    assert!(filled[0].contains("|Write K:") && filled[1].is_empty());
    for (template, fault) in [
        ("{board}\n{moves}", "line 2 of the template has {moves};"),
        ("{board} {", "has {;"),
        ("{board} }", "has };"),
        ("{{board}}", "no {board}"),
    ] {
        let error = template.parse::<crate::PromptTemplate>().unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}

#[test]
fn a_prompt_shows_the_diagram_of_its_board() {
    let crowded = format!("B2{}", "B2C3".repeat(11));
    let boards = ["E5", "D2+D2C3C3", "12x26:Z12A1A10", &crowded, "1/20/212/3333/44444/555555"];
    let puzzle = Context::new().puzzles(&mixed()).get(PuzzleChoice::Mixed);
    for (board, prompt) in boards.iter().zip(prompts(&boards, "{board}\n")) {
        let diagram = puzzle.for_board(board.as_bytes()).diagram(board.as_bytes(), &[], 0);
        assert!(prompt.ends_with(&diagram.to_string()), "{prompt}");
    }
}
