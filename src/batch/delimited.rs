//! Splits a chunk of CSV into rows, reading it as the `csv` crate does.
//!
//! Vectors find the bytes that matter, and the rest is never looked at. A cell stays where it is
//! unless it has doubled quotes or text after its closing quote; those go to `csv_core`.

use fearless_simd::{dispatch, prelude::*, u8x64};

use super::InputError;
use super::chunker::count_lines;
use super::rows::Span;
use super::rows::{Form, QUOTE_HINT, Record, Rows};
use crate::platform::kernel::Kernel;
use crate::platform::text::skip;
use crate::puzzle::InvalidBoard;

/// Splits `rows.bytes`. Cells that hold `output_delimiter` are noted as needing quotes.
pub fn split(
    rows: &mut Rows,
    width: usize,
    delimiter: u8,
    output_delimiter: u8,
    kernel: Kernel,
) -> Result<(), InputError> {
    let length = rows.begin(width);
    let delimiters = [delimiter, output_delimiter];
    if !dispatch!(kernel.level, simd => super::plain::split(simd, rows, length, delimiters)) {
        dispatch!(kernel.level, simd => split_with(simd, rows, length, delimiters))?;
    }
    rows.lines += rows.records.len() as u64 + rows.skipped;
    rows.end();
    Ok(())
}

/// The places of the delimiters, quotes and line breaks. The padding ensures that there is a next.
struct Marks<'a, S: Simd> {
    simd: S,
    blocks: &'a [[u8; 64]],
    delimiters: [u8; 2],
    /// The block before the first is -1.
    block: usize,
    bits: u64,
}

impl<S: Simd> Marks<'_, S> {
    #[inline(always)]
    fn next(&mut self) -> usize {
        while self.bits == 0 {
            self.block = self.block.wrapping_add(1);
            let bytes = u8x64::load_array_ref(self.simd, &self.blocks[self.block]);
            let [own, output] = self.delimiters;
            let breaks = bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r');
            self.bits = (breaks | bytes.simd_eq(b'"') | bytes.simd_eq(own) | bytes.simd_eq(output))
                .to_bitmask();
        }
        let at = self.block * 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        at
    }
}

/// A field, as far as the marks tell.
struct Field {
    cell: Span,
    /// The place of the delimiter or line break after it.
    end: usize,
    form: Form,
    line_breaks: u64,
}

impl<S: Simd> Marks<'_, S> {
    /// From the mark `at`, the first that ends a cell.
    #[inline(always)]
    fn cell_end(&mut self, bytes: &[u8], mut at: usize) -> usize {
        while ![self.delimiters[0], b'\n', b'\r'].contains(&bytes[at]) {
            at = self.next();
        }
        at
    }

    /// Reads the field that starts at `from`.
    #[inline(always)]
    fn field(
        &mut self,
        from: usize,
        length: usize,
        odd: &mut OddCells<'_>,
    ) -> Result<Field, InputError> {
        let (bytes, first) = (odd.bytes, self.next());
        if bytes[from] != b'"' {
            let end = self.cell_end(bytes, first);
            let form = if end == first { Form::Bare } else { Form::Other };
            return Ok(Field { cell: Span::new(from, end), end, form, line_breaks: 0 });
        }
        let (mut form, mut has_doubled_quotes, mut line_breaks) = (Form::Simple, false, 0);
        let closing = loop {
            let at = self.next();
            match (bytes[at], bytes[at + 1]) {
                _ if at >= length => return Err(unclosed(&bytes[..from], "is never closed")),
                (b'"', b'"') => (_, has_doubled_quotes) = (self.next(), true),
                (b'"', _) => break at,
                (b'\r', b'\n') => {}
                (mark, _) => {
                    (form, line_breaks) =
                        (Form::Other, line_breaks + u64::from(matches!(mark, b'\n' | b'\r')))
                }
            }
        };
        let after = self.next();
        let end = self.cell_end(bytes, after);
        if end == closing + 1 && !has_doubled_quotes {
            return Ok(Field { cell: Span::new(from + 1, closing), end, form, line_breaks });
        }
        // A stray quote that has swallowed the rows up to the next one looks like this.
        if line_breaks > 0 && !skip(&bytes[closing + 1..end], b"").is_empty() {
            return Err(unclosed(&bytes[..from], "runs on into later rows"));
        }
        Ok(Field { cell: odd.unquote(Span::new(from, end)), end, form: Form::Other, line_breaks })
    }
}

#[inline(always)]
fn split_with<S: Simd>(
    simd: S,
    rows: &mut Rows,
    length: usize,
    delimiters: [u8; 2],
) -> Result<(), InputError> {
    let Rows { bytes, records, cells, faults, skipped, lines, decoded, width, .. } = rows;
    let (bytes, width) = (&bytes[..], *width);
    let mut marks =
        Marks { simd, blocks: bytes.as_chunks().0, delimiters, block: usize::MAX, bits: 0 };
    let mut odd = OddCells { bytes, decoded, delimiter: delimiters[0], reader: None };
    let mut start = 0;
    while start < length {
        let (first, mut form, mut from) = (cells.len(), Form::Bare, start);
        let end = loop {
            let field = marks.field(from, length, &mut odd)?;
            cells.push(field.cell);
            (form, *lines, from) =
                (form.max(field.form), *lines + field.line_breaks, field.end + 1);
            if matches!(bytes[field.end], b'\n' | b'\r') {
                break field.end;
            }
        };

        let starts_with_text =
            bytes[start + usize::from(form == Form::Simple)].is_ascii_alphanumeric();
        if !starts_with_text && odd.is_empty_row(&cells[first..]) {
            cells.truncate(first);
            *skipped += 1;
        } else {
            if cells.len() - first != width {
                form = form.max(Form::Simple);
                if let Some(fault) = odd.fit(cells, first, width) {
                    faults.push((records.len(), fault));
                    form = Form::Other;
                }
            }
            records.push(Record { text: Span::new(start, end), form });
        }
        start = 1 + if bytes[end] == b'\r' && bytes[end + 1] == b'\n' { marks.next() } else { end };
    }
    Ok(())
}

#[cold]
fn unclosed(before: &[u8], problem: &str) -> InputError {
    let cure = "close it, or write a quote that is part of the text twice, within quotes";
    InputError::new(count_lines(before), format!("the quote that opens here {problem}; {cure}"))
}

/// The slow ways, for cells and rows that need more than a span.
struct OddCells<'a> {
    bytes: &'a [u8],
    decoded: &'a mut Vec<u8>,
    delimiter: u8,
    reader: Option<Box<csv_core::Reader>>,
}

impl OddCells<'_> {
    fn text(&self, cell: Span) -> &[u8] {
        match cell.range().start.checked_sub(self.bytes.len()) {
            Some(start) => &self.decoded[start..][..cell.range().len()],
            None => &self.bytes[cell.range()],
        }
    }

    fn decoded_from(&self, start: usize) -> Span {
        Span::new(self.bytes.len() + start, self.bytes.len() + self.decoded.len())
    }

    #[inline(never)]
    fn unquote(&mut self, field: Span) -> Span {
        // The field has no line break outside its quotes, so with that delimiter it stays whole.
        let reader = self.reader.get_or_insert_with(|| {
            Box::new(csv_core::ReaderBuilder::new().delimiter(b'\n').build())
        });
        let (field, start) = (&self.bytes[field.range()], self.decoded.len());
        self.decoded.resize(start + field.len(), 0);
        reader.reset();
        let (_, _, written) = reader.read_field(field, &mut self.decoded[start..]);
        self.decoded.truncate(start + written);
        self.decoded_from(start)
    }

    #[inline(never)]
    fn is_empty_row(&self, cells: &[Span]) -> bool {
        let separators: &[u8] = if self.delimiter == b'\n' { b",;" } else { b"" };
        cells.iter().all(|&cell| skip(self.text(cell), separators).is_empty())
    }

    /// Pads a short row. A long one has its surplus joined into its last cell, so nothing is lost.
    #[inline(never)]
    fn fit(&mut self, cells: &mut Vec<Span>, first: usize, width: usize) -> Option<InvalidBoard> {
        let found = cells[first..]
            .iter()
            .rposition(|&cell| !skip(self.text(cell), b"").is_empty())
            .map_or(0, |last| last + 1);
        let fault = (found > width).then(|| {
            let last = first + width - 1;
            let mut joined = Vec::new();
            for &cell in &cells[last..] {
                joined.extend_from_slice(self.text(cell));
                joined.push(self.delimiter);
            }
            let start = self.decoded.len();
            self.decoded.extend_from_slice(&joined[..joined.len() - 1]);
            cells[last] = self.decoded_from(start);
            InvalidBoard {
                reason: format!(
                    "{found} fields, expected {width}; quote a cell that holds the delimiter"
                ),
                hint: Some(QUOTE_HINT),
            }
        });
        cells.resize(first + width, Span::default());
        fault
    }
}
