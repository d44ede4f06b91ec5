//! Accidents during a run: failing system calls, files that change, limits and signals.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;

use crate::injection::Fault;
use crate::workdir::*;

const DEEP: &str = "5/55/544/3344/23345/521210";

/// A folder with `deep.csv`, and a cache of its own that has a copy of the small tables.
fn with_own_tables() -> Workdir {
    run("tables build small").ok();
    let mut folder = Workdir::new();
    folder.set("MUSTER_CACHE_DIR", "cache").write("deep.csv", DEEP);
    std::fs::create_dir(folder.path("cache")).unwrap();
    for name in ["small.table", "shared.table"] {
        std::fs::copy(shared_cache().join(name), folder.path("cache").join(name)).unwrap();
    }
    folder
}

#[test]
fn a_passing_read_error_keeps_the_work_and_blames_no_data() {
    let mut folder = Workdir::new();
    folder.set("MUSTER_TEST_CHUNK_BYTES", 4000).set("MUSTER_TEST_CHECKPOINT_MS", 0);
    let table = messy_table(150_000);
    folder.write("in.csv", &table).write("in.gz", gzip(table.as_bytes()));
    let whole = folder.run("solve in.csv").stdout;
    for (path, errno, after) in [("in.csv", libc::EIO, 100), ("in.gz", libc::ESTALE, 12)] {
        let command = format!("solve {path} -o out.csv --resume");
        let failed = Fault { call: "read", path, errno, after }.run(&folder, &command);
        let failed = failed.fails(&format!("os error {errno}")).says("--resume");
        assert!(!failed.stderr.contains("damaged") && !folder.path("out.csv").exists());
        folder.run(&command).exits(1).says("resuming");
        assert!(folder.read("out.csv") == whole);
        std::fs::remove_file(folder.path("out.csv")).unwrap();
    }
}

#[test]
fn a_quota_that_shows_only_at_close_leaves_no_output() {
    let folder = Workdir::new();
    folder.write("in.csv", "E5\n").write("out.csv", "old");
    let fault = Fault { call: "close", path: "partial", errno: libc::EDQUOT, after: 0 };
    for command in ["solve in.csv -o out.csv", "generate admiral -n 9 -o out.csv"] {
        fault.run(&folder, command).fails("free some space");
        assert_eq!(folder.read("out.csv"), "old");
    }
    fault.run(&folder, "solve in.csv --parts 2 -o parts").fails("free some space");
    assert!(!folder.path("parts/_SUCCESS").exists());
}

#[test]
fn tables_and_results_are_written_where_locks_are_unsupported() {
    // Every table is written in the same way, and this one is the quickest to build.
    let folder = with_own_tables();
    std::fs::remove_file(folder.path("cache/shared.table")).unwrap();
    let fault = Fault { call: "flock", path: "", errno: libc::ENOLCK, after: 0 };
    std::thread::scope(|scope| {
        for output in ["a.csv", "b/"] {
            let command = format!("solve deep.csv --max-moves none -o {output}");
            let (fault, folder) = (&fault, &folder);
            scope.spawn(move || fault.run(folder, &command).ok());
        }
    });
    assert_eq!(folder.read("a.csv"), format!("{DEEP},75,solved\n"));
    assert_eq!(folder.read("a.csv"), folder.read("b/deep.csv"));
    folder.run("tables check small").ok();
    assert_eq!(folder.list("cache"), ["shared.lock", "shared.table", "small.table"]);
}

#[test]
fn threads_and_mappings_that_the_system_refuses_are_named() {
    let folder = with_own_tables();
    folder.write("in.csv", "D4A3\n".repeat(200_000));
    for after in 0..5 {
        let fault = Fault { call: "pthread_create", path: "", errno: libc::EAGAIN, after };
        fault.run(&folder, "solve in.csv -o out.csv --threads 8").fails("cannot start");
    }
    let fault = Fault { call: "mmap", path: "small.table", errno: libc::ENOMEM, after: 0 };
    let refused = fault.run(&folder, "solve deep.csv --max-moves none").fails("memory");
    assert!(!refused.stderr.contains("damaged"), "{}", refused.stderr);
    folder.run("tables check small").ok();
}

#[test]
fn one_board_starts_no_pool_of_threads() {
    let folder = Workdir::new();
    folder.write("in.csv", "D4A3\n");
    let fault = Fault { call: "pthread_create", path: "", errno: libc::EAGAIN, after: 4 };
    fault.run(&folder, "solve in.csv --threads 1000").ok().prints("D4A3,2,solved\n");
}

#[test]
fn an_input_that_changes_during_a_run_is_an_error() {
    let folder = Workdir::new();
    for change in [
        "truncate -s 3000002 in.csv",
        "echo E5 >> in.csv",
        "printf E | dd of=in.csv conv=notrunc; touch -d 2020-01-01 in.csv",
        "sed -i 1s/D/E/ in.csv; touch -d 2020-01-01 in.csv",
    ] {
        folder.write("in.csv", "D4A3\n".repeat(2_000_000)).shell("touch -d 2020-01-01 in.csv").ok();
        // The run cannot get far until its output is read.
        let mut child = folder.command("solve in.csv --summary summary.json").spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        folder.shell(change).ok();
        let output = child.wait_with_output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains("changed"), "{message}");
        assert_eq!(folder.list("."), ["in.csv"]);
    }
}

#[test]
fn a_table_that_is_cut_or_overwritten_during_a_run_is_an_error() {
    let boards = run("generate admiral -n 2 --moves 50 --seed 1").ok().column("board");
    let zeros = "dd if=/dev/zero of=cache/small.table bs=1M count=300 conv=notrunc";
    for change in ["truncate -s 5000 cache/small.table", zeros] {
        let folder = with_own_tables();
        let mut child = folder.command("solve --max-moves none --line-buffered").spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        writeln!(child.stdin.as_mut().unwrap(), "{}", boards[0]).unwrap();
        assert!(answers.next().unwrap().unwrap().ends_with(",50,solved"));
        folder.shell(change).ok();
        writeln!(child.stdin.as_mut().unwrap(), "{}", boards[1]).unwrap();
        let output = child.wait_with_output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains("small.table"), "{output:?}");
        assert!(answers.next().is_none());
    }
}

#[test]
fn only_the_main_outputs_reader_may_end_a_run_quietly() {
    let folder = Workdir::new();
    folder.write("in.csv", "board\nE5\nZ9\n");
    for flag in ["--rejects", "--summary"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&format!("solve in.csv -o out.csv {flag} -"));
        Run::of(command.stdout(writer), b"").fails("standard output");
    }
}

#[test]
fn detection_keeps_within_its_memory() {
    let folder = Workdir::new();
    let keys: String = (0..25_000).map(|key| format!("{{\"key{key}\":1}}\n")).collect();
    let commas = format!("{}\n", ",".repeat(1_000_000)).repeat(30);
    for (input, last) in [(keys, "{\"board\":\"E5\"}\n"), (commas, "E5\n")] {
        for input in [input.clone(), input + last] {
            folder.write("in", input);
            // The limit on data covers the heap and every private mapping.
            let run = folder.shell("ulimit -d 262144; muster solve in --threads 2 -o /dev/null");
            assert!(matches!(run.code, Some(0..=2)), "{}", run.stderr);
        }
    }
}

#[test]
fn a_row_that_expands_to_gigabytes_keeps_within_its_memory() {
    let folder = Workdir::new();
    let board = |knights: u32| {
        let generate = format!("generate camelot -n 1 --seed 1 --size 30x26 --knights {knights}");
        run(&generate).ok().column("board").remove(0)
    };
    folder.write("note.csv", format!("board,note\n{},{}\n", board(240), "n".repeat(500_000)));
    folder.write("crowds.csv", format!("{}\n", board(779)).repeat(4));
    for input in ["note.csv", "crowds.csv"] {
        let steps: usize = folder
            .run(&format!("solve {input}"))
            .stdout
            .lines()
            .filter_map(|row| row.rsplit(',').nth(1)?.parse::<usize>().ok())
            .map(|moves| moves + 1)
            .sum();
        let run = folder
            .shell(&format!("ulimit -d 150000; muster steps {input} --threads 2 | grep -c 30x26"));
        run.ok().prints(&format!("{steps}\n"));
    }
}

#[test]
fn a_hang_up_tidies_up_unless_it_was_ignored_at_start() {
    let folder = Workdir::new();
    let hang_up = |mut command: std::process::Command| {
        let mut child = command.spawn().unwrap();
        // The write returns once the run has taken more than its first look.
        child.stdin.as_mut().unwrap().write_all("D4A3\n".repeat(400_000).as_bytes()).unwrap();
        folder.shell(&format!("kill -s HUP {}", child.id())).ok();
        child
    };
    let mut by_default = folder.program("env");
    by_default.args(["--default-signal=HUP", MUSTER, "solve", "-o", "out.csv"]);
    let mut child = hang_up(by_default);
    let _open = child.stdin.take();
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGHUP));
    assert!(folder.list(".").is_empty());

    let mut nohup = folder.program("nohup");
    nohup.args([MUSTER, "solve", "-o", "out.csv"]);
    assert!(hang_up(nohup).wait().unwrap().success());
    assert_eq!(folder.read("out.csv").lines().count(), 400_000);
}
