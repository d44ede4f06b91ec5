//! Measures throughput: the workloads, the harness that times them, and the reports.

pub mod chart;
mod harness;
pub mod report;
mod samples;
pub mod versus;
mod workload;

pub use harness::{Harness, Measurement};
pub use workload::{Instance, Workload};

/// A number in three digits or so: `950`, `12.3k`, `4.56M`.
pub fn abbreviate(number: f64) -> String {
    let (scale, suffix) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|&(scale, _)| number >= 0.9995 * scale)
        .unwrap_or((1.0, ""));
    let number = number / scale;
    let decimals = if number >= 99.95 || (suffix.is_empty() && number >= 9.995) {
        0
    } else {
        1 + usize::from(number < 9.995)
    };
    format!("{number:.decimals$}{suffix}")
}

#[test]
fn abbreviations_have_three_digits() {
    assert_eq!(
        [0.5, 950.2, 999.9, 12_340.0, 4_561_000.0].map(abbreviate),
        ["0.50", "950", "1.00k", "12.3k", "4.56M"]
    );
}
