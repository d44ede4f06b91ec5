//! The formats of three online judges: their inputs, and their answers.

mod reader;

use std::fmt;
use std::io::Write;

use clap::ValueEnum;

pub use reader::Reader;

use crate::Outcome;
use crate::admiral;
use crate::camelot::{self, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Judge {
    /// Camelot on 8x8 boards, one to a line
    Poj1178,
    /// Camelot on one board of any size
    Usaco,
    /// Admiral within 20 moves
    Hdu6171,
}

impl Judge {
    /// The judge whose input starts like this, of the two that could not pass for a list of boards.
    pub fn recognise(head: &[u8]) -> Option<Self> {
        let words: Vec<_> = crate::platform::text::words(head, b"").take(22).collect();
        let is_number = |word: &&[u8]| word.iter().all(u8::is_ascii_digit);
        match &words[..] {
            [_, ships @ ..]
                if words.len() == 22
                    && words.iter().all(is_number)
                    && ships.iter().all(|ship| ship.len() == 1) =>
            {
                Some(Self::Hdu6171)
            }
            [rows, columns, [b'A'..=b'Z' | b'a'..=b'z'], row, ..]
                if [*rows, *columns, *row].iter().all(is_number) =>
            {
                Some(Self::Usaco)
            }
            _ => None,
        }
    }

    /// The most boards that the statement allows in one file.
    pub fn boards_per_file(self) -> u64 {
        if self == Self::Hdu6171 { 10 } else { 1 }
    }

    /// Writes valid `boards` as one input. USACO's has room for one.
    pub fn write_input<'a>(
        self,
        boards: impl ExactSizeIterator<Item = &'a [u8]>,
        out: &mut Vec<u8>,
    ) {
        if self == Self::Hdu6171 {
            let _ = writeln!(out, "{}", boards.len());
        }
        for text in boards {
            match self {
                Self::Poj1178 => out.extend(text.iter().chain(b"\n")),
                Self::Usaco => camelot::Board::parse(text, Size::STANDARD)
                    .iter()
                    .for_each(|board| write_usaco(board, out)),
                Self::Hdu6171 => {
                    admiral::Board::parse(text).iter().for_each(|board| write_triangle(board, out))
                }
            }
        }
    }

    pub fn write_answer(self, outcome: Option<Outcome>, out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        let unsolved = if self == Self::Hdu6171 { "too difficult" } else { "impossible" };
        out.extend_from_slice(
            outcome
                .and_then(Outcome::moves)
                .map_or(unsolved, |moves| digits.format(moves))
                .as_bytes(),
        );
        out.push(b'\n');
    }
}

fn write_usaco(board: &camelot::Board, out: &mut Vec<u8>) {
    let _ = writeln!(out, "{} {}", board.size().rows(), board.size().columns());
    for line in [&[board.king()][..]].into_iter().chain(board.knights().chunks(16)) {
        let pairs: Vec<_> = line
            .iter()
            .map(|square| format!("{} {}", char::from(b'A' + square.column), square.row + 1))
            .collect();
        let _ = writeln!(out, "{}", pairs.join(" "));
    }
}

fn write_triangle(board: &admiral::Board, out: &mut Vec<u8>) {
    for row in board.written().split(|&byte| byte == b'/') {
        out.extend(
            row.iter().flat_map(|&ship| [ship, b' ']).take(2 * row.len() - 1).chain([b'\n']),
        );
    }
}

impl fmt::Display for Judge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["poj1178", "usaco", "hdu6171"][*self as usize])
    }
}
