//! Admiral: slide the flagship until every ship is in the row of its number.
//!
//! A move swaps the flagship, 0, with a ship that touches it in the row above or below.
//!
//! ```
//! use muster::Outcome;
//! use muster::admiral::{Board, Move, Solver};
//!
//! let board: Board = "1/20/212/3333/44444/555555".parse()?;
//! let solver = Solver::new().max_moves(20);
//! assert_eq!(solver.solve(&board)?, Outcome::Solved(3));
//!
//! let moves = solver.solution(&board)?.expect("the board is within 20 moves");
//! assert_eq!(moves, [Move::DownLeft, Move::UpLeft, Move::UpRight]);
//! assert!(board.replay(&moves)?.is_solved());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod board;
mod deep;
mod encoding;
mod grid;
mod moves;
mod near;
mod picture;
pub(crate) mod reference;
mod sampler;
mod solver;
#[cfg(test)]
mod tests;

pub use board::{Board, ParseError};
#[cfg(feature = "cli")]
pub(crate) use deep::Part;
pub(crate) use deep::TableCache;
pub use deep::Tier;
use deep::{DEEPEST, DeepTask, Detail, LISTED_FROM};
pub(crate) use encoding::AdmiralEncoding;
use grid::{
    CELLS, CENTRE, CORE_CELLS, CORE_MASK, Direction, GOAL, NEIGHBOURS, NOWHERE, Position,
    RIGHT_HALF,
};
pub use moves::Move;
use moves::Path;
use near::{Lookup, REACH};
pub(crate) use sampler::AdmiralSampler;
pub(crate) use solver::Admiral;
pub use solver::Solver;
