//! Fast paths on the text of 8x8 boards. Each declines what it does not know, for the general parser.

use super::super::board::SEPARATORS;

/// The longest board here has a piece on every square.
const MAX_PACKED_LENGTH: usize = 2 * 64;

/// A square such as `D4` has its column in bits 0-2 of this, its row in bits 8-10, and no other bit.
#[inline(always)]
pub(super) fn offsets(pair: &[u8; 2]) -> u32 {
    let lower_case = u32::from(u16::from_le_bytes(*pair)) | 0x20;
    lower_case.wrapping_sub(u16::from_le_bytes(*b"a1").into())
}

/// A square's number. It has the row and the column as octal digits, so it sorts as squares do.
#[inline(always)]
pub(super) fn index(pair: &[u8; 2]) -> usize {
    (offsets(pair) | offsets(pair) >> 5) as usize % 64
}

/// Whether all the [`offsets`] that were joined into `bits` are those of squares.
#[inline(always)]
pub(super) fn are_squares(bits: u32) -> bool {
    bits & !0x0707 == 0
}

/// Room for a board's text, without its size and its separators.
pub(in crate::camelot) struct Packer([u8; MAX_PACKED_LENGTH]);

impl Packer {
    pub fn new() -> Self {
        Self([0; MAX_PACKED_LENGTH])
    }

    /// Gives `D4A3` for `8x8:D4A3`, `D4 A3` or `D4, A3`. The result has still to be checked.
    #[inline(always)]
    pub fn pack<'a>(&'a mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        let text = text.strip_prefix(b"8x8:").unwrap_or(text);
        let is_separator = |byte: &u8| *byte == b' ' || SEPARATORS.contains(byte);
        let gap = text.get(2..)?.iter().take_while(|byte| is_separator(byte)).count();
        if gap == 0 {
            return Some(text);
        }
        let mut length = 0;
        for square in text.chunks(2 + gap) {
            let (pair, after) = square.split_first_chunk::<2>()?;
            self.0
                .get_mut(length..length + 2)
                .filter(|_| after.iter().all(is_separator))?
                .copy_from_slice(pair);
            length += 2;
        }
        Some(&self.0[..length])
    }
}

/// Appends the canonical form of a packed board whose knights share no square, or returns false.
#[inline]
pub(in crate::camelot) fn write_canonical(text: &[u8], out: &mut Vec<u8>) -> bool {
    let ([king, knights @ ..], []) = text.as_chunks::<2>() else { return false };
    let index = |square| index(square) as u32;
    let transposed = |index: u32| (index & 7) << 3 | index >> 3;
    // The king's first square under any symmetry is in the quarter from A1 to D4.
    let mut all_offsets = offsets(king);
    let mirror = (index(king) >> 2 & 0o11) * 7;
    let king = index(king) ^ mirror;

    let (mut upright, mut turned) = (0u64, 0u64);
    for knight in knights {
        all_offsets |= offsets(knight);
        let square = index(knight) ^ mirror;
        upright |= 1 << square;
        turned |= 1 << transposed(square);
    }
    if !are_squares(all_offsets) || upright.count_ones() as usize != knights.len() {
        return false;
    }
    // Of two sorted lists of squares, the first has the first square that only one of them has.
    let difference = upright ^ turned;
    let is_turned_first = turned & difference & difference.wrapping_neg() != 0;
    let turns = (transposed(king), !is_turned_first) < (king, true);
    let (king, mut knights) =
        std::hint::select_unpredictable(turns, (transposed(king), turned), (king, upright));

    let name = |index: u32| [b'A' + (index & 7) as u8, b'1' + (index >> 3) as u8];
    out.extend_from_slice(&name(king));
    while knights != 0 {
        out.extend_from_slice(&name(knights.trailing_zeros()));
        knights &= knights - 1;
    }
    true
}

#[test]
fn the_fast_paths_agree_with_the_general_parser() {
    use crate::camelot::{Position, Size};

    let (mut rng, mut packer) = (fastrand::Rng::with_seed(1), Packer::new());
    let mut accepted = 0;
    for _ in 0..20_000 {
        let separator = ["", "", " ", ",", ", ", ";", "+"][rng.usize(..7)];
        let squares: Vec<_> = (0..rng.usize(1..7))
            .map(|_| String::from_iter([rng.char('a'..='h'), rng.char('1'..='8')]))
            .collect();
        let mut text =
            format!("{}{}", ["", "8x8:"][rng.usize(..2)], squares.join(separator)).into_bytes();
        if rng.u8(..4) == 0 {
            let place = rng.usize(..text.len());
            text[place] = *rng.choice(b" ,9I0A").unwrap();
        }
        let mut canonical = Vec::new();
        if let Some(packed) =
            packer.pack(&text).filter(|packed| write_canonical(packed, &mut canonical))
        {
            let position = Position::parse(&text, Size::STANDARD).unwrap();
            assert_eq!(Position::parse(packed, Size::STANDARD).as_ref(), Ok(&position));
            assert_eq!(position.canonical().to_string().as_bytes(), canonical);
            accepted += 1;
        }
    }
    assert!(accepted > 10_000, "{accepted}");
}
