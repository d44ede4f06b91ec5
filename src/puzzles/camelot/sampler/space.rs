//! The sizes that a corpus draws from, and what can be said of their boards without drawing any.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::platform::text::excerpt;
use crate::puzzles::camelot::{ParseError, Size, Square, reference};
use crate::puzzles::{BoardKind, CountRange};
use crate::runtime::Message;

/// One or more board sizes: `30x26`, a list such as `5x5,8x8`, or ranges such as `5..30x5..26`.
///
/// It is a set, so neither the order of a list nor a repeat in it changes what is drawn.
///
/// `contest` is every size from 1x1 to 30x26, drawn as contest tests need: a quarter of the boards
/// have the largest size, and many have only a few knights or as many as fit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sizes {
    sizes: Vec<Size>,
    pub(super) is_contest: bool,
}

impl Sizes {
    /// The sizes that are spelled `contest`.
    pub(crate) fn contest() -> Self {
        Self { is_contest: true, .."1..30x1..26".parse().expect("these are valid sizes") }
    }

    /// The sizes, by rows and then by columns. There is at least one.
    pub(crate) fn as_slice(&self) -> &[Size] {
        &self.sizes
    }
}

impl From<Size> for Sizes {
    fn from(size: Size) -> Self {
        Self { sizes: vec![size], is_contest: false }
    }
}

/// The smallest and the largest size of `8x8`, `5..30x26` or `5..30x5..26`.
fn parse_bounds(text: &str) -> Option<(Size, Size)> {
    fn ends(side: &str) -> (&str, &str) {
        side.split_once("..=").or(side.split_once("..")).unwrap_or((side, side))
    }
    let (rows, columns) = text.split_once(['x', 'X', '×'])?;
    let ((least_rows, most_rows), (least_columns, most_columns)) = (ends(rows), ends(columns));
    let smallest: Size = format!("{least_rows}x{least_columns}").parse().ok()?;
    let largest: Size = format!("{most_rows}x{most_columns}").parse().ok()?;
    let is_ordered = smallest.rows <= largest.rows && smallest.columns <= largest.columns;
    is_ordered.then_some((smallest, largest))
}

impl FromStr for Sizes {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text == "contest" {
            return Ok(Self::contest());
        }
        let mut sides = BTreeSet::new();
        for item in text.split(',') {
            let invalid = || ParseError::Size(excerpt(item.as_bytes()));
            let (least, most) = parse_bounds(item).ok_or_else(invalid)?;
            sides.extend((least.rows..=most.rows).cartesian_product(least.columns..=most.columns));
        }
        let sizes = sides.into_iter().map(|(rows, columns)| Size { rows, columns }).collect();
        Ok(Self { sizes, is_contest: false })
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_contest {
            return f.pad("contest");
        }
        // Runs of columns within each number of rows; then equal runs in adjacent rows are joined.
        let mut blocks: Vec<(Size, Size)> = Vec::new();
        for run in self.sizes.chunk_by(|a, b| a.rows == b.rows && a.columns + 1 == b.columns) {
            let (first, last) = (run[0], run[run.len() - 1]);
            let end_above = Size { rows: last.rows - 1, ..last };
            let above = blocks
                .iter_mut()
                .find(|(start, end)| start.columns == first.columns && *end == end_above);
            match above {
                Some((_, largest)) => *largest = last,
                None => blocks.push((first, last)),
            }
        }
        let side = |least: u8, most: u8| {
            if least == most { least.to_string() } else { format!("{least}..{most}") }
        };
        let block = |(least, most): &(Size, Size)| {
            format!("{}x{}", side(least.rows, most.rows), side(least.columns, most.columns))
        };
        f.pad(&blocks.iter().map(block).join(","))
    }
}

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

    /// All pieces but one must move, so more knights than moves would be drawn only to be rejected.
    #[inline]
    pub fn knights_for(&self, kind: BoardKind) -> CountRange {
        let BoardKind::Moves(moves) = kind else { return self.knights };
        let CountRange { least, most } = self.knights;
        CountRange { least, most: most.min(moves.most).max(least) }
    }

    /// Why there is no such board. With `near_misses`, an unsolvable one is made from a solvable one.
    pub fn impossible(&self, kind: BoardKind, near_misses: bool) -> Option<Message> {
        let Self { size, knights: CountRange { least, most }, most_moves, .. } = *self;
        let knights_can_move = size.rows.min(size.columns) >= 2 && size.rows.max(size.columns) >= 3;
        let because = |cause: &str, cure: &'static str| Some(Message::new(cause).with_cure(cure));
        match kind {
            BoardKind::Unsolvable if self.is_always_solvable => because(
                &format!("knights can always meet on the {size} board"),
                "try {size=3x3} or {size=8x2}",
            ),
            BoardKind::Unsolvable if most < 2 => {
                because("the king can always walk to a lone knight", "raise {knights}")
            }
            BoardKind::Unsolvable if near_misses && !knights_can_move => because(
                &format!("no board of two knights on {size} is solvable, so none is nearly so"),
                "pass {unsolvable_kind=random}",
            ),
            BoardKind::Moves(moves) if moves.most < least => because(
                &format!("{least} knights need at least {least} moves"),
                "lower {knights} or raise {moves}",
            ),
            BoardKind::Moves(moves) if moves.least > most_moves => because(
                &format!("{most} knights on {size} never need more than {most_moves} moves"),
                "lower {moves}, or raise {knights} or {size}",
            ),
            _ => None,
        }
    }

    /// The number of ways to place the pieces, at most `u64::MAX`.
    pub fn boards(&self, kind: BoardKind) -> u64 {
        let (knights, area) = (self.knights_for(kind), self.size.area() as u64);
        let placements = |count: u32| {
            (0..=u64::from(count)).try_fold(1u64, |ways, taken| ways.checked_mul(area - taken))
        };
        let add = |total: u64, count| total.checked_add(placements(count)?);
        (knights.least..=knights.most).try_fold(0, add).unwrap_or(u64::MAX)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_a_set_that_is_written_briefly() {
        for (text, count, written) in [
            ("8 X 8", 1, "8x8"),
            ("8x8,5x5,8x8", 2, "5x5,8x8"),
            ("5..30x5..=26", 572, "5..30x5..26"),
            ("contest", 780, "contest"),
            ("3..4x2,4x3,9x1..2", 5, "3x2,4x2..3,9x1..2"),
        ] {
            let sizes: Sizes = text.parse().unwrap();
            assert_eq!((sizes.sizes.len(), sizes.to_string()), (count, written.into()));
            assert_eq!(written.parse(), Ok(sizes));
        }
        for text in ["", "8", "8x8,", "9..5x5", "5x5..27", "0..3x3", "5..x5"] {
            assert!(text.parse::<Sizes>().is_err(), "{text}");
        }
    }
}
