//! Holds a test's input to the limits and the layout of its problem statement.
//!
//! Unlike the parsers, this is strict about white space, because some contestants' solvers are.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::path::Path;

use super::Judge;
use crate::platform::text::excerpt;
use crate::puzzles::{admiral, camelot};
use crate::runtime::{Error, Result};
use crate::storage::shown;

const MAX_COLUMNS: usize = 26;
const TRIANGLE_ROWS: usize = 6;
/// No valid input is nearly this long, so no more bytes need be read.
const MAX_VALID_LENGTH: u64 = 1 << 20;

/// The rule that the line which was read last breaks.
type Rule = String;

/// The first rule that an input breaks, with its place. `None` is standard input.
pub fn first_violation(judge: Judge, input: Option<&Path>) -> Result<Option<String>> {
    let name = input.map_or("standard input".into(), shown);
    // The bytes are taken as they are, since a judge does not decompress or decode them either.
    let mut bytes = Vec::new();
    let mut read = |file: &mut dyn Read| file.take(MAX_VALID_LENGTH).read_to_end(&mut bytes);
    let length = match input {
        Some(path) => File::open(path).and_then(|mut file| read(&mut file)),
        None => read(&mut io::stdin()),
    };
    length.map_err(|error| Error::io(format_args!("cannot read {name}"), error))?;
    Ok(validate(judge, &bytes).err().map(|(line, rule)| format!("{name}, line {line}: {rule}")))
}

/// Fails with the number of a line, from 1, and the rule that it breaks.
fn validate(judge: Judge, input: &[u8]) -> Result<(), (usize, Rule)> {
    let mut lines = Lines { rest: input, number: 0 };
    let checked = match judge {
        Judge::Poj1178 => validate_poj(&mut lines),
        Judge::Usaco => validate_usaco(&mut lines),
        Judge::Hdu6171 => validate_hdu(&mut lines),
    };
    checked.map_err(|rule| (lines.number, rule))
}

struct Lines<'a> {
    rest: &'a [u8],
    /// The number of the line that was read last.
    number: usize,
}

impl<'a> Lines<'a> {
    /// The words of the next line, which should hold `expected`.
    fn next(&mut self, expected: &str) -> Result<Vec<&'a str>, Rule> {
        self.number += 1;
        require(!self.rest.is_empty(), format!("expected {expected}, but the input ends"))?;
        let length = memchr::memchr(b'\n', self.rest);
        let line = &self.rest[..length.unwrap_or(self.rest.len())];
        require(!line.contains(&b'\r'), "lines must end with LF alone, not CR or CRLF")?;
        require(!line.is_empty(), format!("expected {expected}, found a blank line"))?;
        let is_plain = |text: &&str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let text = std::str::from_utf8(line).ok().filter(is_plain);
        let text = text.ok_or_else(|| found("only printable ASCII is allowed", line))?;
        let words: Vec<_> = text.split(' ').collect();
        require(!words.contains(&""), "a space must stand alone between two values")?;
        require(length.is_some(), "the last line must end with a line break")?;
        self.rest = &self.rest[line.len() + 1..];
        Ok(words)
    }

    /// Requires that nothing follows `last_item`.
    fn end(&mut self, last_item: &str) -> Result<(), Rule> {
        self.number += 1;
        require(self.rest.is_empty(), format!("the input must end after {last_item}"))
    }
}

fn require(holds: bool, rule: impl Into<Rule>) -> Result<(), Rule> {
    if holds { Ok(()) } else { Err(rule.into()) }
}

fn found(rule: &str, text: impl AsRef<[u8]>) -> Rule {
    format!("{rule}, found \"{}\"", excerpt(text.as_ref()))
}

/// A number without a sign or leading zeros.
fn number(word: &str, what: &str, range: RangeInclusive<usize>) -> Result<usize, Rule> {
    let is_allowed = |number: &usize| range.contains(number) && number.to_string() == word;
    let rule = format!("{what} must be from {} to {}", range.start(), range.end());
    word.parse().ok().filter(is_allowed).ok_or_else(|| found(&rule, word))
}

/// A column's letter and a row's number, on a board of this many rows and columns.
fn check_square(column: &str, row: &str, (rows, columns): (usize, usize)) -> Result<(), Rule> {
    let last = char::from(b'A' + (columns - 1) as u8);
    let rule = found(&format!("a column must be a capital letter from A to {last}"), column);
    require(column.parse().is_ok_and(|letter: char| ('A'..=last).contains(&letter)), rule)?;
    number(row, "a row", 1..=rows).map(drop)
}

/// One line of up to 64 distinct squares, with nothing between them.
fn validate_poj(lines: &mut Lines<'_>) -> Result<(), Rule> {
    let [board] = lines.next("a board such as D4A3A8")?[..] else {
        return Err("the board must have no spaces".into());
    };
    let mut squares = HashSet::new();
    for start in (0..board.len()).step_by(2) {
        let square = &board[start..board.len().min(start + 2)];
        check_square(&square[..1], &square[1..], (8, 8))?;
        let is_new = squares.insert(square);
        require(is_new, format!("the squares must be distinct, and {square} is repeated"))?;
    }
    lines.end("its one board")
}

/// The size, then lines of whole squares. A knight may share the king's square, but not another
/// knight's.
fn validate_usaco(lines: &mut Lines<'_>) -> Result<(), Rule> {
    let [rows, columns] = lines.next("the numbers of rows and columns")?[..] else {
        return Err("the first line must have two numbers: rows and columns".into());
    };
    let rows = number(rows, "the number of rows", 1..=Judge::USACO_MAX_ROWS)?;
    let columns = number(columns, "the number of columns", 1..=MAX_COLUMNS)?;

    let mut squares: Vec<String> = Vec::new();
    while squares.is_empty() || !lines.rest.is_empty() {
        for pair in lines.next("a square such as D 4")?.chunks(2) {
            let &[column, row] = pair else {
                return Err("a line must have whole pairs of a letter and a number".into());
            };
            check_square(column, row, (rows, columns))?;
            let square = format!("{column}{row}");
            let is_free = !squares.iter().skip(1).any(|knight| *knight == square);
            require(is_free, format!("no two knights may share a square, as on {column} {row}"))?;
            squares.push(square);
        }
    }
    let board = format!("{rows}x{columns}:{}", squares.concat()).parse();
    let moves = board.ok().and_then(|board| camelot::Solver::new().solve(&board).moves());
    require(moves.is_some(), "the board must be solvable, and these knights can never meet")
}

/// The number of cases, then a triangle of six lines for each.
fn validate_hdu(lines: &mut Lines<'_>) -> Result<(), Rule> {
    let [cases] = lines.next("the number of cases")?[..] else {
        return Err("the first line must have one number: the count of cases".into());
    };
    let most_cases = Judge::Hdu6171.boards_per_file() as usize;
    let cases = number(cases, "the number of cases", 1..=most_cases)?;
    for case in 1..=cases {
        let mut ships = String::new();
        for row in 1..=TRIANGLE_ROWS {
            let words = lines.next(&format!("row {row} of case {case}"))?;
            let rule = format!("row {row} must have {row} number(s), found {}", words.len());
            require(words.len() == row, rule)?;
            for word in words {
                number(word, "a ship", 0..=5)?;
                ships.push_str(word);
            }
        }
        ships.parse::<admiral::Board>().map_err(|error| format!("case {case} has {error}"))?;
    }
    lines.end(&format!("its {cases} case(s)"))
}

#[cfg(test)]
mod tests {
    use super::Judge::{Hdu6171, Poj1178, Usaco};
    use super::validate;

    const TRIANGLE: &str = "1\n2 0\n2 1 2\n3 3 3 3\n4 4 4 4 4\n5 5 5 5 5 5\n";

    #[test]
    fn inputs_at_the_limits_are_valid() {
        for (judge, input) in [
            (Poj1178, "D4A3A8H1H8\n".to_string()),
            (Poj1178, "H8\n".into()),
            (Usaco, "1 1\nA 1\n".into()),
            (Usaco, "30 26\nZ 30 A 1\nZ 30\n".into()),
            (Hdu6171, format!("10\n{}", TRIANGLE.repeat(10))),
        ] {
            assert_eq!(validate(judge, input.as_bytes()), Ok(()), "{input}");
        }
    }

    #[test]
    fn each_broken_rule_is_named_with_its_line() {
        let triangle = |old, new| format!("1\n{}", TRIANGLE.replace(old, new));
        for (judge, input, line, rule) in [
            (Poj1178, "", 1, "the input ends"),
            (Poj1178, "D4A3", 1, "end with a line break"),
            (Poj1178, "D4A3\r\n", 1, "CRLF"),
            (Poj1178, "\u{feff}D4\n", 1, "printable ASCII"),
            (Poj1178, "D4 A3\n", 1, "no spaces"),
            (Poj1178, "d4\n", 1, "capital letter from A to H"),
            (Poj1178, "D9\n", 1, "a row must be from 1 to 8"),
            (Poj1178, "D4A\n", 1, "a row must be"),
            (Poj1178, "D4A3D4\n", 1, "D4 is repeated"),
            (Poj1178, "D4\nA3\n", 2, "must end after its one board"),
            (Usaco, "8 8 D 4\n", 1, "two numbers"),
            (Usaco, "31 8\nD 4\n", 1, "from 1 to 30"),
            (Usaco, "8 27\nD 4\n", 1, "from 1 to 26"),
            (Usaco, "08 8\nD 4\n", 1, "found \"08\""),
            (Usaco, "8 8\n", 2, "the input ends"),
            (Usaco, "8 8\nD 4 \n", 2, "stand alone"),
            (Usaco, "8 8\nD 4\n\n", 3, "blank line"),
            (Usaco, "8 8\nD 4 A\n3\n", 2, "whole pairs"),
            (Usaco, "8 3\nD 4\n", 2, "from A to C"),
            (Usaco, "8 8\nD 4\nA 3\nA 3\n", 4, "no two knights"),
            (Usaco, "3 3\nA 1\nB 2 C 3\n", 3, "solvable"),
            (Hdu6171, "0\n", 1, "from 1 to 10"),
            (Hdu6171, &format!("11\n{}", TRIANGLE.repeat(11)), 1, "from 1 to 10"),
            (Hdu6171, &format!("2\n{TRIANGLE}"), 8, "row 1 of case 2"),
            (Hdu6171, &format!("1\n{TRIANGLE}\n"), 8, "must end after"),
            (Hdu6171, &triangle("2 0\n2", "2 0 2\n2"), 3, "must have 2 number(s)"),
            (Hdu6171, &triangle("2 0", "2 6"), 3, "from 0 to 5"),
            (Hdu6171, &triangle("2 0", "1 0"), 7, "three 1s"),
        ] {
            let violation = validate(judge, input.as_bytes()).unwrap_err();
            assert!(violation.0 == line && violation.1.contains(rule), "{input}: {violation:?}");
        }
    }
}
