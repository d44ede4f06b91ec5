//! The inputs of a run, and what they all share: the options, the puzzle and any one output.

mod columns;
mod file;
mod judging;
mod listing;
mod opener;
pub(crate) mod partitions;
mod sizes;
pub(crate) mod splits;
mod task;

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::settings::Settings;
use super::{Destination, Files};
use crate::formats::columns::Columns;
use crate::formats::reading::InputTable;
use crate::formats::writing::{CarriedSource, Encoder, TableSchema};
use crate::formats::{
    self, Access, ColumnTypes, Compression, FileType, Format, JsonType, Layout, Quoting, folded,
};
use crate::ops::{DataType, schema};
use crate::puzzles::interface::NO_LIMIT;
use crate::puzzles::{PuzzleChoice, Puzzles};
use crate::runtime::{Error, ErrorKind, Result, Runtime};
use columns::{JoinedColumns, Matched};
pub(crate) use file::{InputFile, detect_format};
pub(crate) use listing::Listing;
use opener::Opener;
pub(crate) use sizes::SizeColumns;
use splits::InputSplits;
pub(crate) use task::{FileTask, PreparedTask, SplitPolicy, TaskInput};

/// How many inputs each thread opens before their columns are joined.
const FILES_PER_THREAD: usize = 16;

/// A run whose inputs are listed, and whose columns are known.
pub struct Setup<'a> {
    pub runtime: &'a Runtime,
    pub files: &'a Files,
    pub task: &'a dyn FileTask,
    pub puzzles: Puzzles,
    pub listing: Listing,
    pub splits: InputSplits,
    pub first: FirstInput,
    /// `None` if each input has a result of its own.
    pub shared_output: Option<SharedOutput>,
    opener: Opener<'a>,
}

/// The first input that has a header or a row.
pub struct FirstInput {
    pub columns: Columns,
    pub mirrored_columns: Columns,
    /// Whether it has neither, because no input has.
    pub is_empty: bool,
    pub format: Format,
    pub access: Access,
    /// Every input gets the columns that this adds, and its puzzle if it has no board to go by.
    pub task: PreparedTask,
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

/// For each carried column of an output, the column of one input.
pub type Projection = Vec<Option<usize>>;

impl<'a> Setup<'a> {
    pub fn new(
        runtime: &'a Runtime,
        files: &'a Files,
        task: &'a dyn FileTask,
        puzzles: Puzzles,
        listing: Listing,
        destination: Destination<'_>,
    ) -> Result<Self> {
        let given = files.write.format;
        let format = match destination {
            Destination::Table { file_type, .. } => Some(file_type.format),
            Destination::Parts { .. } => given.or_else(|| common_format(&listing.files)),
            Destination::Mirrored(_) => listing.result_type.map(|all| all.format).or(given),
        };
        let opener = Opener::new(runtime, &files.read, puzzles.clone(), format);
        // A bad input may be another shard's, so this one goes on without its columns. But one table
        // with a narrower header than the other shards' would pass for whole. A folder gets no
        // `_SUCCESS` until the shard that has the bad input has run.
        let may_pass_over = files.shard.is_some()
            && destination.folder().is_some()
            && !listing.names_one_file
            && listing.has_no_pipe();

        let (mut first, mut faults) = (None, Vec::new());
        for (number, file) in listing.files.iter().enumerate() {
            let inspect =
                |table| Ok((FirstInput::new(file, &table, files, task, &puzzles)?, table));
            match opener.open(number, file).and_then(inspect) {
                Ok((found, table)) if !found.is_empty => {
                    first = Some(found);
                    opener.put_back(number, table);
                    break;
                }
                Ok((empty, table)) => {
                    first.get_or_insert(empty);
                    // A pipe cannot be opened again.
                    if file.version.is_none() {
                        opener.put_back(number, table);
                    }
                }
                Err(error) if listing.goes_on_after(&error) => faults.push(error),
                Err(error) if may_pass_over && error.kind() == ErrorKind::Input => {
                    faults.push(error)
                }
                Err(error) => return Err(error),
            }
        }
        let first = first.ok_or_else(|| listing.failure(runtime, faults))?;
        let (splits, shared_output) = (InputSplits::find(task, &listing)?, None);
        let mut setup =
            Self { runtime, files, task, puzzles, listing, splits, first, shared_output, opener };
        let added = setup.added_columns().into_iter().map(|(name, _)| folded(name.as_bytes()));
        if let Some(name) = added.duplicates().next() {
            return Err(Error::options(format!("Muster adds a column {name} itself"))
                .with_cure("give {source_column} another name"));
        }

        let file_type = match destination {
            Destination::Table { file_type, .. } => file_type,
            Destination::Parts { .. } => FileType {
                format: format.unwrap_or(setup.first.format),
                compression: files.write.compress,
            },
            Destination::Mirrored(_) => return Ok(setup),
        };
        setup.shared_output = Some(setup.join_inputs(file_type, may_pass_over)?);
        Ok(setup)
    }

    pub fn open(&self, input: usize) -> Result<InputTable> {
        self.opener.open(input, &self.listing.files[input])
    }

    /// Prepares the task for an input, whose puzzle is `choice`.
    pub fn prepare(
        &self,
        input: usize,
        layout: &Layout,
        choice: PuzzleChoice,
    ) -> Result<PreparedTask> {
        let (files, file, puzzle) =
            (self.files, &self.listing.files[input], self.puzzles.get(choice));
        let (first, later_split) =
            (self.first.task.judging.as_ref(), self.splits.later_split(input));
        self.task.prepare(TaskInput { files, file, layout, choice, puzzle, first, later_split })
    }

    /// The columns that the run adds.
    pub fn added_columns(&self) -> Vec<(String, DataType)> {
        let mut added = TableSchema::added_columns(&self.first.task.operation.fields());
        added.extend(self.files.source_column.clone().map(|name| (name, DataType::Text)));
        added
    }

    /// The options that were given, as far as they shape the rows.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::of(self.files);
        settings.extend(Settings::of(self.task));
        settings.set("operation", self.task.stage());
        settings.set("report", self.files.reports().next().is_some());
        if let Some(shared) = &self.shared_output {
            settings.set("format", shared.file_type.format);
        }
        settings
    }

    /// Whether the output's columns are named otherwise than in the first input.
    pub fn changes_columns(&self) -> bool {
        let stored = &self.first.mirrored_columns;
        let carried = self.shared_output.as_ref().map_or(stored, |shared| &shared.joined.columns);
        carried.width != stored.width
            || TableSchema::new(carried, self.added_columns()).carried_names() != carried.names
    }

    /// The encoder of an input's output, and where its columns go there.
    pub fn encoder_for(
        &self,
        input: usize,
        table: &InputTable,
    ) -> Result<(Arc<dyn Encoder>, Projection)> {
        let Some(SharedOutput { joined, encoder, .. }) = &self.shared_output else {
            return self.mirrored_encoder(&self.listing.files[input], &table.layout);
        };
        let mut projection = vec![None; joined.columns.width];
        if !table.layout.is_empty() {
            let matched = joined.find(&table.layout.columns).map_err(|_| table.opened.changed())?;
            for (own, place) in matched.places.into_iter().enumerate() {
                projection[place.ok_or_else(|| table.opened.changed())?] = Some(own);
            }
        }
        Ok((Arc::clone(encoder), projection))
    }

    fn mirrored_encoder(
        &self,
        file: &InputFile,
        layout: &Layout,
    ) -> Result<(Arc<dyn Encoder>, Projection)> {
        // An empty input's result has the header of the others.
        let (own_format, mut columns) = if layout.is_empty() {
            (self.first.format, self.first.mirrored_columns.clone())
        } else {
            (layout.format, mirrored_columns(layout))
        };
        let (write, result_type) = (&self.files.write, self.listing.result_type);
        let format = write.format.or(Format::of_name(&file.relative)).unwrap_or(own_format);
        let named = if format.is_text() { Compression::of_name(&file.relative) } else { None };
        let file_type =
            result_type.unwrap_or(FileType { format, compression: write.compress.or(named) });
        if result_type.is_some() && matches!(own_format, Format::Csv | Format::Tsv) {
            columns.types = ColumnTypes::Json(types_in_corpus(&columns));
        }
        let places = (0..columns.width).collect();
        let source = CarriedSource { name: file.name(), types: columns.types.clone(), places };
        let encoder = self.encoder(file_type, &columns, &[source], !layout.is_empty())?;
        Ok((encoder, (0..columns.width).map(Some).collect()))
    }

    /// Opens every input once for its columns, since the header comes before all rows.
    fn join_inputs(&self, file_type: FileType, may_pass_over: bool) -> Result<SharedOutput> {
        let files = &self.listing.files;
        let columns_of = |number: usize| match self.open(number) {
            Ok(table) => {
                let columns = (!table.layout.is_empty()).then(|| table.layout.columns.clone());
                if files.len() == 1 || files[number].version.is_none() {
                    self.opener.put_back(number, table);
                }
                Ok(columns)
            }
            Err(error) if may_pass_over && error.kind() == ErrorKind::Input => Ok(None),
            Err(error) => Err(error),
        };
        let mut joined = JoinedColumns::new(self.first.columns.clone());
        let (mut sources, mut inexact, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut first_name = None;
        // A few at a time, since the names in all the files together may not fit in memory.
        let (pool, mut unopened) = (&self.runtime.pool, 0..files.len());
        while !unopened.is_empty() {
            let round = unopened.by_ref().take(FILES_PER_THREAD * pool.threads()).collect_vec();
            let found = if files.len() == 1 {
                vec![columns_of(0)]
            } else {
                pool.install(|| Ok(round.par_iter().copied().map(columns_of).collect()))?
            };
            for (number, own) in round.into_iter().zip(found) {
                let Some(own) = own? else { continue };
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
        let is_divided = self.files.shard.is_some() || self.files.write.parts > Some(1);
        let is_whole_input = files.len() == 1 && !is_divided;
        let encoder = self.encoder(file_type, &joined.columns, &sources, is_whole_input)?;
        Ok(SharedOutput { file_type, joined, encoder })
    }

    /// `is_whole_input` says that the output has all the rows of one input and no others.
    fn encoder(
        &self,
        file_type: FileType,
        carried: &Columns,
        sources: &[CarriedSource],
        is_whole_input: bool,
    ) -> Result<Arc<dyn Encoder>> {
        let task = &self.first.task;
        let schema = TableSchema {
            carried,
            sources,
            has_same_rows: is_whole_input && !task.operation.repeats_rows(),
            allows_large_chunks: !task.is_slow && self.files.rejects.is_none(),
            added: self.added_columns(),
            adds_long_text: task.adds_long_text(),
            escaping: self.files.escaping(),
        };
        formats::encoder(file_type, &schema)
    }
}

impl FirstInput {
    fn new(
        file: &InputFile,
        InputTable { opened, layout, .. }: &InputTable,
        files: &Files,
        task: &dyn FileTask,
        puzzles: &Puzzles,
    ) -> Result<Self> {
        let choice = layout.with_first_boards(|boards| puzzles.choose(boards));
        let puzzle = puzzles.get(choice);
        let limit = task.max_moves().resolve(puzzle.default_limit());
        let input =
            TaskInput { files, file, layout, choice, puzzle, first: None, later_split: None };
        let task = task.prepare(input).map_err(|error| error.at(&opened.name))?;
        Ok(Self {
            columns: layout.columns.clone(),
            mirrored_columns: mirrored_columns(layout),
            is_empty: layout.is_empty(),
            format: layout.format,
            access: layout.access,
            detected: detected_settings(layout, &task, limit),
            task,
        })
    }
}

fn detected_settings(layout: &Layout, task: &PreparedTask, limit: u32) -> Settings {
    let mut settings = Settings::default();
    settings.set("puzzle", task.choice);
    // Mixed puzzles may each have a limit of their own.
    if task.choice != PuzzleChoice::Mixed {
        settings
            .set("max_moves", if limit == NO_LIMIT { "none".into() } else { limit.to_string() });
    }
    settings.set("column", &layout.board);
    settings.set("delimiter", layout.delimiter.as_slice().escape_ascii());
    settings.set("no_header", !layout.has_header);
    settings.set("skip_lines", layout.lines_before);
    if let Some(quoting) = layout.quoting.filter(|&quoting| quoting != Quoting::Csv) {
        settings.set("quoting", quoting);
    }
    for (claim, column) in task.claims().iter() {
        settings.set(&format!("{claim}_column"), column);
    }
    if let Some(judging) = &task.judging {
        settings.set("extract", judging.options.extract);
        settings.set("samples", judging.options.samples);
    }
    settings
}

/// The format that the inputs' names give, or the default if they differ.
fn common_format(files: &[InputFile]) -> Option<Format> {
    let mut named = files.iter().filter_map(|file| Format::of_name(&file.relative));
    let format = named.next()?;
    Some(if named.all(|other| other == format) { format } else { Format::default() })
}

/// A corpus's counts are numbers in every format, so that the results of several are one data set.
fn types_in_corpus(columns: &Columns) -> Vec<JsonType> {
    let type_of = |name: &Vec<u8>| {
        let is_count =
            [schema::ID, schema::MOVES].iter().any(|field| field.name.as_bytes() == name);
        if is_count { JsonType::Integer } else { JsonType::Text }
    };
    columns.names.iter().flatten().map(type_of).collect()
}

/// The columns of a mirrored result: the input's, less the partitions, which its folders repeat.
fn mirrored_columns(layout: &Layout) -> Columns {
    let mut columns = layout.columns.clone();
    columns.width = layout.stored_width();
    if let Some(names) = &mut columns.names {
        columns.partition_keys = names.split_off(columns.width.min(names.len()));
    }
    if !layout.has_header {
        columns.names = None;
    }
    columns
}
