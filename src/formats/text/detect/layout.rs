//! Reads the syntax, the header and the board column off the head of an input.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::sample::Head;
use super::{header, syntax};
use crate::formats::board_column::{Undetected, has_nested_board, likeliest_column};
use crate::formats::columns::Columns;
use crate::formats::layout::SampleRow;
use crate::formats::reading::DetectContext;
use crate::formats::text::csv::suspicions::DetectedQuoting;
use crate::formats::text::{Dialect, Syntax, lines};
use crate::formats::{ColumnSelector, Format, Layout, Quoting, ReadOptions, json};
use crate::platform::text::{excerpt, trim};
use crate::puzzles::interface::Likeness;
use crate::runtime::{Error, Message, Result};

/// What detection has found out about a text input.
#[derive(Debug)]
pub(crate) struct TextLayout {
    pub table: Layout,
    pub dialect: Dialect,
    /// The header line of a CSV file, without its line break.
    pub header_record: Option<Vec<u8>>,
    /// Whether a board with unquoted delimiters could run on into an unnamed column unnoticed.
    pub may_spill: bool,
    /// `None` if the user gave the quoting.
    pub detected_quoting: Option<DetectedQuoting>,
    /// Where in the head the rows start.
    pub(super) rows_start: usize,
}

impl TextLayout {
    fn new(
        dialect: Dialect,
        columns: Columns,
        sample: Vec<SampleRow>,
        detect_context: &DetectContext<'_>,
    ) -> Result<Self, Undetected> {
        let format = match dialect.syntax {
            Syntax::Json => Format::Jsonl,
            Syntax::Delimited(b'\t') => Format::Tsv,
            Syntax::Delimited(_) | Syntax::Lines => Format::Csv,
        };
        let table = Layout {
            delimiter: dialect.syntax.delimiter(),
            quoting: dialect.syntax.delimiter().map(|_| dialect.quoting),
            ..Layout::new(format, columns, sample, detect_context)?
        };
        Ok(Self {
            table,
            dialect,
            header_record: None,
            may_spill: false,
            detected_quoting: None,
            rows_start: 0,
        })
    }
}

pub(super) fn read(
    head: &Head<'_>,
    detect_context: &DetectContext<'_>,
    delimiter: Option<u8>,
) -> Result<TextLayout, Undetected> {
    let options = detect_context.options;
    if delimiter.is_none() && syntax::is_json_array(head.bytes) {
        let cure = "Muster reads one object a line, as `jq -c '.[]'` writes them; for a list of boards, use `jq -r '.[]'`";
        return Err(Undetected::Other(Error::input("this is a JSON array").with_cure(cure)));
    }
    if delimiter.is_none() && syntax::is_json_lines(head.bytes) {
        return read_json_lines(head, detect_context);
    }
    if delimiter.is_none() && syntax::is_aligned(head.bytes) {
        let error = Error::input("these columns are aligned with spaces, and not delimited");
        let cure = "export them as CSV, as `sqlite3 -csv -header` does";
        return Err(Undetected::Other(error.with_cure(cure)));
    }
    let name = match &options.column {
        Some(ColumnSelector::Name(name)) => name,
        _ => "board",
    };
    let (syntax, mut records) = match delimiter.map(Syntax::Delimited) {
        Some(given) => (given, head.records(given)),
        None => syntax::choose(head, name),
    };
    let named = header::find_by_name(&records, name);
    let header_index = named
        .or_else(|| guess_header(&records, head.bytes, options))
        .filter(|&index| !options.no_header && (index == 0 || options.skip_lines.is_none()));
    if header_index.is_some() && named.is_some() && syntax == Syntax::Lines {
        // Under the header `board`, a comma divides cells even though the header has only one.
        return read(head, detect_context, Some(b','));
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
        None => {
            Columns { names: None, width: usual_width(&rows, head.bytes), ..Columns::default() }
        }
    };
    let dialect = Dialect { syntax, quoting: head.quoting };
    let mut layout = TextLayout::new(dialect, columns, rows, detect_context)?;

    let line = |record: &SampleRow| {
        let line = &head.bytes[record.place.clone()];
        &line[..line
            .iter()
            .rposition(|byte| !matches!(byte, b'\n' | b'\r'))
            .map_or(0, |last| last + 1)]
    };
    layout.rows_start = records.last().map_or(0, |record| record.place.end);
    layout.header_record = header.map(|header| line(header).into());
    let next_column = layout.table.board.index + 1;
    layout.may_spill = options.column.is_none()
        && next_column < layout.table.columns.width
        && layout
            .table
            .columns
            .names
            .as_ref()
            .is_none_or(|names| trim(&names[next_column]).is_empty());
    if let [first, more @ ..] = &records[..titles] {
        let more =
            if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        let note =
            format!("skipped the title or comment \"{}\"{more}", excerpt(line(first).trim_ascii()));
        layout.table.notes.push(Message::new(note).with_cure("{skip_lines=0} keeps every line"));
    }
    if let Some(header) = header.filter(|_| named.is_none()) {
        let note = format!("took \"{}\" as the header", excerpt(line(header).trim_ascii()));
        layout.table.notes.push(Message::new(note).with_cure("{no_header} makes it a row"));
    }
    Ok(layout)
}

fn read_json_lines(
    head: &Head<'_>,
    detect_context: &DetectContext<'_>,
) -> Result<TextLayout, Undetected> {
    let refuse_document = || match list_of_rows(head) {
        Some(key) => {
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let filter =
                if key.iter().all(is_plain) && key.first().is_some_and(u8::is_ascii_alphabetic) {
                    format!(".{}[]", excerpt(&key))
                } else {
                    format!(".\"{}\"[]", excerpt(&key))
                };
            Err(Undetected::Other(Error::input(format!(
                "this is one JSON document; Muster reads one object a line, as `jq -c '{filter}'` writes them"
            ))))
        }
        None => Ok(()),
    };
    let (keys, records) = head.objects();
    let start = head.bytes.len() - head.bytes.trim_ascii_start().len();
    let is_first_line_whole = records.first().is_some_and(|first| first.place.start <= start);
    // A line that goes on beyond the head may yet turn out to be a row.
    if !is_first_line_whole && (head.is_whole || lines(head.bytes).nth(1).is_some()) {
        refuse_document()?;
    }
    if keys.is_empty() {
        let error =
            Error::input("line 1 starts like JSON, but no line is a valid object with keys");
        return Err(Undetected::NoBoards(error.with_cure("`jq -c .` writes one object a line")));
    }
    let dialect = Dialect { syntax: Syntax::Json, quoting: Quoting::None };
    let (count, sampled_keys) = (records.len(), records.last().map_or(0, SampleRow::width));
    let found = TextLayout::new(dialect, Columns::named(keys), records, detect_context);
    if found.is_err() && count == 1 && head.is_whole {
        refuse_document()?;
    }
    let mut layout = found?;
    layout.table.late_columns.start = sampled_keys;
    Ok(layout)
}

/// In the object that starts the head, the key of a list whose first item is a row with a board.
/// The head may end within that list.
fn list_of_rows<'a>(head: &Head<'a>) -> Option<Cow<'a, [u8]>> {
    let text = head.bytes.trim_ascii_start();
    let mut at = 0;
    loop {
        let (key, value) = json::key(text, json::skip_space(text, at + 1)).ok()?;
        let item = json::skip_space(text, value + 1);
        if text.get(value) == Some(&b'[')
            && text.get(item) == Some(&b'{')
            && has_nested_board(&text[item..json::value_end(text, item).ok()?], head.likeness)
        {
            return Some(json::unquote(&text[key]));
        }
        at = json::skip_space(text, json::value_end(text, value).ok()?);
    }
}

/// Looks for a header above the column that seems to hold the boards.
fn guess_header(records: &[SampleRow], head: &[u8], options: &ReadOptions) -> Option<usize> {
    if let [first, rows @ ..] = records
        && header::lacks_row_names(first, rows, head, "board")
    {
        return Some(0);
    }
    let width = usual_width(records, head);
    let column = match options.column {
        Some(ColumnSelector::Number(number)) => number.checked_sub(1),
        _ => likeliest_column(records, width),
    };
    // In a lone line such as `id,position`, the boards would probably come last.
    let last_of_lone_line = (records.len() == 1).then(|| width - 1);
    header::guess(records, column.or(last_of_lone_line).unwrap_or(0), width)
}

/// How many cells most rows with boards have.
fn usual_width(records: &[SampleRow], head: &[u8]) -> usize {
    // A last row that was cut off must not make the others too long.
    let whole = header::without_unended(records, head);
    let has_boards = whole.iter().any(|record| record.likeness() > Likeness::None);
    let records = if has_boards { whole } else { records };
    let with_boards = records.iter().filter(|record| record.likeness() > Likeness::None);
    commonest(with_boards.map(SampleRow::width))
        .or_else(|| commonest(records.iter().map(SampleRow::width)))
        .unwrap_or(1)
}

/// The value that comes most often; of several, the least.
fn commonest(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts.into_iter().max_by_key(|&(value, count)| (count, Reverse(value))).map(|(value, _)| value)
}
