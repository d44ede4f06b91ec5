//! Writes generated boards as a folder of contest tests: `01.in`, `01.ans` and so on.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::provenance;
use crate::camelot::{Size, Sizes};
use crate::contest::Judge;
use crate::corpus::manifest::{Manifest, PlacedEdgeCase, Tests};
use crate::ops::generate::{CorpusPlan, GenerateOptions, Generator};
use crate::ops::{Tally, schema};
use crate::puzzles::interface::{MoveLimit, Query, TextList};
use crate::report::counted;
use crate::run::destination::{MANIFEST, TestNames};
use crate::run::folder::{FolderKind, RECORD_FOLDER};
use crate::run::{CorpusFiles, WriteOptions};
use crate::runtime::{Error, Event, Message, Result, pipeline};
use crate::storage::content::hexadecimal;
use crate::storage::paths::shown;

/// The folder keeps the names of all its files in memory.
const MAX_TESTS: u64 = 100_000;

/// The depths of Admiral's random tests, on both sides of the limit of 20. The edge cases have the
/// shallow ones, of which there are too few for many tests.
const ADMIRAL_DEPTHS: RangeInclusive<u32> = 10..=25;
const ADMIRAL_UNSOLVABLE_SHARE: f64 = 0.1;

/// The options with the defaults of `judge`'s tests filled in, if there is a judge. The manifest's
/// command spells out the result, so filling it in again must change nothing.
pub(super) fn with_defaults(judge: Option<Judge>, options: &GenerateOptions) -> GenerateOptions {
    let mut options = options.clone();
    let Some(judge) = judge else { return options };
    options.edge_cases |= !options.no_edge_cases;
    match judge {
        Judge::Usaco if options.size.is_none() => options.size = Some(Sizes::contest()),
        Judge::Hdu6171 if options.edge_cases && options.moves.is_none() => {
            (options.moves, options.balanced) = (Some(ADMIRAL_DEPTHS), true);
            options.unsolvable.get_or_insert(ADMIRAL_UNSOLVABLE_SHARE);
        }
        _ => {}
    }
    options
}

/// Refuses options that the judge's statement has no room for.
pub(super) fn check(judge: Judge, options: &GenerateOptions, write: &WriteOptions) -> Result<()> {
    let refuse = |cause: String, cure: &'static str| Err(Error::options(cause).with_cure(cure));
    if judge.puzzle() != options.puzzle {
        return refuse(
            format!("{judge} is a format for {}", judge.puzzle()),
            "change the puzzle or {format}",
        );
    }
    if options.rows.div_ceil(judge.boards_per_file()) > MAX_TESTS {
        return refuse(
            format!("a folder can have at most {MAX_TESTS} tests"),
            "lower {rows}, or write a table",
        );
    }
    if options.columns().fields() != [schema::MOVES, schema::STATUS] || options.split.is_some() {
        return refuse(
            format!("{judge} has no columns or splits"),
            "leave out {solution}, {best_moves}, {canonical}, {prompt}, {no_labels} and {split}",
        );
    }
    if write.format.is_some() || write.compress.is_some() || write.parts.is_some() {
        return refuse(
            format!("{judge} has a plain file for each test"),
            "leave out {compress}, {parts} and any other format",
        );
    }
    let sizes = options.size.as_ref().map_or(&[][..], |sizes| sizes.as_slice());
    match judge {
        Judge::Poj1178 if sizes.iter().any(|&size| size != Size::STANDARD) => {
            refuse(format!("{judge} has 8x8 boards only"), "use {format=usaco} for other sizes")
        }
        Judge::Usaco if sizes.iter().any(|size| size.rows() > Judge::USACO_MAX_ROWS) => {
            refuse(format!("{judge} has at most {} rows", Judge::USACO_MAX_ROWS), "lower {size}")
        }
        Judge::Usaco if options.unsolvable > Some(0.0) => {
            refuse(format!("{judge} has solvable boards only"), "leave out {unsolvable}")
        }
        _ => Ok(()),
    }
}

#[derive(Default)]
struct WrittenTest {
    number: u64,
    tally: Tally,
    /// The SHA-256 of its input and of its answers.
    hashes: [String; 2],
}

/// A Kattis package may have no hidden names, so there the folder's record is not left behind. The
/// next run knows those tests by their manifest.
pub(super) fn write(
    path: &Path,
    judge: Judge,
    plan: CorpusPlan,
    files: &CorpusFiles,
) -> Result<(Generator, Tally)> {
    let record = path.join(RECORD_FOLDER);
    let had_record = record.exists();
    let written = write_with_record(path, judge, plan, files);
    if is_in_kattis_package(path) && record.exists() && (written.is_ok() || !had_record) {
        fs::remove_dir_all(&record).map_err(Error::cannot("delete", &record))?;
    }
    written
}

fn write_with_record(
    path: &Path,
    judge: Judge,
    plan: CorpusPlan,
    files: &CorpusFiles,
) -> Result<(Generator, Tally)> {
    let (runtime, rows, per_file) =
        (plan.runtime.clone(), plan.options.rows, judge.boards_per_file());
    let names = TestNames { count: rows.div_ceil(per_file) };
    let file_names = (1..=names.count).flat_map(|test| [names.input(test), names.answers(test)]);
    let file_names = file_names.chain([MANIFEST.into()]).map(PathBuf::from).collect();
    let folder = files.create_folder(&plan, FolderKind::Tests, file_names)?;
    let generator = Generator::from_plan(plan)?;
    generator.report_start(rows);

    let mut numbers = 1..=names.count;
    let assign = |test: &mut WrittenTest| {
        Ok(numbers.next().map(|number| {
            test.number = number;
            0
        }))
    };
    let write_test = |test: &mut WrittenTest| {
        let mut boards = TextList::default();
        generator
            .boards((test.number - 1) * per_file..rows.min(test.number * per_file), &mut boards)?;
        let outcomes = generator
            .plan()
            .puzzle
            .solve(&boards.to_slices(), Query::moves(MoveLimit::Contest))?
            .outcomes;
        let (mut input, mut answers) = (Vec::new(), Vec::new());
        judge.write_input(boards.iter(), &mut input);
        outcomes.iter().for_each(|&outcome| judge.write_answer(outcome, &mut answers));
        let first_file = 2 * (test.number - 1) as usize;
        folder.output(first_file, 0)?.save(&input)?;
        folder.output(first_file + 1, 0)?.save(&answers)?;
        test.tally = Tally::of(&outcomes);
        test.hashes = [input, answers].map(|text| hexadecimal(Sha256::new_with_prefix(text)));
        Ok(())
    };
    let (mut tally, mut hashes) = (Tally::default(), IndexMap::new());
    pipeline::run(&runtime, assign, write_test, |test| {
        tally.add(&test.tally);
        let files = [names.input(test.number), names.answers(test.number)];
        hashes.extend(files.into_iter().zip(test.hashes.clone()));
        runtime.emit(Event::Advance { work: test.tally.rows, rows: test.tally.rows });
        Ok(())
    })?;
    let edge_cases =
        (0..rows).zip(&generator.plan().edge_cases).map(|(row, case)| PlacedEdgeCase {
            file: names.input(row / per_file + 1),
            case: row % per_file + 1,
            purpose: case.purpose.into(),
        });
    let tests = Tests {
        judge: judge.to_string(),
        tests: names.count,
        edge_cases: edge_cases.collect(),
        counts: provenance::counts(&tally),
        sha256: hashes,
    };
    let manifest = Manifest { tests: Some(tests), ..provenance::manifest(&generator, files) };
    folder.output(2 * names.count as usize, 0)?.save(manifest.text().as_bytes())?;

    let is_input = |name: &&PathBuf| name.extension().is_some_and(|extension| extension == "in");
    let replaced = folder.publish()?.iter().filter(is_input).count();
    if replaced > 0 {
        let note =
            format!("replaced {} in {}", counted(replaced as u64, "earlier test"), shown(path));
        runtime.emit(Event::Note(&Message::new(note)));
    }
    Ok((generator, tally))
}

/// Whether the folder is `data/sample` or `data/secret`, or lies within one.
fn is_in_kattis_package(folder: &Path) -> bool {
    let folder = folder.canonicalize().unwrap_or_default();
    folder.ancestors().any(|path| path.ends_with("data/sample") || path.ends_with("data/secret"))
}
