//! Programming contests: the formats of three online judges, folders of tests, and other people's
//! solvers.

#[cfg(feature = "cli")]
pub(crate) mod reader;
#[cfg(feature = "cli")]
pub(crate) mod solver;
#[cfg(feature = "files")]
pub(crate) mod test_set;
#[cfg(feature = "cli")]
pub(crate) mod validate;

use std::io::Write;

use itertools::Itertools;
use serde::Serialize;

use crate::context::Context;
use crate::platform::text::words;
use crate::puzzles::camelot::{self, Size, Square};
use crate::puzzles::{BoardOptions, MoveLimit, Outcome, PuzzleChoice, PuzzleName, Query, admiral};
use crate::runtime::Result;

/// The number of ships on an Admiral board, the flagship included.
const SHIPS: usize = 21;
const USACO_SQUARES_PER_LINE: usize = 16;

/// An online judge whose input and output formats Muster knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
// The names are those of the judges and their problems.
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
        if let [cases, ref ships @ ..] = words[..]
            && is_number(cases)
            && ships.len() == SHIPS
            && ships.iter().all(is_digit)
        {
            return Some(Self::Hdu6171);
        }
        let [rows, columns, [king_column], king_row, ..] = words[..] else { return None };
        let has_numbers = [rows, columns, king_row].into_iter().all(is_number);
        (has_numbers && king_column.is_ascii_alphabetic()).then_some(Self::Usaco)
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

    /// Valid `boards` as one input. USACO's input has room for only one.
    pub(crate) fn input(self, boards: &[&[u8]]) -> Vec<u8> {
        let mut input = Vec::new();
        if self == Self::Hdu6171 {
            let _ = writeln!(input, "{}", boards.len());
        }
        for &board in boards {
            match self {
                Self::Poj1178 => input.extend(board.iter().chain(b"\n")),
                Self::Usaco => write_usaco(board, &mut input),
                Self::Hdu6171 => write_triangle(board, &mut input),
            }
        }
        input
    }

    /// Muster as a contestant: a function from valid boards to the output that the judge expects.
    pub(crate) fn solver(self, context: &Context) -> impl Fn(&[&[u8]]) -> Result<Vec<u8>> {
        let choice = PuzzleChoice::Only(self.puzzle());
        let puzzle = context.puzzles(&BoardOptions::default()).get(choice);
        move |boards| {
            Ok(self.output(&puzzle.solve(boards, Query::moves(MoveLimit::Contest))?.outcomes))
        }
    }

    /// The lines that the judge expects for boards with these outcomes.
    pub(crate) fn output(self, outcomes: &[Option<Outcome>]) -> Vec<u8> {
        let no_answer = if self == Self::Hdu6171 { "too difficult" } else { "impossible" };
        let (mut output, mut digits) = (Vec::new(), itoa::Buffer::new());
        for outcome in outcomes {
            let moves = outcome.and_then(Outcome::moves);
            let answer = moves.map_or(no_answer, |moves| digits.format(moves));
            output.extend_from_slice(answer.as_bytes());
            output.push(b'\n');
        }
        output
    }
}

fn write_usaco(board: &[u8], out: &mut Vec<u8>) {
    let Ok(board) = camelot::Board::parse(board, Size::STANDARD) else { return };
    let spell =
        |square: &Square| format!("{} {}", char::from(b'A' + square.column), square.row + 1);
    let _ = writeln!(out, "{} {}", board.size().rows(), board.size().columns());
    let _ = writeln!(out, "{}", spell(&board.king()));
    for knights in board.knights().chunks(USACO_SQUARES_PER_LINE) {
        let _ = writeln!(out, "{}", knights.iter().map(spell).join(" "));
    }
}

/// One line for each row of ships, with spaces between them.
fn write_triangle(board: &[u8], out: &mut Vec<u8>) {
    let Ok(board) = admiral::Board::parse(board) else { return };
    for row in board.written().split(|&byte| byte == b'/') {
        out.extend(row.iter().flat_map(|&ship| [ship, b' ']));
        out.pop();
        out.push(b'\n');
    }
}
