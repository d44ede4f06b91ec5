//! The columns of an output, from those of all its inputs. Structs are joined by field name.

use std::collections::HashMap;

use super::arrow_hints;
use super::schema::{Field, FileSchema, Shape};
use super::value_type::{Meaning, ValueType};
use super::widening::common_type;
use crate::formats::writing::CarriedSource;
use crate::platform::text::excerpt;
use crate::runtime::Error;

pub const CURE: &str =
    "give it one type in all files, or write a result for each into a folder: {output=results/}";

/// An input of an output.
pub struct Source<'a> {
    pub name: &'a str,
    /// `None` for a text file.
    pub schema: Option<&'a FileSchema>,
    /// What it has for each carried column of the output.
    pub columns: Vec<SourceColumn<'a>>,
}

#[derive(Clone, Copy)]
pub enum SourceColumn<'a> {
    Missing,
    /// Cells of a text file, or the name of a folder.
    Text,
    Typed(&'a Field),
}

impl<'a> SourceColumn<'a> {
    pub fn of(schema: Option<&'a FileSchema>, column: Option<usize>) -> Self {
        let Some(column) = column else { return Self::Missing };
        schema.and_then(|schema| schema.columns.get(column)).map_or(Self::Text, Self::Typed)
    }

    pub fn typed(self) -> Option<&'a Field> {
        if let Self::Typed(field) = self { Some(field) } else { None }
    }
}

impl<'a> Source<'a> {
    pub fn new(source: &'a CarriedSource, width: usize) -> Self {
        let schema = source.types.as_ref().and_then(|types| types.downcast_ref());
        let mut columns = vec![SourceColumn::Missing; width];
        for (own, &place) in source.places.iter().enumerate() {
            columns[place] = SourceColumn::of(schema, Some(own));
        }
        Self { name: &source.name, schema, columns }
    }
}

/// The carried column that has the place `place` in the output.
pub fn joined_column(name: &str, place: usize, sources: &[Source<'_>]) -> Result<Field, Error> {
    let (mut joined, mut is_optional, mut first_text) = (None::<Field>, false, None);
    for (number, source) in sources.iter().enumerate() {
        match source.columns[place] {
            SourceColumn::Missing => is_optional = true,
            SourceColumn::Text => first_text = first_text.or(Some(number)),
            SourceColumn::Typed(field) => {
                let field = from_source(Field { name: name.into(), ..field.clone() }, number);
                joined = Some(match joined {
                    None => field,
                    Some(joined) => {
                        join(joined, field).map_err(|conflict| conflict.error(sources))?
                    }
                });
            }
        }
    }
    // Text takes the type of the others, and is checked cell by cell.
    let text = Field::new(name, true, Shape::Leaf(ValueType::TEXT));
    let mut joined = match joined {
        Some(joined) if first_text.is_none() => joined,
        Some(joined) if !joined.is_all_null && !holds_text(&joined) => {
            let hint = joined.hint.clone().filter(|_| !arrow_hints::is_categorical(&joined));
            Field { is_optional: true, hint, ..joined }
        }
        _ => from_source(text, first_text.unwrap_or(0)),
    };
    joined.is_optional |= is_optional;
    Ok(joined)
}

/// Whether it is a kind of text that other text cannot be taken for.
fn holds_text(field: &Field) -> bool {
    has_meaning(field, Meaning::Json) || has_meaning(field, Meaning::Unmarked)
}

fn has_meaning(field: &Field, meaning: Meaning) -> bool {
    field.value_type().is_some_and(|value_type| value_type.meaning == meaning)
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
    if other.is_all_null && !has_meaning(&one, Meaning::Null) {
        return Ok(Field { is_optional, ..one });
    } else if one.is_all_null {
        return Ok(Field { is_optional, ..other });
    }
    let sides = [&one, &other].map(|field| (field.shape.to_string(), field.origins[1]));
    let conflict = Conflict { path: one.name.clone(), sides };
    let within =
        |inner: Conflict| Conflict { path: format!("{}.{}", conflict.path, inner.path), ..inner };
    let (mut hint, has_one_type) = (arrow_hints::common(&one, &other), one.has_type_of(&other));
    match (&mut one.shape, &mut other.shape) {
        (Shape::Leaf(own), Shape::Leaf(others)) => {
            let common = common_type(own, others).ok_or(conflict)?;
            if !has_one_type {
                let model = [(&*own, &one.hint), (&*others, &other.hint)]
                    .into_iter()
                    .find(|(side, _)| **side == common);
                hint = model.and_then(|(_, hint)| hint.clone()).filter(|_| common.width.is_some());
                one.origins = [one.origins[1], other.origins[1]];
            }
            *own = common;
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
    Ok(Field { is_optional, hint, id: one.id.filter(|_| one.id == other.id), ..one })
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
