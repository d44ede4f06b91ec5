//! Reads a judge's input as valid boards in Muster's notation, a chunk at a time.

use anyhow::{Result, anyhow, bail};

use super::Judge;
use crate::admiral;
use crate::batch::{Chunker, InputError, Source, lines};
use crate::camelot::{self, MAX_KNIGHTS, Size};
use crate::platform::text::{excerpt, leading_number, words};
use crate::puzzle::TextList;

/// The end-of-file mark of DOS, which old test files still carry.
const IGNORED: &[u8] = b"\x1A";

pub struct Reader<'a> {
    chunker: Chunker<'a>,
    chunk: Vec<u8>,
    line: u64,
    state: State,
}

enum State {
    Poj(camelot::Board),
    /// The size as far as it is read, then the squares, the last of which may lack its number.
    Usaco {
        size: Vec<u32>,
        squares: Vec<u8>,
        pieces: usize,
    },
    /// The count of cases, once read; how many are done; and the next one's ships.
    Hdu {
        cases: Option<u32>,
        done: u32,
        ships: Vec<u8>,
    },
    Finished,
}

impl<'a> Reader<'a> {
    pub fn new(judge: Judge, source: &'a mut Source) -> Self {
        let state = match judge {
            Judge::Poj1178 => State::Poj(camelot::Board::lone_king(Size::STANDARD)),
            Judge::Usaco => State::Usaco { size: Vec::new(), squares: Vec::new(), pieces: 0 },
            Judge::Hdu6171 => State::Hdu { cases: None, done: 0, ships: Vec::new() },
        };
        Self { chunker: Chunker::of_lines(source), chunk: Vec::new(), line: 0, state }
    }

    pub fn source(&self) -> &Source {
        self.chunker.source
    }

    /// Appends the next boards. It returns false once there are no more.
    pub fn read(&mut self, boards: &mut TextList) -> Result<bool> {
        let name = self.chunker.source.name.clone();
        if matches!(self.state, State::Finished) {
            return Ok(false);
        }
        self.chunker
            .next(&mut self.chunk)
            .map_err(|error| InputError::locate(error.into(), &name, self.line))?;
        for (_, line) in lines(&self.chunk) {
            self.line += 1;
            self.state
                .take_line(line, boards)
                .map_err(|error| anyhow!("{name}, line {}: {error}", self.line))?;
        }
        if self.chunk.is_empty() {
            let state = std::mem::replace(&mut self.state, State::Finished);
            state.finish(boards).map_err(|error| {
                anyhow!("{name} ends too soon, after line {}: {error}", self.line)
            })?;
        }
        Ok(true)
    }
}

fn number(word: &[u8], expected: &str) -> Result<u32> {
    match leading_number(word) {
        Some((number, [])) if number < u32::MAX => Ok(number),
        _ => bail!("expected {expected}, found \"{}\"", excerpt(word)),
    }
}

impl State {
    fn take_line(&mut self, line: &[u8], boards: &mut TextList) -> Result<()> {
        let Self::Poj(board) = self else {
            return words(line, IGNORED).try_for_each(|word| self.take_word(word, boards));
        };
        if board.read(line, Size::STANDARD).is_ok() {
            boards.push_with(|out| out.extend_from_slice(line));
        } else if let joined @ [_, ..] = &words(line, IGNORED).collect::<Vec<_>>().concat()[..] {
            board.read(joined, Size::STANDARD)?;
            boards.push_with(|out| out.extend_from_slice(joined));
        }
        Ok(())
    }

    fn take_word(&mut self, word: &[u8], boards: &mut TextList) -> Result<()> {
        match self {
            Self::Usaco { size, .. } if size.len() < 2 => {
                size.push(number(
                    word,
                    ["the number of rows", "the number of columns"][size.len()],
                )?);
                if let [rows, columns] = size[..] {
                    format!("{rows}x{columns}").parse::<Size>()?;
                }
            }
            Self::Usaco { size, squares, pieces } => {
                for part in word.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
                    match (squares.last().copied().filter(u8::is_ascii_alphabetic), part) {
                        (None, [letter]) if letter.is_ascii_alphabetic() => squares.push(*letter),
                        (None, _) => {
                            bail!("expected a column's letter, found \"{}\"", excerpt(part))
                        }
                        (Some(letter), _) => {
                            let row = number(part, "a row's number")?;
                            format!("{}x{}:{}{row}", size[0], size[1], char::from(letter))
                                .parse::<camelot::Board>()?;
                            squares.extend(row.to_string().bytes());
                            *pieces += 1;
                            anyhow::ensure!(
                                *pieces <= MAX_KNIGHTS + 1,
                                camelot::ParseError::TooManyKnights
                            );
                        }
                    }
                }
            }
            Self::Hdu { cases: cases @ None, .. } => {
                *cases = Some(number(word, "the number of cases")?)
            }
            Self::Hdu { cases: Some(cases), done, .. } if done == cases => {
                bail!(
                    "found \"{}\" after the last of {cases} case(s); correct the count on the first line",
                    excerpt(word)
                )
            }
            Self::Hdu { done, ships, .. } => {
                let &[ship @ b'0'..=b'5'] = word else {
                    bail!("expected a number from 0 to 5, found \"{}\"", excerpt(word))
                };
                ships.push(ship);
                if ships.len() == 21 {
                    *done += 1;
                    let board = admiral::Board::parse(ships)
                        .map_err(|error| anyhow!("case {done} has {error}"))?;
                    boards.push_with(|out| out.extend_from_slice(&board.written()));
                    ships.clear();
                }
            }
            Self::Poj(_) | Self::Finished => {}
        }
        Ok(())
    }

    fn finish(self, boards: &mut TextList) -> Result<()> {
        match self {
            Self::Usaco { size, .. } if size.len() < 2 => {
                bail!("expected the numbers of rows and columns")
            }
            Self::Usaco { squares, .. } if squares.last().is_some_and(u8::is_ascii_alphabetic) => {
                bail!("the last square has no row number")
            }
            Self::Usaco { pieces: 0, .. } => bail!("expected the king's square, such as D 4"),
            Self::Usaco { size, squares, .. } => boards.push_with(|out| {
                out.extend(format!("{}x{}:", size[0], size[1]).bytes().chain(squares))
            }),
            Self::Hdu { cases: None, .. } => bail!("expected the number of cases"),
            Self::Hdu { cases: Some(cases), done, ships } if done < cases => {
                bail!("case {} of {cases} has {} of its 21 numbers", done + 1, ships.len())
            }
            Self::Hdu { .. } | Self::Poj(_) | Self::Finished => {}
        }
        Ok(())
    }
}
