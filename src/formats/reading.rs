//! The options for reading, and what a format implements in order to be read.
//!
//! A [`Reader`] starts a section of an input. Its [`Chunker`] hands out chunks in order, and
//! workers turn those into [`Rows`] at the same time, through its [`Decoder`].

use std::ops::Range;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::layout::BoardLikeness;
use super::{
    ChunkHints, ColumnSelector, Compression, Format, JsonType, Layout, LineResult, Opened, Quoting,
    Rows, TextStream,
};
use crate::platform::buffer::Buffer;
use crate::puzzles::BulkPuzzle;
use crate::runtime::options::{choice_types, option_type, options};
use crate::runtime::{Error, Result, Runtime};

options! {
    /// How to read input files. What is not set is detected.
    #[derive(Clone, Debug)]
    pub struct ReadOptions {
        /// The column with each row's size, for Camelot boards that give none [default: `size`, or `rows` and `columns`]
        #[flag(value_name = "NAME|N", help_heading = "Boards")]
        pub size_column: Option<ColumnSelector>,
        /// The board column: a name, a number from 1, or a path such as doc.board [default: `board`, else the only one with boards]
        #[flag(value_name = "NAME|N", help_heading = "Input",
            brief = "The column of boards, if it is not found")]
        pub column: Option<ColumnSelector>,
        /// For `verify`: the column of claimed moves, instead of `solution`. If this or
        /// `moves_column` is set, only the columns that they name are judged.
        #[arg(skip)]
        pub solution_column: Option<ColumnSelector>,
        /// For `verify`: the column of claimed counts, instead of `moves`.
        #[arg(skip)]
        pub moves_column: Option<ColumnSelector>,
        /// The input's delimiter: one character, or `tab` [default: detected]
        #[flag(value_name = "C", value_parser = Self::parse_delimiter, help_heading = "Input")]
        pub delimiter: Option<u8>,
        /// How a quote is written inside quotes: "" (csv) or \" (backslash). With none, quotes are plain text
        #[flag(default_value = "detect", help_heading = "Input")]
        pub quoting: Quoting,
        /// The first line is a row
        #[flag(help_heading = "Input")]
        pub no_header: bool,
        /// Skip exactly this many lines first [default: titles and comments above the header]
        #[flag(value_name = "N", help_heading = "Input")]
        pub skip_lines: Option<u64>,
        /// Answer each row as it arrives, for a program that waits for the answer
        ///
        /// The layout then comes from the header and the first row.
        #[flag(help_heading = "Running")]
        #[option(unrecorded)]
        pub line_buffered: bool,
    }
}

choice_types!(Quoting, Format, Compression);
// The delimiter is the only option that is a byte. Checkpoints store its number.
option_type!(u8, Text, ReadOptions::parse_delimiter);
option_type!(ColumnSelector, Column, str::parse::<ColumnSelector>, ColumnSelector::to_string);

impl ReadOptions {
    /// Reads a value for `delimiter`: one character, or `tab`.
    pub fn parse_delimiter(text: &str) -> Result<u8> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(b'\t'),
            &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(byte),
            _ => Err(Error::options(
                "expected one ASCII character other than a letter, a digit or a quote, such as ';', or the word tab",
            )),
        }
    }
}

/// What a format needs in order to find an input's layout.
pub(crate) struct DetectContext<'a> {
    pub runtime: &'a Runtime,
    pub options: &'a ReadOptions,
    pub likeness: BoardLikeness<'a>,
    /// Fails if a text with this name and these first bytes is no table at all.
    pub check_head: &'a dyn Fn(&str, &[u8]) -> Result<()>,
}

/// An open input whose layout is known.
pub(crate) struct InputTable {
    pub opened: Opened,
    pub layout: Layout,
    pub reader: Box<dyn Reader>,
}

/// What the rows of JSON Lines hold beyond what their layout says.
#[derive(Clone, Default)]
pub(crate) struct KeySurvey {
    /// The type of each column. All types are null unless they were asked for.
    pub types: Vec<JsonType>,
    /// The keys that are not among the columns, in the order in which they first come.
    pub late: IndexMap<Vec<u8>, JsonType>,
}

pub(crate) trait Reader: Send {
    /// For a format whose rows name their own columns. It may take a pass over the whole file.
    /// The types are found only for an output that is `typed`.
    fn survey_keys(&mut self, _: &Opened, _: &Layout, _typed: bool) -> Result<KeySurvey> {
        Ok(KeySurvey::default())
    }

    fn start(self: Box<Self>, request: &ReadRequest<'_>) -> Result<Reading>;
}

pub(crate) struct ReadRequest<'a> {
    pub runtime: &'a Runtime,
    pub opened: &'a Opened,
    pub layout: &'a Layout,
    /// Picks the section out of the offsets of all the rows. `None` reads them all.
    pub share: Option<&'a dyn Fn(Range<u64>) -> Range<u64>>,
    pub start: SectionStart,
    /// Which of the file's own columns are needed as cells.
    pub is_read: Vec<bool>,
    pub puzzle: Arc<dyn BulkPuzzle>,
    /// Whether a row may take milliseconds or grow a hundredfold, so that chunks should be small.
    pub is_slow: bool,
    /// About how many bytes the operation adds to a row. Only measured for binary formats.
    pub added_row_bytes: usize,
    /// Tests set this, to reach the ends of chunks with small files.
    pub chunk_bytes: Option<usize>,
    pub output: ChunkHints,
    pub handover: Arc<Mutex<Handover>>,
}

/// What one section of a compressed input leaves to the next, so that it is not decompressed again.
#[derive(Default)]
pub(crate) struct Handover {
    /// The input's length once decoded.
    pub(super) length: Option<u64>,
    pub(super) stream: Option<TextStream>,
}

/// A place between two rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowPosition {
    /// In the format's own unit: decoded bytes of text, or rows of a binary format.
    pub offset: u64,
    /// How many lines come before it.
    pub lines: u64,
}

/// How a section finds its first row.
#[derive(Clone, Copy)]
pub(crate) enum SectionStart {
    /// Where an interrupted run or the part before it stopped.
    At(RowPosition),
    /// Exactly, even if that takes reading the input from its beginning.
    Scan,
    /// By a guess that is confirmed later, if that is quicker.
    Guess,
}

/// A section that is being read.
pub(crate) struct Reading {
    /// Where its rows start, unless that has to be guessed.
    pub start: Option<RowPosition>,
    pub chunker: Box<dyn Chunker>,
    pub decoder: Box<dyn Decoder>,
}

/// Divides a section into chunks. It reads their bytes too if that can be done only in order.
pub(crate) trait Chunker: Send {
    /// Makes `chunk` the next one. There is always a first, and the caller stops after the last.
    fn next(&mut self, chunk: &mut Chunk) -> LineResult<ChunkSize>;

    /// The offset of the input's end, or an estimate of it.
    fn end_offset(&self) -> Option<u64>;
}

pub(crate) struct ChunkSize {
    /// About how many bytes of memory it takes.
    pub memory: usize,
    pub is_last: bool,
}

pub(crate) trait Decoder: Send + Sync {
    /// Reads the chunk unless the chunker has, and sets [`Chunk::found`].
    fn load(&self, chunk: &mut Chunk) -> LineResult;

    /// Fills [`Chunk::rows`] with the chunk's next rows, and returns the length of offsets that
    /// they take. Returns `None` after the last.
    fn next_rows(&self, chunk: &mut Chunk) -> LineResult<Option<u64>>;

    /// The chunk's bytes as the file has them, with their place there, if they are in memory.
    fn stored_bytes<'c>(&self, _chunk: &'c Chunk) -> Option<(u64, &'c [u8])> {
        None
    }

    /// Called when the guess of a chunk's start has turned out to be wrong.
    fn note_wrong_guess(&self) {}
}

/// Some consecutive rows of an input. Its buffers are reused.
#[derive(Default)]
pub(crate) struct Chunk {
    /// It has the rows that end within these offsets.
    pub nominal: Range<u64>,
    pub start: ChunkStart,
    /// The offsets of the rows that it has turned out to have; `None` if no row ends in it.
    pub found: Option<Range<u64>>,
    pub rows: Rows,
    /// Its text, if that is split a piece at a time. Otherwise the text stays in the rows.
    pub(super) text: Buffer,
    /// The part of its text that has yet to be split.
    pub(super) unsplit: Range<usize>,
    /// The typed rows that have yet to be decoded.
    #[cfg(feature = "parquet")]
    pub(super) slice: Option<super::parquet::Slice>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum ChunkStart {
    /// A record starts here.
    Confirmed(u64),
    /// At the boundary of the chunk's nominal start, which has to be guessed.
    #[default]
    Guess,
    /// The same, where a wrong guess would waste a whole part.
    CarefulGuess,
}
