//! What the machine offers: vector instructions, memory, and text as bytes. It imports nothing.

pub mod buffer;
pub mod files;
pub mod json;
pub mod kernel;
pub mod limits;
pub mod mapping;
pub mod memory;
#[cfg(feature = "cli")]
pub mod process;
pub mod text;
