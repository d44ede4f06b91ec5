//! A short way through the usual chunk of CSV: no quotes, no CR, and no row short, long or empty.
//!
//! There every delimiter and line feed ends a cell, so the cells can be listed with hardly a branch
//! and checked afterwards.

use fearless_simd::{prelude::*, u8x64};

use super::rows::Span;
use super::rows::{Form, Record, Rows};

/// Splits the first `length` bytes, or returns false if they are not of that kind.
#[inline(always)]
pub fn split<S: Simd>(
    simd: S,
    rows: &mut Rows,
    length: usize,
    [delimiter, output_delimiter]: [u8; 2],
) -> bool {
    const AT_ONCE: usize = 8;
    let Rows { bytes, records, cells, width, cell_ends: ends, .. } = rows;
    let foreign = if output_delimiter == delimiter { b'"' } else { output_delimiter };
    let (mut count, mut line_feeds) = (0, 0);
    for (start, block) in (0..length).step_by(64).zip(bytes.as_chunks().0) {
        let (block, in_chunk) =
            (u8x64::load_array_ref(simd, block), u64::MAX >> (start + 64).saturating_sub(length));
        if (block.simd_eq(b'"') | block.simd_eq(b'\r') | block.simd_eq(foreign)).any_true() {
            return false;
        }
        let breaks = block.simd_eq(b'\n').to_bitmask() & in_chunk;
        let mut marks = breaks | block.simd_eq(delimiter).to_bitmask() & in_chunk;
        if ends.len() < count + 64 {
            ends.resize(2 * count + 64, 0);
        }
        let room = &mut ends[count..count + 64];
        (count, line_feeds) =
            (count + marks.count_ones() as usize, line_feeds + breaks.count_ones() as usize);
        // What is written beyond the last mark is overwritten by the next block.
        for group in room.as_chunks_mut::<AT_ONCE>().0 {
            for end in group {
                (*end, marks) =
                    (start as u32 + marks.trailing_zeros(), marks & marks.wrapping_sub(1));
            }
            if marks == 0 {
                break;
            }
        }
    }
    let ends = &ends[..count];
    if count != line_feeds * *width || ends.last().is_none_or(|&end| end as usize != length - 1) {
        return false;
    }

    // With as many line feeds as rows, and one at the end of each row, there is none inside a row.
    let (bytes, mut start, mut is_plain) = (&bytes[..], 0, true);
    records.extend(ends.chunks_exact(*width).map(|row| {
        let text = Span { start, end: row[row.len() - 1] };
        is_plain &=
            (bytes[text.end as usize] == b'\n') & bytes[start as usize].is_ascii_alphanumeric();
        start = text.end + 1;
        Record { text, form: Form::Bare }
    }));
    if !is_plain {
        records.clear();
        return false;
    }
    cells.push(Span { start: 0, end: ends[0] });
    cells
        .extend(ends.iter().zip(&ends[1..]).map(|(&before, &end)| Span { start: before + 1, end }));
    true
}
