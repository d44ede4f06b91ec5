//! Finds the header among the first records, without ever taking a row for a title.

use super::sample::Record;
use crate::platform::text::trim;
use crate::puzzle::Likeness;

/// The column in which `record` has `name`, in any case, unless it is plainly a row.
pub fn names_column(record: &Record, name: &str) -> Option<usize> {
    let column =
        record.cells.iter().position(|cell| trim(&cell.text).eq_ignore_ascii_case(name.as_bytes()));
    column.filter(|_| record.likeness() < Likeness::Strong)
}

/// The record that has the board column's `name`, with nothing like a row above it.
pub fn named(records: &[Record], name: &str) -> Option<usize> {
    let first_board = records
        .iter()
        .position(|record| record.likeness() > Likeness::None)
        .unwrap_or(records.len());
    let candidates =
        records.iter().enumerate().take(first_board + 1).filter_map(|(index, record)| {
            let column = names_column(record, name)?;
            let first_row = records[index + 1..].iter().find(|record| record.has_board_in(column));
            let is_below_a_row = || {
                first_row
                    .is_some_and(|row| records[..index].iter().any(|above| is_like(above, row)))
            };
            // A note that says "board" beside a lone king, or a title such as "Board,,", is no header.
            let is_doubtful = index == first_board
                || (record.filled().count() == 1
                    && first_board < records.len()
                    && record.cells.len() > 1);
            ((first_row.is_some() || !is_doubtful) && !is_below_a_row()).then_some((
                first_row.is_none(),
                is_comment(record),
                index,
            ))
        });
    candidates.min().map(|(_, _, index)| index)
}

/// The record above the first board that reads like the columns' names, if there is one.
pub fn unnamed(records: &[Record], column: usize, width: usize) -> Option<usize> {
    let is_row =
        |record: &Record| record.likeness() == Likeness::Strong || record.has_board_in(column);
    let (above, rows) = records.split_at(records.iter().position(is_row).unwrap_or(records.len()));
    let is_like_a_row = |record: &Record| rows.first().is_some_and(|row| is_like(record, row));
    let has_name = |record: &Record| {
        !is_comment(record)
            && record.cells.get(column).is_some_and(|cell| is_name(trim(&cell.text)))
            && (width == 1 || column > 0 || record.filled().count() > 1)
    };
    // A word above a column of numbers is sure to be no row, and the last such line is the header.
    let is_sure = |record: &Record| {
        has_name(record) && rows.first().is_some_and(|row| names_a_number(record, row))
    };
    let sure = above
        .iter()
        .take_while(|record| !is_like_a_row(record))
        .enumerate()
        .filter(|(_, record)| is_sure(record))
        .last();

    // Otherwise any later line may be a bad row, so only the first can be the header.
    let is_header = |record: &Record| {
        has_name(record) && !record.filled().any(is_number) && !is_like_a_row(record)
    };
    let is_title = |record: &Record| {
        is_comment(record)
            || (width > 1 && record.filled().count() == 1 && record.filled().all(is_name))
    };
    let first = || {
        above
            .iter()
            .enumerate()
            .find(|(_, record)| is_header(record) || !is_title(record))
            .filter(|(_, record)| is_header(record))
    };
    sure.or_else(first).map(|(index, _)| index)
}

/// A line such as `# notes`, but not a row such as `#1,D4A3` or a spreadsheet's `#N/A`.
pub fn is_comment(record: &Record) -> bool {
    let text = record.cells.first().map_or(&[][..], |cell| trim(&cell.text));
    let is_prose = |rest: &[u8]| match rest {
        [] => record.filled().count() == 1,
        [b' ' | b'\t' | b'#' | b'!', ..] => true,
        _ => {
            record.filled().count() == 1
                && has_word(rest)
                && rest.iter().any(u8::is_ascii_lowercase)
        }
    };
    text.strip_prefix(b"#").or_else(|| text.strip_prefix(b"//")).is_some_and(is_prose)
        && record.likeness() == Likeness::None
}

fn pairs<'a>(record: &'a Record, row: &'a Record) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    record.cells.iter().zip(&row.cells).map(|(cell, below)| (trim(&cell.text), trim(&below.text)))
}

/// Whether `record` has a word where `row` has a number.
fn names_a_number(record: &Record, row: &Record) -> bool {
    pairs(record, row).any(|(cell, below)| is_name(cell) && is_number(below))
}

/// Whether `record` might be a row like `row`: it has a cell that differs in its numbers at most.
fn is_like(record: &Record, row: &Record) -> bool {
    let shape = |text: &[u8]| {
        let mut shape: Vec<_> =
            text.iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte }).collect();
        shape.dedup_by(|one, other| *one == b'0' && *other == b'0');
        shape
    };
    let is_title = row.cells.len() > 1 && record.cells.len() == 1;
    !is_title
        && !names_a_number(record, row)
        && pairs(record, row).any(|(cell, below)| !cell.is_empty() && shape(cell) == shape(below))
}

fn is_number(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
        && text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'+'..=b'/' | b':'))
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || !byte.is_ascii()
}

/// Boards have no three letters in a row, even with a slip of the hand.
fn has_word(text: &[u8]) -> bool {
    text.windows(3).any(|letters| letters.iter().all(is_letter))
}

/// Whether a cell is a column's name, rather than a bad board or the mark of a missing value.
fn is_name(text: &[u8]) -> bool {
    const MISSING: [&str; 11] = [
        "na", "n/a", "nan", "null", "none", "nil", "missing", "error", "invalid", "unknown", "tbd",
    ];
    let is_missing = MISSING.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
        || (text.starts_with(b"#") && !text.iter().any(u8::is_ascii_lowercase));
    !is_missing
        && match text.iter().position(u8::is_ascii_digit) {
            Some(first_digit) => has_word(&text[..first_digit]),
            None => text.iter().any(is_letter),
        }
}
