//! A job that runs every night: retries, bad inputs, partitions, and file systems that lack something.

use std::os::unix::fs::MetadataExt;

use crate::folders::with_boards;
use crate::injection::Fault;
use crate::workdir::*;

fn results(folder: &Workdir, root: &str) -> Vec<String> {
    folder.contents(root).into_keys().collect()
}

/// Kills a run as soon as it has written a result, to show that it writes none.
const NO_WORK: Fault = Fault { call: "close", path: ".partial", errno: 0, after: 0 };

#[test]
fn a_rerun_takes_its_counts_from_the_record_unless_that_is_damaged() {
    for command in ["solve", "steps", "verify --moves-column id"] {
        let folder = Workdir::new();
        folder
            .run("generate camelot -n 400 --knights 3 --seed 1 --no-labels --parts 40 -o in")
            .ok();
        let command = format!("{command} in -o r/ --resume --summary s.json");
        let counts = |run: Run| {
            let summary = folder.json("s.json");
            (
                run.code,
                ["rows", "status", "moves", "verdict", "mean_reward", "puzzle"]
                    .map(|key| summary[key].clone()),
            )
        };
        let first = counts(folder.run(&command));
        assert_eq!(counts(NO_WORK.run(&folder, &command)), first);

        folder.shell("rm r/.muster/counts-1/*.1.*").ok();
        let inode = || folder.path("r/part-00001.csv").metadata().unwrap().ino();
        let before = inode();
        assert_eq!(counts(folder.run(&command).says("40 files up to date")), first);
        assert_eq!(inode(), before);
        assert_eq!(counts(NO_WORK.run(&folder, &command)), first);
    }
}

#[test]
fn the_counts_of_replaced_results_do_not_pile_up() {
    let folder = with_boards(&[("in/a.csv", "E5")]);
    for night in 1..12 {
        folder.write("in/b.csv", "D4A3\n".repeat(night)).run("solve in -o r/ --resume").ok();
    }
    assert!(folder.list("r/.muster/counts-1").len() <= 2);
    NO_WORK.run(&folder, "solve in -o r/ --resume").ok().says("12 rows");
}

#[test]
fn resume_notices_an_edited_result_whose_time_is_set_back() {
    for rows in [1, 20_000] {
        let folder = with_boards(&[("in/a.csv", &"E5\n".repeat(rows))]);
        folder.shell("for night in 1 2; do muster solve in -o r/ --resume; sleep 0.03; done").ok();
        folder
            .shell("cp -p r/a.csv old; printf B | dd of=r/a.csv conv=notrunc; touch -r old r/a.csv")
            .ok();
        folder.run("solve in -o r/ --resume").fails("was changed after");
    }
}

#[test]
fn bad_inputs_of_every_kind_hold_up_no_other() {
    let mut folder =
        with_boards(&[("in/b.csv", "E5"), ("in/y.csv", "E6\nZ9"), ("in/c.csv.bak", "E7")]);
    folder.set("MUSTER_TEST_CHUNK_BYTES", 2000);
    let packed = gzip(messy_table(100_000).as_bytes());
    folder.write("in/d.csv.gz", &packed[..packed.len() - 99]).write("in/a.parquet", "");
    folder.write("in/e.orc", "ORC\u{11}\0\0").write("in/f/_delta_log/0.json", "{}");
    folder.shell("ln -s nowhere in/g.csv").ok();
    for threads in [1, 3] {
        let command = format!("solve in gone.csv -o r/ --resume -q --threads {threads}");
        let run = folder.run(&format!("{command} --rejects bad.csv --summary s.json")).exits(2);
        for name in ["a.parquet", "c.csv.bak", "d.csv.gz", "e.orc", "in/f", "g.csv", "gone.csv"] {
            assert!(run.stderr.contains(name), "no {name} in {}", run.stderr);
        }
        assert_eq!(results(&folder, "r"), ["b.csv", "y.csv"]);
        assert_eq!(column(&folder.read("bad.csv"), "file"), ["in/y.csv"]);
        let summary = folder.json("s.json");
        assert_eq!(["input_files", "unreadable_files", "rows"].map(|key| &summary[key]), [2, 7, 3]);
    }
    folder.run("solve in/b.csv in/a.parquet -o strict/ --strict").fails("a.parquet");
    folder.run("solve in/a.parquet in/e.orc -o none/").fails("a.parquet").says("e.orc");
    assert!(!folder.path("strict").exists() && !folder.path("none").exists());
}

#[test]
fn a_failed_read_spares_the_other_inputs_and_a_failed_write_does_not() {
    let folder = with_boards(&[("in/a.csv", "E5"), ("in/b.csv", &"E6\n".repeat(900_000))]);
    for after in [0, 5] {
        let fault = Fault { call: "read", path: "b.csv", errno: libc::EIO, after };
        fault.run(&folder, "solve in -o r/ --resume").fails("os error 5");
        assert_eq!(results(&folder, "r"), ["a.csv"]);
    }
    let full = Fault { call: "close", path: "1.partial", errno: libc::EDQUOT, after: 0 };
    full.run(&folder, "solve in -o s/").fails("free some space");
    assert!(results(&folder, "s").is_empty());
}

#[test]
fn a_run_with_a_bad_input_deletes_nothing_and_mixes_no_options() {
    let folder = with_boards(&[("in/a.csv", "E5"), ("in/b.csv", "E6"), ("in/gone.csv", "E7")]);
    folder.shell("muster solve in -o r/; rm in/gone.csv; echo '\"' > in/b.csv").ok();
    let mut before = folder.contents("r");
    before.remove("_SUCCESS");
    folder.run("solve in -o r/ --overwrite").fails("b.csv");
    folder.run("solve in -o r/ --overwrite --solution").fails("b.csv").says("left as it was");
    folder.run("solve in/a.csv lost.csv -o r/ --overwrite --solution").fails("lost.csv");
    assert_eq!(folder.contents("r"), before);
    folder.run("solve in -o r/ --overwrite --shard 1/2").ok();
    assert_eq!(results(&folder, "r"), ["a.csv", "b.csv"]);
}

#[test]
fn a_file_that_is_still_arriving_is_named_even_when_quiet() {
    for name in ["b.csv.part", "b.parquet.tmp", "b.csv._COPYING_", "b.csv.crdownload"] {
        let folder = with_boards(&[("in/a.csv", "E5"), (&format!("in/{name}"), "E6")]);
        assert_eq!(folder.run("solve in -q").ok().says(name).column("board"), ["E5"]);
        assert_eq!(folder.run(&format!("solve in/{name}")).ok().column("board"), ["E6"]);
    }
}

#[test]
fn a_result_stays_in_its_folder_however_its_input_is_named() {
    let folder = with_boards(&[("in/size=3x3/x/a.csv", "A1B2C3"), ("elsewhere/a.csv", "E5")]);
    folder.shell("ln -s ../elsewhere in/size=8x8; muster solve in -o r/").ok();
    let before = folder.contents("r");
    for script in [
        "muster solve in/size=3x3/ -o r/",
        "muster solve in/size=3x3/x -o r/",
        "cd in/size=3x3/x; muster solve a.csv -o ../../../r/ --resume",
        "muster solve in/size=8x8/a.csv -o r/",
        "muster solve in/size=3x3/x in/size=8x8 -o r/ --overwrite",
    ] {
        folder.shell(script).ok();
        assert_eq!(folder.contents("r"), before, "{script}");
    }
    folder.shell("muster solve in/size=3x3/x -o s/; muster solve in -o s/").ok();
    assert_eq!(folder.contents("s"), before);
}

#[test]
fn a_new_input_joins_the_results_of_its_folder() {
    for script in
        ["muster solve in/size=3x3/x -o r/", "cd in/size=3x3; muster solve . -o ../../r/ --resume"]
    {
        let folder = with_boards(&[("in/size=3x3/x/b.csv", "A1B2C3")]);
        folder.shell("muster solve in -o r/; cp in/size=3x3/x/b.csv in/size=3x3/x/a.csv").ok();
        folder.shell(script).ok();
        assert_eq!(results(&folder, "r"), ["_SUCCESS", "size=3x3/x/a.csv", "size=3x3/x/b.csv"]);
        assert_eq!(column(&folder.read("r/size=3x3/x/a.csv"), "status"), ["unsolvable"]);
    }
}

#[test]
fn rejects_among_the_inputs_are_replaced_and_an_input_is_not() {
    let folder = with_boards(&[("in/a.csv", "E5\nZ9")]);
    for name in ["in/bad.csv", "in/bad.csv.gz"] {
        let command = format!("solve in -o r/ --resume --rejects {name}");
        folder.run(&command).exits(1);
        let first = folder.bytes(name);
        folder.run(&command).exits(1);
        assert_eq!(folder.bytes(name), first);
        assert_eq!(results(&folder, "r"), ["_SUCCESS", "a.csv"]);
        folder.shell(&format!("rm {name}")).ok();
    }
    folder.run("solve in -o r/ --rejects in/a.csv").fails("is the input");
}

#[test]
fn a_refused_night_with_new_work_leaves_no_mark_of_success() {
    for (change, rest, cause) in [
        ("cp in/a.csv in/a.tsv", "in", "both be written"),
        ("cp in/a.csv in/c.csv", "in --rejects in/c.csv", "one of the inputs"),
        ("mv in moved; echo E7 >> moved/a.csv", "moved", "another input"),
    ] {
        let folder = with_boards(&[("in/a.csv", "E5"), ("in/b.csv", "E6")]);
        let command = "solve -o r/ --resume --format csv";
        folder.shell(&format!("muster {command} in; {change}")).ok();
        folder.run(&format!("{command} {rest}")).fails(cause);
        assert_eq!(results(&folder, "r"), ["a.csv", "b.csv"], "{change}");
    }
}

#[test]
fn a_result_of_an_outer_or_inner_output_folder_is_named_as_such() {
    let folder = with_boards(&[("in/day=1/a.csv", "E5")]);
    folder.shell("muster solve in -o r/; muster solve in/day=1 -o s/day=1/").ok();
    folder.run("solve in/day=1 -o r/day=1/").fails("belongs to the output folder").says("/r;");
    folder.run("solve in -o s/").fails("belongs to the output folder").says("/s/day=1");
}

#[test]
fn a_partition_hides_no_column_of_a_result() {
    let folder = with_boards(&[
        ("in/Moves=9/status=a/a.csv", "E5"),
        ("in/moves=1/input_moves=2/a.csv", "E5"),
    ]);
    folder.run("solve in -o r/").ok();
    let names =
        ["_SUCCESS", "input_Moves=9/input_status=a/a.csv", "input_moves_2=1/input_moves=2/a.csv"];
    assert_eq!(results(&folder, "r"), names);

    // The carried `status` must not take the name of the folder.
    folder.run("solve r/input_Moves=9 -o s/").ok();
    let header = "board,input_moves_2,input_status_2,moves,status\n";
    assert!(folder.contents("s")[names[1]].starts_with(header), "{:?}", folder.contents("s"));
}

#[test]
fn boards_under_a_name_with_an_underscore_are_read_or_counted() {
    let folder = with_boards(&[
        ("in/_src=a/a.csv", "E5"),
        ("in/_old.csv", "E6"),
        ("in/_temporary/0/a.csv", "E7"),
    ]);
    folder.write("in/_SUCCESS", "").write("in/_started_1", "{}");
    assert_eq!(
        folder.run("solve in").ok().says("passed over 2 files with boards").column("board"),
        ["E5"]
    );
    folder.run("generate camelot -n 20 --knights 2 --seed 1 --split train=0.5,_val=0.5 -o c").ok();
    assert_eq!(folder.run("solve c").ok().column("board").len(), 20);
}

#[test]
fn an_empty_input_has_the_header_of_the_others_or_no_result() {
    let folder = Workdir::new();
    folder.write("in/a.csv", "").run("solve in -o r/ --resume").ok();
    assert_eq!(results(&folder, "r"), ["_SUCCESS"]);
    for header in ["board", "position,id"] {
        folder.write("in/b.csv", format!("{header}\nE5,1\n")).run("solve in -o r/ --resume");
        assert_eq!(folder.read("r/a.csv"), format!("{header},moves,status\n"));
    }
    folder.write("in/b.csv", "").run("solve in -o r/ --resume").ok();
    assert_eq!(results(&folder, "r"), ["_SUCCESS"]);
}

#[test]
fn a_result_that_is_replaced_keeps_its_permissions() {
    for (first, file, second, new_file) in [
        ("", "x/a.csv", "", "x/a.csv"),
        ("", "x/a.csv", "--format jsonl", "x/a.jsonl"),
        ("--parts 1", "part-00001.csv", "--parts 1 --solution", "part-00001.csv"),
    ] {
        let folder = with_boards(&[("in/x/a.csv", "E5")]);
        let modes = |name| format!("stat -c %a r/{name} $(dirname r/{name})");
        folder
            .shell(&format!(
                "muster solve in -o r/ {first}; chmod 400 r/{file}; chmod 700 $(dirname r/{file})"
            ))
            .ok();
        folder
            .shell(&format!("muster solve in -o r/ {second}; {}", modes(new_file)))
            .prints("400\n700\n");
    }
}

#[cfg(feature = "parquet")]
#[test]
fn an_input_that_is_rewritten_during_a_run_gets_no_result() {
    let folder = with_boards(&[("in/a.csv", "E5"), ("one.csv", "D4"), ("two.csv", "D5")]);
    folder.shell("muster solve one.csv -o in/b.parquet; muster solve two.csv -o two.parquet; touch -r in/b.parquet two.parquet").ok();
    assert_eq!(folder.bytes("in/b.parquet").len(), folder.bytes("two.parquet").len());
    let command = "solve in -o r/ --resume";
    let reading = Fault { call: "read", path: "b.parquet", errno: 0, after: 1 };
    reading
        .run_script(&folder, command, "sleep 0.02; cp -p two.parquet in/b.parquet")
        .fails("b.parquet");
    assert_eq!(results(&folder, "r"), ["a.csv"]);
    folder.run(command).ok();
    assert_eq!(folder.run("solve r/b.parquet --format csv").column("board"), ["D5"]);
}

#[test]
fn shards_share_the_new_files_of_a_night() {
    let folder = Workdir::new();
    let night = |files: std::ops::Range<u32>| {
        files.for_each(|file| _ = folder.write(&format!("in/{file:02}.csv"), "board\nE5\n"));
        [1, 2, 3, 4].map(|shard| {
            let before =
                results(&folder, "r").into_iter().filter(|name| name != "_SUCCESS").count();
            folder.run(&format!("solve in -o r/ --resume --shard {shard}/4")).ok();
            results(&folder, "r").into_iter().filter(|name| name != "_SUCCESS").count() - before
        })
    };
    assert_eq!((night(0..24), night(24..28)), ([6; 4], [1; 4]));
    assert!(folder.path("r/_SUCCESS").exists());
}

#[test]
fn a_column_named_false_is_an_option_like_any_other() {
    let folder = Workdir::new();
    folder.write("a.csv", "board,false\nE5,D4A3\n").run("solve a.csv -o r/").ok();
    folder.run("solve a.csv -o r/ --resume --column false").ok();
    assert_eq!(column(&folder.read("r/a.csv"), "moves"), ["2"]);
}

#[test]
fn file_systems_without_renaming_or_syncing_and_nfs() {
    let folder = with_boards(&[("a.csv", "Z9")]);
    let lacking = |call, errno| Fault { call, path: "", errno, after: 0 };
    for command in ["solve a.csv -o out.csv", "solve a.csv -o r/", "solve a.csv --parts 1 -o p/"] {
        let before = folder.list(".");
        let refused = lacking("rename", libc::ENOSYS).run(&folder, command).fails("cannot rename");
        assert!(!refused.stderr.contains("Z9") && folder.list(".") == before);

        for errno in [libc::EINVAL, libc::ENOSYS, libc::EOPNOTSUPP] {
            lacking("fdatasync", errno).run(&folder, command).exits(1);
        }
        lacking("nfs", 0).run(&folder, command).exits(1);
    }
    lacking("nfs", 0).run(&folder, "solve a.csv -o failed/ --strict").exits(2);
    folder.shell("find . -name '*.nfs' -o -name 'working-*' -o -name failed").prints("");
}
