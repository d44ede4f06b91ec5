//! Fast paths for checking and following a solution on the 8x8 board, where both the board and the
//! solution are spelled as Muster prints them.
//!
//! Knights are all alike, so a check only counts them on each square. Which piece moves next is
//! unpredictable, so no branch depends on that.

use std::hint::select_unpredictable;

use smallvec::SmallVec;

use super::board::MAX_KNIGHTS;
use crate::puzzles::interface::Visit;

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
fn square([letter, digit]: [u8; 2]) -> Option<usize> {
    let (column, row) = (letter.wrapping_sub(b'A'), digit.wrapping_sub(b'1'));
    (column | row < 8).then(|| 8 * usize::from(row) + usize::from(column))
}

/// The length of `solution` if it is in the printed spelling, legal, and gathers the pieces.
/// Otherwise `None`, and the general rules must say what is wrong, if anything.
#[inline]
pub(super) fn printed_solution_length(board: &[u8], mut solution: &[u8]) -> Option<u32> {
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
pub(super) fn walk_packed(board: &[u8], mut solution: &[u8], visit: Visit<'_>) -> bool {
    let (squares @ [_, knights @ ..], []) = board.as_chunks() else { return false };
    let is_square = |square: &[u8; 2]| matches!(square, [b'A'..=b'H', b'1'..=b'8']);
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
fn first_on(knights: &[[u8; 2]], square: [u8; 2]) -> usize {
    let backwards = knights.iter().enumerate().rev();
    backwards
        .fold(0, |first, (index, &knight)| select_unpredictable(knight == square, index, first))
}

#[test]
fn the_fast_path_takes_just_the_printed_solutions_that_the_rules_accept() {
    use super::{Board, Camelot, Move, Piece, Position, Size, Solver};
    use crate::puzzles::interface::Replay;

    let camelot = Camelot::new(&Default::default(), Size::STANDARD);
    let (mut rng, solver) = (fastrand::Rng::with_seed(1), Solver::new());
    let mut accepted = 0;
    for _ in 0..4000 {
        // A corner of the board, so that pieces often share a square.
        let squares = (0..rng.usize(2..6)).map(|_| [rng.char('E'..='H'), rng.char('6'..='8')]);
        let text: String = squares.flatten().collect();
        let board: Board = text.parse().unwrap();
        let start = Position::from(board.clone());
        let (mut position, mut moves) = (start.clone(), Vec::new());
        for _ in 0..rng.usize(1..5) {
            moves.push(rng.choice(position.legal_moves().collect::<Vec<_>>()).unwrap());
            position = position.play(moves[moves.len() - 1]).unwrap();
        }
        moves.extend(solver.solution(position.board()).unwrap());

        let (one, other) = (rng.usize(..moves.len()), rng.usize(..moves.len()));
        match rng.u8(..4) {
            0 => moves.swap(one, other),
            1 => {
                moves[one].piece = rng.choice([Piece::King, Piece::Knight, Piece::Mounted]).unwrap()
            }
            _ => {}
        }
        let mut solution =
            moves.iter().map(Move::to_string).collect::<Vec<_>>().join(" ").into_bytes();
        if rng.u8(..4) == 0 {
            let place = rng.usize(..solution.len());
            solution[place] = *rng.choice(b"KN:-GHI789").unwrap();
        }
        // The fast path declines a board that gives its size.
        let by_the_rules = camelot.replay(format!("8x8:{text}").as_bytes(), &solution).ok();
        assert_eq!(printed_solution_length(text.as_bytes(), &solution), by_the_rules);
        accepted += usize::from(by_the_rules.is_some());
    }
    assert!((1500..3000).contains(&accepted));
}

#[test]
fn the_fast_path_visits_the_positions_that_the_rules_give() {
    use super::{Move, Position};

    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        // A corner of the board, so that pieces often share a square.
        let squares = (0..rng.usize(1..7)).map(|_| [rng.char('E'..='H'), rng.char('6'..='8')]);
        let board: String = squares.flatten().collect();
        let mut position: Position = board.parse().unwrap();
        let (mut expected, mut moves) = (vec![board.clone().into_bytes()], Vec::new());
        for _ in 0..rng.usize(..8) {
            let step: Move = rng.choice(Vec::from_iter(position.legal_moves())).unwrap();
            position = position.play(step).unwrap();
            expected.push(position.to_string().into_bytes());
            moves.push(step.to_string());
        }
        let mut visited = Vec::new();
        let visit = &mut |text: &[u8]| visited.push(text.to_vec());
        assert!(walk_packed(board.as_bytes(), moves.join(" ").as_bytes(), visit));
        assert_eq!(visited, expected);
    }
    for other in ["", "a1b1", "A1 B1 ", "D2+D2", "5x5:A1", "A9B1"] {
        assert!(!walk_packed(other.as_bytes(), b"", &mut |_| panic!("it was visited")));
    }
}
