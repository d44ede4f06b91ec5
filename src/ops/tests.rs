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
    let options = StepsOptions { boards: mixed(), max_moves: MoveLimit::AtMost(5) };
    let table = crate::steps(&Context::new(), &boards, &options).unwrap();
    assert_eq!(cells(&table, "board"), [0, 1, 1, 2, 3, 4].map(|row| boards[row]));
    assert_eq!(cells(&table, "step"), ["-", "0", "1", "-", "-", "0"]);
    let goal = "0/11/222/3333/44444/555555";
    assert_eq!(cells(&table, "position"), ["", boards[1], goal, "", "", "E5"]);
    assert_eq!(cells(&table, "moves_left"), ["-", "1", "0", "-", "-", "0"]);
    assert_eq!(cells(&table, "move"), ["", "UR", "", "", "", ""]);
    assert_eq!(cells(&table, "best_moves"), cells(&table, "move"));
}
