//! What is known of an input before its rows are read, whatever its format.

use std::borrow::Cow;
use std::ops::Range;

use super::records::NO_DELIMITER;
use super::{ColumnRef, Columns, Dialect, Format, Quoting};
use crate::platform::text::trim;
use crate::puzzles::{Likeness, TextList};
use crate::runtime::{Error, Message};

/// The most columns that an input may have.
pub const MAX_COLUMNS: usize = 100_000;
/// How many rows detection looks at, if it finds boards in them.
pub const SAMPLE_ROWS: usize = 200;

pub(super) fn too_many_columns() -> Error {
    Error::input(format!("there are more than {MAX_COLUMNS} columns or keys, which is the limit"))
        .with_cure("leave out those that are not needed, or nest them in one")
}

/// How much a text looks like a board of any puzzle.
pub(crate) type BoardLikeness<'a> = &'a dyn Fn(&[u8]) -> Likeness;

#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// The output format that is most like the input's own.
    pub format: Format,
    /// In JSON, the names are the keys of the first objects.
    pub columns: Columns,
    /// The columns of keys that no row of the sample has. Which keys get one depends on the output,
    /// so nothing may be decided by them: [`Rows::late_cells`](super::Rows::late_cells) has all.
    pub late_columns: Range<usize>,
    /// Whether the file itself names its columns.
    pub has_header: bool,
    pub board: ColumnRef,
    /// Whether any of the first rows has something like a board there.
    pub has_boards: bool,
    /// The first rows.
    pub sample: Vec<SampleRow>,
    pub access: Access,
    /// The byte between two cells, if there is one.
    pub delimiter: Option<u8>,
    pub quoting: Option<Quoting>,
    /// `None` if the user gave the quoting.
    pub(super) detected_quoting: Option<DetectedQuoting>,
    /// The header line of delimited text, without its line break.
    pub(super) header_record: Option<Vec<u8>>,
    /// Whether a board with unquoted delimiters could run on into an unnamed column unnoticed.
    pub(super) may_spill: bool,
    /// The values of the last columns, which are not in the file but come from its folders' names.
    pub constants: Vec<Option<Vec<u8>>>,
    /// The values that folders give to the rows that lack the key of a column.
    pub defaults: Vec<(usize, Vec<u8>)>,
    /// How many lines come before the rows.
    pub lines_before: u64,
    /// Where the rows start in the text that detection has looked at.
    pub(super) rows_start: usize,
    /// What the user should be told about the choices made.
    pub notes: Vec<Message>,
}

/// What the first rows show of a quoting that was detected.
#[derive(Clone, Copy)]
pub(super) struct DetectedQuoting {
    pub chosen: Quoting,
    /// Whether they can be read with backslash escapes.
    pub allows_backslash: bool,
    /// Whether they can be read with quotes as plain text.
    pub allows_none: bool,
}

/// How an input's rows can be reached.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Access {
    /// Whether they can be read only in order, as in a pipe or an archive.
    pub is_sequential: bool,
    /// Whether each is to be answered as it arrives.
    pub is_line_buffered: bool,
    /// Their length, if detection has read all of them into memory.
    pub bytes_in_memory: Option<usize>,
}

impl Layout {
    /// How its text divides into records.
    pub(super) fn dialect(&self) -> Dialect {
        let delimiter = self.delimiter.unwrap_or(NO_DELIMITER);
        Dialect { delimiter, quoting: self.quoting.unwrap_or(Quoting::None) }
    }

    /// The number of columns that the file itself has.
    pub fn stored_width(&self) -> usize {
        self.columns.width - self.constants.len()
    }

    /// The names of the columns that the file itself has, if it names them.
    pub(super) fn stored_names(&self) -> &[Vec<u8>] {
        self.columns.names.as_ref().map_or(&[], |names| &names[..self.stored_width()])
    }

    /// The columns that are known whatever the output: those of the sample and of the folders.
    pub fn sampled_columns(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.late_columns.start).chain(self.late_columns.end..self.columns.width)
    }

    /// Adds a column for a key that only later rows have. Constants come after these.
    pub fn add_late_column(&mut self, name: Vec<u8>) {
        self.columns.push(name);
        self.late_columns.end += 1;
    }

    /// Gives the rows the value of a `key=value` folder, or null, unless they have their own.
    pub fn add_partition(&mut self, name: Vec<u8>, value: Option<Vec<u8>>) {
        // Some programs write the column into the files too.
        if let Some(&column) = self.columns.called(&String::from_utf8_lossy(&name)).first() {
            if self.format.has_keys_in_rows() && column < self.stored_width() {
                self.defaults.extend(value.map(|value| (column, value)));
            }
            return;
        }
        for row in &mut self.sample {
            let own = (0..self.columns.width).map(|column| row.get(column).unwrap_or_default());
            row.cells = own.chain([value.as_deref().unwrap_or_default()]).collect();
        }
        self.columns.push(name);
        self.constants.push(value);
    }

    /// Whether detection found neither a header nor a row.
    pub fn has_no_columns(&self) -> bool {
        self.columns.names.is_none() && self.sample.is_empty()
    }

    /// Whether the whole input has neither a header nor a row.
    pub fn is_empty(&self) -> bool {
        self.has_no_columns() && self.access.bytes_in_memory.is_some()
    }

    /// A column's cells in the first rows that have it.
    pub fn sampled<'a>(&'a self, column: &'a ColumnRef) -> impl Iterator<Item = Cow<'a, [u8]>> {
        self.sample.iter().filter_map(|row| column.within(row.get(column.index)?))
    }

    /// Calls `look` with the board cells of the first rows.
    pub fn with_first_boards<T>(&self, look: impl FnOnce(&[&[u8]]) -> T) -> T {
        let boards: Vec<_> = self.sampled(&self.board).collect();
        look(&boards.iter().map(AsRef::as_ref).collect::<Vec<_>>())
    }
}

/// One of the first rows, with the cells that look like boards marked.
#[derive(Clone)]
pub(crate) struct SampleRow {
    /// Its bytes in the head, with its line break.
    pub(super) place: Range<usize>,
    cells: TextList,
    /// How much each cell looks like a board.
    likenesses: Vec<Likeness>,
}

impl SampleRow {
    pub(super) fn new(place: Range<usize>, cells: TextList, likeness: BoardLikeness<'_>) -> Self {
        let likeness = |cell: &[u8]| if cell.is_empty() { Likeness::None } else { likeness(cell) };
        Self { place, likenesses: cells.iter().map(likeness).collect(), cells }
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn get(&self, column: usize) -> Option<&[u8]> {
        (column < self.width()).then(|| self.cells.get(column))
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter()
    }

    /// Its cells that are not blank, without the spaces around them.
    pub(super) fn filled(&self) -> impl Iterator<Item = &[u8]> {
        self.cells().map(trim).filter(|text| !text.is_empty())
    }

    /// The likeness of its most board-like cell.
    pub(super) fn likeness(&self) -> Likeness {
        self.likenesses.iter().copied().max().unwrap_or_default()
    }

    pub(super) fn likeness_of(&self, column: usize) -> Likeness {
        self.likenesses.get(column).copied().unwrap_or_default()
    }

    pub(super) fn has_board(&self) -> bool {
        self.likeness() > Likeness::None
    }

    pub(super) fn has_board_in(&self, column: usize) -> bool {
        self.likeness_of(column) > Likeness::None
    }
}
