//! What `generate` asks of a puzzle, and the random numbers that it hands over.
//!
//! The boards that a seed generates are promised for good. So neither [`Random`] nor the way that a
//! sampler spends its numbers may change.

use std::fmt;
use std::ops::RangeInclusive;

use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::RngCore;

use crate::puzzles::{NO_LIMIT, TextList};
use crate::runtime::{Message, Result};

/// A range of counts, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CountRange {
    pub least: u32,
    pub most: u32,
}

impl CountRange {
    pub const ANY: Self = Self { least: 0, most: NO_LIMIT };

    pub fn exactly(count: u32) -> Self {
        Self { least: count, most: count }
    }

    pub fn contains(self, count: u32) -> bool {
        (self.least..=self.most).contains(&count)
    }

    pub fn len(self) -> u64 {
        u64::from(self.most - self.least) + 1
    }

    /// The smallest range that holds both.
    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }
}

impl From<&RangeInclusive<u32>> for CountRange {
    fn from(range: &RangeInclusive<u32>) -> Self {
        Self { least: *range.start(), most: *range.end() }
    }
}

impl fmt::Display for CountRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ANY => write!(f, "any"),
            Self { least, most } if least == most => write!(f, "{least}"),
            Self { least, most } => write!(f, "{least}..{most}"),
        }
    }
}

/// A kind of board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoardKind {
    /// Solvable, with an optimum in this range.
    Moves(CountRange),
    Unsolvable,
}

impl BoardKind {
    /// Whether a board of this optimum is of the kind. `None` is an unsolvable board.
    #[inline]
    pub fn matches(self, optimum: Option<u32>) -> bool {
        match self {
            Self::Moves(moves) => optimum.is_some_and(|optimum| moves.contains(optimum)),
            Self::Unsolvable => optimum.is_none(),
        }
    }

    /// Why there is no such board, if it would need more than the `greatest` optimum of all.
    pub fn beyond(self, greatest: u32) -> Option<Message> {
        let Self::Moves(moves) = self else { return None };
        let cause = || Message::new(format!("no board needs more than {greatest} moves"));
        (moves.least > greatest).then(|| cause().with_cure("lower {moves}"))
    }
}

impl fmt::Display for BoardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Moves(CountRange::ANY) => write!(f, "solvable boards"),
            Self::Moves(CountRange { least: 1, most: 1 }) => write!(f, "boards of 1 move"),
            Self::Moves(moves) => write!(f, "boards of {moves} moves"),
            Self::Unsolvable => write!(f, "unsolvable boards"),
        }
    }
}

/// What a corpus asks of any puzzle's sampler.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// The optima of the solvable boards.
    pub moves: CountRange,
    /// Whether each optimum is drawn on its own.
    pub balanced: bool,
    /// Whether unsolvable boards are made from solvable ones, by the smallest change.
    pub near_misses: bool,
}

impl Request {
    /// The optima of the solvable board that a near miss is made from.
    pub fn moves_of_original(self, random: &mut Random) -> CountRange {
        if !self.balanced {
            return self.moves;
        }
        CountRange::exactly(self.moves.least + random.below(self.moves.len() as usize) as u32)
    }
}

/// A board on which a typical wrong solver fails.
#[derive(Clone, Debug, serde::Serialize)]
pub struct EdgeCase {
    pub board: String,
    /// What it tests, as a phrase in lower case.
    pub purpose: &'static str,
    /// Whether it takes the place of a drawn board, instead of pushing the drawn boards down a row.
    /// New cases do, so that a seed keeps all its other rows. They come last in a list.
    #[serde(skip)]
    pub replaces_drawn_board: bool,
}

/// Which kinds of edge case an output can take.
#[derive(Clone, Copy, Debug)]
pub struct EdgeCaseLimits {
    /// Sizes other than those that are drawn.
    pub other_sizes: bool,
    pub unsolvable: bool,
    /// Several pieces on one square, which the contests' statements rule out.
    pub shared_squares: bool,
}

/// A puzzle's source of random boards.
pub trait Sampler: Send + Sync {
    /// Why there is no such board, where that can be proved.
    fn impossible(&self, kind: BoardKind) -> Option<Message>;

    /// A lower bound on the number of such boards up to symmetry, where one is known. It is exact
    /// wherever a corpus could use them all up.
    fn classes(&self, kind: BoardKind) -> Option<u64>;

    /// An upper bound on the number of such boards, with symmetric twins counted apart.
    fn most_boards(&self, kind: BoardKind) -> u64;

    /// The number of fruitless draws in a row after which no such board is expected any more.
    fn patience(&self, kind: BoardKind) -> u64;

    /// The options that can make a kind of board rare, as a cure names them.
    fn narrowing_options(&self) -> &'static str {
        "{moves}"
    }

    /// Whether a board may take milliseconds to find, so that chunks should be small.
    fn is_slow(&self) -> bool;

    /// The rules and the notation, in Markdown, for a data-set card.
    fn rules_and_notation(&self) -> &str;

    /// No two of them are equal up to symmetry.
    fn edge_cases(&self, limits: EdgeCaseLimits) -> Vec<EdgeCase>;

    /// The prefix of the printed `solution` whose positions could be boards of a corpus.
    fn moves_among_boards<'a>(&self, solution: &'a [u8]) -> &'a [u8] {
        solution
    }

    /// A quick test that is false only for positions that are never drawn, nor are their twins.
    fn may_draw(&self, _position: &[u8]) -> bool {
        true
    }

    /// What the sampler chose for this board besides its optimum, such as `3 knights`. A note names
    /// those that uniqueness has made rarer or commoner.
    fn tags(&self, _board: &[u8]) -> Vec<String> {
        Vec::new()
    }

    /// Makes the state that one thread needs to draw boards.
    fn drawer(&self) -> Box<dyn Draw + '_>;
}

/// Identifies a drawn board: each kind of board has its own numbered series.
#[derive(Clone, Copy, Debug)]
pub struct BoardId {
    pub kind: BoardKind,
    pub number: u64,
}

/// How the search for one board ended.
#[derive(Clone, Copy, Debug)]
pub enum Drawn {
    /// It was found at this draw, counting from 1.
    After(u64),
    /// The sampler's patience ran out.
    GaveUp(GaveUp),
}

#[derive(Clone, Copy, Debug)]
pub struct GaveUp {
    pub kind: BoardKind,
    /// The least and the greatest optimum among the rejected boards, if any was solvable.
    pub optima: Option<CountRange>,
}

/// One thread's means to draw boards.
pub trait Draw {
    /// Appends a board of the wanted kind, unless it gives up.
    fn draw(&mut self, kind: BoardKind, random: &mut Random, out: &mut Vec<u8>) -> Result<Drawn>;

    /// Appends the board of each id, and stops if it gives up on one.
    fn draw_all(
        &mut self,
        seed: u64,
        ids: &[BoardId],
        out: &mut TextList,
    ) -> Result<Option<GaveUp>> {
        for &BoardId { kind, number } in ids {
            let random = &mut Random::new(seed, kind, number);
            if let Drawn::GaveUp(failure) = out.push_with(|out| self.draw(kind, random, out))? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }
}

/// The random numbers for one board. They follow from the seed of a corpus and the board's place
/// in it, and are the same on every machine.
#[derive(Debug)]
pub struct Random(Pcg64Mcg);

impl Random {
    /// The stream for the board of this `number` among those of its kind. It is seeded by a hash,
    /// so any board can be drawn on its own, and near seeds give unrelated boards.
    #[inline]
    pub(crate) fn new(seed: u64, kind: BoardKind, number: u64) -> Self {
        let series = match kind {
            BoardKind::Moves(moves) => u64::from(moves.least) << 32 | u64::from(moves.most),
            BoardKind::Unsolvable => u64::MAX << 32,
        };
        let words = [seed, series, number].map(u64::to_le_bytes);
        Self(Pcg64Mcg::new(twox_hash::XxHash3_128::oneshot(words.as_flattened())))
    }

    /// An exactly uniform number below `bound`, by Lemire's multiply-and-reject method. It is 0 if
    /// `bound` is.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        let bound = bound as u64;
        loop {
            let product = u128::from(self.0.next_u64()) * u128::from(bound);
            if product as u64 >= bound || product as u64 >= bound.wrapping_neg() % bound {
                return (product >> 64) as usize;
            }
        }
    }

    /// Puts `items` in a uniform order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.choose(items, items.len().saturating_sub(1));
    }

    /// Brings a uniform choice of `count` items, in uniform order, to the front.
    #[inline]
    pub(crate) fn choose<T>(&mut self, items: &mut [T], count: usize) {
        for place in 0..count {
            items.swap(place, place + self.below(items.len() - place));
        }
    }
}
