//! Describes a run to its output folder: the files of the whole job, and the inputs of each.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::plan::inputs_of;
use crate::corpus::split_of;
use crate::formats::{Compression, FileType};
use crate::ops::Task;
use crate::platform::text::decode;
use crate::run::destination::part_number;
use crate::run::folder::{
    FolderKind, FolderRequest, JobInputs, Origin, Sources, recorded_results, withdraw_success,
};
use crate::run::inputs::{InputFile, Listing, Setup, SharedOutput, partitions, splits};
use crate::run::settings::Settings;
use crate::run::{Destination, Files, Shard};
use crate::runtime::{Error, Result, Runtime};
use crate::storage::content::{Content, hash_numbers};
use crate::storage::paths::{hash_text, shown};

pub struct FolderInputs<'a> {
    setup: &'a Setup<'a>,
    files: JobFiles<'a>,
    /// A hash of what every result's rows depend on, besides its inputs and the options.
    context: u64,
    /// What the result of each file of the run's corpora would be made from, be it an input or not.
    corpus_files: Vec<Sources<'a>>,
}

enum JobFiles<'a> {
    /// For each result's name, the number of its input, and that input.
    Mirrored(HashMap<PathBuf, (usize, Sources<'a>)>),
    /// The inputs by the number of their shard. Under 0 are those that all the shards divide.
    Parts(&'a SharedOutput, HashMap<u64, Sources<'a>>),
}

impl<'a> FolderInputs<'a> {
    /// `shards` has the shard of each input.
    pub fn new(setup: &'a Setup<'a>, root: &Path, shards: &[u64]) -> Result<Self> {
        let (files, listing) = (setup.files, &setup.listing);
        let sources = |inputs: Vec<usize>| {
            let rank = inputs.iter().map(|&input| setup.splits.rank(input)).max().unwrap_or(0);
            let own = inputs.iter().map(|&input| &listing.files[input]);
            let all = own.chain(setup.splits.files_before(rank)).collect();
            Sources::new(all, files.source_column.is_some())
        };
        let with_earlier = |(rank, file): &'a (u32, InputFile)| {
            let all = std::iter::once(file).chain(setup.splits.files_before(*rank));
            Sources::new(all.collect(), false)
        };
        let corpus_files = setup.splits.files.iter().map(with_earlier).collect();
        let added: Vec<_> = setup.added_columns().into_iter().map(|(name, _)| name).collect();
        // Later inputs are judged as the first is, and another version may have other rules.
        let judging = setup.first.verify.as_ref();
        let judging =
            judging.map(|first| (first.plan.judges_labels(), first.extract, first.samples));
        let context = hash_text(format!("{} {added:?} {judging:?}", env!("CARGO_PKG_VERSION")));
        let is_sharded = files.shard.is_some_and(|shard| shard != Shard::WHOLE);
        if let Some(shared) = &setup.shared_output {
            // Parts are never skipped, so their inputs matter only in telling other shards' parts.
            let mut inputs = HashMap::<_, Vec<_>>::new();
            if is_sharded {
                for (input, &shard) in shards.iter().enumerate() {
                    let shard = if listing.names_one_file { 0 } else { shard };
                    inputs.entry(shard).or_default().push(input);
                }
            }
            let by_shard = inputs.into_iter().map(|(shard, inputs)| (shard, sources(inputs)));
            let files = JobFiles::Parts(shared, by_shard.collect());
            return Ok(Self { setup, files, context, corpus_files });
        }
        if listing.names_one_file && is_sharded {
            return Err(Error::options(
                "the shards of one file would all have its name in the folder",
            )
            .with_cure("add {parts=1}, which numbers them"));
        }
        let (mut results, in_output) = (HashMap::new(), output_partitions(root));
        for (input, file) in listing.files.iter().enumerate() {
            if file.path.is_none() {
                return Err(Error::options("standard input has no name to give its result")
                    .with_cure("name an output file, or add {parts=1}"));
            }
            // Any header would be made up, and readers refuse a folder whose files' columns differ.
            if setup.first.is_empty && setup.open(input).is_ok() {
                continue;
            }
            let folder =
                partitions::make_way_for(&added, &partitions::result_folder(file, &in_output));
            let own_name = Path::new(file.relative.file_name().unwrap_or_default());
            let name = folder.join(match listing.result_type {
                Some(all) => Compression::strip(own_name).with_extension(all.extensions()),
                None => FileType::rename(own_name, files.write.format, files.write.compress),
            });
            if let Some((other, _)) = results.insert(name.clone(), (input, sources(vec![input]))) {
                let (other, file, name) = (listing.files[other].name(), file.name(), shown(&name));
                return Err(Error::options(format!(
                    "{other} and {file} would both be written to {name}"
                ))
                .with_cure("give the folder that holds both, or use {parts}"));
            }
        }
        Ok(Self { setup, files: JobFiles::Mirrored(results), context, corpus_files })
    }

    pub fn request(&self, shards: &[u64]) -> Result<FolderRequest<'_>> {
        let setup = self.setup;
        let (files, inputs) = (setup.files, &setup.listing.files);
        let shard = files.shard.unwrap_or(Shard::WHOLE);
        let mut options = shaping_options(setup);
        let request = match &self.files {
            JobFiles::Mirrored(results) => {
                let mut name_of: HashMap<_, _> =
                    results.iter().map(|(name, (input, _))| (*input, name)).collect();
                let (mut names, mut inputs_without_result) = (Vec::new(), HashSet::new());
                for input in inputs_of(shards, shard) {
                    match name_of.remove(&input) {
                        Some(name) => names.push(name.clone()),
                        None => inputs_without_result
                            .extend(inputs[input].absolute.as_ref().map(hash_text)),
                    }
                }
                FolderRequest {
                    job_files: results.len() as u64,
                    keeps_current: files.resume,
                    inputs_without_result,
                    has_card: setup.listing.result_type.is_some(),
                    has_bad_input: !setup.listing.faults.is_empty(),
                    ..FolderRequest::new(FolderKind::Mirrored, options, names)
                }
            }
            JobFiles::Parts(shared, _) => {
                // A change to one shard's inputs may change the columns of all.
                let columns = shared.joined.columns.names.iter().flatten();
                let columns: Vec<_> = columns.map(|name| decode(name)).collect();
                options.set("columns", hash_text(columns.join("\n")));
                FolderRequest::of_parts(
                    options,
                    shared.file_type,
                    shard,
                    files.write.parts.unwrap_or(1),
                )?
            }
        };
        Ok(FolderRequest {
            inputs: self,
            overwrite: files.write.overwrite,
            protected: inputs.iter().filter_map(|file| file.path.as_deref()).collect(),
            ..request
        })
    }

    /// The inputs of these mirrored results. Parts need all the inputs of their shard.
    pub fn inputs_for(&self, names: &[PathBuf]) -> Option<Vec<usize>> {
        let JobFiles::Mirrored(results) = &self.files else { return None };
        Some(names.iter().map(|name| results[name].0).collect())
    }
}

fn shaping_options(setup: &Setup<'_>) -> Settings {
    let mut options = setup.settings();
    // The context chooses a custom puzzle, so no option need name it.
    if let Some(name) = setup.puzzles.custom_name() {
        options.set("puzzle", name);
    }
    for same_rows_either_way in ["shard", "strict", "report"] {
        options.set(same_rows_either_way, "");
    }
    options
}

impl JobInputs for FolderInputs<'_> {
    fn sources_of(&self, name: &Path) -> Option<&Sources<'_>> {
        match &self.files {
            JobFiles::Mirrored(results) => results.get(name).map(|(_, sources)| sources),
            JobFiles::Parts(_, by_shard) => {
                let shard =
                    part_number(name)?.div_ceil(self.setup.files.write.parts.unwrap_or(1).into());
                Some(by_shard.get(&0).or(by_shard.get(&shard)).unwrap_or(Sources::none()))
            }
        }
    }

    fn counts_context(&self, name: &Path) -> Option<u64> {
        let (JobFiles::Mirrored(results), setup) = (&self.files, self.setup) else { return None };
        // A report needs every board, which is too much to store.
        if setup.files.reports().next().is_some() {
            return None;
        }
        if setup.task.as_verify().is_none() {
            return Some(self.context);
        }
        // Scores are kept by group, and a group may be named after the input as it was typed.
        let file = &setup.listing.files[results.get(name)?.0];
        Some(hash_numbers([
            self.context,
            hash_text(file.path.as_ref()?),
            hash_text(&file.relative),
        ]))
    }

    /// Two splits are apart only if the later one's result was made with the earlier one's boards.
    fn check_other_result(&self, path: &Path, origin: &Origin) -> Result<()> {
        let (own_splits, split) = (&self.setup.splits.names, split_of(path));
        let is_as_now = |sources: &Sources<'_>| sources.has_content_of(self.setup.runtime, origin);
        if own_splits.iter().all(|own| own.eq_ignore_ascii_case(&split))
            || self.corpus_files.iter().any(is_as_now)
        {
            return Ok(());
        }
        Err(Error::options(format!(
            "{} would stay as it is, and could share positions with this run's splits",
            shown(path)
        ))
        .with_cure("name all the corpora and files whose results the folder holds, or write to another folder"))
    }

    fn card(&self, results: &[(PathBuf, PathBuf, Option<Content>)]) -> Result<Option<String>> {
        splits::card(self.setup, results).map(Some)
    }

    /// A result without a header does not tell, and passes.
    fn has_same_columns(&self, result: &Path) -> bool {
        let setup = self.setup;
        let table = InputFile::at(result).open(setup.runtime, &Default::default(), &setup.puzzles);
        let Some(names) = table.ok().and_then(|table| table.layout.columns.names) else {
            return true;
        };
        // Under format 1, a name that was taken got a suffix.
        let added = setup.added_columns();
        names.len() > added.len()
            && names
                .iter()
                .rev()
                .zip(added.iter().rev())
                .all(|(name, (added, _))| name.starts_with(added.as_bytes()))
    }
}

/// The partition folders that the output's own path ends in.
fn output_partitions(root: &Path) -> Vec<PathBuf> {
    let root = std::path::absolute(root).unwrap_or(root.into());
    partitions::at_end_of(&root).into_iter().map(PathBuf::from).collect()
}

/// Gives an input whose result is in a subfolder the folders that lead there, however it is named
/// now. So the result stays in its place, and its rows keep their partitions. A new input from the
/// same folder gets them too.
pub fn keep_results_in_place(
    runtime: &Runtime,
    files: &Files,
    task: &dyn Task,
    listing: &mut Listing,
    destination: Destination<'_>,
) -> Result<()> {
    let Destination::Mirrored(root) = destination else { return Ok(()) };
    let (recorded, in_output) = (recorded_results(runtime, root)?, output_partitions(root));
    if task.as_steps().is_some() {
        splits::arrange(listing, &files.write, &recorded)?;
    }
    let mut depths = HashMap::new();
    for (name, input) in &recorded {
        let depth = name.iter().count() - 1;
        depths.entry(*input).and_modify(|least| *least = depth.min(*least)).or_insert(depth);
    }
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
    Ok(())
}

/// For a run that is refused before it opens its folder. If the folder has results of some of its
/// inputs and not of others, it must not go on looking complete.
pub fn withdraw_success_if_grown(setup: &Setup<'_>, destination: Destination<'_>) -> Result<()> {
    let Destination::Mirrored(root) = destination else { return Ok(()) };
    let recorded: HashSet<_> =
        recorded_results(setup.runtime, root)?.into_iter().map(|(_, input)| input).collect();
    let inputs: HashSet<_> =
        setup.listing.files.iter().flat_map(|file| &file.absolute).map(hash_text).collect();
    if !inputs.is_disjoint(&recorded) && !inputs.is_subset(&recorded) {
        withdraw_success(root)?;
    }
    Ok(())
}
