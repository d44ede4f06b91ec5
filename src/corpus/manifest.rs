//! `manifest.json`: how a folder of splits or of contest tests was made, and which files it has.

use std::fs;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::ops::{CorpusPlan, GenerateOptions, Generator, Tally};
use crate::runtime::options::{Recorded, ValueKind};
use crate::runtime::{Error, Result};
use crate::storage::{hexadecimal, shell_word, shown};

pub const MANIFEST: &str = "manifest.json";
/// Keys may be added within a version, so a new one needs a default.
const FORMAT_VERSION: u32 = 1;
/// It goes up whenever the wording of a prompt changes.
const PROMPT_VERSION: u32 = 2;
/// It goes up whenever edge cases are added.
const EDGE_CASE_VERSION: u32 = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub generator: String,
    pub format_version: u32,
    pub version: String,
    pub prompt_version: u32,
    pub edge_case_version: u32,
    pub command: String,
    pub puzzle: String,
    pub seed: u64,
    pub rows: u64,
    /// It has one of these two.
    #[serde(flatten)]
    pub corpus: Option<Corpus>,
    #[serde(flatten)]
    pub tests: Option<Tests>,
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Corpus {
    pub license: Option<String>,
    pub extends: Option<Link>,
    #[serde(default)]
    pub kept_apart: Vec<String>,
    /// What decided each board's split, such as `train=0.9,test=0.1`.
    pub shares: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_template: Option<String>,
    #[serde(default)]
    pub columns: Vec<String>,
    /// In their order.
    pub splits: IndexMap<String, Split>,
}

/// How a manifest names the corpus that it extends.
#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    /// As the user gave it, so that the manifest does not depend on where it is written.
    pub folder: String,
    pub sha256: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Split {
    #[serde(flatten)]
    pub files: SplitFiles,
    #[serde(flatten)]
    pub counts: Counts,
    /// How many of its boards lie on a solution of an earlier split, if that was counted.
    pub overlap: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SplitFiles {
    Parts { parts: Vec<DataFile>, rows: u64 },
    Whole(DataFile),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DataFile {
    #[serde(rename = "file")]
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    pub sha256: String,
}

/// Rows by status, and solved ones by optimum.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub status: IndexMap<String, u64>,
    pub moves: IndexMap<String, u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tests {
    pub judge: String,
    pub tests: u64,
    #[serde(default)]
    pub edge_cases: Vec<PlacedEdgeCase>,
    #[serde(flatten)]
    pub counts: Counts,
    /// By the files' names.
    #[serde(default)]
    pub sha256: IndexMap<String, String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PlacedEdgeCase {
    pub file: String,
    pub case: u64,
    pub purpose: String,
}

impl Manifest {
    /// A manifest that lists no files yet.
    pub fn new(generator: &Generator, command: String) -> Self {
        Self {
            generator: "muster".into(),
            format_version: FORMAT_VERSION,
            version: env!("CARGO_PKG_VERSION").into(),
            prompt_version: PROMPT_VERSION,
            edge_case_version: EDGE_CASE_VERSION,
            command,
            puzzle: generator.plan.options.puzzle.to_string(),
            seed: generator.plan.seed,
            rows: generator.plan.options.rows,
            notes: generator.notes.iter().map(|note| note.text().into()).collect(),
            ..Self::default()
        }
    }

    /// `None` unless the folder has a manifest that Muster wrote.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        /// What every version has.
        #[derive(Deserialize)]
        struct Header {
            generator: String,
            format_version: Option<u64>,
        }
        let path = folder.join(MANIFEST);
        if !path.is_file() {
            return Ok(None);
        }
        let text = fs::read(&path).map_err(Error::cannot("read", &path))?;
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::input(format!("{} is damaged: {cause}", shown(&path)))
                .with_cure("restore it, or generate the corpus again")
        };
        let version = match serde_json::from_slice(&text) {
            Ok(Header { generator, format_version }) if generator == "muster" => format_version,
            Err(error) if memchr::memmem::find(&text, br#""generator": "muster""#).is_some() => {
                return Err(damaged(&error));
            }
            _ => return Ok(None),
        };
        if version > Some(FORMAT_VERSION.into()) {
            return Err(Error::input(format!("{} is from a later Muster", shown(&path)))
                .with_cure("upgrade Muster"));
        }
        let manifest: Self = serde_json::from_slice(&text).map_err(|error| damaged(&error))?;
        if manifest.corpus.is_none() && manifest.tests.is_none() {
            return Err(damaged(&"its list of splits or tests cannot be read"));
        }
        Ok(Some(manifest))
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a manifest is plain data") + "\n"
    }
}

impl Counts {
    pub fn of(tally: &Tally) -> Self {
        Self {
            status: tally.status_counts().map(|(status, count)| (status.into(), count)).collect(),
            moves: tally.histogram().map(|(moves, count)| (moves.to_string(), count)).collect(),
        }
    }
}

impl Split {
    pub fn files(&self) -> &[DataFile] {
        match &self.files {
            SplitFiles::Parts { parts, .. } => parts,
            SplitFiles::Whole(file) => std::slice::from_ref(file),
        }
    }

    pub fn rows(&self) -> u64 {
        self.files().iter().map(|file| file.rows).sum()
    }
}

impl Corpus {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.splits.values().flat_map(Split::files)
    }

    /// What tells one corpus from another: the SHA-256 of its files' hashes.
    pub fn hash(&self) -> String {
        hexadecimal(self.files().map(|file| &file.sha256).fold(Sha256::new(), Digest::chain_update))
    }
}

/// The command that makes the same files again, without `-o`. `files` are the options for writing.
pub fn command(plan: &CorpusPlan, files: &dyn Recorded, judge: Option<String>) -> String {
    // What was left to a default that may change is spelled out.
    let options = GenerateOptions {
        seed: Some(plan.seed),
        moves: Some(plan.request.moves.least..=plan.request.moves.most),
        no_overlap: plan.options.split.is_some() && !plan.options.overlap,
        // Such shares come from the corpus that is extended.
        split: plan.options.split.clone().filter(|splits| !splits.fills_first_only),
        prompt_template: None,
        ..plan.options.clone()
    };
    let mut flags = [options.recorded(), files.recorded()].concat();
    flags.retain(|&(name, ..)| name != "unsolvable_kind");
    if options.unsolvable > Some(0.0) {
        flags.push(("unsolvable_kind", ValueKind::Text, options.unsolvable_kind.to_string()));
    }
    flags.extend(judge.map(|judge| ("format", ValueKind::Text, judge)));
    let mut command = String::new();
    if let Some(template) = &plan.options.prompt_template {
        command = format!("printf %s {} | ", shell_word(template.as_str()));
        flags.push(("prompt_template", ValueKind::Path, "/dev/stdin".into()));
    }
    flags.sort_by_key(|&(_, kind, _)| kind == ValueKind::Switch);

    let program = shell_word(&plan.program);
    command += &format!("{program} generate {} -n {}", options.puzzle, options.rows);
    for (name, kind, value) in flags {
        command += &format!(" --{}", name.replace('_', "-"));
        if kind != ValueKind::Switch {
            command.push(if value.starts_with('-') { '=' } else { ' ' });
            command += &shell_word(&value);
        }
    }
    command
}
