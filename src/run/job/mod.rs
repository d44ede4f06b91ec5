//! Takes files of boards through the pipeline, adding an operation's columns to every row.
//!
//! The `plan` gives each output its *sections* of input. A `section` is read a *chunk* at a time,
//! and a `batch` carries each chunk through the `stages`. The `tracker` counts what is written.

mod batch;
mod plan;
mod section;
mod stages;
mod tracker;

use std::path::Path;
use std::sync::PoisonError;
use std::time::Instant;

use super::checkpoint::Checkpointer;
use super::folder::{
    Counts, Folder, FolderRequest, Publication, Workspace, keep_results_in_place, recorded_results,
    withdraw_success, withdraw_success_if_grown,
};
use super::inputs::{FileTask, FirstInput, Listing, Run, SplitPolicy, splits};
use super::outputs::{Outputs, RejectsFile};
use super::summary::SummaryFiles;
use super::{Destination, Files, Shard, Summary};
use crate::context::Context;
use crate::formats::{Compression, FileType, Format, has_foreign_name};
use crate::ops::Status;
use crate::puzzles::PuzzleChoice;
use crate::report::counted;
use crate::runtime::{Error, ErrorKind, Event, Message, Result};
use crate::storage::{Output, ensure_distinct, shown, unless_standard};
use stages::Stages;
use tracker::Tracker;

pub(super) fn execute(context: &Context, files: &Files, task: &dyn FileTask) -> Result<Summary> {
    context.check_choice(task.boards().puzzle)?;
    let (started, runtime) = (Instant::now(), &context.runtime);
    let destination = Destination::new(files.output.as_deref(), &files.write)?;
    let puzzles = context.puzzles(task.boards());
    let run = Listing::new(runtime, files, &puzzles, destination).and_then(|mut listing| {
        if let Destination::Mirrored(root) = destination {
            let recorded = recorded_results(runtime, root)?;
            if task.split_policy() != SplitPolicy::Ignore {
                splits::arrange(&mut listing, &files.write, &recorded)?;
            }
            keep_results_in_place(&mut listing, root, &recorded);
        }
        Run::new(runtime, files, task, puzzles, listing, destination)
    });
    if let (Err(error), Some(root)) = (&run, destination.folder())
        && matches!(error.kind(), ErrorKind::Input | ErrorKind::Io)
    {
        // That input has no result, just as if it had failed later.
        withdraw_success(root)?;
    }
    let run = run?;
    let refuse = |error| withdraw_success_if_grown(&run).err().unwrap_or(error);
    check_outputs(&run).map_err(refuse)?;

    // Every output is opened before the work, so that a bad path fails at once.
    let shard = files.shard.unwrap_or(Shard::WHOLE);
    let usual_shards = plan::shards(&run);
    // A folder may divide the inputs otherwise, or have some results already.
    let usual_inputs = shard.inputs(&usual_shards);
    let (outputs, inputs, own_inputs) = match destination {
        Destination::Table { path, .. } => {
            let output = Output::open(runtime, path)?.into_main();
            (Outputs::table(output), usual_inputs.clone(), usual_inputs.len())
        }
        Destination::Parts { folder: root, .. } | Destination::Mirrored(root) => {
            let workspace = Workspace::open(runtime, root, files.shard)?;
            let shards = workspace.divide_inputs(&run.listing, usual_shards)?;
            let request = FolderRequest::of_run(&run, root, &shards).map_err(refuse)?;
            let folder = Folder::open(workspace, request)
                .inspect_err(|_| run.listing.warn_of_faults(runtime, &[]))?;
            let own = shard.inputs(&shards);
            let inputs = folder.inputs().unwrap_or_else(|| own.clone());
            (Outputs::Folder(Box::new(folder)), inputs, own.len())
        }
    };
    let sections = plan::sections(&run, &inputs)?;
    let open_rejects = |path| RejectsFile::open(runtime, path, &run.listing);
    let rejects = files.rejects.as_deref().map(open_rejects).transpose()?;
    let reward = run.first().task.judging.as_ref().map(|judging| judging.options.reward);
    let summary_files = SummaryFiles::create(runtime, files, reward)?;

    let checkpointer = Checkpointer::new(&run, &outputs, &inputs, &usual_inputs)?;
    let tracker = Tracker::start(&run, &outputs, rejects, checkpointer)?;
    run.compare_splits(&inputs)?;
    outputs.folder().map(Folder::mark_out_of_date).transpose()?;
    let resumed = tracker.progress.counts();
    runtime.emit(Event::Stage { name: task.stage(), work: resumed.work, rows: resumed.tally.rows });
    if let Some(total) = plan::total_work(&sections, &run.listing.files) {
        runtime.emit(Event::Total(total));
    }

    let stages = Stages::new(&sections, tracker);
    let ran = stages.run();
    let mut tracker = stages.tracker.into_inner().unwrap_or_else(PoisonError::into_inner);
    // A full disk or a failed read can be cured and the run resumed. A fault in the input cannot.
    if ran.as_ref().is_err_and(|error| error.kind() == ErrorKind::Input) {
        tracker.discard_checkpoint();
    }
    ran?;

    let (failed, faults): (Vec<_>, Vec<_>) = std::mem::take(&mut tracker.progress.failed)
        .into_iter()
        .map(|(output, fault)| (output, Error::from_message(ErrorKind::Input, fault)))
        .unzip();
    let publication =
        outputs.folder().map(|folder| Publication::prepare(folder, &failed)).transpose();
    let publication = publication.inspect_err(|_| run.listing.warn_of_faults(runtime, &faults))?;

    let mut counts = outputs.folder().map(|folder| folder.skipped.1.clone()).unwrap_or_default();
    let earlier_rows = counts.tally.rows + resumed.tally.rows;
    counts.add(&tracker.progress.counts());
    let mut summary = summarise(context, started, &run, counts);
    summary.inputs = Some(own_inputs - failed.len());
    summary.bad_inputs = faults.len() + run.listing.faults.len();
    summary.up_to_date = publication.as_ref().map_or(0, Publication::up_to_date_files);
    summary.resumed_rows = earlier_rows;
    let summary_files = summary_files.write(&mut summary)?;
    let checked = tracker.rejects.iter().try_for_each(|rejects| rejects.output.check_written());
    checked.inspect_err(|_| tracker.discard_checkpoint())?;

    let rejects = tracker.rejects.map(|rejects| rejects.output);
    outputs.put_in_place(publication, rejects.into_iter().chain(summary_files).collect())?;
    runtime.emit(Event::Resumable(false));
    if summary.bad_inputs > 0 {
        let done = counted(own_inputs - failed.len(), "other input");
        runtime.emit(Event::Note(&Message::new(format!("the results of {done} are in place"))));
        return Err(run.listing.failure(runtime, faults));
    }
    Ok(summary)
}

fn check_outputs(run: &Run<'_>) -> Result<()> {
    let files = run.files;
    let mut outputs: Vec<_> = files.side_outputs().map(|path| unless_standard(path)).collect();
    if let Destination::Table { path, file_type: FileType { format, .. } } = run.destination {
        outputs.insert(0, path);
        if !format.is_text() && files.read.line_buffered {
            return Err(Error::options(format!("{format:?} cannot be written a line at a time"))
                .with_cure("leave out {line_buffered}"));
        }
    }
    check_name(files.rejects.as_deref(), "CSV", |path| {
        FileType::of_output(path, None, None).is_ok_and(|named| named.format == Format::Csv)
    })?;
    check_name(files.summary.as_deref(), "JSON", |path| {
        let is_table = has_foreign_name(path) || Format::of_name(path).is_some();
        !is_table && Compression::of_name(path).is_none()
    })?;
    let inputs: Vec<_> = run.listing.files.iter().map(|file| file.path.as_deref()).collect();
    ensure_distinct(&inputs, &outputs)
}

/// Refuses the name of a side output unless it `fits` the format that this always `holds`.
fn check_name(path: Option<&Path>, holds: &str, fits: fn(&Path) -> bool) -> Result<()> {
    let Some(path) = path.and_then(unless_standard).filter(|path| !fits(path)) else {
        return Ok(());
    };
    Err(Error::options(format!("{} would hold {holds}, despite its name", shown(path)))
        .with_cure(format!("end the name with .{}", holds.to_lowercase())))
}

fn summarise(context: &Context, started: Instant, run: &Run<'_>, counts: Counts) -> Summary {
    let Counts { mut tally, mut puzzles, .. } = counts;
    let FirstInput { task, layout, .. } = run.first();
    let puzzle = match puzzles.len() {
        0 | 1 => puzzles.pop_first().unwrap_or_else(|| task.choice.to_string()),
        _ => PuzzleChoice::Mixed.to_string(),
    };
    let is_judging = task.judging.is_some();
    if tally.count(Status::TooDifficult) > 0 && !is_judging {
        let limit = run.puzzles.least_limit(run.task.max_moves());
        let hint = Message::new(format!("too_difficult boards need more than {limit} moves"));
        tally.cures.insert(hint.with_cure("{max_moves=none} solves them too"));
    }
    let mut summary = Summary::new(context, started, puzzle, tally);
    let judged = task.claims().iter().map(|(claim, column)| (claim, layout.columns.label(column)));
    summary.judged = is_judging.then(|| judged.collect());
    summary
}
