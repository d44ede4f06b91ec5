//! `muster._native`: the library's operations, as the Python package calls them.

mod columns;
mod environment;
mod files;
mod input;
mod keywords;
mod operations;
mod relay;
mod runner;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::columns::Columns;
    #[pymodule_export]
    use super::environment::Environment;
    #[pymodule_export]
    use super::files::{generate_file, solve_file, steps_file, verify_file};
    #[pymodule_export]
    use super::operations::{
        action_names, decode, distance, encode, expand, generate, is_size_field, rewards, show,
        solve, steps, verify, with_sizes,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `muster` command, and returns its exit code.
    #[pyfunction]
    fn run_command_line(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| muster::run_command_line(arguments))
    }
}
