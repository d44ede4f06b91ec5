//! The first records of an input, and the syntax that they have: JSON Lines, delimited columns or
//! a bare list of boards.

use csv_core::{ReadFieldResult, ReaderBuilder};
use indexmap::IndexSet;

use crate::formats::jsonl::{self, MAX_LATE_KEYS};
use crate::formats::records::{NO_DELIMITER, closing_quote, past_line_feed};
use crate::formats::{DetectContext, MAX_COLUMNS, Quoting, SampleRow, lines};
use crate::platform::json;
use crate::platform::text::{skip, trim};
use crate::puzzles::Likeness;

/// How many lines are looked at for JSON objects, or for the board column's name.
const FIRST_LINES: usize = 20;
/// Of those that fit equally well, the last is chosen.
const DELIMITERS: &[u8] = b"|\t;,";
/// Sampling stops after this many cells, which bounds its memory whatever the input.
const MAX_CELLS: usize = 1 << 21;

/// The start of an input.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub bytes: &'a [u8],
    /// Whether it is all of the input. If not, its last record may be cut short.
    pub is_whole: bool,
    pub max_records: usize,
    pub quoting: Quoting,
    pub context: &'a DetectContext<'a>,
}

impl Head<'_> {
    /// The whole records that are not empty. Unlike the splitter, this reads any bytes at all,
    /// since most delimiters that it is asked to try are wrong.
    pub fn records(&self, delimiter: u8) -> Vec<SampleRow> {
        let (delimiter, blanks): (_, &[u8]) =
            if delimiter == NO_DELIMITER { (0, b",;") } else { (delimiter, b"") };
        let mut reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .quoting(self.quoting != Quoting::None)
            .escape((self.quoting == Quoting::Backslash).then_some(b'\\'))
            .build();
        let (mut text, mut cell_ends) = (vec![0; self.bytes.len() + 1], vec![0]);
        let (mut records, mut cells) = (Vec::new(), 0);
        let (mut start, mut read, mut written) = (0, 0, 0);
        while records.len() < self.max_records && cells < MAX_CELLS {
            let (result, taken, given) =
                reader.read_field(&self.bytes[read..], &mut text[written..]);
            read += taken;
            written += given;
            let record_end = match result {
                ReadFieldResult::Field { record_end } => record_end,
                ReadFieldResult::InputEmpty if self.is_whole => continue,
                _ => break,
            };
            if cell_ends.len() <= MAX_COLUMNS + 1 {
                cell_ends.push(written);
            }
            if !record_end {
                continue;
            }
            let line_breaks =
                self.bytes[start..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r'));
            let place = start + line_breaks.count()..past_line_feed(self.bytes, read);
            start = place.end;
            if !skip(&text[..written], blanks).is_empty()
                && (self.is_whole || start < self.bytes.len())
            {
                let texts = cell_ends.windows(2).map(|ends| &text[ends[0]..ends[1]]);
                records.push(SampleRow::new(place, texts.collect(), self.context.likeness));
                cells += cell_ends.len();
            }
            cell_ends.truncate(1);
            written = 0;
        }
        records
    }

    /// The first lines' keys, and their objects as records with a cell for each key seen so far.
    pub fn objects(&self) -> (Vec<Vec<u8>>, Vec<SampleRow>) {
        let (mut keys, mut records, mut cells) = (IndexSet::<Vec<u8>>::new(), Vec::new(), 0);
        for (start, line) in lines(self.bytes) {
            if keys.len() > MAX_COLUMNS || (start > 1 << 16 && keys.len() >= MAX_LATE_KEYS) {
                break;
            }
            let Some(object) = jsonl::object(line) else { continue };
            let mut members = Vec::new();
            for (key, value) in json::items(object).take(MAX_COLUMNS + 1) {
                members.push((keys.insert_full(json::unquote(key).into_owned()).0, value));
            }
            if records.len() < self.max_records && cells < MAX_CELLS {
                let mut values = vec![&b"null"[..]; keys.len()];
                members.into_iter().for_each(|(column, value)| values[column] = value);
                let texts = values.into_iter().map(|value| json::cell(value).unwrap_or_default());
                let place = start..start + line.len();
                records.push(SampleRow::new(place, texts.collect(), self.context.likeness));
                cells += keys.len();
            }
        }
        (keys.into_iter().collect(), records)
    }

    /// Whether the whole line of a record is one board.
    fn is_one_board(&self, record: &SampleRow) -> bool {
        (self.context.likeness)(&self.bytes[record.place.clone()]) > Likeness::None
    }
}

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
struct DelimiterFit {
    /// Whether it makes a cell of the board column's name.
    finds_name: bool,
    /// The records that it divides and finds a board in. A sure board counts twice.
    boards: usize,
    divided_records: usize,
}

fn delimiter_fit(records: &[SampleRow], name: &str) -> DelimiterFit {
    let divided = || records.iter().filter(|record| record.width() > 1);
    let mut first_cells = divided().take(FIRST_LINES).flat_map(SampleRow::cells);
    let finds_name = first_cells.any(|cell| trim(cell).eq_ignore_ascii_case(name.as_bytes()));
    let boards = divided().filter(|record| record.has_board()).count();
    let sure_boards = divided().filter(|record| record.likeness() == Likeness::Strong).count();
    DelimiterFit { finds_name, boards: boards + sure_boards, divided_records: divided().count() }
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
    let records = head.records(b' ');
    let [header, rows @ ..] = &records[..] else { return None };
    let width = rows.first().unwrap_or(header).width();
    let is_regular =
        |row: &SampleRow| row.width() == width && row.cells().all(|cell| !cell.is_empty());
    let is_table = (header.width()..=header.width() + 1).contains(&width)
        && (is_quoted || rows.iter().all(is_regular));
    // A line such as `D4 A3` is one board, whatever stands above it.
    let has_board_in_cell = |row: &SampleRow| row.has_board() && !head.is_one_board(row);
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
pub fn choose_delimiter(head: &Head<'_>, name: &str) -> (u8, Vec<SampleRow>) {
    if let Some(records) = divided_by_spaces(head, name) {
        return (b' ', records);
    }
    let present = DELIMITERS.iter().filter(|delimiter| head.bytes.contains(delimiter));
    let readings = present.map(|&delimiter| {
        let records = head.records(delimiter);
        (delimiter_fit(&records, name), delimiter, records)
    });
    let undivided = || (NO_DELIMITER, head.records(NO_DELIMITER));
    let best = readings.max_by_key(|(fit, ..)| *fit);
    let Some((fit, delimiter, records)) = best else { return undivided() };

    let (mut lines_that_are_boards, mut boards_in_cells) = (0, 0);
    for record in &records {
        let is_one_board = record.likeness() < Likeness::Strong && head.is_one_board(record);
        if is_one_board || (record.has_board() && record.width() == 1) {
            lines_that_are_boards += 1;
        } else if record.has_board() {
            boards_in_cells += 1;
        }
    }
    let has_columns = if lines_that_are_boards + fit.boards == 0 {
        2 * fit.divided_records > records.len()
    } else {
        boards_in_cells > 0 && 4 * boards_in_cells >= lines_that_are_boards
    };
    if fit.finds_name || has_columns { (delimiter, records) } else { undivided() }
}
