//! The text of one value that is not nested, and the value of such a text.

use std::io::Write;

use arrow_array::timezone::Tz;
use arrow_buffer::i256;
use arrow_schema::DataType;
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Offset, TimeDelta, TimeZone, Timelike};

use super::input::{is_from_spark, is_julian};
use super::schema::TIME_ZONE;
use super::value_type::{NANOS_PER_DAY, NANOS_PER_SECOND, float, sign_extended};
use super::{Meaning, Node, Pairs, ValueType};
use crate::formats::{CellKind, JsonType};
use crate::platform::buffer::Buffer;

/// From these nanoseconds since 1970 on, Spark's old calendar and its new one agree on dates
/// (1582-10-15), and on times in every zone (1900-01-01).
const FIRST_GREGORIAN_DATE: i128 = -141_427 * NANOS_PER_DAY as i128;
const FIRST_GREGORIAN_TIME: i128 = -25_567 * NANOS_PER_DAY as i128;
const SECONDS_PER_DAY: i64 = 86_400;

/// Why a value has no text.
pub type Unwritable = &'static str;
pub const NOT_UTF8: Unwritable = "its bytes are not UTF-8";

/// Writes the values of one leaf.
pub struct ValueWriter<'a> {
    value_type: &'a ValueType,
    /// `None` for UTC too.
    zone: Option<Tz>,
    /// Whether its timestamps are instants, and not local times.
    is_utc: bool,
    /// The nanosecond before which Spark's legacy calendar shifts its values, if it does.
    julian_before: Option<i128>,
}

impl<'a> ValueWriter<'a> {
    /// `metadata` is that of the file which has the values.
    pub fn new(leaf: &Node, value_type: &'a ValueType, metadata: &Pairs) -> Self {
        let zone = leaf.annotations.get(TIME_ZONE).and_then(|zone| zone.parse().ok());
        let has_zone = matches!(leaf.hinted_type(), Some(DataType::Timestamp(_, Some(_))));
        let is_utc = match value_type.meaning {
            Meaning::Timestamp { is_utc, .. } => is_utc,
            other => other == Meaning::Int96 && (has_zone || is_from_spark(metadata)),
        };
        let is_date = value_type.meaning == Meaning::Date;
        let first = if is_date { FIRST_GREGORIAN_DATE } else { FIRST_GREGORIAN_TIME };
        let is_julian = is_julian(metadata, value_type.meaning) == Some(true);
        Self { value_type, zone, is_utc, julian_before: is_julian.then_some(first) }
    }

    /// Whether JSON has these values as strings.
    pub fn kind(&self) -> CellKind {
        use Meaning::*;
        match self.value_type.meaning {
            Null => CellKind::Null,
            Boolean | Integer { .. } | Integer128 { .. } | Float | Decimal { .. } => CellKind::Json,
            _ => CellKind::String,
        }
    }

    #[inline]
    pub fn write(&self, value: &[u8], out: &mut Buffer) -> Result<(), Unwritable> {
        if self.value_type.meaning.is_text() && str::from_utf8(value).is_err() {
            return Err(NOT_UTF8);
        }
        if self.julian_before.is_some_and(|end| self.value_type.nanos(value) < Some(end)) {
            return Err("it has an old date in Spark's legacy calendar");
        }
        self.write_in_range(value, out).ok_or("a value is beyond the range of its type's text")
    }

    #[inline]
    fn write_in_range(&self, value: &[u8], out: &mut Buffer) -> Option<()> {
        let (meaning, integer) = (self.value_type.meaning, || self.value_type.integer(value));
        let time = || seconds_and_nanos(integer()?, meaning.unit_nanos());
        let bits = || value.try_into().map(u128::from_le_bytes).ok();
        match meaning {
            Meaning::Null => {}
            Meaning::Text | Meaning::Json | Meaning::Unmarked => out.extend(value),
            Meaning::Boolean if value == [0] => out.extend(b"false"),
            Meaning::Boolean => out.extend(b"true"),
            Meaning::Integer { .. } => out.extend(itoa::Buffer::new().format(integer()?).as_ref()),
            Meaning::Integer128 { is_signed: true } => write!(out, "{}", bits()? as i128).ok()?,
            Meaning::Integer128 { is_signed: false } => write!(out, "{}", bits()?).ok()?,
            // `NaN` and `Infinity` are written as Python writes them.
            Meaning::Float => match float(value)? {
                f64::INFINITY => out.extend(b"Infinity"),
                f64::NEG_INFINITY => out.extend(b"-Infinity"),
                double if double.is_nan() => out.extend(b"NaN"),
                double if value.len() < 8 => serde_json::to_writer(out, &(double as f32)).ok()?,
                double => serde_json::to_writer(out, &double).ok()?,
            },
            Meaning::Decimal { scale, .. } => {
                let wide = || Some(i256::from_be_bytes(sign_extended(value)?).to_string());
                let digits = integer().map(|digits| digits.to_string()).or_else(wide)?;
                write_decimal(&digits, u8::try_from(scale).ok()?.into(), out).ok()?;
            }
            Meaning::Date => write_date(integer()? as i64, out)?,
            Meaning::Time { .. } => write_time(time()?, out)?,
            Meaning::Timestamp { .. } | Meaning::Int96 => self.write_timestamp(time()?, out)?,
            Meaning::Duration { .. } => {
                let (seconds, nanos) = time()?;
                write!(out, "{}", TimeDelta::new(seconds, nanos)?).ok()?;
            }
            Meaning::Interval => {
                let (&[months, days, millis], []) = value.as_chunks() else { return None };
                let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
                let (seconds, millis) = (millis / 1000, millis % 1000);
                write!(out, "{months} months {days} days {seconds}.{millis:03} seconds").ok()?;
            }
            Meaning::Uuid | Meaning::Binary => {
                for (index, byte) in value.iter().enumerate() {
                    let has_hyphen = meaning == Meaning::Uuid && matches!(index, 4 | 6 | 8 | 10);
                    write!(out, "{}{byte:02x}", if has_hyphen { "-" } else { "" }).ok()?;
                }
            }
        }
        Some(())
    }

    fn write_timestamp(&self, (seconds, nanos): (i64, u32), out: &mut Buffer) -> Option<()> {
        let offset = if self.is_utc { self.offset_at(seconds).unwrap_or(0) } else { 0 };
        write_date((seconds + offset).div_euclid(SECONDS_PER_DAY), out)?;
        out.push(b'T');
        write_time(((seconds + offset).rem_euclid(SECONDS_PER_DAY), nanos), out)?;
        if offset != 0 {
            let minutes = offset.unsigned_abs() as u32 / 60;
            write_digits::<2>(if offset < 0 { b'-' } else { b'+' }, minutes / 60, out);
            write_digits::<2>(b':', minutes % 60, out);
        } else if self.is_utc {
            out.push(b'Z');
        }
        Some(())
    }

    /// The seconds by which the zone is ahead of UTC. `None` if the time is to be written in UTC.
    fn offset_at(&self, seconds: i64) -> Option<i64> {
        let (zone, time) = (self.zone.as_ref()?, DateTime::from_timestamp(seconds, 0)?.naive_utc());
        let offset = zone.offset_from_utc_datetime(&time).fix();
        // The local time may be beyond the last date.
        time.checked_add_offset(offset)?;
        // Zones once had offsets with seconds, which RFC 3339 would round.
        Some(offset.local_minus_utc().into()).filter(|seconds| seconds % 60 == 0)
    }
}

/// Turns cells of text into the values of a column. A cell becomes a value only if it is how that
/// value is written, so `007` is no integer.
pub struct CellParser<'a> {
    writer: ValueWriter<'a>,
    value: Vec<u8>,
    spelling: Buffer,
}

impl<'a> CellParser<'a> {
    /// Gives `None` if no text can stand for the column's values.
    pub fn new(column: &'a Node) -> Option<Self> {
        let writer = ValueWriter::new(column, column.value_type()?, &Pairs::new());
        column.is_plain().then(|| Self { writer, value: Vec::new(), spelling: Buffer::default() })
    }

    /// `json_kind` is what the cell was in JSON, where a string is never a number.
    pub fn parse<'t>(&'t mut self, text: &'t str, json_kind: Option<CellKind>) -> Option<&'t [u8]> {
        let (to, out) = (self.writer.value_type, &mut self.value);
        out.clear();
        match to.meaning {
            Meaning::Text => return Some(text.as_bytes()),
            _ if json_kind.is_some_and(|kind| kind != self.writer.kind()) => return None,
            Meaning::Boolean if text.eq_ignore_ascii_case("true") => out.push(1),
            Meaning::Boolean if text.eq_ignore_ascii_case("false") => out.push(0),
            Meaning::Integer { .. } => to.store(plain_integer(text)?, out)?,
            Meaning::Float => self.parse_float(text, json_kind.is_some())?,
            Meaning::Decimal { scale, .. } => {
                let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
                let scale = usize::try_from(scale).ok().filter(|&scale| fraction.len() <= scale)?;
                plain_integer(whole.strip_prefix('-').unwrap_or(whole))?;
                to.store(format!("{whole}{fraction:0<scale$}").parse().ok()?, out)?;
            }
            meaning => {
                to.store(time_count(text, meaning)?, out)?;
                self.check_spelling(text)?;
            }
        }
        Some(&self.value)
    }

    fn parse_float(&mut self, text: &str, is_json: bool) -> Option<()> {
        let double: f64 = text.parse().ok()?;
        match self.writer.value_type.width? {
            2 => self.value.extend(half::f16::from_f32(text.parse().ok()?).to_le_bytes()),
            4 => self.value.extend(text.parse::<f32>().ok()?.to_le_bytes()),
            _ => self.value.extend(double.to_le_bytes()),
        }
        // In JSON `1.50` is a number. In CSV it may be a version, and has to stay as it is.
        let is_number = || match is_json.then(|| JsonType::of(text.as_bytes())) {
            Some(json_type) => matches!(json_type, JsonType::Integer | JsonType::Float),
            None => double.to_string() == text.strip_suffix(".0").unwrap_or(text),
        };
        let is_exact = float(&self.value) == Some(double);
        if is_exact && is_number() { Some(()) } else { self.check_spelling(text) }
    }

    /// Fails unless the value is written as `text`.
    fn check_spelling(&mut self, text: &str) -> Option<()> {
        self.spelling.clear();
        self.writer.write(&self.value, &mut self.spelling).ok()?;
        (self.spelling.bytes() == text.as_bytes()).then_some(())
    }
}

/// An integer that has no plus sign and no leading zero.
fn plain_integer(text: &str) -> Option<i128> {
    let is_plain = matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    if is_plain { text.parse().ok() } else { None }
}

/// The number that a date, a time or a timestamp is stored as.
fn time_count(text: &str, meaning: Meaning) -> Option<i128> {
    let local = || text.parse::<NaiveDateTime>().map(|time| time.and_utc());
    let time = match meaning {
        Meaning::Date => return Some(text.parse::<NaiveDate>().ok()?.to_epoch_days().into()),
        Meaning::Time { .. } => NaiveDate::default().and_time(text.parse().ok()?).and_utc(),
        Meaning::Timestamp { .. } => text.parse().or_else(|_| local()).ok()?,
        _ => return None,
    };
    let whole = i128::from(time.timestamp()) * i128::from(NANOS_PER_SECOND);
    Some((whole + i128::from(time.nanosecond())) / i128::from(meaning.unit_nanos()))
}

/// `count` times `unit` nanoseconds, as seconds and the rest.
fn seconds_and_nanos(count: i128, unit: i64) -> Option<(i64, u32)> {
    let per_second = NANOS_PER_SECOND / unit;
    // Only INT96 needs the slow division of 128 bits.
    let seconds = match i64::try_from(count) {
        Ok(count) => count.div_euclid(per_second),
        Err(_) => count.div_euclid(per_second.into()).try_into().ok()?,
    };
    let rest = count - i128::from(seconds) * i128::from(per_second);
    Some((seconds, (rest as i64 * unit) as u32))
}

/// Dates and times are written digit by digit, since `chrono`'s formatting takes longer than all
/// the rest of a row.
fn write_date(days: i64, out: &mut Buffer) -> Option<()> {
    let date = NaiveDate::from_epoch_days(days.try_into().ok()?)?;
    match date.year() {
        year @ 0..=9999 => out.extend(&digits::<4>(year as u32)),
        year => write!(out, "{year:+05}").ok()?,
    }
    write_digits::<2>(b'-', date.month(), out);
    write_digits::<2>(b'-', date.day(), out);
    Some(())
}

fn write_time((seconds, nanos): (i64, u32), out: &mut Buffer) -> Option<()> {
    let seconds = (0..SECONDS_PER_DAY).contains(&seconds).then_some(seconds as u32)?;
    out.extend(&digits::<2>(seconds / 3600));
    write_digits::<2>(b':', seconds / 60 % 60, out);
    write_digits::<2>(b':', seconds % 60, out);
    match nanos {
        0 => {}
        _ if nanos.is_multiple_of(1_000_000) => write_digits::<3>(b'.', nanos / 1_000_000, out),
        _ if nanos.is_multiple_of(1_000) => write_digits::<6>(b'.', nanos / 1_000, out),
        _ => write_digits::<9>(b'.', nanos, out),
    }
    Some(())
}

#[inline(always)]
fn write_digits<const N: usize>(separator: u8, value: u32, out: &mut Buffer) {
    out.push(separator);
    out.extend(&digits::<N>(value));
}

#[inline(always)]
fn digits<const N: usize>(value: u32) -> [u8; N] {
    std::array::from_fn(|place| b'0' + (value / 10u32.pow((N - 1 - place) as u32) % 10) as u8)
}

/// Writes at the start of `room`, which has 20 bytes or more. Returns the length.
#[inline(always)]
pub fn write_integer(value: i64, room: &mut [u8]) -> usize {
    if !(1..100_000_000).contains(&value) {
        let mut digits = itoa::Buffer::new();
        let text = digits.format(value).as_bytes();
        room[..text.len()].copy_from_slice(text);
        return text.len();
    }
    // Ids and counts fit one word, which needs no copy of variable length. Each step divides all
    // its lanes at once: two of four digits by 100, then four of two digits by 10.
    let fours = (value as u64 / 10_000) | (value as u64 % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7F_0000_007F;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000F_000F_000F_000F;
    let ones = tens | (twos - 10 * tens) << 8;
    let zeros = ones.trailing_zeros() as usize / 8;
    let text = (ones | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros);
    room[..8].copy_from_slice(&text.to_le_bytes());
    8 - zeros
}

fn write_decimal(integer: &str, scale: usize, out: &mut Buffer) -> std::io::Result<()> {
    let (sign, digits) = integer.split_at(usize::from(integer.starts_with('-')));
    let digits = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    write!(out, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
}
