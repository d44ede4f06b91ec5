//! What all the inputs of a run share: the options, the first input's puzzle, and any one output.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::judging::Judging;
use super::mapping::mirrored_columns;
use super::matching::{JoinedColumns, Matched};
use super::splits::InputSplits;
use super::tables::{InputTables, Opener};
use super::{InputFile, Listing};
use crate::formats::columns::Columns;
use crate::formats::reading::InputTable;
use crate::formats::writing::{CarriedSource, Encoder, TableSchema};
use crate::formats::{self, Access, ColumnRef, FileType, Format, Quoting, folded};
use crate::ops::grade::VerifyOptions;
use crate::ops::{Claims, DataType, Operation, Task};
use crate::puzzles::{PuzzleChoice, Puzzles};
use crate::run::settings::Settings;
use crate::run::{Destination, Files};
use crate::runtime::{Error, ErrorKind, Result, Runtime};

/// How many inputs each thread opens before their columns are joined.
const FILES_PER_THREAD: usize = 16;

pub struct Setup<'a> {
    pub runtime: &'a Runtime,
    pub files: &'a Files,
    pub task: &'a dyn Task,
    pub puzzles: Puzzles,
    pub listing: Listing,
    pub splits: InputSplits,
    pub first: FirstTable,
    /// `None` if each input has a result of its own.
    pub shared_output: Option<SharedOutput>,
    tables: InputTables,
    /// `None` if each result has the format of its input.
    output_format: Option<Format>,
    /// Whether a bad input may be another shard's, so that this one goes on without its columns.
    may_pass_over: bool,
}

/// The first input that has a header or a row.
pub struct FirstTable {
    pub columns: Columns,
    pub mirrored_columns: Columns,
    stored_width: usize,
    /// Whether it has neither, because no input has.
    pub is_empty: bool,
    pub format: Format,
    pub access: Access,
    /// Inputs without a board to go by are of this puzzle too.
    pub puzzle: PuzzleChoice,
    pub claims: Claims<ColumnRef>,
    /// The options of `verify`, with what this input shows of its replies.
    pub verify: Option<VerifyOptions>,
    /// The operation on that puzzle. Its columns are the same for every puzzle.
    operation: Box<dyn Operation + Send>,
    is_slow: bool,
    /// What was detected, under the names of the options that would say the same.
    pub detected: Settings,
}

/// The one table that all the inputs go into, whole or in parts.
pub struct SharedOutput {
    pub file_type: FileType,
    /// The columns of all the inputs.
    pub joined: JoinedColumns,
    pub encoder: Arc<dyn Encoder>,
}

impl<'a> Setup<'a> {
    pub fn new(
        runtime: &'a Runtime,
        files: &'a Files,
        task: &'a dyn Task,
        puzzles: Puzzles,
        listing: Listing,
        destination: Destination<'_>,
    ) -> Result<Self> {
        let output_format = match destination {
            Destination::Table { file_type, .. } => Some(file_type.format),
            Destination::Parts { .. } => {
                files.write.format.or_else(|| common_format(&listing.files))
            }
            Destination::Mirrored(_) => {
                listing.result_type.map(|all| all.format).or(files.write.format)
            }
        };
        let (tables, opener) =
            (InputTables::default(), opener(runtime, files, &puzzles, output_format));
        // One table with a narrower header than the other shards' would pass for whole. A folder
        // gets no `_SUCCESS` until the shard that has the bad input has run.
        let may_pass_over = files.shard.is_some()
            && destination.folder().is_some()
            && !listing.names_one_file
            && listing.files.iter().all(|file| file.version.is_some());
        let (mut first, mut faults) = (None, Vec::new());
        for (number, file) in listing.files.iter().enumerate() {
            let opened = tables.open(number, file, opener).and_then(|table| {
                Ok((FirstTable::new(file, &table, files, task, &puzzles)?, table))
            });
            let (candidate, table) = match opened {
                Err(error)
                    if listing.goes_on_after(&error)
                        || (may_pass_over && error.kind() == ErrorKind::Input) =>
                {
                    faults.push(error);
                    continue;
                }
                opened => opened?,
            };
            let is_empty = table.layout.is_empty();
            if first.is_none() || !is_empty {
                first = Some(candidate);
            }
            // A pipe cannot be opened again.
            if !is_empty || file.version.is_none() {
                tables.put_back(number, table);
            }
            if !is_empty {
                break;
            }
        }
        let first = first.ok_or_else(|| listing.failure(runtime, faults))?;
        let mut setup = Self {
            runtime,
            files,
            task,
            puzzles,
            splits: InputSplits::find(task, &listing)?,
            listing,
            first,
            shared_output: None,
            tables,
            output_format,
            may_pass_over,
        };
        let added: Vec<_> =
            setup.added_columns().iter().map(|(name, _)| folded(name.as_bytes())).collect();
        if let Some((last, others)) = added.split_last()
            && others.contains(last)
        {
            return Err(Error::options(format!("Muster adds a column {last} itself"))
                .with_cure("give {source_column} another name"));
        }

        let file_type = match destination {
            Destination::Table { file_type, .. } => file_type,
            Destination::Parts { .. } => FileType {
                format: output_format.unwrap_or(setup.first.format),
                compression: files.write.compress,
            },
            Destination::Mirrored(_) => return Ok(setup),
        };
        setup.shared_output = Some(setup.join_inputs(file_type)?);
        Ok(setup)
    }

    pub fn open(&self, input: usize) -> Result<InputTable> {
        let opener = opener(self.runtime, self.files, &self.puzzles, self.output_format);
        self.tables.open(input, &self.listing.files[input], opener)
    }

    /// Opens every input once for its columns, since the header comes before all rows.
    fn join_inputs(&self, file_type: FileType) -> Result<SharedOutput> {
        let files = &self.listing.files;
        let look = |(number, file): (usize, &InputFile)| {
            let table = match self.open(number) {
                Err(error) if self.may_pass_over && error.kind() == ErrorKind::Input => {
                    return Ok(None);
                }
                table => table?,
            };
            let columns =
                (!table.layout.is_empty()).then(|| (number, table.layout.columns.clone()));
            if files.len() == 1 || file.version.is_none() {
                self.tables.put_back(number, table);
            }
            Ok(columns)
        };
        let mut joined = JoinedColumns::new(self.first.columns.clone());
        let (mut sources, mut inexact, mut first_name) = (Vec::new(), Vec::new(), None);
        let mut seen = HashSet::new();
        // A few at a time, since the names in all the files together may not fit in memory.
        let round = FILES_PER_THREAD * self.runtime.pool.threads();
        for (start, inputs) in (0..).step_by(round).zip(files.chunks(round)) {
            let look = |(number, file)| look((start + number, file));
            let found: Vec<Result<_>> = if files.len() == 1 {
                inputs.iter().enumerate().map(look).collect()
            } else {
                self.runtime
                    .pool
                    .install(|| Ok(inputs.par_iter().enumerate().map(look).collect()))?
            };
            for found in found.into_iter().filter_map(Result::transpose) {
                let (number, own) = found?;
                let name = files[number].name();
                let first = first_name.get_or_insert_with(|| name.clone());
                let Matched { places, is_exact } = joined.join(&own).map_err(|difference| {
                    Error::input(format!("{name}: its columns cannot be joined to those of {first} ({difference})"))
                        .with_cure("give each file a header, or write a result for each into a folder: {output=results/}")
                })?;
                // Text has no types to join.
                if file_type.format.is_text() {
                    continue;
                }
                let places = places.into_iter().flatten().collect();
                let source = CarriedSource { name, types: own.types.clone(), places };
                if !is_exact {
                    inexact.push((sources.len(), own));
                    sources.push(source);
                } else if files.len() == 1 || seen.insert(source.fingerprint()) {
                    sources.push(source);
                }
            }
        }
        for (source, own) in inexact {
            let matched = joined.find(&own).map_err(Error::input)?;
            sources[source].places = matched.places.into_iter().flatten().collect();
        }
        let is_whole_input = files.len() == 1
            && self.files.shard.is_none()
            && self.files.write.parts.is_none_or(|parts| parts == 1);
        let encoder = self.encoder(file_type, &joined.columns, &sources, is_whole_input)?;
        Ok(SharedOutput { file_type, joined, encoder })
    }

    /// The columns that the run adds.
    pub fn added_columns(&self) -> Vec<(String, DataType)> {
        let mut added = TableSchema::added_columns(&self.first.operation.fields());
        added.extend(self.files.source_column.clone().map(|name| (name, DataType::Text)));
        added
    }

    /// The options that were given, as far as they shape the rows.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::of(self.files);
        settings.extend(self.task.settings());
        settings.set("operation", self.task.stage());
        if let Some(shared) = &self.shared_output {
            settings.set("format", shared.file_type.format);
        }
        settings
    }

    /// Whether the output's columns are named otherwise than in the first input.
    pub fn changes_columns(&self) -> bool {
        let carried = self
            .shared_output
            .as_ref()
            .map_or(&self.first.mirrored_columns, |shared| &shared.joined.columns);
        carried.width != self.first.stored_width
            || TableSchema::new(carried, self.added_columns()).carried_names() != carried.names
    }

    /// `is_whole_input` says that the output has all the rows of one input and no others.
    pub fn encoder(
        &self,
        file_type: FileType,
        carried: &Columns,
        sources: &[CarriedSource],
        is_whole_input: bool,
    ) -> Result<Arc<dyn Encoder>> {
        let operation = &self.first.operation;
        let schema = TableSchema {
            carried,
            sources,
            has_same_rows: is_whole_input && !operation.repeats_rows(),
            allows_large_chunks: !self.first.is_slow && self.files.rejects.is_none(),
            added: self.added_columns(),
            adds_long_text: operation.fields().iter().any(|field| field.may_be_long()),
            escaping: self.files.escaping(),
        };
        formats::encoder(file_type, &schema)
    }
}

fn opener<'a>(
    runtime: &'a Runtime,
    files: &'a Files,
    puzzles: &'a Puzzles,
    output: Option<Format>,
) -> Opener<'a> {
    Opener { runtime, options: &files.read, puzzles, output }
}

/// The format that the inputs' names give, or the default if they differ.
fn common_format(files: &[InputFile]) -> Option<Format> {
    let mut named = files.iter().filter_map(|file| Format::of_name(&file.relative));
    let format = named.next()?;
    Some(if named.all(|other| other == format) { format } else { Format::default() })
}

impl FirstTable {
    fn new(
        file: &InputFile,
        table: &InputTable,
        files: &Files,
        task: &dyn Task,
        puzzles: &Puzzles,
    ) -> Result<Self> {
        let layout = &table.layout;
        let choice = layout.with_first_boards(|boards| puzzles.choose(boards));
        let puzzle = puzzles.get(choice);
        let judging =
            task.as_verify().map(|given| Judging::new(given, files, (file, layout), &*puzzle));
        let (claims, verify) =
            match judging.transpose().map_err(|error| error.at(&table.opened.name))? {
                Some(judging) => (judging.claims, Some(judging.options)),
                None => (Claims::NONE, None),
            };

        let mut settings = Settings::default();
        settings.set("puzzle", choice);
        settings.set_limit(task.max_moves().resolve(puzzle.default_limit()), choice);
        settings.set("column", &layout.board);
        settings.set("delimiter", layout.delimiter.as_slice().escape_ascii());
        settings.set("no_header", !layout.has_header);
        settings.set("skip_lines", layout.lines_before);
        if let Some(quoting) = layout.quoting.filter(|&quoting| quoting != Quoting::Csv) {
            settings.set("quoting", quoting);
        }
        for (claim, column) in claims.iter() {
            settings.set(&format!("{claim}_column"), column);
        }
        if let Some(verify) = &verify {
            settings.set("extract", verify.extract);
            settings.set("samples", verify.samples);
        }
        let operation = verify.as_ref().map_or(task, |verify| verify).operation(puzzle);
        Ok(Self {
            columns: layout.columns.clone(),
            mirrored_columns: mirrored_columns(layout),
            stored_width: layout.stored_width(),
            is_empty: layout.is_empty(),
            format: layout.format,
            access: layout.access,
            puzzle: choice,
            claims,
            verify,
            is_slow: layout.with_first_boards(|boards| operation.is_slow(boards)),
            operation,
            detected: settings,
        })
    }
}
