//! `steps` on corpora: no split has a position of an earlier one, and the results are one data set.

use std::collections::{BTreeMap, HashSet};

use crate::leaks::{REQUESTS, SHARES, copy_stored, overlaps, walks};
use crate::workdir::*;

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
