//! What must hold for any bytes at all. The seeded tests and the fuzz targets both call these.

use std::io::Cursor;

use crate::admiral::{self, Admiral};
use crate::batch::{
    self, Chunker, Format, Overrides, RowWriter, Rows, Source, Style, Syntax, delimited,
};
use crate::camelot::{self, Camelot, Size};
use crate::platform::kernel::Kernel;
use crate::platform::text::skip;
use crate::puzzle::{MoveLimit, Puzzle, Query};

type Table = Vec<Vec<Vec<u8>>>;

fn source(bytes: &[u8]) -> Option<Source> {
    Source::new(String::new(), Cursor::new(bytes.to_vec())).ok()
}

fn puzzles() -> (Camelot, Admiral) {
    let context = crate::Context::new();
    let admiral = Admiral::new(&context.runtime, &context.shared.admiral_tables, None);
    (Camelot::new(&context.runtime, Size::STANDARD), admiral)
}

fn read_with_csv(bytes: &[u8], delimiter: u8) -> Table {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(bytes);
    reader.byte_records().map(|record| record.unwrap().iter().map(Vec::from).collect()).collect()
}

/// The rows up to any error, what they are written as, and the lines, unless there was an error.
fn read_fast(
    bytes: &[u8],
    delimiter: u8,
    width: usize,
    size: usize,
    kernel: Kernel,
) -> (Table, Vec<u8>, Option<u64>) {
    let (mut source, syntax) = (source(bytes).unwrap(), Syntax::Delimited(delimiter));
    let layout = batch::Layout {
        syntax,
        header: None,
        width,
        board: 0,
        may_spill: false,
        puzzle: None,
        lines_before: 0,
        sample: Vec::new(),
        notes: Vec::new(),
    };
    let style = Style::new(Format::Csv, vec!["moves", "status"]).carrying(&layout, false);
    let mut chunker = Chunker { source: &mut source, syntax, size, stop: u64::MAX };
    let (mut rows, mut table, mut written, mut lines) =
        (Rows::default(), Table::new(), Vec::new(), 0);
    while chunker.next(&mut rows.bytes).is_ok_and(|()| !rows.bytes.is_empty()) {
        if delimited::split(&mut rows, width, delimiter, b',', kernel).is_err() {
            return (table, written, None);
        }
        table.extend(
            (0..rows.records.len())
                .map(|row| (0..width).map(|column| rows.cell(row, column).into()).collect()),
        );
        RowWriter::new(&style, &mut written)
            .rows_with_outcomes(&rows, &vec![None; rows.records.len()]);
        lines += rows.lines;
    }
    (table, written, Some(lines))
}

/// At any chunk size, the reader finds the `csv` crate's rows, and the writer gives them back.
pub fn reader(data: &[u8]) {
    let [choice, size, text @ ..] = data else { return };
    let (delimiter, width) = (b",;\t,"[usize::from(choice % 4)], 1 + usize::from(choice / 4 % 4));
    // The first byte keeps the text from passing for an archive or for UTF-16.
    let bytes = [b"xx", text].concat();
    let is_blank = |cell: &Vec<u8>| skip(cell, b"").is_empty();
    let fit = |mut row: Vec<Vec<u8>>| {
        if !row.iter().skip(width).all(is_blank) {
            row[width - 1] = row[width - 1..].join(&delimiter);
        }
        row.resize(width, Vec::new());
        row
    };
    let records = read_with_csv(&bytes, delimiter);
    let expected: Table =
        records.iter().filter(|row| !row.iter().all(is_blank)).cloned().map(fit).collect();
    let ends_in_quotes =
        read_with_csv(&[&bytes[..], b"\nx"].concat(), delimiter).len() == records.len();

    let kernels = Kernel::available();
    let (table, written, lines) = read_fast(
        &bytes,
        delimiter,
        width,
        1 + usize::from(*size),
        kernels[usize::from(choice / 16) % kernels.len()],
    );
    assert_eq!(lines, read_fast(&bytes, delimiter, width, 1 << 20, Kernel::default()).2);
    match lines {
        Some(lines) => assert_eq!(
            (&table, lines, ends_in_quotes),
            (&expected, batch::lines(&bytes).count() as u64, false)
        ),
        None => {
            let has_line_break = |cell: &Vec<u8>| cell.contains(&b'\n') || cell.contains(&b'\r');
            assert!(
                expected.starts_with(&table)
                    && (ends_in_quotes || records.iter().flatten().any(has_line_break))
            );
        }
    }
    let labelled: Table =
        table.into_iter().map(|row| [row, vec![Vec::new(), b"invalid".into()]].concat()).collect();
    assert_eq!(read_with_csv(&written, b','), labelled);
}

/// Detection ends with a layout or an error, and takes no valid board for a title or a header.
pub fn detection(data: &[u8]) {
    let (Some(mut whole), Some(mut source), (camelot, admiral)) =
        (source(data), source(data), puzzles())
    else {
        return;
    };
    let Ok(layout) = batch::detect(&mut source, &Overrides::default(), &[&camelot, &admiral])
    else {
        return;
    };
    assert!(
        layout.board < layout.width
            && layout.header.as_ref().is_none_or(|names| names.len() == layout.width)
    );
    let before = whole.peek(source.offset() as usize).unwrap();
    assert_eq!(layout.lines_before, batch::count_lines(&before));
    if let Syntax::Delimited(delimiter) = layout.syntax {
        for cell in
            read_with_csv(&before, delimiter).iter().filter_map(|record| record.get(layout.board))
        {
            assert!(
                camelot::Board::parse(cell, Size::STANDARD)
                    .map_or(true, |board| board.knights().is_empty())
            );
            assert!(admiral::Board::parse(cell).is_err());
        }
    }
}

/// The first line as a board and the rest as its solution: every way of reading them agrees.
pub fn notation(data: &[u8]) {
    let (board, solution) =
        data.split_at(data.iter().position(|&byte| byte == b'\n').unwrap_or(data.len()));
    let (camelot, admiral) = puzzles();
    for puzzle in [&camelot as &dyn Puzzle, &admiral] {
        let mut canonical = Vec::new();
        puzzle.write_canonical(board, &mut canonical);
        let (boards, query) = ([board, &canonical], Query::moves(MoveLimit::Contest));
        let outcome = puzzle.solve(&boards, query).unwrap().outcomes[0];
        let answers = puzzle.solve(&boards, Query { solutions: true, ..query }).unwrap();
        assert_eq!(answers.outcomes, [outcome; 2]);
        assert_eq!(outcome.is_none(), puzzle.check(board).is_some());
        let optimum = outcome.and_then(crate::Outcome::moves);
        assert!(
            optimum.is_none() || puzzle.replay(board, answers.solutions.get(0)).ok() == optimum
        );
        if let Ok(length) = puzzle.replay(board, solution) {
            assert!(
                optimum.map_or(length > puzzle.limit_for(board, MoveLimit::Contest), |optimum| {
                    optimum <= length
                })
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random runs of `pieces`, with a random byte here and there.
    fn texts(seed: u64, count: usize, pieces: &[&str]) -> Vec<Vec<u8>> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = |_| {
            let chosen: Vec<_> =
                pieces.iter().filter(|_| rng.u8(..4) > 0).chain([&pieces[0]]).collect();
            let piece = |rng: &mut fastrand::Rng| {
                if rng.u8(..60) == 0 {
                    vec![rng.u8(..)]
                } else {
                    chosen[rng.usize(..chosen.len())].as_bytes().into()
                }
            };
            let most = 1 << rng.u8(1..8);
            (0..rng.usize(..most)).flat_map(|_| piece(&mut rng)).collect()
        };
        (0..count).map(&mut text).collect()
    }

    #[test]
    fn the_fast_reader_equals_the_csv_crate_at_every_chunk_size() {
        let messy = texts(
            1,
            1500,
            &[
                "a", "bcd", ",", ",", ";", "\t", "\"", "\"\"", ",\"", "\",", "\n", "\r", "\r\n",
                " ", "\u{a0}",
            ],
        );
        let tidy = texts(
            2,
            300,
            &[
                ",b\n1",
                ",a board that is longer than one vector of sixty-four bytes, by some way\n22",
                ",\n3",
            ],
        );
        for (choice, text) in (0..=u8::MAX).cycle().zip(messy).chain(std::iter::repeat(4).zip(tidy))
        {
            (0..=text.len().min(40) as u8)
                .chain([u8::MAX])
                .for_each(|size| reader(&[&[choice, size], &text[..]].concat()));
        }
    }

    #[test]
    fn detection_never_drops_a_board() {
        let pieces = [
            "\n",
            "\n",
            ",",
            ";",
            "\t",
            "board",
            "id",
            "D4A3",
            "E5",
            "7",
            "# ",
            "\"",
            "sep=;",
            "\r",
            "{\"",
            "\":",
            "}",
            "1/20/212/3333/44444/555555",
        ];
        texts(3, 20_000, &pieces).iter().for_each(|text| detection(text));
    }

    #[test]
    fn any_text_is_a_board_or_a_fault() {
        let camelot = texts(
            4,
            5000,
            &["A1", "B1", "c3", "H8", " ", "3x3:", "9", "\nK:A1-B1", " KN:B1-C3", " N:C3-B1", ","],
        );
        let admiral = texts(5, 5000, &[" UL", " UR", " dl", ",DR"])
            .into_iter()
            .map(|moves| [b"1/20/212/3333/44444/555555\n", &moves[..]].concat());
        let digits =
            texts(6, 5000, &["1/20/212", "/3333/", "44444", "555555", "/", "5", "[", "E+20"]);
        camelot.into_iter().chain(admiral).chain(digits).for_each(|text| notation(&text));
    }
}
