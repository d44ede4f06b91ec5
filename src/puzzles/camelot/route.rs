//! Turns an optimal gathering into moves, by one fixed rule, so that every kernel prints the same.
//!
//! The pieces gather on the first optimal square (A1, B1, ... A2). The king walks there if that is
//! optimal; otherwise the first knight that can do so optimally fetches him from the first such
//! square. He moves first, diagonally and then straight. The knights follow in the board's order,
//! each always jumping to the first square that is closer to where it is going.

use super::distances::Distances;
use super::square::JUMPS;
use super::{Board, Move, Piece, Square};

/// A square on which the pieces can meet in the fewest moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Gathering {
    pub square: Square,
    /// The moves that the king adds: his steps, and the detour of the knight that fetches him.
    pub surcharge: u8,
}

impl Gathering {
    /// The squares, in order, from which the knight on `knight` can fetch the king at no more than
    /// the surcharge. If he can as well walk all the way, the gathering square is among them.
    #[inline]
    pub fn pickups(
        self,
        distances: Distances<'_>,
        king: Square,
        knight: Square,
    ) -> impl Iterator<Item = Square> {
        let (outward, onward) = (distances.map(knight), distances.map(self.square));
        let allowed = u32::from(onward.at(knight)) + u32::from(self.surcharge);
        distances.size.squares_around(king, self.surcharge).filter(move |&pickup| {
            let jumps = u32::from(outward.at(pickup)) + u32::from(onward.at(pickup));
            jumps + u32::from(king.king_distance(pickup)) == allowed
        })
    }
}

/// The printed solution of a board, in outline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Route {
    pub moves: u32,
    pub target: Square,
    /// Where the king's walk ends.
    pub pickup: Square,
    /// The index of the knight that carries him from there, unless he walks to the target.
    pub carrier: Option<usize>,
}

/// One piece's way from one square to another. It has no moves if the two are the same.
#[derive(Clone, Copy)]
pub(super) struct Leg {
    pub piece: Piece,
    pub from: Square,
    pub to: Square,
}

impl Route {
    pub fn new(distances: Distances<'_>, board: &Board, moves: u32, gathering: Gathering) -> Self {
        let target = gathering.square;
        if board.king.king_distance(target) == gathering.surcharge {
            return Self { moves, target, pickup: target, carrier: None };
        }
        let mut knights = board.knights.iter().enumerate();
        let route = knights.find_map(|(index, &knight)| {
            let pickup = gathering.pickups(distances, board.king, knight).next()?;
            Some(Self { moves, target, pickup, carrier: Some(index) })
        });
        route.expect("a surcharge below the king's walk comes from some pickup")
    }

    #[inline(always)]
    pub fn for_each_leg(self, board: &Board, mut visit: impl FnMut(Leg)) {
        visit(Leg { piece: Piece::King, from: board.king, to: self.pickup });
        for (index, &knight) in board.knights.iter().enumerate() {
            if self.carrier == Some(index) {
                visit(Leg { piece: Piece::Knight, from: knight, to: self.pickup });
                visit(Leg { piece: Piece::Mounted, from: self.pickup, to: self.target });
            } else {
                visit(Leg { piece: Piece::Knight, from: knight, to: self.target });
            }
        }
    }
}

impl Leg {
    /// Appends the moves, each followed by a space.
    pub fn write(self, distances: Distances<'_>, out: &mut Vec<u8>) {
        self.moves(distances).for_each(|step| step.write_word(out));
    }

    #[inline]
    pub fn moves(self, distances: Distances<'_>) -> impl Iterator<Item = Move> {
        let Self { piece, mut from, to: end } = self;
        let to_end = distances.map(end);
        std::iter::from_fn(move || {
            if from == end {
                return None;
            }
            let offset = if piece == Piece::King {
                (end.row.cmp(&from.row) as i8, end.column.cmp(&from.column) as i8)
            } else {
                JUMPS[to_end.closer_jumps(distances.size, from).trailing_zeros() as usize]
            };
            let step = Move { piece, from, to: from.offset(offset) };
            from = step.to;
            Some(step)
        })
    }
}
