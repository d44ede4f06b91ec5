//! What releases have promised: the boards of a seed, and the files that users keep.
//!
//! A failure here is a broken promise. Mend the code, or add a migration; never the expectation.

use std::time::{Duration, UNIX_EPOCH};

use sha2::Digest;

use crate::workdir::*;

#[test]
fn a_seed_gives_the_same_boards_labels_and_splits_for_good() {
    for (request, expected) in [
        ("camelot -n 500", "e1558f98a85a084c"),
        (
            "camelot -n 500 --size 9x3 --knights 2..4 --moves 5..9 --balanced --solution",
            "e2ec3dbd8258beef",
        ),
        ("camelot -n 100 --size 3x3 --unsolvable 0.3 --unique --canonical", "cb2f6c822ffbdf2d"),
        ("admiral -n 500 --solution", "6cf00fad4372036b"),
        (
            "admiral -n 300 --moves 0..12 --balanced --unique --unsolvable 0.1 --canonical",
            "c6bd4e43ee06450c",
        ),
        ("admiral -n 50 --moves any --solution", "b47fa3eaf7d923f8"),
        ("admiral -n 60 --moves 19..48 --balanced", "8f6a5734584d0eda"),
    ] {
        let hash = sha2::Sha256::digest(run(&format!("generate {request} --seed 1")).ok().bytes);
        assert_eq!(
            hash[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>(),
            expected,
            "{request}"
        );
    }
    let folder = Workdir::new();
    folder
        .run(
            "generate admiral -n 12 --seed 1 --split train=0.5,validation=0.25,test=0.25 -o corpus",
        )
        .ok();
    let ids = ["train", "validation", "test"]
        .map(|split| column(&folder.read(&format!("corpus/{split}.csv")), "id").join(" "));
    assert_eq!(ids, ["3 4 5 6 7 10 11 12", "1 2 8 9", ""]);
    assert!(!folder.read("corpus/README.md").contains("path: test.csv"));
}

#[test]
fn a_checkpoint_of_format_1_resumes() {
    let folder = Workdir::new();
    let rows = (1..=150).map(|id| format!("{id},A1B1{}\n", if id == 3 { "Z9" } else { "C3" }));
    folder.write("in.csv", format!("id,board\n{}", rows.collect::<String>()));
    let input = std::fs::File::options().write(true).open(folder.path("in.csv")).unwrap();
    input.set_modified(UNIX_EPOCH + Duration::from_secs(1_700_000_000)).unwrap();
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
fn a_manifest_of_format_1_is_understood_and_its_command_still_holds() {
    let (folder, stored) = (Workdir::new(), include_str!("../stored/manifest-1.json"));
    std::fs::create_dir(folder.path("corpus")).unwrap();
    let earlier = folder
        .write("corpus/manifest.json", stored)
        .write("corpus/old.csv", "")
        .json("corpus/manifest.json");
    folder
        .run(&format!(
            "{} -o corpus",
            earlier["command"].as_str().unwrap().strip_prefix("muster ").unwrap()
        ))
        .ok();
    assert_eq!(
        folder.json("corpus/manifest.json")["splits"]["old"]["sha256"],
        earlier["splits"]["old"]["sha256"]
    );
}

/// The last word of a table covers every byte of it, so a stored table opens while this holds.
#[test]
fn the_builder_still_writes_tables_of_format_1() {
    let mut folder = Workdir::new();
    folder.set("MUSTER_CACHE_DIR", ".").run("tables build small").ok();
    assert!(folder.bytes("small.table").ends_with(&0xab01_82c4_350c_f6e3_u64.to_le_bytes()));
}
