//! JSON Lines: splits a chunk into rows, one object to a line, and finds all the keys of a file.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::layout::too_many_columns;
use super::records::{BYTE_ORDER_MARK, RECORD_LIMIT, count_lines};
use super::rows::{ChunkText, LateSpan};
use super::{
    CellKind, CellSpan, Dialect, Format, JsonType, KeySurvey, Layout, LineError, LineResult,
    MAX_COLUMNS, ReadRequest, Record, RecordForm, Rows, Span, TextStream, lines, looks_like_size,
};
use crate::platform::buffer::Buffer;
use crate::platform::json::{self, Scanned};
use crate::platform::text::{excerpt, skip};
use crate::puzzles::InvalidBoard;
use crate::runtime::{Error, Result};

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

/// How to split the chunks of one file.
pub(super) struct JsonSplitter {
    /// The column of each key.
    columns: HashMap<Vec<u8>, usize>,
    /// A line that is not an object becomes a row with that text in this column.
    board_column: usize,
    /// Which columns' strings will be read, and so must have their escapes decoded.
    is_read: Vec<bool>,
    /// Whether a key without a column can be carried, because objects are copied whole.
    carries_late_keys: bool,
    /// The keys of the columns from this one on are late.
    sampled_keys: usize,
    /// See [`Layout::defaults`].
    defaults: Vec<(usize, Vec<u8>)>,
}

#[cold]
fn why_no_object(line: &[u8], fault: usize) -> String {
    let found = match line.get(fault..).unwrap_or_default() {
        [] => "it ends too soon".into(),
        rest => format!("it fails at byte {}, before \"{}\"", fault + 1, excerpt(rest)),
    };
    format!("expected one JSON object on the line; {found}")
}

fn no_column_for(key: &str) -> Error {
    let cause =
        format!("the key \"{key}\" is not in the first rows, so the output has no column for it");
    let cure =
        "pass {format=jsonl}, give a file in place of a pipe, or give the first row every key";
    Error::input(cause).with_cure(cure)
}

/// A key of the last object. Most objects repeat it.
#[derive(Clone, Copy)]
struct Key {
    /// All that came before its value, such as `,"board":`.
    prefix: Span,
    /// The first bytes of that, and a mask of as many.
    start: u128,
    mask: u128,
    name: Span,
    /// [`NO_COLUMN`] if it has none.
    column: usize,
}

const NO_COLUMN: usize = usize::MAX;

impl Key {
    const WORD: usize = size_of::<u128>();

    /// Whether its prefix is repeated at `at` in the padded chunk. Most fit in one comparison.
    #[inline(always)]
    fn is_at(&self, bytes: &[u8], at: usize) -> bool {
        first_word(&bytes[at..]) & self.mask == self.start
            && (self.prefix.end - self.prefix.start <= Self::WORD as u32
                || bytes[at..].starts_with(&bytes[self.prefix.range()]))
    }
}

#[inline(always)]
fn first_word(padded: &[u8]) -> u128 {
    u128::from_le_bytes(*padded.first_chunk().expect("a chunk has padding"))
}

/// The state of splitting one chunk.
struct Splitting<'a> {
    splitter: &'a JsonSplitter,
    chunk: ChunkText<'a>,
    known_keys: Vec<Key>,
    may_have_sizes: bool,
    /// What the current line has turned out to be, and why it is invalid.
    form: RecordForm,
    problem: Option<String>,
    /// Its members whose keys are late, up to one more than there may be.
    late: Vec<(Key, CellSpan)>,
    /// Those of the lines before it.
    placed: &'a mut Vec<LateSpan>,
}

impl JsonSplitter {
    pub fn new(request: &ReadRequest<'_>) -> Self {
        let layout = request.layout;
        Self {
            columns: layout.stored_names().iter().cloned().zip(0..).collect(),
            board_column: layout.board.index,
            is_read: request.is_read.clone(),
            carries_late_keys: request.output.format == Format::Jsonl,
            sampled_keys: layout.late_columns.start,
            defaults: layout.defaults.clone(),
        }
    }

    /// Splits `rows.text`.
    pub fn split(&self, rows: &mut Rows) -> LineResult {
        let width = self.columns.len();
        let length = rows.begin(width);
        let bytes = rows.text.bytes();
        let is_utf8 = str::from_utf8(bytes).is_ok();
        let mut splitting = Splitting {
            splitter: self,
            chunk: ChunkText { bytes, decoded: &mut rows.decoded },
            late: Vec::new(),
            placed: &mut rows.late,
            known_keys: Vec::new(),
            may_have_sizes: !self.defaults.is_empty(),
            form: RecordForm::Object,
            problem: None,
        };
        let default = |(column, value): &(usize, Vec<u8>)| (*column, splitting.chunk.push(value));
        let defaults: Vec<_> = self.defaults.iter().map(default).collect();
        for (start, line) in lines(&bytes[..length]) {
            rows.lines += 1;
            if line.first() != Some(&b'{') && skip(line, b"").is_empty() {
                rows.skipped += 1;
                continue;
            }
            let text = Span::new(start, start + line.len());
            let (row, first_cell) = (rows.records.len(), rows.records.len() * width);
            if rows.cells.len() < first_cell + width {
                // Clearing many cells at once is much quicker than clearing each row's.
                rows.cells.resize(first_cell + width.max(1024), CellSpan::default());
            }
            let cells = &mut rows.cells[first_cell..][..width];
            let scanned = if !is_utf8 && let Err(error) = str::from_utf8(line) {
                Err(start + error.valid_up_to())
            } else {
                splitting.object(text.range(), cells)
            };
            if let Err(at) = scanned {
                cells.fill(CellSpan::default());
                cells[self.board_column] = CellSpan { text, kind: CellKind::String };
                splitting.problem = Some(why_no_object(line, at - start));
                splitting.form = RecordForm::Cells;
                splitting.late.clear();
            } else if !splitting.late.is_empty() {
                let checked = splitting.place_late_cells(row, cells);
                checked.map_err(|error| LineError::new(rows.lines - 1, error))?;
            }
            for &(column, default) in &defaults {
                if cells[column].kind == CellKind::Missing {
                    cells[column] = CellSpan { text: default, kind: CellKind::String };
                    rows.defaulted.push((row, column));
                    if splitting.form == RecordForm::Object {
                        splitting.form = RecordForm::LooseObject;
                    }
                }
            }
            if let Some(reason) = splitting.problem.take() {
                rows.malformed.push((row, InvalidBoard { reason, hint: None }));
            }
            rows.records.push(Record { text, form: splitting.form, is_plain: false });
        }
        rows.may_have_sizes = splitting.may_have_sizes;
        rows.cells.truncate(rows.records.len() * width);
        rows.finish()
    }
}

impl Splitting<'_> {
    /// Fills `cells` from the object on a line.
    #[inline(always)]
    fn object(&mut self, line: Range<usize>, cells: &mut [CellSpan]) -> Scanned {
        let (bytes, text) = (self.chunk.bytes, &self.chunk.bytes[..line.end]);
        let is_unpadded = matches!(text[line.start..], [b'{', b'"', ..]);
        self.form = if is_unpadded { RecordForm::Object } else { RecordForm::LooseObject };
        let mut at = line.start;
        for member in 0.. {
            if member > 0 && at + 1 == line.end && text[at] == b'}' {
                break;
            }
            let slot = member.min(MAX_COLUMNS);
            let is_known = self.known_keys.get(slot).is_some_and(|key| key.is_at(bytes, at));
            if !is_known && !self.read_key(text, at, slot)? {
                break;
            }
            let Key { prefix, column, .. } = self.known_keys[slot];
            let start = json::skip_space(text, at + (prefix.end - prefix.start) as usize);
            let (end, cell) = self.value(text, start, column)?;
            at = end;
            if column >= self.splitter.sampled_keys {
                if self.late.len() <= MAX_COLUMNS {
                    self.late.push((self.known_keys[slot], cell));
                }
            } else if cells[column].kind == CellKind::Missing {
                cells[column] = cell;
            } else {
                self.note_duplicate(self.known_keys[slot].name);
            }
        }
        Ok(at)
    }

    /// Makes the next key the known one of this `member`, or reads the object's end and returns false.
    #[inline(never)]
    fn read_key(&mut self, text: &[u8], from: usize, member: usize) -> Scanned<bool> {
        let has_mark = member == 0 && text[from..].starts_with(BYTE_ORDER_MARK);
        let at = json::skip_space(text, from + if has_mark { BYTE_ORDER_MARK.len() } else { 0 });
        let next = json::skip_space(text, at + 1);
        let object_end = match (member, text.get(at), text.get(next)) {
            (0, Some(b'{'), Some(b'}')) => Some(json::skip_space(text, next + 1)),
            (1.., Some(b'}'), _) => Some(next),
            (0, Some(b'{'), _) | (1.., Some(b','), _) => None,
            _ => return Err(at),
        };
        if let Some(end) = object_end {
            self.form = RecordForm::LooseObject;
            return if end >= text.len() { Ok(false) } else { Err(end) };
        }
        let (quoted, value_start) = json::key(text, next)?;
        let name = match json::unquote(&text[quoted.clone()]) {
            Cow::Borrowed(_) => Span::new(quoted.start + 1, quoted.end - 1),
            Cow::Owned(name) => self.chunk.push(&name),
        };
        let column = self.splitter.columns.get(self.chunk.get(name)).copied().unwrap_or(NO_COLUMN);
        let mask = u128::MAX >> (8 * Key::WORD.saturating_sub(value_start - from));
        let start = first_word(&self.chunk.bytes[from..]) & mask;
        let key = Key { prefix: Span::new(from, value_start), start, mask, name, column };
        if let Some(earlier) = self.known_keys.get_mut(member) {
            *earlier = key;
        } else {
            self.known_keys.push(key);
        }
        Ok(true)
    }

    /// A string's escapes are decoded only if its key is late or its `column` is read.
    #[inline(always)]
    fn value(&mut self, text: &[u8], start: usize, column: usize) -> Scanned<(usize, CellSpan)> {
        if text.get(start) != Some(&b'"') {
            let end = json::value_end(text, start)?;
            let cell = match text[start] {
                b'n' => CellSpan { text: Span::default(), kind: CellKind::Null },
                _ => CellSpan { text: Span::new(start, end), kind: CellKind::Json },
            };
            return Ok((end, cell));
        }
        let (end, has_escapes) = json::string_end(text, start)?;
        let mut span = Span::new(start + 1, end - 1);
        if has_escapes && (column >= self.splitter.sampled_keys || self.splitter.is_read[column]) {
            span = self.chunk.push(&json::unquote(&text[start..end]));
            self.may_have_sizes |= looks_like_size(self.chunk.get(span));
        } else if text[start + 1] <= b'9' {
            self.may_have_sizes |= looks_like_size(&text[span.range()]);
        }
        Ok((end, CellSpan { text: span, kind: CellKind::String }))
    }

    /// Moves the late members of a whole object to `placed`, and to their columns if they have any.
    #[inline(never)]
    fn place_late_cells(&mut self, row: usize, cells: &mut [CellSpan]) -> Result<()> {
        for (count, &(key, value)) in self.late.iter().enumerate() {
            match cells.get_mut(key.column) {
                _ if count == MAX_COLUMNS => return Err(too_many_columns()),
                Some(cell) if cell.kind == CellKind::Missing => *cell = value,
                Some(_) => {}
                None if self.splitter.carries_late_keys => self.form = RecordForm::LooseObject,
                None => return Err(no_column_for(&excerpt(self.chunk.get(key.name)))),
            }
            self.placed.push(LateSpan { row: row as u32, key: key.name, value });
        }
        let (mut keys, mut seen) = (self.late.iter().map(|(key, _)| key.name), HashSet::new());
        if keys.len() > 1
            && let Some(key) = keys.find(|&key| !seen.insert(self.chunk.get(key)))
        {
            self.note_duplicate(key);
        }
        self.late.clear();
        Ok(())
    }

    #[cold]
    fn note_duplicate(&mut self, key: Span) {
        self.problem = Some(format!("the key \"{}\" comes twice", excerpt(self.chunk.get(key))));
    }
}

/// Finds all the keys of a file, and their types, for an output that has fixed columns.
pub struct KeyFinder<'a> {
    known: IndexSet<&'a [u8]>,
    /// Each known key as it is usually written, with its quotes and its colon.
    written: Vec<Vec<u8>>,
    /// Whether to find the types too.
    typed: bool,
}

impl<'a> KeyFinder<'a> {
    pub fn new(layout: &'a Layout, typed: bool) -> Self {
        let known: IndexSet<_> = layout.columns.names.iter().flatten().map(Vec::as_slice).collect();
        let write = |key: &&[u8]| serde_json::Value::from(String::from_utf8_lossy(key)).to_string();
        let written = known.iter().map(|key| (write(key) + ":").into_bytes()).collect();
        Self { known, written, typed }
    }

    /// Reads all the rest of `stream`, which has `lines_before` it.
    pub fn in_file(&self, mut stream: TextStream, mut lines_before: u64) -> Result<KeySurvey> {
        let mut all = self.in_lines(b"");
        let size = RECORD_LIMIT.min(4 * stream.runtime.pool.threads() * PART_BYTES);
        let mut chunk = Buffer::default();
        while stream.remaining() != Some(0) {
            let read = stream.next_chunk(Dialect::LINES, size, u64::MAX, &mut chunk);
            read.map_err(|error| error.locate(&stream.name, lines_before))?;
            lines_before += count_lines(chunk.bytes());
            let found = rayon::iter::split(chunk.bytes(), halve).map(|part| self.in_lines(part));
            for found in stream.runtime.pool.install(|| Ok(found.collect::<Vec<_>>()))? {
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
        Ok(all)
    }

    pub fn in_lines(&self, text: &[u8]) -> KeySurvey {
        let types = vec![JsonType::Null; self.known.len()];
        let mut found = KeySurvey { types, late: IndexMap::new() };
        for (_, line) in lines(text) {
            if self.is_usual(line, &found.types) {
                continue;
            }
            // Checking the whole line is only worth it if the line has something new.
            let mut is_object = None;
            let mut is_object = || *is_object.get_or_insert_with(|| object(line).is_some());
            for (place, (key, value)) in json::members(unpadded(line)).enumerate() {
                let value_type = if self.typed { JsonType::of(value) } else { JsonType::Null };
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
            if self.typed && known_type.join(JsonType::of(&line[start..end])) != known_type {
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
    match memchr::memchr2(b'\n', b'\r', &text[middle..]).map(|at| middle + at) {
        Some(at) if text.len() > PART_BYTES => (&text[..at], Some(&text[at + 1..])),
        _ => (text, None),
    }
}

impl KeySurvey {
    fn add_late(&mut self, key: Vec<u8>, value_type: JsonType) {
        let joined = self.late.entry(key).or_default();
        *joined = joined.join(value_type);
    }
}
