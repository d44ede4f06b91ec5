//! Fast paths on the text of 8x8 positions, in which knights share squares and the king may ride.

use std::hint::select_unpredictable;

use super::text::{are_squares, index, offsets};
use crate::camelot::board::MAX_KNIGHTS;

/// A sorted list of this many squares fits in a word.
const FEW_KNIGHTS: usize = 8;

type Name = [u8; 2];

/// The king, the knights and whether he has mounted, of valid text such as `D4A3A8` or `D2+D2C3`.
#[inline(always)]
pub(super) fn split_packed(text: &[u8]) -> Option<(&Name, &[Name], bool)> {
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
pub(in crate::puzzles::camelot) fn write_canonical(text: &[u8], out: &mut Vec<u8>) -> bool {
    let few = split_packed(text).filter(|(_, knights, _)| knights.len() <= FEW_KNIGHTS);
    let Some((king, knights, is_mounted)) = few else { return false };
    // The king's first square under any symmetry is in the quarter from A1 to D4.
    let mirror = (index(king) >> 2 & 0o11) * 7;
    let upright = |square: &Name| (index(square) ^ mirror) as u8;
    let turned = |square: &Name| (upright(square) & 7) << 3 | upright(square) >> 3;
    // The king's own knight comes first, wherever it would sort.
    let free_knights = &knights[usize::from(is_mounted)..];
    let images = [
        (upright(king), sorted(free_knights.iter().map(upright))),
        (turned(king), sorted(free_knights.iter().map(turned))),
    ];
    let (king, knights) = select_unpredictable(images[1] < images[0], images[1], images[0]);

    let name = |index: u8| [b'A' + (index & 7), b'1' + (index >> 3)];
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

#[test]
fn the_fast_path_gives_the_canonical_form_of_the_rules() {
    use crate::camelot::Position;

    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        // A few squares to choose from, so that pieces often share one.
        let squares =
            [(); 4].map(|()| String::from_iter([rng.char('A'..='H'), rng.char('1'..='8')]));
        let mut text = [squares[0].clone(), format!("{0}+{0}", squares[0])][rng.usize(..2)].clone();
        text.extend((0..rng.usize(..FEW_KNIGHTS)).map(|_| &squares[rng.usize(..4)][..]));
        let mut canonical = Vec::new();
        assert!(write_canonical(text.as_bytes(), &mut canonical));
        assert_eq!(text.parse::<Position>().unwrap().canonical().to_string().as_bytes(), canonical);
    }
    for other in ["", "D2+", "D2+C3", "A9B1", "A1 B1 ", &"A1".repeat(10)] {
        assert!(!write_canonical(other.as_bytes(), &mut Vec::new()));
    }
}
