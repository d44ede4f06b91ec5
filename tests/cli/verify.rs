use crate::workdir::*;

/// The `optimum`, `verdict` and `reward` of one row.
fn judged(flags: &str, header: &str, row: &str) -> String {
    let run = pipe(&format!("verify{flags}"), format!("board,{header}\n{row}\n"));
    let cells = ["optimum", "verdict", "reward"].map(|name| run.column(name).concat());
    assert_eq!(run.code, Some(i32::from(cells[1] != "correct")));
    cells.join(" ")
}

#[test]
fn solutions_are_replayed_by_the_rules() {
    for (row, expected) in [
        ("A1B1C3,K:A1-B1 KN:B1-C3", "2 correct 1"),
        ("A1B1C3,\"n:c3-b1, k:a1-b1\"", "2 correct 1"),
        ("A1B1C3,K:A1-A2 K:A2-A1 K:A1-B1 N:C3-B1", "2 longer 0.5"),
        ("A1B1C3,K:A1-B1 KN:B1-C4", "2 illegal 0"),
        ("A1B1C3,K:A1-B1", "2 unfinished 0"),
        ("A1B1C3,", "2 unfinished 0"),
        ("A1B1C3,The answer is K:A1-B1 KN:B1-C3", "2 unreadable 0"),
        ("A1B1C3,unsolvable", "2 wrong 0"),
        ("E5,", "0 correct 1"),
        ("E5,K:E5-E6", "0 longer 0"),
        ("3x3:A1B2C3,Unsolvable", " correct 1"),
        ("3x3:A1B2C3,too_difficult", " wrong 0"),
        ("D4Z9,K:D4-D5", " invalid "),
        (&format!("{NEAR},dl ul ur"), "3 correct 1"),
        (&format!("{NEAR},DL UL UR DL UR"), "3 longer 0.6"),
        (&format!("{NEAR},UR"), "3 illegal 0"),
    ] {
        assert_eq!(judged(" --reward ratio", "solution", row), expected, "{row}");
    }
    assert_eq!(
        pipe("verify", "board,solution\nA1B1C3,K:A1-B1 KN:B1-C4\n").column("detail"),
        ["move 2 (KN:B1-C4): that is not a knight's move"]
    );
}

#[test]
fn the_worst_claim_decides() {
    for (row, expected) in [
        ("A1B1C3,2,solved,K:A1-B1 KN:B1-C3", "2 correct 1"),
        ("A1B1C3,2.0,,K:A1-B1 KN:B1-C3", "2 correct 1"),
        ("A1B1C3,3,solved,K:A1-B1 KN:B1-C3", "2 wrong 0"),
        ("A1B1C3,2,unsolvable,", "2 wrong 0"),
        ("A1B1C3,2,solved,", "2 unfinished 0"),
        ("A1B1C3,two,solved,K:A1-B1 KN:B1-C3", "2 unreadable 0"),
        ("A1B1C3,4294967298,solved,K:A1-B1 KN:B1-C3", "2 wrong 0"),
        ("3x3:A1B2C3,,unsolvable,", " correct 1"),
        ("3x3:A1B2C3,unsolvable,solved,", " wrong 0"),
    ] {
        assert_eq!(judged("", "moves,status,solution", row), expected, "{row}");
    }
    assert_eq!(judged("", "moves,status", "A1B1C3,,solved"), "2 unreadable 0");
    assert_eq!(judged("", "moves,status", "A1B1C3,,"), "2 unreadable 0");
}

#[test]
fn only_the_named_columns_are_judged() {
    assert_eq!(judged(" --moves-column guess", "moves,guess", "A1B1C3,9,2"), "2 correct 1");
    assert_eq!(
        judged(" --solution-column 4", "moves,status,answer", "3x3:A1B2C3,,unsolvable,"),
        " unfinished 0"
    );
    pipe("verify", "board,answer\nE5,\n").fails("--solution-column");
}

#[test]
fn too_difficult_is_true_only_past_a_limit_that_was_given() {
    assert_eq!(judged("", "status", "A1B1C3,too_difficult"), "2 wrong 0");
    assert_eq!(judged(" --max-moves 1", "status", "A1B1C3,too_difficult"), " correct 1");
    assert_eq!(judged(" --max-moves 1", "status", "A1B1C3,unsolvable"), " wrong 0");
    assert_eq!(judged(" --max-moves 1", "moves", "A1B1C3,2"), "2 correct 1");
    assert_eq!(judged(" --max-moves 1", "moves", "A1B1C3,3"), "2 wrong 0");
}

#[test]
fn what_solve_writes_is_correct_with_or_without_a_header() {
    let boards = run("generate admiral -n 300 --unsolvable 0.1 --no-labels --seed 1").ok();
    for input in [boards.stdout.clone(), boards.column("board").join("\n")] {
        for flags in ["", " --solution", " --canonical", " --solution --canonical --format jsonl"] {
            pipe(
                "verify --max-moves 18",
                pipe(&format!("solve --max-moves 18{flags}"), &input).ok().stdout,
            )
            .ok()
            .says("300 rows read");
        }
    }
}

#[test]
fn a_claim_that_detection_could_miss_earns_no_reward() {
    let run = pipe("verify", "D4A3,2,solved,C3 B5\nD4A3,2,solved,garbage\n")
        .exits(1)
        .says("column 4 as solution");
    assert_eq!(run.stdout.matches(",unreadable,0,").count(), 2);
    let early = "{\"board\":\"D4A3\",\"moves\":2}\n".repeat(3000);
    let run = pipe(
        "verify --format jsonl",
        early + "{\"board\":\"D4A3\",\"moves\":2,\"solution\":\"no\"}",
    );
    run.fails("line 3001");
    pipe("verify", "board,status,moves,status_2\nD4A3,draft,2,solved\n")
        .fails("4 (\"status_2\") might be a model's answers");
}

#[test]
fn any_text_gets_a_verdict_and_no_reward() {
    let mut rng = fastrand::Rng::with_seed(1);
    let pieces = [
        "=",
        "K:",
        "KN:",
        "A1",
        "-",
        "B1",
        "\"",
        "\n",
        ",",
        "\u{1b}",
        "é",
        "\0",
        " ",
        "99999999999",
        "UL",
    ];
    let row = |_| serde_json::json!({"board": "D4A3A8H1H8", "solution": (0..rng.usize(..9)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>()});
    let run = pipe("verify", (0..3000).map(row).map(|row| format!("{row}\n")).collect::<String>())
        .exits(1);
    assert_eq!(run.column("reward"), ["0"; 3000]);
    assert!(run.column("detail").iter().all(
        |detail| detail.starts_with(char::is_alphabetic) && !detail.contains(char::is_control)
    ));
}
