//! The columns and the metadata of an output, from those of all its inputs. Structs are joined by
//! field name.
//!
//! Two columns are joined only if their annotations are equal, and their types are equal or a pair
//! that [`ValueType::common_type`] lists.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::{Itertools, chain};
use serde_json::{Map, Value, json};

use super::input::{
    DATASETS, INDEX_COLUMN, PANDAS, SPARK_PREFIX, SPARK_SCHEMA, column_entries, is_from_spark,
    is_julian, json_at,
};
use super::{FileSchema, Meaning, Node, Pairs, Shape, ValueType, arrow_hints};
use crate::formats::{CarriedSource, ColumnTypes, JsonType};
use crate::platform::text::excerpt;
use crate::runtime::{Error, Result};

pub const CURE: &str =
    "give it one type in all files, or write a result for each into a folder: {output=results/}";

// The starts of the keys that tell of an input's columns or pages, and would mislead a reader of
// the output: those that are written anew, other systems' schemas, and notes on the writing.
const REWRITTEN: [&str; 3] = [PANDAS, DATASETS, SPARK_PREFIX];
const OTHER_SCHEMAS: [&str; 5] =
    ["avro.schema", "iceberg.schema", "parquet.avro.schema", "parquet.proto.", "thrift."];
const WRITERS_NOTES: [&str; 3] = ["content_defined_chunking", "duckdb.", "writer.model.name"];

/// One of the inputs of an output.
pub struct JoinedInput<'a> {
    pub name: &'a str,
    /// `None` for a text file.
    pub schema: Option<&'a FileSchema>,
    /// Its Parquet columns, by their places in the output.
    typed: BTreeMap<usize, &'a Node>,
    /// Its other columns: the cells of a text file, or the name of a folder. Only JSON's can be
    /// other than text.
    cells: BTreeMap<usize, JsonType>,
}

impl<'a> JoinedInput<'a> {
    pub fn new(source: &'a CarriedSource) -> Self {
        let (schema, columns, json_types) = match &source.types {
            ColumnTypes::Text => (None, &[][..], &[][..]),
            ColumnTypes::Json(types) => (None, &[][..], &types[..]),
            ColumnTypes::Parquet(schema) => (Some(&**schema), &schema.columns[..], &[][..]),
        };
        let cell_types = json_types.iter().copied().chain(std::iter::repeat(JsonType::Text));
        let typed = source.places.iter().copied().zip(columns).collect();
        let cells = source.places.iter().copied().skip(columns.len()).zip(cell_types).collect();
        Self { name: &source.name, schema, typed, cells }
    }
}

/// For an output whose rows are not just those of one input, so that a range no longer describes
/// them: makes pandas' hidden indexes a column, and returns its place among `names`.
pub fn store_indexes(inputs: &mut [JoinedInput], names: &mut Vec<String>) -> Option<usize> {
    let mut indexes = inputs.iter().filter_map(|input| input.schema?.hidden_index());
    let is_needed = indexes.any(|index| !index.is_default());
    if is_needed && !names.iter().any(|name| name == INDEX_COLUMN) {
        names.push(INDEX_COLUMN.into());
    }
    let place = names.iter().position(|name| name == INDEX_COLUMN)?;
    for input in inputs.iter_mut().filter(|input| !input.cells.contains_key(&place)) {
        if let Some(index) = input.schema.and_then(FileSchema::hidden_index) {
            input.typed.entry(place).or_insert(&index.node);
        }
    }
    Some(place)
}

/// The carried column that has the place `place` in the output.
pub fn joined_column(name: &str, place: usize, inputs: &[JoinedInput]) -> Result<Node> {
    let numbered = || inputs.iter().enumerate();
    let cells = numbered().filter_map(|(number, input)| Some((*input.cells.get(&place)?, number)));
    let cells = cells.reduce(|(joined, first), (own, _)| (own.join(joined), first));
    let (json_type, first) = cells.unwrap_or((JsonType::Text, 0));
    let column_of = |value_type| Node { origins: [first; 2], ..Node::leaf(name, true, value_type) };
    let of_cells = column_of(match json_type {
        JsonType::Boolean => ValueType::BOOLEAN,
        JsonType::Integer | JsonType::LongInteger => ValueType::INTEGER,
        JsonType::Float => ValueType::DOUBLE,
        JsonType::Null | JsonType::Text => ValueType::TEXT,
    });
    let nodes = numbered().filter_map(|(number, input)| Some((*input.typed.get(&place)?, number)));
    let mut nodes = nodes.map(|(node, number)| adopted(node.clone().named(name), number));
    let Some(first_node) = nodes.next() else { return Ok(of_cells) };
    let join = |one, other| join(one, other, "", inputs);
    let mut typed = nodes.try_fold(first_node, join)?;
    typed.is_optional |= inputs.iter().any(|input| !input.typed.contains_key(&place));
    match typed.meaning() {
        _ if cells.is_none() => Ok(typed),
        _ if typed.is_all_null => Ok(of_cells),
        // Other text cannot be taken for these kinds of text.
        Some(Meaning::Json | Meaning::Unmarked) => join(typed, column_of(ValueType::TEXT)),
        Some(Meaning::Integer { .. }) if json_type == JsonType::Float => join(typed, of_cells),
        // The cells take the type of the others, and are checked one by one.
        _ if typed.is_plain() && typed.is_categorical() => Ok(Node { hint: None, ..typed }),
        _ => Ok(typed),
    }
}

/// Makes an input's node one of the output.
fn adopted(mut node: Node, input: usize) -> Node {
    node.children = node.children.into_iter().map(|child| adopted(child, input)).collect();
    // An output's keys are never null.
    if node.shape == Shape::Map {
        node.children[0].children[0].is_optional = false;
    }
    Node { origins: [input; 2], ..node }
}

/// `parents` is the path of both, with a dot after each name.
fn join(mut one: Node, other: Node, parents: &str, inputs: &[JoinedInput]) -> Result<Node> {
    let is_optional = one.is_optional || other.is_optional;
    if other.is_all_null && one.meaning() != Some(Meaning::Null) {
        return Ok(Node { is_optional, ..one });
    } else if one.is_all_null {
        return Ok(Node { is_optional, ..other });
    }
    let mut names = one.annotations.keys().chain(other.annotations.keys());
    let differing = names.find(|&name| one.annotations.get(name) != other.annotations.get(name));
    let (path, has_one_type) = (format!("{parents}{}", one.name), one.has_type_of(&other));
    let shape = match (&one.shape, &other.shape) {
        _ if differing.is_some() || !(has_one_type || one.is_plain()) => None,
        (Shape::Leaf(own), Shape::Leaf(others)) => own.common_type(others).map(Shape::Leaf),
        (Shape::Struct(Some(_)), _) if !has_one_type => None,
        (own, others) => (own == others).then(|| own.clone()),
    };
    let Some((shape, places)) = shape.zip(places_by_name(&one.children, &other.children)) else {
        let side = |node: &Node| node.describe(differing) + " in " + inputs[node.origins[1]].name;
        let (path, one, other) = (excerpt(path.as_bytes()), side(&one), side(&other));
        let problem = format!("the column \"{path}\" holds {one}, but {other}");
        return Err(Error::input(problem).with_cure(CURE));
    };
    if one.value_type().is_some() && !has_one_type {
        one.origins = [one.origins[1], other.origins[1]];
    }
    let mut others: Vec<_> = other.children.into_iter().map(Some).collect();
    let parents = path + ".";
    for (child, place) in one.children.iter_mut().zip(places) {
        match place.and_then(|place| others[place].take()) {
            Some(other) => *child = join(std::mem::take(child), other, &parents, inputs)?,
            None => child.is_optional = true,
        }
    }
    one.children.extend(others.into_iter().flatten().map(|new| Node { is_optional: true, ..new }));
    let id = if one.id == other.id { one.id } else { None };
    let joined = Node { shape, is_optional, id, ..one };
    Ok(Node { hint: arrow_hints::common(&joined, other.hint.as_ref()), ..joined })
}

/// For each of `nodes`, the place of the one of `others` that has its name. Gives `None` if a
/// repeated name leaves that in doubt.
fn places_by_name(nodes: &[Node], others: &[Node]) -> Option<Vec<Option<usize>>> {
    let [names, others] = [nodes, others].map(|nodes| nodes.iter().map(|node| &node.name));
    if names.clone().eq(others.clone()) {
        return Some((0..nodes.len()).map(Some).collect());
    }
    let places: HashMap<_, _> = others.clone().zip(0..).collect();
    let is_certain = places.len() == others.len() && names.clone().all_unique();
    is_certain.then(|| names.map(|name| places.get(name).copied()).collect())
}

/// Where a leaf of a carried column gets its entries in one input.
#[derive(Clone)]
pub enum LeafSource {
    Nulls,
    /// The cells of the input's column that has this number.
    Cells(usize),
    Stored(StoredLeaf),
}

/// How the entries of an input's leaf become those of an output's leaf.
///
/// If the input lacks the output's node, any leaf of the struct around it shows where the nulls go.
#[derive(Clone)]
pub struct StoredLeaf {
    /// Its number among the input's leaves.
    pub leaf: usize,
    /// The output's definition level for each of the input's lower ones, and for all the others.
    /// `None` where the output cannot have such an entry.
    pub definitions: Levels,
    pub last_definition: Option<u8>,
    /// Entries with a higher repetition level are in lists that the output's leaf is not in.
    pub max_repetition: i16,
    /// The input's leaf, if it has the values.
    pub node: Option<Box<Node>>,
}

/// For each of an input's definition levels, that of the output.
type Levels = Vec<Option<u8>>;

/// The sources of all the leaves of `output`, or `None` if `input` was not joined into it. `above`
/// has the definition levels of the entries that end above these nodes.
pub fn stored_leaves(output: &Node, input: &Node, mut above: Levels) -> Option<Vec<LeafSource>> {
    let null_level = |node: &Node| node.is_optional.then(|| node.definition as u8 - 1);
    let level = Some(output.definition as u8);
    above.extend(input.is_optional.then(|| null_level(output)));
    above.extend(input.is_list().then_some(level));
    let (leaf, max_repetition) = (input.leaves.start, input.repetition);
    let source = |last_definition, node| {
        let definitions = above.clone();
        LeafSource::Stored(StoredLeaf { leaf, definitions, last_definition, max_repetition, node })
    };
    let of_child = |(child, place): (&Node, Option<usize>)| match place {
        Some(place) => stored_leaves(child, &input.children[place], above.clone()),
        None => Some(vec![source(null_level(child), None); child.leaves.len()]),
    };
    match (&output.shape, &input.shape) {
        (Shape::Leaf(_), Shape::Leaf(_)) => Some(vec![source(level, Some(input.clone().into()))]),
        (_, Shape::Leaf(_)) => Some(vec![source(None, None); output.leaves.len()]),
        (shape, own) if shape != own => None,
        _ => {
            let places = places_by_name(&output.children, &input.children)?;
            let children = output.children.iter().zip(places).map(of_child);
            children.collect::<Option<Vec<_>>>().map(itertools::concat)
        }
    }
}

/// The key-value metadata of an output, where writers keep what Parquet's schema cannot say. What
/// the inputs' metadata says of their columns is rewritten for those of the output. `same_rows`
/// tells whether it has just the rows of its only input.
pub fn joined_metadata(columns: &[Node], inputs: &[JoinedInput], same_rows: bool) -> Result<Pairs> {
    // Any other pair is kept, unless the inputs disagree on it.
    let (files, mut agreed) = (inputs.iter().filter_map(|input| input.schema), BTreeMap::new());
    for (key, value) in files.flat_map(|file| &file.metadata) {
        if !chain!(REWRITTEN, OTHER_SCHEMAS, WRITERS_NOTES).any(|start| key.starts_with(start)) {
            agreed.entry(key).or_insert(Some(value)).take_if(|first| *first != value);
        }
    }
    let agreed = agreed.into_iter().filter_map(|(key, value)| Some((key.clone(), value?.clone())));
    let mut metadata: Pairs = agreed.chain(calendar_pairs(inputs)?).collect();
    let pair = |key: &str, object: Option<Value>| Some((key.to_owned(), object?.to_string()));
    metadata.extend(pair(PANDAS, pandas_table(columns, inputs, same_rows)));
    metadata.extend(pair(DATASETS, datasets_features(columns, inputs)));
    metadata.extend(pair(SPARK_SCHEMA, spark_schema(columns, inputs)));
    arrow_hints::store(columns, &mut metadata);
    Ok(metadata)
}

/// The keys from which Spark learns the calendar. A file can have only one.
fn calendar_pairs(inputs: &[JoinedInput]) -> Result<Pairs> {
    let files = || inputs.iter().filter_map(|input| Some((input.name, input.schema?)));
    // The model is an input with dates; if there is one, an input with Julian dates.
    let rank = |file: &FileSchema| meanings(file).map(|own| is_julian(&file.metadata, own)).max();
    let from_spark = files().filter(|(_, file)| is_from_spark(&file.metadata));
    let model = from_spark.min_by_key(|(_, file)| Reverse(rank(file).flatten()));
    let Some((model_name, model)) = model else { return Ok(Pairs::new()) };
    // Julian dates depend on the writer's time zone too.
    let calendar = |FileSchema { metadata, .. }: &FileSchema, meaning| {
        is_julian(metadata, meaning)?.then(|| metadata.get("org.apache.spark.timeZone").cloned())
    };
    for (name, file) in files() {
        if meanings(file).any(|meaning| calendar(file, meaning) != calendar(model, meaning)) {
            let why = "count old dates in different calendars, and a file can name only one";
            let cure = "write them again with one version of Spark, or write a result for each into a folder: {output=results/}";
            return Err(Error::input(format!("{model_name} and {name} {why}")).with_cure(cure));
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
fn kept_entries(columns: &[Node], inputs: &[JoinedInput], key: &str) -> Vec<Vec<Value>> {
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
fn datasets_features(columns: &[Node], inputs: &[JoinedInput]) -> Option<Value> {
    let kept = columns.iter().zip(kept_entries(columns, inputs, DATASETS));
    let firsts = kept.filter_map(|(column, own)| Some((column.name.clone(), own.first()?.clone())));
    let features = Map::from_iter(firsts);
    (!features.is_empty()).then(|| json!({"info": {"features": features}}))
}

/// Spark reads no column that its own schema lacks, so that has all of them or is left out.
fn spark_schema(columns: &[Node], inputs: &[JoinedInput]) -> Option<Value> {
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
fn pandas_table(columns: &[Node], inputs: &[JoinedInput], same_rows: bool) -> Option<Value> {
    let (first, mut pandas) =
        inputs.iter().find_map(|input| Some((input, json_at(&input.schema?.metadata, PANDAS)?)))?;
    let mut described = pandas_columns(columns, inputs);
    let renamed = first.typed.iter().map(|(&place, own)| (own.name.as_str(), &columns[place].name));
    let (new_names, mut index_columns) = (HashMap::<_, _>::from_iter(renamed), Vec::new());
    for index in pandas["index_columns"].as_array()? {
        let range = if index.is_object() { first.schema?.index.as_ref() } else { None };
        let own_name = range.map(|range| range.node.name.as_str()).or(index.as_str());
        let Some(&name) = own_name.and_then(|own| new_names.get(own)) else {
            index_columns.extend((range.is_some() && same_rows).then(|| index.clone()));
            continue;
        };
        let is_described = described.iter().any(|entry| entry["field_name"] == *name);
        if !is_described && let Some(range) = range {
            let shown = if range.is_column { json!(name) } else { range.name.clone() };
            described.push(json!({
                "name": shown, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": null
            }));
        }
        index_columns.push(json!(name));
    }
    // Muster's names cannot be read as numbers or tuples, as the input's may have been.
    let levels = pandas["column_indexes"].as_array().map(Vec::as_slice);
    if !matches!(levels, Some([only]) if only["pandas_type"] == "unicode") {
        pandas["column_indexes"] = json!([]);
    }
    (pandas["columns"], pandas["index_columns"]) = (described.into(), index_columns.into());
    Some(pandas)
}

fn pandas_columns(columns: &[Node], inputs: &[JoinedInput]) -> Vec<Value> {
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
