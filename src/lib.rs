//! Optimal solvers for two puzzles, built for boards by the million.
//!
//! - [`camelot`]: gather a king and knights on one square.
//! - [`admiral`]: a triangular sliding puzzle.
//!
//! # Whole data sets
//!
//! Each operation takes a [`Context`] and its options, returns a typed [`Error`], and prints
//! nothing.
//!
//! | Job | Columns in memory | Files to files |
//! |---|---|---|
//! | The fewest moves | [`solve`] | `solve_files` |
//! | Judging answers | [`verify`] | `verify_files` |
//! | Random boards with labels | [`generate`] | `generate_files` |
//! | Every position on the way | [`steps`] | `steps_files` |
//!
//! For neural networks there are also [`encode`], [`expand`] and [`Environment`].
//!
//! # Your own puzzle
//!
//! Implement [`Puzzle`]. [`Context::with_puzzle`] then gives it the operations in the table, and
//! `run_puzzle` a command line.
//!
//! # One board at a time
//!
//! Each puzzle's module has a `Board` that parses from text and replays moves, and a `Solver` for
//! one board or a slice of them in parallel.
//!
//! ```
//! use muster::Outcome;
//! use muster::camelot::{Board, Solver};
//!
//! let boards: Vec<Board> = vec!["D4A3A8H1H8".parse()?, "2x2:A1A2B2".parse()?];
//! assert_eq!(Solver::new().solve_all(&boards), [Outcome::Solved(10), Outcome::Unsolvable]);
//! # Ok::<(), muster::camelot::ParseError>(())
//! ```
//!
//! # Features
//!
//! `files` adds the operations on files, `parquet` that format, and `cli` the `muster` program. All
//! are on by default. Without them the crate builds quickly, and needs no C compiler.

// Parts of the core serve only the optional modules. The default build reports what is truly unused.
#![cfg_attr(
    not(all(feature = "cli", feature = "parquet")),
    allow(dead_code, unused_imports, unreachable_code)
)]

mod contest;
mod context;
mod ops;
mod platform;
mod puzzles;
mod report;
mod runtime;

#[cfg(feature = "files")]
mod corpus;
#[cfg(feature = "files")]
mod formats;
#[cfg(feature = "files")]
mod run;
#[cfg(feature = "files")]
mod storage;

#[cfg(feature = "cli")]
mod bench;
#[cfg(feature = "cli")]
mod cli;

/// For this package's own benchmarks and fuzz targets. Nothing in it is stable.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod internals;

/// For the Python package, which sets options by name. Nothing in it is stable.
#[doc(hidden)]
pub use runtime::options;

/// For the Python package, which picks the keywords that give a size. It is not stable.
#[doc(hidden)]
pub use ops::row_size::SizeField;

#[cfg(feature = "cli")]
pub use cli::{run_command_line, run_puzzle};
pub use contest::Judge;
pub use context::{Context, ContextOptions};
#[cfg(feature = "files")]
pub use formats::{ColumnSelector, Compression, Format, Quoting, ReadOptions};
pub use ops::encode::{Encoded, Expansion, action_names, decode, encode, expand};
pub use ops::environment::{
    Environment, EnvironmentOptions, EnvironmentState, Observation, StepReward, Transition,
};
pub use ops::generate::{GenerateOptions, Generator, Splits, UnsolvableKind, generate};
pub use ops::grade::{RewardKind, VerifyOptions, verify};
pub use ops::row_size::with_row_size;
pub use ops::show::{Drawing, ShowOptions, show};
pub use ops::solve::{SolveOptions, solve};
pub use ops::steps::{StepsOptions, steps};
pub use ops::{ColumnValues, DataType, Field, Table, TextColumn, Value};
pub use puzzles::{
    BoardOptions, DistanceTable, IllegalMove, MoveLimit, Outcome, ParseMoveError, PromptStyle,
    PromptTemplate, Puzzle, PuzzleChoice, PuzzleName, Random, admiral, camelot,
};
#[cfg(feature = "files")]
pub use run::{
    CorpusFiles, Files, Shard, Summary, WriteOptions, generate_files, solve_files, steps_files,
    verify_files,
};
pub use runtime::{Error, ErrorKind, Event, Message, Observer, Result};
