//! No test board or position is in training: after `generate` and after `--extends`.
//! The solutions are replayed by the rules below, which share no code with the program.

use std::collections::HashSet;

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
pub fn walks(folder: &Workdir, files: &str) -> Vec<(String, Vec<String>)> {
    let solved = folder.run(&format!("solve {files} --solution --format csv")).ok();
    let rows = solved.column("board").into_iter().zip(solved.column("solution"));
    rows.map(|(board, solution)| (board.clone(), replay(&board, &solution))).collect()
}

/// How many boards lie on solutions of earlier splits. It fails if a board is there twice.
pub fn overlaps(folder: &Workdir, splits: &[&str]) -> usize {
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

pub const SHARES: &str = "--split train=0.7,validation=0.15,test=0.15";
pub const REQUESTS: [&str; 3] = [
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

#[test]
fn an_extension_passes_over_an_earliest_split_that_has_no_share() {
    let folder = Workdir::new();
    let request = "generate admiral -n 20 --moves 10..12";
    folder.run(&format!("{request} --seed 1 --split train=0,test=1 -o first")).ok();
    folder.run(&format!("{request} --seed 2 --extends first -o second")).ok();
    assert_eq!(column(&folder.read("second/test.csv"), "board").len(), 20);
    assert_eq!(overlaps(&folder, &["first/test.csv second/test.csv"]), 0);
}

/// Copies a corpus from `tests/stored`.
pub fn copy_stored(folder: &Workdir, stored: &str, name: &str) {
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
