//! What the machine offers: vector instructions, memory, and text as bytes. It imports nothing.

pub mod buffer;
pub mod files;
pub mod kernel;
pub mod memory;
pub mod text;
