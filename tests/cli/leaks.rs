//! No test board or position is in training: after `generate`, after `--extends` and after `steps`.
//! The solutions are replayed by the rules below, which share no code with the program.

use std::collections::{BTreeMap, HashSet};

use crate::workdir::*;

/// One spelling for each symmetry class of the positions along a solution, from the board on.
fn replay(board: &str, solution: &str) -> Vec<String> {
    if board.contains('/') {
        replay_admiral(board, solution)
    } else {
        replay_camelot(board, solution)
    }
}

fn replay_admiral(board: &str, solution: &str) -> Vec<String> {
    let mut rows: Vec<Vec<char>> = board.split('/').map(|row| row.chars().collect()).collect();
    let class = |rows: &[Vec<char>]| {
        let mirrored: String = rows.iter().flat_map(|row| row.iter().rev()).collect();
        mirrored.min(rows.iter().flatten().collect())
    };
    let mut classes = vec![class(&rows)];
    for step in solution.split_whitespace() {
        let row = rows.iter().position(|row| row.contains(&'0')).unwrap();
        let column = rows[row].iter().position(|&ship| ship == '0').unwrap();
        let (to_row, to_column) = match step {
            "UL" => (row - 1, column - 1),
            "UR" => (row - 1, column),
            "DL" => (row + 1, column),
            _ => (row + 1, column + 1),
        };
        rows[row][column] = std::mem::replace(&mut rows[to_row][to_column], '0');
        classes.push(class(&rows));
    }
    classes
}

/// For square boards of up to nine rows, with a king on foot.
fn replay_camelot(board: &str, solution: &str) -> Vec<String> {
    let (size, squares) = board.split_once(':').unwrap_or(("8x8", board));
    let last = size.as_bytes()[0] - b'1';
    let square = |text: &[u8]| (text[0] - b'A', text[1] - b'1');
    let mut pieces: Vec<_> = squares.as_bytes().chunks(2).map(square).collect();
    let class = |pieces: &[(u8, u8)], is_mounted: bool| {
        let image = |symmetry: u8| {
            let flip = |bit: u8, line: u8| if symmetry & bit == 0 { line } else { last - line };
            let turn = |&(x, y): &(u8, u8)| if symmetry & 4 == 0 { (x, y) } else { (y, x) };
            let mut image: Vec<_> =
                pieces.iter().map(turn).map(|(x, y)| (flip(1, x), flip(2, y))).collect();
            image[1..].sort();
            image
        };
        format!("{size} {is_mounted} {:?}", (0..8).map(image).min())
    };
    let (mut classes, mut is_mounted) = (vec![class(&pieces, false)], false);
    for step in solution.split_whitespace() {
        let (piece, squares) = step.split_once(':').unwrap();
        let (from, to) = (square(squares.as_bytes()), square(&squares.as_bytes()[3..]));
        if piece.contains('N') {
            *pieces[1..].iter_mut().find(|knight| **knight == from).unwrap() = to;
        }
        if piece.contains('K') {
            pieces[0] = to;
        }
        is_mounted |= piece == "KN";
        classes.push(class(&pieces, is_mounted));
    }
    classes
}

/// The boards of some files, each with the classes along its printed solution.
fn walks(folder: &Workdir, files: &str) -> Vec<(String, Vec<String>)> {
    let solved = folder.run(&format!("solve {files} --solution --format csv")).ok();
    let rows = solved.column("board").into_iter().zip(solved.column("solution"));
    rows.map(|(board, solution)| (board.clone(), replay(&board, &solution))).collect()
}

/// How many boards lie on solutions of earlier splits. It fails if a board is there twice.
fn overlaps(folder: &Workdir, splits: &[&str]) -> usize {
    let (mut boards, mut seen, mut count) = (HashSet::new(), HashSet::new(), 0);
    for files in splits {
        let walks = walks(folder, files);
        assert!(!walks.is_empty(), "{files}");
        assert!(walks.iter().all(|(_, walk)| boards.insert(walk[0].clone())), "{files}");
        count += walks.iter().filter(|(_, walk)| seen.contains(&walk[0])).count();
        seen.extend(walks.into_iter().flat_map(|(_, walk)| walk));
    }
    count
}

const SHARES: &str = "--split train=0.7,validation=0.15,test=0.15";
const REQUESTS: [&str; 3] = [
    "admiral -n 600 --moves 10..14 --unsolvable 0.05",
    "camelot -n 1500 --knights 2",
    "camelot -n 600 --size 5x5 --knights 2..3",
];

#[test]
fn a_default_corpus_and_a_chain_of_extensions_have_no_repeat_and_no_overlap() {
    for request in REQUESTS {
        let folder = Workdir::new();
        let generate =
            |flags: &str| folder.run(&format!("generate {request} --seed 1 {flags}")).ok();
        let splits = |folders: &[&str]| {
            let files = |split| folders.iter().map(move |folder| format!("{folder}/{split}.csv"));
            ["train", "validation", "test"].map(|split| Vec::from_iter(files(split)).join(" "))
        };
        let count = |folders: &[&str]| {
            overlaps(&folder, &splits(folders).each_ref().map(|files| &files[..]))
        };
        generate(&format!("{SHARES} --overlap -o leaky"));
        generate(&format!("{SHARES} --no-labels -o a"));
        assert!(count(&["leaky"]) > 5 && count(&["a"]) == 0, "{request}");

        generate(&format!("{SHARES} --extends a --overlap -o careless"));
        generate(&format!("{SHARES} --extends a -o b"));
        generate("--extends b --split test=0.3,validation=0.2,train=0.5 -o c --threads 3");
        assert!(count(&["a", "careless"]) > 5 && count(&["a", "b", "c"]) == 0, "{request}");
        let manifest = folder.json("c/manifest.json");
        assert_eq!(
            Vec::from_iter(manifest["splits"].as_object().unwrap().keys()),
            ["train", "validation", "test"]
        );

        // A corpus is found by its hash, also after it has been renamed.
        std::fs::rename(folder.path("a"), folder.path("first")).unwrap();
        generate("--extends c --split hard -o d");
        let [train, validation, test] = splits(&["first", "b", "c"]);
        assert_eq!(overlaps(&folder, &[&train, &validation, &test, "d/hard.csv"]), 0);
    }
}

#[test]
fn a_corpus_in_any_format_can_be_extended() {
    let folder = Workdir::new();
    let request = "generate camelot -n 9000 --knights 3 --prompt --seed 1";
    let mut forms =
        vec!["--format csv", "--format jsonl --compress zstd", "--format tsv --parts 3"];
    forms.extend(cfg!(feature = "parquet").then_some("--format parquet --parts 2"));
    let extend = |form: &&str| {
        folder.run(&format!("{request} --split train=0.9,test=0.1 {form} -o a")).ok();
        folder.run("generate camelot -n 300 --knights 3 --seed 1 --extends a -o b").ok();
        assert_eq!(folder.visible("b"), ["README.md", "manifest.json", "train.csv"]);
        folder.read("b/train.csv")
    };
    assert_eq!(forms.iter().map(extend).collect::<HashSet<_>>().len(), 1);
}

/// Copies a corpus from `tests/stored`.
fn copy_stored(folder: &Workdir, stored: &str, name: &str) {
    let stored = format!("{}/tests/stored/{stored}", env!("CARGO_MANIFEST_DIR"));
    for file in std::fs::read_dir(stored).unwrap().map(Result::unwrap) {
        let path = format!("{name}/{}", file.file_name().display());
        folder.write(&path, std::fs::read(file.path()).unwrap());
    }
}

#[test]
fn a_corpus_of_the_first_release_can_be_extended() {
    let folder = Workdir::new();
    copy_stored(&folder, "manifest-1-folders/corpus", "old");
    folder.run("generate admiral -n 500 --seed 1 --extends old -o new").ok();
    folder.run("generate admiral -n 50 --moves 21..23 --split hard --extends new -o hard").ok();
    let splits = ["old/train.csv new/train.csv", "old/test.csv", "hard/hard.csv"];
    assert_eq!(overlaps(&folder, &splits), 0);
}

#[test]
fn a_chain_of_version_0_2_can_be_extended_and_stepped() {
    let folder = Workdir::new();
    copy_stored(&folder, "corpus-0.2/first", "first");
    copy_stored(&folder, "corpus-0.2/second", "second");
    let old_train = "first/train.jsonl second/train-00001.csv second/train-00002.csv";
    let test = "first/test.jsonl second/test-00001.csv second/test-00002.csv";
    // They name `test` first, and still the new rows are for training.
    folder.run("generate admiral -n 2000 --moves 12..16 --seed 3 --extends second -o third").ok();
    assert_eq!(folder.json("third/manifest.json")["shares"], "train=0.7,test=0.3");
    assert_eq!(overlaps(&folder, &["third/train.csv", test]), 0);

    folder.run("steps first second third -o policy/").ok();
    let (expected, _) = expected_steps(&folder, &[&format!("{old_train} third/train.csv"), test]);
    let results = "policy/test.jsonl policy/second/test-00001.jsonl policy/second/test-00002.jsonl";
    let found = folder.run(&format!("solve {results} --column board --format csv")).ok();
    assert!(steps_in(&found.stdout) == expected[1] && !expected[1].is_empty());
}

#[test]
fn a_test_set_that_is_made_first_stays_off_the_training_solutions() {
    let folder = Workdir::new();
    folder.run("generate admiral -n 200 --moves 8..12 --seed 1 --split test -o a").ok();
    let train = "generate admiral -n 1000 --moves 13..20 --seed 2 --split train --extends a";
    folder.run(&format!("{train} -o b")).ok().says("drawn for train gave way");
    folder.run(&format!("{train} --overlap -o leaky")).ok();
    assert_eq!(overlaps(&folder, &["b/train.csv", "a/test.csv"]), 0);
    assert!(overlaps(&folder, &["leaky/train.csv", "a/test.csv"]) > 20);

    let note = "lay on solutions of the earlier corpus and gave way";
    folder
        .run("generate admiral -n 99 --moves 8..12 --seed 3 --split new --extends b -o c")
        .ok()
        .says(note);
    let card = folder.read("c/README.md");
    assert!(card.contains(note) && !card.contains("as requested"));
    assert_eq!(overlaps(&folder, &["b/train.csv", "a/test.csv", "c/new.csv"]), 0);
}

/// No drawn board has two pieces on a square, but an edge case may.
#[test]
fn a_held_out_board_whose_pieces_share_a_square_is_avoided_too() {
    let folder = Workdir::new();
    let request = "generate camelot -n 50 --knights 3 --seed 1";
    let positions = folder.pipe("steps", folder.run(request).ok().stdout).ok().column("position");
    let shared = positions.iter().find(|board| board.len() == 8 && board[2..4] == board[4..6]);
    let test = format!("board\n{}\n", shared.unwrap());
    folder.run("generate camelot -n 1 --split test -o a").ok();
    let mut manifest = folder.json("a/manifest.json");
    manifest["splits"]["test"]["sha256"] = sha256(test.as_bytes()).into();
    folder.write("a/test.csv", test).write("a/manifest.json", manifest.to_string());

    let train = format!("{request} --split train --extends a -o b");
    folder.run(&train).ok().says("1 board drawn for train gave way");
    assert_eq!(overlaps(&folder, &["b/train.csv", "a/test.csv"]), 0);
}

#[test]
fn an_extension_that_cannot_be_kept_apart_stops() {
    let folder = Workdir::new();
    let generate = |flags: &str| folder.run(&format!("generate admiral --seed 1 {flags}"));
    generate("-n 25 --moves 0..5 --split test -o some").ok();
    generate("-n 30 --moves 0..5 --split train --extends some --overlap -o all").ok();
    generate("-n 5 --moves 0..5 --extends all -o new").fails("only 0 are left");
    generate("-n 20 --moves 8..9 --split hard=1 --extends all -o new")
        .ok()
        .says("overlaps in itself");
    // Every solution ends with the one board of one move.
    generate("-n 1 --moves 1 --split train=0,test=1 -o last").ok();
    generate("-n 5 --split train=1 --extends last -o new")
        .fails("train lacks 5")
        .says("so near the goal that 5 of the first 5 solutions pass through them");

    generate("-n 5 --extends all -o all").fails("is being extended");
    generate("-n 5 --extends new -o all").fails("is being extended");
    generate("-n 5 --extends . -o x").fails("is no corpus");
    generate("-n 5 --extends all --format hdu6171 -o x").fails("only a folder of splits");
    folder.run("generate camelot -n 5 --extends all -o x").fails("has boards of admiral");
    folder.write("some/test.csv", folder.read("some/test.csv") + "\n");
    generate("-n 5 --extends new -o x").fails("test.csv has been changed");
    std::fs::remove_dir_all(folder.path("all")).unwrap();
    generate("-n 5 --extends new -o x").fails("extends the corpus all, which is gone");
    folder.run("steps new").fails("or pass --overlap");
    folder.write("last/manifest.json", &folder.bytes("last/manifest.json")[..90]);
    folder.run("steps last").fails("manifest.json is damaged");
    assert!(!folder.path("x").exists());
}

/// The board and the step of each row that `steps` should write, and how many it should leave out.
fn expected_steps(folder: &Workdir, splits: &[&str]) -> (Vec<Vec<(String, usize)>>, usize) {
    let (mut seen, mut left_out) = (HashSet::new(), 0);
    let rows = |files: &&str| {
        let (walks, mut rows) = (walks(folder, files), Vec::new());
        for (board, walk) in &walks {
            let kept = (0..walk.len()).filter(|&step| !seen.contains(&walk[step]));
            rows.extend(kept.map(|step| (board.clone(), step)));
            left_out += walk.iter().filter(|&class| seen.contains(class)).count();
        }
        seen.extend(walks.into_iter().flat_map(|(_, walk)| walk));
        rows
    };
    (splits.iter().map(rows).collect(), left_out)
}

fn steps_in(table: &str) -> Vec<(String, usize)> {
    let steps = column(table, "step").into_iter().map(|step| step.parse().unwrap_or(0));
    column(table, "board").into_iter().zip(steps).collect()
}

#[test]
fn steps_leave_out_just_the_positions_of_earlier_splits_into_any_output() {
    for request in REQUESTS {
        let folder = Workdir::new();
        folder.run(&format!("generate {request} --seed 1 {SHARES} -o corpus")).ok();
        let names = ["train", "validation", "test"];
        let (expected, left_out) = expected_steps(
            &folder,
            &["corpus/train.csv", "corpus/validation.csv", "corpus/test.csv"],
        );
        assert!(left_out > 100 && expected.iter().all(|rows| !rows.is_empty()));

        folder
            .run("steps corpus -o mirror/ --summary summary.json")
            .ok()
            .says(" positions left out");
        let summary = folder.json("summary.json");
        assert_eq!(summary["left_out_positions"], left_out);
        assert_eq!(summary["rows"], expected.concat().len());
        let mirror = folder.contents("mirror");
        for (name, expected) in names.iter().zip(&expected) {
            assert!(steps_in(&mirror[&format!("{name}.csv")]) == *expected, "{request}: {name}");
        }
        folder.run("steps corpus/test.csv").ok().prints(&mirror["test.csv"]);
        let all = folder.run("steps corpus --overlap").ok().stdout;
        assert_eq!(all.lines().count(), 1 + expected.concat().len() + left_out);

        let rows = |tables: BTreeMap<String, String>| -> Vec<String> {
            let tables = tables.iter().filter(|(name, _)| name.ends_with(".csv"));
            tables.flat_map(|(_, table)| table.lines().skip(1).map(String::from)).collect()
        };
        let whole = folder.run("steps corpus --threads 1").ok().stdout;
        assert!(whole.lines().skip(1).eq(rows(mirror.clone())));
        assert!(mirror["README.md"].contains("Later splits lack the positions near the goal"));
        folder.run("steps corpus --parts 3 --threads 5 -o parts").ok();
        for shard in 1..=3 {
            folder.run(&format!("steps corpus --shard {shard}/3 -o shards/")).ok();
            folder.run(&format!("steps corpus --shard {shard}/3 --parts 2 -o shard-parts")).ok();
        }
        assert!(folder.contents("shards") == mirror);
        for parts in ["parts", "shard-parts"] {
            assert!(rows(folder.contents(parts)) == rows(mirror.clone()), "{parts}");
        }
    }
}

#[test]
fn steps_count_a_skipped_split_and_notice_a_changed_one() {
    let folder = Workdir::new();
    folder
        .run("generate admiral -n 300 --moves 9..12 --seed 1 --split train=0.8,test=0.2 -o corpus")
        .ok();
    let check = |skipped: u64| {
        folder.run("steps corpus -o out/ --resume --summary summary.json").ok();
        assert_eq!(folder.json("summary.json")["up_to_date_files"], skipped);
        let (expected, _) = expected_steps(&folder, &["corpus/train.csv", "corpus/test.csv"]);
        assert!(steps_in(&folder.read("out/test.csv")) == expected[1]);
    };
    check(0);
    // Sorting the manifest's keys does not change the order of the splits.
    let mut manifest = folder.json("corpus/manifest.json");
    manifest.sort_all_objects();
    folder.write("corpus/manifest.json", manifest.to_string());
    check(2);
    std::fs::remove_file(folder.path("out/test.csv")).unwrap();
    check(1);
    let train = folder.read("corpus/train.csv");
    folder.write("corpus/train.csv", String::from_iter(train.split_inclusive('\n').take(20)));
    check(0);
    check(2);
    folder.run("steps corpus -o out/ --resume --overlap").ok();
    check(0);
    std::fs::remove_file(folder.path("corpus/train.csv")).unwrap();
    folder.run("steps corpus").fails("train.csv").says("or pass --overlap");
}

#[test]
fn steps_take_a_corpus_and_its_extensions_together() {
    let folder = Workdir::new();
    let generate =
        |flags: &str| folder.run(&format!("generate admiral -n 200 --moves 9..13 {flags}")).ok();
    generate("--seed 1 --split train=0.8,test=0.2 -o all/a");
    generate("--seed 2 --split hard=0.5,train=0.5 --extends all/a -o all/b");
    let splits = ["all/a/train.csv all/b/train.csv", "all/a/test.csv", "all/b/hard.csv"];
    let (expected, _) = expected_steps(&folder, &splits);
    folder.run("steps all -o both/").ok();
    folder.run("steps all/b -o later/").ok();
    assert!(steps_in(&folder.read("both/a/test.csv")) == expected[1]);
    assert!(steps_in(&folder.read("both/b/hard.csv")) == expected[2]);
    assert!(steps_in(&folder.read("later/hard.csv")) == expected[2]);
}

#[test]
fn the_steps_of_a_chain_are_one_data_set_however_the_folder_was_filled() {
    let folder = Workdir::new();
    let generate =
        |flags: &str| folder.run(&format!("generate admiral -n 100 --moves 9..13 {flags}")).ok();
    generate("--seed 1 --split train=4,test=1 --format jsonl -o a");
    generate("--seed 2 --extends a -o b");
    generate("--seed 3 --extends b --split hard --compress gzip -o c");
    folder.run("steps c b a -o whole/").ok();
    let whole = folder.contents("whole");
    let names =
        ["README.md", "_SUCCESS", "b/train.jsonl", "c/hard.jsonl", "test.jsonl", "train.jsonl"];
    assert_eq!(Vec::from_iter(whole.keys()), names);
    assert!(whole["b/train.jsonl"].starts_with(r#"{"id":1,"#));
    let listed = r#"
  - split: "train"
    path: [b/train.jsonl, train.jsonl]
  - split: "test"
    path: test.jsonl
  - split: "hard"
    path: c/hard.jsonl
"#;
    assert!(whole["README.md"].contains(listed), "{}", whole["README.md"]);

    folder.run("steps a -o grown/").ok();
    // The old test positions change, since they now avoid the new training positions too.
    folder.run("steps a b -o grown/ --resume").ok().says("1 file up to date");
    folder.run("steps c -o grown/").ok();
    assert!(folder.contents("grown") == whole);

    folder.run("steps a b c --shard 2/2 -o shards/").ok();
    assert!(!folder.path("shards/README.md").exists());
    folder.run("steps a b c --shard 1/2 -o shards/").ok();
    assert!(folder.contents("shards") == whole);
}

#[test]
fn steps_stop_rather_than_keep_a_result_that_is_not_apart_from_the_new_ones() {
    let folder = Workdir::new();
    let generate =
        |flags: &str| folder.run(&format!("generate admiral -n 100 --moves 9..13 {flags}")).ok();
    generate("--seed 1 --split train=4,test=1 -o a");
    generate("--seed 2 --extends a -o more");
    generate("--seed 3 --extends a --split hard -o hard");
    generate("--seed 4 --split test -o exam");
    generate("--seed 5 --extends exam --split train -o lessons");
    let cases = [
        ("a", "more", "a more"),
        ("exam", "lessons", "exam lessons"),
        ("a more", "a", "a more"),
        ("a more", "hard", "a more hard"),
        ("a hard", "a more", "a hard more"),
    ];
    for (case, (first, second, all)) in cases.into_iter().enumerate() {
        folder.run(&format!("steps {first} -o {case}/")).ok();
        let results = || {
            let mut contents = folder.contents(&case.to_string());
            contents.remove("_SUCCESS");
            contents
        };
        let before = results();
        folder.run(&format!("steps {second} -o {case}/")).fails("name all the corpora");
        assert!(results() == before, "{case}");
        folder.run(&format!("steps {all} -o {case}/ --resume")).ok();
        folder.run(&format!("steps {all} -o whole{case}/")).ok();
        assert!(folder.contents(&case.to_string()) == folder.contents(&format!("whole{case}")));
    }

    for inputs in ["a/test.csv", "a/train.csv", "hard --shard 2/2", "hard --shard 1/2", "a"] {
        folder.run(&format!("steps {inputs} -o grown/")).ok();
    }
    for corpus in ["a", "more"] {
        folder.run(&format!("steps {corpus} --overlap -o leaky/")).ok();
    }
    folder.run("steps more --overwrite -o grown/").ok();
}

#[cfg(feature = "parquet")]
#[test]
fn a_split_may_lose_all_its_rows() {
    let folder = Workdir::new();
    folder
        .run("generate camelot -n 20 --knights 3 --split a=0.5,b=0.5 --format parquet -o corpus")
        .ok();
    folder.write("corpus/b.parquet", folder.bytes("corpus/a.parquet"));
    folder.run("steps corpus -o out/").ok();
    assert!(folder.run("solve out/b.parquet --format csv").ok().column("board").is_empty());
    assert!(!folder.read("out/README.md").contains("b.parquet"));
}
