//! The invalid rows of a chunk: where they are, why, and the file that lists them.

use anyhow::Result;

use super::Rows;
use super::chunker::count_lines;
use super::rows::Span;
use super::writer::is_formula;
use crate::Outcome;
use crate::puzzle::{InvalidBoard, Puzzle};

pub const HEADER: &[u8] = b"line,reason,record\n";

pub struct Reject {
    /// How many of the chunk's lines come before it.
    pub line: u64,
    pub fault: InvalidBoard,
    record: Span,
}

pub fn find(
    rows: &Rows,
    boards: &[&[u8]],
    outcomes: &[Option<Outcome>],
    puzzle: &dyn Puzzle,
) -> impl Iterator<Item = Reject> {
    let (mut counted, mut line) = (0, 0);
    (0..outcomes.len()).filter(|&row| outcomes[row].is_none()).filter_map(move |row| {
        let record = rows.records[row].text;
        line += count_lines(&rows.bytes[counted..record.range().start]);
        counted = record.range().start;
        Some(Reject { line, fault: rows.fault(row, boards, puzzle)?, record })
    })
}

pub fn to_csv(rejects: &[Reject], rows: &Rows, lines_before: u64) -> Result<Vec<u8>> {
    let harmless = |cell: &[u8]| [if is_formula(cell) { &b"'"[..] } else { b"" }, cell].concat();
    let mut writer = csv::Writer::from_writer(Vec::new());
    for Reject { line, fault, record } in rejects {
        let line = (lines_before + line + 1).to_string().into_bytes();
        writer.write_record([
            line,
            harmless(fault.reason.as_bytes()),
            harmless(&rows.bytes[record.range()]),
        ])?;
    }
    Ok(writer.into_inner()?)
}
