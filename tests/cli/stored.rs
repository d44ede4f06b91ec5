//! What releases have promised: outputs, the boards of a seed, and the files that users keep.
//!
//! A failure here is a broken promise. Mend the code, or add a migration; never the expectation.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::workdir::*;

/// Asserts that `actual` has everything in `promised`. Later releases may add keys to objects.
#[track_caller]
fn assert_includes(actual: &Value, promised: &Value) {
    for (key, value) in promised.as_object().unwrap() {
        match value {
            Value::Object(_) => assert_includes(&actual[key], value),
            Value::Array(items) if items.iter().all(Value::is_object) => {
                assert_eq!(actual[key].as_array().map(Vec::len), Some(items.len()), "{key}");
                (0..items.len()).for_each(|at| assert_includes(&actual[key][at], &items[at]));
            }
            _ => assert_eq!(&actual[key], value, "{key} in {actual}"),
        }
    }
}

/// Gives an input the modification time that the stored checkpoints expect.
fn backdate(input: &Path) {
    let file = std::fs::File::options().write(true).open(input).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_700_000_000)).unwrap();
}

/// A copy of a folder in `tests/stored`.
fn stored(name: &str) -> Workdir {
    let folder = Workdir::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name);
    let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
        backdate(&folder.write(name, std::fs::read(file.path()).unwrap()).path(name));
    }
    folder
}

#[cfg(unix)]
#[test]
fn commands_print_their_stored_outputs() {
    let folder = Workdir::new();
    let mut changes = Vec::new();
    let lines = include_str!("../stored/commands-1.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let command = line.splitn(3, ' ').nth(2).unwrap();
        let run = folder.write("command.sh", command).shell("bash -eo pipefail command.sh");
        let found = format!("{} {} {command}", run.code.unwrap(), &sha256(&run.bytes[..])[..16]);
        if found != line {
            changes.push(format!("was {line}\nnow {found}\n{:.500}\n{}", run.stdout, run.stderr));
        }
    }
    assert!(changes.is_empty(), "{}", changes.join("\n"));
}

#[test]
fn a_summary_keeps_the_keys_and_counts_of_format_1() {
    let folder = Workdir::new();
    folder
        .write("in.csv", "board,moves\nA1B1C3,2\nD4A3,3\n\nD4A3A8H1H8,10\n3x3:A1B2C3,4\nD4Z9,1\n");

    folder.run("solve in.csv --max-moves 5 --threads 3 --summary solve.json").exits(1);
    let solve = folder.json("solve.json");
    assert_includes(
        &solve,
        &json!({
            "format_version": 1, "puzzle": "camelot", "rows": 5, "skipped": 1, "threads": 3,
            "status": {"solved": 2, "too_difficult": 1, "unsolvable": 1, "invalid": 1},
        }),
    );
    assert_eq!(solve["moves"], json!({"2": 2}));

    folder.run("verify in.csv --summary verify.json").exits(1);
    let verify = folder.json("verify.json");
    assert_includes(
        &verify,
        &json!({
            "format_version": 1, "puzzle": "camelot", "rows": 5, "skipped": 1, "mean_reward": 0.5,
            "status": {"solved": 3, "too_difficult": 0, "unsolvable": 1, "invalid": 1},
            "verdict": {
                "correct": 2, "longer": 0, "wrong": 2, "illegal": 0, "unfinished": 0,
                "unreadable": 0, "invalid": 1,
            },
        }),
    );
    assert_eq!(verify["moves"], json!({"2": 2, "10": 1}));

    for summary in [solve, verify] {
        assert!(summary["version"].is_string() && summary["kernel"].is_string(), "{summary}");
        assert!(summary["seconds"].is_f64() && summary["boards_per_second"].is_f64(), "{summary}");
    }
}

#[test]
fn a_report_of_verify_keeps_the_keys_and_figures_of_format_1() {
    for (name, flags) in
        [("report-1", "answers.csv --reward ratio"), ("report-1-groups", "replies.jsonl")]
    {
        let folder = stored(name);
        folder.run(&format!("verify {flags} --report new.json")).exits(1);
        let mut promised = folder.json("report.json");
        promised["version"] = env!("CARGO_PKG_VERSION").into();
        assert_includes(&folder.json("new.json"), &promised);
    }
}

#[test]
fn a_seed_gives_the_same_boards_labels_and_splits_for_good() {
    for (request, expected) in [
        ("camelot -n 500", "e1558f98a85a084c"),
        (
            "camelot -n 500 --size 9x3 --knights 2..4 --moves 5..9 --balanced --solution",
            "e2ec3dbd8258beef",
        ),
        (
            "camelot -n 100 --size 3x3 --unsolvable 0.3 --unsolvable-kind random --unique --canonical",
            "cb2f6c822ffbdf2d",
        ),
        ("admiral -n 500 --solution", "6cf00fad4372036b"),
        (
            "admiral -n 300 --moves 0..12 --balanced --unique --unsolvable 0.1 --unsolvable-kind random --canonical",
            "c6bd4e43ee06450c",
        ),
        ("admiral -n 50 --moves any --solution", "b47fa3eaf7d923f8"),
        ("admiral -n 28 --moves 34..47 --balanced", "e0b3aad10f7138fb"),
        ("admiral -n 60 --moves 19..33 --balanced", "e40ae219c61ac7fb"),
    ] {
        let table = run(&format!("generate {request} --seed 1")).ok().bytes;
        assert_eq!(&sha256(&table[..])[..16], expected, "{request}");
    }
    let folder = Workdir::new();
    folder
        .run(
            "generate admiral -n 12 --seed 1 --split train=0.5,validation=0.25,test=0.25 -o corpus",
        )
        .ok();
    let tables =
        ["train", "validation", "test"].map(|split| folder.read(&format!("corpus/{split}.csv")));
    assert_eq!(&sha256(tables.concat().as_bytes())[..16], "1906e6bf7e9c959a");
}

#[test]
fn a_checkpoint_of_format_1_resumes() {
    let folder = Workdir::new();
    let rows = (1..=150).map(|id| format!("{id},A1B1{}\n", if id == 3 { "Z9" } else { "C3" }));
    folder.write("in.csv", format!("id,board\n{}", rows.collect::<String>()));
    backdate(&folder.path("in.csv"));
    let whole = folder.run("solve in.csv").stdout;
    folder
        .write(".out.csv.muster-partial", &whole[..1000])
        .write(".out.csv.muster-checkpoint", include_str!("../stored/checkpoint-1.json"));
    folder
        .run("solve in.csv -o out.csv --resume")
        .exits(1)
        .says("resuming after line 31")
        .says("150 rows read");
    assert_eq!(folder.read("out.csv"), whole);
}

#[test]
fn a_checkpoint_of_verify_resumes_with_its_rejects_and_counts() {
    let folder = stored("checkpoint-1-verify");
    folder
        .run("verify in.csv -o out.csv --rejects rejects.csv --summary summary.json --resume")
        .exits(1)
        .says("resuming after line 29");

    // The stored rows have an older wording in `detail`, so that column is not compared.
    let (resumed, unbroken) = (folder.read("out.csv"), folder.run("verify in.csv").exits(1));
    for name in ["id", "board", "moves", "optimum", "verdict", "reward"] {
        assert_eq!(column(&resumed, name), unbroken.column(name), "{name}");
    }
    assert_eq!(column(&folder.read("rejects.csv"), "line"), ["4", "24", "44"]);
    assert_includes(
        &folder.json("summary.json"),
        &json!({
            "rows": 60,
            "status": {"solved": 57, "invalid": 3},
            "moves": {"1": 6, "2": 17, "3": 13, "4": 9, "5": 6, "6": 2, "7": 2, "8": 2},
            "verdict": {"correct": 51, "wrong": 6, "invalid": 3},
            "mean_reward": 51.0 / 57.0,
        }),
    );
    assert_eq!(folder.list("."), ["in.csv", "out.csv", "rejects.csv", "summary.json"]);
}

#[test]
fn a_checkpoint_of_compressed_files_resumes() {
    let folder = stored("checkpoint-1-compressed");
    folder
        .run("solve in.csv.gz --solution -o out.jsonl.zst --resume")
        .ok()
        .says("resuming after line 21");
    let resumed = zstd::decode_all(&folder.bytes("out.jsonl.zst")[..]).unwrap();
    let resumed = String::from_utf8(resumed).unwrap();
    folder.run("solve in.csv.gz --solution --format jsonl").ok().prints(&resumed);
    assert_eq!(folder.list("."), ["in.csv.gz", "out.jsonl.zst"]);
}

#[test]
fn the_command_in_a_manifest_of_format_1_still_runs() {
    // Several splits have other boards since version 0.3.
    for (text, has_same_files) in [
        (include_str!("../stored/manifest-1.json"), true),
        (include_str!("../stored/manifest-1-splits.json"), false),
    ] {
        let (folder, earlier) = (Workdir::new(), serde_json::from_str::<Value>(text).unwrap());
        let command = earlier["command"].as_str().unwrap().strip_prefix("muster ").unwrap();
        // These two were the defaults then.
        folder.run(&format!("{command} --overlap --unsolvable-kind random -o corpus")).ok();

        let manifest = folder.json("corpus/manifest.json");
        for key in ["generator", "puzzle", "seed", "rows", "columns"] {
            assert_eq!(manifest[key], earlier[key], "{key}");
        }
        if has_same_files {
            assert_includes(&manifest["splits"], &earlier["splits"]);
            let bytes = folder.bytes("corpus/old.csv");
            assert_eq!(sha256(&bytes[..]), earlier["splits"]["old"]["sha256"]);
        }
    }
}

#[test]
fn results_under_a_record_of_format_1_are_carried_over() {
    let folder = stored("folder-record-1");
    let before = folder.contents("results");
    folder.write("tue.csv", "board\nD4A3A8\n");
    folder.run("solve tue.csv --solution -o results/").fails("other options");
    folder.run("solve tue.csv --parts 2 -o results/").fails("holds a result for each");
    folder.run("solve tue.csv -o results/").ok().says("keeps 2 results");
    assert!(before.iter().all(|(name, text)| folder.contents("results")[name] == *text));

    // Format 1 did not record the inputs, so each is solved once more.
    folder
        .write("in/mon.csv", "board\nA1B1C3\n")
        .run("solve in -o results/ --resume")
        .ok()
        .says("2 rows read");
    assert_eq!(column(&folder.read("results/mon.csv"), "board"), ["A1B1C3"]);
    folder.run("solve in -o results/ --resume").ok().says("2 files up to date");
    assert_eq!(folder.visible("results"), ["_SUCCESS", "day=1", "mon.csv", "tue.csv"]);

    folder.run("solve in -o parts/").fails("holds a table in parts");
    folder.run("solve in --parts 2 -o parts").ok();
    assert_eq!(folder.visible("parts"), ["_SUCCESS", "part-00001.csv", "part-00002.csv"]);
}

#[test]
fn edits_are_noticed_under_a_record_or_a_manifest_of_format_1() {
    for (name, file, command) in [
        ("folder-record-1", "results/mon.csv", "solve in -o results/"),
        ("manifest-1-folders", "corpus/README.md", "generate admiral -n 9 --split a=1 -o corpus"),
        ("manifest-1-folders", "corpus/test.csv", "generate admiral -n 9 --split a=1 -o corpus"),
        ("manifest-1-folders", "tests/02.in", "generate camelot -n 1 --format poj1178 -o tests"),
    ] {
        let folder = stored(name);
        let edited = format!("?{}", &folder.read(file)[1..]);
        folder.write(file, &edited).run(command).fails(&format!("{file} was changed"));
        assert_eq!(folder.read(file), edited);
        folder.run(&format!("{command} --overwrite")).ok();
    }
}

#[test]
fn a_corpus_and_tests_with_only_a_manifest_are_replaced_as_a_set() {
    let folder = stored("manifest-1-folders");
    folder.run("generate admiral -n 9 --parts 2 -o corpus").fails("holds a corpus");
    folder.run("generate admiral -n 9 --split new=1 -o corpus").ok();
    assert_eq!(folder.visible("corpus"), ["README.md", "manifest.json", "new.csv"]);
    folder.run("generate camelot -n 1 --format poj1178 -o tests").ok().says("replaced 3");
    assert_eq!(folder.visible("tests"), ["01.ans", "01.in", "manifest.json"]);
}

#[test]
fn checkpoints_of_format_2_resume() {
    let folder = stored("checkpoint-2-file");
    folder.run("solve in.csv -o out.csv --resume").ok().says("resuming after line");
    assert_eq!(folder.read("out.csv"), folder.run("solve in.csv").stdout);

    let folder = stored("checkpoint-2-folder");
    let solve = "solve in --max-moves 20 --resume -o";
    folder.run(&format!("{solve} results/")).ok().says("resuming after");
    folder.run(&format!("{solve} unbroken/")).ok();
    assert_eq!(folder.contents("results"), folder.contents("unbroken"));
    folder.run(&format!("{solve} results/")).ok().says("2 files up to date");
}

#[test]
fn checkpoints_of_format_3_resume() {
    let folder = stored("checkpoint-3");
    let counts = |name: &str| {
        ["rows", "status", "moves", "verdict"].map(|key| folder.json(name)[key].clone())
    };
    for (command, name) in [("solve", "solved"), ("verify --report report.json", "judged")] {
        let run = |name: &str| {
            let outputs = format!("-o {name}.csv --rejects {name}-bad.csv --summary {name}.json");
            folder.run(&format!("{command} in/b.csv {outputs} --resume")).exits(1)
        };
        run("unbroken");
        let report = std::fs::read(folder.path("report.json")).ok();
        run(name).says("resuming after line");
        for file in [".csv", "-bad.csv"] {
            assert_eq!(
                folder.read(&format!("{name}{file}")),
                folder.read(&format!("unbroken{file}"))
            );
        }
        assert_eq!(counts(&format!("{name}.json")), counts("unbroken.json"));
        assert_eq!(std::fs::read(folder.path("report.json")).ok(), report);
    }
    folder.run("solve in --parts 2 -o parts/ --resume").exits(1).says("resuming after");
    folder.run("solve in --parts 2 -o unbroken/").exits(1);
    assert_eq!(folder.contents("parts"), folder.contents("unbroken"));
}

#[test]
fn a_record_of_format_2_without_counts_gives_the_counts_of_all_inputs() {
    let folder = stored("folder-record-2");
    for (command, root) in
        [("solve in --rejects bad.csv", "results"), ("verify replies", "verdicts")]
    {
        let outcome = |flags: &str| {
            folder.run(&format!("{command} --summary s.json {flags}")).exits(1);
            let counts = ["rows", "input_files", "status", "verdict"]
                .map(|key| folder.json("s.json")[key].clone());
            (counts, folder.read("bad.csv"))
        };
        let expected = outcome(&format!("-o fresh-{root}/"));
        for _ in 0..2 {
            assert_eq!(outcome(&format!("-o {root}/ --resume")), expected);
            assert_eq!(folder.contents(root), folder.contents(&format!("fresh-{root}")));
        }
    }
    assert_eq!(folder.visible("results"), ["_SUCCESS", "day=1", "day=2", "input_moves=9"]);

    // Version 0.2 wrote the result of a partition without its folder.
    folder.run("solve in/day=1/ -o partition/ --resume").ok();
    assert_eq!(
        Vec::from_iter(folder.contents("partition").into_keys()),
        ["_SUCCESS", "day=1/a.csv"]
    );
}

/// Reports of two releases can be compared only if they measured the same boards.
#[test]
fn the_benchmark_still_does_the_work_of_a_report_of_format_1() {
    let stored: Value = serde_json::from_str(include_str!("../stored/bench-1.json")).unwrap();
    let mut folder = Workdir::new();
    // An empty cache leaves out the last workload, `admiral-any`, which would take too long.
    folder.set("MUSTER_CACHE_DIR", "cache");
    folder.run("bench --rows 2000 --threads 1 --json bench.json").ok();
    let report = folder.json("bench.json");
    for index in 0..4 {
        let [now, then] = [&report, &stored].map(|report| &report["workloads"][index]);
        for key in ["name", "rows", "input_bytes", "checksum"] {
            assert_eq!(now[key], then[key], "{key} of {}", then["name"]);
        }
    }
}
