//! Writes a folder of splits with its manifest and its card, and reads the corpora that it extends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::tables;
use crate::context::Context;
use crate::corpus::manifest::{Corpus, Counts, DataFile, Link, Manifest, Split, SplitFiles};
use crate::corpus::{CARD, JoinedSplit, MANIFEST, StoredCorpus, card, join_splits};
use crate::ops::Tally;
use crate::ops::generate::{CorpusPlan, Generator};
use crate::ops::resources::{ensure_memory, in_parallel};
use crate::puzzles::interface::{BulkPuzzle, TextList};
use crate::puzzles::{BoardOptions, PuzzleChoice};
use crate::run::destination::check_parts;
use crate::run::folder::{FolderKind, FolderRequest};
use crate::run::inputs::InputFile;
use crate::run::{CorpusFiles, Shard};
use crate::runtime::{Error, Event, Message, Result, Runtime, lock};
use crate::storage::content::{hexadecimal, sha256};
use crate::storage::paths::shown;

/// `chain` has the corpora to extend. Each split's rows and overlap go to the summary's `details`.
pub(super) fn write(
    context: &Context,
    mut plan: CorpusPlan,
    files: &CorpusFiles,
    chain: &[StoredCorpus],
    details: &mut Map<String, Value>,
) -> Result<(Generator, Tally)> {
    let mut extends = None;
    if let Some((folder, latest)) = files.extends.as_ref().zip(chain.last()) {
        plan.extend(read_chain(context, &plan, chain)?)?;
        extends =
            Some(Link { folder: folder.to_string_lossy().into(), sha256: latest.contents.hash() });
    }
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
    let all_names = names.iter().map(String::as_str).chain([CARD, MANIFEST]).map(PathBuf::from);
    let request =
        FolderRequest::new(FolderKind::Corpus, files.settings(&plan), all_names.collect());
    let folder = files.create_folder(&plan, request)?;
    let generator = Generator::from_plan(plan)?;

    let hashes = Vec::from_iter(names.iter().map(|_| Mutex::new(GrowingHash::default())));
    let catch_up = |file: usize| {
        let read = lock(&hashes[file]).catch_up(&folder.workspace.path(file));
        read.map_err(|error| Error::io(format!("cannot read back {}", names[file]), error))
    };
    let open = |file| folder.output(file, 0);
    let tallies = tables::write(&generator, file_type, &rows, &open, &catch_up)?;
    let data_file = |file: usize| {
        let GrowingHash { hash, bytes } = std::mem::take(&mut *lock(&hashes[file]));
        let (name, rows) = (names[file].clone(), tallies[file].rows);
        DataFile { name, rows, bytes, sha256: hexadecimal(hash) }
    };

    let (plan, mut splits) = (&generator.plan, IndexMap::new());
    for split in 0..plan.splits.len() {
        let own = split * parts.len()..(split + 1) * parts.len();
        let tally: Tally = tallies[own.clone()].iter().sum();
        let files = match files.write.parts {
            Some(_) => SplitFiles::Parts { parts: own.map(data_file).collect(), rows: tally.rows },
            None => SplitFiles::Whole(data_file(own.start)),
        };
        let (counts, overlap) = (Counts::of(&tally), generator.overlaps.get(split).copied());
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
    open(names.len())?.save(card::of_corpus(&generator, &manifest.command, &corpus).as_bytes())?;
    manifest.corpus = Some(corpus.clone());
    open(names.len() + 1)?.save(manifest.text().as_bytes())?;
    folder.publish()?;

    let mut counts = Map::new();
    for (name, split) in &corpus.splits {
        let place = if let [file] = split.files() { &file.name } else { name };
        plan.runtime.emit(Event::Note(&Message::new(format!("{place} has {} rows", split.rows()))));
        counts.insert(name.clone(), json!({ "rows": split.rows(), "overlap": split.overlap }));
    }
    details.insert("splits".into(), counts.into());
    Ok((generator, tallies.iter().sum()))
}

/// The SHA-256 of a file that is being written. One hash cannot use two threads, so it keeps pace
/// with the file while the other threads make rows.
#[derive(Default)]
struct GrowingHash {
    hash: Sha256,
    bytes: u64,
}

impl GrowingHash {
    fn catch_up(&mut self, path: &Path) -> io::Result<()> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        file.seek(SeekFrom::Start(self.bytes))?;
        while let count @ 1.. = file.fill_buf()?.len() {
            self.hash.update(file.buffer());
            file.consume(count);
            self.bytes += count as u64;
        }
        Ok(())
    }
}

/// The name and the boards of each split, from files that must have the hashes in their manifests.
fn read_chain(
    context: &Context,
    plan: &CorpusPlan,
    chain: &[StoredCorpus],
) -> Result<Vec<(String, Vec<TextList>)>> {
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
    runtime.pool.install(|| in_parallel(runtime, join_splits(chain), read_split))
}

fn check_hash(runtime: &Runtime, path: &Path, listed: &str) -> Result<()> {
    let (name, found) = (shown(path), File::open(path).and_then(|file| sha256(runtime, file)));
    runtime.check_cancelled()?;
    let error = match found {
        Ok(found) if found == listed => return Ok(()),
        Ok(_) => Error::input(format!(
            "{name} has been changed: it does not have the SHA-256 that {MANIFEST} lists"
        )),
        Err(error) => Error::io(format!("cannot read {name}"), error),
    };
    Err(error.with_cure("restore it, or make it again with the manifest's command"))
}
