//! Splits a chunk of JSON Lines into rows, one object to a line.

mod keys;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::format::Format;
use super::layout::{Layout, MAX_COLUMNS, too_many_columns};
use super::opened::LineError;
use super::reading::ReadRequest;
use super::records::{BYTE_ORDER_MARK, lines};
use super::rows::{
    CellKind, CellSpan, ChunkText, LateSpan, Record, RecordForm, Rows, Span, looks_like_size,
};
use crate::platform::json::{self, Scanned};
use crate::platform::text::{excerpt, skip};
use crate::puzzles::interface::InvalidBoard;
use crate::runtime::Error;
pub(super) use keys::{KeyFinder, MAX_LATE_KEYS, object};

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
    late: &'a mut Vec<LateSpan>,
    known_keys: Vec<Key>,
    may_have_sizes: bool,
    /// The number of the current row, and what it has turned out to be.
    row: usize,
    form: RecordForm,
    problem: Option<String>,
    /// Why the run cannot go on, unless the line turns out to be no object.
    fault: Option<Error>,
}

impl JsonSplitter {
    pub fn new(layout: &Layout, request: &ReadRequest<'_>) -> Self {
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
    pub fn split(&self, rows: &mut Rows) -> Result<(), LineError> {
        let width = self.columns.len();
        let length = rows.begin(width);
        let bytes = rows.text.bytes();
        let is_utf8 = str::from_utf8(bytes).is_ok();
        let mut splitting = Splitting {
            splitter: self,
            chunk: ChunkText { bytes, decoded: &mut rows.decoded },
            late: &mut rows.late,
            known_keys: Vec::new(),
            may_have_sizes: !self.defaults.is_empty(),
            row: 0,
            form: RecordForm::Object,
            problem: None,
            fault: None,
        };
        let default = |(column, value): &(usize, Vec<u8>)| (*column, splitting.chunk.push(value));
        let defaults: Vec<_> = self.defaults.iter().map(default).collect();
        for (start, line) in lines(&bytes[..length]) {
            rows.lines += 1;
            if !line.starts_with(b"{") && skip(line, b"").is_empty() {
                rows.skipped += 1;
                continue;
            }
            let text = Span::new(start, start + line.len());
            let (first_cell, first_late) = (rows.records.len() * width, splitting.late.len());
            if rows.cells.len() < first_cell + width {
                // Clearing many cells at once is much quicker than clearing each row's.
                rows.cells.resize(first_cell + width.max(1024), CellSpan::default());
            }
            let cells = &mut rows.cells[first_cell..][..width];
            splitting.row = rows.records.len();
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
                splitting.fault = None;
                splitting.late.truncate(first_late);
            } else if splitting.late.len() > first_late {
                let checked = splitting.check_late_keys(first_late);
                checked.map_err(|error| LineError::new(rows.lines - 1, error))?;
            }
            for &(column, default) in &defaults {
                if cells[column].kind == CellKind::Missing {
                    cells[column] = CellSpan { text: default, kind: CellKind::String };
                    rows.defaulted.push((rows.records.len(), column));
                    if splitting.form == RecordForm::Object {
                        splitting.form = RecordForm::LooseObject;
                    }
                }
            }
            if let Some(reason) = splitting.problem.take() {
                rows.malformed.push((rows.records.len(), InvalidBoard { reason, hint: None }));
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
        let is_unpadded = text[line.start..].starts_with(b"{\"");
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
            let (is_late, is_read) = (column >= self.splitter.sampled_keys, &self.splitter.is_read);
            let (end, cell) = self.value(text, start, || is_late || is_read[column])?;
            at = end;
            if is_late {
                self.add_late_cell(self.known_keys[slot], cell, cells);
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
    fn read_key(&mut self, text: &[u8], from: usize, member: usize) -> Result<bool, usize> {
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

    /// A string's escapes are decoded only if it `is_read`.
    #[inline(always)]
    fn value(
        &mut self,
        text: &[u8],
        start: usize,
        is_read: impl Fn() -> bool,
    ) -> Result<(usize, CellSpan), usize> {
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
        if has_escapes && is_read() {
            span = self.chunk.push(&json::unquote(&text[start..end]));
            self.may_have_sizes |= looks_like_size(self.chunk.get(span));
        } else if text[start + 1] <= b'9' {
            self.may_have_sizes |= looks_like_size(&text[span.range()]);
        }
        Ok((end, CellSpan { text: span, kind: CellKind::String }))
    }

    #[inline(never)]
    fn add_late_cell(&mut self, key: Key, value: CellSpan, cells: &mut [CellSpan]) {
        if self.fault.is_some() {
            return;
        }
        let row = self.row as u32;
        self.late.push(LateSpan { row, key: key.name, value });
        if self.late.iter().nth_back(MAX_COLUMNS).is_some_and(|earlier| earlier.row == row) {
            self.fault = Some(too_many_columns());
        } else if let Some(cell) = cells.get_mut(key.column) {
            if cell.kind == CellKind::Missing {
                *cell = value;
            }
        } else if self.splitter.carries_late_keys {
            self.form = RecordForm::LooseObject;
        } else {
            let key = excerpt(self.chunk.get(key.name));
            let cause = format!(
                "the key \"{key}\" is not in the first rows, so the output has no column for it"
            );
            let cure = "pass {format=jsonl}, give a file in place of a pipe, or give the first row every key";
            self.fault = Some(Error::input(cause).with_cure(cure));
        }
    }

    /// Checks the late keys of a whole object, which are those from `first` on.
    #[inline(never)]
    fn check_late_keys(&mut self, first: usize) -> Result<(), Error> {
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        let (mut keys, mut seen) = (self.late[first..].iter().map(|late| late.key), HashSet::new());
        if keys.len() > 1
            && let Some(key) = keys.find(|&key| !seen.insert(self.chunk.get(key)))
        {
            self.note_duplicate(key);
        }
        Ok(())
    }

    #[cold]
    fn note_duplicate(&mut self, key: Span) {
        self.problem = Some(format!("the key \"{}\" comes twice", excerpt(self.chunk.get(key))));
    }
}
