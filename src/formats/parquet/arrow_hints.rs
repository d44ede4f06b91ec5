//! Arrow's schema, which some writers store beside Parquet's own. It has what that cannot say,
//! such as time zones, durations and categories.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions, write_message};
use arrow_schema::{DataType, FieldRef, IntervalUnit, Schema, TimeUnit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::errors::Result;

use super::file::malformed;
use super::schema::{Field, ORDERED_CATEGORIES, Shape, TIME_ZONE};
use super::value_type::{Meaning, NANOS_PER_SECOND, ValueType};

const METADATA_KEY: &str = "ARROW:schema";

/// Takes Arrow's schema out of a file's metadata, and gives each field its entry.
pub fn apply(metadata: &mut BTreeMap<String, String>, columns: &mut [Field]) -> Result<()> {
    let Some(text) = metadata.remove(METADATA_KEY) else { return Ok(()) };
    let schema = decode(&text).ok_or_else(|| malformed("its Arrow schema cannot be read"))?;
    for (key, value) in schema.metadata().iter() {
        metadata.entry(key.clone()).or_insert_with(|| value.clone());
    }
    attach(columns, schema.fields());
    Ok(())
}

/// Arrow has no integers of 128 bits, and its crate refuses a schema in which Polars names one. So
/// they pass through it as integers of 64 bits.
fn decode(text: &str) -> Option<Schema> {
    let mut bytes = BASE64_STANDARD.decode(text).ok()?;
    for place in integer_widths(&bytes)?.into_iter().flatten() {
        if bytes[place] == 128 {
            bytes[place] = 64;
        }
    }
    arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()
}

/// For each leaf of an encoded schema that is an integer, where the low byte of its width is.
fn integer_widths(encoded: &[u8]) -> Option<Vec<Option<usize>>> {
    // The message follows its length, and nowadays a marker before that.
    let start = if encoded.starts_with(&[0xFF; 4]) { 8 } else { 4 };
    let schema = arrow_ipc::root_as_message(encoded.get(start..)?).ok()?.header_as_schema()?;
    let (mut fields, mut places) = (Vec::from_iter(schema.fields()?.iter().rev()), Vec::new());
    while let Some(field) = fields.pop() {
        match field.children() {
            Some(children) if !children.is_empty() => fields.extend(children.iter().rev()),
            _ => places.push(field.type_as_int().map(|arrow_ipc::Int { _tab: table }| {
                start + table.loc() + usize::from(table.vtable().get(arrow_ipc::Int::VT_BITWIDTH))
            })),
        }
    }
    Some(places)
}

fn attach(fields: &mut [Field], hints: &[FieldRef]) {
    // A program that changed the columns has left the schema as it was. Arrow's readers ignore it too.
    if fields.len() != hints.len() {
        return;
    }
    for (field, hint) in fields.iter_mut().zip(hints) {
        attach(field.children_mut(), children(hint.data_type()));
        if let Shape::Leaf(leaf) = &mut field.shape {
            leaf.meaning = hinted_meaning(leaf, hint.data_type());
        }
        field.hint = Some(Arc::clone(hint));
        annotate(field, hint);
    }
}

fn hinted_meaning(leaf: &ValueType, hint: &DataType) -> Meaning {
    match hint {
        DataType::Duration(unit) if *leaf == ValueType::INTEGER => Meaning::Duration {
            unit: match unit {
                TimeUnit::Second => NANOS_PER_SECOND,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            },
        },
        DataType::Int64 | DataType::UInt64
            if (leaf.meaning, leaf.width) == (Meaning::Binary, Some(16)) =>
        {
            Meaning::Integer128 { is_signed: *hint == DataType::Int64 }
        }
        _ => leaf.meaning,
    }
}

/// Notes all that a field's entry says beyond its type and the layout of its arrays.
fn annotate(field: &mut Field, hint: &arrow_schema::Field) {
    for (key, value) in hint.metadata().iter().filter(|(key, value)| is_annotation(key, value)) {
        field.annotations.insert(key.clone(), value.clone());
    }
    if hint.dict_is_ordered() == Some(true) {
        // Polars lists them itself, and has only those that occur in the dictionary.
        let listed = hint.metadata().iter().find(|(key, _)| key.starts_with("_PL_ENUM_VALUES"));
        let list = listed.map(|(_, list)| list.clone()).unwrap_or_default();
        field.annotations.insert(ORDERED_CATEGORIES.into(), list);
    }
    let values = value_type(hint.data_type());
    if let DataType::Timestamp(_, Some(zone)) = values {
        field.set_time_zone(zone);
    }
    if field.value_type().is_some_and(|leaf| !is_same_kind(&leaf_type(leaf), values)) {
        field.annotations.insert("Arrow type".into(), values.to_string());
    }
}

/// The exceptions say nothing of the values, or nothing that Parquet's schema does not.
fn is_annotation(key: &str, value: &str) -> bool {
    match key {
        "PARQUET:field_id" => false,
        "ARROW:extension:name" => !matches!(value, "arrow.json" | "arrow.uuid"),
        _ => !value.is_empty() && !key.starts_with("_PL_CATEGORICAL"),
    }
}

fn value_type(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}

/// Whether the two differ at most in how Arrow lays them out. Parquet has the unit and the width.
fn is_same_kind(stored: &DataType, hint: &DataType) -> bool {
    use DataType::*;
    match (stored, hint) {
        (Utf8, LargeUtf8 | Utf8View) | (Binary, LargeBinary | BinaryView) | (Date32, Date64) => {
            true
        }
        (Timestamp(..), Timestamp(..)) | (Time32(_) | Time64(_), Time32(_) | Time64(_)) => true,
        (
            Decimal128(..) | Decimal256(..),
            Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..),
        ) => true,
        _ => stored == hint || (stored.is_integer() && hint.is_integer()),
    }
}

fn children(data_type: &DataType) -> &[FieldRef] {
    use DataType::*;
    match data_type {
        Struct(fields) => fields,
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _)
        | Map(item, _) => std::slice::from_ref(item),
        _ => &[],
    }
}

fn with_children(data_type: &DataType, mut children: Vec<FieldRef>) -> DataType {
    use DataType::*;
    let mut data_type = data_type.clone();
    match &mut data_type {
        Struct(fields) => *fields = children.into(),
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _)
        | Map(item, _) => {
            *item = children.pop().unwrap_or_else(|| Arc::clone(item));
        }
        _ => {}
    }
    data_type
}

pub fn time_zone(field: &Field) -> Option<&str> {
    if let DataType::Timestamp(_, zone) = field.hint.as_ref()?.data_type() {
        zone.as_deref()
    } else {
        None
    }
}

/// Whether the order of a field's dictionary has a meaning: that of its categories.
pub fn is_categorical(field: &Field) -> bool {
    field.hint.as_ref().is_some_and(|hint| matches!(hint.data_type(), DataType::Dictionary(..)))
}

/// The entry of the field that two files' fields were joined into. They have equal annotations.
pub fn common(
    joined: &Field,
    one: Option<&FieldRef>,
    other: Option<&FieldRef>,
) -> Option<FieldRef> {
    use DataType::{Dictionary, Int32};
    let model = one.or(other)?;
    let mut entry = model.as_ref().clone();
    let data_type = match one.zip(other).map(|(_, other)| (model.data_type(), other.data_type())) {
        Some((own, others)) if *own == with_children(others, children(own).to_vec()) => {
            // Together they may have more categories than either's keys can count.
            let is_open = model.dict_is_ordered() == Some(false) && model.metadata().is_empty();
            if !is_open && other?.metadata() == model.metadata() {
                return Some(Arc::clone(model));
            }
            if is_categorical(joined) {
                Dictionary(Int32.into(), value_type(own).clone().into())
            } else {
                own.clone()
            }
        }
        Some((Dictionary(..), Dictionary(..))) => {
            Dictionary(Int32.into(), default_type(joined).into())
        }
        _ => default_type(joined),
    };
    let annotations = model.metadata().iter().filter(|(key, value)| is_annotation(key, value));
    entry.set_metadata(
        annotations.map(|(key, value)| (key.clone(), value.clone())).collect::<HashMap<_, _>>(),
    );
    Some(Arc::new(entry.with_data_type(data_type)))
}

/// Adds Arrow's schema to an output's metadata, if any input had one.
pub fn store(columns: &[Field], metadata: &mut BTreeMap<String, String>) {
    fn has_hint(field: &Field) -> bool {
        field.hint.is_some() || field.children().iter().any(has_hint)
    }
    if !columns.iter().any(has_hint) {
        return;
    }
    // Arrow's readers take the other metadata from here too.
    let pairs: HashMap<_, _> = metadata.clone().into_iter().collect();
    let schema = Schema::new_with_metadata(Vec::from_iter(columns.iter().map(to_arrow)), pairs);
    let (options, mut bytes) = (IpcWriteOptions::default(), Vec::new());
    let message = IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(
        &schema,
        &mut DictionaryTracker::new(true),
        &options,
    );
    write_message(&mut bytes, message, &options).expect("a schema can be written to memory");
    let leaves = columns.iter().flat_map(Field::leaves).filter_map(Field::value_type);
    for (leaf, place) in leaves.zip(integer_widths(&bytes).unwrap_or_default()) {
        if let (Meaning::Integer128 { .. }, Some(place)) = (leaf.meaning, place) {
            bytes[place] = 128;
        }
    }
    metadata.insert(METADATA_KEY.into(), BASE64_STANDARD.encode(bytes));
}

/// A field's entry: its hint, or else what Arrow's readers would make of it.
fn to_arrow(field: &Field) -> FieldRef {
    let data_type = match &field.hint {
        Some(hint) => with_children(hint.data_type(), child_entries(field)),
        None => default_type(field),
    };
    let metadata = field.hint.as_ref().map(|hint| hint.metadata().clone());
    let is_ordered = field.hint.as_ref().and_then(|hint| hint.dict_is_ordered());
    let entry = arrow_schema::Field::new(&field.name, data_type, field.is_optional);
    Arc::new(
        entry
            .with_metadata(metadata.unwrap_or_default())
            .with_dict_is_ordered(is_ordered == Some(true)),
    )
}

fn child_entries(field: &Field) -> Vec<FieldRef> {
    let mut children: Vec<_> = field.children().iter().map(to_arrow).collect();
    if let Shape::List { is_map: true, .. } = field.shape {
        children[0] = with_required_keys(&children[0]);
    }
    children
}

fn default_type(field: &Field) -> DataType {
    let mut children = child_entries(field);
    match &field.shape {
        Shape::Leaf(leaf) => match (leaf_type(leaf), field.annotations.get(TIME_ZONE)) {
            (DataType::Timestamp(unit, _), Some(zone)) => {
                DataType::Timestamp(unit, Some(zone.as_str().into()))
            }
            (data_type, _) => data_type,
        },
        Shape::Struct(..) => DataType::Struct(children.into()),
        Shape::List { is_map: true, .. } => DataType::Map(children.remove(0), false),
        Shape::List { .. } => DataType::List(children.remove(0)),
    }
}

/// A map's entries as [`Field::to_parquet`] writes them.
fn with_required_keys(entries: &FieldRef) -> FieldRef {
    let mut members = children(entries.data_type()).to_vec();
    members[0] = Arc::new(members[0].as_ref().clone().with_nullable(false));
    Arc::new(entries.as_ref().clone().with_data_type(DataType::Struct(members.into())))
}

fn leaf_type(leaf: &ValueType) -> DataType {
    use DataType::*;
    let time_unit = |nanos| match nanos {
        1 => TimeUnit::Nanosecond,
        1_000 => TimeUnit::Microsecond,
        1_000_000 => TimeUnit::Millisecond,
        _ => TimeUnit::Second,
    };
    match (leaf.meaning, leaf.width) {
        (Meaning::Null, _) => Null,
        (Meaning::Boolean, _) => Boolean,
        (Meaning::Integer { bits, is_signed }, _) => match (bits, is_signed) {
            (8, true) => Int8,
            (16, true) => Int16,
            (32, true) => Int32,
            (_, true) => Int64,
            (8, false) => UInt8,
            (16, false) => UInt16,
            (32, false) => UInt32,
            (_, false) => UInt64,
        },
        (Meaning::Integer128 { is_signed: true }, _) => Int64,
        (Meaning::Integer128 { .. }, _) => UInt64,
        (Meaning::Float, Some(2)) => Float16,
        (Meaning::Float, Some(4)) => Float32,
        (Meaning::Float, _) => Float64,
        (Meaning::Decimal { precision: precision @ ..=38, scale }, None | Some(..=16)) => {
            Decimal128(precision as u8, scale as i8)
        }
        (Meaning::Decimal { precision, scale }, _) => Decimal256(precision as u8, scale as i8),
        (Meaning::Text | Meaning::Json, _) => Utf8,
        (Meaning::Interval, _) => Interval(IntervalUnit::DayTime),
        (Meaning::Date, _) => Date32,
        (Meaning::Time { unit, .. }, Some(4)) => Time32(time_unit(unit)),
        (Meaning::Time { unit, .. }, _) => Time64(time_unit(unit)),
        (Meaning::Timestamp { unit, is_utc }, _) => {
            Timestamp(time_unit(unit), is_utc.then(|| "UTC".into()))
        }
        (Meaning::Int96, _) => Timestamp(TimeUnit::Nanosecond, None),
        (Meaning::Duration { unit }, _) => Duration(time_unit(unit)),
        (Meaning::Unmarked | Meaning::Uuid | Meaning::Binary, None) => Binary,
        (Meaning::Unmarked | Meaning::Uuid | Meaning::Binary, Some(width)) => {
            FixedSizeBinary(width as i32)
        }
    }
}
