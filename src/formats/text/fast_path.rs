//! Writes the usual row of `solve`: the record as it came or its plain cells, a count and a word.
//!
//! Each part of a row is copied in whole vectors, and the next part overwrites the excess. Without
//! this, solving a CSV file of small boards takes a fifth longer.

use std::ops::Range;

use crate::formats::{CellKind, CellSpan, Record, RecordForm, Rows};
use crate::ops::NULL;
use crate::platform::buffer::{Buffer, copy_short};

/// Records up to this long are copied without looking at their length.
const SHORT_RECORD: usize = 48;
/// The pieces of CSV and TSV fit in this, and copying less makes the whole run 5% quicker.
const SHORT_PIECE: usize = 16;
/// Rows are written in blocks, so that the spare room that they need stays small.
const BLOCK_ROWS: usize = 256;

/// Ready-made text that is copied as one whole vector.
#[derive(Clone)]
pub struct Piece {
    bytes: [u8; Buffer::VECTOR],
    length: usize,
}

impl Piece {
    /// `None` if the parts are too long.
    pub fn new(parts: &[&[u8]]) -> Option<Self> {
        let (mut bytes, mut length) = ([0; Buffer::VECTOR], 0);
        for part in parts {
            bytes.get_mut(length..length + part.len())?.copy_from_slice(part);
            length += part.len();
        }
        Some(Self { bytes, length })
    }

    #[inline(always)]
    pub fn append_to(&self, out: &mut Buffer) {
        out.extend_short(&self.bytes, self.length);
    }

    /// Returns its end in `room`. It must be no longer than `PIECE`.
    #[inline(always)]
    fn copy_to<const PIECE: usize>(&self, room: &mut [u8], start: usize) -> usize {
        room[start..start + PIECE].copy_from_slice(&self.bytes[..PIECE]);
        start + self.length
    }
}

pub struct FastPath<'a> {
    pub rows: &'a Rows,
    /// The form of the records that it takes.
    pub form: RecordForm,
    /// What comes before each of a row's plain cells.
    pub cell_prefixes: &'a [Piece],
    pub is_json: bool,
    pub counts: &'a [i64],
    /// The text of null, then of each count from 0 on.
    pub count_pieces: &'a [Piece],
    pub codes: &'a [u8],
    /// For each code, its word with the end of the row.
    pub endings: Vec<Piece>,
}

impl FastPath<'_> {
    /// Appends some rows from `first` on, as far as they are of the usual kind. Returns how many.
    pub fn append(&self, first: usize, out: &mut Buffer) -> usize {
        let block = first..self.rows.len().min(first + BLOCK_ROWS);
        let is_short = |piece: &Piece| piece.length <= SHORT_PIECE;
        match self.rows.records[first].form {
            form if form != self.form => 0,
            RecordForm::PlainCells => self.append_cells(block, out),
            RecordForm::Delimited if self.endings.iter().all(is_short) => {
                self.append_records::<SHORT_PIECE>(block, out)
            }
            _ => self.append_records::<{ Buffer::VECTOR }>(block, out),
        }
    }

    #[inline(never)]
    fn append_records<const PIECE: usize>(&self, block: Range<usize>, out: &mut Buffer) -> usize {
        let (bytes, records) = (self.rows.text.bytes(), &self.rows.records[block.clone()]);
        let (form, closing_brace) = (self.form, usize::from(self.is_json));
        let text_bytes = (records[records.len() - 1].text.end - records[0].text.start) as usize;
        let carry = |record: &Record, room: &mut [u8], end: usize| {
            if record.form != form {
                return None;
            }
            let start = record.text.start as usize;
            let length = record.text.end as usize - start - closing_brace;
            room[end..end + SHORT_RECORD].copy_from_slice(&bytes[start..start + SHORT_RECORD]);
            if length > SHORT_RECORD {
                room[end..end + length].copy_from_slice(&bytes[start..start + length]);
            }
            Some(end + length)
        };
        self.append_with::<_, PIECE>(block, records, text_bytes, out, carry)
    }

    #[inline(never)]
    fn append_cells(&self, block: Range<usize>, out: &mut Buffer) -> usize {
        let (bytes, width, is_json) = (self.rows.text.bytes(), self.rows.width, self.is_json);
        let cells = &self.rows.cells[block.start * width..block.end * width];
        // Each has its prefix, and at most two quotes or `null`.
        let longest =
            |cell: &CellSpan| (cell.text.end - cell.text.start) as usize + Buffer::VECTOR + 4;
        let text_bytes = cells.iter().map(longest).sum();
        let carry = |row: &[CellSpan], room: &mut [u8], mut end| {
            for (&CellSpan { text, kind }, prefix) in row.iter().zip(self.cell_prefixes) {
                end = prefix.copy_to::<{ Buffer::VECTOR }>(room, end);
                let (source, length) =
                    (&bytes[text.start as usize..], (text.end - text.start) as usize);
                if kind == CellKind::String && (is_json || length == 0) {
                    room[end] = b'"';
                    copy_short(source, length, &mut room[end + 1..]);
                    room[end + 1 + length] = b'"';
                    end += length + 2;
                } else if kind == CellKind::Null && is_json {
                    room[end..end + 4].copy_from_slice(b"null");
                    end += 4;
                } else {
                    copy_short(source, length, &mut room[end..]);
                    end += length;
                }
            }
            Some(end)
        };
        let rows = cells.chunks_exact(width);
        self.append_with::<_, { Buffer::VECTOR }>(block, rows, text_bytes, out, carry)
    }

    /// `carry` copies the input's part of a row to a place in the room, and returns its end unless
    /// the row is unusual. Those parts take at most `text_bytes` in all.
    #[inline(always)]
    fn append_with<T, const PIECE: usize>(
        &self,
        block: Range<usize>,
        rows: impl IntoIterator<Item = T>,
        text_bytes: usize,
        out: &mut Buffer,
        carry: impl Fn(T, &mut [u8], usize) -> Option<usize>,
    ) -> usize {
        let room = out.room(text_bytes + 2 * Buffer::VECTOR * block.len() + SHORT_RECORD);
        let (count_pieces, endings) = (self.count_pieces, &self.endings[..]);
        let values = self.counts[block.clone()].iter().zip(&self.codes[block]);
        let (mut end, mut appended) = (0, 0);
        for ((&count, &code), row) in values.zip(rows) {
            let Some(count) = count_pieces.get((count - NULL) as usize) else { break };
            let Some(ending) = endings.get(usize::from(code)) else { break };
            let Some(carried_end) = carry(row, room, end) else { break };
            // Saying that no piece is longer leaves one bounds check for both copies.
            let added = &mut room[carried_end..carried_end + 2 * PIECE];
            let count_end = count.copy_to::<PIECE>(added, 0).min(PIECE);
            end = carried_end + ending.copy_to::<PIECE>(added, count_end);
            appended += 1;
        }
        out.advance(end);
        appended
    }
}
