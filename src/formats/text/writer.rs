//! Writes rows as CSV, TSV or JSON Lines: the carried cells, then the columns that Muster adds.

use std::borrow::Cow;
use std::io::Write;

use itertools::Itertools;

use super::carried::{CarriedWriter, RowFormat};
use super::fast_path::{FastPath, Piece};
use crate::formats::escaping::{delimited_cell, json_string, quoted_cell};
use crate::formats::{
    Appended, Block, Carried, ChunkHints, Compression, Encoder, Escaping, FileType, Format,
    RecordForm, TableSchema, TableWriter,
};
use crate::ops::{Column, DataType, NULL};
use crate::platform::buffer::Buffer;
use crate::runtime::{Error, Result};
use crate::storage::Output;

/// Counts below this are written from a table.
const COMMON_COUNTS: i64 = 256;
/// A block of this many bytes is written before its chunk goes on.
const FULL_BLOCK_BYTES: usize = 8 << 20;

pub(crate) struct TextEncoder {
    hints: ChunkHints,
    compression: Option<Compression>,
    format: RowFormat,
    /// Empty if the output has none.
    header: Vec<u8>,
    /// The prefixes of the carried columns, as far as they are short.
    cell_prefixes: Vec<Piece>,
    /// For each added column of integers, its prefix with null, then with each common count.
    counts: Vec<Vec<Piece>>,
}

fn header_line(format: Format, schema: &TableSchema<'_>) -> Vec<u8> {
    let Some(carried) = schema.carried_names() else { return Vec::new() };
    let (mut line, delimiter) = (Buffer::default(), format.delimiter());
    let own_quotes = schema.carried.header_quotes.as_ref().filter(|(own, _)| *own == delimiter);
    let added = schema.added.iter().map(|(name, _)| name.as_bytes());
    for (column, name) in carried.iter().map(Vec::as_slice).chain(added).enumerate() {
        if column > 0 {
            line.push(delimiter);
        }
        let is_escaped = schema.escaping.applies_to(name);
        if own_quotes.is_some_and(|(_, had_quotes)| had_quotes.get(column) == Some(&true)) {
            quoted_cell(name, is_escaped, &mut line);
        } else {
            delimited_cell(name, delimiter, is_escaped, &mut line);
        }
    }
    [line.bytes(), b"\n"].concat()
}

impl TextEncoder {
    pub fn new(file_type: FileType, schema: &TableSchema<'_>) -> Self {
        let format = RowFormat::new(file_type.format, schema);
        let (carried, added) = format.prefixes.split_at(schema.carried.width);
        let cell_prefixes = carried.iter().map_while(|prefix| Piece::new(&[prefix])).collect();
        let mut counts = vec![Vec::new(); added.len()];
        for place in schema.added.iter().positions(|(_, kind)| *kind == DataType::Integer) {
            let piece = |count: i64| match count {
                NULL => Piece::new(&[&added[place], format.null()]),
                _ => Piece::new(&[&added[place], itoa::Buffer::new().format(count).as_bytes()]),
            };
            counts[place] = (NULL..COMMON_COUNTS).map_while(piece).collect();
        }
        let keys = schema.carried.names.iter().flatten();
        let (header, row_overhead) = match file_type.format {
            Format::Jsonl => (Vec::new(), keys.map(Vec::len).sum()),
            delimited => (header_line(delimited, schema), 0),
        };
        let mut hints = ChunkHints { format: file_type.format, row_overhead, ..Default::default() };
        hints.carried_columns = carried.len();
        Self { hints, compression: file_type.compression, format, header, cell_prefixes, counts }
    }

    /// Each block is compressed on its own.
    fn compress(&self, text: &mut Buffer) -> Result<()> {
        let compressed = self.compression.map_or(Ok(()), |kind| kind.compress(text));
        compressed.map_err(|error| Error::io("cannot compress the output", error))
    }

    /// What comes before each value of an added column.
    fn prefix(&self, place: usize) -> &[u8] {
        &self.format.prefixes[self.hints.carried_columns + place]
    }

    /// The usual values of an added column, each with its prefix, and each word with `after` too.
    /// For notation that needs no escapes, there is just what comes before each text.
    fn pieces(&self, place: usize, column: &Column, after: &[u8]) -> Cow<'_, [Piece]> {
        let (prefix, quote) = (self.prefix(place), self.format.quote());
        let word = |name: &&str| Piece::new(&[prefix, quote, name.as_bytes(), quote, after]);
        // Only a custom puzzle's notation may have a character that calls for quoting.
        let is_plain = |text| memchr::memchr3(b',', b'"', b'\\', text).is_none();
        match column {
            Column::Category { names, .. } => names.iter().map_while(word).collect(),
            Column::Notation(texts) if is_plain(texts.as_parts().0) => {
                Piece::new(&[prefix, quote]).into_iter().collect()
            }
            _ => Cow::from(&self.counts[place]),
        }
    }

    /// `None` unless the added columns are just a count and a word.
    fn fast_path<'a>(
        &'a self,
        carried: &CarriedWriter<'a>,
        columns: &'a [Column],
    ) -> Option<FastPath<'a>> {
        let [Column::Integer(counts), Column::Category { codes, .. }] = columns else {
            return None;
        };
        let (rows, form, is_json) = (carried.rows, carried.simple_form()?, self.format.is_json);
        let (cell_prefixes, count_pieces) = (&self.cell_prefixes, &self.counts[0]);
        if form == RecordForm::PlainCells && cell_prefixes.len() < rows.width {
            return None;
        }
        let endings =
            self.pieces(1, &columns[1], if is_json { b"}\n" } else { b"\n" }).into_owned();
        Some(FastPath { rows, form, cell_prefixes, is_json, counts, count_pieces, codes, endings })
    }

    /// Writes a row's value with its prefix, or gives `None` if its column's `pieces` lack it.
    #[inline(always)]
    fn usual_value(
        &self,
        column: &Column,
        pieces: &[Piece],
        row: usize,
        out: &mut Buffer,
    ) -> Option<()> {
        match column {
            Column::Integer(counts) => pieces.get((counts[row] - NULL) as usize)?.append_to(out),
            Column::Category { codes, .. } => pieces.get(usize::from(codes[row]))?.append_to(out),
            Column::Notation(texts) => {
                pieces.first()?.append_to(out);
                let (onward, length) = texts.get_onward(row);
                out.extend_short(onward, length);
                if self.format.is_json {
                    out.push(b'"');
                }
            }
            Column::Float(_) | Column::Text(_) => return None,
        }
        Some(())
    }

    fn value(&self, column: &Column, row: usize, out: &mut Buffer) {
        let (null, mut digits) = (self.format.null(), itoa::Buffer::new());
        let text = match column {
            Column::Integer(values) if values[row] == NULL => return out.extend(null),
            Column::Integer(values) => return out.extend(digits.format(values[row]).as_bytes()),
            Column::Float(values) if values[row].is_nan() => return out.extend(null),
            // Most rewards are one of these, and formatting a float is slow.
            Column::Float(values) if values[row] == 0.0 => return out.push(b'0'),
            Column::Float(values) if values[row] == 1.0 => return out.push(b'1'),
            Column::Float(values) => {
                return write!(out, "{}", values[row]).expect("a buffer takes any text");
            }
            Column::Category { names, codes } => names[usize::from(codes[row])].as_bytes(),
            Column::Notation(texts) | Column::Text(texts) => texts.get(row),
        };
        if self.format.is_json {
            json_string(text, out)
        } else {
            // Muster's own text is made harmless to a spreadsheet, but notation must read back.
            let is_escaped = matches!(column, Column::Text(_)) && Escaping::All.applies_to(text);
            delimited_cell(text, self.format.delimiter, is_escaped, out)
        }
    }
}

impl Encoder for TextEncoder {
    fn chunk_hints(&self) -> ChunkHints {
        self.hints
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
        let out = &mut block.text;
        let mut carried = carried.map(|carried| CarriedWriter::new(&self.format, carried));
        let fast_path = carried.as_ref().and_then(|carried| self.fast_path(carried, columns));
        let pieces: Vec<_> =
            (0..columns.len()).map(|at| self.pieces(at, &columns[at], b"")).collect();
        let (mut row, rows) = (0, columns.first().map_or(0, Column::len));
        while row < rows {
            if let Some(appended @ 1..) = fast_path.as_ref().map(|path| path.append(row, out)) {
                row += appended;
                continue;
            }
            // The first member of an object has no comma before it.
            let is_empty_object = carried.as_mut().is_some_and(|carried| !carried.write(row, out));
            if is_empty_object {
                out.extend(&self.prefix(0)[1..]);
                self.value(&columns[0], row, out);
            }
            for place in usize::from(is_empty_object)..columns.len() {
                if self.usual_value(&columns[place], &pieces[place], row, out).is_none() {
                    out.extend(self.prefix(place));
                    self.value(&columns[place], row, out);
                }
            }
            if self.format.is_json {
                out.push(b'}');
            }
            out.push(b'\n');
            row += 1;
        }
        let escaped_formulas = carried.map_or(0, |carried| carried.escaped);
        Ok(Appended { is_full: out.len() >= FULL_BLOCK_BYTES, escaped_formulas })
    }

    fn seal(&self, block: &mut Block) -> Result<()> {
        if block.text.is_empty() { Ok(()) } else { self.compress(&mut block.text) }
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
