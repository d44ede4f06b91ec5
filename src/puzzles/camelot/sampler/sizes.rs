//! The sizes that a corpus draws its boards from.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::camelot::{ParseError, Size};
use crate::platform::text::excerpt;

/// One or more board sizes: `30x26`, a list such as `5x5,8x8`, or ranges such as `5..30x5..26`.
///
/// It is a set, so neither the order of a list nor a repeat in it changes what is drawn.
///
/// `contest` is every size from 1x1 to 30x26, drawn as contest tests need: a quarter of the boards
/// have the largest size, and many have only a few knights or as many as fit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sizes {
    sizes: Vec<Size>,
    is_contest: bool,
}

impl Sizes {
    /// The sizes that are spelled `contest`.
    pub(crate) fn contest() -> Self {
        Self { is_contest: true, .."1..30x1..26".parse().expect("these are valid sizes") }
    }

    pub(super) fn is_contest(&self) -> bool {
        self.is_contest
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
fn parse_bounds(text: &str) -> Result<(Size, Size), ParseError> {
    fn ends(side: &str) -> (&str, &str) {
        side.split_once("..=").or(side.split_once("..")).unwrap_or((side, side))
    }
    let read = || {
        let (rows, columns) = text.split_once(['x', 'X', '×'])?;
        let ((least_rows, most_rows), (least_columns, most_columns)) = (ends(rows), ends(columns));
        let smallest: Size = format!("{least_rows}x{least_columns}").parse().ok()?;
        let largest: Size = format!("{most_rows}x{most_columns}").parse().ok()?;
        let is_ordered = smallest.rows <= largest.rows && smallest.columns <= largest.columns;
        is_ordered.then_some((smallest, largest))
    };
    read().ok_or_else(|| ParseError::Size(excerpt(text.as_bytes())))
}

impl FromStr for Sizes {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text == "contest" {
            return Ok(Self::contest());
        }
        let mut sides = BTreeSet::new();
        for item in text.split(',') {
            let (smallest, largest) = parse_bounds(item)?;
            for rows in smallest.rows..=largest.rows {
                sides.extend((smallest.columns..=largest.columns).map(|columns| (rows, columns)));
            }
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
            let above = blocks.iter_mut().find(|(smallest, largest)| {
                (largest.rows + 1, smallest.columns, largest.columns)
                    == (first.rows, first.columns, last.columns)
            });
            match above {
                Some((_, largest)) => *largest = last,
                None => blocks.push((first, last)),
            }
        }
        let side = |least: u8, most: u8| {
            if least == most { least.to_string() } else { format!("{least}..{most}") }
        };
        let block = |(smallest, largest): &(Size, Size)| {
            format!(
                "{}x{}",
                side(smallest.rows, largest.rows),
                side(smallest.columns, largest.columns)
            )
        };
        f.pad(&blocks.iter().map(block).collect::<Vec<_>>().join(","))
    }
}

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
