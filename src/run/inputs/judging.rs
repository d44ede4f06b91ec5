//! Shows `verify` the first rows of an input, and finds the columns that it then reads.

use std::path::Path;

use super::InputFile;
use crate::formats::columns::bare_name;
use crate::formats::{ColumnRef, ColumnSelector, Layout};
use crate::ops::Claims;
use crate::ops::grade::{FirstRows, SampledColumn, VerifyOptions};
use crate::platform::text::decode;
use crate::puzzles::BulkPuzzle;
use crate::run::Files;
use crate::runtime::{Error, Result};

pub struct Judging {
    pub claims: Claims<ColumnRef>,
    /// The column whose values are counted apart.
    pub group: Option<ColumnRef>,
    /// The user's, with what the input shows.
    pub options: VerifyOptions,
}

impl Judging {
    pub fn new(
        given: &VerifyOptions,
        files: &Files,
        (file, layout): (&InputFile, &Layout),
        puzzle: &dyn BulkPuzzle,
    ) -> Result<Self> {
        if layout.has_no_columns() {
            return Ok(Self { claims: Claims::NONE, group: None, options: given.clone() });
        }
        let find = |selector: &Option<ColumnSelector>| {
            selector.as_ref().map(|selector| layout.columns.find(selector)).transpose()
        };
        let read = &files.read;
        let (solution, moves, size) =
            (find(&read.solution_column)?, find(&read.moves_column)?, find(&read.size_column)?);

        let cells =
            |index: usize| layout.sample.iter().map(move |row| row.get(index).unwrap_or_default());
        let names = layout.columns.names.as_ref();
        let column = |index: usize| SampledColumn {
            index,
            name: names.map(|names| decode(bare_name(&names[index])).into()).unwrap_or_default(),
            title: layout.columns.describe(index),
            cells: cells(index).collect(),
            is_known: index >= layout.stored_width() || size == Some(ColumnRef::whole(index)),
        };
        let columns =
            layout.sampled_columns().filter(|&index| layout.board != ColumnRef::whole(index));
        let boards: Vec<_> = cells(layout.board.index)
            .map(|cell| layout.board.within(cell).unwrap_or_default())
            .collect();
        let rows = FirstRows {
            columns: columns.map(column).collect(),
            boards: &boards.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
            board_index: layout.board.index,
            is_board_named: read.column.is_some(),
            has_header: layout.has_header,
            solution: solution.as_ref().map(|column| column.index),
            path: solution.as_ref().and_then(|column| column.path.clone()),
            moves: moves.as_ref().map(|column| column.index),
        };
        let (chosen, mut options) = given.clone().planned(&rows, puzzle)?;
        let mut claims = chosen.map(|&index| ColumnRef::whole(index));
        // The columns that the user named keep their paths.
        (claims.solution, claims.moves) = (solution.or(claims.solution), moves.or(claims.moves));

        let group = match &files.group_by {
            Some(ColumnSelector::Name(name)) if name == "none" => None,
            Some(column) => Some(layout.columns.find(column)?),
            None => {
                options.group = Some(default_group(files, file, given.counts_boards));
                rows.named("model").next().map(|column| ColumnRef::whole(column.index))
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

/// The input that the user named, which is `file` or a folder with it. A report counts each file
/// apart, and joins those of a folder that turn out to answer different boards.
fn default_group(files: &Files, file: &InputFile, has_report: bool) -> String {
    let path = file.path.as_deref().unwrap_or(Path::new("-"));
    let inputs = if has_report { &[] } else { &files.inputs[..] };
    let named = inputs.iter().filter(|input| path.starts_with(input));
    let nearest = named.max_by_key(|input| input.as_os_str().len());
    nearest.map_or(path, AsRef::as_ref).display().to_string()
}
