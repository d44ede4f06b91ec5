//! Splits any chunk of CSV: stray quotes, every kind of line break, and rows of the wrong length.
//!
//! Vectors find the bytes that matter, and the rest is never looked at. A cell stays where it is
//! unless it has escaped quotes or text after its closing quote.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::{CsvSplitter, QUOTE_HINT};
use crate::formats::rows::{CellKind, CellSpan, Record, RecordForm, Rows, Span};
use crate::formats::signature::BYTE_ORDER_MARK;
use crate::formats::text::records::{closing_quote, count_lines};
use crate::formats::{LineError, Quoting};
use crate::platform::text::skip;
use crate::puzzles::interface::InvalidBoard;
use crate::runtime::Error;

#[inline(always)]
pub fn split<S: Simd>(
    simd: S,
    splitter: &CsvSplitter,
    rows: &mut Rows,
    length: usize,
) -> Result<(), LineError> {
    let bytes = rows.text.bytes();
    let mut scanner = Scanner {
        simd,
        splitter,
        bytes,
        length,
        next_block: 0,
        marks: 0,
        decoded: &mut rows.decoded,
        text_after_quote: &mut rows.text_after_quote,
    };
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
                surplus.add(splitter.delimiter, scanner.text(field.cell));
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
                rows.malformed.push((rows.records.len(), cut_off(splitter, found)));
            } else if found < splitter.width {
                rows.padded += 1;
            }
            if found < splitter.width || surplus.cells > 0 {
                is_regular = false;
                rows.cells.resize(first_cell + splitter.width, CellSpan::default());
            }
            if surplus.filled > 0 {
                let last = first_cell + splitter.width - 1;
                rows.cells[last] = scanner.join(rows.cells[last], &surplus.text);
                rows.malformed.push((rows.records.len(), too_long(splitter, surplus.filled)));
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
fn too_long(splitter: &CsvSplitter, surplus: usize) -> InvalidBoard {
    let (found, width) = (splitter.width + surplus, splitter.width);
    let reason = format!("{found} fields, expected {width}; quote a cell that holds the delimiter");
    InvalidBoard { reason, hint: Some(QUOTE_HINT) }
}

#[cold]
fn cut_off(splitter: &CsvSplitter, found: usize) -> InvalidBoard {
    let width = splitter.width;
    InvalidBoard {
        reason: format!("{found} of {width} fields and no line end, so the file seems cut off"),
        hint: Some("fetch the file again, or end its last line if that is whole"),
    }
}

struct Field {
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
    /// The chunk, padded with line feeds so that there is always a next mark.
    bytes: &'a [u8],
    length: usize,
    next_block: usize,
    /// The delimiters, quotes and line breaks of the current block that have not been visited.
    marks: u64,
    decoded: &'a mut Vec<u8>,
    text_after_quote: &'a mut Option<usize>,
}

impl<S: Simd> Scanner<'_, S> {
    #[inline(always)]
    fn next_mark(&mut self) -> usize {
        while self.marks == 0 {
            let block =
                u8x64::load_array_ref(self.simd, &self.bytes.as_chunks().0[self.next_block]);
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
        while ![self.splitter.delimiter, b'\n', b'\r'].contains(&self.bytes[at]) {
            at = self.next_mark();
        }
        at
    }

    /// Reads the field that starts at `from`.
    #[inline(always)]
    fn field(&mut self, from: usize) -> Result<Field, LineError> {
        let (bytes, quoting) = (self.bytes, self.splitter.quoting);
        let first_mark = self.next_mark();
        if bytes[from] != b'"' || quoting == Quoting::None {
            let end = self.cell_end(first_mark);
            let is_plain = end == first_mark;
            let is_regular = is_plain || !bytes[from..end].contains(&b'"');
            let cell = CellSpan { text: Span::new(from, end), kind: CellKind::Bare };
            return Ok(Field { cell, end, is_regular, is_plain, line_breaks: 0 });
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
            return Ok(Field { cell, end, is_regular: true, is_plain: true, line_breaks });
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
        Ok(Field { cell, end, is_regular, is_plain: false, line_breaks })
    }

    /// The text of a cell. Decoded cells are numbered as if they followed the chunk.
    #[inline(always)]
    fn text(&self, cell: CellSpan) -> &[u8] {
        match cell.text.range().start.checked_sub(self.bytes.len()) {
            Some(start) => &self.decoded[start..][..cell.text.range().len()],
            None => &self.bytes[cell.text.range()],
        }
    }

    fn decoded_since(&self, start: usize) -> CellSpan {
        let text = Span::new(self.bytes.len() + start, self.bytes.len() + self.decoded.len());
        CellSpan { text, kind: CellKind::String }
    }

    /// Makes a cell of the text between two quotes and any text after them.
    #[inline(never)]
    fn unescape(&mut self, quoted: &[u8], after: &[u8]) -> CellSpan {
        let start = self.decoded.len();
        self.splitter.unescape(quoted, self.decoded);
        self.decoded.extend_from_slice(after);
        self.decoded_since(start)
    }

    #[inline(never)]
    fn join(&mut self, cell: CellSpan, surplus: &[u8]) -> CellSpan {
        let (joined, start) = ([self.text(cell), surplus].concat(), self.decoded.len());
        self.decoded.extend(joined);
        self.decoded_since(start)
    }

    #[inline(never)]
    fn is_blank(&self, cells: &[CellSpan]) -> bool {
        let separators: &[u8] = if self.splitter.delimiter == b'\n' { b",;" } else { b"" };
        cells.iter().all(|&cell| skip(self.text(cell), separators).is_empty())
    }

    /// Whether a row repeats the header, as in files joined with `cat`, each perhaps with its mark.
    #[inline(always)]
    fn is_header(&self, record: &[u8], cells: &[CellSpan]) -> bool {
        self.splitter.header.as_ref().is_some_and(|header| {
            record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record) == header.record
                || (cells.len() == header.names.len()
                    && self.text(cells[header.board_column]) == header.names[header.board_column]
                    && cells.iter().zip(&header.names).all(|(&cell, name)| self.text(cell) == name))
        })
    }
}

#[cold]
fn unclosed(before: &[u8], problem: &str) -> LineError {
    let error = Error::input(format!("the quote that opens here {problem}")).with_cure("close it");
    LineError::new(count_lines(before), error)
}
