//! The benchmark: its workloads, the harness that times them, and the reports. Also the running of
//! other people's solvers, which `muster judge --against` shares.

pub mod chart;
pub mod compare;
mod document;
pub mod external;
mod file_job;
mod harness;
mod in_memory;
mod machine;
mod measurement;
mod processes;
mod report;
mod samples;
mod score;
mod scratch;
mod sections;
mod user_file;
pub mod versus;
mod workload;

pub use document::Document;
pub use harness::{Effort, Harness, checksum};
pub use machine::Machine;
use measurement::Measurement;
pub use processes::peak_memory;
pub use report::Report;
pub use score::Score;
pub use scratch::ScratchFolder;
pub use user_file::UserFile;
pub use workload::{Instance, Workload};

/// A number in three digits: `950`, `12.3k`, `4.56M`.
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

fn milliseconds(seconds: f64) -> String {
    let decimals = if seconds < 0.001 { 3 } else { 1 };
    format!("{:.decimals$} ms", 1e3 * seconds)
}

/// Like `1 thread` or `2 threads`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[test]
fn abbreviations_have_three_digits() {
    assert_eq!(
        [0.5, 950.2, 999.9, 12_340.0, 4_561_000.0].map(abbreviate),
        ["0.50", "950", "1.00k", "12.3k", "4.56M"]
    );
}
