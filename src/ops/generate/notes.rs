//! Says where a corpus differs from what was asked for.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::plan::CorpusPlan;
use super::stream::Group;
use super::unique::{Chooser, EDGE_CASES, FIRST_SOLVABLE, Selection};
use crate::ops::in_parallel;
use crate::puzzles::{BoardId, BoardKind, CountRange, Random, TextList};
use crate::report::counted;
use crate::runtime::{Message, Result};

/// Single depths in order, as ranges such as `1..8, 11`.
fn as_ranges(depths: impl IntoIterator<Item = CountRange>) -> String {
    let join = |run: CountRange, next: CountRange| {
        if run.most + 1 == next.least { Ok(run.union(next)) } else { Err((run, next)) }
    };
    depths.into_iter().coalesce(join).join(", ")
}

/// Says so if there are fewer rows than edge cases.
pub(super) fn on_edge_cases(plan: &CorpusPlan) -> Option<Message> {
    let (rows, cases) = (plan.options.rows, plan.edge_cases.len() as u64);
    let note = Message::new(format!("only the first {rows} of the {cases} edge cases fit"));
    (rows < cases).then(|| note.with_cure(format!("pass {{rows={cases}}} or more")))
}

/// Names the depths of a balanced corpus that have too few boards for their share of the rows.
pub(super) fn on_repeats(plan: &CorpusPlan) -> Result<Option<Message>> {
    let drawn = plan.options.rows.saturating_sub(plan.first_drawn_row());
    let rows = (drawn - plan.unsolvable.of(drawn)) / plan.stratum_count();
    if !plan.request.balanced || rows < 2 {
        return Ok(None);
    }
    let mut scarce = Vec::new();
    for depth in plan.strata() {
        if has_too_few(plan, BoardKind::Moves(depth), rows)? {
            scarce.push(depth);
        }
    }
    let depths = as_ranges(scarce);
    let note =
        format!("boards repeat at depth {depths}, where there are too few for {rows} rows each");
    let cure = "with {unique}, other depths make up the count instead";
    Ok((!depths.is_empty()).then(|| Message::new(note).with_cure(cure)))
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
    let repeats = sample - boards.iter().unique().count() as u64;
    Ok(repeats >= FEW_REPEATS && repeats * 10 >= sample)
}

/// Names the depths that ran out of unique boards, and counts the edge cases that found no place.
pub(super) fn on_shortfalls(chooser: &Chooser<'_>) -> Vec<Message> {
    let (plan, mut notes) = (chooser.plan, Vec::new());
    for (split, draft) in plan.splits.iter().zip(&chooser.drafts) {
        let strata = plan.strata().zip(&draft[FIRST_SOLVABLE..]);
        let spent = Vec::from_iter(strata.filter(|(_, picks)| picks.is_spent));
        if plan.options.split.is_none() {
            for run in spent.chunk_by(|(_, one), (_, next)| one.len() == 0 && next.len() == 0) {
                let boards = match run {
                    [(depth, _)] => BoardKind::Moves(*depth).to_string(),
                    _ => format!("boards of {} moves", as_ranges(run.iter().map(|one| one.0))),
                };
                notes.push(format!("{boards} ran out after {}", run[0].1.len()));
            }
        } else if !spent.is_empty() {
            let depths = as_ranges(spent.iter().map(|&(depth, _)| depth));
            notes.push(format!("{} ran out of boards at depth {depths}", split.name));
        }
    }
    notes.iter_mut().for_each(|note| *note += ", so other depths make up the count");
    let placed: u64 = chooser.drafts.iter().map(|draft| draft[EDGE_CASES].len()).sum();
    let cases: u64 = chooser.streams[EDGE_CASES].pieces[0].splits.iter().map(Group::len).sum();
    if placed < cases {
        let missing = cases - placed;
        notes.push(format!("{missing} of the {cases} edge cases found no place in their splits"));
    }
    notes.into_iter().map(Message::new).collect()
}

/// If so many draws were repeats that the mix may have changed, compares a sample of the chosen
/// boards with plain draws, by the sampler's tags or else by optimum.
pub(super) fn on_mix(chooser: &Chooser<'_>, selection: &Selection) -> Result<Option<Message>> {
    const MOST_NAMED: usize = 6;
    let Chooser { plan, streams, drafts, .. } = chooser;
    let repeats: u64 = streams.iter().map(|stream| stream.drawn - stream.distinct).sum();
    let may_differ = repeats * 100 > plan.options.rows || !plan.earlier.names.is_empty();
    // A balanced corpus whose depths ran out has a note already.
    if !may_differ || drafts.iter().flatten().any(|picks| picks.is_spent) {
        return Ok(None);
    }
    let (rows, length) = (plan.options.rows, plan.chunk_rows() / 8);
    let sample = rows.min(8 * plan.chunk_rows());
    // Counts the tags and optima of some plain boards (list 0) or chosen ones (list 1).
    let count = |boards: TextList, list: usize| -> Result<_> {
        let optima = plan.optima(&boards.to_slices())?.into_iter().flatten().map(Trait::Optimum);
        let tags = boards.iter().flat_map(|board| plan.sampler.tags(board)).map(Trait::Tag);
        Ok(tags.chain(optima).counts_by(|found| (found, list)))
    };
    let chunks = in_parallel(&plan.runtime, (0..sample).step_by(length as usize), |start| {
        let (numbers, mut chosen) = (start..sample.min(start + length), TextList::default());
        for number in numbers.clone() {
            let mut random = Random::new(plan.seed, BoardKind::Unsolvable, !number);
            let row = if sample == rows { number } else { random.below(rows as usize) as u64 };
            chosen.push(selection.boards(plan, row..row + 1).get(0));
        }
        Ok([count(plan.draw_rows(numbers)?, 0)?, count(chosen, 1)?])
    })?;
    // For each tag and each optimum, how many plain and how many chosen boards have it.
    let mut counts = BTreeMap::<Trait, [u64; 2]>::new();
    for ((found, list), count) in chunks.into_iter().flatten().flatten() {
        counts.entry(found).or_default()[list] += count as u64;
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
    let changes = changes.into_iter().take(MOST_NAMED).map(describe).join(", ");
    let cause = "some kinds of board are too few to be all different";
    let note = Message::new(format!("{cause}, which changed the mix: {changes}"));
    Ok((!changes.is_empty()).then(|| note.with_cure("lower {rows} to keep it")))
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Trait {
    Tag(String),
    Optimum(u32),
}
