//! Keeps the names of an output's columns apart.

use std::collections::{HashMap, HashSet};

use crate::platform::text::{decode, trim};

/// The column names in use, each with the last suffix that was tried on it.
pub struct UsedNames(HashMap<String, usize>);

impl UsedNames {
    pub fn new<'a>(names: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut used = HashMap::new();
        for name in names {
            used.insert(decode(trim(name)).into_owned(), 1);
        }
        Self(used)
    }

    /// Takes `name`, or else the first of `name_2`, `name_3` and so on that is free.
    pub fn claim(&mut self, name: &str) -> String {
        let mut candidate = name.to_string();
        while self.0.contains_key(&candidate) {
            let suffix = self.0.entry(name.into()).or_insert(1);
            *suffix += 1;
            candidate = format!("{name}_{suffix}");
        }
        self.0.insert(candidate.clone(), 1);
        candidate
    }

    /// Names for `width` carried columns in JSON or Parquet, where each needs one of its own.
    pub fn distinct(&mut self, names: &[Vec<u8>], width: usize) -> Vec<String> {
        let mut seen = HashSet::new();
        let name = |column: usize| match names.get(column).filter(|name| !name.is_empty()) {
            Some(name) if seen.insert(name) => decode(name).into_owned(),
            Some(name) => self.claim(&decode(name)),
            None => self.claim(&format!("column_{}", column + 1)),
        };
        (0..width).map(name).collect()
    }
}
