//! Writes generated boards as a folder of contest tests: `01.in`, `01.ans` and so on.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::Judge;
use crate::context::Context;
use crate::corpus::manifest::{Counts, PlacedEdgeCase, Tests};
use crate::ops::{CorpusPlan, GenerateOptions, Generator, Tally};
use crate::puzzles::camelot::{Size, Sizes};
use crate::puzzles::{EdgeCase, EdgeCaseLimits, MoveLimit, Query};
use crate::runtime::{Error, Event, Result, pipeline};
use crate::storage::hexadecimal;

/// The folder keeps the names of all its files in memory.
const MAX_TESTS: u64 = 100_000;

/// The depths of Admiral's random tests, on both sides of the limit of 20. The edge cases have the
/// shallow ones, of which there are too few for many tests.
const ADMIRAL_DEPTHS: RangeInclusive<u32> = 10..=25;
const ADMIRAL_UNSOLVABLE_SHARE: f64 = 0.1;

/// The options with the defaults of `judge`'s tests filled in, if there is a judge. The manifest's
/// command spells out the result, so filling it in again must change nothing.
pub(crate) fn with_defaults(judge: Option<Judge>, options: &GenerateOptions) -> GenerateOptions {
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

/// The edge cases that the judge's statement allows.
pub(crate) fn edge_case_limits(judge: Judge, options: &GenerateOptions) -> EdgeCaseLimits {
    EdgeCaseLimits {
        other_sizes: options.size.is_none() && judge != Judge::Poj1178,
        unsolvable: judge != Judge::Usaco && options.unsolvable != Some(0.0),
        shared_squares: false,
    }
}

/// The edge cases of the judge's tests, with the default options.
pub(crate) fn edge_cases_for(context: &Context, judge: Judge) -> Result<Vec<EdgeCase>> {
    let mut options = GenerateOptions::new(judge.puzzle(), 0);
    (options.seed, options.edge_cases) = (Some(0), true);
    Ok(CorpusPlan::new(context, &options, Some(edge_case_limits(judge, &options)))?.edge_cases)
}

/// Refuses options that the judge's statement has no room for. `wants_table` says that a format, a
/// compression or parts were asked for.
pub(crate) fn check(judge: Judge, options: &GenerateOptions, wants_table: bool) -> Result<()> {
    let has_columns = options.no_labels || !options.labels().optional_fields().is_empty();
    let sizes = options.size.as_ref().map_or(&[][..], |sizes| sizes.as_slice());
    let (cause, cure) = if judge.puzzle() != options.puzzle {
        (format!("{judge} is a format for {}", judge.puzzle()), "change the puzzle or {format}")
    } else if options.rows.div_ceil(judge.boards_per_file()) > MAX_TESTS {
        (format!("a folder can have at most {MAX_TESTS} tests"), "lower {rows}, or write a table")
    } else if has_columns || options.split.is_some() {
        let cure =
            "leave out {solution}, {best_moves}, {canonical}, {prompt}, {no_labels} and {split}";
        (format!("{judge} has no columns or splits"), cure)
    } else if wants_table {
        let cure = "leave out {compress}, {parts} and any other format";
        (format!("{judge} has a plain file for each test"), cure)
    } else if judge == Judge::Poj1178 && sizes.iter().any(|&size| size != Size::STANDARD) {
        (format!("{judge} has 8x8 boards only"), "use {format=usaco} for other sizes")
    } else if judge == Judge::Usaco && sizes.iter().any(|size| size.rows() > Judge::USACO_MAX_ROWS)
    {
        (format!("{judge} has at most {} rows", Judge::USACO_MAX_ROWS), "lower {size}")
    } else if judge == Judge::Usaco && options.unsolvable > Some(0.0) {
        (format!("{judge} has solvable boards only"), "leave out {unsolvable}")
    } else {
        return Ok(());
    };
    Err(Error::options(cause).with_cure(cure))
}

#[derive(Default)]
struct WrittenTest {
    number: u64,
    tally: Tally,
    /// The SHA-256 of its input and of its answers.
    hashes: [String; 2],
}

/// The names of the input and of the answers of one of `count` tests, which are numbered from 1.
fn test_files(number: u64, count: u64) -> [String; 2] {
    let digits = count.to_string().len().max(2);
    ["in", "ans"].map(|extension| format!("{number:0digits$}.{extension}"))
}

/// Whether a folder of `count` tests has a file of this name.
pub(crate) fn is_test_file(name: &str, count: u64) -> bool {
    let number = name.split_once('.').and_then(|(stem, _)| stem.parse().ok());
    let number = number.filter(|number| (1..=count).contains(number));
    number.is_some_and(|number| test_files(number, count).iter().any(|file| file == name))
}

/// The input and the answers of each test, in turn.
pub(crate) fn file_names(judge: Judge, rows: u64) -> impl Iterator<Item = PathBuf> {
    let count = rows.div_ceil(judge.boards_per_file());
    (1..=count).flat_map(move |test| test_files(test, count).map(PathBuf::from))
}

/// Hands each file to `save`, with its place among the [`file_names`].
pub(crate) fn write(
    judge: Judge,
    generator: &Generator,
    save: &(dyn Fn(usize, &[u8]) -> Result<()> + Sync),
) -> Result<(Tests, Tally)> {
    let (plan, per_file) = (&generator.plan, judge.boards_per_file());
    let (runtime, rows) = (&plan.runtime, plan.options.rows);
    let count = rows.div_ceil(per_file);
    generator.report_start(rows);

    let mut numbers = 1..=count;
    let assign = |test: &mut WrittenTest| {
        let Some(number) = numbers.next() else { return Ok(None) };
        test.number = number;
        Ok(Some(0))
    };
    let write_test = |test: &mut WrittenTest| {
        let first_row = (test.number - 1) * per_file;
        let boards = generator.boards(first_row..rows.min(first_row + per_file))?;
        let boards = boards.to_slices();
        let outcomes = plan.puzzle.solve(&boards, Query::moves(MoveLimit::Contest))?.outcomes;
        let (input, answers) = (judge.input(&boards), judge.output(&outcomes));
        let first_file = 2 * (test.number - 1) as usize;
        save(first_file, &input)?;
        save(first_file + 1, &answers)?;
        test.tally = Tally::of(&outcomes);
        test.hashes = [input, answers].map(|text| hexadecimal(Sha256::new_with_prefix(text)));
        Ok(())
    };
    let (mut tally, mut sha256) = (Tally::default(), IndexMap::new());
    pipeline::run(runtime, assign, write_test, |test| {
        tally.add(&test.tally);
        sha256.extend(test_files(test.number, count).into_iter().zip(test.hashes.clone()));
        runtime.emit(Event::Advance { work: test.tally.rows, rows: test.tally.rows });
        Ok(())
    })?;
    let edge_cases = (0..rows).zip(&plan.edge_cases).map(|(row, case)| PlacedEdgeCase {
        file: test_files(row / per_file + 1, count)[0].clone(),
        case: row % per_file + 1,
        purpose: case.purpose.into(),
    });
    let (edge_cases, counts) = (edge_cases.collect(), Counts::of(&tally));
    Ok((Tests { judge: judge.to_string(), tests: count, edge_cases, counts, sha256 }, tally))
}

/// Whether the folder is `data/sample` or `data/secret`, or lies within one.
pub(crate) fn is_in_kattis_package(folder: &Path) -> bool {
    let folder = folder.canonicalize().unwrap_or_default();
    folder.ancestors().any(|path| path.ends_with("data/sample") || path.ends_with("data/secret"))
}
