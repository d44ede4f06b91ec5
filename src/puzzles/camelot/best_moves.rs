//! Every first move of an optimal solution, on a board of any size.
//!
//! An optimal solution is a gathering square, a knight that fetches the king, and a pickup square,
//! with every piece taking a shortest way to where it is due. The pieces move independently, so a
//! move is optimal exactly if, for some such choice, it brings its piece closer to that place.

use super::distances::Distances;
use super::route::Gathering;
use super::square::{JUMPS, STEPS};
use super::{Move, Piece, Position, Square};
use crate::platform::kernel::set_bits;

/// The knights on one square.
struct Stack {
    square: Square,
    knights: usize,
    /// Whether one of them can fetch the king, for the gathering under consideration.
    can_fetch: bool,
    /// A bit for each of [`JUMPS`] that is optimal for one of them without the king.
    jumps: u8,
}

/// Finds the best moves of one position after another, with a buffer that it reuses.
#[derive(Default)]
pub(super) struct BestMoves {
    stacks: Vec<Stack>,
}

impl BestMoves {
    /// Appends the best moves, in the order of [`Position::legal_moves`]. `gatherings`
    /// are all the optimal ones.
    pub fn find(
        &mut self,
        distances: Distances<'_>,
        position: &Position,
        gatherings: &[Gathering],
        best: &mut Vec<Move>,
    ) {
        let (size, king) = (distances.size, position.king());
        self.stack_knights(position.knights());
        // A bit for each of STEPS that is optimal for the king, and each of JUMPS if he rides.
        let (mut steps, mut rides) = (0, 0);
        for gathering in gatherings {
            let mut fetchers = 0;
            for stack in &mut self.stacks {
                stack.can_fetch = false;
                for pickup in gathering.pickups(distances, king, stack.square) {
                    stack.can_fetch = true;
                    stack.jumps |= distances.map(pickup).closer_jumps(size, stack.square);
                    steps |= closer_steps(king, pickup);
                }
                fetchers += stack.knights * usize::from(stack.can_fetch);
            }
            let to_target = distances.map(gathering.square);
            for stack in &mut self.stacks {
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
        for stack in &self.stacks {
            let carries_king = position.is_mounted() && stack.square == king && stack.knights == 1;
            if !carries_king {
                append(Piece::Knight, stack.square, &JUMPS, stack.jumps);
            }
        }
        append(Piece::Mounted, king, &JUMPS, rides);
    }

    /// Groups the knights by square, in the order of the squares.
    fn stack_knights(&mut self, knights: &[Square]) {
        let alone = |&square| Stack { square, knights: 1, can_fetch: false, jumps: 0 };
        self.stacks.clear();
        self.stacks.extend(knights.iter().map(alone));
        self.stacks.sort_unstable_by_key(|stack| stack.square.sort_key());
        self.stacks.dedup_by(|next, stack| {
            let is_same_square = next.square == stack.square;
            stack.knights += usize::from(is_same_square);
            is_same_square
        });
    }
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
