//! The columns of a run's outputs, and where those of each input go. Inputs that share a table are
//! joined by name.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::formats::{
    self, CarriedSource, ColumnTypes, Columns, Compression, Encoder, FileType, Format, InputTable,
    JsonType, Layout, MAX_COLUMNS, TableSchema, bare_name, folded,
};
use crate::ops::{DataType, schema};
use crate::run::{Destination, Run};
use crate::runtime::{Error, Result};

/// How many inputs each thread opens before their columns are joined.
const FILES_PER_THREAD: usize = 16;

/// The one table that all the inputs go into, whole or in parts.
pub struct SharedOutput {
    pub file_type: FileType,
    /// The columns of all the inputs.
    pub joined: JoinedColumns,
    pub encoder: Arc<dyn Encoder>,
}

/// Where the columns of one input go.
pub struct Projection {
    pub encoder: Arc<dyn Encoder>,
    /// For each carried column of the output, the input's column.
    pub columns: Vec<Option<usize>>,
}

impl Run<'_> {
    /// The columns that the run adds.
    pub fn added_columns(&self) -> Vec<(String, DataType)> {
        let mut added = TableSchema::added_columns(&self.first().task.operation.fields());
        added.extend(self.files.source_column.clone().map(|name| (name, DataType::Text)));
        added
    }

    pub(super) fn check_added_columns(&self) -> Result<()> {
        let added = self.added_columns().into_iter().map(|(name, _)| folded(name.as_bytes()));
        let Some(name) = added.duplicates().next() else { return Ok(()) };
        Err(Error::options(format!("Muster adds a column {name} itself"))
            .with_cure("give {source_column} another name"))
    }

    /// Whether the output's columns are named otherwise than in the first input.
    pub fn changes_columns(&self) -> bool {
        let stored = &mirrored_columns(&self.first().layout);
        let carried = self.shared_output.as_ref().map_or(stored, |shared| &shared.joined.columns);
        carried.width != stored.width
            || TableSchema::new(carried, self.added_columns()).carried_names() != carried.names
    }

    pub fn project(&self, input: usize, table: &InputTable) -> Result<Projection> {
        let Some(SharedOutput { joined, encoder, .. }) = &self.shared_output else {
            return self.mirror(input, &table.layout);
        };
        let mut columns = vec![None; joined.columns.width];
        if !table.layout.is_empty() {
            let matched = joined.find(&table.layout.columns).map_err(|_| table.opened.changed())?;
            for (own, place) in matched.places.into_iter().enumerate() {
                columns[place.ok_or_else(|| table.opened.changed())?] = Some(own);
            }
        }
        Ok(Projection { encoder: Arc::clone(encoder), columns })
    }

    /// For an input that has a result of its own.
    fn mirror(&self, input: usize, layout: &Layout) -> Result<Projection> {
        let (file, write) = (&self.listing.files[input], &self.files.write);
        // An empty input's result has the header of the others.
        let model = if layout.is_empty() { &self.first().layout } else { layout };
        let (own_format, mut columns) = (model.format, mirrored_columns(model));
        let format = write.format.or(Format::of_name(&file.relative)).unwrap_or(own_format);
        let named = if format.is_text() { Compression::of_name(&file.relative) } else { None };
        let own_type = FileType { format, compression: write.compress.or(named) };
        let file_type = self.listing.result_type.unwrap_or(own_type);
        if self.listing.result_type.is_some() && matches!(own_format, Format::Csv | Format::Tsv) {
            let names = columns.names.iter().flatten();
            columns.types = ColumnTypes::Json(names.map(|name| type_in_corpus(name)).collect());
        }
        let places = (0..columns.width).collect();
        let source = CarriedSource { name: file.name(), types: columns.types.clone(), places };
        let encoder = self.encoder(file_type, &columns, &[source], !layout.is_empty())?;
        Ok(Projection { encoder, columns: (0..columns.width).map(Some).collect() })
    }

    /// For a shared output, opens every input once for its columns, since the header comes first.
    pub(super) fn join_inputs(&self) -> Result<Option<SharedOutput>> {
        let (files, first, write) = (&self.listing.files, &self.first().layout, &self.files.write);
        let format = self.output_format.unwrap_or(first.format);
        let file_type = match self.destination {
            Destination::Table { file_type, .. } => file_type,
            Destination::Parts { .. } => FileType { format, compression: write.compress },
            Destination::Mirrored(_) => return Ok(None),
        };
        let columns_of = |input: usize| match self.open(input) {
            Ok(table) => {
                let columns = (!table.layout.is_empty()).then(|| table.layout.columns.clone());
                self.close(input, table, files.len() == 1);
                Ok(columns)
            }
            Err(error) if self.passes_over(&error) => Ok(None),
            Err(error) => Err(error),
        };
        let mut joined = JoinedColumns::new(first.columns.clone());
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
                let first_name = first_name.get_or_insert_with(|| name.clone());
                let Matched { places, is_exact } = joined.join(&own).map_err(|difference| {
                    Error::input(format!("{name}: its columns cannot be joined to those of {first_name} ({difference})"))
                        .with_cure("give each file a header, or write a result for each into a folder: {output=results/}")
                })?;
                // Text has no types to join.
                if format.is_text() {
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
        let is_divided = self.files.shard.is_some() || write.parts > Some(1);
        let is_whole_input = files.len() == 1 && !is_divided;
        let encoder = self.encoder(file_type, &joined.columns, &sources, is_whole_input)?;
        Ok(Some(SharedOutput { file_type, joined, encoder }))
    }

    /// `is_whole_input` says that the output has all the rows of one input and no others.
    fn encoder(
        &self,
        file_type: FileType,
        carried: &Columns,
        sources: &[CarriedSource],
        is_whole_input: bool,
    ) -> Result<Arc<dyn Encoder>> {
        let task = &self.first().task;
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

/// A corpus's counts are numbers in every format, so that the results of several are one data set.
fn type_in_corpus(name: &[u8]) -> JsonType {
    let is_count = [schema::ID, schema::MOVES].iter().any(|field| field.name.as_bytes() == name);
    if is_count { JsonType::Integer } else { JsonType::Text }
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

/// The columns of a table that inputs are joined into. An input costs time only for its own.
pub struct JoinedColumns {
    pub columns: Columns,
    /// The columns that have each name, in order.
    by_name: HashMap<Vec<u8>, Vec<usize>>,
    by_folded_name: HashMap<String, Vec<usize>>,
}

/// Where the columns of one input are in the table.
struct Matched {
    /// For each of them, its place in the table, if it has one.
    places: Vec<Option<usize>>,
    /// Whether all were matched in their own case, so that no later column can be a better match.
    is_exact: bool,
}

impl JoinedColumns {
    fn new(columns: Columns) -> Self {
        let mut joined = Self { columns, by_name: HashMap::new(), by_folded_name: HashMap::new() };
        joined.index_from(0);
        joined
    }

    fn index_from(&mut self, first: usize) {
        for (place, name) in self.columns.names.iter().flatten().enumerate().skip(first) {
            self.by_name.entry(bare_name(name).into()).or_default().push(place);
            self.by_folded_name.entry(folded(name)).or_default().push(place);
        }
    }

    /// Adds the columns of `input` that the table lacks, or says why the two cannot be joined.
    fn join(&mut self, input: &Columns) -> Result<Matched, String> {
        let (mut matched, old_width) = (self.find(input)?, self.columns.width);
        for (place, name) in matched.places.iter_mut().zip(input.names.iter().flatten()) {
            if place.is_none() {
                *place = Some(self.columns.width);
                self.columns.push(name.clone());
            }
        }
        if self.columns.width > MAX_COLUMNS {
            return Err(format!("together they have more than {MAX_COLUMNS}, which is the limit"));
        }
        self.index_from(old_width);
        Ok(matched)
    }

    /// A name in the same case is matched first. Columns that share a name are matched in order.
    fn find(&self, input: &Columns) -> Result<Matched, String> {
        let table = &self.columns;
        let names = match (&table.names, &input.names) {
            _ if table.width == input.width && table.names == input.names => {
                let places = (0..table.width).map(Some).collect();
                return Ok(Matched { places, is_exact: true });
            }
            (None, None) => {
                let (found, wanted) = (input.width, table.width);
                return Err(format!("it has no header, and {found} columns instead of {wanted}"));
            }
            (None, Some(_)) => return Err("only one of them has a header".into()),
            (Some(_), None) => return Err("it has no header".into()),
            (Some(_), Some(names)) => names,
        };
        let (mut places, mut is_taken) = (vec![None; names.len()], vec![false; table.width]);
        let own_names = names.iter().map(|name| bare_name(name).to_vec());
        assign(&self.by_name, own_names, &mut places, &mut is_taken);
        let is_exact = !places.contains(&None) || {
            let folded_names = names.iter().map(|name| folded(name));
            assign(&self.by_folded_name, folded_names, &mut places, &mut is_taken) == 0
        };
        Ok(Matched { places, is_exact })
    }
}

/// Gives each of `names` that has no place the first free column of that name. Returns how many.
fn assign<Name: Hash + Eq>(
    columns: &HashMap<Name, Vec<usize>>,
    names: impl Iterator<Item = Name>,
    places: &mut [Option<usize>],
    is_taken: &mut [bool],
) -> usize {
    // For a name that several columns share, by the first of them: those not yet tried.
    let mut untried = HashMap::new();
    let mut count = 0;
    for (name, place) in names.zip(places).filter(|(_, place)| place.is_none()) {
        let is_free = |column: &usize| !is_taken[*column];
        *place = match columns.get(&name).map_or(&[][..], Vec::as_slice) {
            [] => None,
            [only] => Some(*only).filter(is_free),
            shared => untried.entry(shared[0]).or_insert(shared.iter().copied()).find(is_free),
        };
        if let Some(column) = *place {
            is_taken[column] = true;
            count += 1;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_in_their_own_case_first_and_in_order() {
        let columns = |names: &str| Columns::named(names.split(',').map(Vec::from).collect());
        let mut table = JoinedColumns::new(columns("Note,x,x"));
        let mut join = |names| {
            let Matched { places, is_exact } = table.join(&columns(names)).unwrap();
            (places.into_iter().flatten().collect::<Vec<_>>(), is_exact)
        };
        assert_eq!(join("x,note"), (vec![1, 0], false));
        assert_eq!(join("note,Note,x,x,x"), (vec![3, 0, 1, 2, 4], true));
        assert_eq!(join("X,note,x"), (vec![2, 3, 1], false));
    }
}
