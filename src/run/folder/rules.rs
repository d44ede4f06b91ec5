//! Decides what a run does with each file that is in its output folder, or why it must stop.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::record::{Entry, FolderKind, RECORD_FOLDER, Recipe, Record};
use super::request::{FolderRequest, Sources, known_and_equal};
use super::{SUCCESS, folder_error};
use crate::corpus::CARD;
use crate::run::destination::part_number;
use crate::runtime::{Error, Result, Runtime, lock};
use crate::storage::content::{Content, FileVersion};
use crate::storage::paths::{list_folder, resolve, shown};

pub struct Rules<'a> {
    pub runtime: Runtime,
    pub root: PathBuf,
    pub request: FolderRequest<'a>,
    pub recipe: Recipe,
    /// The stamps of the files that were read and found unedited, to spare a second reading.
    unedited: Mutex<HashMap<PathBuf, u64>>,
}

/// What publishing would do to the files that are there.
#[derive(Default)]
pub struct Changes {
    /// The files that a new file of the same name replaces, or that go.
    pub outgoing: Vec<PathBuf>,
    /// For each new file that takes the place of one with another name, that name.
    pub former_names: HashMap<PathBuf, PathBuf>,
    /// How many results stay that belong to inputs outside the job.
    pub other_results: usize,
}

/// What a run has to put in place.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub written: &'a [PathBuf],
    /// The files of the request that it could not make, since their inputs are bad.
    pub failed: &'a [PathBuf],
}

impl<'a> Rules<'a> {
    pub fn new(runtime: &Runtime, root: &Path, request: FolderRequest<'a>) -> Self {
        Self {
            runtime: runtime.clone(),
            root: root.into(),
            recipe: request.recipe(),
            request,
            unedited: Mutex::default(),
        }
    }

    /// Whether the file is what this job would write now.
    pub fn is_current(&self, name: &Path, entry: &Entry) -> bool {
        let has_same_inputs =
            |sources: &Sources<'_>| sources.has_content_of(&self.runtime, &entry.origin);
        self.may_be_current(name, entry)
            && self.request.inputs.sources_of(name).is_some_and(has_same_inputs)
            && self.metadata(name).is_ok_and(|found| {
                let has_length = entry.content.is_some_and(|content| content.length == found.len());
                has_length
                    && (FileVersion::of(&found).is_some_and(|found| found.stamp() == entry.stamp)
                        || self.is_unedited(name, entry, &found).unwrap_or(false))
            })
    }

    fn may_be_current(&self, name: &Path, entry: &Entry) -> bool {
        entry.recipe == self.recipe
            && self
                .request
                .inputs
                .sources_of(name)
                .is_some_and(|inputs| inputs.may_match(&entry.origin))
    }

    /// How many files of the job are missing or out of date, apart from those in `written`.
    /// Inputs are read only if nothing else shows that some file is.
    pub fn count_missing(&self, record: &Record, written: &[PathBuf]) -> u64 {
        let written: HashSet<_> = written.iter().collect();
        let others = record.files.iter().filter(|(name, _)| !written.contains(name));
        let likely: Vec<_> =
            others.filter(|(name, entry)| self.may_be_current(name, entry)).collect();
        let needed = self.request.job_files - written.len() as u64;
        if (likely.len() as u64) < needed {
            return needed - likely.len() as u64;
        }
        likely.par_iter().filter(|(name, entry)| !self.is_current(name, entry)).count() as u64
    }

    /// Fails unless the new files can be put in place without a loss or a mixture.
    pub fn changes(&self, record: &Record, delivery: Delivery<'_>) -> Result<Changes> {
        let card = self.request.has_card.then(|| PathBuf::from(CARD));
        let to_write: Vec<_> = delivery.written.iter().chain(&card).collect();
        let written: HashSet<_> = to_write.iter().copied().collect();
        let successors = self.successors(record, delivery.failed);
        let fate = |name: &PathBuf, entry: &Entry| {
            let is_renamed = successors.contains_key(name);
            // A card describes all the results, so any run makes it anew or deletes it.
            let is_card = entry.recipe.kind == FolderKind::Mirrored
                && name == Path::new(CARD)
                && entry.origin.path.is_none();
            let is_replaced = is_renamed || is_card || written.contains(name);
            if is_replaced || !self.has_bad_input(delivery) {
                return self.must_go(name, entry, is_replaced, is_renamed);
            }
            self.check_may_stay(entry).map(|()| false)
        };
        let recorded: Vec<_> = record.files.iter().collect();
        let verdicts: Vec<_> = recorded.par_iter().map(|(name, entry)| fate(name, entry)).collect();

        let mut changes = Changes::default();
        let (mut unrecorded_options, mut others) = (None, Vec::new());
        for ((name, entry), must_go) in recorded.into_iter().zip(verdicts) {
            if must_go? {
                changes.outgoing.push(name.clone());
                changes
                    .former_names
                    .extend(successors.get(name).map(|&new| (new.clone(), name.clone())));
            } else if self.request.inputs.sources_of(name).is_none() {
                changes.other_results += 1;
                others.push((name, entry));
                unrecorded_options =
                    unrecorded_options.or(entry.recipe.options.is_none().then_some(name));
            }
        }
        // One run wrote all such results, so one of them stands for the rest.
        if let Some(name) = unrecorded_options
            && !self.request.inputs.has_same_columns(&self.root.join(name))
        {
            return Err(self.other_options(Some(format!("{} has other columns", shown(name)))));
        }
        self.check_others(record, &others)?;
        self.check_protected(&changes.outgoing)?;
        let outgoing: HashSet<_> = changes.outgoing.iter().map(PathBuf::as_path).collect();
        let is_replacement = |name: &&PathBuf| name.ancestors().any(|path| outgoing.contains(path));
        let new_names: Vec<_> = to_write.into_iter().filter(|name| !is_replacement(name)).collect();
        let taken = new_names.par_iter().find_map_first(|name| {
            let refusal = self.check_free(name).err()?;
            (!self.goes_with(name, &outgoing)).then_some(refusal)
        });
        taken.map_or(Ok(changes), Err)
    }

    /// The results of other jobs must go with this one's, unless it changes none.
    fn check_others(&self, record: &Record, others: &[(&PathBuf, &Entry)]) -> Result<()> {
        let is_current = |name: &PathBuf| {
            record.files.get(name).is_some_and(|entry| self.is_current(name, entry))
        };
        let checked = others.iter().try_for_each(|(name, entry)| {
            self.request.inputs.check_other_result(&self.root.join(name), &entry.origin)
        });
        if checked.is_err() && self.request.names.iter().all(is_current) {
            return Ok(());
        }
        checked
    }

    pub fn has_bad_input(&self, delivery: Delivery<'_>) -> bool {
        self.request.has_bad_input || !delivery.failed.is_empty()
    }

    /// The results whose input now has a result of another name, each with that name. The same
    /// input must not have two, such as `a.csv` and `a.parquet`, or `a.csv` and `day=1/a.csv`.
    fn successors<'r>(
        &self,
        record: &'r Record,
        failed: &[PathBuf],
    ) -> HashMap<&'r PathBuf, &PathBuf> {
        let (mut successors, mut by_input) = (HashMap::new(), HashMap::new());
        if self.request.kind != FolderKind::Mirrored {
            return successors;
        }
        let failed: HashSet<_> = failed.iter().collect();
        for name in self.request.names.iter().filter(|name| !failed.contains(name)) {
            let Some(sources) = self.request.inputs.sources_of(name) else { continue };
            by_input.extend(sources.path().map(|path| (path, name)));
            // The input may have been moved or copied since.
            for former in sources.former_names(name) {
                if let Some((former, entry)) = record.files.get_key_value(&former)
                    && sources.may_match(&entry.origin)
                    && sources.has_content_of(&self.runtime, &entry.origin)
                {
                    successors.insert(former, name);
                }
            }
        }
        for (former, entry) in &record.files {
            let own = entry.origin.path.and_then(|path| by_input.get(&path));
            successors.extend(own.map(|&name| (former, name)));
        }
        successors.retain(|&former, &mut name| {
            former != name && !self.is_current(former, &record.files[former])
        });
        successors
    }

    /// A run with a bad input deletes no result, and so cannot change the folder's options.
    fn check_may_stay(&self, entry: &Entry) -> Result<()> {
        let Recipe { kind, options } = entry.recipe;
        if entry.recipe == self.recipe || (kind == self.recipe.kind && options.is_none()) {
            return Ok(());
        }
        let root = shown(&self.root);
        Err(Error::options(format!("{root} is left as it was, since a bad input would make it a mixture of old and new options"))
            .with_cure("repair or remove that input"))
    }

    /// Whether `name` is a folder that deleting the `outgoing` files leaves empty, so that it goes too.
    fn goes_with(&self, name: &Path, outgoing: &HashSet<&Path>) -> bool {
        let going: HashSet<_> = outgoing.iter().flat_map(|file| file.ancestors()).collect();
        WalkDir::new(self.root.join(name)).follow_root_links(false).into_iter().all(|entry| {
            entry.is_ok_and(|entry| {
                entry.path().strip_prefix(&self.root).is_ok_and(|path| going.contains(path))
            })
        })
    }

    /// Whether the folder has results of this job's inputs, and some input is new or has changed.
    pub fn has_new_work(&self, record: &Record) -> bool {
        let (mut is_same_job, mut has_new_work) = (false, false);
        if self.request.kind != FolderKind::Mirrored {
            return false;
        }
        for name in &self.request.names {
            let Some((entry, sources)) =
                record.files.get(name).zip(self.request.inputs.sources_of(name))
            else {
                has_new_work = true;
                continue;
            };
            if entry.recipe == self.recipe {
                is_same_job = is_same_job || self.is_same_input(sources, entry);
                has_new_work =
                    has_new_work || !sources.has_content_of(&self.runtime, &entry.origin);
            }
        }
        is_same_job && has_new_work
    }

    /// An input is known by its path, or after a move by its content.
    fn is_same_input(&self, sources: &Sources<'_>, entry: &Entry) -> bool {
        known_and_equal(sources.path(), entry.origin.path)
            || sources.is_copy_of(&self.runtime, &entry.origin)
    }

    /// Whether the run replaces or deletes a file that Muster wrote. It `is_renamed` if its input's
    /// new result has another name.
    fn must_go(
        &self,
        name: &Path,
        entry: &Entry,
        is_replaced: bool,
        is_renamed: bool,
    ) -> Result<bool> {
        let request = &self.request;
        let sources = request.inputs.sources_of(name);
        let is_mirrored = request.kind == FolderKind::Mirrored;
        let must_go = if is_replaced {
            true
        } else if !is_mirrored {
            // The other shards of the job keep what they have done.
            !self.is_current(name, entry)
        } else if sources.is_some() {
            // Another shard will replace it, unless its input is bad.
            request.overwrite && entry.recipe != self.recipe
        } else {
            let has_no_result = |path| request.inputs_without_result.contains(&path);
            request.overwrite || entry.origin.path.is_some_and(has_no_result)
        };
        if request.overwrite {
            return Ok(must_go && self.metadata(name).is_ok_and(|found| found.is_file()));
        }

        // Format 1 tells parts from the mirrored results of parts only by their names.
        let is_adopted = entry.recipe.options.is_none();
        let may_be_result = is_adopted && is_mirrored && entry.recipe.kind == FolderKind::Parts;
        if entry.recipe.kind != request.kind && !(may_be_result && sources.is_some()) {
            let (held, wanted) = (entry.recipe.kind.description(), request.kind.description());
            return Err(refusal(format!("{} holds {held}, and not {wanted}", shown(&self.root))));
        }
        if !must_go {
            if is_adopted || entry.recipe == self.recipe {
                return Ok(false);
            }
            return Err(self.other_options(entry.recipe.difference(&self.root, &request.options)));
        }
        let path = self.root.join(name);
        let is_same_input = |sources: &Sources<'_>| self.is_same_input(sources, entry);
        if is_mirrored && !is_adopted && !is_renamed && !sources.is_none_or(is_same_input) {
            return Err(refusal(format!(
                "{} is the result of another input of that name",
                shown(&path)
            )));
        }
        let found = self.metadata(name);
        match found.and_then(|found| self.is_unedited(name, entry, &found)) {
            Ok(true) => Ok(true),
            Ok(false) => {
                Err(Error::options(format!("{} was changed after Muster wrote it", shown(&path)))
                    .with_cure(
                        "move it out of the folder, or pass {overwrite} to lose the changes",
                    ))
            }
            Err(error) => Err(Error::io(format!("cannot read {}", shown(&path)), error)),
        }
    }

    fn other_options(&self, difference: Option<String>) -> Error {
        let difference = difference.map_or(String::new(), |text| format!(" ({text})"));
        refusal(format!("{} holds results of other options{difference}", shown(&self.root)))
    }

    fn metadata(&self, name: &Path) -> io::Result<Metadata> {
        self.root.join(name).symlink_metadata()
    }

    /// Reads the file, since an edit may keep both its length and its modification time.
    fn is_unedited(&self, name: &Path, entry: &Entry, found: &Metadata) -> io::Result<bool> {
        if !found.is_file() || entry.content.is_none_or(|content| content.length != found.len()) {
            return Ok(false);
        }
        let stamp = FileVersion::of(found).and_then(FileVersion::settled_stamp);
        if known_and_equal(stamp, self.stamp_when_read(name)) {
            return Ok(true);
        }
        let content = Content::read(&self.runtime, &File::open(self.root.join(name))?)?;
        if entry.content != Some(content) {
            return Ok(false);
        }
        lock(&self.unedited).extend(stamp.map(|stamp| (name.into(), stamp)));
        Ok(true)
    }

    /// The stamp of a file that this run has read and found unedited.
    pub fn stamp_when_read(&self, name: &Path) -> Option<u64> {
        lock(&self.unedited).get(name).copied()
    }

    /// Fails if something has the name that a new file is to get.
    pub fn check_free(&self, name: &Path) -> Result<()> {
        let path = self.root.join(name);
        match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(Error::io(format!("cannot write {}", shown(&path)), error)),
            Ok(_) => match self.other_output_folder(&path) {
                Some(owner) => Err(Error::options(format!(
                    "{} belongs to the output folder {}",
                    shown(&path),
                    shown(&owner)
                ))
                .with_cure("give that folder as the output, or write to a new one")),
                None => Err(not_ours(&path)),
            },
        }
    }

    /// The output folder, within this one or around it, whose record has the file at `path`.
    fn other_output_folder(&self, path: &Path) -> Option<PathBuf> {
        let (path, root) = (resolve(path).ok()?, self.root.canonicalize().ok()?);
        let has_file = |folder: &&Path| {
            *folder != root
                && Record::read(&self.runtime, folder)
                    .is_ok_and(|record| record.files.keys().any(|name| folder.join(name) == path))
        };
        path.ancestors().skip(1).find(has_file).map(PathBuf::from)
    }

    fn check_protected(&self, outgoing: &[PathBuf]) -> Result<()> {
        if outgoing.is_empty() {
            return Ok(());
        }
        let root = self.root.canonicalize().map_err(|error| folder_error(&self.root, error))?;
        let outgoing: HashSet<_> = outgoing.iter().map(|name| root.join(name)).collect();
        let is_outgoing = |path: &&&Path| resolve(path).is_ok_and(|path| outgoing.contains(&path));
        self.request.protected.par_iter().find_first(is_outgoing).map_or(Ok(()), |path| {
            Err(Error::options(format!(
                "{} is an input, and this run would replace it",
                shown(path)
            ))
            .with_cure("write to another folder"))
        })
    }

    /// Fails if a name is one that the folder itself needs, or if a reader would take somebody
    /// else's files for some of the new ones.
    pub fn check_neighbours(&self, record: &Record) -> Result<()> {
        let request = &self.request;
        let is_reserved =
            |name: &&PathBuf| [SUCCESS, RECORD_FOLDER].iter().any(|own| name.starts_with(own));
        if let Some(name) = request.names.iter().find(is_reserved) {
            return Err(Error::options(format!(
                "an output folder needs the name {} for itself",
                shown(name)
            ))
            .with_cure("give {format}, which adds an extension, or name an output file"));
        }
        let has_success_mark = request.kind.has_success_mark();
        for name in list_folder(&self.root).map_err(|error| folder_error(&self.root, error))? {
            let name = Path::new(&name);
            if record.files.contains_key(name) || name.to_string_lossy().starts_with('.') {
                continue;
            }
            let path = self.root.join(name);
            if name == Path::new(SUCCESS) {
                if has_success_mark && !super::is_success_mark(&path) {
                    return Err(not_ours(&path));
                }
            } else if request.kind == FolderKind::Parts && part_number(name).is_some() {
                return Err(not_ours(&path));
            } else if !has_success_mark && !request.overwrite {
                let cause = format!(
                    "the folder {} holds other files, such as {}",
                    shown(&self.root),
                    shown(name)
                );
                return Err(Error::options(cause).with_cure(
                    "choose a new or an empty folder, or pass {overwrite} to write beside them",
                ));
            }
        }
        Ok(())
    }
}

fn refusal(cause: String) -> Error {
    Error::options(cause).with_cure(
        "write to another folder, or pass {overwrite} to replace all that Muster wrote there",
    )
}

fn not_ours(path: &Path) -> Error {
    Error::options(format!("{} exists, and Muster did not write it", shown(path)))
        .with_cure("move it away, or write to another folder")
}
