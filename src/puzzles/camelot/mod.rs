//! Camelot: bring a king and some knights to one square in the fewest moves.
//!
//! The pieces move as in chess. Any number may share a square, and none blocks another. On a
//! square with a knight the king may mount it, and from then on the two move as that knight.
//! A [`Board`] says where the pieces stand, and a [`Position`] also whether the king has mounted.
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
// With m = g he walks all the way. The answer is the least cost over all g. A king who shares a
// square with a knight has no surcharge, so whether he has mounted yet makes no difference to it.

mod any_size;
mod board;
mod bulk;
mod distances;
mod encoding;
mod notation;
mod picture;
pub(crate) mod reference;
mod route;
mod sampler;
mod solver;
mod standard;
#[cfg(test)]
mod tests;

pub use board::{Board, Position};
pub(crate) use bulk::Camelot;
pub(crate) use encoding::CamelotEncoding;
pub(crate) use notation::MAX_KNIGHTS;
use notation::{JUMPS, STEPS};
pub use notation::{Move, ParseError, Piece, Size, Square};
pub(crate) use sampler::CamelotSampler;
pub use sampler::Sizes;
pub use solver::Solver;
pub(crate) use solver::TableCache;
