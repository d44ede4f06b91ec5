//! Splits ordinary CSV with vectors: any delimiter, quotes and CRLF, but no row short, long or empty.
//!
//! For each 64 bytes, a prefix XOR of the quotes gives the bytes inside quotes. That agrees with
//! the `csv` crate while three things hold:
//!
//! - a quote opens only after a delimiter, a line feed or a closing quote;
//! - a closing quote is followed only by one of those or by a CR;
//! - a CR outside quotes is followed by a line feed.
//!
//! Then every delimiter and line feed outside quotes ends a cell, so the cells can be listed with
//! hardly a branch. A chunk that breaks a rule goes to the general splitter.

use std::slice::ChunksExactMut;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::general::CsvSplitter;
use crate::formats::escaping::FORMULA_MARKS;
use crate::formats::records::count_lines;
use crate::formats::rows::ChunkText;
use crate::formats::{Quoting, Record, RecordForm, Rows, Span};
use crate::platform::text::skip;

/// A longer chunk has a huge record in it, whose list of cells could be four times as long.
const MAX_LENGTH: usize = 5 << 20;
/// How many cell ends are written without asking whether there are that many.
const UNROLLED: usize = 8;
/// Every row's first byte is looked up here, which is quicker than testing three ranges.
static IS_ALPHANUMERIC: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric();
        byte += 1;
    }
    table
};

/// Splits the first `length` bytes, or returns false if they are not of that kind.
#[inline(always)]
pub fn split<S: Simd>(simd: S, splitter: &CsvSplitter, rows: &mut Rows, length: usize) -> bool {
    let found = if length <= MAX_LENGTH { scan(simd, splitter, rows, length) } else { None };
    found.is_some_and(|found| finish(splitter, rows, length, &found))
}

/// What a chunk has in it.
#[derive(Default)]
struct Found {
    cells: usize,
    records: usize,
    /// These are masks, of which it matters only whether they are empty.
    quotes: u64,
    carriage_returns: u64,
    /// Bytes that would need quotes in the output.
    specials: u64,
    quoted_line_breaks: u64,
    formula_marks: u64,
    sizes: u64,
}

/// The top bits of the previous block's masks, as their lowest.
struct Carry {
    /// All ones inside quotes, and otherwise all zeros.
    inside: u64,
    may_open: u64,
    closing: u64,
    carriage_return: u64,
}

/// Lists the ends of the cells, and the cells with doubled quotes.
#[inline(always)]
fn scan<S: Simd>(simd: S, splitter: &CsvSplitter, rows: &mut Rows, length: usize) -> Option<Found> {
    let CsvSplitter { delimiter, output_delimiter, quoting, .. } = *splitter;
    let (bytes, grid) = (rows.text.bytes(), &mut rows.grid);
    match quoting {
        Quoting::None if memchr::memchr(b'"', bytes).is_some() => return None,
        Quoting::Backslash if memchr::memchr(b'\\', bytes).is_some() => return None,
        _ => grid.unescaped.clear(),
    }
    let mut found = Found::default();
    let mut carry = Carry { inside: 0, may_open: 1, closing: 0, carriage_return: 0 };
    let mut broken_rules = 0;
    // The padding after the chunk is line feeds, so only those need cutting off.
    for (start, block) in (0..length).step_by(64).zip(bytes.as_chunks().0) {
        let block = u8x64::load_array_ref(simd, block);
        let in_chunk = u64::MAX >> (start + 64).saturating_sub(length);
        let line_feeds = block.simd_eq(b'\n').to_bitmask() & in_chunk;
        let separators = line_feeds | block.simd_eq(delimiter).to_bitmask() & in_chunk;
        let (quotes, returns) =
            (block.simd_eq(b'"').to_bitmask(), block.simd_eq(b'\r').to_bitmask());
        let [first, second, third, fourth] = FORMULA_MARKS;
        found.formula_marks |= (block.simd_eq(first)
            | block.simd_eq(second)
            | block.simd_eq(third)
            | block.simd_eq(fourth))
        .to_bitmask();
        // A size has a digit soon after `x`, or after the last byte of the multiplication sign.
        let signs = ((block | 0x20).simd_eq(b'x') | (block | 0x40).simd_eq(0xD7)).to_bitmask();
        if signs != 0 {
            let digits = (block ^ b'0').simd_lt(10).to_bitmask();
            // What follows the block's last two bytes is looked at one by one.
            let next = &bytes[start + 64..start + 66];
            let later = (u64::from(next[0].is_ascii_digit()) * 3) << 62
                | u64::from(next[1].is_ascii_digit()) << 63;
            found.sizes |= signs & (digits >> 1 | digits >> 2 | later);
        }

        let (mut inside, mut closing) = (0, 0);
        if quotes | carry.inside | carry.closing != 0 {
            inside = prefix_xor(quotes) ^ carry.inside;
            closing = quotes & !inside;
            let (opening, after_closing) = (quotes & inside, closing << 1 | carry.closing);
            broken_rules |= opening & !((separators | closing) << 1 | carry.may_open);
            broken_rules |= after_closing & !(separators | returns | quotes);
            found.quotes |= quotes;
            found.quoted_line_breaks |= (line_feeds | returns) & inside;
            let mut doubled = opening & after_closing;
            while doubled != 0 {
                let before = separators & !inside & ((1 << doubled.trailing_zeros()) - 1);
                grid.unescaped.push((found.cells as u32 + before.count_ones(), Span::default()));
                doubled &= doubled - 1;
            }
        }
        let (mut ends, returns) = (separators & !inside, returns & !inside);
        broken_rules |= (returns << 1 | carry.carriage_return) & !line_feeds;
        found.carriage_returns |= returns;
        found.specials |= block.simd_eq(output_delimiter).to_bitmask() & !ends;
        carry = Carry {
            inside: 0u64.wrapping_sub(inside >> 63),
            may_open: (separators | closing) >> 63,
            closing: closing >> 63,
            carriage_return: returns >> 63,
        };

        if grid.ends.len() < found.cells + 64 {
            grid.ends.resize(2 * found.cells + 64, 0);
        }
        let room = &mut grid.ends[found.cells..found.cells + 64];
        found.cells += ends.count_ones() as usize;
        found.records += (ends & line_feeds).count_ones() as usize;
        // What is written beyond the last end is overwritten by the next block.
        for group in room.as_chunks_mut::<UNROLLED>().0 {
            for end in group {
                *end = start as u32 + ends.trailing_zeros();
                ends &= ends.wrapping_sub(1);
            }
            if ends == 0 {
                break;
            }
        }
    }
    let ends_with_record =
        grid.ends[..found.cells].last().is_some_and(|&end| end as usize == length - 1);
    (broken_rules == 0 && ends_with_record && found.cells == found.records * splitter.width)
        .then_some(found)
}

/// Each bit becomes the parity of itself and all the bits below it.
#[inline(always)]
fn prefix_xor(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

/// Lists the records, and decodes what needs it. Returns false if some row is not an ordinary one.
#[inline(always)]
fn finish(splitter: &CsvSplitter, rows: &mut Rows, length: usize, found: &Found) -> bool {
    let CsvSplitter { delimiter, width, .. } = *splitter;
    let Rows { text, records, grid, .. } = rows;
    let bytes = text.bytes();
    let is_plain = found.specials | found.quoted_line_breaks == 0 && grid.unescaped.is_empty();
    let can_copy = splitter.writes_own_dialect() || (width == 1 && is_plain && found.quotes == 0);
    let form = if can_copy { RecordForm::Delimited } else { RecordForm::Cells };

    records.resize(found.records, Record { text: Span::default(), form, is_plain });
    let rows_of_ends = grid.ends.chunks_exact_mut(width);
    // Each call is compiled on its own, so the first has no tests for quotes and CRs.
    let (all_end_lines, all_start_text) = match found.quotes | found.carriage_returns {
        0 => place_records(bytes, rows_of_ends, records, false),
        _ => place_records(bytes, rows_of_ends, records, true),
    };
    let may_be_blank = |record: &Record| {
        skip(&bytes[record.text.range()], &[delimiter, b'"', b',', b';']).is_empty()
    };
    if !all_end_lines || (!all_start_text && records.iter().any(may_be_blank)) {
        return false;
    }

    grid.has_quotes = found.quotes != 0;
    grid.unescaped.dedup_by_key(|&mut (index, _)| index);
    let mut chunk = ChunkText { bytes, decoded: &mut rows.decoded };
    for (index, text) in &mut grid.unescaped {
        let index = *index as usize;
        let start = if index.is_multiple_of(width) {
            records[index / width].text.start
        } else {
            grid.ends[index - 1] + 1
        };
        let quoted = &bytes[start as usize + 1..grid.ends[index] as usize - 1];
        *text = chunk.push_with(|decoded| splitter.unescape(quoted, decoded));
    }
    if found.quoted_line_breaks != 0 {
        let has_line_break = |&row: &usize| {
            memchr::memchr2(b'\n', b'\r', &bytes[records[row].text.range()]).is_some()
        };
        rows.multi_line.extend((0..records.len()).filter(has_line_break));
        rows.lines = count_lines(&bytes[..length]) - records.len() as u64;
    }
    rows.may_have_formulas = found.formula_marks != 0;
    rows.may_have_sizes = found.sizes != 0;
    true
}

/// Gives each record its text, less a final CR. Returns whether every row ends with a line feed,
/// and whether every row starts with text.
#[inline(always)]
fn place_records(
    bytes: &[u8],
    rows_of_ends: ChunksExactMut<'_, u32>,
    records: &mut [Record],
    has_quotes_or_returns: bool,
) -> (bool, bool) {
    // With as many line feeds as rows, and one at the end of each row, there is none inside a row.
    let (mut start, mut all_end_lines, mut all_start_text) = (0, true, true);
    for (record, row) in records.iter_mut().zip(rows_of_ends) {
        let last = &mut row[row.len() - 1];
        let (mut first_byte, line_feed) = (start, *last as usize);
        if has_quotes_or_returns {
            *last -= u32::from(bytes[line_feed.saturating_sub(1)] == b'\r');
            first_byte += usize::from(bytes[start] == b'"');
        }
        record.text = Span { start: start as u32, end: *last };
        all_end_lines &= bytes[line_feed] == b'\n';
        // A row that starts with anything else might be blank.
        all_start_text &= IS_ALPHANUMERIC[usize::from(bytes[first_byte])];
        start = line_feed + 1;
    }
    (all_end_lines, all_start_text)
}
