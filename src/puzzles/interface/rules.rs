//! A puzzle's rules: which moves are legal, and where they lead. Nothing here needs a solver.

use std::fmt;

use crate::platform::text::{excerpt, words};

/// How a puzzle's moves are read and played. It gives the puzzle its [`Replay`].
pub(crate) trait Rules {
    /// A position during play, with all that decides which moves are legal.
    type Position;
    type Move: Clone + fmt::Display;

    /// The position at the start, or `None` if `board` is invalid.
    fn start(&self, board: &[u8]) -> Option<Self::Position>;

    fn parse_move(word: &[u8]) -> Result<Self::Move, ParseMoveError>;

    /// Plays a move, or names the rule that it breaks and changes nothing.
    fn play(&self, position: &mut Self::Position, step: Self::Move) -> Result<(), &'static str>;

    fn is_goal(&self, position: &Self::Position) -> bool;

    /// Appends the position in the notation of boards.
    fn write(position: &Self::Position, out: &mut Vec<u8>);

    /// A fast path for [`Replay::replay`], for a correct solution that is spelled as `solve` prints
    /// it. `None` leaves it to the rules to say what is wrong, if anything.
    fn replay_printed(&self, _board: &[u8], _solution: &[u8]) -> Option<u32> {
        None
    }

    /// A fast path for [`Replay::follow`], which returns false if it declines.
    fn follow_printed(&self, _board: &[u8], _solution: &[u8], _visit: Visit<'_>) -> bool {
        false
    }

    /// Plays `word` if it is a legal move, and says whether it was.
    fn try_move(&self, position: &mut Self::Position, word: &[u8]) -> bool {
        Self::parse_move(word).is_ok_and(|step| self.play(position, step).is_ok())
    }
}

/// Is shown one position after another, in the notation of boards.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&[u8]);

/// The [`Rules`] as the engine uses them, on text.
pub(crate) trait Replay {
    /// Plays `solution` on `board` and returns its length.
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError>;

    /// Visits `board`, then the position after each move of `solution`, which must be legal and
    /// spelled as `solve` prints it. Visits nothing if the board is invalid.
    fn follow(&self, board: &[u8], solution: &[u8], visit: Visit<'_>);

    /// Appends the position after the first `moves` moves of `solution`, which must be legal.
    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>);

    /// Appends `board` in the spelling that Muster prints; nothing if it is invalid.
    fn write_normalized(&self, board: &[u8], out: &mut Vec<u8>) {
        self.advance(board, b"", 0, out);
    }
}

impl<R: Rules> Replay for R {
    fn replay(&self, board: &[u8], solution: &[u8]) -> Result<u32, SolutionError> {
        if let Some(length) = self.replay_printed(board, solution) {
            return Ok(length);
        }
        let mut position = self.start(board).ok_or(SolutionError::InvalidBoard)?;
        let mut words = words(solution, b",");
        let mut length = 0;
        while let Some(word) = words.next() {
            let step = R::parse_move(word)?;
            length += 1;
            if let Err(reason) = self.play(&mut position, step.clone()) {
                words.try_for_each(|word| R::parse_move(word).map(drop))?;
                let number = length as usize;
                return Err(IllegalMove { number, text: step.to_string(), reason }.into());
            }
        }
        if self.is_goal(&position) { Ok(length) } else { Err(SolutionError::Unfinished(length)) }
    }

    fn follow(&self, board: &[u8], solution: &[u8], visit: Visit<'_>) {
        if self.follow_printed(board, solution, visit) {
            return;
        }
        let Some(mut position) = self.start(board) else { return };
        let (mut text, mut words) = (Vec::with_capacity(128), words(solution, b","));
        loop {
            text.clear();
            R::write(&position, &mut text);
            visit(&text);
            if !words.next().is_some_and(|word| self.try_move(&mut position, word)) {
                return;
            }
        }
    }

    fn advance(&self, board: &[u8], solution: &[u8], moves: u32, out: &mut Vec<u8>) {
        let Some(mut position) = self.start(board) else { return };
        for word in words(solution, b",").take(moves as usize) {
            assert!(self.try_move(&mut position, word), "the moves are legal");
        }
        R::write(&position, out);
    }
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

/// A move that the rules do not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("move {number} ({text}): {reason}")]
pub struct IllegalMove {
    pub(crate) number: usize,
    pub(crate) text: String,
    pub(crate) reason: &'static str,
}

impl IllegalMove {
    /// Which move of the sequence it was, counting from 1.
    pub fn number(&self) -> usize {
        self.number
    }
}

/// Text that is not a move.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected a move{}, found \"{found}\"",
    example.map(|example| format!(" such as {example}")).unwrap_or_default()
)]
pub struct ParseMoveError {
    found: String,
    example: Option<&'static str>,
}

impl ParseMoveError {
    pub(crate) fn new(found: &[u8], example: Option<&'static str>) -> Self {
        Self { found: excerpt(found), example }
    }
}
