//! What pandas keeps in a file's metadata: its index, and the dtype of each column.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde_json::{Value, json};

use super::joining::{Source, SourceColumn};
use super::metadata::{ColumnEntries, json_at};
use super::schema::{Field, ORDERED_CATEGORIES, Shape};
use super::value_type::ValueType;

pub const KEY: &str = "pandas";
/// The column in which pandas stores an index that has no name of its own.
pub const INDEX_COLUMN: &str = "__index_level_0__";

/// An index of evenly spaced numbers, which is stored in the metadata alone.
pub struct RangeIndex {
    /// It is read as a leaf after those that the file stores.
    pub field: Field,
    /// Whether it has a name that no column has. It is then a column like any other.
    pub is_column: bool,
    name: Value,
    start: i64,
    step: i64,
}

impl RangeIndex {
    pub fn of(
        rows: i64,
        metadata: &BTreeMap<String, String>,
        columns: &[Field],
        leaf: usize,
    ) -> Option<Self> {
        let pandas = json_at(metadata, KEY)?;
        let [range] = &pandas["index_columns"].as_array()?[..] else { return None };
        let (start, stop, step) =
            (range["start"].as_i64()?, range["stop"].as_i64()?, range["step"].as_i64()?);
        // A program that changed the rows may have left the metadata as it was.
        let length = (i128::from(stop) - i128::from(start) + i128::from(step - step.signum()))
            .checked_div(step.into())?;
        if length != rows.into() {
            return None;
        }
        let name =
            range["name"].as_str().filter(|name| columns.iter().all(|column| column.name != *name));
        let field =
            Field::new(name.unwrap_or(INDEX_COLUMN), false, Shape::Leaf(ValueType::INTEGER));
        let field = Field { leaves: leaf..leaf + 1, ..field };
        Some(Self { field, is_column: name.is_some(), name: range["name"].clone(), start, step })
    }

    pub fn values(&self, rows: Range<u64>) -> impl Iterator<Item = i64> {
        rows.map(|row| self.start.wrapping_add(self.step.wrapping_mul(row as i64)))
    }

    /// Whether it is the index that pandas gives to any table that has none.
    pub fn is_default(&self) -> bool {
        (self.start, self.step) == (0, 1) && self.name.is_null()
    }
}

/// An input's index, if it is a range that is not among its columns.
pub fn hidden_index<'a>(source: &Source<'a>) -> Option<&'a RangeIndex> {
    source.schema?.index.as_ref().filter(|index| !index.is_column)
}

/// For an output whose rows are not just those of one input, so that a range no longer describes
/// them: makes such indexes a column, and returns its place among `names`.
pub fn store_hidden_indexes(sources: &mut [Source<'_>], names: &mut Vec<String>) -> Option<usize> {
    let mut place = names.iter().position(|name| name == INDEX_COLUMN);
    if place.is_none() && sources.iter().filter_map(hidden_index).any(|index| !index.is_default()) {
        place = Some(names.len());
        names.push(INDEX_COLUMN.into());
    }
    for source in sources {
        if let Some(index) = hidden_index(source) {
            source.columns.entry(place?).or_insert(SourceColumn::Typed(&index.field));
        }
    }
    place
}

/// The entry of each column, by name.
pub fn entries(pandas: &Value) -> HashMap<String, Value> {
    let name =
        |entry: &Value| Some(entry["field_name"].as_str().or(entry["name"].as_str())?.to_owned());
    let entries = pandas["columns"].as_array().into_iter().flatten();
    entries.filter_map(|entry| Some((name(entry)?, entry.clone()))).collect()
}

/// Notes what a column's entry says beyond its type. With Arrow's schema, that says the same.
pub fn annotate(column: &mut Field, entry: &Value) {
    const PLAIN_DTYPES: [&str; 11] = [
        "bool",
        "boolean",
        "category",
        "datetime",
        "float",
        "int",
        "object",
        "str",
        "string",
        "timedelta",
        "uint",
    ];
    if column.hint.is_some() {
        return;
    }
    let dtype = entry["numpy_type"].as_str().unwrap_or("object");
    let family =
        dtype.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or_default();
    if !PLAIN_DTYPES.iter().any(|plain| plain.eq_ignore_ascii_case(family)) {
        column.annotations.insert("pandas dtype".into(), dtype.into());
    }
    if entry["metadata"]["ordered"] == true {
        column.annotations.insert(ORDERED_CATEGORIES.into(), String::new());
    }
    if let Some(zone) = entry["metadata"]["timezone"].as_str() {
        column.set_time_zone(zone);
    }
}

/// The metadata for an output with these carried columns.
pub fn describe<'c>(
    columns: &'c [Field],
    sources: &[Source<'_>],
    has_same_rows: bool,
) -> Option<Value> {
    let (first, mut pandas) = sources
        .iter()
        .find_map(|source| Some((source, json_at(&source.schema?.metadata, KEY)?)))?;
    let entries = ColumnEntries::new(columns, sources, KEY, entries);
    let mut described = Vec::new();
    for (place, column) in columns.iter().enumerate() {
        // Of `int64` and `Int64`, the second also holds nulls.
        let Some(mut entry) =
            entries.of(place).min_by_key(|entry| entry["numpy_type"].as_str()).cloned()
        else {
            continue;
        };
        if entry["name"] == entry["field_name"] {
            entry["name"] = json!(column.name);
        }
        entry["field_name"] = json!(column.name);
        let may_gain_nulls =
            sources.iter().any(|source| source.typed(place).is_none_or(|own| own.is_all_null));
        if may_gain_nulls
            && entry["metadata"].is_null()
            && let Some(dtype) = entry["numpy_type"].as_str()
        {
            // With a null among them, NumPy's integers would be read as floats.
            let nullable =
                [("int", "Int"), ("uint", "UInt")].into_iter().find_map(|(plain, nullable)| {
                    Some(format!("{nullable}{}", dtype.strip_prefix(plain)?.parse::<u8>().ok()?))
                });
            entry["numpy_type"] = json!(nullable.as_deref().unwrap_or(dtype));
        }
        described.push(entry);
    }

    let new_name =
        |(place, new): (usize, &'c Field)| Some((first.typed(place)?.name.as_str(), &new.name));
    let new_names: HashMap<_, _> = columns.iter().enumerate().filter_map(new_name).collect();
    let mut index_columns = Vec::new();
    for index in pandas["index_columns"].as_array()? {
        let range = if index.is_object() { first.schema?.index.as_ref() } else { None };
        let own_name = range.map(|range| range.field.name.as_str()).or(index.as_str());
        let Some(name) = own_name.and_then(|own| new_names.get(own)) else {
            if range.is_some() && has_same_rows {
                index_columns.push(index.clone());
            }
            continue;
        };
        if let Some(range) = range
            && described.iter().all(|entry| entry["field_name"] != **name)
        {
            let shown = if range.is_column { json!(name) } else { range.name.clone() };
            described.push(json!({
                "name": shown, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": null
            }));
        }
        index_columns.push(json!(name));
    }
    // Muster's names cannot be read as numbers or tuples, as the input's may have been.
    if !matches!(pandas["column_indexes"].as_array().map(Vec::as_slice), Some([only]) if only["pandas_type"] == "unicode")
    {
        pandas["column_indexes"] = json!([]);
    }
    (pandas["columns"], pandas["index_columns"]) = (described.into(), index_columns.into());
    Some(pandas)
}
