//! An open input: its columns, and what its writer says of them in the key-value metadata.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::Compression as Codec;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::TypePtr;
use serde_json::{Map, Value, json};

use super::entries::{Entries, Values};
use super::footer::Footer;
use super::schema::{self, ORDERED_CATEGORIES};
use super::{Meaning, Node, Pages, Pairs, Result, SharedFile, ValueType, arrow_hints, malformed};
use crate::formats::Opened;
use crate::runtime::Error;

// The keys under which writers describe the columns, in JSON.
pub const PANDAS: &str = "pandas";
pub const DATASETS: &str = "huggingface";
pub const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
const GEO: &str = "geo";
pub const SPARK_PREFIX: &str = "org.apache.spark.";
/// The column in which pandas stores an index that has no name of its own.
pub const INDEX_COLUMN: &str = "__index_level_0__";
/// Larger row groups are divided and encoded again, so that all workers have some.
const MAX_COPIED_GROUP_ROWS: u64 = 1 << 21;

#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub(super) bytes: SharedFile,
    pub(super) footer: Arc<Footer>,
    pub(super) schema: Arc<FileSchema>,
    /// The first row of each row group, then the number of rows.
    group_starts: Arc<[u64]>,
}

impl ParquetFile {
    pub fn open(input: &Opened) -> Result<Self, Error> {
        let (name, file) = (input.name.as_str().into(), Arc::clone(&input.file));
        let bytes = SharedFile { name, file, length: input.version.map_or(0, |own| own.length) };
        let footer = Arc::new(Footer::read(&bytes)?);
        let (schema, group_starts) = bytes.decode(|| FileSchema::read(&bytes, &footer))?;
        Ok(Self { bytes, footer, schema: schema.into(), group_starts: group_starts.into() })
    }

    pub fn rows(&self) -> u64 {
        self.group_starts[self.group_starts.len() - 1]
    }

    /// The number and the rows of the row group that has this row.
    pub fn group_of(&self, row: u64) -> (usize, Range<u64>) {
        let index = self.group_starts.partition_point(|&start| start <= row) - 1;
        (index, self.group_starts[index]..self.group_starts[index + 1])
    }
}

/// What an output needs to know of an input. It holds neither the file nor its row groups.
pub struct FileSchema {
    pub root: TypePtr,
    /// The stored columns, then a named [`RangeIndex`].
    pub columns: Vec<Node>,
    pub index: Option<RangeIndex>,
    pub metadata: Pairs,
    /// Whether its column chunks are not too long, and in a form that every reader takes.
    pub can_be_copied: bool,
}

impl FileSchema {
    /// Decodes each row group's metadata once, and so also returns [`ParquetFile::group_starts`].
    fn read(file: &SharedFile, footer: &Footer) -> Result<(Self, Vec<u64>)> {
        let root = footer.file.schema_descr().root_schema_ptr();
        let pairs = footer.file.key_value_metadata().into_iter().flatten();
        let mut metadata: Pairs =
            pairs.filter_map(|pair| Some((pair.key.clone(), pair.value.clone()?))).collect();
        let mut columns = schema::nodes_of(&root)?;
        if columns.is_empty() {
            return Err(malformed("it has no columns"));
        }
        arrow_hints::apply(&mut metadata, &mut columns)?;
        annotate(&metadata, &mut columns);
        let stored_leaves = schema::number(&mut columns);
        // An older spelling of a type is written anew in today's.
        let is_standard = |(column, stored): (&Node, &TypePtr)| {
            column.to_parquet().is_ok_and(|standard| schema::is_spelled_alike(&standard, stored))
        };
        let mut can_be_copied = columns.len() == root.get_fields().len()
            && columns.iter().zip(root.get_fields()).all(is_standard);

        let mut leaves: Vec<_> = columns.iter_mut().flat_map(Node::leaves_mut).collect();
        leaves.iter_mut().for_each(|leaf| leaf.is_all_null = true);
        let mut starts = vec![0u64];
        for index in 0..footer.groups.len() {
            let group = footer.group(index)?;
            let rows = u64::try_from(group.num_rows())?;
            let end = starts[index].checked_add(rows);
            starts.push(end.ok_or_else(|| malformed("a bad row count"))?);
            can_be_copied &= rows <= MAX_COPIED_GROUP_ROWS && group.columns().iter().all(is_usual);
            for (leaf, chunk) in leaves.iter_mut().zip(group.columns()) {
                if leaf.is_all_null && may_have_values(leaf, chunk) {
                    leaf.is_all_null = false;
                    list_categories(leaf, file, chunk)?;
                }
            }
        }
        let index = RangeIndex::of(footer.file.num_rows(), &metadata, &columns, stored_leaves);
        columns.extend(index.iter().filter(|own| own.is_column).map(|own| own.node.clone()));
        Ok((Self { root, columns, index, metadata, can_be_copied }, starts))
    }

    /// Its index, if that is a range which is not among its columns.
    pub fn hidden_index(&self) -> Option<&RangeIndex> {
        self.index.as_ref().filter(|index| !index.is_column)
    }

    /// All that it adds to the schema of an output with several inputs.
    pub fn describe_types(&self) -> String {
        let (columns, index, mut metadata) = (&self.columns, &self.index, self.metadata.clone());
        // The range of pandas' index has the number of rows, which no such output keeps.
        if index.is_some()
            && let Some(mut pandas) = json_at(&metadata, PANDAS)
        {
            pandas["index_columns"][0]["start"].take();
            pandas["index_columns"][0]["stop"].take();
            metadata.insert(PANDAS.into(), pandas.to_string());
        }
        format!("{columns:?}{metadata:?}{:?}", index.as_ref().map(RangeIndex::is_default))
    }
}

fn is_usual(chunk: &ColumnChunkMetaData) -> bool {
    let comes_first = |offset| (1..chunk.data_page_offset()).contains(&offset);
    !matches!(chunk.compression(), Codec::LZ4 | Codec::LZO | Codec::BROTLI(_))
        && chunk.dictionary_page_offset().is_none_or(comes_first)
}

fn may_have_values(leaf: &Node, chunk: &ColumnChunkMetaData) -> bool {
    let nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt());
    nulls.unwrap_or(0) != chunk.num_values() as u64 && leaf.meaning() != Some(Meaning::Null)
}

/// Only the dictionary tells the order of categories. Writers keep it only for text.
fn list_categories(leaf: &mut Node, file: &SharedFile, chunk: &ColumnChunkMetaData) -> Result<()> {
    if leaf.meaning() == Some(Meaning::Text)
        && let Some(list) = leaf.annotations.get_mut(ORDERED_CATEGORIES)
        && list.is_empty()
        && let Some(categories) = Pages::open(file, chunk, 0)?.chunk.dictionary()?
    {
        *list = format!("{:?}", Vec::from_iter(categories.iter().map(String::from_utf8_lossy)));
    }
    Ok(())
}

/// pandas' index of evenly spaced numbers, which is stored in the metadata alone.
pub struct RangeIndex {
    /// It is read as a leaf after those that the file stores.
    pub node: Node,
    /// Whether it has a name that no column has. It is then a column like any other.
    pub is_column: bool,
    pub name: Value,
    start: i64,
    step: i64,
}

impl RangeIndex {
    fn of(rows: i64, metadata: &Pairs, columns: &[Node], leaf: usize) -> Option<Self> {
        let pandas = json_at(metadata, PANDAS)?;
        let [range] = &pandas["index_columns"].as_array()?[..] else { return None };
        let (start, stop) = (range["start"].as_i64()?, range["stop"].as_i64()?);
        let (step, name) = (range["step"].as_i64()?, range["name"].clone());
        // A program that changed the rows may have left the metadata as it was.
        let reach = i128::from(stop) - i128::from(start) + i128::from(step - step.signum());
        let is_current = reach.checked_div(step.into())? == rows.into();
        let free = name.as_str().filter(|name| columns.iter().all(|column| column.name != *name));
        let mut node = Node::leaf(free.unwrap_or(INDEX_COLUMN), false, ValueType::INTEGER);
        node.leaves = leaf..leaf + 1;
        is_current.then_some(Self { node, is_column: free.is_some(), name, start, step })
    }

    /// Its numbers for these rows, as if they had been decoded.
    pub fn entries(&self, rows: Range<u64>) -> Entries {
        let numbers = rows.map(|row| self.start.wrapping_add(self.step.wrapping_mul(row as i64)));
        let bytes = numbers.flat_map(i64::to_le_bytes).collect();
        Entries::new(Values::Fixed { width: 8, bytes }, 0, None)
    }

    /// Whether it is the index that pandas gives to any table that has none.
    pub fn is_default(&self) -> bool {
        (self.start, self.step) == (0, 1) && self.name.is_null()
    }
}

/// Whether Spark wrote a file, so that its INT96 timestamps are in UTC.
pub fn is_from_spark(metadata: &Pairs) -> bool {
    metadata.keys().any(|key| key.starts_with(SPARK_PREFIX))
}

/// Whether a file's old values of this meaning are in the Julian calendar, which Spark used before
/// version 3, and later on request. `None` if they have no date.
pub fn is_julian(metadata: &Pairs, meaning: Meaning) -> Option<bool> {
    let (first_gregorian, request) = match meaning {
        Meaning::Date | Meaning::Timestamp { is_utc: true, .. } => ("3.0.0", "legacyDateTime"),
        Meaning::Int96 => ("3.1.0", "legacyINT96"),
        _ => return None,
    };
    let Some(version) = metadata.get("org.apache.spark.version") else { return Some(false) };
    let is_requested = metadata.contains_key(&format!("{SPARK_PREFIX}{request}"));
    Some(is_requested || version.as_str() < first_gregorian)
}

/// The object that a key holds.
pub fn json_at(metadata: &Pairs, key: &str) -> Option<Value> {
    serde_json::from_str(metadata.get(key)?).ok().filter(Value::is_object)
}

/// What the object under a writer's key says of each column, by name.
pub fn column_entries(metadata: &Pairs, key: &str) -> Map<String, Value> {
    let object = json_at(metadata, key).unwrap_or_default();
    match key {
        DATASETS => members(&object["info"]["features"]),
        GEO => members(&object["columns"]),
        SPARK_SCHEMA => by_name(&object["fields"]),
        _ => by_name(&object["columns"]),
    }
}

fn members(object: &Value) -> Map<String, Value> {
    object.as_object().cloned().unwrap_or_default()
}

/// The items of a list, under the names that they give themselves.
fn by_name(list: &Value) -> Map<String, Value> {
    let name = |item: &Value| Some(item["field_name"].as_str().or(item["name"].as_str())?.into());
    let items = list.as_array().into_iter().flatten();
    items.filter_map(|item| Some((name(item)?, item.clone()))).collect()
}

/// Gives an input's columns the annotations that its metadata has for them.
fn annotate(metadata: &Pairs, columns: &mut [Node]) {
    let [pandas, datasets, spark, geo] =
        [PANDAS, DATASETS, SPARK_SCHEMA, GEO].map(|key| column_entries(metadata, key));
    for column in columns {
        let name = column.name.clone();
        let entry = |entries| Map::get(entries, &name).unwrap_or(&Value::Null);
        // With Arrow's schema, pandas' entry says nothing more.
        if column.hint.is_none() {
            note_dtype(column, entry(&pandas));
        }
        let notes = &mut column.annotations;
        note_features(notes, "feature", entry(&datasets));
        note_spark_types(notes, "Spark", entry(&spark));
        for key in ["crs", "edges", "encoding", "epoch"] {
            notes.extend(entry(&geo).get(key).map(|value| (key.into(), value.to_string())));
        }
    }
}

/// Notes what pandas says of a column beyond its type.
fn note_dtype(column: &mut Node, entry: &Value) {
    let dtype = entry["numpy_type"].as_str().unwrap_or("object");
    let family = dtype.split(|letter: char| !letter.is_ascii_alphabetic()).next();
    match family.unwrap_or_default().to_ascii_lowercase().as_str() {
        "bool" | "boolean" | "int" | "uint" | "float" | "datetime" | "timedelta" => {}
        "category" | "object" | "str" | "string" => {}
        _ => drop(column.annotations.insert("pandas dtype".into(), dtype.into())),
    }
    if entry["metadata"]["ordered"] == true {
        column.annotations.insert(ORDERED_CATEGORIES.into(), String::new());
    }
    if let Some(zone) = entry["metadata"]["timezone"].as_str() {
        column.set_time_zone(zone);
    }
}

/// Notes the features of `datasets`, at any depth, that are more than a value or a list.
fn note_features(notes: &mut Pairs, path: &str, feature: &Value) {
    let item = &feature["feature"];
    match (feature, feature["_type"].as_str()) {
        (_, Some("Value")) => {}
        (_, Some("Sequence" | "List" | "LargeList")) => note_features(notes, path, item),
        (Value::Object(settings), Some(_)) => {
            let settings = settings.iter().filter(|(_, value)| !value.is_null());
            notes.insert(path.into(), json!(BTreeMap::from_iter(settings)).to_string());
        }
        (Value::Object(fields), None) => {
            for (name, field) in fields {
                note_features(notes, &format!("{path}.{name}"), field);
            }
        }
        (Value::Array(items), _) => items.iter().for_each(|item| note_features(notes, path, item)),
        _ => {}
    }
}

/// Notes what Spark's schema says, at any depth, that Parquet's does not.
fn note_spark_types(notes: &mut Pairs, path: &str, entry: &Value) {
    if entry["type"] == "udt" || entry.as_str().is_some_and(|name| name.starts_with("interval")) {
        let name = entry.get("class").or(entry.get("pyClass")).unwrap_or(entry);
        notes.insert(format!("{path} type"), name.to_string());
        return;
    }
    for (key, value) in members(&entry["metadata"]) {
        notes.insert(format!("{path} {key}"), value.to_string());
    }
    let parts = ["type", "elementType", "keyType", "valueType"].map(|key| entry.get(key));
    parts.into_iter().flatten().for_each(|part| note_spark_types(notes, path, part));
    for (name, field) in by_name(&entry["fields"]) {
        note_spark_types(notes, &format!("{path}.{name}"), &field);
    }
}
