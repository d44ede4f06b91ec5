//! Moves and sequences of them, their notation, and the rules for playing them.

use std::fmt;
use std::str::FromStr;

use super::{Board, Direction, GOAL, NEIGHBOURS, NOWHERE, Position};
use crate::puzzles::{IllegalMove, ParseMoveError};

/// Where the flagship goes: to a cell that touches it in the row above or below.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    /// Written `UL`.
    UpLeft,
    /// Written `UR`.
    UpRight,
    /// Written `DL`.
    DownLeft,
    /// Written `DR`.
    DownRight,
}

impl Move {
    /// The four moves in their documented order. `step as usize` is a move's index here.
    pub const ALL: [Self; 4] = [Self::UpLeft, Self::UpRight, Self::DownLeft, Self::DownRight];

    #[inline(always)]
    fn is_legal_at(self, position: Position) -> bool {
        NEIGHBOURS[usize::from(position.flagship)][self as usize] != NOWHERE
    }

    const fn name(self) -> &'static str {
        ["UL", "UR", "DL", "DR"][self as usize]
    }

    #[inline]
    pub(super) fn parse(word: &[u8]) -> Result<Self, ParseMoveError> {
        if let &[first, second] = word {
            let (down, right) = (first | 0x20 == b'd', second | 0x20 == b'r');
            if (down | (first | 0x20 == b'u')) & (right | (second | 0x20 == b'l')) {
                return Ok(Self::ALL[2 * usize::from(down) + usize::from(right)]);
            }
        }
        Err(ParseMoveError::new(word, Some("UL, UR, DL or DR")))
    }
}

impl FromStr for Move {
    type Err = ParseMoveError;

    fn from_str(text: &str) -> Result<Self, ParseMoveError> {
        Self::parse(text.as_bytes())
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Board {
    /// The moves that keep the flagship on the board, in the order of [`Move::ALL`].
    ///
    /// ```
    /// use muster::admiral::{Board, Move};
    ///
    /// let board: Board = "1/01/222/3333/44444/555555".parse()?;
    /// let moves: Vec<Move> = board.legal_moves().collect();
    /// assert_eq!(moves, [Move::UpRight, Move::DownLeft, Move::DownRight]);
    /// assert!(board.play(Move::UpRight)?.is_solved());
    /// assert!(board.play(Move::UpLeft).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn legal_moves(&self) -> impl Iterator<Item = Move> + use<> {
        let position = Position::new(self.0);
        Move::ALL.into_iter().filter(move |&step| step.is_legal_at(position))
    }

    /// The board after one move.
    #[inline]
    pub fn play(&self, step: Move) -> Result<Self, IllegalMove> {
        self.replay(&[step])
    }

    /// Plays `moves` by the rules and returns where the ships end up.
    #[inline]
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let mut position = Position::new(self.0);
        for (number, &step) in (1..).zip(moves) {
            if !step.is_legal_at(position) {
                let reason = "the flagship would leave the board";
                return Err(IllegalMove { number, text: step.name().into(), reason });
            }
            position = position.step(step as Direction);
        }
        Ok(Self(position.cells))
    }

    /// Each legal move with the board that it leads to.
    #[inline]
    pub(super) fn successors(self) -> impl Iterator<Item = (Move, Self)> {
        let position = Position::new(self.0);
        self.legal_moves().map(move |step| (step, Self(position.step(step as Direction).cells)))
    }
}

/// A fast path: the length of `solution` if it is spelled as `solve` prints it, is legal, and ends
/// at the goal. Otherwise `None`, and the general rules must say what is wrong, if anything.
#[inline]
pub(super) fn printed_solution_length(board: Board, solution: &[u8]) -> Option<u32> {
    let (spaced_moves, &[vertical, horizontal]) = solution.as_chunks() else { return None };
    let mut position = Position::new(board.0);
    for &word in spaced_moves {
        position = play_printed(position, word)?;
    }
    position = play_printed(position, [vertical, horizontal, b' '])?;
    (position.cells == GOAL).then_some(spaced_moves.len() as u32 + 1)
}

/// Plays a move that is followed by a space. No branch depends on which move it is.
#[inline(always)]
fn play_printed(position: Position, [vertical, horizontal, space]: [u8; 3]) -> Option<Position> {
    const SPELLINGS: [[u8; 3]; 4] = [*b"UL ", *b"UR ", *b"DL ", *b"DR "];
    let direction = 2 * usize::from(vertical == b'D') + usize::from(horizontal == b'R');
    let target = NEIGHBOURS[usize::from(position.flagship)][direction];
    let is_move = [vertical, horizontal, space] == SPELLINGS[direction];
    (is_move && target != NOWHERE).then(|| position.move_to(target))
}

const MOVES_PER_WORD: u8 = 32;

/// The text of every four moves, each followed by a space. The last four bytes are padding.
static TEXT_OF_FOUR: [[u8; 16]; 256] = {
    let mut texts = [[b' '; 16]; 256];
    let mut index = 0;
    while index < 4 * texts.len() {
        let (moves, place) = (index / 4, index % 4);
        let name = Move::ALL[moves >> (2 * place) & 3].name().as_bytes();
        texts[moves][3 * place] = name[0];
        texts[moves][3 * place + 1] = name[1];
        index += 1;
    }
    texts
};

/// A sequence that needs no allocation: up to 96 moves, two bits each, the first lowest. No board
/// needs more than 75.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Path {
    words: [u64; 3],
    len: u8,
}

impl Path {
    /// A path of up to 32 moves, given as two bits each, the first lowest.
    #[inline(always)]
    pub fn short(moves: u64, len: u8) -> Self {
        Self { words: [moves, 0, 0], len }
    }

    #[inline(always)]
    pub fn len(&self) -> u8 {
        self.len
    }

    #[inline(always)]
    pub fn push(&mut self, direction: Direction) {
        let (word, shift) = self.end();
        self.words[word] |= u64::from(direction) << shift;
        self.len += 1;
    }

    /// Appends `count` moves, given as two bits each, the first lowest.
    #[inline(always)]
    pub fn append(&mut self, moves: u64, count: u8) {
        let (word, shift) = self.end();
        let shifted = u128::from(moves) << shift;
        self.words[word] |= shifted as u64;
        if let Some(next_word) = self.words.get_mut(word + 1) {
            *next_word |= (shifted >> 64) as u64;
        }
        self.len += count;
    }

    /// The word and the bit at which the next move goes.
    #[inline(always)]
    fn end(&self) -> (usize, u8) {
        (usize::from(self.len / MOVES_PER_WORD), self.len % MOVES_PER_WORD * 2)
    }

    #[inline(always)]
    pub fn directions(&self) -> impl Iterator<Item = Direction> {
        (0..self.len).map(|index| {
            let word = self.words[usize::from(index / MOVES_PER_WORD)];
            (word >> (index % MOVES_PER_WORD * 2)) as Direction & 3
        })
    }

    pub fn moves(&self) -> impl Iterator<Item = Move> {
        self.directions().map(|direction| Move::ALL[usize::from(direction)])
    }

    /// Appends the moves with spaces between them. It writes a whole word of moves at a time and
    /// then drops the excess, so that the length costs no mispredicted branch.
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) {
        const WORD_TEXT: usize = 3 * MOVES_PER_WORD as usize;
        let start = out.len();
        let word_count = usize::from(self.len / MOVES_PER_WORD) + 1;
        for (index, word) in self.words.iter().take(word_count).enumerate() {
            let offset = start + index * WORD_TEXT;
            out.truncate(offset);
            out.extend_from_slice(&[0; WORD_TEXT + 4]);
            let text = &mut out[offset..offset + WORD_TEXT + 4];
            for (group, moves) in word.to_le_bytes().into_iter().enumerate() {
                text[12 * group..][..16].copy_from_slice(&TEXT_OF_FOUR[usize::from(moves)]);
            }
        }
        out.truncate(start + (3 * usize::from(self.len)).saturating_sub(1));
    }
}

impl FromIterator<Direction> for Path {
    fn from_iter<I: IntoIterator<Item = Direction>>(directions: I) -> Self {
        let mut path = Self::default();
        directions.into_iter().for_each(|direction| path.push(direction));
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::admiral::{Admiral, TableCache};
    use crate::puzzles::Replay;

    #[test]
    fn a_path_of_any_length_is_joined_and_written() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in 0..=76usize {
            let directions: Vec<_> = (0..length).map(|_| rng.u8(..4)).collect();
            let (head, tail) = directions.split_at(length.saturating_sub(20));
            let mut path: Path = head.iter().copied().collect();
            let tail_bits = tail.iter().rev().fold(0, |bits, &step| bits << 2 | u64::from(step));
            path.append(tail_bits, tail.len() as u8);
            assert_eq!(Vec::from_iter(path.directions()), directions);

            let mut text = b"before:".to_vec();
            path.write(&mut text);
            let names: Vec<_> = path.moves().map(Move::name).collect();
            assert_eq!(String::from_utf8(text).unwrap(), format!("before:{}", names.join(" ")));
        }
    }

    #[test]
    fn the_fast_path_takes_just_the_printed_solutions_that_the_rules_accept() {
        let mut rng = fastrand::Rng::with_seed(1);
        let admiral = Admiral::new(&Default::default(), &TableCache::new(None).into(), None);
        let mut accepted = 0;
        for _ in 0..3000 {
            let (mut board, mut way_back) = (Board(GOAL), Vec::new());
            for _ in 0..rng.usize(1..12) {
                let step = rng.choice(board.legal_moves().collect::<Vec<_>>()).unwrap();
                board = board.play(step).unwrap();
                way_back.insert(0, ["DR", "DL", "UR", "UL"][step as usize]);
            }
            let mut solution = way_back.join(" ").into_bytes();
            if rng.bool() {
                let place = rng.usize(..solution.len());
                solution[place] = *rng.choice(b"UDLR X").unwrap();
            }
            // The fast path declines a solution that starts with a space.
            let by_the_rules =
                admiral.replay(&board.written(), &[b" ", &solution[..]].concat()).ok();
            assert_eq!(printed_solution_length(board, &solution), by_the_rules);
            accepted += usize::from(by_the_rules.is_some());
        }
        assert!((1500..2500).contains(&accepted));
    }
}
