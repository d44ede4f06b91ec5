//! Hands out an operation's rows a window at a time, so that repeated rows cannot fill the memory.

use std::ops::Range;

use crate::ops::{Column, Labelled, MoreRows, OutputRows};
use crate::runtime::Result;

/// About the most bytes that the carried cells of one window take.
const CARRIED_BYTES: usize = 4 << 20;

/// The output rows of some input rows that have yet to be encoded.
pub struct Windows {
    rows: Option<OutputRows>,
    /// How many of `rows` have been handed out.
    done: usize,
    more: Option<Box<dyn MoreRows>>,
    /// How often one input row may be in a window.
    max_repeats: usize,
}

impl Windows {
    /// `input_bytes` is the size of all the input rows.
    pub fn new(Labelled { columns, source_rows, more, .. }: Labelled, input_bytes: usize) -> Self {
        let max_repeats = (CARRIED_BYTES / input_bytes.max(1)).max(1);
        Self { rows: Some(OutputRows { columns, source_rows }), done: 0, more, max_repeats }
    }

    pub fn next(&mut self) -> Result<Option<OutputRows>> {
        if self.rows.is_none() {
            self.rows = self.more.as_mut().map(|more| more.next()).transpose()?.flatten();
            self.done = 0;
        }
        let Some(OutputRows { columns, source_rows: Some(sources) }) = &self.rows else {
            return Ok(self.rows.take());
        };
        let rest = &sources[self.done..];
        let repeated = rest
            .iter()
            .zip(rest.iter().skip(self.max_repeats))
            .position(|(row, later)| row == later);
        let window =
            self.done..self.done + repeated.map_or(rest.len(), |start| start + self.max_repeats);
        if window == (0..sources.len()) {
            return Ok(self.rows.take());
        }
        let rows = OutputRows {
            columns: slice(columns, window.clone()),
            source_rows: Some(sources[window.clone()].into()),
        };
        self.done = window.end;
        if window.end == sources.len() {
            self.rows = None;
        }
        Ok(Some(rows))
    }
}

fn slice(columns: &[Column], rows: Range<usize>) -> Vec<Column> {
    let rows = Vec::from_iter(rows);
    columns.iter().map(|column| column.take(&rows)).collect()
}
