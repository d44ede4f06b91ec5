//! A Parquet schema as a tree of structs, lists and leaves, whichever way a writer spelled them.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use parquet::basic::{Compression as Codec, ConvertedType, LogicalType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, RowGroupMetaData};
use parquet::schema::types::{Type, TypePtr};

use super::arrow_hints;
use super::file::SharedFile;
use super::metadata::{self, Calendar};
use super::pages::Pages;
use super::pandas::{self, RangeIndex};
use super::value_type::{Meaning, ValueType};
use crate::platform::text::excerpt;

// The names of the annotations that more than one writer gives.
pub const TIME_ZONE: &str = "time zone";
pub const ORDERED_CATEGORIES: &str = "ordered categories";

/// What an output needs to know of an input. It holds neither the file nor its row groups.
pub struct FileSchema {
    pub root: TypePtr,
    /// The stored columns, then a named [`RangeIndex`].
    pub columns: Vec<Field>,
    pub stored_columns: usize,
    pub index: Option<RangeIndex>,
    pub metadata: BTreeMap<String, String>,
    pub calendar: Calendar,
    /// The number of rows in its largest row group.
    pub largest_group: u64,
    /// Whether its column chunks are in a form that every reader takes.
    pub can_be_copied: bool,
}

impl FileSchema {
    pub(super) fn new(
        bytes: &SharedFile,
        file: &FileMetaData,
        groups: impl Iterator<Item = Result<RowGroupMetaData>>,
    ) -> Result<Self> {
        let root = file.schema_descr().root_schema_ptr();
        let pairs = file.key_value_metadata().into_iter().flatten();
        let mut metadata: BTreeMap<_, _> =
            pairs.filter_map(|pair| Some((pair.key.clone(), pair.value.clone()?))).collect();
        let mut columns = fields_of(&root)?;
        arrow_hints::apply(&mut metadata, &mut columns)?;
        metadata::annotate(&metadata, &mut columns);
        let (stored_leaves, stored_columns) = (number(&mut columns), columns.len());
        // An older spelling of a type is written anew in today's.
        let is_standard = |(column, stored): (&Field, &TypePtr)| {
            column.to_parquet().is_ok_and(|standard| is_spelled_alike(&standard, stored))
        };
        let mut can_be_copied = stored_columns == root.get_fields().len()
            && columns.iter().zip(root.get_fields()).all(is_standard);

        let mut leaves: Vec<_> = columns.iter_mut().flat_map(Field::leaves_mut).collect();
        leaves.iter_mut().for_each(|leaf| leaf.is_all_null = true);
        let mut largest_group = 0;
        for group in groups {
            let group = group?;
            largest_group = largest_group.max(group.num_rows() as u64);
            for (leaf, chunk) in leaves.iter_mut().zip(group.columns()) {
                can_be_copied &= is_usual(chunk);
                if leaf.is_all_null && may_have_values(leaf, chunk) {
                    leaf.is_all_null = false;
                    list_categories(leaf, bytes, chunk)?;
                }
            }
        }
        let index = RangeIndex::of(file.num_rows(), &metadata, &columns, stored_leaves);
        columns
            .extend(index.iter().filter(|index| index.is_column).map(|index| index.field.clone()));
        let calendar = Calendar::of(&metadata);
        Ok(Self {
            root,
            columns,
            stored_columns,
            index,
            metadata,
            calendar,
            largest_group,
            can_be_copied,
        })
    }

    /// All that a file's schema adds to that of an output with several inputs.
    pub fn describe_types(&self) -> String {
        let FileSchema { columns, index, metadata, .. } = self;
        let mut metadata = metadata.clone();
        // The range of pandas' index has the number of rows, which no such output keeps.
        if index.is_some()
            && let Some(mut described) = metadata::json_at(&metadata, pandas::KEY)
        {
            for end in ["start", "stop"] {
                described["index_columns"][0][end].take();
            }
            metadata.insert(pandas::KEY.into(), described.to_string());
        }
        format!("{columns:?}{metadata:?}{:?}", index.as_ref().map(RangeIndex::is_default))
    }
}

fn is_usual(chunk: &ColumnChunkMetaData) -> bool {
    !matches!(chunk.compression(), Codec::LZ4 | Codec::LZO | Codec::BROTLI(_))
        && chunk
            .dictionary_page_offset()
            .is_none_or(|offset| (1..chunk.data_page_offset()).contains(&offset))
}

fn may_have_values(leaf: &Field, chunk: &ColumnChunkMetaData) -> bool {
    let nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt());
    nulls.unwrap_or(0) != chunk.num_values() as u64 && !leaf.has_meaning(Meaning::Null)
}

/// Only the dictionary tells the order of categories. Writers keep it only for text.
fn list_categories(leaf: &mut Field, file: &SharedFile, chunk: &ColumnChunkMetaData) -> Result<()> {
    if leaf.has_meaning(Meaning::Text)
        && let Some(list) = leaf.annotations.get_mut(ORDERED_CATEGORIES)
        && list.is_empty()
        && let Some(categories) = Pages::open(file, chunk)?.chunk.dictionary()?
    {
        *list = format!("{:?}", Vec::from_iter(categories.iter().map(String::from_utf8_lossy)));
    }
    Ok(())
}

/// A column, or a part of one.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub is_optional: bool,
    pub shape: Shape,
    pub id: Option<i32>,
    /// Its entry in Arrow's schema, if the file has that.
    pub hint: Option<arrow_schema::FieldRef>,
    /// What its writer says of its values beyond their type, such as the unit of a period or the
    /// labels of a class. Two columns are joined only if these are equal.
    pub annotations: BTreeMap<String, String>,
    /// Whether it is a leaf that is known to have no value, so that its type does not matter.
    pub is_all_null: bool,
    /// In an output: the inputs whose columns have decided its type.
    pub origins: [usize; 2],
    /// The definition level from which it is not null.
    pub definition: i16,
    /// The number of lists that it is in.
    pub repetition: i16,
    /// The numbers of its leaf columns.
    pub leaves: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Leaf(ValueType),
    /// With any mark that gives it a special meaning, such as `VARIANT`.
    Struct(Vec<Field>, Option<LogicalType>),
    /// A map is a list of structs, each with a key and a value.
    List {
        element: Box<Field>,
        is_map: bool,
    },
}

impl Field {
    /// Its levels and leaves are set by [`number`].
    pub fn new(name: &str, is_optional: bool, shape: Shape) -> Self {
        Self {
            name: name.into(),
            is_optional,
            shape,
            id: None,
            hint: None,
            annotations: BTreeMap::new(),
            is_all_null: false,
            origins: [0; 2],
            definition: 0,
            repetition: 0,
            leaves: 0..0,
        }
    }

    pub fn value_type(&self) -> Option<&ValueType> {
        if let Shape::Leaf(value_type) = &self.shape { Some(value_type) } else { None }
    }

    pub fn has_meaning(&self, meaning: Meaning) -> bool {
        self.value_type().is_some_and(|value_type| value_type.meaning == meaning)
    }

    /// Whether its values mean only what their type says, so that they can be converted.
    pub fn is_plain(&self) -> bool {
        self.annotations.keys().all(|name| name == TIME_ZONE)
    }

    /// Notes a time zone, unless that is UTC, which the type itself can say.
    pub fn set_time_zone(&mut self, zone: &str) {
        if !["UTC", "Etc/UTC", "+00:00", "Z"].iter().any(|utc| utc.eq_ignore_ascii_case(zone)) {
            self.annotations.insert(TIME_ZONE.into(), zone.into());
        }
    }

    /// What it holds, for a message, with the annotation `name`.
    pub fn describe(&self, name: Option<&String>) -> String {
        let Some(name) = name else { return self.shape.to_string() };
        let shown = excerpt(name.as_bytes());
        match self.annotations.get(name) {
            Some(value) => format!("{} with {shown} {}", self.shape, excerpt(value.as_bytes()))
                .trim_end()
                .into(),
            None => format!("{} without {shown}", self.shape),
        }
    }

    pub fn children(&self) -> &[Self] {
        match &self.shape {
            Shape::Leaf(_) => &[],
            Shape::Struct(fields, _) => fields,
            Shape::List { element, .. } => std::slice::from_ref(element),
        }
    }

    pub fn children_mut(&mut self) -> &mut [Self] {
        match &mut self.shape {
            Shape::Leaf(_) => &mut [],
            Shape::Struct(fields, _) => fields,
            Shape::List { element, .. } => std::slice::from_mut(element),
        }
    }

    pub fn leaves(&self) -> Vec<&Self> {
        match self.shape {
            Shape::Leaf(_) => vec![self],
            _ => self.children().iter().flat_map(Self::leaves).collect(),
        }
    }

    pub fn leaves_mut(&mut self) -> Vec<&mut Self> {
        match self.shape {
            Shape::Leaf(_) => vec![self],
            _ => self.children_mut().iter_mut().flat_map(Self::leaves_mut).collect(),
        }
    }

    /// Whether both hold the same types under the same names. Their own names do not count.
    pub fn has_type_of(&self, other: &Self) -> bool {
        let (own, others) = (self.children(), other.children());
        std::mem::discriminant(&self.shape) == std::mem::discriminant(&other.shape)
            && self.value_type() == other.value_type()
            && self.annotations == other.annotations
            && own.len() == others.len()
            && own
                .iter()
                .zip(others)
                .all(|(own, other)| own.name == other.name && own.has_type_of(other))
    }

    /// The field as today's standard spells it.
    pub fn to_parquet(&self) -> Result<TypePtr> {
        let repetition = if self.is_optional { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let group = |name, repetition, fields: &[Self]| {
            let fields = fields.iter().map(Self::to_parquet).collect::<Result<_>>()?;
            Ok::<_, ParquetError>(
                Type::group_type_builder(name).with_repetition(repetition).with_fields(fields),
            )
        };
        let group = match &self.shape {
            Shape::Leaf(leaf) => {
                return leaf.to_parquet(&self.name, repetition, self.id).map(Arc::new);
            }
            Shape::Struct(fields, mark) => {
                group(&self.name, repetition, fields)?.with_logical_type(mark.clone())
            }
            Shape::List { element, is_map } => {
                let (mark, name, fields) = match element.children() {
                    // Some writers allow null keys, which the standard and most readers do not.
                    [key, value] if *is_map => {
                        let key = Self { is_optional: false, ..key.clone() };
                        (LogicalType::Map, "key_value", vec![key, value.clone()])
                    }
                    _ => (LogicalType::List, "list", vec![(**element).clone()]),
                };
                let items = group(name, Repetition::REPEATED, &fields)?;
                group(&self.name, repetition, &[])?
                    .with_fields(vec![Arc::new(items.build()?)])
                    .with_logical_type(Some(mark))
            }
        };
        group.with_id(self.id).build().map(Arc::new)
    }
}

impl fmt::Display for Shape {
    /// What a column of this shape holds, for a message.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaf(value_type) => value_type.fmt(f),
            Self::Struct(_, None) => write!(f, "structs"),
            Self::Struct(_, Some(LogicalType::Variant(_))) => write!(f, "variants"),
            Self::Struct(_, Some(mark)) => write!(f, "structs marked {mark:?}"),
            Self::List { is_map, .. } => write!(f, "{}", if *is_map { "maps" } else { "lists" }),
        }
    }
}

/// Sets the levels and the leaves of all fields, and returns the number of leaves.
pub fn number(columns: &mut [Field]) -> usize {
    fn visit(fields: &mut [Field], definition: i16, repetition: i16, mut leaf: usize) -> usize {
        for field in fields {
            (field.definition, field.repetition) =
                (definition + i16::from(field.is_optional), repetition);
            let (own, is_list) =
                (field.definition, i16::from(matches!(field.shape, Shape::List { .. })));
            let end = match field.shape {
                Shape::Leaf(_) => leaf + 1,
                _ => visit(field.children_mut(), own + is_list, repetition + is_list, leaf),
            };
            (field.leaves, leaf) = (leaf..end, end);
        }
        leaf
    }
    visit(columns, 0, 0, 0)
}

fn is_spelled_alike(standard: &Type, stored: &Type) -> bool {
    let (one, other) = (standard.get_basic_info(), stored.get_basic_info());
    let is_unknown = matches!(other.logical_type_ref(), Some(LogicalType::_Unknown { .. }));
    one.repetition() == other.repetition()
        && !is_unknown
        && standard.is_group() == stored.is_group()
        && (standard.is_primitive() || {
            let (own, others) = (standard.get_fields(), stored.get_fields());
            own.len() == others.len()
                && own.iter().zip(others).all(|(own, other)| is_spelled_alike(own, other))
        })
}

fn has_leaves(node: &Type) -> bool {
    node.is_primitive() || node.get_fields().iter().any(|child| has_leaves(child))
}

fn is_repeated(node: &Type) -> bool {
    node.get_basic_info().repetition() == Repetition::REPEATED
}

/// A group without leaves stores nothing, and is left out.
fn fields_of(group: &Type) -> Result<Vec<Field>> {
    group.get_fields().iter().filter(|node| has_leaves(node)).map(|node| field_of(node)).collect()
}

fn field_of(node: &Type) -> Result<Field> {
    let (info, mut shape) = (node.get_basic_info(), shape_of(node)?);
    if is_repeated(node) {
        shape = list_of(Field::new("", false, shape));
    }
    let field = Field::new(node.name(), info.repetition() == Repetition::OPTIONAL, shape);
    Ok(Field { id: info.has_id().then(|| info.id()), ..field })
}

fn list_of(element: Field) -> Shape {
    Shape::List { element: Box::new(Field { name: "element".into(), ..element }), is_map: false }
}

/// Follows the rules for older files in Parquet's `LogicalTypes.md`.
fn shape_of(node: &Type) -> Result<Shape> {
    if node.is_primitive() {
        return Ok(Shape::Leaf(ValueType::of(node)));
    }
    let info = node.get_basic_info();
    let is_map = match info.converted_type() {
        ConvertedType::LIST => false,
        ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE => true,
        _ => {
            let mark = info
                .logical_type_ref()
                .filter(|mark| !matches!(mark, LogicalType::_Unknown { .. }));
            return Ok(Shape::Struct(fields_of(node)?, mark.cloned()));
        }
    };
    let items = match node.get_fields() {
        [items] if is_repeated(items) => items,
        _ => {
            return Err(ParquetError::General(format!(
                "the list {} has no repeated field",
                node.name()
            )));
        }
    };
    let is_named_as_element =
        items.name() == "array" || items.name() == format!("{}_tuple", node.name());
    Ok(match if items.is_group() { items.get_fields() } else { &[] } {
        [key, value] if is_map && has_leaves(key) && has_leaves(value) => {
            let key = Field { name: "key".into(), ..field_of(key)? };
            let value = Field { name: "value".into(), ..field_of(value)? };
            let entry = Field::new("key_value", false, Shape::Struct(vec![key, value], None));
            Shape::List { element: Box::new(entry), is_map }
        }
        [element] if is_map || (!is_named_as_element && !is_repeated(element)) => {
            list_of(field_of(element)?)
        }
        _ => list_of(Field::new("", false, shape_of(items)?)),
    })
}
