//! File operations that differ between operating systems.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::time::Duration;

pub use system::{has_metadata, read_at, standard_input, wait_until_readable};

/// Reports the write errors that a network file system holds back until the file is closed, such
/// as a full disk. `file` itself stays open, and keeps its lock.
pub fn check_closing(file: &File) -> io::Result<()> {
    system::close(file.try_clone()?)
}

/// Fills `buffer` from `offset` of a file that is also read or written in order, and leaves the
/// file's position where it was.
pub fn peek_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    if !cfg!(windows) {
        return read_exact_at(file, buffer, offset);
    }
    let position = file.stream_position()?;
    let read = read_exact_at(file, buffer, offset);
    file.seek(SeekFrom::Start(position))?;
    read
}

/// Fills `buffer` from `offset`. Many threads may do so at once on one file. On Windows it moves
/// the file's position.
pub fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        match read_at(file, buffer, offset) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => {
                buffer = &mut buffer[count..];
                offset += count as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[cfg(unix)]
mod system {
    use std::os::fd::{AsFd, IntoRawFd};
    use std::os::unix::fs::FileExt;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::{Duration, File, io};

    pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.read_at(buffer, offset)
    }

    pub fn has_metadata(_file: &File) -> bool {
        true
    }

    /// Standard input without the standard library's buffer.
    pub fn standard_input() -> io::Result<File> {
        Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
    }

    /// Returns false if a read would still block after `timeout`.
    pub fn wait_until_readable(file: &File, timeout: Duration) -> bool {
        let timeout = Timespec::try_from(timeout).unwrap_or_default();
        let ready = poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&timeout));
        !matches!(ready, Ok(0) | Err(rustix::io::Errno::INTR))
    }

    /// Dropping a `File` would discard the result.
    #[allow(unsafe_code)]
    pub fn close(file: File) -> io::Result<()> {
        // SAFETY: `into_raw_fd` gives up the descriptor, so nothing else uses or closes it.
        match unsafe { libc::close(file.into_raw_fd()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(windows)]
mod system {
    use std::os::windows::fs::FileExt;
    use std::os::windows::io::AsHandle;

    use super::{Duration, File, io};

    pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.seek_read(buffer, offset)
    }

    /// A console has none, and a pipe's would describe a regular file.
    pub fn has_metadata(file: &File) -> bool {
        winapi_util::file::typ(file).is_ok_and(|kind| kind.is_disk())
    }

    /// Standard input without the standard library's buffer.
    pub fn standard_input() -> io::Result<File> {
        Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
    }

    pub fn wait_until_readable(_file: &File, _timeout: Duration) -> bool {
        true
    }

    /// Closing a handle reports nothing, so only a flush finds the errors.
    pub fn close(file: File) -> io::Result<()> {
        file.sync_data()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn reading_in_order_goes_on_where_it_was_after_a_peek() -> io::Result<()> {
        let mut file = tempfile::tempfile()?;
        file.write_all(b"id,board")?;
        file.seek(SeekFrom::Start(1))?;

        let mut peeked = [0; 3];
        peek_at(&file, &mut peeked, 3)?;
        assert_eq!(&peeked, b"boa");
        assert!(peek_at(&file, &mut peeked, 6).is_err());

        let mut rest = String::new();
        file.read_to_string(&mut rest)?;
        assert_eq!(rest, "d,board");
        Ok(())
    }
}
