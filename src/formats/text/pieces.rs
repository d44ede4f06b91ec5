//! Writes the usual values of Muster's own columns from ready-made pieces of text.

use std::borrow::Cow;

use crate::ops::{Column, NULL};
use crate::platform::buffer::Buffer;
use crate::puzzles::interface::TextList;

/// Moves and small positions fit in the first length, and most lists of moves in the second.
const SHORT_NOTATION: usize = 16;
const USUAL_NOTATION: usize = 96;
/// The number of a piece that does not exist.
const NO_PIECE: u16 = u16::MAX;

/// Ready-made text that is copied as one whole vector.
#[derive(Clone, Copy)]
pub struct Piece {
    pub bytes: [u8; Buffer::VECTOR],
    pub length: usize,
}

impl Piece {
    /// `None` if the parts are too long.
    pub fn new(parts: &[&[u8]]) -> Option<Self> {
        let mut piece = Self { bytes: [0; Buffer::VECTOR], length: 0 };
        for part in parts {
            piece.bytes.get_mut(piece.length..piece.length + part.len())?.copy_from_slice(part);
            piece.length += part.len();
        }
        Some(piece)
    }

    /// Returns its end in `room`. What is copied beyond that is overwritten by the next.
    #[inline(always)]
    fn copy_to(&self, room: &mut [u8], start: usize) -> usize {
        room[start..start + Buffer::VECTOR].copy_from_slice(&self.bytes);
        start + self.length
    }
}

/// How one added column is written.
pub struct AddedColumn {
    /// What comes before each value: a delimiter, and in JSON the key.
    pub prefix: Vec<u8>,
    /// The prefix with null, then with each common count, for an integer column.
    pub counts: Vec<Piece>,
}

/// One column of a chunk. Its pieces include the column's prefix.
enum Values<'a> {
    /// Each row has the number of its piece.
    Numbered(Cow<'a, [Piece]>, Vec<u16>),
    /// `opening` comes before each text.
    Notation { opening: Piece, texts: &'a TextList, longest: usize },
}

impl<'a> Values<'a> {
    fn new(added: &'a AddedColumn, column: &'a Column, quote: &[u8]) -> Self {
        let piece = |before: &[u8], text: &str, after: &[u8]| {
            Piece::new(&[&added.prefix, before, text.as_bytes(), after])
        };
        match column {
            Column::Integer(counts) => {
                let number = |count: &i64| u16::try_from(count - NULL).unwrap_or(NO_PIECE);
                Self::Numbered(added.counts[..].into(), counts.iter().map(number).collect())
            }
            Column::Float(values) => {
                let number = |&value: &f64| match value {
                    0.0 => 0,
                    1.0 => 1,
                    _ => NO_PIECE,
                };
                let pieces = ["0", "1"].iter().map_while(|digit| piece(b"", digit, b""));
                Self::Numbered(pieces.collect(), values.iter().map(number).collect())
            }
            Column::Category { names, codes } => {
                let pieces = names.iter().map_while(|name| piece(quote, name, quote));
                Self::Numbered(
                    pieces.collect(),
                    codes.iter().map(|&code| u16::from(code)).collect(),
                )
            }
            Column::Notation(texts) | Column::Text(texts) => {
                // Only a custom puzzle's notation may have a character that calls for quoting.
                if matches!(column, Column::Notation(_))
                    && memchr::memchr3(b',', b'"', b'\\', texts.as_parts().0).is_none()
                    && let Some(opening) = piece(quote, "", b"")
                {
                    let longest = texts.iter().map(<[u8]>::len).max().unwrap_or(0);
                    return Self::Notation { opening, texts, longest };
                }
                let numbers = texts.iter().map(|text| if text.is_empty() { 0 } else { NO_PIECE });
                Self::Numbered(piece(quote, "", quote).into_iter().collect(), numbers.collect())
            }
        }
    }

    /// The room that writing any of them takes.
    fn room(&self) -> usize {
        let Self::Notation { longest, .. } = self else { return Buffer::VECTOR };
        Buffer::VECTOR + USUAL_NOTATION.max(*longest) + 1
    }
}

/// The added columns of a chunk.
pub struct PieceWriter<'a> {
    columns: Vec<Values<'a>>,
    is_quoted: bool,
    row_room: usize,
}

impl<'a> PieceWriter<'a> {
    /// `quote` goes around each text, and may be empty.
    pub fn new(added: &'a [AddedColumn], columns: &'a [Column], quote: &[u8]) -> Self {
        let values = |(added, column)| Values::new(added, column, quote);
        let columns: Vec<_> = added.iter().zip(columns).map(values).collect();
        Self {
            row_room: columns.iter().map(Values::room).sum(),
            is_quoted: !quote.is_empty(),
            columns,
        }
    }

    /// Appends a row's values from the column `first` on, up to one that has no piece. Returns that
    /// column, or else the number of columns.
    #[inline(always)]
    pub fn append(&self, row: usize, first: usize, out: &mut Buffer) -> usize {
        let (room, mut end, mut column) = (out.room(self.row_room), 0, first);
        for values in &self.columns[first..] {
            match values {
                Values::Numbered(pieces, numbers) => {
                    let Some(piece) = pieces.get(usize::from(numbers[row])) else { break };
                    end = piece.copy_to(room, end);
                }
                Values::Notation { opening, texts, longest } => {
                    end = opening.copy_to(room, end);
                    let (onward, length) = texts.get_onward(row);
                    match *longest <= SHORT_NOTATION {
                        true => copy_text::<SHORT_NOTATION>(onward, length, &mut room[end..]),
                        false => copy_text::<USUAL_NOTATION>(onward, length, &mut room[end..]),
                    }
                    room[end + length] = b'"';
                    end += length + usize::from(self.is_quoted);
                }
            }
            column += 1;
        }
        out.advance(end);
        column
    }
}

/// Copies `onward[..length]`, as `N` bytes where it can, since a fixed length is quicker.
#[inline(always)]
fn copy_text<const N: usize>(onward: &[u8], length: usize, room: &mut [u8]) {
    /// Kept out of line, or the compiler would merge both copies into one call of `memcpy`.
    #[inline(never)]
    fn copy_exactly(text: &[u8], room: &mut [u8]) {
        room[..text.len()].copy_from_slice(text);
    }
    match onward.first_chunk::<N>() {
        Some(vectors) if length <= N => room[..N].copy_from_slice(vectors),
        _ => copy_exactly(&onward[..length], room),
    }
}
