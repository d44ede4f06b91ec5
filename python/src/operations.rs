//! The operations on columns in memory.

use muster::camelot::Sizes;
use muster::{
    BoardOptions, ColumnValues, ShowOptions, SolveOptions, StepsOptions, Table, TextColumn,
};
use numpy::{
    IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::columns::Columns;
use crate::input::{Content, Texts};
use crate::keywords::{Keywords, puzzle_named, value_error};
use crate::relay::spell;
use crate::runner::{Effort, Runner};

#[pyfunction]
pub fn solve(boards: &Bound<'_, PyAny>, mut keywords: Keywords<'_>) -> PyResult<Columns> {
    let options = keywords.options()?;
    solve_with(boards, &options, keywords).map(Into::into)
}

#[pyfunction]
pub fn distance<'py>(
    boards: &Bound<'py, PyAny>,
    mut keywords: Keywords<'_>,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let mut options = SolveOptions::default();
    options.boards = keywords.options()?;
    keywords.set("max_moves", &mut options.max_moves)?;
    let mut distances = Vec::new();
    for chunk in valid_column(solve_with(boards, &options, keywords)?, "moves")? {
        if let ColumnValues::Integer(moves) = chunk {
            distances.extend(moves.into_iter().map(|moves| moves.max(-1)));
        }
    }
    Ok(distances.into_pyarray(boards.py()))
}

fn solve_with(
    boards: &Bound<'_, PyAny>,
    options: &SolveOptions,
    keywords: Keywords<'_>,
) -> PyResult<Table> {
    let (py, boards) = (boards.py(), Texts::new(boards, Content::Boards(options.boards.size))?);
    let effort = Effort::for_rows(boards.rows());
    Runner::new(py, keywords)?.run(py, effort, |context| muster::solve(context, &boards, options))
}

#[pyfunction]
pub fn verify(
    boards: &Bound<'_, PyAny>,
    answers: &Bound<'_, PyAny>,
    keywords: Keywords<'_>,
) -> PyResult<Columns> {
    judge(boards, &Texts::new(answers, Content::Answers)?, keywords).map(Into::into)
}

#[pyfunction]
pub fn rewards(
    boards: &Bound<'_, PyAny>,
    answers: &Bound<'_, PyAny>,
    keywords: Keywords<'_>,
) -> PyResult<Vec<f64>> {
    let (answers, mut rewards) = (&Texts::new(answers, Content::Completions)?, Vec::new());
    for chunk in valid_column(judge(boards, answers, keywords)?, "reward")? {
        if let ColumnValues::Float(chunk) = chunk {
            rewards.extend(chunk);
        }
    }
    Ok(rewards)
}

/// Whether a field of this name gives a row's size, or one side of it.
#[pyfunction]
pub fn is_size_field(name: &str) -> bool {
    muster::SizeField::named(name.as_bytes()).is_some()
}

/// Each board with the size that its row's `fields` give it. They are names with their columns.
#[pyfunction]
pub fn with_sizes(
    boards: &Bound<'_, PyAny>,
    fields: Vec<(String, Vec<String>)>,
) -> PyResult<Vec<String>> {
    let (py, boards, mut cells) =
        (boards.py(), Texts::new(boards, Content::Boards(None))?, Vec::new());
    boards.read(0..boards.rows(), &mut cells);
    if let Some((name, _)) = fields.iter().find(|(_, values)| values.len() != cells.len()) {
        return Err(value_error(format!(
            "`{name}` must have a value for each of the {} boards",
            cells.len()
        )));
    }
    Runner::new(py, Keywords::default())?.run(py, Effort::Short, |context| {
        let sized = |(row, board): (usize, &Option<&[u8]>)| {
            let fields = fields.iter().map(|(name, values)| (&name[..], &values[row][..]));
            muster::with_row_size(
                context,
                &String::from_utf8_lossy(board.unwrap_or_default()),
                fields,
            )
        };
        Ok(cells.iter().enumerate().map(sized).collect())
    })
}

fn judge(
    boards: &Bound<'_, PyAny>,
    answers: &Texts,
    mut keywords: Keywords<'_>,
) -> PyResult<Table> {
    let (py, options) = (boards.py(), keywords.grading()?);
    let boards = Texts::new(boards, Content::Boards(options.boards.size))?;
    Runner::new(py, keywords)?.run(py, Effort::for_rows(boards.rows()), |context| {
        muster::verify(context, &boards, answers, &options)
    })
}

/// The chunks of one column. It fails if any board is invalid.
fn valid_column(table: Table, name: &str) -> PyResult<impl Iterator<Item = ColumnValues>> {
    if let Some((index, why)) = table.first_invalid() {
        return Err(value_error(format!("the board at index {index} is invalid: {}", spell(why))));
    }
    let column = table.fields().iter().take_while(|field| field.name != name).count();
    Ok(table.into_chunks().map(move |mut columns| columns.swap_remove(column)))
}

#[pyfunction]
pub fn steps(boards: &Bound<'_, PyAny>, mut keywords: Keywords<'_>) -> PyResult<Columns> {
    let (py, options) = (boards.py(), keywords.options::<StepsOptions>()?);
    let boards = Texts::new(boards, Content::Boards(options.boards.size))?;
    let steps = |context: &_| muster::steps(context, &boards, &options);
    // Each board becomes dozens of positions.
    let effort = Effort::for_rows(32 * boards.rows());
    Runner::new(py, keywords)?.run(py, effort, steps).map(Into::into)
}

#[pyfunction]
pub fn generate(
    py: Python<'_>,
    puzzle: &str,
    rows: i64,
    mut keywords: Keywords<'_>,
) -> PyResult<Columns> {
    let options = keywords.corpus(puzzle, rows)?;
    let generate = |context: &_| muster::generate(context, &options);
    Runner::new(py, keywords)?.run(py, Effort::Long, generate).map(Into::into)
}

#[pyfunction]
pub fn encode<'py>(
    boards: &Bound<'py, PyAny>,
    mut keywords: Keywords<'_>,
) -> PyResult<Bound<'py, PyArrayDyn<i16>>> {
    let (py, options) = (boards.py(), keywords.options::<BoardOptions>()?);
    let boards = Texts::new(boards, Content::Boards(options.size))?;
    let encode = |context: &_| muster::encode(context, &boards, &options);
    let encoded = Runner::new(py, keywords)?.run(py, Effort::for_rows(boards.rows()), encode)?;
    encoded.cells.into_pyarray(py).reshape(encoded.shape)
}

/// `array` must be the caller's own, in row-major order, since it is read without the lock.
#[pyfunction]
pub fn decode(array: PyReadonlyArrayDyn<'_, i16>) -> PyResult<Vec<String>> {
    let (py, shape, cells) = (array.py(), array.shape(), array.as_slice()?);
    let effort = Effort::for_rows(shape.first().copied().unwrap_or(0));
    Runner::new(py, Keywords::default())?
        .run(py, effort, |context| muster::decode(context, shape, cells))
}

/// The children and the two masks. `array` is as for [`decode`].
#[pyfunction]
pub fn expand<'py>(
    array: PyReadonlyArrayDyn<'py, i16>,
    mut keywords: Keywords<'_>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (py, shape, cells) = (array.py(), array.shape(), array.as_slice()?);
    // These serve to encode text. An array tells its own puzzle and sizes.
    keywords.options::<BoardOptions>()?;
    let effort = Effort::for_rows(cells.len() / 256);
    let expand = |context: &_| muster::expand(context, shape, cells);
    let all = Runner::new(py, keywords)?.run(py, effort, expand)?;
    let mask = |flags: Vec<bool>| flags.into_pyarray(py).reshape(&all.shape[..2]);
    let children = all.children.into_pyarray(py).reshape(&all.shape[..])?;
    (children, mask(all.legal)?, mask(all.solved)?).into_pyobject(py)
}

#[pyfunction]
pub fn action_names(
    py: Python<'_>,
    puzzle: &str,
    mut keywords: Keywords<'_>,
) -> PyResult<Vec<String>> {
    let (puzzle, mut sizes) = (puzzle_named(puzzle)?, None::<Sizes>);
    keywords.set("size", &mut sizes)?;
    let names = |_: &_| muster::action_names(puzzle, sizes.as_ref());
    Runner::new(py, keywords)?.run(py, Effort::Short, names)
}

/// The board as text and as SVG.
#[pyfunction]
pub fn show(board: &Bound<'_, PyAny>, mut keywords: Keywords<'_>) -> PyResult<(String, String)> {
    let mut options = ShowOptions::default();
    options.boards = keywords.options()?;
    options.solution = keywords.flag("solution")?;
    let (py, boards) = (board.py(), Texts::new(board, Content::Boards(options.boards.size))?);
    let mut cells = Vec::new();
    boards.read(0..boards.rows(), &mut cells);
    let [board] = cells[..] else {
        return Err(value_error(format!("expected one board, found {}", cells.len())));
    };
    let board = &*String::from_utf8_lossy(board.unwrap_or_default());
    Runner::new(py, keywords)?.run(py, Effort::Short, |context| {
        muster::show(context, board, &options).map(|drawing| (drawing.to_string(), drawing.svg()))
    })
}
