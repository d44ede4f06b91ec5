//! A board and its notation.

use std::fmt;
use std::str::FromStr;

use super::{CELLS, CORE_CELLS, CORE_MASK, Direction, Position, grid};
use crate::platform::text::{decode, excerpt, skip};

const SEPARATORS: &[u8] = b"/,[](){}";
/// The written form, `1/20/212/3333/44444/555555`, has this many bytes.
const WRITTEN: usize = 26;
/// Two 5s, as a position keeps them above its core.
const FIVES_IN_CORNERS: u64 = 0o55;

/// The spellings that are tried first, even for a single board.
const USUAL: Spelling<'static> = Spelling::of(b"0/11/222/3333/44444/555555");
const PACKED: Spelling<'static> = Spelling::of(b"011222333344444555555");

/// For three cells, their ships counted in five bits each. Sixes and sevens count above those.
static TALLY: [u64; 512] = {
    let (mut tally, mut cells) = ([0; 512], 0);
    while cells < tally.len() {
        tally[cells] =
            (1 << (5 * (cells % 8))) + (1 << (5 * (cells / 8 % 8))) + (1 << (5 * (cells / 64)));
        cells += 1;
    }
    tally
};
const FULL_FLEET: u64 = 1 | 2 << 5 | 3 << 10 | 4 << 15 | 5 << 20 | 6 << 25;

/// Six rows that hold one 0 (the flagship), two 1s, three 2s, four 3s, five 4s and six 5s.
///
/// It is written row by row: `1/20/212/3333/44444/555555`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Board(pub(super) u64);

/// Why a text is not an Admiral board.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// This text stands where a ship should.
    #[error("expected a digit from 0 to 5, found \"{0}\"")]
    Ship(String),
    /// There are this many digits instead of 21.
    #[error("expected 21 digits such as 1/20/212/3333/44444/555555, found {0}")]
    Length(usize),
    /// The slashes do not divide the digits into rows of 1 to 6.
    #[error("expected rows of 1, 2, 3, 4, 5 and 6 digits between the slashes")]
    Rows,
    /// There are too many of one ship.
    #[error("{} {ship}s, expected {}", in_words(*found), in_words(usize::from(*ship) + 1))]
    Fleet {
        /// The ship's number.
        ship: u8,
        /// How many of it there are.
        found: usize,
    },
    /// A spreadsheet took the digits for a number and rounded it.
    #[error("{0} is a board that a spreadsheet has rounded as a number")]
    Rounded(String),
    /// A spreadsheet took the digits for a number and dropped the leading 0.
    #[error("20 digits and no 0: a spreadsheet has probably dropped the leading 0")]
    LostZero,
}

fn in_words(count: usize) -> String {
    let words = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"];
    words.get(count).map_or_else(|| count.to_string(), |&word| word.into())
}

impl Board {
    /// The ships row by row, from the top.
    pub fn ships(&self) -> [u8; 21] {
        let mut ships = [0; 21];
        for (cell, (row, column)) in CELLS.into_iter().enumerate() {
            ships[usize::from(row * (row + 1) / 2 + column)] = grid::ship(self.0, cell);
        }
        ships
    }

    /// Whether every ship is in the row of its number.
    pub fn is_solved(&self) -> bool {
        self.0 == grid::GOAL
    }

    /// Of this board and its mirror image, the one whose text sorts first.
    pub fn canonical(&self) -> Self {
        std::cmp::min_by_key(*self, self.mirrored(), |board| board.written())
    }

    pub(super) fn mirrored(self) -> Self {
        let corners = self.0 >> (3 * CORE_CELLS);
        let swapped_corners = corners >> 3 | (corners & 7) << 3;
        Self(grid::mirror(self.0 & CORE_MASK) | swapped_corners << (3 * CORE_CELLS))
    }

    /// The board without its corners, after the forced move if the flagship is in one; `None` if it
    /// is unsolvable. A corner touches one cell only, so its ship can never get away: it must be a
    /// 5. Every arrangement of the other 19 cells can be solved.
    #[inline(always)]
    pub(super) fn core(self) -> Option<(Position, Option<Direction>)> {
        let mut position = Position::new(self.0);
        let in_corner = usize::from(position.flagship) >= CORE_CELLS;
        let forced = in_corner.then(|| position.directions().trailing_zeros() as Direction);
        if let Some(direction) = forced {
            position = position.step(direction);
        }
        let core = Position { cells: position.cells & CORE_MASK, ..position };
        (position.cells >> (3 * CORE_CELLS) == FIVES_IN_CORNERS).then_some((core, forced))
    }

    /// The board that has this core, and the flagship either there or `in_corner`, which takes one
    /// move more. `None` if the flagship touches no corner.
    #[inline]
    pub(super) fn with_core(core: Position, in_corner: bool) -> Option<Self> {
        let mut whole =
            Position { cells: core.cells | FIVES_IN_CORNERS << (3 * CORE_CELLS), ..core };
        if in_corner {
            whole = whole.step(grid::direction_to_corner(core.flagship)?);
        }
        Some(Self(whole.cells))
    }

    /// Reads any spelling.
    #[inline(always)]
    pub(crate) fn parse(text: &[u8]) -> Result<Self, ParseError> {
        USUAL.read(text).or_else(|| PACKED.read(text)).map_or_else(|| Self::parse_freely(text), Ok)
    }

    /// Reads many texts, with `None` for each that is not a board. A file tends to keep to one
    /// spelling, so the last unusual one is tried again.
    pub(super) fn parse_all(texts: &[&[u8]]) -> Vec<Option<Self>> {
        let (mut boards, mut last) = (vec![None; texts.len()], PACKED);
        for (board, &text) in boards.iter_mut().zip(texts) {
            *board = match USUAL.read(text).or_else(|| PACKED.read(text)) {
                None => match last.read(text) {
                    None => Self::parse_freely(text).ok().inspect(|_| last = Spelling::of(text)),
                    alike => alike,
                },
                usual => usual,
            };
        }
        boards
    }

    fn parse_freely(text: &[u8]) -> Result<Self, ParseError> {
        let (mut written, mut counts) = ([b'/'; WRITTEN], [0; 6]);
        let (mut digits, mut row, mut rows_are_ragged) = (0, 0, false);
        let mut rest = skip(text, SEPARATORS);
        while let Some((&digit, after)) = rest.split_first() {
            let Some(count) = counts.get_mut(usize::from(digit.wrapping_sub(b'0'))) else {
                if is_rounded(text) {
                    return Err(ParseError::Rounded(excerpt(text)));
                }
                return Err(ParseError::Ship(excerpt(rest)));
            };
            *count += 1;
            if let Some(place) = written.get_mut(digits + row) {
                *place = digit;
            }
            digits += 1;
            let ends_row = digits == (row + 1) * (row + 2) / 2;
            row += usize::from(ends_row);
            rest = skip(after, SEPARATORS);
            rows_are_ragged |= !ends_row && after[..after.len() - rest.len()].contains(&b'/');
        }
        if counts == [0, 2, 3, 4, 5, 6] && !text.contains(&b'/') {
            Err(ParseError::LostZero)
        } else if digits != CELLS.len() {
            Err(ParseError::Length(digits))
        } else if let Some(ship) = (0..6).find(|&ship| counts[ship] > ship + 1) {
            Err(ParseError::Fleet { ship: ship as u8, found: counts[ship] })
        } else if rows_are_ragged {
            Err(ParseError::Rows)
        } else {
            Ok(USUAL.read(&written).expect("the fleet is full"))
        }
    }

    #[inline]
    pub(crate) fn written(self) -> [u8; WRITTEN] {
        let mut text = [b'/'; WRITTEN];
        for (cell, at) in USUAL.places.into_iter().enumerate() {
            text[at] = b'0' + grid::ship(self.0, cell);
        }
        text
    }
}

/// One way to write boards. Texts that differ from the example only in their digits are read
/// without parsing.
struct Spelling<'a> {
    example: &'a [u8],
    /// The bits of each byte that do not depend on the board. A longer example matches no text.
    fixed_bits: [u8; 128],
    /// Where each cell's digit stands.
    places: [usize; CELLS.len()],
}

impl<'a> Spelling<'a> {
    /// `example` must be a board.
    const fn of(example: &'a [u8]) -> Self {
        let (mut in_reading_order, mut digits, mut at) = ([0; CELLS.len()], 0, 0);
        let mut fixed_bits = [!0; 128];
        while at < example.len() && at < fixed_bits.len() {
            if example[at].is_ascii_digit() {
                // The digits up to 7 differ only in their low three bits.
                (in_reading_order[digits], fixed_bits[at]) = (at, !7);
                digits += 1;
            }
            at += 1;
        }
        let (mut places, mut cell) = ([0; CELLS.len()], 0);
        while cell < CELLS.len() {
            let (row, column) = CELLS[cell];
            places[cell] = in_reading_order[(row * (row + 1) / 2 + column) as usize];
            cell += 1;
        }
        Self { example, fixed_bits, places }
    }

    #[inline(always)]
    fn read(&self, text: &[u8]) -> Option<Board> {
        if text.len() != self.example.len() {
            return None;
        }
        let fixed_bits = self.fixed_bits.get(..text.len())?;
        let strays = |at: usize| {
            let word = |bytes: &[u8]| {
                u128::from_le_bytes(*bytes[at..].first_chunk().expect("16 bytes remain"))
            };
            (word(text) ^ word(self.example)) & word(fixed_bits)
        };
        let last = text.len() - 16;
        if (0..last).step_by(16).fold(strays(last), |found, at| found | strays(at)) != 0 {
            return None;
        }
        let mut cells = 0;
        for (cell, &at) in self.places.iter().enumerate() {
            cells |= u64::from(text[at] & 7) << (3 * cell);
        }
        let tally: u64 = (0..7).map(|group| TALLY[(cells >> (9 * group)) as usize % 512]).sum();
        (tally == FULL_FLEET).then_some(Board(cells))
    }
}

/// Whether `text` is a number of 20 or 21 digits in scientific notation, such as `1.20212E+20`.
pub(super) fn is_rounded(text: &[u8]) -> bool {
    let mut parts = text.trim_ascii().splitn(2, |byte| matches!(byte, b'E' | b'e'));
    let (Some(digits @ [_, ..]), Some(exponent)) = (parts.next(), parts.next()) else {
        return false;
    };
    digits.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
        && matches!(exponent, b"+19" | b"+20" | b"19" | b"20" | b"+019" | b"+020")
}

impl FromStr for Board {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text.as_bytes())
    }
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&decode(&self.written()))
    }
}

impl fmt::Debug for Board {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Board({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_after_a_board_in_any_spelling_reads_as_it_does_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        let usual = "1/20/212/3333/44444/555555";
        for gap in ["/", "", " ", "], [", "\u{a0}", "\r\n                                "] {
            let example = usual.replace('/', gap).into_bytes();
            for _ in 0..5000 {
                let mut text = example.clone();
                let [one, other] = [(); 2].map(|()| rng.usize(..text.len()));
                if rng.bool() {
                    text.swap(one, other)
                } else {
                    text[one] ^= 1 << rng.u8(..8)
                }
                let expected = Board::parse_freely(&text).ok();
                assert_eq!(Board::parse_all(&[&example, &text]), [usual.parse().ok(), expected]);
                assert_eq!(Board::parse(&text).ok(), expected);
            }
        }
    }
}
