//! The type of a leaf column: how its values are stored, and what they mean.

use std::fmt;

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::Type;

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;

/// What values mean. A `unit` is in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// The type of a column that has nothing but nulls.
    Null,
    Boolean,
    Integer {
        bits: i8,
        is_signed: bool,
    },
    /// Polars stores these as 16 bytes, the lowest first. Only Arrow's schema tells what they are.
    Integer128 {
        is_signed: bool,
    },
    Float,
    Decimal {
        precision: i32,
        scale: i32,
    },
    Text,
    Json,
    /// Bytes with no mark at all, which is how older writers store text.
    Unmarked,
    Uuid,
    Interval,
    Date,
    Time {
        unit: i64,
        is_utc: bool,
    },
    Timestamp {
        unit: i64,
        is_utc: bool,
    },
    Int96,
    /// Parquet has no such type, so only Arrow's schema tells it from an integer.
    Duration {
        unit: i64,
    },
    /// Any other bytes, such as a hash or a geometry.
    Binary,
}

#[derive(Clone, Debug)]
pub struct ValueType {
    pub meaning: Meaning,
    pub physical: Physical,
    /// The bytes of a value, unless they vary. In memory a boolean takes one.
    pub width: Option<usize>,
    logical: Option<LogicalType>,
    converted: ConvertedType,
}

impl PartialEq for ValueType {
    /// Old and new writers mark one meaning in different ways, which makes no difference.
    fn eq(&self, other: &Self) -> bool {
        (self.meaning, self.physical, self.width) == (other.meaning, other.physical, other.width)
            && (self.meaning != Meaning::Binary || self.logical == other.logical)
    }
}

impl ValueType {
    pub const TEXT: Self =
        Self::new(Meaning::Text, Physical::BYTE_ARRAY, None, Some(LogicalType::String));
    pub const INTEGER: Self =
        Self::new(Meaning::Integer { bits: 64, is_signed: true }, Physical::INT64, Some(8), None);
    pub const BOOLEAN: Self = Self::new(Meaning::Boolean, Physical::BOOLEAN, Some(1), None);
    pub const DOUBLE: Self = Self::new(Meaning::Float, Physical::DOUBLE, Some(8), None);

    const fn new(
        meaning: Meaning,
        physical: Physical,
        width: Option<usize>,
        logical: Option<LogicalType>,
    ) -> Self {
        Self { meaning, physical, width, logical, converted: ConvertedType::NONE }
    }

    /// A decimal in 16 bytes.
    pub fn decimal(precision: i32, scale: i32) -> Self {
        let (meaning, logical) =
            (Meaning::Decimal { precision, scale }, LogicalType::decimal(scale, precision));
        Self::new(meaning, Physical::FIXED_LEN_BYTE_ARRAY, Some(16), Some(logical))
    }

    /// The type of a leaf of a file's schema.
    pub fn of(leaf: &Type) -> Self {
        let (info, physical) = (leaf.get_basic_info(), leaf.get_physical_type());
        // A type from a later version of Parquet cannot be written again; its bytes can.
        let logical = info
            .logical_type_ref()
            .filter(|logical| !matches!(logical, LogicalType::_Unknown { .. }));
        let (logical, converted) = (logical.cloned(), info.converted_type());
        Self { meaning: meaning_of(leaf), physical, width: width_of(leaf), logical, converted }
    }

    pub fn to_parquet(&self, name: &str, repetition: Repetition, id: Option<i32>) -> Result<Type> {
        let mut leaf = Type::primitive_type_builder(name, self.physical)
            .with_repetition(repetition)
            .with_id(id)
            .with_logical_type(self.logical.clone())
            .with_converted_type(self.converted);
        if let (Physical::FIXED_LEN_BYTE_ARRAY, Some(width)) = (self.physical, self.width) {
            leaf = leaf.with_length(width as i32);
        }
        if let Meaning::Decimal { precision, scale } = self.meaning {
            leaf = leaf.with_precision(precision).with_scale(scale);
        }
        leaf.build()
    }

    /// The whole number that a value is stored as. For INT96 that is its nanoseconds since 1970.
    #[inline(always)]
    pub fn integer(&self, value: &[u8]) -> Option<i128> {
        let is_unsigned = matches!(self.meaning, Meaning::Integer { is_signed: false, .. });
        Some(match (self.physical, is_unsigned) {
            (Physical::INT32, false) => i32::from_le_bytes(value.try_into().ok()?).into(),
            (Physical::INT32, true) => u32::from_le_bytes(value.try_into().ok()?).into(),
            (Physical::INT64, false) => i64::from_le_bytes(value.try_into().ok()?).into(),
            (Physical::INT64, true) => u64::from_le_bytes(value.try_into().ok()?).into(),
            (Physical::INT96, _) => {
                const JULIAN_DAY_OF_1970: i128 = 2_440_588;
                let nanos = i64::from_le_bytes(*value.first_chunk()?);
                let day = i128::from(i32::from_le_bytes(*value.last_chunk()?));
                (day - JULIAN_DAY_OF_1970) * i128::from(NANOS_PER_DAY) + i128::from(nanos)
            }
            _ => i128::from_be_bytes(sign_extended(value)?),
        })
    }
}

/// See [`ValueType::width`].
pub fn width_of(leaf: &Type) -> Option<usize> {
    match (leaf.get_physical_type(), leaf) {
        (Physical::BOOLEAN, _) => Some(1),
        (Physical::INT32 | Physical::FLOAT, _) => Some(4),
        (Physical::INT64 | Physical::DOUBLE, _) => Some(8),
        (Physical::INT96, _) => Some(12),
        (Physical::FIXED_LEN_BYTE_ARRAY, Type::PrimitiveType { type_length, .. }) => {
            Some(*type_length as usize)
        }
        _ => None,
    }
}

/// A big-endian number in two's complement, as `N` bytes if it fits.
pub fn sign_extended<const N: usize>(value: &[u8]) -> Option<[u8; N]> {
    let sign =
        |bytes: &[u8]| if bytes.first().is_some_and(|&byte| byte >= 0x80) { 0xFF } else { 0 };
    let (excess, digits) = value.split_at(value.len().saturating_sub(N));
    let mut bytes = [sign(digits); N];
    bytes[N - digits.len()..].copy_from_slice(digits);
    excess.iter().all(|&byte| byte == sign(digits)).then_some(bytes)
}

/// A float of any width, exactly.
pub fn float(value: &[u8]) -> Option<f64> {
    Some(match *value {
        [a, b] => half::f16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]).into(),
        _ => f64::from_le_bytes(value.try_into().ok()?),
    })
}

fn meaning_of(leaf: &Type) -> Meaning {
    use ConvertedType as Old;
    const MILLI: i64 = 1_000_000;
    const MICRO: i64 = 1_000;
    let nanos = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => MILLI,
        TimeUnit::MICROS => MICRO,
        TimeUnit::NANOS => 1,
    };
    let integer = |bits, is_signed| Meaning::Integer { bits, is_signed };
    let info = leaf.get_basic_info();
    // The crate gives each logical type its older equivalent, where there is one.
    match (info.logical_type_ref(), info.converted_type(), leaf.get_physical_type()) {
        (Some(LogicalType::Unknown), ..) => Meaning::Null,
        (Some(LogicalType::Uuid), ..) => Meaning::Uuid,
        (Some(LogicalType::Float16), ..) | (.., Physical::FLOAT | Physical::DOUBLE) => {
            Meaning::Float
        }
        (Some(LogicalType::Time(time)), ..) => {
            Meaning::Time { unit: nanos(&time.unit), is_utc: time.is_adjusted_to_u_t_c }
        }
        (Some(LogicalType::Timestamp(time)), ..) => {
            Meaning::Timestamp { unit: nanos(&time.unit), is_utc: time.is_adjusted_to_u_t_c }
        }
        (_, Old::UTF8 | Old::ENUM, _) => Meaning::Text,
        (_, Old::JSON, _) => Meaning::Json,
        (_, Old::DECIMAL, _) => {
            Meaning::Decimal { precision: leaf.get_precision(), scale: leaf.get_scale() }
        }
        (_, Old::INTERVAL, _) => Meaning::Interval,
        (_, Old::DATE, _) => Meaning::Date,
        (_, Old::TIME_MILLIS, _) => Meaning::Time { unit: MILLI, is_utc: true },
        (_, Old::TIME_MICROS, _) => Meaning::Time { unit: MICRO, is_utc: true },
        (_, Old::TIMESTAMP_MILLIS, _) => Meaning::Timestamp { unit: MILLI, is_utc: true },
        (_, Old::TIMESTAMP_MICROS, _) => Meaning::Timestamp { unit: MICRO, is_utc: true },
        (_, Old::UINT_8, _) => integer(8, false),
        (_, Old::UINT_16, _) => integer(16, false),
        (_, Old::UINT_32, _) => integer(32, false),
        (_, Old::UINT_64, _) => integer(64, false),
        (_, Old::INT_8, _) => integer(8, true),
        (_, Old::INT_16, _) => integer(16, true),
        (.., Physical::INT32) => integer(32, true),
        (.., Physical::INT64) => integer(64, true),
        (.., Physical::BOOLEAN) => Meaning::Boolean,
        (.., Physical::INT96) => Meaning::Int96,
        (None, Old::NONE, Physical::BYTE_ARRAY) => Meaning::Unmarked,
        _ => Meaning::Binary,
    }
}

impl fmt::Display for ValueType {
    /// What a column of this type holds, for a message.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit_name = |unit| match unit {
            1 => "nanoseconds",
            1_000 => "microseconds",
            1_000_000 => "milliseconds",
            _ => "seconds",
        };
        let clock = |is_utc| if is_utc { "UTC" } else { "local" };
        match self.meaning {
            Meaning::Null => write!(f, "nulls"),
            Meaning::Boolean => write!(f, "booleans"),
            Meaning::Integer { bits, is_signed: true } => write!(f, "{bits}-bit integers"),
            Meaning::Integer { bits, .. } => write!(f, "unsigned {bits}-bit integers"),
            Meaning::Integer128 { is_signed: true } => write!(f, "128-bit integers"),
            Meaning::Integer128 { .. } => write!(f, "unsigned 128-bit integers"),
            Meaning::Float => write!(f, "{}-bit floats", 8 * self.width.unwrap_or(0)),
            Meaning::Decimal { precision, scale } => write!(f, "decimals ({precision}, {scale})"),
            Meaning::Text => write!(f, "text"),
            Meaning::Json => write!(f, "JSON"),
            Meaning::Uuid => write!(f, "UUIDs"),
            Meaning::Interval => write!(f, "intervals"),
            Meaning::Date => write!(f, "dates"),
            Meaning::Time { unit, is_utc } => {
                write!(f, "{} times of day in {}", clock(is_utc), unit_name(unit))
            }
            Meaning::Timestamp { unit, is_utc } => {
                write!(f, "{} timestamps in {}", clock(is_utc), unit_name(unit))
            }
            Meaning::Int96 => write!(f, "INT96 timestamps"),
            Meaning::Duration { unit } => write!(f, "durations in {}", unit_name(unit)),
            Meaning::Unmarked | Meaning::Binary => match (&self.logical, self.width) {
                (Some(logical), _) => write!(f, "bytes marked {logical:?}"),
                (None, Some(width)) => write!(f, "values of {width} bytes"),
                (None, None) => write!(f, "bytes"),
            },
        }
    }
}
