//! What the machine offers: vector instructions, memory, and text as bytes. It imports nothing.

pub mod buffer;
mod cgroup;
#[cfg(feature = "cli")]
pub mod cpu;
pub mod files;
pub mod json;
pub mod kernel;
pub mod mapping;
pub mod memory;
#[cfg(all(unix, feature = "cli"))]
pub mod signals;
pub mod text;
