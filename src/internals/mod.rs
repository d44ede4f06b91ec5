//! Entry points for this package's own benchmarks and fuzz targets.

#[cfg(any(test, fuzzing))]
pub mod properties;

pub use crate::bench::jobs::{ScratchFolder, checksum, copy_command, peak_memory, time};
pub use crate::bench::{Timings, Workload, run_rounds};

use crate::platform::kernel::Kernel;
use crate::puzzles::{MoveLimit, Query};

/// The names of the kernels that this CPU can run.
pub fn kernels() -> Vec<&'static str> {
    Kernel::available().into_iter().map(Kernel::name).collect()
}

/// A job that answers the first `rows` boards of one of `muster bench`'s workloads, from memory.
pub fn solving(workload: &str, kernel: &str, rows: u64, solutions: bool) -> impl FnMut() + use<> {
    let workload: Workload = workload.parse().expect("a workload's name");
    let options = crate::ContextOptions { kernel: Some(kernel.into()), ..Default::default() };
    let context = crate::Context::with_options(&options).expect("a kernel's name");
    let instance = workload.instance(&context, None, rows).expect("valid options");
    let boards = instance.boards(0..rows).expect("the boards need no tables");
    let puzzle = instance.puzzle();
    move || {
        let query = Query { solutions, ..Query::moves(MoveLimit::Contest) };
        let answers = puzzle.solve(&boards.to_slices(), query);
        std::hint::black_box(answers.expect("the boards need no tables"));
    }
}
