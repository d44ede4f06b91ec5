//! Shows `verify` the first rows of an input, and finds the columns that it then reads.

use std::path::Path;

use super::InputFile;
use crate::formats::columns::bare_name;
use crate::formats::{ColumnRef, ColumnSelector, Layout};
use crate::ops::Claims;
use crate::ops::grade::{FirstRows, Named, SampledColumn, VerifyOptions};
use crate::platform::text::decode;
use crate::puzzles::interface::BulkPuzzle;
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
        let named = Named {
            solution: solution.clone().map(|column| (column.index, column.path)),
            moves: moves.as_ref().map(|column| column.index),
            is_board_named: read.column.is_some(),
        };

        let cells =
            |index: usize| layout.sample.iter().map(move |row| row.get(index).unwrap_or_default());
        let column = |index: usize| SampledColumn {
            index,
            name: layout
                .columns
                .names
                .iter()
                .map(|names| decode(bare_name(&names[index])))
                .collect(),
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
            has_header: layout.has_header,
        };
        let (chosen, mut options) = given.planned(&rows, named, puzzle)?;
        let chosen = chosen.map(|&index| ColumnRef::whole(index));
        let claims = Claims {
            solution: solution.or(chosen.solution),
            moves: moves.or(chosen.moves),
            ..chosen
        };

        let group = match &files.group_by {
            Some(ColumnSelector::Name(name)) if name == "none" => None,
            Some(column) => Some(layout.columns.find(column)?),
            None => {
                options.group = Some(default_group(files, file, given.counts_boards));
                let model =
                    rows.columns.iter().find(|column| column.name.eq_ignore_ascii_case("model"));
                model.map(|column| ColumnRef::whole(column.index))
            }
        };
        Ok(Self { claims, group, options })
    }

    /// Makes a later input's rows get the same added columns as those of the `first`.
    pub fn follow(&mut self, first: &VerifyOptions) -> Result<()> {
        let has_columns = self.claims.iter().next().is_some();
        if has_columns && self.options.plan.judges_labels() != first.plan.judges_labels() {
            let has = if self.options.plan.judges_labels() { "no column" } else { "a column" };
            return Err(Error::input(format!("it has {has} of replies, unlike the first input"))
                .with_cure(
                    "name the column to judge with {solution_column}, or verify the inputs apart",
                ));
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
    let named = files.inputs.iter().filter(|input| !has_report && path.starts_with(input));
    let nearest = named.max_by_key(|input| input.as_os_str().len());
    nearest.map_or(path, AsRef::as_ref).display().to_string()
}
