//! Finds the header among the first records, without ever taking a row for a title.

use std::iter::zip;

use itertools::Itertools;

use crate::formats::columns::bare_name;
use crate::formats::layout::SampleRow;
use crate::platform::text::{is_letter, trim};
use crate::puzzles::Likeness;

/// The record that names the board column. Only titles may stand above it.
pub fn find_by_name(records: &[SampleRow], name: &str) -> Option<usize> {
    let first_with_board = records.iter().position(SampleRow::has_board);
    let searched = first_with_board.map_or(records.len(), |index| index + 1);
    let candidates = (0..searched).filter_map(|index| {
        let column = column_named(&records[index], name)?;
        let rows = &records[index + 1..];
        let first_row = rows.iter().find(|row| row.has_board_in(column));
        let follows_a_row =
            first_row.is_some_and(|row| records[..index].iter().any(|above| is_like(above, row)));
        let is_header = !follows_a_row && can_be_header(&records[index], rows, first_row);
        // Of several, the best has boards below its name, is no comment, and comes first.
        is_header.then_some((first_row.is_none(), is_comment(&records[index]), index))
    });
    candidates.min().map(|(_, _, index)| index)
}

fn column_named(record: &SampleRow, name: &str) -> Option<usize> {
    record.cells().position(|cell| bare_name(cell).eq_ignore_ascii_case(name.as_bytes()))
}

/// Whether a record that has the board column's name is a header, rather than a row with a note
/// that says "board", a title such as `Board,,`, or a comment. `first_row` has a board below the name.
fn can_be_header(record: &SampleRow, rows: &[SampleRow], first_row: Option<&SampleRow>) -> bool {
    let heads_boards = |column: usize| rows.iter().any(|row| row.has_board_in(column));
    let is_first_of_rows =
        (0..record.width()).any(|column| record.has_board_in(column) && heads_boards(column));
    let is_sure_board = record.likeness() == Likeness::Strong;
    match first_row {
        // NumPy writes its header as a comment: `# board,moves`.
        Some(row) if is_comment(record) => {
            record.filled().count() > 1 && record.width() == row.width()
        }
        Some(_) => !(is_first_of_rows && is_sure_board),
        None => {
            let is_title = record.width() > 1
                && record.filled().count() == 1
                && rows.iter().any(SampleRow::has_board);
            let is_remark = is_comment(record)
                && record.get(0).is_some_and(|cell| trim(cell) != bare_name(cell))
                && !rows.is_empty();
            !(is_first_of_rows || is_sure_board || is_title || is_remark)
        }
    }
}

/// The record above the first board that reads like the columns' names, if there is one.
pub fn guess(records: &[SampleRow], board_column: usize, width: usize) -> Option<usize> {
    let is_row = |record: &SampleRow| {
        record.likeness() == Likeness::Strong || record.has_board_in(board_column)
    };
    let (above, rows) = records.split_at(records.iter().position(is_row).unwrap_or(records.len()));
    let is_like_a_row = |record: &SampleRow| rows.first().is_some_and(|row| is_like(record, row));
    let names_the_boards = |record: &SampleRow| {
        !is_comment(record)
            && record.get(board_column).is_some_and(|cell| is_name(trim(cell)))
            && (width == 1 || board_column > 0 || record.filled().count() > 1)
    };

    // A word above a column of numbers is surely no row, and the last such line is the header.
    let is_sure = |record: &SampleRow| {
        names_the_boards(record) && rows.first().is_some_and(|row| names_a_number(record, row))
    };
    let before_rows = above.iter().position(is_like_a_row).unwrap_or(above.len());
    if let Some(index) = above[..before_rows].iter().rposition(is_sure) {
        return Some(index);
    }

    // Otherwise any later line may be a bad row, so only the first after the titles can be it.
    let is_header = |record: &SampleRow| {
        names_the_boards(record) && !record.filled().any(is_number) && !is_like_a_row(record)
    };
    let is_title = |record: &SampleRow| {
        is_comment(record)
            || (width > 1 && record.filled().count() == 1 && record.filled().all(is_name))
    };
    let index = above.iter().position(|record| is_header(record) || !is_title(record))?;
    is_header(&above[index]).then_some(index)
}

/// Whether the rows start with R's row names, for which the header has no cell.
pub fn lacks_row_names(header: &SampleRow, rows: &[SampleRow], head: &[u8], name: &str) -> bool {
    // A last row that was cut off says nothing.
    let rows = without_unended(rows, head);
    if rows.is_empty() || rows.iter().any(|row| row.width() != header.width() + 1) {
        return false;
    }
    let is_quoted = |record: &SampleRow| head[record.place.start] == b'"';
    let is_full = |row: &SampleRow| row.get(header.width()).is_some_and(|cell| !cell.is_empty());
    match column_named(header, name) {
        Some(column) => {
            rows.iter().any(|row| row.has_board_in(column + 1))
                && !rows.iter().any(|row| row.has_board_in(column))
        }
        // By default, R puts quotes around the names of both the columns and the rows.
        None => {
            let starts_with_board =
                |row: &SampleRow| row.has_board_in(0) && row.likeness_of(0) == row.likeness();
            header.likeness() < Likeness::Strong
                && is_quoted(header)
                && rows.iter().all(is_quoted)
                && rows.iter().any(is_full)
                && !rows.iter().any(starts_with_board)
        }
    }
}

/// `records` without a last one that has no line end, unless that is the only one.
pub fn without_unended<'a>(records: &'a [SampleRow], head: &[u8]) -> &'a [SampleRow] {
    let is_ended = |record: &SampleRow| b"\n\r".contains(&head[record.place.end - 1]);
    match records {
        [_, .., last] if !is_ended(last) => &records[..records.len() - 1],
        all => all,
    }
}

/// A line such as `# notes`, but not a row such as `#1,D4A3` or a spreadsheet's `#N/A`.
pub fn is_comment(record: &SampleRow) -> bool {
    let text = record.get(0).map_or(&[][..], trim);
    let is_alone = || record.filled().count() == 1;
    let is_prose = |rest: &[u8]| match rest {
        [] => is_alone(),
        [b' ' | b'\t' | b'#' | b'!', ..] => true,
        _ => is_alone() && has_word(rest) && rest.iter().any(u8::is_ascii_lowercase),
    };
    text.strip_prefix(b"#").or_else(|| text.strip_prefix(b"//")).is_some_and(is_prose)
        && !record.has_board()
}

/// Whether `record` has a word where `row` has a number.
fn names_a_number(record: &SampleRow, row: &SampleRow) -> bool {
    zip(record.cells(), row.cells())
        .any(|(cell, below)| is_name(trim(cell)) && is_number(trim(below)))
}

/// Whether `record` might be a row like `row`: it has a cell that differs only in its numbers.
fn is_like(record: &SampleRow, row: &SampleRow) -> bool {
    let shape = |cell: &[u8]| -> Vec<u8> {
        let zeroed = trim(cell).iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte });
        zeroed.dedup_by(|&one, &other| one == b'0' && other == b'0').collect()
    };
    let is_alike = |(cell, below)| !trim(cell).is_empty() && shape(cell) == shape(below);
    let is_title = row.width() > 1 && record.width() == 1;
    !is_title && !names_a_number(record, row) && zip(record.cells(), row.cells()).any(is_alike)
}

/// Numbers, dates and times.
fn is_number(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
        && text.iter().all(|byte| byte.is_ascii_digit() || b"+,-./:".contains(byte))
}

/// Three letters in a row make a word. A mistyped board rarely has them.
fn has_word(text: &[u8]) -> bool {
    text.windows(3).any(|letters| letters.iter().copied().all(is_letter))
}

/// Whether a cell is a column's name, rather than a bad board or the mark of a missing value.
fn is_name(text: &[u8]) -> bool {
    const MISSING: [&str; 11] = [
        "na", "n/a", "nan", "null", "none", "nil", "missing", "error", "invalid", "unknown", "tbd",
    ];
    let is_spreadsheet_error = text.starts_with(b"#") && !text.iter().any(u8::is_ascii_lowercase);
    let is_missing = MISSING.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    if is_spreadsheet_error || is_missing {
        return false;
    }
    match text.iter().position(u8::is_ascii_digit) {
        Some(first_digit) => has_word(&text[..first_digit]),
        None => text.iter().copied().any(is_letter),
    }
}
