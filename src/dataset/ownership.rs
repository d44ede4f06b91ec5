//! The record of which files in an output folder are Muster's, so that no other is ever deleted.
//!
//! Each run has a folder `.muster/v1-JOB-IofN`, with an empty file `NAME.LENGTH.owned` for each of
//! its results. The record is all in names because Polars refuses a folder that holds any other
//! file with contents.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Shard;

const FORMAT_VERSION: u32 = 1;
const OWNED: &str = "owned";
const COMPLETE: &str = "complete";

pub fn records(root: &Path) -> PathBuf {
    root.join(".muster")
}

pub fn remove_if_present(file: &Path) -> io::Result<()> {
    fs::remove_file(file)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// The runs that have files in the folder `root`.
pub fn runs(root: &Path) -> io::Result<Vec<RunName>> {
    let mut runs = Vec::new();
    for entry in records(root).read_dir()? {
        match RunName::parse(&entry?.file_name().to_string_lossy()) {
            Some((FORMAT_VERSION, run)) => runs.push(run),
            Some(_) => {
                return Err(io::Error::other(
                    "a newer Muster wrote it; use that, or another folder",
                ));
            }
            None => {}
        }
    }
    Ok(runs)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RunName {
    pub job: u64,
    pub shard: Shard,
}

impl RunName {
    fn record(self, root: &Path) -> PathBuf {
        let Self { job, shard } = self;
        records(root).join(format!(
            "v{FORMAT_VERSION}-{job:016x}-{}of{}",
            shard.number(),
            shard.count()
        ))
    }

    /// The format version and the run that a record's name gives.
    fn parse(name: &str) -> Option<(u32, Self)> {
        let (version, rest) = name.strip_prefix('v')?.split_once('-')?;
        let (job, shard) = rest.split_once('-')?;
        let run = Self {
            job: u64::from_str_radix(job, 16).ok()?,
            shard: shard.replace("of", "/").parse().ok()?,
        };
        Some((version.parse().ok()?, run))
    }

    pub fn is_other_shard_of_job(self, other: Self) -> bool {
        self != other && self.job == other.job && self.shard.count() == other.shard.count()
    }

    /// Makes a folder for results, and its twin in the record.
    pub fn make_folder(self, root: &Path, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(root.join(folder))?;
        fs::create_dir_all(self.record(root).join(folder))
    }

    /// Records a file that is about to be put in place.
    pub fn claim(self, root: &Path, file: &Path, length: u64) -> io::Result<()> {
        let mut marker = self.record(root).join(file).into_os_string();
        marker.push(format!(".{length}.{OWNED}"));
        File::create(marker).map(drop)
    }

    pub fn mark_complete(self, root: &Path) -> io::Result<()> {
        fs::create_dir_all(self.record(root))?;
        File::create(self.record(root).join(COMPLETE)).map(drop)
    }

    /// Whether every shard of this run's job has put its files in place.
    pub fn is_job_complete(self, root: &Path) -> bool {
        let count = self.shard.count();
        let mut shards = (1..=count).filter_map(|number| Shard::new(number, count).ok());
        shards.all(|shard| Self { shard, ..self }.record(root).join(COMPLETE).exists())
    }

    /// The run's files. One whose length has changed is now somebody else's.
    pub fn files(self, root: &Path) -> io::Result<Vec<PathBuf>> {
        let (record, mut files) = (self.record(root), Vec::new());
        for entry in WalkDir::new(&record) {
            let marker = match entry.map_err(io::Error::from) {
                // Another shard is deleting this run.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                entry => entry?.into_path(),
            };
            let Ok(name) = marker.strip_prefix(&record) else { continue };
            let name_and_length = name.with_extension("");
            let length =
                name_and_length.extension().and_then(|length| length.to_str()?.parse().ok());
            let file = root.join(name_and_length.with_extension(""));
            let is_unchanged = file
                .symlink_metadata()
                .is_ok_and(|found| found.is_file() && Some(found.len()) == length);
            if name.extension().is_some_and(|extension| extension == OWNED) && is_unchanged {
                files.push(file);
            }
        }
        Ok(files)
    }

    /// Deletes the run's files, the folders that this leaves empty, and its record.
    pub fn delete(self, root: &Path) -> io::Result<()> {
        remove_if_present(&self.record(root).join(COMPLETE))?;
        let files = self.files(root)?;
        files.iter().try_for_each(|file| remove_if_present(file))?;
        let mut folders: Vec<_> = files.iter().filter_map(|file| file.parent()).collect();
        folders.dedup();
        for folder in folders {
            let _ = folder
                .ancestors()
                .take_while(|&folder| folder != root)
                .try_for_each(fs::remove_dir);
        }
        fs::remove_dir_all(self.record(root))
    }
}
