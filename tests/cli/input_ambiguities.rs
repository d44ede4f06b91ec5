//! Files that are easy to misread: each gets its right result, or an error with the cure.

use crate::workdir::*;

#[test]
fn the_quoting_is_the_first_under_which_the_file_is_well_formed() {
    let spark = "note,board\n\"say \\\"hi\\\"\",E5\n\"a, b\",E5\n";
    assert_eq!(pipe("solve", spark).ok().column("note"), ["say \"hi\"", "a, b"]);
    let plain = "note\tboard\n\"hard\" one\tE5\n\"unclosed\tE5\n";
    assert_eq!(pipe("solve", plain).ok().column("note"), ["\"hard\" one", "\"unclosed"]);
    let titled = "\"My\" boards\nnote,board\n\"a, b\",E5\n";
    assert_eq!(pipe("solve", titled).ok().column("note"), ["a, b"]);
    // The first row's quotes enclose a cell, so they cannot be plain text in the second.
    let mixed = pipe("solve", "note,board\n\"a, b\",E5\n\"c\" d,E5\n").fails("line 3");
    assert!(!mixed.says("--quoting csv").stderr.contains("--quoting none"));
    // Nor may one bad quote make text of the quotes around a good cell, wherever that is.
    pipe("solve", "board,note\nE5,\"ok\"\nE5,\"cut").fails("line 3").says("--quoting none");
    let late = format!("{plain}{}\"ok\"\tE5\n", "x\tE5\n".repeat(20_000));
    pipe("solve", &late).fails("line 20004").says("--quoting none");
    assert_eq!(pipe("solve --quoting none", &late).ok().column("note")[20_002], "\"ok\"");

    let two_lines = "id,board,note\n1,E5,\"5 wide\n2,D4A3,6\"\n";
    pipe("solve", two_lines).fails("line 2");
    assert_eq!(pipe("solve", format!("{two_lines}3,E5,\"a,b\"\n")).ok().column("id"), ["1", "3"]);

    let inches = "note\tboard\n\"5 wide\tE5\nplain\tD4A3\n6\"\tA1\n";
    pipe("solve", inches).fails("line 2").says("--quoting none");
    assert_eq!(pipe("solve --quoting csv", inches).ok().column("moves"), ["0"]);
    assert_eq!(
        pipe("solve --quoting none", inches).ok().column("note"),
        ["\"5 wide", "plain", "6\""]
    );
}

#[test]
fn a_later_quote_that_does_not_fit_stops_the_run_at_its_line() {
    let folder = Workdir::new();
    let rows = "x,E5\n".repeat(100_000);
    folder.write("in.csv", format!("note,board\n{rows}\"a\"b,E5\n{rows}\"a\"b,E5\n"));
    for output in ["-o out.csv", "--parts 3 -o parts"] {
        folder.run(&format!("solve in.csv {output}")).fails("in.csv, line 100002");
        assert_eq!(folder.list("."), ["in.csv"]);
    }
    assert_eq!(folder.run("solve in.csv --quoting csv").ok().column("note")[100_000], "ab");
}

#[test]
fn a_column_that_is_in_the_way_is_renamed() {
    let solved_twice = pipe("solve", "board,Moves,status,input_status\nD4A3,9,x,y\n").ok();
    solved_twice.prints(
        "board,input_Moves,input_status_2,input_status,moves,status\nD4A3,9,x,y,2,solved\n",
    );
    pipe("solve --format jsonl", "{\"moves\": [9], \"board\": \"D4A3\"}\n")
        .ok()
        .prints("{\"input_moves\": [9], \"board\": \"D4A3\",\"moves\":2,\"status\":\"solved\"}\n");
    pipe("solve --source-column Status", "E5\n").fails("--source-column");
}

#[test]
fn ordinary_files_get_their_right_results() {
    let spaced = "1 2 0 2 1 2 3 3 3 3 4 4 4 4 4 5 5 5 5 5 5";
    for (input, output) in [
        ("a,b,board\n\"\",,E5\n", "a,b,board,moves,status\n\"\",,E5,0,solved\n"),
        ("f1,c2,board\n0.5,1,E5\n", "f1,c2,board,moves,status\n0.5,1,E5,0,solved\n"),
        ("f1,board\n", "f1,board,moves,status\n"),
        (
            "\u{feff}id,board\n1,E5\n\u{feff}id,board\n2,A1\nid,board\n",
            "id,board,moves,status\n1,E5,0,solved\n2,A1,0,solved\n",
        ),
        ("\"\",\"board\"\n\"1\",\"E5\"\n", "\"\",\"board\",moves,status\n\"1\",\"E5\",0,solved\n"),
        (&format!("{spaced}\n{spaced}\n"), &format!("{spaced},3,solved\n").repeat(2)),
    ] {
        pipe("solve", input).ok().prints(output);
    }
    pipe("solve", "board\nE5\nboard\nA1\n").ok().says("1 repeated header");
    assert_eq!(pipe("solve", "board\tn\n1\tE5\t7\n2\tD4A3\t8\n").ok().column("moves"), ["0", "2"]);
    assert_eq!(pipe("verify", "# board,moves\nD4A3,2.0e+00\n").ok().column("verdict"), ["correct"]);

    let python = "{\"board\": \"E5\", \"loss\": NaN, \"best\": [-Infinity, Infinity]";
    let run = pipe("solve --format jsonl", format!("{python}}}\n")).ok();
    assert!(run.stdout.starts_with(python), "{}", run.stdout);
    let run = pipe("solve --format jsonl", b"board,price\nE5,\x805 caf\xe9\n").ok();
    assert!(run.stdout.contains("\"€5 café\""), "{}", run.stdout);
}

#[test]
fn archives_that_other_tools_write_are_read_or_named() {
    let table = b"board\nE5\n";
    let padded = [gzip(table), vec![0; 700]].concat();
    let mut long = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long.window_log(30).unwrap();
    std::io::Write::write_all(&mut long, table).unwrap();
    for archive in [padded, long.finish().unwrap()] {
        pipe("solve", archive).ok().prints("board,moves,status\nE5,0,solved\n");
    }
    let mut tar = vec![0; 1024];
    tar[..6].copy_from_slice(b"in.csv");
    tar[257..262].copy_from_slice(b"ustar");
    pipe("solve", gzip(&tar)).fails("tar archive");
    pipe("solve", "id, board\n1, \"D4,A3\"\n").says("space before");
}

#[test]
fn sizes_come_from_their_columns_or_the_run_stops() {
    let input = "Size,board\n3x3,A1B2C3\n,A1B2C3\n3x3,8x8:A1B2C3\n3by3,A1\n";
    let sized = ["unsolvable", "solved", "solved", "invalid"];
    assert_eq!(pipe("solve", input).exits(1).column("status"), sized);
    assert_eq!(pipe("solve --size 8x8", input).ok().column("status"), ["solved"; 4]);
    let renamed = input.replace("Size", "grid");
    pipe("solve", &renamed).fails("column 1 (\"grid\")").says("--size-column 1");
    assert_eq!(pipe("solve --size-column grid", &renamed).exits(1).column("status"), sized);

    let sides = pipe("solve", "board,rows,cols\nA1B2C3,3.0,3.0\nA1B2C3,,\nA1C4,4,3\nA1,3,\n");
    assert_eq!(sides.exits(1).column("status"), ["unsolvable", "solved", "solved", "invalid"]);
    for unrelated in [
        "board,size\nA1B2C3,1024\n",
        "board,grid\n8x8:A1B2C3,3x3\n",
        &format!("board,size\n{NEAR},3x3\n"),
    ] {
        assert_eq!(pipe("solve", unrelated).ok().column("status"), ["solved"]);
    }
}

#[test]
fn a_size_under_another_name_is_noticed_wherever_it_falls_in_a_vector() {
    for size in ["3x3", "3 × 3"] {
        for length in 48..60 {
            let input = format!("note,board,grid\n{},A1B2,{size}\n", "a".repeat(length));
            pipe("solve", input).fails("line 2: column 3");
        }
    }
    pipe("solve", r#"{"board":"A1B2","grid":"3\u00d73"}"#).fails("--size-column");
}

#[test]
fn a_board_is_found_in_nested_data() {
    let moves = |row: &str| pipe("solve", row).ok().column("moves");
    for (row, expected) in [
        (r#"{"id":1,"meta":{"task":{"board":"D4A3A8"}}}"#, "4"),
        (r#"{"reward_model":{"style":"rule","ground_truth":"D4A3A8"}}"#, "4"),
        (r#"{"start":"D4A3A8","parent":{"board":"A1B1"}}"#, "4"),
        (r#"{"id":"a1","doc":{"goal":"A1B1","Board":"D4A3A8"}}"#, "4"),
        (r#"{"doc":{"board":"D4A3A8"},"canonical":"A1B1"}"#, "4"),
        (r#"{"doc":{"grid":[[1],[2,0],[2,1,2],[3,3,3,3],[4,4,4,4,4],[5,5,5,5,5,5]]}}"#, "3"),
        (r#"{"board":{"squares":"D4A3A8"}}"#, "4"),
        (r#"{"size":"8x8","doc":{"board":"A1B2C3","rows":3,"cols":3}}"#, ""),
        (r#"{"size":"3x3","doc":{"board":"A1B2C3","size":null}}"#, ""),
        ("id,doc\n1,\"{\"\"board\"\": \"\"D4A3A8\"\"}\"\n", "4"),
    ] {
        assert_eq!(moves(row), [expected], "{row}");
    }
    pipe("solve", r#"{"a":{"x":"A1B1"},"b":{"y":"D4A3"}}"#).fails("a.x and b.y");
    pipe("solve", r#"{"id":"a1","task":{"start":"D4A3"}}"#).fails("task.start");
    pipe("solve", r#"{"id":"a1","doc":{"board":"oops"}}"#).exits(1).says("\"oops\"");
    let other_name = r#"{"doc":{"board":"A1B2C3","grid":"3x3"}}"#;
    pipe("solve", other_name).fails("doc.grid").says("--size-column");
    assert_eq!(
        pipe("solve --size-column doc.grid", other_name).ok().column("status"),
        ["unsolvable"]
    );
}

#[test]
fn a_late_key_means_what_it_would_in_the_first_row() {
    let folder = Workdir::new();
    let solve = |last: &str| {
        folder.write("in.jsonl", "{\"start\":\"E5\"}\n".repeat(9000) + last);
        ["csv", "jsonl"].map(|format| folder.run(&format!("solve in.jsonl --format {format}")))
    };
    for run in solve(r#"{"start":"A1B2C3","rows":3,"\u0063ols":3}"#) {
        assert!(run.ok().stdout.contains("unsolvable"));
    }
    for run in solve(r#"{"start":"E5","n":1,"n":2}"#) {
        run.exits(1).says("line 9001: the key \"n\" comes twice");
    }
    for (last, cure) in [
        (r#"{"start":"E5","board":"D4A3"}"#, "--column"),
        (r#"{"start":"E5","other":"D4A3"}"#, "--column"),
        (r#"{"start":"A1B2C3","grid":"3x3"}"#, "--size-column"),
    ] {
        for run in solve(last) {
            run.fails("line 9001").says(cure);
        }
    }
}

#[test]
fn a_folder_gives_its_value_to_the_objects_that_lack_its_key() {
    let folder = Workdir::new();
    let (own, bare) = ("{\"board\":\"A1B2C3\",\"size\":\"8x8\"}\n", "{\"board\":\"A1B2C3\"}\n");
    for rows in [own.to_string() + &bare.repeat(5000), bare.repeat(5000) + own] {
        folder.write("in/size=3x3/a.jsonl", rows);
        for format in ["csv", "jsonl"] {
            let output = folder.run(&format!("solve in --format {format}")).ok().stdout;
            assert_eq!(output.matches("unsolvable").count(), 5000);
            let solved = output.lines().find(|line| line.contains("solved")).unwrap();
            assert!(solved.contains("8x8") && !solved.contains("3x3"), "{solved}");
        }
    }
}

#[test]
fn a_flag_may_name_a_late_key() {
    let folder = Workdir::new();
    let last = r#"{"board":"A1B2C3","grid":"3x3"}"#;
    folder.write("in.jsonl", "{\"board\":\"E5\"}\n".repeat(9000) + last);
    let run = folder.run("solve in.jsonl --size-column grid --format jsonl").ok();
    assert!(run.stdout.ends_with("\"unsolvable\"}\n"));
}

#[test]
fn a_missing_answer_is_no_claim() {
    for missing in ["NA", "NULL", "\\N", "nan", "None"] {
        let run = pipe(
            "verify",
            format!(
                "board,moves,solution\nE5,{missing},{missing}\nE5,{missing},\nD4A3,2,{missing}\n"
            ),
        );
        assert_eq!(
            run.exits(1).column("verdict"),
            ["unreadable", "correct", "unreadable"],
            "{missing}"
        );
    }
    let lines = "{\"board\":\"E5\",\"solution\":null}\n{\"board\":\"E5\"}\n{\"board\":\"E5\",\"solution\":\"\"}\n";
    assert_eq!(pipe("verify --format csv", lines).exits(1).column("reward"), ["0", "0", "1"]);
}
