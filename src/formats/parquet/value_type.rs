//! The type of a leaf column: how its values are stored, what they mean, and which other types
//! can hold them unchanged.

use arrow_schema::TimeUnit;
use parquet::basic::{self, ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;
/// The most digits of a decimal that all readers take.
const MAX_PRECISION: i32 = 38;

/// What values mean.
///
/// - `Null` is the type of a column that has nothing but nulls.
/// - `Unmarked` is bytes with no mark at all, which is how older writers store text.
/// - `Binary` is any other bytes, such as a hash or a geometry.
/// - Parquet has no `Duration` and no `Integer128`, so only Arrow's schema tells of them. Polars
///   stores such integers as 16 bytes, the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Null,
    Boolean,
    Integer { bits: i8, is_signed: bool },
    Integer128 { is_signed: bool },
    Float,
    Decimal { precision: i32, scale: i32 },
    Text,
    Json,
    Unmarked,
    Uuid,
    Interval,
    Date,
    Time { unit: TimeUnit, is_utc: bool },
    Timestamp { unit: TimeUnit, is_utc: bool },
    Int96,
    Duration { unit: TimeUnit },
    Binary,
}

impl Meaning {
    fn of(leaf: &Type) -> Self {
        use ConvertedType as Old;
        use LogicalType::{Float16, Time, Timestamp, Unknown, Uuid};
        use TimeUnit::{Microsecond, Millisecond, Nanosecond};
        let unit = |unit: &basic::TimeUnit| match unit {
            basic::TimeUnit::MILLIS => Millisecond,
            basic::TimeUnit::MICROS => Microsecond,
            basic::TimeUnit::NANOS => Nanosecond,
        };
        let time = |unit, is_utc| Self::Time { unit, is_utc };
        let timestamp = |unit, is_utc| Self::Timestamp { unit, is_utc };
        let integer = |bits, is_signed| Self::Integer { bits, is_signed };
        let info = leaf.get_basic_info();
        // The crate gives each logical type its older equivalent, where there is one.
        match (info.logical_type_ref(), info.converted_type(), leaf.get_physical_type()) {
            (Some(Unknown), ..) => Self::Null,
            (Some(Uuid), ..) => Self::Uuid,
            (Some(Float16), ..) | (.., Physical::FLOAT | Physical::DOUBLE) => Self::Float,
            (Some(Time(own)), ..) => time(unit(&own.unit), own.is_adjusted_to_u_t_c),
            (Some(Timestamp(own)), ..) => timestamp(unit(&own.unit), own.is_adjusted_to_u_t_c),
            (_, Old::UTF8 | Old::ENUM, _) => Self::Text,
            (_, Old::JSON, _) => Self::Json,
            (_, Old::DECIMAL, _) => {
                Self::Decimal { precision: leaf.get_precision(), scale: leaf.get_scale() }
            }
            (_, Old::INTERVAL, _) => Self::Interval,
            (_, Old::DATE, _) => Self::Date,
            (_, Old::TIME_MILLIS, _) => time(Millisecond, true),
            (_, Old::TIME_MICROS, _) => time(Microsecond, true),
            (_, Old::TIMESTAMP_MILLIS, _) => timestamp(Millisecond, true),
            (_, Old::TIMESTAMP_MICROS, _) => timestamp(Microsecond, true),
            (_, Old::UINT_8, _) => integer(8, false),
            (_, Old::UINT_16, _) => integer(16, false),
            (_, Old::UINT_32, _) => integer(32, false),
            (_, Old::UINT_64, _) => integer(64, false),
            (_, Old::INT_8, _) => integer(8, true),
            (_, Old::INT_16, _) => integer(16, true),
            (.., Physical::INT32) => integer(32, true),
            (.., Physical::INT64) => integer(64, true),
            (.., Physical::BOOLEAN) => Self::Boolean,
            (.., Physical::INT96) => Self::Int96,
            (None, Old::NONE, Physical::BYTE_ARRAY) => Self::Unmarked,
            _ => Self::Binary,
        }
    }

    /// Whether the values are their own text, if they are valid UTF-8.
    #[inline]
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Json | Self::Unmarked)
    }

    /// For decimals and integers: the most digits before the point, and after it.
    fn digits(self) -> (i32, i32) {
        match self {
            Self::Decimal { precision, scale } => (precision - scale, scale),
            _ => (20, 0),
        }
    }

    /// For dates, times and durations: the nanoseconds in one step of [`ValueType::integer`].
    #[inline]
    pub fn unit_nanos(self) -> i64 {
        match self {
            Self::Date => NANOS_PER_DAY,
            Self::Time { unit, .. } | Self::Timestamp { unit, .. } | Self::Duration { unit } => {
                // The units go from seconds to nanoseconds.
                [NANOS_PER_SECOND, 1_000_000, 1_000, 1][unit as usize]
            }
            _ => 1,
        }
    }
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
    pub const TEXT: Self = Self::new(Meaning::Text, Physical::BYTE_ARRAY, None);
    pub const INTEGER: Self =
        Self::new(Meaning::Integer { bits: 64, is_signed: true }, Physical::INT64, Some(8));
    pub const BOOLEAN: Self = Self::new(Meaning::Boolean, Physical::BOOLEAN, Some(1));
    pub const DOUBLE: Self = Self::new(Meaning::Float, Physical::DOUBLE, Some(8));

    /// A type without a mark, unless it is text.
    const fn new(meaning: Meaning, physical: Physical, width: Option<usize>) -> Self {
        let logical = if let Meaning::Text = meaning { Some(LogicalType::String) } else { None };
        Self { meaning, physical, width, logical, converted: ConvertedType::NONE }
    }

    /// The type of a leaf of a file's schema.
    pub fn of(leaf: &Type) -> Self {
        let (meaning, physical) = (Meaning::of(leaf), leaf.get_physical_type());
        let width = match (physical, leaf) {
            (Physical::BOOLEAN, _) => Some(1),
            (Physical::INT32 | Physical::FLOAT, _) => Some(4),
            (Physical::INT64 | Physical::DOUBLE, _) => Some(8),
            (Physical::INT96, _) => Some(12),
            (Physical::BYTE_ARRAY, _) | (_, Type::GroupType { .. }) => None,
            (_, Type::PrimitiveType { type_length, .. }) => Some(*type_length as usize),
        };
        let (logical, converted) = (known_mark(leaf), leaf.get_basic_info().converted_type());
        Self { meaning, physical, width, logical, converted }
    }

    pub fn to_parquet(&self, name: &str, presence: Repetition, id: Option<i32>) -> Result<TypePtr> {
        let mut leaf = Type::primitive_type_builder(name, self.physical)
            .with_logical_type(self.logical.clone())
            .with_converted_type(self.converted);
        if let (Physical::FIXED_LEN_BYTE_ARRAY, Some(width)) = (self.physical, self.width) {
            leaf = leaf.with_length(width as i32);
        }
        if let Meaning::Decimal { precision, scale } = self.meaning {
            leaf = leaf.with_precision(precision).with_scale(scale);
        }
        leaf.with_repetition(presence).with_id(id).build().map(TypePtr::new)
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

    /// A date, a time or a duration in nanoseconds.
    pub fn nanos(&self, value: &[u8]) -> Option<i128> {
        self.integer(value)?.checked_mul(self.meaning.unit_nanos().into())
    }

    /// Appends the value whose [`Self::integer`] this is, if the type has one.
    pub fn store(&self, integer: i128, out: &mut Vec<u8>) -> Option<()> {
        let width = self.width.filter(|&width| (1..=16).contains(&width))?;
        let signed = |bits: usize| i128::MIN >> (128 - bits)..=i128::MAX >> (128 - bits);
        let fits = match self.meaning {
            Meaning::Integer { bits, is_signed: false } => (0..1 << bits).contains(&integer),
            Meaning::Integer { bits, .. } => signed(bits as usize).contains(&integer),
            Meaning::Decimal { precision, .. } => {
                integer.unsigned_abs() < 10u128.checked_pow(precision as u32)?
            }
            _ => signed(8 * width).contains(&integer),
        };
        fits.then(|| match self.physical {
            Physical::INT32 | Physical::INT64 => out.extend(&integer.to_le_bytes()[..width]),
            _ => out.extend(&integer.to_be_bytes()[16 - width..]),
        })
    }

    /// A type that may hold the values of both. Whether it does is seen value by value, in
    /// [`Self::convert`].
    pub fn common_type(&self, other: &Self) -> Option<Self> {
        self.widened_for(other).or_else(|| other.widened_for(self))
    }

    /// The common type, if this is the one that has to give way.
    fn widened_for(&self, wide: &Self) -> Option<Self> {
        use Meaning::*;
        let is_coarser = self.meaning.unit_nanos() > wide.meaning.unit_nanos();
        match (self.meaning, wide.meaning) {
            _ if self == wide => Some(wide.clone()),
            (Integer { bits, is_signed }, Integer { bits: more, is_signed: has_sign }) => {
                let fits = is_signed == has_sign || (has_sign && bits < more);
                (bits <= more).then(|| if fits { wide.clone() } else { Self::INTEGER })
            }
            (Integer { .. } | Float, Float) => Some(Self::DOUBLE),
            (Integer { .. } | Decimal { .. }, Decimal { .. }) => {
                let (own, others) = (self.meaning.digits(), wide.meaning.digits());
                let (whole, scale) = (own.0.max(others.0), own.1.max(others.1));
                let precision = whole.saturating_add(scale).min(MAX_PRECISION);
                let logical = Some(LogicalType::decimal(scale, precision));
                let bytes = Physical::FIXED_LEN_BYTE_ARRAY;
                let decimal = Self::new(Decimal { precision, scale }, bytes, Some(16));
                (scale <= precision).then_some(Self { logical, ..decimal })
            }
            (Unmarked | Json, Text) | (Unmarked, Json) => Some(Self::TEXT),
            (Int96, Timestamp { .. }) => Some(wide.clone()),
            (Timestamp { is_utc, .. }, Timestamp { is_utc: is_also_utc, .. })
            | (Time { is_utc, .. }, Time { is_utc: is_also_utc, .. }) => {
                (is_coarser && is_utc == is_also_utc).then(|| wide.clone())
            }
            (Duration { .. }, Duration { .. }) if is_coarser => Some(wide.clone()),
            _ => None,
        }
    }

    /// Appends `value` as the type `to` stores it. Gives `None` if it would not be the same value.
    pub fn convert(&self, value: &[u8], to: &Self, out: &mut Vec<u8>) -> Option<()> {
        use Meaning::*;
        match (self.meaning, to.meaning) {
            (Text | Json | Unmarked, Text) => out.extend(str::from_utf8(value).ok()?.as_bytes()),
            (Float, Float) => out.extend(float(value)?.to_le_bytes()),
            (Integer { .. }, Float) => {
                let exact = self.integer(value).filter(|&whole| whole as f64 as i128 == whole)?;
                out.extend((exact as f64).to_le_bytes());
            }
            (Integer { .. }, Integer { .. }) => to.store(self.integer(value)?, out)?,
            (Integer { .. } | Decimal { .. }, Decimal { scale, .. }) => {
                let places = u32::try_from(scale - self.meaning.digits().1).ok()?;
                to.store(self.integer(value)?.checked_mul(10i128.checked_pow(places)?)?, out)?;
            }
            (Int96 | Timestamp { .. }, Timestamp { .. })
            | (Time { .. }, Time { .. })
            | (Duration { .. }, Duration { .. }) => {
                let unit = i128::from(to.meaning.unit_nanos());
                to.store(self.nanos(value).filter(|nanos| nanos % unit == 0)? / unit, out)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// What a column of this type holds, for a message.
    pub fn describe(&self) -> String {
        use Meaning::*;
        let name = |unit: TimeUnit| format!("{unit:?}s").to_lowercase();
        let zone = |is_utc| if is_utc { "UTC" } else { "local" };
        let sign = |is_signed| if is_signed { "" } else { "unsigned " };
        match self.meaning {
            Null => "nulls".into(),
            Boolean => "booleans".into(),
            Integer { bits, is_signed } => format!("{}{bits}-bit integers", sign(is_signed)),
            Integer128 { is_signed } => format!("{}128-bit integers", sign(is_signed)),
            Float => format!("{}-bit floats", 8 * self.width.unwrap_or(0)),
            Decimal { precision, scale } => format!("decimals ({precision}, {scale})"),
            Text => "text".into(),
            Json => "JSON".into(),
            Uuid => "UUIDs".into(),
            Interval => "intervals".into(),
            Date => "dates".into(),
            Time { unit, is_utc } => format!("{} times of day in {}", zone(is_utc), name(unit)),
            Timestamp { unit, is_utc } => format!("{} timestamps in {}", zone(is_utc), name(unit)),
            Int96 => "INT96 timestamps".into(),
            Duration { unit } => format!("durations in {}", name(unit)),
            Unmarked | Binary => match (&self.logical, self.width) {
                (Some(logical), _) => format!("bytes marked {logical:?}"),
                (None, Some(width)) => format!("values of {width} bytes"),
                (None, None) => "bytes".into(),
            },
        }
    }
}

/// The logical type of a leaf or a group. One from a later version of Parquet cannot be written
/// again, but its bytes can.
pub fn known_mark(stored: &Type) -> Option<LogicalType> {
    let mark = stored.get_basic_info().logical_type_ref();
    mark.filter(|mark| !matches!(mark, LogicalType::_Unknown { .. })).cloned()
}

/// A big-endian number in two's complement, as `N` bytes if it fits.
pub fn sign_extended<const N: usize>(value: &[u8]) -> Option<[u8; N]> {
    let (excess, digits) = value.split_at(value.len().saturating_sub(N));
    let sign = if matches!(digits, [0x80..=0xFF, ..]) { 0xFF } else { 0 };
    let mut bytes = [sign; N];
    bytes[N - digits.len()..].copy_from_slice(digits);
    excess.iter().all(|&byte| byte == sign).then_some(bytes)
}

/// A float of any width, exactly.
pub fn float(value: &[u8]) -> Option<f64> {
    Some(match *value {
        [a, b] => half::f16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]).into(),
        _ => f64::from_le_bytes(value.try_into().ok()?),
    })
}
