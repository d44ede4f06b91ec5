//! Recognises Muster's files where the record does not list them: under a record of format 1, or
//! beside a manifest, as in a corpus that was copied without its hidden files.
//!
//! Format 1 has a folder `.muster/v1-JOB-IofN` for each run, with an empty file `NAME.LENGTH.owned`
//! for each result. It has no hashes, and a manifest has none for the card or for the tests of
//! version 0.1. Such a file counts as edited if it is newer than what lists it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::record::{Entry, FolderKind, Origin, Recipe, Record, record_folders};
use crate::contest::test_set::is_test_file;
use crate::corpus::manifest::{Corpus, Manifest};
use crate::corpus::{CARD, MANIFEST};
use crate::run::part_number;
use crate::runtime::Runtime;
use crate::storage::{Content, list_folder, sha256};

pub const FORMAT_1_PREFIX: &str = "v1-";

/// A file that Muster wrote, and whether it has been edited since.
type Listed = (PathBuf, bool);

/// Entries for Muster's files that `record` lacks. A manifest comes last, so that a run that is
/// killed while it records them still finds the rest.
pub fn find(runtime: &Runtime, root: &Path, record: &Record) -> io::Result<Vec<(PathBuf, Entry)>> {
    let results = in_format_1(root)?;
    let are_parts = results.iter().all(|(name, _)| part_number(name).is_some());
    let kind = if are_parts { FolderKind::Parts } else { FolderKind::Mirrored };
    let mut listed = Vec::from_iter(results.into_iter().map(|file| (kind, file)));
    if !record.files.contains_key(Path::new(MANIFEST))
        && let Some((kind, files)) = in_manifest(runtime, root)
    {
        listed.extend(files.into_iter().map(|file| (kind, file)));
    }
    let is_file = |path: PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_file());
    listed.retain(|(_, (name, _))| !record.files.contains_key(name) && is_file(root.join(name)));
    let adopt = |(kind, (name, is_edited)): (FolderKind, Listed)| {
        let content = (!is_edited).then_some(Content::read(runtime, &root.join(&name))?);
        Ok((name, Entry::new(Recipe { kind, options: None }, content, Origin::default())))
    };
    listed.into_par_iter().map(adopt).collect()
}

fn in_format_1(root: &Path) -> io::Result<Vec<Listed>> {
    let mut files = Vec::new();
    for run in record_folders(root, FORMAT_1_PREFIX)? {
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
            files.push((name, !has_length || is_newer(&path, &marker)));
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
    let tests = manifest.tests.as_ref().map(|tests| tests.tests);
    let check = |name: &str| {
        let file = root.join(name);
        let is_edited = match (hashes.get(name), tests) {
            (Some(&listed), _) => sha256(runtime, &file).ok().as_deref() != Some(listed),
            (None, Some(count)) if is_test_file(name, count) => is_newer(&file, &path),
            (None, None) if name == CARD => is_newer(&file, &path),
            _ => return None,
        };
        Some((name.into(), is_edited))
    };
    let names = list_folder(root).ok()?;
    let mut files: Vec<_> = names.par_iter().filter_map(|name| check(name.to_str()?)).collect();
    files.push((MANIFEST.into(), false));
    Some((if tests.is_some() { FolderKind::Tests } else { FolderKind::Corpus }, files))
}

/// Whether `file` was changed after `list`, which Muster wrote last.
fn is_newer(file: &Path, list: &Path) -> bool {
    // Copying a folder makes all its files anew, in any order.
    const TIME_TO_COPY: Duration = Duration::from_millis(500);
    let compare = || -> io::Result<bool> {
        let (file, listed) = (file.metadata()?, list.metadata()?.modified()?);
        let was_edited_in_place = file.created().is_ok_and(|created| created < listed);
        let allowance = if was_edited_in_place { Duration::ZERO } else { TIME_TO_COPY };
        Ok(file.modified()? > listed + allowance)
    };
    compare().unwrap_or(true)
}
