//! `generate` into parts, compressed files and Parquet, and into memory.

use std::io::Read;

use muster::{Context, ErrorKind, GenerateOptions, Generator, PuzzleName, Table, Value};

use crate::workdir::*;

const REQUEST: &str =
    "generate admiral -n 7000 --moves 12..14 --unsolvable 0.1 --solution --seed 3";

fn gunzip(bytes: &[u8]) -> String {
    let mut text = String::new();
    flate2::read::MultiGzDecoder::new(bytes).read_to_string(&mut text).unwrap();
    text
}

#[test]
fn each_part_has_the_rows_of_its_shard() {
    let folder = Workdir::new();
    folder.run(&format!("{REQUEST} --parts 5 -o out")).ok();
    folder.run(&format!("{REQUEST} --parts 3 --compress gzip --threads 3 -o out")).ok();
    let parts = ["part-00001.csv.gz", "part-00002.csv.gz", "part-00003.csv.gz"];
    assert_eq!(folder.list("out")[1..], [&["_SUCCESS"][..], &parts].concat());
    for (number, part) in (1..).zip(parts) {
        let shard = folder.run(&format!("{REQUEST} --shard {number}/3")).ok();
        assert!(gunzip(&folder.bytes(&format!("out/{part}"))) == shard.stdout);
    }
}

#[test]
fn shards_share_a_folder_which_is_whole_when_all_have_ended() {
    let folder = Workdir::new();
    folder.run(&format!("{REQUEST} --shard 2/2 -o out/")).ok();
    assert_eq!(folder.list("out")[1..], ["part-00002.csv"]);
    folder.run(&format!("{REQUEST} --shard 1/2 -o out/")).ok();
    assert_eq!(folder.list("out")[1..], ["_SUCCESS", "part-00001.csv", "part-00002.csv"]);
}

#[test]
fn splits_can_be_compressed_parts() {
    let folder = Workdir::new();
    let request = format!("{REQUEST} --split train=0.8,test=0.2 --format jsonl");
    folder.run(&format!("{request} --parts 2 --compress gzip -o corpus")).ok();
    let manifest = folder.json("corpus/manifest.json");
    let joined = ["train", "test"].map(|split| {
        let parts = manifest["splits"][split]["parts"].as_array().unwrap().iter().map(|part| {
            let bytes = folder.bytes(&format!("corpus/{}", part["file"].as_str().unwrap()));
            assert_eq!(part["sha256"], sha256(&bytes[..]));
            gunzip(&bytes)
        });
        parts.collect::<String>()
    });
    assert!(
        folder
            .read("corpus/README.md")
            .contains("path: [test-00001.jsonl.gz, test-00002.jsonl.gz]")
    );

    folder.run(&format!("{request} -o corpus")).ok();
    assert_eq!(
        folder.visible("corpus"),
        ["README.md", "manifest.json", "test.jsonl", "train.jsonl"]
    );
    assert!(joined == ["train", "test"].map(|split| folder.read(&format!("corpus/{split}.jsonl"))));
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_has_the_rows_of_csv_on_any_number_of_threads() {
    let folder = Workdir::new();
    let as_csv = |path: &str| folder.run(&format!("solve {path} --format csv")).ok();
    folder.run(&format!("{REQUEST} --prompt -o a.csv")).ok();
    folder.run(&format!("{REQUEST} --prompt -o a.parquet --threads 1")).ok();
    folder.run(&format!("{REQUEST} --prompt -o b.parquet --threads 3")).ok();
    assert!(folder.bytes("a.parquet") == folder.bytes("b.parquet"));
    for format in ["csv", "parquet"] {
        folder
            .run(&format!("{REQUEST} --split train=0.8,test=0.2 --format {format} -o {format}"))
            .ok();
    }
    for (parquet, csv) in [("a.parquet", "a.csv"), ("parquet/test.parquet", "csv/test.csv")] {
        let (parquet, csv) = (as_csv(parquet), as_csv(csv));
        for name in ["id", "board", "moves", "status", "solution"] {
            assert!(parquet.column(name) == csv.column(name), "{name}");
        }
    }
}

fn texts(table: &Table, column: &str) -> Vec<String> {
    let text = |row| match table.get(row, column).unwrap() {
        Value::Integer(count) => count.to_string(),
        Value::Text(text) => text.into(),
        _ => String::new(),
    };
    (0..table.rows()).map(text).collect()
}

fn options() -> GenerateOptions {
    let mut options = GenerateOptions::new(PuzzleName::Admiral, 7000);
    options.moves = Some(12..=14);
    options.unsolvable = Some(0.1);
    options.solution = true;
    options.seed = Some(3);
    options
}

#[test]
fn a_table_in_memory_has_the_command_s_rows_and_any_of_them_can_be_had_alone() {
    let printed = run(REQUEST).ok();
    let table = muster::generate(&Context::new(), &options()).unwrap();
    let generator = Generator::new(&Context::new(), &options()).unwrap();
    let some = generator.rows(4001..4010).unwrap();
    let names: Vec<_> = table.fields().iter().map(|field| field.name).collect();
    assert_eq!(names.join(","), printed.stdout.lines().next().unwrap());
    for name in names {
        assert!(texts(&table, name) == printed.column(name), "{name}");
        assert_eq!(texts(&some, name), printed.column(name)[4001..4010]);
    }
    assert_eq!(generator.rows(7000..7000).unwrap().rows(), 0);
    assert_eq!(generator.rows(6999..7001).unwrap_err().kind(), ErrorKind::Options);
}

#[test]
fn splits_in_memory_are_a_column() {
    let (folder, mut options) = (Workdir::new(), options());
    options.split = Some("train=0.8,test=0.2".parse().unwrap());
    let table = muster::generate(&Context::new(), &options).unwrap();
    let rows = texts(&table, "id").into_iter().zip(texts(&table, "split"));
    let test_ids: Vec<_> = rows.filter(|(_, split)| split == "test").map(|(id, _)| id).collect();
    folder.run(&format!("{REQUEST} --split train=0.8,test=0.2 -o corpus")).ok();
    assert_eq!(test_ids, column(&folder.read("corpus/test.csv"), "id"));
}

/// Cancels its context at the first event.
struct Canceller(std::sync::OnceLock<Context>);

impl muster::Observer for Canceller {
    fn event(&self, _event: muster::Event<'_>) {
        self.0.get().unwrap().cancel();
    }
}

#[test]
fn a_cancelled_run_ends_and_leaves_nothing() {
    for split in [None, Some("train=1".parse().unwrap())] {
        let canceller = std::sync::Arc::new(Canceller(std::sync::OnceLock::new()));
        let context = canceller.0.get_or_init(|| Context::new().for_run(canceller.clone()));
        let mut options = GenerateOptions::new(PuzzleName::Camelot, 1_000_000_000);
        options.seed = Some(1);
        options.split = split;
        let (folder, mut files) = (Workdir::new(), muster::CorpusFiles::default());
        files.output = Some(folder.path("out"));
        assert_eq!(
            muster::generate_files(context, &options, &files).unwrap_err().kind(),
            ErrorKind::Cancelled
        );
        assert!(folder.list(".").is_empty());
        assert_eq!(muster::generate(context, &options).unwrap_err().kind(), ErrorKind::Cancelled);
    }
}
