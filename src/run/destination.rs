//! What an output path asks for: one table, a folder of parts, or a result for each input.

use std::path::{Path, PathBuf};

use super::{Shard, WriteOptions};
use crate::formats::{FileType, Format};
use crate::runtime::{Error, Result};
use crate::storage::{names_a_folder, unless_standard};

/// The most parts that one run writes.
const MAX_PARTS: u32 = 99_999;
/// How the rejects of several inputs start.
pub(crate) const REJECTS_HEADER: &[u8] = b"file,line,reason,record\n";

/// The name of one part in a folder. The names sort in the order of the parts.
pub(crate) fn part_name(file_type: FileType, part: Shard) -> PathBuf {
    let digits = part.count().to_string().len().max(5);
    format!("part-{:0digits$}.{}", part.number(), file_type.extensions()).into()
}

/// The number in a name such as `part-00007.csv`.
pub(crate) fn part_number(name: &Path) -> Option<u64> {
    let digits = name.to_str()?.strip_prefix("part-")?.split(['.', '-']).next()?;
    Format::of_name(name).and(digits.parse().ok())
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Destination<'a> {
    /// One table, in a file or else on standard output.
    Table {
        path: Option<&'a Path>,
        file_type: FileType,
    },
    Parts {
        folder: &'a Path,
        count: u32,
    },
    /// A folder that was named without a number of parts.
    Mirrored(&'a Path),
}

impl<'a> Destination<'a> {
    pub fn new(output: Option<&'a Path>, options: &WriteOptions) -> Result<Self> {
        let WriteOptions { format, compress, parts, .. } = *options;
        let path = output.and_then(unless_standard);
        match (path, parts.map(check_parts).transpose()?) {
            (Some(folder), Some(count))
                if names_a_folder(folder) || Format::of_name(folder).is_none() =>
            {
                Ok(Self::Parts { folder, count })
            }
            (_, Some(_)) => Err(Error::options("parts are written into a folder")
                .with_cure("name one, as in {output=results/}")),
            (Some(folder), None) if names_a_folder(folder) => Ok(Self::Mirrored(folder)),
            (Some(file), None) => {
                Ok(Self::Table { path, file_type: FileType::of_output(file, format, compress)? })
            }
            (None, None) => {
                let format = format.unwrap_or_default();
                Ok(Self::Table { path, file_type: FileType { format, compression: compress } })
            }
        }
    }

    pub fn folder(self) -> Option<&'a Path> {
        match self {
            Self::Table { .. } => None,
            Self::Parts { folder, .. } | Self::Mirrored(folder) => Some(folder),
        }
    }
}

pub(crate) fn check_parts(count: u32) -> Result<u32> {
    if (1..=MAX_PARTS).contains(&count) {
        return Ok(count);
    }
    Err(Error::options(format!("cannot write {count} parts"))
        .with_cure(format!("give {{parts}} from 1 to {MAX_PARTS}")))
}
