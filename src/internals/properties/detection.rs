//! Detection may refuse a file, but it never drops a board.

use super::{read_with_csv_crate, source};
use crate::camelot::{self, Size};
use crate::formats::detection::detect;
use crate::formats::records::{NO_DELIMITER, count_lines};
use crate::formats::{DetectContext, Layout};
use crate::{BoardOptions, Context, ReadOptions, admiral};

/// Detection ends with a layout or an error, and takes no valid board for a title or a header.
#[cfg_attr(test, allow(dead_code))]
pub fn detection(data: &[u8]) {
    checked_layout(data);
}

fn checked_layout(data: &[u8]) -> Option<Layout> {
    let context = Context::new();
    let puzzles = context.puzzles(&BoardOptions::default());
    let detect_context = DetectContext {
        runtime: &context.runtime,
        options: &ReadOptions::default(),
        likeness: &|text| puzzles.likeness(text),
        check_head: &|_, _| Ok(()),
    };
    let (mut whole, mut source) = (source(data)?, source(data)?);
    let layout = detect(&mut source, &detect_context).ok()?;
    let columns = &layout.columns;
    assert!(layout.board.index < columns.width);
    assert!(columns.names.as_ref().is_none_or(|names| names.len() == columns.width));

    let length = source.offset() as usize;
    let skipped = &whole.peek(length).unwrap()[..length];
    assert_eq!(layout.lines_before, count_lines(skipped));
    if let Some(delimiter) = layout.delimiter
        && delimiter != NO_DELIMITER
    {
        let records = read_with_csv_crate(skipped, delimiter);
        for cell in records.iter().filter_map(|record| record.get(layout.board.index)) {
            // One square, such as `c2`, may well be a column's name.
            let camelot = camelot::Board::parse(cell, Size::STANDARD);
            assert!(camelot.map_or(true, |board| board.knights().is_empty()));
            assert!(admiral::Board::parse(cell).is_err());
        }
    }
    Some(layout)
}

#[cfg(test)]
mod tests {
    use super::super::random_texts;
    use super::*;

    const ADMIRAL: &str = "1/20/212/3333/44444/555555";

    #[test]
    fn detection_never_drops_a_board() {
        let pieces = [
            "\n", "\n", ",", ";", "\t", "board", "id", "D4A3", "E5", "7", "# ", "\"", "sep=;",
            "\r", "{\"", "\":", "}", ADMIRAL,
        ];
        let texts = random_texts(3, 20_000, &pieces);
        let accepted = texts.iter().filter_map(|text| checked_layout(text)).count();
        assert!(accepted > texts.len() / 2, "only {accepted} were read, so little was tested");
    }

    #[test]
    fn every_ordinary_table_is_read_with_all_its_rows() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let (width, rows) = (rng.usize(1..6), rng.usize(1..8));
            let board_column = rng.usize(..width);
            let delimiter = [",", ";", "\t", "|"][rng.usize(..4)];
            let line_break = ["\n", "\r\n"][rng.usize(..2)];
            let board = ["D4A3A8", "a1h8", "5x5:A1B2C3", ADMIRAL][rng.usize(..4)];
            let line = |board: &str, others: &[&str], rng: &mut fastrand::Rng| {
                let mut cells: Vec<_> =
                    (0..width).map(|_| others[rng.usize(..others.len())]).collect();
                cells[board_column] = board;
                cells.join(delimiter) + line_break
            };

            let has_header = rng.bool();
            let mut text = String::new();
            if has_header {
                text += &line("board", &["id", "f1", "c2", "note", "\"a b\""], &mut rng);
            }
            (0..rows).for_each(|_| {
                text += &line(board, &["7", "0.25", "some words", "\"x\""], &mut rng)
            });

            let layout =
                checked_layout(text.as_bytes()).unwrap_or_else(|| panic!("refused {text:?}"));
            let found = (layout.board.index, layout.lines_before, layout.sample.len());
            assert_eq!(found, (board_column, has_header.into(), rows), "{text:?}");
        }
    }
}
