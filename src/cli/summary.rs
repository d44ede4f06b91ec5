//! What a run says at its end: text on standard error, and JSON for `--summary`.

use console::style;
use indicatif::HumanCount;
use serde_json::{Map, Value, json};

use super::Engine;
use crate::batch::Tally;
use crate::batch::tally::STATUSES;
use crate::bench::abbreviate;
use crate::ops::verify::Verdict;

const FORMAT_VERSION: u32 = 1;
const HISTOGRAM_LINES: usize = 8;
const HISTOGRAM_WIDTH: u64 = 30;

pub struct Summary<'a> {
    engine: &'a Engine,
    tally: &'a Tally,
    seconds: f64,
    rate: f64,
}

impl<'a> Summary<'a> {
    /// For a run that did all the rows of `tally` but those that it `resumed` after.
    pub fn new(engine: &'a Engine, tally: &'a Tally, resumed: u64) -> Self {
        let seconds = engine.started.elapsed().as_secs_f64();
        Self { engine, tally, seconds, rate: (tally.rows - resumed) as f64 / seconds }
    }

    fn verdicts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Verdict::NAMES
            .iter()
            .copied()
            .zip(self.tally.verdicts.iter().copied().chain(std::iter::repeat(0)))
    }

    /// Over the rows whose boards are valid.
    fn mean_reward(&self) -> Option<f64> {
        let judged: u64 = self.tally.verdicts.iter().take(Verdict::Invalid as usize).sum();
        (judged > 0).then(|| self.tally.reward as f64 / 1e6 / judged as f64)
    }

    pub fn json(&self, puzzle: &str, has_verdicts: bool) -> String {
        let mut summary = json!({
            "format_version": FORMAT_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "puzzle": puzzle,
            "rows": self.tally.rows,
            "skipped": self.tally.skipped,
            "status": self.tally.statuses_as_json(),
            "moves": self.tally.moves_as_json(),
            "seconds": self.seconds,
            "boards_per_second": self.rate,
            "threads": rayon::current_num_threads(),
            "kernel": self.engine.kernel.name(),
        });
        if has_verdicts {
            summary["verdict"] = self
                .verdicts()
                .map(|(name, count)| (name.into(), count.into()))
                .collect::<Map<_, Value>>()
                .into();
            summary["mean_reward"] = self.mean_reward().into();
        }
        format!("{summary:#}\n")
    }

    /// Prints the counts. A run that `had_input` accounts for every row that it read.
    pub fn print(&self, had_input: bool) {
        if self.engine.progress.quiet {
            return;
        }
        let Tally { rows, skipped, .. } = *self.tally;
        let in_words =
            |count: u64| format!("{} row{}", HumanCount(count), if count == 1 { "" } else { "s" });
        let heading = if had_input {
            format!(
                "{} read: {} written, {} empty skipped",
                in_words(rows + skipped),
                HumanCount(rows),
                HumanCount(skipped)
            )
        } else {
            format!("{} written", in_words(rows))
        };
        let mut lines = vec![style(heading).for_stderr().bold().to_string()];
        let counts: Vec<_> = if self.tally.verdicts.is_empty() {
            STATUSES.into_iter().zip(self.tally.statuses).collect()
        } else {
            self.verdicts().collect()
        };
        let width = HumanCount(rows).to_string().len().max(5);
        let line = |name: &str, count: u64| {
            format!("  {name:<15} {:>width$}", HumanCount(count).to_string())
        };
        lines.extend(
            counts
                .into_iter()
                .filter(|&(_, count)| count > 0)
                .map(|(name, count)| line(name, count)),
        );
        match self.mean_reward() {
            Some(reward) => lines.push(format!("  {:<15} {reward:>width$.3}", "mean reward")),
            None => {
                let bins = self.bins();
                let fullest = bins.iter().map(|&(_, count)| count).max().unwrap_or(1);
                let block = if console::Term::stderr().is_term() { "■" } else { "#" };
                lines.extend(bins.iter().map(|(range, count)| {
                    let bar = block.repeat((count * HISTOGRAM_WIDTH).div_ceil(fullest) as usize);
                    format!(
                        "{} {}",
                        line(&format!("{range:>9} moves"), *count),
                        style(bar).for_stderr().cyan()
                    )
                    .trim_end()
                    .to_string()
                }));
            }
        }
        let threads = rayon::current_num_threads();
        let plural = if threads == 1 { "" } else { "s" };
        lines.push(format!(
            "{:.3} s, {} boards/s ({threads} thread{plural}, {})",
            self.seconds,
            abbreviate(self.rate),
            self.engine.kernel.name()
        ));
        self.engine.progress.print(&lines.join("\n"));
    }

    /// The histogram of moves in a few equal ranges.
    fn bins(&self) -> Vec<(String, u64)> {
        let Some((least, _)) = self.tally.histogram().next() else { return Vec::new() };
        let counts = &self.tally.moves[least..];
        let step = counts.len().div_ceil(HISTOGRAM_LINES);
        let bin = |(index, counts): (usize, &[u64])| {
            let first = least + index * step;
            (
                if counts.len() == 1 {
                    first.to_string()
                } else {
                    format!("{first}-{}", first + counts.len() - 1)
                },
                counts.iter().sum(),
            )
        };
        counts.chunks(step).enumerate().map(bin).collect()
    }
}
