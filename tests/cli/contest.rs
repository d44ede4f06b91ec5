//! Folders of contest tests.

use crate::workdir::*;

#[test]
fn a_folder_of_tests_gets_its_parents_and_a_manifest_that_makes_it_again() {
    let folder = Workdir::new();
    folder.run("generate admiral -n 25 --format hdu6171 -o round/1/tests").ok();
    assert_eq!(folder.list("round/1"), ["tests"]);
    let names = folder.visible("round/1/tests");
    assert_eq!(names, ["01.ans", "01.in", "02.ans", "02.in", "03.ans", "03.in", "manifest.json"]);

    let manifest = folder.json("round/1/tests/manifest.json");
    assert_eq!(
        (manifest["tests"].as_u64(), manifest["judge"].as_str()),
        (Some(3), Some("hdu6171"))
    );
    let at_limit = &manifest["edge_cases"][4];
    assert_eq!((at_limit["file"].as_str(), at_limit["case"].as_u64()), (Some("01.in"), Some(5)));
    assert!(at_limit["purpose"].as_str().unwrap().contains("at the limit of 20"));
    assert_eq!(folder.read("round/1/tests/01.ans").lines().nth(4), Some("20"));

    let command = manifest["command"].as_str().unwrap().strip_prefix("muster ").unwrap();
    assert!(command.contains(&format!("--seed {} ", manifest["seed"])));
    folder.run(&format!("{command} -o again")).ok();
    for name in names {
        assert_eq!(
            folder.read(&format!("round/1/tests/{name}")),
            folder.read(&format!("again/{name}"))
        );
    }
}

#[test]
fn a_manifest_s_command_makes_the_same_bytes_whatever_defaults_were_used() {
    for request in [
        "camelot --format usaco",
        "camelot --format usaco --no-edge-cases",
        "camelot --format usaco --knights 40 --unique",
        "camelot --format usaco --moves 5..9 --balanced",
        "camelot --format poj1178",
        "admiral --format hdu6171 --no-edge-cases",
        "admiral --format hdu6171 --moves 5..9",
    ] {
        let folder = Workdir::new();
        folder.run(&format!("generate {request} -n 30 -o tests")).ok();
        let manifest = folder.json("tests/manifest.json");
        let command = manifest["command"].as_str().unwrap().strip_prefix("muster ").unwrap();
        folder.run(&format!("{command} -o again")).ok();
        assert_eq!(folder.contents("tests"), folder.contents("again"), "{command}");
    }
}

#[test]
fn random_usaco_tests_span_the_statement_s_sizes_and_knights() {
    let folder = Workdir::new();
    folder.run("generate camelot -n 300 --no-edge-cases --seed 1 --format usaco -o tests").ok();
    folder.run("judge usaco --validate --tests tests").ok();
    let inputs = folder.contents("tests").into_iter().filter(|(name, _)| name.ends_with(".in"));
    let shape = |(_, text): (String, String)| {
        let words: Vec<_> = text.split_whitespace().collect();
        [words[0].parse().unwrap(), words[1].parse().unwrap(), words.len() / 2 - 2]
    };
    let shapes: Vec<[usize; 3]> = inputs.map(shape).collect();
    for (index, range) in [(1, 30), (1, 26), (0, 779)].into_iter().enumerate() {
        let values = || shapes.iter().map(|shape| shape[index]);
        assert_eq!((values().min().unwrap(), values().max().unwrap()), range);
    }
    assert!(shapes.iter().any(|shape| matches!(shape, [30, 26, 2..=6])));
}

#[test]
fn random_admiral_tests_lie_on_both_sides_of_the_limit() {
    let folder = Workdir::new();
    folder.run("generate admiral -n 30 --seed 1 --format hdu6171 -o tests").ok();
    // The first file has all the edge cases.
    let drawings = ["02", "03"]
        .map(|test| folder.run(&format!("show --judge hdu6171 tests/{test}.in")).ok().stdout);
    for answer in [": 20 moves", ": 21 moves", ": 25 moves", ": unsolvable"] {
        assert!(drawings.concat().contains(answer), "{answer}");
    }
}

#[test]
fn admiral_tests_have_no_unsolvable_edge_case_if_none_is_wanted() {
    let folder = Workdir::new();
    let has_unsolvable = |flags: &str| {
        folder.run(&format!("generate admiral -n 10 --moves 5 --format hdu6171 {flags}")).ok();
        folder.run("show --judge hdu6171 t/01.in").ok().stdout.contains(": unsolvable")
    };
    assert!(has_unsolvable("-o t") && !has_unsolvable("--unsolvable 0 -o t"));
}

#[test]
fn tests_in_a_kattis_package_have_nothing_hidden_and_are_still_guarded() {
    let folder = Workdir::new();
    let generate = || folder.run("generate camelot -n 2 --format usaco -o data/secret");
    generate().ok();
    generate().ok().says("replaced 2");
    let names = ["01.ans", "01.in", "02.ans", "02.in", "manifest.json"];
    assert_eq!(folder.list("data/secret"), names);

    // The manifest is newer than the edit, so only its hashes can tell.
    folder.write("data/secret/02.in", "mine\n");
    folder.write("data/secret/manifest.json", folder.bytes("data/secret/manifest.json"));
    generate().fails("02.in was changed");
    assert_eq!(folder.list("data/secret"), names);
}

#[test]
fn a_failed_run_leaves_no_parents() {
    let folder = Workdir::new();
    folder
        .run("generate admiral -n 10 --moves 1 --unique --no-edge-cases --format hdu6171 -o a/b/tests")
        .fails("only 1");
    assert!(folder.list(".").is_empty());
}

#[test]
fn earlier_tests_are_replaced_with_a_note_and_other_files_never() {
    let folder = Workdir::new();
    let generate =
        |rows: u32| folder.run(&format!("generate camelot -n {rows} --format poj1178 -o tests"));
    assert!(!generate(100).ok().stderr.contains("replaced"));
    generate(2).ok().says("replaced 100 earlier tests in tests");
    assert_eq!(folder.visible("tests"), ["01.ans", "01.in", "02.ans", "02.in", "manifest.json"]);

    folder.write("tests/03.in", "mine");
    generate(2).fails("holds other files, such as 03.in");
    assert_eq!(folder.visible("tests").len(), 6);
    generate(3).fails("holds other files, such as 03.in");
    folder.run("generate camelot -n 3 --format poj1178 -o tests --overwrite").fails("03.in exists");
    folder.run("generate camelot -n 1 --format poj1178 -o tests --overwrite").ok();
    assert_eq!(folder.visible("tests"), ["01.ans", "01.in", "03.in", "manifest.json"]);
    assert_eq!(folder.read("tests/03.in"), "mine");
    generate(100_001).fails("at most 100000 tests");
}

#[test]
fn too_few_rows_for_the_edge_cases_get_a_note() {
    let generate = |rows: u32| {
        Workdir::new().run(&format!("generate admiral -n {rows} --format hdu6171 -o t")).ok()
    };
    generate(7).says("only the first 7 of the 8 edge cases fit; pass -n 8 or more");
    assert!(!generate(8).stderr.contains("edge cases"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_stopped_run_leaves_no_working_files() {
    for files_made in [50, 500] {
        let folder = Workdir::new();
        let command = "generate camelot -n 100000 --format poj1178 --threads 4 -o tests";
        crate::injection::Fault::kill(files_made).send(&folder, command, libc::SIGTERM);
        assert_eq!(folder.list("."), [""; 0]);
    }
}

#[test]
fn the_kattis_example_has_the_tests_of_its_command() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/kattis");
    let folder = Workdir::new();
    let readme = folder.read(&format!("{example}/README.md"));
    folder.run(readme.lines().find_map(|line| line.strip_prefix("muster ")).unwrap()).ok();
    let [mut made, mut stored] =
        ["data/secret", &format!("{example}/data/secret")].map(|tests| folder.contents(tests));
    // It names the release that wrote it.
    assert!(made.remove("manifest.json").is_some() && stored.remove("manifest.json").is_some());
    assert_eq!(made, stored);
}
