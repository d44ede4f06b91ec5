//! Fast paths on the text of 8x8 boards. Each declines what it does not know, for the general parser.

use super::super::board::SEPARATORS;

/// A square such as `D4` has its column in bits 0-2 of this, its row in bits 8-10, and no other bit.
#[inline(always)]
pub(in crate::puzzles::camelot) fn offsets(pair: &[u8; 2]) -> u32 {
    let lower_case = u32::from(u16::from_le_bytes(*pair)) | 0x20;
    lower_case.wrapping_sub(u16::from_le_bytes(*b"a1").into())
}

/// A square's number. It has the row and the column as octal digits, so it sorts as squares do.
#[inline(always)]
pub(in crate::puzzles::camelot) fn index(pair: &[u8; 2]) -> usize {
    (offsets(pair) | offsets(pair) >> 5) as usize % 64
}

/// Whether all the [`offsets`] that were joined into `bits` are those of squares.
#[inline(always)]
pub(in crate::puzzles::camelot) fn are_squares(bits: u32) -> bool {
    bits & !0x0707 == 0
}

/// The number of separators after the first square: 0 in `D4A3`, 1 in `D4 A3` and 2 in `D4, A3`.
#[inline(always)]
pub(super) fn first_gap(text: &[u8]) -> usize {
    text.iter().skip(2).take_while(|byte| **byte == b' ' || SEPARATORS.contains(byte)).count()
}

/// Appends the canonical form of a packed board whose knights share no square, or returns false.
#[inline]
pub(in crate::puzzles::camelot) fn write_canonical(text: &[u8], out: &mut Vec<u8>) -> bool {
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
    use fearless_simd::dispatch;

    use crate::camelot::{Position, Size, Solver};
    use crate::puzzles::interface::Outcome;

    let (mut rng, solver) = (fastrand::Rng::with_seed(1), Solver::new());
    let tables = solver.tables.standard();
    let (mut solved, mut written) = (0, 0);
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
        let position = Position::parse(&text, Size::STANDARD);
        let moves = dispatch!(solver.kernel.level, simd => tables.solve_spaced(simd, &text));
        if let Some(moves) = moves {
            assert_eq!(Outcome::Solved(moves), solver.solve(position.as_ref().unwrap().board()));
            solved += 1;
        }
        let mut packed = text.strip_prefix(b"8x8:").unwrap_or(&text).to_vec();
        packed.retain(|byte| !SEPARATORS.contains(byte) && *byte != b' ');
        let mut canonical = Vec::new();
        if write_canonical(&packed, &mut canonical) {
            let position = Position::parse(&packed, Size::STANDARD).unwrap();
            assert_eq!(position.canonical().to_string().as_bytes(), canonical);
            written += 1;
        }
    }
    assert!(solved > 10_000 && written > 10_000, "{solved} and {written}");
}
