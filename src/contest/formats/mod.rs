//! The formats of three online judges: their inputs, and their answers.

#[cfg(feature = "cli")]
pub(crate) mod parser;
#[cfg(feature = "cli")]
mod validate;

use std::io::Write;

use serde::Serialize;

use crate::camelot::{self, Size, Square};
use crate::platform::text::words;
use crate::puzzles::PuzzleName;
use crate::puzzles::interface::{BulkPuzzle, MoveLimit, Query};
use crate::runtime::Result;
use crate::{Outcome, admiral};

/// The number of ships on an Admiral board, the flagship included.
const SHIPS: usize = 21;
const USACO_SQUARES_PER_LINE: usize = 16;

/// An online judge whose input and output formats Muster knows.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Judge {
    /// Camelot on 8x8 boards, one to a line.
    Poj1178,
    /// Camelot on one board of any size.
    Usaco,
    /// Admiral within 20 moves.
    Hdu6171,
}

impl Judge {
    /// How many bytes [`Self::recognise`] should be given, if the input has that many.
    pub(crate) const HEAD_LENGTH: usize = 256;
    /// The most rows that a board may have in USACO's statement.
    pub(crate) const USACO_MAX_ROWS: usize = 30;

    /// The judge whose input starts with `head`. POJ's input is an ordinary list of boards, so it
    /// is never recognised.
    pub(crate) fn recognise(head: &[u8]) -> Option<Self> {
        let words: Vec<_> = words(head, b"").take(1 + SHIPS).collect();
        let is_number = |word: &[u8]| word.iter().all(u8::is_ascii_digit);
        let is_digit = |word: &&[u8]| word.len() == 1 && is_number(word);
        match words[..] {
            [cases, ref ships @ ..]
                if is_number(cases) && ships.len() == SHIPS && ships.iter().all(is_digit) =>
            {
                Some(Self::Hdu6171)
            }
            [rows, columns, [king_column], king_row, ..]
                if king_column.is_ascii_alphabetic()
                    && [rows, columns, king_row].into_iter().all(is_number) =>
            {
                Some(Self::Usaco)
            }
            _ => None,
        }
    }

    pub(crate) fn puzzle(self) -> PuzzleName {
        match self {
            Self::Poj1178 | Self::Usaco => PuzzleName::Camelot,
            Self::Hdu6171 => PuzzleName::Admiral,
        }
    }

    /// The most boards that the statement allows in one file.
    pub(crate) fn boards_per_file(self) -> u64 {
        match self {
            Self::Poj1178 | Self::Usaco => 1,
            Self::Hdu6171 => 10,
        }
    }

    /// Appends valid `boards` as one input. USACO's input has room for only one.
    pub(crate) fn write_input<'a>(
        self,
        boards: impl ExactSizeIterator<Item = &'a [u8]>,
        out: &mut Vec<u8>,
    ) {
        match self {
            Self::Poj1178 => boards.for_each(|board| out.extend(board.iter().chain(b"\n"))),
            Self::Usaco => boards
                .flat_map(|text| camelot::Board::parse(text, Size::STANDARD))
                .for_each(|board| write_usaco(&board, out)),
            Self::Hdu6171 => {
                let _ = writeln!(out, "{}", boards.len());
                boards.flat_map(admiral::Board::parse).for_each(|board| write_triangle(board, out));
            }
        }
    }

    /// Solves `boards` with this judge's puzzle, and appends the output that the judge expects.
    pub(crate) fn answer(
        self,
        puzzle: &dyn BulkPuzzle,
        boards: &[&[u8]],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let answers = puzzle.solve(boards, Query::moves(MoveLimit::Contest))?;
        answers.outcomes.into_iter().for_each(|outcome| self.write_answer(outcome, out));
        Ok(())
    }

    /// Appends the line that the judge expects for a board.
    pub(crate) fn write_answer(self, outcome: Option<Outcome>, out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        let answer = match (outcome.and_then(Outcome::moves), self) {
            (Some(moves), _) => digits.format(moves),
            (None, Self::Hdu6171) => "too difficult",
            (None, Self::Poj1178 | Self::Usaco) => "impossible",
        };
        out.extend_from_slice(answer.as_bytes());
        out.push(b'\n');
    }
}

fn write_usaco(board: &camelot::Board, out: &mut Vec<u8>) {
    let spell =
        |square: &Square| format!("{} {}", char::from(b'A' + square.column), square.row + 1);
    let _ = writeln!(out, "{} {}", board.size().rows(), board.size().columns());
    let _ = writeln!(out, "{}", spell(&board.king()));
    for knights in board.knights().chunks(USACO_SQUARES_PER_LINE) {
        let _ = writeln!(out, "{}", knights.iter().map(spell).collect::<Vec<_>>().join(" "));
    }
}

/// One line for each row of ships, with spaces between them.
fn write_triangle(board: admiral::Board, out: &mut Vec<u8>) {
    for row in board.written().split(|&byte| byte == b'/') {
        out.extend(row.iter().flat_map(|&ship| [ship, b' ']));
        out.pop();
        out.push(b'\n');
    }
}
