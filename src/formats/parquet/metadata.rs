//! A file's key-value metadata, where writers keep what Parquet's schema cannot say.
//!
//! Some of it describes the columns, and so has to be rewritten for those of an output.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::joining::Source;
use super::pandas;
use super::schema::Field;
use super::value_type::{Meaning, ValueType};
use crate::runtime::{Error, Result};

const DATASETS: &str = "huggingface";
const GEO: &str = "geo";
const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
const SPARK_VERSION: &str = "org.apache.spark.version";
const SPARK_PREFIX: &str = "org.apache.spark.";
/// The starts of the keys that tell of an input's columns or pages, and would mislead a reader
/// of the output.
const OUTDATED: [&str; 11] = [
    pandas::KEY,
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

/// How Spark has counted the days of a file. Before version 3, and later on request, it used the
/// Julian calendar for old dates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Calendar {
    /// Whether Spark wrote it, so that its INT96 timestamps are in UTC.
    pub is_from_spark: bool,
    has_julian_dates: bool,
    has_julian_int96: bool,
}

impl Calendar {
    pub fn of(metadata: &BTreeMap<String, String>) -> Self {
        let is_julian = |first_gregorian: &str, key: &str| {
            metadata.get(SPARK_VERSION).is_some_and(|version| {
                version.as_str() < first_gregorian
                    || metadata.contains_key(&format!("{SPARK_PREFIX}{key}"))
            })
        };
        Self {
            is_from_spark: metadata.keys().any(|key| key.starts_with(SPARK_PREFIX)),
            has_julian_dates: is_julian("3.0.0", "legacyDateTime"),
            has_julian_int96: is_julian("3.1.0", "legacyINT96"),
        }
    }

    /// Whether old values of this meaning are in the Julian calendar. `None` if they have no date.
    pub fn is_julian(self, meaning: Meaning) -> Option<bool> {
        match meaning {
            Meaning::Date | Meaning::Timestamp { is_utc: true, .. } => Some(self.has_julian_dates),
            Meaning::Int96 => Some(self.has_julian_int96),
            _ => None,
        }
    }
}

/// The object that a key holds.
pub fn json_at(metadata: &BTreeMap<String, String>, key: &str) -> Option<Value> {
    serde_json::from_str(metadata.get(key)?).ok().filter(Value::is_object)
}

/// Finds the entry of each column, by name, in the object that a key holds.
type Entries = fn(&Value) -> HashMap<String, Value>;

fn members(object: &Value) -> HashMap<String, Value> {
    object.as_object().cloned().into_iter().flatten().collect()
}

fn datasets_entries(datasets: &Value) -> HashMap<String, Value> {
    members(&datasets["info"]["features"])
}

fn spark_entries(schema: &Value) -> HashMap<String, Value> {
    let fields = schema["fields"].as_array().into_iter().flatten();
    fields.filter_map(|field| Some((field["name"].as_str()?.to_owned(), field.clone()))).collect()
}

/// Gives an input's columns the annotations that its metadata has for them.
pub fn annotate(metadata: &BTreeMap<String, String>, columns: &mut [Field]) {
    let mut annotate_from = |key: &str, entries: Entries, annotate: fn(&mut Field, &Value)| {
        let entries = json_at(metadata, key).map(|value| entries(&value)).unwrap_or_default();
        for column in columns.iter_mut() {
            if let Some(entry) = entries.get(&column.name) {
                annotate(column, entry);
            }
        }
    };
    annotate_from(pandas::KEY, pandas::entries, pandas::annotate);
    annotate_from(DATASETS, datasets_entries, |column, entry| {
        note_features(column, "feature", entry)
    });
    annotate_from(SPARK_SCHEMA, spark_entries, |column, entry| {
        note_spark_types(column, "Spark", entry)
    });
    annotate_from(
        GEO,
        |geo| members(&geo["columns"]),
        |column, entry| {
            for key in ["crs", "edges", "encoding", "epoch"] {
                column
                    .annotations
                    .extend(entry.get(key).map(|value| (key.into(), value.to_string())));
            }
        },
    );
}

/// Notes the features of `datasets`, at any depth, that are more than a value or a list.
fn note_features(column: &mut Field, path: &str, feature: &Value) {
    match (feature, feature["_type"].as_str()) {
        (_, Some("Value")) => {}
        (_, Some("Sequence" | "List" | "LargeList")) => {
            note_features(column, path, &feature["feature"])
        }
        (Value::Object(settings), Some(_)) => {
            let settings = settings.iter().filter(|(_, value)| !value.is_null());
            let sorted = json!(BTreeMap::from_iter(settings));
            column.annotations.insert(path.into(), sorted.to_string());
        }
        (Value::Object(fields), None) => {
            fields
                .iter()
                .for_each(|(name, field)| note_features(column, &format!("{path}.{name}"), field));
        }
        (Value::Array(items), _) => items.iter().for_each(|item| note_features(column, path, item)),
        _ => {}
    }
}

/// Notes what Spark's schema says, at any depth, that Parquet's does not.
fn note_spark_types(column: &mut Field, path: &str, node: &Value) {
    if node["type"] == "udt" || node.as_str().is_some_and(|name| name.starts_with("interval")) {
        let name = node.get("class").or(node.get("pyClass")).unwrap_or(node);
        column.annotations.insert(format!("{path} type"), name.to_string());
        return;
    }
    for (key, value) in members(&node["metadata"]) {
        column.annotations.insert(format!("{path} {key}"), value.to_string());
    }
    for part in
        ["type", "elementType", "keyType", "valueType"].iter().filter_map(|key| node.get(key))
    {
        note_spark_types(column, path, part);
    }
    for (name, field) in spark_entries(node) {
        note_spark_types(column, &format!("{path}.{name}"), &field);
    }
}

/// What the inputs' metadata under one key says of each carried column. An entry counts only if
/// the column has kept the type that it describes.
pub struct ColumnEntries(Vec<Vec<Value>>);

impl ColumnEntries {
    pub fn new(columns: &[Field], sources: &[Source<'_>], key: &str, by_name: Entries) -> Self {
        let mut entries = vec![Vec::new(); columns.len()];
        for source in sources {
            let Some(value) = source.schema.and_then(|schema| json_at(&schema.metadata, key))
            else {
                continue;
            };
            let mut by_name = by_name(&value);
            for &place in source.columns.keys() {
                if let Some(own) = source.typed(place)
                    && own.has_type_of(&columns[place])
                    && let Some(entry) = by_name.remove(&own.name).filter(Value::is_object)
                    && !entries[place].contains(&entry)
                {
                    entries[place].push(entry);
                }
            }
        }
        Self(entries)
    }

    pub fn of(&self, place: usize) -> impl Iterator<Item = &Value> {
        self.0[place].iter()
    }
}

/// The metadata of an output, whose first `carried` columns come from `sources`.
pub fn for_output(
    columns: &[Field],
    carried: usize,
    sources: &[Source<'_>],
    has_same_rows: bool,
) -> Result<BTreeMap<String, String>> {
    // Any other pair is kept, unless the inputs disagree on it.
    let mut pairs = BTreeMap::new();
    for (key, value) in
        sources.iter().filter_map(|source| source.schema).flat_map(|schema| &schema.metadata)
    {
        if !OUTDATED.iter().any(|start| key.starts_with(start)) {
            pairs.entry(key).or_insert(Some(value)).take_if(|first| *first != value);
        }
    }
    let pairs = pairs.into_iter().filter_map(|(key, value)| Some((key, value?)));
    let mut metadata: BTreeMap<_, _> = pairs
        .chain(calendar_pairs(sources)?)
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let described = [
        (pandas::KEY, pandas::describe(&columns[..carried], sources, has_same_rows)),
        (DATASETS, datasets_features(&columns[..carried], sources)),
        (SPARK_SCHEMA, spark_schema(columns, sources)),
    ];
    metadata.extend(
        described.into_iter().filter_map(|(key, value)| Some((key.into(), value?.to_string()))),
    );
    Ok(metadata)
}

/// The keys from which Spark learns the calendar. A file can have only one.
fn calendar_pairs<'a>(sources: &[Source<'a>]) -> Result<Vec<(&'a String, &'a String)>> {
    let (mut with_dates, mut model) = (Vec::new(), None);
    for (source, schema) in sources.iter().filter_map(|source| Some((source, source.schema?))) {
        let leaves = schema.columns.iter().flat_map(Field::leaves).filter(|leaf| !leaf.is_all_null);
        let meanings = leaves.filter_map(|leaf| Some(leaf.value_type()?.meaning));
        let meanings: Vec<_> =
            meanings.filter(|&meaning| schema.calendar.is_julian(meaning).is_some()).collect();
        // The model is an input with dates; if there is one, an input with Julian dates.
        let is_julian = meanings.iter().map(|&meaning| schema.calendar.is_julian(meaning)).max();
        if schema.calendar.is_from_spark && model.is_none_or(|(_, _, best)| is_julian > best) {
            model = Some((source.name, schema, is_julian));
        }
        with_dates.push((source.name, schema, meanings));
    }
    let Some((model_name, model, _)) = model else { return Ok(Vec::new()) };
    let time_zone = format!("{SPARK_PREFIX}timeZone");
    for (name, schema, meanings) in with_dates {
        let differs = |&meaning: &Meaning| match [schema, model]
            .map(|file| file.calendar.is_julian(meaning))
        {
            [Some(true), Some(true)] => {
                schema.metadata.get(&time_zone) != model.metadata.get(&time_zone)
            }
            [own, other] => own != other,
        };
        if meanings.iter().any(differs) {
            let problem = format!(
                "{model_name} and {name} count old dates in different calendars, and a file can name only one"
            );
            return Err(Error::input(problem).with_cure(
                "write them again with one version of Spark, or write a result for each into a folder: {output=results/}",
            ));
        }
    }
    Ok(model
        .metadata
        .iter()
        .filter(|(key, _)| key.starts_with(SPARK_PREFIX) && *key != SPARK_SCHEMA)
        .collect())
}

/// The features of the `datasets` library, which infers those of the other columns.
fn datasets_features(columns: &[Field], sources: &[Source<'_>]) -> Option<Value> {
    let entries = ColumnEntries::new(columns, sources, DATASETS, datasets_entries);
    let feature = |(place, column): (usize, &Field)| {
        Some((column.name.clone(), entries.of(place).next()?.clone()))
    };
    let features: serde_json::Map<_, _> = columns.iter().enumerate().filter_map(feature).collect();
    (!features.is_empty()).then(|| json!({"info": {"features": features}}))
}

/// Spark reads no column that its own schema lacks, so that has all of them or is left out.
fn spark_schema(columns: &[Field], sources: &[Source<'_>]) -> Option<Value> {
    let entries = ColumnEntries::new(columns, sources, SPARK_SCHEMA, spark_entries);
    entries.0.iter().flatten().next()?;
    let field = |(place, column): (usize, &Field)| {
        let mut field = entries.of(place).next().cloned().or_else(|| {
            let names = [
                (ValueType::TEXT, "string"),
                (ValueType::INTEGER, "long"),
                (ValueType::DOUBLE, "double"),
                (ValueType::BOOLEAN, "boolean"),
            ];
            let (_, name) =
                names.iter().find(|(value_type, _)| column.value_type() == Some(value_type))?;
            Some(json!({"type": name, "metadata": {}}))
        })?;
        (field["name"], field["nullable"]) = (json!(column.name), json!(column.is_optional));
        Some(field)
    };
    let fields = columns.iter().enumerate().map(field).collect::<Option<Vec<_>>>()?;
    Some(json!({"type": "struct", "fields": fields}))
}
