//! Splits any chunk of CSV: stray quotes, every kind of line break, and rows of the wrong length.
//!
//! Vectors find the bytes that matter, and the rest is never looked at. A cell stays where it is
//! unless it has escaped quotes or text after its closing quote.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use crate::formats::records::{BYTE_ORDER_MARK, NO_DELIMITER, closing_quote, count_lines};
use crate::formats::rows::ChunkText;
use crate::formats::{
    CellKind, CellSpan, LineError, LineResult, Quoting, Record, RecordForm, Rows, Span,
};
use crate::platform::kernel::Kernel;
use crate::platform::text::skip;
use crate::puzzles::InvalidBoard;
use crate::runtime::Error;

pub const QUOTE_HINT: &str =
    "put double quotes around a cell that holds the delimiter: 1,\"D4,A3,A8\"";

/// How to split the chunks of one file.
pub(crate) struct CsvSplitter {
    pub kernel: Kernel,
    pub width: usize,
    pub delimiter: u8,
    pub quoting: Quoting,
    /// Cells that hold this byte need quotes.
    pub output_delimiter: u8,
    /// Rows that repeat this are left out.
    pub header: Option<Header>,
}

pub(crate) struct Header {
    /// The line as it stands in the file, without its line break.
    pub record: Vec<u8>,
    pub names: Vec<Vec<u8>>,
    pub board_column: usize,
}

impl CsvSplitter {
    pub(super) fn writes_own_dialect(&self) -> bool {
        self.delimiter == self.output_delimiter
    }

    /// Appends the text that stands between a cell's quotes, with its escapes decoded.
    pub(super) fn unescape(&self, mut quoted: &[u8], out: &mut Vec<u8>) {
        let escape = if self.quoting == Quoting::Backslash { b'\\' } else { b'"' };
        while let Some(at) = memchr::memchr2(b'"', escape, quoted) {
            out.extend_from_slice(&quoted[..at]);
            // A backslash before any other byte is only a backslash.
            let is_escape = quoted.get(at + 1).is_some_and(|&next| next == b'"' || next == escape);
            let kept = at + usize::from(is_escape);
            out.push(quoted[kept]);
            quoted = &quoted[kept + 1..];
        }
        out.extend_from_slice(quoted);
    }
}

#[inline(always)]
pub fn split<S: Simd>(simd: S, splitter: &CsvSplitter, rows: &mut Rows) -> LineResult {
    let length = rows.begin(splitter.width);
    let bytes = rows.text.bytes();
    let text = ChunkText { bytes, decoded: &mut rows.decoded };
    let (text_after_quote, next_block, marks) = (&mut rows.text_after_quote, 0, 0);
    let mut scanner = Scanner { simd, splitter, text, length, next_block, marks, text_after_quote };
    let mut start = 0;
    while start < length {
        let first_cell = rows.cells.len();
        let mut surplus = Surplus::default();
        let (mut is_regular, mut is_plain, mut line_breaks, mut from) = (true, true, 0, start);
        let end = loop {
            let field = scanner.field(from)?;
            if rows.cells.len() - first_cell < splitter.width {
                rows.cells.push(field.cell);
            } else {
                surplus.add(splitter.delimiter, scanner.text.get(field.cell.text));
            }
            is_regular &= field.is_regular;
            is_plain &= field.is_plain;
            line_breaks += field.line_breaks;
            from = field.end + 1;
            if matches!(bytes[field.end], b'\n' | b'\r') {
                break field.end;
            }
        };
        rows.lines += line_breaks;

        let (record, cells) = (&bytes[start..end], &rows.cells[first_cell..]);
        let starts_with_text =
            bytes[start + usize::from(bytes[start] == b'"')].is_ascii_alphanumeric();
        if !starts_with_text && surplus.filled == 0 && scanner.is_blank(cells) {
            rows.cells.truncate(first_cell);
            rows.skipped += 1;
        } else if surplus.filled == 0 && scanner.is_header(record, cells) {
            rows.cells.truncate(first_cell);
            rows.repeated_headers += 1;
        } else {
            let found = cells.len();
            if found < splitter.width && end == length {
                rows.malformed.push((rows.records.len(), cut_off(found, splitter.width)));
            } else if found < splitter.width {
                rows.padded += 1;
            }
            if found < splitter.width || surplus.cells > 0 {
                is_regular = false;
                rows.cells.resize(first_cell + splitter.width, CellSpan::default());
            }
            if surplus.filled > 0 {
                let last = &mut rows.cells[first_cell + splitter.width - 1];
                let joined = [scanner.text.get(last.text), &surplus.text].concat();
                *last = CellSpan { text: scanner.text.push(&joined), kind: CellKind::String };
                rows.malformed.push((rows.records.len(), too_long(splitter.width, surplus.filled)));
                is_plain = false;
            }
            if line_breaks > 0 {
                rows.multi_line.push(rows.records.len());
            }
            let is_bare_word = splitter.width == 1 && is_plain && bytes[start] != b'"';
            let can_copy = is_regular && (splitter.writes_own_dialect() || is_bare_word);
            let form = if can_copy { RecordForm::Delimited } else { RecordForm::Cells };
            rows.records.push(Record { text: Span::new(start, end), form, is_plain });
        }
        let is_crlf = bytes[end] == b'\r' && bytes[end + 1] == b'\n';
        start = 1 + if is_crlf { scanner.next_mark() } else { end };
    }
    Ok(())
}

/// The cells of a row beyond the last column. They are joined into that column, so nothing is lost.
#[derive(Default)]
struct Surplus {
    text: Vec<u8>,
    cells: usize,
    /// How many there are up to the last that is not blank.
    filled: usize,
}

impl Surplus {
    #[inline(never)]
    fn add(&mut self, delimiter: u8, cell: &[u8]) {
        self.text.push(delimiter);
        self.text.extend_from_slice(cell);
        self.cells += 1;
        if !skip(cell, b"").is_empty() {
            self.filled = self.cells;
        }
    }
}

#[cold]
fn too_long(width: usize, surplus: usize) -> InvalidBoard {
    let found = width + surplus;
    let reason = format!("{found} fields, expected {width}; quote a cell that holds the delimiter");
    InvalidBoard { reason, hint: Some(QUOTE_HINT) }
}

#[cold]
fn cut_off(found: usize, width: usize) -> InvalidBoard {
    let reason = format!("{found} of {width} fields and no line end, so the file seems cut off");
    let hint = Some("fetch the file again, or end its last line if that is whole");
    InvalidBoard { reason, hint }
}

struct ScannedCell {
    cell: CellSpan,
    /// The place of the delimiter or line break after it.
    end: usize,
    /// Whether it is written as any CSV writer might have.
    is_regular: bool,
    /// Whether it needs no quotes in the output.
    is_plain: bool,
    line_breaks: u64,
}

struct Scanner<'a, S: Simd> {
    simd: S,
    splitter: &'a CsvSplitter,
    /// It is padded with line feeds, so that there is always a next mark.
    text: ChunkText<'a>,
    length: usize,
    next_block: usize,
    /// The delimiters, quotes and line breaks of the current block that have not been visited.
    marks: u64,
    /// See [`Rows::text_after_quote`].
    text_after_quote: &'a mut Option<usize>,
}

impl<S: Simd> Scanner<'_, S> {
    #[inline(always)]
    fn next_mark(&mut self) -> usize {
        while self.marks == 0 {
            let block =
                u8x64::load_array_ref(self.simd, &self.text.bytes.as_chunks().0[self.next_block]);
            let breaks = block.simd_eq(b'\n') | block.simd_eq(b'\r');
            let delimiters = block.simd_eq(self.splitter.delimiter)
                | block.simd_eq(self.splitter.output_delimiter);
            self.marks = (breaks | delimiters | block.simd_eq(b'"')).to_bitmask();
            self.next_block += 1;
        }
        let at = (self.next_block - 1) * 64 + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        at
    }

    /// From the mark `at`, the first that ends a cell.
    #[inline(always)]
    fn cell_end(&mut self, mut at: usize) -> usize {
        while ![self.splitter.delimiter, b'\n', b'\r'].contains(&self.text.bytes[at]) {
            at = self.next_mark();
        }
        at
    }

    /// Reads the field that starts at `from`.
    #[inline(always)]
    fn field(&mut self, from: usize) -> LineResult<ScannedCell> {
        let (bytes, quoting) = (self.text.bytes, self.splitter.quoting);
        let first_mark = self.next_mark();
        if bytes[from] != b'"' || quoting == Quoting::None {
            let end = self.cell_end(first_mark);
            let is_plain = end == first_mark;
            let is_regular = is_plain || !bytes[from..end].contains(&b'"');
            let cell = CellSpan { text: Span::new(from, end), kind: CellKind::Bare };
            return Ok(ScannedCell { cell, end, is_regular, is_plain, line_breaks: 0 });
        }

        // Usually the very next mark closes the cell.
        let mut mark = self.next_mark();
        let is_simple = bytes[mark] == b'"' && bytes[mark + 1] != b'"' && quoting == Quoting::Csv;
        let (closing, line_breaks) = if is_simple {
            (mark, 0)
        } else {
            let closing = closing_quote(&bytes[..self.length], from + 1, quoting)
                .ok_or_else(|| unclosed(&bytes[..from], "is never closed"))?;
            let mut line_breaks = 0;
            while mark < closing {
                let is_lone_return = bytes[mark] == b'\r' && bytes[mark + 1] != b'\n';
                line_breaks += u64::from(bytes[mark] == b'\n' || is_lone_return);
                mark = self.next_mark();
            }
            (closing, line_breaks)
        };
        let after_closing = self.next_mark();
        let end = self.cell_end(after_closing);
        if is_simple && end == closing + 1 {
            let cell = CellSpan { text: Span::new(from + 1, closing), kind: CellKind::String };
            return Ok(ScannedCell { cell, end, is_regular: true, is_plain: true, line_breaks });
        }
        if !skip(&bytes[closing + 1..end], b"").is_empty() {
            // A stray quote that has swallowed the rows up to the next one looks like this.
            if line_breaks > 0 {
                return Err(unclosed(&bytes[..from], "runs on into later rows"));
            }
            self.text_after_quote.get_or_insert(from);
        }
        let cell = self.unescape(&bytes[from + 1..closing], &bytes[closing + 1..end]);
        let has_backslashes = quoting == Quoting::Backslash && bytes[from..end].contains(&b'\\');
        let is_regular = end == closing + 1 && !has_backslashes;
        Ok(ScannedCell { cell, end, is_regular, is_plain: false, line_breaks })
    }

    /// Makes a cell of the text between two quotes and any text after them.
    #[inline(never)]
    fn unescape(&mut self, quoted: &[u8], after: &[u8]) -> CellSpan {
        let text = self.text.push_with(|decoded| {
            self.splitter.unescape(quoted, decoded);
            decoded.extend_from_slice(after);
        });
        CellSpan { text, kind: CellKind::String }
    }

    #[inline(never)]
    fn is_blank(&self, cells: &[CellSpan]) -> bool {
        let separators: &[u8] = if self.splitter.delimiter == NO_DELIMITER { b",;" } else { b"" };
        cells.iter().all(|cell| skip(self.text.get(cell.text), separators).is_empty())
    }

    /// Whether a row repeats the header, as in files joined with `cat`, each perhaps with its mark.
    #[inline(always)]
    fn is_header(&self, record: &[u8], cells: &[CellSpan]) -> bool {
        let Some(header) = &self.splitter.header else { return false };
        let has_name = |column: usize| self.text.get(cells[column].text) == header.names[column];
        record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record) == header.record
            || (cells.len() == header.names.len()
                && has_name(header.board_column)
                && (0..cells.len()).all(has_name))
    }
}

#[cold]
fn unclosed(before: &[u8], problem: &str) -> LineError {
    let error = Error::input(format!("the quote that opens here {problem}")).with_cure("close it");
    LineError::new(count_lines(before), error)
}
