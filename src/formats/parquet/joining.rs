//! The columns of an output, from those of all its inputs. Structs are joined by field name.
//!
//! Two columns are joined only if their annotations are equal, and their types are equal or a pair
//! that [`ValueType::widened_for`] lists.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::arrow_hints;
use super::input::{FileSchema, INDEX_COLUMN};
use super::schema::{Node, Shape};
use super::value_type::{Meaning, ValueType};
use crate::formats::writing::CarriedSource;
use crate::formats::{ColumnTypes, JsonType};
use crate::platform::text::excerpt;
use crate::runtime::{Error, Result};

pub const CURE: &str =
    "give it one type in all files, or write a result for each into a folder: {output=results/}";

/// One of the inputs of an output.
pub struct JoinedInput<'a> {
    pub name: &'a str,
    /// `None` for a text file.
    pub schema: Option<&'a FileSchema>,
    /// Its Parquet columns, by their places in the output.
    pub typed: BTreeMap<usize, &'a Node>,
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
pub fn store_indexes(inputs: &mut [JoinedInput<'_>], names: &mut Vec<String>) -> Option<usize> {
    let is_needed = inputs
        .iter()
        .filter_map(|input| input.schema?.hidden_index())
        .any(|index| !index.is_default());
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
pub fn joined_column(name: &str, place: usize, inputs: &[JoinedInput<'_>]) -> Result<Node> {
    let (mut joined, mut is_missing, mut cells) = (None::<Node>, false, None);
    for (number, input) in inputs.iter().enumerate() {
        if let Some(&own) = input.typed.get(&place) {
            let mut node = own.clone().named(name);
            adopt(&mut node, number);
            joined = Some(if let Some(joined) = joined {
                join(joined, node, "", inputs)?
            } else {
                node
            });
        } else if let Some(&own) = input.cells.get(&place) {
            let (json_type, first) = cells.unwrap_or((own, number));
            cells = Some((own.join(json_type), first));
        } else {
            is_missing = true;
        }
    }
    let (json_type, first) = cells.unwrap_or((JsonType::Text, 0));
    let column_of = |value_type| Node { origins: [first; 2], ..Node::leaf(name, true, value_type) };
    let of_cells = column_of(match json_type {
        JsonType::Boolean => ValueType::BOOLEAN,
        JsonType::Integer | JsonType::LongInteger => ValueType::INTEGER,
        JsonType::Float => ValueType::DOUBLE,
        JsonType::Null | JsonType::Text => ValueType::TEXT,
    });
    let Some(mut typed) = joined else { return Ok(of_cells) };
    typed.is_optional |= is_missing || cells.is_some();
    match typed.meaning() {
        _ if cells.is_none() => Ok(typed),
        _ if typed.is_all_null => Ok(of_cells),
        // Other text cannot be taken for these kinds of text.
        Some(Meaning::Json | Meaning::Unmarked) => {
            join(typed, column_of(ValueType::TEXT), "", inputs)
        }
        Some(Meaning::Integer { .. }) if json_type == JsonType::Float => {
            join(typed, of_cells, "", inputs)
        }
        // The cells take the type of the others, and are checked one by one.
        _ if typed.is_plain() && arrow_hints::is_categorical(&typed) => {
            Ok(Node { hint: None, ..typed })
        }
        _ => Ok(typed),
    }
}

/// Makes an input's node one of the output.
fn adopt(node: &mut Node, input: usize) {
    node.origins = [input; 2];
    node.children.iter_mut().for_each(|child| adopt(child, input));
    // An output's keys are never null.
    if node.shape == Shape::Map {
        node.children[0].children[0].is_optional = false;
    }
}

/// `parents` is the path of both, with a dot after each name.
fn join(mut one: Node, other: Node, parents: &str, inputs: &[JoinedInput<'_>]) -> Result<Node> {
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
        (Shape::Leaf(own), Shape::Leaf(others)) => {
            own.widened_for(others).or_else(|| others.widened_for(own)).map(Shape::Leaf)
        }
        (Shape::Struct(Some(_)), _) if !has_one_type => None,
        (own, others) => (own == others).then(|| own.clone()),
    };
    let Some((shape, places)) = shape.zip(places_by_name(&one.children, &other.children)) else {
        let side = |node: &Node| {
            format!("{} in {}", node.describe(differing), inputs[node.origins[1]].name)
        };
        let (path, one, other) = (excerpt(path.as_bytes()), side(&one), side(&other));
        let problem = format!("the column \"{path}\" holds {one}, but {other}");
        return Err(Error::input(problem).with_cure(CURE));
    };
    if one.value_type().is_some() && !has_one_type {
        one.origins = [one.origins[1], other.origins[1]];
    }
    let mut others: Vec<_> = other.children.into_iter().map(Some).collect();
    for (child, place) in one.children.iter_mut().zip(places) {
        match place.and_then(|place| others[place].take()) {
            Some(other) => {
                *child = join(std::mem::take(child), other, &format!("{path}."), inputs)?
            }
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
pub fn places_by_name(nodes: &[Node], others: &[Node]) -> Option<Vec<Option<usize>>> {
    let [names, others] = [nodes, others].map(|nodes| nodes.iter().map(|node| &node.name));
    if names.clone().eq(others.clone()) {
        return Some((0..nodes.len()).map(Some).collect());
    }
    let places: HashMap<_, _> = others.clone().zip(0..).collect();
    let is_certain = places.len() == others.len() && names.clone().all_unique();
    is_certain.then(|| names.map(|name| places.get(name).copied()).collect())
}
