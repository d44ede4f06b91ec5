//! The ways in for this package's own program, benchmarks and fuzz targets.

#[cfg(any(test, fuzzing))]
pub mod properties;

use clap::ValueEnum;

pub use crate::cli::main;

use crate::admiral::deep::Cache;
use crate::bench::{Instance, Workload};
use crate::kernel::Kernel;
use crate::puzzle::{Answers, Ask};

/// The names of the kernels that this CPU can run.
pub fn kernels() -> Vec<&'static str> {
    Kernel::available().into_iter().map(Kernel::name).collect()
}

/// A job that answers the first `rows` boards of one of `muster bench`'s workloads, from memory.
pub fn solving(workload: &str, kernel: &str, rows: u64, solutions: bool) -> impl FnMut() + use<> {
    let workload = Workload::from_str(workload, false).expect("a workload's name");
    let kernel = Kernel::available()
        .into_iter()
        .find(|other| other.name() == kernel)
        .expect("a kernel's name");
    let instance = Instance::new(workload, None, Some(rows), Cache { kernel, ..Cache::default() });
    let (boards, mut answers) =
        (instance.boards(0..rows).expect("the boards need no tables"), Answers::default());
    move || {
        let ask = Ask { solutions, ..Ask::moves(instance.limit()) };
        instance
            .puzzle()
            .answer(boards.texts(), ask, std::hint::black_box(&mut answers))
            .expect("the boards need no tables");
    }
}
