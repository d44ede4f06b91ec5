//! Shows `verify` the first rows of an input, and finds the columns that it then reads.

use std::path::Path;

use super::TaskInput;
use crate::formats::{ColumnRef, ColumnSelector, bare_name};
use crate::ops::Claims;
use crate::ops::grade::{FirstRows, SampledColumn, VerifyOptions};
use crate::platform::text::decode;
use crate::runtime::{Error, Result};

pub struct Judging {
    pub claims: Claims<ColumnRef>,
    /// The column whose values are counted apart.
    pub group: Option<ColumnRef>,
    /// The user's, with what the input shows.
    pub options: VerifyOptions,
}

impl Judging {
    pub fn new(given: &VerifyOptions, input: &TaskInput<'_>) -> Result<Self> {
        let (files, layout, mut options) = (input.run.files, input.layout, given.clone());
        options.plan.counts_boards = files.reports().next().is_some();
        options.plan.is_board_named = files.read.column.is_some();
        if layout.has_no_columns() {
            return Ok(Self { claims: Claims::NONE, group: None, options });
        }
        let find = |selector: &Option<ColumnSelector>| {
            selector.as_ref().map(|selector| layout.columns.find(selector)).transpose()
        };
        let (solution, moves) = (&files.read.solution_column, &files.read.moves_column);
        let named = Claims { solution: find(solution)?, moves: find(moves)?, status: None };
        let size = find(&files.read.size_column)?;

        let cells = |index| layout.sample.iter().map(move |row| row.get(index).unwrap_or_default());
        let names = layout.columns.names.as_ref();
        let column = |index: usize| SampledColumn {
            index,
            name: names.map(|names| decode(bare_name(&names[index])).into()).unwrap_or_default(),
            title: layout.columns.describe(index),
            cells: cells(index).collect(),
            is_known: index >= layout.stored_width() || size == Some(ColumnRef::whole(index)),
        };
        let board = &layout.board;
        let columns = layout.sampled_columns().filter(|&index| *board != ColumnRef::whole(index));
        let boards = cells(board.index).map(|cell| board.within(cell).unwrap_or_default());
        let boards: Vec<_> = boards.collect();
        let rows = FirstRows {
            puzzle: &*input.puzzle,
            columns: columns.map(column).collect(),
            boards: &boards.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
            board_index: board.index,
            has_header: layout.has_header,
            named: named.map(|column| column.index),
            path: named.solution.as_ref().and_then(|column| column.path.clone()),
        };
        let mut claims = options.choose_columns(&rows)?.map(|&index| ColumnRef::whole(index));
        // The columns that the user named keep their paths.
        claims.solution = named.solution.or(claims.solution);
        claims.moves = named.moves.or(claims.moves);

        let group = match &files.group_by {
            Some(ColumnSelector::Name(name)) if name == "none" => None,
            Some(column) => Some(layout.columns.find(column)?),
            None => {
                options.plan.group = Some(default_group(input, options.plan.counts_boards));
                rows.called("model").next().map(|column| ColumnRef::whole(column.index))
            }
        };
        Ok(Self { claims, group, options })
    }

    /// Makes a later input's rows get the same added columns as those of the `first`.
    pub fn follow(&mut self, first: &VerifyOptions) -> Result<()> {
        let judges_labels = self.options.plan.judges_labels();
        if self.claims != Claims::NONE && judges_labels != first.plan.judges_labels() {
            let has = if judges_labels { "no column" } else { "a column" };
            let cause = format!("it has {has} of replies, unlike the first input");
            let cure =
                "name the column to judge with {solution_column}, or verify the inputs apart";
            return Err(Error::input(cause).with_cure(cure));
        }
        self.options.extract = first.extract;
        self.options.samples = first.samples;
        Ok(())
    }
}

/// The input that the user named, which is the file or a folder with it. A report counts each file
/// apart, and joins those of a folder that turn out to answer different boards.
fn default_group(TaskInput { run, number, .. }: &TaskInput<'_>, has_report: bool) -> String {
    let path = run.listing.files[*number].path.as_deref().unwrap_or(Path::new("-"));
    let inputs = if has_report { &[] } else { &run.files.inputs[..] };
    let named = inputs.iter().filter(|input| path.starts_with(input));
    let nearest = named.max_by_key(|input| input.as_os_str().len());
    nearest.map_or(path, AsRef::as_ref).display().to_string()
}
