//! Writes a folder of splits, with its manifest and its data-set card.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use rayon::prelude::*;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::card::{self, CARD};
use super::folder::CorpusFolder;
use super::manifest::{self, MANIFEST};
use super::{CorpusFiles, tables, total};
use crate::dataset::Shard;
use crate::dataset::destination::check_parts;
use crate::ops::Tally;
use crate::ops::generate::{Generator, Plan, Splits};
use crate::runtime::{Error, Event, Message, Result, Runtime};

/// A split that has been written.
pub(super) struct Split<'a> {
    pub name: &'a str,
    /// One for each part.
    pub files: Vec<DataFile>,
    pub tally: Tally,
    /// How many of its boards lie on a solution of an earlier split, if that was counted.
    pub overlap: Option<u64>,
}

pub(super) struct DataFile {
    pub name: String,
    pub rows: u64,
    pub bytes: u64,
    pub sha256: String,
}

/// Adds each split's rows and overlap to the summary's `details`.
pub(super) fn write(
    path: &Path,
    splits: &Splits,
    plan: Plan,
    files: &CorpusFiles,
    details: &mut Map<String, Value>,
) -> Result<(Generator, Tally)> {
    let parts = Shard::WHOLE.split(files.write.parts.map_or(Ok(1), check_parts)?)?;
    let file_type = files.file_type();
    let file_name = |part: usize, split: usize| {
        let number = files.write.parts.map_or(String::new(), |_| format!("-{:05}", part + 1));
        format!(
            "{}{number}.{}",
            splits.name(split),
            file_type.format.extensions(file_type.compression)
        )
    };
    let runtime = plan.runtime.clone();
    let folder = CorpusFolder::create(&runtime, path, |_| false)?;
    let generator = Generator::from_plan(plan)?;
    let tallies = tables::write(&generator, file_type, &parts, &|part, split| {
        folder.output(&file_name(part, split))
    })?;

    let describe = |split: usize| {
        let describe_file = |part: usize| {
            let name = file_name(part, split);
            let (bytes, sha256) = hash_file(&runtime, &folder.working_path(&name))?;
            Ok(DataFile { name, rows: tallies[part][split].rows, bytes, sha256 })
        };
        Ok(Split {
            name: splits.name(split),
            files: (0..parts.len()).into_par_iter().map(describe_file).collect::<Result<_>>()?,
            tally: total(tallies.iter().map(|part| &part[split])),
            overlap: generator.overlap(split),
        })
    };
    let written: Vec<_> = runtime
        .pool
        .install(|| (0..splits.names().len()).into_par_iter().map(describe).collect())?;
    folder.save(CARD, card::text(&generator, files, &written).as_bytes())?;
    folder.save(MANIFEST, manifest::of_splits(&generator, files, &written).as_bytes())?;
    folder.publish()?;

    for Split { name, files, tally, .. } in &written {
        let name = if let [file] = &files[..] { &file.name } else { *name };
        runtime.emit(Event::Note(&Message::new(format!("{name} has {} rows", tally.rows))));
    }
    let counts = written
        .iter()
        .map(|split| (split.name, json!({ "rows": split.tally.rows, "overlap": split.overlap })));
    details.insert("splits".into(), counts.collect());
    Ok((generator, total(tallies.iter().flatten())))
}

/// The length of a file, and its SHA-256 in hexadecimal.
fn hash_file(runtime: &Runtime, path: &Path) -> Result<(u64, String)> {
    let failed =
        |error: io::Error| Error::io(format!("cannot read back {}", path.display()), error);
    let mut reader = BufReader::with_capacity(1 << 18, File::open(path).map_err(failed)?);
    let (mut length, mut hash) = (0, Sha256::new());
    while let count @ 1.. = reader.fill_buf().map_err(failed)?.len() {
        runtime.check_cancelled()?;
        hash.update(reader.buffer());
        reader.consume(count);
        length += count as u64;
    }
    Ok((length, hexadecimal(hash)))
}

pub(super) fn hexadecimal(hash: Sha256) -> String {
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
