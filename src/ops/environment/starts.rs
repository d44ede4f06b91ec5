//! The endless series of boards that games start from: drawn anew, or from the user's list.

use crate::context::Context;
use crate::ops::encode::invalid_at;
use crate::ops::{CorpusPlan, GenerateOptions, Generator};
use crate::puzzles::{BoardKind, CountRange, Random, TextList};
use crate::runtime::options::Recorded;
use crate::runtime::{Error, Result};

/// After this many solved boards in a row, the options are taken to allow no others.
const PATIENCE: u64 = 10_000;

pub(super) struct Starts {
    pub plan: CorpusPlan,
    /// The user's unsolved boards, which take the place of the plan's.
    pub listed: Option<TextList>,
}

impl Starts {
    pub fn new(context: &Context, options: &GenerateOptions) -> Result<Self> {
        if options.is_unique() {
            return Err(Error::options("an environment draws without end, so its starts repeat")
                .with_cure("leave out {unique} and {split}"));
        }
        let options = GenerateOptions { rows: Generator::MAX_ROWS, ..options.clone() };
        Ok(Self { plan: CorpusPlan::new(context, &options, None)?, listed: None })
    }

    /// Starts that are drawn from the unsolved ones of `boards`, uniformly and with replacement.
    pub fn among(context: &Context, options: &GenerateOptions, boards: &[&[u8]]) -> Result<Self> {
        let mut given = options.recorded().into_iter().map(|(name, ..)| name);
        if let Some(name) = given.find(|name| !["seed", "size"].contains(name)) {
            return Err(Error::options("games start from the given boards, so none are generated")
                .with_cure(format!("leave out {{{name}}}, or {{boards}}")));
        }
        // Of all ranges of moves, this one takes no time to prepare.
        let any_board = GenerateOptions { moves: Some(GenerateOptions::ANY), ..options.clone() };
        let mut starts = Self::new(context, &any_board)?;
        let mut listed = TextList::default();
        for (index, board) in boards.iter().enumerate() {
            context.runtime.check_cancelled()?;
            if let Some(invalid) = starts.plan.puzzle.check(board) {
                return Err(invalid_at(index, invalid.reason));
            }
            if let Some(sizes) = &options.size
                && let Some(size) = options.puzzle.size_of(board)
                && !sizes.as_slice().contains(&size)
            {
                let error = invalid_at(index, format!("it is {size}, which was not asked for"));
                let cure = "leave out {size}, or write each board's own size, as in 5x5:A1B2";
                return Err(error.with_cure(cure));
            }
            if !starts.is_solved(board) {
                listed.push(board);
            }
        }
        if listed.len() == 0 {
            return Err(Error::input("there is no unsolved board to start from")
                .with_cure("pass some as {boards}"));
        }
        starts.listed = Some(listed);
        Ok(starts)
    }

    fn is_solved(&self, board: &[u8]) -> bool {
        self.plan.puzzle.for_board(board).replay(board, b"").is_ok()
    }

    /// From now on, runs on `context`.
    pub fn use_context(&mut self, context: &Context) -> Result<()> {
        if !self.plan.runtime.is_same_run(&context.runtime) {
            // With a seed, the new plan does not choose and report another.
            self.plan.options.seed = Some(self.plan.seed);
            self.plan = CorpusPlan::new(context, &self.plan.options, None)?;
        }
        Ok(())
    }

    /// The first `count` unsolved boards of `seed`'s corpus from `row` on, and the row after them.
    pub fn draw(&mut self, seed: u64, mut row: u64, count: usize) -> Result<(TextList, u64)> {
        if let Some(listed) = &self.listed {
            let random = |row| Random::new(seed, BoardKind::Moves(CountRange::ANY), row);
            let rows = row..row + count as u64;
            let starts = rows.clone().map(|row| listed.get(random(row).below(listed.len())));
            return Ok((starts.collect(), rows.end));
        }
        self.plan.seed = seed;
        let (mut starts, mut fruitless) = (TextList::default(), 0);
        while starts.len() < count {
            self.plan.runtime.check_cancelled()?;
            let rows = (count - starts.len()).min(1024) as u64;
            for board in self.plan.draw_rows(row..row + rows)?.iter() {
                fruitless += 1;
                if !self.is_solved(board) {
                    starts.push(board);
                    fruitless = 0;
                }
            }
            row += rows;
            if fruitless >= PATIENCE {
                return Err(Error::options("every board that was drawn is already solved")
                    .with_cure("change {moves}, {knights} or {size}"));
            }
        }
        Ok((starts, row))
    }
}
