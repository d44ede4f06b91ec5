//! The options that every operation from files to files shares: what they ask to have written, and
//! how they are recorded.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use crate::contest::Judge;
use crate::formats::{ColumnSelector, Compression, Escaping, FileType, Format, ReadOptions};
use crate::runtime::options::{Recorded, option_type, options};
use crate::runtime::{Error, Result};
use crate::storage::{names_a_folder, unless_standard};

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
        let inputs = inputs.into_iter().map(Into::into).collect();
        Self { inputs, output: Some(output.into()), ..Self::default() }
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

/// The most parts that one run writes.
const MAX_PARTS: u32 = 99_999;
/// How the rejects of several inputs start.
pub(crate) const REJECTS_HEADER: &[u8] = b"file,line,reason,record\n";

/// The name of one part in a folder. The names sort in the order of the parts.
pub(crate) fn part_name(file_type: FileType, part: Shard) -> PathBuf {
    let digits = part.count().to_string().len().max(5);
    format!("part-{:0digits$}.{}", part.number(), file_type.extensions()).into()
}

/// The number in a name such as `part-00007.csv`.
pub(crate) fn part_number(name: &Path) -> Option<u64> {
    let digits = name.to_str()?.strip_prefix("part-")?.split(['.', '-']).next()?;
    Format::of_name(name).and(digits.parse().ok())
}

/// What an output path asks for: one table, a folder of parts, or a result for each input.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination<'a> {
    /// One table, in a file or else on standard output.
    Table {
        path: Option<&'a Path>,
        file_type: FileType,
    },
    Parts {
        folder: &'a Path,
        count: u32,
    },
    /// A folder that was named without a number of parts.
    Mirrored(&'a Path),
}

impl<'a> Destination<'a> {
    pub fn new(output: Option<&'a Path>, options: &WriteOptions) -> Result<Self> {
        let WriteOptions { format, compress, parts, .. } = *options;
        let path = output.and_then(unless_standard);
        if let Some(count) = parts.map(check_parts).transpose()? {
            let is_folder = |path: &&Path| names_a_folder(path) || Format::of_name(path).is_none();
            let Some(folder) = path.filter(is_folder) else {
                return Err(Error::options("parts are written into a folder")
                    .with_cure("name one, as in {output=results/}"));
            };
            return Ok(Self::Parts { folder, count });
        }
        let file_type = match path {
            Some(folder) if names_a_folder(folder) => return Ok(Self::Mirrored(folder)),
            Some(file) => FileType::of_output(file, format, compress)?,
            None => FileType { format: format.unwrap_or_default(), compression: compress },
        };
        Ok(Self::Table { path, file_type })
    }

    pub fn folder(self) -> Option<&'a Path> {
        match self {
            Self::Table { .. } => None,
            Self::Parts { folder, .. } | Self::Mirrored(folder) => Some(folder),
        }
    }
}

pub(crate) fn check_parts(count: u32) -> Result<u32> {
    if (1..=MAX_PARTS).contains(&count) {
        return Ok(count);
    }
    Err(Error::options(format!("cannot write {count} parts"))
        .with_cure(format!("give {{parts}} from 1 to {MAX_PARTS}")))
}

/// The I-th of N consecutive parts of a job, written `I/N`, with I from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    number: u64,
    count: u64,
}

impl Shard {
    /// All of a job.
    pub(crate) const WHOLE: Self = Self { number: 1, count: 1 };

    /// Fails unless `number` is from 1 to `count`.
    pub fn new(number: u64, count: u64) -> Result<Self> {
        if (1..=count).contains(&number) { Ok(Self { number, count }) } else { Err(bad_shard()) }
    }

    /// I, from 1.
    pub fn number(self) -> u64 {
        self.number
    }

    /// N.
    pub fn count(self) -> u64 {
        self.count
    }

    /// This shard's part of `whole`.
    pub(crate) fn of(self, whole: Range<u64>) -> Range<u64> {
        scale(self.number - 1..self.number, self.count, whole)
    }

    /// The numbers of the inputs that it reads, given the number of each one's shard.
    pub(crate) fn inputs(self, shards: &[u64]) -> Vec<usize> {
        (0..shards.len()).filter(|&input| shards[input] == self.number).collect()
    }

    /// Divides this shard into `parts`, which are numbered among the parts of all the shards.
    pub(crate) fn split(self, parts: u32) -> Result<Vec<Self>> {
        let parts = u64::from(parts);
        let count = self.count.checked_mul(parts).ok_or_else(|| {
            Error::options("there are too many parts").with_cure("lower {shard} or {parts}")
        })?;
        let before = (self.number - 1) * parts;
        Ok((1..=parts).map(|part| Self { number: before + part, count }).collect())
    }
}

fn bad_shard() -> Error {
    Error::options("expected I/N with I from 1 to N, such as 2/8")
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (number, count) = text.split_once('/').ok_or_else(bad_shard)?;
        Self::new(number.parse().map_err(|_| bad_shard())?, count.parse().map_err(|_| bad_shard())?)
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

option_type!(Shard, Text);

impl Serialize for Shard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The share of `whole` that `part` is of `0..out_of`, rounded down.
pub(super) fn scale(part: Range<u64>, out_of: u64, whole: Range<u64>) -> Range<u64> {
    let length = u128::from(whole.end.saturating_sub(whole.start));
    let place = |at: u64| whole.start + (length * u128::from(at) / u128::from(out_of)) as u64;
    place(part.start)..place(part.end)
}

/// The options that shape an output, by name. They must not change within one output or folder.
/// Those at their defaults are left out, so that a new option changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings(pub BTreeMap<String, String>);

impl Settings {
    /// The options that shape the rows and differ from their defaults.
    pub fn of(options: &(impl Recorded + ?Sized)) -> Self {
        Self(options.recorded().into_iter().map(|(name, _, value)| (name.into(), value)).collect())
    }

    /// Sets an option that Muster has worked out. Empty and `false` are defaults.
    pub fn set(&mut self, name: &str, value: impl Display) {
        match value.to_string() {
            value if value.is_empty() || value == "false" => self.0.remove(name),
            value => self.0.insert(name.into(), value),
        };
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn hash(&self) -> u64 {
        twox_hash::XxHash3_64::oneshot(&serde_json::to_vec(self).expect("settings are plain data"))
    }

    /// Names the first option that has changed between these settings and `later` ones.
    pub fn difference(&self, later: &Self) -> Option<String> {
        let mut names = self.0.keys().chain(later.0.keys());
        let name = names.find(|name| self.get(name) != later.get(name))?;
        Some(format!("{name}: \"{}\" then, \"{}\" now", self.get(name), later.get(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_stored_under_the_names_and_values_that_checkpoints_have() {
        let mut files = crate::Files::new(["in.csv"], "out.csv");
        files.read.column = "2".parse().ok();
        files.read.delimiter = Some(b';');
        files.read.quoting = crate::Quoting::Backslash;
        files.write.compress = Some(crate::Compression::Zstd);
        files.write.overwrite = true;
        files.shard = "1/3".parse().ok();
        let mut options =
            crate::SolveOptions { max_moves: crate::MoveLimit::Contest, ..Default::default() };
        options.boards.puzzle = crate::PuzzleChoice::Only(crate::PuzzleName::Admiral);
        options.boards.tables = Some(crate::admiral::Tier::Large);
        options.best_moves = true;
        let mut settings = Settings::of(&files);
        settings.extend(Settings::of(&options));
        let stored = serde_json::json!({
            "best_moves": "true", "column": "2", "compress": "zstd", "delimiter": "59",
            "max_moves": "contest", "puzzle": "admiral", "quoting": "backslash", "shard": "1/3",
        });
        assert_eq!(serde_json::to_value(settings).unwrap(), stored);
    }
}
