//! How text divides into lines and records, found without splitting them into cells, and the
//! places of faults in it.

use std::fmt;

use memchr::{memchr, memchr_iter, memchr2, memchr3, memrchr, memrchr2};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::runtime::Error;

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// The delimiter of a text with one column, in which commas are plain text.
pub const NO_DELIMITER: u8 = b'\n';

/// What a double quote means in delimited text.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Display, EnumString, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Quoting {
    /// The first of the others under which the start of the file is well formed.
    #[default]
    Detect,
    /// Quotes enclose a cell, and a quote within them is written twice.
    Csv,
    /// Like `Csv`, but within quotes `\"` is a quote and `\\` a backslash, as Spark writes them.
    Backslash,
    /// A quote is ordinary text, as in most TSV files.
    None,
}

/// All that decides where a cell or a record ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub delimiter: u8,
    pub quoting: Quoting,
}

impl Dialect {
    /// Every line break ends a record, as in JSON Lines.
    pub const LINES: Self = Self { delimiter: NO_DELIMITER, quoting: Quoting::None };
}

/// The longest record, in bytes.
pub const RECORD_LIMIT: usize = 16 << 20;

pub fn record_too_long() -> LineError {
    let error = Error::input("this record is longer than 16 MiB, which is the limit")
        .with_cure("shorten it, or look for a quote that is never closed");
    LineError::new(0, error)
}

/// Counts line breaks: LF, CRLF and CR.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let lone_returns =
        memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n')).count();
    (memchr_iter(b'\n', bytes).count() + lone_returns) as u64
}

/// Each line of `bytes` without its line break, and where it starts.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let rest = bytes.get(start..).filter(|rest| !rest.is_empty())?;
        let length = memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next += length + if matches!(rest[length..], [b'\r', b'\n', ..]) { 2 } else { 1 };
        Some((start, &rest[..length]))
    })
}

/// Moves `end` past the LF if it falls in the middle of a CRLF.
pub fn past_line_feed(bytes: &[u8], end: usize) -> usize {
    end + usize::from(end > 0 && bytes[end - 1..].starts_with(b"\r\n"))
}

/// The place after each line break outside quotes, in bytes that start with a record.
pub fn record_ends(bytes: &[u8], dialect: Dialect) -> impl Iterator<Item = usize> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let found = at + memchr3(b'\n', b'\r', b'"', &bytes[at..])?;
            at = found + 1;
            if bytes[found] != b'"' {
                return Some(at);
            }
            let starts_cell = found == 0 || ends_cell(bytes[found - 1], dialect.delimiter);
            if starts_cell && dialect.quoting != Quoting::None {
                at = closing_quote(bytes, at, dialect.quoting)? + 1;
            }
        }
    })
}

fn ends_cell(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || byte == b'\n' || byte == b'\r'
}

/// The quote that closes the cell whose text starts at `at`.
pub fn closing_quote(bytes: &[u8], mut at: usize, quoting: Quoting) -> Option<usize> {
    loop {
        let rest = bytes.get(at..)?;
        at += match quoting {
            Quoting::Backslash => memchr2(b'"', b'\\', rest)?,
            _ => memchr(b'"', rest)?,
        };
        if bytes[at] == b'"' && bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

/// The last of [`record_ends`]. Usually only the last few bytes have to be read.
pub fn last_record_end(bytes: &[u8], dialect: Dialect) -> Option<usize> {
    match dialect.quoting {
        Quoting::Csv => last_csv_end(bytes, dialect.delimiter),
        Quoting::Backslash if memchr(b'"', bytes).is_some() => record_ends(bytes, dialect).last(),
        _ => last_line_end(bytes),
    }
}

fn last_line_end(bytes: &[u8]) -> Option<usize> {
    memrchr2(b'\n', b'\r', bytes).map(|at| at + 1)
}

/// Reads backwards. Only a run of an odd number of quotes matters. After a delimiter or a line
/// break it opens a quoted cell, or closes one: it toggles. After anything else it closes one or is
/// plain text, and either way what follows is outside quotes. So it is enough to count the toggles
/// since the last run of that second kind.
fn last_csv_end(bytes: &[u8], delimiter: u8) -> Option<usize> {
    let line_end = |start, end| Some(start + last_line_end(&bytes[start..end])?);
    // The last line ends that are an even and an odd number of toggles after `end`.
    let (mut even, mut odd) = (None, None);
    let (mut end, mut run_start) = (bytes.len(), bytes.len());
    while let Some(last_quote) = memrchr(b'"', &bytes[..run_start]) {
        let before_run = bytes[..last_quote].iter().rposition(|&byte| byte != b'"');
        run_start = before_run.map_or(0, |at| at + 1);
        if (last_quote + 1 - run_start).is_multiple_of(2) {
            continue;
        }
        even = even.or_else(|| line_end(run_start, end));
        end = run_start;
        if before_run.is_none_or(|at| ends_cell(bytes[at], delimiter)) {
            (even, odd) = (odd, even);
        } else if even.is_some() {
            return even;
        } else {
            odd = None;
        }
    }
    even.or_else(|| line_end(0, end))
}

/// A line of text, or a row of a binary format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Line {
    /// How many come before it.
    pub index: u64,
    #[serde(rename = "is_parquet_row")]
    pub is_row: bool,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.is_row { "row" } else { "line" }, self.index + 1)
    }
}

/// An error at a line of a chunk. Workers cannot know how many lines come before their chunk.
#[derive(Debug)]
pub(crate) struct LineError {
    /// How many lines of the chunk come before it; `None` if it is not about a line.
    pub line: Option<u64>,
    pub error: Error,
}

pub(crate) type LineResult<T = ()> = Result<T, LineError>;

impl LineError {
    pub fn new(line: u64, error: Error) -> Self {
        Self { line: Some(line), error }
    }

    /// The same error, counted from `lines` further up.
    pub fn after(self, lines: u64) -> Self {
        Self { line: self.line.map(|line| line + lines), ..self }
    }

    /// The error with its place, in the chunk of text `input` that follows `lines_before`.
    pub fn locate(self, input: &str, lines_before: u64) -> Error {
        self.locate_from(input, Line { index: lines_before, is_row: false })
    }

    pub(super) fn locate_from(self, input: &str, first: Line) -> Error {
        let Some(line) = self.line else { return self.error };
        self.error.at(format_args!("{input}, {}", Line { index: first.index + line, ..first }))
    }
}

impl From<Error> for LineError {
    fn from(error: Error) -> Self {
        Self { line: None, error }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_record_ends_at_the_same_place_from_either_side() {
        let dialect = Dialect { delimiter: b',', quoting: Quoting::Csv };
        for length in 0..=8 {
            for number in 0..4usize.pow(length) {
                let byte = |place| b"a,\"\n"[number / 4usize.pow(place) % 4];
                let text: Vec<u8> = (0..length).map(byte).collect();
                let forwards = record_ends(&text, dialect).last();
                assert_eq!(last_record_end(&text, dialect), forwards, "{}", text.escape_ascii());
            }
        }
    }
}
