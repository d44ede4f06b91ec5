//! The benchmark's boards, which come from a fixed seed.
//!
//! Reports can be compared only while their checksums agree, so a workload's boards never change.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::admiral::{self, Tier};
use crate::platform::text::decode;
use crate::puzzles::{BoardKind, BulkPuzzle, CountRange, Random, TextList};
use crate::runtime::{Error, Result};
use crate::{
    Context, GenerateOptions, Generator, Judge, MoveLimit, PuzzleChoice, PuzzleName, SolveOptions,
    camelot,
};

const SEED: u64 = 1998;
const LONGEST_WALK: usize = 40;
/// The reference solver takes too long on Admiral boards that are deeper.
const REFERENCE_REACH: u32 = 26;
const REFERENCE_TIME: Duration = Duration::from_millis(300);
/// A file is drawn this many rows at a time on each thread.
const ROWS_PER_TASK: u64 = 1 << 14;

/// In the order of the report. New ones go last among those that need no tables, since scripts
/// find the first four by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Workload {
    /// 8x8, 4 knights
    CamelotFew,
    /// 8x8, 0 to 63 knights
    CamelotMixed,
    /// 30x26, 10 knights
    CamelotLarge,
    /// Random walks of 1 to 40 moves, with a limit of 20
    AdmiralNear,
    /// 5 to 30 rows and 5 to 26 columns, drawn for each board; 10 knights
    CamelotSizes,
    /// Uniform over solvable boards, with no limit, on each tier in the cache
    AdmiralAny,
}

impl Workload {
    pub fn puzzle(self) -> PuzzleName {
        self.judge().map_or(PuzzleName::Admiral, Judge::puzzle)
    }

    /// Enough rows to time well. `tier` is for `admiral-any`.
    pub fn usual_rows(self, tier: Option<Tier>) -> u64 {
        match (self, tier) {
            (Self::CamelotLarge | Self::CamelotSizes, _) => 500_000,
            (_, Some(Tier::Small)) => 10_000,
            (_, Some(Tier::Large)) => 100_000,
            (_, Some(Tier::Complete)) => 3_000_000,
            (_, None) => 5_000_000,
        }
    }

    /// The first `rows` boards. `tier` is for `admiral-any`.
    pub fn instance(self, context: &Context, tier: Option<Tier>, rows: u64) -> Result<Instance> {
        let mut options = GenerateOptions::new(self.puzzle(), rows);
        (options.seed, options.moves) = (Some(SEED), Some(GenerateOptions::ANY));
        let (size, knights) = match self {
            Self::AdmiralNear | Self::AdmiralAny => (None, None),
            Self::CamelotFew => (None, Some(4..=4)),
            Self::CamelotMixed => (None, Some(0..=63)),
            Self::CamelotLarge => (Some("30x26"), Some(10..=10)),
            Self::CamelotSizes => (Some("5..30x5..26"), Some(10..=10)),
        };
        options.size = size.map(|size| size.parse().expect("these are valid sizes"));
        options.knights = knights;
        let is_generated = self != Self::AdmiralNear;
        let generator = is_generated.then(|| Generator::new(context, &options)).transpose()?;
        Ok(Instance { workload: self, tier, rows, context: context.clone(), generator })
    }

    /// The judge that asks the same question.
    pub fn judge(self) -> Option<Judge> {
        match self {
            Self::CamelotFew | Self::CamelotMixed => Some(Judge::Poj1178),
            Self::CamelotLarge | Self::CamelotSizes => Some(Judge::Usaco),
            Self::AdmiralNear => Some(Judge::Hdu6171),
            Self::AdmiralAny => None,
        }
    }
}

/// A workload with its number of rows and its tables.
pub struct Instance {
    pub workload: Workload,
    /// The tables that solve `admiral-any`.
    pub tier: Option<Tier>,
    pub rows: u64,
    pub context: Context,
    /// `None` for random walks, which `generate` does not draw.
    generator: Option<Generator>,
}

impl Instance {
    pub fn name(&self) -> String {
        self.tier.map_or(self.workload.to_string(), |tier| format!("{} ({tier})", self.workload))
    }

    /// Whether each board takes a search.
    pub fn is_search(&self) -> bool {
        self.tier.is_some_and(|tier| tier != Tier::Complete)
    }

    pub fn solve_options(&self) -> SolveOptions {
        let has_limit = self.workload != Workload::AdmiralAny;
        let max_moves = if has_limit { MoveLimit::Contest } else { MoveLimit::None };
        let mut options = SolveOptions { max_moves, ..SolveOptions::default() };
        options.boards.tables = self.tier;
        options
    }

    /// The same options as flags of `muster solve`.
    pub fn flags(&self) -> Vec<String> {
        match self.tier {
            Some(tier) => vec!["--max-moves=none".into(), format!("--tables={tier}")],
            None if self.workload == Workload::AdmiralNear => vec!["--max-moves=20".into()],
            None => Vec::new(),
        }
    }

    pub(crate) fn puzzle(&self) -> Arc<dyn BulkPuzzle> {
        let puzzles = self.context.puzzles(&self.solve_options().boards);
        puzzles.get(PuzzleChoice::Only(self.workload.puzzle()))
    }

    /// The boards of `rows`, counted from 0.
    pub(crate) fn boards(&self, rows: Range<u64>) -> Result<TextList> {
        let Some(generator) = &self.generator else {
            return Ok(rows.map(|row| random_walk(row).written()).collect());
        };
        generator.boards(rows)
    }

    /// Writes the first `rows` boards as CSV, with the columns `id` and `board`.
    pub fn write_csv(&self, rows: u64, path: &Path) -> Result<()> {
        let lines_from = |&start: &u64| {
            self.context.runtime.check_cancelled()?;
            let mut lines = Vec::new();
            let boards = self.boards(start..rows.min(start + ROWS_PER_TASK))?;
            for (id, board) in (start + 1..).zip(boards.iter()) {
                let _ = writeln!(lines, "{id},{}", decode(board));
            }
            Ok(lines)
        };
        let cannot_write = Error::cannot("write", path);
        let mut file = File::create(path).map_err(&cannot_write)?;
        file.write_all(b"id,board\n").map_err(&cannot_write)?;
        let starts: Vec<_> = (0..rows).step_by(ROWS_PER_TASK as usize).collect();
        for starts in starts.chunks(self.context.threads()) {
            let draw = || starts.par_iter().map(lines_from).collect::<Result<Vec<_>>>();
            for lines in self.context.runtime.pool.install(draw)? {
                file.write_all(&lines).map_err(&cannot_write)?;
            }
        }
        Ok(())
    }

    /// Checks the first rows of `result` against the reference solver. Returns how many there was
    /// time for, and their rate if it solved them.
    pub fn check_results(&self, result: &Path) -> Result<(u64, Option<f64>)> {
        let mut results = csv::Reader::from_path(result).map_err(Error::cannot("read", result))?;
        let (started, mut rows) = (Instant::now(), 0);
        for record in results.deserialize() {
            let (_id, board, moves, _status): (u64, String, Option<u32>, String) =
                record.map_err(Error::cannot("read", result))?;
            let wrong = |cause| Error::input(cause).at("a wrong answer; please report this");
            self.check(&board, moves).map_err(wrong)?;
            rows += 1;
            if started.elapsed() >= REFERENCE_TIME {
                break;
            }
        }
        Ok((rows, self.tier.is_none().then(|| rows as f64 / started.elapsed().as_secs_f64())))
    }

    /// Fails unless the reference solver also finds `moves`. Of a deep Admiral board, it confirms
    /// only that the board is beyond its reach.
    fn check(&self, board: &str, moves: Option<u32>) -> Result<(), String> {
        let invalid = || format!("{board} is invalid");
        let (found, expected) = if self.workload.puzzle() == PuzzleName::Camelot {
            (moves, camelot::reference::solve_position(&board.parse().map_err(|_| invalid())?))
        } else {
            let limit = self.puzzle().limit_for(board.as_bytes(), self.solve_options().max_moves);
            let reach = limit.min(REFERENCE_REACH);
            let solution = admiral::reference::solve(board.parse().map_err(|_| invalid())?, reach);
            (moves.filter(|&moves| moves <= reach), solution.map(|moves| moves.len() as u32))
        };
        let wrong = || format!("{board} got {moves:?}, and the reference solver {expected:?}");
        if found == expected { Ok(()) } else { Err(wrong()) }
    }
}

fn random_walk(row: u64) -> admiral::Board {
    let random = &mut Random::new(SEED, BoardKind::Moves(CountRange::ANY), row);
    let steps = 1 + random.below(LONGEST_WALK);
    admiral::Board::scrambled(random, steps)
}
