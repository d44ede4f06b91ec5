//! How a corpus was made: the command that makes it again, and the part of a manifest that all have.

use super::CorpusFiles;
use crate::corpus::manifest::{Counts, MANIFEST_VERSION, Manifest};
use crate::ops::Tally;
use crate::ops::generate::{CorpusPlan, GenerateOptions, Generator};
use crate::puzzles::interface::sampler::CountRange;
use crate::runtime::options::{Recorded, ValueKind};
use crate::storage::paths::shell_word;

/// It goes up whenever the wording of a prompt changes.
const PROMPT_VERSION: u32 = 2;
/// It goes up whenever edge cases are added.
const EDGE_CASE_VERSION: u32 = 3;

/// The command that makes the same files again, without `-o`.
pub(super) fn command(plan: &CorpusPlan, files: &CorpusFiles) -> String {
    // What was left to a default that may change is spelled out.
    let CountRange { least, most } = plan.request.moves;
    let options = GenerateOptions {
        seed: Some(plan.seed),
        moves: Some(least..=most),
        no_overlap: plan.options.split.is_some() && !plan.options.overlap,
        // Such shares come from the corpus that is extended.
        split: plan.options.split.clone().filter(|splits| !splits.fills_first_only()),
        prompt_template: None,
        ..plan.options.clone()
    };
    let mut flags = [options.recorded(), files.recorded()].concat();
    flags.retain(|&(name, ..)| name != "unsolvable_kind");
    if options.unsolvable > Some(0.0) {
        flags.push(("unsolvable_kind", ValueKind::Text, options.unsolvable_kind.to_string()));
    }
    flags.extend(files.judge.map(|judge| ("format", ValueKind::Text, judge.to_string())));
    let mut command = String::new();
    if let Some(template) = &plan.options.prompt_template {
        command = format!("printf %s {} | ", shell_word(template.as_str()));
        flags.push(("prompt_template", ValueKind::Path, "/dev/stdin".into()));
    }
    flags.sort_by_key(|&(_, kind, _)| kind == ValueKind::Switch);

    command +=
        &format!("{} generate {} -n {}", shell_word(&plan.program), options.puzzle, options.rows);
    for (name, kind, value) in flags {
        command += &format!(" --{}", name.replace('_', "-"));
        if kind != ValueKind::Switch {
            command.push(if value.starts_with('-') { '=' } else { ' ' });
            command += &shell_word(&value);
        }
    }
    command
}

/// A manifest that lists no files yet.
pub(super) fn manifest(generator: &Generator, files: &CorpusFiles) -> Manifest {
    let plan = generator.plan();
    Manifest {
        generator: "muster".into(),
        format_version: MANIFEST_VERSION,
        version: env!("CARGO_PKG_VERSION").into(),
        prompt_version: PROMPT_VERSION,
        edge_case_version: EDGE_CASE_VERSION,
        command: command(plan, files),
        puzzle: plan.options.puzzle.to_string(),
        seed: plan.seed,
        rows: plan.options.rows,
        corpus: None,
        tests: None,
        notes: generator.notes().iter().map(|note| note.text().into()).collect(),
    }
}

pub(super) fn counts(tally: &Tally) -> Counts {
    Counts {
        status: tally.status_counts().map(|(status, count)| (status.into(), count)).collect(),
        moves: tally.histogram().map(|(moves, count)| (moves.to_string(), count)).collect(),
    }
}
