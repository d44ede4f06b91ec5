//! The formats and compressions, and how a file's name or first bytes select one.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};

use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use strum::{Display, EnumString, VariantArray};

use crate::platform::buffer::Buffer;
use crate::runtime::{Error, Result};
use crate::storage::{extension, shown};

/// How rows are written.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Display, EnumString, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Comma-separated values.
    #[default]
    Csv,
    /// Like CSV, with tabs.
    Tsv,
    /// One JSON object a line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
}

impl Format {
    /// All the extensions, for a message.
    pub(crate) const EXTENSIONS: &str =
        ".parquet, and .csv, .tsv, .jsonl with or without .gz or .zst";

    /// Whether it is lines of text, which can be written one by one and compressed as a whole.
    /// A binary format compresses its own parts.
    pub(crate) fn is_text(self) -> bool {
        self != Self::Parquet
    }

    /// Whether each row names its own columns, and so may leave some out.
    pub(crate) fn has_keys_in_rows(self) -> bool {
        self == Self::Jsonl
    }

    /// The format that `path`'s extension names, before any extension of compression.
    pub(crate) fn of_name(path: &Path) -> Option<Self> {
        match &plain_extension(path)[..] {
            "ndjson" => Some(Self::Jsonl),
            extension => extension.parse().ok(),
        }
    }

    /// The byte between two cells of an output.
    pub(crate) fn delimiter(self) -> u8 {
        if self == Self::Tsv { b'\t' } else { b',' }
    }
}

/// The extension of `path` before any extension of compression.
fn plain_extension(path: &Path) -> String {
    extension(&Compression::strip(path))
}

/// The extensions of files that hold data in a form that Muster neither reads nor writes.
const FOREIGN_EXTENSIONS: [&str; 31] = [
    "7z", "arrow", "arrows", "avro", "br", "bz2", "db", "deflate", "dta", "duckdb", "feather",
    "h5", "hdf5", "ipc", "lz4", "lzma", "npy", "npz", "ods", "orc", "pickle", "pkl", "rds",
    "snappy", "sqlite", "tar", "tgz", "xls", "xlsx", "xz", "zip",
];

/// Whether `path` is named as data of a format or a compression that Muster does not have.
pub(crate) fn has_foreign_name(path: &Path) -> bool {
    FOREIGN_EXTENSIONS.contains(&&plain_extension(path)[..])
}

/// A format with its compression.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct FileType {
    pub format: Format,
    pub compression: Option<Compression>,
}

impl FileType {
    /// The type of the output file `path`, where the options leave it open. Fails if a reader who
    /// went by the name could not open it.
    pub fn of_output(
        path: &Path,
        format: Option<Format>,
        compression: Option<Compression>,
    ) -> Result<Self> {
        let (name, extension) = (shown(path), plain_extension(path));
        let is_other_text = ["json", "xml", "html"].contains(&&extension[..])
            && (extension != "json" || format != Some(Format::Jsonl));
        if has_foreign_name(path) || is_other_text {
            let cause = format!("{name} is named as .{extension}, which Muster does not write");
            let cure = format!("it writes {}", Format::EXTENSIONS);
            return Err(Error::options(cause).with_cure(cure));
        }
        if let (Some(given), Some(named)) = (format, Format::of_name(path))
            && given.is_text() != named.is_text()
        {
            let cause = format!("the name {name} says {named}, and not {given}");
            return Err(Error::options(cause).with_cure("change the name, or leave out {format}"));
        }
        let format = format.or(Format::of_name(path)).unwrap_or_default();
        let named = Compression::of_name(path);
        if named.is_some() && !format.is_text() {
            let cause = format!("{name} would be {format} inside an archive");
            let cure = format!("end the name with .{format}; {{compress}} chooses its codec");
            return Err(Error::options(cause).with_cure(cure));
        }
        if let Some(asked) = compression
            && format.is_text()
            && named != compression
        {
            let cause = format!("the name {name} does not say {asked}");
            let cure = format!("end it with .{}, or leave out {{compress}}", asked.extension());
            return Err(Error::options(cause).with_cure(cure));
        }
        Ok(Self { format, compression: named.or(compression) })
    }

    /// The extensions of a file of this type, without the first dot: `csv.gz`.
    pub fn extensions(self) -> String {
        match self.compression {
            Some(kind) if self.format.is_text() => format!("{}.{}", self.format, kind.extension()),
            _ => self.format.to_string(),
        }
    }

    /// `name` with the extensions that `format` and `compress` ask for.
    pub fn rename(name: &Path, format: Option<Format>, compress: Option<Compression>) -> PathBuf {
        if format.is_none() && compress.is_none() {
            return name.into();
        }
        let mut renamed = Compression::strip(name);
        if let Some(format) = format {
            if Format::of_name(&renamed).is_some()
                || ["txt", "json"].contains(&&extension(&renamed)[..])
            {
                renamed.set_extension("");
            }
            renamed.as_mut_os_string().push(format!(".{format}"));
        }
        if let Some(compress) = compress.or(Compression::of_name(name))
            && Format::of_name(&renamed).is_none_or(Format::is_text)
        {
            renamed.as_mut_os_string().push(format!(".{}", compress.extension()));
        }
        renamed
    }
}

/// How a text file is compressed. In a Parquet file, it is the codec instead of Snappy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Display, EnumString, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Compression {
    /// gzip, with the extension `.gz`.
    Gzip,
    /// Zstandard, with the extension `.zst`.
    Zstd,
}

impl Compression {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Zstd => "zst",
        }
    }

    /// The compression that `path`'s extension names.
    pub(crate) fn of_name(path: &Path) -> Option<Self> {
        [Self::Gzip, Self::Zstd].into_iter().find(|kind| kind.extension() == extension(path))
    }

    /// The compression that a file's first bytes show.
    pub(super) fn of_head(head: &[u8]) -> Option<Self> {
        match head {
            [0x1F, 0x8B, ..] => Some(Self::Gzip),
            // A frame of data, or one of the frames that a decoder skips.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// `path` without any extension of compression.
    pub(crate) fn strip(path: &Path) -> PathBuf {
        if Self::of_name(path).is_some() { path.with_extension("") } else { path.into() }
    }

    /// Turns `bytes` into one gzip member or zstd frame. A run of those is a valid file, so
    /// workers can compress their chunks apart.
    pub(crate) fn compress(self, bytes: &mut Buffer) -> io::Result<()> {
        let packed = match self {
            Self::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::new(3));
                encoder.write_all(bytes.bytes())?;
                encoder.finish()?
            }
            Self::Zstd => {
                let mut encoder = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.compress(bytes.bytes())?
            }
        };
        bytes.clear();
        bytes.extend(&packed);
        Ok(())
    }

    pub(super) fn decompress(self, stored: ByteReader) -> io::Result<ByteReader> {
        let stored = io::BufReader::with_capacity(1 << 16, stored);
        Ok(match self {
            Self::Gzip => Box::new(GzipMembers(Some(GzDecoder::new(stored)))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(stored)?;
                // The largest window that `zstd --long` can use.
                decoder.window_log_max(if usize::BITS == 64 { 31 } else { 30 })?;
                Box::new(decoder)
            }
        })
    }
}

pub(super) type ByteReader = Box<dyn Read + Send>;

/// Reads one gzip member after another, and passes over the zeros that tapes and `dd` pad with.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let stored = member.get_mut();
            while let zeros @ 1.. = stored.fill_buf()?.iter().take_while(|&&byte| byte == 0).count()
            {
                stored.consume(zeros);
            }
            if stored.fill_buf()?.is_empty() {
                self.0 = None;
            }
            self.0 = self.0.take().map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

/// How many of a file's first bytes tell its format.
pub(super) const SIGNATURE_LENGTH: usize = 264;

pub(super) fn is_parquet(head: &[u8]) -> bool {
    // A column named PAR1 would be followed by a delimiter or a line break.
    matches!(head, [b'P', b'A', b'R', b'1' | b'E', ..9 | 0x0E..0x20, ..] | b"PAR1")
        // An encrypted page starts with its length.
        || matches!(head, [b'P', b'A', b'R', b'1' | b'E', _, _, _, 0, ..])
}

/// What the file is and what to do about it, if Muster cannot read it as a stream of text.
pub(super) fn unreadable_format(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let is_orc = matches!(head, [b'O', b'R', b'C', ..0x20, ..])
        && (!b"\t\n\r".contains(&head[3]) || head.contains(&0));
    let is_tar = head.get(257..263) == Some(b"ustar\0") || head.get(257..264) == Some(b"ustar  ");
    let starts = |signature: &[u8]| head.starts_with(signature);
    let is_bzip2 = matches!(head, [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..]);
    Some(match head {
        _ if starts(b"\xD0\xCF\x11\xE0") => ("an Excel workbook", "save the sheet as CSV"),
        _ if starts(b"ARROW1\0") => ("an Arrow file", "save it as Parquet first"),
        _ if starts(b"Obj\x01") => ("an Avro file", "save it as Parquet first"),
        _ if starts(b"\x93NUMPY") => ("a NumPy array", "pass it to `muster.solve` in Python"),
        _ if starts(b"SQLite format 3\0") => ("an SQLite database", "export the table as CSV"),
        _ if starts(b"\x04\x22\x4D\x18") => ("compressed with LZ4", "pipe it in through `lz4 -dc`"),
        _ if starts(b"\xFD7zXZ") => ("compressed with xz", "pipe it in through `xz -dc`"),
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            ("UTF-32 text", "convert it with `iconv -f utf-32 -t utf-8`")
        }
        [b'P', b'K', 3 | 5 | 7, ..] => {
            ("an Excel workbook or a zip archive", "save the sheet as CSV, or unzip it")
        }
        _ if is_bzip2 => ("compressed with bzip2", "pipe it in through `bzip2 -dc`"),
        _ if is_orc => ("an ORC file", "save it as Parquet first"),
        _ if is_tar => ("a tar archive", "unpack it with `tar -xf`, and give the folder"),
        _ if is_parquet(head) => {
            ("Parquet in a pipe or an archive", "give the Parquet file itself, by its name")
        }
        _ => return None,
    })
}
