//! Labels generated boards and writes them as rows, to one output or to one for each split.

use std::ops::Range;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::{Boards, Splits, next_rows};
use crate::batch::{Compression, Format, Monitor, Output, RowWriter, Style, Tally, pipeline};
use crate::puzzle::{Answers, MoveLimit, Puzzle, Query, TextList};

/// The columns after `id` and `board`.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    pub labels: bool,
    pub solution: bool,
    pub canonical: bool,
    pub prompt: bool,
}

impl Columns {
    pub fn names(self) -> Vec<&'static str> {
        let Self { labels, solution, canonical, prompt } = self;
        let all = [
            ("id", true),
            ("board", true),
            ("moves", labels),
            ("status", labels),
            ("solution", solution),
            ("canonical", canonical),
            ("prompt", prompt),
        ];
        all.into_iter().filter_map(|(name, wanted)| wanted.then_some(name)).collect()
    }
}

/// One output, and what has gone into it.
pub struct Part {
    pub output: Output,
    pub tally: Tally,
    /// Only splits are hashed, for their manifest.
    pub hash: Sha256,
}

impl Part {
    pub fn new(output: Output) -> Self {
        Self { output, tally: Tally::default(), hash: Sha256::new() }
    }
}

pub struct Table<'a> {
    pub puzzle: &'a dyn Puzzle,
    pub boards: &'a dyn Boards,
    pub monitor: &'a dyn Monitor,
    pub columns: Columns,
    pub format: (Format, Compression),
    pub splits: Option<&'a Splits>,
    pub rows_per_chunk: u64,
}

#[derive(Default)]
struct Batch {
    rows: Range<u64>,
    boards: TextList,
    answers: Answers,
    /// For each part, its bytes and its counts.
    parts: Vec<(Vec<u8>, Tally)>,
}

impl Table<'_> {
    /// Writes `rows` to `parts`, of which there is one for each split.
    pub fn write(&self, mut rows: Range<u64>, parts: &mut [Part]) -> Result<()> {
        let style = Style::new(self.format.0, self.columns.names());
        let mut header = RowWriter::header(&style);
        self.format.1.apply(&mut header)?;
        parts.iter_mut().try_for_each(|part| self.append(part, &header))?;

        let count = parts.len();
        let read =
            |batch: &mut Batch| Ok(next_rows(&mut rows, self.rows_per_chunk, &mut batch.rows));
        let write = |batch: &mut Batch| {
            parts.iter_mut().zip(&mut batch.parts).try_for_each(|(part, (bytes, tally))| {
                part.tally.absorb(tally);
                self.append(part, bytes)
            })
        };
        pipeline::run(read, |batch| self.work(batch, &style, count), write)
    }

    fn append(&self, part: &mut Part, bytes: &[u8]) -> Result<()> {
        if self.splits.is_some() {
            part.hash.update(bytes);
        }
        part.output.write_during(self.monitor, bytes)
    }

    fn work(
        &self,
        Batch { rows, boards, answers, parts }: &mut Batch,
        style: &Style,
        count: usize,
    ) -> Result<()> {
        let Columns { labels, solution, canonical: writes_canonical, prompt } = self.columns;
        boards.clear();
        self.boards.fill(rows.clone(), boards)?;
        if labels {
            let ask = Query { solutions: solution, ..Query::moves(MoveLimit::None) };
            *answers = self.puzzle.solve(&boards.to_slices(), ask)?;
        }
        parts.resize_with(count, Default::default);
        parts.iter_mut().for_each(|(bytes, _)| bytes.clear());

        let mut canonical = Vec::new();
        for (index, board) in boards.iter().enumerate() {
            canonical.clear();
            if writes_canonical || self.splits.is_some() {
                self.puzzle.write_canonical(board, &mut canonical);
            }
            let (bytes, tally) =
                &mut parts[self.splits.map_or(0, |splits| splits.assign(&canonical))];
            let mut out = RowWriter::new(style, bytes);
            out.begin();
            out.number(Some(rows.start + index as u64 + 1));
            out.notation(board);
            if labels {
                out.outcome(answers.outcomes[index]);
                tally.count(&answers.outcomes[index..=index]);
            } else {
                tally.rows += 1;
            }
            if solution {
                out.notation(answers.solutions.get(index));
            }
            if writes_canonical {
                out.notation(&canonical);
            }
            if prompt {
                out.text(&self.puzzle.prompt(board, crate::PromptStyle::Plain));
            }
            out.end();
        }
        parts.iter_mut().try_for_each(|(bytes, _)| self.format.1.apply(bytes))?;
        self.monitor.advance(rows.end - rows.start, rows.end - rows.start);
        Ok(())
    }
}
