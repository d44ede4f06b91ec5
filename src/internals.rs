pub use crate::cli::main;
