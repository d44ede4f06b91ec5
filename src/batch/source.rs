//! The input as plain bytes: decompressed, turned from UTF-16 into UTF-8, without a byte-order mark.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail};
use encoding_rs::{UTF_16BE, UTF_16LE};

use super::InputError;
use super::chunker::count_lines;
use crate::platform::text::printable;

type Reader = Box<dyn Read + Send>;

pub struct Source {
    /// The input's name in messages.
    pub name: String,
    /// The input, if it is a regular file and can therefore be read again.
    pub path: Option<PathBuf>,
    reader: Reader,
    /// Bytes that were read and given back. They come before the reader's.
    pending: Cursor<Vec<u8>>,
    /// How many plain bytes have been taken.
    offset: u64,
    ended: bool,
    /// A file that needs no decoding, and the place of its first plain byte.
    seekable: Option<(File, u64)>,
    stored_length: Option<u64>,
    stored_read: Arc<AtomicU64>,
}

impl Source {
    /// Opens a file, or standard input for `None`.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Self::new("standard input".into(), io::stdin()) };
        let name = printable(&path.to_string_lossy());
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            bail!("{name} is a folder; give one file at a time");
        }
        let (mut source, mark) = Self::decode(name, file.try_clone()?)?;
        if metadata.is_file() {
            (source.path, source.stored_length) = (Some(path.into()), Some(metadata.len()));
            source.seekable = mark.map(|mark| (file, mark));
        }
        Ok(source)
    }

    pub fn new(name: String, reader: impl Read + Send + 'static) -> Result<Self> {
        Ok(Self::decode(name, reader)?.0)
    }

    /// Also returns the length of the byte-order mark, if the bytes need no other decoding.
    fn decode(name: String, reader: impl Read + Send + 'static) -> Result<(Self, Option<u64>)> {
        let stored_read = Arc::new(AtomicU64::new(0));
        let mut reader: Reader = Box::new(Counted(reader, Arc::clone(&stored_read)));
        let mut is_plain = true;
        let mut head = peek(&mut reader).with_context(|| format!("cannot read {name}"))?;
        // Twice, since pipelines do compress what is compressed already.
        for _ in 0..2 {
            let whole = |reader| Cursor::new(head.clone()).chain(reader);
            reader = match head[..] {
                [0x1F, 0x8B, ..] => {
                    Box::new(Archive(flate2::read::MultiGzDecoder::new(whole(reader)), "gzip"))
                }
                [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                    Box::new(Archive(zstd::Decoder::new(whole(reader))?, "zstd"))
                }
                _ => break,
            };
            (head, is_plain) =
                (peek(&mut reader).with_context(|| format!("cannot read {name}"))?, false);
        }
        if let Some(cure) = foreign_format(&head) {
            bail!("{name} is {cure}");
        }
        let encoding = match head[..] {
            [0xFF, 0xFE, ..] | [1..0x80, 0, 1..0x80, 0, ..] => Some(UTF_16LE),
            [0xFE, 0xFF, ..] | [0, 1..0x80, 0, 1..0x80, ..] => Some(UTF_16BE),
            _ => None,
        };
        if encoding.is_some() {
            let whole = Cursor::new(std::mem::take(&mut head)).chain(reader);
            reader = Box::new(
                encoding_rs_io::DecodeReaderBytesBuilder::new().encoding(encoding).build(whole),
            );
        }
        let mark = if head.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
        let pending = Cursor::new(head.split_off(mark));
        let source = Self {
            name,
            path: None,
            reader,
            pending,
            offset: 0,
            ended: false,
            seekable: None,
            stored_length: None,
            stored_read,
        };
        Ok((source, (is_plain && encoding.is_none()).then_some(mark as u64)))
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Reads until `buffer` has `length` bytes or the input ends. An error's line counts from the
    /// start of the buffer.
    pub fn fill(&mut self, buffer: &mut Vec<u8>, length: usize) -> Result<(), InputError> {
        const STEP: usize = 1 << 20;
        let (start, mut filled) = (buffer.len(), buffer.len());
        while filled < length {
            let has_pending = self.pending.position() < self.pending.get_ref().len() as u64;
            if !has_pending && self.ended {
                break;
            }
            buffer.resize(length.min(filled + STEP), 0);
            if !has_pending {
                self.pending.get_mut().clear();
                self.pending.set_position(0);
            }
            let reader: &mut dyn Read =
                if has_pending { &mut self.pending } else { &mut self.reader };
            match reader.read(&mut buffer[filled..]) {
                Ok(0) => self.ended = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(InputError::new(count_lines(&buffer[..filled]), error)),
            }
        }
        buffer.truncate(filled);
        self.offset += (filled - start) as u64;
        Ok(())
    }

    /// The first bytes, which stay unread.
    pub fn peek(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.fill(&mut head, length)
            .map_err(|error| InputError::locate(error.into(), &self.name, 0))?;
        self.unread(&head);
        Ok(head)
    }

    /// Gives back the bytes that were read last.
    pub fn unread(&mut self, bytes: &[u8]) {
        self.offset -= bytes.len() as u64;
        match self.pending.position().checked_sub(bytes.len() as u64) {
            Some(earlier) => self.pending.set_position(earlier),
            None => {
                self.pending = Cursor::new(
                    [bytes, &self.pending.get_ref()[self.pending.position() as usize..]].concat(),
                )
            }
        }
    }

    /// Goes forward to `offset`, or to the end if that comes first.
    pub fn skip_to(&mut self, offset: u64) -> Result<()> {
        if let (Some((file, mark)), Some(length)) = (&mut self.seekable, self.stored_length) {
            self.offset =
                file.seek(SeekFrom::Start(offset.saturating_add(*mark).min(length)))? - *mark;
            (self.pending, self.ended) = (Cursor::default(), false);
            return Ok(());
        }
        let mut buffer = Vec::new();
        while self.offset < offset {
            buffer.clear();
            self.fill(&mut buffer, (offset - self.offset).min(1 << 18) as usize)
                .map_err(|error| anyhow::anyhow!("{}: {}", self.name, error.cause))?;
            if buffer.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// The number of plain bytes in all: for an archive, an estimate that improves as it is read.
    pub fn expected_length(&self) -> Option<u64> {
        let decoded = self.offset + self.pending.get_ref().len() as u64 - self.pending.position();
        match (&self.seekable, self.stored_length) {
            _ if self.ended => Some(decoded),
            (Some((_, mark)), Some(stored)) => Some(stored - mark),
            (_, stored) => Some(
                (stored? as f64 * decoded as f64 / self.stored_read.load(Relaxed).max(1) as f64)
                    as u64,
            ),
        }
    }
}

fn peek(reader: &mut Reader) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(8).read_to_end(&mut head)?;
    Ok(head)
}

/// What a file with these first bytes is, and what to do about it, if Muster cannot read it.
fn foreign_format(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [b'P', b'K', 3 | 5 | 7, ..] => {
            "an Excel workbook or a zip archive; save the sheet as CSV, or unzip it"
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "an Excel workbook; save the sheet as CSV",
        [b'P', b'A', b'R', b'1', ..0x20, ..] | b"PAR1" => {
            "a Parquet file; export it as CSV or JSONL first"
        }
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => {
            "an Arrow file; export it as CSV or JSONL first"
        }
        [0xFD, b'7', b'z', b'X', b'Z', ..] => "compressed with xz; pipe it in through `xz -dc`",
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            "compressed with bzip2; pipe it in through `bzip2 -dc`"
        }
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            "UTF-32 text; convert it with `iconv -f utf-32 -t utf-8`"
        }
        _ => return None,
    })
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Relaxed))
    }
}

/// A decompressor whose errors say what is damaged.
struct Archive<R>(R, &'static str);

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let cause = format!(
                "the {} data is truncated or damaged ({error}); fetch or compress the file again",
                self.1
            );
            io::Error::new(error.kind(), cause)
        })
    }
}
