//! The options that say how to read input files.

use serde::Serialize;

use super::{ColumnSelector, Compression, Format};
use crate::runtime::options::{choice_types, option_type, options};
use crate::runtime::{Error, Result};

options! {
    /// How to read input files. What is not set is detected.
    #[derive(Clone, Debug)]
    pub struct ReadOptions {
        /// The column with each row's size, for Camelot boards that give none [default: `size`, or `rows` and `columns`]
        #[flag(value_name = "NAME|N", help_heading = "Boards")]
        pub size_column: Option<ColumnSelector>,
        /// The board column: a name, a number from 1, or a path such as doc.board [default: `board`, else the only one with boards]
        #[flag(value_name = "NAME|N", help_heading = "Input",
            brief = "The column of boards, if it is not found")]
        pub column: Option<ColumnSelector>,
        /// For `verify`: the column of claimed moves, instead of `solution`. If this or
        /// `moves_column` is set, only the columns that they name are judged.
        #[arg(skip)]
        pub solution_column: Option<ColumnSelector>,
        /// For `verify`: the column of claimed counts, instead of `moves`.
        #[arg(skip)]
        pub moves_column: Option<ColumnSelector>,
        /// The input's delimiter: one character, or `tab` [default: detected]
        #[flag(value_name = "C", value_parser = Self::parse_delimiter, help_heading = "Input")]
        pub delimiter: Option<u8>,
        /// How a quote is written inside quotes: "" (csv) or \" (backslash). With none, quotes are plain text
        #[flag(default_value = "detect", help_heading = "Input")]
        pub quoting: Quoting,
        /// The first line is a row
        #[flag(help_heading = "Input")]
        pub no_header: bool,
        /// Skip exactly this many lines first [default: titles and comments above the header]
        #[flag(value_name = "N", help_heading = "Input")]
        pub skip_lines: Option<u64>,
        /// Answer each row as it arrives, for a program that waits for the answer
        ///
        /// The layout then comes from the header and the first row.
        #[flag(help_heading = "Running")]
        #[option(unrecorded)]
        pub line_buffered: bool,
    }
}

choice_types!(Quoting, Format, Compression);
// The delimiter is the only option that is a byte. Checkpoints store its number.
option_type!(u8, Text, ReadOptions::parse_delimiter);
option_type!(ColumnSelector, Column, str::parse::<ColumnSelector>, |column: &ColumnSelector| {
    match column {
        ColumnSelector::Name(name) => name.clone(),
        ColumnSelector::Number(number) => number.to_string(),
    }
});

impl ReadOptions {
    /// Reads a value for `delimiter`: one character, or `tab`.
    pub fn parse_delimiter(text: &str) -> Result<u8> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(byte),
            _ => Err(Error::options(
                "expected one ASCII character other than a letter, a digit or a quote, such as ';', or the word tab",
            )),
        }
    }
}

/// What a double quote means in delimited text.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Quoting {
    /// The first of the others under which the start of the file is well formed.
    #[default]
    Detect,
    /// Quotes enclose a cell, and a quote within them is written twice.
    Csv,
    /// Like `Csv`, but within quotes `\"` is a quote and `\\` a backslash, as Spark writes them.
    Backslash,
    /// A quote is ordinary text, as in most TSV files.
    None,
}
