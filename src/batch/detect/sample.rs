//! The first records of the input, read one way, with the cells that look like boards marked.

use indexmap::IndexSet;

use crate::batch::Syntax;
use crate::batch::jsonl::{self, Key, Object};
use crate::platform::text::{skip, trim};
use crate::puzzle::{Likeness, Puzzle};

pub struct Cell {
    pub text: Vec<u8>,
    pub likeness: Likeness,
    /// The puzzle that it is most like.
    pub puzzle: usize,
}

pub struct Record {
    /// Its bytes in the head, with its line break.
    pub place: std::ops::Range<usize>,
    pub cells: Vec<Cell>,
}

/// The start of the input.
pub struct Head<'a> {
    pub bytes: &'a [u8],
    /// Whether it is all of the input.
    pub is_whole: bool,
    pub most_records: usize,
    pub puzzles: &'a [&'a dyn Puzzle],
}

impl Head<'_> {
    fn cell(&self, text: &[u8]) -> Cell {
        let likenesses = self.puzzles.iter().map(|puzzle| puzzle.likeness(text));
        let (likeness, puzzle) = likenesses.zip(0..).max().unwrap_or_default();
        Cell { text: text.into(), likeness, puzzle }
    }

    /// How much a record looks like one board, delimiters and all.
    pub fn whole_likeness(&self, record: &Record) -> Likeness {
        self.cell(&self.bytes[record.place.clone()]).likeness
    }

    /// The whole records that are not empty.
    pub fn records(&self, syntax: Syntax) -> Vec<Record> {
        let delimiter = if let Syntax::Delimited(delimiter) = syntax { delimiter } else { 0 };
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.bytes);
        let (mut records, mut fields, mut end) = (Vec::new(), csv::ByteRecord::new(), 0);
        while records.len() < self.most_records
            && reader.read_byte_record(&mut fields).unwrap_or(false)
        {
            let start = end
                + self.bytes[end..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
            end = reader.position().byte() as usize;
            end += usize::from(self.bytes[end - 1..].starts_with(b"\r\n"));
            let separators: &[u8] = if syntax == Syntax::Lines { b",;" } else { b"" };
            if (self.is_whole || end < self.bytes.len())
                && !fields.iter().all(|field| skip(field, separators).is_empty())
            {
                records.push(Record {
                    place: start..end,
                    cells: fields.iter().map(|field| self.cell(field)).collect(),
                });
            }
        }
        records
    }

    /// The first lines' keys, and their objects as records with a cell for each key seen so far.
    pub fn objects(&self) -> (Vec<Vec<u8>>, Vec<Record>) {
        let (mut keys, mut records) = (IndexSet::<Vec<u8>>::new(), Vec::new());
        for (start, line) in jsonl::lines(self.bytes) {
            let Ok(Object(members)) = serde_json::from_slice(line) else { continue };
            let columns: Vec<_> = members
                .iter()
                .map(|(Key(key), _)| keys.insert_full(key.as_bytes().into()).0)
                .collect();
            if records.len() < self.most_records {
                let mut cells: Vec<_> = keys
                    .iter()
                    .map(|_| Cell { text: Vec::new(), likeness: Likeness::None, puzzle: 0 })
                    .collect();
                columns.into_iter().zip(members).for_each(|(column, (_, value))| {
                    cells[column] = self.cell(jsonl::cell(value).as_bytes())
                });
                records.push(Record { place: start..start + line.len(), cells });
            }
        }
        (keys.into_iter().collect(), records)
    }
}

impl Record {
    /// The likeness of its most board-like cell.
    pub fn likeness(&self) -> Likeness {
        self.cells.iter().map(|cell| cell.likeness).max().unwrap_or_default()
    }

    pub fn has_board_in(&self, column: usize) -> bool {
        self.cells.get(column).is_some_and(|cell| cell.likeness > Likeness::None)
    }

    /// Its cells that are not blank, without the spaces around them.
    pub fn filled(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(|cell| trim(&cell.text)).filter(|text| !text.is_empty())
    }

    pub fn texts(&self) -> Vec<Vec<u8>> {
        self.cells.iter().map(|cell| cell.text.clone()).collect()
    }
}
