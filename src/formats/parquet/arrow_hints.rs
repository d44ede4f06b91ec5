//! Arrow's schema, which some writers store beside Parquet's own. It has what that cannot say,
//! such as time zones, durations and categories.

use std::sync::Arc;

use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator, IpcWriteOptions, write_message};
use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, Schema, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::schema::{ORDERED_CATEGORIES, TIME_ZONE};
use super::{Meaning, Node, Pairs, Result, Shape, ValueType, malformed};

const METADATA_KEY: &str = "ARROW:schema";

/// Takes Arrow's schema out of a file's metadata, and gives each node its entry.
pub fn apply(metadata: &mut Pairs, columns: &mut [Node]) -> Result<()> {
    let Some(text) = metadata.remove(METADATA_KEY) else { return Ok(()) };
    let schema = decode(&text).ok_or_else(|| malformed("its Arrow schema cannot be read"))?;
    for (key, value) in schema.metadata() {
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

fn attach(nodes: &mut [Node], hints: &[FieldRef]) {
    use DataType::{Duration, Int64, UInt64};
    // A program that changed the columns has left the schema as it was. Arrow's readers ignore it too.
    if nodes.len() != hints.len() {
        return;
    }
    for (node, hint) in nodes.iter_mut().zip(hints) {
        attach(&mut node.children, children(hint.data_type()));
        if let Shape::Leaf(leaf) = &mut node.shape {
            let has_128_bits = (leaf.meaning, leaf.width) == (Meaning::Binary, Some(16));
            leaf.meaning = match *hint.data_type() {
                Duration(unit) if *leaf == ValueType::INTEGER => Meaning::Duration { unit },
                Int64 if has_128_bits => Meaning::Integer128 { is_signed: true },
                UInt64 if has_128_bits => Meaning::Integer128 { is_signed: false },
                _ => leaf.meaning,
            };
        }
        node.hint = Some(Arc::clone(hint));
        annotate(node, hint);
    }
}

/// Notes all that a node's entry says beyond its type and the layout of its arrays.
fn annotate(node: &mut Node, hint: &Field) {
    let notes = hint.metadata().iter().filter(|(key, value)| is_annotation(key, value));
    node.annotations.extend(notes.map(|(key, value)| (key.clone(), value.clone())));
    if hint.dict_is_ordered() == Some(true) {
        // Polars lists them itself, and has only those that occur in the dictionary.
        let listed = hint.metadata().iter().find(|(key, _)| key.starts_with("_PL_ENUM_VALUES"));
        let list = listed.map(|(_, list)| list.clone()).unwrap_or_default();
        node.annotations.insert(ORDERED_CATEGORIES.into(), list);
    }
    let own = hint.data_type();
    let values = if let DataType::Dictionary(_, values) = own { values } else { own };
    if let DataType::Timestamp(_, Some(zone)) = values {
        node.set_time_zone(zone);
    }
    if node.value_type().is_some() && !is_same_kind(&default_type(node), values) {
        node.annotations.insert("Arrow type".into(), values.to_string());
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

/// Whether the two differ at most in how Arrow lays them out. Parquet has the unit and the width.
fn is_same_kind(stored: &DataType, hint: &DataType) -> bool {
    use DataType::*;
    match (stored, hint) {
        (Utf8, LargeUtf8 | Utf8View) | (Binary, LargeBinary | BinaryView) => true,
        (Date32, Date64) | (Timestamp(..), Timestamp(..)) => true,
        (Time32(_) | Time64(_), Time32(_) | Time64(_)) => true,
        _ if stored.is_decimal() => hint.is_decimal(),
        _ if stored.is_integer() => hint.is_integer(),
        _ => stored == hint,
    }
}

fn children(data_type: &DataType) -> &[FieldRef] {
    use DataType::*;
    let item = match data_type {
        Struct(fields) => return fields,
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => item,
        FixedSizeList(item, _) | Map(item, _) => item,
        _ => return &[],
    };
    std::slice::from_ref(item)
}

fn with_children(data_type: &DataType, children: &[FieldRef]) -> DataType {
    use DataType::*;
    match (data_type, children.last().cloned()) {
        (Struct(_), _) => Struct(children.into()),
        (List(_), Some(item)) => List(item),
        (LargeList(_), Some(item)) => LargeList(item),
        (ListView(_), Some(item)) => ListView(item),
        (LargeListView(_), Some(item)) => LargeListView(item),
        (&FixedSizeList(_, size), Some(item)) => FixedSizeList(item, size),
        (&Map(_, is_sorted), Some(item)) => Map(item, is_sorted),
        _ => data_type.clone(),
    }
}

/// The entry of a node that still has one file's entry, now that it is joined with a node that has
/// the entry `other`. Their annotations are equal.
pub fn common(joined: &Node, other: Option<&FieldRef>) -> Option<FieldRef> {
    use DataType::{Dictionary, Int32};
    let model = joined.hint.as_ref().or(other)?;
    let own = model.data_type();
    let others = joined.hinted_type().and(other).map(|hint| hint.data_type());
    let is_alike = others.is_some_and(|others| *own == with_children(others, children(own)));
    // Together they may have more categories than either's keys can count.
    let is_open = model.dict_is_ordered() == Some(false) && model.metadata().is_empty();
    if is_alike && !is_open && other?.metadata() == model.metadata() {
        return Some(Arc::clone(model));
    }
    let mut data_type = match own {
        Dictionary(_, values) if is_alike => (**values).clone(),
        _ if is_alike => own.clone(),
        _ => default_type(joined),
    };
    if matches!((own, others), (Dictionary(..), Some(Dictionary(..)))) {
        data_type = Dictionary(Int32.into(), data_type.into());
    }
    let mut entry = Field::clone(model).with_data_type(data_type);
    entry.metadata_mut().retain(|key, value| is_annotation(key, value));
    Some(entry.into())
}

/// Adds Arrow's schema to an output's metadata, if any input had one.
pub fn store(columns: &[Node], metadata: &mut Pairs) {
    // The parts of a column have hints only if the column has one.
    if columns.iter().all(|column| column.hint.is_none()) {
        return;
    }
    // Arrow's readers take the other metadata from here too.
    let schema = Schema::new_with_metadata(to_arrow(columns), metadata.clone());
    let (options, mut tracker) = (IpcWriteOptions::default(), DictionaryTracker::new(true));
    let (encoder, mut bytes) = (IpcDataGenerator::default(), Vec::new());
    let message = encoder.schema_to_bytes_with_dictionary_tracker(&schema, &mut tracker, &options);
    write_message(&mut bytes, message, &options).expect("a schema can be written to memory");
    let leaves = columns.iter().flat_map(Node::leaves);
    for ((_, leaf), place) in leaves.zip(integer_widths(&bytes).unwrap_or_default()) {
        if let (Meaning::Integer128 { .. }, Some(place)) = (leaf.meaning, place) {
            bytes[place] = 128;
        }
    }
    metadata.insert(METADATA_KEY.into(), BASE64_STANDARD.encode(bytes));
}

/// Each node's entry: its hint, or else what Arrow's readers would make of it.
fn to_arrow(nodes: &[Node]) -> Vec<FieldRef> {
    let entry = |node: &Node| {
        let entry = |data_type| Field::new(&node.name, data_type, node.is_optional);
        let Some(hint) = &node.hint else { return entry(default_type(node)) };
        entry(with_children(hint.data_type(), &to_arrow(&node.children)))
            .with_metadata(hint.metadata().clone())
            .with_dict_is_ordered(hint.dict_is_ordered() == Some(true))
    };
    nodes.iter().map(entry).map(Arc::new).collect()
}

fn default_type(node: &Node) -> DataType {
    use DataType::*;
    let leaf = match &node.shape {
        Shape::Leaf(leaf) => leaf,
        Shape::Struct(_) => return Struct(to_arrow(&node.children).into()),
        Shape::List => return List(to_arrow(&node.children).remove(0)),
        Shape::Map => return Map(to_arrow(&node.children).remove(0), false),
    };
    let zone = node.annotations.get(TIME_ZONE).map(|zone| zone.as_str().into());
    match (leaf.meaning, leaf.width) {
        (Meaning::Null, _) => Null,
        (Meaning::Boolean, _) => Boolean,
        (Meaning::Integer { bits, is_signed }, _) => {
            let types = [[UInt8, UInt16, UInt32, UInt64], [Int8, Int16, Int32, Int64]];
            types[usize::from(is_signed)][(bits / 8).ilog2() as usize].clone()
        }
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
        (Meaning::Time { unit, .. }, Some(4)) => Time32(unit),
        (Meaning::Time { unit, .. }, _) => Time64(unit),
        (Meaning::Timestamp { unit, is_utc }, _) => {
            Timestamp(unit, zone.or(is_utc.then(|| "UTC".into())))
        }
        (Meaning::Int96, _) => Timestamp(TimeUnit::Nanosecond, zone),
        (Meaning::Duration { unit }, _) => Duration(unit),
        (Meaning::Uuid | Meaning::Binary, Some(width)) => FixedSizeBinary(width as i32),
        (Meaning::Unmarked | Meaning::Uuid | Meaning::Binary, _) => Binary,
    }
}
