//! Stands in for the Parquet module in a build without that feature. No value of these types can
//! exist, since their constructors refuse.

use std::convert::Infallible;
use std::ops::Range;

use crate::formats::{Carried, Compression, Opened, Rows, TableSchema};
use crate::ops::Column;
use crate::runtime::{Error, Result};

fn refusal() -> Error {
    Error::options("this build of Muster has no Parquet")
        .with_cure("build it with the feature `parquet`")
}

pub(crate) fn is_decoding() -> bool {
    false
}

pub(crate) enum RecordBatch {}
#[derive(Clone)]
pub(crate) enum ParquetFile {}
pub(crate) enum ParquetEncoder {}
pub(crate) enum RowGroup {}
pub(crate) struct ParquetWriter<W>(Infallible, W);

#[derive(Clone, Debug)]
pub(crate) struct Slice {
    pub rows: Range<u64>,
    pub bytes: usize,
}

impl ParquetFile {
    pub fn open(input: &Opened) -> Result<Self> {
        Err(refusal().at(&input.name))
    }

    pub fn rows(&self) -> u64 {
        match *self {}
    }

    pub fn largest_group(&self) -> u64 {
        match *self {}
    }

    pub fn names(&self) -> Vec<Vec<u8>> {
        match *self {}
    }

    pub fn first_slice(&self, _rows: Range<u64>, _is_whole_group: bool, _growth: u64) -> Slice {
        match *self {}
    }

    pub fn read(
        &self,
        _slice: &Slice,
        _max_rows: usize,
    ) -> Result<std::iter::Empty<Result<RecordBatch>>> {
        match *self {}
    }

    pub fn fill_rows(
        &self,
        _batch: &RecordBatch,
        _as_text: &[bool],
        _rows: &mut Rows,
    ) -> Result<()> {
        match *self {}
    }

    pub fn first_rows(&self, _count: usize) -> Result<Rows> {
        match *self {}
    }
}

impl ParquetEncoder {
    pub fn new(_table: &TableSchema<'_>, _compression: Option<Compression>) -> Result<Self> {
        Err(refusal())
    }

    pub fn copies_row_groups(&self) -> bool {
        match *self {}
    }

    pub fn append(
        &self,
        _carried: Option<Carried<'_>>,
        _columns: &[Column],
        _group: &mut Option<RowGroup>,
    ) -> Result<()> {
        match *self {}
    }
}

impl RowGroup {
    pub fn copy_from(&mut self, _file: &ParquetFile, _slice: &Slice) {
        match *self {}
    }

    pub fn seal(&mut self) -> Result<()> {
        match *self {}
    }
}

impl<W> ParquetWriter<W> {
    pub fn new(encoder: &ParquetEncoder, _out: W) -> Result<Self> {
        match *encoder {}
    }

    pub fn write(&mut self, group: RowGroup) -> Result<()> {
        match group {}
    }

    pub fn finish(self) -> Result<W> {
        match self.0 {}
    }
}
