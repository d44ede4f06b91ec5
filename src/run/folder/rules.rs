//! Decides what a run does with each file that is in its output folder, or why it must stop.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::record::{
    Entry, FolderKind, RECORD_FOLDER, Recipe, Record, SUCCESS, folder_error, is_success_mark,
};
use super::request::{FolderRequest, Sources, known_and_equal};
use crate::corpus::CARD;
use crate::run::part_number;
use crate::runtime::{Error, Result, Runtime, lock};
use crate::storage::{Content, FileVersion, if_present, list_folder, resolve, shown};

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
    pub outgoing: BTreeSet<PathBuf>,
    /// For each new file that takes the place of one with another name, that name.
    pub former_names: HashMap<PathBuf, PathBuf>,
    /// How many results stay that belong to inputs outside the job.
    pub other_results: usize,
    /// Whether the job cannot be complete, since an input is bad.
    pub has_bad_input: bool,
}

/// For results that get another name, that name.
type Successors<'a> = HashMap<&'a PathBuf, &'a PathBuf>;

impl<'a> Rules<'a> {
    pub fn new(runtime: &Runtime, root: &Path, request: FolderRequest<'a>) -> Self {
        let recipe = Recipe { kind: request.kind, options: Some(request.options.hash()) };
        let unedited = Mutex::default();
        Self { runtime: runtime.clone(), root: root.into(), request, recipe, unedited }
    }

    /// Whether the file is what this job would write now.
    pub fn is_current(&self, name: &Path, entry: &Entry) -> bool {
        let is_as_written = |found: Metadata| {
            let has_stamp = FileVersion::of(&found).is_some_and(|file| file.stamp() == entry.stamp);
            entry.content.is_some_and(|content| content.length == found.len())
                && (has_stamp || self.is_unedited(name, entry, &found).unwrap_or(false))
        };
        let sources = self.likely_sources(name, entry);
        sources.is_some_and(|sources| sources.has_content_of(&self.runtime, &entry.origin))
            && self.metadata(name).is_ok_and(is_as_written)
    }

    /// The file's inputs, unless it is plain without reading anything that it is out of date.
    fn likely_sources(&self, name: &Path, entry: &Entry) -> Option<&Sources<'a>> {
        let sources = self.request.sources_of(name)?;
        (entry.recipe == self.recipe && sources.may_match(&entry.origin)).then_some(sources)
    }

    /// How many files of the job are missing or out of date, apart from those in `written`.
    /// Inputs are read only if nothing else shows that some file is.
    pub fn count_missing(&self, record: &Record, written: &[PathBuf]) -> u64 {
        let written: HashSet<_> = written.iter().collect();
        let others = record.files.iter().filter(|(name, _)| !written.contains(name));
        let likely: Vec<_> =
            others.filter(|(name, entry)| self.likely_sources(name, entry).is_some()).collect();
        let needed = self.request.job_files - written.len() as u64;
        if (likely.len() as u64) < needed {
            return needed - likely.len() as u64;
        }
        likely.par_iter().filter(|(name, entry)| !self.is_current(name, entry)).count() as u64
    }

    /// Fails unless the new files can be put in place without a loss or a mixture. `failed` are the
    /// files of the request that the run could not make, since their inputs are bad.
    pub fn changes(&self, record: &Record, new: &[PathBuf], failed: &[PathBuf]) -> Result<Changes> {
        let card = self.request.has_card().then(|| PathBuf::from(CARD));
        let to_write: Vec<_> = new.iter().chain(&card).collect();
        let written: HashSet<_> = to_write.iter().copied().collect();
        let successors = self.successors(record, failed);
        let has_faults = self.request.mirrored().is_some_and(|run| !run.listing.faults.is_empty());
        let has_bad_input = has_faults || !failed.is_empty();
        let fate = |name: &PathBuf, entry: &Entry| {
            let is_renamed = successors.contains_key(name);
            // A card describes all the results, so any run makes it anew or deletes it.
            let is_card = entry.recipe.kind == FolderKind::Mirrored
                && name == Path::new(CARD)
                && entry.origin.path.is_none();
            let is_replaced = is_renamed || is_card || written.contains(name);
            if has_bad_input && !is_replaced {
                return self.check_may_stay(entry).map(|()| false);
            }
            let goes = is_replaced || self.is_obsolete(name, entry);
            if self.request.overwrite {
                return Ok(goes && self.metadata(name).is_ok_and(|found| found.is_file()));
            }
            self.check_fate(name, entry, goes, is_renamed).map(|()| goes)
        };
        let recorded: Vec<_> = record.files.iter().collect();
        let verdicts: Vec<_> = recorded.par_iter().map(|(name, entry)| fate(name, entry)).collect();

        let mut changes = Changes { has_bad_input, ..Changes::default() };
        let mut others = Vec::new();
        for ((name, entry), must_go) in recorded.into_iter().zip(verdicts) {
            if must_go? {
                changes.outgoing.insert(name.clone());
                if let Some(&successor) = successors.get(name) {
                    changes.former_names.insert(successor.clone(), name.clone());
                }
            } else if self.request.sources_of(name).is_none() {
                others.push((name, entry));
            }
        }
        changes.other_results = others.len();
        self.check_others(record, &others)?;
        self.check_inputs_stay(&changes.outgoing)?;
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
        // One run wrote all the results whose options are unknown, so one stands for the rest.
        if let Some((name, _)) = others.iter().find(|(_, entry)| entry.recipe.options.is_none())
            && !self.request.has_same_columns(&self.root.join(name))
        {
            return Err(self.other_options(Some(format!("{} has other columns", shown(name)))));
        }
        let is_current = |name: &PathBuf| {
            record.files.get(name).is_some_and(|entry| self.is_current(name, entry))
        };
        let checked = others.iter().try_for_each(|(name, entry)| {
            self.request.check_other_result(&self.root.join(name), &entry.origin)
        });
        if checked.is_err() && self.request.names.iter().all(is_current) {
            return Ok(());
        }
        checked
    }

    /// The results whose input now has a result of another name, each with that name. The same
    /// input must not have two, such as `a.csv` and `a.parquet`, or `a.csv` and `day=1/a.csv`.
    fn successors<'r>(&'r self, record: &'r Record, failed: &[PathBuf]) -> Successors<'r> {
        let (mut successors, mut by_input) = (HashMap::new(), HashMap::new());
        if self.request.kind != FolderKind::Mirrored {
            return successors;
        }
        let failed: HashSet<_> = failed.iter().collect();
        for name in self.request.names.iter().filter(|name| !failed.contains(name)) {
            let Some(sources) = self.request.sources_of(name) else { continue };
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
        let goes =
            |path: &Path| path.strip_prefix(&self.root).is_ok_and(|path| going.contains(path));
        let mut entries = WalkDir::new(self.root.join(name)).follow_root_links(false).into_iter();
        entries.all(|entry| entry.is_ok_and(|entry| goes(entry.path())))
    }

    /// Whether the folder has results of this job's inputs, and some input is new or has changed.
    pub fn has_new_work(&self, record: &Record) -> bool {
        let recorded = |name: &PathBuf| record.files.get(name).zip(self.request.sources_of(name));
        let is_of_job = |(entry, sources): (&Entry, &Sources<'_>)| {
            entry.recipe == self.recipe && self.is_same_input(sources, entry)
        };
        let has_changed = |(entry, sources): (&Entry, &Sources<'_>)| {
            entry.recipe == self.recipe && !sources.has_content_of(&self.runtime, &entry.origin)
        };
        self.request.kind == FolderKind::Mirrored
            && self.request.names.iter().filter_map(recorded).any(is_of_job)
            && self.request.names.iter().any(|name| recorded(name).is_none_or(has_changed))
    }

    /// An input is known by its path, or after a move by its content.
    fn is_same_input(&self, sources: &Sources<'_>, entry: &Entry) -> bool {
        known_and_equal(sources.path(), entry.origin.path)
            || sources.is_copy_of(&self.runtime, &entry.origin)
    }

    /// Whether the run deletes a file that Muster wrote, though it has no new one in its place.
    fn is_obsolete(&self, name: &Path, entry: &Entry) -> bool {
        let request = &self.request;
        if request.kind != FolderKind::Mirrored {
            // The other shards of the job keep what they have done.
            !self.is_current(name, entry)
        } else if request.sources_of(name).is_some() {
            // Another shard will replace it, unless its input is bad.
            request.overwrite && entry.recipe != self.recipe
        } else {
            let has_no_result = |path| request.inputs_without_result.contains(&path);
            request.overwrite || entry.origin.path.is_some_and(has_no_result)
        }
    }

    /// Without `overwrite`, fails if a file that `goes` would be a loss, or one that stays would
    /// make a mixture. It `is_renamed` if its input's new result has another name.
    fn check_fate(&self, name: &Path, entry: &Entry, goes: bool, is_renamed: bool) -> Result<()> {
        let (request, sources) = (&self.request, self.request.sources_of(name));
        let is_mirrored = request.kind == FolderKind::Mirrored;
        // Format 1 tells parts from the mirrored results of parts only by their names.
        let is_adopted = entry.recipe.options.is_none();
        let may_be_result = is_adopted && is_mirrored && entry.recipe.kind == FolderKind::Parts;
        if entry.recipe.kind != request.kind && !(may_be_result && sources.is_some()) {
            let (held, wanted) = (entry.recipe.kind.description(), request.kind.description());
            return Err(refusal(format!("{} holds {held}, and not {wanted}", shown(&self.root))));
        }
        if !goes {
            if is_adopted || entry.recipe == self.recipe {
                return Ok(());
            }
            return Err(self.other_options(entry.recipe.difference(&self.root, &request.options)));
        }
        let path = shown(&self.root.join(name));
        let is_same_input = |sources: &Sources<'_>| self.is_same_input(sources, entry);
        if is_mirrored && !is_adopted && !is_renamed && !sources.is_none_or(is_same_input) {
            return Err(refusal(format!("{path} is the result of another input of that name")));
        }
        let is_unedited = self.metadata(name).and_then(|file| self.is_unedited(name, entry, &file));
        if !is_unedited.map_err(Error::cannot("read", self.root.join(name)))? {
            return Err(Error::options(format!("{path} was changed after Muster wrote it"))
                .with_cure("move it out of the folder, or pass {overwrite} to lose the changes"));
        }
        Ok(())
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
        if entry.content != Some(Content::read(&self.runtime, &self.root.join(name))?) {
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
        if if_present(path.symlink_metadata()).map_err(Error::cannot("write", &path))?.is_none() {
            return Ok(());
        }
        let Some(owner) = self.other_output_folder(&path) else { return Err(not_ours(&path)) };
        let (path, owner) = (shown(&path), shown(&owner));
        Err(Error::options(format!("{path} belongs to the output folder {owner}"))
            .with_cure("give that folder as the output, or write to a new one"))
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

    /// Fails if the run would replace or delete one of its own inputs.
    fn check_inputs_stay(&self, outgoing: &BTreeSet<PathBuf>) -> Result<()> {
        let (Some(run), Some(_)) = (self.request.run, outgoing.first()) else { return Ok(()) };
        let root = self.root.canonicalize().map_err(folder_error(&self.root))?;
        let outgoing: HashSet<_> = outgoing.iter().map(|name| root.join(name)).collect();
        let inputs = run.listing.files.par_iter().filter_map(|file| file.path.as_deref());
        let lost =
            inputs.find_first(|path| resolve(path).is_ok_and(|path| outgoing.contains(&path)));
        let Some(lost) = lost.map(shown) else { return Ok(()) };
        Err(Error::options(format!("{lost} is an input, and this run would replace it"))
            .with_cure("write to another folder"))
    }

    /// Fails if the summary, the rejects or a report would take the name of a file of the folder.
    fn check_side_outputs(&self, record: &Record) -> Result<()> {
        let root = self.root.canonicalize().map_err(folder_error(&self.root))?;
        for output in self.request.run.iter().flat_map(|run| run.files.side_outputs()) {
            let real_path = resolve(output).unwrap_or_default();
            let Ok(name) = real_path.strip_prefix(&root) else { continue };
            let is_own = self.request.names.iter().any(|own| own == name);
            if is_own || record.files.contains_key(name) || name == Path::new(SUCCESS) {
                return Err(Error::options(format!("{} is named for two outputs", shown(output)))
                    .with_cure("give each its own file"));
            }
        }
        Ok(())
    }

    /// Fails if a name is one that the folder itself needs, or if a reader would take somebody
    /// else's files for some of the new ones.
    pub fn check_names(&self, record: &Record) -> Result<()> {
        self.check_side_outputs(record)?;
        let request = &self.request;
        let is_reserved =
            |name: &&PathBuf| [SUCCESS, RECORD_FOLDER].iter().any(|own| name.starts_with(own));
        if let Some(name) = request.names.iter().find(is_reserved).map(|name| shown(name)) {
            let cause = format!("an output folder needs the name {name} for itself");
            let cure = "give {format}, which adds an extension, or name an output file";
            return Err(Error::options(cause).with_cure(cure));
        }
        let has_success_mark = request.kind.has_success_mark();
        for name in list_folder(&self.root).map_err(folder_error(&self.root))? {
            let name = Path::new(&name);
            if record.files.contains_key(name) || name.to_string_lossy().starts_with('.') {
                continue;
            }
            let path = self.root.join(name);
            if name == Path::new(SUCCESS) {
                if has_success_mark && !is_success_mark(&path) {
                    return Err(not_ours(&path));
                }
            } else if request.kind == FolderKind::Parts && part_number(name).is_some() {
                return Err(not_ours(&path));
            } else if !has_success_mark && !request.overwrite {
                let (root, name) = (shown(&self.root), shown(name));
                let cause = format!("the folder {root} holds other files, such as {name}");
                let cure =
                    "choose a new or an empty folder, or pass {overwrite} to write beside them";
                return Err(Error::options(cause).with_cure(cure));
            }
        }
        Ok(())
    }
}

fn refusal(cause: String) -> Error {
    let cure =
        "write to another folder, or pass {overwrite} to replace all that Muster wrote there";
    Error::options(cause).with_cure(cure)
}

fn not_ours(path: &Path) -> Error {
    Error::options(format!("{} exists, and Muster did not write it", shown(path)))
        .with_cure("move it away, or write to another folder")
}
