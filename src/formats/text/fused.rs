//! The fast path for writing the usual row of `solve`: the record as it came or its plain cells, a
//! count and a word.

use std::ops::Range;

use super::pieces::Piece;
use crate::formats::rows::{CellKind, CellSpan, RecordForm, Rows};
use crate::ops::NULL;
use crate::platform::buffer::{Buffer, copy_short};

/// Records up to this long are copied without looking at their length.
const SHORT_RECORD: usize = 48;
/// The pieces of CSV and TSV fit in this: a delimiter, a category's word and a line feed.
const SHORT_PIECE: usize = 16;
/// Rows are written in blocks, so that the spare room that they need stays small.
const BLOCK_ROWS: usize = 256;

pub struct Fused<'a> {
    pub rows: &'a Rows,
    /// The form of the records that can be copied as they are.
    pub form: RecordForm,
    /// What comes before each of a row's plain cells.
    pub cell_prefixes: Vec<Piece>,
    pub is_json: bool,
    pub counts: &'a [i64],
    /// The text of null, then of each count from 0 on.
    pub count_pieces: &'a [Piece],
    pub codes: &'a [u8],
    /// For each code, its word with the end of the row.
    pub endings: Vec<Piece>,
}

impl Fused<'_> {
    /// Appends rows from `first` on for as long as they are of the usual kind, and returns the
    /// first that is not.
    pub fn append_from(&self, first: usize, out: &mut Buffer) -> usize {
        let mut row = first;
        while self.rows.records.get(row).is_some_and(|record| record.form == self.form) {
            let block_end = self.rows.len().min(row + BLOCK_ROWS);
            row += match self.form {
                RecordForm::Delimited => self.append_block::<SHORT_PIECE>(row..block_end, out),
                RecordForm::PlainCells if self.is_json => {
                    self.append_cells::<{ Buffer::VECTOR }>(row..block_end, out)
                }
                RecordForm::PlainCells => self.append_cells::<SHORT_PIECE>(row..block_end, out),
                _ => self.append_block::<{ Buffer::VECTOR }>(row..block_end, out),
            };
            if row < block_end {
                break;
            }
        }
        row
    }

    /// Returns how many rows it has appended. Each part of a row is copied in whole vectors, and
    /// the next part overwrites the excess.
    #[inline(never)]
    fn append_block<const PIECE: usize>(&self, block: Range<usize>, out: &mut Buffer) -> usize {
        let (bytes, records) = (self.rows.text.bytes(), &self.rows.records[block.clone()]);
        let (form, count_pieces, endings) = (self.form, self.count_pieces, &self.endings[..]);
        let text_length = (records[records.len() - 1].text.end - records[0].text.start) as usize;
        let room = out.room(text_length + 2 * PIECE * records.len() + SHORT_RECORD);
        let closing_brace = usize::from(form == RecordForm::Object);
        let values = self.counts[block.clone()].iter().zip(&self.codes[block]);
        let (mut end, mut appended) = (0, 0);
        for (record, (&count, &code)) in records.iter().zip(values) {
            let count = count_pieces.get((count - NULL) as usize);
            let ending = endings.get(usize::from(code));
            let (true, Some(count), Some(ending)) = (record.form == form, count, ending) else {
                break;
            };
            let start = record.text.start as usize;
            let length = record.text.end as usize - start - closing_brace;
            room[end..end + SHORT_RECORD].copy_from_slice(&bytes[start..start + SHORT_RECORD]);
            if length > SHORT_RECORD {
                room[end..end + length].copy_from_slice(&bytes[start..start + length]);
            }
            end += length;
            let added = &mut room[end..end + 2 * PIECE];
            let count_length = count.length.min(PIECE);
            added[..PIECE].copy_from_slice(&count.bytes[..PIECE]);
            added[count_length..][..PIECE].copy_from_slice(&ending.bytes[..PIECE]);
            end += count_length + ending.length;
            appended += 1;
        }
        out.advance(end);
        appended
    }

    /// The same for rows of plain cells.
    #[inline(never)]
    fn append_cells<const PIECE: usize>(&self, block: Range<usize>, out: &mut Buffer) -> usize {
        let (bytes, prefixes) = (self.rows.text.bytes(), &self.cell_prefixes[..]);
        let (count_pieces, endings, is_json) =
            (self.count_pieces, &self.endings[..], PIECE > SHORT_PIECE);
        let put = |piece: &Piece, room: &mut [u8], start: usize| {
            room[start..][..PIECE].copy_from_slice(&piece.bytes[..PIECE]);
            start + piece.length
        };
        let cells = &self.rows.cells[block.start * prefixes.len()..block.end * prefixes.len()];
        let text_length: usize =
            cells.iter().map(|cell| (cell.text.end - cell.text.start) as usize).sum();
        let marks: usize = prefixes.iter().map(|prefix| prefix.length + "null".len()).sum();
        let room = out.room(text_length + (marks + 2 * Buffer::VECTOR) * block.len());
        let values = self.counts[block.clone()].iter().zip(&self.codes[block]);
        let (mut end, mut appended) = (0, 0);
        for (row, (&count, &code)) in cells.chunks_exact(prefixes.len()).zip(values) {
            let count = count_pieces.get((count - NULL) as usize);
            let (Some(count), Some(ending)) = (count, endings.get(usize::from(code))) else {
                break;
            };
            for (&CellSpan { text, kind }, prefix) in row.iter().zip(prefixes) {
                end = put(prefix, room, end);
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
            end = put(count, room, end);
            end = put(ending, room, end);
            appended += 1;
        }
        out.advance(end);
        appended
    }
}
