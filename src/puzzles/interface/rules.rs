//! A puzzle's rules: which moves are legal, and where they lead. Nothing here needs a solver.

use std::fmt;

use crate::platform::text::{excerpt, words};

/// A position during play, with all that decides which moves are legal.
pub(crate) trait Position {
    type Move: Clone + fmt::Display;

    fn parse_move(word: &[u8]) -> Result<Self::Move, ParseMoveError>;

    /// Every distinct legal move, in the puzzle's documented order.
    fn legal_moves(&self) -> impl Iterator<Item = Self::Move>;

    /// Plays a move, or names the rule that it breaks and changes nothing.
    fn play(&mut self, step: Self::Move) -> Result<(), &'static str>;

    fn is_goal(&self) -> bool;

    /// Appends the position in the notation of boards.
    fn write(&self, out: &mut Vec<u8>);
}

/// Is shown one position after another, in the notation of boards.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&[u8]);

/// Appends the position after the first `moves` moves of `solution`, which must be legal. Here and
/// below, `start` is `None` for an invalid board.
pub(crate) fn advance(
    start: Option<impl Position>,
    solution: &[u8],
    moves: u32,
    out: &mut Vec<u8>,
) {
    let Some(mut position) = start else { return };
    for word in words(solution, b",").take(moves as usize) {
        assert!(try_move(&mut position, word), "the moves are legal");
    }
    position.write(out);
}

/// Visits `start`, then the position after each move up to the first that is unreadable or illegal.
pub(crate) fn follow(start: Option<impl Position>, solution: &[u8], visit: Visit<'_>) {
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
pub(crate) fn try_move<P: Position>(position: &mut P, word: &[u8]) -> bool {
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
pub(crate) fn replay<P: Position>(start: Option<P>, solution: &[u8]) -> Result<u32, SolutionError> {
    let mut position = start.ok_or(SolutionError::InvalidBoard)?;
    let mut words = words(solution, b",");
    let mut length = 0;
    while let Some(word) = words.next() {
        let step = P::parse_move(word)?;
        length += 1;
        if let Err(reason) = position.play(step.clone()) {
            words.try_for_each(|word| P::parse_move(word).map(drop))?;
            let number = length as usize;
            return Err(IllegalMove { number, text: step.to_string(), reason }.into());
        }
    }
    if position.is_goal() { Ok(length) } else { Err(SolutionError::Unfinished(length)) }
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
    pub(crate) fn new(found: &[u8], example: &'static str) -> Self {
        Self { found: excerpt(found), example: Some(example) }
    }

    pub(crate) fn without_example(found: &[u8]) -> Self {
        Self { found: excerpt(found), example: None }
    }
}
