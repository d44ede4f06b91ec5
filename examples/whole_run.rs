//! A whole run from Rust: generate a folder of parts, solve it into one file, and follow the progress.
//!
//! ```text
//! cargo run --release --example whole_run
//! ```

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use muster::{
    Context, CorpusFiles, Event, Files, GenerateOptions, Observer, PuzzleName, SolveOptions,
};

/// The library prints nothing, so its notes and its progress come here.
#[derive(Default)]
struct Log {
    rows: AtomicU64,
}

impl Observer for Log {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Stage { name, .. } => eprintln!("{name}"),
            Event::Advance { rows, .. } => _ = self.rows.fetch_add(rows, Relaxed),
            Event::Note(message) | Event::InvalidRow(message) => {
                eprintln!("{message}");
            }
            _ => {}
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let context = Context::new();

    let mut corpus = GenerateOptions::new(PuzzleName::Camelot, 1_000_000);
    corpus.knights = Some(1..=6);
    corpus.no_labels = true;
    let mut parts = CorpusFiles::default();
    parts.output = Some(folder.path().join("boards/"));
    parts.write.parts = Some(4);
    muster::generate_files(&context, &corpus, &parts)?;

    let files = Files::new([folder.path().join("boards")], folder.path().join("results.csv.zst"));
    let mut options = SolveOptions::default();
    options.solution = true;
    let log = Arc::new(Log::default());
    let summary = muster::solve_files(&context.for_run(log.clone()), &files, &options)?;

    println!("{} rows reported, {} written", log.rows.load(Relaxed), summary.rows());
    println!("{}", summary.to_json());
    Ok(())
}
