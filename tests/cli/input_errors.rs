//! Input that is ambiguous, damaged or too large.

use crate::workdir::*;

#[test]
fn what_is_not_a_table_of_boards_is_named_with_its_cure() {
    let cases: [(&[u8], &str); 17] = [
        (
            b"start,goal\nD4A3,A1B1\n",
            "columns 1 (\"start\") and 2 (\"goal\") could both be the board; choose with --column",
        ),
        (b"1,D4,A3,A8\n", "could both be the board"),
        (b"board,Board\nD4A3,A1B1\n", "could both be the board"),
        (b"name,age\nann,7\n", "no column holds boards"),
        (b"ORC\x11\x00\x00", "ORC file"),
        (b"[\"E5\", \"D4A3\"]", "JSON array"),
        (b"PK\x03\x04\x14\x00\x06\x00", "Excel workbook"),
        (b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "save the sheet as CSV"),
        (b"PAR1\x15\x04\x15\x10", "Parquet"),
        (b"[\n  {\"board\": \"E5\"}\n]", "jq -c"),
        (b"{\n  \"board\": \"E5\"\n}\n", "jq -c"),
        (
            b"{\n \"v\": [2],\n \"samples\": [\n  {\"m\": {\"board\": \"E5\"}}\n ]\n}\n",
            "jq -c '.samples[]'",
        ),
        (br#"{"my rows":[{"board":"E5"},{"board":"D4A3"}]}"#, r#"jq -c '."my rows"[]'"#),
        (b"id  board   note\n--  ------  ----\n1   D4A3A8  a, b\n", "sqlite3 -csv"),
        (b"1~D4A3~a,b\n2~A1B1~c,d\n", "\"~\" between the cells; pass that as --delimiter"),
        (b"8 8\nD 4\nA 3 A 8\n", "muster judge usaco"),
        (b"1\n1\n2 0\n2 1 2\n3 3 3 3\n4 4 4 4 4\n5 5 5 5 5 5\n", "muster judge hdu6171"),
    ];
    for (input, message) in cases {
        pipe("solve", input).fails(message).prints("");
    }
    pipe("solve --column nope", "id,board\n1,E5\n").fails("the columns are id, board");
    pipe("solve --column 3", "1,E5\n").fails("no column 3");
    run("solve missing.csv").fails("cannot open missing.csv");
    run("solve .").fails("no data files");
}

#[test]
fn boards_that_a_spreadsheet_has_damaged_are_invalid() {
    pipe("solve", "id,board\n1,1.20212E+20\n")
        .exits(1)
        .says("a spreadsheet has rounded")
        .says("as text");
    pipe("solve", "11222333344444555555\n")
        .exits(1)
        .says("dropped the leading 0")
        .says("with slashes");
    pipe("solve", "K12A1Z30\n").exits(1).says("K12 is off the 8x8 board").says("--size");
}

#[test]
fn a_broken_input_ends_the_run_at_its_place_and_leaves_no_output() {
    let rows = format!("id,board\n{}", "1,E5\n".repeat(60_000));
    let (zipped, packed) = (gzip(rows.as_bytes()), zstd::encode_all(rows.as_bytes(), 0).unwrap());
    let cases = [
        (
            format!("{rows}2,\"E5\n3,E5\n").into_bytes(),
            "line 60002: the quote that opens here is never closed",
        ),
        (
            format!("{rows}2,\"E5\n3,E5\n4,\"E5\"\n").into_bytes(),
            "line 60002: the quote that opens here runs on",
        ),
        (b"1,\"E5\n2,E5\n".into(), "line 1: the quote that opens here is never closed"),
        (zipped[..zipped.len() - 5].into(), "gzip data is truncated"),
        (packed[..packed.len() - 2].into(), "zstd data is truncated"),
        (
            format!("{rows}2,{}\n", "x".repeat(17 << 20)).into_bytes(),
            "line 60002: this record is longer than 16 MiB",
        ),
        (
            b"\xFF\xFEE\x005\x00\n\x00D\x004\x00A".into(),
            "line 2: the UTF-16 text has half a character",
        ),
        (b"\xFF\xFEE\x005\x00,\x00\x3D\xD8".into(), "line 1: the UTF-16 text has half a character"),
        (vec![b'x'; 40 << 20], "line 1: this record is longer than 16 MiB"),
    ];
    let folder = Workdir::new();
    for (input, message) in cases {
        folder.write("in", input).run("solve in -o out.csv").fails(message);
        assert_eq!(folder.list("."), ["in"]);
    }
}

#[test]
fn large_records_and_boards_past_the_limits_keep_their_rows() {
    let long = "x".repeat((16 << 20) - 3);
    assert!(
        pipe("solve", format!("board,note\nE5,{long}\nE5,y\n")).ok().stdout
            == format!("board,note,moves,status\nE5,{long},0,solved\nE5,y,0,solved\n")
    );
    let run =
        pipe("solve", format!("board\n{}\n100x26:A1\n{}\n", "A1".repeat(4098), "A1".repeat(4097)))
            .exits(1);
    assert_eq!(
        run.says("more than 4096 knights").says("99x26").column("status"),
        ["invalid", "invalid", "solved"]
    );
    let wide = pipe("solve", format!("board{}\n{}", ",x".repeat(50_000), "E5\n".repeat(200))).ok();
    assert_eq!(wide.column("moves"), ["0"; 200]);
}

#[test]
fn a_short_row_is_padded_unless_the_file_ends_in_it() {
    for input in ["id,board,note\n1,A1B1,x\n2,D4A3", "1,A1B1,x\n2,D4A3"] {
        pipe("solve", input).exits(1).says("2 of 3 fields and no line end");
    }
    pipe("solve", "id,board,note\n1,A1B1,x\n2,D4A3\n").ok().says("1 short row padded");
    pipe("solve", "id,board,note,n\n1,E5,a\rb,7\n").exits(1).says("line 3").says("other half");
}

#[test]
fn more_columns_than_the_limit_stop_the_run() {
    let keys: String = (0..=100_000).map(|key| format!(",\"k{key}\":1")).collect();
    let wide = format!("{{\"board\":\"E5\"{keys}}}\n");
    for input in [wide.clone(), "{\"board\":\"E5\"}\n".repeat(5000) + &wide] {
        pipe("solve --format jsonl", input).fails("more than 100000 columns or keys");
    }
}
