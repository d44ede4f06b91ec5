//! What must hold for any bytes at all. The seeded tests and the fuzz targets both call these.

mod detection;
mod notation;
#[cfg(feature = "parquet")]
mod parquet;
mod reader;

#[cfg(fuzzing)]
pub use {
    self::parquet::parquet, crate::formats::parquet::panics::hide_handled_panics,
    crate::ops::grade::properties::extraction, detection::detection, notation::notation,
    reader::reader,
};

use std::io::Cursor;

use crate::formats::TextStream;
use crate::runtime::Runtime;

type Row = Vec<Vec<u8>>;

/// `None` if the bytes pass for a kind of file that Muster refuses.
fn source(bytes: &[u8]) -> Option<TextStream> {
    TextStream::new(&Runtime::default(), "", Box::new(Cursor::new(bytes.to_vec()))).decoded().ok()
}

fn read_with_csv_crate(bytes: &[u8], delimiter: u8) -> Vec<Row> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader =
        builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes);
    reader.byte_records().map(|record| record.unwrap().iter().map(Vec::from).collect()).collect()
}

/// Random runs of `pieces`, with a random byte here and there.
#[cfg(test)]
fn random_texts(seed: u64, count: usize, pieces: &[&str]) -> Vec<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut text = |_| {
        let chosen: Vec<_> =
            pieces.iter().filter(|_| rng.u8(..4) > 0).chain([&pieces[0]]).collect();
        let piece = |rng: &mut fastrand::Rng| match rng.u8(..60) {
            0 => vec![rng.u8(..)],
            _ => chosen[rng.usize(..chosen.len())].as_bytes().into(),
        };
        let most = 1 << rng.u8(1..8);
        (0..rng.usize(..most)).flat_map(|_| piece(&mut rng)).collect()
    };
    (0..count).map(&mut text).collect()
}
