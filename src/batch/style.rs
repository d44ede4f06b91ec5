//! The format and the column names of an output.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::endings::Endings;
use super::rows::Span;
use super::{Format, Layout};
use crate::platform::text::{decode, trim};

/// What is the same for every row of an output.
pub struct Style {
    pub(super) format: Format,
    pub(super) delimiter: u8,
    pub(super) escapes_formulas: bool,
    /// There if a bare record can be copied as it is.
    pub(super) endings: Option<Endings>,
    pub(super) header: Option<Vec<Vec<u8>>>,
    added: Vec<&'static str>,
    /// `"name":` for each carried column and each added one.
    pub(super) carried_keys: Vec<Vec<u8>>,
    pub(super) added_keys: Vec<Vec<u8>>,
}

impl Style {
    /// For rows that have the `added` columns alone.
    pub fn new(format: Format, added: Vec<&'static str>) -> Self {
        Self {
            format,
            delimiter: format.delimiter(),
            escapes_formulas: false,
            endings: None,
            header: Some(added.iter().map(|name| name.as_bytes().into()).collect()),
            carried_keys: Vec::new(),
            added_keys: added.iter().map(|name| json_key(name)).collect(),
            added,
        }
    }

    /// For rows that carry the input's columns first.
    pub fn carrying(mut self, layout: &Layout, escapes_formulas: bool) -> Self {
        let names = layout.header.as_deref().unwrap_or_default();
        let mut taken = Taken::new(names.iter().map(|name| decode(trim(name))));
        let added: Vec<_> = self.added.iter().map(|name| taken.claim(name)).collect();
        self.added_keys = added.iter().map(|name| json_key(name)).collect();

        // An object cannot have two members of one name, or one without.
        let mut used = HashSet::new();
        let carried_keys = (0..layout.width).map(|column| {
            match names.get(column).filter(|name| !name.is_empty()) {
                Some(name) if used.insert(decode(name)) => json_key(&decode(name)),
                Some(name) => json_key(&taken.claim(&decode(name))),
                None => json_key(&taken.claim(&format!("column_{}", column + 1))),
            }
        });
        self.carried_keys = carried_keys.collect();
        self.header = layout.header.clone().map(|names| {
            names.into_iter().chain(added.into_iter().map(String::into_bytes)).collect()
        });
        self.escapes_formulas = escapes_formulas;
        let copies_records = self.format != Format::Jsonl
            && !escapes_formulas
            && (layout.width == 1 || layout.syntax.delimiter() == Some(self.delimiter));
        self.endings = copies_records.then(|| Endings::new(self.delimiter));
        self
    }

    /// The added columns' keys in an object that has keys of its own.
    pub(super) fn added_keys_beside<'a>(
        &self,
        keys: impl Iterator<Item = Cow<'a, str>>,
    ) -> Vec<Vec<u8>> {
        let (mut taken, names) = (Taken::new(keys), self.header.as_deref().unwrap_or_default());
        let added = &names[names.len() - self.added.len()..];
        added.iter().map(|name| json_key(&taken.claim(&decode(name)))).collect()
    }

    /// How many bytes a row takes beyond its text, at most.
    pub fn row_overhead(&self) -> usize {
        self.carried_keys.iter().map(|key| key.len() + size_of::<Span>()).sum()
    }
}

/// The column names in use, each with the last suffix that was tried on it.
struct Taken(HashMap<String, usize>);

impl Taken {
    fn new<'a>(names: impl Iterator<Item = Cow<'a, str>>) -> Self {
        Self(names.map(|name| (name.into_owned(), 1)).collect())
    }

    /// `name`, or the first of `name_2`, `name_3` and so on that is free.
    fn claim(&mut self, name: &str) -> String {
        let mut candidate = name.to_string();
        while self.0.contains_key(&candidate) {
            let suffix = self.0.entry(name.into()).or_insert(1);
            *suffix += 1;
            candidate = format!("{name}_{suffix}");
        }
        self.0.insert(candidate.clone(), 1);
        candidate
    }
}

fn json_key(name: &str) -> Vec<u8> {
    format!("{}:", serde_json::Value::from(name)).into_bytes()
}
