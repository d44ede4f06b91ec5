use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};

use crate::workdir::*;

const DEEP: &str = "\
board,expected
0/12/312/3423/44354/555455,20
1/02/324/5421/43334/545555,21
0/21/324/4351/43234/555455,22
1/02/233/5144/34555/543245,29
0/11/525/3433/52524/534445,36
0/23/435/5151/43324/525445,44
1/03/435/2321/34555/544245,45
0/12/345/5424/23314/553455,46
1/30/454/3455/45122/533425,53
0/35/254/1354/45143/532425,60
4/42/433/0255/43451/523155,67
5/45/435/4435/24325/512310,75
";

// The table files of format 1.
const SMALL_SHA256: &str = "3513f9a315abda5cf3a67d021f040ab8cf4cdcd3d715c3208bd9925c4774d562";
const LARGE_SHA256: &str = "4c8017fd4a3ceb3c253a6210be4aa36a50931fe8ad8db22aa3ea7f685b518fc7";
const SHARED_SHA256: &str = "3d37b78b722f946f797509abef5c64c0241ee4a8c905767c1ffb39bb8e1c0946";
// Format 2 of the complete tier.
const COMPLETE_2_SHA256: &str = "a233412172034138648988b9161d68df6c0783230ffa0f82771fdb9716b27a9a";

fn with_own_cache() -> Workdir {
    let mut folder = Workdir::new();
    folder.set("MUSTER_CACHE_DIR", "cache");
    folder
}

fn assert_solves_deep_boards(folder: &Workdir, flags: &str) -> Run {
    let run = folder.pipe(&format!("solve --max-moves none --solution{flags}"), DEEP).ok();
    assert_eq!(run.column("moves"), run.column("expected"));
    run
}

#[test]
fn the_small_tier_solves_every_depth_and_a_limit_cuts_it_off() {
    let folder = Workdir::new();
    folder.pipe("verify --labels", assert_solves_deep_boards(&folder, "").stdout).ok();
    let limited = folder.pipe("solve --max-moves 45", DEEP).ok();
    let within =
        |moves: String| if moves.parse::<u32>().unwrap() <= 45 { moves } else { String::new() };
    assert_eq!(
        limited.column("moves"),
        Vec::from_iter(limited.column("expected").into_iter().map(within))
    );
}

/// Checks that a run replaces a damaged table, for `cause`, without waiting for the build.
#[track_caller]
fn assert_starts_to_rebuild(folder: &Workdir, arguments: &str, cause: &str, action: &str) {
    let mut child = folder.command(arguments).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let has_begun = [cause, action].map(|text| notes.any(|note| note.contains(text)));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(has_begun, [true; 2], "{cause}, {action}");
}

/// Gives the folder the small tier as this very program builds it. The shared cache saves a
/// build, unless an earlier program filled it.
fn add_fresh_small_tier(folder: &Workdir) {
    run("tables build small").ok();
    for name in ["small.table", "shared.table"] {
        let table = shared_cache().join(name);
        if modified(&table) > modified(MUSTER) {
            std::fs::copy(table, folder.path("cache").join(name)).unwrap();
        }
    }
    folder.run("tables build small").ok();
}

#[test]
fn a_table_keeps_its_bytes_and_is_never_trusted_when_damaged() {
    let folder = with_own_cache();
    folder.run("tables check small").fails("muster tables build small");
    folder.run("tables layers").fails("muster tables build complete");
    folder.write("deep.csv", DEEP).write("cache/small.table", vec![0x55; 1 << 20]);
    let solve = "solve deep.csv --max-moves none";
    assert_starts_to_rebuild(&folder, solve, "cut short", "building tables in");

    add_fresh_small_tier(&folder);
    assert!(folder.run("tables list").ok().stdout.contains("built, format 1"));
    folder.run("tables check small").ok().says("sound");
    assert_table_hash(&folder, "small", SMALL_SHA256);
    assert_table_hash(&folder, "shared", SHARED_SHA256);

    let mut file =
        std::fs::File::options().write(true).open(folder.path("cache/small.table")).unwrap();
    file.seek(SeekFrom::Start(50 << 20))
        .and_then(|_| file.write_all(&vec![0x55; 50 << 20]))
        .unwrap();
    drop(file);
    folder
        .pipe("solve --max-moves none", DEEP)
        .fails("fails its checksum")
        .says("muster tables build small");
    folder.run("tables check small").fails("fails its checksum");

    folder
        .write("cache/large.table", "stale")
        .pipe("solve --max-moves none", DEEP)
        .fails("muster tables build large");
    for tier in ["small", "large"] {
        assert!(folder.path("cache/shared.table").exists());
        folder.run(&format!("tables remove {tier}")).ok().says("removed");
    }
    assert_eq!(folder.run("tables list").ok().stdout.matches("not built").count(), 4);
}

#[test]
fn a_stored_tier_gains_the_shared_table_once_or_does_without_it() {
    let expected = assert_solves_deep_boards(&Workdir::new(), "").stdout;
    let folder = with_own_cache();
    let (small, shared) = (folder.path("cache/small.table"), folder.path("cache/shared.table"));
    // As in a cache that cannot be written.
    std::fs::create_dir_all(folder.path("cache/shared.lock")).unwrap();
    std::fs::copy(shared_cache().join("small.table"), &small).unwrap();
    let copied = modified(&small);
    folder.run("tables check small").ok();
    assert!(assert_solves_deep_boards(&folder, "").says("without the shared").stdout == expected);

    std::fs::remove_dir(folder.path("cache/shared.lock")).unwrap();
    // Every table is built in the same way, and this one is the quickest.
    folder.write("cache/shared.partial", "what a killed build left");
    folder.write("cache/shared.table", vec![0x55; 1 << 20]);
    let runs = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| assert_solves_deep_boards(&folder, "")))
            .map(|run| run.join().unwrap())
    });
    assert!(runs.iter().all(|run| run.stdout == expected));
    for note in ["cut short", "adding a table"] {
        assert_eq!(runs.iter().filter(|run| run.stderr.contains(note)).count(), 1, "{note}");
    }
    assert_eq!(folder.list("cache"), ["shared.lock", "shared.table", "small.table"]);
    assert_table_hash(&folder, "shared", SHARED_SHA256);

    let mut file = std::fs::File::options().write(true).open(shared).unwrap();
    file.write_all(&vec![0x55; 50 << 20]).unwrap();
    drop(file);
    folder.pipe("solve", DEEP).fails("shared.table").says("muster tables build small");
    folder.run("tables check small").fails("shared.table");
    assert_starts_to_rebuild(&folder, "tables build small", "building it again", "adding a table");
    assert_eq!(modified(&small), copied);
}

#[test]
fn without_a_cache_the_small_tier_is_built_in_memory() {
    let folder = with_own_cache();
    assert_solves_deep_boards(folder.write("cache", "a file, not a folder"), "")
        .says("kept in memory");
    folder.run("tables build small").fails("MUSTER_CACHE_DIR");
}

/// Users keep table files and copy them between machines, so a format's bytes never change.
#[track_caller]
fn assert_table_hash(folder: &Workdir, tier: &str, expected: &str) {
    let table = std::fs::File::open(folder.path(&format!("cache/{tier}.table"))).unwrap();
    assert_eq!(sha256(table), expected, "the bytes of the {tier} table have changed");
}

fn assert_agrees_with_the_small_tier(folder: &Workdir, tier: &str) {
    let flags = format!(" --tables {tier}");
    assert!(
        assert_solves_deep_boards(folder, &flags).stdout
            == assert_solves_deep_boards(&Workdir::new(), "").stdout
    );
    let request = "generate admiral -n 2000 --moves 21..60 --balanced --solution --seed 1";
    assert!(folder.run(&format!("{request}{flags}")).ok().stdout == run(request).ok().stdout);
}

#[test]
#[ignore = "builds 1.2 GiB of tables"]
fn the_large_tier_gives_the_same_bytes() {
    let folder = with_own_cache();
    assert_agrees_with_the_small_tier(&folder, "large");
    assert_table_hash(&folder, "large", LARGE_SHA256);
}

#[test]
#[ignore = "builds 1.2 GiB of tables"]
fn a_long_run_builds_the_large_tier_and_goes_on() {
    let folder = with_own_cache();
    folder.run("generate admiral -n 700000 --moves any --no-labels --seed 1 -o in.csv").ok();
    folder.run("solve in.csv --threads 2 -o moved.csv").ok().says("moving on to the large tables");
    folder.run("tables check large").ok();
    folder.run("solve in.csv -o large.csv").ok();
    assert!(folder.read("moved.csv") == folder.read("large.csv"));
}

#[test]
#[ignore = "builds 11 GiB of tables, in 18 GiB of memory"]
fn the_complete_tier_gives_the_same_bytes_and_knows_the_deepest_boards() {
    let folder = with_own_cache();
    assert_agrees_with_the_small_tier(&folder, "complete");
    assert_table_hash(&folder, "complete", COMPLETE_2_SHA256);
    folder.run("tables layers").ok().prints(include_str!("../../data/admiral-layers.csv"));
    let deepest = folder.run("generate admiral -n 7 --moves 69..75 --balanced --seed 1").ok();
    assert_eq!(deepest.column("moves"), ["69", "70", "71", "72", "73", "74", "75"]);
    assert_eq!(deepest.column("board")[6], "5/55/544/3344/23345/521210");
    folder.run("generate admiral -n 83 --moves 75 --unique").fails("only 82");
}
