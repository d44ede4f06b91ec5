//! Works out an input's layout from its first records: syntax, header, board column and puzzle.

mod column;
mod header;
mod layout;
mod sample;
mod syntax;

use anyhow::Result;

use super::chunker::{Chunker, RECORD_LIMIT, count_lines};
use super::{InputError, Rows, Source, Syntax, delimited, jsonl};
use crate::platform::kernel::Kernel;
use crate::platform::text::excerpt;
use crate::puzzle::Puzzle;
pub use column::Column;
use column::NoBoards;
pub use layout::Layout;
use sample::Head;

/// What the user has said about the input.
#[derive(Default)]
pub struct Overrides {
    pub column: Option<Column>,
    pub delimiter: Option<u8>,
    pub no_header: bool,
    pub skip_lines: Option<u64>,
}

/// Finds the layout, and leaves `source` at the first row.
pub fn detect(
    source: &mut Source,
    overrides: &Overrides,
    puzzles: &[&dyn Puzzle],
) -> Result<Layout> {
    let mut lines = 0;
    let layout = skip_lines(source, overrides.skip_lines.unwrap_or(0), &mut lines)
        .and_then(|()| examine(source, overrides, puzzles, lines));
    layout.map_err(|error| match error.is::<InputError>() {
        true => InputError::locate(error, &source.name, lines),
        false => error.context(source.name.clone()),
    })
}

fn skip_lines(source: &mut Source, count: u64, skipped: &mut u64) -> Result<()> {
    let (mut chunker, mut chunk) = (Chunker::of_lines(source), Vec::new());
    while *skipped < count {
        chunker.next(&mut chunk)?;
        if chunk.is_empty() {
            break;
        }
        let rest = jsonl::lines(&chunk)
            .nth((count - *skipped).min(u32::MAX.into()) as usize)
            .map_or(chunk.len(), |(start, _)| start);
        *skipped += count_lines(&chunk[..rest]);
        chunker.source.unread(&chunk[rest..]);
    }
    Ok(())
}

/// Reads a longer head only if the first has no boards.
fn examine(
    source: &mut Source,
    overrides: &Overrides,
    puzzles: &[&dyn Puzzle],
    lines_skipped: u64,
) -> Result<Layout> {
    let mut bytes = Vec::new();
    let mut sizes =
        [(1 << 16, 200), (1 << 20, 5_000), (2 * RECORD_LIMIT + 4, 50_000)].into_iter().peekable();
    loop {
        let (size, most_records) = sizes.next().unwrap_or_default();
        source.fill(&mut bytes, size)?;
        let mut lines = jsonl::lines(&bytes);
        let declared = lines.next().and_then(|(_, line)| syntax::declared_delimiter(line));
        let start = declared.map_or(0, |_| lines.next().map_or(bytes.len(), |(start, _)| start));
        let head =
            Head { bytes: &bytes[start..], is_whole: bytes.len() < size, most_records, puzzles };
        let found = layout::read(&head, overrides, overrides.delimiter.or(declared));

        let lacks_boards = found
            .as_ref()
            .map_or_else(anyhow::Error::is::<NoBoards>, |(layout, _)| layout.puzzle.is_none());
        let has_more = !head.is_whole || count_lines(&bytes) >= most_records as u64;
        if lacks_boards && has_more && sizes.peek().is_some() {
            continue;
        }
        // A header or a first row that never ends must not pass for a file without boards.
        let syntax = found.as_ref().map_or(Syntax::Delimited(b','), |(layout, _)| layout.syntax);
        let checked = if lacks_boards {
            bytes.len()
        } else {
            start + found.as_ref().map_or(0, |&(_, rows_start)| rows_start)
        };
        check_records(&bytes[..checked], syntax, head.is_whole || !lacks_boards)?;

        let (mut layout, rows_start) = found?;
        layout.lines_before = lines_skipped + count_lines(&bytes[..start + rows_start]);
        if lines_skipped > 0 {
            layout.notes.insert(
                0,
                format!("skipped the first {lines_skipped} line(s), as --skip-lines asks"),
            );
        }
        layout.notes.extend(
            declared.map(|delimiter| format!("skipped the line sep={}", excerpt(&[delimiter]))),
        );
        source.unread(&bytes[start + rows_start..]);
        return Ok(layout);
    }
}

/// Fails if the first record is too long, or if `bytes` are whole and a quote is unclosed.
fn check_records(bytes: &[u8], syntax: Syntax, is_whole: bool) -> Result<()> {
    let mut source = Source::new(String::new(), std::io::Cursor::new([b"\n", bytes].concat()))?;
    let (mut chunker, mut rows) =
        (Chunker { source: &mut source, syntax, size: 1 << 16, stop: u64::MAX }, Rows::default());
    let mut lines = 0;
    let shift = |error: InputError, lines: u64| {
        InputError::new((lines + error.line).saturating_sub(1), error.cause)
    };
    loop {
        chunker.next(&mut rows.bytes).map_err(|error| shift(error, lines))?;
        if rows.bytes.is_empty() {
            return Ok(());
        }
        let chunk_lines = count_lines(&rows.bytes);
        if let Some(delimiter) = syntax.delimiter().filter(|_| is_whole) {
            delimited::split(&mut rows, 1, delimiter, delimiter, Kernel::default())
                .map_err(|error| shift(error, lines))?;
        }
        lines += chunk_lines;
    }
}
