//! What `verify` does with one input: the columns that it reads, and the options that they imply.

use std::borrow::Cow;
use std::path::Path;

use super::InputFile;
use super::claims::ClaimColumns;
use crate::dataset::Files;
use crate::formats::{ColumnRef, ColumnSelector, Layout, Rows};
use crate::ops::Beside;
use crate::ops::verify::VerifyOptions;
use crate::puzzle::Puzzle;
use crate::runtime::{Error, Result};

/// Where a row says why its reply ended, if the API's object was spread over columns.
const ENDING_NAMES: [&str; 4] = ["finish_reason", "finishReason", "stop_reason", "status"];

pub struct Judging {
    pub claims: ClaimColumns,
    pub beside: Beside<ColumnRef>,
    /// The user's, with what the input shows.
    pub options: VerifyOptions,
}

impl Judging {
    pub fn new(
        given: &VerifyOptions,
        files: &Files,
        (file, layout): (&InputFile, &Layout),
        puzzle: &dyn Puzzle,
    ) -> Result<Self> {
        let claims = ClaimColumns::find(given, layout, &files.read, puzzle)?;
        let mut options = given.clone();
        let called =
            |name: &str| layout.columns.called(name).first().copied().map(ColumnRef::whole);
        let mut beside = Beside::NONE;
        if let Some(survey) = claims.replies {
            options.read_replies(survey);
            beside.error = called("error");
            beside.ending = ENDING_NAMES.into_iter().find_map(called);
        }
        match &files.group_by {
            Some(ColumnSelector::Name(name)) if name == "none" => {}
            Some(_) if layout.has_no_columns() => {}
            Some(column) => beside.group = Some(layout.columns.find(column)?),
            None => {
                beside.group = called("model");
                options.group = Some(named_input(files, file));
            }
        }
        Ok(Self { claims, beside, options })
    }

    /// Makes a later input's rows get the same added columns as those of the `first`.
    pub fn follow(&mut self, first: &VerifyOptions) -> Result<()> {
        let has_columns = self.claims.columns.iter().next().is_some();
        if has_columns && self.options.extract != first.extract {
            let has = if first.extract { "no column" } else { "a column" };
            return Err(Error::input(format!("it has {has} of replies, unlike the first input"))
                .with_cure("name the column to judge with {solution_column} and add {extract}, or verify the inputs apart"));
        }
        self.options.extract = first.extract;
        self.options.samples = first.samples;
        Ok(())
    }
}

/// The input that the user named, which is `file` or a folder with it.
fn named_input(files: &Files, file: &InputFile) -> String {
    let path = file.path.as_deref().unwrap_or(Path::new("-"));
    let named = files.inputs.iter().filter(|input| path.starts_with(input));
    let nearest = named.max_by_key(|input| input.as_os_str().len());
    nearest.map_or(path, AsRef::as_ref).display().to_string()
}

/// The parts of a column that a dotted path names, whether the cells are nested or JSON as text.
pub fn parts_of<'a>(column: &ColumnRef, rows: &'a Rows) -> Vec<Option<Cow<'a, [u8]>>> {
    (0..rows.len()).map(|row| column.within(rows.cell(row, column.index)?)).collect()
}
