//! What a run wants an output folder to hold: the files, and the inputs that each is made from.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use itertools::Itertools;

use super::record::{FolderKind, Origin, recorded_results, withdraw_success};
use crate::corpus::split_of;
use crate::formats::{Compression, FileType};
use crate::platform::text::decode;
use crate::run::{
    Destination, InputFile, Listing, Run, Settings, Shard, part_name, part_number, partitions,
};
use crate::runtime::{Error, Result, Runtime};
use crate::storage::{Content, FileVersion, hash_numbers, hash_text, shown};

/// The files of a *job*, which is one run or all the shards of one.
#[derive(Default)]
pub(crate) struct FolderRequest<'a> {
    pub kind: FolderKind,
    /// All the options that shape the files. The shards of a job agree on them.
    pub options: Settings,
    /// This run's files, relative to the folder. They are put in place in this order.
    pub names: Vec<PathBuf>,
    /// How many files the job has, over all its shards.
    pub job_files: u64,
    /// Replaces all that Muster wrote in the folder, whatever it is.
    pub overwrite: bool,
    /// The run that reads the inputs. Generated rows have none.
    pub run: Option<&'a Run<'a>>,
    /// For each mirrored result of the job, the number of its input and all that it is made from.
    pub results: HashMap<PathBuf, (usize, Sources<'a>)>,
    /// The inputs of parts, by the number of their shard. All the shards divide those under 0.
    pub inputs_by_shard: HashMap<u64, Sources<'a>>,
    /// What the result of each file of the run's corpora would be made from, be it an input or not.
    pub corpus_files: Vec<Sources<'a>>,
    /// Hashes of the paths of inputs that are to have no result, and lose any earlier one.
    pub inputs_without_result: HashSet<u64>,
    /// A hash of what every mirrored result's rows depend on, besides its inputs and the options.
    pub context: u64,
}

impl<'a> FolderRequest<'a> {
    /// A request for files that have no inputs.
    pub fn new(kind: FolderKind, options: Settings, names: Vec<PathBuf>) -> Self {
        Self { kind, options, job_files: names.len() as u64, names, ..Self::default() }
    }

    /// A request for one shard's parts of a table.
    pub fn of_parts(
        mut options: Settings,
        file_type: FileType,
        shard: Shard,
        parts: u32,
    ) -> Result<Self> {
        options.set("shards", shard.count());
        let parts = shard.split(parts)?;
        let names = parts.iter().map(|&part| part_name(file_type, part)).collect();
        Ok(Self { job_files: parts[0].count(), ..Self::new(FolderKind::Parts, options, names) })
    }

    /// A request for the results of a run's inputs. `shards` has the shard of each input.
    pub fn of_run(run: &'a Run<'a>, root: &Path, shards: &[u64]) -> Result<Self> {
        let (files, listing) = (run.files, &run.listing);
        let shard = files.shard.unwrap_or(Shard::WHOLE);
        let mut options = run.settings();
        // The context chooses a custom puzzle, so no option need name it.
        if let Some(name) = run.puzzles.custom_name() {
            options.set("puzzle", name);
        }
        for same_rows_either_way in ["shard", "strict", "report"] {
            options.set(same_rows_either_way, "");
        }
        let mut request;
        if let Some(shared) = &run.shared_output {
            // A change to one shard's inputs may change the columns of all.
            let columns = shared.joined.columns.names.iter().flatten();
            options.set("columns", hash_text(columns.map(|name| decode(name)).join("\n")));
            let parts = files.write.parts.unwrap_or(1);
            request = Self::of_parts(options, shared.file_type, shard, parts)?;
            // Parts are never skipped, so their inputs matter only in telling other shards' parts.
            if shard != Shard::WHOLE {
                let shard_of =
                    |&input: &usize| if listing.names_one_file { 0 } else { shards[input] };
                for (shard, inputs) in (0..shards.len()).into_group_map_by(shard_of) {
                    request.inputs_by_shard.insert(shard, sources(run, &inputs));
                }
            }
        } else if listing.names_one_file && shard != Shard::WHOLE {
            let cause = "the shards of one file would all have its name in the folder";
            return Err(Error::options(cause).with_cure("add {parts=1}, which numbers them"));
        } else {
            request = Self { options, ..Self::default() };
            request.add_results(run, root, shards)?;
        }
        for (rank, file) in &run.splits.files {
            let all = std::iter::once(file).chain(run.splits.files_before(*rank));
            request.corpus_files.push(Sources::new(all.collect(), false));
        }
        Ok(Self { run: Some(run), overwrite: files.write.overwrite, ..request })
    }

    /// Names a mirrored result after each input.
    fn add_results(&mut self, run: &'a Run<'a>, root: &Path, shards: &[u64]) -> Result<()> {
        let (write, listing) = (&run.files.write, &run.listing);
        let is_own = |input: usize| shards[input] == run.files.shard.map_or(1, Shard::number);
        let added: Vec<_> = run.added_columns().into_iter().map(|(name, _)| name).collect();
        // Later inputs are judged as the first is, and another version may have other rules.
        let first = run.first().task.judging.as_ref().map(|judging| &judging.options);
        let judging = first.map(|first| (first.plan.judges_labels(), first.extract, first.samples));
        self.context = hash_text(format!("{} {added:?} {judging:?}", env!("CARGO_PKG_VERSION")));
        let in_output = output_partitions(root);
        for (input, file) in listing.files.iter().enumerate() {
            if file.path.is_none() {
                return Err(Error::options("standard input has no name to give its result")
                    .with_cure("name an output file, or add {parts=1}"));
            }
            // Any header would be made up, and readers refuse a folder whose files' columns differ.
            if run.first().is_empty && run.open(input).is_ok() {
                if is_own(input) {
                    self.inputs_without_result.extend(file.absolute.as_ref().map(hash_text));
                }
                continue;
            }
            let folder =
                partitions::make_way_for(&added, &partitions::result_folder(file, &in_output));
            let own_name = Path::new(file.relative.file_name().unwrap_or_default());
            let name = folder.join(match listing.result_type {
                Some(all) => Compression::strip(own_name).with_extension(all.extensions()),
                None => FileType::rename(own_name, write.format, write.compress),
            });
            let result = (input, sources(run, &[input]));
            if let Some((other, _)) = self.results.insert(name.clone(), result) {
                let (other, file, name) = (listing.files[other].name(), file.name(), shown(&name));
                let cause = format!("{other} and {file} would both be written to {name}");
                return Err(Error::options(cause)
                    .with_cure("give the folder that holds both, or use {parts}"));
            }
            if is_own(input) {
                self.names.push(name);
            }
        }
        self.job_files = self.results.len() as u64;
        Ok(())
    }

    /// The run, if it writes a result for each input.
    pub(super) fn mirrored(&self) -> Option<&'a Run<'a>> {
        self.run.filter(|run| run.shared_output.is_none())
    }

    /// Whether the files that are up to date stay as they are.
    pub(super) fn keeps_current(&self) -> bool {
        self.mirrored().is_some_and(|run| run.files.resume)
    }

    /// Whether the results get a data-set card once they are complete.
    pub(super) fn has_card(&self) -> bool {
        self.mirrored().is_some_and(|run| run.listing.result_type.is_some())
    }

    /// The inputs of the file `name`; `None` if no shard of the job writes that file.
    pub(super) fn sources_of(&self, name: &Path) -> Option<&Sources<'a>> {
        let Some(run) = self.run else { return Some(Sources::none()) };
        if self.kind == FolderKind::Mirrored {
            return self.results.get(name).map(|(_, sources)| sources);
        }
        let shard = part_number(name)?.div_ceil(run.files.write.parts.unwrap_or(1).into());
        let inputs = &self.inputs_by_shard;
        Some(inputs.get(&0).or(inputs.get(&shard)).unwrap_or(Sources::none()))
    }

    /// A hash of all that the counts of a file depend on, besides its inputs and the options.
    /// `None` if they are not to be stored.
    pub(super) fn counts_context(&self, name: &Path) -> Option<u64> {
        // A report needs every board, which is too much to store.
        let run = self.mirrored().filter(|run| run.files.reports().next().is_none())?;
        if run.first().task.judging.is_none() {
            return Some(self.context);
        }
        // Scores are kept by group, and a group may be named after the input as it was typed.
        let file = &run.listing.files[self.results.get(name)?.0];
        let (typed, relative) = (hash_text(file.path.as_ref()?), hash_text(&file.relative));
        Some(hash_numbers([self.context, typed, relative]))
    }

    /// Fails if a result of another job, made from `origin`, cannot stay beside this job's. Two
    /// splits are apart only if the later one's result was made with the earlier one's boards.
    pub(super) fn check_other_result(&self, path: &Path, origin: &Origin) -> Result<()> {
        let Some(run) = self.run else { return Ok(()) };
        let split = split_of(path);
        let is_as_now = |sources: &Sources<'_>| sources.has_content_of(run.runtime, origin);
        if run.splits.names.iter().all(|own| own.eq_ignore_ascii_case(&split))
            || self.corpus_files.iter().any(is_as_now)
        {
            return Ok(());
        }
        let path = shown(path);
        Err(Error::options(format!("{path} would stay as it is, and could share positions with this run's splits"))
        .with_cure("name all the corpora and files whose results the folder holds, or write to another folder"))
    }

    /// Whether a result whose options were not recorded has the columns that this job adds. One
    /// without a header does not tell, and passes.
    pub(super) fn has_same_columns(&self, result: &Path) -> bool {
        let Some(run) = self.run else { return true };
        let table = InputFile::at(result).open(run.runtime, &Default::default(), &run.puzzles);
        let Some(names) = table.ok().and_then(|table| table.layout.columns.names) else {
            return true;
        };
        // Under format 1, a name that was taken got a suffix.
        let added = run.added_columns();
        let mut pairs = names.iter().rev().zip(added.iter().rev());
        names.len() > added.len()
            && pairs.all(|(name, (added, _))| name.starts_with(added.as_bytes()))
    }
}

/// One input for a mirrored result, a shard's inputs for a part, and none for generated rows.
pub(crate) struct Sources<'a> {
    files: Vec<&'a InputFile>,
    are_named_in_output: bool,
    hash: OnceLock<Option<u64>>,
}

impl<'a> Sources<'a> {
    pub const fn new(files: Vec<&'a InputFile>, are_named_in_output: bool) -> Self {
        Self { files, are_named_in_output, hash: OnceLock::new() }
    }

    pub fn none() -> &'a Self {
        static NONE: Sources<'static> = Sources::new(Vec::new(), false);
        &NONE
    }

    /// Gives the content of the only input, which then need not be read again.
    pub fn set_content(&self, content: Content) {
        let _ = self.hash.set(Some(hash_numbers([content.hash])));
    }

    /// It reads the inputs, unless their content is known.
    pub(super) fn origin(&self, runtime: &Runtime) -> Origin {
        let (path, path_values) = (self.path(), Some(self.path_values()));
        let (length, hash, stamp) = (self.length(), self.hash(runtime), self.stamp());
        Origin { path, path_values, length, hash, stamp }
    }

    pub(super) fn path(&self) -> Option<u64> {
        self.files.first()?.absolute.as_ref().map(hash_text)
    }

    /// False if these inputs certainly give another file than `origin` did. Nothing is read.
    pub(super) fn may_match(&self, origin: &Origin) -> bool {
        origin.path_values == Some(self.path_values())
            && known_and_equal(origin.length, self.length())
    }

    pub fn has_content_of(&self, runtime: &Runtime, origin: &Origin) -> bool {
        known_and_equal(origin.length, self.length())
            && (known_and_equal(origin.stamp, self.stamp())
                || known_and_equal(origin.hash, self.hash(runtime)))
    }

    /// Whether this is a copy of the input of `origin`: the same bytes in the same partitions.
    pub(super) fn is_copy_of(&self, runtime: &Runtime, origin: &Origin) -> bool {
        // A source column puts the whole path in place of the partitions, and a copy has another.
        (self.are_named_in_output || self.may_match(origin)) && self.has_content_of(runtime, origin)
    }

    /// The names that version 0.2 may have given the result `name`: with the input's own keys, and
    /// without the partitions that the user had named.
    pub(super) fn former_names(&self, name: &Path) -> Vec<PathBuf> {
        let (Some(file), Some(own_name)) = (self.files.first(), name.file_name()) else {
            return Vec::new();
        };
        let folder = partitions::result_folder(file, &[]);
        let leading = folder.iter().take_while(|name| partitions::is_partition(name)).count();
        let without = |count| PathBuf::from_iter(folder.iter().skip(count)).join(own_name);
        (0..=leading).map(without).filter(|former| former != name).collect()
    }

    fn path_values(&self) -> u64 {
        let hash = |file: &&InputFile| {
            if self.are_named_in_output {
                file.path.as_ref().map(hash_text)
            } else {
                partitions::hash(file)
            }
        };
        let hashes: Vec<_> = self.files.iter().map(hash).collect();
        if hashes.iter().all(Option::is_none) {
            return 0;
        }
        hash_numbers(hashes.into_iter().map(Option::unwrap_or_default))
    }

    fn length(&self) -> Option<u64> {
        self.files.iter().map(|file| Some(file.version?.length)).sum()
    }

    pub(super) fn stamp(&self) -> Option<u64> {
        self.files.iter().map(|file| file.stamp).collect::<Option<Vec<_>>>().map(hash_numbers)
    }

    /// `None` if an input is a pipe, or is no longer as it was listed.
    fn hash(&self, runtime: &Runtime) -> Option<u64> {
        let read = |input: &&InputFile| {
            let (version, path) = input.version.zip(input.path.as_ref())?;
            let content = Content::read(runtime, path).ok()?;
            (FileVersion::of(&path.metadata().ok()?) == Some(version)).then_some(content.hash)
        };
        let read_all = || self.files.iter().map(read).collect::<Option<Vec<_>>>();
        *self.hash.get_or_init(|| read_all().map(hash_numbers))
    }
}

pub(super) fn known_and_equal(one: Option<u64>, other: Option<u64>) -> bool {
    one.is_some() && one == other
}

/// What the rows of these inputs are made from: the inputs, and the splits before theirs.
fn sources<'a>(run: &'a Run<'a>, inputs: &[usize]) -> Sources<'a> {
    let rank = inputs.iter().map(|&input| run.splits.rank(input)).max().unwrap_or(0);
    let own = inputs.iter().map(|&input| &run.listing.files[input]);
    let all = own.chain(run.splits.files_before(rank)).collect();
    Sources::new(all, run.files.source_column.is_some())
}

/// The partition folders that the output's own path ends in.
fn output_partitions(root: &Path) -> Vec<PathBuf> {
    let root = std::path::absolute(root).unwrap_or(root.into());
    partitions::at_end_of(&root).into_iter().map(PathBuf::from).collect()
}

/// Gives an input whose result is in a subfolder the folders that lead there, however it is named
/// now. So the result stays in its place, and its rows keep their partitions. A new input from the
/// same folder gets them too.
pub fn keep_results_in_place(listing: &mut Listing, root: &Path, recorded: &[(PathBuf, u64)]) {
    let in_output = output_partitions(root);
    let depths = recorded.iter().map(|(name, input)| (*input, name.iter().count() - 1));
    let depths = depths.into_grouping_map().min();
    // For each folder that the user named, how many names of its path its results leave out.
    let mut names_left_out = HashMap::new();
    let mut new_inputs = Vec::new();
    for file in &mut listing.files {
        let Some(absolute) = file.absolute.clone() else { continue };
        let named = absolute.ancestors().nth(file.relative.iter().count()).map(PathBuf::from);
        let Some(&depth) = depths.get(&hash_text(&absolute)) else {
            new_inputs.push((file, absolute, named));
            continue;
        };
        if depth > partitions::result_folder(file, &in_output).iter().count() {
            let names_above = absolute.iter().count().saturating_sub(depth + 1).max(1);
            file.relative = absolute.iter().skip(names_above).collect();
            names_left_out.entry(named).or_insert(names_above);
        }
    }
    for (file, absolute, named) in new_inputs {
        if let Some(&names_above) = names_left_out.get(&named) {
            file.relative = absolute.iter().skip(names_above).collect();
        }
    }
}

/// For a run that is refused before it opens its folder. If the folder has results of some of its
/// inputs and not of others, it must not go on looking complete.
pub fn withdraw_success_if_grown(run: &Run<'_>) -> Result<()> {
    let Destination::Mirrored(root) = run.destination else { return Ok(()) };
    let recorded: HashSet<_> =
        recorded_results(run.runtime, root)?.into_iter().map(|(_, input)| input).collect();
    let inputs: HashSet<_> =
        run.listing.files.iter().flat_map(|file| &file.absolute).map(hash_text).collect();
    if !inputs.is_disjoint(&recorded) && !inputs.is_subset(&recorded) {
        withdraw_success(root)?;
    }
    Ok(())
}
