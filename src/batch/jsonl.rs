//! Splits a chunk of JSON Lines into rows, one object to a line.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::rows::Span;
use super::rows::{Form, Record, Rows};
use crate::platform::text::{excerpt, skip};
use crate::puzzle::InvalidBoard;

#[derive(Deserialize)]
pub struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// An object's members in order, with their values unparsed.
pub struct Object<'a>(pub SmallVec<[(Key<'a>, &'a RawValue); 8]>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(SmallVec::new()))
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// A value as a cell: a string's text, nothing for null, and anything else as it is written.
pub fn cell(value: &RawValue) -> Cow<'_, str> {
    match value.get() {
        "null" => "".into(),
        json if json.starts_with('"') => {
            serde_json::from_str::<Key<'_>>(json).map_or(json.into(), |text| text.0)
        }
        json => json.into(),
    }
}

/// Each line of `bytes` without its line break, and where it starts.
pub fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, bytes.get(next..).filter(|rest| !rest.is_empty())?);
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next += length + if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
        Some((start, &rest[..length]))
    })
}

/// Splits `rows.bytes` into the `columns`. A line that is no object becomes a row with that text
/// as its board. Other keys make a row invalid, unless they `may_pass` through unread.
pub fn split(
    rows: &mut Rows,
    columns: &HashMap<&[u8], usize>,
    board: usize,
    may_pass: impl Fn(&str) -> bool,
) {
    let length = rows.begin(columns.len());
    let Rows { bytes, records, cells, faults, skipped, lines: line_count, decoded, width, .. } =
        rows;
    let mut filled = Vec::new();
    for (start, line) in lines(&bytes[..length]) {
        *line_count += 1;
        if skip(line, b"").is_empty() {
            *skipped += 1;
            continue;
        }
        let first = cells.len();
        cells.resize(first + *width, Span::default());
        filled.clear();
        filled.resize(*width, false);
        let (text, mut form, mut fault) =
            (Span::new(start, start + line.len()), Form::Object, None);
        match serde_json::from_slice::<Object<'_>>(line) {
            Ok(object) => {
                for (Key(key), value) in &object.0 {
                    let problem = match columns.get(key.as_bytes()) {
                        Some(&column) if !std::mem::replace(&mut filled[column], true) => {
                            let from = bytes.len() + decoded.len();
                            decoded.extend_from_slice(cell(value).as_bytes());
                            cells[first + column] = Span::new(from, bytes.len() + decoded.len());
                            continue;
                        }
                        Some(_) => ("comes twice", None),
                        None if may_pass(key) => {
                            form = Form::WiderObject;
                            continue;
                        }
                        None => (
                            "is not in the first rows, so it has no column",
                            Some(
                                "give the first row every key, or carry the late ones unread with {format=jsonl}",
                            ),
                        ),
                    };
                    fault = Some(InvalidBoard {
                        reason: format!("the key \"{}\" {}", excerpt(key.as_bytes()), problem.0),
                        hint: problem.1,
                    });
                }
            }
            Err(error) => {
                (cells[first + board], form) = (text, Form::Other);
                let reason = format!(
                    "expected one JSON object on the line; it fails at byte {}",
                    error.column()
                );
                fault = Some(InvalidBoard { reason, hint: None });
            }
        }
        faults.extend(fault.map(|fault| (records.len(), fault)));
        records.push(Record { text, form });
    }
    rows.end();
}
