//! Takes files of boards through the pipeline, adding an operation's columns to every row.

mod batch;
mod checkpoint;
mod guessing;
mod job;
mod labeller;
mod ledger;
mod plan;
mod progress;
mod rejects;
mod results;
mod section;
mod summary_files;
mod windows;

use std::path::Path;
use std::time::Instant;

use super::folder::{
    Counts, Folder, FolderRequest, Publication, Workspace, keep_results_in_place, withdraw_success,
    withdraw_success_if_grown,
};
use super::inputs::{Listing, Setup};
use super::{Destination, Files, Shard, Summary};
use crate::context::Context;
use crate::formats::{Compression, FileType, Format, has_foreign_name};
use crate::ops::{Status, Task};
use crate::puzzles::PuzzleChoice;
use crate::report::counted;
use crate::runtime::{Error, ErrorKind, Event, Message, Result};
use crate::storage::Output;
use crate::storage::paths::{ensure_distinct, shown, unless_standard};
use checkpoint::Checkpointer;
use job::RunStages;
use ledger::Ledger;
use plan::{OutputPlan, inputs_of};
use progress::RunProgress;
use rejects::RejectsFile;
use results::WorkingOutputs;
use summary_files::SummaryFiles;

pub(super) fn run(context: &Context, files: &Files, task: &dyn Task) -> Result<Summary> {
    context.check_choice(task.boards().puzzle)?;
    let (started, runtime) = (Instant::now(), &context.runtime);
    let destination = Destination::new(files.output.as_deref(), &files.write)?;
    let setup = set_up(context, files, task, destination);
    if let (Err(error), Some(root)) = (&setup, destination.folder())
        && matches!(error.kind(), ErrorKind::Input | ErrorKind::Io)
    {
        // That input has no result, just as if it had failed later.
        withdraw_success(root)?;
    }
    let setup = setup?;
    let refuse = |error| withdraw_success_if_grown(&setup, destination).err().unwrap_or(error);
    check_outputs(&setup, destination).map_err(refuse)?;

    // Every output is opened before the work, so that a bad path fails at once.
    let shard = files.shard.unwrap_or(Shard::WHOLE);
    let usual_shards = plan::shards(&setup);
    // A folder may divide the inputs otherwise, or have some results already.
    let usual_inputs = inputs_of(&usual_shards, shard);
    let (results, inputs, own_inputs) = match destination {
        Destination::Table { path, .. } => {
            let output = Output::open(runtime, path)?.into_main();
            (WorkingOutputs::table(output), usual_inputs.clone(), usual_inputs.len())
        }
        Destination::Parts { folder: root, .. } | Destination::Mirrored(root) => {
            let workspace = Workspace::open(runtime, root, files.shard)?;
            let shards = divide_inputs(&setup, &workspace, usual_shards)?;
            let request = FolderRequest::of_run(&setup, root, &shards).map_err(refuse)?;
            let folder = Folder::open(workspace, request)
                .inspect_err(|_| setup.listing.warn_of_faults(runtime, &[]))?;
            let own = inputs_of(&shards, shard);
            let inputs = folder.inputs().unwrap_or_else(|| own.clone());
            (WorkingOutputs::Folder(Box::new(folder)), inputs, own.len())
        }
    };
    let plan = OutputPlan::new(&setup, destination, inputs.clone())?;
    let rejects = files.rejects.as_deref().map(|path| -> Result<_> {
        let output = Output::open(runtime, unless_standard(path))?;
        Ok(RejectsFile { output, compression: Compression::of_name(path), listing: &setup.listing })
    });
    let rejects = rejects.transpose()?;
    let mut summary_files = SummaryFiles::create(runtime, files, task)?;

    let checkpointer = Checkpointer::new(&setup, &results, &inputs, &usual_inputs)?;
    let mut ledger = Ledger::new(&setup, &results, rejects, checkpointer);
    if files.resume && ledger.resume()? {
        runtime.emit(Event::Note(&resume_note(&setup, &ledger.progress)));
    } else {
        ledger.start_afresh()?;
    }
    setup.compare_splits(&inputs)?;
    results.folder().map(Folder::mark_out_of_date).transpose()?;
    let resumed = ledger.counts();
    runtime.emit(Event::Stage { name: task.stage(), work: resumed.work, rows: resumed.tally.rows });
    if let Some(total) = plan.total_work(&setup.listing.files) {
        runtime.emit(Event::Total(total));
    }

    let job = RunStages::new(&setup, &plan, &results, ledger);
    let ran = job.run();
    let mut ledger = job.into_ledger();
    // A full disk or a failed read can be cured and the run resumed. A fault in the input cannot.
    if ran.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) {
        ledger.discard_checkpoint();
    }
    ran?;

    let (failed, faults): (Vec<_>, Vec<_>) = std::mem::take(&mut ledger.progress.failed)
        .into_iter()
        .map(|(output, fault)| (output, Error::from_message(ErrorKind::Input, fault)))
        .unzip();
    let bad_inputs = faults.len() + setup.listing.faults.len();
    let publication =
        results.folder().map(|folder| Publication::prepare(folder, &failed)).transpose();
    let publication =
        publication.inspect_err(|_| setup.listing.warn_of_faults(runtime, &faults))?;

    let mut counts = results.folder().map(|folder| folder.skipped.1.clone()).unwrap_or_default();
    let earlier_rows = counts.tally.rows + resumed.tally.rows;
    counts.add(&ledger.counts());
    let mut summary = summarise(context, started, &setup, counts);
    summary.inputs = Some(own_inputs - failed.len());
    summary.bad_inputs = bad_inputs;
    summary.up_to_date = publication.as_ref().map_or(0, Publication::up_to_date_files);
    summary.resumed_rows = earlier_rows;
    summary_files.write(&mut summary)?;
    if let Some(Err(error)) = ledger.rejects.as_ref().map(|rejects| rejects.output.check_written())
    {
        ledger.discard_checkpoint();
        return Err(error);
    }

    let rejects = ledger.rejects.map(|rejects| rejects.output);
    results.put_in_place(
        publication,
        rejects.into_iter().chain(summary_files.into_outputs()).collect(),
    )?;
    runtime.emit(Event::Resumable(false));
    if bad_inputs > 0 {
        let done = counted(own_inputs - failed.len(), "other input");
        runtime.emit(Event::Note(&Message::new(format!("the results of {done} are in place"))));
        return Err(setup.listing.failure(runtime, faults));
    }
    Ok(summary)
}

fn set_up<'a>(
    context: &'a Context,
    files: &'a Files,
    task: &'a dyn Task,
    destination: Destination<'_>,
) -> Result<Setup<'a>> {
    let (runtime, puzzles) = (&context.runtime, context.puzzles(task.boards()));
    let mut listing = Listing::new(runtime, files, &puzzles, destination)?;
    keep_results_in_place(runtime, files, task, &mut listing, destination)?;
    Setup::new(runtime, files, task, puzzles, listing, destination)
}

fn check_outputs(setup: &Setup<'_>, destination: Destination<'_>) -> Result<()> {
    let files = setup.files;
    let mut outputs: Vec<_> = files.side_outputs().map(|path| unless_standard(path)).collect();
    if let Destination::Table { path, file_type } = destination {
        outputs.insert(0, path);
        if !file_type.format.is_text() && files.read.line_buffered {
            return Err(Error::options(format!(
                "{:?} cannot be written a line at a time",
                file_type.format
            ))
            .with_cure("leave out {line_buffered}"));
        }
    }
    for (path, format) in [(&files.rejects, Some(Format::Csv)), (&files.summary, None)] {
        if let Some(path) = path.as_deref().and_then(unless_standard) {
            check_side_output_name(path, format)?;
        }
    }
    let inputs: Vec<_> = setup.listing.files.iter().map(|file| file.path.as_deref()).collect();
    ensure_distinct(&inputs, &outputs)
}

/// The rejects are always CSV, and the summary is plain JSON: `None`.
fn check_side_output_name(path: &Path, format: Option<Format>) -> Result<()> {
    let (is_misnamed, holds) = match format {
        Some(format) => (
            !FileType::of_output(path, None, None).is_ok_and(|named| named.format == format),
            "CSV",
        ),
        None => (
            has_foreign_name(path)
                || Compression::of_name(path).is_some()
                || Format::of_name(path).is_some(),
            "JSON",
        ),
    };
    if is_misnamed {
        return Err(Error::options(format!(
            "{} would hold {holds}, despite its name",
            shown(path)
        ))
        .with_cure(format!("end the name with .{}", holds.to_lowercase())));
    }
    Ok(())
}

/// The shard of each input, for a run into a folder.
fn divide_inputs(setup: &Setup<'_>, workspace: &Workspace, usual: Vec<u64>) -> Result<Vec<u64>> {
    if setup.listing.names_one_file {
        return Ok(usual);
    }
    let names: Vec<&Path> = setup.listing.files.iter().map(|file| file.relative.as_ref()).collect();
    workspace.divide_inputs(&names, usual)
}

fn resume_note(setup: &Setup<'_>, progress: &RunProgress) -> Message {
    let is_one_table = setup.listing.names_one_file && setup.files.write.parts.is_none();
    Message::new(match progress.open.get(&0).and_then(|output| output.cursor) {
        Some(cursor) if is_one_table && setup.first.format.is_text() => {
            format!("resuming after line {}", cursor.lines)
        }
        _ => format!("resuming after {} rows", progress.counts().tally.rows),
    })
}

fn summarise(context: &Context, started: Instant, setup: &Setup<'_>, counts: Counts) -> Summary {
    let Counts { mut tally, mut puzzles, .. } = counts;
    let puzzle = match puzzles.len() {
        0 | 1 => puzzles.pop_first().unwrap_or_else(|| setup.first.puzzle.to_string()),
        _ => PuzzleChoice::Mixed.to_string(),
    };
    let is_judging = setup.task.as_verify().is_some();
    if tally.count(Status::TooDifficult) > 0 && !is_judging {
        let limit = setup.puzzles.least_limit(setup.task.max_moves());
        let hint = Message::new(format!("too_difficult boards need more than {limit} moves"));
        tally.cures.insert(hint.with_cure("{max_moves=none} solves them too"));
    }
    let mut summary = Summary::new(context, started, puzzle, tally);
    let judged =
        setup.first.claims.iter().map(|(claim, column)| (claim, setup.first.columns.label(column)));
    summary.judged = is_judging.then(|| judged.collect());
    summary
}
