//! Works out an input's layout from its first records: syntax, header, board column and puzzle.

mod column;
mod header;
mod sample;
mod syntax;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::chunker::{Chunker, RECORD_LIMIT, count_lines};
use super::{InputError, Rows, Source, Syntax, delimited, jsonl};
use crate::kernel::Kernel;
use crate::puzzle::{Likeness, Puzzle};
use crate::text::{excerpt, trim};
pub use column::Column;
use column::{NoBoards, board_column, columns_with_boards};
use sample::{Head, Record};

/// What the user has said about the input.
#[derive(Default)]
pub struct Overrides {
    pub column: Option<Column>,
    pub delimiter: Option<u8>,
    pub no_header: bool,
    pub skip_lines: Option<u64>,
}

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

/// Finds the layout, and leaves `source` at the first row.
pub fn detect(
    source: &mut Source,
    overrides: &Overrides,
    puzzles: &[&dyn Puzzle],
) -> Result<Layout> {
    let mut lines = 0;
    let layout = skip_lines(source, overrides.skip_lines.unwrap_or(0), &mut lines)
        .and_then(|()| examine(source, overrides, puzzles, lines));
    layout.map_err(|error| match error.is::<InputError>() {
        true => InputError::locate(error, &source.name, lines),
        false => error.context(source.name.clone()),
    })
}

fn skip_lines(source: &mut Source, count: u64, skipped: &mut u64) -> Result<()> {
    let (mut chunker, mut chunk) = (Chunker::of_lines(source), Vec::new());
    while *skipped < count {
        chunker.next(&mut chunk)?;
        if chunk.is_empty() {
            break;
        }
        let rest = jsonl::lines(&chunk)
            .nth((count - *skipped).min(u32::MAX.into()) as usize)
            .map_or(chunk.len(), |(start, _)| start);
        *skipped += count_lines(&chunk[..rest]);
        chunker.source.unread(&chunk[rest..]);
    }
    Ok(())
}

/// Reads a longer head only if the first has no boards.
fn examine(
    source: &mut Source,
    overrides: &Overrides,
    puzzles: &[&dyn Puzzle],
    lines_skipped: u64,
) -> Result<Layout> {
    let mut bytes = Vec::new();
    let mut sizes =
        [(1 << 16, 200), (1 << 20, 5_000), (2 * RECORD_LIMIT + 4, 50_000)].into_iter().peekable();
    loop {
        let (size, most_records) = sizes.next().unwrap_or_default();
        source.fill(&mut bytes, size)?;
        let mut lines = jsonl::lines(&bytes);
        let declared = lines.next().and_then(|(_, line)| syntax::declared_delimiter(line));
        let start = declared.map_or(0, |_| lines.next().map_or(bytes.len(), |(start, _)| start));
        let head =
            Head { bytes: &bytes[start..], is_whole: bytes.len() < size, most_records, puzzles };
        let found = read_layout(&head, overrides, overrides.delimiter.or(declared));

        let lacks_boards = found
            .as_ref()
            .map_or_else(anyhow::Error::is::<NoBoards>, |(layout, _)| layout.puzzle.is_none());
        let has_more = !head.is_whole || count_lines(&bytes) >= most_records as u64;
        if lacks_boards && has_more && sizes.peek().is_some() {
            continue;
        }
        // A header or a first row that never ends must not pass for a file without boards.
        let syntax = found.as_ref().map_or(Syntax::Delimited(b','), |(layout, _)| layout.syntax);
        let checked = if lacks_boards {
            bytes.len()
        } else {
            start + found.as_ref().map_or(0, |&(_, rows_start)| rows_start)
        };
        check_records(&bytes[..checked], syntax, head.is_whole || !lacks_boards)?;

        let (mut layout, rows_start) = found?;
        layout.lines_before = lines_skipped + count_lines(&bytes[..start + rows_start]);
        if lines_skipped > 0 {
            layout.notes.insert(
                0,
                format!("skipped the first {lines_skipped} line(s), as --skip-lines asks"),
            );
        }
        layout.notes.extend(
            declared.map(|delimiter| format!("skipped the line sep={}", excerpt(&[delimiter]))),
        );
        source.unread(&bytes[start + rows_start..]);
        return Ok(layout);
    }
}

/// Fails if the first record is too long, or if `bytes` are whole and a quote is unclosed.
fn check_records(bytes: &[u8], syntax: Syntax, is_whole: bool) -> Result<()> {
    let mut source = Source::new(String::new(), std::io::Cursor::new([b"\n", bytes].concat()))?;
    let (mut chunker, mut rows) =
        (Chunker { source: &mut source, syntax, size: 1 << 16, stop: u64::MAX }, Rows::default());
    let mut lines = 0;
    let shift = |error: InputError, lines: u64| {
        InputError::new((lines + error.line).saturating_sub(1), error.cause)
    };
    loop {
        chunker.next(&mut rows.bytes).map_err(|error| shift(error, lines))?;
        if rows.bytes.is_empty() {
            return Ok(());
        }
        let chunk_lines = count_lines(&rows.bytes);
        if let Some(delimiter) = syntax.delimiter().filter(|_| is_whole) {
            delimited::split(&mut rows, 1, delimiter, delimiter, Kernel::default())
                .map_err(|error| shift(error, lines))?;
        }
        lines += chunk_lines;
    }
}

/// The layout, and where in the head the rows start.
fn read_layout(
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
        return read_layout(head, overrides, Some(b','));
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
