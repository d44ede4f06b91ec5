//! A puzzle's rules: which moves are legal, and where they lead. Nothing here needs a solver.

use std::fmt;

use super::outcome::{IllegalMove, ParseMoveError};
use crate::platform::text::words;

/// A position during play, with all that decides which moves are legal.
pub(crate) trait Position {
    type Move: Copy + fmt::Display;

    fn parse_move(word: &[u8]) -> Result<Self::Move, ParseMoveError>;

    /// Every distinct legal move, in the puzzle's documented order.
    fn legal_moves(&self) -> impl Iterator<Item = Self::Move>;

    /// Plays a move, or names the rule that it breaks and changes nothing.
    fn play(&mut self, step: Self::Move) -> Result<(), &'static str>;

    fn is_goal(&self) -> bool;

    /// Appends the position in the notation of boards.
    fn write(&self, out: &mut Vec<u8>);
}

/// Reads a puzzle's positions from text, which gives it its [`Rules`].
pub(crate) trait Playable {
    type Position: Position;

    /// `None` if the board is invalid.
    fn position(&self, board: &[u8]) -> Option<Self::Position>;

    /// A fast path: the length of `solution`, if it is spelled as `solve` prints it and solves
    /// `board`. After `None`, the general rules decide.
    fn printed_solution_length(&self, board: &[u8], solution: &[u8]) -> Option<u32>;

    /// A fast path for [`Rules::follow`]. After `false` it has visited nothing.
    fn follow_quickly(&self, _board: &[u8], _solution: &[u8], _visit: Visit<'_>) -> bool {
        false
    }
}

/// Is shown one position after another, in the notation of boards.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&[u8]);

/// The rules, applied to boards and moves as text.
pub(crate) trait Rules {
    /// Plays `solution` on `board` and returns its length.
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError>;

    /// Visits `board`, then the position after each move of `solution`, which must be legal and
    /// spelled as `solve` prints it. Visits nothing if the board is invalid.
    fn follow(&self, board: &[u8], solution: &[u8], visit: Visit<'_>);

    /// Appends `board`, then the position after each move up to the first that is unreadable or
    /// illegal. Appends nothing if the board is invalid.
    #[cfg(test)]
    fn walk(&self, board: &[u8], solution: &[u8], positions: &mut super::TextList);

    /// Appends the position after the first `moves` moves of `solution`, which must be legal.
    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>);

    /// Appends `board` in the spelling that Muster prints; nothing if it is invalid.
    fn write_normalized(&self, board: &[u8], out: &mut Vec<u8>) {
        self.advance(board, b"", 0, out);
    }
}

impl<T: Playable> Rules for T {
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError> {
        match self.printed_solution_length(board, solution) {
            Some(length) => Ok(length),
            None => replay(self.position(board).ok_or(SolutionError::InvalidBoard)?, solution),
        }
    }

    fn follow(&self, board: &[u8], solution: &[u8], visit: Visit<'_>) {
        if !self.follow_quickly(board, solution, visit) {
            follow_by_rules(self.position(board), solution, visit);
        }
    }

    #[cfg(test)]
    fn walk(&self, board: &[u8], solution: &[u8], positions: &mut super::TextList) {
        follow_by_rules(self.position(board), solution, &mut |position| positions.push(position));
    }

    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>) {
        let Some(mut position) = self.position(board) else { return };
        for word in words(solution, b",").take(moves as usize) {
            assert!(try_move(&mut position, word), "the moves are legal");
        }
        position.write(out);
    }
}

fn follow_by_rules<P: Position>(start: Option<P>, solution: &[u8], visit: Visit<'_>) {
    let Some(mut position) = start else { return };
    let (mut text, mut words) = (Vec::with_capacity(128), words(solution, b","));
    loop {
        text.clear();
        position.write(&mut text);
        visit(&text);
        if !words.next().is_some_and(|word| try_move(&mut position, word)) {
            return;
        }
    }
}

/// Plays `word` if it is a legal move, and says whether it was.
fn try_move<P: Position>(position: &mut P, word: &[u8]) -> bool {
    P::parse_move(word).is_ok_and(|step| position.play(step).is_ok())
}

/// Why a text does not solve a board.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SolutionError {
    #[error("the board is invalid")]
    InvalidBoard,
    /// Some word is not a move. This comes before an illegal move, wherever the word stands.
    #[error(transparent)]
    Unreadable(#[from] ParseMoveError),
    #[error(transparent)]
    Illegal(#[from] IllegalMove),
    /// These many legal moves do not end at the goal.
    #[error("not solved after {0} moves")]
    Unfinished(u32),
}

/// Plays `solution` by the general rules, and returns its length.
#[inline]
pub(crate) fn replay<P: Position>(mut position: P, solution: &[u8]) -> Result<u32, SolutionError> {
    let mut words = words(solution, b",");
    let mut length = 0;
    while let Some(word) = words.next() {
        let step = P::parse_move(word)?;
        length += 1;
        if let Err(reason) = position.play(step) {
            words.try_for_each(|word| P::parse_move(word).map(drop))?;
            let number = length as usize;
            return Err(IllegalMove { number, text: step.to_string(), reason }.into());
        }
    }
    if position.is_goal() { Ok(length) } else { Err(SolutionError::Unfinished(length)) }
}
