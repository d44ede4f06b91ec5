use std::collections::HashMap;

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
    assert_eq!(folder.list("a"), ["README.md", "manifest.json", "test.jsonl", "train.jsonl"]);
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
            .list("a")
            .iter()
            .all(|name| folder.read(&format!("a/{name}")) == folder.read(&format!("b/{name}")))
    );
}

#[test]
fn a_folder_is_replaced_whole_or_left_alone() {
    let folder = Workdir::new();
    folder.run("generate camelot -n 50 --split train=0.5,old=0.5 -o corpus").ok();
    folder.run("generate camelot -n 50 --knights 0 --split train=1 -o corpus").fails("gave up");
    assert_eq!(folder.list("corpus"), ["README.md", "manifest.json", "old.csv", "train.csv"]);
    folder.run("generate camelot -n 50 --split train=1 -o corpus/").ok();
    assert_eq!(folder.list("corpus"), ["README.md", "manifest.json", "train.csv"]);
    folder
        .write("README.md", "mine")
        .run("generate camelot -n 50 --split train=1 -o .")
        .fails("holds other files");
    assert_eq!(folder.list("."), ["README.md", "corpus"]);
    run("generate camelot -n 5 --split train=0.5,test=0.4 -o x").fails("add up to 0.9");
    run("generate camelot -n 5 --split ../up=1 -o x").fails("letters, digits and underscores");
}
