use std::collections::{BTreeMap, HashMap, HashSet};

use sha2::Digest;

use crate::workdir::*;

#[test]
fn no_symmetry_class_is_in_two_splits_even_across_seeds() {
    let folder = Workdir::new();
    for request in ["camelot -n 3000 --knights 2", "admiral -n 1000 --moves 1..11"] {
        let (mut homes, mut shared) = (HashMap::new(), 0);
        for (seed, splits) in [(1, "train=0.8,test=0.2"), (2, "test=0.2,train=0.8")] {
            folder
                .run(&format!("generate {request} --seed {seed} --split {splits} -o corpus"))
                .ok();
            for split in ["train", "test"] {
                for class in folder
                    .run(&format!("solve corpus/{split}.csv --canonical"))
                    .ok()
                    .column("canonical")
                {
                    let earlier = homes.insert(class, (split, seed));
                    assert!(earlier.is_none() || earlier == Some((split, seed - 1)));
                    shared += usize::from(earlier.is_some());
                }
            }
        }
        let share = homes.values().filter(|(split, _)| *split == "test").count() as f64
            / homes.len() as f64;
        assert!(shared > 100 && (0.17..0.23).contains(&share), "{shared} {share}");
    }
}

#[test]
fn the_manifest_describes_the_files_and_makes_them_again() {
    let folder = Workdir::new();
    folder.run("generate admiral -n 500 --moves 9..12 --balanced --solution --format jsonl --split train=0.9,test=0.1 -o a").ok();
    assert_eq!(folder.visible("a"), ["README.md", "manifest.json", "test.jsonl", "train.jsonl"]);
    let manifest = folder.json("a/manifest.json");
    let mut nines = 0;
    for split in manifest["splits"].as_object().unwrap().values() {
        let text = folder.read(&format!("a/{}", split["file"].as_str().unwrap()));
        let sha256: String =
            sha2::Sha256::digest(&text).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(
            (&split["rows"], &split["sha256"]),
            (&text.lines().count().into(), &sha256.into())
        );
        nines += split["moves"]["9"].as_u64().unwrap();
    }
    assert_eq!(nines, 125);
    folder
        .run(&format!(
            "{} -o b --threads 3",
            manifest["command"].as_str().unwrap().strip_prefix("muster ").unwrap()
        ))
        .ok();
    assert!(
        folder
            .visible("a")
            .iter()
            .all(|name| folder.read(&format!("a/{name}")) == folder.read(&format!("b/{name}")))
    );
}

#[cfg(unix)]
#[test]
fn the_manifest_s_command_spells_out_the_defaults_that_shape_the_rows() {
    let folder = Workdir::new();
    let request = "muster generate admiral -n 300 --moves 9..12 --split train=0.7,test=0.3";
    folder.shell(&format!("{request} -o \"it's base\"")).ok();
    for (flags, spelled) in [
        ("--unsolvable 0.1", "--unsolvable-kind near --no-overlap"),
        (
            "--unsolvable 0.1 --unsolvable-kind random --overlap",
            "--unsolvable-kind random --overlap",
        ),
        (
            "--overlap --no-overlap --extends \"it's base\"",
            r"--extends 'it'\''s base' --no-overlap",
        ),
    ] {
        folder.shell(&format!("{request} {flags} -o first")).ok();
        let command = folder.json("first/manifest.json")["command"].as_str().unwrap().to_string();
        assert!(command.ends_with(spelled), "{command}");
        folder.shell(&format!("mkdir -p far; {command} -o far/again --threads 3")).ok();
        assert!(folder.contents("first") == folder.contents("far/again"), "{flags}");
    }
}

#[test]
fn a_folder_is_replaced_whole_or_left_alone() {
    let folder = Workdir::new();
    folder.run("generate camelot -n 50 --split train=0.5,old=0.5 -o corpus").ok();
    folder.run("generate camelot -n 50 --knights 0 --split train=1 -o corpus").fails("gave up");
    assert_eq!(folder.visible("corpus"), ["README.md", "manifest.json", "old.csv", "train.csv"]);
    folder.run("generate camelot -n 50 --split train=1 -o corpus/").ok();
    assert_eq!(folder.visible("corpus"), ["README.md", "manifest.json", "train.csv"]);
    folder
        .write("README.md", "mine")
        .run("generate camelot -n 50 --split train=1 -o .")
        .fails("holds other files");
    assert_eq!(folder.list("."), ["README.md", "corpus"]);
    run("generate camelot -n 5 --split train=0.5,test=0.4 -o x").fails("add up to 0.9");
    run("generate camelot -n 5 --split ../up=1 -o x").fails("letters, digits and underscores");
}

/// The symmetry class of each board.
fn classes(boards: &[String]) -> Vec<String> {
    pipe("solve --canonical", format!("board\n{}\n", boards.join("\n"))).ok().column("canonical")
}

/// For each split, how many of its boards `steps` meets on the way from those of earlier splits.
fn overlaps(folder: &Workdir, corpus: &str, splits: &[&str]) -> Vec<u64> {
    let mut on_solutions = HashSet::new();
    let count = |split: &&str| {
        let path = format!("{corpus}/{split}.csv");
        let boards = classes(&column(&folder.read(&path), "board"));
        let count = boards.iter().filter(|&class| on_solutions.contains(class)).count();
        let mut positions = folder.run(&format!("steps {path} --overlap")).ok().column("position");
        positions.retain(|position| !position.is_empty());
        on_solutions.extend(classes(&positions));
        count as u64
    };
    splits.iter().map(count).collect()
}

#[test]
fn overlaps_are_counted_and_can_be_replaced() {
    let splits = ["train", "validation", "test"];
    for request in [
        "admiral -n 2000 --moves 8..20 --balanced --unsolvable 0.05",
        "camelot -n 3000 --size 6x6 --knights 0..5 --edge-cases",
    ] {
        let folder = Workdir::new();
        let request = format!(
            "generate {request} --solution --seed 1 --split train=0.8,validation=0.1,test=0.1"
        );
        let leaky = folder.run(&format!("{request} --overlap -o leaky")).ok();
        folder.run(&format!("{request} -o apart")).ok();
        let [before, after] = ["leaky", "apart"]
            .map(|corpus| folder.json(&format!("{corpus}/manifest.json"))["splits"].clone());

        let counts = overlaps(&folder, "leaky", &splits);
        assert!(counts[1] > 5 && counts[2] > 5, "{counts:?}");
        assert_eq!(overlaps(&folder, "apart", &splits), [0; 3]);
        for (split, count) in splits.iter().zip(&counts) {
            assert_eq!(
                (before[split]["overlap"].as_u64(), after[split]["overlap"].as_u64()),
                (Some(*count), Some(0))
            );
            assert_eq!(before[split]["rows"], after[split]["rows"]);
            assert_eq!(before[split]["status"]["solved"], after[split]["status"]["solved"]);
        }
        assert!(before["train"]["sha256"] != after["train"]["sha256"]);
        let (count, rows) = (counts[2], &before["test"]["rows"]);
        leaky.says(&format!("{count} of the {rows} boards of test lie on a solution of an earlier split; without --overlap"));
        for (corpus, said, kept) in [("leaky", "overlap:", 1), ("apart", "are kept apart:", 2)] {
            assert!(
                folder.read(&format!("{corpus}/README.md")).contains(&format!("The splits {said}"))
            );
            let manifest = folder.json(&format!("{corpus}/manifest.json"));
            assert_eq!(manifest["kept_apart"], serde_json::json!(["boards", "solutions"][..kept]));
        }
        assert!(
            folder
                .read("leaky/README.md")
                .contains(&format!("| test | `test.csv` | {rows} | {count} |"))
        );

        let boards = splits
            .map(|split| column(&folder.read(&format!("apart/{split}.csv")), "board"))
            .concat();
        assert_eq!(HashSet::<_>::from_iter(classes(&boards)).len(), boards.len());
    }
}

#[test]
fn shallow_depths_that_cannot_be_kept_apart_are_made_up_by_others() {
    let folder = Workdir::new();
    let generate =
        |request: &str| folder.run(&format!("generate admiral {request} --seed 1 -o corpus"));
    generate("-n 2000 --moves 1..14 --balanced --split train=0.8,test=0.2")
        .ok()
        .says("test ran out of boards at depth 1..")
        .says("boards so near the goal")
        .says("2,000 rows written");
    assert_eq!(overlaps(&folder, "corpus", &["train", "test"]), [0, 0]);
    assert!(folder.read("corpus/README.md").contains("Note: test passed over"));
    // All eight training solutions end with the one board of one move.
    generate("-n 16 --moves 1..10 --balanced --split train=1,test=1").ok().says("test passed over");
    assert_eq!(overlaps(&folder, "corpus", &["train", "test"]), [0, 0]);
    generate("-n 55 --moves 0..5 --split train=0.5,test=0.5")
        .fails("only 25 are left to draw for test, since a board's hash decides its split");
}

/// Whether two samples differ by more than chance in how often they have some value.
fn differ(one: Vec<String>, other: Vec<String>) -> bool {
    let mut counts = BTreeMap::<_, [f64; 2]>::new();
    for (sample, values) in [&one, &other].into_iter().enumerate() {
        values.iter().for_each(|value| counts.entry(value).or_default()[sample] += 1.0);
    }
    let sizes = [one.len() as f64, other.len() as f64];
    counts.values().any(|[a, b]| {
        let share = (a + b) / (sizes[0] + sizes[1]);
        let deviation = (share * (1.0 - share) * (1.0 / sizes[0] + 1.0 / sizes[1])).sqrt();
        a + b >= 30.0 && (a / sizes[0] - b / sizes[1]).abs() > 4.0 * deviation
    })
}

#[test]
fn a_held_out_split_is_a_fair_sample_of_the_request() {
    let flagship: fn(&str) -> String = |board| board.find('0').unwrap().to_string();
    let king: fn(&str) -> String = |board| board[..2].into();
    for (request, leader) in
        [("admiral -n 12000 --moves 1..15", flagship), ("camelot -n 8000 --knights 2", king)]
    {
        let folder = Workdir::new();
        folder.run(&format!("generate {request} --seed 1 --split train=3,test=1 -o corpus")).ok();
        let plain = folder.run(&format!("generate {request} --seed 2 --unique --canonical")).ok();
        let test = folder.run("solve corpus/test.csv --canonical").ok();
        assert!(!differ(test.column("moves"), plain.column("moves")), "{request}");
        let places =
            |run: &Run| Vec::from_iter(run.column("canonical").iter().map(|board| leader(board)));
        assert!(!differ(places(&test), places(&plain)), "{request}");

        // The training boards were replaced by others of the same optima.
        folder
            .run(&format!("generate {request} --seed 1 --split train=3,test=1 --overlap -o drawn"))
            .ok();
        let optima = |corpus| column(&folder.read(&format!("{corpus}/train.csv")), "moves");
        assert!(!differ(optima("corpus"), optima("drawn")), "{request}");
    }
}

#[test]
fn sizes_are_exact_and_the_bytes_do_not_depend_on_the_threads() {
    let folder = Workdir::new();
    let request = "generate camelot -n 10000 --knights 1..3 --unsolvable 0 --seed 1 \
                   --split validation=10,train=80,test=10";
    let mix = "changed the mix: 1 knight in about 4% of the rows instead of 33%";
    folder.run(&format!("{request} --threads 1 -o one")).ok().says(mix);
    folder.run(&format!("{request} --threads 5 -o five")).ok();
    assert!(folder.contents("one") == folder.contents("five"));
    let optima = ["train", "validation", "test"]
        .map(|split| column(&folder.read(&format!("one/{split}.csv")), "moves"));
    assert_eq!(optima.each_ref().map(Vec::len), [8000, 1000, 1000]);
    let [a, b, c] = optima.map(|split| split.iter().filter(|moves| *moves == "5").count());
    let card = folder.read("one/README.md");
    assert!(card.contains(&format!("| 5 | {a} | {b} | {c} |")) && card.contains(mix), "{card}");
}

#[cfg(unix)]
#[test]
fn a_manifest_has_the_text_of_its_template() {
    let folder = Workdir::new();
    let template = "It's ``` {{your}} --split x=1 turn:\n{board}\n";
    let request = "generate admiral -n 9 --seed 1 --split train=2,test=1 --prompt-template t.txt";
    folder.write("t.txt", template.replace('\n', "\r\n")).run(&format!("{request} -o a")).ok();
    folder.run(&format!("{request} --prompt-style plain -o b")).fails("leave out --prompt-style");
    folder
        .write("t.txt", "{bord}")
        .run(&format!("{request} -o b"))
        .fails("line 1 of the template has {bord}");
    let manifest = folder.json("a/manifest.json");
    assert_eq!(manifest["prompt_template"], template);
    folder.shell(&format!("{} -o b", manifest["command"].as_str().unwrap())).ok();
    assert!(folder.contents("a") == folder.contents("b"));
    assert!(!folder.read("a/README.md").contains("t.txt"));
    folder.run("generate admiral -n 9 --extends a -o c").ok();
}

#[cfg(target_os = "linux")]
#[test]
fn more_rows_than_the_memory_holds_are_refused() {
    let folder = Workdir::new();
    // Too many boards, and boards that are too long.
    for request in ["-n 1000000000 --knights 9", "-n 3000000 --size 30x26 --knights 200"] {
        let command =
            format!("muster generate camelot {request} --split train=9,test=1 --threads 2 -o c");
        folder.shell(&format!("ulimit -d 600000; {command}")).fails("use fewer rows");
    }
}

#[test]
fn the_card_changes_with_the_data_and_says_what_it_holds() {
    let folder = Workdir::new();
    let card = |request: &str| {
        folder
            .run(&format!("generate camelot -n 9 --best-moves --split train=1 {request} -o corpus"))
            .ok();
        folder.read("corpus/README.md")
    };
    let front_matter = |card: String| card.split("---\n").nth(1).unwrap().to_string();
    assert_ne!(front_matter(card("--seed 1")), front_matter(card("--seed 2")));
    assert!(card("--seed 1").contains("No licence has been chosen"));
    let card = card("--license CC-BY-4.0");
    for part in [
        "license: \"cc-by-4.0\"\n",
        "the king may mount it",
        "`KN:B1-C3`",
        "| `best_moves` | Every first move",
    ] {
        assert!(card.contains(part), "{part} in {card}");
    }
    run("generate camelot -n 5 --split train=0.5,All=0.5 -o x").fails("reserves the name All");
    run("generate camelot -n 5 --split train=1 --license a:b -o x")
        .fails("not the identifier of a licence");
    run("generate camelot -n 5 --license mit").fails("only a folder of splits");
}
