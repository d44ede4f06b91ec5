//! Which board goes in which row. Unless the boards must be unique, any row can be drawn alone.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::{EarlierCorpus, GenerateOptions, Share};
use crate::context::Context;
use crate::ops::positions::{Class, Scope, Walker};
use crate::puzzles::Population;
use crate::puzzles::interface::sampler::{
    BoardId, BoardKind, CountRange, EdgeCase, EdgeCaseLimits, GaveUp, Request, Sampler,
};
use crate::puzzles::interface::{BulkPuzzle, MoveLimit, TextList};
use crate::runtime::{Error, Event, Message, Result, Runtime};

/// A corpus whose options have been checked, but of which no board has been drawn.
pub(crate) struct CorpusPlan {
    pub runtime: Runtime,
    /// The program whose command makes the corpus again.
    pub program: Arc<str>,
    pub options: GenerateOptions,
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub sampler: Box<dyn Sampler>,
    pub seed: u64,
    pub request: Request,
    /// The share of unsolvable boards among the drawn ones.
    unsolvable: Share,
    /// The boards of the first rows. There may be more of them than rows.
    pub edge_cases: Vec<EdgeCase>,
    /// The row of the first drawn board. Some edge cases may replace it and the next few.
    pub first_drawn_row: u64,
    /// The corpus that this one extends, which is empty if there is none.
    pub earlier: EarlierCorpus,
    /// The rows of each split. Without splits, one has them all.
    split_rows: Vec<Range<u64>>,
}

impl CorpusPlan {
    /// A contest's statement may put `limits` on the edge cases.
    pub fn new(
        context: &Context,
        options: &GenerateOptions,
        limits: Option<EdgeCaseLimits>,
    ) -> Result<Self> {
        options.check()?;
        let runtime = context.runtime.clone();
        let population = Population {
            puzzle: options.puzzle,
            request: options.request(),
            knights: options.knights.as_ref().map(CountRange::from),
            sizes: options.size.as_ref(),
            tables: options.tables,
        };
        let (puzzle, sampler) = context.shared.sampler(population, &runtime)?;
        let mut edge_cases = Vec::new();
        if options.edge_cases {
            let other_sizes = options.size.is_none();
            let all = EdgeCaseLimits { other_sizes, unsolvable: true, shared_squares: true };
            edge_cases = sampler.edge_cases(limits.unwrap_or(all));
        }
        let plan = Self {
            runtime,
            program: Arc::clone(&context.program),
            options: options.clone(),
            puzzle,
            sampler,
            // Short enough to type, and to pass through JSON unrounded.
            seed: options.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 24),
            request: options.request(),
            unsolvable: options.unsolvable.and_then(Share::from_fraction).unwrap_or(Share::NONE),
            first_drawn_row: edge_cases.iter().filter(|case| !case.replaces_drawn_board).count()
                as u64,
            edge_cases,
            earlier: EarlierCorpus::default(),
            split_rows: rows_of_splits(options),
        };
        plan.check_possible()?;
        if options.seed.is_none() {
            plan.runtime.emit(Event::Seed(plan.seed));
        }
        Ok(plan)
    }

    /// Makes this a plan for more rows of `earlier`, whose order of splits counts.
    pub fn extend(&mut self, splits: Vec<(String, Vec<TextList>)>) -> Result<()> {
        let earlier = EarlierCorpus::new(self, splits)?;
        if let Some(splits) = &mut self.options.split {
            splits.sort(|name, place| earlier.rank_of(name, place));
        }
        self.split_rows = rows_of_splits(&self.options);
        let mut edge_cases = std::mem::take(&mut self.edge_cases);
        edge_cases.retain(|case| {
            let class = Class::of_boards(&*self.puzzle, [case.board.as_bytes()].into_iter());
            earlier.boards.get_all(&class).all(|rank| rank.is_none())
        });
        self.first_drawn_row =
            edge_cases.iter().filter(|case| !case.replaces_drawn_board).count() as u64;
        self.edge_cases = edge_cases;
        self.earlier = earlier;
        Ok(())
    }

    /// Refuses what can be proved impossible.
    fn check_possible(&self) -> Result<()> {
        let mut kinds = Vec::new();
        if self.unsolvable < Share::ALL || self.request.near_misses {
            kinds.push(BoardKind::Moves(self.request.moves));
            // Among unique boards, deeper ones make up for shallow depths that have none.
            kinds.extend((!self.options.is_unique()).then(|| self.stratum(0)));
            kinds.push(self.stratum(self.stratum_count() - 1));
        }
        kinds.extend((self.unsolvable > Share::NONE).then_some(BoardKind::Unsolvable));
        for kind in kinds {
            if let Some(reason) = self.sampler.impossible(kind) {
                return Err(Error::from_message(crate::ErrorKind::Options, reason)
                    .at(format!("there are no {kind}")));
            }
        }
        Ok(())
    }

    /// How many rows make a good piece of work for one thread.
    pub fn chunk_rows(&self) -> u64 {
        if self.sampler.is_slow() { 64 } else { 2048 }
    }

    pub fn split_count(&self) -> usize {
        self.split_rows.len()
    }

    pub fn rows_of(&self, split: usize) -> Range<u64> {
        self.split_rows[split].clone()
    }

    pub fn name_of(&self, split: usize) -> &str {
        self.options.split.as_ref().map_or("", |splits| splits.name(split))
    }

    /// The split's place among those of this corpus and the earlier one.
    pub(super) fn rank_of(&self, split: usize) -> u64 {
        self.earlier.rank_of(self.name_of(split), split)
    }

    /// The split of a canonical board. It may be past the last, if only some splits get rows.
    #[inline]
    pub(super) fn split_of(&self, canonical: &[u8]) -> usize {
        self.options.split.as_ref().map_or(0, |splits| splits.assign(canonical))
    }

    /// How many different boards are expected to have `count` of this split among them.
    pub(super) fn draws_for(&self, split: usize, count: u64) -> u64 {
        self.options.split.as_ref().map_or(count, |splits| splits.draws_for(split, count))
    }

    /// Where the split starts among the turns that the kinds of board take. The last split has the
    /// first turns, so it is what a plain request for as many rows would be.
    pub(super) fn first_turn(&self, split: usize) -> u64 {
        self.options.rows - self.split_rows[split].end
    }

    pub(super) fn walker(&self) -> Walker<'_> {
        let scope = if self.edge_cases.is_empty() && !self.earlier.has_undrawn_boards {
            Scope::DrawnBoards(&*self.sampler)
        } else {
            Scope::Boards(&*self.sampler)
        };
        Walker { runtime: &self.runtime, puzzle: &*self.puzzle, limit: MoveLimit::None, scope }
    }

    pub(super) fn in_parallel<G: Sync, T: Send>(
        &self,
        groups: &[G],
        work: impl Fn(&G) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        match groups {
            [only] => Ok(vec![work(only)?]),
            _ => self.runtime.pool.install(|| groups.par_iter().map(&work).collect()),
        }
    }

    pub fn begin_stage(&self, name: &str, total: Option<u64>) {
        self.runtime.emit(Event::Stage { name, work: 0, rows: 0 });
        if let Some(total) = total {
            self.runtime.emit(Event::Total(total));
        }
    }

    /// Whether the board that follows `drawn` others is unsolvable.
    #[inline]
    pub(super) fn is_unsolvable(&self, drawn: u64) -> bool {
        self.unsolvable > Share::NONE
            && self.unsolvable_among(drawn + 1) > self.unsolvable_among(drawn)
    }

    pub fn drawn_rows(&self) -> u64 {
        self.options.rows.saturating_sub(self.first_drawn_row)
    }

    /// How many of the first `drawn` boards are unsolvable. They are spread evenly.
    pub fn unsolvable_among(&self, drawn: u64) -> u64 {
        self.unsolvable.of(drawn)
    }

    /// The kinds of solvable board that take turns: each depth if balanced, or else just one.
    pub fn strata(&self) -> impl Iterator<Item = BoardKind> {
        (0..self.stratum_count()).map(|turn| self.stratum(turn))
    }

    pub fn stratum_count(&self) -> u64 {
        if self.request.balanced { self.request.moves.len() } else { 1 }
    }

    fn stratum(&self, turn: u64) -> BoardKind {
        let Request { moves, balanced, .. } = self.request;
        BoardKind::Moves(if balanced {
            CountRange::exactly(moves.least + turn as u32)
        } else {
            moves
        })
    }

    /// The id of the board that follows `drawn` others.
    #[inline]
    fn board_id(&self, drawn: u64) -> BoardId {
        let mut solvable = drawn;
        if self.unsolvable > Share::NONE {
            let unsolvable = self.unsolvable_among(drawn);
            if self.unsolvable_among(drawn + 1) > unsolvable {
                return BoardId { kind: BoardKind::Unsolvable, number: unsolvable };
            }
            solvable -= unsolvable;
        }
        if !self.request.balanced {
            return BoardId { kind: BoardKind::Moves(self.request.moves), number: solvable };
        }
        let strata = self.stratum_count();
        BoardId { kind: self.stratum(solvable % strata), number: solvable / strata }
    }

    /// Appends the boards of `rows`, counted from 0.
    pub fn draw_rows(&self, rows: Range<u64>, boards: &mut TextList) -> Result<()> {
        let after_edge_cases = (self.edge_cases.len() as u64).clamp(rows.start, rows.end);
        for row in rows.start..after_edge_cases {
            boards.push(self.edge_cases[row as usize].board.as_bytes());
        }
        let ids: Vec<_> = (after_edge_cases..rows.end)
            .map(|row| self.board_id(row - self.first_drawn_row))
            .collect();
        self.draw_boards(&ids, boards)
    }

    pub fn draw_boards(&self, ids: &[BoardId], boards: &mut TextList) -> Result<()> {
        let Some(GaveUp { kind, optima }) =
            self.sampler.drawer().draw_all(self.seed, ids, boards)?
        else {
            return Ok(());
        };
        let (patience, reached) = (self.sampler.patience(kind), optima_reached(optima));
        let cause = format!(
            "gave up on {kind} after {patience} fruitless draws{reached}: they are too rare or do not exist"
        );
        let cure = format!("change {} to make them likelier", self.sampler.narrowing_options());
        Err(Error::options(cause).with_cure(cure))
    }

    /// Says so if there are fewer rows than edge cases.
    pub fn missing_edge_cases_note(&self) -> Option<Message> {
        let (rows, cases) = (self.options.rows, self.edge_cases.len() as u64);
        (rows < cases).then(|| {
            Message::new(format!("only the first {rows} of the {cases} edge cases fit"))
                .with_cure(format!("pass {{rows={cases}}} or more"))
        })
    }
}

fn rows_of_splits(options: &GenerateOptions) -> Vec<Range<u64>> {
    let sizes =
        options.split.as_ref().map_or(vec![options.rows], |splits| splits.sizes(options.rows));
    let mut end = 0;
    let rows = |size| {
        end += size;
        end - size..end
    };
    sizes.into_iter().map(rows).collect()
}

/// A clause to follow "fruitless draws".
pub(super) fn optima_reached(optima: Option<CountRange>) -> String {
    match optima {
        None => String::new(),
        Some(CountRange { least, most }) if least == most => {
            format!(", whose optimum was always {least}")
        }
        Some(CountRange { least, most }) => format!(", whose optima ran from {least} to {most}"),
    }
}
