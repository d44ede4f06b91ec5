//! Sets of positions up to symmetry, and the walk along solutions that fills them.
//!
//! `generate` and `steps` keep many millions of positions, and all threads add to them at once.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use rayon::prelude::*;

use super::{ensure_memory, in_parallel};
use crate::platform::memory::{AtomicWords, prefetch};
use crate::puzzles::{Answers, BulkPuzzle, Outcome, Sampler, TextList};
use crate::runtime::{Error, Result, Runtime};

/// A slot's second word has the rest of the class above this many bits of value.
const VALUE_BITS: u32 = 40;
/// How many look-ups are started before the first one is read.
const LOOK_AHEAD: usize = 16;

/// A position up to symmetry: 86 bits of the hash of its canonical spelling.
///
/// Among a billion positions, two share them at odds below 10^-8. That would leave one out, and
/// never let one through twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    /// Neither is 0, which marks an empty slot.
    high: u64,
    low: u64,
}

impl Class {
    #[inline]
    pub fn new(canonical: &[u8]) -> Self {
        let hash = twox_hash::XxHash3_128::oneshot(canonical);
        Self { high: (hash >> 64) as u64 | 1, low: hash as u64 >> VALUE_BITS | 1 }
    }

    pub fn of_boards(puzzle: &dyn BulkPuzzle, boards: &[&[u8]]) -> Vec<Self> {
        canonical_forms(puzzle, boards).iter().map(Self::new).collect()
    }
}

/// The spelling that each board shares with its symmetric twins.
pub fn canonical_forms(puzzle: &dyn BulkPuzzle, boards: &[&[u8]]) -> TextList {
    let bytes = boards.iter().map(|board| board.len()).sum();
    let mut forms = TextList::with_capacity(boards.len(), bytes);
    boards.iter().for_each(|board| forms.push_with(|out| puzzle.write_canonical(board, out)));
    forms
}

/// A number for each of some classes, in a table with linear probing and no locks.
///
/// Where threads add the same class, it keeps the least of their numbers. The result therefore does
/// not depend on which thread came first.
#[derive(Default)]
pub struct PositionMap {
    words: AtomicWords,
    len: AtomicUsize,
}

type Slot = [AtomicU64; 2];

impl PositionMap {
    pub const MAX_VALUE: u64 = (1 << VALUE_BITS) - 1;

    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn slots(&self) -> &[Slot] {
        self.words.as_chunks().0
    }

    /// Makes room for `more` classes, or fails if the memory does not hold them.
    pub fn reserve(&mut self, runtime: &Runtime, more: usize) -> Result<()> {
        // At most 7 in 10 slots are full.
        let (needed, present) = ((self.len() + more).div_ceil(7) * 10, self.slots().len());
        if needed <= present {
            return Ok(());
        }
        let slots = needed.max(present + present / 2).max(256);
        ensure_memory((slots * size_of::<Slot>()) as u64)?;
        let words = AtomicWords::zeroed(2 * slots)
            .map_err(|error| Error::io("cannot allocate a table of positions", error))?;
        let grown = Self { words, len: self.len().into() };
        if !self.is_empty() {
            runtime.pool.install(|| {
                self.entries().for_each(|(class, value)| _ = grown.insert(class, value));
                Ok(())
            })?;
        }
        *self = grown;
        Ok(())
    }

    /// Adds `classes`, for which room must have been reserved. `value` is given each one's index, and
    /// a class that is there already keeps the smaller number. Returns the numbers that they had.
    pub fn insert_all(&self, classes: &[Class], value: impl Fn(usize) -> u64) -> Vec<Option<u64>> {
        let insert = |(index, class)| self.insert(class, value(index));
        let before: Vec<_> = self.prefetched(classes).enumerate().map(insert).collect();
        self.len.fetch_add(before.iter().filter(|number| number.is_none()).count(), Relaxed);
        before
    }

    /// Adds all `chunks` of classes with one number, on all threads.
    pub fn extend(&mut self, runtime: &Runtime, chunks: &[Vec<Class>], value: u64) -> Result<()> {
        self.reserve(runtime, chunks.iter().map(Vec::len).sum())?;
        let add = |classes: &Vec<Class>| Ok(self.insert_all(classes, |_| value).len());
        in_parallel(runtime, chunks, add).map(drop)
    }

    /// The number of each of `classes` that is there.
    pub fn get_all(&self, classes: &[Class]) -> impl Iterator<Item = Option<u64>> {
        let value = |word: &AtomicU64| word.load(Relaxed) & Self::MAX_VALUE;
        self.prefetched(classes).map(move |class| self.find(class).map(value))
    }

    /// Changes the number of each of `classes` that is there, and returns the numbers they had.
    pub fn update_all(&self, classes: &[Class], change: impl Fn(u64) -> u64) -> Vec<Option<u64>> {
        let update = |class| Some(update(self.find(class)?, &change));
        self.prefetched(classes).map(update).collect()
    }

    /// Every class with its number, in no fixed order.
    pub fn entries(&self) -> impl ParallelIterator<Item = (Class, u64)> {
        self.slots().par_iter().with_min_len(1 << 14).filter_map(|[high, rest]| {
            let (high, rest) = (high.load(Relaxed), rest.load(Relaxed));
            (high != 0).then_some((Class { high, low: rest >> VALUE_BITS }, rest & Self::MAX_VALUE))
        })
    }

    /// Sets every number to 0.
    pub fn clear_values(&self, runtime: &Runtime) -> Result<()> {
        runtime.pool.install(|| {
            let slots = self.slots().par_iter().with_min_len(1 << 14);
            slots.for_each(|[_, rest]| _ = update(rest, |_| 0));
            Ok(())
        })
    }

    /// The table is far larger than the cache, so each slot is asked for well before its turn.
    fn prefetched(&self, classes: &[Class]) -> impl Iterator<Item = Class> {
        let ask = |class: &Class| self.slots().get(self.home(*class)).map(prefetch);
        classes.iter().take(LOOK_AHEAD).for_each(|class| _ = ask(class));
        classes.iter().enumerate().map(move |(index, &class)| {
            classes.get(index + LOOK_AHEAD).and_then(ask);
            class
        })
    }

    #[inline]
    fn home(&self, class: Class) -> usize {
        ((u128::from(class.high) * self.slots().len() as u128) >> 64) as usize
    }

    #[inline]
    fn probe(&self, class: Class) -> impl Iterator<Item = &Slot> {
        let (before, from_home) = self.slots().split_at(self.home(class));
        from_home.iter().chain(before)
    }

    /// The second word of the class's slot.
    #[inline]
    fn find(&self, class: Class) -> Option<&AtomicU64> {
        for [high, rest] in self.probe(class) {
            let high = high.load(Relaxed);
            if high == 0 {
                break;
            }
            if high == class.high && rest.load(Relaxed) >> VALUE_BITS == class.low {
                return Some(rest);
            }
        }
        None
    }

    /// Each word of a slot goes to the first thread that claims it. Returns the number it had.
    #[inline]
    fn insert(&self, class: Class, value: u64) -> Option<u64> {
        // What another thread has put there, if anything.
        let claim = |word: &AtomicU64, own| match word.load(Relaxed) {
            0 => word.compare_exchange(0, own, Relaxed, Relaxed).err(),
            other => Some(other),
        };
        for [high, rest] in self.probe(class) {
            if claim(high, class.high).is_some_and(|other| other != class.high) {
                continue;
            }
            let other = claim(rest, class.low << VALUE_BITS | value)?;
            if other >> VALUE_BITS == class.low {
                return Some(update(rest, |old| old.min(value)));
            }
        }
        unreachable!("room was reserved");
    }
}

/// Changes the number in a slot's second word, and returns what it was. It writes only if that makes
/// a difference: all solutions end alike, and the threads would contend for those slots.
#[inline]
fn update(word: &AtomicU64, change: impl Fn(u64) -> u64) -> u64 {
    let changed = |old: u64| {
        let new = old & !PositionMap::MAX_VALUE | change(old & PositionMap::MAX_VALUE);
        (new != old).then_some(new)
    };
    let (Ok(old) | Err(old)) = word.fetch_update(Relaxed, Relaxed, changed);
    old & PositionMap::MAX_VALUE
}

/// Which positions of a solution are visited.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    /// Those after the first that could be boards of a corpus, edge cases included.
    Boards(&'a dyn Sampler),
    /// Those after the first that the sampler may draw.
    DrawnBoards(&'a dyn Sampler),
}

/// Calls `visit` with the row and the canonical spelling of each position along the solutions of
/// `boards`, which have been `solved`.
pub fn walk(
    puzzle: &dyn BulkPuzzle,
    scope: Scope<'_>,
    boards: &[&[u8]],
    solved: &Answers,
    mut visit: impl FnMut(usize, &[u8]),
) {
    let mut canonical = Vec::new();
    for (row, (board, solution)) in boards.iter().zip(solved.solutions.iter()).enumerate() {
        let Some(Outcome::Solved(_)) = solved.outcomes[row] else { continue };
        let (solution, mut skips_next) = match scope {
            Scope::All => (solution, false),
            Scope::Boards(sampler) | Scope::DrawnBoards(sampler) => {
                (sampler.moves_among_boards(solution), true)
            }
        };
        let puzzle = puzzle.for_board(board);
        puzzle.follow(board, solution, &mut |position| {
            let is_skipped = std::mem::take(&mut skips_next)
                || matches!(scope, Scope::DrawnBoards(sampler) if !sampler.may_draw(position));
            if !is_skipped {
                canonical.clear();
                puzzle.write_canonical(position, &mut canonical);
                visit(row, &canonical);
            }
        });
    }
}

/// The class of every position along the solutions, in order.
pub fn classes_along(puzzle: &dyn BulkPuzzle, boards: &[&[u8]], solved: &Answers) -> Vec<Class> {
    let mut classes = Vec::new();
    walk(puzzle, Scope::All, boards, solved, |_, canonical| classes.push(Class::new(canonical)));
    classes
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_map_that_grows_on_many_threads_keeps_the_least_number_of_each_class() {
        let (runtime, mut rng) = (Runtime::default(), fastrand::Rng::with_seed(1));
        let (mut map, mut expected) = (PositionMap::default(), BTreeMap::new());
        // Many share their first word, and the last ones wrap around the end of the table.
        let class = |rng: &mut fastrand::Rng| Class {
            high: u64::MAX - (rng.u64(..4000) << 52),
            low: rng.u64(1..4),
        };
        for _ in 0..20 {
            let value = rng.u64(..=PositionMap::MAX_VALUE);
            let chunks: Vec<Vec<_>> =
                (0..8).map(|_| (0..50).map(|_| class(&mut rng)).collect()).collect();
            map.extend(&runtime, &chunks, value).unwrap();
            for &class in chunks.iter().flatten() {
                let least = expected.entry(class).or_insert(value);
                *least = value.min(*least);
            }
        }
        assert_eq!(map.len(), expected.len());
        assert_eq!(map.entries().collect::<BTreeMap<_, _>>(), expected);
        let asked: Vec<_> = (0..1000).map(|_| class(&mut rng)).collect();
        let values: Vec<_> = asked.iter().map(|class| expected.get(class).copied()).collect();
        assert_eq!(map.update_all(&asked, |value| value), values);
        map.clear_values(&runtime).unwrap();
        assert!(map.get_all(&asked).eq(values.iter().map(|value| value.map(|_| 0))));
        assert!(PositionMap::default().get_all(&asked).all(|value| value.is_none()));
    }
}
