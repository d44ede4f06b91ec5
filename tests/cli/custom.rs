//! `examples/eight_puzzle.rs`, which is the whole program for a user's puzzle.

use std::process::Command;
use std::sync::LazyLock;

use muster::Puzzle;

use crate::workdir::*;

#[path = "../../examples/eight_puzzle.rs"]
#[allow(dead_code, reason = "its `main` runs in the built example")]
mod example;

/// Cargo builds examples for a whole `cargo test`, but not when one test is named.
static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--example", "eight_puzzle", "--message-format", "json"]);
    if std::path::Path::new(MUSTER).parent().is_some_and(|folder| folder.ends_with("release")) {
        cargo.arg("--release");
    }
    if !cfg!(feature = "parquet") {
        cargo.args(["--no-default-features", "--features", "cli"]);
    }
    let built = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let messages = String::from_utf8_lossy(&built.stdout);
    let executable = |line: &str| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        Some(message["executable"].as_str()?.to_string())
    };
    messages.lines().rev().find_map(executable).expect("the example is built")
});

fn eight(folder: &Workdir, arguments: &str) -> Run {
    Run::of(folder.program(&PROGRAM).args(arguments.split_whitespace()), b"")
}

#[test]
fn the_eight_puzzle_has_its_known_distances() {
    let puzzle = example::Eight::new(&muster::Context::new()).unwrap();
    let counts = puzzle.table().unwrap().counts();
    assert_eq!((counts.iter().sum::<usize>(), counts.len(), counts[31]), (181_440, 32, 2));
    for board in ["867/254/301", "647/850/321"] {
        assert_eq!(puzzle.distance(&board.parse().unwrap()), Some(31));
    }
    assert!(include_str!("../../examples/eight_puzzle.rs").lines().count() <= 130);
}

#[test]
fn it_solves_a_folder_in_shards_and_resumes() {
    let folder = Workdir::new();
    folder.write("in/a.csv", "size,board\n3,123/456/708\n3,213/456/780\n");
    folder.write("in/b.jsonl", "{\"start\":\"123/405/786\"}\n");
    for shard in ["1/2", "2/2"] {
        eight(&folder, &format!("solve in --solution --shard {shard} -o out/")).ok();
    }
    assert_eq!(
        folder.read("out/a.csv"),
        "size,board,moves,status,solution\n3,123/456/708,1,solved,R\n3,213/456/780,,unsolvable,\n"
    );
    assert!(folder.read("out/b.jsonl").ends_with("\"status\":\"solved\",\"solution\":\"R D\"}\n"));
    eight(&folder, "solve in -o again/").ok();
    eight(&folder, "solve in --resume -o again/").ok().says("2 files up to date");
    // To Muster itself, the results of another puzzle are not up to date.
    folder.run("solve in --resume -o again/").exits(1).says("invalid");

    folder.write("list.txt", "123/456/788\n123/456/780\nD4A3A8H1H8\n");
    let run = eight(&folder, "solve list.txt").exits(1).says("each digit from 0 to 8 once");
    assert_eq!(run.stdout.matches("invalid").count(), 2);
    assert!(!run.stderr.contains("mixed"), "{}", run.stderr);
}

#[test]
fn it_makes_a_corpus_that_its_manifest_makes_again_and_grades_replies() {
    let folder = Workdir::new();
    let options = "--moves 8..31 --unsolvable 0.1 --solution --prompt --format jsonl";
    eight(&folder, &format!("generate -n 200 {options} --split train=0.9,test=0.1 -o corpus")).ok();
    let manifest = folder.json("corpus/manifest.json");
    assert_eq!(manifest["puzzle"], "eight");
    let command = manifest["command"].as_str().unwrap().strip_prefix("eight_puzzle ").unwrap();
    eight(&folder, &format!("{command} --threads 1 -o again")).ok();
    assert_eq!(folder.contents("again"), folder.contents("corpus"));
    assert!(!folder.read("corpus/README.md").contains("muster "));

    let reply = |line: &str| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let answer = if row["status"] == "solved" { &row["solution"] } else { &row["status"] };
        let completion = format!("Let me see. <answer>{}</answer>", answer.as_str().unwrap());
        format!("{}\n", serde_json::json!({ "board": row["board"], "completion": completion }))
    };
    folder.write(
        "replies.jsonl",
        String::from_iter(folder.read("corpus/test.jsonl").lines().map(reply)),
    );
    let verdicts = eight(&folder, "verify replies.jsonl --format csv").ok().column("verdict");
    assert!(!verdicts.is_empty() && verdicts.iter().all(|verdict| verdict == "correct"));
    eight(&folder, "steps corpus -o steps/").ok();
    eight(&folder, "show 123/456/708").ok().prints(
        "123/456/708: 1 move\nR\n\nstart    1. R\n1 2 3    1 2 3\n4 5 6    4 5 6\n7 0 8    7 8 0\n",
    );
}

#[test]
fn its_help_has_nothing_of_the_built_in_puzzles() {
    let folder = Workdir::new();
    let mut lines = vec!["man".to_string(), "completions fish".into()];
    for command in ["", "solve", "verify", "steps", "generate", "show"] {
        lines.extend([format!("{command} -h"), format!("{command} --help")]);
    }
    let foreign = "camelot admiral knight judges judge's --judge --size --tables bench contest usaco hdu poj edge";
    for line in lines {
        let help = eight(&folder, &line).ok().stdout.to_lowercase();
        assert!(help.contains("eight_puzzle"), "{line}: {help}");
        for word in foreign.split(' ').chain(["muster solve", "muster_", "d4a3"]) {
            assert!(!help.contains(word), "{line} has {word}: {help}");
        }
    }
    assert!(eight(&folder, "--help").stdout.contains("the puzzle eight"));
    for line in
        ["bench", "solve --size 3x3", "generate camelot -n 1", "generate -n 1 --format usaco"]
    {
        assert_eq!(eight(&folder, line).code, Some(2), "{line}");
    }
}
