//! Writes a generator's rows as tables: one for each part or split.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest, Sha256};

use crate::formats::{self, Block, Encoder, FileType, TableSchema, TableWriter};
use crate::ops::{Generator, Tally};
use crate::runtime::pipeline::{self, Assignment, Job};
use crate::runtime::{Event, Result, lock};
use crate::storage::Output;

/// A row group has about this many bytes before encoding, and at most this many rows.
const ROW_GROUP_BYTES: u64 = 8 << 20;
const ROW_GROUP_ROWS: u64 = 1 << 17;
/// Where boards are slow to find, large row groups would leave threads without work.
const ROW_GROUP_CHUNKS: u64 = 256;
/// A batch of prompts stays in a core's cache from its making to its writing.
const TEXT_BATCH_BYTES: u64 = 256 << 10;

/// What has been written to a table.
#[derive(Clone, Default)]
pub(super) struct Written {
    pub tally: Tally,
    /// The hash of the file's first bytes, as far as it has been read back.
    pub hash: Sha256,
    pub bytes: u64,
}

impl Written {
    /// One hash cannot use two threads, so it keeps pace with the file while the others make rows.
    pub fn read_back(&mut self, path: &Path) -> io::Result<()> {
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

/// Each is given the number of a table.
type Open<'a> = &'a (dyn Fn(usize) -> Result<Output> + Sync);
type HasGrown<'a> = &'a (dyn Fn(usize, &mut Written) -> Result<()> + Sync);

/// Writes a table for each of `parts` at the same time. `has_grown` is called after each write to a
/// table, and when it is finished.
pub(super) fn write(
    generator: &Generator,
    file_type: FileType,
    parts: &[Range<u64>],
    open: Open<'_>,
    has_grown: HasGrown<'_>,
) -> Result<Vec<Written>> {
    let plan = &generator.plan;
    generator.report_start(parts.iter().map(|rows| rows.end - rows.start).sum());
    let encoder = formats::encoder(file_type, &TableSchema::of_fields(&generator.fields()))?;
    let (batch_rows, batch_bytes) = batch_size(generator, encoder.chunk_hints().has_row_groups)?;
    let done = Mutex::new(vec![Written::default(); parts.len()]);
    let job =
        TableJob { generator, encoder, parts, batch_rows, batch_bytes, open, has_grown, done };
    let assignments = (0..parts.len()).map(|output| Assignment { output, sections: 0..1 });
    let is_tiny = plan.options.rows <= plan.chunk_rows();
    let run = if is_tiny { pipeline::run_job_here } else { pipeline::run_job };
    run(&plan.runtime, &job, assignments.collect()).map_err(|failure| failure.error)?;
    Ok(job.done.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// The rows of a batch, and their bytes. Rows differ a thousandfold in length from one corpus to
/// another, so where that matters a few are made to measure them.
fn batch_size(generator: &Generator, is_row_group: bool) -> Result<(u64, usize)> {
    const SAMPLE_ROWS: u64 = 16;
    let plan = &generator.plan;
    let (rows, chunk_rows) = (plan.options.rows, plan.chunk_rows());
    if rows <= chunk_rows || !(is_row_group || plan.options.labels().chosen_prompt().is_some()) {
        return Ok((chunk_rows, 0));
    }
    // The last rows, since the first may be edge cases.
    let sample = generator.label(rows - SAMPLE_ROWS..rows)?;
    let bytes: usize = sample.columns.iter().map(|column| column.bytes()).sum();
    let row_bytes = (bytes as u64).div_ceil(SAMPLE_ROWS);
    let batch_rows = if is_row_group {
        (ROW_GROUP_BYTES / row_bytes).clamp(1, ROW_GROUP_ROWS.min(chunk_rows * ROW_GROUP_CHUNKS))
    } else {
        (TEXT_BATCH_BYTES / row_bytes).clamp(1, chunk_rows)
    };
    Ok((batch_rows, (batch_rows * row_bytes) as usize))
}

struct TableJob<'a> {
    generator: &'a Generator,
    encoder: Arc<dyn Encoder>,
    /// The rows of each part.
    parts: &'a [Range<u64>],
    batch_rows: u64,
    batch_bytes: usize,
    open: Open<'a>,
    has_grown: HasGrown<'a>,
    /// Each part, once it is finished.
    done: Mutex<Vec<Written>>,
}

#[derive(Default)]
struct Batch {
    rows: Range<u64>,
    block: Block,
    tally: Tally,
}

impl Job for TableJob<'_> {
    /// The rows of a part that no batch has yet.
    type Reader = Range<u64>;
    /// With the number of its part.
    type Writer = (usize, Box<dyn TableWriter>, Written);
    type Batch = Batch;

    fn open_reader(&self, part: usize, _section: usize) -> Result<Range<u64>> {
        Ok(self.parts[part].clone())
    }

    fn read(&self, left: &mut Range<u64>, batch: &mut Batch) -> Result<Option<usize>> {
        batch.rows = left.start..left.end.min(left.start + self.batch_rows);
        left.start = batch.rows.end;
        Ok((!batch.rows.is_empty()).then_some(self.batch_bytes))
    }

    fn work(&self, Batch { rows, block, tally }: &mut Batch) -> Result<()> {
        let plan = &self.generator.plan;
        self.encoder.begin(block);
        for start in rows.clone().step_by(plan.chunk_rows() as usize) {
            let count = plan.chunk_rows().min(rows.end - start);
            let labelled = self.generator.label(start..start + count)?;
            tally.add(&labelled.tally);
            self.encoder.append(None, &labelled.columns, block)?;
            plan.runtime.emit(Event::Advance { work: count, rows: count });
        }
        self.encoder.seal(block)
    }

    fn open_writer(&self, part: usize) -> Result<Self::Writer> {
        Ok((part, self.encoder.writer((self.open)(part)?)?, Written::default()))
    }

    fn write(&self, (part, table, written): &mut Self::Writer, batch: &mut Batch) -> Result<()> {
        written.tally.add(&std::mem::take(&mut batch.tally));
        table.write(&mut batch.block)?;
        (self.has_grown)(*part, written)
    }

    fn close_writer(&self, (part, table, mut written): Self::Writer) -> Result<()> {
        table.close()?.finish()?;
        (self.has_grown)(part, &mut written)?;
        lock(&self.done)[part] = written;
        Ok(())
    }
}
