//! `generate` to files: one table, a folder of parts, a folder of splits, or contest tests.

mod tables;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use indexmap::IndexMap;
use serde_json::{Map, json};

use super::folder::{Folder, FolderKind, FolderRequest, RECORD_FOLDER, Workspace};
use super::inputs::InputFile;
use super::{CorpusFiles, Destination, Settings, Shard, Summary, WriteOptions, check_parts};
use crate::contest::{Judge, test_set};
use crate::context::Context;
use crate::corpus::manifest::{self, Corpus, Counts, DataFile, Link, Manifest, Split, SplitFiles};
use crate::corpus::{self, CARD, JoinedSplit, MANIFEST, StoredCorpus, card, join_splits};
use crate::formats::FileType;
use crate::ops::{CorpusPlan, GenerateOptions, Generator, Tally, ensure_memory, in_parallel};
use crate::puzzles::{BoardOptions, BulkPuzzle, PuzzleChoice, TextList};
use crate::report::counted;
use crate::runtime::{Error, Event, Message, Result, Runtime, lock};
use crate::storage::{Output, hexadecimal, sha256, shown, unless_standard};
use tables::Written;

/// A corpus that has been written, and the counts of its rows.
type Generated = (Generator, Tally);

/// Generates a corpus into a file or a folder, which appears whole or not at all. With splits, the
/// folder has a file for each, `manifest.json`, and a data-set card in `README.md`.
///
/// ```
/// use muster::{Context, CorpusFiles, GenerateOptions, PuzzleName};
///
/// let folder = tempfile::tempdir()?;
/// let mut options = GenerateOptions::new(PuzzleName::Camelot, 1000);
/// options.knights = Some(4..=4);
/// options.split = Some("train=0.9,test=0.1".parse()?);
/// let mut files = CorpusFiles::default();
/// files.output = Some(folder.path().into());
/// let summary = muster::generate_files(&Context::new(), &options, &files)?;
/// assert_eq!(summary.rows(), 1000);
/// assert!(folder.path().join("test.csv").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn generate_files(
    context: &Context,
    options: &GenerateOptions,
    files: &CorpusFiles,
) -> Result<Summary> {
    let started = Instant::now();
    let (mut options, mut chain) = (test_set::with_defaults(files.judge, options), Vec::new());
    if let Some(folder) = &files.extends {
        chain = corpus::chain_to_extend(folder, options.puzzle, files.folder()?)?;
        options.split = options.split.or_else(|| corpus::earliest_split(&chain));
    }
    files.check(&options)?;
    let limits = files.judge.map(|judge| test_set::edge_case_limits(judge, &options));
    let mut plan = CorpusPlan::new(context, &options, limits)?;
    let mut link = None;
    if let Some((folder, latest)) = files.extends.as_ref().zip(chain.last()) {
        add_chain(context, &mut plan, &chain)?;
        let (folder, sha256) = (folder.to_string_lossy().into(), latest.contents.hash());
        link = Some(Link { folder, sha256 });
    }
    // Each writer opens its output before it chooses boards, so that a bad path fails at once.
    let (generator, tally) = match (files.judge, &options.split) {
        (Some(judge), _) => write_tests(plan, files, judge)?,
        (None, Some(_)) => write_splits(plan, files, link)?,
        (None, None) => write_rows(plan, files)?,
    };
    generator.report_notes();
    let mut details = Map::new();
    if options.split.is_some() {
        let splits = generator.plan.splits.iter().enumerate().map(|(index, split)| {
            (&split.name, json!({ "rows": split.len(), "overlap": generator.overlaps.get(index) }))
        });
        details.insert("splits".into(), splits.collect());
    }
    details.insert("seed".into(), generator.seed().into());
    Ok(Summary { details, ..Summary::new(context, started, options.puzzle.to_string(), tally) })
}

impl CorpusFiles {
    fn check(&self, options: &GenerateOptions) -> Result<()> {
        let (is_shard, has_splits) = (self.shard.is_some(), options.split.is_some());
        let refuse = |cause: &str, cure: &'static str| Err(Error::options(cause).with_cure(cure));
        if self.extends.is_some() && (self.judge.is_some() || !has_splits) {
            let cure = "pass {split} and a table's {format}, or leave out {extends}";
            return refuse("only a folder of splits can extend a corpus", cure);
        } else if is_shard && options.seed.is_none() {
            return refuse("all shards must belong to one corpus", "{shard} needs {seed}");
        } else if is_shard && options.is_unique() {
            let cause = "among unique boards, each row depends on all the rows before it";
            return refuse(cause, "{shard} cannot go with {unique} or {split}");
        } else if is_shard && self.judge.is_some() {
            return refuse("a judge's format has tests and not rows", "leave out {shard}");
        } else if self.license.is_some() && !has_splits {
            let cause = "only a folder of splits has a card to state a licence in";
            return refuse(cause, "pass {split=train}, or leave out {license}");
        }
        self.license.as_deref().map_or(Ok(()), card::check_license)?;
        if let Some(judge) = self.judge {
            let WriteOptions { format, compress, parts, .. } = self.write;
            let wants_table = format.is_some() || compress.is_some() || parts.is_some();
            test_set::check(judge, options, wants_table)?;
            self.folder()?;
        }
        Ok(())
    }

    fn folder(&self) -> Result<&Path> {
        self.output.as_deref().and_then(unless_standard).ok_or_else(|| {
            Error::options("splits and contest tests are written into a folder")
                .with_cure("name it with {output}")
        })
    }

    fn open_folder<'a>(&self, plan: &CorpusPlan, request: FolderRequest<'a>) -> Result<Folder<'a>> {
        let workspace = Workspace::open(&plan.runtime, self.folder()?, self.shard)?;
        Folder::create(workspace, FolderRequest { overwrite: self.write.overwrite, ..request })
    }

    fn command(&self, plan: &CorpusPlan) -> String {
        manifest::command(plan, self, self.judge.map(|judge| judge.to_string()))
    }

    fn settings(&self, plan: &CorpusPlan) -> Settings {
        Settings([("command".into(), self.command(plan))].into())
    }

    /// The type of files whose names the user does not give.
    fn file_type(&self) -> FileType {
        FileType { format: self.write.format.unwrap_or_default(), compression: self.write.compress }
    }
}

/// Writes one table, or a folder of parts.
fn write_rows(plan: CorpusPlan, files: &CorpusFiles) -> Result<Generated> {
    let (shard, all_rows) = (files.shard.unwrap_or(Shard::WHOLE), 0..plan.options.rows);
    let count = match Destination::new(files.output.as_deref(), &files.write)? {
        Destination::Parts { count, .. } => count,
        Destination::Mirrored(_) => 1,
        Destination::Table { path, file_type } => {
            let output = Mutex::new(Some(Output::create(&plan.runtime, path)?.into_main()));
            let open = |_| Ok(lock(&output).take().expect("there is one table"));
            let (generator, rows) = (Generator::from_plan(plan)?, [shard.of(all_rows)]);
            let written = tables::write(&generator, file_type, &rows, &open, &|_, _| Ok(()))?;
            return Ok((generator, total(&written)));
        }
    };
    let file_type = files.file_type();
    let rows = Vec::from_iter(shard.split(count)?.iter().map(|part| part.of(all_rows.clone())));
    let request = FolderRequest::of_parts(files.settings(&plan), file_type, shard, count)?;
    let folder = files.open_folder(&plan, request)?;
    let generator = Generator::from_plan(plan)?;
    let open = |part| folder.output(part, 0);
    let written = tables::write(&generator, file_type, &rows, &open, &|_, _| Ok(()))?;
    folder.publish()?;
    Ok((generator, total(&written)))
}

fn total(tables: &[Written]) -> Tally {
    tables.iter().map(|table| &table.tally).sum()
}

/// Writes a folder of splits, with its card and its manifest.
fn write_splits(plan: CorpusPlan, files: &CorpusFiles, extends: Option<Link>) -> Result<Generated> {
    let parts = Shard::WHOLE.split(check_parts(files.write.parts.unwrap_or(1))?)?;
    let (file_type, mut names, mut rows) = (files.file_type(), Vec::new(), Vec::new());
    for split in &plan.splits {
        for part in &parts {
            let number = files.write.parts.map(|_| format!("-{:05}", part.number()));
            let (number, extensions) = (number.unwrap_or_default(), file_type.extensions());
            names.push(format!("{}{number}.{extensions}", split.name));
            rows.push(part.of(split.rows.clone()));
        }
    }
    let all = names.iter().map(String::as_str).chain([CARD, MANIFEST]).map(PathBuf::from);
    let request = FolderRequest::new(FolderKind::Corpus, files.settings(&plan), all.collect());
    let folder = files.open_folder(&plan, request)?;
    let generator = Generator::from_plan(plan)?;

    let read_back = |file: usize, written: &mut Written| {
        let read = written.read_back(&folder.workspace.path(file));
        read.map_err(|error| Error::io(format!("cannot read back {}", names[file]), error))
    };
    let open = |file| folder.output(file, 0);
    let written = tables::write(&generator, file_type, &rows, &open, &read_back)?;
    let data_file = |file: usize| {
        let Written { tally, hash, bytes } = written[file].clone();
        DataFile { name: names[file].clone(), rows: tally.rows, bytes, sha256: hexadecimal(hash) }
    };

    let (plan, mut splits) = (&generator.plan, IndexMap::new());
    let tallies = Vec::from_iter(written.chunks(parts.len()).map(total));
    for (split, tally) in tallies.iter().enumerate() {
        let own = split * parts.len()..(split + 1) * parts.len();
        let files = match files.write.parts {
            Some(_) => SplitFiles::Parts { parts: own.map(data_file).collect(), rows: tally.rows },
            None => SplitFiles::Whole(data_file(own.start)),
        };
        let (counts, overlap) = (Counts::of(tally), generator.overlaps.get(split).copied());
        splits.insert(plan.splits[split].name.clone(), Split { files, counts, overlap });
    }
    let kept_apart = if plan.options.overlap { &["boards"][..] } else { &["boards", "solutions"] };
    let corpus = Corpus {
        license: files.license.clone(),
        extends,
        kept_apart: kept_apart.iter().map(ToString::to_string).collect(),
        shares: plan.options.split.as_ref().map(ToString::to_string),
        prompt_template: plan.options.prompt_template.as_ref().map(|own| own.as_str().into()),
        columns: generator.fields().iter().map(|field| field.name.into()).collect(),
        splits,
    };
    let mut manifest = Manifest::new(&generator, files.command(plan));
    let card = card::of_corpus(&generator, &manifest.command, &corpus, &tallies);
    open(names.len())?.save(card.as_bytes())?;
    manifest.corpus = Some(corpus.clone());
    open(names.len() + 1)?.save(manifest.text().as_bytes())?;
    folder.publish()?;

    for (name, split) in &corpus.splits {
        let place = if let [file] = split.files() { &file.name } else { name };
        plan.runtime.emit(Event::Note(&Message::new(format!("{place} has {} rows", split.rows()))));
    }
    Ok((generator, total(&written)))
}

/// Makes `plan` extend the corpora of `chain`, whose files must have the hashes in their manifests.
fn add_chain(context: &Context, plan: &mut CorpusPlan, chain: &[StoredCorpus]) -> Result<()> {
    let (runtime, puzzle) = (&plan.runtime, PuzzleChoice::Only(plan.options.puzzle));
    plan.begin_stage("reading the earlier corpus", None);
    let puzzles = context.puzzles(&BoardOptions { puzzle, ..BoardOptions::default() });
    let read_file = |(path, hash): &(PathBuf, String)| {
        let mut lists = Vec::new();
        let keep = |_: &dyn BulkPuzzle, boards: &TextList| {
            ensure_memory(4 * boards.as_parts().0.len() as u64)?;
            lists.push(boards.clone());
            runtime.emit(Event::Advance { work: 0, rows: boards.len() as u64 });
            Ok(())
        };
        let read = || InputFile::at(path).read_boards(runtime, &Default::default(), &puzzles, keep);
        let (checked, read) = rayon::join(|| check_hash(runtime, path, hash), read);
        checked.and(read).map(|()| lists)
    };
    let read_split = |split: JoinedSplit| {
        let lists = in_parallel(runtime, &split.files, read_file)?;
        Ok((split.name, lists.into_iter().flatten().collect()))
    };
    // Even a single file is read on the pool, since its hash is checked beside it.
    plan.extend(runtime.pool.install(|| in_parallel(runtime, join_splits(chain), read_split))?)
}

fn check_hash(runtime: &Runtime, path: &Path, listed: &str) -> Result<()> {
    let (name, found) = (shown(path), sha256(runtime, path));
    runtime.check_cancelled()?;
    let error = match found {
        Ok(found) if found == listed => return Ok(()),
        Ok(_) => Error::input(format!("it does not have the SHA-256 that {MANIFEST} lists"))
            .at(format!("{name} has been changed")),
        Err(error) => Error::io(format!("cannot read {name}"), error),
    };
    Err(error.with_cure("restore it, or make it again with the manifest's command"))
}

/// A Kattis package may have no hidden names, so there the folder's record is not left behind. The
/// next run knows those tests by their manifest.
fn write_tests(plan: CorpusPlan, files: &CorpusFiles, judge: Judge) -> Result<Generated> {
    let (root, record) = (files.folder()?, files.folder()?.join(RECORD_FOLDER));
    let had_record = record.exists();
    let written = publish_tests(plan, files, judge);
    if test_set::is_in_kattis_package(root) && record.exists() && (written.is_ok() || !had_record) {
        fs::remove_dir_all(&record).map_err(Error::cannot("delete", &record))?;
    }
    written
}

fn publish_tests(plan: CorpusPlan, files: &CorpusFiles, judge: Judge) -> Result<Generated> {
    let mut names = Vec::from_iter(test_set::file_names(judge, plan.options.rows));
    let manifest_file = names.len();
    names.push(MANIFEST.into());
    let request = FolderRequest::new(FolderKind::Tests, files.settings(&plan), names);
    let folder = files.open_folder(&plan, request)?;
    let generator = Generator::from_plan(plan)?;
    let save = |file, bytes: &[u8]| folder.output(file, 0)?.save(bytes);
    let (tests, tally) = test_set::write(judge, &generator, &save)?;
    let mut manifest = Manifest::new(&generator, files.command(&generator.plan));
    manifest.tests = Some(tests);
    save(manifest_file, manifest.text().as_bytes())?;

    let is_input = |name: &&PathBuf| name.extension().is_some_and(|extension| extension == "in");
    let replaced = folder.publish()?.iter().filter(is_input).count() as u64;
    if replaced > 0 {
        let (tests, root) = (counted(replaced, "earlier test"), shown(files.folder()?));
        let note = Message::new(format!("replaced {tests} in {root}"));
        generator.plan.runtime.emit(Event::Note(&note));
    }
    Ok((generator, tally))
}
