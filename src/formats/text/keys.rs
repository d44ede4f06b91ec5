//! Finds all the keys of JSON Lines, and their types, for an output that has fixed columns.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::{Dialect, Source, count_lines, jsonl, lines};
use crate::formats::reading::KeySurvey;
use crate::formats::{JsonType, Layout, json};
use crate::platform::buffer::Buffer;
use crate::runtime::{Error, Result, Runtime};

/// Every row gets a cell for each key, so a file whose keys are data would grow as its square.
pub const MAX_LATE_KEYS: usize = 1 << 12;
const CHUNK_BYTES: usize = 1 << 18;
/// The most text that is read before it is searched.
const MAX_ROUND_BYTES: usize = 32 << 20;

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
        let write =
            |key: &&[u8]| format!("{}:", serde_json::Value::from(String::from_utf8_lossy(key)));
        Self {
            written: known.iter().map(write).map(String::into_bytes).collect(),
            known,
            finds_types,
        }
    }

    /// For an input that cannot be read twice: the types in its first lines, and no more keys.
    pub fn in_head(&self, head: &[u8]) -> KeySurvey {
        KeySurvey { late_keys: Vec::new(), types: self.in_lines(head).types }
    }

    /// Reads all the rest of `source`, which has `lines_before` it.
    pub fn in_file(
        &self,
        runtime: &Runtime,
        mut source: Source,
        mut lines_before: u64,
    ) -> Result<KeySurvey> {
        let mut all = self.in_lines(b"");
        let round_bytes = MAX_ROUND_BYTES.min(4 * runtime.pool.threads() * CHUNK_BYTES) as u64;
        let mut chunks = Vec::<Buffer>::new();
        while source.remaining() != Some(0) {
            let (round_end, mut count) = (source.offset() + round_bytes, 0);
            while source.offset() < round_end && source.remaining() != Some(0) {
                chunks.resize_with(chunks.len().max(count + 1), Buffer::default);
                let read =
                    source.next_chunk(Dialect::LINES, CHUNK_BYTES, u64::MAX, &mut chunks[count]);
                read.map_err(|error| error.locate(&source.name, lines_before))?;
                lines_before += count_lines(chunks[count].bytes());
                count += 1;
            }
            let found = chunks[..count].par_iter().map(|chunk| self.in_lines(chunk.bytes()));
            for found in runtime.pool.install(|| Ok(found.collect::<Vec<_>>()))? {
                all.types.iter_mut().zip(found.types).for_each(|(all, one)| *all = all.join(one));
                found.late.into_iter().for_each(|(key, one)| all.add_late(key, one));
            }
            if all.late.len() > MAX_LATE_KEYS {
                let cause = format!(
                    "{} has more than {MAX_LATE_KEYS} keys beyond those of its first rows, which is the limit",
                    source.name
                );
                return Err(Error::input(cause).with_cure("{format=jsonl} keeps them"));
            }
            // Buffers that a huge record has grown are not kept.
            chunks.retain(|chunk| chunk.len() <= 2 * CHUNK_BYTES);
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
            let mut is_object = || *is_object.get_or_insert_with(|| jsonl::object(line).is_some());
            for (place, (key, value)) in json::members(jsonl::unpadded(line)).enumerate() {
                let value_type =
                    if self.finds_types { JsonType::of(value) } else { JsonType::Null };
                match self.column_of(&key, place) {
                    Some(column) => {
                        let joined = found.types[column].join(value_type);
                        if joined != found.types[column] && is_object() {
                            found.types[column] = joined;
                        }
                    }
                    None if is_object() => found.add_late(Cow::into_owned(key), value_type),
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
            let found = line.get(key..key + written.len());
            if !found
                .is_some_and(|found| found.iter().zip(written).all(|(one, other)| one == other))
            {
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

    fn column_of(&self, key: &[u8], place: usize) -> Option<usize> {
        // Most objects have the first keys, in their order.
        if self.known.get_index(place) == Some(&key) {
            Some(place)
        } else {
            self.known.get_index_of(key)
        }
    }
}

impl Found {
    fn add_late(&mut self, key: Vec<u8>, value_type: JsonType) {
        let joined = self.late.entry(key).or_default();
        *joined = joined.join(value_type);
    }
}
