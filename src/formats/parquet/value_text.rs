//! The text of one value that is not nested.

use std::io::Write;

use arrow_array::timezone::Tz;
use chrono::{DateTime, Datelike, NaiveDate, Offset, TimeDelta, TimeZone};

use super::arrow_hints;
use super::metadata::Calendar;
use super::schema::{Field, TIME_ZONE};
use super::value_type::{Meaning, NANOS_PER_SECOND, ValueType, float, sign_extended};
use crate::formats::rows::CellKind;
use crate::platform::buffer::Buffer;

/// From these days since 1970 on, Spark's old calendar and its new one agree on dates
/// (1582-10-15), and on times in every zone (1900-01-01).
const FIRST_GREGORIAN_DATE: i64 = -141_427;
const FIRST_GREGORIAN_TIME: i64 = -25_567;
const SECONDS_PER_DAY: i64 = 86_400;

/// Why a value has no text.
pub type Unwritable = &'static str;
pub const NOT_UTF8: Unwritable = "its bytes are not UTF-8";
const OUT_OF_RANGE: Unwritable = "a value is beyond the range of its type's text";

/// Writes the values of one leaf.
pub struct ValueWriter<'a> {
    value_type: &'a ValueType,
    /// `None` for UTC too.
    zone: Option<Tz>,
    is_zoned: bool,
    calendar: Calendar,
}

impl<'a> ValueWriter<'a> {
    pub fn new(field: &Field, value_type: &'a ValueType, calendar: Calendar) -> Self {
        let zone = field.annotations.get(TIME_ZONE).and_then(|zone| zone.parse().ok());
        Self { value_type, zone, is_zoned: arrow_hints::time_zone(field).is_some(), calendar }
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

    /// Whether the values are their own text, if they are valid UTF-8.
    pub fn is_text(&self) -> bool {
        matches!(self.value_type.meaning, Meaning::Text | Meaning::Json | Meaning::Unmarked)
    }

    #[inline]
    pub fn write(&self, value: &[u8], out: &mut Buffer) -> Result<(), Unwritable> {
        let integer = || self.value_type.integer(value).ok_or(OUT_OF_RANGE);
        let written = match self.value_type.meaning {
            Meaning::Null => Ok(()),
            Meaning::Text | Meaning::Json | Meaning::Unmarked => {
                out.write_all(str::from_utf8(value).map_err(|_| NOT_UTF8)?.as_bytes())
            }
            Meaning::Boolean => {
                if value == [0] {
                    out.write_all(b"false")
                } else {
                    out.write_all(b"true")
                }
            }
            Meaning::Integer { .. } => {
                out.write_all(itoa::Buffer::new().format(integer()?).as_bytes())
            }
            Meaning::Integer128 { is_signed } => {
                let bits = u128::from_le_bytes(value.try_into().map_err(|_| OUT_OF_RANGE)?);
                if is_signed { write!(out, "{}", bits as i128) } else { write!(out, "{bits}") }
            }
            Meaning::Float => write_float(float(value).ok_or(OUT_OF_RANGE)?, value.len() < 8, out),
            Meaning::Decimal { scale, .. } => {
                let wide = || {
                    sign_extended(value)
                        .map(|bytes| arrow_buffer::i256::from_be_bytes(bytes).to_string())
                };
                let digits = integer().ok().map(|digits| digits.to_string()).or_else(wide);
                write_decimal(
                    &digits.ok_or(OUT_OF_RANGE)?,
                    u8::try_from(scale).map_err(|_| OUT_OF_RANGE)?.into(),
                    out,
                )
            }
            Meaning::Date => {
                let days = integer()? as i64;
                self.check_calendar(days >= FIRST_GREGORIAN_DATE)?;
                return write_date(days, out);
            }
            Meaning::Time { unit, .. } => {
                let (seconds, nanos) = seconds_and_nanos(integer()?, unit)?;
                return write_time(seconds, nanos, out);
            }
            Meaning::Timestamp { unit, is_utc } => {
                return self.write_timestamp(integer()?, unit, is_utc, out);
            }
            Meaning::Int96 => {
                return self.write_timestamp(
                    integer()?,
                    1,
                    self.calendar.is_from_spark || self.is_zoned,
                    out,
                );
            }
            Meaning::Duration { unit } => {
                let (seconds, nanos) = seconds_and_nanos(integer()?, unit)?;
                write!(out, "{}", TimeDelta::new(seconds, nanos).ok_or(OUT_OF_RANGE)?)
            }
            Meaning::Interval => {
                let (&[months, days, millis], []) = value.as_chunks() else {
                    return Err(OUT_OF_RANGE);
                };
                let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
                write!(
                    out,
                    "{months} months {days} days {}.{:03} seconds",
                    millis / 1000,
                    millis % 1000
                )
            }
            Meaning::Uuid | Meaning::Binary => {
                value.iter().enumerate().try_for_each(|(index, byte)| {
                    let has_hyphen =
                        self.value_type.meaning == Meaning::Uuid && matches!(index, 4 | 6 | 8 | 10);
                    write!(out, "{}{byte:02x}", if has_hyphen { "-" } else { "" })
                })
            }
        };
        written.map_err(|_| OUT_OF_RANGE)
    }

    fn check_calendar(&self, is_recent: bool) -> Result<(), Unwritable> {
        if !is_recent && self.calendar.is_julian(self.value_type.meaning) == Some(true) {
            return Err("it has an old date in Spark's legacy calendar");
        }
        Ok(())
    }

    fn write_timestamp(
        &self,
        count: i128,
        unit: i64,
        is_utc: bool,
        out: &mut Buffer,
    ) -> Result<(), Unwritable> {
        let (seconds, nanos) = seconds_and_nanos(count, unit)?;
        self.check_calendar(seconds >= FIRST_GREGORIAN_TIME * SECONDS_PER_DAY)?;
        let offset = if is_utc { self.offset_at(seconds).unwrap_or(0) } else { 0 };
        write_date((seconds + offset).div_euclid(SECONDS_PER_DAY), out)?;
        out.push(b'T');
        write_time((seconds + offset).rem_euclid(SECONDS_PER_DAY), nanos, out)?;
        if offset != 0 {
            let minutes = offset.unsigned_abs() as u32 / 60;
            write_digits::<2>(if offset < 0 { b'-' } else { b'+' }, minutes / 60, out);
            write_digits::<2>(b':', minutes % 60, out);
        } else if is_utc {
            out.push(b'Z');
        }
        Ok(())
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

/// `count` times `unit` nanoseconds, as seconds and the rest.
fn seconds_and_nanos(count: i128, unit: i64) -> Result<(i64, u32), Unwritable> {
    let per_second = NANOS_PER_SECOND / unit;
    // Only INT96 needs the slow division of 128 bits.
    let seconds = match i64::try_from(count) {
        Ok(count) => count.div_euclid(per_second),
        Err(_) => count.div_euclid(per_second.into()).try_into().map_err(|_| OUT_OF_RANGE)?,
    };
    let rest = count - i128::from(seconds) * i128::from(per_second);
    Ok((seconds, (rest as i64 * unit) as u32))
}

/// Dates and times are written digit by digit, since `chrono`'s formatting takes longer than all
/// the rest of a row.
fn write_date(days: i64, out: &mut Buffer) -> Result<(), Unwritable> {
    let date = days.try_into().ok().and_then(NaiveDate::from_epoch_days).ok_or(OUT_OF_RANGE)?;
    match date.year() {
        year @ 0..=9999 => out.extend(&digits::<4>(year as u32)),
        year => out.extend(format!("{year:+05}").as_bytes()),
    }
    write_digits::<2>(b'-', date.month(), out);
    write_digits::<2>(b'-', date.day(), out);
    Ok(())
}

fn write_time(seconds: i64, nanos: u32, out: &mut Buffer) -> Result<(), Unwritable> {
    if !(0..SECONDS_PER_DAY).contains(&seconds) {
        return Err(OUT_OF_RANGE);
    }
    let seconds = seconds as u32;
    out.extend(&digits::<2>(seconds / 3600));
    write_digits::<2>(b':', seconds / 60 % 60, out);
    write_digits::<2>(b':', seconds % 60, out);
    match nanos {
        0 => {}
        _ if nanos.is_multiple_of(1_000_000) => write_digits::<3>(b'.', nanos / 1_000_000, out),
        _ if nanos.is_multiple_of(1_000) => write_digits::<6>(b'.', nanos / 1_000, out),
        _ => write_digits::<9>(b'.', nanos, out),
    }
    Ok(())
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

/// Writes `NaN` and `Infinity` as Python does.
fn write_float(value: f64, is_single: bool, out: &mut Buffer) -> std::io::Result<()> {
    match value {
        f64::INFINITY => out.write_all(b"Infinity"),
        f64::NEG_INFINITY => out.write_all(b"-Infinity"),
        _ if value.is_nan() => out.write_all(b"NaN"),
        _ if is_single => Ok(serde_json::to_writer(out, &(value as f32))?),
        _ => Ok(serde_json::to_writer(out, &value)?),
    }
}

fn write_decimal(integer: &str, scale: usize, out: &mut Buffer) -> std::io::Result<()> {
    let (sign, digits) = integer.split_at(usize::from(integer.starts_with('-')));
    let digits = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    write!(out, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
}
