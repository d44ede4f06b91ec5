//! Says where a corpus differs from what was asked for.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::CorpusPlan;
use super::stream::count_boards;
use super::unique::{Chooser, Draft, EDGE_CASES, FIRST_SOLVABLE, Selection};
use crate::Outcome;
use crate::puzzles::interface::sampler::{BoardId, BoardKind, CountRange, Random};
use crate::puzzles::interface::{MoveLimit, Query, TextList};
use crate::report::counted;
use crate::runtime::{Message, Result};

/// Single depths in order, as ranges such as `1..8, 11`.
fn depths(kinds: impl IntoIterator<Item = BoardKind>) -> Option<String> {
    let mut runs: Vec<CountRange> = Vec::new();
    for kind in kinds {
        let BoardKind::Moves(depth) = kind else { continue };
        match runs.last_mut() {
            Some(run) if run.most + 1 == depth.least => run.most = depth.most,
            _ => runs.push(depth),
        }
    }
    let runs: Vec<_> = runs.iter().map(CountRange::to_string).collect();
    (!runs.is_empty()).then(|| runs.join(", "))
}

/// Names the depths of a balanced corpus that have too few boards for their share of the rows.
pub(super) fn on_repeats(plan: &CorpusPlan) -> Result<Option<Message>> {
    let solvable = plan.drawn_rows() - plan.unsolvable_among(plan.drawn_rows());
    let rows = solvable / plan.stratum_count();
    if !plan.request.balanced || rows < 2 {
        return Ok(None);
    }
    let mut scarce = Vec::new();
    for kind in plan.strata() {
        if has_too_few(plan, kind, rows)? {
            scarce.push(kind);
        }
    }
    Ok(depths(scarce).map(|depths| {
        Message::new(format!(
            "boards repeat at depth {depths}, where there are too few for {rows} rows each"
        ))
        .with_cure("with {unique}, other depths make up the count instead")
    }))
}

/// Whether there are fewer boards than rows, or so few that a tenth of the rows must be repeats.
fn has_too_few(plan: &CorpusPlan, kind: BoardKind, rows: u64) -> Result<bool> {
    /// How many of a depth's rows are drawn ahead and compared.
    const SAMPLE_ROWS: u64 = 1024;
    /// With this many placements for each row, repeats are too unlikely to look for.
    const PLENTY_PER_ROW: u64 = 1000;
    /// Fewer repeats than this are chance, and say nothing of how many boards there are.
    const FEW_REPEATS: u64 = 10;
    let (most_boards, sample) = (plan.sampler.most_boards(kind), rows.min(SAMPLE_ROWS));
    if most_boards < rows || most_boards > sample * PLENTY_PER_ROW {
        return Ok(most_boards < rows);
    }
    let ids: Vec<_> = (0..sample).map(|number| BoardId { kind, number }).collect();
    let mut boards = TextList::default();
    plan.draw_boards(&ids, &mut boards)?;
    let repeats = sample - boards.iter().collect::<HashSet<_>>().len() as u64;
    Ok(repeats >= FEW_REPEATS && repeats * 10 >= sample)
}

/// Names the depths that ran out of unique boards, and counts the edge cases that found no place.
pub(super) fn on_shortfalls(chooser: &Chooser<'_>, drafts: &[Draft]) -> Vec<Message> {
    let (plan, mut notes) = (chooser.plan, Vec::new());
    let spent = |draft: &Draft| {
        let strata = plan.strata().zip(&draft.picks[FIRST_SOLVABLE..]);
        let spent = strata.filter(|(_, picks)| picks.is_spent);
        Vec::from_iter(spent.map(|(kind, picks)| (kind, count_boards(&picks.chosen))))
    };
    if plan.options.split.is_none() {
        for run in spent(&drafts[0]).chunk_by(|one, next| one.1 == 0 && next.1 == 0) {
            let (kind, count) = run[0];
            let boards = match depths(run.iter().map(|&(kind, _)| kind)) {
                Some(depths) if run.len() > 1 => format!("boards of {depths} moves"),
                _ => kind.to_string(),
            };
            notes
                .push(format!("{boards} ran out after {count}, so other depths make up the count"));
        }
        return notes.into_iter().map(Message::new).collect();
    }
    for draft in drafts {
        if let Some(depths) = depths(spent(draft).into_iter().map(|(kind, _)| kind)) {
            let name = plan.name_of(draft.split);
            notes.push(format!(
                "{name} ran out of boards at depth {depths}, so other depths make up the count"
            ));
        }
    }
    let placed = count_boards(drafts.iter().flat_map(|draft| &draft.picks[EDGE_CASES].chosen));
    let cases = count_boards(&chooser.streams[EDGE_CASES].pieces[0].splits);
    if placed < cases {
        let missing = cases - placed;
        notes.push(format!("{missing} of the {cases} edge cases found no place in their splits"));
    }
    notes.into_iter().map(Message::new).collect()
}

/// Whether so many draws were repeats that the mix of boards may have changed. A balanced corpus
/// whose depths ran out has a note already.
pub(super) fn may_change_mix(chooser: &Chooser<'_>, drafts: &[Draft]) -> bool {
    let repeats: u64 = chooser.streams.iter().map(|stream| stream.drawn - stream.distinct).sum();
    let has_run_out = drafts.iter().flat_map(|draft| &draft.picks).any(|picks| picks.is_spent);
    !has_run_out
        && (repeats * 100 > chooser.plan.options.rows || !chooser.plan.earlier.splits.is_empty())
}

/// Compares a sample of the chosen boards with plain draws, by the sampler's tags or else by optimum.
pub(super) fn on_mix(plan: &CorpusPlan, selection: &Selection) -> Result<Option<Message>> {
    const MOST_NAMED: usize = 6;
    let (rows, chunk_rows) = (plan.options.rows, plan.chunk_rows());
    let sample = rows.min(8 * chunk_rows);
    let count_chunk = |start: u64| -> Result<_> {
        let (numbers, mut lists) =
            (start..sample.min(start + chunk_rows / 8), <[TextList; 2]>::default());
        plan.draw_rows(numbers.clone(), &mut lists[0])?;
        for number in numbers {
            let random =
                || Random::new(plan.seed, BoardKind::Unsolvable, !number).below(rows as usize);
            let row = if sample == rows { number } else { random() as u64 };
            selection.boards(plan, row..row + 1, &mut lists[1]);
        }
        // For each tag and each optimum, how many plain and how many chosen boards have it.
        let mut counts = BTreeMap::<Trait, [u64; 2]>::new();
        for (list, boards) in lists.iter().enumerate() {
            let solved = plan.puzzle.solve(&boards.to_slices(), Query::moves(MoveLimit::None))?;
            for (board, outcome) in boards.iter().zip(solved.outcomes) {
                let tags = plan.sampler.tags(board).into_iter().map(Trait::Tag);
                for found in tags.chain(outcome.and_then(Outcome::moves).map(Trait::Optimum)) {
                    counts.entry(found).or_default()[list] += 1;
                }
            }
        }
        Ok(counts)
    };
    let starts: Vec<_> = (0..sample).step_by(chunk_rows as usize / 8).collect();
    let chunks: Vec<BTreeMap<Trait, [u64; 2]>> =
        plan.runtime.pool.install(|| starts.into_par_iter().map(count_chunk).collect())?;
    let mut counts = BTreeMap::<Trait, [u64; 2]>::new();
    for (found, [plain, chosen]) in chunks.into_iter().flatten() {
        let sums = counts.entry(found).or_default();
        *sums = [sums[0] + plain, sums[1] + chosen];
    }

    // A difference counts if it is a tenth, and 3.5 standard deviations.
    let mut changes: Vec<(Trait, [u64; 2])> = counts.into_iter().collect();
    changes.retain(|&(_, [plain, chosen])| {
        let difference = plain.abs_diff(chosen);
        10 * difference > plain && 4 * difference.pow(2) > 49 * (plain + chosen)
    });
    // The tags explain the optima.
    if changes.iter().any(|(found, _)| matches!(found, Trait::Tag(_))) {
        changes.retain(|(found, _)| matches!(found, Trait::Tag(_)));
    }
    changes.sort_by_key(|&(_, [plain, chosen])| std::cmp::Reverse(plain.abs_diff(chosen)));
    let percent = |count: u64| match 100.0 * count as f64 / sample as f64 {
        percent @ ..2.0 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    };
    let describe = |(found, [plain, chosen]): (Trait, [u64; 2])| {
        let found = match found {
            Trait::Tag(tag) => tag,
            Trait::Optimum(moves) => counted(moves, "move"),
        };
        format!("{found} in about {} of the rows instead of {}", percent(chosen), percent(plain))
    };
    let changes: Vec<_> = changes.into_iter().take(MOST_NAMED).map(describe).collect();
    Ok((!changes.is_empty()).then(|| {
        Message::new(format!(
            "some kinds of board are too few to be all different, which changed the mix: {}",
            changes.join(", ")
        ))
        .with_cure("lower {rows} to keep it")
    }))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trait {
    Tag(String),
    Optimum(u32),
}
