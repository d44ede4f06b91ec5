//! The CSV readers, in order and by position, against the `csv` crate.

use std::io::Write;
use std::sync::Arc;

use super::{Row, read_with_csv_crate, source};
use crate::formats::csv::CsvSplitter;
use crate::formats::text::reader::PlainFile;
use crate::formats::{
    self, Block, Carried, Chunk, ChunkStart, Columns, Dialect, FileType, LineError, Quoting, Rows,
    TableSchema, lines,
};
use crate::ops::{Column, DataType};
use crate::platform::buffer::Buffer;
use crate::platform::kernel::Kernel;
use crate::platform::text::skip;

/// At any chunk size, both readers find the `csv` crate's rows, and the writer gives them back.
/// The first byte chooses the delimiter, the width and the kernel, and the second the chunk size.
pub fn reader(data: &[u8]) {
    let [choice, size, text @ ..] = data else { return };
    let kernels = Kernel::available();
    let splitter = CsvSplitter {
        kernel: kernels[usize::from(choice / 16) % kernels.len()],
        width: 1 + usize::from(choice / 4 % 4),
        delimiter: b",;\t,"[usize::from(choice % 4)],
        quoting: Quoting::Csv,
        output_delimiter: b',',
        header: None,
    };
    let dialect = Dialect { delimiter: splitter.delimiter, quoting: Quoting::Csv };
    // The first bytes keep the text from passing for an archive or for UTF-16.
    let bytes = [b"xx", text].concat();
    let size = 1 + usize::from(*size);
    let Some(in_order) = chunks_in_order(&bytes, dialect, size) else { return };

    let records = read_with_csv_crate(&bytes, splitter.delimiter);
    let filled = records.iter().filter(|row| !row.iter().all(|cell| is_blank(cell)));
    let expected: Vec<Row> = filled.map(|row| fit_to_width(row.clone(), &splitter)).collect();
    let ends_in_quotes = read_with_csv_crate(&[&bytes[..], b"\nx"].concat(), splitter.delimiter)
        .len()
        == records.len();
    let has_quoted_line_break = records.concat().concat().iter().any(|byte| b"\r\n".contains(byte));

    let whole =
        ReadBack::of(std::slice::from_ref(&bytes), &splitter, CsvSplitter::split_in_general);
    for chunks in [in_order, chunks_by_position(&bytes, dialect, size)] {
        assert_eq!(chunks.concat(), bytes);
        let reading = ReadBack::of(&chunks, &splitter, CsvSplitter::split);
        assert_eq!(reading.lines, whole.lines);
        if let Some(count) = reading.lines {
            assert_eq!((&reading.rows, count), (&expected, lines(&bytes).count() as u64));
            assert!(!ends_in_quotes);
            // The bytes written must not depend on which splitter took a chunk.
            assert_eq!(reading.written.text.bytes(), whole.written.text.bytes());
        } else {
            // Muster refuses a quote that is never closed, or that swallows rows.
            assert!(expected.starts_with(&reading.rows));
            assert!(ends_in_quotes || has_quoted_line_break);
        }
        let with_count = |row: Row| [row, vec![b"7".to_vec()]].concat();
        let labelled: Vec<Row> = reading.rows.into_iter().map(with_count).collect();
        assert_eq!(read_with_csv_crate(reading.written.text.bytes(), b','), labelled);
    }
}

fn is_blank(cell: &[u8]) -> bool {
    skip(cell, b"").is_empty()
}

/// Muster pads a short row, and joins the surplus cells of a long one into its last column.
fn fit_to_width(mut row: Row, &CsvSplitter { width, delimiter, .. }: &CsvSplitter) -> Row {
    if !row.iter().skip(width).all(|cell| is_blank(cell)) {
        row[width - 1] = row[width - 1..].join(&delimiter);
    }
    row.resize(width, Vec::new());
    row
}

/// The chunks of a pipe.
fn chunks_in_order(bytes: &[u8], dialect: Dialect, size: usize) -> Option<Vec<Vec<u8>>> {
    let (mut source, mut chunk) = (source(bytes)?, Buffer::default());
    let next = || {
        source.next_chunk(dialect, size, u64::MAX, &mut chunk).unwrap();
        (!chunk.is_empty()).then(|| chunk.bytes().to_vec())
    };
    Some(std::iter::from_fn(next).collect())
}

/// The chunks of a plain file: each is guessed, then confirmed or read again, as the engine does.
fn chunks_by_position(bytes: &[u8], dialect: Dialect, size: usize) -> Vec<Vec<u8>> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let length = bytes.len() as u64;
    // With so little in sight, even a short text leads to wrong guesses.
    let (name, file, look_back) = (String::new(), Arc::new(file), size.into());
    let plain = PlainFile { name, file, mark_length: 0, rows: 0..length, dialect, look_back };

    let (mut chunks, mut chunk, mut confirmed) = (Vec::new(), Chunk::default(), 0);
    for start in (0..length).step_by(size) {
        chunk.nominal = start..length.min(start + size as u64);
        let mut read = |start| {
            chunk.start = start;
            plain.read_chunk(&mut chunk).unwrap()
        };
        let Some(mut offsets) = read(ChunkStart::Guess) else { continue };
        if offsets.start != confirmed {
            offsets = read(ChunkStart::Confirmed(confirmed)).unwrap();
        }
        confirmed = offsets.end;
        chunks.push(chunk.rows.text.bytes().to_vec());
    }
    chunks
}

/// What some chunks hold, up to any error.
struct ReadBack {
    rows: Vec<Row>,
    /// The rows as CSV, each with the count 7 added.
    written: Block,
    /// `None` after an error.
    lines: Option<u64>,
}

impl ReadBack {
    fn of(
        chunks: &[Vec<u8>],
        splitter: &CsvSplitter,
        split: fn(&CsvSplitter, &mut Rows) -> Result<(), LineError>,
    ) -> Self {
        let width = splitter.width;
        let carried = Columns { width, ..Columns::default() };
        let schema = TableSchema::new(&carried, vec![("moves".into(), DataType::Integer)]);
        let encoder = formats::encoder(FileType::default(), &schema).unwrap();
        let projection: Vec<_> = (0..width).map(Some).collect();

        let mut reading = Self { rows: Vec::new(), written: Block::default(), lines: Some(0) };
        let mut rows = Rows::default();
        for chunk in chunks.iter().filter(|chunk| !chunk.is_empty()) {
            rows.text.clear();
            rows.text.extend(chunk);
            if split(splitter, &mut rows).is_err() {
                return Self { lines: None, ..reading };
            }
            let cells = |row| (0..width).map(|column| rows.text(row, column).to_vec()).collect();
            reading.rows.extend((0..rows.len()).map(cells));
            assert!((0..width).all(|column| {
                (0..rows.len()).map(|row| rows.text(row, column)).eq(rows.texts(column))
            }));
            reading.lines = reading.lines.map(|lines| lines + rows.lines);
            let carried = Carried { rows: &rows, projection: &projection, source_rows: None };
            let counts = [Column::Integer(vec![7; rows.len()])];
            encoder.append(Some(carried), &counts, &mut reading.written).unwrap();
        }
        reading
    }
}

#[test]
fn both_readers_equal_the_csv_crate_at_every_chunk_size() {
    use super::random_texts;

    let messy = [
        "a", "bcd", ",", ",", ";", "\t", "\"", "\"\"", ",\"", "\",", "\n", "\r", "\r\n", " ",
        "\u{a0}",
    ];
    let plain = [
        ",b\n1",
        ",a board that is longer than one vector of sixty-four bytes, by some way\n22",
        ",\n3",
    ];
    let rows_in_quotes = [",A1B2\n1", ",\"\n2,C3D4\n3,E5\n4,\"\"F6\"\"\n5,G7\n\"\n6", ",\"\n\"\n7"];
    // The choices 4, 20 and 36 are two columns with commas, on each kernel.
    let cases = (0..=u8::MAX).cycle().zip(random_texts(1, 600, &messy));
    let quoted = [
        ",\"b\"\r\n1",
        ",b\r\n\"2\"",
        ",\"a \"\"note\"\", with a comma; and longer than one vector of sixty-four bytes\"\n3",
        ",\"\"\n\"\"\"\"",
        ",\"x\r\ny\rz\"\r\n4",
        ",\n",
    ];
    let whole_records = |text: Vec<u8>| [text, b",end\n".into()].concat();
    let two_columns = [
        random_texts(2, 100, &plain),
        random_texts(3, 100, &rows_in_quotes),
        random_texts(4, 200, &quoted).into_iter().map(whole_records).collect(),
    ];
    for (choice, text) in cases.chain([4, 20, 36].into_iter().cycle().zip(two_columns.concat())) {
        for size in [0, 1, 2, 3, 4, 6, 9, 14, 22, 40, 63, 255] {
            reader(&[&[choice, size], &text[..]].concat());
        }
    }
}
