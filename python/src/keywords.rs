//! Takes typed values out of a call's keyword arguments.

use std::fmt::Display;
use std::str::FromStr;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use strum::VariantArray;

/// The keyword arguments that have not been taken yet. `None` is the same as leaving one out.
#[derive(Default)]
pub struct Keywords<'py>(Vec<(String, Bound<'py, PyAny>)>);

impl<'py> FromPyObject<'_, 'py> for Keywords<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let items = object.cast::<PyDict>()?.iter();
        items.map(|(name, value)| Ok((name.extract()?, value))).collect::<PyResult<_>>().map(Self)
    }
}

impl<'py> Keywords<'py> {
    /// The keyword's value as `convert` reads it. An error names the keyword.
    pub fn read<T>(
        &mut self,
        name: &str,
        convert: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        let Some(index) = self.0.iter().position(|(key, _)| key == name) else { return Ok(None) };
        let (_, value) = self.0.remove(index);
        let name_it = |error: PyErr| {
            let message = format!("invalid `{name}={value:?}`: {}", error.value(value.py()));
            match error.is_instance_of::<PyTypeError>(value.py()) {
                true => PyTypeError::new_err(message),
                false => PyValueError::new_err(message),
            }
        };
        (!value.is_none()).then(|| convert(&value).map_err(name_it)).transpose()
    }

    pub fn value<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.read(name, |value| value.extract().map_err(Into::into))
    }

    pub fn flag(&mut self, name: &str) -> PyResult<bool> {
        Ok(self.value(name)?.unwrap_or(false))
    }

    /// A string in the form that the command line takes.
    pub fn parsed<T: FromStr<Err: Display>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.read(name, parse)
    }

    pub fn choice<T: VariantArray + Display + Copy>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.read(name, |value| choose(value.extract()?, T::VARIANTS))
    }

    /// Fails if a keyword is left, since it would be ignored.
    pub fn finish(self) -> PyResult<()> {
        match self.0.first() {
            Some((name, _)) => {
                Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'")))
            }
            None => Ok(()),
        }
    }
}

pub fn parse<T: FromStr<Err: Display>>(value: &Bound<'_, PyAny>) -> PyResult<T> {
    value.extract::<&str>()?.parse().map_err(value_error)
}

pub fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The one of `choices` that is called `name`.
pub fn choose<T: Display + Copy>(name: &str, choices: &[T]) -> PyResult<T> {
    let is_named = |choice: &&T| choice.to_string().eq_ignore_ascii_case(name);
    choices.iter().find(is_named).copied().ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| format!("'{choice}'")).collect();
        value_error(format!("expected one of {}", names.join(", ")))
    })
}
