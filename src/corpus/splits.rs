//! Writes a folder of splits, with its manifest and its data-set card.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::{card, provenance, tables};
use crate::corpus::manifest::{Corpus, DataFile, Link, Manifest, Split, SplitFiles};
use crate::ops::Tally;
use crate::ops::generate::{CorpusPlan, Generator};
use crate::run::destination::{CARD, MANIFEST, check_parts};
use crate::run::folder::FolderKind;
use crate::run::{CorpusFiles, Shard};
use crate::runtime::{Error, Event, Message, Result, lock};
use crate::storage::content::hexadecimal;

/// Adds each split's rows and overlap to the summary's `details`.
pub(super) fn write(
    plan: CorpusPlan,
    files: &CorpusFiles,
    details: &mut Map<String, Value>,
) -> Result<(Generator, Tally)> {
    let parts = Shard::WHOLE.split(files.write.parts.map_or(Ok(1), check_parts)?)?;
    let (file_type, mut names, mut rows) = (files.file_type(), Vec::new(), Vec::new());
    for split in 0..plan.split_count() {
        for part in &parts {
            let number =
                files.write.parts.map_or(String::new(), |_| format!("-{:05}", part.number()));
            names.push(format!("{}{number}.{}", plan.name_of(split), file_type.extensions()));
            rows.push(part.of(plan.rows_of(split)));
        }
    }
    let all_names = names.iter().map(String::as_str).chain([CARD, MANIFEST]).map(PathBuf::from);
    let folder = files.create_folder(&plan, FolderKind::Corpus, all_names.collect())?;
    let generator = Generator::from_plan(plan)?;

    let hashes: Vec<Mutex<GrowingHash>> = names.iter().map(|_| Mutex::default()).collect();
    let catch_up = |file: usize| {
        let read = lock(&hashes[file]).catch_up(&folder.workspace.path(file));
        read.map_err(|error| Error::io(format!("cannot read back {}", names[file]), error))
    };
    let tallies =
        tables::write(&generator, file_type, rows, &|file| folder.output(file, 0), &catch_up)?;
    let data_file = |file: usize| {
        let GrowingHash { hash, bytes } = std::mem::take(&mut *lock(&hashes[file]));
        DataFile {
            name: names[file].clone(),
            rows: tallies[file].rows,
            bytes,
            sha256: hexadecimal(hash),
        }
    };
    let (plan, per_split) = (generator.plan(), parts.len());
    let split = |split: usize| {
        let own = split * per_split..(split + 1) * per_split;
        let tally: Tally = tallies[own.clone()].iter().sum();
        let files = match files.write.parts {
            Some(_) => SplitFiles::Parts { parts: own.map(data_file).collect(), rows: tally.rows },
            None => SplitFiles::Whole(data_file(own.start)),
        };
        let (counts, overlap) = (provenance::counts(&tally), generator.overlap(split));
        (plan.name_of(split).to_string(), Split { files, counts, overlap })
    };
    let link = |folder: &PathBuf| Link {
        folder: folder.to_string_lossy().into(),
        sha256: plan.earlier.sha256.clone(),
    };
    let kept_apart = if plan.options.overlap { &["boards"][..] } else { &["boards", "solutions"] };
    let corpus = Corpus {
        license: files.license.clone(),
        extends: files.extends.as_ref().map(link),
        kept_apart: kept_apart.iter().map(ToString::to_string).collect(),
        shares: plan.options.split.as_ref().map(ToString::to_string),
        prompt_template: plan.options.prompt_template.as_ref().map(|own| own.as_str().into()),
        columns: generator.fields().iter().map(|field| field.name.into()).collect(),
        splits: (0..plan.split_count()).map(split).collect(),
    };
    folder.output(names.len(), 0)?.save(card::of_corpus(&generator, files, &corpus).as_bytes())?;
    let manifest =
        Manifest { corpus: Some(corpus.clone()), ..provenance::manifest(&generator, files) };
    folder.output(names.len() + 1, 0)?.save(manifest.text().as_bytes())?;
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
