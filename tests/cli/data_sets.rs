//! Many inputs, folders and parts.

use crate::workdir::*;

fn with_files(files: &[(&str, &str)]) -> Workdir {
    let folder = Workdir::new();
    for (name, contents) in files {
        folder.write(name, contents);
    }
    folder
}

/// The files in a folder, in order, less all headers but the first.
fn joined(folder: &Workdir, name: &str) -> String {
    let parts = folder.list(name).into_iter().filter(|file| !file.starts_with(['.', '_']));
    let parts = parts.map(|file| folder.read(&format!("{name}/{file}")));
    parts.reduce(|whole, part| whole + part.split_once('\n').unwrap().1).unwrap()
}

#[test]
fn files_and_folders_in_mixed_formats_become_one_table() {
    let folder = with_files(&[
        ("in/b/deep.jsonl", "{\"board\":\"D4A3\",\"id\":2}\n"),
        ("in/a.tsv", "id\tboard\n1\tE5\n"),
        ("in/empty.csv", ""),
        ("in/_SUCCESS", ""),
        ("in/.a.tsv.crc", "?"),
        ("in/notes.txt", "made on Monday\n"),
        ("other.csv", "id,board,note\n4,E5,x\n"),
    ]);
    folder.write("last.gz", gzip(b"board,id\nZ9,3\n"));
    let run = folder.run("solve in last.gz --source-column file --rejects bad.csv").exits(1);
    let run = run.says("passed over 1 file").says("last.gz, line 2");
    assert_eq!(run.column("id"), ["1", "2", "3"]);
    assert_eq!(run.column("moves"), ["0", "2", ""]);
    assert_eq!(run.column("file"), ["in/a.tsv", "in/b/deep.jsonl", "last.gz"]);
    assert_eq!(column(&folder.read("bad.csv"), "file"), ["last.gz"]);
    assert_eq!(folder.run("solve in other.csv").ok().column("note"), ["", "", "x"]);
    folder.run("solve in last.gz -o out.csv --strict").fails("last.gz, line 2");
    assert!(!folder.path("out.csv").exists());
}

#[test]
fn columns_are_joined_by_name_and_a_missing_value_is_null() {
    let folder = with_files(&[
        ("a.csv", "id,board\n1,E5\n"),
        ("b.csv", "Board,note,ID\nE6,\"\",2\n"),
        ("c.jsonl", "{\"board\":\"E7\",\"tags\":[1]}\n"),
        ("bare.txt", "E5\n"),
    ]);
    folder.run("solve a.csv b.csv c.jsonl").ok().prints("id,board,note,tags,moves,status\n1,E5,,,0,solved\n2,E6,\"\",,0,solved\n,E7,,[1],0,solved\n");
    let first = folder.run("solve a.csv b.csv --format jsonl").ok().stdout;
    assert!(first.starts_with(r#"{"id":"1","board":"E5","note":null,"moves":0"#), "{first}");
    folder.run("solve a.csv bare.txt").fails("bare.txt").says("a.csv").prints("");
}

#[test]
fn partition_folders_are_columns_unless_the_output_mirrors_them() {
    let folder = with_files(&[
        ("lr=1/in/size=3x3/tag=a%2Cb%20c/p.csv", "board\nA1B2C3\n"),
        ("lr=1/in/size=8x8/tag=__HIVE_DEFAULT_PARTITION__/p.jsonl", "{\"board\":\"A1B2C3\"}\n"),
        ("lr=1/in/size=8x8/tag=unused/p.csv", "board,tag\nE5,own\n"),
    ]);
    let table = "board,size,tag,moves,status\nA1B2C3,3x3,\"a,b c\",,unsolvable\nA1B2C3,8x8,,3,solved\nE5,8x8,own,0,solved\n";
    folder.run("solve lr=1/in").ok().prints(table);
    let objects = folder.run("solve lr=1/in --format jsonl").ok().stdout;
    assert!(
        objects.contains(r#"{"board":"A1B2C3","size":"8x8","tag":null,"moves":3"#),
        "{objects}"
    );

    folder.run("solve lr=1/in -o all/").ok();
    assert_eq!(
        folder.read("all/size=3x3/tag=a%2Cb%20c/p.csv"),
        "board,moves,status\nA1B2C3,,unsolvable\n"
    );
    folder.run("solve lr=1/in/size=3x3 -o one/").ok();
    let name = "size=3x3/tag=a%2Cb%20c/p.csv";
    assert_eq!(folder.read(&format!("one/{name}")), folder.read(&format!("all/{name}")));
}

#[test]
fn only_what_is_plainly_not_data_is_passed_over() {
    let with = |name: &str, text: &str| {
        with_files(&[("in/day=1/a.csv", "board\nE5\n"), (&format!("in/{name}"), text)])
    };
    for (name, text, cause) in [
        ("_delta_log/0.json", "{}", "Delta"),
        (".hoodie/hoodie.properties", "", "Hudi"),
        ("metadata/v1.metadata.json", "{}", "Iceberg"),
        ("b.orc", "ORC\u{11}\0\0", "ORC"),
        ("b.csv.xz", "?", "b.csv.xz"),
        ("b.parquet", "", "is empty"),
        ("b.csv.bak", "board\nD4A3\n", "extension"),
        ("b.json", "[\"D4A3A8\"]", "JSON array"),
    ] {
        with(name, text).run("solve in").fails(cause).prints("");
    }
    with("_delta_log/0.json", "{}").run("solve in/day=1").fails("Delta");
    for (name, text) in [
        ("run.log.xz", "?"),
        ("notes.md", "D4A3\n"),
        ("settings.json", "{\"a\": 1}"),
        ("x.dat", "hello"),
    ] {
        with(name, text).run("solve in").ok().says("passed over 1 file");
    }
}

#[test]
fn a_folder_gets_a_result_for_each_input() {
    let folder = with_files(&[
        ("in/a.csv", "id,board\n1,E5\n"),
        ("in/empty.csv", ""),
        ("in/x/b.jsonl", &format!("{{\"board\":\"{NEAR}\"}}\n")),
        ("in/out/mine.txt", "keep me"),
    ]);
    for _ in 0..2 {
        folder.run("solve in -o in/out").ok();
        assert_eq!(
            folder.list("in/out"),
            [".muster", "_SUCCESS", "a.csv", "empty.csv", "mine.txt", "x"]
        );
    }
    assert_eq!(folder.read("in/out/empty.csv"), "id,board,moves,status\n");
    assert_eq!(folder.json("in/out/x/b.jsonl")["moves"], 3);

    folder.run("solve in/a.csv -o in/out/ --format tsv --compress zstd --overwrite").ok();
    assert_eq!(folder.list("in/out"), [".muster", "_SUCCESS", "a.tsv.zst", "mine.txt"]);
    folder
        .write("in/out/a.csv", "not Muster's")
        .run("solve in/a.csv -o in/out")
        .fails("a.csv exists");
    folder.write("bad.csv", "\"").run("solve in/a.csv bad.csv -o new/").exits(2);
    assert!(!folder.path("new/_SUCCESS").exists());
    folder.run("solve in/a.csv in/out/a.csv -o both/").fails("a.csv");
}

#[test]
fn parts_are_the_shards_and_the_whole_on_any_number_of_threads() {
    // Quoted cells longer than a chunk, which look like rows, lead each guessed start astray.
    let trap = format!("0,E5,\"\n{}\"\n", "7,A1H8,x\n".repeat(30_000));
    let mut folder = Workdir::new();
    let rows = messy_table(20_000);
    let more = rows.split_once('\n').unwrap().1;
    folder.write("in.csv", format!("{rows}{trap}{more}{trap}{trap}{more}"));
    let whole = folder
        .pipe("solve --quoting csv --rejects whole.csv", folder.bytes("in.csv"))
        .exits(1)
        .stdout;
    for (threads, chunk_bytes) in [(1, 1 << 17), (2, 5000), (7, 40_000)] {
        folder.set("MUSTER_TEST_CHUNK_BYTES", chunk_bytes);
        let solve = format!("solve in.csv --quoting csv --threads {threads} --rejects bad.csv");
        assert!(folder.run(&solve).exits(1).stdout == whole);
        folder.run(&format!("{solve} --parts 5 -o parts")).exits(1);
        assert!(joined(&folder, "parts") == whole);
        assert!(folder.read("bad.csv") == folder.read("whole.csv"));
        for part in 1..=5 {
            let shard = folder.run(&format!("solve in.csv --quoting csv --shard {part}/5")).stdout;
            assert!(folder.read(&format!("parts/part-0000{part}.csv")) == shard);
        }
    }
    folder.run("solve in.csv --quoting csv --parts 2 -o parts").exits(1);
    assert_eq!(folder.list("parts"), [".muster", "_SUCCESS", "part-00001.csv", "part-00002.csv"]);
}

#[test]
fn shards_of_a_folder_take_whole_files_and_the_last_writes_the_mark() {
    let folder = Workdir::new();
    folder.run("generate camelot -n 900 --seed 1 --no-labels --parts 9 -o in").ok();
    for shard in [2, 3, 1] {
        assert!(!folder.path("out/_SUCCESS").exists());
        folder.run(&format!("solve in --shard {shard}/3 -o out/")).ok();
    }
    assert!(folder.path("out/_SUCCESS").exists());
    assert_eq!(joined(&folder, "out"), folder.run("generate camelot -n 900 --seed 1").stdout);
}

#[cfg(unix)]
#[test]
fn thousands_of_files_need_few_descriptors() {
    let folder = Workdir::new();
    std::fs::create_dir(folder.path("in")).unwrap();
    for file in 0..2000 {
        folder.write(&format!("in/{file:04}.csv"), format!("id,board\n{file},D4A3\n"));
    }
    let solve = "muster solve in --threads 2";
    folder
        .shell(&format!(
            "ulimit -n 128; {solve} -o all.csv; {solve} -o each/; {solve} --parts 300 -o parts"
        ))
        .ok();
    assert_eq!(folder.read("all.csv").lines().count(), 2001);
    assert_eq!(joined(&folder, "each"), folder.read("all.csv"));
    assert_eq!(joined(&folder, "parts"), folder.read("all.csv"));
}

#[test]
fn puzzles_may_be_mixed_and_columns_nested() {
    let input = format!("board\nD4A3\n{NEAR}\nE5\n");
    pipe("solve", &input).exits(1).says("--puzzle mixed");
    assert_eq!(pipe("solve --puzzle mixed", &input).ok().column("moves"), ["2", "3", "0"]);

    let nested = r#"{"doc":{"board":"D4A3"},"choices":[{"n":9},{"n":2}]}"#;
    let run = pipe("verify --column doc.board --moves-column choices.1.n --format csv", nested);
    assert_eq!(run.ok().column("verdict"), ["correct"]);
    let exact = r#"{"doc":{"board":"D4A3"},"doc.board":"E5"}"#;
    assert_eq!(pipe("solve --column doc.board --format csv", exact).ok().column("moves"), ["0"]);
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_holds_the_same_rows() {
    let folder = Workdir::new();
    let generate = "generate admiral -n 30000 --seed 1 --unsolvable 0.1 --solution";
    folder.run(&format!("{generate} -o a.parquet")).ok();
    folder.run(&format!("{generate} -o a.csv")).ok();
    folder.run("verify a.parquet -o b.parquet").ok();
    folder.run("verify a.csv -o b.csv").ok();
    let [parquet, csv] =
        ["b.parquet", "b.csv"].map(|name| folder.run(&format!("solve {name} --format csv")).ok());
    for name in ["id", "board", "moves", "solution", "verdict", "input_moves"] {
        assert!(parquet.column(name) == csv.column(name), "{name}");
    }
    let bytes = folder.bytes("a.parquet");
    folder
        .write("cut.parquet", &bytes[..bytes.len() / 2])
        .run("solve cut.parquet")
        .fails("cut.parquet");
}

#[test]
fn line_buffered_answers_each_row_before_the_next_is_sent() {
    use std::io::{BufRead, BufReader, Write};
    let folder = Workdir::new();
    for (command, exchanges) in [
        ("solve", [("D4A3", "D4A3,2,solved"), ("Z9", "Z9,,invalid")]),
        ("solve", [("id,board\n1,E5", "1,E5,0,solved"), ("\"2\n\",D4A3", "\",D4A3,2,solved")]),
        (
            "verify --format jsonl",
            [
                (r#"{"board":"E5","moves":0}"#, "\"correct\""),
                (r#"{"board":"E5","moves":1}"#, "\"wrong\""),
            ],
        ),
    ] {
        let mut child = folder.command(&format!("{command} --line-buffered")).spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for (question, answer) in exchanges {
            writeln!(child.stdin.as_mut().unwrap(), "{question}").unwrap();
            assert!(answers.any(|line| line.unwrap().contains(answer)));
        }
        assert!(matches!(child.wait().unwrap().code(), Some(0 | 1)));
    }
}
