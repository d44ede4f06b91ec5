//! One input with all that the workers need to turn its chunks into output rows.

use std::sync::Arc;

use super::claims::ClaimColumns;
use super::matching::{Leeway, match_columns};
use super::{Body, Detected, Setup};
use crate::builtin::PuzzleChoice;
use crate::dataset::FileType;
use crate::dataset::findings::{Finding, Findings, Kind, Line};
use crate::formats::csv::{CsvSplitter, Header};
use crate::formats::detect::Layout;
use crate::formats::jsonl::JsonSplitter;
use crate::formats::parquet::ParquetFile;
use crate::formats::{
    ColumnRef, Compression, Encoder, Format, LineError, Opened, PlainFile, Source, Syntax,
};
use crate::ops::{Claims, Operation};
use crate::platform::text::{decode, trim};
use crate::puzzle::Puzzle;
use crate::runtime::{Error, Message, Result};

/// A chunk and all that is made from it fit in a core's own cache.
const CHUNK_BYTES: usize = 128 << 10;
/// Where boards are searched, a chunk should still take well under a second.
const SLOW_CHUNK_BYTES: usize = 16 << 10;
/// How many chunks of text make one row group of Parquet.
const CHUNKS_PER_ROW_GROUP: usize = 32;
/// The most that a chunk of very short rows may grow to when they are padded to a wide header.
const MAX_PADDED_BYTES: usize = 16 << 20;

pub struct PreparedInput {
    pub number: usize,
    pub opened: Opened,
    pub layout: Layout,
    pub choice: PuzzleChoice,
    pub puzzle: Arc<dyn Puzzle>,
    pub operation: Box<dyn Operation + Send>,
    pub claims: Claims<ColumnRef>,
    pub size_column: Option<ColumnRef>,
    /// The value of the source column, if there is one.
    pub source_name: Option<String>,
    pub splitter: Splitter,
    /// `Some` if its rows can be read by position.
    pub plain: Option<PlainFile>,
    pub encoder: Arc<Encoder>,
    /// For each carried column of the output, this input's column.
    pub projection: Vec<Option<usize>>,
    /// Whether its records are laid out as the output's are.
    pub is_verbatim: bool,
    /// How much text is split and labelled at once.
    pub piece_bytes: usize,
    /// How much text is read and written at once.
    pub chunk_bytes: usize,
    /// What detection has to tell the user.
    pub findings: Findings,
}

pub enum Splitter {
    Csv(CsvSplitter),
    Json(JsonSplitter),
    /// `as_text` says which columns are needed as cells of text.
    Parquet {
        file: ParquetFile,
        as_text: Vec<bool>,
    },
}

impl PreparedInput {
    /// Opens an input. The source is `None` for Parquet.
    pub fn open(setup: &Setup<'_>, number: usize) -> Result<(Self, Option<Source>)> {
        let detected = setup.open(number)?;
        let name = detected.opened.name.clone();
        Self::new(setup, number, detected).map_err(|error| error.at(name))
    }

    fn new(setup: &Setup<'_>, number: usize, detected: Detected) -> Result<(Self, Option<Source>)> {
        let (files, file, layout) = (setup.files, &setup.listing.files[number], &detected.layout);
        let detected_choice = detected.with_first_boards(|boards| setup.puzzles.detect(boards));
        let choice = detected_choice.unwrap_or(setup.first.puzzle);
        let puzzle = setup.puzzles.get(choice);
        let operation = setup.task.operation(Arc::clone(&puzzle));
        let claims = setup
            .task
            .claim_source()
            .map(|source| ClaimColumns::find(source, layout, &files.read, &*puzzle));
        let claims = claims.transpose()?.unwrap_or(ClaimColumns::NONE);
        let size_column = files.read.size_column.as_ref().filter(|_| !layout.is_empty());
        let size_column = size_column.map(|selector| layout.columns.find(selector)).transpose()?;

        let (format, encoder, projection) = output_of(setup, number, &detected)?;
        let is_identity = projection.iter().copied().eq((0..layout.columns.width).map(Some));
        let has_output_delimiter = layout.columns.width == 1
            || layout.dialect.syntax == Syntax::Delimited(format.delimiter());
        let source_name = file.path.as_deref().map_or("-".into(), |path| path.to_string_lossy());
        let source_name = files.source_column.as_ref().map(|_| source_name.into_owned());

        let mut notes = layout.notes.clone();
        if detected_choice.is_none() && !layout.sample.is_empty() {
            let note =
                format!("the first rows have no boards, so the puzzle is taken to be {choice}");
            notes.push(Message::new(note).with_cure("{puzzle} sets it"));
        }
        let unused_sizes = size_column.is_none().then(|| unused_sizes(layout, &*puzzle)).flatten();
        let about_file = notes
            .into_iter()
            .map(|note| (Kind::Note, note))
            .chain(unused_sizes)
            .chain(claims.warnings);
        let mut findings = Findings::default();
        for (kind, message) in about_file {
            findings.add(Finding { kind, input: number, line: None, message });
        }

        let mut is_read = vec![false; layout.columns.width];
        for column in claims
            .columns
            .iter()
            .map(|(_, column)| column)
            .chain(&size_column)
            .chain([&layout.board])
        {
            is_read[column.index] = true;
        }
        let usual_bytes = if operation.is_slow() { SLOW_CHUNK_BYTES } else { CHUNK_BYTES };
        let row_overhead =
            row_overhead(setup, layout, format) + source_name.as_ref().map_or(0, String::len);
        // The shortest row has two bytes.
        let piece_bytes = files
            .chunk_bytes
            .unwrap_or(usual_bytes)
            .min(2 * MAX_PADDED_BYTES / row_overhead)
            .max(1);
        let chunk_bytes = match format {
            Format::Parquet => CHUNKS_PER_ROW_GROUP * files.chunk_bytes.unwrap_or(usual_bytes),
            _ => piece_bytes,
        };

        let mut input = Self {
            number,
            splitter: splitter(setup, &detected, format, is_read, claims.looked_for),
            plain: plain_file(&detected).filter(|_| {
                file.stamp.is_some() && chunk_bytes >= files.chunk_bytes.unwrap_or(1 << 12)
            }),
            opened: detected.opened,
            layout: detected.layout,
            choice,
            puzzle,
            operation,
            claims: claims.columns,
            size_column,
            source_name,
            encoder,
            projection,
            is_verbatim: is_identity && has_output_delimiter,
            piece_bytes,
            chunk_bytes,
            findings,
        };
        if let Some(line) = input.layout.text_after_quote {
            input.findings.add(input.text_after_quote(line));
        }
        Ok(match detected.body {
            Body::Text(source) => (input, Some(source)),
            Body::Parquet(_) => (input, None),
        })
    }

    pub fn line(&self, index: u64) -> Line {
        Line { index, is_parquet_row: matches!(self.splitter, Splitter::Parquet { .. }) }
    }

    pub fn finding(&self, kind: Kind, line: u64, message: Message) -> Finding {
        Finding { kind, input: self.number, line: Some(self.line(line)), message }
    }

    pub fn text_after_quote(&self, line: u64) -> Finding {
        let warning = Message::new("a cell goes on after its closing quote, so its quotes may be misread")
            .with_cure("pass {quoting=backslash} if this file writes a quote as \\\", or {quoting=none} if quotes are plain text in it");
        self.finding(Kind::TextAfterQuote, line, warning)
    }

    /// The error with its place, in the chunk that follows `lines_before`.
    pub fn locate(&self, error: LineError, lines_before: u64) -> Error {
        // A file that was cut in the middle of a record is not at fault itself.
        match (self.opened.check_unchanged(), error.line) {
            (Err(changed), _) => changed,
            (_, Some(line)) => error.error.at(format_args!(
                "{}, {}",
                self.opened.name,
                self.line(lines_before + line)
            )),
            (_, None) => error.error,
        }
    }
}

/// The format and the encoder of an input's rows, and the input's column for each carried one.
fn output_of(
    setup: &Setup<'_>,
    number: usize,
    detected: &Detected,
) -> Result<(Format, Arc<Encoder>, Vec<Option<usize>>)> {
    let (first, columns) = (&setup.first, &detected.layout.columns);
    let Some((file_type, encoder)) = &setup.shared_output else {
        let (write, name) = (setup.files.write, &setup.listing.files[number].relative);
        let own_format = if detected.is_empty() { first.format } else { detected.format() };
        let format = write.format.or(Format::of_name(name)).unwrap_or(own_format);
        let named_compression = Compression::of_name(name).filter(|_| format != Format::Parquet);
        let file_type = FileType { format, compression: write.compress.or(named_compression) };
        let encoder = match detected.is_empty() {
            true => setup.encoder(file_type, &first.columns, first.parquet.as_ref(), false)?,
            false => setup.encoder(file_type, columns, detected.parquet(), true)?,
        };
        return Ok((format, encoder, (0..columns.width).map(Some).collect()));
    };
    if detected.is_empty() {
        return Ok((file_type.format, Arc::clone(encoder), vec![None; first.columns.width]));
    }
    let is_json = detected.format() == Format::Jsonl;
    // Whole objects are copied, so a further key is safe unless it is like an added one.
    let added = setup.added_columns();
    let may_add_column = |name: &[u8]| {
        is_json
            && file_type.format == Format::Jsonl
            && !added.iter().any(|(added, _)| decode(name).starts_with(added))
    };
    let leeway = Leeway { may_lack_columns: is_json, may_add_column: &may_add_column };
    let projection = match_columns(&first.columns, columns, &leeway).map_err(|difference| {
        Error::input(format!("its columns are not those of {} ({difference})", first.name))
            .with_cure("give the files the same columns, or write a result for each into a folder: {output=results/}")
    })?;
    Ok((file_type.format, Arc::clone(encoder), projection))
}

/// `is_read` marks the columns that the operation reads.
fn splitter(
    setup: &Setup<'_>,
    detected: &Detected,
    format: Format,
    mut is_read: Vec<bool>,
    reserved_keys: &[&'static str],
) -> Splitter {
    let Layout { columns, dialect, board, header_record, .. } = &detected.layout;
    // Cells that change their format have to be read too.
    if format != detected.format() {
        is_read.fill(true);
    }
    let names = || columns.names.clone().unwrap_or_default();
    match (detected.parquet(), dialect.syntax.delimiter()) {
        (Some(file), _) => Splitter::Parquet { file: file.clone(), as_text: is_read },
        (None, Some(delimiter)) => Splitter::Csv(CsvSplitter {
            kernel: setup.runtime.kernel,
            width: columns.width,
            delimiter,
            quoting: dialect.quoting,
            output_delimiter: format.delimiter(),
            header: header_record.clone().map(|record| Header {
                record,
                names: names(),
                board_column: board.index,
            }),
        }),
        (None, None) => Splitter::Json(JsonSplitter {
            columns: names().into_iter().zip(0..).collect(),
            board_column: board.index,
            is_read,
            carries_late_keys: format == Format::Jsonl,
            reserved_keys: reserved_keys.into(),
        }),
    }
}

fn plain_file(detected: &Detected) -> Option<PlainFile> {
    let Detected { opened, layout, body: Body::Text(source) } = detected else { return None };
    // A file that is in memory already has no more to read.
    let mark_length = source
        .mark_length()
        .filter(|_| source.remaining().is_none() && !source.is_line_buffered())?;
    let rows = source.offset()..opened.stamp?.length.checked_sub(mark_length)?;
    Some(PlainFile::new(
        opened.name.clone(),
        Arc::clone(&opened.file),
        mark_length,
        rows,
        layout.dialect,
    ))
}

/// The bytes that even an empty row takes, as cells and then as output.
fn row_overhead(setup: &Setup<'_>, layout: &Layout, format: Format) -> usize {
    const BYTES_PER_CELL: usize = 16;
    let carried =
        if setup.shared_output.is_some() { &setup.first.columns } else { &layout.columns };
    let keys = carried.names.iter().flatten().filter(|_| format == Format::Jsonl).map(Vec::len);
    BYTES_PER_CELL * layout.columns.width.max(carried.width) + keys.sum::<usize>()
}

/// A warning if some column holds mostly sizes, and some board beside one has no size of its own.
fn unused_sizes(layout: &Layout, puzzle: &dyn Puzzle) -> Option<(Kind, Message)> {
    let would_be_used = |column: usize| {
        let filled = || {
            layout.sample.iter().filter_map(|row| {
                Some((row, row.get(column).filter(|cell| !trim(cell).is_empty())?))
            })
        };
        let sizes = || filled().filter(|(_, size)| puzzle.is_size(size));
        2 * sizes().count() > filled().count()
            && sizes().any(|(row, size)| {
                let board = row
                    .get(layout.board.index)
                    .and_then(|cell| layout.board.within(cell))
                    .unwrap_or_default();
                let mut sized = Vec::new();
                puzzle.write_with_size(&board, size, &mut sized);
                sized != *board
            })
    };
    let column = (0..layout.columns.width)
        .find(|&column| column != layout.board.index && would_be_used(column))?;
    let warning = Message::new(format!(
        "column {} holds board sizes, but is not used",
        layout.columns.describe(column)
    ))
    .with_cure(format!("pass {{size_column={}}} to give each board its size", column + 1));
    Some((Kind::UnusedSizes, warning))
}
