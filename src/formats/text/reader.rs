//! Opens a text input, and finds where a section of it starts.

use std::io::IsTerminal;
use std::ops::Range;
use std::sync::Arc;

use super::cells::delimiter_of;
use super::chunker::{ByPosition, Handover, InOrder, PlainFile};
use super::csv::suspicions::DetectedQuoting;
use super::csv::{CsvSplitter, Header};
use super::decoder::{Splitter, TextDecoder};
use super::detect::{TextLayout, detect};
use super::jsonl::JsonSplitter;
use super::keys::KeyFinder;
use super::{Dialect, Source, count_lines};
use crate::formats::reading::{
    Chunker, DetectContext, InputTable, KeySurvey, ReadRequest, Reader, Reading, RowPosition,
    SectionStart,
};
use crate::formats::{Format, Layout, Line, Opened};
use crate::platform::buffer::Buffer;
use crate::puzzles::interface::Likeness;
use crate::runtime::{Event, Message, Result, Runtime};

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

struct TextReader {
    /// It stands at the first row.
    source: Source,
    dialect: Dialect,
    header_record: Option<Vec<u8>>,
    may_spill: bool,
    detected_quoting: Option<DetectedQuoting>,
}

pub fn open(opened: Opened, detect_context: &DetectContext<'_>) -> Result<InputTable> {
    let DetectContext { runtime, options, .. } = *detect_context;
    let is_terminal = opened.version.is_none() && opened.file.is_terminal();
    if is_terminal {
        runtime.emit(Event::Note(&Message::new(Opened::terminal_note())));
    }
    let mut source = Source::open(runtime, &opened, options.line_buffered || is_terminal)?;
    if options.delimiter.is_none() && options.skip_lines.is_none() && !source.is_line_buffered() {
        let head = source.peek(HEAD_BYTES).map_err(|error| error.locate(&opened.name, 0))?;
        (detect_context.check_head)(&opened.name, head)?;
    }
    let TextLayout { table, dialect, header_record, may_spill, detected_quoting, .. } =
        detect(&mut source, detect_context)?;
    let reader =
        Box::new(TextReader { source, dialect, header_record, may_spill, detected_quoting });
    Ok(InputTable { opened, layout: table, reader })
}

/// Whether its first lines have a board among their cells, or cannot be read.
pub fn starts_with_boards(opened: &Opened, detect_context: &DetectContext<'_>) -> bool {
    let has_board = |head: &[u8]| {
        let mut cells = head.split(|byte| b",;|\t\"\r\n".contains(byte));
        cells.any(|cell| (detect_context.likeness)(cell) == Likeness::Strong)
    };
    Source::open(detect_context.runtime, opened, false)
        .is_ok_and(|mut source| source.peek(1 << 12).map_or(true, has_board))
}

impl Reader for TextReader {
    fn survey_keys(
        &mut self,
        runtime: &Runtime,
        opened: &Opened,
        layout: &Layout,
        finds_types: bool,
    ) -> Result<KeySurvey> {
        let finder = KeyFinder::new(layout, finds_types);
        let is_seen = self.source.remaining().is_some_and(|bytes| bytes < HEAD_BYTES);
        if is_seen || opened.path.is_none() || opened.version.is_none() {
            let length = layout.sample.last().map_or(0, |row| row.place.end).max(HEAD_BYTES);
            let head = self.source.peek(length).map_err(|error| error.locate(&opened.name, 0))?;
            return Ok(finder.in_head(&head[..length.min(head.len())]));
        }
        let mut source = Source::open(runtime, &Opened::new(opened.path.as_deref())?, false)?;
        source.skip_to(self.source.offset())?;
        finder.in_file(runtime, source, layout.lines_before)
    }

    fn start(
        mut self: Box<Self>,
        opened: &Opened,
        layout: &Layout,
        request: &ReadRequest<'_>,
    ) -> Result<Reading> {
        let (piece_bytes, piece_records, chunk_bytes) = sizes(layout, request);
        let is_worth_seeking = chunk_bytes >= request.chunk_bytes.unwrap_or(1 << 12);
        let plain = self.plain_file(opened).filter(|_| is_worth_seeking);
        let rows = plain.as_ref().map(|plain| plain.rows.clone());
        let decoder = Box::new(TextDecoder {
            plain,
            dialect: self.dialect,
            splitter: self.splitter(layout, request),
            piece_bytes: (piece_bytes < chunk_bytes).then_some(piece_bytes),
            piece_records,
            board_column: layout.board.index,
            may_spill: self.may_spill,
            detected_quoting: self.detected_quoting,
            puzzle: Arc::clone(&request.puzzle),
        });

        let share = |rows: Range<u64>| request.share.map_or(rows.clone(), |share| share(rows));
        let (start, chunker): (_, Box<dyn Chunker>) = if let Some(rows) = rows {
            let section = share(rows.clone());
            let start = match request.start {
                SectionStart::At(position) => Some(position),
                SectionStart::Guess => None,
                SectionStart::Scan => Some(self.scan(opened, layout, section.start)?),
            };
            (start, Box::new(ByPosition::new(section, start, chunk_bytes, rows.end)))
        } else {
            let end =
                if request.share.is_some() { decoded_length(opened, request)? } else { u64::MAX };
            let section = share(self.source.offset()..end);
            let start = match request.start {
                SectionStart::At(position) => {
                    let left_there = Handover::with(&request.handover, |handover| {
                        handover.source.take_if(|source| source.offset() == position.offset)
                    });
                    self.source = left_there.unwrap_or(self.source);
                    self.source.skip_to(position.offset).map(|()| position)?
                }
                SectionStart::Guess | SectionStart::Scan => {
                    self.scan(opened, layout, section.start)?
                }
            };
            let chunker = InOrder {
                source: Some(self.source),
                dialect: self.dialect,
                chunk_bytes,
                stop: if section.end == end { u64::MAX } else { section.end },
                handover: Arc::clone(&request.handover),
            };
            (Some(start), Box::new(chunker))
        };
        Ok(Reading { start, chunker, decoder })
    }
}

/// How much text and at least how many records are split and labelled at once,
/// and how much is read and written at once.
fn sizes(layout: &Layout, request: &ReadRequest<'_>) -> (usize, usize, usize) {
    const BYTES_PER_CELL: usize = 16;
    const SHORTEST_ROW: usize = 2;
    let usual =
        request.chunk_bytes.unwrap_or(if request.is_slow { SLOW_CHUNK_BYTES } else { CHUNK_BYTES });
    let output = request.output;
    let empty_row =
        BYTES_PER_CELL * layout.columns.width.max(output.carried_columns) + output.row_overhead;
    let piece = usual.min(SHORTEST_ROW * MAX_PADDED_BYTES / empty_row).max(1);
    // Each column of a row group has a cost for each piece, which wide rows should share.
    let records = if piece < usual { (piece / SHORTEST_ROW).clamp(1, 64) } else { 1 };
    (piece, records, if output.has_row_groups { PIECES_PER_ROW_GROUP * usual } else { piece })
}

impl TextReader {
    /// `None` unless there is more to read, and it can be read by position.
    fn plain_file(&self, opened: &Opened) -> Option<PlainFile> {
        let source = &self.source;
        if !source.is_seekable() || source.remaining().is_some() || source.is_line_buffered() {
            return None;
        }
        opened.path.as_ref()?;
        let rows = source.offset()..opened.version?.length.checked_sub(source.mark_length())?;
        let (name, file) = (opened.name.clone(), Arc::clone(&opened.file));
        Some(PlainFile::new(name, file, source.mark_length(), rows, self.dialect))
    }

    fn splitter(&self, layout: &Layout, request: &ReadRequest<'_>) -> Splitter {
        let names = || {
            layout
                .columns
                .names
                .iter()
                .flatten()
                .take(layout.stored_width())
                .cloned()
                .collect::<Vec<_>>()
        };
        let (board_column, output) = (layout.board.index, request.output.format);
        match self.dialect.syntax.delimiter() {
            Some(delimiter) => Splitter::Csv(CsvSplitter {
                kernel: request.runtime.kernel,
                width: layout.stored_width(),
                delimiter,
                quoting: self.dialect.quoting,
                output_delimiter: delimiter_of(output),
                header: self.header_record.clone().map(|record| Header {
                    record,
                    names: names(),
                    board_column,
                }),
            }),
            None => Splitter::Json(JsonSplitter {
                columns: names().into_iter().zip(0..).collect(),
                board_column,
                is_read: request.is_read.clone(),
                carries_late_keys: output == Format::Jsonl,
                defaults: layout.defaults.clone(),
                sampled_keys: layout.late_columns.start,
            }),
        }
    }

    /// Reads up to the last record end at or before `offset`, counting lines.
    fn scan(&mut self, opened: &Opened, layout: &Layout, offset: u64) -> Result<RowPosition> {
        let (mut lines, mut chunk) = (layout.lines_before, Buffer::default());
        while self.source.offset() < offset {
            self.source
                .next_chunk(self.dialect, 1 << 18, offset, &mut chunk)
                .map_err(|error| opened.locate(error, Line { index: lines, is_row: false }))?;
            if chunk.is_empty() {
                break;
            }
            lines += count_lines(chunk.bytes());
        }
        Ok(RowPosition { offset: self.source.offset(), lines })
    }
}

/// Reads a compressed input once more, since nothing else tells its length.
fn decoded_length(opened: &Opened, request: &ReadRequest<'_>) -> Result<u64> {
    if let Some(length) = Handover::with(&request.handover, |handover| handover.length) {
        return Ok(length);
    }
    let mut source = Source::open(request.runtime, &Opened::new(opened.path.as_deref())?, false)?;
    source.skip_to(u64::MAX)?;
    Handover::with(&request.handover, |handover| handover.length = Some(source.offset()));
    Ok(source.offset())
}
