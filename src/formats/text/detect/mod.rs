//! Works out an input's layout from its first records: syntax, header and board column.

mod header;
mod layout;
mod quoting;
mod sample;
mod syntax;

use super::csv::suspicions::{DetectedQuoting, JOIN_TEXT, TEXT_AFTER_QUOTE};
use super::records::{RECORD_LIMIT, count_lines, last_record_end, lines, record_too_long};
use super::{Dialect, Source, Syntax};
use crate::formats::board_column::Undetected;
use crate::formats::layout::SampleRow;
use crate::formats::reading::DetectContext;
use crate::formats::rows::CellKind;
use crate::formats::{Access, LineError, Quoting, ReadOptions, SAMPLE_ROWS};
use crate::platform::buffer::Buffer;
use crate::platform::text::excerpt;
use crate::puzzles::interface::Likeness;
use crate::runtime::{Error, ErrorKind, Message, Result};
pub(crate) use layout::TextLayout;
use quoting::Fit;
use sample::Head;

/// The bytes and records that detection looks at. It goes on to the next only if it finds no board.
const HEADS: [(usize, usize); 3] =
    [(1 << 16, SAMPLE_ROWS), (1 << 20, 5_000), (2 * RECORD_LIMIT + 4, 50_000)];

/// Finds the layout of a text input, and leaves `source` at the first row.
pub(crate) fn detect(
    source: &mut Source,
    detect_context: &DetectContext<'_>,
) -> Result<TextLayout> {
    let options = detect_context.options;
    let mut skipped = 0;
    let found = skip_lines(source, options.skip_lines.unwrap_or(0), &mut skipped).and_then(|()| {
        let detector = Detector { name: source.name.clone(), options, detect_context };
        if source.is_line_buffered() {
            detector.as_lines_arrive(source)
        } else {
            detector.in_heads(source)
        }
    });
    let mut layout = found.map_err(|error| error.locate(&source.name, skipped))?;
    layout.table.lines_before += skipped;
    if skipped > 0 {
        layout
            .table
            .notes
            .insert(0, Message::new(format!("skipped the first {skipped} line(s), as asked")));
    }
    source.consume(layout.rows_start);
    layout.table.access = Access {
        is_sequential: !source.is_seekable(),
        is_line_buffered: source.is_line_buffered(),
        bytes_in_memory: source.remaining(),
    };
    Ok(layout)
}

fn skip_lines(source: &mut Source, count: u64, skipped: &mut u64) -> Result<(), LineError> {
    let mut line = Buffer::default();
    while *skipped < count {
        source.next_line(&mut line)?;
        if line.is_empty() {
            break;
        }
        *skipped += 1;
    }
    Ok(())
}

struct Detector<'a> {
    name: String,
    options: &'a ReadOptions,
    detect_context: &'a DetectContext<'a>,
}

impl Detector<'_> {
    fn in_heads(&self, source: &mut Source) -> Result<TextLayout, LineError> {
        let mut heads = HEADS.into_iter();
        loop {
            let (size, max_records) = heads.next().unwrap_or_default();
            let bytes = source.peek(size)?;
            let (bytes, is_whole) = (&bytes[..size.min(bytes.len())], bytes.len() < size);
            let mut found = self.examine(bytes, is_whole, max_records);
            let lacks_boards = match &found {
                Ok(layout) => !layout.table.has_boards,
                Err(undetected) => matches!(undetected, Undetected::NoBoards(_)),
            };
            let has_more = !is_whole || count_lines(bytes) >= max_records as u64;
            if lacks_boards && has_more && heads.len() > 0 {
                continue;
            }
            if lacks_boards {
                let dialect = found.as_ref().map_or(self.usual_dialect(), |layout| layout.dialect);
                check_last_record(bytes, dialect, is_whole)?;
                if let Some(advice) = self.other_delimiter(bytes, is_whole, dialect) {
                    match &mut found {
                        Ok(layout) => layout.table.notes.push(advice),
                        Err(_) => {
                            return Err(Error::from_message(ErrorKind::Input, advice)
                                .at(&self.name)
                                .into());
                        }
                    }
                }
            }
            return self.conclude(bytes, found);
        }
    }

    /// For a head without boards: a rarer delimiter under which it has some, if there is one.
    fn other_delimiter(&self, bytes: &[u8], is_whole: bool, dialect: Dialect) -> Option<Message> {
        let is_whole = is_whole && bytes.len() <= HEADS[0].0;
        let bytes = &bytes[..bytes.len().min(HEADS[0].0)];
        if dialect.syntax == Syntax::Json || syntax::is_json_lines(bytes) {
            return None;
        }
        let (quoting, likeness) = (dialect.quoting, self.detect_context.likeness);
        let head = Head { bytes, is_whole, max_records: SAMPLE_ROWS, quoting, likeness };
        let reads_boards = |&&delimiter: &&u8| {
            let Ok(TextLayout { table, .. }) =
                layout::read(&head, self.detect_context, Some(delimiter))
            else {
                return false;
            };
            let is_good = |row: &&SampleRow| {
                row.width() == table.columns.width
                    && row.likeness_of(table.board.index) == Likeness::Strong
            };
            2 * table.sample.iter().filter(is_good).count() > table.sample.len()
        };
        let mut present =
            b",;\t|:~^#!*/\x01\x1F ".iter().filter(|delimiter| bytes.contains(delimiter));
        let delimiter = excerpt(&[*present.find(reads_boards)?]);
        let cause =
            format!("no column holds boards, but one would with \"{delimiter}\" between the cells");
        Some(Message::new(cause).with_cure("pass that as {delimiter}"))
    }

    /// Waits for no more than the first row.
    fn as_lines_arrive(&self, source: &mut Source) -> Result<TextLayout, LineError> {
        let dialect = self.usual_dialect();
        let mut arrived = 0;
        loop {
            let bytes = source.peek(arrived + 1)?;
            let has_ended = bytes.len() == arrived;
            arrived = bytes.len();
            let whole =
                if has_ended { arrived } else { last_record_end(bytes, dialect).unwrap_or(0) };
            let found = self.examine(&bytes[..whole], true, HEADS[0].1);
            let is_settled = match &found {
                Ok(layout) => !layout.table.sample.is_empty(),
                Err(_) => count_lines(&bytes[..whole]) > 1,
            };
            if is_settled || has_ended || arrived > HEADS[1].0 {
                return self.conclude(bytes, found);
            }
        }
    }

    /// What to assume until more is known.
    fn usual_dialect(&self) -> Dialect {
        let quoting = if self.options.quoting == Quoting::Detect {
            Quoting::Csv
        } else {
            self.options.quoting
        };
        Dialect { syntax: Syntax::Delimited(b','), quoting }
    }

    /// Reads the layout under the given quoting, or else under the first that fits.
    fn examine(
        &self,
        bytes: &[u8],
        is_whole: bool,
        max_records: usize,
    ) -> Result<TextLayout, Undetected> {
        let read = |quoting| {
            self.read(Head {
                bytes,
                is_whole,
                max_records,
                quoting,
                likeness: self.detect_context.likeness,
            })
        };
        if self.options.quoting != Quoting::Detect {
            return read(self.options.quoting);
        }
        let fits = |layout: &TextLayout, quoting| quoting::fit(bytes, is_whole, layout, quoting);
        // Without quotes, all the candidates read alike.
        let has_quotes = bytes.contains(&b'"') && !syntax::is_json_lines(bytes);
        let candidates = if has_quotes { &quoting::CANDIDATES[..] } else { &[] };
        let mut layouts = candidates.iter().copied().flat_map(read);
        let fitting = layouts.find(|layout| fits(layout, layout.dialect.quoting) == Fit::Well);
        let mut layout = fitting.map_or_else(|| read(Quoting::Csv), Ok)?;
        layout.detected_quoting = Some(DetectedQuoting {
            chosen: layout.dialect.quoting,
            allows_backslash: fits(&layout, Quoting::Backslash) != Fit::Not,
            allows_none: fits(&layout, Quoting::None) != Fit::Not,
        });
        Ok(layout)
    }

    fn read(&self, head: Head<'_>) -> Result<TextLayout, Undetected> {
        let bytes = head.bytes;
        let mut first_lines = lines(bytes);
        let declared = first_lines.next().and_then(|(_, line)| syntax::declared_delimiter(line));
        let start =
            declared.map_or(0, |_| first_lines.next().map_or(bytes.len(), |(start, _)| start));
        let head = Head { bytes: &bytes[start..], ..head };
        let mut layout =
            layout::read(&head, self.detect_context, self.options.delimiter.or(declared))?;
        layout.rows_start += start;
        layout.table.lines_before = count_lines(&bytes[..layout.rows_start]);
        if let Some(delimiter) = declared {
            layout
                .table
                .notes
                .push(Message::new(format!("skipped the line sep={}", excerpt(&[delimiter]))));
        }
        Ok(layout)
    }

    fn conclude(
        &self,
        bytes: &[u8],
        found: Result<TextLayout, Undetected>,
    ) -> Result<TextLayout, LineError> {
        let mut layout = found.map_err(|undetected| Error::from(undetected).at(&self.name))?;
        let (dialect, columns) = (layout.dialect, &mut layout.table.columns);
        // A quote in a title must not run on into the rows.
        quoting::split(&bytes[..layout.rows_start], dialect, 1)?;
        let header = quoting::split(
            layout.header_record.as_deref().unwrap_or_default(),
            dialect,
            columns.width,
        )?;
        if let (Some(_), Some(detected)) = (header.text_after_quote, layout.detected_quoting) {
            let error = Error::input(TEXT_AFTER_QUOTE).with_cure(detected.cure(JOIN_TEXT, &header));
            return Err(LineError::new(layout.table.lines_before.saturating_sub(1), error));
        }
        if header.len() == 1 && header.span(0, columns.width - 1).kind != CellKind::Missing {
            let had_quotes =
                (0..columns.width).map(|column| header.span(0, column).kind == CellKind::String);
            columns.header_quotes =
                header.delimiter.map(|delimiter| (delimiter, had_quotes.collect()));
        }
        Ok(layout)
    }
}

/// A first row that never ends must not pass for a file without boards.
fn check_last_record(bytes: &[u8], dialect: Dialect, is_whole: bool) -> Result<(), LineError> {
    let start = last_record_end(bytes, dialect).unwrap_or(0);
    let checked = match &bytes[start..] {
        last if last.len() > RECORD_LIMIT => Err(record_too_long()),
        last if is_whole => quoting::split(last, dialect, 1).map(drop),
        _ => Ok(()),
    };
    checked.map_err(|error| error.after(count_lines(&bytes[..start])))
}
