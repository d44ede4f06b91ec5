use std::io::{BufRead, BufReader, Write};

use crate::workdir::*;

const TRIANGLE: &str = "1\n2 0\n2 1 2\n3 3 3 3\n4 4 4 4 4\n5 5 5 5 5 5\n";

#[test]
fn each_judge_is_answered_in_its_own_words() {
    pipe("judge poj1178", "D4A3A8H1H8\r\n\r\n A2 B8 D5 F8 C8\nE 5").ok().prints("10\n9\n0\n");
    pipe("judge usaco", "8 8\nD 4\nA 3 A 8\n\tH 1 h8\n\x1a").ok().prints("10\n");
    pipe("judge usaco", "3 3 A 1 B 2 C 3").ok().prints("impossible\n");
    pipe("judge usaco", "30 3\nA 30").ok().prints("0\n");
    let stranded = "0 1 1 2 2 2 3 3 3 3 5 4 4 4 4 4 5 5 5 5 5";
    let run = pipe(
        "judge hdu6171",
        format!("3\n{TRIANGLE}{stranded}\n5 5 5 5 4 4 4 4 4 3 3 3 3 2 2 5 2 1 1 0 5"),
    )
    .ok();
    assert_eq!(run.prints("3\ntoo difficult\ntoo difficult\n").stderr, "");
}

#[test]
fn truncated_or_malformed_input_gets_no_answer() {
    for (judge, input, message) in [
        ("poj1178", "D4A3A".to_string(), "line 1: expected a square"),
        ("poj1178", "\nD4I1".into(), "line 2: I1 is off the 8x8 board"),
        ("poj1178", "8 8\nD 4\n".into(), "`muster judge usaco` reads it"),
        ("usaco", "".into(), "expected the numbers of rows and columns"),
        ("usaco", "8 8\n".into(), "expected the king's square"),
        ("usaco", "8 8\nD 4\nA".into(), "no row number"),
        ("usaco", "8 8\nD 4\nA B".into(), "line 3: expected a row's number"),
        ("usaco", "8 8\nD 4 4".into(), "line 2: expected a column's letter"),
        ("usaco", "8 30\nD 4".into(), "99x26"),
        ("usaco", "3 8\nA 4".into(), "A4 is off the 3x8 board"),
        ("hdu6171", "".into(), "expected the number of cases"),
        ("hdu6171", "1\n1\n2 0\n".into(), "case 1 of 1 has 3 of its 21 numbers"),
        ("hdu6171", format!("0\n{TRIANGLE}"), "after the last of 0"),
        ("hdu6171", format!("1\n{}", TRIANGLE.replace("2 0", "1 0")), "case 1 has three 1s"),
        (
            "hdu6171",
            format!("1\n{}", TRIANGLE.replace("2 0", "20")),
            "line 3: expected a number from 0 to 5",
        ),
    ] {
        pipe(&format!("judge {judge}"), input).fails(message).prints("");
    }
}

#[test]
fn generated_tests_keep_the_statements_limits_and_the_judge_reproduces_them() {
    let folder = Workdir::new();
    for (request, judge, files) in [
        ("camelot -n 12", "poj1178", 12),
        ("camelot -n 20", "usaco", 20),
        ("camelot -n 9 --size 30x26", "usaco", 9),
        ("camelot -n 9 --size 9x2 --knights 0..3", "usaco", 9),
        ("admiral -n 25 --unsolvable 0.2", "hdu6171", 3),
    ] {
        folder.run(&format!("generate {request} --seed 1 --format {judge} -o tests")).ok();
        assert_eq!(folder.visible("tests").len(), 2 * files + 1);
        folder.run(&format!("judge {judge} --validate --tests tests")).ok();
        for number in 1..=files {
            let (input, answer) = (
                folder.read(&format!("tests/{number:02}.in")),
                folder.read(&format!("tests/{number:02}.ans")),
            );
            pipe(&format!("judge {judge}"), &input).ok().prints(&answer);
        }
        folder.run(&format!("generate {request} --seed 2 --format {judge} -o tests")).ok();
        std::fs::remove_dir_all(folder.path("tests")).unwrap();
    }
    run("generate camelot -n 1 --size 9x9 --format poj1178 -o tests").fails("8x8 boards only");
    run("generate camelot -n 1 --size 31x9 --format usaco -o tests").fails("at most 30 rows");
    run("generate camelot -n 1 --format hdu6171 -o tests").fails("a format for admiral");
}

/// Each line is sent only after the answer to the one before has come, so waiting would hang.
#[test]
fn line_buffered_answers_each_board_before_the_next_is_sent() {
    let first_case = format!("2\n{TRIANGLE}");
    for (judge, exchanges) in [
        ("poj1178", [("E5\n", "0\n"), ("\nD4A3A8H1H8\r\n", "10\n")]),
        ("hdu6171", [(&first_case[..], "3\n"), (TRIANGLE, "3\n")]),
    ] {
        let folder = Workdir::new();
        let mut child = folder.command(&format!("judge {judge} --line-buffered")).spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap());
        for (question, expected) in exchanges {
            child.stdin.as_ref().unwrap().write_all(question.as_bytes()).unwrap();
            let mut answer = String::new();
            answers.read_line(&mut answer).unwrap();
            assert_eq!(answer, expected);
        }
        assert!(child.wait().unwrap().success());
    }
    pipe("judge usaco --line-buffered", "8 8\nD 4\nA 3 A 8\nH 1 H 8").ok().prints("10\n");
    pipe("judge poj1178 --line-buffered", "E5\nZ9\nE5\n").fails("line 2: Z9").prints("0\n");
}

#[test]
fn validation_prints_no_answer_and_names_the_line_and_the_rule() {
    let run = pipe("judge hdu6171 --validate", format!("1\n{TRIANGLE}")).ok().prints("");
    assert_eq!(run.stderr, "");
    pipe("judge usaco --validate -q", "8 8\nD 4\nA 3 A 3\n")
        .exits(1)
        .prints("")
        .says("standard input, line 3: no two knights may share a square");
    let folder = Workdir::new();
    folder.write("1.in", "A1A1\n").write("2.in", "A1\n").write("3.in", "A9\n");
    let run = folder.run("judge poj1178 --validate --tests .").exits(1).says("1.in, line 1");
    assert_eq!(run.says("3.in, line 1").stderr.lines().count(), 2);
    folder.run("judge poj1178 --validate 4.in").fails("cannot read 4.in");
    folder.run("judge poj1178 --validate 2.in -o 2.ans").fails("cannot be used with");
}

#[cfg(unix)]
#[test]
fn a_solver_gets_a_verdict_for_each_test() {
    let folder = Workdir::new();
    folder.write("2.in", "D4A3A8H1H8\n").write("10.in", "E5\n").write("10.ans", "0\n");
    let against = |solver: &str, flags: &str| {
        folder.shell(&format!("muster judge poj1178 --tests . --against '{solver}' {flags}"))
    };
    let run = against("muster judge poj1178", "").ok();
    let lines: Vec<_> = run.stdout.lines().collect();
    assert!(lines[0].starts_with("2.in ") && lines[1].ends_with(" s  accepted"), "{lines:?}");
    assert!(lines[2].starts_with("2 of 2 passed") && run.stderr.is_empty(), "{run:?}");

    for (solver, flags, verdict) in [
        ("echo 0", "", "wrong answer: case 1, D4A3A8H1H8: expected 10, found \"0\""),
        ("true", "", "expected 10, found nothing"),
        ("muster judge poj1178; echo done", "", "found \"done\" after the last answer"),
        ("echo oops >&2; exit 3", "", "runtime error (exit status: 3) oops"),
        ("sleep 999", "--time-limit 0.1", "time limit exceeded"),
        ("yes", "", "output limit exceeded"),
    ] {
        let run = against(solver, flags).exits(1);
        assert!(run.stdout.contains(verdict), "{}", run.stdout);
    }
    folder.write("2.ans", "11\n");
    let run = against("true", "").fails("2.ans is wrong").prints("");
    folder.shell(run.stderr.split('`').nth(1).unwrap()).ok();
    against("muster judge poj1178", "").ok();
    against("true", "--time-limit 0").fails("a time above 0");
    folder.write("3.in", "Z9\n");
    against("true", "").fails("3.in, line 1").prints("");
    Workdir::new().run("judge usaco --tests . --against true").fails("has no .in files");
    Workdir::new().run("judge usaco --tests gone --validate").fails("cannot read gone: No such");
}

#[cfg(unix)]
#[test]
fn a_solver_may_use_files_and_relative_paths_and_starts_afresh_for_each_test() {
    let folder = Workdir::new();
    folder.write("tests/1.in", "8 8\nD 4\nA 3 A 8 H 1 H 8\n").write("tests/2.in", "1 1\nA 1\n");
    folder.write("here/camelot.in", "mine").write("here/camelot.out", "mine");
    let script = "#!/bin/sh\nmkdir once && cmp - camelot.in || exit 1\necho chatter\n\
                  muster judge usaco camelot.in > camelot.out\n";
    folder.write("solve", script).write("here/solve", script).write("here/bin/solve", script);
    folder.shell("chmod +x solve here/solve here/bin/solve").ok();
    for solver in ["./solve", "sh solve", "bin/solve", "../solve", "cp solve copy && ./copy"] {
        let command = format!("cd here; muster judge usaco --tests ../tests --against '{solver}'");
        assert!(folder.shell(&command).ok().stdout.contains("2 of 2 passed"));
    }
    folder.shell("cd here; muster bench --workload camelot-large --rows 3 --versus ./solve").ok();
    assert_eq!(folder.list("here"), ["bin", "camelot.in", "camelot.out", "solve"]);
    assert_eq!([folder.read("here/camelot.in"), folder.read("here/camelot.out")], ["mine"; 2]);

    let endless = "muster judge usaco --tests tests --against 'yes > camelot.out'";
    assert!(folder.shell(endless).exits(1).stdout.contains("output limit exceeded"));
}

#[cfg(unix)]
#[test]
fn tests_are_found_in_subfolders_and_a_wrong_answer_comes_with_its_drawing() {
    let folder = Workdir::new();
    let goal = "0 1 1 2 2 2 3 3 3 3 4 4 4 4 4 5 5 5 5 5 5\n";
    for name in ["secret/10.in", "secret/9.in", "sample/1.in"] {
        folder.write(&format!("data/{name}"), format!("1\n{goal}"));
    }
    folder.write("data/.old/1.in", "junk").write("data/._1.in", "junk");
    folder.write("data/secret/it's mine/1.in", format!("2\n{goal}{TRIANGLE}"));
    folder.shell("ln -s .. data/secret/up; ln -s gone data/broken").ok();
    let solver = "muster judge hdu6171 | tr 3 4";
    let run =
        folder.shell(&format!("cd data; muster judge hdu6171 --tests . --against '{solver}'"));
    let lines: Vec<_> = run.stdout.lines().collect();
    let names = lines.iter().map(|line| line.split("  ").next().unwrap());
    assert_eq!(
        Vec::from_iter(names.take(4)),
        ["sample/1.in", "secret/9.in", "secret/10.in", "secret/it's mine/1.in"],
        "{run:?}"
    );
    let (_, show) = lines[4].split_once(": ").unwrap();
    let drawing = folder.shell(&format!("cd data; {show}")).ok().stdout;
    assert!(drawing.starts_with(&format!("{NEAR}: 3 moves")), "{drawing}");
}

/// The solver's child holds a pipe open, so the pipe ends only once that child has been killed.
#[cfg(unix)]
#[test]
fn nothing_that_a_solver_started_outlives_muster() {
    let folder = Workdir::new();
    folder.write("1.in", "E5\n").shell("mkfifo alive").ok();
    let mut command = folder.command("judge poj1178 --tests . --time-limit 999 --against");
    let mut muster = command.arg("sleep 999 >alive & wait").spawn().unwrap();
    let mut alive = std::fs::File::open(folder.path("alive")).unwrap();
    folder.shell(&format!("kill {}", muster.id())).ok();
    assert!(!muster.wait().unwrap().success());
    assert_eq!(std::io::Read::read(&mut alive, &mut [0]).unwrap(), 0);
}
