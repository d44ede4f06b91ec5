//! Takes files of boards through the pipeline, adding an operation's columns to every row.

mod batch;
mod job;
mod labeller;
mod ledger;
mod plan;
pub(super) mod progress;
mod reader;
mod rejects;
pub(super) mod results;
mod summary_files;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use strum::VariantArray;

use super::checkpoint::{Checkpointer, Identity};
use super::input::Setup;
use super::paths::{ensure_distinct, shown, unless_standard};
use super::tasks::Task;
use super::{Destination, Files, Folder, Output, Summary};
use crate::builtin::{PuzzleChoice, PuzzleName};
use crate::context::Context;
use crate::formats::{Compression, Format};
use crate::ops::Status;
use crate::runtime::{Error, ErrorKind, Event, Message, Result};
use job::FileJob;
use ledger::Ledger;
use plan::Plan;
use progress::{Counts, RunProgress};
use rejects::RejectsFile;
use results::Results;
use summary_files::SummaryFiles;

pub(super) fn run(context: &Context, files: &Files, task: &dyn Task) -> Result<Summary> {
    let (started, runtime) = (Instant::now(), &context.runtime);
    let destination = Destination::new(runtime, files.output.as_deref(), &files.write)?;
    let setup = Setup::new(runtime, files, task, context.puzzles(task.boards()), destination)?;
    let plan = Plan::new(&setup, destination)?;
    check_outputs(&setup, destination)?;

    // Every output is opened before the work, so that a bad path fails at once.
    let identity = Identity::new(&setup)?;
    let results = open_results(&setup, &plan, destination, &identity)?;
    let rejects = files.rejects.as_deref().map(|path| -> Result<_> {
        let output = Output::open(runtime, unless_standard(path))?;
        Ok(RejectsFile { output, compression: Compression::of_name(path), listing: &setup.listing })
    });
    let rejects = rejects.transpose()?;
    let mut summary_files = SummaryFiles::create(runtime, files, task)?;

    let checkpointer = Checkpointer::new(&setup, identity, &results)?;
    let mut ledger = Ledger::new(&setup, &results, rejects, checkpointer);
    if files.resume && ledger.resume()? {
        runtime.emit(Event::Note(&resume_note(&setup, &ledger.progress)));
    } else {
        ledger.start_afresh()?;
    }
    let resumed = ledger.counts();
    runtime.emit(Event::Stage { name: task.stage(), work: resumed.work, rows: resumed.tally.rows });
    plan.total_work(&setup.listing.files).inspect(|&total| runtime.emit(Event::Total(total)));

    let job = FileJob::new(&setup, &plan, &results, ledger);
    let ran = job.run();
    let mut ledger = job.into_ledger();
    // A full disk or a failed read can be cured and the run resumed. A fault in the input cannot.
    if ran.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) {
        ledger.discard_checkpoint();
    }
    ran?;

    let mut summary = summarise(context, started, &setup, ledger.counts());
    summary.inputs = Some(plan.sections.chunk_by(|one, next| one.input == next.input).count());
    summary.resumed_rows = resumed.tally.rows;
    summary_files.write(&mut summary)?;
    if let Some(Err(error)) = ledger.rejects.as_ref().map(|rejects| rejects.output.check_written())
    {
        ledger.discard_checkpoint();
        return Err(error);
    }

    // The main output comes last, since its presence says that the run is done.
    let (rejects, checkpoint) =
        (ledger.rejects.map(|rejects| rejects.output), results.checkpoint_path());
    rejects.into_iter().chain(summary_files.into_outputs()).try_for_each(Output::put_in_place)?;
    results.put_in_place()?;
    checkpoint.inspect(|path| Checkpointer::delete(path));
    runtime.emit(Event::Resumable(false));
    Ok(summary)
}

fn check_outputs(setup: &Setup<'_>, destination: Destination<'_>) -> Result<()> {
    let files = setup.files;
    let mut outputs: Vec<_> = files.side_outputs().map(|path| unless_standard(path)).collect();
    if let Destination::Table { path, file_type } = destination {
        outputs.insert(0, path);
        if file_type.format == Format::Parquet && files.read.line_buffered {
            return Err(Error::options("Parquet cannot be written a line at a time")
                .with_cure("leave out {line_buffered}"));
        }
    }
    let inputs: Vec<_> = setup.listing.files.iter().map(|file| file.path.as_deref()).collect();
    ensure_distinct(&inputs, &outputs)
}

fn open_results(
    setup: &Setup<'_>,
    plan: &Plan,
    destination: Destination<'_>,
    identity: &Identity,
) -> Result<Results> {
    let root = match destination {
        Destination::Table { path, .. } => {
            return Ok(Results::table(Output::open(setup.runtime, path)?.into_main()));
        }
        Destination::Parts { folder, .. } | Destination::Folder(folder) => folder,
    };
    let names = plan.names_in_folder(setup)?;
    let absolute = |path: &Path| std::path::absolute(path).ok();
    for extra in setup.files.side_outputs() {
        if names.iter().any(|name| {
            name.file_name() == extra.file_name() && absolute(&root.join(name)) == absolute(extra)
        }) {
            return Err(Error::options(format!("{} is named for two outputs", shown(extra)))
                .with_cure("give each its own file"));
        }
    }
    let folder = Folder::open(setup.runtime, root, identity.job(), setup.files.shard, names)?;

    let earlier: HashSet<PathBuf> =
        folder.owned_files()?.iter().filter_map(|file| file.canonicalize().ok()).collect();
    let mut inputs = setup
        .listing
        .files
        .iter()
        .filter(|_| !earlier.is_empty())
        .filter_map(|file| file.path.as_deref());
    if let Some(input) =
        inputs.find(|input| input.canonicalize().is_ok_and(|input| earlier.contains(&input)))
    {
        return Err(Error::options(format!(
            "{} is an input, and this run would replace it",
            shown(input)
        ))
        .with_cure("write to another folder"));
    }
    Ok(Results::Folder(folder))
}

fn resume_note(setup: &Setup<'_>, progress: &RunProgress) -> Message {
    let is_one_table = setup.listing.is_one_file && setup.files.write.parts.is_none();
    Message::new(
        match progress.open.get(&0).and_then(|output| output.cursor).filter(|_| is_one_table) {
            Some(cursor) if setup.first.parquet.is_none() => {
                format!("resuming after line {}", cursor.lines)
            }
            _ => format!("resuming after {} rows", progress.counts().tally.rows),
        },
    )
}

fn summarise(context: &Context, started: Instant, setup: &Setup<'_>, counts: Counts) -> Summary {
    let Counts { mut tally, mut puzzles, .. } = counts;
    let puzzle = match puzzles.len() {
        0 | 1 => puzzles.pop_first().unwrap_or_else(|| setup.first.puzzle.to_string()),
        _ => PuzzleChoice::Mixed.to_string(),
    };
    let is_judging = setup.task.claim_source().is_some();
    if tally.count(Status::TooDifficult) > 0 && !is_judging {
        let limit_of = |&name| {
            setup.puzzles.get(PuzzleChoice::Only(name)).limit_for(b"", setup.task.max_moves())
        };
        let limit = PuzzleName::VARIANTS.iter().map(limit_of).min().unwrap_or_default();
        let hint = Message::new(format!("too_difficult boards need more than {limit} moves"));
        tally.cures.insert(hint.with_cure("{max_moves=none} solves them too"));
    }
    let mut summary = Summary::new(context, started, puzzle, tally);
    let judged =
        setup.first.claims.iter().map(|(claim, column)| (claim, setup.first.columns.label(column)));
    summary.judged = is_judging.then(|| judged.collect());
    summary
}
