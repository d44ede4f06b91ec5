//! Opens a text input, finds where a section of it starts, and turns its chunks into rows.

use std::io::IsTerminal;
use std::sync::Arc;

use super::chunker::{ByPosition, FIRST_LOOK_BACK, InOrder, PlainFile};
use crate::formats::csv::CsvParser;
use crate::formats::detection::detect;
use crate::formats::format::Format;
use crate::formats::jsonl::{JsonSplitter, KeyFinder};
use crate::formats::layout::Layout;
use crate::formats::opened::{Line, LineError, Opened};
use crate::formats::reading::{
    Chunk, ChunkStart, Chunker, Decoder, DetectContext, InputTable, KeySurvey, ReadRequest, Reader,
    Reading, RowPosition, SectionStart,
};
use crate::formats::records::{Dialect, count_lines, last_record_end, past_line_feed, record_ends};
use crate::formats::stream::TextStream;
use crate::platform::buffer::Buffer;
use crate::puzzles::Likeness;
use crate::runtime::{Event, Message, Result, Runtime, lock};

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
        let head = stream.peek(HEAD_BYTES).map_err(|error| error.locate(&opened.name, 0))?;
        (context.check_head)(&opened.name, head)?;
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
    fn survey_keys(
        &mut self,
        runtime: &Runtime,
        opened: &Opened,
        layout: &Layout,
        finds_types: bool,
    ) -> Result<KeySurvey> {
        let finder = KeyFinder::new(layout, finds_types);
        let is_seen = self.remaining().is_some_and(|bytes| bytes < HEAD_BYTES);
        if is_seen || opened.path.is_none() || opened.version.is_none() {
            let length = layout.sample.last().map_or(0, |row| row.place.end).max(HEAD_BYTES);
            let head = self.peek(length).map_err(|error| error.locate(&opened.name, 0))?;
            return Ok(finder.in_head(&head[..length.min(head.len())]));
        }
        finder.in_file(runtime, reopen_at(runtime, opened, self.offset())?, layout.lines_before)
    }

    fn start(
        mut self: Box<Self>,
        opened: &Opened,
        layout: &Layout,
        request: &ReadRequest<'_>,
    ) -> Result<Reading> {
        let (piece, chunk_bytes) = sizes(layout, request);
        let dialect = layout.dialect();
        let is_worth_seeking = chunk_bytes >= request.chunk_bytes.unwrap_or(1 << 12);
        let plain = if is_worth_seeking { plain_file(&self, opened, dialect) } else { None };
        let end = match &plain {
            Some(plain) => plain.rows.end,
            None if request.share.is_some() => decoded_length(opened, request)?,
            None => u64::MAX,
        };
        let section = request.share.map_or(self.offset()..end, |share| share(self.offset()..end));
        let start = match request.start {
            SectionStart::At(position) => Some(position),
            SectionStart::Guess if plain.is_some() => None,
            _ => Some(scan(&mut self, opened, layout, section.start)?),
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
            Format::Jsonl => Splitter::Json(JsonSplitter::new(layout, request)),
            _ => Splitter::Csv(CsvParser::new(layout, request)),
        };
        let decoder = Box::new(TextDecoder { plain, dialect, splitter, piece });
        Ok(Reading { start, chunker, decoder })
    }
}

/// How much of a chunk is split and labelled at once, if that is less than all of it; and how
/// many bytes are read and written at once.
fn sizes(layout: &Layout, request: &ReadRequest<'_>) -> (Option<PieceSize>, usize) {
    const BYTES_PER_CELL: usize = 16;
    const SHORTEST_ROW: usize = 2;
    let usual =
        request.chunk_bytes.unwrap_or(if request.is_slow { SLOW_CHUNK_BYTES } else { CHUNK_BYTES });
    let output = request.output;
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

/// `None` unless there is more to read, and it can be read by position.
fn plain_file(stream: &TextStream, opened: &Opened, dialect: Dialect) -> Option<PlainFile> {
    if opened.path.is_none() || stream.remaining().is_some() || stream.is_line_buffered {
        return None;
    }
    let mark_length = stream.stored_start?;
    let rows = stream.offset()..opened.version?.length.checked_sub(mark_length)?;
    let (name, file) = (opened.name.clone(), Arc::clone(&opened.file));
    Some(PlainFile { name, file, mark_length, rows, dialect, look_back: FIRST_LOOK_BACK.into() })
}

/// Reads up to the last record end at or before `stop`, counting lines.
fn scan(
    stream: &mut TextStream,
    opened: &Opened,
    layout: &Layout,
    stop: u64,
) -> Result<RowPosition> {
    let (mut lines, mut chunk) = (layout.lines_before, Buffer::default());
    while stream.offset() < stop {
        let read = stream.next_chunk(layout.dialect(), 1 << 18, stop, &mut chunk);
        read.map_err(|error| opened.locate(error, Line { index: lines, is_row: false }))?;
        if chunk.is_empty() {
            break;
        }
        lines += count_lines(chunk.bytes());
    }
    Ok(RowPosition { offset: stream.offset(), lines })
}

/// Another stream of the same file, at `offset` or else at its end.
fn reopen_at(runtime: &Runtime, opened: &Opened, offset: u64) -> Result<TextStream> {
    let mut stream = TextStream::open(runtime, &Opened::new(opened.path.as_deref())?, false)?;
    stream.skip_to(offset).map(|()| stream)
}

/// Reads a compressed input once more, since nothing else tells its length.
fn decoded_length(opened: &Opened, request: &ReadRequest<'_>) -> Result<u64> {
    if let Some(length) = lock(&request.handover).length {
        return Ok(length);
    }
    let length = reopen_at(request.runtime, opened, u64::MAX)?.offset();
    Ok(*lock(&request.handover).length.insert(length))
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
        let Some(least) = record_ends(text, dialect).nth(self.records - 1) else {
            return text.len();
        };
        past_line_feed(text, least.max(last_record_end(window, dialect).unwrap_or(0)))
    }
}

impl Decoder for TextDecoder {
    fn load(&self, chunk: &mut Chunk) -> Result<(), LineError> {
        chunk.found = match &self.plain {
            Some(plain) => plain.read_chunk(chunk.start, &chunk.nominal, &mut chunk.rows.text)?,
            None => Some(chunk.nominal.clone()),
        };
        chunk.unsplit = 0..chunk.rows.text.len();
        if self.piece.is_some() {
            std::mem::swap(&mut chunk.rows.text, &mut chunk.text);
        }
        Ok(())
    }

    fn next_rows(&self, chunk: &mut Chunk) -> Result<Option<u64>, LineError> {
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
            plain.note_wrong_guess();
        }
    }
}
