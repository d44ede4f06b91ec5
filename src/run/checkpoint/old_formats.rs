//! Goes on from the checkpoints of earlier releases.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::Hasher;
use std::time::Duration;

use serde::Deserialize;
use twox_hash::XxHash3_64;

use super::identity::{FileEnds, Identity, hash_listing};
use super::{Checkpoint, Cursor, OutputProgress, RunProgress};
use crate::ops::{Status, Tally, Verdict};
use crate::run::{InputFile, Run, Settings};
use crate::runtime::Message;

/// What formats 1 to 3 know of the inputs: their lengths and times, and the ends of the first.
pub fn hash_inputs(run: &Run<'_>, chosen_inputs: &[usize]) -> Option<u64> {
    let first = &run.listing.files[0];
    let ends = FileEnds::of(&File::open(first.path.as_ref()?).ok()?, first.length()).ok()?;
    let facts = |file: &InputFile| {
        let modified = file.version.map(|version| version.modified);
        length_and_time(file.length(), modified.unwrap_or_default())
    };
    Some(hash_listing(run, chosen_inputs, ends.ends, facts))
}

fn length_and_time(length: u64, modified: Duration) -> Vec<u8> {
    [&length.to_le_bytes()[..], &modified.as_nanos().to_le_bytes()].concat()
}

/// Format 1 has one input and one output.
#[derive(Deserialize)]
pub struct Format1 {
    input: FileEnds,
    /// In seconds and nanoseconds.
    input_modified: (u64, u32),
    /// Named as flags, with their defaults.
    settings: BTreeMap<String, String>,
    /// The output, then the rejects; nothing for a stream.
    outputs: Vec<Option<FileEnds>>,
    progress: Progress,
}

#[derive(Deserialize)]
struct Progress {
    offset: u64,
    lines: u64,
    tally: TallyWithHints,
}

#[derive(Deserialize)]
struct TallyWithHints {
    hints: Vec<String>,
    #[serde(flatten)]
    counts: Tally,
}

pub(super) fn from_format_1(old: Format1) -> Checkpoint {
    let (seconds, nanoseconds) = old.input_modified;
    let modified =
        Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanoseconds.into()));
    let mut hasher = XxHash3_64::with_seed(old.input.ends);
    hasher.write(&length_and_time(old.input.length, modified));
    let settings = settings(&old.settings);

    let Progress { offset, lines, tally: TallyWithHints { hints, counts: mut tally } } =
        old.progress;
    tally.cures.extend(hints.into_iter().map(Message::new));
    let output = old.outputs.first().copied().flatten().unwrap_or_default();
    let mut progress = OutputProgress { is_within_section: true, ..OutputProgress::default() };
    progress.place.cursor = Some(Cursor { input: 0, offset, lines });
    progress.place.length = Some(output.length);
    progress.counts.tally = tally;
    progress.counts.puzzles.insert(settings.get("puzzle").into());
    progress.counts.work = offset.min(old.input.length);
    Checkpoint {
        format: 1,
        identity: Identity { inputs: hasher.finish(), settings, ..Identity::default() },
        begun_inputs: None,
        progress: RunProgress { open: [(0, progress)].into(), ..RunProgress::default() },
        unfinished: [(0, output)].into(),
        rejects: old.outputs.get(1).copied().flatten(),
    }
}

fn settings(old: &BTreeMap<String, String>) -> Settings {
    let mut settings = Settings::default();
    settings.set("operation", "solving");
    for (name, value) in old {
        match (name.as_str(), value.as_str()) {
            ("--size", "8x8") => {}
            ("added columns", columns) => {
                for option in ["solution", "canonical"] {
                    settings.set(option, columns.split(',').any(|column| column == option));
                }
            }
            ("judged columns", columns) => {
                settings.set("operation", "verifying");
                let options = ["solution_column", "moves_column", "status_column"];
                for (option, column) in options.into_iter().zip(columns.split(',')) {
                    settings.set(option, column);
                }
            }
            (flag, value) => settings.set(&flag.trim_start_matches('-').replace('-', "_"), value),
        }
    }
    settings
}

/// The settings of formats 1 and 2 leave out what were then the defaults. An option whose default
/// has changed may have the value that it has `now` if the rows so far would be the same with that.
pub fn upgrade_defaults(checkpoint: &mut Checkpoint, now: &Settings) {
    if checkpoint.format > 2 {
        return;
    }
    let (then, tally) = (&mut checkpoint.identity.settings, checkpoint.progress.counts().tally);
    let mut adopt = |name: &str, old_default: &str, spelled_today: &str, has_same_rows: bool| {
        if then.get(name) == old_default {
            then.set(name, if has_same_rows { now.get(name) } else { spelled_today });
        }
    };
    let is_unlimited = ["", "none"].contains(&now.get("max_moves"));
    let has_solved_all = tally.count(Status::TooDifficult) == 0;
    adopt("max_moves", "contest", "20", is_unlimited && has_solved_all);
    adopt("max_moves", "20", "20", is_unlimited && has_solved_all);
    adopt("quoting", "", "", now.get("quoting") == "csv");
    adopt("size", "", "", now.get("size") == "8x8");
    adopt("no_escape_formulas", "", "", true);
    if now.get("operation") == "verifying" {
        let has_no_longer = tally.scores.overall.count(Verdict::Longer) == 0;
        adopt("reward", "", "ratio", now.get("reward").is_empty() && has_no_longer);
    }
}
