//! Writes a generator's rows as tables: for each part, one table, or one for each split.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::dataset::Shard;
use crate::formats;
use crate::formats::FileType;
use crate::formats::writing::{Block, Encoder, TableSchema, TableWriter};
use crate::ops::generate::Generator;
use crate::ops::{Labelled, Tally};
use crate::pipeline::{self, Assignment, Job};
use crate::runtime::{Event, Result, lock};
use crate::storage::Output;

/// A row group has about this many bytes before encoding, and at most this many rows.
const ROW_GROUP_BYTES: u64 = 8 << 20;
const ROW_GROUP_ROWS: u64 = 1 << 17;
/// Where boards are slow to find, large row groups would leave threads without work.
const ROW_GROUP_CHUNKS: u64 = 256;

/// Opens the output of a part and a split, both by number.
type Open<'a> = &'a (dyn Fn(usize, usize) -> Result<Output> + Sync);

/// Writes `parts` at the same time, and finishes their outputs. Returns the counts of each part's splits.
pub(super) fn write(
    generator: &Generator,
    file_type: FileType,
    parts: &[Shard],
    open: Open<'_>,
) -> Result<Vec<Vec<Tally>>> {
    let plan = generator.plan();
    let parts: Vec<_> = parts.iter().map(|part| part.of(0..plan.options.rows)).collect();
    generator.report_start(parts.iter().map(|rows| rows.end - rows.start).sum());
    let encoder = formats::encoder(file_type, &TableSchema::of_fields(&generator.fields()))?;
    let (batch_rows, batch_bytes) = match encoder.chunk_hints().has_row_groups {
        true => row_group_size(generator)?,
        false => (generator.chunk_rows(), 0),
    };
    let job = CorpusJob {
        generator,
        encoder,
        splits: plan.options.split.as_ref().map_or(1, |splits| splits.names().len()),
        batch_rows,
        batch_bytes,
        open,
        tallies: Mutex::new(vec![Vec::new(); parts.len()]),
        parts,
    };
    let assignments =
        (0..job.parts.len()).map(|output| Assignment { output, sections: 0..1 }).collect();
    let is_tiny = plan.options.rows <= generator.chunk_rows();
    let run = if is_tiny { pipeline::run_job_here } else { pipeline::run_job };
    run(&plan.runtime, &job, assignments).map_err(|failure| failure.error)?;
    Ok(job.tallies.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// Writes one shard of a corpus without splits to an output that is already open.
pub(super) fn write_one(
    generator: &Generator,
    file_type: FileType,
    shard: Shard,
    output: Output,
) -> Result<Tally> {
    let output = Mutex::new(Some(output));
    let open = |_, _| Ok(lock(&output).take().expect("there is one part"));
    Ok(write(generator, file_type, &[shard], &open)?.iter().flatten().sum())
}

/// The rows of a row group, and their bytes. Rows differ a thousandfold in length from one corpus
/// to another, so a few are made to measure them.
fn row_group_size(generator: &Generator) -> Result<(u64, usize)> {
    const SAMPLE_ROWS: u64 = 16;
    let (rows, chunk_rows) = (generator.plan().options.rows, generator.chunk_rows());
    if rows <= chunk_rows {
        return Ok((chunk_rows, 0));
    }
    // The last rows, since the first may be edge cases.
    let sample = generator.label(rows - SAMPLE_ROWS..rows)?;
    let row_bytes = sample
        .columns
        .iter()
        .map(|column| column.bytes() as u64)
        .sum::<u64>()
        .div_ceil(SAMPLE_ROWS);
    let group_rows =
        (ROW_GROUP_BYTES / row_bytes).clamp(1, ROW_GROUP_ROWS.min(chunk_rows * ROW_GROUP_CHUNKS));
    Ok((group_rows, (group_rows * row_bytes) as usize))
}

struct CorpusJob<'a> {
    generator: &'a Generator,
    encoder: Arc<dyn Encoder>,
    /// The rows of each part.
    parts: Vec<Range<u64>>,
    /// How many tables each part has.
    splits: usize,
    batch_rows: u64,
    batch_bytes: usize,
    open: Open<'a>,
    /// For each finished part, the counts of its splits.
    tallies: Mutex<Vec<Vec<Tally>>>,
}

#[derive(Default)]
struct Batch {
    rows: Range<u64>,
    /// For each split, its rows and their counts.
    splits: Vec<(Block, Tally)>,
}

struct PartWriter {
    part: usize,
    splits: Vec<(Box<dyn TableWriter>, Tally)>,
}

impl CorpusJob<'_> {
    /// Makes a chunk of rows, and adds each row to its split.
    fn add_chunk(&self, rows: Range<u64>, splits: &mut [(Block, Tally)]) -> Result<()> {
        let Labelled { columns, outcomes, tally, .. } = self.generator.label(rows.clone())?;
        if let [(block, total)] = splits {
            total.add(&tally);
            return self.encoder.append(None, &columns, block).map(drop);
        }
        let mut members = vec![Vec::new(); splits.len()];
        for (index, row) in rows.enumerate() {
            members[self.generator.split_of(row)].push(index);
        }
        for ((block, total), members) in splits.iter_mut().zip(members) {
            // Rows without labels have no outcomes.
            let outcomes: Vec<_> =
                members.iter().filter_map(|&index| outcomes.get(index).copied()).collect();
            total.add(&Tally { rows: members.len() as u64, ..Tally::of(&outcomes) });
            let columns: Vec<_> = columns.iter().map(|column| column.take(&members)).collect();
            self.encoder.append(None, &columns, block)?;
        }
        Ok(())
    }
}

impl Job for CorpusJob<'_> {
    /// The rows of a part that no batch has yet.
    type Reader = Range<u64>;
    type Writer = PartWriter;
    type Batch = Batch;

    fn open_reader(&self, part: usize, _section: usize) -> Result<Range<u64>> {
        Ok(self.parts[part].clone())
    }

    fn read(&self, left: &mut Range<u64>, batch: &mut Batch) -> Result<Option<usize>> {
        batch.rows = left.start..left.end.min(left.start + self.batch_rows);
        left.start = batch.rows.end;
        Ok((!batch.rows.is_empty()).then_some(self.batch_bytes))
    }

    fn work(&self, Batch { rows, splits }: &mut Batch) -> Result<()> {
        splits.resize_with(self.splits, Default::default);
        splits.iter_mut().for_each(|(block, _)| self.encoder.begin(block));
        let chunk_rows = self.generator.chunk_rows();
        for start in rows.clone().step_by(chunk_rows as usize) {
            let count = chunk_rows.min(rows.end - start);
            self.add_chunk(start..start + count, splits)?;
            self.generator.plan().runtime.emit(Event::Advance { work: count, rows: count });
        }
        splits.iter_mut().try_for_each(|(block, _)| self.encoder.seal(block))
    }

    fn open_writer(&self, part: usize) -> Result<PartWriter> {
        let open = |split| Ok((self.encoder.writer((self.open)(part, split)?)?, Tally::default()));
        Ok(PartWriter { part, splits: (0..self.splits).map(open).collect::<Result<_>>()? })
    }

    fn write(&self, writer: &mut PartWriter, batch: &mut Batch) -> Result<()> {
        for ((table, total), (block, tally)) in writer.splits.iter_mut().zip(&mut batch.splits) {
            total.add(&std::mem::take(tally));
            table.write(block)?;
        }
        Ok(())
    }

    fn close_writer(&self, PartWriter { part, splits }: PartWriter) -> Result<()> {
        let close =
            |(table, tally): (Box<dyn TableWriter>, Tally)| table.close()?.finish().map(|()| tally);
        let tallies = splits.into_iter().map(close).collect::<Result<_>>()?;
        lock(&self.tallies)[part] = tallies;
        Ok(())
    }
}
