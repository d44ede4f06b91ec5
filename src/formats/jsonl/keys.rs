//! Finds all the keys of JSON Lines, and their types, for an output that has fixed columns.

use indexmap::{IndexMap, IndexSet};
use memchr::memchr2;
use rayon::prelude::*;

use crate::formats::columns::JsonType;
use crate::formats::layout::Layout;
use crate::formats::reading::KeySurvey;
use crate::formats::records::{BYTE_ORDER_MARK, Dialect, RECORD_LIMIT, count_lines, lines};
use crate::formats::stream::TextStream;
use crate::platform::buffer::Buffer;
use crate::platform::json;
use crate::runtime::{Error, Result, Runtime};

/// Every row gets a cell for each key, so a file whose keys are data would grow as its square.
pub const MAX_LATE_KEYS: usize = 1 << 12;
/// About how much text a worker searches at once.
const PART_BYTES: usize = 1 << 18;

/// The line without the spaces and byte-order mark around it, if it is one valid object.
pub fn object(line: &[u8]) -> Option<&[u8]> {
    json::container(unpadded(line)).filter(|text| text[0] == b'{' && str::from_utf8(text).is_ok())
}

fn unpadded(line: &[u8]) -> &[u8] {
    line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()
}

pub struct KeyFinder<'a> {
    known: IndexSet<&'a [u8]>,
    /// Each known key as it is usually written, with its quotes and its colon.
    written: Vec<Vec<u8>>,
    finds_types: bool,
}

/// What some lines have.
struct Found {
    /// The types of the known keys.
    types: Vec<JsonType>,
    late: IndexMap<Vec<u8>, JsonType>,
}

impl<'a> KeyFinder<'a> {
    pub fn new(layout: &'a Layout, finds_types: bool) -> Self {
        let known: IndexSet<_> = layout.columns.names.iter().flatten().map(Vec::as_slice).collect();
        let write = |key: &&[u8]| serde_json::Value::from(String::from_utf8_lossy(key)).to_string();
        let written = known.iter().map(|key| (write(key) + ":").into_bytes()).collect();
        Self { known, written, finds_types }
    }

    /// For an input that cannot be read twice: the types in its first lines, and no more keys.
    pub fn in_head(&self, head: &[u8]) -> KeySurvey {
        KeySurvey { late_keys: Vec::new(), types: self.in_lines(head).types }
    }

    /// Reads all the rest of `stream`, which has `lines_before` it.
    pub fn in_file(
        &self,
        runtime: &Runtime,
        mut stream: TextStream,
        mut lines_before: u64,
    ) -> Result<KeySurvey> {
        let mut all = self.in_lines(b"");
        let size = RECORD_LIMIT.min(4 * runtime.pool.threads() * PART_BYTES);
        let mut chunk = Buffer::default();
        while stream.remaining() != Some(0) {
            let read = stream.next_chunk(Dialect::LINES, size, u64::MAX, &mut chunk);
            read.map_err(|error| error.locate(&stream.name, lines_before))?;
            lines_before += count_lines(chunk.bytes());
            let found = rayon::iter::split(chunk.bytes(), halve).map(|part| self.in_lines(part));
            for found in runtime.pool.install(|| Ok(found.collect::<Vec<_>>()))? {
                all.types.iter_mut().zip(found.types).for_each(|(all, one)| *all = all.join(one));
                found.late.into_iter().for_each(|(key, one)| all.add_late(key, one));
            }
            if all.late.len() > MAX_LATE_KEYS {
                let name = &stream.name;
                let cause = format!(
                    "{name} has more than {MAX_LATE_KEYS} keys beyond those of its first rows, which is the limit"
                );
                return Err(Error::input(cause).with_cure("{format=jsonl} keeps them"));
            }
        }
        all.types.extend(all.late.values());
        Ok(KeySurvey { late_keys: all.late.into_keys().collect(), types: all.types })
    }

    fn in_lines(&self, text: &[u8]) -> Found {
        let types = vec![JsonType::Null; self.known.len()];
        let mut found = Found { types, late: IndexMap::new() };
        for (_, line) in lines(text) {
            if self.is_usual(line, &found.types) {
                continue;
            }
            // Checking the whole line is only worth it if the line has something new.
            let mut is_object = None;
            let mut is_object = || *is_object.get_or_insert_with(|| object(line).is_some());
            for (place, (key, value)) in json::members(unpadded(line)).enumerate() {
                let value_type =
                    if self.finds_types { JsonType::of(value) } else { JsonType::Null };
                // Most objects have the first keys, in their order.
                let is_in_place = self.known.get_index(place) == Some(&&*key);
                let column = if is_in_place { Some(place) } else { self.known.get_index_of(&*key) };
                match column {
                    Some(column) => {
                        let joined = found.types[column].join(value_type);
                        if joined != found.types[column] && is_object() {
                            found.types[column] = joined;
                        }
                    }
                    None if is_object() => found.add_late(key.into_owned(), value_type),
                    None => break,
                }
                if found.late.len() > MAX_LATE_KEYS {
                    return found;
                }
            }
        }
        found
    }

    /// Whether a line has only the first known keys, in their order and with their `types`.
    #[inline(always)]
    fn is_usual(&self, line: &[u8], types: &[JsonType]) -> bool {
        // The place of the brace or the comma before each key.
        let mut at = 0;
        for (written, &known_type) in self.written.iter().zip(types) {
            let key = json::skip_space(line, at + 1);
            let Some(found) = line.get(key..key + written.len()) else { return false };
            if !found.iter().zip(written).all(|(one, other)| one == other) {
                return false;
            }
            let start = json::skip_space(line, key + written.len());
            let Ok(end) = json::value_end(line, start) else { return false };
            if self.finds_types && known_type.join(JsonType::of(&line[start..end])) != known_type {
                return false;
            }
            if line.get(end) == Some(&b'}') {
                return true;
            }
            at = end;
        }
        false
    }
}

/// Divides a long text at a line break near its middle.
fn halve(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    let middle = text.len() / 2;
    match memchr2(b'\n', b'\r', &text[middle..]) {
        Some(at) if text.len() > PART_BYTES => {
            (&text[..middle + at], Some(&text[middle + at + 1..]))
        }
        _ => (text, None),
    }
}

impl Found {
    fn add_late(&mut self, key: Vec<u8>, value_type: JsonType) {
        let joined = self.late.entry(key).or_default();
        *joined = joined.join(value_type);
    }
}
