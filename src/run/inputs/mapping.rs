//! Where the columns of one input go: the encoder of its output, and their places there.

use std::sync::Arc;

use super::Setup;
use crate::formats::columns::Columns;
use crate::formats::reading::InputTable;
use crate::formats::writing::{CarriedSource, Encoder};
use crate::formats::{ColumnTypes, Compression, FileType, Format, JsonType, Layout};
use crate::ops::schema;
use crate::runtime::Result;

pub struct OutputMapping {
    pub encoder: Arc<dyn Encoder>,
    /// For each carried column of the output, this input's column.
    pub projection: Vec<Option<usize>>,
    /// The value of the source column, if there is one.
    pub source_name: Option<String>,
}

impl OutputMapping {
    pub fn new(setup: &Setup<'_>, input: usize, table: &InputTable) -> Result<Self> {
        let (files, file, first, layout) =
            (setup.files, &setup.listing.files[input], &setup.first, &table.layout);
        let (encoder, projection) = match &setup.shared_output {
            Some(shared) if layout.is_empty() => {
                (Arc::clone(&shared.encoder), vec![None; shared.joined.columns.width])
            }
            Some(shared) => {
                let matched = shared.joined.find(&layout.columns);
                let mut projection = vec![None; shared.joined.columns.width];
                for (own, place) in
                    matched.map_err(|_| table.opened.changed())?.places.iter().enumerate()
                {
                    projection[place.ok_or_else(|| table.opened.changed())?] = Some(own);
                }
                (Arc::clone(&shared.encoder), projection)
            }
            None => {
                // An empty input's result has the header of the others.
                let (own_format, mut columns) = match layout.is_empty() {
                    true => (first.format, first.mirrored_columns.clone()),
                    false => (layout.format, mirrored_columns(layout)),
                };
                let format =
                    files.write.format.or(Format::of_name(&file.relative)).unwrap_or(own_format);
                let named = Compression::of_name(&file.relative).filter(|_| format.is_text());
                let own_type = FileType { format, compression: files.write.compress.or(named) };
                let file_type = setup.listing.result_type.unwrap_or(own_type);
                if setup.listing.result_type.is_some()
                    && matches!(own_format, Format::Csv | Format::Tsv)
                {
                    columns.types = ColumnTypes::Json(types_in_corpus(&columns));
                }
                let projection: Vec<_> = (0..columns.width).map(Some).collect();
                let source = CarriedSource {
                    name: file.name(),
                    types: columns.types.clone(),
                    places: (0..columns.width).collect(),
                };
                (setup.encoder(file_type, &columns, &[source], !layout.is_empty())?, projection)
            }
        };
        let source_name =
            || file.path.as_deref().map_or("-".into(), |path| path.to_string_lossy().into());
        Ok(Self {
            encoder,
            projection,
            source_name: files.source_column.is_some().then(source_name),
        })
    }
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
pub(super) fn mirrored_columns(layout: &Layout) -> Columns {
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
