//! What `generate` asks of a puzzle, and the random numbers that it hands over.
//!
//! The boards that a seed generates are promised for good. So neither [`Random`] nor the way that a
//! sampler spends its numbers may change.

use std::fmt;

use rand_pcg::Pcg64Mcg;
use rand_pcg::rand_core::RngCore;

use crate::puzzle::outcome::NO_LIMIT;
use crate::runtime::Result;

/// A range of counts, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Between {
    pub least: u32,
    pub most: u32,
}

impl Between {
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
}

impl fmt::Display for Between {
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
pub enum Want {
    /// Solvable, with an optimum in this range.
    Moves(Between),
    Unsolvable,
}

impl fmt::Display for Want {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Moves(Between::ANY) => write!(f, "solvable boards"),
            Self::Moves(Between { least: 1, most: 1 }) => write!(f, "boards of 1 move"),
            Self::Moves(moves) => write!(f, "boards of {moves} moves"),
            Self::Unsolvable => write!(f, "unsolvable boards"),
        }
    }
}

/// A puzzle's source of random boards.
pub trait Sampler: Sync {
    /// Why there is no such board, where that can be proved.
    fn impossible(&self, want: Want) -> Option<String>;

    /// How many such boards there surely are, up to symmetry, where that is known.
    fn classes(&self, want: Want) -> Option<u64>;

    /// After so many fruitless draws, there are taken to be no more such boards.
    fn patience(&self, want: Want) -> u64;

    /// Whether a board may take milliseconds to find, so that chunks should be small.
    fn is_slow(&self) -> bool;

    /// Boards on which common wrong solutions fail.
    fn edge_cases(&self) -> Vec<String>;

    /// One thread's means of drawing.
    fn drawer(&self) -> Box<dyn Draw + '_>;
}

pub trait Draw {
    /// Appends a board and returns how many draws it took, or `None` when patience runs out.
    fn draw(&mut self, want: Want, random: &mut Random, out: &mut Vec<u8>) -> Result<Option<u64>>;
}

/// The random numbers for one board.
pub struct Random(Pcg64Mcg);

impl Random {
    /// The stream for the board of this `number` among those of its kind. It is seeded by a hash,
    /// so any board can be drawn on its own, and near seeds give unrelated boards.
    #[inline]
    pub fn new(seed: u64, want: Want, number: u64) -> Self {
        let kind = match want {
            Want::Moves(moves) => u64::from(moves.least) << 32 | u64::from(moves.most),
            Want::Unsolvable => u64::MAX << 32,
        };
        Self(Pcg64Mcg::new(xxhash_rust::xxh3::xxh3_128(
            [seed, kind, number].map(u64::to_le_bytes).as_flattened(),
        )))
    }

    /// An exactly uniform number below `bound`, by Lemire's multiply-and-reject method.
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

    /// Brings a uniform choice of `count` items, in uniform order, to the front.
    #[inline]
    pub fn choose<T>(&mut self, items: &mut [T], count: usize) {
        for place in 0..count {
            items.swap(place, place + self.below(items.len() - place));
        }
    }
}
