//! Reads a judge's input and prints the answers.

use std::io::IsTerminal;

use super::Arguments;
use crate::cli::{Engine, file};
use crate::contest::Judge;
use crate::contest::formats::parser::Parser;
use crate::formats::{Dialect, Opened, TextStream, lines};
use crate::platform::buffer::Buffer;
use crate::puzzles::interface::{BulkPuzzle, TextList};
use crate::runtime::{Error, Event, Result, Runtime, pipeline};
use crate::storage::{Output, paths};
use crate::{BoardOptions, PuzzleChoice};

const CHUNK_BYTES: usize = 1 << 16;

#[derive(Default)]
struct BoardBatch {
    boards: TextList,
    input_bytes: usize,
    answers: Vec<u8>,
}

pub fn run(engine: &Engine, arguments: &Arguments) -> Result<()> {
    let (runtime, judge) = (&engine.context.runtime, arguments.judge);
    let (input, output) = (file(&arguments.input), file(&arguments.output));
    paths::ensure_distinct(&[input], &[output])?;
    let input = Opened::new(input)?;
    let mut output = Output::create(runtime, output)?.into_main();
    if input.file.is_terminal() {
        engine.progress.note(&Opened::terminal_note());
    }
    let is_line_buffered = arguments.line_buffered || input.file.is_terminal();
    let mut reader = BoardReader::new(judge, TextStream::open(runtime, &input, is_line_buffered)?)?;
    let puzzles = engine.context.puzzles(&BoardOptions::default());
    let puzzle = puzzles.get(PuzzleChoice::Only(judge.puzzle()));

    if is_line_buffered {
        answer_as_lines_arrive(judge, &*puzzle, &mut reader, &mut output)?;
    } else {
        engine.watch(|| answer_in_parallel(runtime, judge, &*puzzle, &mut reader, &mut output))?;
    }
    input.check_unchanged()?;
    output.finish()
}

/// Stays on this thread, since waking a worker takes longer than solving a board.
fn answer_as_lines_arrive(
    judge: Judge,
    puzzle: &dyn BulkPuzzle,
    reader: &mut BoardReader,
    output: &mut Output,
) -> Result<()> {
    let mut batch = BoardBatch::default();
    while !reader.has_ended {
        let read = reader.read(&mut batch);
        // The boards before a bad line are answered, whether or not they arrived together with it.
        batch.answers.clear();
        judge.answer(puzzle, &batch.boards.to_slices(), &mut batch.answers)?;
        output.write(&batch.answers)?;
        read?;
    }
    Ok(())
}

fn answer_in_parallel(
    runtime: &Runtime,
    judge: Judge,
    puzzle: &dyn BulkPuzzle,
    reader: &mut BoardReader,
    output: &mut Output,
) -> Result<()> {
    let read = |batch: &mut BoardBatch| {
        if reader.has_ended {
            return Ok(None);
        }
        reader.read(batch)?;
        if let Some(length) = reader.source.expected_length() {
            runtime.emit(Event::Total(length));
        }
        Ok(Some(batch.input_bytes))
    };
    let solve = |BoardBatch { boards, input_bytes, answers }: &mut BoardBatch| {
        answers.clear();
        judge.answer(puzzle, &boards.to_slices(), answers)?;
        runtime.emit(Event::Advance { work: *input_bytes as u64, rows: boards.len() as u64 });
        Ok(())
    };
    runtime.emit(Event::Stage { name: "solving", work: 0, rows: 0 });
    pipeline::run(runtime, read, solve, |batch| output.write(&batch.answers))
}

/// A judge's input as valid boards, a chunk of lines at a time.
pub struct BoardReader {
    source: TextStream,
    parser: Box<dyn Parser>,
    chunk: Buffer,
    lines_read: u64,
    has_ended: bool,
}

impl BoardReader {
    pub fn new(judge: Judge, mut source: TextStream) -> Result<Self> {
        let name = source.name.clone();
        // A line-buffered input is judged by what has come, since its writer may be waiting.
        let head = source.peek(if source.is_line_buffered { 1 } else { Judge::HEAD_LENGTH });
        let head = head.map_err(|error| error.locate(&name, 0))?;
        if let Some(other) = Judge::recognise(head).filter(|&other| other != judge) {
            return Err(Error::input(format!("{name} is in the format of {other}, not {judge}"))
                .with_cure(format!("`muster judge {other}` reads it")));
        }
        let parser = judge.parser();
        Ok(Self { source, parser, chunk: Buffer::default(), lines_read: 0, has_ended: false })
    }

    /// Replaces the batch's boards with the next ones. After an error, it has those before it.
    fn read(&mut self, batch: &mut BoardBatch) -> Result<()> {
        batch.boards.clear();
        let read = self.source.next_chunk(Dialect::LINES, CHUNK_BYTES, u64::MAX, &mut self.chunk);
        let name = &self.source.name;
        read.map_err(|error| error.locate(name, self.lines_read))?;
        batch.input_bytes = self.chunk.len();
        for (_, line) in lines(self.chunk.bytes()) {
            self.lines_read += 1;
            let parsed = self.parser.read_line(line, &mut batch.boards);
            parsed.map_err(|error| error.at(format_args!("{name}, line {}", self.lines_read)))?;
        }
        self.has_ended = self.chunk.is_empty();
        if self.has_ended {
            self.parser.finish(&mut batch.boards).map_err(|error| {
                error.at(format_args!("{name} ends too soon, after line {}", self.lines_read))
            })?;
        }
        Ok(())
    }

    pub fn read_all(mut self) -> Result<TextList> {
        let (mut batch, mut boards) = (BoardBatch::default(), TextList::default());
        while !self.has_ended {
            self.read(&mut batch)?;
            batch.boards.iter().for_each(|board| boards.push(board));
        }
        Ok(boards)
    }
}
