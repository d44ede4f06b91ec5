//! Finds the board column, and the columns that the user names.

use std::str::FromStr;

use anyhow::{Result, bail};

use super::Overrides;
use super::sample::Record;
use crate::batch::tally::is_status;
use crate::platform::text::{excerpt, trim};
use crate::puzzle::Likeness;

/// A column as the user names it.
#[derive(Clone, Debug)]
pub enum Column {
    Name(String),
    /// From 1.
    Number(usize),
}

/// The first records have nothing like a board.
#[derive(Debug, thiserror::Error)]
pub enum NoBoards {
    #[error(
        "no column holds boards, and none is named board; name one with --column, or the delimiter with --delimiter"
    )]
    InAnyColumn,
    #[error(
        "line 1 starts like JSON, but no line is a valid object with keys; `jq -c .` writes one object a line"
    )]
    NotJson,
}

/// The columns in which at least half of the texts are boards or, failing that, any is.
pub fn columns_with_boards(rows: &[Record], width: usize) -> Vec<usize> {
    let mut counts = vec![(0, 0); width];
    for row in rows {
        for (cell, (boards, texts)) in row.cells.iter().zip(&mut counts) {
            *boards += usize::from(cell.likeness > Likeness::None);
            *texts += usize::from(!trim(&cell.text).is_empty());
        }
    }
    let holding = |share: usize| {
        (0..width)
            .filter(|&column| {
                counts[column].0 > 0 && 2 * counts[column].0 >= share * counts[column].1
            })
            .collect()
    };
    Some(holding(1)).filter(|columns: &Vec<_>| !columns.is_empty()).unwrap_or_else(|| holding(0))
}

pub fn board_column(
    overrides: &Overrides,
    names: Option<&[Vec<u8>]>,
    rows: &[Record],
    width: usize,
) -> Result<usize> {
    if names.is_none() && rows.is_empty() {
        return Ok(0);
    }
    if let Some(column) = &overrides.column {
        return column.find(names, width);
    }
    let mut candidates =
        matching(names.unwrap_or_default(), |name| name.eq_ignore_ascii_case(b"board"));
    if candidates.is_empty() {
        candidates = columns_with_boards(rows, width);
    }
    if candidates.len() > 1 {
        // What `--canonical` has added is not the board. Without a header, it follows the statuses.
        let own = matching(names.unwrap_or_default(), |name| {
            name == b"canonical" || name == b"canonical_2"
        });
        let cells = |column: usize| {
            rows.iter().map(move |row| row.cells.get(column).map_or(&[][..], |cell| &cell.text))
        };
        let status = (candidates[0] + 1..width)
            .find(|&column| names.is_none() && cells(column).all(is_status));
        candidates
            .retain(|column| !own.contains(column) && status.is_none_or(|status| *column < status));
    }
    match candidates[..] {
        [only] => Ok(only),
        [] if width == 1 || rows.is_empty() => Ok(0),
        [] => bail!(NoBoards::InAnyColumn),
        [first, second, ..] => {
            let [one, other] = [first, second].map(|column| describe(column, names));
            bail!(
                "columns {one} and {other} could both be the board; choose with --column {} or --column {}, or put quotes around a board that holds the delimiter",
                first + 1,
                second + 1
            )
        }
    }
}

fn matching(names: &[Vec<u8>], matches: impl Fn(&[u8]) -> bool) -> Vec<usize> {
    (0..names.len()).filter(|&column| matches(trim(&names[column]))).collect()
}

fn describe(column: usize, names: Option<&[Vec<u8>]>) -> String {
    let name =
        names.map_or(String::new(), |names| format!(" (\"{}\")", excerpt(trim(&names[column]))));
    format!("{}{name}", column + 1)
}

impl Column {
    /// Its place among `names`, if it has any: in its own case, or else in any.
    pub fn matches(name: &str, names: Option<&[Vec<u8>]>) -> Vec<usize> {
        let (names, name) = (names.unwrap_or_default(), trim(name.as_bytes()));
        let exact =
            matching(names, |other| crate::platform::text::decode(other).as_bytes() == name);
        if exact.is_empty() {
            matching(names, |other| other.eq_ignore_ascii_case(name))
        } else {
            exact
        }
    }

    pub fn find(&self, names: Option<&[Vec<u8>]>, width: usize) -> Result<usize> {
        match (self, names) {
            (&Self::Number(number), _) if number <= width => Ok(number - 1),
            (Self::Number(number), _) => {
                bail!("there is no column {number}, only {width}; columns count from 1")
            }
            (Self::Name(name), None) => bail!(
                "there is no header with a column \"{}\"; give the column's number",
                excerpt(name.as_bytes())
            ),
            (Self::Name(name), Some(all)) => match Self::matches(name, names)[..] {
                [only] => Ok(only),
                [] => {
                    let known: Vec<_> =
                        all.iter().take(12).map(|name| excerpt(trim(name))).collect();
                    bail!(
                        "there is no column \"{}\"; the columns are {}",
                        excerpt(name.as_bytes()),
                        known.join(", ")
                    )
                }
                [first, second, ..] => bail!(
                    "columns {} and {} have one name; give the number",
                    describe(first, names),
                    second + 1
                ),
            },
        }
    }
}

impl FromStr for Column {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(0) => Err("columns count from 1"),
            Ok(number) => Ok(Self::Number(number)),
            Err(_) => Ok(Self::Name(text.into())),
        }
    }
}
