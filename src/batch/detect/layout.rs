//! Reads the syntax, the header, the board column and the puzzle off the head of an input.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::column::{NoBoards, board_column, columns_with_boards};
use super::sample::{Head, Record};
use super::{Column, Overrides, header, syntax};
use crate::batch::Syntax;
use crate::platform::text::{excerpt, trim};
use crate::puzzle::Likeness;

#[derive(Debug)]
pub struct Layout {
    pub syntax: Syntax,
    /// The columns' names; in JSON, the keys of the first objects.
    pub header: Option<Vec<Vec<u8>>>,
    pub width: usize,
    pub board: usize,
    /// Whether a board with unquoted delimiters could spill into an unnamed column unnoticed.
    pub may_spill: bool,
    /// Which of the puzzles the first boards belong to; `None` if there are none to go by.
    pub puzzle: Option<usize>,
    /// How many lines come before the rows.
    pub lines_before: u64,
    /// The first rows' cells.
    pub sample: Vec<Vec<Vec<u8>>>,
    /// What the user should be told about the choices made.
    pub notes: Vec<String>,
}

/// The layout, and where in the head the rows start.
pub(super) fn read(
    head: &Head<'_>,
    overrides: &Overrides,
    delimiter: Option<u8>,
) -> Result<(Layout, usize)> {
    if delimiter.is_none() && syntax::is_json_array(head.bytes) {
        bail!("this is a JSON array; Muster reads one object a line, as `jq -c '.[]'` writes them");
    }
    if delimiter.is_none() && syntax::is_json_lines(head.bytes) {
        let (keys, records) = head.objects();
        if keys.is_empty() {
            bail!(NoBoards::NotJson);
        }
        let board = board_column(overrides, Some(&keys), &records, keys.len())?;
        return Ok((layout(Syntax::Json, keys.len(), Some(keys), board, &records), 0));
    }

    let name = if let Some(Column::Name(name)) = &overrides.column { name } else { "board" };
    let syntax = delimiter.map_or_else(|| syntax::choose(head, name), Syntax::Delimited);
    let records = head.records(syntax);
    let mut found = header::named(&records, name).filter(|_| !overrides.no_header);
    let mut guessed = None;
    if found.is_none() && !overrides.no_header {
        let width = usual_width(&records);
        let column = match overrides.column {
            Some(Column::Number(number)) => Some(number - 1),
            _ => columns_with_boards(&records, width).into_iter().min_by_key(|&column| {
                Reverse(records.iter().filter(|record| record.has_board_in(column)).count())
            }),
        };
        let by_itself = (records.len() == 1).then(|| width - 1);
        found = header::unnamed(&records, column.or(by_itself).unwrap_or(0), width);
        guessed = found;
    }
    let found = found.filter(|&index| index == 0 || overrides.skip_lines.is_none());
    if found.is_some() && guessed.is_none() && syntax == Syntax::Lines {
        // Under the header `board`, a comma divides cells even though the header has only one.
        return read(head, overrides, Some(b','));
    }

    let comments = || {
        records
            .iter()
            .take_while(|record| overrides.skip_lines.is_none() && header::is_comment(record))
            .count()
    };
    let (titles, rows) = records.split_at(found.unwrap_or_else(comments));
    let (names, rows) =
        if found.is_some() { (Some(rows[0].texts()), &rows[1..]) } else { (None, rows) };
    let width = names.as_ref().map_or_else(|| usual_width(rows), Vec::len);
    let board = board_column(overrides, names.as_deref(), rows, width)?;
    let rows_start =
        records[..records.len() - rows.len()].last().map_or(0, |record| record.place.end);

    let mut layout = layout(syntax, width, names, board, rows);
    let is_unnamed =
        |column: usize| layout.header.as_ref().is_none_or(|names| trim(&names[column]).is_empty());
    layout.may_spill = overrides.column.is_none() && board + 1 < width && is_unnamed(board + 1);
    let quote = |record: &Record| excerpt(head.bytes[record.place.clone()].trim_ascii());
    if let [first, more @ ..] = titles {
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        layout.notes.push(format!(
            "skipped the title or comment \"{}\"{more} (--skip-lines 0 keeps every line)",
            quote(first)
        ));
    }
    if let Some(index) = guessed.filter(|_| found.is_some()) {
        layout.notes.push(format!(
            "took \"{}\" as the header (--no-header makes it a row)",
            quote(&records[index])
        ));
    }
    Ok((layout, rows_start))
}

fn layout(
    syntax: Syntax,
    width: usize,
    header: Option<Vec<Vec<u8>>>,
    board: usize,
    rows: &[Record],
) -> Layout {
    let boards = rows
        .iter()
        .filter_map(|row| row.cells.get(board))
        .filter(|cell| cell.likeness > Likeness::None);
    let puzzle = commonest(boards.map(|cell| cell.puzzle));
    let sample = rows.iter().map(Record::texts).collect();
    Layout {
        syntax,
        header,
        width,
        board,
        may_spill: false,
        puzzle,
        lines_before: 0,
        sample,
        notes: Vec::new(),
    }
}

/// The value that comes most often; of several, the least.
fn commonest(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by_key(|&(value, count)| (count, Reverse(value))).map(|(value, _)| value)
}

/// How many cells most rows with boards have.
fn usual_width(records: &[Record]) -> usize {
    let with_boards = records.iter().filter(|record| record.likeness() > Likeness::None);
    let width = |record: &Record| record.cells.len();
    commonest(with_boards.map(width)).or_else(|| commonest(records.iter().map(width))).unwrap_or(1)
}
