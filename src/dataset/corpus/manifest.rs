//! `manifest.json`: how a folder of splits or of contest tests was made, and which files it has.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::builtin::Judge;
use crate::dataset::CorpusFiles;
use crate::dataset::destination::TestNames;
use crate::dataset::input::corpus::MANIFEST_VERSION;
use crate::ops::Tally;
use crate::ops::generate::{CorpusPlan, GenerateOptions, Generator};
use crate::puzzle::sampler::CountRange;
use crate::runtime::options::{Recorded, ValueKind};
use crate::storage::paths::shell_word;

/// It goes up whenever the wording of a prompt changes.
const PROMPT_VERSION: u32 = 2;
/// It goes up whenever edge cases are added.
const EDGE_CASE_VERSION: u32 = 3;

/// A split that has been written.
pub(super) struct Split<'a> {
    pub name: &'a str,
    /// One for each part.
    pub files: Vec<DataFile>,
    pub tally: Tally,
    /// How many of its boards lie on a solution of an earlier split, if that was counted.
    pub overlap: Option<u64>,
}

pub(super) struct DataFile {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    pub sha256: String,
}

/// The command that makes the same files again, without `-o`.
pub(super) fn command(plan: &CorpusPlan, files: &CorpusFiles) -> String {
    // What was left to a default that may change is spelled out.
    let CountRange { least, most } = plan.request.moves;
    let options = GenerateOptions {
        seed: Some(plan.seed),
        moves: Some(least..=most),
        no_overlap: plan.options.split.is_some() && !plan.options.overlap,
        ..plan.options.clone()
    };
    let mut flags = [options.recorded(), files.recorded()].concat();
    flags.retain(|&(name, ..)| name != "unsolvable_kind");
    if options.unsolvable > Some(0.0) {
        flags.push(("unsolvable_kind", ValueKind::Text, options.unsolvable_kind.to_string()));
    }
    flags.extend(files.judge.map(|judge| ("format", ValueKind::Text, judge.to_string())));
    flags.sort_by_key(|&(_, kind, _)| kind == ValueKind::Switch);

    let mut command =
        format!("{} generate {} -n {}", shell_word(&plan.program), options.puzzle, options.rows);
    for (name, kind, value) in flags {
        command += &format!(" --{}", name.replace('_', "-"));
        if kind != ValueKind::Switch {
            command.push(if value.starts_with('-') { '=' } else { ' ' });
            command += &shell_word(&value);
        }
    }
    command
}

/// The text of a manifest that has the keys of `contents` after those that all have.
fn document(generator: &Generator, files: &CorpusFiles, contents: Value) -> String {
    let plan = generator.plan();
    let mut manifest = json!({
        "generator": "muster",
        "format_version": MANIFEST_VERSION,
        "version": env!("CARGO_PKG_VERSION"),
        "prompt_version": PROMPT_VERSION,
        "edge_case_version": EDGE_CASE_VERSION,
        "command": command(plan, files),
        "puzzle": plan.options.puzzle,
        "seed": plan.seed,
        "rows": plan.options.rows,
    });
    extend(&mut manifest, contents);
    manifest["notes"] = generator.notes().iter().map(|note| note.text()).collect();
    format!("{manifest:#}\n")
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

fn counts(tally: &Tally) -> Value {
    let moves = tally.histogram().map(|(moves, count)| (moves.to_string(), count));
    json!({ "status": Value::from_iter(tally.status_counts()), "moves": Value::from_iter(moves) })
}

pub(super) fn of_splits(
    generator: &Generator,
    files: &CorpusFiles,
    splits: &[Split<'_>],
) -> String {
    let file = |file: &DataFile| json!({ "file": file.name, "rows": file.rows, "bytes": file.bytes, "sha256": file.sha256 });
    let split = |split: &Split<'_>| {
        let mut entry = match files.write.parts {
            None => file(&split.files[0]),
            Some(_) => {
                json!({ "parts": Value::from_iter(split.files.iter().map(file)), "rows": split.tally.rows })
            }
        };
        extend(&mut entry, counts(&split.tally));
        entry["overlap"] = split.overlap.into();
        (split.name.to_string(), entry)
    };
    let plan = generator.plan();
    let link = |folder: &PathBuf| json!({ "folder": folder.to_string_lossy(), "sha256": plan.earlier.sha256 });
    let kept_apart = if plan.options.overlap { &["boards"][..] } else { &["boards", "solutions"] };
    let contents = json!({
        "license": files.license,
        "extends": files.extends.as_ref().map(link),
        "kept_apart": kept_apart,
        "columns": Value::from_iter(generator.fields().iter().map(|field| field.name)),
        "splits": Value::from_iter(splits.iter().map(split)),
    });
    document(generator, files, contents)
}

pub(super) fn of_tests(
    generator: &Generator,
    files: &CorpusFiles,
    judge: Judge,
    names: TestNames,
    hashes: Vec<(String, String)>,
    tally: &Tally,
) -> String {
    let (plan, per_file) = (generator.plan(), judge.boards_per_file());
    let edge_cases = (0..plan.options.rows).zip(&plan.edge_cases).map(|(row, case)| {
        json!({ "file": names.input(row / per_file + 1), "case": row % per_file + 1, "purpose": case.purpose })
    });
    let mut contents =
        json!({ "judge": judge, "tests": names.count, "edge_cases": Value::from_iter(edge_cases) });
    extend(&mut contents, counts(tally));
    contents["sha256"] = Value::from_iter(hashes);
    document(generator, files, contents)
}
