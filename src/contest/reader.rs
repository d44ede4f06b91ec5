//! Reads a judge's input as valid boards in Muster's notation, and answers it.
//!
//! Like a contest solution, it accepts any white space between the values.

use std::fmt::Display;
use std::path::Path;

use super::{Judge, SHIPS};
use crate::context::Context;
use crate::formats::{Dialect, Opened, TextStream, lines};
use crate::platform::buffer::Buffer;
use crate::platform::text::{excerpt, leading_number, words};
use crate::puzzles::camelot::{self, MAX_KNIGHTS, Size};
use crate::puzzles::{TextList, admiral};
use crate::runtime::{Error, Event, Result, pipeline};
use crate::storage::Output;

const CHUNK_BYTES: usize = 1 << 16;
/// The end-of-file mark of DOS, which old test files still carry. It counts as white space.
const DOS_END_OF_FILE: &[u8] = b"\x1A";

/// All the boards of a judge's input. `None` is standard input.
pub fn read_boards(context: &Context, judge: Judge, input: Option<&Path>) -> Result<TextList> {
    let mut reader = BoardReader::open(context, judge, &Opened::new(input)?, false)?;
    let mut boards = TextList::default();
    while !reader.has_ended {
        reader.read(&mut boards)?;
    }
    Ok(boards)
}

/// A judge's input, a chunk of lines at a time.
pub struct BoardReader {
    judge: Judge,
    source: TextStream,
    /// What has been read of a board that spans lines. Only that of the judge is used.
    usaco: Usaco,
    hdu: Hdu,
    chunk: Buffer,
    lines_read: u64,
    has_ended: bool,
}

#[derive(Default)]
struct Batch {
    boards: TextList,
    input_bytes: usize,
    answers: Vec<u8>,
}

impl BoardReader {
    /// `by_line` is for an input whose writer waits for each answer.
    pub fn open(context: &Context, judge: Judge, input: &Opened, by_line: bool) -> Result<Self> {
        let mut source = TextStream::open(&context.runtime, input, by_line)?;
        let name = source.name.clone();
        // A line-buffered input is judged by what has come, since its writer may be waiting.
        let head = source.peek(if by_line { 1 } else { Judge::HEAD_LENGTH });
        let head = head.map_err(|error| error.locate(&name, 0))?;
        if let Some(other) = Judge::recognise(head).filter(|&other| other != judge) {
            return Err(Error::input(format!("{name} is in the format of {other}, not {judge}"))
                .with_cure(format!("`muster judge {other}` reads it")));
        }
        let (usaco, hdu, chunk) = Default::default();
        Ok(Self { judge, source, usaco, hdu, chunk, lines_read: 0, has_ended: false })
    }

    /// Stays on this thread, since waking a worker takes longer than solving a board.
    pub fn answer_as_lines_arrive(mut self, context: &Context, output: &mut Output) -> Result<()> {
        let (solve, mut boards) = (self.judge.solver(context), TextList::default());
        while !self.has_ended {
            boards.clear();
            let read = self.read(&mut boards);
            // The boards before a bad line are answered, whether or not they arrived with it.
            output.write(&solve(&boards.to_slices())?)?;
            read?;
        }
        Ok(())
    }

    pub fn answer_in_parallel(mut self, context: &Context, output: &mut Output) -> Result<()> {
        let (runtime, solve) = (&context.runtime, self.judge.solver(context));
        let read = |batch: &mut Batch| {
            if self.has_ended {
                return Ok(None);
            }
            batch.boards.clear();
            self.read(&mut batch.boards)?;
            batch.input_bytes = self.chunk.len();
            if let Some(length) = self.source.expected_length() {
                runtime.emit(Event::Total(length));
            }
            Ok(Some(batch.input_bytes))
        };
        let answer = |Batch { boards, input_bytes, answers }: &mut Batch| {
            *answers = solve(&boards.to_slices())?;
            runtime.emit(Event::Advance { work: *input_bytes as u64, rows: boards.len() as u64 });
            Ok(())
        };
        runtime.emit(Event::Stage { name: "solving", work: 0, rows: 0 });
        pipeline::run(runtime, read, answer, |batch| output.write(&batch.answers))
    }

    /// Appends the boards of the next chunk, up to any error.
    fn read(&mut self, boards: &mut TextList) -> Result<()> {
        let read = self.source.next_chunk(Dialect::LINES, CHUNK_BYTES, u64::MAX, &mut self.chunk);
        let name = &self.source.name;
        read.map_err(|error| error.locate(name, self.lines_read))?;
        // Each line of POJ's is parsed into this board, which saves an allocation.
        let mut board = camelot::Board::lone_king(Size::STANDARD);
        for (_, line) in lines(self.chunk.bytes()) {
            self.lines_read += 1;
            let mut words = words(line, DOS_END_OF_FILE);
            // Their errors give only the cause.
            let parsed = match self.judge {
                Judge::Poj1178 => read_poj_line(line, &mut board, boards),
                Judge::Usaco => words.try_for_each(|word| self.usaco.read_word(word)),
                Judge::Hdu6171 => words.try_for_each(|word| self.hdu.read_word(word, boards)),
            };
            parsed.map_err(|error| error.at(format_args!("{name}, line {}", self.lines_read)))?;
        }
        self.has_ended = self.chunk.is_empty();
        let finished = match self.judge {
            Judge::Usaco if self.has_ended => self.usaco.finish(boards),
            Judge::Hdu6171 if self.has_ended => self.hdu.finish(),
            _ => Ok(()),
        };
        let line = self.lines_read;
        finished.map_err(|error| error.at(format_args!("{name} ends too soon, after line {line}")))
    }
}

fn invalid(cause: impl Display) -> Error {
    Error::input(cause.to_string())
}

fn expected(what: &str, found: &[u8]) -> Error {
    Error::input(format!("expected {what}, found \"{}\"", excerpt(found)))
}

fn number(word: &[u8], what: &str) -> Result<u32> {
    match leading_number(word) {
        Some((number, [])) if number < u32::MAX => Ok(number),
        _ => Err(expected(what, word)),
    }
}

fn read_poj_line(line: &[u8], board: &mut camelot::Board, boards: &mut TextList) -> Result<()> {
    if board.read(line, Size::STANDARD).is_ok() {
        boards.push(line);
        return Ok(());
    }
    // The line may be blank, or have spaces inside its squares.
    let joined = words(line, DOS_END_OF_FILE).collect::<Vec<_>>().concat();
    if !joined.is_empty() {
        board.read(&joined, Size::STANDARD).map_err(invalid)?;
        boards.push(&joined);
    }
    Ok(())
}

#[derive(Default)]
struct Usaco {
    rows: Option<u32>,
    size: Option<Size>,
    /// The letter of a square whose row number is still to come.
    column: Option<char>,
    /// In Muster's notation, the king's first.
    squares: Vec<String>,
}

impl Usaco {
    fn read_word(&mut self, word: &[u8]) -> Result<()> {
        match (self.rows, self.size) {
            (None, _) => self.rows = Some(number(word, "the number of rows")?),
            (Some(rows), None) => {
                let columns = number(word, "the number of columns")?;
                self.size = Some(format!("{rows}x{columns}").parse().map_err(invalid)?);
            }
            // The spaces between letters and numbers may be missing, as in `A1H8`.
            (_, Some(size)) => word
                .chunk_by(|left, right| left.is_ascii_digit() && right.is_ascii_digit())
                .try_for_each(|coordinate| self.read_coordinate(coordinate, size))?,
        }
        Ok(())
    }

    fn read_coordinate(&mut self, coordinate: &[u8], size: Size) -> Result<()> {
        match (self.column.take(), coordinate) {
            (None, &[letter]) if letter.is_ascii_alphabetic() => self.column = Some(letter.into()),
            (None, _) => return Err(expected("a column's letter", coordinate)),
            (Some(column), _) => {
                let square = format!("{column}{}", number(coordinate, "a row's number")?);
                camelot::Board::parse(square.as_bytes(), size).map_err(invalid)?;
                if self.squares.len() > MAX_KNIGHTS {
                    return Err(invalid(camelot::ParseError::TooManyKnights));
                }
                self.squares.push(square);
            }
        }
        Ok(())
    }

    /// Appends the board, which only the end of the input completes, or says what is missing.
    fn finish(&self, boards: &mut TextList) -> Result<()> {
        let size = self.size.ok_or_else(|| invalid("expected the numbers of rows and columns"))?;
        if self.column.is_some() {
            return Err(invalid("the last square has no row number"));
        } else if self.squares.is_empty() {
            return Err(invalid("expected the king's square, such as D 4"));
        }
        boards.push(format!("{size}:{}", self.squares.concat()).as_bytes());
        Ok(())
    }
}

#[derive(Default)]
struct Hdu {
    /// The count on the first line.
    cases: Option<u32>,
    cases_read: u32,
    /// The digits of the case that is being read.
    ships: Vec<u8>,
}

impl Hdu {
    fn read_word(&mut self, word: &[u8], boards: &mut TextList) -> Result<()> {
        let Some(cases) = self.cases else {
            self.cases = Some(number(word, "the number of cases")?);
            return Ok(());
        };
        if self.cases_read == cases {
            let cause = format!("found \"{}\" after the last of {cases} case(s)", excerpt(word));
            return Err(invalid(cause).with_cure("correct the count on the first line"));
        }
        let &[ship @ b'0'..=b'5'] = word else {
            return Err(expected("a number from 0 to 5", word));
        };
        self.ships.push(ship);
        if self.ships.len() == SHIPS {
            self.cases_read += 1;
            let board = admiral::Board::parse(&self.ships)
                .map_err(|error| invalid(format!("case {} has {error}", self.cases_read)))?;
            boards.push(&board.written());
            self.ships.clear();
        }
        Ok(())
    }

    /// Says what is missing at the end of the input.
    fn finish(&self) -> Result<()> {
        let cases = self.cases.ok_or_else(|| invalid("expected the number of cases"))?;
        if self.cases_read == cases {
            return Ok(());
        }
        let (case, found) = (self.cases_read + 1, self.ships.len());
        Err(invalid(format!("case {case} of {cases} has {found} of its {SHIPS} numbers")))
    }
}
