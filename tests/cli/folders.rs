//! Output folders: what a run keeps, replaces and skips, and when it stops.

use std::io::Write;
use std::os::unix::fs::MetadataExt;

use crate::injection::Fault;
use crate::workdir::*;

pub fn with_boards(files: &[(&str, &str)]) -> Workdir {
    let folder = Workdir::new();
    for (name, board) in files {
        folder.write(name, format!("board\n{board}\n"));
    }
    folder
}

#[test]
fn results_of_other_inputs_stay_until_they_are_overwritten() {
    let folder = with_boards(&[("in/mon.csv", "D4A3"), ("tue.csv", "E5"), ("r/mine.txt", "")]);
    folder.run("solve in -o r/").ok();
    folder
        .shell("rm -r in; muster solve tue.csv -o r/")
        .ok()
        .says("r/ keeps 1 result of another input");
    assert_eq!(folder.visible("r"), ["_SUCCESS", "mine.txt", "mon.csv", "tue.csv"]);
    folder.run("solve tue.csv -o r/ --overwrite").ok();
    assert_eq!(folder.visible("r"), ["_SUCCESS", "mine.txt", "tue.csv"]);
}

#[test]
fn a_result_is_replaced_only_by_that_of_the_same_path_or_the_same_content() {
    let folder = with_boards(&[("a/p.csv", "D4A3"), ("copy/p.csv", "D4A3"), ("b/p.csv", "D4A4")]);
    folder.run("solve a -o r/").ok();
    folder.run("solve b -o r/").fails("r/p.csv is the result of another input");
    folder.run("solve copy -o r/").ok();
    folder.write("copy/p.csv", "board\nE5\n").shell("cd copy; muster solve p.csv -o ../r/").ok();
    assert_eq!(column(&folder.read("r/p.csv"), "board"), ["E5"]);
}

#[test]
fn options_and_kinds_change_only_for_the_whole_folder() {
    let folder = with_boards(&[("a.csv", "D4A3"), ("b.csv", "E5")]);
    folder.run("solve a.csv -o r/").ok();
    let before = folder.contents("r");
    folder.run("solve b.csv --solution -o r/").fails("solution: \"\" then, \"true\" now");
    folder.run("steps b.csv -o r/").fails("other options");
    for other_kind in [
        "solve a.csv --parts 2",
        "generate camelot -n 9 --split a=1",
        "generate camelot -n 1 --format usaco",
    ] {
        folder.run(&format!("{other_kind} -o r/")).fails("r/ holds a result for each");
    }
    assert_eq!(folder.contents("r"), before);

    folder.run("solve a.csv b.csv --solution --format jsonl -o r/").ok();
    assert_eq!(folder.visible("r"), ["_SUCCESS", "a.jsonl", "b.jsonl"]);
    folder.run("generate camelot -n 9 --split a=1 -o r --overwrite").ok();
    assert_eq!(folder.visible("r"), ["README.md", "a.csv", "manifest.json"]);
}

#[test]
fn an_edit_is_noticed_even_in_the_middle_of_a_file_whose_time_is_set_back() {
    let folder = Workdir::new();
    folder.run("generate camelot -n 20000 --knights 2 --seed 1 --no-labels -o in.csv").ok();
    let edit = |file: &str| {
        let script = format!(
            "cp -p {file} old; printf 9 | dd of={file} bs=1 seek=$(grep -b ^10000, old | cut -d: -f1) conv=notrunc"
        );
        folder.shell(&format!("{script}; touch -r old {file}")).ok();
    };
    for (command, file) in [
        ("solve in.csv -o r/", "r/in.csv"),
        ("solve in.csv --parts 1 -o p/", "p/part-00001.csv"),
        ("generate admiral -n 20000 --split a=1 -o c", "c/a.csv"),
    ] {
        folder.run(command).ok();
        edit(file);
        folder.run(command).fails(&format!("{file} was changed after Muster wrote it"));
        assert!(folder.read(file).contains("\n90000,"));
        folder.run(&format!("{command} --overwrite")).ok();
    }
    folder.run("solve in.csv -o r/ --resume").ok().says("1 file up to date");
    edit("in.csv");
    folder.run("solve in.csv -o r/ --resume").ok();
    assert!(folder.read("r/in.csv").contains("\n90000,"));
}

#[test]
fn a_file_that_appears_or_changes_during_the_run_is_kept() {
    for (file, problem) in [("r/part-00001.csv", "was changed"), ("new/part-00001.csv", "exists")] {
        let folder = with_boards(&[("a.csv", "E5")]);
        folder.run("solve a.csv --parts 1 -o r/").ok();
        let root = file.split_once('/').unwrap().0;
        let mut child = folder.command(&format!("solve --parts 1 -o {root}/")).spawn().unwrap();
        // The write returns once the run is well past its first check.
        child.stdin.as_mut().unwrap().write_all("D4A3\n".repeat(2_000_000).as_bytes()).unwrap();
        folder.write(file, "mine");
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(2)
                && String::from_utf8_lossy(&output.stderr).contains(problem)
        );
        assert_eq!(folder.contents(root), [("part-00001.csv".into(), "mine".into())].into());
    }
}

#[test]
fn resuming_does_only_the_new_work_and_leaves_the_rest_untouched() {
    let folder = with_boards(&[("in/day=1/p.csv", "Z9"), ("in/day=2/p.csv", "E5")]);
    let identity = || {
        folder.path("r/day=1/p.csv").metadata().map(|file| (file.ino(), file.ctime_nsec())).unwrap()
    };
    folder.run("solve in -o r/ --resume").exits(1);
    let before = identity();

    folder.write("in/day=3/p.csv", "board\nD4A3\nE5\n").shell("cp -r in copy").ok();
    folder.run("solve copy -o r/ --resume --summary s.json").exits(1).says("p.csv, line 2");
    let summary = folder.json("s.json");
    assert_eq!(
        [&summary["up_to_date_files"], &summary["input_files"], &summary["rows"]],
        [2, 3, 4]
    );
    assert_eq!(identity(), before);

    folder
        .shell("rm r/day=2/p.csv; muster solve in -o r/ --resume")
        .exits(1)
        .says("2 files up to date");
    assert_eq!(folder.contents("r").len(), 4);
    // Each row names its input, so a copy's result is another.
    folder.run("solve in -o s/ --source-column file").exits(1);
    folder.run("solve copy -o s/ --source-column file --resume").exits(1).says("from 3 files");
}

#[test]
fn a_failed_shard_runs_again_after_a_repair_that_changes_the_sizes() {
    for layout in ["", " --parts 1"] {
        let folder = with_boards(&[
            ("in/a.csv", "E5"),
            ("in/b.csv", "E6"),
            ("in/c.csv", "E7"),
            ("in/d.csv", "Z9"),
        ]);
        let shard = |number| {
            let copy = format!("rm -rf copy{number}; cp -r in copy{number}");
            folder.shell(&format!(
                "{copy}; muster solve copy{number} --shard {number}/2 --strict -o r/{layout}"
            ))
        };
        shard(1).ok();
        shard(2).fails("d.csv");
        assert!(!folder.path("r/_SUCCESS").exists());
        // By their new sizes, the first shard would have c.csv too.
        folder.write("in/d.csv", format!("board\n{}", "E8\n".repeat(50)));
        shard(2).ok();
        assert!(folder.path("r/_SUCCESS").exists());
        assert_eq!(
            folder.run("solve r").ok().column("board"),
            folder.run("solve in").column("board")
        );
    }
}

#[test]
fn shards_that_all_overwrite_keep_each_others_results() {
    let folder = with_boards(&[("in/a.csv", "E5"), ("in/b.csv", "E6"), ("old.csv", "E7")]);
    folder.run("solve in old.csv -o r/").ok();
    folder.run("solve in --solution --shard 2/2 -o r/").fails("other options");
    folder.run("solve in --solution --shard 2/2 -o r/ --overwrite").ok();
    assert_eq!(folder.visible("r"), ["b.csv"]);
    folder.run("solve in --solution --shard 1/2 -o r/ --overwrite").ok();
    assert_eq!(folder.visible("r"), ["_SUCCESS", "a.csv", "b.csv"]);
}

#[test]
fn a_kill_at_any_moment_mixes_no_generations_and_the_same_command_repairs_it() {
    for (earlier, command) in [
        ("solve in --solution", "solve in --resume --rejects bad.csv"),
        ("solve in --parts 3 --solution", "solve in --parts 2 --resume"),
        (
            "generate admiral -n 9 --moves 4..6 --seed 1 --split a=0.5,b=0.5",
            "generate admiral -n 9 --moves 4..6 --seed 2 --split a=1",
        ),
        (
            "generate camelot -n 2 --seed 1 --format usaco",
            "generate camelot -n 1 --seed 2 --format usaco",
        ),
    ] {
        let mut folder = with_boards(&[("in/a.csv", "D4A3"), ("in/x/b.csv", "E5")]);
        folder.set("MUSTER_TEST_CHECKPOINT_MS", 0);
        folder.shell(&format!("muster {earlier} -o old/; muster {command} -o new/")).ok();
        let (old, new) = (folder.contents("old"), folder.contents("new"));
        let command = format!("{command} -o r/");
        for after in 0.. {
            folder.copy("old", "r");
            let killed = Fault::kill(after).run(&folder, &command);
            let left = folder.contents("r");
            let is_within = |whole: &&_| {
                left.iter()
                    .all(|(name, text)| std::collections::BTreeMap::get(whole, name) == Some(text))
            };
            let generation = [&old, &new].into_iter().find(is_within).expect("one generation");
            let looks_whole = left.contains_key("_SUCCESS") || left.contains_key("manifest.json");
            assert!(!looks_whole || left == *generation, "{command}, {after}: {left:?}");
            folder.run(&command).ok();
            assert_eq!(folder.contents("r"), new, "{command}, {after}");
            if killed.code == Some(0) {
                assert!(after > 10);
                break;
            }
        }
    }
}

#[test]
fn a_kill_between_the_renames_of_one_file_and_its_rejects_is_repaired() {
    let mut folder = with_boards(&[("in.csv", "D4A3")]);
    folder.set("MUSTER_TEST_CHECKPOINT_MS", 0);
    let command = "solve in.csv -o out.csv --rejects bad.csv --resume";
    let is_killed = |&after: &u32| Fault::kill(after).run(&folder, command).code.is_none();
    for _ in (0..).take_while(is_killed) {
        folder.run(command).ok();
        assert_eq!(folder.list("."), ["bad.csv", "in.csv", "out.csv"]);
    }
}

#[test]
fn only_a_file_that_replaces_another_waits_for_the_disk() {
    let folder = with_boards(&[("a.csv", "D4A3"), ("b.csv", "E5")]);
    let no_disk = Fault { call: "fdatasync", path: "", errno: libc::EIO, after: 0 };
    for command in [
        "solve a.csv -o out.csv",
        "solve a.csv -o r/",
        "solve b.csv -o r/",
        "generate admiral -n 9 --split a=1 -o c",
    ] {
        no_disk.run(&folder, command).ok();
        let mut before = folder.contents(".");
        no_disk.run(&folder, command).fails("os error 5");
        before.remove("r/_SUCCESS");
        assert_eq!(folder.contents("."), before);
    }
}

#[test]
fn any_name_works_for_a_result_and_for_the_folder() {
    let (long_file, long_folder) = (format!("{}.csv", "n".repeat(251)), "f".repeat(255));
    let names = [
        "complete/a.csv",
        "lock/files/a.csv",
        "manifest.json/a.csv",
        "0.partial/a.csv",
        &long_file,
        &format!("{long_folder}/a.csv"),
    ];
    let folder = Workdir::new();
    names.iter().for_each(|name| _ = folder.write(&format!("in/{name}"), "board\nE5\n"));
    folder.shell("mkdir r c; cd r; muster solve ../in -o .; muster solve ../in -o .").ok();
    assert!(names.iter().all(|name| folder.contents("r").contains_key(*name)));
    folder
        .shell("cd c; for seed in 1 2; do muster generate admiral -n 9 --split a=1 -o .; done")
        .ok();
    folder.run("solve in --compress gzip -o long/").fails("name too long");
    folder.write("_SUCCESS", "E5\n").run("solve _SUCCESS -o s/").fails("for itself");
}

#[test]
fn equal_bytes_in_another_partition_are_another_input() {
    let folder = with_boards(&[("size=3x3/a.csv", "A1B2C3")]);
    folder.shell("muster solve size=3x3 -o r/ && mv size=3x3 size=8x8").ok();
    folder.run("solve size=8x8 -o r/ --resume").ok();
    assert_eq!(column(&folder.read("r/size=3x3/a.csv"), "status"), ["unsolvable"]);
    assert_eq!(column(&folder.read("r/size=8x8/a.csv"), "status"), ["solved"]);

    folder.shell("cp size=8x8/a.csv a.csv; muster solve size=8x8 -o s/size=8x8/").ok();
    folder.run("solve a.csv -o s/size=8x8/").fails("another input");
}

#[test]
fn a_refusal_takes_the_mark_of_success_only_if_the_same_job_has_new_work() {
    let folder = with_boards(&[("in/a.csv", "E5"), ("other/a.csv", "E6"), ("other/c.csv", "E6")]);
    folder.run("solve in -o r/").ok();
    folder.run("solve other -o r/").fails("another input");
    assert!(folder.path("r/_SUCCESS").exists());
    folder.write("in/b.csv", "E7\n").write("r/b.csv", "mine");
    folder.run("solve in -o r/ --resume").fails("did not write it");
    assert!(!folder.path("r/_SUCCESS").exists());
}

#[test]
fn overwriting_turns_a_result_into_a_folder_of_results_and_back() {
    let folder = with_boards(&[("flat/p.csv", "E5"), ("deep/p.csv/a.csv", "E6")]);
    for (input, result) in [("flat", "p.csv"), ("deep", "p.csv/a.csv"), ("flat", "p.csv")] {
        folder.run(&format!("solve {input} -o r/ --overwrite")).ok();
        assert_eq!(Vec::from_iter(folder.contents("r").into_keys()), ["_SUCCESS", result]);
    }
}

#[test]
fn another_shards_bad_input_stops_a_table_but_not_a_folder() {
    let folder = with_boards(&[("in/b.csv", "E5\nE6\nE7")]);
    folder.write("in/a.csv.gz", "");
    folder.run("solve in --shard 2/2").fails("a.csv.gz is empty");
    folder.run("solve in --shard 2/2 -o r/").ok();
    folder.run("solve in --shard 1/2 -o r/").fails("a.csv.gz is empty");
    assert_eq!(folder.visible("r"), ["b.csv"]);
}
