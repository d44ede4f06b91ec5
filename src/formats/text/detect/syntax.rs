//! Tells JSON Lines, delimited columns and a bare list of boards apart.

use super::sample::Head;
use crate::formats::layout::SampleRow;
use crate::formats::text::records::{Syntax, closing_quote, lines};
use crate::platform::text::{skip, trim};
use crate::puzzles::interface::Likeness;

/// How many lines are looked at for JSON objects, or for the board column's name.
const FIRST_LINES: usize = 20;
/// Of those that fit equally well, the last is chosen.
const DELIMITERS: &[u8] = b"|\t;,";

fn opens_object(text: &[u8]) -> bool {
    let inside = skip(text, b"").strip_prefix(b"{");
    inside.is_some_and(|inside| matches!(inside.trim_ascii_start(), [b'"' | b'}', ..]))
}

pub fn is_json_array(bytes: &[u8]) -> bool {
    let starts_value =
        |text: &[u8]| opens_object(text) || matches!(text.trim_ascii_start(), [b'"', ..]);
    bytes.trim_ascii_start().strip_prefix(b"[").is_some_and(starts_value)
}

/// Whether the first line opens an object, or most of the first lines do.
pub fn is_json_lines(bytes: &[u8]) -> bool {
    let filled = lines(bytes).map(|(_, line)| line).filter(|line| !line.trim_ascii().is_empty());
    let first: Vec<_> = filled.take(FIRST_LINES).collect();
    let objects = first.iter().filter(|line| opens_object(line)).count();
    opens_object(bytes) || 2 * objects >= first.len().max(1)
}

/// The delimiter that Excel's `sep=;` line declares.
pub fn declared_delimiter(line: &[u8]) -> Option<u8> {
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (key, [delimiter, padding @ ..]) = line.split_at_checked(4)? else { return None };
    let is_declaration = key.eq_ignore_ascii_case(b"sep=")
        && padding.iter().all(|byte| byte == delimiter || *byte == b',');
    (is_declaration && *delimiter != b'"' && delimiter.is_ascii()).then_some(*delimiter)
}

/// How well a delimiter fits. The fields are compared in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// Whether it makes a cell of the board column's name.
    finds_name: bool,
    /// The records that it divides and finds a board in. A sure board counts twice.
    boards: usize,
    divided_records: usize,
}

impl Fit {
    fn of(records: &[SampleRow], name: &str) -> Self {
        let divided = || records.iter().filter(|record| record.width() > 1);
        let has_name = |record: &SampleRow| {
            record.cells().any(|cell| trim(cell).eq_ignore_ascii_case(name.as_bytes()))
        };
        let score = |record: &SampleRow| match record.likeness() {
            Likeness::None => 0,
            Likeness::Weak => 1,
            Likeness::Strong => 2,
        };
        Self {
            finds_name: divided().take(FIRST_LINES).any(has_name),
            boards: divided().map(score).sum(),
            divided_records: divided().count(),
        }
    }
}

/// The records of R's `write.table`, which has one space between cells. Boards and prose have
/// spaces too, so it takes a first cell in quotes, or rows of one length under the board's name.
fn divided_by_spaces(head: &Head<'_>, name: &str) -> Option<Vec<SampleRow>> {
    let mut first_lines = lines(head.bytes).map(|(_, line)| line);
    let (first, second) = (first_lines.next()?, first_lines.next().unwrap_or_default());
    let starts_with_quoted_cell = |line: &[u8]| {
        line.starts_with(b"\"")
            && closing_quote(line, 1, head.quoting).is_some_and(|end| {
                matches!(line[end + 1..], [b' ', b'"' | b'-' | b'0'..=b'9' | b'A'..=b'Z', ..])
            })
    };
    let is_quoted =
        first.starts_with(b"\"") && [first, second].into_iter().any(starts_with_quoted_cell);
    let has_name =
        first.split(|&byte| byte == b' ').any(|word| word.eq_ignore_ascii_case(name.as_bytes()));
    if !is_quoted && !has_name {
        return None;
    }
    let records = head.records(Syntax::Delimited(b' '));
    let [header, rows @ ..] = &records[..] else { return None };
    let width = rows.first().unwrap_or(header).width();
    let is_regular =
        |row: &SampleRow| row.width() == width && row.cells().all(|cell| !cell.is_empty());
    let is_table = (header.width()..=header.width() + 1).contains(&width)
        && (is_quoted || rows.iter().all(is_regular));
    // A line such as `D4 A3` is one board, whatever stands above it.
    let has_board_in_cell = |row: &SampleRow| {
        row.likeness() > Likeness::None
            && (head.likeness)(&head.bytes[row.place.clone()]) == Likeness::None
    };
    let has_boards = records.iter().any(has_board_in_cell) || (is_quoted && rows.is_empty());
    let has_other_delimiter = !is_quoted && first.iter().any(|byte| DELIMITERS.contains(byte));
    (is_table && has_boards && !has_other_delimiter).then_some(records)
}

/// Whether dashes underline several names, as in the output of `sqlite3 -column`.
pub fn is_aligned(bytes: &[u8]) -> bool {
    let mut lines = lines(bytes).map(|(_, line)| line.trim_ascii());
    let (Some(names), Some(rule)) = (lines.next(), lines.next()) else { return false };
    names.contains(&b' ') && rule.contains(&b' ') && rule.iter().all(|byte| b"- ".contains(byte))
}

/// The delimiter that fits best, with the records that it gives. There is none if boards have
/// commas or semicolons of their own and fill their lines, as `D4,A3,A8` does.
pub fn choose(head: &Head<'_>, name: &str) -> (Syntax, Vec<SampleRow>) {
    if let Some(records) = divided_by_spaces(head, name) {
        return (Syntax::Delimited(b' '), records);
    }
    let present = DELIMITERS.iter().filter(|delimiter| head.bytes.contains(delimiter));
    let readings = present.map(|&delimiter| {
        let records = head.records(Syntax::Delimited(delimiter));
        (Fit::of(&records, name), delimiter, records)
    });
    let Some((fit, delimiter, records)) = readings.max_by_key(|(fit, ..)| *fit) else {
        return (Syntax::Lines, head.records(Syntax::Lines));
    };

    let (mut lines_that_are_boards, mut boards_in_cells) = (0, 0);
    for record in &records {
        let has_board = record.likeness() > Likeness::None;
        let is_one_board = record.likeness() < Likeness::Strong
            && (head.likeness)(&head.bytes[record.place.clone()]) > Likeness::None;
        if is_one_board || (has_board && record.width() == 1) {
            lines_that_are_boards += 1;
        } else if has_board {
            boards_in_cells += 1;
        }
    }
    let has_columns = if lines_that_are_boards + fit.boards == 0 {
        2 * fit.divided_records > records.len()
    } else {
        boards_in_cells > 0 && 4 * boards_in_cells >= lines_that_are_boards
    };
    if fit.finds_name || has_columns {
        (Syntax::Delimited(delimiter), records)
    } else {
        (Syntax::Lines, head.records(Syntax::Lines))
    }
}
