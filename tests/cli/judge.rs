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
        folder
            .run(&format!("generate {request} --seed 1 --edge-cases --format {judge} -o tests"))
            .ok();
        assert_eq!(folder.list("tests").len(), 2 * files);
        for number in 1..=files {
            let (input, answer) = (
                folder.read(&format!("tests/{number:02}.in")),
                folder.read(&format!("tests/{number:02}.ans")),
            );
            pipe(&format!("judge {judge}"), &input).ok().prints(&answer);
            let words: Vec<_> = input.split_whitespace().collect();
            let mut squares: Vec<String> = match judge {
                "poj1178" => input
                    .trim()
                    .as_bytes()
                    .chunks(2)
                    .map(|square| String::from_utf8_lossy(square).into())
                    .collect(),
                "usaco" => words[2..].chunks(2).map(<[_]>::concat).collect(),
                _ => Vec::new(),
            };
            squares.sort();
            assert!(
                squares.windows(2).all(|pair| pair[0] != pair[1]) && answer != "impossible\n",
                "{input}"
            );
            assert!(
                judge != "hdu6171"
                    || (answer.lines().count() <= 10
                        && input.lines().count() == 1 + 6 * answer.lines().count())
            );
        }
        folder
            .run(&format!("generate {request} --seed 2 --edge-cases --format {judge} -o tests"))
            .ok();
        folder.run("generate camelot -n 1 --format poj1178 -o tests").fails("holds other files");
        std::fs::remove_dir_all(folder.path("tests")).unwrap();
    }
    run("generate camelot -n 1 --size 9x9 --format poj1178 -o tests").fails("8x8 boards only");
    run("generate camelot -n 1 --size 31x9 --format usaco -o tests").fails("at most 30 rows");
    run("generate camelot -n 1 --format hdu6171 -o tests").fails("a format for admiral");
}
