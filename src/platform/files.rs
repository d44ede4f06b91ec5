//! File operations that differ between operating systems.

use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

pub use system::{
    has_metadata, last_change, read_at, standard_input, sync_folder, wait_until_readable,
};

/// Waits until the disk has the file's bytes, if its file system can tell.
pub fn sync_file(file: &File) -> io::Result<()> {
    unless_unsupported(file.sync_data())
}

/// Some network file systems and mounts of object stores cannot sync, and need not.
fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    match synced {
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        // macOS has a second code for it.
        #[cfg(unix)]
        Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => Ok(()),
        synced => synced,
    }
}

/// Gives a file the mode and the group of the one that it replaces, as far as that is allowed.
pub fn copy_permissions(old: &Metadata, new: &Path) {
    #[cfg(unix)]
    let _ = std::os::unix::fs::chown(new, None, Some(std::os::unix::fs::MetadataExt::gid(old)));
    let _ = std::fs::set_permissions(new, old.permissions());
}

/// Reports the write errors that a network file system holds back until the file is closed, such
/// as a full disk. `file` itself stays open, and keeps its lock.
pub fn check_closing(file: &File) -> io::Result<()> {
    system::close(file.try_clone()?)
}

/// Sets blocks aside for bytes that are yet to be appended, where that makes writing them quicker.
/// It does on ext4, and it slows tmpfs down. Setting the file's length frees what was not used.
pub fn preallocate(file: &File, offset: u64, length: u64) {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{FallocateFlags, FsWord, fallocate, fstatfs};
        const EXT4: FsWord = 0xEF53;
        if fstatfs(file).is_ok_and(|system| system.f_type == EXT4) {
            // If there is no room, the write will say so.
            let _ = fallocate(file, FallocateFlags::KEEP_SIZE, offset, length);
        }
    }
    let _ = (file, offset, length);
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
    use std::os::unix::fs::{FileExt, MetadataExt};

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::{Duration, File, Metadata, Path, io};

    /// The file's inode, and the time of its last change, which no program can set back.
    pub fn last_change(metadata: &Metadata) -> Option<(u64, Duration)> {
        let (seconds, nanoseconds) =
            (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
        Some((metadata.ino(), Duration::new(seconds.ok()?, nanoseconds.ok()?)))
    }

    /// Waits until the disk has the folder's list of names.
    pub fn sync_folder(folder: &Path) -> io::Result<()> {
        super::unless_unsupported(File::open(folder)?.sync_all())
    }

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
    use std::os::windows::fs::{FileExt, MetadataExt};
    use std::os::windows::io::AsHandle;

    use super::{Duration, File, Metadata, Path, io};

    /// The file's creation time, in place of an inode, and the time of the last write to it.
    pub fn last_change(metadata: &Metadata) -> Option<(u64, Duration)> {
        let written = metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        Some((metadata.creation_time(), written))
    }

    /// A folder cannot be opened as a file.
    pub fn sync_folder(_folder: &Path) -> io::Result<()> {
        Ok(())
    }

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
        super::sync_file(&file)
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
