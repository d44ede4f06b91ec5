//! Works out an input's layout from its first records: syntax, quoting, header and board column.

pub mod board_column;
mod head;
mod table;

use super::csv::{find_quoted_cell, try_quotes};
use super::layout::DetectedQuoting;
use super::records::{RECORD_LIMIT, count_lines, last_record_end, record_too_long};
use super::{
    Access, CellKind, DetectContext, Dialect, Format, Layout, LineError, LineResult, Quoting,
    SAMPLE_ROWS, SampleRow, TextStream,
};
use crate::platform::text::excerpt;
use crate::puzzles::Likeness;
use crate::runtime::{Error, ErrorKind, Message, Result};
use board_column::{Detected, Undetected, lacks_boards};
use head::{Head, is_json_lines};

/// The bytes and records that detection looks at. It goes on to the next only if it finds no board.
const HEADS: [(usize, usize); 3] =
    [(1 << 16, SAMPLE_ROWS), (1 << 20, 5_000), (2 * RECORD_LIMIT + 4, 50_000)];

/// Finds the layout of a text input, and leaves `stream` at the first row.
pub(crate) fn detect(stream: &mut TextStream, context: &DetectContext<'_>) -> Result<Layout> {
    let skipped = stream.skip_lines(context.options.skip_lines.unwrap_or(0))?;
    let name = stream.name.clone();
    let locate = |error: LineError| error.locate(&name, skipped);
    let find = if stream.is_line_buffered { as_lines_arrive } else { in_heads };
    let detected = find(stream, context).map_err(locate)?;
    let mut layout = detected.map_err(|undetected| Error::from(undetected).at(&name))?;
    let above_rows = stream.peek(layout.rows_start).map_err(locate)?;
    read_header_quotes(&above_rows[..layout.rows_start], &mut layout).map_err(locate)?;
    if skipped > 0 {
        let note = format!("skipped the first {skipped} line(s), as asked");
        layout.notes.insert(0, Message::new(note));
        layout.lines_before += skipped;
    }
    stream.consume(layout.rows_start);
    layout.access = Access {
        is_sequential: stream.stored_start.is_none(),
        is_line_buffered: stream.is_line_buffered,
        bytes_in_memory: stream.remaining(),
    };
    Ok(layout)
}

/// What to assume until more is known.
fn usual_dialect(context: &DetectContext<'_>) -> Dialect {
    let given = context.options.quoting;
    let quoting = if given == Quoting::Detect { Quoting::Csv } else { given };
    Dialect { delimiter: b',', quoting }
}

fn in_heads(stream: &mut TextStream, context: &DetectContext<'_>) -> LineResult<Detected> {
    let (usual, mut heads) = (usual_dialect(context), HEADS.into_iter());
    loop {
        let (size, max_records) = heads.next().expect("the last head is never passed over");
        let bytes = stream.peek(size)?;
        let (bytes, is_whole) = (&bytes[..size.min(bytes.len())], bytes.len() < size);
        let head = Head { bytes, is_whole, max_records, quoting: usual.quoting, context };
        let mut detected = examine(head);
        if !lacks_boards(&detected) {
            return Ok(detected);
        } else if heads.len() > 0 && (!is_whole || count_lines(bytes) >= max_records as u64) {
            continue;
        }
        let dialect = detected.as_ref().map_or(usual, Layout::dialect);
        // A first row that never ends must not pass for a file without boards.
        let (before, last) = bytes.split_at(last_record_end(bytes, dialect).unwrap_or(0));
        if last.len() > RECORD_LIMIT {
            return Err(record_too_long().after(count_lines(before)));
        } else if is_whole {
            try_quotes(last, dialect, 1).map_err(|error| error.after(count_lines(before)))?;
        }
        if !matches!(detected, Ok(Layout { format: Format::Jsonl, .. }))
            && let Some(advice) = other_delimiter(Head { quoting: dialect.quoting, ..head })
        {
            match &mut detected {
                Ok(layout) => layout.notes.push(advice),
                Err(why) => *why = Undetected::Other(Error::from_message(ErrorKind::Input, advice)),
            }
        }
        return Ok(detected);
    }
}

/// For a head without boards: a rarer delimiter under which it has some, if there is one.
fn other_delimiter(head: Head<'_>) -> Option<Message> {
    let (size, max_records) = HEADS[0];
    let is_whole = head.is_whole && head.bytes.len() <= size;
    let bytes = &head.bytes[..head.bytes.len().min(size)];
    if is_json_lines(bytes) {
        return None;
    }
    let head = Head { bytes, is_whole, max_records, ..head };
    let has_mostly_boards = |Layout { columns, board, sample, .. }: Layout| {
        let is_good = |row: &&SampleRow| {
            row.width() == columns.width && row.likeness_of(board.index) == Likeness::Strong
        };
        2 * sample.iter().filter(is_good).count() > sample.len()
    };
    let mut present = b",;\t|:~^#!*/\x01\x1F ".iter().copied().filter(|byte| bytes.contains(byte));
    let found =
        present.find(|&byte| table::read_delimited(head, Some(byte)).is_ok_and(has_mostly_boards));
    let delimiter = excerpt(&[found?]);
    let cause =
        format!("no column holds boards, but one would with \"{delimiter}\" between the cells");
    Some(Message::new(cause).with_cure("pass that as {delimiter}"))
}

/// Waits for no more than the first row.
fn as_lines_arrive(stream: &mut TextStream, context: &DetectContext<'_>) -> LineResult<Detected> {
    let (dialect, mut arrived) = (usual_dialect(context), 0);
    loop {
        let bytes = stream.peek(arrived + 1)?;
        let has_ended = bytes.len() == arrived;
        arrived = bytes.len();
        let whole = if has_ended { arrived } else { last_record_end(bytes, dialect).unwrap_or(0) };
        let (bytes, quoting) = (&bytes[..whole], dialect.quoting);
        let detected =
            examine(Head { bytes, is_whole: true, max_records: SAMPLE_ROWS, quoting, context });
        let is_settled = match &detected {
            Ok(layout) => !layout.sample.is_empty(),
            Err(_) => count_lines(bytes) > 1,
        };
        if is_settled || has_ended || arrived > HEADS[1].0 {
            return Ok(detected);
        }
    }
}

/// Reads the layout under the given quoting, or else under the first that fits.
fn examine(head: Head<'_>) -> Detected {
    if head.context.options.quoting != Quoting::Detect {
        return table::read(head);
    }
    let fitting = |quoting| {
        let layout = table::read(Head { quoting, ..head }).ok()?;
        (fit(head, &layout, quoting) == Fit::Well).then_some(layout)
    };
    // Without quotes, all the candidates read alike.
    let has_quotes = head.bytes.contains(&b'"') && !is_json_lines(head.bytes);
    let candidates = [Quoting::Csv, Quoting::Backslash, Quoting::None];
    let found = if has_quotes { candidates.into_iter().find_map(fitting) } else { None };
    let mut layout = found.map_or_else(|| table::read(head), Ok)?;
    layout.detected_quoting = layout.quoting.map(|chosen| DetectedQuoting {
        chosen,
        allows_backslash: fit(head, &layout, Quoting::Backslash) != Fit::Not,
        allows_none: fit(head, &layout, Quoting::None) != Fit::Not,
    });
    Ok(layout)
}

/// How a quoting reads the first records.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Not,
    /// Only if the user says so, since it would make text of the quotes around a good cell.
    Barely,
    Well,
}

/// How the header and the whole records of `head` are read under `layout` with `quoting`.
fn fit(head: Head<'_>, layout: &Layout, quoting: Quoting) -> Fit {
    // Padding every short row to a very wide header would take gigabytes.
    const MAX_CELLS: usize = 1 << 22;
    let (dialect, width) = (Dialect { quoting, ..layout.dialect() }, layout.columns.width);
    let rows = &head.bytes[layout.rows_start..];
    let most = rows.len().min(2 * MAX_CELLS / width);
    let is_whole = head.is_whole && most == rows.len();
    let end = if is_whole { most } else { last_record_end(&rows[..most], dialect).unwrap_or(0) };
    let fit_of = |records: &[u8]| {
        // A last line that was cut off is invalid under any quoting.
        let Ok(rows) = try_quotes(&[records, b"\n"].concat(), dialect, width) else {
            return Fit::Not;
        };
        if quoting != Quoting::None {
            return if rows.text_after_quote.is_none() { Fit::Well } else { Fit::Not };
        }
        // Any text can be read so. But if quotes did enclose cells, rows now have the wrong length.
        let is_broken = |row| {
            (rows.is_short(row) && rows.record(row).contains(&b'"'))
                || rows.text(row, layout.board.index).starts_with(b"\"")
        };
        if !layout.has_boards || !rows.malformed.is_empty() || (0..rows.len()).any(is_broken) {
            return Fit::Not;
        }
        if find_quoted_cell(&rows).is_some() { Fit::Barely } else { Fit::Well }
    };
    fit_of(layout.header_record.as_deref().unwrap_or_default()).min(fit_of(&rows[..end]))
}

/// Checks the quotes of the lines above the rows, and notes which names of the header have any.
fn read_header_quotes(above_rows: &[u8], layout: &mut Layout) -> LineResult {
    let (dialect, width) = (layout.dialect(), layout.columns.width);
    // A quote in a title must not run on into the rows.
    try_quotes(above_rows, dialect, 1)?;
    let header = try_quotes(layout.header_record.as_deref().unwrap_or_default(), dialect, width)?;
    if let (Some(_), Some(detected)) = (header.text_after_quote, layout.detected_quoting) {
        let line = layout.lines_before.saturating_sub(1);
        return Err(LineError::new(line, detected.text_after_quote(&header)));
    }
    if header.len() == 1 && !header.is_short(0) {
        let had_quotes = (0..width).map(|column| header.span(0, column).kind == CellKind::String);
        layout.columns.header_quotes = Some((dialect.delimiter, had_quotes.collect()));
    }
    Ok(())
}
