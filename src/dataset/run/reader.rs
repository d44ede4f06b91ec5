//! Divides a section into chunks. A stream is read here, in order; other chunks only get their
//! place, and the workers read them at the same time.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::batch::{Batch, Chunk};
use super::plan::Section;
use super::progress::Cursor;
use crate::dataset::input::{PreparedInput, Setup, Splitter};
use crate::formats::{ChunkStart, Encoder, Opened, Source, count_lines};
use crate::platform::buffer::Buffer;
use crate::runtime::{Event, Result};

/// How much larger a slow operation's output may be than its input.
const SLOW_GROWTH: u64 = 32;

pub struct Reader {
    input: Arc<PreparedInput>,
    chunks: Chunks,
    /// Where the rows start, unless that has to be guessed.
    start: Option<Cursor>,
    is_first: bool,
    follows_other_part: bool,
    /// The stored bytes that the progress bar has yet to be given.
    work: Range<u64>,
}

enum Chunks {
    Stream {
        source: Box<Source>,
        stop: u64,
    },
    /// Chunks end at every `chunk_bytes` from `origin`, wherever the run was resumed, so that
    /// compressed output is the same.
    Positions {
        origin: u64,
        rest: Range<u64>,
        start: ChunkStart,
    },
    Slices(Range<u64>),
    Ended,
}

/// What one part of a compressed input leaves to the next, so that it is not decompressed again.
#[derive(Default)]
pub struct Handover {
    /// The input's number, and its length once decoded.
    length: Option<(usize, u64)>,
    source: Option<(usize, Box<Source>)>,
}

fn lock(handover: &Mutex<Handover>) -> MutexGuard<'_, Handover> {
    handover.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How a section finds its first row.
pub enum Start {
    /// Where an interrupted run or the part before it stopped.
    At(Cursor),
    /// By reading the input from its beginning.
    Scan,
    /// By a guess that is confirmed later, if the input can be read by position.
    Guess,
}

impl Reader {
    pub fn open(
        setup: &Setup<'_>,
        section: &Section,
        start: Start,
        handover: &Mutex<Handover>,
    ) -> Result<Self> {
        let (input, source) = PreparedInput::open(setup, section.input)?;
        let follows_other_part = !section.share.start.is_start() && !matches!(start, Start::Scan);
        let share =
            |whole: Range<u64>| section.share.start.of(&whole)..section.share.end.of(&whole);
        let (start, chunks) = match (source, &input.plain, &input.splitter) {
            (Some(mut source), Some(plain), _) => {
                let Range { start: origin, end } = share(plain.rows.clone());
                let start = match start {
                    Start::At(cursor) => Some(cursor),
                    Start::Guess => None,
                    Start::Scan => Some(scan(&input, &mut source, origin)?),
                };
                let rest = start.map_or(origin, |cursor| cursor.offset.clamp(origin, end))..end;
                let first = start.map_or(ChunkStart::CarefulGuess, |cursor| {
                    ChunkStart::Confirmed(cursor.offset)
                });
                (start, Chunks::Positions { origin, rest, start: first })
            }
            (Some(source), None, _) => {
                let is_whole = section.share.start.is_start() && section.share.end.is_end();
                let end = if is_whole {
                    u64::MAX
                } else {
                    decoded_length(setup, section.input, handover)?
                };
                let rows = share(source.offset()..end);
                let mut source = Box::new(source);
                let start = match start {
                    Start::At(cursor) => {
                        let is_there = |(input, earlier): &mut (usize, Box<Source>)| {
                            *input == cursor.input && earlier.offset() == cursor.offset
                        };
                        source = lock(handover)
                            .source
                            .take_if(is_there)
                            .map_or(source, |(_, earlier)| earlier);
                        source.skip_to(cursor.offset).map(|()| cursor)?
                    }
                    Start::Guess | Start::Scan => scan(&input, &mut source, rows.start)?,
                };
                let stop = if section.share.end.is_end() { u64::MAX } else { rows.end };
                (Some(start), Chunks::Stream { source, stop })
            }
            (None, _, Splitter::Parquet { file, .. }) => {
                let mut rows = share(0..file.rows());
                if let Start::At(cursor) = start {
                    rows.start = cursor.offset;
                }
                (
                    Some(Cursor { input: section.input, offset: rows.start, lines: rows.start }),
                    Chunks::Slices(rows),
                )
            }
            (None, ..) => unreachable!("only Parquet has no source"),
        };
        let work = section.work(input.opened.stamp.map_or(0, |stamp| stamp.length));
        let mut reader = Self {
            input: Arc::new(input),
            chunks,
            start,
            is_first: true,
            follows_other_part,
            work,
        };
        reader.advance_work(start.map_or(0, |cursor| cursor.offset), false);
        Ok(reader)
    }

    /// Assigns the next chunk, and returns the memory that it needs. There is always a first one.
    pub fn read(
        &mut self,
        setup: &Setup<'_>,
        batch: &mut Batch,
        handover: &Mutex<Handover>,
    ) -> Option<usize> {
        let input = Arc::clone(&self.input);
        batch.error = None;
        batch.is_repeated = false;
        batch.follows_other_part = self.follows_other_part;
        let (reached, bytes) = match &mut self.chunks {
            Chunks::Ended => return None,
            Chunks::Stream { source, stop } => {
                let offset = source.offset();
                batch.error = source
                    .next_chunk(
                        input.layout.dialect,
                        input.chunk_bytes,
                        *stop,
                        &mut batch.rows.text,
                    )
                    .err();
                batch.chunk = Chunk::Read(offset..source.offset());
                batch.is_last = batch.error.is_some()
                    || batch.rows.text.is_empty()
                    || source.remaining() == Some(0);
                if let (None, true, Some(length)) =
                    (input.opened.stamp, setup.listing.is_one_file, source.expected_length())
                {
                    setup.runtime.emit(Event::Total(length));
                }
                (source.offset(), batch.rows.text.len())
            }
            Chunks::Positions { origin, rest, start } => {
                let size = input.chunk_bytes as u64;
                let nominal =
                    rest.start..rest.end.min(rest.start + size - (rest.start - *origin) % size);
                rest.start = nominal.end;
                batch.chunk = Chunk::AtPosition {
                    start: std::mem::replace(start, ChunkStart::Guess),
                    nominal,
                };
                batch.is_last = rest.is_empty();
                (rest.start, input.chunk_bytes)
            }
            Chunks::Slices(rows) => {
                let mut bytes = 0;
                batch.chunk = Chunk::Empty;
                if let (Splitter::Parquet { file, .. }, false) = (&input.splitter, rows.is_empty())
                {
                    let is_copied = matches!(&*input.encoder, Encoder::Parquet(encoder) if encoder.copies_row_groups());
                    let slice = file.first_slice(
                        rows.clone(),
                        is_copied,
                        if input.operation.is_slow() { SLOW_GROWTH } else { 1 },
                    );
                    rows.start = slice.rows.end;
                    bytes = slice.bytes;
                    batch.chunk = Chunk::Slice(slice);
                }
                batch.is_last = rows.is_empty();
                (rows.start, bytes)
            }
        };
        batch.is_first = std::mem::take(&mut self.is_first);
        batch.section_start = self.start;
        batch.work = self.advance_work(reached, batch.is_last);
        if batch.is_last
            && let Chunks::Stream { source, stop } =
                std::mem::replace(&mut self.chunks, Chunks::Ended)
            && stop != u64::MAX
        {
            lock(handover).source = Some((input.number, source));
        }
        batch.input = Some(input);
        Some(bytes)
    }

    /// The work that is done by going on to `offset`.
    fn advance_work(&mut self, offset: u64, is_last: bool) -> u64 {
        let length = match (&self.chunks, &self.input.splitter) {
            (Chunks::Stream { source, .. }, _) => source.expected_length(),
            (_, Splitter::Parquet { file, .. }) => Some(file.rows()),
            _ => self.input.plain.as_ref().map(|plain| plain.rows.end),
        };
        let done = match (self.input.opened.stamp, length) {
            (Some(_), _) if is_last => self.work.end,
            (Some(stamp), Some(length)) => {
                let stored = (stamp.length as f64 * offset as f64 / length.max(1) as f64) as u64;
                stored.clamp(self.work.start, self.work.end)
            }
            _ => offset,
        };
        done.saturating_sub(std::mem::replace(&mut self.work.start, done))
    }
}

/// Reads up to the last record end at or before `offset`, counting lines.
fn scan(input: &PreparedInput, source: &mut Source, offset: u64) -> Result<Cursor> {
    let (mut lines, mut chunk) = (input.layout.lines_before, Buffer::default());
    while source.offset() < offset {
        source
            .next_chunk(input.layout.dialect, 1 << 18, offset, &mut chunk)
            .map_err(|error| input.locate(error, lines))?;
        if chunk.is_empty() {
            break;
        }
        lines += count_lines(chunk.bytes());
    }
    Ok(Cursor { input: input.number, offset: source.offset(), lines })
}

/// Reads a compressed input once more, since nothing else tells its length.
fn decoded_length(setup: &Setup<'_>, input: usize, handover: &Mutex<Handover>) -> Result<u64> {
    if let Some((_, length)) = lock(handover).length.filter(|&(measured, _)| measured == input) {
        return Ok(length);
    }
    let opened = Opened::new(setup.listing.files[input].path.as_deref())?;
    let mut source = Source::open(setup.runtime, &opened, false)?;
    source.skip_to(u64::MAX)?;
    lock(handover).length = Some((input, source.offset()));
    Ok(source.offset())
}
