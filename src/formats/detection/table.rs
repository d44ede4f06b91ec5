//! Reads the syntax, the header and the board column off the head of an input.

use std::borrow::Cow;
use std::cmp::Reverse;

use itertools::Itertools;

use super::board_column::{Detected, Undetected, find_boards, has_nested_board, likeliest_column};
use super::head::{self, Head};
use super::header;
use crate::formats::columns::{ColumnSelector, Columns};
use crate::formats::format::Format;
use crate::formats::layout::SampleRow;
use crate::formats::records::{NO_DELIMITER, count_lines, lines};
use crate::platform::json;
use crate::platform::text::{excerpt, trim};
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
    let named = header::find_by_name(&records, name);
    let header_index = named
        .or_else(|| guess_header(&records, head))
        .filter(|&index| !options.no_header && (index == 0 || options.skip_lines.is_none()));
    if header_index.is_some() && named.is_some() && delimiter == NO_DELIMITER {
        // Under the header `board`, a comma divides cells even though the header has only one.
        return read_delimited(head, Some(b','));
    }

    let is_skipped_comment =
        |record: &&SampleRow| options.skip_lines.is_none() && header::is_comment(record);
    let titles =
        header_index.unwrap_or_else(|| records.iter().take_while(is_skipped_comment).count());
    let rows = records.split_off(titles + usize::from(header_index.is_some()));
    let header = header_index.map(|index| &records[index]);
    let columns = match header {
        Some(header) => {
            let row_names = header::lacks_row_names(header, &rows, head.bytes, name).then(Vec::new);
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
        && header::lacks_row_names(first, rows, head.bytes, "board")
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
    header::guess(records, column.or(last_of_lone_line).unwrap_or(0), width)
}

/// How many cells most rows with boards have, or else most rows. Of several, the least.
fn usual_width(records: &[SampleRow], head: &[u8]) -> usize {
    let commonest = |rows: &[SampleRow], needs_board: bool| {
        let counted = rows.iter().filter(|row| row.has_board() || !needs_board);
        let counts = counted.counts_by(SampleRow::width);
        counts.keys().copied().max_by_key(|width| (counts[width], Reverse(*width)))
    };
    // A last row that was cut off must not make the others too long.
    let whole = header::without_unended(records, head);
    let with_boards = commonest(whole, true).or_else(|| commonest(records, true));
    with_boards.or_else(|| commonest(records, false)).unwrap_or(1)
}
