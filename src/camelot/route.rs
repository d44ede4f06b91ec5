//! Turns a best gathering into moves, by one fixed rule, so that every kernel prints the same.
//!
//! The pieces gather on the first optimal square (A1, B1, ... A2). The king walks there if that is
//! optimal; otherwise the first knight that can do so optimally fetches him from the first such
//! square. He moves first, diagonally and then straight. The knights follow in the board's order,
//! each always jumping to the first square that is closer to where it is going.

use super::distances::Distances;
use super::square::JUMPS;
use super::{Board, Move, Piece, Square};

/// Where the pieces meet, and at what cost.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gathering {
    pub square: Square,
    pub moves: u32,
    /// The part of `moves` that is spent on the king's account.
    pub surcharge: u8,
}

/// Calls `emit` with each move of the solution.
#[inline]
pub(super) fn trace(
    distances: &Distances,
    board: &Board,
    gathering: Gathering,
    mut emit: impl FnMut(Move),
) {
    let pickup = pickup(distances, board, gathering);
    let (mut from, end_of_walk) =
        (board.king, pickup.map_or(gathering.square, |(_, square)| square));
    while from != end_of_walk {
        let to = from.offset((
            end_of_walk.row.cmp(&from.row) as i8,
            end_of_walk.column.cmp(&from.column) as i8,
        ));
        emit(Move { piece: Piece::King, from, to });
        from = to;
    }

    let mut ride = |piece, mut from: Square, target: Square| {
        let first_jumps = distances.first_jumps(target);
        while from != target {
            let to = from.offset(JUMPS[usize::from(first_jumps[board.size.index(from)])]);
            emit(Move { piece, from, to });
            from = to;
        }
    };
    for (index, &knight) in board.knights.iter().enumerate() {
        match pickup {
            Some((steed, square)) if steed == index => {
                ride(Piece::Knight, knight, square);
                ride(Piece::Mounted, square, gathering.square);
            }
            _ => ride(Piece::Knight, knight, gathering.square),
        }
    }
}

/// The knight that fetches the king and the square where it does, unless he walks.
#[inline]
fn pickup(distances: &Distances, board: &Board, gathering: Gathering) -> Option<(usize, Square)> {
    let (size, king, surcharge) = (board.size, board.king, gathering.surcharge);
    if king.king_distance(gathering.square) == surcharge {
        return None;
    }
    let near =
        |centre: u8, count: u8| centre.saturating_sub(surcharge)..count.min(centre + surcharge + 1);
    let onward = distances.bytes_to(gathering.square);
    for (index, &knight) in board.knights.iter().enumerate() {
        let outward = distances.bytes_to(knight);
        let allowed = u32::from(onward[size.index(knight)]) + u32::from(surcharge);
        for row in near(king.row, size.rows) {
            for column in near(king.column, size.columns) {
                let square = Square { row, column };
                let jumps =
                    u32::from(outward[size.index(square)]) + u32::from(onward[size.index(square)]);
                if jumps + u32::from(king.king_distance(square)) == allowed {
                    return Some((index, square));
                }
            }
        }
    }
    unreachable!("a surcharge below the king's walk comes from some pickup")
}
