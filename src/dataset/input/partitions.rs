//! Folders named `key=value`, which Hive, Spark, DuckDB and pyarrow write in place of a column.

use std::ffi::OsStr;
use std::path::Path;

use percent_encoding::percent_decode;
use twox_hash::XxHash3_64;

use super::InputFile;
use crate::storage::content::hash_numbers;

/// How a null is written. DuckDB wrote `NULL` before it took up Hive's word.
const NULLS: [&[u8]; 2] = [b"__HIVE_DEFAULT_PARTITION__", b"NULL"];

pub struct Partition {
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
    /// Whether the folder is in the file's relative path, which a mirrored result repeats.
    pub is_mirrored: bool,
}

pub fn is_partition(folder_name: &OsStr) -> bool {
    parse(folder_name, false).is_some()
}

fn parse(folder_name: &OsStr, is_mirrored: bool) -> Option<Partition> {
    let name = folder_name.as_encoded_bytes();
    let equals = name.iter().position(|&byte| byte == b'=').filter(|&at| at > 0)?;
    let (key, value) = (&name[..equals], &name[equals + 1..]);
    let value = (!NULLS.contains(&value)).then(|| percent_decode(value).collect());
    Some(Partition { key: percent_decode(key).collect(), value, is_mirrored })
}

/// A file's partitions, from the outermost. Above the folder or file that the user named, only an
/// unbroken run of such folders counts: `runs/lr=0.1/boards/` is no partition of `runs`.
pub fn of(file: &InputFile) -> Vec<Partition> {
    let folders = file.path.as_deref().and_then(Path::parent).into_iter().flatten().rev();
    let within_named = file.relative.iter().count().saturating_sub(1);
    let mut partitions: Vec<_> =
        folders.clone().take(within_named).filter_map(|name| parse(name, true)).collect();
    partitions.extend(folders.skip(within_named).map_while(|name| parse(name, false)));
    partitions.reverse();
    partitions
}

/// A hash of the values that a file's rows get from its folders; `None` if there are none.
pub fn hash(file: &InputFile) -> Option<u64> {
    let partitions = of(file);
    let texts = partitions.iter().flat_map(|found| [Some(&found.key), found.value.as_ref()]);
    let hashes = texts.map(|text| text.map_or(0, |text| XxHash3_64::oneshot(text)));
    (!partitions.is_empty()).then(|| hash_numbers(hashes))
}
