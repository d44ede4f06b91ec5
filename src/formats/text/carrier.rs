//! Writes the input's part of each row of text: its record as it came, or else cell by cell.

use super::pieces::Piece;
use crate::formats::columns::{UsedNames, folded};
use crate::formats::escaping::{Escaping, delimited_cell, json_prefix, json_string};
use crate::formats::rows::{CellKind, CellSpan, Record, RecordForm, Span};
use crate::formats::writing::{Carried, TableSchema};
use crate::formats::{Format, JsonType, json, jsonl};
use crate::platform::buffer::Buffer;

/// How the carried columns of one output are written.
pub struct Carrier {
    is_json: bool,
    delimiter: u8,
    escaping: Escaping,
    /// In JSON, each column's key, and all that comes before its cell.
    names: Vec<Vec<u8>>,
    prefixes: Vec<Vec<u8>>,
    /// The types of the columns of delimited text, where they are known.
    types: Vec<JsonType>,
    /// The names of Muster's columns, as they are compared.
    added_names: Vec<String>,
    /// The columns that are in the way of those, with their new names.
    displaced: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Carrier {
    pub fn new(format: Format, schema: &TableSchema<'_>) -> Self {
        let is_json = format == Format::Jsonl;
        let names = if is_json { schema.distinct_names() } else { Vec::new() };
        let prefix = |(column, name): (usize, &String)| {
            json_prefix(if column == 0 { '{' } else { ',' }, name)
        };
        let old_and_new = schema
            .carried
            .names
            .iter()
            .flatten()
            .cloned()
            .zip(schema.carried_names().unwrap_or_default());
        let types = if let crate::formats::ColumnTypes::Json(types) = &schema.carried.types {
            Some(types)
        } else {
            None
        };
        Self {
            is_json,
            types: types.cloned().unwrap_or_default(),
            delimiter: format.delimiter(),
            escaping: if is_json { Escaping::None } else { schema.escaping },
            prefixes: names.iter().take(schema.carried.width).enumerate().map(prefix).collect(),
            names: names.into_iter().map(String::into_bytes).collect(),
            added_names: schema.added.iter().map(|(name, _)| folded(name.as_bytes())).collect(),
            displaced: old_and_new.filter(|(old, new)| old != new).collect(),
        }
    }

    pub fn for_chunk<'a>(&'a self, carried: Carried<'a>) -> ChunkCarrier<'a> {
        let Carried { rows, projection, .. } = carried;
        // A record can be copied if its own columns come first. An object's keys may be in any order.
        let (own, rest) =
            projection.split_at(if self.is_json { 0 } else { rows.width.min(projection.len()) });
        let has_own_first = self.is_json
            || (own.iter().copied().eq((0..rows.width).map(Some))
                && rest.iter().flatten().all(|&column| column >= rows.width));
        let mut chunk = ChunkCarrier {
            carrier: self,
            carried,
            copied_form: if self.is_json {
                self.displaced.is_empty().then_some(RecordForm::Object)
            } else {
                has_own_first.then_some(RecordForm::Delimited)
            },
            tail: Buffer::default(),
            constants: Vec::new(),
            checks_formulas: match self.escaping {
                Escaping::None => false,
                Escaping::Formulas => rows.may_have_formulas,
                Escaping::All => true,
            },
            escaped: 0,
        };
        let mut tail = Buffer::default();
        if has_own_first && rows.len() > 0 {
            for (place, &column) in projection.iter().enumerate().skip(own.len()) {
                let cell = chunk.span(0, column);
                if !self.is_json {
                    chunk.delimited_cell(place, cell, false, &mut tail);
                } else if let Some(column) = column.filter(|&column| column >= rows.width) {
                    chunk.json_cell(place, cell, &mut tail);
                    chunk.constants.push((place, column));
                }
            }
        }
        ChunkCarrier {
            tail,
            checks_formulas: chunk.checks_formulas || chunk.escaped > 0,
            escaped: 0,
            ..chunk
        }
    }

    /// Copies an object up to its closing brace, and renames the keys that are in the way.
    /// Returns whether it has any member.
    fn copy_object(&self, record: &[u8], out: &mut Buffer) -> bool {
        let object = jsonl::object(record).unwrap_or(b"{}");
        let (members, keys) = (object[1..object.len() - 1].trim_ascii(), json::items(object));
        let keys: Vec<_> = keys.map(|(key, _)| (key, json::unquote(key))).collect();
        out.push(b'{');
        let mut copied = 0;
        for (key, name) in keys.iter().filter(|(_, name)| self.added_names.contains(&folded(name)))
        {
            let start = key.as_ptr().addr() - members.as_ptr().addr();
            out.extend(&members[copied..start]);
            copied = start + key.len();
            match self.displaced.iter().find(|(old, _)| **old == **name) {
                Some((_, new)) => json_string(new, out),
                // The key is not among the columns, which come from the first rows.
                None => json_string(
                    UsedNames::new(keys.iter().map(|(_, name)| &**name))
                        .claim_for_displaced(name)
                        .as_bytes(),
                    out,
                ),
            }
        }
        out.extend(&members[copied..]);
        !members.is_empty()
    }
}

/// A [`Carrier`] at work on one chunk.
pub struct ChunkCarrier<'a> {
    carrier: &'a Carrier,
    carried: Carried<'a>,
    /// The form of the records that can be copied as they came, if any can.
    copied_form: Option<RecordForm>,
    /// What follows a copied record: the columns that its file lacks, or that its folders give.
    tail: Buffer,
    /// The places in the output of the columns that its folders give, with those in the input.
    constants: Vec<(usize, usize)>,
    checks_formulas: bool,
    /// How many formulas it has escaped.
    pub escaped: u64,
}

impl ChunkCarrier<'_> {
    /// The form of the records that are copied with nothing checked and nothing added. For plain
    /// cells, also what comes before each.
    pub fn simply_copied_form(&self) -> Option<(RecordForm, Vec<Piece>)> {
        let Carried { rows, projection, .. } = self.carried;
        if self.checks_formulas || !self.tail.is_empty() {
            return None;
        } else if rows.records.first()?.form != RecordForm::PlainCells {
            return Some((self.copied_form?, Vec::new()));
        } else if !projection.iter().copied().eq((0..rows.width).map(Some)) {
            return None;
        }
        let prefix = |place: usize| match self.carrier.prefixes.get(place) {
            Some(key) => Piece::new(&[key]),
            None => Piece::new(&[&[self.carrier.delimiter][..place.min(1)]]),
        };
        Some((RecordForm::PlainCells, (0..rows.width).map(prefix).collect::<Option<_>>()?))
    }

    /// Writes the carried part of an output row. Returns false if that is an object with no member.
    #[inline(always)]
    pub fn write(&mut self, row: usize, out: &mut Buffer) -> bool {
        let (rows, is_json) = (self.carried.rows, self.carrier.is_json);
        let row = self.carried.source_rows.map_or(row, |sources| sources[row]);
        let Record { text, form, is_plain } = rows.records[row];
        let has_formula = self.checks_formulas && self.has_formula(row);
        if Some(form) == self.copied_form && !has_formula {
            // An object goes on after its last member, so its closing brace is left off.
            out.extend_short(
                &rows.text.bytes()[text.range().start..],
                text.range().len() - usize::from(is_json),
            );
            if !self.tail.is_empty() {
                out.extend(self.tail.bytes());
            }
        } else if is_json && matches!(form, RecordForm::Object | RecordForm::LooseObject) {
            return self.write_object(row, out);
        } else {
            for (place, &column) in self.carried.projection.iter().enumerate() {
                let cell = self.span(row, column);
                if is_json {
                    self.json_cell(place, cell, out);
                } else {
                    let is_plain = is_plain && !has_formula && column < Some(rows.width);
                    self.delimited_cell(place, cell, is_plain, out);
                }
            }
        }
        true
    }

    /// Copies an object that needs more than its closing brace left off, and adds the values of
    /// its folders that it has no key for. Returns whether it has any member.
    fn write_object(&self, row: usize, out: &mut Buffer) -> bool {
        let rows = self.carried.rows;
        let mut has_members = self.carrier.copy_object(rows.record(row), out);
        let onward = &rows.defaulted[rows.defaulted.partition_point(|&(other, _)| other < row)..];
        let defaulted =
            onward.iter().take_while(|&&(other, _)| other == row).filter_map(|&(_, column)| {
                Some((self.carried.projection.iter().position(|&own| own == Some(column))?, column))
            });
        for (place, column) in defaulted.chain(self.constants.iter().copied()) {
            let name = &self.carrier.names[place];
            if !rows.late_cells_of(row).any(|late| late.key.eq_ignore_ascii_case(name)) {
                let prefix = &self.carrier.prefixes[place];
                out.extend(&prefix[usize::from(!has_members)..]);
                self.json_value(rows.span(row, column), out);
                has_members = true;
            }
        }
        has_members
    }

    #[inline(always)]
    fn span(&self, row: usize, column: Option<usize>) -> CellSpan {
        let null = CellSpan { text: Span::default(), kind: CellKind::Null };
        column.map_or(null, |column| self.carried.rows.span(row, column))
    }

    #[inline(always)]
    fn is_formula(&self, CellSpan { text, kind }: CellSpan) -> bool {
        kind != CellKind::Json
            && self.carrier.escaping.applies_to(&self.carried.rows.text.bytes()[text.range()])
    }

    fn has_formula(&self, row: usize) -> bool {
        self.carried.projection.iter().any(|&column| self.is_formula(self.span(row, column)))
    }

    /// `is_plain` promises that the cell needs neither quotes nor escaping.
    #[inline(always)]
    fn delimited_cell(&mut self, place: usize, cell: CellSpan, is_plain: bool, out: &mut Buffer) {
        let (bytes, text) = (self.carried.rows.text.bytes(), cell.text.range());
        if place > 0 {
            out.push(self.carrier.delimiter);
        }
        if cell.kind == CellKind::String && text.is_empty() {
            // Polars and DuckDB tell this from null.
            out.extend(b"\"\"");
        } else if is_plain {
            out.extend_short(&bytes[text.start..], text.len());
        } else {
            let is_formula = self.is_formula(cell);
            self.escaped += u64::from(is_formula);
            delimited_cell(&bytes[text], self.carrier.delimiter, is_formula, out);
        }
    }

    fn json_cell(&self, place: usize, mut cell: CellSpan, out: &mut Buffer) {
        if self.carrier.types.get(place) == Some(&JsonType::Integer) {
            cell.kind = match &self.carried.rows.text.bytes()[cell.text.range()] {
                [] => CellKind::Null,
                [b'0'] => CellKind::Json,
                [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => CellKind::Json,
                _ => cell.kind,
            };
        }
        out.extend(&self.carrier.prefixes[place]);
        self.json_value(cell, out);
    }

    fn json_value(&self, CellSpan { text, kind }: CellSpan, out: &mut Buffer) {
        let text = &self.carried.rows.text.bytes()[text.range()];
        match kind {
            CellKind::Null => out.extend(b"null"),
            CellKind::Json => out.extend(text),
            CellKind::Missing | CellKind::Bare | CellKind::String => json_string(text, out),
        }
    }
}
