//! Reads just the boards of a file, ahead of a run.

use super::InputFile;
use crate::builtin::Puzzles;
use crate::formats::reading::{Chunk, ChunkStart, InputTable, ReadRequest, SectionStart};
use crate::formats::writing::ChunkHints;
use crate::formats::{Line, ReadOptions};
use crate::puzzle::{Puzzle, TextList};
use crate::runtime::{Result, Runtime};

/// Enough boards to give every thread work, and few enough that their positions fit in memory.
const ROUND_BYTES: usize = 256 << 10;

impl InputFile {
    /// Hands all the boards to `take`, some at a time and in order, with their puzzle.
    pub fn read_boards(
        &self,
        runtime: &Runtime,
        options: &ReadOptions,
        puzzles: &Puzzles,
        mut take: impl FnMut(&dyn Puzzle, &TextList) -> Result<()>,
    ) -> Result<()> {
        let InputTable { opened, layout, reader } = self.open(runtime, options, puzzles)?;
        if layout.is_empty() {
            return Ok(());
        }
        let puzzle = puzzles.get(layout.with_first_boards(|boards| puzzles.choose(boards)));
        let request = ReadRequest {
            runtime,
            share: None,
            start: SectionStart::Scan,
            is_read: (0..layout.stored_width())
                .map(|column| column == layout.board.index)
                .collect(),
            puzzle: puzzle.clone(),
            is_slow: false,
            added_row_bytes: 0,
            chunk_bytes: None,
            output: ChunkHints {
                format: layout.format,
                has_row_groups: false,
                copies_row_groups: false,
                carried_columns: 0,
                row_overhead: 0,
            },
            handover: Default::default(),
        };
        let mut reading = reader.start(&opened, &layout, &request)?;
        let mut next = reading.start.expect("a whole file starts at its first row");
        let (mut chunk, mut boards) = (Chunk::default(), TextList::default());
        let is_row = !layout.format.is_text();
        loop {
            runtime.check_cancelled()?;
            let locate = |error, index| opened.locate(error, Line { index, is_row });
            let size =
                reading.chunker.next(&mut chunk).map_err(|error| locate(error, next.lines))?;
            // The chunks are read in order, so no start has to be guessed.
            chunk.start = ChunkStart::Confirmed(next.offset);
            reading.decoder.load(&mut chunk).map_err(|error| locate(error, next.lines))?;
            while reading
                .decoder
                .next_rows(&mut chunk)
                .map_err(|error| locate(error, next.lines))?
                .is_some()
            {
                let cells = layout.board.select(&chunk.rows);
                for (row, board) in cells.texts().into_iter().enumerate() {
                    boards.push(if chunk.rows.why_malformed(row).is_none() { board } else { b"" });
                }
                next.lines += chunk.rows.lines;
                if boards.as_parts().0.len() >= ROUND_BYTES * runtime.pool.threads() {
                    take(&*puzzle, &boards)?;
                    boards.clear();
                }
            }
            next.offset = chunk.found.take().map_or(next.offset, |found| found.end);
            if size.is_last {
                opened.check_unchanged()?;
                return take(&*puzzle, &boards);
            }
        }
    }
}
