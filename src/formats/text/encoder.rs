//! Writes rows as CSV, TSV or JSON Lines: the carried cells, then the columns that Muster adds.

use std::cell::LazyCell;
use std::io::Write;

use super::carrier::{Carrier, ChunkCarrier};
use super::fused::Fused;
use super::pieces::{AddedColumn, Piece, PieceWriter};
use crate::formats::escaping::{Escaping, delimited_cell, json_prefix, json_string};
use crate::formats::writing::{
    Appended, Block, Carried, ChunkHints, Encoder, TableSchema, TableWriter,
};
use crate::formats::{FileType, Format};
use crate::ops::{Column, DataType, NULL};
use crate::platform::buffer::Buffer;
use crate::runtime::{Error, Result};
use crate::storage::Output;

/// Counts below this are written from a table.
const COMMON_COUNTS: i64 = 256;
/// A block of this many bytes is written before its chunk goes on.
const FULL_BLOCK_BYTES: usize = 8 << 20;

pub(crate) struct TextEncoder {
    file_type: FileType,
    chunk_hints: ChunkHints,
    is_json: bool,
    delimiter: u8,
    /// Empty if the output has none.
    header: Vec<u8>,
    carrier: Carrier,
    added: Vec<AddedColumn>,
}

fn header_line(format: Format, schema: &TableSchema<'_>) -> Vec<u8> {
    let Some(carried) = schema.carried_names().filter(|_| format != Format::Jsonl) else {
        return Vec::new();
    };
    let (mut line, delimiter) = (Buffer::default(), format.delimiter());
    let own_quotes = schema.carried.header_quotes.as_ref().filter(|(own, _)| *own == delimiter);
    let added = schema.added.iter().map(|(name, _)| name.as_bytes());
    for (column, name) in carried.iter().map(Vec::as_slice).chain(added).enumerate() {
        if column > 0 {
            line.push(delimiter);
        }
        let is_escaped = schema.escaping.applies_to(name);
        match own_quotes.and_then(|(_, had_quotes)| had_quotes.get(column)) {
            Some(true) => crate::formats::escaping::quoted_cell(name, is_escaped, &mut line),
            _ => delimited_cell(name, delimiter, is_escaped, &mut line),
        }
    }
    [line.bytes(), b"\n"].concat()
}

impl TextEncoder {
    pub fn new(file_type: FileType, schema: &TableSchema<'_>) -> Self {
        let format = file_type.format;
        let keys = schema.carried.names.iter().flatten().filter(|_| format == Format::Jsonl);
        let mut encoder = Self {
            file_type,
            chunk_hints: ChunkHints {
                format,
                has_row_groups: false,
                copies_row_groups: false,
                carried_columns: schema.carried.width,
                row_overhead: keys.map(Vec::len).sum(),
            },
            is_json: format == Format::Jsonl,
            delimiter: format.delimiter(),
            header: header_line(format, schema),
            carrier: Carrier::new(format, schema),
            added: Vec::new(),
        };
        for (column, (name, data_type)) in (schema.carried.width..).zip(&schema.added) {
            let prefix = match (format, column) {
                (Format::Jsonl, _) => json_prefix(if column == 0 { '{' } else { ',' }, name),
                (_, 0) => Vec::new(),
                _ => vec![format.delimiter()],
            };
            let piece = |count: i64| match count {
                NULL => Piece::new(&[&prefix, encoder.null()]),
                _ => Piece::new(&[&prefix, itoa::Buffer::new().format(count).as_bytes()]),
            };
            let counts = (NULL..COMMON_COUNTS).filter(|_| *data_type == DataType::Integer);
            let counts = counts.map_while(piece).collect();
            encoder.added.push(AddedColumn { prefix, counts });
        }
        encoder
    }

    /// Each block is compressed on its own.
    fn compress(&self, text: &mut Buffer) -> Result<()> {
        let compressed = self.file_type.compression.map_or(Ok(()), |kind| kind.compress(text));
        compressed.map_err(|error| Error::io("cannot compress the output", error))
    }

    fn null(&self) -> &'static [u8] {
        if self.is_json { b"null" } else { b"" }
    }

    fn quote(&self) -> &'static [u8] {
        if self.is_json { b"\"" } else { b"" }
    }

    fn terminator(&self) -> &'static [u8] {
        if self.is_json { b"}\n" } else { b"\n" }
    }

    /// The fast path, if the columns are just a count and a word.
    fn fused<'a>(
        &'a self,
        carried: Carried<'a>,
        carrier: &ChunkCarrier<'_>,
        columns: &'a [Column],
    ) -> Option<Fused<'a>> {
        let ([Column::Integer(counts), Column::Category { names, codes }], None) =
            (columns, carried.source_rows)
        else {
            return None;
        };
        let (prefix, quote) = (&self.added[1].prefix, self.quote());
        let ending =
            |name: &&str| Piece::new(&[prefix, quote, name.as_bytes(), quote, self.terminator()]);
        let (form, cell_prefixes) = carrier.simply_copied_form()?;
        Some(Fused {
            rows: carried.rows,
            form,
            cell_prefixes,
            is_json: self.is_json,
            counts,
            count_pieces: &self.added[0].counts,
            codes,
            endings: names.iter().map_while(ending).collect(),
        })
    }

    /// Returns how many carried formulas it has escaped.
    fn encode(&self, carried: Option<Carried<'_>>, columns: &[Column], out: &mut Buffer) -> u64 {
        let pieces = LazyCell::new(|| PieceWriter::new(&self.added, columns, self.quote()));
        let mut carrier = carried.map(|carried| self.carrier.for_chunk(carried));
        let fused = carried
            .zip(carrier.as_ref())
            .and_then(|(carried, carrier)| self.fused(carried, carrier, columns));
        let terminator = Piece::new(&[self.terminator()]).expect("it is short");
        let (mut row, rows) = (0, columns.first().map_or(0, Column::len));
        while row < rows {
            if let Some(fused) = &fused {
                row = fused.append_from(row, out);
                if row == rows {
                    break;
                }
            }
            let mut column = 0;
            let is_empty_object = carrier.as_mut().is_some_and(|carrier| !carrier.write(row, out));
            if is_empty_object && let Some(first) = self.added.first() {
                out.extend(&first.prefix[1..]);
                self.value(&columns[0], row, out);
                column = 1;
            }
            loop {
                column = pieces.append(row, column, out);
                let Some(added) = self.added.get(column) else { break };
                out.extend(&added.prefix);
                self.value(&columns[column], row, out);
                column += 1;
            }
            out.extend_short(&terminator.bytes, terminator.length);
            row += 1;
        }
        carrier.map_or(0, |carrier| carrier.escaped)
    }

    fn value(&self, column: &Column, row: usize, out: &mut Buffer) {
        let text = match column {
            Column::Integer(values) if values[row] == NULL => return out.extend(self.null()),
            Column::Integer(values) => {
                return out.extend(itoa::Buffer::new().format(values[row]).as_bytes());
            }
            Column::Float(values) if values[row].is_nan() => return out.extend(self.null()),
            Column::Float(values) => {
                return write!(out, "{}", values[row]).expect("a buffer takes any text");
            }
            Column::Category { names, codes } => names[usize::from(codes[row])].as_bytes(),
            Column::Notation(texts) | Column::Text(texts) => texts.get(row),
        };
        if self.is_json {
            json_string(text, out)
        } else {
            // Muster's own text is made harmless to a spreadsheet, but notation must read back.
            let is_escaped = matches!(column, Column::Text(_)) && Escaping::All.applies_to(text);
            delimited_cell(text, self.delimiter, is_escaped, out)
        }
    }
}

impl Encoder for TextEncoder {
    fn chunk_hints(&self) -> ChunkHints {
        self.chunk_hints
    }

    fn begin(&self, block: &mut Block) {
        block.text.clear();
    }

    fn append(
        &self,
        carried: Option<Carried<'_>>,
        columns: &[Column],
        block: &mut Block,
    ) -> Result<Appended> {
        let text = &mut block.text;
        let escaped_formulas = self.encode(carried, columns, text);
        Ok(Appended { is_full: text.len() >= FULL_BLOCK_BYTES, escaped_formulas })
    }

    fn seal(&self, block: &mut Block) -> Result<()> {
        let text = &mut block.text;
        if text.is_empty() { Ok(()) } else { self.compress(text) }
    }

    fn writer(&self, mut output: Output) -> Result<Box<dyn TableWriter>> {
        if output.length() == 0 {
            let mut header = Buffer::default();
            header.extend(&self.header);
            // Even an empty header, since an empty file is not a valid archive.
            self.compress(&mut header)?;
            output.write(header.bytes())?;
        }
        Ok(Box::new(TextWriter(output)))
    }
}

struct TextWriter(Output);

impl TableWriter for TextWriter {
    fn write(&mut self, block: &mut Block) -> Result<()> {
        self.0.write(block.text.bytes())
    }

    fn resumable_length(&self) -> Option<u64> {
        Some(self.0.length())
    }

    fn close(self: Box<Self>) -> Result<Output> {
        Ok(self.0)
    }
}
