//! The key-value metadata of an output, where writers keep what Parquet's schema cannot say.
//!
//! What the inputs' metadata says of their columns has to be rewritten for those of the output.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Value, json};

use super::arrow_hints;
use super::input::{
    DATASETS, FileSchema, PANDAS, SPARK_PREFIX, SPARK_SCHEMA, column_entries, json_at,
};
use super::joining::JoinedInput;
use super::schema::{Node, Pairs};
use super::value_type::{Meaning, ValueType};
use crate::runtime::{Error, Result};

/// The starts of the keys that tell of an input's columns or pages, and would mislead a reader
/// of the output.
const OUTDATED: [&str; 11] = [
    PANDAS,
    DATASETS,
    SPARK_PREFIX,
    "avro.schema",
    "content_defined_chunking",
    "duckdb.",
    "iceberg.schema",
    "parquet.avro.schema",
    "parquet.proto.",
    "thrift.",
    "writer.model.name",
];

/// The metadata of an output, whose first `carried` columns come from `inputs`.
pub fn for_output(
    columns: &[Node],
    carried: usize,
    inputs: &[JoinedInput<'_>],
    has_same_rows: bool,
) -> Result<Pairs> {
    // Any other pair is kept, unless the inputs disagree on it.
    let mut agreed = BTreeMap::new();
    for (key, value) in
        inputs.iter().filter_map(|input| input.schema).flat_map(|file| &file.metadata)
    {
        if !OUTDATED.iter().any(|start| key.starts_with(start)) {
            agreed.entry(key).or_insert(Some(value)).take_if(|first| *first != value);
        }
    }
    let mut metadata = calendar_pairs(inputs)?;
    metadata
        .extend(agreed.into_iter().filter_map(|(key, value)| Some((key.clone(), value?.clone()))));
    for (key, object) in [
        (PANDAS, pandas_table(&columns[..carried], inputs, has_same_rows)),
        (DATASETS, datasets_features(&columns[..carried], inputs)),
        (SPARK_SCHEMA, spark_schema(columns, inputs)),
    ] {
        metadata.extend(object.map(|object| (key.into(), object.to_string())));
    }
    arrow_hints::store(columns, &mut metadata);
    Ok(metadata)
}

/// The keys from which Spark learns the calendar. A file can have only one.
fn calendar_pairs(inputs: &[JoinedInput<'_>]) -> Result<Pairs> {
    let files = || inputs.iter().filter_map(|input| Some((input.name, input.schema?)));
    // The model is an input with dates; if there is one, an input with Julian dates.
    let rank =
        |file: &FileSchema| meanings(file).filter_map(|own| file.calendar.is_julian(own)).max();
    let from_spark = files().filter(|(_, file)| file.calendar.is_from_spark);
    let Some((model_name, model)) = from_spark.min_by_key(|(_, file)| Reverse(rank(file))) else {
        return Ok(Pairs::new());
    };
    // Julian dates depend on the writer's time zone too.
    let time_zone = format!("{SPARK_PREFIX}timeZone");
    let zone_if_julian = |file: &FileSchema, meaning| {
        (file.calendar.is_julian(meaning) == Some(true))
            .then(|| file.metadata.get(&time_zone).cloned())
    };
    for (name, file) in files() {
        if meanings(file).any(|own| zone_if_julian(file, own) != zone_if_julian(model, own)) {
            let problem = format!(
                "{model_name} and {name} count old dates in different calendars, and a file can name only one"
            );
            let cure = "write them again with one version of Spark, or write a result for each into a folder: {output=results/}";
            return Err(Error::input(problem).with_cure(cure));
        }
    }
    let mut pairs = model.metadata.clone();
    pairs.retain(|key, _| key.starts_with(SPARK_PREFIX) && key != SPARK_SCHEMA);
    Ok(pairs)
}

/// The meanings of a file's leaves that have values.
fn meanings(file: &FileSchema) -> impl Iterator<Item = Meaning> {
    let leaves = file.columns.iter().flat_map(Node::leaves);
    leaves.filter(|(leaf, _)| !leaf.is_all_null).map(|(_, value_type)| value_type.meaning)
}

/// For each column, the distinct entries that the inputs have for it under `key`. An entry counts
/// only if the column has kept the type that it describes.
fn kept_entries(columns: &[Node], inputs: &[JoinedInput<'_>], key: &str) -> Vec<Vec<Value>> {
    let mut kept = vec![Vec::new(); columns.len()];
    for (input, file) in inputs.iter().filter_map(|input| Some((input, input.schema?))) {
        let mut entries = column_entries(&file.metadata, key);
        for (&place, own) in &input.typed {
            if own.has_type_of(&columns[place])
                && let Some(entry) = entries.swap_remove(&own.name).filter(Value::is_object)
                && !kept[place].contains(&entry)
            {
                kept[place].push(entry);
            }
        }
    }
    kept
}

/// The features of the `datasets` library, which infers those of the other columns.
fn datasets_features(columns: &[Node], inputs: &[JoinedInput<'_>]) -> Option<Value> {
    let entries = columns.iter().zip(kept_entries(columns, inputs, DATASETS));
    let features: Map<_, _> = entries
        .filter_map(|(column, entries)| Some((column.name.clone(), entries.into_iter().next()?)))
        .collect();
    (!features.is_empty()).then(|| json!({"info": {"features": features}}))
}

/// Spark reads no column that its own schema lacks, so that has all of them or is left out.
fn spark_schema(columns: &[Node], inputs: &[JoinedInput<'_>]) -> Option<Value> {
    let entries = kept_entries(columns, inputs, SPARK_SCHEMA);
    entries.iter().flatten().next()?;
    let mut fields = Vec::new();
    for (column, entries) in columns.iter().zip(entries) {
        let plain = |name| json!({"type": name, "metadata": {}});
        let mut field = match (entries.first(), column.value_type()) {
            (Some(entry), _) => entry.clone(),
            (_, Some(own)) if *own == ValueType::TEXT => plain("string"),
            (_, Some(own)) if *own == ValueType::INTEGER => plain("long"),
            (_, Some(own)) if *own == ValueType::DOUBLE => plain("double"),
            (_, Some(own)) if *own == ValueType::BOOLEAN => plain("boolean"),
            _ => return None,
        };
        (field["name"], field["nullable"]) = (json!(column.name), json!(column.is_optional));
        fields.push(field);
    }
    Some(json!({"type": "struct", "fields": fields}))
}

/// What pandas keeps: its index, and the dtype of each column.
fn pandas_table(
    columns: &[Node],
    inputs: &[JoinedInput<'_>],
    has_same_rows: bool,
) -> Option<Value> {
    let (first, mut pandas) =
        inputs.iter().find_map(|input| Some((input, json_at(&input.schema?.metadata, PANDAS)?)))?;
    let mut described = pandas_columns(columns, inputs);
    let renamed = first.typed.iter().map(|(&place, own)| (own.name.as_str(), &columns[place].name));
    let (new_names, mut index_columns) = (HashMap::<_, _>::from_iter(renamed), Vec::new());
    for index in pandas["index_columns"].as_array()? {
        let range = if index.is_object() { first.schema?.index.as_ref() } else { None };
        let own_name = range.map(|range| range.node.name.as_str()).or(index.as_str());
        match (own_name.and_then(|own| new_names.get(own)), range) {
            (Some(&name), Some(range))
                if described.iter().all(|entry| entry["field_name"] != *name) =>
            {
                let shown = if range.is_column { json!(name) } else { range.name.clone() };
                described.push(json!({
                    "name": shown, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": null
                }));
                index_columns.push(json!(name));
            }
            (Some(name), _) => index_columns.push(json!(name)),
            (None, Some(_)) if has_same_rows => index_columns.push(index.clone()),
            (None, _) => {}
        }
    }
    // Muster's names cannot be read as numbers or tuples, as the input's may have been.
    let levels = pandas["column_indexes"].as_array().map(Vec::as_slice);
    if !matches!(levels, Some([only]) if only["pandas_type"] == "unicode") {
        pandas["column_indexes"] = json!([]);
    }
    (pandas["columns"], pandas["index_columns"]) = (described.into(), index_columns.into());
    Some(pandas)
}

fn pandas_columns(columns: &[Node], inputs: &[JoinedInput<'_>]) -> Vec<Value> {
    let mut described = Vec::new();
    for (place, entries) in kept_entries(columns, inputs, PANDAS).iter().enumerate() {
        // Of `int64` and `Int64`, the second also holds nulls.
        let entry = entries.iter().min_by_key(|entry| entry["numpy_type"].as_str());
        let Some(mut entry) = entry.cloned() else { continue };
        if entry["name"] == entry["field_name"] {
            entry["name"] = json!(columns[place].name);
        }
        entry["field_name"] = json!(columns[place].name);
        // With a null among them, NumPy's integers would be read as floats.
        if inputs.iter().any(|input| input.typed.get(&place).is_none_or(|own| own.is_all_null))
            && entry["metadata"].is_null()
            && let Some(dtype) = entry["numpy_type"].as_str()
            && let Some((sign @ ("" | "u"), bits)) = dtype.split_once("int")
            && let Ok(bits) = bits.parse::<u8>()
        {
            entry["numpy_type"] = json!(format!("{}Int{bits}", sign.to_uppercase()));
        }
        described.push(entry);
    }
    described
}
