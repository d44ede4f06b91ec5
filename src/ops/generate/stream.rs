//! The endless series of draws of one kind of board, less those whose class has been drawn before.
//!
//! All threads draw at once, and each class keeps the least number that it was drawn under. That
//! tells the first of equal boards whatever the threads do.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::plan::{CorpusPlan, room_for_boards};
use crate::ops::{Class, PositionMap, canonical_forms, ensure_memory, in_parallel};
use crate::puzzles::{BoardId, BoardKind, Drawn, GaveUp, Random, TextList};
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
#[derive(Clone)]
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

    /// The boards whose indices pass the test, and the others.
    pub fn partition(&self, mut passes: impl FnMut(usize) -> bool) -> (Self, Self) {
        let (mut passed, mut others) = (Vec::with_capacity(self.rows.len()), Vec::new());
        for (index, &row) in self.rows.iter().enumerate() {
            if passes(index) { passed.push(row) } else { others.push(row) }
        }
        (self.with_rows(passed), self.with_rows(others))
    }

    /// Keeps the first `count` boards, and returns the others.
    pub fn split_off(&mut self, count: u64) -> Self {
        let rows = self.rows.split_off(count as usize);
        self.with_rows(rows)
    }

    fn with_rows(&self, rows: Vec<u16>) -> Self {
        Self { texts: Arc::clone(&self.texts), rows }
    }
}

/// The new boards among some consecutive draws.
#[derive(Default)]
pub(super) struct Piece {
    /// The boards of each split.
    pub splits: Vec<Group>,
    pub draws: u64,
    /// How many classes were drawn for the first time, including those of the earlier corpus.
    distinct: u64,
    /// The cost of the repeats before the first of those, and after the last.
    leading_cost: u64,
    trailing_cost: u64,
    failure: Option<GaveUp>,
}

#[derive(Default)]
pub(super) struct Stream {
    /// `None` for the edge cases.
    kind: Option<BoardKind>,
    pub pieces: Vec<Piece>,
    /// How many boards have been drawn, and how many of them were new to the stream.
    pub drawn: u64,
    pub distinct: u64,
    /// How many classes there are to draw. Where that is not known, there is no bound.
    pub classes: u64,
    has_run_out: bool,
    /// If it was the sampler that gave up.
    pub failure: Option<GaveUp>,
    /// The cost of the repeats since the last new board, in draws.
    fruitless: u64,
    /// The mean length of the boards of the last batch.
    board_bytes: u64,
}

impl Stream {
    /// `taken` has the optimum of each board that is in the corpus without being drawn.
    pub fn new(plan: &CorpusPlan, kind: BoardKind, taken: &[Option<u32>]) -> Self {
        let is_impossible = plan.sampler.impossible(kind).is_some();
        let classes = if is_impossible { Some(0) } else { plan.sampler.classes(kind) };
        let taken = taken.iter().filter(|&&optimum| kind.matches(optimum)).count() as u64;
        let classes = classes.map_or(u64::MAX, |classes| classes.saturating_sub(taken));
        Self { kind: Some(kind), classes, has_run_out: classes == 0, ..Self::default() }
    }

    /// A stream of just these boards, which no other stream will then give.
    pub fn of_edge_cases(plan: &CorpusPlan, boards: TextList, seen: &PositionMap) -> Self {
        let mut draws = Draws { costs: vec![0; boards.len()], boards, ..Draws::default() };
        draws.classify(plan);
        seen.insert_all(&draws.classes, |_| 0);
        let piece = draws.keep(plan, &Vec::from_iter(0..draws.boards.len()));
        Self { pieces: vec![piece], ..Self::default() }
    }

    /// Draws up to `count` more boards, unless it has run out. `seen` has the classes of all streams.
    pub fn draw(&mut self, plan: &CorpusPlan, seen: &mut PositionMap, count: u64) -> Result<()> {
        let (Some(kind), false) = (self.kind, self.has_run_out) else { return Ok(()) };
        let largest = BATCH_BYTES.checked_div(self.board_bytes).unwrap_or(FIRST_BATCH);
        let count = count.clamp(1, largest.clamp(1, PIECES * plan.chunk_rows()));
        let rows_to_come = plan.options.rows.saturating_sub(seen.len() as u64).max(4 * count);
        ensure_memory(rows_to_come * (self.board_bytes + BYTES_BESIDE_TEXT))?;
        seen.reserve(&plan.runtime, count as usize)?;

        let (first, length) = (self.drawn, count.div_ceil(PIECES));
        let are_repeats = Vec::from_iter((0..count).map(|_| AtomicBool::new(false)));
        // Giving up takes a second each time, so the boards after a failure are not tried.
        let first_failure = AtomicU64::new(u64::MAX);
        let batch = in_parallel(&plan.runtime, (0..count).step_by(length as usize), |offset| {
            let numbers = first + offset..first + count.min(offset + length);
            let mut draws = Draws::new(plan, kind, numbers, &first_failure)?;
            draws.classify(plan);
            // The table counts from 1, since the edge cases have 0.
            let number = |index: usize| first + offset + index as u64 + 1;
            let others = seen.insert_all(&draws.classes, number);
            // Of two draws of one class, the later is the repeat, whichever was added first.
            for (index, other) in others.iter().enumerate() {
                let later = other.map(|other| other.max(number(index)) - first - 1);
                if let Some(is_repeat) = later.and_then(|later| are_repeats.get(later as usize)) {
                    is_repeat.store(true, Relaxed);
                }
            }
            let new = others.iter().filter(|other| other.is_none()).count();
            plan.runtime.emit(Event::Advance { work: new as u64, rows: 0 });
            Ok(draws)
        })?;
        let bytes: usize = batch.iter().map(|draws| draws.boards.as_parts().0.len()).sum();
        self.board_bytes = (bytes as u64).div_ceil(count);

        let patience = plan.sampler.patience(kind);
        let batch = batch.into_iter().zip(are_repeats.chunks(length as usize));
        let sift = |(draws, are_repeats): (Draws, _)| Ok(draws.sift(plan, are_repeats, patience));
        for piece in in_parallel(&plan.runtime, batch, sift)? {
            self.append(piece, patience);
            if self.has_run_out {
                break;
            }
        }
        Ok(())
    }

    fn append(&mut self, piece: Piece, patience: u64) {
        self.drawn += piece.draws;
        self.fruitless = self.fruitless.saturating_add(piece.leading_cost);
        if self.fruitless < patience {
            if piece.distinct > 0 {
                self.fruitless = piece.trailing_cost;
            }
            if self.fruitless < patience {
                self.failure = piece.failure;
            }
            self.distinct += piece.distinct;
            self.pieces.push(piece);
        }
        self.has_run_out = self.fruitless >= patience
            || self.failure.is_some()
            || self.is_used_up()
            || self.drawn > PositionMap::MAX_VALUE / 2;
    }

    /// Whether it is known to have given every class.
    pub fn is_used_up(&self) -> bool {
        self.distinct >= self.classes
    }
}

/// Consecutive draws, before the repeats among them are known.
#[derive(Default)]
struct Draws {
    boards: TextList,
    /// How many draws each board took.
    costs: Vec<u64>,
    canonical: TextList,
    classes: Vec<Class>,
    /// If the sampler gave up after these boards.
    failure: Option<GaveUp>,
}

impl Draws {
    /// The boards of these numbers, at least up to the first that the sampler gives up on.
    fn new(
        plan: &CorpusPlan,
        kind: BoardKind,
        numbers: Range<u64>,
        first_failure: &AtomicU64,
    ) -> Result<Self> {
        let (mut drawer, count) = (plan.sampler.drawer(), numbers.end - numbers.start);
        let (boards, costs) = (room_for_boards(count), Vec::with_capacity(count as usize));
        let mut draws = Self { boards, costs, ..Self::default() };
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
                    draws.failure = Some(failure);
                }
            }
        }
        Ok(draws)
    }

    fn classify(&mut self, plan: &CorpusPlan) {
        // A board that the sampler gave up on has no cost, and gets no class.
        let boards = &self.boards.to_slices()[..self.costs.len()];
        self.canonical = canonical_forms(&*plan.puzzle, boards);
        self.classes = self.canonical.iter().map(Class::new).collect();
    }

    /// Drops the repeats and the boards of the earlier corpus, and stops where patience ends.
    fn sift(&self, plan: &CorpusPlan, are_repeats: &[AtomicBool], patience: u64) -> Piece {
        let mut kept = Vec::with_capacity(self.classes.len());
        let (mut distinct, mut leading_cost, mut cost) = (0, None, 0u64);
        let mut earlier = plan.earlier.ranks.get_all(&self.classes);
        for (index, own_cost) in self.costs.iter().enumerate() {
            let is_old = !plan.earlier.ranks.is_empty() && earlier.next().flatten().is_some();
            if are_repeats[index].load(Relaxed) {
                cost = cost.saturating_add(own_cost + DRAWS_PER_REPEAT);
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
        let (leading_cost, failure) = (leading_cost.unwrap_or(cost), self.failure);
        Piece { distinct, leading_cost, trailing_cost: cost, failure, ..self.keep(plan, &kept) }
    }

    /// Copies the boards of these indices, unless they are of a split that gets no rows.
    fn keep(&self, plan: &CorpusPlan, indices: &[usize]) -> Piece {
        let mut rows = vec![Vec::new(); plan.splits.len()];
        let bytes = indices.iter().map(|&index| self.boards.get(index).len()).sum();
        let mut texts = TextList::with_capacity(indices.len(), bytes);
        for &index in indices {
            if let Some(rows) = rows.get_mut(plan.split_of(self.canonical.get(index))) {
                rows.push(u16::try_from(texts.len()).expect("a piece is short"));
                texts.push(self.boards.get(index));
            }
        }
        let texts = Arc::new(texts);
        let splits = rows.into_iter().map(|rows| Group { texts: texts.clone(), rows }).collect();
        Piece { splits, draws: self.classes.len() as u64, ..Piece::default() }
    }
}
