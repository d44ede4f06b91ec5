//! Reads just the boards of a file, ahead of a run.

use super::InputFile;
use crate::formats::reading::{Chunk, ChunkStart, InputTable, ReadRequest, Reading, SectionStart};
use crate::formats::writing::ChunkHints;
use crate::formats::{Line, ReadOptions};
use crate::puzzles::Puzzles;
use crate::puzzles::interface::{BulkPuzzle, TextList};
use crate::runtime::{Result, Runtime};

/// Enough boards to give every thread work, and few enough that their positions fit in memory.
const ROUND_BYTES: usize = 256 << 10;

impl InputFile {
    /// Hands all the boards to `take`, some at a time and in order, with their puzzle. The next
    /// ones are read meanwhile.
    pub fn read_boards(
        &self,
        runtime: &Runtime,
        options: &ReadOptions,
        puzzles: &Puzzles,
        mut take: impl FnMut(&dyn BulkPuzzle, &TextList) -> Result<()> + Send,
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
        let (mut chunk, is_row) = (Chunk::default(), !layout.format.is_text());
        // While the chunk has rows left, whether it is the last.
        let mut loaded: Option<bool> = None;
        let locate = |error, index| opened.locate(error, Line { index, is_row });
        // Some more boards, and whether they are the last.
        let mut read = || {
            let mut boards = TextList::default();
            while boards.as_parts().0.len() < ROUND_BYTES * runtime.pool.threads() {
                runtime.check_cancelled()?;
                let Reading { chunker, decoder, .. } = &mut reading;
                let failed = |error| locate(error, next.lines);
                if loaded.is_none() {
                    loaded = Some(chunker.next(&mut chunk).map_err(failed)?.is_last);
                    // The chunks are read in order, so no start has to be guessed.
                    chunk.start = ChunkStart::Confirmed(next.offset);
                    decoder.load(&mut chunk).map_err(failed)?;
                }
                if decoder.next_rows(&mut chunk).map_err(failed)?.is_none() {
                    next.offset = chunk.found.take().map_or(next.offset, |found| found.end);
                    if loaded.take() == Some(true) {
                        return opened.check_unchanged().map(|()| (boards, true));
                    }
                    continue;
                }
                let cells = layout.board.select(&chunk.rows);
                for (row, board) in cells.texts().into_iter().enumerate() {
                    boards.push(if chunk.rows.why_malformed(row).is_none() { board } else { b"" });
                }
                next.lines += chunk.rows.lines;
            }
            Ok((boards, false))
        };
        runtime.pool.install(|| {
            let (mut boards, mut is_last) = read()?;
            while !is_last {
                let (more, taken) = rayon::join(&mut read, || take(&*puzzle, &boards));
                (boards, is_last) = taken.and(more)?;
            }
            take(&*puzzle, &boards)
        })
    }
}
