//! Recognises Muster's files where the record does not list them: under a record of format 1, or
//! beside a manifest, as in a corpus that was copied without its hidden files.
//!
//! Format 1 has a folder `.muster/v1-JOB-IofN` for each run, with an empty file `NAME.LENGTH.owned`
//! for each result. It has no hashes, and a manifest has none for the card or for the tests of
//! version 0.1. Such a file counts as edited if it is newer than what lists it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::record::{Entry, FolderKind, RECORD_FOLDER, Record};
use crate::contest::test_set::TestNames;
use crate::corpus::manifest::{Corpus, Manifest};
use crate::corpus::{CARD, MANIFEST};
use crate::run::destination::part_number;
use crate::runtime::Runtime;
use crate::storage::{list_folder, sha256};

/// A file that Muster wrote.
struct Listed {
    name: PathBuf,
    is_edited: bool,
}

/// Entries for Muster's files that `record` lacks. A manifest comes last, so that a run that is
/// killed while it records them still finds the rest.
pub fn find(runtime: &Runtime, root: &Path, record: &Record) -> io::Result<Vec<(PathBuf, Entry)>> {
    let results = in_format_1(root)?;
    let are_parts = results.iter().all(|file| part_number(&file.name).is_some());
    let mut groups =
        vec![(if are_parts { FolderKind::Parts } else { FolderKind::Mirrored }, results)];
    if !record.files.contains_key(Path::new(MANIFEST)) {
        groups.extend(in_manifest(runtime, root));
    }
    let listed = groups.iter().flat_map(|(kind, files)| files.iter().map(|file| (*kind, file)));
    let is_new = |name: &Path| {
        !record.files.contains_key(name)
            && root.join(name).symlink_metadata().is_ok_and(|found| found.is_file())
    };
    let listed: Vec<_> = listed.filter(|(_, file)| is_new(&file.name)).collect();
    let adopt = |(kind, file): (FolderKind, &Listed)| {
        let entry = Entry::adopt(runtime, kind, &root.join(&file.name))?;
        Ok((
            file.name.clone(),
            Entry { content: entry.content.filter(|_| !file.is_edited), ..entry },
        ))
    };
    listed.into_par_iter().map(adopt).collect()
}

/// The folders of a record of format 1.
pub fn format_1_folders(root: &Path) -> io::Result<Vec<PathBuf>> {
    let record = root.join(RECORD_FOLDER);
    let names = list_folder(&record)?.into_iter();
    Ok(names
        .filter(|name| name.to_string_lossy().starts_with("v1-"))
        .map(|name| record.join(name))
        .collect())
}

fn in_format_1(root: &Path) -> io::Result<Vec<Listed>> {
    let mut files = Vec::new();
    for run in format_1_folders(root)? {
        for marker in WalkDir::new(&run) {
            let marker = marker?.into_path();
            let Ok(relative) = marker.strip_prefix(&run) else { continue };
            if marker.is_dir() || relative.extension().is_none_or(|last| last != "owned") {
                continue;
            }
            let name_and_length = relative.with_extension("");
            let length = name_and_length.extension().and_then(|text| text.to_str()?.parse().ok());
            let name = name_and_length.with_extension("");
            let path = root.join(&name);
            let has_length = path.metadata().is_ok_and(|found| Some(found.len()) == length);
            files.push(Listed { name, is_edited: !has_length || is_newer(&path, &marker) });
        }
    }
    Ok(files)
}

fn in_manifest(runtime: &Runtime, root: &Path) -> Option<(FolderKind, Vec<Listed>)> {
    let path = root.join(MANIFEST);
    let manifest = Manifest::read(root).ok()??;
    let of_splits =
        manifest.corpus.iter().flat_map(Corpus::files).map(|file| (&file.name, &file.sha256));
    let of_tests = manifest.tests.iter().flat_map(|tests| &tests.sha256);
    let hashes: BTreeMap<_, _> =
        of_splits.chain(of_tests).map(|(name, hash)| (&name[..], &hash[..])).collect();
    let tests = manifest.tests.as_ref().map(|tests| TestNames { count: tests.tests });
    let check = |name: &str| {
        let file = root.join(name);
        let is_edited = match (hashes.get(name), tests) {
            (Some(&listed), _) => !File::open(file)
                .and_then(|file| sha256(runtime, file))
                .is_ok_and(|found| found == listed),
            (None, Some(tests)) if tests.contains(name) => is_newer(&file, &path),
            (None, None) if name == CARD => is_newer(&file, &path),
            _ => return None,
        };
        Some(Listed { name: name.into(), is_edited })
    };
    let names = list_folder(root).ok()?;
    let mut files: Vec<_> = names.par_iter().filter_map(|name| check(name.to_str()?)).collect();
    files.push(Listed { name: MANIFEST.into(), is_edited: false });
    Some((if tests.is_some() { FolderKind::Tests } else { FolderKind::Corpus }, files))
}

/// Whether `file` was changed after `list`, which Muster wrote last.
fn is_newer(file: &Path, list: &Path) -> bool {
    // Copying a folder makes all its files anew, in any order.
    const TIME_TO_COPY: Duration = Duration::from_millis(500);
    let compare = || -> io::Result<bool> {
        let (file, listed) = (file.metadata()?, list.metadata()?.modified()?);
        let was_edited_in_place = file.created().is_ok_and(|created| created < listed);
        Ok(file.modified()?
            > listed + if was_edited_in_place { Duration::ZERO } else { TIME_TO_COPY })
    };
    compare().unwrap_or(true)
}
