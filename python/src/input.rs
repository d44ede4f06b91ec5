//! Columns of text from Python: Arrow arrays as they are, and anything else as a copy.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{ArrayAccessor, ArrayRef};
use arrow_schema::DataType;
use muster::TextColumn;
use muster::camelot::Size;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyList, PyString, PyTuple};
use pyo3_arrow::input::AnyArray;

pub struct Texts {
    chunks: Vec<ArrayRef>,
    /// The row at which each chunk ends.
    ends: Vec<usize>,
    /// The rows that were lists or objects, in order.
    json_rows: Vec<usize>,
    content: Content,
}

/// What a column holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// As text, or as `encode` returns them. The size is that of boards that give none.
    Boards(Option<Size>),
    /// Text, which may be stored JSON, or any list or object that holds a model's reply.
    Answers,
    /// The same, but any text is as the model wrote it.
    Completions,
}

impl Texts {
    /// Reads a column. One string, or one board's array, is a column of one row.
    pub fn new(column: &Bound<'_, PyAny>, content: Content) -> PyResult<Self> {
        let mut json_rows = Vec::new();
        let mut copy = |items: &Bound<'_, PyAny>| copy(items, content, &mut json_rows);
        let chunks = if column.is_instance_of::<PyString>() {
            vec![copy(PyTuple::new(column.py(), [column])?.as_any())?]
        } else if is_list_of_strings(column) {
            vec![copy(column)?]
        } else if let Some(chunks) = borrow(column, content)? {
            chunks
        } else if let Some(boards) = decoded(column, content)? {
            vec![copy(boards.as_any())?]
        } else {
            vec![copy(&items(column)?)?]
        };
        let ends = chunks.iter().scan(0, |end, chunk| {
            *end += chunk.len();
            Some(*end)
        });
        Ok(Self { ends: ends.collect(), chunks, json_rows, content })
    }
}

/// By its first item. This is the usual column, which is spared the search for other kinds.
fn is_list_of_strings(column: &Bound<'_, PyAny>) -> bool {
    column.is_instance_of::<PyList>()
        && column.get_item(0).is_ok_and(|first| first.is_instance_of::<PyString>())
}

/// The chunks of an Arrow column of strings, or `None` if `column` is no such thing.
fn borrow(column: &Bound<'_, PyAny>, content: Content) -> PyResult<Option<Vec<ArrayRef>>> {
    let not_a_column =
        || PyTypeError::new_err("expected one column, found a table or a dictionary");
    if column.is_instance_of::<PyDict>() || column.get_type().hasattr("columns")? {
        return Err(not_a_column());
    }
    // pandas offers Arrow even when it cannot: without pyarrow, or for mixed objects.
    let Ok(array) = column.extract::<AnyArray>() else { return Ok(None) };
    match array.field()?.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
            Ok(Some(array.into_chunked_array()?.into_inner().0))
        }
        DataType::Struct(_) if matches!(content, Content::Boards(_)) => Err(not_a_column()),
        _ => Ok(None),
    }
}

/// The boards in an array from `encode`, or `None` if `array` is no such thing.
fn decoded<'py>(
    array: &Bound<'py, PyAny>,
    content: Content,
) -> PyResult<Option<Bound<'py, PyList>>> {
    let Content::Boards(size) = content else { return Ok(None) };
    let arrays = array.py().import(intern!(array.py(), "muster._arrays"))?;
    let boards = arrays
        .call_method1("boards_in", (array, size.is_some_and(|size| size != Size::STANDARD)))?;
    Ok(boards.cast_into().ok())
}

/// The board in one row of a column, or `None` if `item` is not the array of one board.
fn decoded_row(
    item: &Bound<'_, PyAny>,
    index: usize,
    content: Content,
) -> PyResult<Option<String>> {
    let py = item.py();
    let place = |error: PyErr| match error.is_instance_of::<PyValueError>(py) {
        true => {
            PyValueError::new_err(format!("in the array at index {index}: {}", error.value(py)))
        }
        false => error,
    };
    let boards = decoded(item, content).map_err(place)?.filter(|boards| boards.len() == 1);
    boards.map(|boards| boards.get_item(0)?.extract()).transpose()
}

/// The column's values as Python's own objects. pyarrow, Polars and NumPy each have a name for that.
fn items<'py>(column: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    for method in ["to_pylist", "to_list", "tolist"] {
        if column.hasattr(method)? {
            return column.call_method0(method);
        }
    }
    Ok(column.clone())
}

fn copy(
    items: &Bound<'_, PyAny>,
    content: Content,
    json_rows: &mut Vec<usize>,
) -> PyResult<ArrayRef> {
    let py = items.py();
    let mut texts = LargeBinaryBuilder::with_capacity(0, 0);
    for (index, item) in items.try_iter()?.enumerate() {
        let item = item?;
        if index % (1 << 16) == 0 {
            py.check_signals()?;
        }
        if let Ok(text) = item.cast::<PyString>() {
            texts.append_value(&*text.to_string_lossy());
        } else if let Ok(bytes) = item.cast::<PyBytes>() {
            texts.append_value(bytes.as_bytes());
        } else if is_missing(&item)? {
            texts.append_null();
        } else if let Some(reply) = as_json(&item, content)? {
            texts.append_value(reply);
            json_rows.push(index);
        } else if let Some(board) = decoded_row(&item, index, content)? {
            texts.append_value(board);
        } else {
            let found = item.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "expected a string at index {index}, found {found}"
            )));
        }
    }
    Ok(Arc::new(texts.finish()))
}

/// `None`, or what pandas writes for it.
fn is_missing(item: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_nan = item.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan());
    Ok(item.is_none() || is_nan || item.get_type().name()? == "NAType")
}

/// A reply as the library reads it, or `None` if `item` is no list or object of a reply.
fn as_json(item: &Bound<'_, PyAny>, content: Content) -> PyResult<Option<String>> {
    if matches!(content, Content::Boards(_)) {
        return Ok(None);
    }
    let replies = item.py().import(intern!(item.py(), "muster._replies"))?;
    replies.call_method1("as_json", (item,))?.extract()
}

impl TextColumn for Texts {
    fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn is_json(&self, row: usize) -> Option<bool> {
        let is_json = self.json_rows.binary_search(&row).is_ok();
        (is_json || self.content == Content::Completions).then_some(is_json)
    }

    fn read<'a>(&'a self, rows: Range<usize>, cells: &mut Vec<Option<&'a [u8]>>) {
        let first = self.ends.partition_point(|&end| end <= rows.start);
        for (chunk, &end) in self.chunks[first..].iter().zip(&self.ends[first..]) {
            let start = end - chunk.len();
            if start >= rows.end {
                break;
            }
            let rows = rows.start.max(start) - start..rows.end.min(end) - start;
            match chunk.data_type() {
                DataType::Utf8 => read(chunk.as_string::<i32>(), rows, cells),
                DataType::LargeUtf8 => read(chunk.as_string::<i64>(), rows, cells),
                DataType::Utf8View => read(chunk.as_string_view(), rows, cells),
                _ => read(chunk.as_binary::<i64>(), rows, cells),
            }
        }
    }
}

fn read<'a, T: AsRef<[u8]> + ?Sized + 'a>(
    array: impl ArrayAccessor<Item = &'a T>,
    rows: Range<usize>,
    cells: &mut Vec<Option<&'a [u8]>>,
) {
    cells.extend(rows.map(|row| array.is_valid(row).then(|| array.value(row).as_ref())));
}
