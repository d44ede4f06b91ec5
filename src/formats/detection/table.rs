//! Reads the syntax, the header and the board column off the head of an input, without ever taking
//! a row for a title.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::iter::zip;

use itertools::Itertools;

use super::board_column::{Detected, Undetected, find_boards, has_nested_board, likeliest_column};
use super::head::{self, Head};
use crate::formats::records::{NO_DELIMITER, count_lines};
use crate::formats::{ColumnSelector, Columns, Format, SampleRow, bare_name, lines};
use crate::platform::json;
use crate::platform::text::{excerpt, is_letter, trim};
use crate::puzzles::Likeness;
use crate::runtime::{Error, Message};

pub fn read(head: Head<'_>) -> Detected {
    let (bytes, mut first_lines) = (head.bytes, lines(head.bytes));
    let declared = first_lines.next().and_then(|(_, line)| head::declared_delimiter(line));
    let start = declared.map_or(0, |_| first_lines.next().map_or(bytes.len(), |(start, _)| start));
    let head = Head { bytes: &bytes[start..], ..head };
    let mut layout = match head.context.options.delimiter.or(declared) {
        None if head::is_json_array(bytes) => {
            let cure = "Muster reads one object a line, as `jq -c '.[]'` writes them; for a list of boards, use `jq -r '.[]'`";
            return Err(Undetected::Other(Error::input("this is a JSON array").with_cure(cure)));
        }
        None if head::is_json_lines(bytes) => return read_json_lines(head),
        None if head::is_aligned(bytes) => {
            let error = Error::input("these columns are aligned with spaces, and not delimited");
            let cure = "export them as CSV, as `sqlite3 -csv -header` does";
            return Err(Undetected::Other(error.with_cure(cure)));
        }
        delimiter => read_delimited(head, delimiter)?,
    };
    layout.rows_start += start;
    layout.lines_before = count_lines(&bytes[..layout.rows_start]);
    if let Some(delimiter) = declared {
        layout.notes.push(Message::new(format!("skipped the line sep={}", excerpt(&[delimiter]))));
    }
    Ok(layout)
}

pub fn read_delimited(head: Head<'_>, given_delimiter: Option<u8>) -> Detected {
    let options = head.context.options;
    let name = match &options.column {
        Some(ColumnSelector::Name(name)) => name,
        _ => "board",
    };
    let (delimiter, mut records) = match given_delimiter {
        Some(given) => (given, head.records(given)),
        None => head::choose_delimiter(&head, name),
    };
    let named = named_header(&records, name);
    let header_index = named
        .or_else(|| guess_header(&records, head))
        .filter(|&index| !options.no_header && (index == 0 || options.skip_lines.is_none()));
    if header_index.is_some() && named.is_some() && delimiter == NO_DELIMITER {
        // Under the header `board`, a comma divides cells even though the header has only one.
        return read_delimited(head, Some(b','));
    }

    let is_skipped_comment =
        |record: &&SampleRow| options.skip_lines.is_none() && is_comment(record);
    let titles =
        header_index.unwrap_or_else(|| records.iter().take_while(is_skipped_comment).count());
    let rows = records.split_off(titles + usize::from(header_index.is_some()));
    let header = header_index.map(|index| &records[index]);
    let columns = match header {
        Some(header) => {
            let row_names = lacks_row_names(header, &rows, head.bytes, name).then(Vec::new);
            Columns::named(row_names.into_iter().chain(header.cells().map(Vec::from)).collect())
        }
        None => Columns { width: usual_width(&rows, head.bytes), ..Columns::default() },
    };
    let format = if delimiter == b'\t' { Format::Tsv } else { Format::Csv };
    let mut layout = find_boards(format, columns, rows, head.context)?;
    (layout.delimiter, layout.quoting) = (Some(delimiter), Some(head.quoting));

    let line = |record: &SampleRow| {
        let line = &head.bytes[record.place.clone()];
        let line_breaks = line.iter().rev().take_while(|byte| matches!(byte, b'\n' | b'\r'));
        &line[..line.len() - line_breaks.count()]
    };
    layout.rows_start = records.last().map_or(0, |record| record.place.end);
    layout.header_record = header.map(|header| line(header).into());
    let (Columns { names, width, .. }, next) = (&layout.columns, layout.board.index + 1);
    layout.may_spill = options.column.is_none()
        && next < *width
        && names.as_ref().is_none_or(|names| trim(&names[next]).is_empty());
    if titles > 0 {
        let first = excerpt(line(&records[0]).trim_ascii());
        let more = if titles > 1 { format!(" and {} more", titles - 1) } else { String::new() };
        let note = Message::new(format!("skipped the title or comment \"{first}\"{more}"));
        layout.notes.push(note.with_cure("{skip_lines=0} keeps every line"));
    }
    if let (Some(header), None) = (header, named) {
        let note = format!("took \"{}\" as the header", excerpt(line(header).trim_ascii()));
        layout.notes.push(Message::new(note).with_cure("{no_header} makes it a row"));
    }
    Ok(layout)
}

fn read_json_lines(head: Head<'_>) -> Detected {
    let (keys, records) = head.objects();
    let start = head.bytes.len() - head.bytes.trim_ascii_start().len();
    let is_first_line_whole = records.first().is_some_and(|first| first.place.start <= start);
    // A line that goes on beyond the head may yet turn out to be a row.
    if !is_first_line_whole && (head.is_whole || lines(head.bytes).nth(1).is_some()) {
        refuse_document(head)?;
    }
    if keys.is_empty() {
        let error =
            Error::input("line 1 starts like JSON, but no line is a valid object with keys");
        return Err(Undetected::NoBoards(error.with_cure("`jq -c .` writes one object a line")));
    }
    let (count, sampled_keys) = (records.len(), records.last().map_or(0, SampleRow::width));
    let found = find_boards(Format::Jsonl, Columns::named(keys), records, head.context);
    if found.is_err() && count == 1 && head.is_whole {
        refuse_document(head)?;
    }
    let mut layout = found?;
    layout.late_columns.start = sampled_keys;
    Ok(layout)
}

/// Fails if the head starts one JSON object that has the rows in a list.
fn refuse_document(head: Head<'_>) -> Result<(), Undetected> {
    let Some(key) = list_of_rows(head) else { return Ok(()) };
    let is_identifier = key.first().is_some_and(u8::is_ascii_alphabetic)
        && key.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let key = if is_identifier { excerpt(&key) } else { format!("\"{}\"", excerpt(&key)) };
    Err(Undetected::Other(Error::input(format!(
        "this is one JSON document; Muster reads one object a line, as `jq -c '.{key}[]'` writes them"
    ))))
}

/// In the object that starts the head, the key of a list whose first item is a row with a board.
/// The head may end within that list.
fn list_of_rows(head: Head<'_>) -> Option<Cow<'_, [u8]>> {
    let text = head.bytes.trim_ascii_start();
    let mut at = 0;
    loop {
        let (key, value) = json::key(text, json::skip_space(text, at + 1)).ok()?;
        let item = json::skip_space(text, value + 1);
        if text.get(value) == Some(&b'[') && text.get(item) == Some(&b'{') {
            let first_item = &text[item..json::value_end(text, item).ok()?];
            if has_nested_board(first_item, head.context.likeness) {
                return Some(json::unquote(&text[key]));
            }
        }
        at = json::skip_space(text, json::value_end(text, value).ok()?);
    }
}

/// Looks for a header above the column that seems to hold the boards.
fn guess_header(records: &[SampleRow], head: Head<'_>) -> Option<usize> {
    if let [first, rows @ ..] = records
        && lacks_row_names(first, rows, head.bytes, "board")
    {
        return Some(0);
    }
    let width = usual_width(records, head.bytes);
    let column = match head.context.options.column {
        Some(ColumnSelector::Number(number)) => number.checked_sub(1),
        _ => likeliest_column(records, width),
    };
    // In a lone line such as `id,position`, the boards would probably come last.
    let last_of_lone_line = (records.len() == 1).then(|| width - 1);
    header_above_boards(records, column.or(last_of_lone_line).unwrap_or(0), width)
}

/// How many cells most rows with boards have, or else most rows. Of several, the least.
fn usual_width(records: &[SampleRow], head: &[u8]) -> usize {
    let commonest = |rows: &[SampleRow], needs_board: bool| {
        let counted = rows.iter().filter(|row| row.has_board() || !needs_board);
        let counts = counted.counts_by(SampleRow::width);
        counts.keys().copied().max_by_key(|width| (counts[width], Reverse(*width)))
    };
    // A last row that was cut off must not make the others too long.
    let whole = without_unended(records, head);
    let with_boards = commonest(whole, true).or_else(|| commonest(records, true));
    with_boards.or_else(|| commonest(records, false)).unwrap_or(1)
}

/// The record that names the board column. Only titles may stand above it.
fn named_header(records: &[SampleRow], name: &str) -> Option<usize> {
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
fn header_above_boards(records: &[SampleRow], board_column: usize, width: usize) -> Option<usize> {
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
fn lacks_row_names(header: &SampleRow, rows: &[SampleRow], head: &[u8], name: &str) -> bool {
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
fn without_unended<'a>(records: &'a [SampleRow], head: &[u8]) -> &'a [SampleRow] {
    let is_ended = |record: &SampleRow| b"\n\r".contains(&head[record.place.end - 1]);
    match records {
        [_, .., last] if !is_ended(last) => &records[..records.len() - 1],
        all => all,
    }
}

/// A line such as `# notes`, but not a row such as `#1,D4A3` or a spreadsheet's `#N/A`.
fn is_comment(record: &SampleRow) -> bool {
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
