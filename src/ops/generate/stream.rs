//! The endless series of draws of one kind of board, less those whose class has been drawn before.
//!
//! All threads draw at once, and each class keeps the least number that it was drawn under. That
//! tells the first of equal boards whatever the threads do.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::{CorpusPlan, TYPICAL_BOARD_BYTES};
use crate::ops::positions::{Class, PositionMap};
use crate::ops::resources::ensure_memory;
use crate::puzzles::interface::TextList;
use crate::puzzles::interface::sampler::{BoardId, BoardKind, CountRange, Drawn, Random};
use crate::runtime::{Event, Result};

/// A repeat costs about as much time as this many draws.
const DRAWS_PER_REPEAT: u64 = 16;
/// A batch is cut into this many pieces for the threads.
const PIECES: u64 = 128;
/// A batch's boards take at most about this much memory.
const BATCH_BYTES: u64 = 16 << 20;
/// The first batch is small, since nothing is known yet of the length of a board.
const FIRST_BATCH: u64 = 1024;
/// What is kept of a board besides its text and its class: where it ends, and its row in groups.
pub(super) const BYTES_BESIDE_TEXT: u64 = 12;

/// Some of the boards of a list that several groups share.
#[derive(Clone, Default)]
pub(super) struct Group {
    texts: Arc<TextList>,
    rows: Vec<u16>,
}

impl Group {
    pub fn len(&self) -> u64 {
        self.rows.len() as u64
    }

    /// Its boards from the one of this index on.
    pub fn boards_from(&self, index: usize) -> impl Iterator<Item = &[u8]> {
        self.rows[index..].iter().map(|&row| self.texts.get(row.into()))
    }

    pub fn boards(&self) -> Vec<&[u8]> {
        self.boards_from(0).collect()
    }

    /// The boards of these indices.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let rows = indices.into_iter().map(|index| self.rows[index]).collect();
        Self { texts: Arc::clone(&self.texts), rows }
    }

    /// Keeps the first `count` boards, and returns the others.
    pub fn split_off(&mut self, count: u64) -> Self {
        Self { texts: Arc::clone(&self.texts), rows: self.rows.split_off(count as usize) }
    }
}

pub(super) fn count_boards<'a>(groups: impl IntoIterator<Item = &'a Group>) -> u64 {
    groups.into_iter().map(Group::len).sum()
}

/// The new boards among some consecutive draws.
pub(super) struct Piece {
    /// The boards of each split.
    pub splits: Vec<Group>,
    pub draws: u64,
}

pub(super) struct Stream {
    /// `None` for the edge cases.
    pub kind: Option<BoardKind>,
    pub pieces: Vec<Piece>,
    /// How many boards have been drawn, and how many of them were new to the stream.
    pub drawn: u64,
    pub distinct: u64,
    /// How many classes there are to draw, where that is known.
    pub classes: Option<u64>,
    pub has_run_out: bool,
    /// The optima of the draws, if the sampler itself gave up.
    pub optima_reached: Option<CountRange>,
    /// The cost of the repeats since the last new board, in draws.
    fruitless: u64,
    /// The mean length of the boards of the last batch.
    board_bytes: u64,
}

/// Consecutive draws, before the repeats among them are known.
#[derive(Default)]
struct Draws {
    first_number: u64,
    boards: TextList,
    canonical: TextList,
    classes: Vec<Class>,
    /// Whether each one is the first of its class, as far as is known.
    are_first: Vec<bool>,
    /// The numbers of later draws that took their classes for new, before these were added.
    displaced: Vec<u64>,
    /// How many draws each board took.
    costs: Vec<u64>,
    /// If the sampler gave up after these boards, the optima that it reached.
    failure: Option<Option<CountRange>>,
}

/// What is left of [`Draws`].
struct Sifted {
    piece: Piece,
    /// How many classes were drawn for the first time, including those of the earlier corpus.
    distinct: u64,
    /// The cost of the repeats before the first of those, and after the last.
    leading_cost: u64,
    trailing_cost: u64,
}

impl Stream {
    fn empty(kind: Option<BoardKind>, classes: Option<u64>) -> Self {
        Self {
            kind,
            pieces: Vec::new(),
            drawn: 0,
            distinct: 0,
            classes,
            has_run_out: classes == Some(0),
            optima_reached: None,
            fruitless: 0,
            board_bytes: 0,
        }
    }

    /// `taken` has the optimum of each board that is in the corpus without being drawn.
    pub fn new(plan: &CorpusPlan, kind: BoardKind, taken: &[Option<u32>]) -> Self {
        let is_impossible = plan.sampler.impossible(kind).is_some();
        let classes = if is_impossible { Some(0) } else { plan.sampler.classes(kind) };
        let taken = taken.iter().filter(|&&optimum| kind.matches(optimum)).count() as u64;
        Self::empty(Some(kind), classes.map(|classes| classes.saturating_sub(taken)))
    }

    /// A stream of just these boards, which no other stream will then give.
    pub fn of_edge_cases(plan: &CorpusPlan, boards: TextList, seen: &PositionMap) -> Self {
        let mut draws = Draws { costs: vec![0; boards.len()], boards, ..Draws::default() };
        draws.classify(plan);
        seen.insert_all(&draws.classes, |_| 0);
        let piece = draws.keep(plan, &Vec::from_iter(0..draws.boards.len()));
        Self { pieces: vec![piece], ..Self::empty(None, Some(0)) }
    }

    /// Draws up to `count` more boards. `seen` has the classes of all streams.
    pub fn draw(&mut self, plan: &CorpusPlan, seen: &mut PositionMap, count: u64) -> Result<()> {
        let kind = self.kind.expect("the edge cases have run out from the start");
        let largest = BATCH_BYTES.checked_div(self.board_bytes).unwrap_or(FIRST_BATCH);
        let count = count.clamp(1, largest.clamp(1, PIECES * plan.chunk_rows()));
        let rows_to_come = plan.options.rows.saturating_sub(seen.len() as u64).max(4 * count);
        ensure_memory(rows_to_come * (self.board_bytes + BYTES_BESIDE_TEXT))?;
        seen.reserve(&plan.runtime, count as usize)?;

        let (numbers, seen) = (self.drawn..self.drawn + count, &*seen);
        let (patience, length) = (plan.sampler.patience(kind), count.div_ceil(PIECES));
        // Giving up takes a second each time, so the boards after a failure are not tried.
        let first_failure = AtomicU64::new(u64::MAX);
        let draw_piece = |start: u64| {
            let numbers = start..numbers.end.min(start + length);
            let mut draws = Draws::new(plan, kind, numbers, &first_failure)?;
            draws.classify(plan);
            draws.add_to(seen);
            let new = draws.are_first.iter().filter(|&&is_first| is_first).count();
            plan.runtime.emit(Event::Advance { work: new as u64, rows: 0 });
            Ok(draws)
        };
        let starts: Vec<_> = numbers.clone().step_by(length as usize).collect();
        let (bytes, pieces): (Vec<_>, Vec<_>) = plan.runtime.pool.install(|| {
            let drawn: Vec<_> = starts.into_par_iter().map(draw_piece).collect::<Result<_>>()?;
            let mut displaced =
                Vec::from_iter(drawn.iter().flat_map(|draws| draws.displaced.iter().copied()));
            displaced.par_sort_unstable();
            let sift = |mut draws: Draws| {
                draws.give_way(&displaced);
                let bytes = draws.boards.as_parts().0.len() as u64;
                (bytes, (draws.sift(plan, patience), draws.failure))
            };
            Ok(drawn.into_par_iter().map(sift).unzip())
        })?;
        self.board_bytes = bytes.iter().sum::<u64>().div_ceil(count);

        for (sifted, failure) in pieces {
            self.drawn += sifted.piece.draws;
            self.fruitless = self.fruitless.saturating_add(sifted.leading_cost);
            if self.fruitless < patience {
                if sifted.distinct > 0 {
                    self.fruitless = sifted.trailing_cost;
                }
                self.distinct += sifted.distinct;
                self.pieces.push(sifted.piece);
            }
            if self.fruitless < patience {
                self.optima_reached = failure.flatten();
            }
            self.has_run_out = self.fruitless >= patience
                || failure.is_some()
                || self.is_used_up()
                || self.drawn > PositionMap::MAX_VALUE / 2;
            if self.has_run_out {
                break;
            }
        }
        Ok(())
    }

    /// Whether it is known to have given every class.
    pub fn is_used_up(&self) -> bool {
        self.classes.is_some_and(|classes| self.distinct >= classes)
    }
}

impl Draws {
    /// The boards of these numbers, at least up to the first that the sampler gives up on.
    fn new(
        plan: &CorpusPlan,
        kind: BoardKind,
        numbers: Range<u64>,
        first_failure: &AtomicU64,
    ) -> Result<Self> {
        plan.runtime.check_cancelled()?;
        let mut drawer = plan.sampler.drawer();
        let count = (numbers.end - numbers.start) as usize;
        let mut draws = Self {
            first_number: numbers.start,
            boards: TextList::with_capacity(count, count * TYPICAL_BOARD_BYTES),
            costs: Vec::with_capacity(count),
            ..Self::default()
        };
        if plan.sampler.patience(kind) == u64::MAX {
            // The draws need not be counted, so the sampler may work on many boards at once.
            let ids: Vec<_> = numbers.map(|number| BoardId { kind, number }).collect();
            drawer.draw_all(plan.seed, &ids, &mut draws.boards)?;
            draws.costs.resize(ids.len(), 1);
            return Ok(draws);
        }
        for number in numbers.take_while(|&number| number <= first_failure.load(Relaxed)) {
            let random = &mut Random::new(plan.seed, kind, number);
            match draws.boards.push_with(|out| drawer.draw(kind, random, out))? {
                Drawn::After(cost) => draws.costs.push(cost),
                Drawn::GaveUp(failure) => {
                    first_failure.fetch_min(number, Relaxed);
                    draws.failure = Some(failure.optima);
                }
            }
        }
        Ok(draws)
    }

    fn classify(&mut self, plan: &CorpusPlan) {
        self.canonical = TextList::with_capacity(self.costs.len(), self.boards.as_parts().0.len());
        for board in self.boards.iter().take(self.costs.len()) {
            self.canonical.push_with(|out| plan.puzzle.write_canonical(board, out));
        }
        self.classes = self.canonical.iter().map(Class::new).collect();
    }

    fn add_to(&mut self, seen: &PositionMap) {
        // The table counts from 1, since the edge cases have 0.
        let first = self.first_number + 1;
        let before = seen.insert_all(&self.classes, |index| first + index as u64);
        let later = |(own, before): (u64, &Option<u64>)| before.filter(|&before| before > own);
        self.displaced.extend((first..).zip(&before).filter_map(later).map(|number| number - 1));
        let is_first = |(own, before): (u64, &Option<u64>)| before.unwrap_or(u64::MAX) > own;
        self.are_first.extend((first..).zip(&before).map(is_first));
    }

    /// Takes in the numbers that all the draws of the batch have `displaced`, in order.
    fn give_way(&mut self, displaced: &[u64]) {
        let from_first =
            &displaced[displaced.partition_point(|&number| number < self.first_number)..];
        for number in from_first {
            let Some(is_first) = self.are_first.get_mut((number - self.first_number) as usize)
            else {
                break;
            };
            *is_first = false;
        }
    }

    /// Drops the repeats and the boards of the earlier corpus, and stops where patience ends.
    fn sift(&self, plan: &CorpusPlan, patience: u64) -> Sifted {
        let mut kept = Vec::with_capacity(self.classes.len());
        let (mut distinct, mut leading_cost, mut cost) = (0, None, 0u64);
        let mut earlier = plan.earlier.boards.get_all(&self.classes);
        for (index, &is_first) in self.are_first.iter().enumerate() {
            let is_old = !plan.earlier.boards.is_empty() && earlier.next().flatten().is_some();
            if !is_first {
                cost = cost.saturating_add(self.costs[index] + DRAWS_PER_REPEAT);
                if cost >= patience {
                    break;
                }
                continue;
            }
            // Under the earlier corpus's seed all its boards come first, so they are not fruitless.
            leading_cost.get_or_insert(cost);
            (distinct, cost) = (distinct + 1, 0);
            if !is_old {
                kept.push(index);
            }
        }
        let (piece, leading_cost) = (self.keep(plan, &kept), leading_cost.unwrap_or(cost));
        Sifted { piece, distinct, leading_cost, trailing_cost: cost }
    }

    /// Copies the boards of these indices, unless they are of a split that gets no rows.
    fn keep(&self, plan: &CorpusPlan, indices: &[usize]) -> Piece {
        let mut rows = vec![Vec::new(); plan.split_count()];
        let bytes = indices.iter().map(|&index| self.boards.get(index).len()).sum();
        let mut texts = TextList::with_capacity(indices.len(), bytes);
        for &index in indices {
            if let Some(rows) = rows.get_mut(plan.split_of(self.canonical.get(index))) {
                rows.push(u16::try_from(texts.len()).expect("a piece is short"));
                texts.push(self.boards.get(index));
            }
        }
        let texts = Arc::new(texts);
        let group = |rows| Group { texts: Arc::clone(&texts), rows };
        Piece { splits: rows.into_iter().map(group).collect(), draws: self.classes.len() as u64 }
    }
}
