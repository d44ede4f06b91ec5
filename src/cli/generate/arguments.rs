//! The flags of `muster generate`, and which of them go together.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use crate::admiral::Tier;
use crate::batch::{Format, Shard};
use crate::camelot::Size;
use crate::cli::engine::PuzzleName;
use crate::cli::file;
use crate::cli::judge::puzzle_of;
use crate::corpus::split::{fraction, parse_share};
use crate::corpus::{Columns, Judge, Splits};
use crate::puzzle::sampler::Between;

/// Make random boards with their true optima: a table, train and test splits, or contest tests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  muster generate camelot -n 1000000 --knights 4 --seed 1 -o boards.csv
  muster generate admiral -n 10000 --balanced --solution --prompt --split train=0.9,test=0.1 -o corpus
  muster generate admiral -n 50 --edge-cases --format hdu6171 -o tests")]
pub struct Arguments {
    /// The puzzle
    #[arg(ignore_case = true)]
    pub puzzle: PuzzleName,

    /// How many boards
    #[arg(short = 'n', long, value_name = "ROWS")]
    pub rows: u64,

    /// The same seed and options give the same boards [default: a new one, which is printed]
    #[arg(long, value_name = "S")]
    pub seed: Option<u64>,

    /// The file, or the folder for --split and the judges' formats [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,

    /// Only boards with this optimum [default: 1..20 for Admiral, any for Camelot]
    #[arg(long, value_name = "A..B|N|any", value_parser = parse_range, help_heading = "Boards")]
    moves: Option<Between>,

    /// An equal share of rows for each optimum in the range
    #[arg(long, help_heading = "Boards")]
    pub balanced: bool,

    /// Camelot: how many knights, drawn uniformly [default: 0 to a full board]
    #[arg(long, value_name = "A..B|N", value_parser = parse_range, help_heading = "Boards")]
    pub knights: Option<Between>,

    /// Camelot: the board's size [default: 8x8]
    #[arg(long, value_name = "ROWSxCOLS", help_heading = "Boards")]
    pub size: Option<Size>,

    /// No two boards equal up to symmetry; keeps up to 80 bytes and the board in memory for each row
    #[arg(long, help_heading = "Boards")]
    unique: bool,

    /// This share of unsolvable boards
    #[arg(long, value_name = "FRACTION", value_parser = parse_share, help_heading = "Boards")]
    pub unsolvable: Option<u64>,

    /// Lead with boards on which common wrong solutions fail, whatever --moves and --knights say
    #[arg(long, help_heading = "Boards")]
    pub edge_cases: bool,

    /// Add `solution`: one optimal sequence of moves
    #[arg(long, help_heading = "Output")]
    solution: bool,

    /// Add `canonical`: one spelling for all boards that are equal up to symmetry
    #[arg(long, help_heading = "Output")]
    canonical: bool,

    /// Add `prompt`: the rules, the board and the notation to answer in, in plain English
    #[arg(long, help_heading = "Output")]
    prompt: bool,

    /// Leave out `moves` and `status`
    #[arg(long, conflicts_with = "solution", help_heading = "Output")]
    no_labels: bool,

    /// A folder with a file for each split, a manifest and a data-set card; implies --unique
    #[arg(long, value_name = "NAME=SHARE,...", help_heading = "Output")]
    pub split: Option<Splits>,

    /// A judge's format makes a folder of NN.in and NN.ans [default: what the extension says, else csv]
    #[arg(long, help_heading = "Output")]
    format: Option<Shape>,

    /// Tables for Admiral past 20 moves [default: the best in the cache, else small]
    #[arg(long, value_name = "TIER", help_heading = "Running")]
    pub tables: Option<Tier>,

    /// Make only the I-th of N consecutive parts of the rows, I from 1
    #[arg(long, value_name = "I/N", help_heading = "Running")]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    Csv,
    Tsv,
    Jsonl,
    Poj1178,
    Usaco,
    Hdu6171,
}

fn parse_range(text: &str) -> Result<Between, &'static str> {
    let (least, most) = text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
    match (least.parse(), most.parse()) {
        _ if text == "any" => Ok(Between::ANY),
        (Ok(least), Ok(most)) if least <= most => Ok(Between { least, most }),
        _ => Err("expected a number, or a range from low to high such as 5..12"),
    }
}

impl Arguments {
    pub fn moves(&self) -> Between {
        self.moves.unwrap_or(if self.puzzle == PuzzleName::Admiral {
            Between { least: 1, most: 20 }
        } else {
            Between::ANY
        })
    }

    pub fn is_unique(&self) -> bool {
        self.unique || self.split.is_some()
    }

    pub fn columns(&self) -> Columns {
        Columns {
            labels: !self.no_labels,
            solution: self.solution,
            canonical: self.canonical,
            prompt: self.prompt,
        }
    }

    fn shape_as<T: ValueEnum>(&self) -> Option<T> {
        T::from_str(self.format?.to_possible_value()?.get_name(), false).ok()
    }

    pub fn table_format(&self) -> Option<Format> {
        self.shape_as()
    }

    pub fn judge(&self) -> Option<Judge> {
        self.shape_as()
    }

    pub fn check(&self) -> Result<()> {
        let is_folder = self.split.is_some() || self.judge().is_some();
        ensure!(
            self.puzzle == PuzzleName::Camelot || (self.knights.is_none() && self.size.is_none()),
            "--knights and --size are for camelot only"
        );
        ensure!(
            !self.balanced || self.moves() != Between::ANY,
            "--balanced needs a range, such as --moves 5..12"
        );
        ensure!(
            !is_folder || file(&self.output).is_some(),
            "--split and the judges' formats write a folder; name it with -o"
        );
        if self.shard.is_some() {
            ensure!(
                self.seed.is_some(),
                "--shard needs --seed, so that all the parts belong to one corpus"
            );
            ensure!(
                !self.is_unique(),
                "--shard cannot go with --unique or --split, where each row depends on all the rows before it"
            );
            ensure!(
                !is_folder,
                "--shard cannot go with a judge's format, whose output is a folder and not rows"
            );
        }
        let Some(judge) = self.judge() else { return Ok(()) };
        let size = self.size.unwrap_or(Size::STANDARD);
        ensure!(
            puzzle_of(judge) == self.puzzle,
            "{judge} is a format for {}",
            puzzle_of(judge).as_str()
        );
        ensure!(
            !(self.solution
                || self.canonical
                || self.prompt
                || self.no_labels
                || self.split.is_some()),
            "{judge} has no columns or splits; leave out --solution, --canonical, --prompt, --no-labels and --split"
        );
        match judge {
            Judge::Poj1178 if size != Size::STANDARD => {
                bail!("poj1178 has 8x8 boards only; use --format usaco for {size}")
            }
            Judge::Usaco if size.rows() > 30 => bail!("usaco has at most 30 rows; lower --size"),
            Judge::Usaco if self.unsolvable > Some(0) => {
                bail!("usaco has solvable boards only; leave out --unsolvable")
            }
            _ => Ok(()),
        }
    }

    /// The command with every option that shapes a folder of splits, and no other.
    pub fn command(&self, seed: u64) -> String {
        let valued = [
            ("--moves", Some(self.moves().to_string())),
            ("--knights", self.knights.map(|knights| knights.to_string())),
            ("--size", self.size.map(|size| size.to_string())),
            ("--unsolvable", self.unsolvable.map(|share| fraction(share).to_string())),
            ("--split", self.split.as_ref().map(Splits::to_string)),
            ("--format", self.table_format().map(|format| format.extension().into())),
        ];
        let switches = [
            ("--balanced", self.balanced),
            ("--edge-cases", self.edge_cases),
            ("--solution", self.solution),
            ("--canonical", self.canonical),
            ("--prompt", self.prompt),
            ("--no-labels", self.no_labels),
        ];
        let valued =
            valued.into_iter().filter_map(|(flag, value)| Some(format!(" {flag} {}", value?)));
        let flags: String = valued
            .chain(switches.into_iter().filter(|&(_, on)| on).map(|(flag, _)| format!(" {flag}")))
            .collect();
        format!("muster generate {} -n {} --seed {seed}{flags}", self.puzzle.as_str(), self.rows)
    }
}
