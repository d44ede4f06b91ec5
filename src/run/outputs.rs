//! What a run writes, until it is put in place: the rows, and the rejects.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::folder::{Folder, FolderKind, Publication};
use super::{Listing, REJECTS_HEADER};
use crate::formats::{Compression, Escaping};
use crate::platform::buffer::Buffer;
use crate::platform::files::check_closing;
use crate::runtime::{Error, Result, Runtime, Scratch, lock};
use crate::storage::{Output, WorkingFile, unless_standard};

/// The extension of a checkpoint that is still being written.
pub const CHECKPOINT_DRAFT: &str = "muster-draft";

/// Where the rows are kept: one working file, or a working folder.
pub enum Outputs<'a> {
    Table {
        /// `None` while the writer has it.
        output: Mutex<Option<Output>>,
        /// `None` for a stream.
        working: Option<Arc<WorkingFile>>,
    },
    Folder(Box<Folder<'a>>),
}

impl<'a> Outputs<'a> {
    pub fn table(output: Output) -> Self {
        Self::Table { working: output.working_file().cloned(), output: Mutex::new(Some(output)) }
    }

    pub fn folder(&self) -> Option<&Folder<'a>> {
        match self {
            Self::Table { .. } => None,
            Self::Folder(folder) => Some(folder),
        }
    }

    /// Whether each input has a result of its own.
    pub fn is_mirrored(&self) -> bool {
        self.folder().is_some_and(|folder| folder.kind() == FolderKind::Mirrored)
    }

    /// Opens an output for its writer, and keeps its first `length` bytes.
    pub fn open(&self, number: usize, length: u64) -> Result<Output> {
        match self {
            Self::Table { output, .. } => {
                // One table starts where its input does, so it is never written again.
                let mut output = lock(output).take().expect("a table has one writer");
                output.cut_to(length).map(|()| output)
            }
            Self::Folder(folder) => folder.output(number, length),
        }
    }

    /// Takes back an output that is complete and checked.
    pub fn close(&self, finished: Output) {
        if let Self::Table { output, .. } = self {
            *lock(output) = Some(finished);
        }
    }

    /// Puts the rows in place, after `side_outputs`: the rows' presence says that the run is done.
    pub fn put_in_place(
        &self,
        publication: Option<Publication<'_, '_>>,
        side_outputs: Vec<Output>,
    ) -> Result<()> {
        // It would name working files that are gone, if the run were killed between two renames.
        self.delete_checkpoint();
        side_outputs.into_iter().try_for_each(Output::put_in_place)?;
        publication.map(Publication::commit).transpose()?;
        if let Self::Table { output, .. } = self {
            let finished = lock(output).take();
            finished.map_or(Ok(()), Output::put_in_place)?;
        }
        Ok(())
    }

    /// An output's working file, to read.
    pub fn working_file(&self, number: usize) -> io::Result<File> {
        match self {
            Self::Table { working, .. } => {
                working.as_ref().ok_or(io::ErrorKind::Unsupported)?.file.try_clone()
            }
            Self::Folder(folder) => File::open(folder.workspace.path(number)),
        }
    }

    /// `None` for a stream, which cannot be resumed.
    pub fn checkpoint_path(&self) -> Option<PathBuf> {
        let path = self.scratch()?.path();
        let stem = if self.folder().is_some() { &path.join("run") } else { path };
        Some(stem.with_extension("muster-checkpoint"))
    }

    pub fn delete_checkpoint(&self) {
        if let Some(path) = self.checkpoint_path() {
            let _ = fs::remove_file(&path);
            let _ = fs::remove_file(path.with_extension(CHECKPOINT_DRAFT));
        }
    }

    /// Where an output's rejects wait. One table's never do.
    pub fn spool_path(&self, number: usize) -> PathBuf {
        let rows = self.folder().map(|folder| folder.workspace.path(number));
        rows.unwrap_or_default().with_extension("rejects")
    }

    /// What must be kept for the work to outlive a run that fails or is stopped.
    pub fn scratch(&self) -> Option<&Scratch> {
        match self {
            Self::Table { working, .. } => Some(&working.as_ref()?.scratch),
            Self::Folder(folder) => Some(&folder.workspace.folder),
        }
    }
}

/// An invalid row.
pub struct Reject {
    pub input: usize,
    /// How many lines come before it.
    pub line: u64,
    pub reason: String,
    pub record: Vec<u8>,
}

/// The file that lists every invalid row.
pub struct RejectsFile<'a> {
    pub output: Output,
    compression: Option<Compression>,
    listing: &'a Listing,
}

impl<'a> RejectsFile<'a> {
    pub fn open(runtime: &Runtime, path: &Path, listing: &'a Listing) -> Result<Self> {
        let output = Output::open(runtime, unless_standard(path))?;
        Ok(Self { output, compression: Compression::of_name(path), listing })
    }

    /// Empties the file, and writes its header.
    pub fn start(&mut self) -> Result<()> {
        self.output.cut_to(0)?;
        let (mut header, is_of_one_file) = (Buffer::default(), self.listing.names_one_file);
        header.extend(if is_of_one_file { b"line,reason,record\n" } else { REJECTS_HEADER });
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
            let compressed = compression.compress(&mut text);
            compressed.map_err(|error| Error::io("cannot compress the rejects", error))?;
        }
        self.output.write(text.bytes())
    }

    /// Appends the first `length` bytes of a spool, a chunk at a time as they came, so that a
    /// compressed file is the same whether or not its rows had to wait. `shift` gives the lines
    /// that an input's numbers lack.
    pub fn append_spool(
        &mut self,
        spool: &Path,
        length: u64,
        shift: impl Fn(usize) -> u64,
    ) -> Result<()> {
        let file = File::open(spool).map_err(Error::cannot("read", spool))?;
        let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(file.take(length));
        let (failed, mut chunk) = (Error::cannot("read", spool), Vec::new());
        for cells in reader.into_byte_records() {
            let cells = cells.map_err(&failed)?;
            let (input, line, reason, is_last): (usize, u64, String, bool) =
                cells.deserialize(None).map_err(&failed)?;
            let record = cells.get(4).unwrap_or_default().into();
            chunk.push(Reject { input, line: line + shift(input), reason, record });
            if is_last {
                self.append(&std::mem::take(&mut chunk))?;
            }
        }
        Ok(())
    }
}

/// Writes one chunk's rejects after the first `length` bytes of a spool, and returns its new length.
pub fn spool_rejects(path: &Path, length: u64, rejects: &[Reject]) -> Result<u64> {
    let write = || -> io::Result<u64> {
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        file.seek(SeekFrom::Start(length))?;
        let mut writer = csv::Writer::from_writer(&file);
        for (index, Reject { input, line, reason, record }) in rejects.iter().enumerate() {
            let is_last = index + 1 == rejects.len();
            let cells = [input.to_string(), line.to_string(), reason.clone(), is_last.to_string()];
            writer.write_record(cells.iter().map(String::as_bytes).chain([&record[..]]))?;
        }
        writer.flush()?;
        check_closing(&file)?;
        (&file).stream_position()
    };
    write().map_err(Error::cannot("write", path))
}
