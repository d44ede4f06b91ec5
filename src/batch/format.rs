//! Output formats and compression, and how a file's name selects them.

use std::io::{self, Write};
use std::path::Path;

/// How rows are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Csv,
    Tsv,
    Jsonl,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Zstd,
}

impl Format {
    /// The format that `path`'s extensions name, unless one was `chosen`, and its compression.
    pub fn of(path: Option<&Path>, chosen: Option<Self>) -> (Self, Compression) {
        let name =
            path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().to_lowercase();
        let (stem, compression) = match name.rsplit_once('.') {
            Some((stem, "gz")) => (stem, Compression::Gzip),
            Some((stem, "zst")) => (stem, Compression::Zstd),
            _ => (&name[..], Compression::None),
        };
        let named = match stem.rsplit_once('.') {
            Some((_, "tsv")) => Self::Tsv,
            Some((_, "jsonl" | "ndjson")) => Self::Jsonl,
            _ => Self::Csv,
        };
        (chosen.unwrap_or(named), compression)
    }

    pub fn extension(self) -> &'static str {
        ["csv", "tsv", "jsonl"][self as usize]
    }

    /// The byte between two cells.
    pub fn delimiter(self) -> u8 {
        if self == Self::Tsv { b'\t' } else { b',' }
    }
}

impl Compression {
    /// Turns `bytes` into one gzip member or zstd frame. A run of those is a valid file, so
    /// workers can compress their chunks apart.
    pub fn apply(self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let packed = match self {
            Self::None => return Ok(()),
            Self::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
                encoder.write_all(bytes)?;
                encoder.finish()?
            }
            Self::Zstd => {
                let mut encoder = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                encoder.compress(bytes)?
            }
        };
        bytes.clone_from(&packed);
        Ok(())
    }
}
