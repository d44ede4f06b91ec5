//! The first records of an input, read one way.

use csv_core::{ReadFieldResult, ReaderBuilder};
use indexmap::IndexSet;

use crate::formats::layout::{MAX_COLUMNS, SampleRow};
use crate::formats::reading::BoardLikeness;
use crate::formats::text::keys::MAX_LATE_KEYS;
use crate::formats::text::records::{lines, past_line_feed};
use crate::formats::text::{Syntax, jsonl};
use crate::formats::{Quoting, json};
use crate::platform::text::skip;

/// Sampling stops after this many cells, which bounds its memory whatever the input.
const MAX_CELLS: usize = 1 << 21;

/// The start of an input.
pub struct Head<'a> {
    pub bytes: &'a [u8],
    /// Whether it is all of the input. If not, its last record may be cut short.
    pub is_whole: bool,
    pub max_records: usize,
    pub quoting: Quoting,
    pub likeness: BoardLikeness<'a>,
}

impl Head<'_> {
    /// The whole records that are not empty. Unlike the splitter, this reads any bytes at all,
    /// since most delimiters that it is asked to try are wrong.
    pub fn records(&self, syntax: Syntax) -> Vec<SampleRow> {
        let (delimiter, blanks) = match syntax {
            Syntax::Delimited(delimiter) => (delimiter, &b""[..]),
            _ => (0, &b",;"[..]),
        };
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
                records.push(SampleRow::new(place, texts, self.likeness));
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
                records.push(SampleRow::new(start..start + line.len(), texts, self.likeness));
                cells += keys.len();
            }
        }
        (keys.into_iter().collect(), records)
    }
}
