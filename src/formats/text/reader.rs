//! Opens a text input, finds where a section of it starts, and turns its chunks into rows.
//!
//! A stream is read in order, by its chunker. The chunks of a plain file only get their places, and
//! the workers read them at the same time.
//!
//! The *boundary* of a byte offset is the last record end at or before it. A chunk runs from the
//! boundary of one offset to that of the next. Only the file's start shows for certain whether a
//! line break is inside quotes, so a worker guesses where its chunk starts. The caller must confirm
//! each guess against where the chunk before really ended, and read the chunk again if they differ.

use std::fs::File;
use std::io::IsTerminal;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::formats::csv::CsvParser;
use crate::formats::detection::detect;
use crate::formats::jsonl::{JsonSplitter, KeyFinder};
use crate::formats::records::{
    RECORD_LIMIT, count_lines, last_record_end, past_line_feed, record_ends, record_too_long,
};
use crate::formats::{
    Chunk, ChunkSize, ChunkStart, Chunker, Decoder, DetectContext, Dialect, Format, Handover,
    InputTable, KeySurvey, Layout, Line, LineResult, Opened, ReadRequest, Reader, Reading,
    RowPosition, SectionStart, TextStream, read_error,
};
use crate::platform::buffer::Buffer;
use crate::platform::files::read_exact_at;
use crate::puzzles::Likeness;
use crate::runtime::{Event, Message, Result, lock};

/// A chunk and all that is made from it fit in a core's own cache.
const CHUNK_BYTES: usize = 128 << 10;
/// Where boards are searched, a chunk should still take well under a second.
const SLOW_CHUNK_BYTES: usize = 16 << 10;
/// How many times larger a chunk is if it has to fill a row group.
const PIECES_PER_ROW_GROUP: usize = 32;
/// The most that a piece of very short rows may grow to when they are padded to a wide header.
const MAX_PADDED_BYTES: usize = 16 << 20;
/// How much of a text is enough to tell that it is no table.
const HEAD_BYTES: usize = 1 << 16;

pub fn open(opened: Opened, context: &DetectContext<'_>) -> Result<InputTable> {
    let DetectContext { runtime, options, .. } = *context;
    let is_terminal = opened.version.is_none() && opened.file.is_terminal();
    if is_terminal {
        runtime.emit(Event::Note(&Message::new(Opened::terminal_note())));
    }
    let mut stream = TextStream::open(runtime, &opened, options.line_buffered || is_terminal)?;
    if options.delimiter.is_none() && options.skip_lines.is_none() && !stream.is_line_buffered {
        (context.check_head)(&opened.name, stream.head(HEAD_BYTES)?)?;
    }
    let layout = detect(&mut stream, context)?;
    Ok(InputTable { opened, layout, reader: Box::new(stream) })
}

/// Whether its first lines have a board among their cells, or cannot be read.
pub fn starts_with_boards(opened: &Opened, context: &DetectContext<'_>) -> bool {
    let has_board = |head: &[u8]| {
        let mut cells = head.split(|byte| b",;|\t\"\r\n".contains(byte));
        cells.any(|cell| (context.likeness)(cell) == Likeness::Strong)
    };
    TextStream::open(context.runtime, opened, false)
        .is_ok_and(|mut stream| stream.peek(1 << 12).map_or(true, has_board))
}

/// The stream stands at the first row.
impl Reader for TextStream {
    fn survey_keys(&mut self, opened: &Opened, layout: &Layout, typed: bool) -> Result<KeySurvey> {
        let finder = KeyFinder::new(layout, typed);
        let is_seen = self.remaining().is_some_and(|bytes| bytes < HEAD_BYTES);
        if is_seen || opened.path.is_none() || opened.version.is_none() {
            let length = layout.sample.last().map_or(0, |row| row.place.end).max(HEAD_BYTES);
            let head = self.head(length)?;
            // It cannot be read twice, or has been seen whole, so no key is late.
            let survey = finder.in_lines(&head[..length.min(head.len())]);
            return Ok(KeySurvey { types: survey.types, ..KeySurvey::default() });
        }
        finder.in_file(self.reopen_at(opened, self.offset())?, layout.lines_before)
    }

    fn start(mut self: Box<Self>, request: &ReadRequest<'_>) -> Result<Reading> {
        let ReadRequest { opened, layout, .. } = *request;
        let (piece, chunk_bytes) = sizes(request);
        let dialect = layout.dialect();
        let is_worth_seeking = chunk_bytes >= request.chunk_bytes.unwrap_or(1 << 12);
        let plain = if is_worth_seeking { self.plain_file(opened, dialect) } else { None };
        let end = match &plain {
            Some(plain) => plain.rows.end,
            None if request.share.is_some() => self.decoded_length(request)?,
            None => u64::MAX,
        };
        let section = request.share.map_or(self.offset()..end, |share| share(self.offset()..end));
        let start = match request.start {
            SectionStart::At(position) => Some(position),
            SectionStart::Guess if plain.is_some() => None,
            _ => Some(self.scan(opened, layout, section.start)?),
        };
        let offset = start.map(|start| start.offset);

        let chunker: Box<dyn Chunker> = if plain.is_some() {
            let next_start = offset.map_or(ChunkStart::CarefulGuess, ChunkStart::Confirmed);
            let offset = offset.unwrap_or(0).clamp(section.start, section.end);
            Box::new(ByPosition { section, next_start, offset, chunk_bytes, end_of_file: end })
        } else {
            let (mut stream, handover) = (*self, Arc::clone(&request.handover));
            if let SectionStart::At(RowPosition { offset, .. }) = request.start {
                let left_there = lock(&handover).stream.take_if(|left| left.offset() == offset);
                stream = left_there.unwrap_or(stream);
                stream.skip_to(offset)?;
            }
            let stop = (section.end != end).then_some(section.end);
            Box::new(InOrder { stream: Some(stream), dialect, chunk_bytes, stop, handover })
        };
        let splitter = match layout.format {
            Format::Jsonl => Splitter::Json(JsonSplitter::new(request)),
            _ => Splitter::Csv(CsvParser::new(request)),
        };
        let decoder = Box::new(TextDecoder { plain, dialect, splitter, piece });
        Ok(Reading { start, chunker, decoder })
    }
}

/// How much of a chunk is split and labelled at once, if that is less than all of it; and how
/// many bytes are read and written at once.
fn sizes(request: &ReadRequest<'_>) -> (Option<PieceSize>, usize) {
    const BYTES_PER_CELL: usize = 16;
    const SHORTEST_ROW: usize = 2;
    let usual =
        request.chunk_bytes.unwrap_or(if request.is_slow { SLOW_CHUNK_BYTES } else { CHUNK_BYTES });
    let ReadRequest { layout, output, .. } = *request;
    let empty_row =
        BYTES_PER_CELL * layout.columns.width.max(output.carried_columns) + output.row_overhead;
    let bytes = usual.min(SHORTEST_ROW * MAX_PADDED_BYTES / empty_row).max(1);
    if !output.has_row_groups {
        return (None, bytes);
    }
    // Each column of a row group has a cost for each piece, which wide rows should share.
    let records = if bytes < usual { (bytes / SHORTEST_ROW).clamp(1, 64) } else { 1 };
    (Some(PieceSize { bytes, records }), PIECES_PER_ROW_GROUP * usual)
}

impl TextStream {
    /// `None` unless there is more to read, and it can be read by position.
    fn plain_file(&self, opened: &Opened, dialect: Dialect) -> Option<PlainFile> {
        if opened.path.is_none() || self.remaining().is_some() || self.is_line_buffered {
            return None;
        }
        let mark_length = self.stored_start?;
        let rows = self.offset()..opened.version?.length.checked_sub(mark_length)?;
        let (name, file) = (opened.name.clone(), Arc::clone(&opened.file));
        Some(PlainFile {
            name,
            file,
            mark_length,
            rows,
            dialect,
            look_back: FIRST_LOOK_BACK.into(),
        })
    }

    /// Reads up to the last record end at or before `stop`, counting lines.
    fn scan(&mut self, opened: &Opened, layout: &Layout, stop: u64) -> Result<RowPosition> {
        let (mut lines, mut chunk) = (layout.lines_before, Buffer::default());
        while self.offset() < stop {
            let read = self.next_chunk(layout.dialect(), 1 << 18, stop, &mut chunk);
            read.map_err(|error| opened.locate(error, Line { index: lines, is_row: false }))?;
            if chunk.is_empty() {
                break;
            }
            lines += count_lines(chunk.bytes());
        }
        Ok(RowPosition { offset: self.offset(), lines })
    }

    /// Another stream of the same file, at `offset` or else at its end.
    fn reopen_at(&self, opened: &Opened, offset: u64) -> Result<Self> {
        let mut stream = Self::open(&self.runtime, &Opened::new(opened.path.as_deref())?, false)?;
        stream.skip_to(offset).map(|()| stream)
    }

    /// Reads a compressed input once more, since nothing else tells its length.
    fn decoded_length(&self, request: &ReadRequest<'_>) -> Result<u64> {
        if let Some(length) = lock(&request.handover).length {
            return Ok(length);
        }
        let length = self.reopen_at(request.opened, u64::MAX)?.offset();
        Ok(*lock(&request.handover).length.insert(length))
    }
}

struct TextDecoder {
    /// `None` if the chunker reads the text.
    plain: Option<PlainFile>,
    dialect: Dialect,
    splitter: Splitter,
    /// `None` if a chunk is split all at once.
    piece: Option<PieceSize>,
}

enum Splitter {
    Csv(CsvParser),
    Json(JsonSplitter),
}

/// A piece has at most `bytes`, unless its first `records` take more.
#[derive(Clone, Copy)]
struct PieceSize {
    bytes: usize,
    records: usize,
}

impl PieceSize {
    /// The length of the first piece of `text`.
    fn length_in(self, text: &[u8], dialect: Dialect) -> usize {
        let Some(window) = text.get(..self.bytes) else { return text.len() };
        let least = record_ends(text, dialect).nth(self.records - 1).unwrap_or(text.len());
        past_line_feed(text, least.max(last_record_end(window, dialect).unwrap_or(0)))
    }
}

impl Decoder for TextDecoder {
    fn load(&self, chunk: &mut Chunk) -> LineResult {
        chunk.found = match &self.plain {
            Some(plain) => plain.read_chunk(chunk)?,
            None => Some(chunk.nominal.clone()),
        };
        chunk.unsplit = 0..chunk.rows.text.len();
        if self.piece.is_some() {
            std::mem::swap(&mut chunk.rows.text, &mut chunk.text);
        }
        Ok(())
    }

    fn next_rows(&self, chunk: &mut Chunk) -> LineResult<Option<u64>> {
        let Chunk { rows, text, unsplit, .. } = chunk;
        if unsplit.start == unsplit.end {
            return Ok(None);
        }
        if let Some(piece) = self.piece {
            let rest = &text.bytes()[unsplit.clone()];
            rows.text.clear();
            rows.text.extend(&rest[..piece.length_in(rest, self.dialect)]);
        }
        let length = rows.text.len();
        unsplit.start += length;
        match &self.splitter {
            Splitter::Csv(parser) => parser.parse(rows)?,
            Splitter::Json(splitter) => splitter.split(rows)?,
        }
        Ok(Some(length as u64))
    }

    fn stored_bytes<'c>(&self, chunk: &'c Chunk) -> Option<(u64, &'c [u8])> {
        let offset = self.plain.as_ref()?.mark_length + chunk.found.as_ref()?.start;
        let text = if self.piece.is_some() { &chunk.text } else { &chunk.rows.text };
        Some((offset, &text.bytes()[..chunk.unsplit.end]))
    }

    fn note_wrong_guess(&self) {
        if let Some(plain) = &self.plain {
            // Later guesses are more careful.
            let look_back = 4 * plain.look_back.load(Ordering::Relaxed);
            plain.look_back.store(look_back.min(MAX_LOOK_BACK), Ordering::Relaxed);
        }
    }
}

struct InOrder {
    /// `None` once it has been handed over.
    stream: Option<TextStream>,
    dialect: Dialect,
    chunk_bytes: usize,
    /// No record of the section ends beyond this offset. `None` if it runs to the input's end.
    stop: Option<u64>,
    handover: Arc<Mutex<Handover>>,
}

impl Chunker for InOrder {
    fn next(&mut self, chunk: &mut Chunk) -> LineResult<ChunkSize> {
        let stream = self.stream.as_mut().expect("it is handed over after the last chunk");
        let (offset, text) = (stream.offset(), &mut chunk.rows.text);
        chunk.start = ChunkStart::Confirmed(offset);
        stream.next_chunk(self.dialect, self.chunk_bytes, self.stop.unwrap_or(u64::MAX), text)?;
        chunk.nominal = offset..stream.offset();
        let is_last = text.is_empty() || stream.remaining() == Some(0);
        if is_last && self.stop.is_some() {
            lock(&self.handover).stream = self.stream.take();
        }
        Ok(ChunkSize { memory: text.len(), is_last })
    }

    fn end_offset(&self) -> Option<u64> {
        self.stream.as_ref()?.expected_length()
    }
}

/// Chunks end at every `chunk_bytes` from the section's start, wherever the run was resumed, so
/// that compressed output is the same.
struct ByPosition {
    section: Range<u64>,
    next_start: ChunkStart,
    /// Where the next chunk starts, nominally.
    offset: u64,
    chunk_bytes: usize,
    end_of_file: u64,
}

impl Chunker for ByPosition {
    fn next(&mut self, chunk: &mut Chunk) -> LineResult<ChunkSize> {
        let (Range { start, end }, size) = (self.section.clone(), self.chunk_bytes as u64);
        chunk.nominal = self.offset..end.min(self.offset + size - (self.offset - start) % size);
        chunk.start = std::mem::replace(&mut self.next_start, ChunkStart::Guess);
        self.offset = chunk.nominal.end;
        Ok(ChunkSize { memory: self.chunk_bytes, is_last: self.offset >= end })
    }

    fn end_offset(&self) -> Option<u64> {
        Some(self.end_of_file)
    }
}

const FIRST_LOOK_BACK: usize = 1 << 10;
const MAX_LOOK_BACK: usize = 256 << 10;

/// An uncompressed file that is read by position. Offsets count from after any byte-order mark.
pub(crate) struct PlainFile {
    pub name: String,
    pub file: Arc<File>,
    pub mark_length: u64,
    /// From the first row to the end of the file.
    pub rows: Range<u64>,
    pub dialect: Dialect,
    /// How far back a guess looks. A closing quote in that stretch makes the guess certain.
    pub look_back: AtomicUsize,
}

impl PlainFile {
    /// Reads the records from the chunk's start to the boundary of its nominal end, and returns
    /// their offsets. Returns `None` if the chunk has no line break, and so certainly no record end.
    pub fn read_chunk(&self, chunk: &mut Chunk) -> LineResult<Option<Range<u64>>> {
        let Range { start: nominal_start, end } = chunk.nominal;
        let start = match chunk.start {
            ChunkStart::Confirmed(start) if nominal_start > start + RECORD_LIMIT as u64 => {
                Err(record_too_long())
            }
            ChunkStart::Confirmed(at) => self.read(at, chunk).map(|()| Some(at)),
            ChunkStart::Guess => self.guess_start(chunk, self.look_back.load(Ordering::Relaxed)),
            ChunkStart::CarefulGuess => self.guess_start(chunk, MAX_LOOK_BACK),
        };
        let (Some(start), text) = (start?, &mut chunk.rows.text) else { return Ok(None) };
        if end < self.rows.end {
            let window = &text.bytes()[..end.saturating_sub(start) as usize];
            let length = last_record_end(window, self.dialect).unwrap_or(0);
            text.truncate(past_line_feed(text.bytes(), length));
        }
        Ok(Some(start..start + text.len() as u64))
    }

    /// Reads from `start` to the chunk's nominal end and one byte more, which tells a CR from a CRLF.
    fn read(&self, start: u64, chunk: &mut Chunk) -> LineResult {
        let length = (chunk.nominal.end + 1).min(self.rows.end).saturating_sub(start) as usize;
        chunk.rows.text.clear();
        read_exact_at(&self.file, chunk.rows.text.room(length), self.mark_length + start)
            .map_err(|error| read_error(&self.name, error))?;
        chunk.rows.text.advance(length);
        Ok(())
    }

    /// Leaves `chunk` with the bytes from the guessed start on.
    fn guess_start(&self, chunk: &mut Chunk, mut look_back: usize) -> LineResult<Option<u64>> {
        let line_end = |bytes: &[u8]| memchr::memchr2(b'\n', b'\r', bytes).map(|at| at + 1);
        loop {
            let from = chunk.nominal.start.saturating_sub(look_back as u64).max(self.rows.start);
            self.read(from, chunk)?;
            let (nominal, text) = (&chunk.nominal, &mut chunk.rows.text);
            let (before, own) = text.bytes().split_at((nominal.start - from) as usize);
            if nominal.end < self.rows.end && line_end(&own[..own.len() - 1]).is_none() {
                text.clear();
                return Ok(None);
            }
            // The guess is that the first line break in sight is outside quotes.
            let anchor = if from == self.rows.start { Some(0) } else { line_end(before) };
            if let Some(anchor) = anchor {
                let start = anchor + last_record_end(&before[anchor..], self.dialect).unwrap_or(0);
                let start = past_line_feed(text.bytes(), start);
                text.skip(start);
                return Ok(Some(from + start as u64));
            }
            if look_back > RECORD_LIMIT {
                return Err(record_too_long());
            }
            look_back = (8 * look_back).min(RECORD_LIMIT + 1);
        }
    }
}
