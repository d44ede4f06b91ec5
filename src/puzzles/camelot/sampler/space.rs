//! What can be said about the boards of one size without drawing any.

use crate::camelot::{Size, Square, reference};
use crate::puzzles::interface::{BoardKind, CountRange};
use crate::runtime::Message;

/// The boards of one size with some range of knights, all on distinct squares.
pub(super) struct Space {
    pub size: Size,
    pub squares: Vec<Square>,
    pub knights: CountRange,
    is_always_solvable: bool,
    /// No solvable board needs more moves.
    most_moves: u32,
}

impl Space {
    /// `knights` is cut to the room on the board.
    pub fn new(size: Size, knights: CountRange) -> Self {
        let knights = CountRange { most: knights.most.min(size.area() as u32 - 1), ..knights };
        let centre = Square { row: size.rows / 2, column: size.columns / 2 };
        let mut jumps = reference::knight_distances(size, centre);
        jumps.sort_unstable();
        let is_connected = jumps.iter().all(|&jumps| jumps < size.area() as u64);
        let side = u32::from(size.rows.max(size.columns));
        let most_moves = if knights.most == 0 {
            0
        } else if is_connected {
            // At worst the knights stand farthest from the centre, and every piece makes its own way.
            jumps.iter().rev().take(knights.most as usize).sum::<u64>() as u32 + side / 2
        } else {
            // They may have to meet elsewhere, but none is more jumps away than the board is long.
            (knights.most + 1) * side.max(4)
        };
        // Two squares hold one knight at most, and the king can walk to it.
        let is_always_solvable = is_connected || size.area() == 2;
        Self { size, squares: size.squares().collect(), knights, is_always_solvable, most_moves }
    }

    /// Whether every board is of this kind, so that none needs solving.
    #[inline]
    pub fn has_only(&self, kind: BoardKind) -> bool {
        kind == BoardKind::Moves(CountRange::ANY) && self.is_always_solvable
    }

    pub fn knights_cannot_move(&self) -> bool {
        self.size.rows.min(self.size.columns) < 2 || self.size.rows.max(self.size.columns) < 3
    }

    /// All pieces but one must move, so more knights than moves would be drawn only to be rejected.
    #[inline]
    pub fn knights_for(&self, kind: BoardKind) -> CountRange {
        let BoardKind::Moves(moves) = kind else { return self.knights };
        CountRange {
            most: self.knights.most.min(moves.most).max(self.knights.least),
            ..self.knights
        }
    }

    pub fn impossible(&self, kind: BoardKind) -> Option<Message> {
        let Self { size, knights, most_moves, .. } = self;
        Some(match kind {
            BoardKind::Unsolvable if self.is_always_solvable => {
                Message::new(format!("knights can always meet on the {size} board"))
                    .with_cure("try {size=3x3} or {size=8x2}")
            }
            BoardKind::Unsolvable if knights.most < 2 => {
                Message::new("the king can always walk to a lone knight")
                    .with_cure("raise {knights}")
            }
            BoardKind::Moves(moves) if moves.most < knights.least => {
                Message::new(format!("{0} knights need at least {0} moves", knights.least))
                    .with_cure("lower {knights} or raise {moves}")
            }
            BoardKind::Moves(moves) if moves.least > *most_moves => Message::new(format!(
                "{} knights on {size} never need more than {most_moves} moves",
                knights.most
            ))
            .with_cure("lower {moves}, or raise {knights} or {size}"),
            _ => return None,
        })
    }

    /// The number of ways to place the pieces, at most `u64::MAX`.
    pub fn boards(&self, kind: BoardKind) -> u64 {
        let (knights, area) = (self.knights_for(kind), self.size.area() as u64);
        let (mut placements, mut total) = (1u64, 0u64);
        for count in 0..=knights.most {
            placements = placements.saturating_mul(area - u64::from(count));
            if count >= knights.least || placements == u64::MAX {
                total = total.saturating_add(placements);
            }
            if total == u64::MAX {
                break;
            }
        }
        total
    }

    /// About a second's worth of draws. A draw costs a vector for each knight and each 64 squares,
    /// and with few knights many squares tie for the best sum and must all be tried. The formula
    /// decides when a depth runs out, so it is part of what a seed promises.
    pub fn patience(&self, kind: BoardKind) -> u64 {
        let (knights, area) = (self.knights_for(kind), self.size.area() as u64);
        let cost = |count: u64| (count + 16 + 2 * area / (count + 1).pow(2)) * area.div_ceil(64);
        let total_cost: u64 = (knights.least..=knights.most).map(|count| cost(count.into())).sum();
        500_000_000 * knights.len() / total_cost
    }
}
