//! Parsers for the values of flags that several commands have.

use std::fmt::Display;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantArray;

use crate::{MoveLimit, PuzzleChoice, PuzzleName};

/// Takes the name of any variant, and lists them all in the help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Display + FromStr + Clone + Send + Sync + 'static,
    T::Err: std::error::Error + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string))
        .try_map(|name| name.to_lowercase().parse())
}

/// Takes the name of a puzzle, or `mixed`.
pub fn puzzle_choice() -> impl TypedValueParser<Value = PuzzleChoice> {
    let choices =
        PuzzleName::VARIANTS.iter().copied().map(PuzzleChoice::Only).chain([PuzzleChoice::Mixed]);
    PossibleValuesParser::new(choices.map(|choice| choice.to_string()))
        .map(|name| name.parse().map_or(PuzzleChoice::Mixed, PuzzleChoice::Only))
}

pub fn move_limit(text: &str) -> Result<MoveLimit, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(MoveLimit::None);
    }
    text.parse().map(MoveLimit::AtMost).map_err(|_| "expected a number of moves, or none")
}
