//! The library's options, from keywords that are named as the command line's flags are.

use std::ops::RangeInclusive;

use muster::{
    BoardOptions, GenerateOptions, MoveLimit, PuzzleChoice, PuzzleName, SolveOptions, Splits,
    StepsOptions, VerifyOptions,
};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyRange, PyRangeMethods, PyString};
use strum::VariantArray;

use crate::keywords::{Keywords, choose, parse, value_error};

pub fn boards(keywords: &mut Keywords<'_>) -> PyResult<BoardOptions> {
    let puzzle = |name: &Bound<'_, PyAny>| {
        let puzzles = PuzzleName::VARIANTS.iter().copied().map(PuzzleChoice::Only);
        choose(name.extract()?, &Vec::from_iter(puzzles.chain([PuzzleChoice::Mixed])))
    };
    let mut options = BoardOptions::default();
    options.puzzle = keywords.read("puzzle", puzzle)?.unwrap_or_default();
    options.size = keywords.parsed("size")?.unwrap_or(options.size);
    options.tables = keywords.choice("tables")?;
    Ok(options)
}

/// A number, or `"none"` as on the command line.
pub fn max_moves(keywords: &mut Keywords<'_>) -> PyResult<Option<MoveLimit>> {
    keywords.read("max_moves", |value| match value.extract::<&str>() {
        Ok("none") => Ok(MoveLimit::None),
        _ => value.extract().map(MoveLimit::AtMost),
    })
}

pub fn solve(keywords: &mut Keywords<'_>) -> PyResult<SolveOptions> {
    let mut options = SolveOptions::default();
    options.boards = boards(keywords)?;
    options.max_moves = max_moves(keywords)?.unwrap_or_default();
    options.solution = keywords.flag("solution")?;
    options.best_moves = keywords.flag("best_moves")?;
    options.canonical = keywords.flag("canonical")?;
    options.prompt = keywords.flag("prompt")?;
    options.prompt_style = keywords.choice("prompt_style")?;
    Ok(options)
}

pub fn verify(keywords: &mut Keywords<'_>) -> PyResult<VerifyOptions> {
    let mut options = VerifyOptions::default();
    options.boards = boards(keywords)?;
    options.max_moves = max_moves(keywords)?.unwrap_or_default();
    options.extract = keywords.flag("extract")?;
    options.reward = keywords.choice("reward")?.unwrap_or_default();
    options.analyze = keywords.flag("analyze")?;
    Ok(options)
}

pub fn steps(keywords: &mut Keywords<'_>) -> PyResult<StepsOptions> {
    let mut options = StepsOptions::default();
    options.boards = boards(keywords)?;
    options.max_moves = max_moves(keywords)?.unwrap_or_default();
    Ok(options)
}

/// The options of `generate` that say which boards are drawn.
pub fn draws(puzzle: &str, keywords: &mut Keywords<'_>) -> PyResult<GenerateOptions> {
    let mut options = GenerateOptions::new(choose(puzzle, PuzzleName::VARIANTS)?, 0);
    options.moves = keywords.read("moves", range)?;
    options.balanced = keywords.flag("balanced")?;
    options.knights = keywords.read("knights", range)?;
    options.size = keywords.parsed("size")?;
    options.unsolvable = keywords.value("unsolvable")?.unwrap_or(0.0);
    options.unsolvable_kind = keywords.choice("unsolvable_kind")?.unwrap_or_default();
    options.tables = keywords.choice("tables")?;
    Ok(options)
}

pub fn generate(puzzle: &str, rows: i64, keywords: &mut Keywords<'_>) -> PyResult<GenerateOptions> {
    let mut options = draws(puzzle, keywords)?;
    options.rows = rows.try_into().map_err(|_| value_error("`rows` cannot be negative"))?;
    options.seed = keywords.value("seed")?;
    options.unique = keywords.flag("unique")?;
    options.edge_cases = keywords.flag("edge_cases")?;
    options.edge_case_version = keywords.value("edge_case_version")?;
    options.solution = keywords.flag("solution")?;
    options.best_moves = keywords.flag("best_moves")?;
    options.canonical = keywords.flag("canonical")?;
    options.prompt = keywords.flag("prompt")?;
    options.prompt_style = keywords.choice("prompt_style")?;
    options.no_labels = keywords.flag("no_labels")?;
    options.split = keywords.read("split", splits)?;
    options.no_overlap = keywords.flag("no_overlap")?;
    Ok(options)
}

/// A number, a pair of inclusive bounds, a `range`, or the command line's text.
fn range(value: &Bound<'_, PyAny>) -> PyResult<RangeInclusive<u32>> {
    if let Ok(text) = value.extract::<&str>() {
        return GenerateOptions::parse_range(text).map_err(value_error);
    }
    if let Ok(range) = value.cast::<PyRange>() {
        if range.step()? != 1 {
            return Err(value_error("a range must have the step 1"));
        }
        return Ok(range.start()?.try_into()?..=(range.stop()? - 1).try_into()?);
    }
    if value.len().is_ok() {
        let [least, most] = value.extract::<[u32; 2]>()?;
        return Ok(least..=most);
    }
    value.extract().map(|number| number..=number)
}

/// A dictionary of shares, or the command line's text.
fn splits(value: &Bound<'_, PyAny>) -> PyResult<Splits> {
    if value.is_instance_of::<PyString>() {
        return parse(value);
    }
    let shares: Vec<(String, f64)> = value.cast::<PyDict>()?.items().extract()?;
    Splits::new(shares).map_err(value_error)
}
