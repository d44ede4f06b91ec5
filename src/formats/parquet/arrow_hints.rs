//! Arrow's schema, which some writers store beside Parquet's own. It has what that cannot say,
//! such as time zones, durations and categories.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions, write_message};
use arrow_schema::{DataType, FieldRef, IntervalUnit, Schema, TimeUnit};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::schema::{Field, Shape};
use super::value_type::{Meaning, NANOS_PER_SECOND, ValueType};
use crate::formats::reading::catch_decoder_panic;

const METADATA_KEY: &str = "ARROW:schema";

/// Takes Arrow's schema out of a file's metadata, and gives each field its entry.
pub fn apply(metadata: &mut BTreeMap<String, String>, columns: &mut [Field]) {
    let decode = |text: String| {
        let bytes = BASE64_STANDARD.decode(text).ok()?;
        catch_decoder_panic(|| arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok())?
    };
    let Some(schema) = metadata.remove(METADATA_KEY).and_then(decode) else { return };
    for (key, value) in schema.metadata().iter() {
        metadata.entry(key.clone()).or_insert_with(|| value.clone());
    }
    attach(columns, schema.fields());
}

fn attach(fields: &mut [Field], hints: &[FieldRef]) {
    if fields.len() != hints.len() {
        return;
    }
    for (field, hint) in fields.iter_mut().zip(hints) {
        attach(field.children_mut(), children(hint.data_type()));
        field.hint = Some(Arc::clone(hint));
        if let (Shape::Leaf(leaf), DataType::Duration(unit)) = (&mut field.shape, hint.data_type())
            && *leaf == ValueType::INTEGER
        {
            let unit = match unit {
                TimeUnit::Second => NANOS_PER_SECOND,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            };
            leaf.meaning = Meaning::Duration { unit };
        }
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

/// The entry that is true of the fields of two files, if there is one.
pub fn common(one: &Field, other: &Field) -> Option<FieldRef> {
    let (one, other) = (one.hint.as_ref()?, other.hint.as_ref()?);
    let data_type = match (one.data_type(), other.data_type()) {
        // Together they may have more categories than either's keys can count.
        (DataType::Dictionary(_, values), DataType::Dictionary(..)) => {
            DataType::Dictionary(Box::new(DataType::Int32), values.clone())
        }
        (one, other) if *one == with_children(other, children(one).to_vec()) => one.clone(),
        _ => return None,
    };
    (one.metadata() == other.metadata())
        .then(|| Arc::new(one.as_ref().clone().with_data_type(data_type)))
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
    let pairs: std::collections::HashMap<_, _> = metadata.clone().into_iter().collect();
    let schema = Schema::new_with_metadata(Vec::from_iter(columns.iter().map(to_arrow)), pairs);
    let (options, mut bytes) = (IpcWriteOptions::default(), Vec::new());
    let message = IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(
        &schema,
        &mut DictionaryTracker::new(true),
        &options,
    );
    write_message(&mut bytes, message, &options).expect("a schema can be written to memory");
    metadata.insert(METADATA_KEY.into(), BASE64_STANDARD.encode(bytes));
}

/// A field's entry: its hint, or else what Arrow's readers would make of it.
fn to_arrow(field: &Field) -> FieldRef {
    let mut children: Vec<_> = field.children().iter().map(to_arrow).collect();
    if let Shape::List { is_map: true, .. } = field.shape {
        children[0] = with_required_keys(&children[0]);
    }
    let data_type = match (&field.hint, &field.shape) {
        (Some(hint), _) => with_children(hint.data_type(), children),
        (None, Shape::Leaf(leaf)) => leaf_type(leaf),
        (None, Shape::Struct(..)) => DataType::Struct(children.into()),
        (None, Shape::List { is_map: true, .. }) => DataType::Map(children.remove(0), false),
        (None, Shape::List { .. }) => DataType::List(children.remove(0)),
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
        (Meaning::Time { unit }, Some(4)) => Time32(time_unit(unit)),
        (Meaning::Time { unit }, _) => Time64(time_unit(unit)),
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
