//! Takes a table of boards through the pipeline, adding columns to every row.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::checkpoint::{self, Checkpoint, Progress, Settings};
use super::chunker::{Chunker, count_lines};
use super::rejects::{self, Reject};
use super::tally::INVALID;
use super::{
    Compression, Format, InputError, Layout, Monitor, Output, RowWriter, Rows, Shard, Source,
    Style, Tally, delimited, jsonl, pipeline,
};
use crate::ops::{Claims, Input, Operation};
use crate::platform::kernel::Kernel;
use crate::puzzle::Puzzle;

/// A chunk and all that is made from it fit in a core's own cache.
const CHUNK_BYTES: usize = 128 << 10;
/// Where boards are searched, a chunk should still take well under a second.
const SEARCH_CHUNK_BYTES: usize = 16 << 10;
const CHECKPOINT_MILLISECONDS: usize = 1000;
/// So many invalid rows are named on standard error.
pub const INVALID_ROWS_NAMED: u64 = 5;

pub struct Job<'a> {
    pub layout: &'a Layout,
    pub puzzle: &'a dyn Puzzle,
    pub operation: &'a dyn Operation,
    pub claims: Claims<usize>,
    pub reads: &'a [&'a str],
    pub kernel: Kernel,
    pub monitor: &'a dyn Monitor,
    /// `None` is standard output.
    pub output: Option<&'a Path>,
    pub format: (Format, Compression),
    pub rejects: Option<Option<&'a Path>>,
    pub escapes_formulas: bool,
    pub strict: bool,
    pub shard: Option<Shard>,
    pub resume: bool,
    pub settings: Settings,
}

/// A run whose outputs are complete and wait for [`Output::finish`].
pub struct Finished {
    pub tally: Tally,
    /// How many of the rows an interrupted run had done.
    pub resumed_rows: u64,
    pub outputs: Vec<Output>,
}

#[derive(Default)]
struct Batch {
    rows: Rows,
    /// The chunk's length, and the offset of its end.
    length: u64,
    end: u64,
    out: Vec<u8>,
    rejects: Vec<Reject>,
    tally: Tally,
}

/// The tests reach chunk ends and checkpoints with small files by setting these.
fn test_setting(name: &str) -> Option<usize> {
    std::env::var(format!("MUSTER_TEST_{name}")).ok()?.parse().ok()
}

impl Job<'_> {
    /// Runs on the rows of `source`, which stands where the layout's rows begin.
    pub fn run(&self, source: &mut Source) -> Result<Finished> {
        let style = Style::new(
            self.format.0,
            self.operation.fields().iter().map(|field| field.name).collect(),
        )
        .carrying(self.layout, self.escapes_formulas);
        let usual = if self.operation.is_slow() { SEARCH_CHUNK_BYTES } else { CHUNK_BYTES };
        // Short rows under a wide header grow when they are padded.
        let size = test_setting("CHUNK_BYTES")
            .unwrap_or(usual)
            .min((32 << 20) / style.row_overhead())
            .max(1);
        let name = source.name.clone();
        let part =
            self.shard.map_or(Ok(source.offset()..u64::MAX), |shard| shard.of_bytes(source))?;
        let mut chunker = Chunker { source, syntax: self.layout.syntax, size, stop: part.start };

        let mut outputs = vec![Output::open(self.output)?];
        outputs.extend(self.rejects.map(Output::open).transpose()?);
        let mut checkpoint =
            Checkpoint::new(chunker.source.path.as_deref(), &outputs[0], self.settings.clone())?;
        let mut progress = match self.restore(checkpoint.as_ref(), &mut outputs)? {
            Some(progress) => chunker.source.skip_to(progress.offset).map(|()| progress)?,
            None => self.start(&style, &mut chunker, &mut outputs)?,
        };
        let resumed_rows = progress.tally.rows;
        chunker.stop = part.end;
        self.monitor.begin(progress.offset.saturating_sub(part.start), resumed_rows);

        let read = |batch: &mut Batch| {
            chunker.next(&mut batch.rows.bytes)?;
            (batch.length, batch.end) = (batch.rows.bytes.len() as u64, chunker.source.offset());
            chunker.source.expected_length().inspect(|length| {
                self.monitor.expect(part.end.min(*length).saturating_sub(part.start))
            });
            Ok(Some(batch.rows.bytes.len()).filter(|&length| length > 0))
        };
        let keys = self.layout.header.iter().flatten().map(Vec::as_slice).zip(0..).collect();
        let interval = Duration::from_millis(
            test_setting("CHECKPOINT_MS").unwrap_or(CHECKPOINT_MILLISECONDS) as u64,
        );
        let mut saved_at = Instant::now();
        let write = |batch: &mut Batch| {
            self.write(batch, &mut progress, &mut outputs)?;
            if let Some(checkpoint) = checkpoint.as_mut().filter(|_| saved_at.elapsed() >= interval)
            {
                checkpoint.save(&progress, &outputs)?;
                self.monitor.set_resumable(true);
                saved_at = Instant::now();
            }
            if batch.length > 4 * CHUNK_BYTES as u64 {
                *batch = Batch::default();
            }
            Ok(())
        };
        let result = pipeline::run(read, |batch| self.work(batch, &style, &keys), write);

        // A full disk can be cured and the run resumed. A fault in the input cannot.
        if result.as_ref().err().is_none_or(anyhow::Error::is::<InputError>) {
            checkpoint::discard(&outputs);
            self.monitor.set_resumable(false);
        }
        result.map_err(|error| InputError::locate(error, &name, progress.lines))?;
        Ok(Finished { tally: progress.tally, resumed_rows, outputs })
    }

    fn restore(
        &self,
        checkpoint: Option<&Checkpoint>,
        outputs: &mut [Output],
    ) -> Result<Option<Progress>> {
        if !self.resume {
            checkpoint::discard(outputs);
            return Ok(None);
        }
        let checkpoint = checkpoint.context("--resume needs a file as input and a file as output (-o), since a pipe cannot be read again")?;
        let restored = checkpoint.restore(outputs).map_err(|error| {
            anyhow!("cannot resume: {error:#}; leave out --resume to start again")
        })?;
        if let Some(progress) = &restored {
            self.monitor.note(&format!("resuming after line {}", progress.lines));
            self.monitor.set_resumable(true);
        }
        Ok(restored)
    }

    fn rejects_compression(&self) -> Compression {
        Format::of(self.rejects.flatten(), None).1
    }

    /// Writes the headers, and passes over the rows of earlier shards.
    fn start(
        &self,
        style: &Style,
        chunker: &mut Chunker<'_>,
        outputs: &mut [Output],
    ) -> Result<Progress> {
        let headers = [
            (RowWriter::header(style), self.format.1),
            (rejects::HEADER.into(), self.rejects_compression()),
        ];
        for (output, (mut header, compression)) in outputs.iter_mut().zip(headers) {
            compression.apply(&mut header)?;
            output.cut_to(0)?;
            output.write(&header)?;
        }
        let (mut lines, mut chunk) = (self.layout.lines_before, Vec::new());
        loop {
            chunker
                .next(&mut chunk)
                .map_err(|error| InputError::locate(error.into(), &chunker.source.name, lines))?;
            if chunk.is_empty() {
                return Ok(Progress {
                    offset: chunker.source.offset(),
                    lines,
                    tally: Tally::default(),
                });
            }
            lines += count_lines(&chunk);
        }
    }

    fn work(&self, batch: &mut Batch, style: &Style, keys: &HashMap<&[u8], usize>) -> Result<()> {
        let Batch { rows, length, out, rejects, tally, .. } = batch;
        let (format, compression) = self.format;
        match self.layout.syntax.delimiter() {
            Some(delimiter) => delimited::split(
                rows,
                self.layout.width,
                delimiter,
                format.delimiter(),
                self.kernel,
            )?,
            None => {
                let is_read =
                    |key: &str| self.reads.iter().any(|name| key.trim().eq_ignore_ascii_case(name));
                jsonl::split(rows, keys, self.layout.board, |key| {
                    format == Format::Jsonl && !is_read(key)
                });
            }
        }
        if self.layout.may_spill {
            rows.find_spills(self.layout.board, self.puzzle);
        }
        let rows = &*rows;
        let boards = &rows.column(self.layout.board)[..];

        let (count, reported) = (rows.records.len() as u64, AtomicU64::new(0));
        let row_bytes = *length / count.max(1);
        let on_progress = &|done: usize| {
            reported.fetch_add(done as u64, Relaxed);
            self.monitor.advance(done as u64 * row_bytes, done as u64);
        };
        out.clear();
        let labelled = self.operation.apply(&Input {
            boards,
            claims: self.claims.map(|&column| rows.column(column).into_iter().map(Some).collect()),
            why_invalid: &|row| {
                rows.fault(row, boards, self.puzzle).map(|why| why.reason).unwrap_or_default()
            },
            on_progress,
        })?;
        let mut writer = RowWriter::new(style, out);
        for row in 0..boards.len() {
            writer.carry(rows, row);
            labelled.columns.iter().for_each(|column| writer.value(column, row));
            writer.end();
        }
        tally.verdicts = labelled.tally.scores.verdict_counts().map(|(_, count)| count).collect();
        tally.verdicts.truncate(if self.claims == Claims::NONE { 0 } else { usize::MAX });
        let judged = tally.verdicts.iter().take(6).sum::<u64>() as f64;
        tally.reward =
            (labelled.tally.scores.mean_reward().unwrap_or(0.0) * judged * 1e6).round() as u64;
        compression.apply(out).context("cannot compress the output")?;

        tally.count(&labelled.outcomes);
        tally.skipped = rows.skipped;
        rejects.clear();
        if tally.statuses[INVALID] > 0 {
            rejects.extend(rejects::find(rows, boards, &labelled.outcomes, self.puzzle));
            let mut hints: Vec<_> = rejects.iter().filter_map(|reject| reject.fault.hint).collect();
            hints.dedup();
            tally.hints.extend(hints.into_iter().map(String::from));
        }
        let reported = reported.into_inner();
        self.monitor
            .advance(length.saturating_sub(reported * row_bytes), count.saturating_sub(reported));
        Ok(())
    }

    fn write(
        &self,
        batch: &mut Batch,
        progress: &mut Progress,
        outputs: &mut [Output],
    ) -> Result<()> {
        if let Some(Reject { line, fault, .. }) = batch.rejects.first().filter(|_| self.strict) {
            let hint = fault.hint.map_or(String::new(), |hint| format!("; {hint}"));
            bail!(InputError::new(
                *line,
                format!("{}{hint} (--strict stops at the first invalid row)", fault.reason)
            ));
        }
        for (reject, _) in
            batch.rejects.iter().zip(progress.tally.statuses[INVALID]..INVALID_ROWS_NAMED)
        {
            self.monitor.warn(&format!(
                "line {}: {}",
                progress.lines + reject.line + 1,
                reject.fault.reason
            ));
        }
        outputs[0].write_during(self.monitor, &batch.out)?;
        if let Some(output) = outputs.get_mut(1).filter(|_| !batch.rejects.is_empty()) {
            let mut bytes = rejects::to_csv(&batch.rejects, &batch.rows, progress.lines)?;
            self.rejects_compression().apply(&mut bytes)?;
            output.write(&bytes)?;
        }
        (progress.offset, progress.lines) = (batch.end, progress.lines + batch.rows.lines);
        progress.tally.absorb(&mut batch.tally);
        Ok(())
    }
}
