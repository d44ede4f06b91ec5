//! The type that two files' columns can share, and the conversions to it that change no value.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use half::f16;

use super::schema::Field;
use super::value_text::ValueWriter;
use super::value_type::{Meaning, NANOS_PER_SECOND, ValueType, float};
use crate::formats::JsonType;
use crate::formats::rows::CellKind;
use crate::platform::buffer::Buffer;

/// The most digits of a decimal that all readers take.
const MAX_PRECISION: i32 = 38;

/// A type that may hold the values of both. Whether it does is seen value by value.
pub fn common_type(one: &ValueType, other: &ValueType) -> Option<ValueType> {
    widened(one, other).or_else(|| widened(other, one))
}

/// The common type, if `narrow` is the one that has to give way.
fn widened(narrow: &ValueType, wide: &ValueType) -> Option<ValueType> {
    use Meaning::*;
    let digits = |meaning| match meaning {
        Decimal { precision, scale } => (precision - scale, scale),
        _ => (20, 0),
    };
    match (narrow.meaning, wide.meaning) {
        _ if narrow == wide => Some(wide.clone()),
        (Integer { bits, is_signed }, Integer { bits: more, is_signed: has_sign })
            if bits <= more =>
        {
            let fits = is_signed == has_sign || (has_sign && bits < more);
            Some(if fits { wide.clone() } else { ValueType::INTEGER })
        }
        (Integer { .. } | Float, Float) => Some(ValueType::DOUBLE),
        (Integer { .. } | Decimal { .. }, Decimal { .. }) => {
            let (one, other) = (digits(narrow.meaning), digits(wide.meaning));
            let (whole, scale) = (one.0.max(other.0), one.1.max(other.1));
            let precision = whole.saturating_add(scale).min(MAX_PRECISION);
            (scale <= precision).then(|| ValueType::decimal(precision, scale))
        }
        (Unmarked | Json, Text) | (Unmarked, Json) => Some(ValueType::TEXT),
        (Int96, Timestamp { .. }) => Some(wide.clone()),
        (Timestamp { unit, is_utc }, Timestamp { unit: finer, is_utc: is_also_utc })
        | (Time { unit, is_utc }, Time { unit: finer, is_utc: is_also_utc })
            if unit > finer && is_utc == is_also_utc =>
        {
            Some(wide.clone())
        }
        (Duration { unit }, Duration { unit: finer }) if unit > finer => Some(wide.clone()),
        _ => None,
    }
}

/// Appends `value` as the type `to` stores it. Gives `None` if it would not be the same value.
pub fn convert(value: &[u8], from: &ValueType, to: &ValueType, out: &mut Vec<u8>) -> Option<()> {
    use Meaning::*;
    let rescaled = |unit: i64, to_unit: i64| {
        let nanos = from.integer(value)?.checked_mul(unit.into())?;
        (nanos % i128::from(to_unit) == 0).then(|| nanos / i128::from(to_unit))
    };
    let shifted = |places: i32| {
        from.integer(value)?.checked_mul(10i128.checked_pow(places.try_into().ok()?)?)
    };
    let integer = match (from.meaning, to.meaning) {
        (Text | Json | Unmarked, Text) => {
            return str::from_utf8(value).ok().map(|_| out.extend(value));
        }
        (Float, Float) => return float(value).map(|double| out.extend(double.to_le_bytes())),
        (Integer { .. }, Float) => {
            let exact = from.integer(value).filter(|&integer| integer as f64 as i128 == integer)?;
            out.extend((exact as f64).to_le_bytes());
            return Some(());
        }
        (Integer { .. }, Integer { .. }) => from.integer(value)?,
        (Integer { .. }, Decimal { scale, .. }) => shifted(scale)?,
        (Decimal { scale, .. }, Decimal { scale: finer, .. }) => shifted(finer - scale)?,
        (Int96, Timestamp { unit, .. }) => rescaled(1, unit)?,
        (Timestamp { unit, .. }, Timestamp { unit: to_unit, .. })
        | (Time { unit, .. }, Time { unit: to_unit, .. })
        | (Duration { unit }, Duration { unit: to_unit }) => rescaled(unit, to_unit)?,
        _ => return None,
    };
    store_integer(integer, to, out)
}

/// Turns cells of text into the values of a column. A cell becomes a value only if it is how that
/// value is written, so `007` is no integer.
pub struct CellParser<'a> {
    to: &'a ValueType,
    writer: ValueWriter<'a>,
    spelling: Buffer,
}

impl<'a> CellParser<'a> {
    /// Gives `None` if no text can stand for the column's values.
    pub fn new(column: &'a Field) -> Option<Self> {
        let to = column.value_type()?;
        let writer = ValueWriter::new(column, to, Default::default());
        column.is_plain().then(|| Self { to, writer, spelling: Buffer::default() })
    }

    /// `json_kind` is what the cell was in JSON, where a string is never a number.
    pub fn parse(
        &mut self,
        text: &str,
        json_kind: Option<CellKind>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let to = self.to;
        if to.meaning != Meaning::Text && json_kind.is_some_and(|kind| kind != self.writer.kind()) {
            return None;
        }
        match to.meaning {
            Meaning::Text => out.extend(text.as_bytes()),
            Meaning::Boolean if text.eq_ignore_ascii_case("true") => out.push(1),
            Meaning::Boolean if text.eq_ignore_ascii_case("false") => out.push(0),
            Meaning::Integer { .. } => store_integer(plain_integer(text)?, to, out)?,
            Meaning::Float => return self.parse_float(text, json_kind.is_some(), out),
            Meaning::Decimal { scale, .. } => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                let scale = usize::try_from(scale).ok().filter(|&scale| fraction.len() <= scale)?;
                plain_integer(whole.strip_prefix('-').unwrap_or(whole))?;
                store_integer(format!("{whole}{fraction:0<scale$}").parse().ok()?, to, out)?;
            }
            meaning => {
                store_integer(time_count(text, meaning)?, to, out)?;
                return self.is_written_as(out, text).then_some(());
            }
        }
        Some(())
    }

    fn parse_float(&mut self, text: &str, is_json: bool, out: &mut Vec<u8>) -> Option<()> {
        let double: f64 = text.parse().ok()?;
        match self.to.width? {
            2 => out.extend(f16::from_f32(text.parse().ok()?).to_le_bytes()),
            4 => out.extend(text.parse::<f32>().ok()?.to_le_bytes()),
            _ => out.extend(double.to_le_bytes()),
        }
        // In JSON `1.50` is a number. In CSV it may be a version, and has to stay as it is.
        let is_number = || match JsonType::of(text.as_bytes()) {
            _ if !is_json => double.to_string() == text.strip_suffix(".0").unwrap_or(text),
            json_type => matches!(json_type, JsonType::Integer | JsonType::Float),
        };
        ((float(out) == Some(double) && is_number()) || self.is_written_as(out, text)).then_some(())
    }

    fn is_written_as(&mut self, value: &[u8], text: &str) -> bool {
        self.spelling.clear();
        self.writer.write(value, &mut self.spelling).is_ok()
            && self.spelling.bytes() == text.as_bytes()
    }
}

/// An integer that has no plus sign and no leading zero.
fn plain_integer(text: &str) -> Option<i128> {
    match text.as_bytes() {
        [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

/// The number that a date, a time or a timestamp is stored as.
fn time_count(text: &str, meaning: Meaning) -> Option<i128> {
    let (seconds, nanos, unit) = match meaning {
        Meaning::Date => return Some(text.parse::<NaiveDate>().ok()?.to_epoch_days().into()),
        Meaning::Time { unit, .. } => {
            let time: NaiveTime = text.parse().ok()?;
            (time.num_seconds_from_midnight().into(), time.nanosecond(), unit)
        }
        Meaning::Timestamp { unit, .. } => {
            let local = || text.parse::<NaiveDateTime>().map(|time| time.and_utc());
            let time = text.parse::<DateTime<_>>().or_else(|_| local()).ok()?;
            (time.timestamp(), time.nanosecond(), unit)
        }
        _ => return None,
    };
    Some(
        (i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanos)) / i128::from(unit),
    )
}

fn store_integer(value: i128, to: &ValueType, out: &mut Vec<u8>) -> Option<()> {
    use parquet::basic::Type::{INT32, INT64};
    let width = to.width.filter(|&width| (1..=16).contains(&width))?;
    let signed = |bits: usize| i128::MIN >> (128 - bits)..=i128::MAX >> (128 - bits);
    let fits = match to.meaning {
        Meaning::Integer { bits, is_signed: false } => (0..1 << bits).contains(&value),
        Meaning::Integer { bits, .. } => signed(bits as usize).contains(&value),
        Meaning::Decimal { precision, .. } => {
            value.unsigned_abs() < 10u128.checked_pow(precision as u32)?
        }
        _ => signed(8 * width).contains(&value),
    };
    fits.then(|| match to.physical {
        INT32 | INT64 => out.extend(&value.to_le_bytes()[..width]),
        _ => out.extend(&value.to_be_bytes()[16 - width..]),
    })
}
