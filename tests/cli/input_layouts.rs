//! Ordinary files, in all the ways that people save them.

use std::io::Read;

use crate::workdir::*;

const CLEAN: &str = "id,board,note\n001,D4A3A8H1H8,café\n002,E5,x\n";
const SOLVED: &str =
    "id,board,note,moves,status\n001,D4A3A8H1H8,café,10,solved\n002,E5,x,0,solved\n";

#[test]
fn encodings_line_ends_delimiters_and_archives_change_nothing() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let texts = [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replacen('\n', "\r", 1).trim_end().into(),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        format!("sep=;\r\n{}", CLEAN.replace(',', ";")),
        format!("Boards for March,,\n,,\n# by hand, mostly\n{CLEAN}"),
        CLEAN.replace('\n', "\n,,\n \n"),
        CLEAN.replace("é\n", "é,,\n"),
        format!("\"{}\"", CLEAN.trim_end().replace(',', "\";\"").replace('\n', "\"\n\"")),
    ];
    let (first, second) = CLEAN.as_bytes().split_at(20);
    let binaries = [
        utf16(&format!("\u{feff}{}", CLEAN.replace(',', "\t")), u16::to_le_bytes),
        utf16(CLEAN, u16::to_be_bytes),
        [gzip(first), gzip(second)].concat(),
        gzip(&utf16(&format!("\u{feff}{CLEAN}"), u16::to_le_bytes)),
        [first, second].map(|part| zstd::encode_all(part, 0).unwrap()).concat(),
    ];
    let folder = Workdir::new();
    for input in texts.map(String::into_bytes).into_iter().chain(binaries) {
        folder.pipe("solve", &input).ok().prints(SOLVED);
        folder.write("in", &input).run("solve in").ok().prints(SOLVED);
    }
}

#[test]
fn a_record_in_its_own_dialect_keeps_its_quotes() {
    let records = ["\"id\",board,\"note\"", "\"1\",\"E5\",\"a \"\"b\"\", c\"", "2,E5,\"\""];
    let added = [",moves,status\n", ",0,solved\n", ",0,solved\n"];
    let solved: String =
        records.iter().zip(added).map(|(record, added)| format!("{record}{added}")).collect();
    // An empty row takes the chunk to the general splitter.
    for line_break in ["\n", "\r\n", "\n\n"] {
        pipe("solve", records.join(line_break) + line_break).ok().prints(&solved);
    }
}

#[test]
fn headers_columns_and_bare_lists_are_recognised() {
    for (input, output) in [
        (
            "ID, Board\u{a0}\n1, d4 a3\u{a0}\n",
            "ID, Board\u{a0},moves,status\n1, d4 a3\u{a0},2,solved\n",
        ),
        ("id,position\n1,D4A3\n", "id,position,moves,status\n1,D4A3,2,solved\n"),
        ("My boards\n\nid;position\n1;D4,A3\n", "id,position,moves,status\n1,\"D4,A3\",2,solved\n"),
        (",position\n0,D4A3\n", ",position,moves,status\n0,D4A3,2,solved\n"),
        (
            "position,canonical\nD4A3,D4C1\n",
            "position,canonical,moves,status\nD4A3,D4C1,2,solved\n",
        ),
        (
            "id,Board (8x8),2024\n1,D4A3,7\n",
            "id,Board (8x8),2024,moves,status\n1,D4A3,7,2,solved\n",
        ),
        (
            "id,f1,position\n1,,D4A3\n2,,E5\n",
            "id,f1,position,moves,status\n1,,D4A3,2,solved\n2,,E5,0,solved\n",
        ),
        (
            "Board,\nAuthor,Ann\nid,position\n1,D4A3\n",
            "id,position,moves,status\n1,D4A3,2,solved\n",
        ),
        (
            "Exported,2024-01-31\n2024\nid,board\n1,D4A3\n",
            "id,board,moves,status\n1,D4A3,2,solved\n",
        ),
        ("position\nD4,A3\n", "position,moves,status\n\"D4,A3\",2,solved\n"),
        ("position\nD4A3\n", "position,moves,status\nD4A3,2,solved\n"),
        ("7,D4A3,board\n", "7,D4A3,board,2,solved\n"),
        ("# two boards\nD4A3\nE5", "D4A3,2,solved\nE5,0,solved\n"),
        ("D4,A3\nE5\nD4;A3\n,,\n", "\"D4,A3\",2,solved\nE5,0,solved\nD4;A3,2,solved\n"),
        ("board\nD4;A3\n", "board,moves,status\nD4;A3,2,solved\n"),
        (
            "[[1],[2,0],[2,1,2],[3,3,3,3],[4,4,4,4,4],[5,5,5,5,5,5]]\n",
            "\"[[1],[2,0],[2,1,2],[3,3,3,3],[4,4,4,4,4],[5,5,5,5,5,5]]\",3,solved\n",
        ),
        (
            "board\n\"1\n2 0\n2 1 2\n3333 44444 555555\"\n",
            "board,moves,status\n\"1\n2 0\n2 1 2\n3333 44444 555555\",3,solved\n",
        ),
        (
            "id,board,note\n1,E5\n2,E5,a 5\" board\n",
            "id,board,note,moves,status\n1,E5,,0,solved\n2,E5,\"a 5\"\" board\",0,solved\n",
        ),
        (
            "\"id\" \"board\" \"note\"\n\"1\" 7 \"D4 A3\" \"a, \\\"b\\\"\"\n\"2\" NA \"E5\" NA\n",
            ",id,board,note,moves,status\n1,7,D4 A3,\"a, \"\"b\"\"\",2,solved\n2,NA,E5,NA,0,solved\n",
        ),
        ("\"x\"\n\"1\" \"D4A3\"\n", ",x,moves,status\n1,D4A3,2,solved\n"),
        ("\"n\" \"start\"\n7 \"D4A3\"\n", "n,start,moves,status\n7,D4A3,2,solved\n"),
        ("id board\n1 7 D4A3\n", ",id,board,moves,status\n1,7,D4A3,2,solved\n"),
        ("my board\nD4 A3\n", "my board,moves,status\nD4 A3,2,solved\n"),
        ("id,board\n", "id,board,moves,status\n"),
        ("id;position", "id,position,moves,status\n"),
        ("\n\n", ""),
        ("", ""),
    ] {
        pipe("solve", input).ok().prints(output);
    }
}

#[test]
fn a_line_that_might_be_a_row_is_reported_and_never_dropped() {
    for (input, output) in [
        ("D4Z9\nD4A3\n", "D4Z9,,invalid\nD4A3,2,solved\n"),
        ("D4A\nD4A3\n", "D4A,,invalid\nD4A3,2,solved\n"),
        ("N/A\nD4A3\n", "N/A,,invalid\nD4A3,2,solved\n"),
        ("1,oops\n2,D4A3\n", "1,oops,,invalid\n2,D4A3,2,solved\n"),
        ("#1,oops\n#2,D4A3\n", "#1,oops,,invalid\n#2,D4A3,2,solved\n"),
        ("row9,oops\nrow10,D4A3\n", "row9,oops,,invalid\nrow10,D4A3,2,solved\n"),
        ("#N/A\n#REF!\nD4A3\n", "#N/A,,invalid\n#REF!,,invalid\nD4A3,2,solved\n"),
        ("#1a,D4A\n#2b,D4A3\n", "#1a,D4A,,invalid\n#2b,D4A3,2,solved\n"),
        ("x,#VALUE!\n2,D4A3\n", "x,#VALUE!,,invalid\n2,D4A3,2,solved\n"),
        ("1,D4A\nid,board\n3,D4A3\n", "1,D4A,,invalid\nid,board,,invalid\n3,D4A3,2,solved\n"),
        (
            "id,board,,\n1,D4,A3,A8\n2,E5,,\n",
            "id,board,,,moves,status\n1,D4,A3,A8,,invalid\n2,E5,,,0,solved\n",
        ),
        ("1,D4,K12,Z30\n", "1,D4,K12,Z30,,invalid\n"),
        ("ann,\nbob,D4A3\n", "ann,,,invalid\nbob,D4A3,2,solved\n"),
        ("board\noops\nE5\n", "board,moves,status\noops,,invalid\nE5,0,solved\n"),
        ("id,board\n1,D4,A3,A8\n", "id,board,moves,status\n1,\"D4,A3,A8\",,invalid\n"),
        ("1,D4,A3\n2,D4A3\n3,E5\n", "1,\"D4,A3\",,invalid\n2,D4A3,2,solved\n3,E5,0,solved\n"),
    ] {
        pipe("solve", input).exits(1).prints(output).says("line ");
    }
    let late = format!("id,board\n{}2,{NEAR}\n", "1,?\n".repeat(20_000));
    assert!(pipe("solve", late).exits(1).stdout.ends_with(",3,solved\n"));
}

#[test]
fn flags_override_detection_and_what_is_skipped_is_said() {
    pipe("solve", "Boards,,\nid,board,x\n1,E5,\n,,\n")
        .ok()
        .says("skipped the title or comment \"Boards,,\"")
        .says("2 rows read: 1 written, 1 empty");
    pipe("solve", "oops\nE5\n").ok().says("took \"oops\" as the header");
    pipe("solve --no-header", "oops\nE5\n").exits(1).prints("oops,,invalid\nE5,0,solved\n");
    pipe("solve --delimiter :", "id:board\n1:E5\n")
        .ok()
        .prints("id,board,moves,status\n1,E5,0,solved\n");
    pipe("solve --skip-lines 2", "\"D4A3\nA1B1\nboard\nE5\nZ9\n")
        .exits(1)
        .says("skipped the first 2")
        .says("line 5: Z9");
    pipe("solve --skip-lines 0", "# note\nE5\n").exits(1).prints("# note,,invalid\nE5,0,solved\n");
    pipe("solve --skip-lines 9", "E5\n").ok().prints("");
}

#[test]
fn carried_text_stays_as_it_is_unless_a_spreadsheet_would_run_it() {
    let input = b"board,=note\nE5,caf\xE9\nE5,=1+1\nE5,-5\nE5,\"@a,b\"\n";
    assert_eq!(pipe("solve --no-escape-formulas", input).ok().bytes, b"board,=note,moves,status\nE5,caf\xE9,0,solved\nE5,=1+1,0,solved\nE5,-5,0,solved\nE5,\"@a,b\",0,solved\n");
    let cells = [" =A1", "@SUM(1)", "-a|b!c", "+A!B", "-5", "@ann", "a=b (c)", "- milk"];
    let table: String = cells.iter().map(|cell| format!("E5,\"{cell}\"\n")).collect();
    let escaped = pipe("solve", format!("board,n\n{table}"))
        .ok()
        .says("4 formulas escaped with '; --no-escape-formulas")
        .column("n");
    assert_eq!(escaped[..4], ["' =A1", "'@SUM(1)", "'-a|b!c", "'+A!B"]);
    assert_eq!(escaped[4..], cells[4..]);
    assert!(!pipe("solve --format jsonl", format!("board,n\n{table}")).stdout.contains('\''));
    assert_eq!(
        pipe("solve --escape-formulas", input).ok().column("'=note")[1..],
        ["'=1+1", "-5", "'@a,b"]
    );
}

#[test]
fn json_lines_come_in_and_go_out() {
    pipe("solve --format jsonl", b"007,D4Z9,\"caf\xE9\t\"\"\"\n").exits(1).prints(
        "{\"column_1\":\"007\",\"column_2\":\"D4Z9\",\"column_3\":\"café\\t\\\"\",\"moves\":null,\"status\":\"invalid\"}\n",
    );
    pipe("solve --format jsonl", "a,a,,board\n1,2,3,E5\n").ok().prints(
        "{\"a\":\"1\",\"a_2\":\"2\",\"column_3\":\"3\",\"board\":\"E5\",\"moves\":0,\"status\":\"solved\"}\n",
    );
    let objects = "{\"id\": 1.50, \"board\": \"D4\\u00413\", \"tags\": [1, {}]}\n\n{\"board\": \"E5\", \"id\": null}\n{\"board\": \n";
    pipe("solve", objects).exits(1).says("line 4: expected one JSON object").prints(
        "id,board,tags,moves,status\n1.50,D4A3,\"[1, {}]\",2,solved\n,E5,,0,solved\n,\"{\"\"board\"\": \",,,invalid\n",
    );
    let passed = pipe("solve --format jsonl", objects).exits(1).stdout;
    assert!(passed.starts_with("{\"id\": 1.50, \"board\": \"D4\\u00413\", \"tags\": [1, {}],\"moves\":2,\"status\":\"solved\"}\n"));
    assert_eq!(
        passed
            .lines()
            .filter(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
            .count(),
        3
    );

    let late_key =
        format!("{}{{\"board\":\"E5\",\"moves\":7}}\n", "{\"board\":\"E5\"}\n".repeat(9000));
    assert!(
        pipe("solve --format jsonl", &late_key)
            .ok()
            .stdout
            .ends_with("\"input_moves\":7,\"moves\":0,\"status\":\"solved\"}\n")
    );
    pipe("solve", &late_key).fails("line 9001: the key \"moves\"").says("a file");
    let folder = Workdir::new();
    folder.write("in.jsonl", &late_key).write("in.gz", gzip(late_key.as_bytes()));
    for name in ["in.jsonl", "in.gz"] {
        assert_eq!(
            folder.run(&format!("solve {name}")).ok().column("input_moves")[8999..],
            ["", "7"]
        );
    }
}

#[test]
fn the_output_s_name_selects_its_format() {
    let mut folder = Workdir::new();
    folder.set("MUSTER_TEST_CHUNK_BYTES", 10).write("in.csv", CLEAN);
    for output in ["out.tsv.gz", "out.jsonl.zst", "other.tsv --format csv --rejects bad.csv.zst"] {
        folder.run(&format!("solve in.csv -o {output}")).ok();
    }
    let mut table = String::new();
    flate2::read::MultiGzDecoder::new(&folder.bytes("out.tsv.gz")[..])
        .read_to_string(&mut table)
        .unwrap();
    assert_eq!(table, SOLVED.replace(',', "\t"));
    assert_eq!(
        zstd::decode_all(&folder.bytes("out.jsonl.zst")[..]).unwrap(),
        folder.run("solve in.csv --format jsonl").bytes
    );
    assert_eq!(folder.read("other.tsv"), SOLVED);
    assert_eq!(
        zstd::decode_all(&folder.bytes("bad.csv.zst")[..]).unwrap(),
        b"line,reason,record\n"
    );
    for flags in [
        "-o a.xlsx",
        "-o a.json",
        "-o a.csv.xz",
        "-o a.parquet --format csv",
        "--rejects a.jsonl",
        "--summary a.csv",
    ] {
        folder.run(&format!("solve in.csv {flags}")).fails(flags.split(' ').nth(1).unwrap());
    }
    folder.run("solve in.csv -o a.json --format jsonl").ok();
}

#[test]
fn a_size_may_come_from_several_places_and_stays_with_its_row() {
    let nested = r#"{"rows":3,"doc":{"board":"A1B2C3","cols":3}}"#;
    assert_eq!(pipe("solve --format csv", nested).ok().column("status"), ["unsolvable"]);
    pipe("solve", r#"{"board":"A1B2C3","size":{"rows":3,"cols":3}}"#).exits(1).says("--size");

    let folder = Workdir::new();
    folder.write(
        "size=3x3/a.jsonl",
        "{\"board\":\"A1B2C3\"}\n{\"board\":\"A1B2C3\",\"size\":\"4x4\"}\n",
    );
    folder.run("solve size=3x3/a.jsonl -o out.jsonl").ok();
    assert_eq!(folder.run("verify out.jsonl --format csv").ok().column("size"), ["3x3", "4x4"]);
}
