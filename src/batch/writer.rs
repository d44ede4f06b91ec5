//! Writes rows as CSV, TSV or JSON Lines: the carried cells, then the ones that Muster adds.
//!
//! Every cell is written with the separator after it, and the end of the row replaces the last.

use super::jsonl::{Key, Object};
use super::rows::Span;
use super::rows::{Form, Rows};
use super::tally::STATUSES;
use super::{Format, Style};
use crate::Outcome;
use crate::platform::text::{decode, trim};

/// Whether a spreadsheet would run `cell`. A signed number is only a number.
pub fn is_formula(cell: &[u8]) -> bool {
    match trim(cell) {
        _ if matches!(cell.first(), Some(b'\t' | b'\r')) => true,
        [b'+' | b'-', rest @ ..] => {
            !rest.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
        }
        [first, ..] => matches!(first, b'=' | b'@'),
        [] => false,
    }
}

/// Appends rows to a buffer.
pub struct RowWriter<'a> {
    style: &'a Style,
    out: &'a mut Vec<u8>,
    /// The next added column.
    column: usize,
    /// This row's keys for the added columns, if it has taken their names itself.
    own_keys: Option<Vec<Vec<u8>>>,
}

impl<'a> RowWriter<'a> {
    pub fn new(style: &'a Style, out: &'a mut Vec<u8>) -> Self {
        Self { style, out, column: 0, own_keys: None }
    }

    /// The header line, which is empty if the output has none.
    pub fn header(style: &Style) -> Vec<u8> {
        let mut line = Vec::new();
        if let Some(names) = style.header.as_ref().filter(|_| style.format != Format::Jsonl) {
            let mut writer = RowWriter::new(style, &mut line);
            names.iter().for_each(|name| writer.delimited(name, style.escapes_formulas));
            writer.end();
        }
        line
    }

    /// Starts a row that carries nothing.
    #[inline(always)]
    pub fn begin(&mut self) {
        if self.style.format == Format::Jsonl {
            (self.column, self.own_keys) = (0, None);
            self.out.push(b'{');
        }
    }

    /// Starts a row with the cells of an input row.
    #[inline(always)]
    pub fn carry(&mut self, rows: &Rows, row: usize) {
        let record = rows.records[row];
        if record.form == Form::Bare && self.style.endings.is_some() {
            self.copy(&rows.bytes, record.text);
        } else if self.style.format == Format::Jsonl {
            self.carry_json(rows, row);
        } else if record.form <= Form::Simple && !self.style.escapes_formulas {
            rows.row(row).iter().for_each(|&cell| self.copy(&rows.bytes, cell));
        } else {
            rows.row(row).iter().for_each(|&cell| {
                self.delimited(&rows.bytes[cell.range()], self.style.escapes_formulas)
            });
        }
    }

    /// Copies a short text as one whole vector, which its padding allows, and cuts off the excess.
    #[inline(always)]
    fn copy(&mut self, padded: &[u8], text: Span) {
        let (range, end) = (text.range(), self.out.len() + text.range().len());
        match range.len() {
            ..=64 => self.out.extend_from_slice(&padded[range.start..][..64]),
            _ => self.out.extend_from_slice(&padded[range]),
        }
        self.out.truncate(end);
        self.out.push(self.style.delimiter);
    }

    fn carry_json(&mut self, rows: &Rows, row: usize) {
        self.begin();
        let record = rows.records[row];
        if record.form < Form::Object {
            for (key, cell) in self.style.carried_keys.iter().zip(rows.row(row)) {
                self.out.extend_from_slice(key);
                self.json_string(&rows.bytes[cell.range()]);
            }
            return;
        }
        let object = rows.bytes[record.text.range()].trim_ascii();
        let members = object[1..object.len() - 1].trim_ascii();
        if !members.is_empty() {
            self.out.extend_from_slice(members);
            self.out.push(b',');
        }
        if record.form == Form::WiderObject
            && let Ok(Object(members)) = serde_json::from_slice(object)
        {
            let keys = members.into_iter().map(|(Key(key), _)| key);
            self.own_keys = Some(self.style.added_keys_beside(keys));
        }
    }

    fn delimited(&mut self, cell: &[u8], escapes_formula: bool) {
        let delimiter = self.style.delimiter;
        let needs_quotes = cell.iter().fold(false, |any, &byte| {
            any | (byte == delimiter) | matches!(byte, b'"' | b'\n' | b'\r')
        });
        self.out.extend(needs_quotes.then_some(b'"'));
        self.out.extend((escapes_formula && is_formula(cell)).then_some(b'\''));
        if needs_quotes {
            let start = self.out.len();
            self.out.resize(start + 2 * cell.len(), 0);
            let (_, _, written) = csv_core::quote(cell, &mut self.out[start..], b'"', b'\\', true);
            self.out.truncate(start + written);
            self.out.push(b'"');
        } else {
            self.out.extend_from_slice(cell);
        }
        self.out.push(delimiter);
    }

    fn json_string(&mut self, text: &[u8]) {
        if text
            .iter()
            .fold(true, |all, byte| all & matches!(byte, b' '..=b'!' | b'#'..=b'[' | b']'..=b'~'))
        {
            self.out.push(b'"');
            self.out.extend_from_slice(text);
            self.out.push(b'"');
        } else {
            serde_json::to_writer(&mut *self.out, &decode(text))
                .expect("a string can be written to memory");
        }
        self.out.push(b',');
    }

    /// In JSON, writes the next column's key and returns true.
    #[inline(always)]
    fn key(&mut self) -> bool {
        let is_json = self.style.format == Format::Jsonl;
        if is_json {
            self.out.extend_from_slice(
                &self.own_keys.as_ref().unwrap_or(&self.style.added_keys)[self.column],
            );
            self.column += 1;
        }
        is_json
    }

    /// Adds a number, given in digits, or nothing.
    #[inline]
    pub fn digits(&mut self, digits: Option<&str>) {
        let nothing = if self.key() { "null" } else { "" };
        self.out.extend_from_slice(digits.unwrap_or(nothing).as_bytes());
        self.out.push(self.style.delimiter);
    }

    #[inline]
    pub fn number(&mut self, number: Option<impl itoa::Integer>) {
        let mut buffer = itoa::Buffer::new();
        self.digits(number.map(|number| buffer.format(number)));
    }

    /// Adds text in one of Muster's notations, which never need quotes.
    #[inline]
    pub fn notation(&mut self, text: &[u8]) {
        if self.key() {
            return self.json_string(text);
        }
        self.out.extend_from_slice(text);
        self.out.push(self.style.delimiter);
    }

    /// Adds any text, so that no spreadsheet runs it.
    pub fn text(&mut self, text: &str) {
        if self.key() {
            self.json_string(text.as_bytes())
        } else {
            self.delimited(text.as_bytes(), true)
        }
    }

    /// Adds one value of a typed column.
    pub fn value(&mut self, column: &crate::ops::Column, row: usize) {
        use crate::ops::{Column, NULL};
        match column {
            Column::Integer(values) => {
                self.number(Some(values[row]).filter(|&value| value != NULL))
            }
            Column::Float(values) if values[row].is_nan() => self.digits(None),
            Column::Float(values) => self.digits(Some(&values[row].to_string())),
            Column::Category { names, codes } => {
                self.notation(names[usize::from(codes[row])].as_bytes())
            }
            Column::Notation(texts) => self.notation(texts.get(row)),
            Column::Text(texts) => self.text(&decode(texts.get(row))),
        }
    }

    /// Adds `moves` and `status`. `None` is an invalid board.
    #[inline(always)]
    pub fn outcome(&mut self, outcome: Option<Outcome>) {
        self.number(outcome.and_then(Outcome::moves));
        self.notation(STATUSES[super::tally::status(outcome)].as_bytes());
    }

    /// Writes every row with its outcome and nothing more.
    pub fn rows_with_outcomes(&mut self, rows: &Rows, outcomes: &[Option<Outcome>]) {
        let mut row = 0;
        while row < outcomes.len() {
            if let Some(endings) = &self.style.endings {
                row += endings.append_rows(
                    self.out,
                    &rows.bytes,
                    &rows.records[row..],
                    &outcomes[row..],
                );
            }
            if let Some(&outcome) = outcomes.get(row) {
                self.carry(rows, row);
                self.outcome(outcome);
                self.end();
                row += 1;
            }
        }
    }

    #[inline(always)]
    pub fn end(&mut self) {
        let is_json = self.style.format == Format::Jsonl;
        if let Some(last) = self.out.last_mut() {
            *last = if is_json { b'}' } else { b'\n' };
        }
        if is_json {
            self.out.push(b'\n');
        }
    }
}
