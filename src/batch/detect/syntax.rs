//! Tells JSON Lines, delimited columns and a bare list of boards apart.

use super::header::names_column;
use super::sample::{Head, Record};
use crate::batch::{Syntax, jsonl};
use crate::puzzle::Likeness;

/// Whether `text` opens a JSON object.
fn opens_object(text: &[u8]) -> bool {
    text.trim_ascii_start()
        .strip_prefix(b"{")
        .is_some_and(|rest| matches!(rest.trim_ascii_start(), [b'"' | b'}', ..]))
}

pub fn is_json_array(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().strip_prefix(b"[").is_some_and(opens_object)
}

/// Whether the first line opens an object, or most of the first lines do.
pub fn is_json_lines(bytes: &[u8]) -> bool {
    let lines: Vec<_> = jsonl::lines(bytes)
        .map(|(_, line)| line)
        .filter(|line| !line.trim_ascii().is_empty())
        .take(20)
        .collect();
    opens_object(bytes)
        || 2 * lines.iter().filter(|line| opens_object(line)).count() >= lines.len().max(1)
}

/// The delimiter that Excel's `sep=;` line declares.
pub fn declared_delimiter(line: &[u8]) -> Option<u8> {
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    match line.split_at_checked(4)? {
        (key, [delimiter, rest @ ..])
            if key.eq_ignore_ascii_case(b"sep=")
                && rest.iter().all(|byte| byte == delimiter || *byte == b',') =>
        {
            Some(*delimiter).filter(|&delimiter| delimiter != b'"' && delimiter.is_ascii())
        }
        _ => None,
    }
}

/// The delimiter that frees the board column's `name`, or else the most boards. Where boards
/// have commas or semicolons of their own and fill their lines, there is none.
pub fn choose(head: &Head<'_>, name: &str) -> Syntax {
    let present = b"|\t;,".iter().filter(|delimiter| head.bytes.contains(delimiter));
    let readings = present.map(|&delimiter| {
        let records = head.records(Syntax::Delimited(delimiter));
        let divided = || records.iter().filter(|record| record.cells.len() > 1);
        let named = divided().take(20).any(|record| names_column(record, name).is_some());
        let score = |record: &Record| match record.likeness() {
            Likeness::None => 0,
            Likeness::Weak => 1,
            Likeness::Strong => 2,
        };
        let boards: usize = divided().map(score).sum();
        ((named, boards, divided().count()), delimiter, records)
    });
    let Some(((named, boards, divided), delimiter, records)) =
        readings.max_by_key(|reading| reading.0)
    else {
        return Syntax::Lines;
    };

    let is_one_board = |record: &&Record| {
        record.likeness() < Likeness::Strong && head.whole_likeness(record) > Likeness::None
    };
    let is_lone_board =
        |record: &&Record| record.cells.len() == 1 && record.likeness() > Likeness::None;
    let whole_lines =
        records.iter().filter(|record| is_lone_board(record) || is_one_board(record)).count();
    let in_cells = records
        .iter()
        .filter(|record| {
            record.cells.len() > 1 && record.likeness() > Likeness::None && !is_one_board(record)
        })
        .count();
    let has_columns = if whole_lines + boards == 0 {
        2 * divided > records.len()
    } else {
        4 * in_cells >= whole_lines && in_cells > 0
    };
    if named || has_columns { Syntax::Delimited(delimiter) } else { Syntax::Lines }
}
