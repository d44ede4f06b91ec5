//! Runs that are stopped, and go on.

use std::sync::Arc;

use libc::{SIGINT, SIGKILL, SIGTERM};

use crate::injection::Fault;
use crate::workdir::*;

fn folder() -> Workdir {
    let mut folder = Workdir::new();
    folder
        .set("MUSTER_TEST_CHUNK_BYTES", 300)
        .set("MUSTER_TEST_CHECKPOINT_MS", 0)
        .write("in.csv", messy_table(12_000));
    folder
}

/// A shell's `&` starts the tests with SIGINT ignored, which Muster would inherit and respect.
/// A signal that has a handler here is back at its default in a child.
fn let_children_be_interrupted() {
    signal_hook::flag::register_conditional_default(SIGINT, Arc::new(true.into())).unwrap();
}

/// Stops `command` with `signal` at one of its renames. Each chunk's checkpoint takes one.
fn interrupt(folder: &Workdir, command: &str, signal: i32, renames: u32) {
    let_children_be_interrupted();
    let said = Fault { call: "rename", ..Fault::kill(renames) }.send(folder, command, signal);
    assert!(signal == SIGKILL || said.contains("--resume"), "{said}");
}

/// The bytes of the working files of `out.csv`.
fn work(folder: &Workdir) -> [Vec<u8>; 2] {
    ["partial", "checkpoint"].map(|name| folder.bytes(&format!(".out.csv.muster-{name}")))
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_with_the_same_bytes() {
    let folder = folder();
    folder.write("in.gz", gzip(&folder.bytes("in.csv")));
    for (start, output) in [
        ("solve in.csv --solution", "out.csv"),
        ("verify in.gz --moves-column id", "out.jsonl.zst"),
    ] {
        let command =
            format!("{start} -o {output} --rejects bad.csv --summary summary.json --resume");
        let results = || {
            let summary = folder.json("summary.json");
            let counts = ["rows", "skipped", "status", "moves", "verdict", "mean_reward"]
                .map(|key| summary[key].clone());
            let results = (folder.bytes(output), folder.bytes("bad.csv"), counts);
            folder.shell(&format!("rm {output} bad.csv summary.json")).ok();
            results
        };
        folder.run(&command).exits(1);
        let unbroken = results();
        for (signal, renames) in [(SIGKILL, 5), (SIGTERM, 50), (SIGINT, 100), (SIGKILL, 70)] {
            interrupt(&folder, &command, signal, renames);
            assert!(!folder.path(output).exists());
        }
        folder.run(&format!("{command} --threads 3")).exits(1).says("resuming after line");
        assert!(results() == unbroken);
        assert_eq!(folder.list("."), ["in.csv", "in.gz"]);
    }
}

#[test]
fn resume_refuses_what_has_changed_and_keeps_the_work() {
    let folder = folder();
    interrupt(&folder, "solve in.csv -o out.csv", SIGKILL, 50);
    let (resume, before) = ("solve in.csv -o out.csv --resume", work(&folder));
    let refuses = |command: &str, cause: &str| {
        folder.run(command).fails(cause);
        assert!(work(&folder) == before, "{command} threw the work away");
    };
    refuses(&format!("{resume} --solution"), "options have changed");
    refuses(&format!("{resume} --max-moves 5"), "(max_moves: \"none\" then, \"5\" now)");
    refuses(&format!("{resume} --rejects bad.csv"), "(rejects: ");
    refuses("solve -o out.csv --resume", "needs a file");
    refuses("solve in.csv --resume", "needs a file");
    folder
        .shell("cp -p in.csv old.csv; sed -i s/6000,/6999,/ in.csv; touch -r old.csv in.csv")
        .ok();
    refuses(resume, "input has changed");

    // The input is a copy now, so only its bytes can show that it is the same.
    folder.shell("cp old.csv in.csv; rm old.csv").ok();
    folder.run(resume).exits(1).says("resuming after line");
    assert!(folder.read("out.csv") == folder.run("solve in.csv").stdout);
}

#[test]
fn resume_refuses_a_damaged_working_file() {
    let folder = folder();
    interrupt(&folder, "solve in.csv -o out.csv", SIGTERM, 50);
    folder.write(".out.csv.muster-partial", "cut short");
    folder.run("solve in.csv -o out.csv --resume").fails("missing or damaged");
    folder.run("solve in.csv -o out.csv").exits(1);
    assert_eq!(folder.list("."), ["in.csv", "out.csv"]);
}

#[test]
fn a_run_that_filled_the_disk_can_be_resumed() {
    let folder = folder();
    folder.shell("ulimit -f 200; muster solve in.csv -o out.csv").fails("--resume");
    folder.run("solve in.csv -o out.csv --resume").exits(1).says("resuming");
    assert!(folder.read("out.csv") == folder.run("solve in.csv").stdout);
}

#[test]
fn a_killed_run_into_a_folder_ends_with_the_same_files() {
    let mut folder = folder();
    folder.set("MUSTER_TEST_CHUNK_BYTES", 3000);
    folder.write("in/a.csv", messy_table(100)).write("in/b.csv.gz", gzip(&folder.bytes("in.csv")));
    folder.write("in/c.csv", folder.bytes("in.csv")).write("in/d.csv", "board\nE5\n");
    let mut layouts =
        vec![("in.csv --parts 5", 60), ("in", 60), ("in --parts 2 --compress zstd", 60)];
    // On one thread, the first result is finished before the second's first checkpoint.
    layouts.extend(cfg!(feature = "parquet").then_some(("in --format parquet --threads 1", 3)));
    for (layout, renames) in layouts {
        let command = |name| format!("solve {layout} -o {name}/ --rejects {name}.csv --resume");
        folder.shell("rm -rf whole broken").ok();
        folder.run(&command("whole")).exits(1);
        interrupt(&folder, &command("broken"), SIGKILL, renames);
        assert_eq!(folder.list("broken"), [".muster"]);
        folder.run(&command("broken")).exits(1).says("resuming");
        folder.shell("diff -r -x .muster whole broken; cmp whole.csv broken.csv").ok();
    }
}

#[test]
fn a_killed_run_into_a_folder_remembers_its_bad_inputs_and_its_counts() {
    let folder = folder();
    folder
        .write("in/a.csv.gz", "")
        .write("in/b.csv", "board\nE5\n")
        .write("in/c.csv", "E5\n".repeat(9000));
    let command = "solve in -o r/ --resume --threads 1 --summary s.json";
    interrupt(&folder, command, SIGKILL, 30);
    folder.run(command).fails("a.csv.gz is empty").says("resuming");
    assert_eq!(folder.visible("r"), ["b.csv", "c.csv"]);

    folder.shell("rm in/a.csv.gz").ok();
    Fault { call: "close", path: "partial", ..Fault::kill(0) }
        .run(&folder, "solve in -o r/ --resume")
        .ok()
        .says("9,001 rows");
}

#[test]
fn a_killed_run_into_a_folder_goes_on_unless_an_input_that_it_began_has_changed() {
    let edit = "cp -p in/a.csv old; printf 9 | dd of=in/a.csv bs=1 conv=notrunc \
        seek=$(grep -ab ^2000, old | cut -d: -f1); touch -r old in/a.csv";
    for (change, note) in [("echo E5 > in/z.csv", "resuming after"), (edit, "starts again")] {
        let folder = folder();
        let rows: String = (0..4000).map(|id| format!("{id},D4A3A8H1\n")).collect();
        folder.write("in/a.csv", format!("id,board\n{rows}"));
        let command = "solve in -o r/ --resume";
        assert_eq!(Fault::kill(200).run(&folder, command).code, None);
        folder.shell(change).ok();
        folder.run(command).ok().says(note);
        folder.shell("muster solve in -o whole/; diff -r -x .muster whole r").ok();
    }
}
