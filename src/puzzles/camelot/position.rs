//! A position during play, and the rules for moving from one to the next.

use std::fmt;
use std::str::FromStr;

use super::board::{MAX_KNIGHTS, SEPARATORS};
use super::square::{JUMPS, STEPS};
use super::{Board, Move, ParseError, Piece, Size, Square};
use crate::IllegalMove;
use crate::platform::text::{decode, skip};

/// A [`Board`] that remembers whether the king has mounted.
///
/// A mounted king cannot get off, and his knight moves only with him. That knight is listed first,
/// and joined to him by `+`: `D2+D2C3`. Any other position is written as its board is.
///
/// ```
/// use muster::camelot::Position;
///
/// let start: Position = "A1B1C3".parse()?;
/// let position = start.play("K:A1-B1".parse()?)?.play("KN:B1-D2".parse()?)?;
/// assert_eq!(position.to_string(), "D2+D2C3");
/// assert!(position.is_mounted());
/// assert!(position.play("K:D2-C3".parse()?).is_err());
/// assert_eq!(position.legal_moves().count(), 8 + 6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    board: Board,
    /// If so, the first knight carries the king.
    is_mounted: bool,
}

impl Position {
    /// A position with these pieces. If `is_mounted`, the first knight on the king's square carries
    /// him, and moves to the front of the list.
    pub fn new(
        size: Size,
        king: Square,
        knights: &[Square],
        is_mounted: bool,
    ) -> Result<Self, ParseError> {
        if knights.len() > MAX_KNIGHTS {
            return Err(ParseError::TooManyKnights);
        }
        let board = Board { size, king, knights: knights.to_vec() };
        if let Some(square) = board.pieces().find(|&square| !size.contains(square)) {
            return Err(ParseError::OffBoard(square.to_string(), size));
        }
        let mut position = Self::from(board);
        if is_mounted {
            position.mount(position.knight_on(king).ok_or(ParseError::NoMount(king))?);
        }
        Ok(position)
    }

    /// Where the pieces stand. Mounting changes neither the fewest moves nor the printed solution,
    /// so a [`Solver`](super::Solver)'s answers for this board hold for the position.
    pub fn board(&self) -> &Board {
        &self.board
    }

    /// The size of the board.
    pub fn size(&self) -> Size {
        self.board.size
    }

    /// Where the king stands.
    pub fn king(&self) -> Square {
        self.board.king
    }

    /// Where the knights stand. If the king has mounted, his knight is the first.
    pub fn knights(&self) -> &[Square] {
        &self.board.knights
    }

    /// Whether the king has mounted.
    pub fn is_mounted(&self) -> bool {
        self.is_mounted
    }

    /// Whether all pieces are on one square.
    pub fn is_solved(&self) -> bool {
        self.board.is_solved()
    }

    /// The one position that stands for this one, its rotations and its mirror images, whatever the
    /// order of their knights.
    pub fn canonical(&self) -> Self {
        let mut image = Self::from(self.board.canonical());
        if let Some(knight) = image.knight_on(image.king()).filter(|_| self.is_mounted) {
            image.mount(knight);
        }
        image
    }

    /// Every distinct legal move: the `K` moves, then the `N` moves, then the `KN` moves, each kind
    /// ordered by the square that it leaves and then the square that it reaches (A1, B1, ... A2).
    pub fn legal_moves(&self) -> impl Iterator<Item = Move> + use<> {
        let (size, king) = (self.size(), self.king());
        let mut free_knights = self.knights()[usize::from(self.is_mounted)..].to_vec();
        free_knights.sort_unstable();
        free_knights.dedup();

        let walker = (!self.is_mounted).then_some((Piece::King, king, STEPS));
        let knights = free_knights.into_iter().map(|from| (Piece::Knight, from, JUMPS));
        let rider = self.knights().contains(&king).then_some((Piece::Mounted, king, JUMPS));
        let movers = walker.into_iter().chain(knights).chain(rider);
        let moves = movers.flat_map(|(piece, from, offsets)| {
            offsets.map(|offset| Move { piece, from, to: from.offset(offset) })
        });
        moves.filter(move |step| size.contains(step.to))
    }

    /// The position after one move.
    pub fn play(&self, step: Move) -> Result<Self, IllegalMove> {
        self.replay(&[step])
    }

    /// Plays `moves` by the rules and returns where the pieces end up.
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let mut position = self.clone();
        play_all(moves, |step| position.apply(step))?;
        Ok(position)
    }

    /// Plays a move, or names the rule that it breaks and changes nothing.
    #[inline]
    pub(super) fn apply(&mut self, step: Move) -> Result<(), &'static str> {
        let mut carrier = self.is_mounted.then_some(0);
        self.board.play(step, &mut carrier)?;
        if let (false, Some(knight)) = (self.is_mounted, carrier) {
            self.mount(knight);
        }
        Ok(())
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.board.write_size_and_king(out);
        if self.is_mounted {
            out.push(b'+');
        }
        self.knights().iter().for_each(|knight| knight.write(out));
    }

    /// The index of the first knight on `square`.
    fn knight_on(&self, square: Square) -> Option<usize> {
        self.knights().iter().position(|&knight| knight == square)
    }

    fn mount(&mut self, knight: usize) {
        self.board.knights[..=knight].rotate_right(1);
        self.is_mounted = true;
    }

    /// Reads a position, which has `default_size` unless it gives its own.
    pub(crate) fn parse(text: &[u8], default_size: Size) -> Result<Self, ParseError> {
        let mut position = Self::from(Board::with_room_for(text));
        position.read(text, default_size)?;
        Ok(position)
    }

    /// [`Self::parse`] into an existing position, which saves an allocation.
    #[inline]
    pub(super) fn read(&mut self, text: &[u8], default_size: Size) -> Result<(), ParseError> {
        let rest = self.board.read_size_and_king(text, default_size)?;
        let after_plus = rest.strip_prefix(b"+").map(|knights| skip(knights, SEPARATORS));
        self.is_mounted = after_plus.is_some();
        self.board.read_knights(after_plus.unwrap_or(rest))?;
        if self.is_mounted && self.knights().first() != Some(&self.king()) {
            return Err(ParseError::NoMount(self.king()));
        }
        Ok(())
    }
}

impl Board {
    /// Plays `moves` by the rules and returns where the pieces end up. To go on from there with a
    /// king who has mounted, use a [`Position`].
    pub fn replay(&self, moves: &[Move]) -> Result<Self, IllegalMove> {
        let (mut board, mut carrier) = (self.clone(), None);
        play_all(moves, |step| board.play(step, &mut carrier))?;
        Ok(board)
    }

    /// Plays a move, or names the rule that it breaks and changes nothing. `carrier` is the index
    /// of the knight that the king has mounted, if any.
    #[inline]
    fn play(&mut self, step: Move, carrier: &mut Option<usize>) -> Result<(), &'static str> {
        let Move { piece, from, to } = step;
        let require = |holds: bool, reason| if holds { Ok(()) } else { Err(reason) };
        require(self.size.contains(from) && self.size.contains(to), "that is off the board")?;
        require(piece == Piece::Knight || from == self.king, "the king is not there")?;
        if piece == Piece::King {
            require(carrier.is_none(), "the king has mounted and cannot get off")?;
            require(from.king_distance(to) == 1, "a king moves one square")?;
            self.king = to;
            return Ok(());
        }

        require(to.is_jump_from(from), "that is not a knight's move")?;
        let is_free = |&index: &usize| self.knights[index] == from && Some(index) != *carrier;
        let mover = carrier.filter(|_| piece == Piece::Mounted);
        let Some(mover) = mover.or_else(|| (0..self.knights.len()).find(is_free)) else {
            let is_carrier = carrier.is_some() && from == self.king;
            require(!is_carrier, "that knight carries the king, so write KN")?;
            return Err("no knight is there");
        };
        self.knights[mover] = to;
        if piece == Piece::Mounted {
            *carrier = Some(mover);
            self.king = to;
        }
        Ok(())
    }
}

/// Hands each move to `play`, and numbers the first that it refuses.
fn play_all(
    moves: &[Move],
    mut play: impl FnMut(Move) -> Result<(), &'static str>,
) -> Result<(), IllegalMove> {
    (1..).zip(moves).try_for_each(|(number, &step)| {
        play(step).map_err(|reason| IllegalMove { number, text: step.to_string(), reason })
    })
}

impl From<Board> for Position {
    /// The position in which the king has not mounted.
    fn from(board: Board) -> Self {
        Self { board, is_mounted: false }
    }
}

impl FromStr for Position {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text.as_bytes(), Size::STANDARD)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        f.pad(&decode(&text))
    }
}
