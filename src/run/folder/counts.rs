//! What each mirrored result counted when it was made, so that a run which skips it still adds
//! that to its summary. Counts that are missing only cost time: their input is solved again.
//!
//! Like the rest of the record, they are in the names of empty files. A run's counts form a *pack*
//! with a line `RESULT CONTEXT JSON` for each result. The pack is compressed, spelled in base 64,
//! and cut into names `.muster/counts-1/PACK.NUMBER.TEXT`, each of which holds several results.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use serde::{Deserialize, Serialize};

use super::record::{Entry, RECORD_FOLDER, create_empty};
use crate::ops::{Status, Tally};
use crate::runtime::lock;
use crate::storage::{hash_numbers, hash_text, if_present, list_folder, remove_if_present};

const FOLDER: &str = "counts-1";
/// What a name of 255 bytes has room for.
const TEXT_PER_NAME: usize = 228;
/// Only the counts of very many groups are longer.
const MAX_JSON_BYTES: usize = 1 << 18;

/// Checkpoints and records store this, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Counts {
    pub tally: Tally,
    /// The puzzles of the inputs that had rows.
    pub puzzles: BTreeSet<String>,
    /// The bytes of input that are done, as stored. The progress bar counts these.
    pub work: u64,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        self.tally.add(&other.tally);
        self.puzzles.extend(other.puzzles.iter().cloned());
        self.work += other.work;
    }
}

/// The counts of a run's finished files, in a working file so that they outlive a kill.
pub struct CountsLog {
    path: PathBuf,
    file: Mutex<Option<File>>,
}

impl CountsLog {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: Mutex::default() }
    }

    pub fn add(&self, number: usize, counts: &Counts) -> io::Result<()> {
        let json = serde_json::to_string(&Counts { work: 0, ..counts.clone() })?;
        // Counts cannot always stand in for a reading of their input. Invalid rows have to be named
        // and listed again, and the result of an empty input takes its header from the other inputs.
        let tell_all = counts.tally.rows > 0 && counts.tally.count(Status::Invalid) == 0;
        let is_wanted = tell_all && json.len() <= MAX_JSON_BYTES;
        // The line break comes first, since a full disk may have cut the line before.
        let line = format!("\n{number} {}", if is_wanted { &json } else { "" });
        let mut file = lock(&self.file);
        let file = match &mut *file {
            Some(file) => file,
            None => file.insert(File::options().append(true).create(true).open(&self.path)?),
        };
        file.write_all(line.as_bytes())
    }

    /// The JSON for each file's number. If a file was written twice, its last line counts.
    pub fn read(&self) -> io::Result<HashMap<usize, String>> {
        let bytes = if_present(fs::read(&self.path))?.unwrap_or_default();
        let parse = |line: &str| {
            let (number, json) = line.split_once(' ')?;
            Some((number.parse().ok()?, json.to_string()))
        };
        let mut logged: HashMap<_, _> =
            String::from_utf8_lossy(&bytes).lines().filter_map(parse).collect();
        logged.retain(|_, json| !json.is_empty());
        Ok(logged)
    }
}

/// Hashes of a result, and of what else its counts depend on.
type Key = (u64, u64);

#[derive(Default)]
pub struct StoredCounts {
    folder: PathBuf,
    /// The names of each pack's files, and the keys that it holds.
    packs: Vec<(Vec<OsString>, Vec<Key>)>,
    json: HashMap<Key, String>,
    /// The keys that no pack has yet.
    unwritten: Vec<Key>,
}

impl StoredCounts {
    pub fn read(root: &Path) -> io::Result<Self> {
        let mut stored = Self { folder: root.join(RECORD_FOLDER).join(FOLDER), ..Self::default() };
        let mut names_by_pack = BTreeMap::<String, Vec<OsString>>::new();
        for name in list_folder(&stored.folder)? {
            let pack = name.to_string_lossy().split('.').next().unwrap_or_default().into();
            names_by_pack.entry(pack).or_default().push(name);
        }
        for (pack, names) in names_by_pack {
            // A pack that a killed run left unfinished holds nothing.
            let text = unpack(&names).filter(|text| pack_name(text) == pack).unwrap_or_default();
            let lines: Vec<_> = text.lines().filter_map(parse_line).collect();
            stored.packs.push((names, lines.iter().map(|&(key, _)| key).collect()));
            stored.json.extend(lines);
        }
        Ok(stored)
    }

    pub fn get(&self, name: &Path, entry: &Entry, context: u64) -> Option<Counts> {
        serde_json::from_str(self.json.get(&(result_hash(name, entry), context))?).ok()
    }

    pub fn insert(&mut self, name: &Path, entry: &Entry, context: u64, json: String) {
        let key = (result_hash(name, entry), context);
        if self.json.get(&key) != Some(&json) {
            self.json.insert(key, json);
            self.unwritten.push(key);
        }
    }

    /// Writes the new counts as one pack, and joins to it the packs that are half out of date.
    /// `results` are all that the folder now holds.
    pub fn write<'a>(self, results: impl Iterator<Item = (&'a Path, &'a Entry)>) -> io::Result<()> {
        let results: HashSet<_> = results.map(|(name, entry)| result_hash(name, entry)).collect();
        let rewritten: HashSet<_> = self.unwritten.iter().map(|key| key.0).collect();
        let (mut keys, mut outdated) = (self.unwritten, HashSet::new());
        for (names, mut kept) in self.packs {
            let count = kept.len();
            kept.retain(|key| results.contains(&key.0) && !rewritten.contains(&key.0));
            if 2 * kept.len() <= count {
                keys.extend(kept);
                outdated.extend(names);
            }
        }
        let line = |key: &Key| format!("{:x} {:x} {}\n", key.0, key.1, self.json[key]);
        let names = pack(&keys.iter().map(line).collect::<String>())?;
        if !names.is_empty() {
            fs::create_dir_all(&self.folder)?;
        }
        for name in names {
            match create_empty(&self.folder.join(&name)) {
                // A file system with shorter names goes without counts.
                Err(error) if error.kind() == io::ErrorKind::InvalidFilename => break,
                created => created?,
            }
            outdated.remove(&name);
        }
        outdated.iter().try_for_each(|name| remove_if_present(&self.folder.join(name)))
    }
}

fn result_hash(name: &Path, Entry { recipe, content, origin, .. }: &Entry) -> u64 {
    let facts =
        [recipe.options, content.map(|content| content.hash), origin.hash, origin.path_values];
    hash_numbers(facts.map(Option::unwrap_or_default).into_iter().chain([hash_text(name)]))
}

fn parse_line(line: &str) -> Option<(Key, String)> {
    let mut fields = line.splitn(3, ' ');
    let mut number = || u64::from_str_radix(fields.next()?, 16).ok();
    Some(((number()?, number()?), fields.next()?.into()))
}

fn pack_name(text: &str) -> String {
    format!("{:x}", hash_text(text))
}

/// The names of the files that hold `text`.
fn pack(text: &str) -> io::Result<Vec<OsString>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let (pack, compressed) = (pack_name(text), zstd::bulk::compress(text.as_bytes(), 1)?);
    let spelled = BASE64.encode(compressed);
    let pieces = spelled.as_bytes().chunks(TEXT_PER_NAME).map(String::from_utf8_lossy).enumerate();
    Ok(pieces.map(|(number, piece)| format!("{pack}.{number}.{piece}").into()).collect())
}

fn unpack(names: &[OsString]) -> Option<String> {
    let mut pieces = BTreeMap::<usize, &str>::new();
    for name in names {
        let (number, piece) = name.to_str()?.split_once('.')?.1.split_once('.')?;
        pieces.insert(number.parse().ok()?, piece);
    }
    let compressed = BASE64.decode(pieces.into_values().collect::<String>()).ok()?;
    String::from_utf8(zstd::decode_all(&compressed[..]).ok()?).ok()
}
