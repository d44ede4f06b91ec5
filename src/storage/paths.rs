//! Paths: their names in messages, where they really lead, and whether two are the same file.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use same_file::Handle;

use crate::platform::text::printable;
use crate::runtime::{Error, Result};

/// The path, unless it is `-`, which means standard input or output.
pub(crate) fn unless_standard(path: &Path) -> Option<&Path> {
    (path != Path::new("-")).then_some(path)
}

/// A path for a message.
pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// The last extension, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether the path is a folder, or ends with a slash.
pub(crate) fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
}

/// Where a file really is or would be, behind any links.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::Error::other("it has no name"));
        };
        let folder = fs::canonicalize(folder).map_err(|error| {
            io::Error::new(error.kind(), format!("its folder {} is missing", shown(folder)))
        })?;
        match fs::read_link(folder.join(name)) {
            Ok(link) => path = folder.join(link),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    Err(io::Error::other("its links go round in a circle"))
}

pub(crate) fn hash_text(text: impl AsRef<OsStr>) -> u64 {
    twox_hash::XxHash3_64::oneshot(text.as_ref().as_encoded_bytes())
}

/// A path or another word as it must be typed in a shell.
pub(crate) fn shell_word(word: &str) -> String {
    let is_plain =
        |c: char| c.is_alphanumeric() || "+,-.:=_".contains(c) || std::path::is_separator(c);
    let quoted = || format!("'{}'", word.replace('\'', r"'\''"));
    if word.chars().all(is_plain) { word.into() } else { quoted() }
}

/// The names in a folder. One that does not exist has none.
pub(crate) fn list_folder(folder: &Path) -> io::Result<Vec<OsString>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match folder.read_dir() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.file_name())).collect(),
    }
}

/// `None` in place of the error that a file does not exist.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub(crate) fn remove_if_present(file: &Path) -> io::Result<()> {
    if_present(fs::remove_file(file)).map(drop)
}

/// Removes the folders below `root` that the removal of `file` has left empty.
pub(crate) fn remove_empty_folders(file: &Path, root: &Path) {
    let mut folders = file.ancestors().skip(1).take_while(|&folder| folder != root);
    let _ = folders.try_for_each(fs::remove_dir);
}

/// The name of a hidden working file beside `target`.
pub(crate) fn beside(target: &Path, purpose: &str) -> PathBuf {
    let name = target.file_name().unwrap_or_default();
    let mut hidden = OsString::from(".");
    // File systems allow 255 bytes.
    if name.len() <= 200 {
        hidden.push(name);
    } else {
        hidden.push(format!("{:016x}", hash_text(name)));
    }
    hidden.push(format!(".muster-{purpose}"));
    target.with_file_name(hidden)
}

/// Refuses outputs that are an input or one another. `None` is standard input or output.
pub(crate) fn ensure_distinct(inputs: &[Option<&Path>], outputs: &[Option<&Path>]) -> Result<()> {
    let mut places = Vec::new();
    for &output in outputs {
        let name = output.map_or("standard output".into(), shown);
        let file = regular_file(output, Handle::stdout);
        if file.is_some() && inputs.iter().any(|&input| regular_file(input, Handle::stdin) == file)
        {
            let which = if inputs.len() == 1 { "the input" } else { "one of the inputs" };
            let cause = format!("{name} is {which}");
            return Err(Error::options(cause).with_cure("write to another file"));
        }
        // Devices such as /dev/null can be shared.
        let place = match output {
            Some(path) if path.exists() && !path.is_file() => continue,
            Some(path) => Some(resolve(path).unwrap_or_else(|_| path.into())),
            None => None,
        };
        if places.contains(&place) {
            return Err(Error::options(format!("{name} is named for two outputs"))
                .with_cure("give each its own file"));
        }
        places.push(place);
    }
    Ok(())
}

/// Opening a named pipe would disturb it, so only regular files are compared.
fn regular_file(path: Option<&Path>, standard: fn() -> io::Result<Handle>) -> Option<Handle> {
    let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|found| found.is_file());
    match path {
        Some(path) => path.is_file().then(|| Handle::from_path(path).ok())?,
        None => standard().ok().filter(is_file),
    }
}
