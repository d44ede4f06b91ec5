//! Camelot: bring a king and some knights to one square in the fewest moves.
//!
//! The pieces move as in chess. Any number may share a square, and none blocks another. On a
//! square with a knight the king may mount it, and from then on the two move as that knight.
//!
//! ```
//! use muster::Outcome;
//! use muster::camelot::{Board, Solver};
//!
//! let board: Board = "D4A3A8H1H8".parse()?;
//! let solver = Solver::new();
//! assert_eq!(solver.solve(&board), Outcome::Solved(10));
//!
//! let moves = solver.solution(&board).expect("the board is solvable");
//! assert!(board.replay(&moves)?.is_solved());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// With N the knight distance and D the king distance, gathering on square g costs
//
//     sum over knights k of N(k,g)  +  min over knights k of X(k,g)
//     X(k,g) = min over squares m of [ D(king,m) + N(k,m) + N(m,g) ] - N(k,g)
//
// X is the "surcharge" for the king: he walks to m, where knight k picks him up on its way.
// With m = g he walks all the way. The answer is the least cost over all g.

mod any_size;
mod board;
mod bulk;
mod distances;
mod moves;
mod picture;
mod prompt;
pub(crate) mod reference;
mod route;
mod sampler;
mod solver;
mod square;
mod standard;
#[cfg(test)]
mod tests;

pub use board::{Board, ParseError};
use moves::Position;
pub use moves::{Move, Piece};
pub use sampler::Sizes;
pub use solver::Solver;
pub use square::{Size, Square};
pub(crate) use {board::MAX_KNIGHTS, bulk::Camelot, sampler::CamelotSampler};
