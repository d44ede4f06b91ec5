//! One input file: opening it as a table, and reading just its boards.

use std::fs;
use std::path::{Path, PathBuf};

use crate::contest::Judge;
use crate::formats::{
    self, Chunk, ChunkHints, ChunkStart, DetectContext, InputTable, Line, Opened, ReadOptions,
    ReadRequest, Reading, SectionStart, lines,
};
use crate::puzzles::{BulkPuzzle, Puzzles, TextList};
use crate::runtime::{Error, Result, Runtime};
use crate::storage::{FileVersion, shown};

/// Enough boards to give every thread work, and few enough that their positions fit in memory.
const ROUND_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default)]
pub struct InputFile {
    /// `None` is standard input.
    pub path: Option<PathBuf>,
    /// Its path within the folder that it was found in, or else its name. It has more of its
    /// folders if its mirrored result has.
    pub relative: PathBuf,
    /// `None` unless it is a regular file with a path, which can be read more than once.
    pub version: Option<FileVersion>,
    /// Its path from the root, with the links to the folder that the user named resolved.
    pub absolute: Option<PathBuf>,
    /// The [`FileVersion::settled_stamp`] that it had when it was listed.
    pub stamp: Option<u64>,
}

impl InputFile {
    /// `real_folder` is the canonical path of the folder that `relative` starts from.
    pub fn new(path: PathBuf, relative: PathBuf, real_folder: Option<&Path>) -> Result<Self> {
        let version = FileVersion::of(&fs::metadata(&path).map_err(Error::cannot("open", &path))?);
        let absolute = real_folder.map(|folder| folder.join(&relative));
        let stamp = version.and_then(FileVersion::settled_stamp);
        Ok(Self { path: Some(path), relative, version, absolute, stamp })
    }

    pub fn name(&self) -> String {
        self.path.as_deref().map_or("standard input".into(), shown)
    }

    /// The number of stored bytes, or 0 for a pipe.
    pub fn length(&self) -> u64 {
        self.version.map_or(0, |version| version.length)
    }

    /// A file that no run has listed.
    pub fn at(path: &Path) -> Self {
        Self { path: Some(path.into()), ..Self::default() }
    }

    pub fn open(
        &self,
        runtime: &Runtime,
        options: &ReadOptions,
        puzzles: &Puzzles,
    ) -> Result<InputTable> {
        let opened = Opened::new(self.path.as_deref())?;
        if let Some(listed) = self.version
            && opened.version != (listed.length > 0).then_some(listed)
        {
            return Err(opened.changed());
        }
        detect(runtime, options, puzzles, |context| formats::open(opened, context))
    }

    /// For a file that [`Self::open`] refuses: whether it is data with a fault.
    pub fn is_damaged(&self, runtime: &Runtime, options: &ReadOptions, puzzles: &Puzzles) -> bool {
        let Ok(opened) = Opened::new(self.path.as_deref()) else { return false };
        detect(runtime, options, puzzles, |context| formats::is_damaged_table(&opened, context))
    }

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
        let is_board = |column| column == layout.board.index;
        let request = ReadRequest {
            opened: &opened,
            layout: &layout,
            runtime,
            share: None,
            start: SectionStart::Scan,
            is_read: (0..layout.stored_width()).map(is_board).collect(),
            puzzle: puzzle.clone(),
            is_slow: false,
            added_row_bytes: 0,
            chunk_bytes: None,
            output: ChunkHints { format: layout.format, ..ChunkHints::default() },
            handover: Default::default(),
        };
        let Reading { start, mut chunker, decoder } = reader.start(&request)?;
        let mut next = start.expect("a whole file starts at its first row");
        let (mut chunk, is_row) = (Chunk::default(), !layout.format.is_text());
        // While the chunk has rows left, whether it is the last.
        let mut loaded: Option<bool> = None;
        // Some more boards, and whether they are the last.
        let mut read = || {
            let mut boards = TextList::default();
            while boards.as_parts().0.len() < ROUND_BYTES * runtime.pool.threads() {
                runtime.check_cancelled()?;
                let failed = |error| opened.locate(error, Line { index: next.lines, is_row });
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

fn detect<T>(
    runtime: &Runtime,
    options: &ReadOptions,
    puzzles: &Puzzles,
    step: impl FnOnce(&DetectContext<'_>) -> T,
) -> T {
    let likeness = &|text: &[u8]| puzzles.likeness(text);
    let check_head = &|name: &str, head: &[u8]| refuse_judge_input(name, head, puzzles);
    step(&DetectContext { runtime, options, likeness, check_head })
}

fn refuse_judge_input(name: &str, head: &[u8], puzzles: &Puzzles) -> Result<()> {
    let head = &head[..head.len().min(Judge::HEAD_LENGTH)];
    let mut filled = lines(head).map(|(_, line)| line).filter(|line| !line.is_empty());
    // A judge's file starts with a count or a size. A list of boards with spaces in them does not.
    if puzzles.custom_name().is_none()
        && let Some(judge) = Judge::recognise(head)
        && !filled.next().is_some_and(|line| puzzles.is_any_board(line))
    {
        let cause = format!("{name} looks like the input of an online judge, not a table");
        return Err(Error::input(cause).with_cure(format!("`muster judge {judge}` reads it")));
    }
    Ok(())
}
