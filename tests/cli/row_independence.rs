//! A row's answer and its carried values depend on that row alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::Arc;

use fastrand::Rng;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::reader::SerializedFileReader;
use parquet::file::writer::SerializedFileWriter;
use parquet::record::Field;
use parquet::schema::parser::parse_message_type;
use serde_json::{Map, Value, json};

use crate::workdir::*;

const FORMATS: [&str; 4] = ["csv", "tsv", "jsonl", "parquet"];
const ODD_ROWS: usize = 20;
/// With their padding, these are more than the rows and the bytes that are sampled.
const PLAIN_ROWS: usize = 220;

type Row = Map<String, Value>;
/// The cells of a result's row that are not empty, as text.
type Cells = BTreeMap<String, String>;

#[test]
fn solve_gives_each_row_what_it_gives_it_alone() {
    check("solve --solution", 1);
}

#[test]
fn verify_gives_each_row_what_it_gives_it_alone() {
    check("verify", 2);
}

#[test]
fn steps_gives_each_row_what_it_gives_it_alone() {
    check("steps", 3);
}

fn check(command: &str, seed: u64) {
    let (folder, mut rng) = (Workdir::new(), Rng::with_seed(seed));
    let results = |input: &str, format: &str| {
        let output = format!("out.{format}");
        let run = folder.run(&format!("{command} {input} -o {output} --no-escape-formulas -q"));
        assert!(matches!(run.code, Some(0 | 1)), "{input} to {format}: {}", run.stderr);
        let mut rows = read(&folder, &output);
        rows.retain(|row| row["id"].starts_with("odd"));
        rows
    };
    for is_nested in [false, true] {
        let odd: Vec<_> = (0..ODD_ROWS).map(|id| odd_row(id, is_nested, &mut rng)).collect();
        let plain: Vec<_> = (0..PLAIN_ROWS).map(|id| plain_row(id, is_nested)).collect();
        let alone = odd.iter().flat_map(|row| {
            write(&folder, "alone.jsonl", std::slice::from_ref(row));
            results("alone.jsonl", "jsonl")
        });
        let alone: Vec<_> = alone.collect();
        assert!(alone.len() >= ODD_ROWS, "{alone:?}");

        for (number, format) in FORMATS.into_iter().enumerate() {
            let (first, last) = (format!("first.{format}"), format!("last.{format}"));
            write(&folder, &first, &[&odd[..], &plain].concat());
            write(&folder, &last, &[&plain[..], &odd].concat());
            let (some, others) = odd.split_at(rng.usize(1..ODD_ROWS));
            let several = [format, FORMATS[(number + 1) % 4], format];
            let several = [0, 1, 2].map(|part| format!("part-{part}.{}", several[part]));
            for (name, rows) in
                several.iter().zip([&plain[..], some, &[&plain[..], others].concat()])
            {
                write(&folder, name, rows);
            }
            for input in [first, last, several.join(" ")] {
                for output in FORMATS {
                    let together = results(&input, output);
                    assert_eq!(together.len(), alone.len(), "{input} to {output}");
                    for (together, alone) in together.iter().zip(&alone) {
                        assert_eq!(together, alone, "{input} to {output}");
                    }
                }
            }
        }
    }
}

fn plain_row(id: usize, is_nested: bool) -> Row {
    let board = json!({"board": "A1B1"});
    let mut row = if is_nested { json!({"doc": board}) } else { board };
    row["id"] = format!("plain {id}").into();
    row["completion"] = "K:A1-B1".into();
    row["prompt"] = "word ".repeat(64).into();
    serde_json::from_value(row).unwrap()
}

fn odd_row(id: usize, is_nested: bool, rng: &mut Rng) -> Row {
    let mut pick = |choices: Value| rng.choice(choices.as_array().unwrap()).unwrap().clone();
    let mut board = Row::new();
    board.insert("board".into(), pick(json!(["A1B2C3", "A1B2C3", "a1 b1", "A1B1", "4x4:A1B2C3"])));
    let sizes = json!([
        {"size": "3x3"}, {"size": "3x3"}, {"size": "5 X 4"}, {"size": "NULL"}, {"size": null},
        {"size": "\\N"}, {"size": 3}, {"size": 4096}, {"size": [3, 3]}, {"size": "large"},
        {"rows": 3, "cols": 3}, {"rows": "NA", "cols": "NA"}, {"rows": 3, "cols": null},
        {"size": "NA", "rows": 3, "cols": 3}, {},
    ]);
    let sizes = sizes.as_array().unwrap();
    let mut row = Row::new();
    let is_beside_board = pick(json!([true, false])) == true;
    if is_beside_board { &mut board } else { &mut row }
        .extend(sizes[id % sizes.len()].as_object().unwrap().clone());
    if is_nested {
        row.insert("doc".into(), board.into());
    } else {
        row.extend(board);
    }
    row.insert("id".into(), format!("odd {id}").into());
    let replies = json!(["K:A1-B1", "So,\n<answer>K:A1-B1</answer>", "unsolvable", "No idea."]);
    row.insert("completion".into(), pick(replies));
    let notes = json!([
        "\"quoted\"",
        "\"half",
        "a 5\" board",
        "a,b;c\td|e",
        "two\nlines",
        "a\rreturn",
        "C:\\dir\\",
        "say \\\"hi\\\"",
        " café ",
        "=1+1",
        "+1 (555) 010",
        "NULL",
        "007",
        "#1",
        7,
        true,
    ]);
    row.insert("note".into(), pick(notes));
    let extras = pick(json!([
        {}, {}, {"count": 12}, {"count": -9_007_199_254_740_993_i64}, {"score": 0.25},
        {"flag": false}, {"meta": {"tags": [1, 2], "b": null}},
    ]));
    row.extend(extras.as_object().unwrap().clone());
    let endings = pick(json!([
        {}, {}, {"finish_reason": "length"}, {"finish_reason": "stop"}, {"stopReason": "refusal"},
        {"error": "timed out"}, {"error": "NA"},
    ]));
    row.extend(endings.as_object().unwrap().clone());
    row
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

fn delimiter(name: &str) -> u8 {
    if name.ends_with("tsv") { b'\t' } else { b',' }
}

fn write(folder: &Workdir, name: &str, rows: &[Row]) {
    let keys: BTreeSet<_> = rows.iter().flat_map(Row::keys).collect();
    let cell = |row: &Row, key: &str| row.get(key).and_then(text);
    if name.ends_with("jsonl") {
        folder
            .write(name, rows.iter().map(|row| json!(row).to_string() + "\n").collect::<String>());
    } else if name.ends_with("parquet") {
        let fields: String =
            keys.iter().map(|key| format!("optional binary {key} (UTF8);")).collect();
        let schema = Arc::new(parse_message_type(&format!("message row {{ {fields} }}")).unwrap());
        let file = File::create(folder.path(name)).unwrap();
        let mut writer = SerializedFileWriter::new(file, schema, Arc::default()).unwrap();
        for rows in rows.chunks(100) {
            let mut group = writer.next_row_group().unwrap();
            for key in &keys {
                let cells: Vec<_> = rows.iter().map(|row| cell(row, key)).collect();
                let levels: Vec<_> = cells.iter().map(|cell| i16::from(cell.is_some())).collect();
                let values: Vec<_> =
                    cells.iter().flatten().map(|cell| ByteArray::from(&cell[..])).collect();
                let mut column = group.next_column().unwrap().unwrap();
                column.typed::<ByteArrayType>().write_batch(&values, Some(&levels), None).unwrap();
                column.close().unwrap();
            }
            group.close().unwrap();
        }
        writer.close().unwrap();
    } else {
        let mut writer = csv::WriterBuilder::new()
            .delimiter(delimiter(name))
            .from_path(folder.path(name))
            .unwrap();
        writer.write_record(&keys).unwrap();
        for row in rows {
            writer.write_record(keys.iter().map(|key| cell(row, key).unwrap_or_default())).unwrap();
        }
    }
}

fn read(folder: &Workdir, name: &str) -> Vec<Cells> {
    let mut rows: Vec<Cells> = if name.ends_with("jsonl") {
        let cells = |row: Row| {
            row.into_iter().filter_map(|(key, value)| Some((key, text(&value)?))).collect()
        };
        folder.read(name).lines().map(|line| cells(serde_json::from_str(line).unwrap())).collect()
    } else if name.ends_with("parquet") {
        let cell = |(key, field)| match field {
            Field::Null => None,
            Field::Str(text) => Some((key, text)),
            Field::Double(number) => Some((key, number.to_string())),
            other => Some((key, other.to_string())),
        };
        let reader = SerializedFileReader::new(File::open(folder.path(name)).unwrap()).unwrap();
        reader
            .into_iter()
            .map(|row| row.unwrap().into_columns().into_iter().filter_map(cell).collect())
            .collect()
    } else {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter(name))
            .from_path(folder.path(name))
            .unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    };
    rows.iter_mut().for_each(|row| row.retain(|_, cell| !cell.is_empty()));
    rows
}
