//! Fast paths on the text of 8x8 boards. Each declines what it does not know, and the general code
//! takes over. *Packed* text has nothing between its squares: `D4A3A8`, or `D2+D2C3`.

use std::hint::select_unpredictable;

use smallvec::SmallVec;

use crate::puzzles::Visit;
use crate::puzzles::camelot::MAX_KNIGHTS;
use crate::puzzles::camelot::board::SEPARATORS;

/// A square as it is written.
type Name = [u8; 2];

/// A square such as `D4` has its column in bits 0-2 of this, its row in bits 8-10, and no other bit.
#[inline(always)]
pub fn offsets(pair: &Name) -> u32 {
    let lower_case = u32::from(u16::from_le_bytes(*pair)) | 0x20;
    lower_case.wrapping_sub(u16::from_le_bytes(*b"a1").into())
}

/// A square's number. It has the row and the column as octal digits, so it sorts as squares do.
#[inline(always)]
pub fn index(pair: &Name) -> usize {
    (offsets(pair) | offsets(pair) >> 5) as usize % 64
}

/// The inverse of [`index`].
#[inline(always)]
pub fn name(index: u8) -> Name {
    [b'A' + (index & 7), b'1' + (index >> 3)]
}

/// What to XOR every index with to mirror `king` into the quarter from A1 to D4. XOR with 7 mirrors
/// one octal digit.
#[inline(always)]
pub fn mirror_for(king: usize) -> usize {
    (king >> 2 & 0o11) * 7
}

/// Whether all the [`offsets`] that were joined into `bits` are those of squares.
#[inline(always)]
pub fn are_squares(bits: u32) -> bool {
    bits & !0x0707 == 0
}

/// The number of separators after the first square: 0 in `D4A3`, 1 in `D4 A3` and 2 in `D4, A3`.
#[inline(always)]
pub fn first_gap(text: &[u8]) -> usize {
    text.iter().skip(2).take_while(|byte| **byte == b' ' || SEPARATORS.contains(byte)).count()
}

/// Appends the canonical form of a packed board whose knights share no square, or returns false.
#[inline]
pub fn write_canonical_of_distinct(text: &[u8], out: &mut Vec<u8>) -> bool {
    let ([king, knights @ ..], []) = text.as_chunks::<2>() else { return false };
    let index = |square| index(square) as u32;
    let transposed = |index: u32| (index & 7) << 3 | index >> 3;
    // The king's first square under any symmetry is in the quarter from A1 to D4.
    let mut all_offsets = offsets(king);
    let mirror = mirror_for(index(king) as usize) as u32;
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
        select_unpredictable(turns, (transposed(king), turned), (king, upright));

    out.extend_from_slice(&name(king as u8));
    while knights != 0 {
        out.extend_from_slice(&name(knights.trailing_zeros() as u8));
        knights &= knights - 1;
    }
    true
}

/// A sorted list of this many squares fits in a word.
pub(super) const FEW_KNIGHTS: usize = 8;

/// The king, the knights and whether he has mounted, of valid text such as `D4A3A8` or `D2+D2C3`.
#[inline(always)]
pub fn split_packed(text: &[u8]) -> Option<(&Name, &[Name], bool)> {
    let (king, rest) = text.split_first_chunk()?;
    let is_mounted = rest.first() == Some(&b'+');
    let (knights, []) = rest[usize::from(is_mounted)..].as_chunks() else { return None };
    let all_offsets = knights.iter().fold(offsets(king), |bits, knight| bits | offsets(knight));
    let lacks_mount = is_mounted & (knights.first() != Some(king));
    (are_squares(all_offsets) && knights.len() <= MAX_KNIGHTS && !lacks_mount)
        .then_some((king, knights, is_mounted))
}

/// Appends the canonical form of a packed position with a few knights, or returns false.
#[inline]
pub fn write_canonical_of_few(text: &[u8], out: &mut Vec<u8>) -> bool {
    let few = split_packed(text).filter(|(_, knights, _)| knights.len() <= FEW_KNIGHTS);
    let Some((king, knights, is_mounted)) = few else { return false };
    // The king's first square under any symmetry is in the quarter from A1 to D4.
    let mirror = mirror_for(index(king));
    let upright = |square: &Name| (index(square) ^ mirror) as u8;
    let turned = |square: &Name| (upright(square) & 7) << 3 | upright(square) >> 3;
    // The king's own knight comes first, wherever it would sort.
    let free_knights = &knights[usize::from(is_mounted)..];
    let images = [
        (upright(king), sorted(free_knights.iter().map(upright))),
        (turned(king), sorted(free_knights.iter().map(turned))),
    ];
    let (king, knights) = select_unpredictable(images[1] < images[0], images[1], images[0]);

    out.extend_from_slice(&name(king));
    if is_mounted {
        out.push(b'+');
        out.extend_from_slice(&name(king));
    }
    for &knight in &knights.to_be_bytes()[..free_knights.len()] {
        out.extend_from_slice(&name(knight));
    }
    true
}

/// The squares in order from the highest byte down. Each is inserted without a branch.
#[inline(always)]
fn sorted(squares: impl Iterator<Item = u8>) -> u64 {
    const ONES: u64 = u64::MAX / 0xFF;
    const TOPS: u64 = ONES << 7;
    squares.fold(!TOPS, |sorted, square| {
        // The top bit of each byte that is no less than `square`. These are the lowest bytes.
        let later = ((sorted | TOPS) - u64::from(square) * ONES) & TOPS;
        let (mask, place) = ((later >> 7) * 0xFF, 56 - later.leading_zeros());
        sorted & !mask | (sorted & mask) >> 8 | u64::from(square) << place
    })
}

/// For a knight and then for the king, and for each square, one bit for each square in reach.
static REACH: [[u64; 64]; 2] = {
    let mut reach = [[0; 64]; 2];
    let mut pair = 0_usize;
    while pair < 64 * 64 {
        let (from, to) = (pair / 64, pair % 64);
        let (rows, columns) = ((from / 8).abs_diff(to / 8), (from % 8).abs_diff(to % 8));
        reach[0][from] |= ((rows * columns == 2) as u64) << to;
        reach[1][from] |= ((rows | columns == 1) as u64) << to;
        pair += 1;
    }
    reach
};

/// The index of a square from `A1` to `H8`.
#[inline(always)]
fn square([letter, digit]: Name) -> Option<usize> {
    let (column, row) = (letter.wrapping_sub(b'A'), digit.wrapping_sub(b'1'));
    (column | row < 8).then(|| 8 * usize::from(row) + usize::from(column))
}

/// The length of `solution` if it is in the printed spelling, legal, and gathers the pieces.
///
/// Knights are all alike, so it only counts them on each square. Which piece moves next is
/// unpredictable, so no branch depends on that.
#[inline]
pub fn printed_solution_length(board: &[u8], mut solution: &[u8]) -> Option<u32> {
    let ([king, knights @ ..], []) = board.as_chunks() else { return None };
    if knights.len() > MAX_KNIGHTS {
        return None;
    }
    let mut king = square(*king)?;
    // The knight that carries the king is not counted here.
    let mut free_knights = [0_u16; 64];
    for &knight in knights {
        free_knights[square(knight)?] += 1;
    }

    let (mut length, mut is_mounted) = (0, false);
    loop {
        // Without its first letter, `KN:B1-C3` has the shape of the other moves.
        let rides = solution.first_chunk() == Some(b"KN");
        let (word, rest) = solution[usize::from(rides)..].split_first_chunk()?;
        let [piece, b':', from_letter, from_digit, b'-', to_letter, to_digit] = *word else {
            return None;
        };
        let (from, to) = (square([from_letter, from_digit])?, square([to_letter, to_digit])?);
        let walks = piece == b'K';
        let jumps_alone = (piece == b'N') & !rides;
        let takes_knight = u16::from(jumps_alone | (rides & !is_mounted));

        let is_legal = (REACH[usize::from(walks)][from] >> to & 1 == 1)
            & (jumps_alone | ((from == king) & (rides | (walks & !is_mounted))))
            & (free_knights[from] >= takes_knight);
        if !is_legal {
            return None;
        }
        free_knights[from] -= takes_knight;
        free_knights[to] += u16::from(jumps_alone);
        king = select_unpredictable(jumps_alone, king, to);
        is_mounted |= rides;
        length += 1;

        match rest {
            [b' ', more @ ..] => solution = more,
            [] => break,
            _ => return None,
        }
    }
    let gathered = usize::from(free_knights[king]) + usize::from(is_mounted);
    (gathered == knights.len()).then_some(length)
}

/// Visits the positions along `solution` by editing their text, unless `board` is spelled otherwise
/// than `D4A3A8`.
pub fn walk_packed(board: &[u8], mut solution: &[u8], visit: Visit<'_>) -> bool {
    let (squares @ [_, knights @ ..], []) = board.as_chunks() else { return false };
    let is_square = |square: &Name| matches!(square, [b'A'..=b'H', b'1'..=b'8']);
    if knights.len() > MAX_KNIGHTS || !squares.iter().all(is_square) {
        return false;
    }
    let mut text = SmallVec::<[u8; 256]>::from_slice(board);
    // Once the king has mounted, he is followed by a `+` and his knight.
    let mut is_mounted = false;
    loop {
        visit(&text);
        // Without its first letter, `KN:B1-C3` has the shape of the other moves.
        let rides = solution.starts_with(b"KN");
        let Some((word, rest)) = solution[usize::from(rides)..].split_first_chunk::<7>() else {
            return true;
        };
        solution = rest.get(1..).unwrap_or_default();
        let (from, to) = ([word[2], word[3]], [word[5], word[6]]);
        let (free_knights, _) = text[if is_mounted { 5 } else { 2 }..].as_chunks_mut();
        if rides {
            if !is_mounted {
                let carrier = first_on(free_knights, from);
                free_knights[..=carrier].rotate_right(1);
                text.insert(2, b'+');
                is_mounted = true;
            }
            text[..2].copy_from_slice(&to);
            text[3..5].copy_from_slice(&to);
        } else if word[0] == b'K' {
            text[..2].copy_from_slice(&to);
        } else {
            free_knights[first_on(free_knights, from)] = to;
        }
    }
}

/// It goes backwards, because a search that stops at the first match has an unpredictable branch.
#[inline(always)]
fn first_on(knights: &[Name], square: Name) -> usize {
    let backwards = knights.iter().enumerate().rev();
    backwards
        .fold(0, |first, (index, &knight)| select_unpredictable(knight == square, index, first))
}
