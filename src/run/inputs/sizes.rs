//! Finds the cells that give each board its size.

use std::sync::Arc;

use super::{PreparedTask, Run};
use crate::formats::{ColumnRef, Columns, Layout, Rows, bare_name, json, looks_like_size};
use crate::ops::row_size::{RowSize, SizeField, may_be_size};
use crate::platform::text::excerpt;
use crate::puzzles::{BulkPuzzle, TextList};
use crate::runtime::{Error, Result};

/// Where the rows of one input may give their sizes. The first place that gives one counts.
pub struct SizeColumns {
    puzzle: Arc<dyn BulkPuzzle>,
    /// The column that the user named. Then there are no others.
    named: Option<ColumnRef>,
    /// The objects around a nested board, from the nearest.
    parents: Vec<ColumnRef>,
    /// The columns with the name of a size. A late key with such a name counts as one of them.
    fields: Vec<(SizeField, usize)>,
    /// What the input's folders give to a row that has no such field itself.
    defaults: Vec<(SizeField, Vec<u8>)>,
    /// The other columns that could hold a size, which must then not be ignored in silence.
    others: Vec<usize>,
    columns: Columns,
}

impl SizeColumns {
    /// If the user has settled the size, only a column that they named counts.
    pub fn find(run: &Run<'_>, layout: &Layout, task: &PreparedTask) -> Result<Option<Self>> {
        let (selector, puzzle) = (run.files.read.size_column.as_ref(), Arc::clone(&task.puzzle));
        let is_settled = run.task.boards().size.is_some() || !puzzle.has_sizes();
        if layout.has_no_columns() || (is_settled && selector.is_none()) {
            return Ok(None);
        }
        let named = selector.map(|selector| layout.columns.find(selector)).transpose()?;
        let (parents, fields, defaults, others, columns) = Default::default();
        let mut found = Self { puzzle, named, parents, fields, defaults, others, columns };
        if found.named.is_some() {
            return Ok(Some(found));
        }
        (found.parents, found.columns) = (layout.board.parents(), layout.columns.clone());
        let field_of =
            |column: usize| SizeField::named(bare_name(&layout.columns.names.as_ref()?[column]));
        let constants = layout.constants.iter().map(|value| value.clone().unwrap_or_default());
        let constants = (layout.stored_width()..).zip(constants);
        for (column, value) in constants.chain(layout.defaults.iter().cloned()) {
            found.defaults.extend(field_of(column).map(|field| (field, value)));
        }
        for column in layout.sampled_columns().filter(|&column| column != layout.board.index) {
            match field_of(column) {
                Some(_) if column >= layout.stored_width() => {}
                Some(field) => found.fields.push((field, column)),
                None if may_hold_sizes(layout, column, &*task.puzzle) => found.others.push(column),
                None => {}
            }
        }
        Ok(Some(found))
    }

    /// The columns whose cells are read.
    pub fn indices(&self) -> impl Iterator<Item = usize> {
        let fields = self.fields.iter().map(|&(_, column)| column);
        let named = self.named.iter().map(|column| column.index);
        named.chain(fields).chain(self.others.iter().copied())
    }

    /// Each board with its row's size, or `None` if no row can have one.
    pub fn apply(&self, boards: &[&[u8]], rows: &Rows) -> Option<TextList> {
        let has_only_columns = self.named.is_none()
            && self.defaults.is_empty()
            && self.parents.is_empty()
            && !rows.late_cells().any(|late| SizeField::named(late.key).is_some());
        let (puzzle, mut sized) = (&*self.puzzle, TextList::default());
        match self.fields[..] {
            [] if has_only_columns => return None,
            // The usual case needs no fields gathered.
            [(SizeField::Size, column)] if has_only_columns => {
                for (board, size) in boards.iter().zip(rows.texts(column)) {
                    if may_be_size(size) {
                        sized.push_with(|out| puzzle.write_with_size(board, size, out));
                    } else {
                        sized.push(board);
                    }
                }
            }
            _ => {
                for (row, board) in boards.iter().enumerate() {
                    sized.push_with(|out| self.size_of(rows, row).write_board(puzzle, board, out));
                }
            }
        }
        Some(sized)
    }

    fn size_of<'a>(&'a self, rows: &'a Rows, row: usize) -> RowSize<'a> {
        let mut nearer = RowSize::default();
        for parent in &self.parents {
            let object = parent.json_within(rows.text(row, parent.index)).unwrap_or_default();
            let mut size = RowSize::default();
            for (key, value) in json::members(object) {
                if let Some(field) = SizeField::named(&key) {
                    size.add(field, json::cell(value).unwrap_or_default());
                }
            }
            nearer = nearer.or(size);
            if nearer.text().is_some() {
                return nearer;
            }
        }
        let mut size = RowSize::default();
        if let Some(column) = &self.named {
            let cell = column.within(rows.text(row, column.index));
            size.add(SizeField::Size, cell.unwrap_or_default());
            return size;
        }
        for &(field, column) in &self.fields {
            if !rows.lacks_key(row, column) {
                size.add(field, rows.text(row, column).into());
            }
        }
        for late in rows.late_cells_of(row) {
            if let Some(field) = SizeField::named(late.key) {
                size.add(field, late.cell.unwrap_or_default().into());
            }
        }
        for (field, value) in &self.defaults {
            if !size.has(*field) {
                size.add(*field, value.into());
            }
        }
        if self.parents.is_empty() { size } else { nearer.or(size) }
    }

    /// Fails at the first row whose board has no size, though a cell under another name would give
    /// it one.
    pub fn check_ignored(&self, boards: &[&[u8]], rows: &Rows) -> Result<()> {
        if self.named.is_some() || (!rows.may_have_sizes && self.parents.is_empty()) {
            return Ok(());
        }
        let fits = |row: usize, cell: &[u8]| {
            if !looks_like_size(cell) || !self.puzzle.is_size(cell) {
                return false;
            }
            let mut sized = Vec::new();
            self.puzzle.write_with_size(boards[row], cell, &mut sized);
            sized != boards[row] && self.puzzle.check(&sized).is_none()
        };
        let ignored = |row, place: String, selector: &str| {
            let choices = "to give each board its size, or {size=8x8} to ignore it";
            let cure = format!("pass {{size_column={selector}}} {choices}");
            Error::input(format!("{place} seems to hold board sizes")).with_cure(cure).in_row(row)
        };
        let by_key =
            |row, key: &[u8]| ignored(row, format!("the key \"{}\"", excerpt(key)), "NAME");

        let in_columns = self.others.iter().filter_map(|&column| {
            let mut cells = rows.texts(column).into_iter().enumerate();
            let row = cells.position(|(row, cell)| fits(row, cell))?;
            let place = format!("column {}", self.columns.describe(column));
            Some(ignored(row, place, &(column + 1).to_string()))
        });
        let late = rows.late_cells().find(|late| fits(late.row, late.cell.unwrap_or_default()));
        let beside_board = self.parents.first().and_then(|parent| {
            (0..rows.len()).find_map(|row| {
                let mut members = json::members(parent.json_within(rows.text(row, parent.index))?);
                let is_size = |value: &[u8]| {
                    matches!(value, [b'"', b'0'..=b'9' | b' ', ..])
                        && fits(row, &json::unquote(value))
                };
                let (key, _) = members.find(|(_, value)| is_size(value))?;
                Some(by_key(row, &[self.columns.label(parent).as_bytes(), &key].join(&b'.')))
            })
        });
        let all = in_columns.chain(late.map(|late| by_key(late.row, late.key))).chain(beside_board);
        all.min_by_key(Error::row).map_or(Ok(()), Err)
    }
}

/// Text has all its cells at hand. A binary format has to make them, which is not worth it for a
/// column that starts with nothing but numbers or long text.
fn may_hold_sizes(layout: &Layout, column: usize, puzzle: &dyn BulkPuzzle) -> bool {
    const LONGEST_WORD: usize = 12;
    let mut cells = layout.sample.iter().filter_map(|row| row.get(column));
    let is_word = |cell: &[u8]| cell.len() <= LONGEST_WORD && !cell.iter().any(u8::is_ascii_digit);
    layout.format.is_text() || cells.any(|cell| is_word(cell) || puzzle.is_size(cell))
}
