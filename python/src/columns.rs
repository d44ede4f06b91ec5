//! An operation's result, as Arrow arrays or as lists.

use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{
    ArrayIterator, ArrayRef, Float64Array, Int64Array, LargeStringArray, StructArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use muster::{ColumnValues, Table};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};
use pyo3_arrow::PyField;
use pyo3_arrow::ffi::{to_schema_pycapsule, to_stream_pycapsule};

type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

#[pyclass(frozen, module = "muster._native")]
pub struct Columns {
    fields: Fields,
    #[pyo3(get)]
    rows: usize,
    /// Made on first use, from the table's own buffers.
    chunks: Lazy<Vec<StructArray>>,
}

impl From<Table> for Columns {
    fn from(table: Table) -> Self {
        let field = |field: &muster::Field| {
            let data_type = match field.data_type {
                muster::DataType::Integer => DataType::Int64,
                muster::DataType::Float => DataType::Float64,
                _ => DataType::LargeUtf8,
            };
            Field::new(field.name, data_type, true)
        };
        let fields: Fields = table.fields().iter().map(field).collect();
        let chunk = {
            let fields = fields.clone();
            move |columns: Vec<ColumnValues>| {
                StructArray::new(fields.clone(), columns.into_iter().map(array).collect(), None)
            }
        };
        let rows = table.rows();
        let chunks = move || table.into_chunks().map(chunk).collect();
        Self { fields, rows, chunks: LazyLock::new(Box::new(chunks)) }
    }
}

fn array(values: ColumnValues) -> ArrayRef {
    fn nulls<T: Copy>(values: &[T], is_valid: impl Fn(T) -> bool) -> Option<NullBuffer> {
        let valid = BooleanBuffer::collect_bool(values.len(), |row| is_valid(values[row]));
        Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0)
    }
    match values {
        ColumnValues::Integer(counts) => {
            let nulls = nulls(&counts, |count| count >= 0);
            Arc::new(Int64Array::new(counts.into(), nulls))
        }
        ColumnValues::Float(fractions) => {
            let nulls = nulls(&fractions, |fraction| !fraction.is_nan());
            Arc::new(Float64Array::new(fractions.into(), nulls))
        }
        ColumnValues::Category { names, codes } => Arc::new(LargeStringArray::from_iter_values(
            codes.into_iter().map(|code| names[usize::from(code)]),
        )),
        ColumnValues::Text { bytes, offsets } => {
            Arc::new(LargeStringArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), None))
        }
        _ => unreachable!("the library is of the same version, and has no other kind of column"),
    }
}

impl Columns {
    fn row_field(&self) -> Arc<Field> {
        Arc::new(Field::new_struct("", self.fields.clone(), false))
    }

    /// Whether rows of this type hold the same columns with the same values.
    fn fits(&self, row: &Field) -> bool {
        let DataType::Struct(fields) = row.data_type() else { return false };
        let fits = |(own, other): (&FieldRef, &FieldRef)| {
            let are_texts = own.data_type().is_string() && other.data_type().is_string();
            own.name() == other.name()
                && other.is_nullable()
                && (are_texts || own.data_type() == other.data_type())
        };
        fields.len() == self.fields.len() && self.fields.iter().zip(fields).all(fits)
    }
}

#[pymethods]
impl Columns {
    /// The name of each column, with `int64`, `float64` or `string`.
    fn schema(&self) -> Vec<(&str, &str)> {
        let type_name = |data_type: &DataType| match data_type {
            DataType::Int64 => "int64",
            DataType::Float64 => "float64",
            _ => "string",
        };
        self.fields.iter().map(|field| (&**field.name(), type_name(field.data_type()))).collect()
    }

    /// The first `rows` values of the column with this index.
    fn to_list<'py>(
        &self,
        py: Python<'py>,
        column: usize,
        rows: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        for chunk in py.detach(|| &*self.chunks) {
            py.check_signals()?;
            let values = chunk.column(column);
            let values = values.slice(0, values.len().min(rows - list.len()));
            if let Some(counts) = values.as_primitive_opt::<Int64Type>() {
                counts.iter().try_for_each(|count| list.append(count))?;
            } else if let Some(fractions) = values.as_primitive_opt::<Float64Type>() {
                fractions.iter().try_for_each(|fraction| list.append(fraction))?;
            } else {
                values.as_string::<i64>().iter().try_for_each(|text| list.append(text))?;
            }
        }
        Ok(list)
    }

    fn arrow_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        Ok(to_schema_pycapsule(py, &*self.row_field())?)
    }

    fn arrow_stream<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a request go unmet. The caller then casts, and checks the values.
        let requested_schema = requested_schema.filter(|capsule| {
            PyField::from_arrow_pycapsule(capsule).is_ok_and(|row| self.fits(&row.into_inner()))
        });
        let chunks = py.detach(|| self.chunks.clone());
        let arrays = chunks.into_iter().map(|chunk| Ok(Arc::new(chunk) as ArrayRef));
        let stream = Box::new(ArrayIterator::new(arrays, self.row_field()));
        Ok(to_stream_pycapsule(py, stream, requested_schema)?)
    }
}
