//! Boards and positions: where the pieces stand, how that is written, and how they may move.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use super::notation::display;
use super::{JUMPS, MAX_KNIGHTS, Move, ParseError, Piece, STEPS, Size, Square};
use crate::platform::text::{excerpt, leading_number, skip};
use crate::puzzles::IllegalMove;

/// What may stand between squares, besides spaces.
pub(super) const SEPARATORS: &[u8] = b",;";

/// A king and up to 4,096 knights on a board of up to 99 rows and 26 columns.
///
/// It is written king first, `D4A3A8H1H8`, after the size unless that is 8x8: `30x26:K12A1Z30`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Board {
    pub(crate) size: Size,
    pub(crate) king: Square,
    pub(crate) knights: Vec<Square>,
}

impl Board {
    /// The size of the board.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Where the king stands.
    pub fn king(&self) -> Square {
        self.king
    }

    /// Where the knights stand.
    pub fn knights(&self) -> &[Square] {
        &self.knights
    }

    /// Whether all pieces are on one square.
    pub fn is_solved(&self) -> bool {
        self.knights.iter().all(|&knight| knight == self.king)
    }

    /// The one board that stands for this one, its rotations and its mirror images, whatever the
    /// order of their knights.
    pub fn canonical(&self) -> Self {
        let Size { rows, columns } = self.size;
        // The three bits of a symmetry flip the rows, flip the columns, and then swap the two.
        let image = |symmetry: u8, Square { row, column }| {
            let row = if symmetry & 1 == 0 { row } else { rows - 1 - row };
            let column = if symmetry & 2 == 0 { column } else { columns - 1 - column };
            let (row, column) = if symmetry & 4 == 0 { (row, column) } else { (column, row) };
            Square { row, column }
        };
        // The result has no fewer rows than columns.
        let size = Size { rows: rows.max(columns), columns: rows.min(columns) };
        let symmetries = match rows.cmp(&columns) {
            Ordering::Greater => 0..4,
            Ordering::Less => 4..8,
            Ordering::Equal => 0..8,
        };
        let king_under = |symmetry| image(symmetry, self.king);
        let knights_under = |symmetry| {
            let mut knights = Vec::from_iter(self.knights.iter().map(|&at| image(symmetry, at)));
            knights.sort_unstable_by_key(|knight| knight.sort_key());
            knights
        };
        let king = symmetries.clone().map(king_under).min().unwrap_or_default();
        let ties = symmetries.filter(|&symmetry| king_under(symmetry) == king);
        Self { size, king, knights: ties.map(knights_under).min().unwrap_or_default() }
    }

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
        let mover = if piece == Piece::Mounted { *carrier } else { None };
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

    pub(crate) fn lone_king(size: Size) -> Self {
        Self { size, king: Square::default(), knights: Vec::new() }
    }

    /// A board that `text` can be read into without another allocation.
    fn with_room_for(text: &[u8]) -> Self {
        let knights = Vec::with_capacity((text.len() / 2).min(MAX_KNIGHTS));
        Self { knights, ..Self::lone_king(Size::STANDARD) }
    }

    /// Reads a board, which has `default_size` unless it gives its own.
    pub(crate) fn parse(text: &[u8], default_size: Size) -> Result<Self, ParseError> {
        let mut board = Self::with_room_for(text);
        board.read(text, default_size)?;
        Ok(board)
    }

    /// [`Self::parse`] into an existing board, which saves an allocation.
    pub(crate) fn read(&mut self, text: &[u8], default_size: Size) -> Result<(), ParseError> {
        self.read_as(false, text, default_size).map(drop)
    }

    /// Returns whether a `+` follows the king, which is an error unless he `may_mount`.
    #[inline(always)]
    fn read_as(&mut self, may_mount: bool, text: &[u8], default: Size) -> Result<bool, ParseError> {
        let mut text = skip(text, SEPARATORS);
        self.size = default;
        if text.first().is_some_and(u8::is_ascii_digit)
            && let Some(colon) = text.iter().position(|&byte| byte == b':')
        {
            self.size = Size::parse(&text[..colon])?;
            text = skip(&text[colon + 1..], SEPARATORS);
        }
        if text.is_empty() {
            return Err(ParseError::Empty);
        }
        self.king = take_square(&mut text, self.size)?;
        let is_mounted = may_mount && text.starts_with(b"+");
        if is_mounted {
            text = skip(&text[1..], SEPARATORS);
        }
        self.knights.clear();
        if self.size.rows < 10 && self.read_packed_knights(text) {
            return Ok(is_mounted);
        }
        while !text.is_empty() {
            if self.knights.len() == MAX_KNIGHTS {
                return Err(ParseError::TooManyKnights);
            }
            self.knights.push(take_square(&mut text, self.size)?);
        }
        Ok(is_mounted)
    }

    /// A fast path for squares of two bytes each with nothing between them, on up to nine rows.
    /// It reads nothing and returns false for any other text.
    #[inline(always)]
    fn read_packed_knights(&mut self, text: &[u8]) -> bool {
        let (pairs, []) = text.as_chunks() else { return false };
        if pairs.len() > MAX_KNIGHTS {
            return false;
        }
        let (size, mut are_squares) = (self.size, true);
        self.knights.extend(pairs.iter().map(|&[letter, digit]: &[u8; 2]| {
            let (row, column) = (digit.wrapping_sub(b'1'), (letter | 0x20).wrapping_sub(b'a'));
            are_squares &= size.contains(Square { row, column });
            Square { row, column }
        }));
        if !are_squares {
            self.knights.clear();
        }
        are_squares
    }

    #[inline]
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        self.write_as(false, out);
    }

    #[inline(always)]
    fn write_as(&self, is_mounted: bool, out: &mut Vec<u8>) {
        if self.size != Size::STANDARD {
            for (count, ending) in [(self.size.rows, b'x'), (self.size.columns, b':')] {
                out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
                out.push(ending);
            }
        }
        self.king.write(out);
        if is_mounted {
            out.push(b'+');
        }
        self.knights.iter().for_each(|knight| knight.write(out));
    }

    /// The king's square, then the knights'.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = Square> {
        std::iter::once(self.king).chain(self.knights.iter().copied())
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

/// Takes a square, and any separators after it, off the front of `text`.
#[inline(always)]
fn take_square(text: &mut &[u8], size: Size) -> Result<Square, ParseError> {
    let (square, rest) = Square::leading(text, size).ok_or_else(|| why_no_square(text, size))?;
    *text = skip(rest, SEPARATORS);
    Ok(square)
}

#[cold]
fn why_no_square(text: &[u8], size: Size) -> ParseError {
    if let [b'A'..=b'Z' | b'a'..=b'z', digits @ ..] = text
        && let Some((_, rest)) = leading_number(digits)
    {
        let square = &text[..text.len() - rest.len()];
        return ParseError::OffBoard(excerpt(square).to_uppercase(), size);
    }
    ParseError::Square(excerpt(text))
}

impl FromStr for Board {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text.as_bytes(), Size::STANDARD)
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| self.write(out))
    }
}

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
        if self.is_mounted {
            image.mount(image.knight_on(image.king()).expect("his knight is on his square"));
        }
        image
    }

    /// Every distinct legal move: the `K` moves, then the `N` moves, then the `KN` moves, each kind
    /// ordered by the square that it leaves and then the square that it reaches (A1, B1, ... A2).
    pub fn legal_moves(&self) -> impl Iterator<Item = Move> + use<> {
        let (size, king) = (self.size(), self.king());
        let mut free_knights = self.knights()[usize::from(self.is_mounted())..].to_vec();
        free_knights.sort_unstable();
        free_knights.dedup();

        let walker = (!self.is_mounted()).then_some((Piece::King, king, STEPS));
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
        let mut carrier = self.is_mounted().then_some(0);
        self.board.play(step, &mut carrier)?;
        if !self.is_mounted()
            && let Some(knight) = carrier
        {
            self.mount(knight);
        }
        Ok(())
    }

    pub(super) fn write(&self, out: &mut Vec<u8>) {
        self.board.write_as(self.is_mounted, out);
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
        self.is_mounted = self.board.read_as(true, text, default_size)?;
        if self.is_mounted && self.knights().first() != Some(&self.king()) {
            return Err(ParseError::NoMount(self.king()));
        }
        Ok(())
    }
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
        display(f, |out| self.write(out))
    }
}
