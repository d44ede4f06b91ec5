//! The options that every operation from files to files shares.

use std::path::PathBuf;
use std::time::Duration;

use super::Shard;
use crate::contest::Judge;
use crate::formats::{ColumnSelector, Compression, Escaping, Format, ReadOptions};
use crate::runtime::options::options;

options! {
    /// What to read and what to write. The path `-` is standard input or output.
    #[derive(Clone, Debug)]
    pub struct Files {
        /// Files and folders of CSV, TSV, JSONL or Parquet; text may be gzip or zstd [default: standard input]
        #[arg(value_name = "INPUT",
            brief = "Files or folders: CSV, TSV, JSONL, Parquet [default: stdin]")]
        #[option(unlisted)]
        pub inputs: Vec<PathBuf>,
        /// A file for one table, or FOLDER/ for a result of each input [default: standard output]
        ///
        /// A folder must exist or end with a slash.
        #[flag(short, value_name = "PATH", brief = "A file, or FOLDER/ for a result of each input")]
        #[option(unlisted)]
        pub output: Option<PathBuf>,
        /// How to read the inputs.
        #[command(flatten)]
        pub read: ReadOptions,
        /// How to write the rows.
        #[command(flatten)]
        pub write: WriteOptions,
        /// Add a column with the path of each row's input file
        #[flag(value_name = "NAME", help_heading = "Output")]
        pub source_column: Option<String>,
        /// Put ' before every input cell that starts as a formula may, not only those that a spreadsheet would run
        #[flag(help_heading = "Output")]
        pub escape_formulas: bool,
        /// Leave the cells that a spreadsheet would run as they are
        #[flag(help_heading = "Output", conflicts_with = "escape_formulas")]
        pub no_escape_formulas: bool,
        /// Also write every invalid row here, as CSV with its line and the reason
        #[flag(value_name = "FILE", help_heading = "Output")]
        #[option(unrecorded)]
        pub rejects: Option<PathBuf>,
        /// Also write the counts and the timing here, as JSON
        #[flag(value_name = "FILE", help_heading = "Output")]
        #[option(unrecorded)]
        pub summary: Option<PathBuf>,
        /// For `verify`: writes the accuracy by optimum here, as `.json`, `.md` or `.svg`. The run
        /// then keeps every distinct board in memory, for pass@k and the intervals.
        #[arg(skip)]
        #[option(unrecorded)]
        pub report: Option<PathBuf>,
        /// For `verify`: further files for the same report, such as a chart beside its JSON.
        #[arg(skip)]
        #[option(unlisted)]
        pub more_reports: Vec<PathBuf>,
        /// For `verify`: the column whose values are counted apart, or the name `none`. By default
        /// it is `model`, and without that each of `inputs` is a group. In a report, so is each
        /// file of a folder whose files answer the same boards.
        #[arg(skip)]
        pub group_by: Option<ColumnSelector>,
        /// End at the first invalid row, with exit code 2 and no output file
        ///
        /// A bad input then stops the others in a folder too. The library returns an error.
        #[flag(help_heading = "Running")]
        pub strict: bool,
        /// Go on from an interrupted run, and keep the results in a folder that are up to date; counts, rejects and exit code still cover every input
        #[flag(help_heading = "Running",
            brief = "Go on after a stop; skip finished files")]
        #[option(unrecorded)]
        pub resume: bool,
        /// Do only the I-th of N shares of the input, I from 1
        ///
        /// A shard of a folder or of several inputs takes whole files.
        #[flag(value_name = "I/N", help_heading = "Running")]
        pub shard: Option<Shard>,
        /// Tests reach chunk ends and checkpoints with small files by setting these two.
        #[arg(skip)]
        #[option(unlisted)]
        pub(crate) chunk_bytes: Option<usize>,
        #[arg(skip)]
        #[option(unlisted)]
        pub(crate) checkpoint_interval: Option<Duration>,
    }
}

impl Files {
    /// Reads these files and folders into `output`, with the default options.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
        output: impl Into<PathBuf>,
    ) -> Self {
        Self {
            inputs: inputs.into_iter().map(Into::into).collect(),
            output: Some(output.into()),
            ..Self::default()
        }
    }

    pub(crate) fn escaping(&self) -> Escaping {
        if self.escape_formulas {
            Escaping::All
        } else if self.no_escape_formulas {
            Escaping::None
        } else {
            Escaping::Formulas
        }
    }

    /// The paths that are written besides the rows.
    pub(crate) fn side_outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.rejects.iter().chain(&self.summary).chain(self.reports())
    }

    pub(crate) fn reports(&self) -> impl Iterator<Item = &PathBuf> {
        self.report.iter().chain(&self.more_reports)
    }
}

options! {
    /// How rows are written. What is not set follows from the output's name, or from the inputs.
    #[derive(Clone, Copy, Debug)]
    pub struct WriteOptions {
        /// The format.
        // Each command has its own flag for it, since that of `generate` takes the judges too.
        #[arg(skip)]
        pub format: Option<Format>,
        /// Compress the files in an output folder, or standard output; for Parquet, the codec
        #[flag(value_name = "KIND", help_heading = "Output")]
        pub compress: Option<Compression>,
        /// Write N files at the same time into the output folder, which is quickest on many cores
        #[flag(value_name = "N", help_heading = "Output")]
        pub parts: Option<u32>,
        /// Replace all that Muster wrote in the output folder, even if edited; with or without --resume, this removes the results of inputs that are gone
        #[flag(help_heading = "Output")]
        #[option(unrecorded)]
        pub overwrite: bool,
    }
}

options! {
    /// Where [`generate_files`](crate::generate_files) writes, and in which form.
    #[derive(Clone, Debug)]
    pub struct CorpusFiles {
        /// The file, or the folder for --split, --parts and the judges' formats [default: standard output]
        #[flag(short, value_name = "PATH", help_heading = None,
            brief = "A file, or a folder for splits and tests")]
        #[option(unlisted)]
        pub output: Option<PathBuf>,
        /// The format, the compression and the number of parts.
        #[command(flatten)]
        pub write: WriteOptions,
        /// Writes a folder of tests for this judge instead of rows: `01.in`, `01.ans` and so on.
        #[arg(skip)]
        #[option(unlisted)]
        pub judge: Option<Judge>,
        /// Make only the I-th of N consecutive parts of the rows, I from 1
        #[flag(value_name = "I/N", help_heading = "Running")]
        #[option(unrecorded)]
        pub shard: Option<Shard>,
        /// More rows or splits for the corpus in this folder, with no repeat and no overlap between the two
        ///
        /// Without a `split`, all the rows go to its earliest split.
        #[flag(value_name = "FOLDER", help_heading = "Output")]
        pub extends: Option<PathBuf>,
        /// The licence for the data-set card, such as cc-by-4.0
        #[flag(value_name = "ID", help_heading = "Output")]
        pub license: Option<String>,
    }
}
