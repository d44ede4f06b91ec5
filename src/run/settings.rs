//! The options that shape an output, which must not change within one output or folder.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::runtime::options::Recorded;

/// Options by name. Those at their defaults are left out, so that a new option changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// The options that shape the rows and differ from their defaults.
    pub fn of(options: &(impl Recorded + ?Sized)) -> Self {
        options.recorded().into_iter().map(|(name, _, value)| (name.into(), value)).collect()
    }

    /// Sets an option that Muster has worked out. Empty and `false` are defaults.
    pub fn set(&mut self, name: &str, value: impl Display) {
        match value.to_string() {
            value if value.is_empty() || value == "false" => self.0.remove(name),
            value => self.0.insert(name.into(), value),
        };
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&name[..], &value[..]))
    }

    pub fn hash(&self) -> u64 {
        twox_hash::XxHash3_64::oneshot(&serde_json::to_vec(self).expect("settings are plain data"))
    }

    /// Names the first option that has changed between these settings and `later` ones.
    pub fn difference(&self, later: &Self) -> Option<String> {
        let mut names = self.0.keys().chain(later.0.keys());
        let name = names.find(|name| self.get(name) != later.get(name))?;
        Some(format!("{name}: \"{}\" then, \"{}\" now", self.get(name), later.get(name)))
    }
}

impl FromIterator<(String, String)> for Settings {
    fn from_iter<T: IntoIterator<Item = (String, String)>>(options: T) -> Self {
        Self(options.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_stored_under_the_names_and_values_that_checkpoints_have() {
        let mut files = crate::Files::new(["in.csv"], "out.csv");
        files.read.column = "2".parse().ok();
        files.read.delimiter = Some(b';');
        files.read.quoting = crate::Quoting::Backslash;
        files.write.compress = Some(crate::Compression::Zstd);
        files.write.overwrite = true;
        files.shard = "1/3".parse().ok();
        let mut options =
            crate::SolveOptions { max_moves: crate::MoveLimit::Contest, ..Default::default() };
        options.boards.puzzle = crate::PuzzleChoice::Only(crate::PuzzleName::Admiral);
        options.boards.tables = Some(crate::admiral::Tier::Large);
        options.best_moves = true;
        let mut settings = Settings::of(&files);
        settings.extend(Settings::of(&options));
        let stored = serde_json::json!({
            "best_moves": "true", "column": "2", "compress": "zstd", "delimiter": "59",
            "max_moves": "contest", "puzzle": "admiral", "quoting": "backslash", "shard": "1/3",
        });
        assert_eq!(serde_json::to_value(settings).unwrap(), stored);
    }
}
