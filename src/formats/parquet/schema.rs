//! A Parquet schema as a tree of structs, lists and leaves, whichever way a writer spelled them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef};
use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::schema::types::{Type, TypePtr};

use super::value_type::known_mark;
use super::{Meaning, Result, ValueType, malformed};
use crate::platform::text::excerpt;

// The names of the annotations that more than one writer gives.
pub const TIME_ZONE: &str = "time zone";
pub const ORDERED_CATEGORIES: &str = "ordered categories";

/// A file's key-value metadata, or a node's annotations.
pub type Pairs = BTreeMap<String, String>;

/// A column, or a part of one.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    pub is_optional: bool,
    pub shape: Shape,
    pub children: Vec<Node>,
    pub id: Option<i32>,
    /// Its entry in Arrow's schema, if the file has that.
    pub hint: Option<FieldRef>,
    /// What its writer says of its values beyond their type, such as the unit of a period or the
    /// labels of a class. Two columns are joined only if these are equal.
    pub annotations: Pairs,
    /// Whether it is a leaf that is known to have no value, so that its type does not matter.
    pub is_all_null: bool,
    /// In an output: the inputs whose columns have decided its type.
    pub origins: [usize; 2],
    // These three are set by `number`.
    /// The definition level from which it is not null.
    pub definition: i16,
    /// The number of lists that it is in.
    pub repetition: i16,
    /// The numbers of its leaf columns.
    pub leaves: Range<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    Leaf(ValueType),
    /// With any mark that gives it a special meaning, such as `VARIANT`.
    Struct(Option<LogicalType>),
    /// Its only child is named `element`.
    #[default]
    List,
    /// A list whose child is a struct `key_value`, of a `key` and a `value`.
    Map,
}

impl Node {
    pub fn leaf(name: &str, is_optional: bool, value_type: ValueType) -> Self {
        Self { name: name.into(), is_optional, shape: Shape::Leaf(value_type), ..Self::default() }
    }

    fn group(shape: Shape, children: Vec<Self>) -> Self {
        Self { shape, children, ..Self::default() }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn value_type(&self) -> Option<&ValueType> {
        if let Shape::Leaf(value_type) = &self.shape { Some(value_type) } else { None }
    }

    pub fn meaning(&self) -> Option<Meaning> {
        self.value_type().map(|value_type| value_type.meaning)
    }

    /// Its type in Arrow's schema.
    pub fn hinted_type(&self) -> Option<&DataType> {
        self.hint.as_ref().map(|hint| hint.data_type())
    }

    /// Whether the order of its dictionary has a meaning: that of its categories.
    pub fn is_categorical(&self) -> bool {
        matches!(self.hinted_type(), Some(DataType::Dictionary(..)))
    }

    /// Whether it is a list or a map.
    pub fn is_list(&self) -> bool {
        matches!(self.shape, Shape::List | Shape::Map)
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
        let held = match &self.shape {
            Shape::Leaf(value_type) => value_type.describe(),
            Shape::Struct(None) => "structs".into(),
            Shape::Struct(Some(LogicalType::Variant(_))) => "variants".into(),
            Shape::Struct(Some(mark)) => format!("structs marked {mark:?}"),
            Shape::List => "lists".into(),
            Shape::Map => "maps".into(),
        };
        let Some(name) = name else { return held };
        let shown = excerpt(name.as_bytes());
        match self.annotations.get(name).map(|value| excerpt(value.as_bytes())) {
            Some(value) => format!("{held} with {shown} {value}").trim_end().into(),
            None => format!("{held} without {shown}"),
        }
    }

    /// Its leaves, each with its type.
    pub fn leaves(&self) -> Vec<(&Self, &ValueType)> {
        match &self.shape {
            Shape::Leaf(value_type) => vec![(self, value_type)],
            _ => self.children.iter().flat_map(Self::leaves).collect(),
        }
    }

    pub fn leaves_mut(&mut self) -> Vec<&mut Self> {
        match self.shape {
            Shape::Leaf(_) => vec![self],
            _ => self.children.iter_mut().flat_map(Self::leaves_mut).collect(),
        }
    }

    /// Whether both hold the same types under the same names. Their own names do not count.
    pub fn has_type_of(&self, other: &Self) -> bool {
        let mut children = self.children.iter().zip(&other.children);
        (&self.shape, &self.annotations) == (&other.shape, &other.annotations)
            && self.children.len() == other.children.len()
            && children.all(|(own, other)| own.name == other.name && own.has_type_of(other))
    }

    /// The node as today's standard spells it.
    pub fn to_parquet(&self) -> Result<TypePtr> {
        let spelled = |nodes: &[Self]| nodes.iter().map(Self::to_parquet).collect::<Result<_>>();
        let repeated = |name, nodes: &[Self]| {
            let group = Type::group_type_builder(name).with_repetition(Repetition::REPEATED);
            group.with_fields(spelled(nodes)?).build().map(|group| vec![Arc::new(group)])
        };
        let presence = if self.is_optional { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let (mark, fields) = match &self.shape {
            Shape::Leaf(leaf) => return leaf.to_parquet(&self.name, presence, self.id),
            Shape::Struct(mark) => (mark.clone(), spelled(&self.children)?),
            Shape::List => (Some(LogicalType::List), repeated("list", &self.children)?),
            Shape::Map => {
                // Some writers allow null keys, which the standard and most readers do not.
                let mut members = self.children[0].children.clone();
                members[0].is_optional = false;
                (Some(LogicalType::Map), repeated("key_value", &members)?)
            }
        };
        let group = Type::group_type_builder(&self.name).with_repetition(presence);
        group.with_logical_type(mark).with_fields(fields).with_id(self.id).build().map(Arc::new)
    }
}

/// Sets the levels and the leaves of all nodes, and returns the number of leaves.
pub fn number(columns: &mut [Node]) -> usize {
    fn visit(nodes: &mut [Node], definition: i16, repetition: i16, mut leaf: usize) -> usize {
        for node in nodes {
            node.definition = definition + i16::from(node.is_optional);
            node.repetition = repetition;
            let lists = i16::from(node.is_list());
            let end = match node.shape {
                Shape::Leaf(_) => leaf + 1,
                _ => visit(&mut node.children, node.definition + lists, repetition + lists, leaf),
            };
            (node.leaves, leaf) = (leaf..end, end);
        }
        leaf
    }
    visit(columns, 0, 0, 0)
}

/// Whether a file's column has the form of what [`Node::to_parquet`] makes of it.
pub fn is_spelled_alike(standard: &Type, stored: &Type) -> bool {
    let (info, own, others) = (stored.get_basic_info(), fields(standard), fields(stored));
    standard.get_basic_info().repetition() == info.repetition()
        && !matches!(info.logical_type_ref(), Some(LogicalType::_Unknown { .. }))
        && own.len() == others.len()
        && own.iter().zip(others).all(|(own, other)| is_spelled_alike(own, other))
}

fn fields(stored: &Type) -> &[TypePtr] {
    if stored.is_group() { stored.get_fields() } else { &[] }
}

fn has_leaves(stored: &Type) -> bool {
    stored.is_primitive() || stored.get_fields().iter().any(|child| has_leaves(child))
}

fn is_repeated(stored: &Type) -> bool {
    stored.get_basic_info().repetition() == Repetition::REPEATED
}

/// The children of a group in a file. A group without leaves stores nothing, and is left out.
pub fn nodes_of(group: &Type) -> Result<Vec<Node>> {
    fields(group).iter().filter(|child| has_leaves(child)).map(|child| node_of(child)).collect()
}

fn node_of(stored: &Type) -> Result<Node> {
    let (info, content) = (stored.get_basic_info(), content_of(stored)?);
    let node = if is_repeated(stored) { list_of(content) } else { content };
    let is_optional = info.repetition() == Repetition::OPTIONAL;
    Ok(Node { is_optional, id: info.has_id().then(|| info.id()), ..node.named(stored.name()) })
}

fn list_of(element: Node) -> Node {
    Node::group(Shape::List, vec![element.named("element")])
}

/// A node's shape and children. Follows the rules for older files in Parquet's `LogicalTypes.md`.
fn content_of(stored: &Type) -> Result<Node> {
    let is_map = match stored.get_basic_info().converted_type() {
        _ if stored.is_primitive() => return Ok(Node::leaf("", false, ValueType::of(stored))),
        ConvertedType::LIST => false,
        ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE => true,
        _ => return Ok(Node::group(Shape::Struct(known_mark(stored)), nodes_of(stored)?)),
    };
    let (name, items) = match fields(stored) {
        [items] if is_repeated(items) => (items.name(), items),
        _ => return Err(malformed(&format!("the list {} has no repeated field", stored.name()))),
    };
    let is_named_as_element = name == "array" || name == format!("{}_tuple", stored.name());
    Ok(match fields(items) {
        [key, value] if is_map && has_leaves(key) && has_leaves(value) => {
            let members = vec![node_of(key)?.named("key"), node_of(value)?.named("value")];
            let entry = Node::group(Shape::Struct(None), members).named("key_value");
            Node::group(Shape::Map, vec![entry])
        }
        [element] if is_map || (!is_named_as_element && !is_repeated(element)) => {
            list_of(node_of(element)?)
        }
        _ => list_of(content_of(items)?),
    })
}
