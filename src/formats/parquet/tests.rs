use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field as ArrowField, TimeUnit};
use bytes::Bytes;
use parquet::file::metadata::{FileMetaData, KeyValue, ParquetMetaDataReader};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::SchemaDescriptor;
use serde_json::json;
use tempfile::TempDir;

use super::arrow_hints;
use super::chunk_encoder::ChunkEncoder;
use super::encodings::{HybridDecoder, encode_hybrid};
use super::footer::{FooterWriter, MAGIC, MAX_COLUMNS};
use super::input::ParquetFile;
use super::properties::read;
use super::schema::Node;
use super::value_type::ValueType;
use super::writer::ParquetWriter;
use crate::formats::{Block, Opened, TableWriter};
use crate::runtime::{Result, Runtime};
use crate::storage::Output;
use crate::{Context, Files, SolveOptions};

/// A definition level, a repetition level, and any value.
type Entry = (u8, u8, Option<Vec<u8>>);

fn describe(fields: &str, pairs: &[(String, String)]) -> FileMetaData {
    let root = parse_message_type(&format!("message rows {{ {fields} }}")).unwrap();
    let pairs = pairs.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    FileMetaData::new(
        1,
        0,
        None,
        Some(pairs.collect()),
        Arc::new(SchemaDescriptor::new(root.into())),
        None,
    )
}

/// Writes one row group. A page may end after every thousand entries, even within a row.
fn write(path: &Path, file: FileMetaData, leaves: &[Vec<Entry>]) {
    let mut block = Block::default();
    let group = &mut block.group;
    group.rows = leaves[0].iter().filter(|entry| entry.1 == 0).count();
    for (column, entries) in file.schema_descr().columns().iter().zip(leaves) {
        let mut chunk =
            ChunkEncoder::new(column.clone(), &ValueType::of(column.self_type()), None, Vec::new());
        for run in entries.chunks(1000) {
            for (definition, repetition, value) in run {
                chunk.push_levels(*definition, *repetition);
                value.iter().for_each(|value| chunk.push_value(value));
            }
            chunk.end_rows().unwrap();
        }
        group.encoders.push(chunk);
    }
    let output = Output::open(&Runtime::default(), Some(path)).unwrap();
    let mut writer = Box::new(ParquetWriter::new(file, output).unwrap());
    writer.write(&mut block).unwrap();
    writer.close().unwrap().put_in_place().unwrap();
}

#[test]
fn the_hybrid_encoding_reads_back_at_every_width() {
    let mut rng = fastrand::Rng::with_seed(2);
    for width in 0..=32 {
        let run = |_| vec![rng.u64(..1 << width) as u32; [1, 1, 1, 7, 8, 30][rng.usize(..6)]];
        let (values, mut bytes) = (Vec::from_iter((0..50).flat_map(run)), Vec::new());
        encode_hybrid(&values, width, &mut bytes);
        let (mut decoder, mut decoded) = (HybridDecoder::new(bytes.into(), width), Vec::new());
        for piece in values.chunks(13) {
            decoder.read(piece.len(), &mut decoded, |value| value).unwrap();
        }
        assert_eq!(decoded, values);
        assert!(decoder.read(8, &mut decoded, |value| value).is_err());
    }
    // The numbers 0 to 7 in three bits each, as Parquet's `Encodings.md` packs them.
    let (packed, mut decoded) =
        (Bytes::from_static(&[3, 0b1000_1000, 0b1100_0110, 0b1111_1010]), Vec::new());
    HybridDecoder::new(packed, 3).read(8, &mut decoded, |value| value).unwrap();
    assert_eq!(decoded, Vec::from_iter(0..8));
}

#[test]
fn a_list_may_go_on_over_several_pages() {
    let lengths = [5, 40_000, 1, 70_000, 2, 16_992, 3];
    let item = |place: i32| (1, u8::from(place > 0), Some(place.to_le_bytes().into()));
    let entries = lengths.iter().flat_map(|&length| (0..length).map(item)).collect();
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.parquet");
    write(&path, describe("repeated int32 numbers;", &[]), &[entries]);
    let expected = lengths.map(|length| vec![json!(Vec::from_iter(0..length)).to_string()]);
    for (start, slice_rows) in [(0, u64::MAX), (0, 1), (2, 1), (4, u64::MAX)] {
        assert!(read(&path, start, slice_rows).unwrap() == expected[start as usize..]);
    }
}

#[test]
fn a_footer_has_any_number_of_row_groups() {
    for count in [0, 1, 14, 15, 200] {
        let file = describe("optional double share;", &[("key".into(), "value".into())]);
        let schema = file.schema_descr_ptr();
        let mut footer = FooterWriter::new(file);
        for rows in 0..count {
            let chunk = ChunkEncoder::new(schema.column(0), &ValueType::DOUBLE, None, Vec::new());
            let group = parquet::file::metadata::RowGroupMetaData::builder(schema.clone())
                .set_num_rows(rows)
                .add_column_metadata(chunk.finish().unwrap().metadata);
            footer.add(group.build().unwrap()).unwrap();
        }
        let bytes = Bytes::from([MAGIC, &footer.finish().unwrap()].concat());
        let read = ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap();
        assert!(read.row_groups().iter().map(|group| group.num_rows()).eq(0..count));
        assert_eq!(read.file_metadata().num_rows(), (0..count).sum::<i64>());
        assert_eq!(read.file_metadata().key_value_metadata().unwrap()[0].key, "key");
        assert!(
            bytes[..bytes.len() - 8].ends_with(&[0x1C, 0, 0, 0]),
            "the order is not TYPE_ORDER"
        );
    }
}

#[test]
fn a_footer_that_is_cut_or_past_a_limit_is_refused() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.parquet");
    let open = |footer: &[u8]| {
        std::fs::write(&path, [MAGIC, footer].concat()).unwrap();
        ParquetFile::open(&Opened::new(Some(&path)).unwrap()).err().map(|error| error.to_string())
    };
    let footer = |fields: String| FooterWriter::new(describe(&fields, &[])).finish().unwrap();
    let wide = |columns| footer("optional int32 a;".repeat(columns));
    let deep = |levels| {
        footer("optional group a {".repeat(levels) + "optional int32 a;" + &"}".repeat(levels))
    };
    assert_eq!((open(&wide(MAX_COLUMNS)), open(&deep(127))), (None, None));
    assert!(open(&wide(MAX_COLUMNS + 1)).unwrap().contains("the limit for Parquet is 16384"));
    assert!(open(&deep(128)).unwrap().contains("the limit is 128"));
    let sound = wide(2);
    for length in 0..sound.len() - 8 {
        let cut = [&sound[..length], &(length as u32).to_le_bytes(), MAGIC].concat();
        assert!(open(&cut).unwrap().contains("a.parquet is a truncated"));
    }
}

/// Inputs that have a board and a column `v`.
struct Inputs {
    folder: TempDir,
    paths: Vec<PathBuf>,
}

/// The column `v` of a Parquet file with one row.
#[derive(Clone)]
struct Value {
    field: &'static str,
    bytes: Option<Vec<u8>>,
    pairs: Vec<(String, String)>,
}

fn value(field: &'static str, bytes: impl AsRef<[u8]>) -> Value {
    Value { field, bytes: Some(bytes.as_ref().into()), pairs: Vec::new() }
}

fn long(number: i64) -> Value {
    value("int64 v", number.to_le_bytes())
}

impl Value {
    fn with(mut self, key: &str, object: serde_json::Value) -> Self {
        self.pairs.push((key.into(), object.to_string()));
        self
    }

    fn with_hint(mut self, hint: ArrowField) -> Self {
        let field = |name| Node::leaf(name, true, ValueType::TEXT);
        let mut pairs = Default::default();
        arrow_hints::store(
            &[field("board"), Node { hint: Some(hint.into()), ..field("v") }],
            &mut pairs,
        );
        self.pairs.extend(pairs);
        self
    }

    fn with_type(self, data_type: Arrow) -> Self {
        self.with_hint(ArrowField::new("v", data_type, true))
    }
}

impl Inputs {
    fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), paths: Vec::new() }
    }

    fn next_path(&mut self, extension: &str) -> PathBuf {
        self.paths.push(self.folder.path().join(format!("{}.{extension}", self.paths.len())));
        self.paths[self.paths.len() - 1].clone()
    }

    fn parquet(mut self, Value { field, bytes, pairs }: &Value) -> Self {
        let file = describe(&format!("optional binary board (STRING); optional {field};"), pairs);
        let leaves =
            [vec![(1, 0, Some(b"E5".into()))], vec![(bytes.is_some().into(), 0, bytes.clone())]];
        write(&self.next_path("parquet"), file, &leaves);
        self
    }

    fn text(mut self, extension: &str, text: &str) -> Self {
        std::fs::write(self.next_path(extension), text).unwrap();
        self
    }

    fn output(&self) -> PathBuf {
        self.folder.path().join("out.parquet")
    }

    /// The values of `v` in one result, with spaces between them.
    fn join(&self) -> Result<String> {
        crate::solve_files(
            &Context::new(),
            &Files::new(&self.paths, self.output()),
            &SolveOptions::default(),
        )?;
        Ok(Vec::from_iter(read(&self.output(), 0, u64::MAX)?.iter().map(|row| &*row[1])).join(" "))
    }
}

fn period(unit: &str) -> Value {
    let pairs = [("ARROW:extension:name", "pandas.period"), ("ARROW:extension:metadata", unit)];
    let pairs = HashMap::from(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
    long(600).with_hint(ArrowField::new("v", Arrow::Int64, true).with_metadata(pairs))
}

fn category(name: &str, is_ordered: bool) -> Value {
    let hint = ArrowField::new_dictionary("v", Arrow::Int8, Arrow::Utf8, true);
    value("binary v (STRING)", name).with_hint(hint.with_dict_is_ordered(is_ordered))
}

fn zoned(field: &'static str, count: i64, zone: &str) -> Value {
    value(field, count.to_le_bytes())
        .with_type(Arrow::Timestamp(TimeUnit::Millisecond, Some(zone.into())))
}

const MILLIS: &str = "int64 v (TIMESTAMP(MILLIS,true))";
const MICROS: &str = "int64 v (TIMESTAMP(MICROS,true))";

#[test]
fn listed_pairs_are_joined_and_no_value_changes() {
    for (one, other, expected) in [
        (value("int32 v (INTEGER(32,false))", [255; 4]), long(-1), "4294967295 -1"),
        (long(3), value("float v", 0.5f32.to_le_bytes()), "3.0 0.5"),
        (long(7), value("int32 v (DECIMAL(5,2))", 25i32.to_le_bytes()), "7.00 0.25"),
        (value("binary v", "a"), category("b", false), "a b"),
        (category("a", false), category("b", false), "a b"),
        (period("M"), period("M"), "600 600"),
        (period("M"), Value { bytes: None, ..period("D") }, "600 null"),
        (
            zoned(MILLIS, 1, "+01:00"),
            zoned(MICROS, 1, "+01:00"),
            "1970-01-01T01:00:00.001+01:00 1970-01-01T01:00:00.000001+01:00",
        ),
        (
            zoned(MILLIS, 0, "+00:00"),
            value(MILLIS, [0; 8]),
            "1970-01-01T00:00:00Z 1970-01-01T00:00:00Z",
        ),
    ] {
        assert_eq!(Inputs::new().parquet(&one).parquet(&other).join().unwrap(), expected);
    }
}

#[test]
fn any_other_difference_stops_the_run() {
    let labels = |names: [&str; 2]| {
        let feature = json!({"v": {"names": names, "_type": "ClassLabel"}});
        long(0).with("huggingface", json!({"info": {"features": feature}}))
    };
    let dtype =
        |name| long(1).with("pandas", json!({"columns": [{"name": "v", "numpy_type": name}]}));
    let spark = |name| {
        let schema = json!({"fields": [{"name": "v", "type": name, "metadata": {}}]});
        long(1).with("org.apache.spark.sql.parquet.row.metadata", schema)
    };
    for (one, other) in [
        (period("M"), period("D")),
        (period("M"), long(600)),
        (dtype("period[M]"), dtype("int64")),
        (spark("interval day"), spark("long")),
        (labels(["easy", "hard"]), labels(["hard", "easy"])),
        (labels(["easy", "hard"]), long(5)),
        (category("a", true), category("a", false)),
        (
            value("int64 v (TIME(MICROS,true))", [0; 8]),
            value("int64 v (TIME(MICROS,false))", [0; 8]),
        ),
        (zoned(MILLIS, 0, "Europe/Paris"), zoned(MILLIS, 0, "Asia/Tokyo")),
        (long(1).with_type(Arrow::Timestamp(TimeUnit::Second, None)), long(1)),
        (long((1 << 53) + 1), value("double v", [0; 8])),
    ] {
        for [first, second] in [[&one, &other], [&other, &one]] {
            let error =
                Inputs::new().parquet(first).parquet(second).join().unwrap_err().to_string();
            assert!(
                ["0.parquet", "1.parquet", "\"v\""].iter().all(|name| error.contains(name)),
                "{error}"
            );
        }
    }
}

#[test]
fn a_value_as_muster_spells_it_joins_its_own_column() {
    for (typed, spelling) in [
        (value("double v", 1e-7f64.to_le_bytes()), "1e-7"),
        (value("double v", f64::NEG_INFINITY.to_le_bytes()), "-Infinity"),
        (value("float v", 0.1f32.to_le_bytes()), "0.1"),
        (value("fixed_len_byte_array(2) v (FLOAT16)", [0, 0x3E]), "1.5"),
        (value("int32 v (DATE)", (-719_529i32).to_le_bytes()), "-0001-12-31"),
        (value("int64 v (TIME(NANOS,false))", 5i64.to_le_bytes()), "00:00:00.000000005"),
        (
            value("int64 v (TIMESTAMP(MILLIS,false))", (-1i64).to_le_bytes()),
            "1969-12-31T23:59:59.999",
        ),
        (zoned(MILLIS, 0, "America/St_Johns"), "1969-12-31T20:30:00-03:30"),
        // In Tokyo, this is after the last day that has a text.
        (zoned(MILLIS, 8_210_266_876_799_000, "Asia/Tokyo"), "+262142-12-31T23:59:59Z"),
    ] {
        let inputs =
            Inputs::new().parquet(&typed).text("csv", &format!("board,v\nE5,{spelling}\n"));
        assert_eq!(inputs.join().unwrap(), format!("{spelling} {spelling}"));
    }
    for (typed, extension, text) in [
        (long(1), "csv", "board,v\nE5,007\n"),
        (value("double v", [0; 8]), "csv", "board,v\nE5,1.10\n"),
        (value("float v", [0; 4]), "csv", "board,v\nE5,0.123456789\n"),
        (period("M"), "csv", "board,v\nE5,7\n"),
        (long(1), "jsonl", r#"{"board":"E5","v":"7"}"#),
    ] {
        assert!(Inputs::new().parquet(&typed).text(extension, text).join().is_err(), "{text}");
    }
}

#[test]
fn the_values_of_a_json_key_decide_its_type() {
    for (values, expected, value_type) in [
        (["0", "999999999999999999"], "0 999999999999999999", ValueType::INTEGER),
        (["-1", "9223372036854775807"], "-1 9223372036854775807", ValueType::INTEGER),
        (["1", "0.50"], "1.0 0.5", ValueType::DOUBLE),
        (["null", "true"], "null true", ValueType::BOOLEAN),
        (["9007199254740993", "0.50"], "9007199254740993 0.50", ValueType::TEXT),
        (["1", "\"2\""], "1 2", ValueType::TEXT),
    ] {
        let file = |inputs: Inputs, value| {
            inputs.text("jsonl", &format!("{{\"board\":\"E5\",\"v\":{value}}}\n"))
        };
        let inputs = values.into_iter().fold(Inputs::new(), file);
        assert_eq!(inputs.join().unwrap(), expected);
        let result = ParquetFile::open(&Opened::new(Some(&inputs.output())).unwrap()).unwrap();
        assert_eq!(result.schema.columns[1].value_type(), Some(&value_type));
    }
}

#[test]
fn a_map_is_carried_though_arrow_s_schema_calls_it_a_list() {
    let fields = "optional binary board (STRING); optional group v (MAP) {
        repeated group key_value { required binary key (STRING); optional binary value (STRING); }
    }";
    let pairs = long(0).with_type(Arrow::new_list(Arrow::Int64, true)).pairs;
    let leaves =
        [(1, "E5"), (2, "a"), (3, "b")].map(|(level, text)| vec![(level, 0, Some(text.into()))]);
    let mut inputs = Inputs::new();
    write(&inputs.next_path("parquet"), describe(fields, &pairs), &leaves);
    assert_eq!(inputs.join().unwrap(), r#"{"a":"b"}"#);
}

#[test]
fn small_files_share_a_row_group() {
    let file = |inputs: Inputs, number| match number % 3 {
        0 => inputs.text("csv", "board\nE5\n"),
        1 => inputs.text("csv", &format!("board,v\nE5,{number}\n")),
        _ => inputs.parquet(&long(number)),
    };
    let inputs = (1..=6).fold(Inputs::new(), file);
    assert_eq!(inputs.join().unwrap(), "1 2 null 4 5 null");
    let result = SerializedFileReader::new(std::fs::File::open(inputs.output()).unwrap()).unwrap();
    assert_eq!(
        (result.num_row_groups(), result.get_row_iter(None).unwrap().flatten().count()),
        (1, 6)
    );
}

#[test]
fn integers_have_their_usual_digits() {
    let ends = [i64::MIN, -1, 99_999_999, 100_000_000, i64::MAX];
    // Every value of each half of the eight digits.
    for value in (0..10_000).flat_map(|half| [half, half * 10_001]).chain(ends) {
        let mut room = [0; 20];
        let length = super::value_text::write_integer(value, &mut room);
        assert_eq!(&room[..length], value.to_string().as_bytes());
    }
}
