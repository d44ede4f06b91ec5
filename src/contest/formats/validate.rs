//! Holds a test's input to the limits and the layout of its problem statement.
//!
//! Unlike the parsers, this is strict about white space, because some contestants' solvers are.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::Judge;
use crate::platform::text::excerpt;
use crate::{admiral, camelot};

const MAX_COLUMNS: usize = 26;
const TRIANGLE_ROWS: usize = 6;

/// The first rule that an input breaks.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Violation {
    /// Counted from 1.
    pub line: usize,
    pub rule: String,
}

type Result<T> = std::result::Result<T, Violation>;

impl Judge {
    /// No valid input is nearly this long, so [`Self::validate`] need not be given more bytes.
    pub(crate) const MAX_VALID_LENGTH: u64 = 1 << 20;

    pub(crate) fn validate(self, input: &[u8]) -> Result<()> {
        let mut lines = Lines { rest: input, number: 0 };
        match self {
            Self::Poj1178 => validate_poj(&mut lines),
            Self::Usaco => validate_usaco(&mut lines),
            Self::Hdu6171 => validate_hdu(&mut lines),
        }
    }
}

struct Lines<'a> {
    rest: &'a [u8],
    /// The number of the line that was read last.
    number: usize,
}

impl<'a> Lines<'a> {
    fn violation(&self, rule: impl Into<String>) -> Violation {
        Violation { line: self.number, rule: rule.into() }
    }

    fn require(&self, holds: bool, rule: impl Into<String>) -> Result<()> {
        if holds { Ok(()) } else { Err(self.violation(rule)) }
    }

    /// The words of the next line, which should hold `expected`.
    fn next(&mut self, expected: &str) -> Result<Vec<&'a str>> {
        self.number += 1;
        self.require(!self.rest.is_empty(), format!("expected {expected}, but the input ends"))?;
        let length = memchr::memchr(b'\n', self.rest);
        let line = &self.rest[..length.unwrap_or(self.rest.len())];
        self.require(!line.contains(&b'\r'), "lines must end with LF alone, not CR or CRLF")?;
        self.require(!line.is_empty(), format!("expected {expected}, found a blank line"))?;
        let is_plain = |text: &&str| text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let text = std::str::from_utf8(line).ok().filter(is_plain).ok_or_else(|| {
            self.violation(format!("only printable ASCII is allowed, found \"{}\"", excerpt(line)))
        })?;
        let words: Vec<_> = text.split(' ').collect();
        self.require(!words.contains(&""), "a space must stand alone between two values")?;
        self.require(length.is_some(), "the last line must end with a line break")?;
        self.rest = &self.rest[line.len() + 1..];
        Ok(words)
    }

    /// Requires that nothing follows `last_item`.
    fn end(&mut self, last_item: &str) -> Result<()> {
        self.number += 1;
        self.require(self.rest.is_empty(), format!("the input must end after {last_item}"))
    }

    /// A number without a sign or leading zeros.
    fn number(&self, word: &str, what: &str, range: RangeInclusive<usize>) -> Result<usize> {
        let is_allowed = |number: &usize| range.contains(number) && number.to_string() == word;
        word.parse().ok().filter(is_allowed).ok_or_else(|| {
            let (least, most, found) = (range.start(), range.end(), excerpt(word.as_bytes()));
            self.violation(format!("{what} must be from {least} to {most}, found \"{found}\""))
        })
    }

    /// The letter of one of the first `columns` columns.
    fn column(&self, word: &str, columns: usize) -> Result<()> {
        let last = b'A' + (columns - 1) as u8;
        let rule = format!(
            "a column must be a capital letter from A to {}, found \"{}\"",
            char::from(last),
            excerpt(word.as_bytes())
        );
        self.require(matches!(word.as_bytes(), [letter] if (b'A'..=last).contains(letter)), rule)
    }
}

/// One line of up to 64 distinct squares, with nothing between them.
fn validate_poj(lines: &mut Lines<'_>) -> Result<()> {
    let [board] = lines.next("a board such as D4A3A8")?[..] else {
        return Err(lines.violation("the board must have no spaces"));
    };
    let mut squares = HashSet::new();
    for start in (0..board.len()).step_by(2) {
        let square = &board[start..board.len().min(start + 2)];
        lines.column(&square[..1], 8)?;
        lines.number(&square[1..], "a row", 1..=8)?;
        let is_new = squares.insert(square);
        lines.require(is_new, format!("the squares must be distinct, and {square} is repeated"))?;
    }
    lines.end("its one board")
}

/// The size, then lines of whole squares. A knight may share the king's square, but not another
/// knight's.
fn validate_usaco(lines: &mut Lines<'_>) -> Result<()> {
    let [rows, columns] = lines.next("the numbers of rows and columns")?[..] else {
        return Err(lines.violation("the first line must have two numbers: rows and columns"));
    };
    let rows = lines.number(rows, "the number of rows", 1..=Judge::USACO_MAX_ROWS)?;
    let columns = lines.number(columns, "the number of columns", 1..=MAX_COLUMNS)?;

    let mut squares: Vec<String> = Vec::new();
    while squares.is_empty() || !lines.rest.is_empty() {
        for pair in lines.next("a square such as D 4")?.chunks(2) {
            let &[column, row] = pair else {
                return Err(
                    lines.violation("a line must have whole pairs of a letter and a number")
                );
            };
            lines.column(column, columns)?;
            lines.number(row, "a row", 1..=rows)?;
            let square = format!("{column}{row}");
            let is_free = !squares.iter().skip(1).any(|knight| *knight == square);
            lines.require(
                is_free,
                format!("no two knights may share a square, as on {column} {row}"),
            )?;
            squares.push(square);
        }
    }
    let board = format!("{rows}x{columns}:{}", squares.concat()).parse();
    let is_solvable =
        board.is_ok_and(|board| camelot::Solver::new().solve(&board).moves().is_some());
    lines.require(is_solvable, "the board must be solvable, and these knights can never meet")
}

/// The number of cases, then a triangle of six lines for each.
fn validate_hdu(lines: &mut Lines<'_>) -> Result<()> {
    let [cases] = lines.next("the number of cases")?[..] else {
        return Err(lines.violation("the first line must have one number: the count of cases"));
    };
    let most_cases = Judge::Hdu6171.boards_per_file() as usize;
    let cases = lines.number(cases, "the number of cases", 1..=most_cases)?;
    for case in 1..=cases {
        let mut ships = String::new();
        for row in 1..=TRIANGLE_ROWS {
            let words = lines.next(&format!("row {row} of case {case}"))?;
            let rule = format!("row {row} must have {row} number(s), found {}", words.len());
            lines.require(words.len() == row, rule)?;
            for word in words {
                lines.number(word, "a ship", 0..=5)?;
                ships.push_str(word);
            }
        }
        let board = ships.parse::<admiral::Board>();
        board.map_err(|error| lines.violation(format!("case {case} has {error}")))?;
    }
    lines.end(&format!("its {cases} case(s)"))
}

#[cfg(test)]
mod tests {
    use super::Judge::{Hdu6171, Poj1178, Usaco};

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
            assert_eq!(judge.validate(input.as_bytes()), Ok(()), "{input}");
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
            let violation = judge.validate(input.as_bytes()).unwrap_err();
            assert!(
                violation.line == line && violation.rule.contains(rule),
                "{input}: {violation:?}"
            );
        }
    }
}
