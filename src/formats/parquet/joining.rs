//! The columns of an output, from those of all its inputs. Structs are joined by field name.
//!
//! Two columns are joined only if their annotations are equal, and their types are equal or a pair
//! that [`common_type`] lists.

use std::collections::{BTreeMap, HashMap};

use super::arrow_hints;
use super::schema::{Field, FileSchema, Shape};
use super::value_type::{Meaning, ValueType};
use super::widening::common_type;
use crate::formats::writing::CarriedSource;
use crate::formats::{ColumnTypes, JsonType};
use crate::platform::text::excerpt;
use crate::runtime::Error;

pub const CURE: &str =
    "give it one type in all files, or write a result for each into a folder: {output=results/}";

/// An input of an output.
pub struct Source<'a> {
    pub name: &'a str,
    /// `None` for a text file.
    pub schema: Option<&'a FileSchema>,
    /// Its columns, by their places in the output.
    pub columns: BTreeMap<usize, SourceColumn<'a>>,
}

#[derive(Clone, Copy)]
pub enum SourceColumn<'a> {
    /// Cells of a text file, or the name of a folder. Only JSON's can be other than text.
    Cells(JsonType),
    Typed(&'a Field),
}

impl<'a> Source<'a> {
    pub fn new(source: &'a CarriedSource) -> Self {
        let (schema, json_types) = match &source.types {
            ColumnTypes::Text => (None, None),
            ColumnTypes::Json(types) => (None, Some(types)),
            ColumnTypes::Parquet(schema) => (Some(&**schema), None),
        };
        let column = |own: usize| match schema.and_then(|schema| schema.columns.get(own)) {
            Some(field) => SourceColumn::Typed(field),
            None => SourceColumn::Cells(
                json_types.and_then(|types| types.get(own).copied()).unwrap_or(JsonType::Text),
            ),
        };
        let columns = source.places.iter().enumerate().map(|(own, &place)| (place, column(own)));
        Self { name: &source.name, schema, columns: columns.collect() }
    }

    pub fn typed(&self, place: usize) -> Option<&'a Field> {
        if let SourceColumn::Typed(field) = self.columns.get(&place)? { Some(field) } else { None }
    }
}

/// The carried column that has the place `place` in the output.
pub fn joined_column(name: &str, place: usize, sources: &[Source<'_>]) -> Result<Field, Error> {
    let (mut joined, mut is_optional, mut cells) = (None::<Field>, false, None);
    let join = |one, other| join(one, other).map_err(|conflict| conflict.error(sources));
    for (number, source) in sources.iter().enumerate() {
        match source.columns.get(&place) {
            None => is_optional = true,
            Some(&SourceColumn::Cells(own)) => {
                let (json_type, first) = cells.unwrap_or((own, number));
                cells = Some((own.join(json_type), first));
            }
            Some(&SourceColumn::Typed(field)) => {
                let field = from_source(Field { name: name.into(), ..field.clone() }, number);
                joined = Some(match joined {
                    None => field,
                    Some(joined) => join(joined, field)?,
                });
            }
        }
    }
    let (json_type, first) = cells.unwrap_or((JsonType::Text, 0));
    let value_type = match json_type {
        JsonType::Boolean => ValueType::BOOLEAN,
        JsonType::Integer | JsonType::LongInteger => ValueType::INTEGER,
        JsonType::Float => ValueType::DOUBLE,
        JsonType::Null | JsonType::Text => ValueType::TEXT,
    };
    let of_cells = from_source(Field::new(name, true, Shape::Leaf(value_type)), first);
    let Some(typed) = joined else { return Ok(of_cells) };
    if cells.is_none() {
        return Ok(Field { is_optional: typed.is_optional || is_optional, ..typed });
    }
    match typed.value_type().map(|leaf| leaf.meaning) {
        _ if typed.is_all_null => Ok(of_cells),
        // Other text cannot be taken for these kinds of text.
        Some(Meaning::Json | Meaning::Unmarked) => {
            join(typed, Field { shape: Shape::Leaf(ValueType::TEXT), ..of_cells })
        }
        Some(Meaning::Integer { .. }) if json_type == JsonType::Float => join(typed, of_cells),
        // The cells take the type of the others, and are checked one by one.
        _ if typed.is_plain() && arrow_hints::is_categorical(&typed) => {
            Ok(Field { is_optional: true, hint: None, ..typed })
        }
        _ => Ok(Field { is_optional: true, ..typed }),
    }
}

fn from_source(mut field: Field, source: usize) -> Field {
    fn mark(field: &mut Field, source: usize) {
        field.origins = [source; 2];
        field.children_mut().iter_mut().for_each(|child| mark(child, source));
        // An output's keys are never null.
        if let Shape::List { element, is_map: true } = &mut field.shape {
            element.children_mut()[0].is_optional = false;
        }
    }
    mark(&mut field, source);
    field
}

/// Two fields that no type can hold together.
struct Conflict {
    path: String,
    /// What each holds, with its input.
    sides: [(String, usize); 2],
}

impl Conflict {
    fn error(self, sources: &[Source<'_>]) -> Error {
        let [one, other] =
            self.sides.map(|(shape, source)| format!("{shape} in {}", sources[source].name));
        Error::input(format!(
            "the column \"{}\" holds {one}, but {other}",
            excerpt(self.path.as_bytes())
        ))
        .with_cure(CURE)
    }
}

fn join(mut one: Field, mut other: Field) -> Result<Field, Conflict> {
    let is_optional = one.is_optional || other.is_optional;
    if other.is_all_null && !one.has_meaning(Meaning::Null) {
        return Ok(Field { is_optional, ..one });
    } else if one.is_all_null {
        return Ok(Field { is_optional, ..other });
    }
    let mut names = one.annotations.keys().chain(other.annotations.keys());
    let differing = names.find(|&name| one.annotations.get(name) != other.annotations.get(name));
    let sides = [&one, &other].map(|field| (field.describe(differing), field.origins[1]));
    let (conflict, has_one_type) =
        (Conflict { path: one.name.clone(), sides }, one.has_type_of(&other));
    if differing.is_some() || !(has_one_type || one.is_plain()) {
        return Err(conflict);
    }
    let within =
        |inner: Conflict| Conflict { path: format!("{}.{}", conflict.path, inner.path), ..inner };
    match (&mut one.shape, &mut other.shape) {
        (Shape::Leaf(own), Shape::Leaf(others)) => {
            *own = common_type(own, others).ok_or(conflict)?;
            if !has_one_type {
                one.origins = [one.origins[1], other.origins[1]];
            }
        }
        (Shape::List { element, is_map }, Shape::List { element: others, is_map: is_also_map })
            if is_map == is_also_map =>
        {
            **element = join((**element).clone(), (**others).clone()).map_err(within)?;
        }
        (Shape::Struct(fields, mark), Shape::Struct(others, other_mark))
            if mark == other_mark && (mark.is_none() || has_one_type) =>
        {
            let Some(places) = places_by_name(fields, others) else { return Err(conflict) };
            let mut others: Vec<_> = others.drain(..).map(Some).collect();
            for (field, place) in fields.iter_mut().zip(places) {
                match place.and_then(|place| others[place].take()) {
                    Some(other) => *field = join(field.clone(), other).map_err(within)?,
                    None => field.is_optional = true,
                }
            }
            fields.extend(
                others.into_iter().flatten().map(|field| Field { is_optional: true, ..field }),
            );
        }
        _ => return Err(conflict),
    }
    let hint = arrow_hints::common(&one, one.hint.as_ref(), other.hint.as_ref());
    Ok(Field { is_optional, hint, id: if one.id == other.id { one.id } else { None }, ..one })
}

/// For each of `fields`, the place of the one of `others` that has its name. Gives `None` if a
/// repeated name leaves that in doubt.
pub fn places_by_name(fields: &[Field], others: &[Field]) -> Option<Vec<Option<usize>>> {
    if fields.iter().map(|field| &field.name).eq(others.iter().map(|field| &field.name)) {
        return Some((0..fields.len()).map(Some).collect());
    }
    fn places(fields: &[Field]) -> Option<HashMap<&str, usize>> {
        let places: HashMap<_, _> =
            fields.iter().map(|field| field.name.as_str()).zip(0..).collect();
        (places.len() == fields.len()).then_some(places)
    }
    let others = places(fields).and(places(others))?;
    Some(fields.iter().map(|field| others.get(field.name.as_str()).copied()).collect())
}
