//! `encode`, `decode` and `expand`: boards as arrays of numbers, and the rules on those arrays.

use itertools::izip;

use super::{TextColumn, in_memory, in_parallel};
use crate::context::Context;
use crate::platform::text;
use crate::puzzles::camelot::Sizes;
use crate::puzzles::{
    BoardOptions, Children, Encoding, PuzzleChoice, PuzzleName, encoding_with_shape,
};
use crate::runtime::{Error, ErrorKind, Result};

/// About how many values one thread writes at a time.
const GROUP_VALUES: usize = 1 << 17;

/// Boards as one array, in row-major order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Encoded {
    /// The number of boards, then the shape of each.
    pub shape: Vec<usize>,
    /// As many values as the product of `shape`.
    pub cells: Vec<i16>,
}

/// Turns boards of one puzzle into an array. It fails at the first invalid board.
///
/// An Admiral board is its 21 ships, row by row. A Camelot position is four planes of rows by
/// columns, with A1 first: 1 for the king, the number of knights, 1 for the king if he has mounted,
/// and 1 for each square of the board. The planes are as large as the largest board needs.
///
/// ```
/// use muster::Context;
///
/// let context = Context::new();
/// let encoded = muster::encode(&context, &["1x2:A1B1B1"], &Default::default())?;
/// assert_eq!(encoded.shape, [1, 4, 1, 2]);
/// assert_eq!(encoded.cells, [1, 0, 0, 2, 0, 0, 1, 1]);
/// assert_eq!(muster::decode(&context, &encoded.shape, &encoded.cells)?, ["1x2:A1B1B1"]);
/// # Ok::<(), muster::Error>(())
/// ```
pub fn encode(
    context: &Context,
    boards: &dyn TextColumn,
    options: &BoardOptions,
) -> Result<Encoded> {
    context.check_choice(options.puzzle)?;
    let boards = in_memory::texts(boards, 0..boards.rows());
    let PuzzleChoice::Only(puzzle) = context.puzzles(options).choose(&boards) else {
        return Err(Error::options("one array holds boards of one puzzle")
            .with_cure("encode each puzzle's boards apart"));
    };
    let encoding = puzzle.encoding_for(&boards, options)?;
    let width = encoding.shape().iter().product();
    let mut cells = zeros(boards.len(), width)?;
    let group = GROUP_VALUES.div_ceil(width);
    let groups = izip!((0..).step_by(group), boards.chunks(group), cells.chunks_mut(group * width));
    in_parallel(&context.runtime, groups, |(first, boards, cells)| {
        for (index, board, cells) in izip!(first.., boards, cells.chunks_mut(width)) {
            encoding.encode(board, cells).map_err(|why| invalid_at(index, why))?;
        }
        Ok(())
    })?;
    Ok(Encoded { shape: [vec![boards.len()], encoding.shape()].concat(), cells })
}

/// Undoes [`encode`]. The shape tells the puzzle. Camelot's knights come in the order of their
/// squares, after the one that carries the king.
pub fn decode(context: &Context, shape: &[usize], cells: &[i16]) -> Result<Vec<String>> {
    let (encoding, width) = encoding_of(shape, cells)?;
    let decode_one = |(index, cells): (usize, &[i16])| {
        context.runtime.check_cancelled()?;
        let mut board = Vec::new();
        encoding.decode(cells, &mut board).map_err(|why| invalid_at(index, why))?;
        Ok(text::decode(&board).into_owned())
    };
    cells.chunks(width).enumerate().map(decode_one).collect()
}

/// Where each action leads from each of some boards.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Expansion {
    /// The shape of `children`: the number of boards, that of actions, then the shape of a board.
    pub shape: Vec<usize>,
    /// For each board and action, the board after it. An illegal action changes nothing.
    pub children: Vec<i16>,
    /// For each board and action, whether it is legal.
    pub legal: Vec<bool>,
    /// For each board and action, whether it is legal and reaches the goal.
    pub solved: Vec<bool>,
}

/// Plays every action on each board of an array from [`encode`]. The actions are those of an
/// [`Environment`](crate::Environment). It fails at the first invalid board.
///
/// ```
/// use muster::{Context, PuzzleName};
///
/// let context = Context::new();
/// let boards = muster::encode(&context, &["1/01/222/3333/44444/555555"], &Default::default())?;
/// let expansion = muster::expand(&context, &boards.shape, &boards.cells)?;
/// assert_eq!(muster::action_names(PuzzleName::Admiral, None)?, ["UL", "UR", "DL", "DR"]);
/// assert_eq!(expansion.shape, [1, 4, 21]);
/// assert_eq!(expansion.legal, [false, true, true, true]);
/// assert_eq!(expansion.solved, [false, true, false, false]);
/// # Ok::<(), muster::Error>(())
/// ```
pub fn expand(context: &Context, shape: &[usize], cells: &[i16]) -> Result<Expansion> {
    let (encoding, width) = encoding_of(shape, cells)?;
    let (boards, actions) = (shape[0], encoding.action_count());
    let mut children = zeros(boards, actions * width)?;
    let (mut legal, mut solved) = (zeros(boards, actions)?, zeros(boards, actions)?);
    let group = GROUP_VALUES.div_ceil(actions * width);
    let arrays = cells.chunks(group * width).zip(children.chunks_mut(group * actions * width));
    let flags = legal.chunks_mut(group * actions).zip(solved.chunks_mut(group * actions));
    let groups = izip!((0..).step_by(group), arrays, flags);
    in_parallel(&context.runtime, groups, |(first, (cells, children), (legal, solved))| {
        let arrays = cells.chunks(width).zip(children.chunks_mut(actions * width));
        let flags = legal.chunks_mut(actions).zip(solved.chunks_mut(actions));
        for (index, (cells, children), (legal, solved)) in izip!(first.., arrays, flags) {
            children.chunks_mut(width).for_each(|child| child.copy_from_slice(cells));
            let children = Children { cells: children, legal, solved };
            encoding.expand(cells, children).map_err(|why| invalid_at(index, why))?;
        }
        Ok(())
    })?;
    let shape = [vec![boards, actions], encoding.shape()].concat();
    Ok(Expansion { shape, children, legal, solved })
}

/// The move that each action stands for, in an [`Environment`](crate::Environment) with these
/// `sizes`, or in [`expand`] on planes of that size. Camelot's size is 8x8 by default.
///
/// A knight's jump is named as the move is written: `N:A1-B3`. An action of the king holds for any
/// square, so it is named by a point of the compass, with row 1 in the south: `K:NE`, `KN:NNE`. So
/// is a jump off the planes, which is never legal: `N:A1-SSW`.
pub fn action_names(puzzle: PuzzleName, sizes: Option<&Sizes>) -> Result<Vec<String>> {
    Ok(puzzle.encoding_for_sizes(sizes)?.action_names())
}

/// The encoding of an array of boards, and how many values each board has.
fn encoding_of(shape: &[usize], cells: &[i16]) -> Result<(Box<dyn Encoding>, usize)> {
    let encoding = encoding_with_shape(shape)?;
    let (width, found) = (encoding.shape().iter().product(), cells.len());
    if shape[0].checked_mul(width) != Some(found) {
        return Err(Error::input(format!("{found} values do not have the shape {shape:?}")));
    }
    Ok((encoding, width))
}

/// The error for one of the boards that the caller has given.
pub(super) fn invalid_at(index: usize, why: String) -> Error {
    Error::input(why).at(format!("the board at index {index} is invalid"))
}

/// `rows` times `width` default values. The product may be far more than the input suggests.
pub(super) fn zeros<T: Clone + Default>(rows: usize, width: usize) -> Result<Vec<T>> {
    let (mut values, length) = (Vec::new(), rows.saturating_mul(width));
    values.try_reserve_exact(length).map_err(|_| {
        Error::new(ErrorKind::Resources, format!("no memory for {rows} boards of {width} values"))
            .with_cure("take fewer boards at a time")
    })?;
    values.resize(length, T::default());
    Ok(values)
}
