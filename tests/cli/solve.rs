use serde_json::json;

use crate::workdir::*;

#[test]
fn rows_keep_their_order_and_a_bad_board_stops_nothing() {
    pipe("solve", "id,board\n1,D4A3A8H1H8\n2,D4Z9\n3,3x3:A1B2C3\n4,E5\n")
        .exits(1)
        .prints("id,board,moves,status\n1,D4A3A8H1H8,10,solved\n2,D4Z9,,invalid\n3,3x3:A1B2C3,,unsolvable\n4,E5,0,solved\n")
        .says("line 3: Z9 is off the 8x8 board")
        .says("--size")
        .says("4 rows read: 4 written, 0 empty skipped");
}

#[test]
fn admiral_tells_too_difficult_from_unsolvable_without_a_cache() {
    let mut folder = Workdir::new();
    folder.set("MUSTER_CACHE_DIR", "cache");
    let input = format!(
        "board\n{NEAR}\n5/55/544/4443/33322/521105\n0/11/222/3333/54444/455555\n1/10/212/3333/44444/555555\n"
    );
    let run = folder
        .pipe("solve --solution --max-moves 20", &input)
        .exits(1)
        .says("line 5: three 1s, expected two")
        .says("--max-moves none");
    assert_eq!(run.column("status"), ["solved", "too_difficult", "unsolvable", "invalid"]);
    assert_eq!(run.column("solution"), ["DL UL UR", "", "", ""]);
    folder.pipe("solve --max-moves none", format!("{NEAR}\n0/11/222/3333/54444/455555\n")).ok();
    assert_eq!(folder.list("."), [""; 0]);
}

#[test]
fn flags_set_the_size_the_limit_and_the_added_columns() {
    pipe("solve --size 30x26", "K12A1Z30\n8x8:A1B1C3\n")
        .ok()
        .prints("K12A1Z30,18,solved\n8x8:A1B1C3,2,solved\n");
    pipe("solve --max-moves 9 --solution", "D4A3A8H1H8\nA1B1C3\n")
        .ok()
        .prints("D4A3A8H1H8,,too_difficult,\nA1B1C3,2,solved,K:A1-B1 N:C3-B1\n");
    assert_eq!(
        pipe("solve --canonical", "board\nH8G8F6\na1 c3 a2\n").ok().column("canonical"),
        ["A1B1C3"; 2]
    );
    pipe("solve --puzzle admiral", "board\nD4A3\n").exits(1).says("expected a digit");
    pipe("solve --column 2", "D4A3,A1B1C3\n").ok().prints("D4A3,A1B1C3,2,solved\n");
    pipe("solve --column After", "before,after\nD4A3,A1B1C3\n")
        .ok()
        .prints("before,after,moves,status\nD4A3,A1B1C3,2,solved\n");
    pipe("solve", "board,moves,moves_2,status\nE5,,,\n")
        .ok()
        .prints("board,input_moves,moves_2,input_status,moves,status\nE5,,,,0,solved\n");
}

#[test]
fn any_thread_count_chunk_size_and_kernel_give_the_same_bytes() {
    let mut folder = Workdir::new();
    folder.write("in.csv", messy_table(3000));
    for flags in ["", " --solution --canonical"] {
        let solve = |folder: &Workdir, threads| {
            let run = folder
                .run(&format!("solve in.csv --rejects bad.csv --threads {threads}{flags}"))
                .exits(1);
            (run.stdout, folder.read("bad.csv"))
        };
        let expected = solve(&folder, 1);
        assert_eq!(column(&expected.0, "id"), Vec::from_iter((0..3000).map(|id| id.to_string())));
        for ((threads, chunk), kernel) in [(2, 1), (3, 37), (64, 500), (7, 20_000)]
            .into_iter()
            .zip(muster::internals::kernels().into_iter().cycle())
        {
            folder.set("MUSTER_TEST_CHUNK_BYTES", chunk).set("MUSTER_KERNEL", kernel);
            assert!(
                solve(&folder, threads) == expected,
                "{threads} threads, {chunk} bytes, {kernel}"
            );
        }
    }
    let refusal = format!("this CPU runs only: {}", muster::internals::kernels()[0]);
    folder.set("MUSTER_KERNEL", "mmx").run("solve in.csv").fails(&refusal);
}

#[test]
fn shards_in_order_are_the_whole_run() {
    let folder = Workdir::new();
    folder
        .write("in.csv", messy_table(400))
        .write("in.gz", gzip(&folder.bytes("in.csv")))
        .write("one.csv", "board\nE5");
    for (command, counts) in [
        ("solve in.csv", &[1, 2, 7, 61][..]),
        ("solve in.gz", &[3]),
        ("verify in.csv --moves-column id", &[3]),
        ("solve one.csv", &[5]),
    ] {
        let outputs = |flags: &str| {
            [
                folder.run(&format!("{command} --rejects bad.csv{flags}")).stdout,
                folder.read("bad.csv"),
            ]
        };
        for &count in counts {
            let mut joined = outputs(&format!(" --shard 1/{count}"));
            assert!(count == 1 || joined[0] != outputs("")[0]);
            for shard in 2..=count {
                joined
                    .iter_mut()
                    .zip(outputs(&format!(" --shard {shard}/{count}")))
                    .for_each(|(all, part)| *all += part.split_once('\n').unwrap().1);
            }
            assert!(joined == outputs(""), "{command}, {count} shards");
        }
    }
    pipe("solve --shard 1/2", "E5\n").fails("needs a file");
    run("solve --shard 3/2").fails("I from 1 to N");
}

#[test]
fn rejects_and_summary_account_for_every_row() {
    let folder = Workdir::new();
    let input = "id,board\n1,\"D4\nA3\"\n\n2,D4Z9\n,\n=3,D4,A3\n4,A1B1C3\n";
    let run = folder
        .pipe("solve --rejects bad.csv --summary summary.json --threads 3 --quiet", input)
        .exits(1);
    assert_eq!(
        run.stderr.lines().map(|line| &line[..7]).collect::<Vec<_>>(),
        ["line 5:", "line 7:"]
    );
    assert_eq!(column(&folder.read("bad.csv"), "line"), ["5", "7"]);
    assert_eq!(column(&folder.read("bad.csv"), "record"), ["2,D4Z9", "'=3,D4,A3"]);
    let summary = folder.json("summary.json");
    assert_eq!([&summary["rows"], &summary["skipped"], &summary["threads"]], [4, 2, 3]);
    assert_eq!(
        summary["status"],
        json!({"solved": 2, "too_difficult": 0, "unsolvable": 0, "invalid": 2})
    );
    assert_eq!(summary["moves"], json!({"2": 2}));
}

#[test]
fn only_the_first_few_invalid_rows_are_named_and_no_control_code_gets_out() {
    let run = pipe("solve", format!("board\nE5\n{}", "\x1b[2J\n".repeat(50)))
        .exits(1)
        .says("--rejects")
        .says("\\u{1b}[2J");
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("line ")).count(), 5);
    assert!(!run.stderr.contains(['\x1b', '\r']));
}

#[test]
fn strict_leaves_an_older_output_as_it_was() {
    let folder = Workdir::new();
    folder.write("in.csv", "board\nE5\nD4Z9\n").write("out.csv", "old");
    folder
        .run("solve in.csv -o out.csv --strict --rejects bad.csv")
        .fails("in.csv, line 3: Z9 is off");
    assert_eq!(
        (folder.read("out.csv"), folder.list(".")),
        ("old".into(), vec!["in.csv".to_string(), "out.csv".into()])
    );
}
