//! Turns a judge's input into valid boards in Muster's notation, a line at a time.
//!
//! Like a contest solution, it accepts any white space between the values.

use std::fmt::Display;

use super::{Judge, SHIPS};
use crate::admiral;
use crate::camelot::{self, MAX_KNIGHTS, Size};
use crate::platform::text::{excerpt, leading_number, words};
use crate::puzzles::interface::TextList;
use crate::runtime::{Error, Result};

/// The end-of-file mark of DOS, which old test files still carry. It counts as white space.
const DOS_END_OF_FILE: &[u8] = b"\x1A";

/// Its errors give the cause; the caller adds the file and the line.
pub(crate) trait Parser: Send {
    /// Appends the boards that this line completes.
    fn read_line(&mut self, line: &[u8], boards: &mut TextList) -> Result<()>;

    /// Appends the board that the end of the input completes, or says what is missing.
    fn finish(&mut self, boards: &mut TextList) -> Result<()>;
}

impl Judge {
    pub(crate) fn parser(self) -> Box<dyn Parser> {
        match self {
            Self::Poj1178 => Box::new(Poj { scratch: camelot::Board::lone_king(Size::STANDARD) }),
            Self::Usaco => Box::<Usaco>::default(),
            Self::Hdu6171 => Box::<Hdu>::default(),
        }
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

struct Poj {
    /// Each line is parsed into this board, which saves an allocation.
    scratch: camelot::Board,
}

impl Parser for Poj {
    fn read_line(&mut self, line: &[u8], boards: &mut TextList) -> Result<()> {
        if self.scratch.read(line, Size::STANDARD).is_ok() {
            boards.push(line);
            return Ok(());
        }
        // The line may be blank, or have spaces inside its squares.
        let joined = words(line, DOS_END_OF_FILE).collect::<Vec<_>>().concat();
        if !joined.is_empty() {
            self.scratch.read(&joined, Size::STANDARD).map_err(invalid)?;
            boards.push(&joined);
        }
        Ok(())
    }

    fn finish(&mut self, _boards: &mut TextList) -> Result<()> {
        Ok(())
    }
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
}

impl Parser for Usaco {
    fn read_line(&mut self, line: &[u8], _boards: &mut TextList) -> Result<()> {
        words(line, DOS_END_OF_FILE).try_for_each(|word| self.read_word(word))
    }

    fn finish(&mut self, boards: &mut TextList) -> Result<()> {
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
}

impl Parser for Hdu {
    fn read_line(&mut self, line: &[u8], boards: &mut TextList) -> Result<()> {
        words(line, DOS_END_OF_FILE).try_for_each(|word| self.read_word(word, boards))
    }

    fn finish(&mut self, _boards: &mut TextList) -> Result<()> {
        let cases = self.cases.ok_or_else(|| invalid("expected the number of cases"))?;
        if self.cases_read == cases {
            return Ok(());
        }
        let (case, found) = (self.cases_read + 1, self.ships.len());
        Err(invalid(format!("case {case} of {cases} has {found} of its {SHIPS} numbers")))
    }
}
