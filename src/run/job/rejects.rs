//! The file that lists every invalid row, and the spools where rows wait for their turn in it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::formats::{Compression, Escaping};
use crate::platform::buffer::Buffer;
use crate::platform::files::check_closing;
use crate::run::destination::REJECTS_HEADER;
use crate::run::inputs::Listing;
use crate::runtime::{Error, Result};
use crate::storage::Output;
use crate::storage::paths::shown;

pub struct Reject {
    pub input: usize,
    /// How many lines come before it.
    pub line: u64,
    pub reason: String,
    pub record: Vec<u8>,
}

pub struct RejectsFile<'a> {
    pub output: Output,
    pub compression: Option<Compression>,
    pub listing: &'a Listing,
}

impl RejectsFile<'_> {
    /// Empties the file, and writes its header.
    pub fn start(&mut self) -> Result<()> {
        self.output.cut_to(0)?;
        let mut header = Buffer::default();
        header.extend(if self.listing.names_one_file {
            b"line,reason,record\n"
        } else {
            REJECTS_HEADER
        });
        self.write(header)
    }

    pub fn append(&mut self, rejects: &[Reject]) -> Result<()> {
        let harmless = |cell: &[u8]| {
            [if Escaping::All.applies_to(cell) { &b"'"[..] } else { b"" }, cell].concat()
        };
        let mut text = Buffer::default();
        let mut writer = csv::Writer::from_writer(&mut text);
        for Reject { input, line, reason, record } in rejects {
            let file = (!self.listing.names_one_file)
                .then(|| harmless(self.listing.files[*input].name().as_bytes()));
            let cells =
                [(line + 1).to_string().into(), harmless(reason.as_bytes()), harmless(record)];
            writer.write_record(file.into_iter().chain(cells)).expect("a buffer takes any row");
        }
        drop(writer);
        self.write(text)
    }

    fn write(&mut self, mut text: Buffer) -> Result<()> {
        if let Some(compression) = self.compression {
            compression
                .compress(&mut text)
                .map_err(|error| Error::io("cannot compress the rejects", error))?;
        }
        self.output.write(text.bytes())
    }

    /// Appends the first `length` bytes of a spool, a chunk at a time as they came, so that a
    /// compressed file is the same whether or not its rows had to wait.
    pub fn append_spool(
        &mut self,
        spool: &Path,
        length: u64,
        adjust: impl Fn(&mut Reject),
    ) -> Result<()> {
        let failed = |error| Error::io(format!("cannot read {}", shown(spool)), error);
        let file = File::open(spool).map_err(failed)?;
        let mut chunk = Vec::new();
        for record in csv::ReaderBuilder::new()
            .has_headers(false)
            .from_reader(file.take(length))
            .into_byte_records()
        {
            let record = record.map_err(|error| failed(error.into()))?;
            let (input, line, reason, is_last): (usize, u64, String, bool) =
                record.deserialize(None).map_err(|error| failed(error.into()))?;
            let mut reject =
                Reject { input, line, reason, record: record.get(4).unwrap_or_default().into() };
            adjust(&mut reject);
            chunk.push(reject);
            if is_last {
                self.append(&std::mem::take(&mut chunk))?;
            }
        }
        Ok(())
    }
}

/// Writes one chunk's rejects after the first `length` bytes of a spool, and returns its new length.
pub fn spool(path: &Path, length: u64, rejects: &[Reject]) -> Result<u64> {
    let write = || -> io::Result<u64> {
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.seek(SeekFrom::Start(length))?;
        let mut writer = csv::Writer::from_writer(&file);
        for (index, Reject { input, line, reason, record }) in rejects.iter().enumerate() {
            let is_last = index + 1 == rejects.len();
            for cell in [input.to_string(), line.to_string(), reason.clone(), is_last.to_string()] {
                writer.write_field(cell)?;
            }
            writer.write_record([record])?;
        }
        writer.flush()?;
        check_closing(&file)?;
        (&file).stream_position()
    };
    write().map_err(|error| Error::io(format!("cannot write {}", shown(path)), error))
}
