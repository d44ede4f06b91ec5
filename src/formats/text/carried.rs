//! Writes the input's part of each row of text: its record as it came, or else cell by cell.

use itertools::Itertools;

use crate::formats::escaping::{delimited_cell, json_string};
use crate::formats::{
    Carried, CellKind, CellSpan, ColumnTypes, Escaping, Format, JsonType, Record, RecordForm, Rows,
    Span, TableSchema, UsedNames, folded, jsonl,
};
use crate::platform::buffer::Buffer;
use crate::platform::json;

/// How the rows of one output are written.
pub struct RowFormat {
    pub is_json: bool,
    pub delimiter: u8,
    /// All that comes before each column's cell: a delimiter, and in JSON the key.
    pub prefixes: Vec<Vec<u8>>,
    escaping: Escaping,
    /// Each column's key in JSON.
    keys: Vec<String>,
    types: ColumnTypes,
    /// The names of Muster's columns, as they are compared.
    added_names: Vec<String>,
    /// The columns that are in the way of those, with their new names.
    displaced: Vec<(Vec<u8>, Vec<u8>)>,
}

impl RowFormat {
    pub fn new(format: Format, schema: &TableSchema<'_>) -> Self {
        let is_json = format == Format::Jsonl;
        let keys = if is_json { schema.distinct_names() } else { Vec::new() };
        let prefix = |column: usize| match (keys.get(column), column) {
            (Some(key), 0) => format!("{{{}:", serde_json::json!(key)).into_bytes(),
            (Some(key), _) => format!(",{}:", serde_json::json!(key)).into_bytes(),
            (None, 0) => Vec::new(),
            (None, _) => vec![format.delimiter()],
        };
        let old_names = schema.carried.names.iter().flatten().cloned();
        let renames = old_names.zip(schema.carried_names().unwrap_or_default());
        Self {
            is_json,
            delimiter: format.delimiter(),
            prefixes: (0..schema.carried.width + schema.added.len()).map(prefix).collect(),
            escaping: if is_json { Escaping::None } else { schema.escaping },
            keys,
            types: schema.carried.types.clone(),
            added_names: schema.added.iter().map(|(name, _)| folded(name.as_bytes())).collect(),
            displaced: renames.filter(|(old, new)| old != new).collect(),
        }
    }

    pub fn null(&self) -> &'static [u8] {
        if self.is_json { b"null" } else { b"" }
    }

    /// What goes around a text that needs no escapes.
    pub fn quote(&self) -> &'static [u8] {
        if self.is_json { b"\"" } else { b"" }
    }

    /// Copies an object up to its closing brace, and renames the keys that are in the way.
    /// Returns whether it has any member.
    fn copy_object(&self, record: &[u8], out: &mut Buffer) -> bool {
        let object = jsonl::object(record).unwrap_or(b"{}");
        let start = json::skip_space(object, 1);
        let (mut copied, end) = (start, start + object[start..object.len() - 1].trim_ascii().len());
        out.push(b'{');
        for (key, _) in json::item_spans(object) {
            let name = json::unquote(&object[key.clone()]);
            if !self.added_names.contains(&folded(&name)) {
                continue;
            }
            out.extend(&object[copied..key.start]);
            copied = key.end;
            if let Some((_, new)) = self.displaced.iter().find(|(old, _)| **old == *name) {
                json_string(new, out);
            } else {
                // The key is not among the columns, which come from the first rows.
                let mut used = UsedNames::new(json::members(object).map(|(name, _)| name));
                json_string(used.claim_for_displaced(&name).as_bytes(), out);
            }
        }
        out.extend(&object[copied..end]);
        end > start
    }
}

/// Writes the carried columns of one chunk.
pub struct CarriedWriter<'a> {
    format: &'a RowFormat,
    pub rows: &'a Rows,
    projection: &'a [Option<usize>],
    source_rows: Option<&'a [usize]>,
    /// The form of the records that can be copied as they came, if any can.
    copied_form: Option<RecordForm>,
    /// What follows a copied record: the columns that its file lacks, or that its folders give.
    tail: Buffer,
    /// In JSON, the output's places for the columns that its folders give.
    constants: Vec<usize>,
    checks_formulas: bool,
    /// How many formulas it has escaped.
    pub escaped: u64,
}

impl<'a> CarriedWriter<'a> {
    pub fn new(format: &'a RowFormat, carried: Carried<'a>) -> Self {
        let Carried { rows, projection, source_rows } = carried;
        let mut writer = Self {
            format,
            rows,
            projection,
            source_rows,
            copied_form: None,
            tail: Buffer::default(),
            constants: Vec::new(),
            checks_formulas: false,
            escaped: 0,
        };
        let mut tail = Buffer::default();
        if format.is_json {
            // An object's keys may be in any order.
            writer.copied_form = format.displaced.is_empty().then_some(RecordForm::Object);
            for place in projection.iter().positions(|&column| column >= Some(rows.width)) {
                writer.json_cell(0, place, &mut tail);
                writer.constants.push(place);
            }
        } else if let Some((own, rest)) = projection.split_at_checked(rows.width)
            && own.iter().copied().eq((0..rows.width).map(Some))
            && rest.iter().flatten().all(|&column| column >= rows.width)
        {
            // A record can be copied if its own columns come first.
            writer.copied_form = Some(RecordForm::Delimited);
            for place in rows.width..projection.len() {
                writer.delimited_cell(0, place, false, &mut tail);
            }
        }
        let checks_formulas = match format.escaping {
            Escaping::None => false,
            Escaping::Formulas => rows.may_have_formulas || writer.escaped > 0,
            Escaping::All => true,
        };
        Self { tail, checks_formulas, escaped: 0, ..writer }
    }

    /// The form of the records that are written in order, with nothing checked and nothing added.
    pub fn simple_form(&self) -> Option<RecordForm> {
        if self.checks_formulas || !self.tail.is_empty() || self.source_rows.is_some() {
            None
        } else if self.rows.records.first()?.form == RecordForm::PlainCells {
            let is_in_order = self.projection.iter().copied().eq((0..self.rows.width).map(Some));
            is_in_order.then_some(RecordForm::PlainCells)
        } else {
            self.copied_form
        }
    }

    /// Writes the carried part of an output row. Returns false if that is an object with no member.
    #[inline(always)]
    pub fn write(&mut self, row: usize, out: &mut Buffer) -> bool {
        let (rows, is_json, places) = (self.rows, self.format.is_json, 0..self.projection.len());
        let row = self.source_rows.map_or(row, |sources| sources[row]);
        let Record { text, form, is_plain } = rows.records[row];
        let has_formula = self.checks_formulas && self.has_formula(row);
        if Some(form) == self.copied_form && !has_formula {
            // An object goes on after its last member, so its closing brace is left off.
            let length = text.range().len() - usize::from(is_json);
            out.extend_short(&rows.text.bytes()[text.range().start..], length);
            if !self.tail.is_empty() {
                out.extend(self.tail.bytes());
            }
        } else if !is_json {
            for place in places {
                let is_own = self.projection[place] < Some(rows.width);
                self.delimited_cell(row, place, is_plain && is_own && !has_formula, out);
            }
        } else if matches!(form, RecordForm::Object | RecordForm::LooseObject) {
            return self.write_object(row, out);
        } else {
            places.for_each(|place| self.json_cell(row, place, out));
        }
        true
    }

    /// Copies an object that needs more than its closing brace left off, and adds the values of
    /// its folders that it has no key for. Returns whether it has any member.
    fn write_object(&self, row: usize, out: &mut Buffer) -> bool {
        let (RowFormat { keys, prefixes, .. }, rows) = (self.format, self.rows);
        let mut has_members = self.format.copy_object(rows.record(row), out);
        let onward = &rows.defaulted[rows.defaulted.partition_point(|&(other, _)| other < row)..];
        let defaulted = onward.iter().take_while(|&&(other, _)| other == row);
        let place_of = |column| self.projection.iter().position(|&own| own == Some(column));
        let places = defaulted.filter_map(|&(_, column)| place_of(column));
        for place in places.chain(self.constants.iter().copied()) {
            let key = keys[place].as_bytes();
            if !rows.late_cells_of(row).any(|late| late.key.eq_ignore_ascii_case(key)) {
                out.extend(&prefixes[place][usize::from(!has_members)..]);
                self.json_value(self.cell(row, place), out);
                has_members = true;
            }
        }
        has_members
    }

    /// A row's cell for a place in the output.
    #[inline(always)]
    fn cell(&self, row: usize, place: usize) -> CellSpan {
        let null = CellSpan { text: Span::default(), kind: CellKind::Null };
        self.projection[place].map_or(null, |column| self.rows.span(row, column))
    }

    #[inline(always)]
    fn is_formula(&self, CellSpan { text, kind }: CellSpan) -> bool {
        kind != CellKind::Json && self.format.escaping.applies_to(self.rows.text_at(text))
    }

    fn has_formula(&self, row: usize) -> bool {
        (0..self.projection.len()).any(|place| self.is_formula(self.cell(row, place)))
    }

    /// `is_plain` promises that the cell needs neither quotes nor escaping.
    #[inline(always)]
    fn delimited_cell(&mut self, row: usize, place: usize, is_plain: bool, out: &mut Buffer) {
        let cell = self.cell(row, place);
        let (bytes, text) = (self.rows.text.bytes(), cell.text.range());
        if place > 0 {
            out.push(self.format.delimiter);
        }
        if cell.kind == CellKind::String && text.is_empty() {
            // Polars and DuckDB tell this from null.
            out.extend(b"\"\"");
        } else if is_plain {
            out.extend_short(&bytes[text.start..], text.len());
        } else {
            let is_formula = self.is_formula(cell);
            self.escaped += u64::from(is_formula);
            delimited_cell(&bytes[text], self.format.delimiter, is_formula, out);
        }
    }

    fn json_cell(&self, row: usize, place: usize, out: &mut Buffer) {
        let mut cell = self.cell(row, place);
        if let ColumnTypes::Json(types) = &self.format.types
            && types.get(place) == Some(&JsonType::Integer)
        {
            cell.kind = match self.rows.text_at(cell.text) {
                [] => CellKind::Null,
                [b'0'] => CellKind::Json,
                [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => CellKind::Json,
                _ => cell.kind,
            };
        }
        out.extend(&self.format.prefixes[place]);
        self.json_value(cell, out);
    }

    fn json_value(&self, CellSpan { text, kind }: CellSpan, out: &mut Buffer) {
        let text = self.rows.text_at(text);
        match kind {
            CellKind::Null => out.extend(b"null"),
            CellKind::Json => out.extend(text),
            CellKind::Missing | CellKind::Bare | CellKind::String => json_string(text, out),
        }
    }
}
