//! The operations from files to files. Each returns its summary as JSON.

use std::path::PathBuf;

use muster::{Context, CorpusFiles, Files, Summary};
use pyo3::prelude::*;

use crate::keywords::{Keywords, value_error};
use crate::runner::{Effort, Runner};

#[pyfunction]
pub fn solve_file(
    py: Python<'_>,
    inputs: Vec<PathBuf>,
    output: PathBuf,
    mut keywords: Keywords<'_>,
) -> PyResult<String> {
    let files = files(inputs, output, &mut keywords, is_for_any_operation)?;
    let options = keywords.options()?;
    run(py, keywords, |context| muster::solve_files(context, &files, &options))
}

#[pyfunction]
pub fn verify_file(
    py: Python<'_>,
    inputs: Vec<PathBuf>,
    output: PathBuf,
    mut keywords: Keywords<'_>,
) -> PyResult<String> {
    let one_or_more = |paths: &Bound<'_, PyAny>| {
        paths.extract().map(|path| vec![path]).or_else(|_| paths.extract())
    };
    let mut reports = keywords.read::<Vec<PathBuf>>("report", one_or_more)?.into_iter().flatten();
    let mut files = files(inputs, output, &mut keywords, |_| true)?;
    files.report = reports.next();
    files.more_reports = reports.collect();
    let options = keywords.grading()?;
    run(py, keywords, |context| muster::verify_files(context, &files, &options))
}

#[pyfunction]
pub fn steps_file(
    py: Python<'_>,
    inputs: Vec<PathBuf>,
    output: PathBuf,
    mut keywords: Keywords<'_>,
) -> PyResult<String> {
    let files = files(inputs, output, &mut keywords, is_for_any_operation)?;
    let options = keywords.options()?;
    run(py, keywords, |context| muster::steps_files(context, &files, &options))
}

#[pyfunction]
pub fn generate_file(
    py: Python<'_>,
    puzzle: &str,
    rows: i64,
    output: PathBuf,
    mut keywords: Keywords<'_>,
) -> PyResult<String> {
    let options = keywords.corpus(puzzle, rows)?;
    let mut files = CorpusFiles::default();
    files.output = Some(output);
    files.judge = keywords.take_if("format", |name| name.parse().ok());
    keywords.fill(&mut files, |_| true)?;
    run(py, keywords, |context| muster::generate_files(context, &options, &files))
}

fn run(
    py: Python<'_>,
    keywords: Keywords<'_>,
    operation: impl Fn(&Context) -> muster::Result<Summary> + Send,
) -> PyResult<String> {
    Ok(Runner::new(py, keywords)?.run(py, Effort::Long, operation)?.to_json())
}

fn files(
    inputs: Vec<PathBuf>,
    output: PathBuf,
    keywords: &mut Keywords<'_>,
    is_offered: fn(&str) -> bool,
) -> PyResult<Files> {
    // With none, the library would wait for standard input.
    if inputs.is_empty() {
        return Err(value_error("the list of inputs is empty"));
    }
    let mut files = Files::new(inputs, output);
    keywords.fill(&mut files, is_offered)?;
    Ok(files)
}

fn is_for_any_operation(option: &str) -> bool {
    !["solution_column", "moves_column", "report", "group_by"].contains(&option)
}
