//! `generate` to files: one table, a folder of parts, a folder of splits, or contest tests.

mod card;
mod contest;
mod extension;
pub(crate) mod manifest;
mod provenance;
mod splits;
pub(crate) mod steps;
mod tables;

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Map;

use crate::context::Context;
use crate::formats::FileType;
use crate::ops::Tally;
use crate::ops::generate::{CorpusPlan, GenerateOptions, Generator};
use crate::run::folder::{Folder, FolderKind, FolderRequest, Workspace};
use crate::run::settings::Settings;
use crate::run::{CorpusFiles, Destination, Shard, Summary};
use crate::runtime::{Error, Result};
use crate::storage::Output;
use crate::storage::paths::unless_standard;
use extension::Chain;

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
    let options = &contest::with_defaults(files.judge, options);
    let find_chain = |folder| Chain::find(folder, options, files.folder()?);
    let chain = files.extends.as_deref().map(find_chain).transpose()?;
    let options = &chain.as_ref().map_or_else(|| options.clone(), |chain| chain.complete(options));
    files.check(options)?;
    // Each writer opens its output before it chooses boards, so that a bad path fails at once.
    let plan = || -> Result<_> {
        let mut plan = CorpusPlan::new(context, options, files.judge)?;
        if let Some(chain) = &chain {
            plan.extend(chain.read(context, &plan)?);
        }
        Ok(plan)
    };
    let mut details = Map::new();
    let (generator, tally) = match (files.judge, &options.split) {
        (Some(judge), _) => contest::write(files.folder()?, judge, plan()?, files)?,
        (None, Some(_)) => splits::write(plan()?, files, &mut details)?,
        (None, None) => write_rows(plan()?, files)?,
    };
    generator.report_notes();
    details.insert("seed".into(), generator.seed().into());
    Ok(Summary { details, ..Summary::new(context, started, options.puzzle.to_string(), tally) })
}

impl CorpusFiles {
    fn folder(&self) -> Result<&Path> {
        self.output.as_deref().and_then(unless_standard).ok_or_else(|| {
            Error::options("splits and contest tests are written into a folder")
                .with_cure("name it with {output}")
        })
    }

    /// Opens the folder for a corpus or for tests, which has the files `names`.
    fn create_folder(
        &self,
        plan: &CorpusPlan,
        kind: FolderKind,
        names: Vec<PathBuf>,
    ) -> Result<Folder<'static>> {
        let request = FolderRequest {
            overwrite: self.write.overwrite,
            ..FolderRequest::new(kind, self.settings(plan), names)
        };
        Folder::create(
            &plan.runtime,
            Workspace::open(&plan.runtime, self.folder()?, None)?,
            request,
        )
    }

    fn settings(&self, plan: &CorpusPlan) -> Settings {
        let mut settings = Settings::default();
        settings.set("command", provenance::command(plan, self));
        settings
    }

    /// The type of files whose names the user does not give.
    fn file_type(&self) -> FileType {
        FileType { format: self.write.format.unwrap_or_default(), compression: self.write.compress }
    }

    fn check(&self, options: &GenerateOptions) -> Result<()> {
        let refuse = |cause: &str, cure: &'static str| Err(Error::options(cause).with_cure(cure));
        if self.extends.is_some() && (self.judge.is_some() || options.split.is_none()) {
            return refuse(
                "only a folder of splits can extend a corpus",
                "pass {split} and a table's {format}, or leave out {extends}",
            );
        }
        if self.shard.is_some() {
            if options.seed.is_none() {
                return refuse("all shards must belong to one corpus", "{shard} needs {seed}");
            } else if options.is_unique() {
                return refuse(
                    "among unique boards, each row depends on all the rows before it",
                    "{shard} cannot go with {unique} or {split}",
                );
            } else if self.judge.is_some() {
                return refuse("a judge's format has tests and not rows", "leave out {shard}");
            }
        }
        if let Some(license) = &self.license {
            if options.split.is_none() {
                return refuse(
                    "only a folder of splits has a card to state a licence in",
                    "pass {split=train}, or leave out {license}",
                );
            }
            card::check_license(license)?;
        }
        self.judge.map_or(Ok(()), |judge| contest::check(judge, options, &self.write))
    }
}

/// Writes one table, or a folder of parts.
fn write_rows(plan: CorpusPlan, files: &CorpusFiles) -> Result<(Generator, Tally)> {
    let shard = files.shard.unwrap_or(Shard::WHOLE);
    let (root, count) = match Destination::new(files.output.as_deref(), &files.write)? {
        Destination::Parts { folder, count } => (folder, count),
        Destination::Mirrored(folder) => (folder, 1),
        Destination::Table { path, file_type } => {
            let output = Output::create(&plan.runtime, path)?.into_main();
            let generator = Generator::from_plan(plan)?;
            let tally = tables::write_one(&generator, file_type, shard, output)?;
            return Ok((generator, tally));
        }
    };
    let (parts, file_type) = (shard.split(count)?, files.file_type());
    let request = FolderRequest::of_parts(files.settings(&plan), file_type, shard, count)?;
    let request = FolderRequest { overwrite: files.write.overwrite, ..request };
    let folder =
        Folder::create(&plan.runtime, Workspace::open(&plan.runtime, root, files.shard)?, request)?;
    let generator = Generator::from_plan(plan)?;
    let rows = parts.iter().map(|part| part.of(0..generator.plan().options.rows)).collect();
    let open = |part| folder.output(part, 0);
    let tallies = tables::write(&generator, file_type, rows, &open, &|_| Ok(()))?;
    folder.publish()?;
    Ok((generator, tallies.iter().sum()))
}
