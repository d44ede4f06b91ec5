//! Which board goes in which row. Unless the boards must be unique, any row can be drawn alone.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;

use super::options::GenerateOptions;
use super::splits::{Share, is_training};
use crate::context::Context;
use crate::ops::solve::Labeller;
use crate::ops::{Class, PositionMap, in_chunks};
use crate::puzzles::{
    BoardId, BoardKind, BulkPuzzle, CountRange, EdgeCase, EdgeCaseLimits, GaveUp, MoveLimit, Query,
    Request, Sampler, TextList,
};
use crate::runtime::{Error, ErrorKind, Event, Result, Runtime};

/// An empty list with room for `count` boards of a typical length.
pub(super) fn room_for_boards(count: u64) -> TextList {
    TextList::with_capacity(count as usize, count as usize * 32)
}

/// A corpus whose options have been checked, but of which no board has been drawn.
pub(crate) struct CorpusPlan {
    pub runtime: Runtime,
    /// The program whose command makes the corpus again.
    pub program: Arc<str>,
    pub options: GenerateOptions,
    pub puzzle: Arc<dyn BulkPuzzle>,
    pub sampler: Box<dyn Sampler>,
    /// Adds the columns that follow `board`.
    pub(super) labeller: Labeller,
    pub seed: u64,
    pub request: Request,
    /// The share of unsolvable boards among the drawn ones, over which they are spread evenly.
    pub(super) unsolvable: Share,
    /// The boards of the first rows. There may be more of them than rows.
    pub edge_cases: Vec<EdgeCase>,
    /// The corpus that this one extends, which is empty if there is none.
    pub earlier: EarlierCorpus,
    /// In their order. Without splits, one with no name has all the rows.
    pub splits: Vec<PlannedSplit>,
}

pub(crate) struct PlannedSplit {
    pub name: String,
    pub rows: Range<u64>,
    /// Its place in the one order of this corpus's splits and the earlier one's. 0 is kept for `train`.
    pub rank: u64,
}

impl PlannedSplit {
    pub fn len(&self) -> u64 {
        self.rows.end - self.rows.start
    }

    /// Those of `rows` that are its own.
    pub fn among(&self, rows: &Range<u64>) -> Range<u64> {
        rows.start.max(self.rows.start)..rows.end.min(self.rows.end)
    }
}

/// The corpus that a new one extends, with all that it extends in turn.
#[derive(Default)]
pub(crate) struct EarlierCorpus {
    /// The names of its splits, in order.
    pub names: Vec<String>,
    /// Its boards, with the rank of their split, in the order of those. No list is empty.
    pub(super) lists: Vec<(u64, TextList)>,
    /// The rank of each of its boards.
    pub(super) ranks: PositionMap,
    /// Whether it has boards that the sampler never draws, as some edge cases are.
    pub(super) has_undrawn_boards: bool,
}

/// The rank of the split of this name. New names follow the `earlier` ones, in the order of their
/// `place`.
fn rank_of(earlier: &[String], name: &str, place: usize) -> u64 {
    let known = earlier.iter().position(|known| known.eq_ignore_ascii_case(name));
    if is_training(name) { 0 } else { 1 + known.unwrap_or(earlier.len() + place) as u64 }
}

fn plan_splits(options: &GenerateOptions, earlier: &[String]) -> Vec<PlannedSplit> {
    let Some(splits) = &options.split else {
        return vec![PlannedSplit { name: String::new(), rows: 0..options.rows, rank: 0 }];
    };
    let (mut planned, mut start) = (Vec::new(), 0);
    for (name, size) in splits.names().zip(splits.sizes(options.rows)) {
        let rank = rank_of(earlier, name, planned.len());
        planned.push(PlannedSplit { name: name.into(), rows: start..start + size, rank });
        start += size;
    }
    planned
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
        let GenerateOptions { puzzle, tables, .. } = *options;
        let (knights, sizes) =
            (options.knights.as_ref().map(CountRange::from), options.size.as_ref());
        let (puzzle, sampler) =
            context.shared.sampler(puzzle, options.request(), knights, sizes, tables, &runtime)?;
        let other_sizes = options.size.is_none();
        let usual = EdgeCaseLimits { other_sizes, unsolvable: true, shared_squares: true };
        let (limits, solves) = (limits.unwrap_or(usual), !options.no_labels);
        let plan = Self {
            runtime,
            program: Arc::clone(&context.program),
            options: options.clone(),
            edge_cases: if options.edge_cases { sampler.edge_cases(limits) } else { Vec::new() },
            labeller: Labeller { puzzle: puzzle.clone(), options: options.labels(), solves },
            puzzle,
            sampler,
            // Short enough to type, and to pass through JSON unrounded.
            seed: options.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 24),
            request: options.request(),
            unsolvable: options.unsolvable.and_then(Share::from_fraction).unwrap_or(Share::NONE),
            earlier: EarlierCorpus::default(),
            splits: plan_splits(options, &[]),
        };
        plan.check_possible()?;
        if options.seed.is_none() {
            plan.runtime.emit(Event::Seed(plan.seed));
        }
        Ok(plan)
    }

    /// Makes this a plan for more rows of a corpus with these splits and boards, whose order counts.
    pub fn extend(&mut self, splits: Vec<(String, Vec<TextList>)>) -> Result<()> {
        let earlier = &mut self.earlier;
        for (name, lists) in splits {
            let rank = rank_of(&earlier.names, &name, 0);
            earlier.names.push(name);
            earlier.lists.extend(lists.into_iter().map(|boards| (rank, boards)));
        }
        earlier.lists.retain(|(_, boards)| boards.len() > 0);
        let rows = earlier.lists.iter().map(|(_, boards)| boards.len()).sum();
        earlier.ranks.reserve(&self.runtime, rows)?;
        for (rank, boards) in &earlier.lists {
            let are_drawn = in_chunks(&self.runtime, boards, |boards| {
                earlier.ranks.insert_all(&Class::of_boards(&*self.puzzle, boards), |_| *rank);
                Ok(boards.iter().all(|board| self.sampler.may_draw(board)))
            })?;
            earlier.has_undrawn_boards |= are_drawn.contains(&false);
        }

        if let Some(splits) = &mut self.options.split {
            splits.sort(|name| rank_of(&earlier.names, name, 0));
        }
        self.splits = plan_splits(&self.options, &earlier.names);
        self.edge_cases.retain(|case| {
            let class = Class::of_boards(&*self.puzzle, &[case.board.as_bytes()]);
            earlier.ranks.get_all(&class).all(|rank| rank.is_none())
        });
        Ok(())
    }

    /// Refuses what can be proved impossible.
    fn check_possible(&self) -> Result<()> {
        let mut kinds = Vec::new();
        if self.unsolvable < Share::ALL || self.request.near_misses {
            kinds.push(BoardKind::Moves(self.request.moves));
            // Among unique boards, deeper ones make up for shallow depths that have none.
            if !self.options.is_unique() {
                kinds.push(BoardKind::Moves(self.stratum(0)));
            }
            kinds.push(BoardKind::Moves(self.stratum(self.stratum_count() - 1)));
        }
        kinds.extend((self.unsolvable > Share::NONE).then_some(BoardKind::Unsolvable));
        for kind in kinds {
            if let Some(reason) = self.sampler.impossible(kind) {
                let error = Error::from_message(ErrorKind::Options, reason);
                return Err(error.at(format!("there are no {kind}")));
            }
        }
        Ok(())
    }

    /// How many rows make a good piece of work for one thread.
    pub fn chunk_rows(&self) -> u64 {
        if self.sampler.is_slow() { 64 } else { 2048 }
    }

    pub fn begin_stage(&self, name: &str, total: Option<u64>) {
        self.runtime.emit(Event::Stage { name, work: 0, rows: 0 });
        if let Some(total) = total {
            self.runtime.emit(Event::Total(total));
        }
    }

    /// `None` for an unsolvable board.
    pub(super) fn optima(&self, boards: &[&[u8]]) -> Result<Vec<Option<u32>>> {
        let solved = self.puzzle.solve(boards, Query::moves(MoveLimit::None))?;
        Ok(solved.outcomes.into_iter().map(|outcome| outcome?.moves()).collect())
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
        self.options.rows - self.splits[split].rows.end
    }

    /// The row of the first drawn board. Some edge cases may replace it and the next few.
    pub(super) fn first_drawn_row(&self) -> u64 {
        self.edge_cases.iter().filter(|case| !case.replaces_drawn_board).count() as u64
    }

    /// Whether the board that follows `drawn` others is unsolvable.
    #[inline]
    pub(super) fn is_unsolvable(&self, drawn: u64) -> bool {
        self.unsolvable > Share::NONE && self.unsolvable.of(drawn + 1) > self.unsolvable.of(drawn)
    }

    /// The optima of the solvable boards that take turns: each depth if balanced, or else all as one.
    pub(super) fn strata(&self) -> impl Iterator<Item = CountRange> {
        (0..self.stratum_count()).map(|turn| self.stratum(turn))
    }

    pub(super) fn stratum_count(&self) -> u64 {
        if self.request.balanced { self.request.moves.len() } else { 1 }
    }

    fn stratum(&self, turn: u64) -> CountRange {
        let depth = CountRange::exactly(self.request.moves.least + turn as u32);
        if self.request.balanced { depth } else { self.request.moves }
    }

    /// The id of the board that follows `drawn` others.
    #[inline]
    fn board_id(&self, drawn: u64) -> BoardId {
        let mut solvable = drawn;
        if self.unsolvable > Share::NONE {
            let unsolvable = self.unsolvable.of(drawn);
            if self.unsolvable.of(drawn + 1) > unsolvable {
                return BoardId { kind: BoardKind::Unsolvable, number: unsolvable };
            }
            solvable -= unsolvable;
        }
        let (turn, number) = match self.stratum_count() {
            1 => (0, solvable),
            strata => (solvable % strata, solvable / strata),
        };
        BoardId { kind: BoardKind::Moves(self.stratum(turn)), number }
    }

    /// The boards of `rows`, counted from 0.
    pub fn draw_rows(&self, rows: Range<u64>) -> Result<TextList> {
        let mut boards = room_for_boards(rows.end - rows.start);
        let after_edge_cases = (self.edge_cases.len() as u64).clamp(rows.start, rows.end);
        for row in rows.start..after_edge_cases {
            boards.push(self.edge_cases[row as usize].board.as_bytes());
        }
        let first_drawn = self.first_drawn_row();
        let ids = (after_edge_cases..rows.end).map(|row| self.board_id(row - first_drawn));
        self.draw_boards(&Vec::from_iter(ids), &mut boards).map(|()| boards)
    }

    pub(super) fn draw_boards(&self, ids: &[BoardId], boards: &mut TextList) -> Result<()> {
        let failure = self.sampler.drawer().draw_all(self.seed, ids, boards)?;
        let Some(GaveUp { kind, optima }) = failure else { return Ok(()) };
        let draws = self.fruitless_draws(kind, optima);
        let cause = format!("gave up on {kind} after {draws}: they are too rare or do not exist");
        let cure = format!("change {} to make them likelier", self.sampler.narrowing_options());
        Err(Error::options(cause).with_cure(cure))
    }

    /// Says how many draws it takes to give up on a kind of board, and which `optima` they had.
    pub(super) fn fruitless_draws(&self, kind: BoardKind, optima: Option<CountRange>) -> String {
        let draws = format!("{} fruitless draws", self.sampler.patience(kind));
        let Some(CountRange { least, most }) = optima else { return draws };
        if least == most {
            return format!("{draws}, whose optimum was always {least}");
        }
        format!("{draws}, whose optima ran from {least} to {most}")
    }
}
