use std::ops::Range;

use super::*;
use crate::ops::tests::{cells, mixed};
use crate::{PromptStyle, SolveOptions};

/// Three moves from the goal: `DL UL UR`.
const NEAR: &str = "1/20/212/3333/44444/555555";

fn options(reward: RewardKind) -> VerifyOptions {
    VerifyOptions { boards: mixed(), reward, ..VerifyOptions::default() }
}

/// Some of the columns of one judged row, with `-` for a null.
fn judged(board: &str, answer: &str, options: &VerifyOptions, columns: &[&str]) -> String {
    let table = verify(&Context::new(), &[board], &[answer], options).unwrap();
    columns.iter().map(|column| cells(&table, column).concat()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_reward_follows_its_formula() {
    for (board, answer, ratio, binary, progress) in [
        (NEAR, "DL UL UR", 1.0, 1.0, 1.0),
        (NEAR, "DL UL UR DR UL", 0.6, 0.0, (1.0 + 1.0 / 3.0) / 2.0),
        (NEAR, "DL UL", 0.0, 0.0, 2.0 / 3.0 / 2.0),
        (NEAR, "DL UL UL UR", 0.0, 0.0, 2.0 / 3.0 / 2.0),
        (NEAR, "DL UL UR UR", 0.0, 0.0, 0.5),
        (NEAR, "DR DR DR", 0.0, 0.0, 0.0),
        (NEAR, "", 0.0, 0.0, 0.0),
        (NEAR, "DL UL oops", 0.0, 0.0, 0.0),
        (NEAR, "unsolvable", 0.0, 0.0, 0.0),
        ("A1B1C3", "K:A1-B1", 0.0, 0.0, 0.25),
        ("E5", "K:E5-E6", 0.0, 0.0, 0.75),
        ("E5", "K:E5-E7", 0.0, 0.0, 0.0),
        ("3x3:A1B2C3", "K:A1-B2", 0.0, 0.0, 0.0),
        ("3x3:A1B2C3", "unsolvable", 1.0, 1.0, 1.0),
    ] {
        let found = [RewardKind::Ratio, RewardKind::Binary, RewardKind::Progress]
            .map(|reward| judged(board, answer, &options(reward), &["reward"]));
        assert_eq!(
            found,
            [ratio, binary, progress].map(|reward: f64| reward.to_string()),
            "{answer}"
        );
    }
}

#[test]
fn analysis_finds_the_first_mistake() {
    for max_moves in [MoveLimit::None, MoveLimit::AtMost(1)] {
        let options = VerifyOptions { analyze: true, max_moves, ..options(RewardKind::Ratio) };
        for (board, answer, expected) in [
            (NEAR, "DL UL UR", "3 0 -"),
            (NEAR, "DL", "1 2 -"),
            (NEAR, "", "0 3 -"),
            (NEAR, "UR DL", "0 3 1"),
            (NEAR, "DL UL UL", "2 1 3"),
            (NEAR, "DL DL UR UL UR", "5 0 2"),
            (NEAR, "DL UL UR DR UL", "5 0 4"),
            (NEAR, "DL oops", "- - -"),
            ("3x3:A1B2C3", "K:A1-B2", "1 - 1"),
            ("3x3:A1B2C3", "unsolvable", "- - -"),
            ("A1Z9", "K:A1-B2", "- - -"),
        ] {
            let found = judged(board, answer, &options, &["length", "remaining", "first_mistake"]);
            assert_eq!(found, expected, "{answer}");
        }
    }
}

#[test]
fn analysis_agrees_with_solving_every_position() {
    use crate::admiral::{Board, reference};

    let mut rng = fastrand::Rng::with_seed(1);
    let mut random_move =
        |board: Board| rng.choice(board.legal_moves().collect::<Vec<_>>()).unwrap();
    let optimum = |board: Board| reference::solve(board, 20).unwrap().len();
    let (mut boards, mut answers, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for case in 0..100 {
        let scramble = |board: Board, _| board.play(random_move(board)).unwrap();
        let start = (0..10).fold(NEAR.parse().unwrap(), scramble);
        let mut moves = reference::solve(start, 20).unwrap();
        moves.truncate(case % 9);
        for _ in 0..case % 4 {
            moves.push(random_move(start.replay(&moves).unwrap()));
        }
        let left = |played: usize| optimum(start.replay(&moves[..played]).unwrap());
        let mistake = (1..=moves.len()).find(|&played| left(played) >= left(played - 1));
        let mistake = mistake.map_or("-".into(), |number| number.to_string());
        expected.push((left(moves.len()).to_string(), mistake));
        boards.push(start.to_string());
        answers.push(moves.iter().map(|step| format!("{step} ")).collect::<String>());
    }
    let options = VerifyOptions { analyze: true, ..VerifyOptions::default() };
    let table = verify(&Context::new(), &boards, &answers, &options).unwrap();
    let found = cells(&table, "remaining").into_iter().zip(cells(&table, "first_mistake"));
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn a_null_or_missing_answer_earns_nothing_even_on_a_solved_board() {
    struct Nulls;
    impl TextColumn for Nulls {
        fn rows(&self) -> usize {
            1
        }

        fn read<'a>(&'a self, rows: Range<usize>, cells: &mut Vec<Option<&'a [u8]>>) {
            cells.extend(rows.map(|_| None));
        }
    }
    for extract in [false, true] {
        let options = VerifyOptions { extract, ..options(RewardKind::Progress) };
        for answers in [&Nulls as &dyn TextColumn, &["NA"], &["\\N"]] {
            let table = verify(&Context::new(), &["E5"], answers, &options).unwrap();
            assert_eq!(
                [cells(&table, "verdict"), cells(&table, "reward")],
                [["unreadable"], ["0"]]
            );
        }
    }
}

const SOLVED: [&str; 2] = ["E5", "0/11/222/3333/44444/555555"];
const UNSOLVABLE: [&str; 2] = ["3x3:A1B2C3", "0/11/222/3333/44445/455555"];

/// The board's prompt, and its solution.
fn prompt(board: &str, style: PromptStyle) -> (String, String) {
    let options =
        SolveOptions { prompt_style: Some(style), solution: true, ..SolveOptions::default() };
    let table = crate::solve(&Context::new(), &[board], &options).unwrap();
    (cells(&table, "prompt").concat(), cells(&table, "solution").concat())
}

#[test]
fn what_a_prompt_asks_for_is_accepted() {
    let strict = options(RewardKind::Binary);
    let extracting = VerifyOptions { extract: true, ..strict.clone() };
    for (boards, words, tagged) in [
        (SOLVED, "no moves", "So:\n<answer></answer>"),
        (UNSOLVABLE, "unsolvable", "So:\n<answer>unsolvable</answer>"),
    ] {
        for board in boards {
            assert!(prompt(board, PromptStyle::Plain).0.contains(&format!("\"{words}\"")));
            for (reply, options) in [(words, &strict), (words, &extracting), (tagged, &extracting)]
            {
                assert_eq!(judged(board, reply, options, &["verdict"]), "correct", "{reply}");
            }
        }
    }
}

#[test]
fn no_prompt_has_its_own_answer_and_no_echo_is_paid() {
    let options = VerifyOptions { extract: true, ..options(RewardKind::Progress) };
    let puzzle = crate::ops::in_memory::puzzle_of(&Context::new(), &[NEAR], &mixed());
    let examples = [
        "1/21/202/3333/44444/555555",
        "1/12/202/3333/44444/555555",
        "5x5:A1B1D1E4",
        "6x6:F6E6C6B3",
    ];
    let boards =
        [&examples[..], &["A1B1", "C3B1", "C3D1E4", "F6E6"], &SOLVED, &UNSOLVABLE].concat();
    for board in boards {
        let wording = puzzle.for_board(board.as_bytes()).wording(board.as_bytes());
        let example =
            judged(wording.example_board, wording.example_solution, &options, &["verdict"]);
        assert_eq!(example, "correct");
        for style in [PromptStyle::Plain, PromptStyle::Tagged] {
            let (prompt, solution) = prompt(board, style);
            assert!(solution.is_empty() || !prompt.contains(&solution), "{board}");
            let echoes: Vec<_> = prompt
                .match_indices([' ', '\n'])
                .map(|(end, _)| &prompt[..end])
                .chain([&*prompt])
                .collect();
            let table =
                verify(&Context::new(), &vec![board; echoes.len()], &echoes, &options).unwrap();
            for (echo, reward) in echoes.iter().zip(cells(&table, "reward")) {
                assert_eq!(reward, "0", "{echo}");
            }
        }
    }
}
