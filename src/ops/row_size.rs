//! The size that the other fields of a row give to its board.

use std::borrow::Cow;

use crate::context::Context;
use crate::platform::text::{decode, trim};
use crate::puzzles::{BoardOptions, BulkPuzzle, PuzzleChoice};

/// No board has a longer side, so a larger number counts something else.
const LONGEST_SIDE: f64 = 99.0;

/// `board` with the size that the other `fields` of its row give it, as a row of a file would.
///
/// The fields are names with their values as text. Those that count are `size`, or else `rows`
/// with `columns` or `cols`. A missing value, text with no digit and a number over 99 leave the
/// board as it is. Any other value that is not a size makes it invalid. A board that has its own
/// size, or whose puzzle has only one, never changes.
///
/// ```
/// let context = muster::Context::new();
/// assert_eq!(muster::with_row_size(&context, "A1B2", [("rows", "3"), ("cols", "4")]), "3x4:A1B2");
/// assert_eq!(muster::with_row_size(&context, "A1B2", [("size", "NULL")]), "A1B2");
/// ```
pub fn with_row_size<'a>(
    context: &Context,
    board: &str,
    fields: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> String {
    let mut size = RowSize::default();
    for (name, value) in fields {
        if let Some(field) = SizeField::named(name.as_bytes()) {
            size.add(field, value.as_bytes().into());
        }
    }
    let puzzle = context.puzzles(&BoardOptions::default()).get(PuzzleChoice::Mixed);
    let mut sized = Vec::new();
    size.write_board(&*puzzle, board.as_bytes(), &mut sized);
    decode(&sized).into_owned()
}

/// A field of a row that gives its board a size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeField {
    /// Both sides, as in `3x4`.
    Size,
    /// The height.
    Rows,
    /// The width.
    Columns,
}

impl SizeField {
    /// The field that a column or a key of this name is, in any case.
    pub fn named(name: &[u8]) -> Option<Self> {
        use SizeField::{Columns, Rows, Size};
        let names = [("size", Size), ("rows", Rows), ("columns", Columns), ("cols", Columns)];
        let name = trim(name);
        let found = names.iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes()));
        found.map(|&(_, field)| field)
    }
}

/// The values of the [`SizeField`]s that one row has.
#[derive(Default)]
pub(crate) struct RowSize<'a>([Option<Cow<'a, [u8]>>; 3]);

impl<'a> RowSize<'a> {
    /// A null is an empty `value`.
    pub fn add(&mut self, field: SizeField, value: Cow<'a, [u8]>) {
        let slot = &mut self.0[field as usize];
        match slot {
            Some(earlier) if may_be_size(earlier) => {
                // Two fields that disagree, such as `size` and `Size`, make text that is no size.
                if may_be_size(&value) && trim(earlier) != trim(&value) {
                    *earlier = [trim(earlier), b" or ", trim(&value)].concat().into();
                }
            }
            _ => *slot = Some(value),
        }
    }

    pub fn has(&self, field: SizeField) -> bool {
        self.0[field as usize].is_some()
    }

    /// These values, with those of a `farther` object where these are none.
    pub fn or(mut self, farther: Self) -> Self {
        for (own, other) in self.0.iter_mut().zip(farther.0) {
            if other.is_some() && !own.as_deref().is_some_and(may_be_size) {
                *own = other;
            }
        }
        self
    }

    /// What the row gives as a size, which need not be a valid one. `None` leaves the default.
    pub fn text(&self) -> Option<Cow<'_, [u8]>> {
        match &self.0 {
            [Some(size), ..] if may_be_size(size) => Some(trim(size).into()),
            [_, Some(rows), Some(columns)] => {
                let sides = [trim(rows), trim(columns)];
                let counts_other_things = sides.into_iter().any(is_large_number);
                if counts_other_things || !sides.into_iter().any(has_digit) {
                    return None;
                }
                Some(sides.map(without_fraction).join(&b'x').into())
            }
            _ => None,
        }
    }

    /// Appends `board` with this size. One that is not valid makes the board invalid.
    pub fn write_board(&self, puzzle: &dyn BulkPuzzle, board: &[u8], out: &mut Vec<u8>) {
        match self.text() {
            Some(size) => puzzle.write_with_size(board, &size, out),
            None => out.extend_from_slice(board),
        }
    }
}

/// False if a value of `size` leaves the default.
#[inline]
pub(crate) fn may_be_size(value: &[u8]) -> bool {
    has_digit(value) && !is_large_number(value)
}

fn has_digit(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit)
}

fn is_large_number(value: &[u8]) -> bool {
    // The usual sizes and sides are settled without parsing.
    if value.len() < 3 || value.iter().take(3).any(|&byte| byte == b'x') || !has_digit(value) {
        return false;
    }
    decode(trim(value)).parse::<f64>().is_ok_and(|number| number > LONGEST_SIDE)
}

/// pandas writes the integers of a column with gaps as `5.0`, and a decimal column has `5.00`.
fn without_fraction(number: &[u8]) -> &[u8] {
    match number.iter().rposition(|&byte| byte != b'0') {
        Some(point) if number[point] == b'.' => &number[..point],
        _ => number,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_s_fields_give_a_size_or_leave_the_default() {
        let context = Context::new();
        let sized =
            |fields: &[(&str, &str)]| with_row_size(&context, "A1B2", fields.iter().copied());
        for unrelated in ["", "NA", "\\N", "large", "inf", "100", " 1024.5 ", "1e6"] {
            assert_eq!(sized(&[("size", unrelated)]), "A1B2");
            assert_eq!(sized(&[("rows", unrelated), ("cols", unrelated)]), "A1B2");
            assert_eq!(
                sized(&[("size", unrelated), ("Rows", "3.0"), ("columns", "10")]),
                "3x10:A1B2"
            );
        }
        assert_eq!(sized(&[("rows", "4"), ("cols", "4"), ("SIZE", " 3x3")]), "3x3:A1B2");
        assert_eq!(sized(&[("rows", "1000"), ("cols", "4")]), "A1B2");
        assert_eq!(sized(&[("rows", "4")]), "A1B2");
        for doubtful in [
            &[("size", "3")][..],
            &[("size", "[3,3]")],
            &[("rows", "3"), ("cols", "NA")],
            &[("size", "3x3"), ("Size", "4x4")],
        ] {
            assert!(sized(doubtful).parse::<crate::camelot::Board>().is_err(), "{doubtful:?}");
        }
    }
}
