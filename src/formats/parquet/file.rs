//! An open Parquet file, whose bytes many threads read by position.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::footer::Footer;
use super::schema::FileSchema;
use crate::formats::Opened;
use crate::formats::reading::catch_decoder_panic;
use crate::platform::files;
use crate::platform::text::printable;
use crate::runtime::{Error, Result};

/// Enough for a page header, unless it has long statistics.
pub const HEADER_BYTES: usize = 256;

#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub(super) bytes: SharedFile,
    pub(super) footer: Arc<Footer>,
    pub(super) schema: Arc<FileSchema>,
    /// The first row of each row group, then the number of rows.
    group_starts: Arc<[u64]>,
}

impl ParquetFile {
    pub fn open(input: &Opened) -> Result<Self> {
        let bytes = SharedFile {
            name: input.name.as_str().into(),
            file: Arc::clone(&input.file),
            length: input.version.map_or(0, |version| version.length),
            failure: Arc::default(),
        };
        let footer = Footer::read(&bytes)?;
        let (mut group_starts, mut rows) = (vec![0], 0u64);
        let groups = footer.groups().map(|group| {
            let group = group?;
            let end = rows.checked_add(group.num_rows().try_into()?);
            rows = end.ok_or_else(|| malformed("a bad row count"))?;
            group_starts.push(rows);
            Ok(group)
        });
        let schema = bytes.decode(|| FileSchema::new(&bytes, &footer.file, groups))?;
        if schema.stored_columns == 0 {
            return Err(bytes.damaged("it has no columns"));
        }
        Ok(Self {
            bytes,
            footer: Arc::new(footer),
            schema: Arc::new(schema),
            group_starts: group_starts.into(),
        })
    }

    pub fn rows(&self) -> u64 {
        self.group_starts[self.group_starts.len() - 1]
    }

    pub fn group_rows(&self, index: usize) -> Range<u64> {
        self.group_starts[index]..self.group_starts[index + 1]
    }

    /// The row group that has this row.
    pub fn group_of(&self, row: u64) -> usize {
        self.group_starts.partition_point(|&start| start <= row) - 1
    }
}

/// What is wrong with a file, for [`SharedFile::decode`] to report.
#[cold]
pub fn malformed(problem: &str) -> ParquetError {
    ParquetError::General(problem.into())
}

/// A file that many threads read by position. The crate's own reader shares one file offset.
#[derive(Clone)]
pub(super) struct SharedFile {
    pub name: Arc<str>,
    file: Arc<File>,
    length: u64,
    /// The system's error, which the crate would turn into text like that of any damage.
    failure: Arc<OnceLock<i32>>,
}

impl SharedFile {
    fn note(&self, error: &io::Error) {
        if let Some(code) = error.raw_os_error() {
            let _ = self.failure.set(code);
        }
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        let name = &self.name;
        Error::input(format!(
            "{name} is a truncated, damaged or unsupported Parquet file ({cause})"
        ))
        .with_cure("fetch or write the file again")
    }

    /// Runs a step of the decoder, which may panic on damaged data, and names the file if it fails.
    pub fn decode<T>(&self, step: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
        let cause = match catch_decoder_panic(step) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(ParquetError::External(cause))) => match cause.downcast::<Error>() {
                Ok(error) => return Err(error.at(&self.name)),
                Err(cause) => cause.to_string(),
            },
            Some(Err(ParquetError::General(cause))) => cause,
            Some(Err(error)) => error.to_string(),
            None => "the decoder gave up".into(),
        };
        Err(match self.failure.get() {
            Some(&code) => {
                Error::io(format!("cannot read {}", self.name), io::Error::from_raw_os_error(code))
            }
            None => self.damaged(printable(&cause)),
        })
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<FileFrom>;

    /// The crate reads only page headers this way.
    fn get_read(&self, offset: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(HEADER_BYTES, FileFrom { file: self.clone(), offset }))
    }

    fn get_bytes(&self, offset: u64, length: usize) -> Result<Bytes, ParquetError> {
        if offset.saturating_add(length as u64) > self.length {
            return Err(malformed("a page lies beyond the end of the file"));
        }
        let mut bytes = vec![0; length];
        files::read_exact_at(&self.file, &mut bytes, offset)
            .inspect_err(|error| self.note(error))?;
        Ok(bytes.into())
    }
}

pub(super) struct FileFrom {
    file: SharedFile,
    offset: u64,
}

impl Read for FileFrom {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = files::read_at(&self.file.file, buffer, self.offset)
            .inspect_err(|error| self.file.note(error))?;
        self.offset += count as u64;
        Ok(count)
    }
}
