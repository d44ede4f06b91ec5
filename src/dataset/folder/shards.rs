//! Remembers which shard has which input, until their job is complete.
//!
//! Shards divide the inputs by size. If an input were repaired after some shards had run, its new
//! size could move another input to a shard that has finished without it.
//!
//! A division is a folder `.muster/shards-COUNT-HASH` of empty files. Each has the name
//! `SHARD_INPUT_INPUT...`, with the hashes of the inputs' relative paths.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use super::record::{RECORD_FOLDER, create_empty};
use crate::storage::content::hash_numbers;
use crate::storage::paths::{hash_text, list_folder};

pub const PREFIX: &str = "shards-";
const INPUTS_PER_NAME: usize = 7;

/// The shard of each input: as an earlier shard divided them, or else as `proposed`.
pub fn divide(
    root: &Path,
    count: u64,
    inputs: &[&Path],
    proposed: Vec<u64>,
) -> io::Result<Vec<u64>> {
    let (record, prefix) = (root.join(RECORD_FOLDER), format!("{PREFIX}{count}-"));
    let keys = keys(inputs);
    let mut names = list_folder(&record)?;
    names.sort();
    for name in names.iter().filter(|name| name.to_string_lossy().starts_with(&prefix)) {
        let earlier = read(&record.join(name))?;
        if let Some(shards) = keys.iter().map(|key| earlier.get(key).copied()).collect() {
            return Ok(shards);
        }
    }

    let folder = record.join(format!("{prefix}{:x}", hash_numbers(keys.iter().copied())));
    // A killed run may have left half of it.
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let mut pairs: Vec<_> = proposed.iter().zip(&keys).collect();
    pairs.sort();
    let of_one_shard = pairs.chunk_by(|one, next| one.0 == next.0);
    for group in of_one_shard.flat_map(|pairs| pairs.chunks(INPUTS_PER_NAME)) {
        let keys: String = group.iter().map(|(_, key)| format!("_{key:x}")).collect();
        create_empty(&folder.join(format!("{:x}{keys}", group[0].0)))?;
    }
    Ok(proposed)
}

/// Inputs from different folders may share a relative path, so those are counted.
fn keys(inputs: &[&Path]) -> Vec<u64> {
    let mut seen = HashMap::<&Path, u64>::new();
    let mut key = |input| {
        let repeats = seen.entry(input).and_modify(|repeats| *repeats += 1).or_default();
        hash_numbers([hash_text(input), *repeats])
    };
    inputs.iter().map(|&input| key(input)).collect()
}

fn read(division: &Path) -> io::Result<HashMap<u64, u64>> {
    let mut shards = HashMap::new();
    for name in list_folder(division)? {
        let name = name.to_string_lossy();
        let mut numbers = name.split('_').filter_map(|text| u64::from_str_radix(text, 16).ok());
        if let Some(shard) = numbers.next() {
            shards.extend(numbers.map(|key| (key, shard)));
        }
    }
    Ok(shards)
}
