//! Columns with their names and types, and reading one column out of a chunk.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::Serialize;

use super::Rows;
use crate::ops::Cell;
use crate::platform::json;
use crate::platform::text::{decode, excerpt, trim};
use crate::puzzles::TextList;
use crate::runtime::{Error, Result};

/// A column of an input file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(untagged)]
pub enum ColumnSelector {
    /// By its name. This may be a dotted path into a nested value or into JSON as text, with
    /// numbers for list items: `choices.0.message.content`.
    #[strum(transparent)]
    Name(String),
    /// By its place, counting from 1.
    #[strum(transparent)]
    Number(usize),
}

impl FromStr for ColumnSelector {
    type Err = Error;

    /// Reads digits as a number, and anything else as a name.
    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(0) => Err(Error::options("columns count from 1")),
            Ok(number) => Ok(Self::Number(number)),
            Err(_) => Ok(Self::Name(text.into())),
        }
    }
}

/// The columns of an input.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    /// `None` if the input has no header.
    pub names: Option<Vec<Vec<u8>>>,
    pub width: usize,
    /// For a header of delimited text: its delimiter, and which of the names had quotes.
    pub header_quotes: Option<(u8, Vec<bool>)>,
    pub types: ColumnTypes,
    /// The keys of a mirrored result's folders, which would hide a column that was renamed to one.
    pub partition_keys: Vec<Vec<u8>>,
}

/// What is known of the types of an input's own columns.
#[derive(Clone, Default)]
pub(crate) enum ColumnTypes {
    #[default]
    Text,
    Json(Vec<JsonType>),
    #[cfg(feature = "parquet")]
    Parquet(std::sync::Arc<super::parquet::FileSchema>),
}

/// A name without spaces around it, or the `# ` that NumPy puts before a header.
pub(crate) fn bare_name(name: &[u8]) -> &[u8] {
    let name = trim(name);
    name.strip_prefix(b"# ").map_or(name, trim)
}

impl Columns {
    pub fn named(names: Vec<Vec<u8>>) -> Self {
        Self { width: names.len(), names: Some(names), ..Self::default() }
    }

    /// Adds a column. The others then need names too.
    pub fn push(&mut self, name: Vec<u8>) {
        let numbered =
            || (1..=self.width).map(|number| format!("column_{number}").into()).collect();
        self.names.get_or_insert_with(numbered).push(name);
        self.width += 1;
    }

    /// The columns whose names pass `test`.
    pub fn matching(&self, test: impl Fn(&[u8]) -> bool) -> Vec<usize> {
        self.names.iter().flatten().positions(|name| test(bare_name(name))).collect()
    }

    /// The columns called `name` in its own case, or else in any.
    pub fn called(&self, name: &str) -> Vec<usize> {
        let name = bare_name(name.as_bytes());
        let exact = self.matching(|other| decode(other).as_bytes() == name);
        let in_any_case = |other: &[u8]| other.eq_ignore_ascii_case(name);
        if exact.is_empty() { self.matching(in_any_case) } else { exact }
    }

    /// A column's name for a message, if it has one.
    pub fn name(&self, column: usize) -> Option<String> {
        Some(excerpt(bare_name(&self.names.as_ref()?[column]))).filter(|name| !name.is_empty())
    }

    /// A column for a message, as in `2 ("board")`.
    pub fn describe(&self, column: usize) -> String {
        let name = self.name(column).map(|name| format!(" (\"{name}\")"));
        format!("{}{}", column + 1, name.unwrap_or_default())
    }

    /// A column or a part of one as the user would name it.
    pub fn label(&self, column: &ColumnRef) -> String {
        let name = self.name(column.index).unwrap_or_else(|| (column.index + 1).to_string());
        column.path.iter().fold(name, |name, path| format!("{name}.{path}"))
    }

    pub fn find(&self, selector: &ColumnSelector) -> Result<ColumnRef> {
        let name = match selector {
            &ColumnSelector::Number(number) if (1..=self.width).contains(&number) => {
                return Ok(ColumnRef::whole(number - 1));
            }
            ColumnSelector::Number(number) => {
                let problem = format!("there is no column {number}, only {}", self.width);
                return Err(Error::input(problem).with_cure("columns count from 1"));
            }
            ColumnSelector::Name(name) => name,
        };
        let shown = excerpt(name.as_bytes());
        if self.names.is_none() {
            let problem = format!("there is no header with a column \"{shown}\"");
            return Err(Error::input(problem).with_cure("give the column's number"));
        }
        match self.called(name)[..] {
            [] => {}
            [only] => return Ok(ColumnRef::whole(only)),
            [first, second, ..] => {
                let both = format!("columns {} and {}", self.describe(first), second + 1);
                let error = Error::input(format!("{both} have one name"));
                return Err(error.with_cure("give the number"));
            }
        }
        // The column with the longest name that starts the dotted path.
        for (dot, _) in name.rmatch_indices('.') {
            if let Some(&index) = self.called(&name[..dot]).first() {
                return Ok(ColumnRef { index, path: Some(name[dot + 1..].into()) });
            }
        }
        let names = self.names.iter().flatten().take(12).map(|name| excerpt(trim(name))).join(", ");
        Err(Error::input(format!("there is no column \"{shown}\"; the columns are {names}")))
    }
}

/// A column of one input, or a part of each of its nested values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ColumnRef {
    pub index: usize,
    pub path: Option<String>,
}

impl fmt::Display for ColumnRef {
    /// The column's number from 1, and any path.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.index + 1)?;
        self.path.iter().try_for_each(|path| write!(f, ".{path}"))
    }
}

impl ColumnRef {
    pub fn whole(index: usize) -> Self {
        Self { index, path: None }
    }

    /// The part of `cell` that this refers to, if it is there.
    pub fn within<'a>(&self, cell: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        match &self.path {
            Some(_) => json::cell(self.json_within(cell)?),
            None => Some(cell.into()),
        }
    }

    /// The same as it is written, where `cell` is JSON.
    pub fn json_within<'a>(&self, cell: &'a [u8]) -> Option<&'a [u8]> {
        self.path.as_ref().map_or(Some(cell), |path| json::descend(cell, path.as_bytes()))
    }

    /// The values that this one is a part of, from the nearest.
    pub fn parents(&self) -> Vec<Self> {
        let Some(path) = &self.path else { return Vec::new() };
        let paths = path.rmatch_indices('.').map(|(dot, _)| Some(path[..dot].into()));
        paths.chain([None]).map(|path| Self { index: self.index, path }).collect()
    }

    pub fn select<'a>(&self, rows: &'a Rows) -> Selection<'a> {
        if self.path.is_none() {
            return Selection::Column(rows, self.index);
        }
        let (mut texts, mut is_present) = (TextList::default(), Vec::new());
        for row in 0..rows.len() {
            let part = self.within(rows.text(row, self.index));
            texts.push(part.as_deref().unwrap_or_default());
            is_present.push(part.is_some());
        }
        Selection::Parts { texts, is_present }
    }
}

/// The cells of a [`ColumnRef`] in one chunk.
pub(crate) enum Selection<'a> {
    Column(&'a Rows, usize),
    Parts { texts: TextList, is_present: Vec<bool> },
}

impl Selection<'_> {
    /// Each row's text, which is empty if it is null or missing.
    pub fn texts(&self) -> Vec<&[u8]> {
        match self {
            Self::Column(rows, column) => rows.texts(*column),
            Self::Parts { texts, .. } => texts.to_slices(),
        }
    }

    pub fn cells(&self) -> Vec<Cell<'_>> {
        match self {
            Self::Column(rows, column) => rows.column_cells(*column),
            Self::Parts { texts, is_present } => {
                texts.iter().zip(is_present).map(|(text, flag)| flag.then_some(text)).collect()
            }
        }
    }
}

/// What a name is compared by. Many readers of tables ignore case.
pub fn folded(name: &[u8]) -> String {
    decode(bare_name(name)).to_lowercase()
}

/// The column names in use, each with the last suffix that was tried on it.
pub struct UsedNames(HashMap<String, usize>);

impl UsedNames {
    pub fn new(names: impl Iterator<Item = impl AsRef<[u8]>>) -> Self {
        Self(names.map(|name| (folded(name.as_ref()), 1)).collect())
    }

    /// Takes `name`, or else the first of `name_2`, `name_3` and so on that is free.
    pub fn claim(&mut self, name: &str) -> String {
        let mut candidate = name.to_string();
        while self.0.contains_key(&folded(candidate.as_bytes())) {
            let suffix = self.0.entry(folded(name.as_bytes())).or_insert(1);
            *suffix += 1;
            candidate = format!("{name}_{suffix}");
        }
        self.0.insert(folded(candidate.as_bytes()), 1);
        candidate
    }

    /// The new name of an input's column that is in the way of one of Muster's.
    pub fn claim_for_displaced(&mut self, name: &[u8]) -> String {
        self.claim(&format!("input_{}", decode(bare_name(name))))
    }
}

/// The type that holds all the values of a JSON key so far without changing any, for an output
/// that has types. The default is that of no values at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum JsonType {
    #[default]
    Null,
    Boolean,
    /// Integers that a double holds too.
    Integer,
    /// 64-bit integers, some of which a double would round.
    LongInteger,
    Float,
    Text,
}

impl JsonType {
    /// The type of one value, given as it is written: a string has its quotes.
    pub fn of(value: &[u8]) -> Self {
        match value {
            b"null" => Self::Null,
            b"true" | b"false" => Self::Boolean,
            b"NaN" | b"Infinity" | b"-Infinity" | b"-0" => Self::Float,
            [b'0'..=b'9' | b'-', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => {
                if value.len() <= f64::DIGITS as usize {
                    return Self::Integer;
                }
                match decode(value).parse::<i64>() {
                    Ok(integer) if integer as f64 as i128 == integer.into() => Self::Integer,
                    Ok(_) => Self::LongInteger,
                    Err(_) => Self::Text,
                }
            }
            [b'0'..=b'9' | b'-', ..] if fits_double(value) => Self::Float,
            _ => Self::Text,
        }
    }

    /// The type of the values of both.
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Null, only) | (only, Self::Null) => only,
            (Self::Integer, wider @ (Self::LongInteger | Self::Float))
            | (wider @ (Self::LongInteger | Self::Float), Self::Integer) => wider,
            _ => Self::Text,
        }
    }
}

/// Whether the nearest double has all the digits of a number.
fn fits_double(number: &[u8]) -> bool {
    let has_exponent = number.iter().any(|byte| matches!(byte, b'e' | b'E'));
    if number.len() <= f64::DIGITS as usize && !has_exponent {
        return true;
    }
    let number = decode(number);
    let Ok(value) = number.parse::<f64>() else { return false };
    let digits = significant_digits(&number);
    // Most writers give the shortest digits that read back. C's `%.17g` gives more.
    let rounded = || format!("{value:.*e}", digits.len().saturating_sub(1).min(40));
    value.is_finite()
        && (significant_digits(&format!("{value:e}")) == digits
            || significant_digits(&rounded()) == digits)
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_typed_only_if_no_value_would_change() {
        use JsonType::*;
        for (values, expected) in [
            ("null", Null),
            ("true null false", Boolean),
            ("1 -20 9007199254740992", Integer),
            ("1 9007199254740993 -9223372036854775808", LongInteger),
            ("1 0.50 1E5 1e-07 -0 NaN -Infinity 5e-324 0e9", Float),
            ("0.30000000000000004 0.10000000000000001", Float),
            ("0.5 9007199254740993", Text),
            ("9223372036854775808", Text),
            ("0.1234567890123456789", Text),
            ("1e400", Text),
            ("1e-400", Text),
            ("1 true", Text),
            ("1 \"1\"", Text),
            ("[1]", Text),
        ] {
            let types = values.split(' ').map(|value| JsonType::of(value.as_bytes()));
            assert_eq!(types.fold(Null, JsonType::join), expected, "{values}");
        }
    }
}
