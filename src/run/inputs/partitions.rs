//! Folders named `key=value`, which Hive, Spark, DuckDB and pyarrow write in place of a column.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode;
use twox_hash::XxHash3_64;

use super::InputFile;
use crate::formats::{UsedNames, folded};
use crate::storage::hash_numbers;

/// How a null is written. DuckDB wrote `NULL` before it took up Hive's word.
const NULLS: [&[u8]; 2] = [b"__HIVE_DEFAULT_PARTITION__", b"NULL"];

pub struct Partition {
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
}

pub fn is_partition(folder_name: &OsStr) -> bool {
    parse(folder_name).is_some()
}

fn parse(folder_name: &OsStr) -> Option<Partition> {
    let name = folder_name.as_encoded_bytes();
    let equals = name.iter().position(|&byte| byte == b'=').filter(|&at| at > 0)?;
    let (key, value) = (&name[..equals], &name[equals + 1..]);
    let value = (!NULLS.contains(&value)).then(|| percent_decode(value).collect());
    Some(Partition { key: percent_decode(key).collect(), value })
}

/// The partition folders that a path ends in, from the outermost.
pub fn at_end_of(path: &Path) -> Vec<&OsStr> {
    let mut folders: Vec<_> = path.iter().rev().take_while(|name| is_partition(name)).collect();
    folders.reverse();
    folders
}

/// The partitions above the folder or file that the user named. Only an unbroken run of such
/// folders counts: `runs/lr=0.1/boards/` is no partition of `runs`.
pub fn above(file: &InputFile) -> Vec<&OsStr> {
    let named =
        file.path.as_deref().and_then(|path| path.ancestors().nth(file.relative.iter().count()));
    named.map(at_end_of).unwrap_or_default()
}

/// A file's partitions, from the outermost.
pub fn of(file: &InputFile) -> Vec<Partition> {
    let within = file.relative.parent().into_iter().flatten();
    above(file).into_iter().chain(within).filter_map(parse).collect()
}

/// The subfolder of a file's mirrored result. It has all the file's partitions but for those in
/// `in_output`, which the output's own path ends in.
pub fn result_folder(file: &InputFile, in_output: &[PathBuf]) -> PathBuf {
    let is_in_output = |name: &&OsStr| {
        let displaced = [b"input_", name.as_encoded_bytes()].concat();
        in_output.iter().any(|own| own == name || own.as_os_str().as_encoded_bytes() == displaced)
    };
    let kept = above(file).into_iter().filter(|name| !is_in_output(name));
    kept.chain(file.relative.parent().into_iter().flatten()).collect()
}

/// `folder` with `input_` before each key that a reader would put in place of an `added` column.
pub fn make_way_for(added: &[String], folder: &Path) -> PathBuf {
    let keys: Vec<_> = folder.iter().filter_map(parse).map(|partition| partition.key).collect();
    let rename = |name: &OsStr| {
        let key = parse(name)?.key;
        added.iter().find(|column| folded(column.as_bytes()) == folded(&key))?;
        let taken = keys.iter().map(Vec::as_slice).chain(added.iter().map(String::as_bytes));
        let key = UsedNames::new(taken).claim_for_displaced(&key);
        let name = name.to_string_lossy();
        let escaped_key = key.replace('%', "%25").replace('/', "%2F").replace('=', "%3D");
        Some(format!("{escaped_key}={}", name.split_once('=')?.1))
    };
    folder.iter().map(|name| rename(name).map_or(name.into(), PathBuf::from)).collect()
}

/// A hash of the values that a file's rows get from its folders; `None` if there are none.
pub fn hash(file: &InputFile) -> Option<u64> {
    let partitions = of(file);
    let texts = partitions.iter().flat_map(|found| [Some(&found.key), found.value.as_ref()]);
    let hashes = texts.map(|text| text.map_or(0, |text| XxHash3_64::oneshot(text)));
    (!partitions.is_empty()).then(|| hash_numbers(hashes))
}
