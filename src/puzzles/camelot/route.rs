//! Turns optimal gatherings into moves: the printed solution, and every best first move.
//!
//! The solution follows one fixed rule, so that every kernel prints the same. The pieces gather on
//! the first optimal square (A1, B1, ... A2). The king walks there if that is optimal; otherwise the
//! first knight that can do so optimally fetches him from the first such square. He moves first,
//! diagonally and then straight. The knights follow in the board's order, each always jumping to
//! the first square that is closer to where it is going.

use super::distances::Distances;
use super::{Board, JUMPS, Move, Piece, Position, STEPS, Square};
use crate::platform::kernel::set_bits;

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

/// The knights on one square.
pub(super) struct Stack {
    square: Square,
    knights: usize,
    /// Whether one of them can fetch the king, for the gathering under consideration.
    can_fetch: bool,
    /// A bit for each of [`JUMPS`] that is optimal for one of them without the king.
    jumps: u8,
}

/// Appends every first move of an optimal solution, in the order of [`Position::legal_moves`].
/// `gatherings` are all the optimal ones, and `stacks` is a buffer to reuse.
///
/// An optimal solution is a gathering square, a knight that fetches the king, and a pickup square,
/// with every piece taking a shortest way to where it is due. The pieces move independently, so a
/// move is optimal exactly if, for some such choice, it brings its piece closer to that place.
pub(super) fn best_moves(
    distances: Distances<'_>,
    position: &Position,
    gatherings: &[Gathering],
    stacks: &mut Vec<Stack>,
    best: &mut Vec<Move>,
) {
    let (size, king) = (distances.size, position.king());
    stack_knights(position.knights(), stacks);
    // A bit for each of STEPS that is optimal for the king, and each of JUMPS if he rides.
    let (mut steps, mut rides) = (0, 0);
    for gathering in gatherings {
        let mut fetchers = 0;
        for stack in stacks.iter_mut() {
            stack.can_fetch = false;
            for pickup in gathering.pickups(distances, king, stack.square) {
                stack.can_fetch = true;
                stack.jumps |= distances.map(pickup).closer_jumps(size, stack.square);
                steps |= closer_steps(king, pickup);
            }
            fetchers += stack.knights * usize::from(stack.can_fetch);
        }
        let to_target = distances.map(gathering.square);
        for stack in stacks.iter_mut() {
            let jumps = to_target.closer_jumps(size, stack.square);
            // A knight may head straight for the target if another can fetch the king.
            let is_only_fetcher = stack.can_fetch && fetchers == 1;
            stack.jumps |= if is_only_fetcher { 0 } else { jumps };
            rides |= if stack.square == king { jumps } else { 0 };
        }
    }

    let mut append = |piece, from: Square, offsets: &[(i8, i8); 8], chosen: u8| {
        for index in set_bits(chosen.into()) {
            let to = from.offset(offsets[index]);
            if size.contains(to) {
                best.push(Move { piece, from, to });
            }
        }
    };
    // A king on a knight's square has no surcharge, so a mounted king has no steps here.
    append(Piece::King, king, &STEPS, steps);
    for stack in stacks.iter() {
        let carries_king = position.is_mounted() && stack.square == king && stack.knights == 1;
        if !carries_king {
            append(Piece::Knight, stack.square, &JUMPS, stack.jumps);
        }
    }
    append(Piece::Mounted, king, &JUMPS, rides);
}

/// Groups the knights by square, in the order of the squares.
fn stack_knights(knights: &[Square], stacks: &mut Vec<Stack>) {
    let alone = |&square| Stack { square, knights: 1, can_fetch: false, jumps: 0 };
    stacks.clear();
    stacks.extend(knights.iter().map(alone));
    stacks.sort_unstable_by_key(|stack| stack.square.sort_key());
    stacks.dedup_by(|next, stack| {
        let is_same_square = next.square == stack.square;
        stack.knights += usize::from(is_same_square);
        is_same_square
    });
}

/// A bit for each of [`STEPS`] that brings the king closer to `target`, on the board or off it.
fn closer_steps(king: Square, target: Square) -> u8 {
    let rows = target.row as i8 - king.row as i8;
    let columns = target.column as i8 - king.column as i8;
    let distance = rows.abs().max(columns.abs());
    let mut steps = 0;
    for (bit, (up, right)) in STEPS.into_iter().enumerate() {
        steps |= u8::from((rows - up).abs().max((columns - right).abs()) < distance) << bit;
    }
    steps
}
