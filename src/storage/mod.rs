//! Files as bytes, whatever their format: paths, hashes, and outputs that appear whole or not at all.

mod content;
mod output;
mod paths;

pub(crate) use content::{Content, ContentHasher, FileVersion, hash_numbers, hexadecimal, sha256};
pub(crate) use output::{Output, WorkingFile, WrittenSlot, check_renaming, open_locked};
pub(crate) use paths::{
    ensure_distinct, extension, hash_text, if_present, list_folder, names_a_folder,
    remove_empty_folders, remove_if_present, resolve, shell_word, shown, unless_standard,
};
