//! What people read: numbers, tables, wrapped text, pictures and charts. It knows no puzzle.

pub mod chart;
#[cfg(feature = "cli")]
mod document;
pub mod markdown;
pub mod svg;

use std::fmt::Display;

#[cfg(feature = "cli")]
pub use document::{ColumnGroup, Document, wrap};

/// A number in three digits: `950`, `12.3k`, `4.56M`.
pub fn abbreviate(number: f64) -> String {
    let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
    let unit = units.into_iter().find(|&(scale, _)| number >= 0.9995 * scale);
    let (number, suffix) = unit.map_or((number, ""), |(scale, suffix)| (number / scale, suffix));
    let is_whole = number >= 99.95 || (suffix.is_empty() && number >= 9.995);
    let decimals = if is_whole { 0 } else { 1 + usize::from(number < 9.995) };
    format!("{number:.decimals$}{suffix}")
}

pub fn milliseconds(seconds: f64) -> String {
    let decimals = if seconds < 0.001 { 3 } else { 1 };
    format!("{:.decimals$} ms", 1e3 * seconds)
}

/// A share such as `12.5%`. Only all rows are `100.0%`, and only none are `0.0%`.
pub fn percent(share: f64) -> String {
    let shown = if share > 0.0 && share < 1.0 { share.clamp(0.001, 0.999) } else { share };
    format!("{:.1}%", 100.0 * shown)
}

/// Like `1 thread` or `2 threads`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abbreviations_have_three_digits() {
        assert_eq!(
            [0.5, 950.2, 999.9, 12_340.0, 4_561_000.0].map(abbreviate),
            ["0.50", "950", "1.00k", "12.3k", "4.56M"]
        );
    }
}
