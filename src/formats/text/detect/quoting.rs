//! Finds the quoting under which the first records are well formed.

use super::TextLayout;
use crate::formats::rows::CellKind;
use crate::formats::text::csv::CsvSplitter;
use crate::formats::text::csv::suspicions::find_quoted_cell;
use crate::formats::text::records::last_record_end;
use crate::formats::text::{Dialect, Syntax};
use crate::formats::{LineError, Quoting, Rows};
use crate::platform::kernel::Kernel;

/// In the order in which they are tried.
pub const CANDIDATES: [Quoting; 3] = [Quoting::Csv, Quoting::Backslash, Quoting::None];

/// Splits a few records, to see what their quotes do.
pub fn split(records: &[u8], dialect: Dialect, width: usize) -> Result<Rows, LineError> {
    let mut rows = Rows::default();
    if let Some(delimiter) = dialect.syntax.delimiter().filter(|_| records.contains(&b'"')) {
        let (kernel, quoting) = (Kernel::default(), dialect.quoting);
        rows.text.extend(records);
        CsvSplitter {
            kernel,
            width,
            delimiter,
            quoting,
            output_delimiter: delimiter,
            header: None,
        }
        .split(&mut rows)?;
    }
    Ok(rows)
}

/// How a quoting reads the first records.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Not,
    /// Only if the user says so, since it would make text of the quotes around a good cell.
    Barely,
    Well,
}

/// How the header and the whole records of `head` are read under `layout` with `quoting`.
pub fn fit(head: &[u8], is_whole: bool, layout: &TextLayout, quoting: Quoting) -> Fit {
    // Padding every short row to a very wide header would take gigabytes.
    const MAX_CELLS: usize = 1 << 22;
    let (dialect, width) = (Dialect { quoting, ..layout.dialect }, layout.table.columns.width);
    let rows = &head[layout.rows_start..];
    let most = rows.len().min(2 * MAX_CELLS / width);
    let end = if is_whole && most == rows.len() {
        most
    } else {
        last_record_end(&rows[..most], dialect).unwrap_or(0)
    };
    let fit_of = |records: &[u8]| {
        // A last line that was cut off is invalid under any quoting.
        let Ok(rows) = split(&[records, b"\n"].concat(), dialect, width) else { return Fit::Not };
        if quoting != Quoting::None {
            return if rows.text_after_quote.is_none() { Fit::Well } else { Fit::Not };
        }
        // Any text can be read so. But if quotes did enclose cells, rows now have the wrong length.
        let is_broken = |row| {
            let is_short = rows.span(row, width - 1).kind == CellKind::Missing;
            (is_short && rows.record(row).contains(&b'"'))
                || rows.text(row, layout.table.board.index).starts_with(b"\"")
        };
        if !layout.table.has_boards || !rows.malformed.is_empty() || (0..rows.len()).any(is_broken)
        {
            Fit::Not
        } else if find_quoted_cell(&rows).is_some() {
            Fit::Barely
        } else {
            Fit::Well
        }
    };
    if dialect.syntax == Syntax::Json {
        return Fit::Well;
    }
    fit_of(layout.header_record.as_deref().unwrap_or_default()).min(fit_of(&rows[..end]))
}
