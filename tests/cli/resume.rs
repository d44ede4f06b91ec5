//! Runs that are stopped, and go on.

use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;

use crate::injection::Fault;
use crate::workdir::*;

const CHECKPOINT: &str = ".muster-checkpoint";

fn folder() -> Workdir {
    let mut folder = Workdir::new();
    folder
        .set("MUSTER_TEST_CHUNK_BYTES", 300)
        .set("MUSTER_TEST_CHECKPOINT_MS", 0)
        .write("in.csv", messy_table(60_000));
    folder
}

/// A shell's `&` starts the tests with SIGINT ignored, which Muster would inherit and respect.
/// A signal that has a handler here is back at its default in a child.
fn let_children_be_interrupted() {
    signal_hook::flag::register_conditional_default(libc::SIGINT, Arc::new(true.into())).unwrap();
}

/// Starts `command`, and sends it `signal` once its checkpoint is past `rows`.
fn interrupt(folder: &Workdir, command: &str, signal: &str, rows: u64) {
    let_children_be_interrupted();
    let mut child = folder.command(command).spawn().unwrap();
    let rows_done = || {
        let name = folder.list(".").into_iter().find(|name| name.ends_with(CHECKPOINT))?;
        serde_json::from_slice::<serde_json::Value>(&std::fs::read(folder.path(&name)).ok()?)
            .ok()?["progress"]["open"]["0"]["counts"]["tally"]["rows"]
            .as_u64()
    };
    while rows_done() < Some(rows) {
        assert!(child.try_wait().unwrap().is_none(), "{:?}", child.wait_with_output());
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    folder.shell(&format!("kill -s {signal} {}", child.id())).ok();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.signal().is_some(), "{output:?}");
    assert!(signal == "KILL" || String::from_utf8_lossy(&output.stderr).contains("--resume"));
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
        for (signal, rows) in [("KILL", 1), ("TERM", 5000), ("INT", 10_000), ("KILL", 15_000)] {
            interrupt(&folder, &command, signal, rows);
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
    interrupt(&folder, "solve in.csv -o out.csv", "KILL", 1000);
    folder.run("solve in.csv -o out.csv --resume --solution").fails("options have changed");
    folder
        .run("solve in.csv -o out.csv --resume --max-moves 5")
        .fails("(max_moves: \"none\" then, \"5\" now)");
    folder.run("solve in.csv -o out.csv --resume --rejects bad.csv").fails("(rejects: ");
    folder.pipe("solve -o out.csv --resume", "E5\n").fails("needs a file");
    folder.run("solve in.csv --resume").fails("needs a file");
    interrupt(&folder, "solve in.csv -o out.csv --resume", "TERM", 20_000);

    folder
        .write(".out.csv.muster-partial", "cut short")
        .run("solve in.csv -o out.csv --resume")
        .fails("missing or damaged");
    folder
        .write("in.csv", "id,board,note\n1,E5,\n")
        .run("solve in.csv -o out.csv --resume")
        .fails("input has changed");
    folder.run("solve in.csv -o out.csv").ok();
    assert_eq!((folder.read("out.csv").lines().count(), folder.list(".").len()), (2, 2));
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
    // Only the runs that are killed need a checkpoint after every chunk.
    let mut folder = folder();
    folder.set("MUSTER_TEST_CHECKPOINT_MS", 100);
    folder
        .shell("mkdir in; cp in.csv in/a.csv; gzip < in.csv > in/b.csv.gz; cp in.csv in/c.csv")
        .ok();
    let mut layouts = vec!["in.csv --parts 5", "in", "in --parts 2 --compress zstd"];
    layouts.extend(cfg!(feature = "parquet").then_some("in --format parquet --threads 1"));
    for layout in layouts {
        let command = |name| format!("solve {layout} -o {name}/ --rejects {name}.csv --resume");
        folder.shell("rm -rf whole broken").ok();
        folder.run(&command("whole")).exits(1);

        let mut child = folder
            .command(&command("broken"))
            .env("MUSTER_TEST_CHECKPOINT_MS", "0")
            .spawn()
            .unwrap();
        let has_progress = || {
            let checkpoint =
                std::fs::read(folder.path("broken/.muster/working-1of1/run.muster-checkpoint"));
            let checkpoint = serde_json::from_slice(&checkpoint.unwrap_or_default());
            checkpoint.is_ok_and(|checkpoint: serde_json::Value| {
                checkpoint["progress"]["settled"]["outputs"].as_u64() > Some(0)
            })
        };
        while !has_progress() {
            assert!(child.try_wait().unwrap().is_none(), "{layout} ended too soon");
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(folder.list("broken"), [".muster"]);
        folder.run(&command("broken")).exits(1).says("resuming");
        folder.shell("diff -r -x .muster whole broken; cmp whole.csv broken.csv").ok();
    }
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
