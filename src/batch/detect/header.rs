//! Finds the header among the first records, without ever taking a row for a title.

use super::sample::Record;
use crate::puzzle::Likeness;
use crate::text::trim;

/// The column in which `record` has `name`, in any case, unless it is plainly a row.
pub fn names_column(record: &Record, name: &str) -> Option<usize> {
    let column =
        record.cells.iter().position(|cell| trim(&cell.text).eq_ignore_ascii_case(name.as_bytes()));
    column.filter(|_| record.likeness() < Likeness::Strong)
}

/// The record that has the board column's `name` and comes before every board.
pub fn named(records: &[Record], name: &str) -> Option<usize> {
    let first_board = records
        .iter()
        .position(|record| record.likeness() > Likeness::None)
        .unwrap_or(records.len());
    let candidates =
        records.iter().enumerate().take(first_board + 1).filter_map(|(index, record)| {
            let column = names_column(record, name)?;
            let has_boards = records[index + 1..].iter().any(|record| record.has_board_in(column));
            // A note that says "board" beside a lone king does not make that row a header.
            (has_boards || index < first_board).then_some((!has_boards, is_comment(record), index))
        });
    candidates.min().map(|(_, _, index)| index)
}

/// The first record that reads like names, if only titles and comments stand above it.
pub fn unnamed(records: &[Record], column: usize, width: usize) -> Option<usize> {
    let is_title = |record: &Record| {
        is_comment(record)
            || (width > 1 && record.filled().count() == 1 && record.filled().all(has_word))
    };
    let first_row = records.iter().find(|record| record.has_board_in(column));
    let is_like_a_row = |record: &Record| {
        let pairs = record.cells.iter().zip(first_row.iter().flat_map(|row| &row.cells));
        pairs
            .map(|(cell, other)| [cell, other].map(|cell| shape(&cell.text)))
            .any(|[one, other]| !one.is_empty() && one == other)
    };
    let is_header = |record: &Record| {
        let is_number =
            |text: &[u8]| text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'+'..=b'/' | b':'));
        !is_comment(record)
            && record.cells.get(column).is_some_and(|cell| is_name(trim(&cell.text)))
            && !record.filled().any(is_number)
            && !is_like_a_row(record)
            && (width == 1 || column > 0 || record.filled().count() > 1)
    };
    let above_boards = records
        .iter()
        .take_while(|record| record.likeness() < Likeness::Strong && !record.has_board_in(column));
    above_boards
        .enumerate()
        .find(|(_, record)| is_header(record) || !is_title(record))
        .filter(|(_, record)| is_header(record))
        .map(|(index, _)| index)
}

/// A line such as `# notes`, but not a row such as `#1,D4A3`.
pub fn is_comment(record: &Record) -> bool {
    let text = record.cells.first().map_or(&[][..], |cell| trim(&cell.text));
    let marked = text.strip_prefix(b"#").or_else(|| text.strip_prefix(b"//"));
    let is_numbering = |rest: &[u8]| record.cells.len() > 1 && rest.iter().all(u8::is_ascii_digit);
    marked.is_some_and(|rest| !is_numbering(rest)) && record.likeness() == Likeness::None
}

/// A cell with each number as one 0, in which ids such as `row7` and `row12` are alike.
fn shape(text: &[u8]) -> Vec<u8> {
    let mut shape: Vec<_> =
        trim(text).iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte }).collect();
    shape.dedup_by(|one, other| *one == b'0' && *other == b'0');
    shape
}

/// Boards have no three letters in a row, even with a slip of the hand.
fn has_word(text: &[u8]) -> bool {
    text.windows(3)
        .any(|letters| letters.iter().all(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()))
}

/// Whether a cell of the board column is its name rather than a bad board or a missing one.
fn is_name(text: &[u8]) -> bool {
    const MISSING: [&[u8]; 7] = [b"na", b"n/a", b"nan", b"null", b"none", b"nil", b"missing"];
    let stem =
        &text[..text.iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |last| last + 1)];
    stem.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
        && !stem.iter().any(u8::is_ascii_digit)
        && (stem.len() == text.len() || has_word(stem))
        && !MISSING.iter().any(|word| text.eq_ignore_ascii_case(word))
}
