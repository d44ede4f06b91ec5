//! Every kernel on boards in memory, on one thread: `cargo bench --bench kernels`.

use divan::Bencher;
use muster::internals::{kernels, solving};

const ROWS: u64 = 20_000;

fn main() {
    divan::main();
}

fn run(bencher: Bencher<'_, '_>, workload: &str, kernel: &str, solutions: bool) {
    bencher.counter(ROWS).bench_local(solving(workload, kernel, ROWS, solutions));
}

#[divan::bench(args = kernels())]
fn camelot_few(bencher: Bencher<'_, '_>, kernel: &str) {
    run(bencher, "camelot-few", kernel, false);
}

#[divan::bench(args = kernels())]
fn camelot_few_with_solutions(bencher: Bencher<'_, '_>, kernel: &str) {
    run(bencher, "camelot-few", kernel, true);
}

#[divan::bench(args = kernels())]
fn camelot_mixed(bencher: Bencher<'_, '_>, kernel: &str) {
    run(bencher, "camelot-mixed", kernel, false);
}

#[divan::bench(args = kernels())]
fn camelot_large(bencher: Bencher<'_, '_>, kernel: &str) {
    run(bencher, "camelot-large", kernel, false);
}

#[divan::bench(args = kernels())]
fn camelot_sizes(bencher: Bencher<'_, '_>, kernel: &str) {
    run(bencher, "camelot-sizes", kernel, false);
}

/// The near table is read with scalar code, whatever the kernel.
#[divan::bench(args = [false, true])]
fn admiral_near_with_solutions(bencher: Bencher<'_, '_>, solutions: bool) {
    run(bencher, "admiral-near", kernels()[0], solutions);
}
