//! The type that all the values of a JSON key have, for an output that has types.

/// The types that would hold every value so far without changing it. The default is that of no
/// values at all.
///
/// A JSON Lines input has one for each of its columns, as a `Vec<JsonType>` in `Columns::types`.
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
                Self::of_integer(value)
            }
            [b'0'..=b'9' | b'-', ..] if fits_double(value) => Self::Float,
            _ => Self::Text,
        }
    }

    fn of_integer(digits: &[u8]) -> Self {
        if digits.len() <= f64::DIGITS as usize {
            return Self::Integer;
        }
        match str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i64>().ok()) {
            Some(integer) if integer as f64 as i128 == integer.into() => Self::Integer,
            Some(_) => Self::LongInteger,
            None => Self::Text,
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
    let Ok(number) = str::from_utf8(number) else { return false };
    let Ok(value) = number.parse::<f64>() else { return false };
    let digits = significant_digits(number);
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
