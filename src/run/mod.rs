//! Operations from files to files.
//!
//! `inputs` finds and opens the files, and `job` takes their rows through the pipeline. The rows wait
//! in `outputs` or a `folder` until the run is done, and a `checkpoint` lets another run go on.

mod checkpoint;
pub(crate) mod folder;
mod generate;
pub(crate) mod inputs;
mod job;
mod options;
mod outputs;
mod summary;

pub(crate) use checkpoint::MAX_INVALID_ROWS_NAMED;
pub use generate::generate_files;
pub(crate) use inputs::{InputFile, Listing, Run, partitions, splits};
pub use options::{CorpusFiles, Files, Shard, WriteOptions};
pub(crate) use options::{Destination, Settings};
use options::{REJECTS_HEADER, check_parts, part_name, part_number, scale};
pub use summary::Summary;

use crate::context::Context;
use crate::ops::grade::VerifyOptions;
use crate::ops::solve::SolveOptions;
use crate::ops::steps::StepsOptions;
use crate::runtime::Result;

/// Solves every board in some files, and writes each row with its `moves` and `status`.
///
/// Output files appear whole or not at all. An invalid board is a row with that status, and
/// [`Summary::invalid_rows`] counts it.
///
/// ```
/// use muster::{Context, Files, SolveOptions};
///
/// let folder = tempfile::tempdir()?;
/// let (boards, results) = (folder.path().join("boards.csv"), folder.path().join("results.csv"));
/// std::fs::write(&boards, "id,board\n1,D4A3A8H1H8\n")?;
///
/// let files = Files::new([boards], &results);
/// let summary = muster::solve_files(&Context::new(), &files, &SolveOptions::default())?;
/// assert_eq!(summary.rows(), 1);
/// assert_eq!(std::fs::read_to_string(results)?, "id,board,moves,status\n1,D4A3A8H1H8,10,solved\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn solve_files(context: &Context, files: &Files, options: &SolveOptions) -> Result<Summary> {
    options.check()?;
    job::execute(context, files, options)
}

/// Judges what every row of some files claims, and writes the row with its `verdict` and `reward`.
///
/// Unless [`Files::read`] names the columns, it judges the model's reply, such as `completion`, or
/// else `solution`, `moves` and `status`. Any other column that could be the answer is an error.
///
/// ```
/// use muster::{Context, Files, VerifyOptions};
///
/// let folder = tempfile::tempdir()?;
/// let answers = folder.path().join("answers.csv");
/// std::fs::write(&answers, "board,moves\nD4A3A8H1H8,10\nA1B1C3,2\n")?;
///
/// let files = Files::new([answers], folder.path().join("rewards.jsonl"));
/// let summary = muster::verify_files(&Context::new(), &files, &VerifyOptions::default())?;
/// assert!(summary.is_clean());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify_files(context: &Context, files: &Files, options: &VerifyOptions) -> Result<Summary> {
    job::execute(context, files, options)
}

/// Follows every board in some files to its goal, and writes its row once for each position on the
/// way, with the columns that [`steps`](crate::steps) adds. Of a corpus, each split leaves out the
/// positions that an earlier one has, unless [`StepsOptions::overlap`] is set.
///
/// ```
/// use muster::{Context, Files, StepsOptions};
///
/// let folder = tempfile::tempdir()?;
/// let boards = folder.path().join("boards.csv");
/// std::fs::write(&boards, "board\n1/20/212/3333/44444/555555\n")?;
///
/// let files = Files::new([boards], folder.path().join("steps.csv"));
/// let summary = muster::steps_files(&Context::new(), &files, &StepsOptions::default())?;
/// assert_eq!(summary.rows(), 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn steps_files(context: &Context, files: &Files, options: &StepsOptions) -> Result<Summary> {
    job::execute(context, files, options)
}
