//! Takes typed values out of a call's keyword arguments.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use muster::options::{OptionValue, Options, ValueKind, choose};
use muster::{GenerateOptions, PuzzleName, Splits, VerifyOptions};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyRange, PyRangeMethods, PyString};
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

    pub fn flag(&mut self, name: &str) -> PyResult<bool> {
        Ok(self.read(name, |value| value.extract())?.unwrap_or(false))
    }

    /// Takes the keyword only if it is a string that `parse` accepts.
    pub fn take_if<T>(&mut self, name: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
        let index = self.0.iter().position(|(key, _)| key == name)?;
        let value = parse(self.0[index].1.extract().ok()?)?;
        self.0.remove(index);
        Some(value)
    }

    /// Sets one of the library's options, if its keyword was given.
    pub fn set(&mut self, name: &str, option: &mut dyn OptionValue) -> PyResult<()> {
        let kind = option.kind();
        self.read(name, |value| option.set(&as_text(value, kind)?).map_err(value_error)).map(drop)
    }

    /// Sets each of `options` that the function offers, from the keyword of its name.
    pub fn fill(
        &mut self,
        options: &mut impl Options,
        is_offered: fn(&str) -> bool,
    ) -> PyResult<()> {
        let mut offered = options.entries().into_iter().filter(|entry| is_offered(entry.name));
        offered.try_for_each(|entry| self.set(entry.name, entry.value))
    }

    /// Takes all the options of a struct.
    pub fn options<T: Options>(&mut self) -> PyResult<T> {
        let mut options = T::default();
        self.fill(&mut options, |_| true)?;
        Ok(options)
    }

    /// Takes the options of `verify`. `extract=False` is the command's `--no-extract`.
    pub fn grading(&mut self) -> PyResult<VerifyOptions> {
        let extract: Option<bool> = self.read("extract", |value| value.extract())?;
        let mut options: VerifyOptions = self.options()?;
        options.extract = extract == Some(true);
        options.no_extract |= extract == Some(false);
        Ok(options)
    }

    /// Takes the options for `rows` boards of `puzzle`.
    pub fn corpus(&mut self, puzzle: &str, rows: i64) -> PyResult<GenerateOptions> {
        let mut options: GenerateOptions = self.options()?;
        options.puzzle = puzzle_named(puzzle)?;
        options.rows = rows.try_into().map_err(|_| value_error("`rows` cannot be negative"))?;
        Ok(options)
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

pub fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

pub fn puzzle_named(name: &str) -> PyResult<PuzzleName> {
    choose(name, PuzzleName::VARIANTS).map_err(value_error)
}

/// A keyword's value as the command line spells it. It fails if the value is of the wrong type.
fn as_text(value: &Bound<'_, PyAny>, kind: ValueKind) -> PyResult<OsString> {
    let is_string = value.is_instance_of::<PyString>();
    let text = match kind {
        ValueKind::Path => return Ok(value.extract::<PathBuf>()?.into()),
        ValueKind::Text => value.extract()?,
        ValueKind::Range | ValueKind::Shares | ValueKind::Column if is_string => value.extract()?,
        ValueKind::Limit if is_string && value.eq("none")? => value.extract()?,
        ValueKind::Count | ValueKind::Limit | ValueKind::Column => {
            value.extract::<u64>()?.to_string()
        }
        ValueKind::Switch => value.extract::<bool>()?.to_string(),
        ValueKind::Fraction => value.extract::<f64>()?.to_string(),
        ValueKind::Range => bounds(value).map(|[least, most]| format!("{least}..{most}"))?,
        ValueKind::Shares => {
            let shares: Vec<(String, f64)> = value.cast::<PyDict>()?.items().extract()?;
            Splits::new(shares).map_err(value_error)?.to_string()
        }
    };
    Ok(text.into())
}

/// The inclusive bounds of a number, a pair or a `range`.
fn bounds(value: &Bound<'_, PyAny>) -> PyResult<[u32; 2]> {
    if let Ok(range) = value.cast::<PyRange>() {
        if range.step()? != 1 {
            return Err(value_error("a range must have the step 1"));
        }
        return Ok([range.start()?.try_into()?, (range.stop()? - 1).try_into()?]);
    }
    if value.len().is_ok() { value.extract() } else { value.extract().map(|number| [number; 2]) }
}
