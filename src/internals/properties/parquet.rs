//! What must hold for any Parquet file.

use std::sync::Arc;

use parquet::basic::{Compression as Codec, Encoding};
use parquet::data_type::{
    BoolType, ByteArray, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, Int32Type,
    Int64Type,
};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use serde_json::json;

use crate::formats::Compression;
use crate::formats::parquet::properties::read;
use crate::runtime::ErrorKind;
use crate::{Context, Files, SolveOptions};

const SCHEMA: &str = "message rows {
    optional binary board (STRING);
    required int32 small;
    optional int64 long;
    optional double share;
    optional boolean flag;
    optional fixed_len_byte_array(2) hash;
    optional group replies (LIST) { repeated group list { optional binary element (STRING); } }
}";
const BOARDS: [&str; 4] = ["A1B1C3", "D4A3A8H1H8", "E5", ""];

/// The first bytes choose a file's rows, encodings and pages. Each three after those damage it.
///
/// A sound file reads as it was written, however it is sliced. A damaged one is an error in the
/// input, or else a table. Either table is the same in a result, whether copied or encoded anew.
pub fn parquet(data: &[u8]) {
    let Some((choices, damage)) = data.split_first_chunk() else { return };
    let (mut bytes, expected) = write(choices);
    let damage = damage.as_chunks().0;
    for &[low, high, byte] in damage {
        // Without its first four bytes it would not be taken for Parquet.
        let rest = &mut bytes[4..];
        rest[usize::from(u16::from_le_bytes([low, high])) % rest.len()] = byte;
    }
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.parquet", "out.parquet"].map(|name| folder.path().join(name));
    std::fs::write(&input, bytes).unwrap();

    let whole = read(&input, 0, u64::MAX);
    let (start, slice_rows) = (choices[12].into(), 1 + u64::from(choices[13]));
    let sliced = read(&input, start, slice_rows);
    if damage.is_empty() {
        assert_eq!(whole.as_ref().unwrap(), &expected);
        assert_eq!(sliced.unwrap(), expected.get(start as usize..).unwrap_or_default());
    }
    let mut files = Files::new([input], &output);
    files.write.compress = choices[14].is_multiple_of(2).then_some(Compression::Zstd);
    match crate::solve_files(&Context::new(), &files, &SolveOptions::default()) {
        Err(error) => assert!(!damage.is_empty() && error.kind() == ErrorKind::Input, "{error}"),
        Ok(_) => {
            let Ok(rows) = whole else { return };
            let results = read(&output, 0, u64::MAX).unwrap();
            assert_eq!(results.len(), rows.len());
            assert!(results.iter().zip(&rows).all(|(result, row)| result.starts_with(row)));
        }
    }
}

fn properties(choices: &[u8; 16]) -> WriterProperties {
    use Encoding::*;
    let codecs = [
        Codec::UNCOMPRESSED,
        Codec::UNCOMPRESSED,
        Codec::SNAPPY,
        Codec::LZ4_RAW,
        Codec::ZSTD(Default::default()),
    ];
    let versions = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0];
    let mut properties = WriterProperties::builder()
        .set_compression(codecs[usize::from(choices[0]) % codecs.len()])
        .set_writer_version(versions[usize::from(choices[1] % 2)])
        .set_write_batch_size(1 + usize::from(choices[2] % 16))
        .set_data_page_row_count_limit(1 + usize::from(choices[3]))
        // A full dictionary makes a column go on in another encoding.
        .set_dictionary_page_size_limit(1 + 4 * usize::from(choices[4]))
        .set_offset_index_disabled(true);
    let texts = [PLAIN, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY];
    let integers = [PLAIN, DELTA_BINARY_PACKED, BYTE_STREAM_SPLIT];
    let columns: [(&str, &[Encoding]); 7] = [
        ("board", &texts),
        ("small", &integers),
        ("long", &integers),
        ("share", &[PLAIN, BYTE_STREAM_SPLIT]),
        ("flag", &[PLAIN, RLE]),
        ("hash", &[PLAIN, DELTA_BYTE_ARRAY, BYTE_STREAM_SPLIT]),
        ("replies.list.element", &texts),
    ];
    for ((name, encodings), &choice) in columns.into_iter().zip(&choices[5..]) {
        let path = || Vec::from_iter(name.split('.').map(String::from)).into();
        properties = properties
            .set_column_encoding(path(), encodings[usize::from(choice / 2) % encodings.len()])
            .set_column_dictionary_enabled(path(), choice % 2 == 0);
    }
    properties.build()
}

/// A file from the crate's own writer, and the cells of its rows.
fn write(choices: &[u8; 16]) -> (Vec<u8>, Vec<Vec<String>>) {
    let schema = Arc::new(parse_message_type(SCHEMA).unwrap());
    let mut file =
        SerializedFileWriter::new(Vec::new(), schema, properties(choices).into()).unwrap();
    let mut table = Vec::new();
    for group in 0..3 {
        // Each row's values follow from one number, which often repeats.
        let number = |row: u64| (row / (1 + group * 7)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 54;
        let numbers = Vec::from_iter((0..u64::from(choices[15]) * group).map(number));
        let (mut writer, mut rows) =
            (file.next_row_group().unwrap(), vec![Vec::new(); numbers.len()]);
        let mut group = Group { writer: &mut writer, numbers: &numbers, rows: &mut rows };
        group.column::<ByteArrayType>(9, |n| {
            (BOARDS[n as usize % 4].into(), BOARDS[n as usize % 4].into())
        });
        group.column::<Int32Type>(0, |n| (n as i32 - 500, (n as i32 - 500).to_string()));
        group.column::<Int64Type>(2, |n| ((n << 40) as i64, (n << 40).to_string()));
        group.column::<DoubleType>(50, |n| (n as f64 + 0.5, format!("{n}.5")));
        group.column::<BoolType>(3, |n| (n > 500, (n > 500).to_string()));
        group.column::<FixedLenByteArrayType>(5, |n| {
            ((n as u16).to_be_bytes().to_vec().into(), format!("{n:04x}"))
        });
        group.lists();
        writer.close().unwrap();
        table.extend(rows);
    }
    (file.into_inner().unwrap(), table)
}

struct Group<'a, 'w> {
    writer: &'a mut SerializedRowGroupWriter<'w, Vec<u8>>,
    numbers: &'a [u64],
    rows: &'a mut [Vec<String>],
}

impl Group<'_, '_> {
    /// The multiples of `nulls` are null. `value` gives any other number's value and text.
    fn column<T: DataType>(&mut self, nulls: u64, value: impl Fn(u64) -> (T::T, String)) {
        let (mut values, mut definitions) = (Vec::new(), Vec::new());
        for (&number, row) in self.numbers.iter().zip(&mut *self.rows) {
            let (value, text) =
                (number.checked_rem(nulls) != Some(0)).then(|| value(number)).unzip();
            definitions.push(i16::from(value.is_some()));
            values.extend(value);
            row.push(text.unwrap_or("null".into()));
        }
        self.write::<T>(&values, (nulls > 0).then_some(&definitions), None);
    }

    fn lists(&mut self) {
        let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
        for (&number, row) in self.numbers.iter().zip(&mut *self.rows) {
            let item = |place: u64| (place != 2).then(|| format!("reply {}", number + place));
            let list = (number % 7 > 0).then(|| Vec::from_iter((0..number % 5).map(item)));
            let items = list.as_deref().unwrap_or_default();
            if items.is_empty() {
                definitions.push(i16::from(list.is_some()));
            }
            definitions.extend(items.iter().map(|item| 2 + i16::from(item.is_some())));
            repetitions.push(0);
            repetitions.resize(definitions.len(), 1);
            values.extend(items.iter().flatten().map(|item| ByteArray::from(item.as_str())));
            row.push(json!(list).to_string());
        }
        self.write::<ByteArrayType>(&values, Some(&definitions), Some(&repetitions));
    }

    fn write<T: DataType>(
        &mut self,
        values: &[T::T],
        definitions: Option<&[i16]>,
        repetitions: Option<&[i16]>,
    ) {
        let mut column = self.writer.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(values, definitions, repetitions).unwrap();
        column.close().unwrap();
    }
}

#[test]
fn every_encoding_is_read_and_damage_is_an_error() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..90 {
        let mut data = vec![0; 16 + 3 * (round % 3)];
        rng.fill(&mut data);
        parquet(&data);
    }
}
