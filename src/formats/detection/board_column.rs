//! Finds the column that holds the boards, or their place in nested data.

use std::collections::BTreeMap;

use crate::formats::layout::{BoardLikeness, too_many_columns};
use crate::formats::rows::{LateCell, is_spaced_quote};
use crate::formats::{
    ColumnRef, Columns, DetectContext, Format, Layout, MAX_COLUMNS, SampleRow, bare_name,
};
use crate::ops::Status;
use crate::platform::json;
use crate::platform::text::{decode, excerpt, trim};
use crate::puzzles::Likeness;
use crate::runtime::Error;

/// Boards are looked for down to this depth.
const MAX_DEPTH: usize = 64;
/// A longer list is not asked whether it is a board.
const LONGEST_LIST_BOARD: usize = 1 << 10;
/// Of the nested places that hold boards, this many of the shallowest are compared.
const MAX_PLACES: usize = 1 << 10;

pub type Detected = Result<Layout, Undetected>;

pub enum Undetected {
    /// A longer head might have boards.
    NoBoards(Error),
    Other(Error),
}

impl From<Undetected> for Error {
    fn from((Undetected::NoBoards(error) | Undetected::Other(error)): Undetected) -> Self {
        error
    }
}

/// Whether a longer sample is worth a look.
pub fn lacks_boards(detected: &Detected) -> bool {
    matches!(detected, Ok(Layout { has_boards: false, .. }) | Err(Undetected::NoBoards(_)))
}

/// A column, or a part of one, that is named `board` or has one in some of the first rows.
struct Place {
    column: ColumnRef,
    /// 0 for a whole column.
    depth: usize,
    boards: usize,
    /// That of its most board-like cell.
    likeness: Likeness,
}

impl Place {
    fn has_key(&self, key: &str) -> bool {
        self.column.path.as_deref().is_some_and(|path| ends_in_key(path, key))
    }
}

fn ends_in_key(path: &str, key: &str) -> bool {
    path.rsplit('.').next().is_some_and(|last| last.trim().eq_ignore_ascii_case(key))
}

fn is_board_name(name: &[u8]) -> bool {
    bare_name(name).eq_ignore_ascii_case(b"board")
}

/// The layout of a table with these first rows.
pub fn find_boards(
    format: Format,
    columns: Columns,
    sample: Vec<SampleRow>,
    context: &DetectContext<'_>,
) -> Detected {
    if columns.width > MAX_COLUMNS {
        return Err(Undetected::Other(too_many_columns()));
    }
    let (late_columns, has_header) = (columns.width..columns.width, columns.names.is_some());
    let mut layout =
        Layout { format, columns, sample, late_columns, has_header, ..Layout::default() };
    if !layout.has_no_columns() {
        layout.board = board_column(&layout, context)?;
    }
    let has_boards =
        layout.sampled(&layout.board).any(|text| (context.likeness)(&text) > Likeness::None);
    Ok(Layout { has_boards, ..layout })
}

fn board_column(layout: &Layout, context: &DetectContext<'_>) -> Result<ColumnRef, Undetected> {
    let Layout { format, columns, sample: rows, .. } = layout;
    if let Some(selector) = &context.options.column {
        return columns.find(selector).map_err(|error| {
            if format.has_keys_in_rows() {
                // The key may come later.
                Undetected::NoBoards(error)
            } else if columns.names.is_none() && whole_places(rows, columns.width).is_empty() {
                // Without a header, the cure would be a number, which helps only if there are boards.
                Undetected::Other(no_boards(rows))
            } else {
                Undetected::Other(error)
            }
        });
    }
    match &candidates(columns, rows, context.likeness)[..] {
        [only] => Ok(only.clone()),
        [] if columns.width == 1 || rows.is_empty() => Ok(ColumnRef::default()),
        [] => Err(Undetected::NoBoards(no_boards(rows))),
        [first, second, ..] => Err(Undetected::Other(two_boards(columns, [first, second]))),
    }
}

/// The places with the best claim to be the board.
fn candidates(columns: &Columns, rows: &[SampleRow], likeness: BoardLikeness) -> Vec<ColumnRef> {
    let named = columns.matching(is_board_name);
    if !named.is_empty() {
        // A `board` that is an object may have the board inside.
        let inside = nested_places(rows, &named, likeness);
        let is_board = |&column: &usize| rows.iter().any(|row| row.has_board_in(column));
        if inside.is_empty() || named.iter().any(is_board) {
            return named.into_iter().map(ColumnRef::whole).collect();
        }
        return shallowest(inside, rows);
    }
    let mut places = whole_places(rows, columns.width);
    places.extend(nested_places(rows, &Vec::from_iter(0..columns.width), likeness));
    if places.len() > 1 {
        // What `canonical` has added is not the board. Without a header, it follows the statuses.
        let canonical = columns.matching(|name| name == b"canonical" || name == b"canonical_2");
        let holds_statuses =
            |&column: &usize| rows.iter().all(|row| row.get(column).is_some_and(Status::is_name));
        let mut later = places[0].column.index + 1..columns.width;
        let first_added = if columns.names.is_none() { later.find(holds_statuses) } else { None };
        places.retain(|place| {
            let index = place.column.index;
            let is_added = first_added.is_some_and(|first| index >= first);
            !(is_added || canonical.contains(&index) || place.has_key("canonical"))
        });
    }
    shallowest(places, rows)
}

/// The best of `places`, which are in order of depth.
fn shallowest(mut places: Vec<Place>, rows: &[SampleRow]) -> Vec<ColumnRef> {
    let is_named = |place: &Place| place.has_key("board");
    let is_sure = |place: &Place| place.likeness == Likeness::Strong;
    if places.iter().any(is_named) {
        // A lone square, such as the id `a1`, never beats a nested `board`.
        places.retain(|place| is_named(place) || is_sure(place));
    }
    let depth = places.first().map_or(0, |place| place.depth);
    let deeper = places.split_off(places.partition_point(|place| place.depth == depth));
    if places.iter().any(is_named) {
        places.retain(is_named);
    } else {
        keep_mostly_boards(&mut places, rows);
        // Lone squares may be ids, so sure boards below them leave it in doubt.
        if !places.iter().any(is_sure) {
            places.extend(deeper.into_iter().find(is_sure));
        }
    }
    places.into_iter().map(|place| place.column).collect()
}

/// Keeps the places in which at least half of the filled cells are boards, if there are any.
fn keep_mostly_boards(places: &mut Vec<Place>, rows: &[SampleRow]) {
    let is_mostly_boards = |place: &Place| {
        let cells = rows.iter().filter_map(|row| row.get(place.column.index));
        2 * place.boards >= cells.filter(|cell| !trim(cell).is_empty()).count()
    };
    if places.iter().any(is_mostly_boards) {
        places.retain(is_mostly_boards);
    }
}

/// The whole column that has the most boards.
pub fn likeliest_column(rows: &[SampleRow], width: usize) -> Option<usize> {
    let mut places = whole_places(rows, width);
    keep_mostly_boards(&mut places, rows);
    places.iter().rev().max_by_key(|place| place.boards).map(|place| place.column.index)
}

fn whole_places(rows: &[SampleRow], width: usize) -> Vec<Place> {
    let mut places = Places::default();
    for row in rows {
        for column in 0..row.width().min(width) {
            places.count(0, column, row.likeness_of(column));
        }
    }
    places.into_list()
}

pub fn has_nested_board(container: &[u8], likeness: BoardLikeness<'_>) -> bool {
    let mut places = Places::default();
    places.search(container, 1, 0, likeness);
    !places.found.is_empty()
}

/// The places inside `columns`, from the shallowest.
fn nested_places(rows: &[SampleRow], columns: &[usize], likeness: BoardLikeness<'_>) -> Vec<Place> {
    let mut places = Places::default();
    for row in rows {
        for &column in columns.iter().take_while(|&&column| column < row.width()) {
            places.search(row.get(column).unwrap_or_default(), 1, column, likeness);
        }
    }
    places.into_list()
}

#[derive(Default)]
struct Places {
    /// For each depth, column and path: how many boards it has, and the likeness of the surest.
    found: BTreeMap<(usize, usize, String), (usize, Likeness)>,
    /// The way to the value that is being searched.
    path: String,
}

impl Places {
    fn count(&mut self, depth: usize, column: usize, likeness: Likeness) {
        // A key named `board` counts whatever it holds, as a column does.
        if likeness == Likeness::None && !ends_in_key(&self.path, "board") {
            return;
        }
        let (boards, surest) = self.found.entry((depth, column, self.path.clone())).or_default();
        *boards += usize::from(likeness > Likeness::None);
        *surest = likeness.max(*surest);
        if depth > 0 && self.found.len() > MAX_PLACES {
            self.found.pop_last();
        }
    }

    /// Counts the boards in a JSON `container`. The path leads to it, and ends in a dot if not empty.
    fn search(&mut self, container: &[u8], depth: usize, column: usize, likeness: BoardLikeness) {
        let start = self.path.len();
        for (index, (key, value)) in json::items(container).enumerate() {
            let is_list_item = key.is_empty();
            if is_list_item {
                self.path.push_str(itoa::Buffer::new().format(index));
            } else {
                self.path.push_str(&decode(&json::unquote(key)));
            }
            if matches!(value, [b'{' | b'[', ..]) {
                // A board may be written as a list.
                let may_be_board = value[0] == b'[' && value.len() <= LONGEST_LIST_BOARD;
                if may_be_board && likeness(value) > Likeness::None {
                    self.count(depth, column, likeness(value));
                }
                if depth < MAX_DEPTH {
                    self.path.push('.');
                    self.search(value, depth + 1, column, likeness);
                }
            } else {
                match likeness(&json::cell(value).unwrap_or_default()) {
                    // A square in a list is one piece of a board, or of a path.
                    Likeness::Weak if is_list_item => {}
                    found => self.count(depth, column, found),
                }
            }
            self.path.truncate(start);
        }
    }

    fn into_list(self) -> Vec<Place> {
        let place = |((depth, index, path), (boards, likeness))| {
            let column = ColumnRef { index, path: (depth > 0).then_some(path) };
            Place { column, depth, boards, likeness }
        };
        self.found.into_iter().map(place).collect()
    }
}

/// Tells whether a late key would have changed which column is the board, had the first row had it.
pub(crate) struct BoardRivals {
    depth: usize,
    is_named: bool,
}

impl BoardRivals {
    pub fn new(layout: &Layout) -> Self {
        let label = layout.columns.label(&layout.board);
        let is_named = label.rsplit('.').next().is_some_and(|name| is_board_name(name.as_bytes()));
        Self { depth: layout.board.parents().len(), is_named }
    }

    pub fn check(&self, late: LateCell<'_>, likeness: BoardLikeness<'_>) -> Result<(), Error> {
        if is_board_name(late.key) || self.has_rival_board(late, likeness) {
            let key = excerpt(late.key);
            let cause =
                format!("the key \"{key}\" is not in the first rows, and could be the board");
            return Err(Error::input(cause).with_cure("name the board with {column}"));
        }
        Ok(())
    }

    fn has_rival_board(&self, late: LateCell<'_>, likeness: BoardLikeness<'_>) -> bool {
        if (self.is_named && self.depth == 0) || late.key == b"canonical" {
            return false;
        }
        let (cell, mut places) = (late.cell.unwrap_or_default(), Places::default());
        places.count(0, 0, likeness(cell));
        places.search(cell, 1, 0, likeness);
        places.into_list().iter().filter(|place| place.depth <= self.depth).any(|place| {
            let is_as_good = place.depth < self.depth || !self.is_named;
            place.has_key("board") || (is_as_good && place.likeness == Likeness::Strong)
        })
    }
}

fn two_boards(columns: &Columns, places: [&ColumnRef; 2]) -> Error {
    let [one, other] = places.map(|place| match place.path {
        Some(_) => excerpt(columns.label(place).as_bytes()),
        None => columns.describe(place.index),
    });
    let error = Error::input(format!("columns {one} and {other} could both be the board"));
    if places.iter().any(|place| place.path.is_some()) {
        return error.with_cure("name one with {column}, or give each board a line of its own");
    }
    let [first, second] = places;
    error.with_cure(format!(
        "choose with {{column={first}}} or {{column={second}}}, or put quotes around a board that holds the delimiter"
    ))
}

/// Naming a column is no cure here, since that would make each of these rows invalid.
fn no_boards(rows: &[SampleRow]) -> Error {
    let cure = if rows.iter().any(|row| row.cells().any(is_spaced_quote)) {
        "a space before an opening quote makes the quote plain text, so remove those spaces"
    } else {
        "give the boards a column of their own, in the puzzle's notation"
    };
    Error::input("no column holds boards, and none is named board").with_cure(cure)
}
