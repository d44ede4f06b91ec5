//! Keeps the splits apart, and the held-out ones fair.
//!
//! Splits leak through solutions: a test board may be a position on the way from a training board
//! to the goal. Such test boards are the easy ones, so replacing them would make the test harder.
//! Instead the last split is drawn first, and the boards of each earlier one give way.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::CorpusPlan;
use super::stream::{Group, count_boards};
use super::unique::{Chooser, Draft, FIRST_SOLVABLE};
use crate::Outcome;
use crate::ops::positions::{Class, PositionMap, ensure_memory};
use crate::puzzle::{MoveLimit, Query};
use crate::report::counted;
use crate::runtime::{Error, Event, Message, Result};

/// A board is not held out if more than 1% of the training solutions, and more than this many, pass
/// through it.
const FEW_SOLUTIONS: u64 = 10;
/// How often held-out boards are passed over to fill an earlier split, twice as many each time.
const MOST_RETREATS: u32 = 24;

/// The boards of each split, in order.
pub(super) struct Apart {
    pub drafts: Vec<Draft>,
    /// How many boards of each split lie on a solution of an earlier one, if that was counted.
    pub overlaps: Option<Vec<u64>>,
    pub notes: Vec<Message>,
}

pub(super) fn choose(chooser: &mut Chooser<'_>) -> Result<Apart> {
    let plan = chooser.plan;
    if plan.options.split.is_none() || (plan.options.overlap && !plan.options.solution) {
        return Ok(Apart { drafts: first_drafts(chooser)?, overlaps: None, notes: Vec::new() });
    }
    let (on_old_solutions, note) = plan.earlier.follow(plan)?;
    let mut obstacles = Obstacles {
        plan,
        on_old_solutions,
        passed_over: HashSet::new(),
        held_out: PositionMap::default(),
        training: Vec::new(),
    };
    let mut apart = if plan.options.overlap {
        obstacles.count_overlaps(first_drafts(chooser)?)?
    } else {
        obstacles.keep_apart(chooser)?
    };
    apart.notes.extend(note);
    Ok(apart)
}

fn first_drafts(chooser: &mut Chooser<'_>) -> Result<Vec<Draft>> {
    let plan = chooser.plan;
    if !plan.earlier.splits.is_empty() {
        plan.begin_stage("choosing boards", Some(plan.options.rows));
    }
    (0..chooser.plan.split_count()).map(|split| chooser.first_draft(split)).collect()
}

/// What the boards of a split must stay clear of.
struct Obstacles<'a> {
    plan: &'a CorpusPlan,
    /// The positions that lie on a solution of the earlier corpus, in a split before their own.
    on_old_solutions: PositionMap,
    /// The boards that are too near the goal to be held out.
    passed_over: HashSet<Class>,
    /// The new boards of the later splits, each with how many solutions have passed through it.
    held_out: PositionMap,
    /// For each stream, the solutions of the first split's first draft. Following them is most of the
    /// work, and they stay the same when a held-out board is passed over.
    training: Vec<Vec<Solutions>>,
}

/// What is kept of the solutions of a group of boards.
#[derive(Default)]
struct Solutions {
    /// One for each board.
    optima: Vec<Option<u32>>,
    /// The positions on the way that belong to later splits, and the row of each one's board.
    positions: Vec<Class>,
    rows: Vec<u16>,
    /// The rows whose solutions pass through a later split of the earlier corpus.
    meet_earlier_corpus: Vec<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Clear,
    PassedOver,
    OnOldSolution,
    /// Its solution passes through a board of a later split.
    GivesAway,
}

/// The boards that were taken out of a split's first draft.
#[derive(Default)]
struct Removed {
    passed_over: u64,
    on_old_solutions: u64,
    giving_away: u64,
    /// For each stream, how many of each optimum are still to be replaced.
    owed: Vec<BTreeMap<u32, u64>>,
}

/// Why the splits have to be drawn again.
enum Setback {
    /// These held-out boards are on too many training solutions.
    Popular(Vec<Class>),
    /// A split lacks this many boards.
    Unfilled(u64, Error),
}

impl Obstacles<'_> {
    fn keep_apart(&mut self, chooser: &mut Chooser<'_>) -> Result<Apart> {
        let mut retreats = 0;
        loop {
            let passed_over = match self.draw_apart(chooser)? {
                Ok(apart) => return Ok(apart),
                Err(Setback::Popular(boards)) => boards,
                Err(Setback::Unfilled(lacking, error)) => {
                    let boards = self.worst_obstacles(lacking << retreats)?;
                    retreats += 1;
                    if boards.is_empty() || retreats > MOST_RETREATS {
                        return Err(error);
                    }
                    boards
                }
            };
            self.passed_over.extend(passed_over);
        }
    }

    /// Chooses the splits from the last to the first. The streams remember what they have drawn.
    fn draw_apart(&mut self, chooser: &mut Chooser<'_>) -> Result<Result<Apart, Setback>> {
        let (plan, mut notes) = (self.plan, Vec::new());
        let mut drafts = first_drafts(chooser)?;
        self.held_out = PositionMap::default();
        for draft in drafts.iter_mut().rev() {
            let (split, rows) = (draft.split, draft.len());
            let drawn: Vec<_> =
                draft.picks.iter().map(|picks| count_boards(&picks.chosen)).collect();
            self.held_out.clear_values(&plan.runtime)?;
            if split == 0 && self.training.is_empty() {
                self.training = self.follow_draft(draft)?;
            }
            let mut removed = match split {
                0 => self.remove_overlaps(draft, &self.training)?,
                _ => {
                    let solutions = self.follow_draft(draft)?;
                    self.remove_overlaps(draft, &solutions)?
                }
            };
            if split == 0 {
                let popular = self.held_out_boards(FEW_SOLUTIONS.max(rows / 100))?;
                if !popular.is_empty() {
                    return Ok(Err(Setback::Popular(
                        popular.into_iter().map(|(class, _)| class).collect(),
                    )));
                }
            }
            if draft.len() < rows {
                plan.begin_stage("replacing overlaps", None);
            }
            if !plan.request.balanced {
                self.replace_alike(chooser, draft, &mut removed.owed[FIRST_SOLVABLE])?;
            }
            let filter = |groups: Vec<Group>| {
                self.in_parallel(&groups, |group| {
                    Ok(group
                        .select(self.clear_boards(split, group)?.into_iter().map(|(row, _)| row)))
                })
            };
            if chooser.fill(draft, &filter)?.is_some() {
                let lacking = rows - draft.len();
                return Ok(Err(Setback::Unfilled(lacking, self.unfilled(split, lacking))));
            }
            notes.splice(..0, removed.notes(plan, draft, &drawn));
            self.hold_out(draft)?;
        }
        Ok(Ok(Apart { overlaps: Some(vec![0; drafts.len()]), drafts, notes }))
    }

    fn in_parallel<G: Sync, T: Send>(
        &self,
        groups: &[G],
        work: impl Fn(&G) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        match groups {
            [only] => Ok(vec![work(only)?]),
            _ => self.plan.runtime.pool.install(|| groups.par_iter().map(&work).collect()),
        }
    }

    fn classes(&self, group: &Group) -> Vec<Class> {
        Class::of_boards(&*self.plan.puzzle, group.boards_from(0))
    }

    fn hold_out(&mut self, draft: &Draft) -> Result<()> {
        if draft.split == 0 {
            return Ok(());
        }
        self.held_out.reserve(&self.plan.runtime, draft.len() as usize)?;
        let add = |group: &&Group| Ok(self.held_out.insert_all(&self.classes(group), |_| 0).len());
        self.in_parallel(&draft.groups(), add).map(drop)
    }

    fn follow(&self, split: usize, boards: &[&[u8]]) -> Result<Solutions> {
        let (plan, rank, mut found) = (self.plan, self.plan.rank_of(split), Solutions::default());
        let has_old_later = plan.earlier.has_boards_after(rank);
        let outcomes = if has_old_later || split + 1 < plan.split_count() {
            let (mut all_rows, mut all_positions) = (Vec::new(), Vec::new());
            let solved = plan.walker().walk(boards, |row, canonical| {
                if (split + 1..plan.split_count()).contains(&plan.split_of(canonical)) {
                    found.rows.push(row as u16);
                    found.positions.push(Class::new(canonical));
                }
                if has_old_later {
                    all_rows.push(row as u16);
                    all_positions.push(Class::new(canonical));
                }
            })?;
            let old_ranks = plan.earlier.boards.get_all(&all_positions);
            let later = all_rows.into_iter().zip(old_ranks).filter(|&(_, old)| old > Some(rank));
            found.meet_earlier_corpus.extend(later.map(|(row, _)| row));
            found.positions.shrink_to_fit();
            solved.outcomes
        } else if self.on_old_solutions.is_empty() {
            // Nothing will need a replacement of the same optimum.
            vec![None; boards.len()]
        } else {
            plan.runtime.check_cancelled()?;
            plan.puzzle.solve(boards, Query::moves(MoveLimit::None))?.outcomes
        };
        found.optima.extend(outcomes.into_iter().map(|outcome| outcome.and_then(Outcome::moves)));
        plan.runtime.emit(Event::Advance { work: boards.len() as u64, rows: 0 });
        Ok(found)
    }

    /// Also counts the `solutions` through each held-out board.
    fn verdicts(&self, group: &Group, solutions: &Solutions) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::Clear; solutions.optima.len()];
        let counts = self.held_out.update_all(&solutions.positions, |count| count + 1);
        let met = solutions.rows.iter().zip(counts).filter(|(_, count)| count.is_some());
        for &row in met.map(|(row, _)| row).chain(&solutions.meet_earlier_corpus) {
            verdicts[usize::from(row)] = Verdict::GivesAway;
        }
        if !(self.on_old_solutions.is_empty() && self.passed_over.is_empty()) {
            let classes = self.classes(group);
            for (row, old) in self.on_old_solutions.get_all(&classes).enumerate() {
                if self.passed_over.contains(&classes[row]) {
                    verdicts[row] = Verdict::PassedOver;
                } else if old.is_some() {
                    verdicts[row] = Verdict::OnOldSolution;
                }
            }
        }
        verdicts
    }

    /// The rows of the boards that nothing is in the way of, with their optima.
    fn clear_boards(&self, split: usize, group: &Group) -> Result<Vec<(usize, Option<u32>)>> {
        let solutions = self.follow(split, &group.boards())?;
        let verdicts = self.verdicts(group, &solutions);
        let boards = solutions.optima.into_iter().enumerate();
        Ok(boards.filter(|&(row, _)| verdicts[row] == Verdict::Clear).collect())
    }

    /// For each stream, the solutions of each group.
    fn follow_draft(&self, draft: &Draft) -> Result<Vec<Vec<Solutions>>> {
        const GROUPS_PER_ROUND: usize = 256;
        self.plan.begin_stage("finding overlaps", Some(draft.len()));
        let follow = |group: &Group| self.follow(draft.split, &group.boards());
        let (mut streams, mut bytes, mut done) = (Vec::new(), 0, 1);
        for picks in &draft.picks {
            let mut solutions = Vec::new();
            for groups in picks.chosen.chunks(GROUPS_PER_ROUND) {
                // The rows to come are taken to be like those so far.
                ensure_memory(bytes / done * draft.len().saturating_sub(done))?;
                for found in self.in_parallel(groups, follow)? {
                    bytes += (size_of_val(&found.optima[..]) + 20 * found.positions.len()) as u64;
                    done += found.optima.len() as u64;
                    solutions.push(found);
                }
            }
            streams.push(solutions);
        }
        Ok(streams)
    }

    fn remove_overlaps(&self, draft: &mut Draft, solutions: &[Vec<Solutions>]) -> Result<Removed> {
        let mut removed = Removed::default();
        for (picks, solutions) in draft.picks.iter_mut().zip(solutions) {
            let groups: Vec<_> = picks.chosen.iter().zip(solutions).collect();
            let judged = self.in_parallel(&groups, |(group, solutions)| {
                let verdicts = self.verdicts(group, solutions);
                let (clear, refused): (Vec<_>, Vec<_>) =
                    (0..verdicts.len()).partition(|&row| verdicts[row] == Verdict::Clear);
                // How many were refused for each reason and optimum.
                let mut counts = BTreeMap::<_, u64>::new();
                for row in refused {
                    *counts.entry((verdicts[row], solutions.optima[row])).or_default() += 1;
                }
                Ok((group.select(clear), counts))
            })?;
            let (clear, refused): (_, Vec<_>) = judged.into_iter().unzip();
            picks.chosen = clear;
            let mut owed = BTreeMap::new();
            for ((verdict, optimum), count) in refused.into_iter().flatten() {
                match verdict {
                    Verdict::OnOldSolution => removed.on_old_solutions += count,
                    Verdict::GivesAway => removed.giving_away += count,
                    // It counts as never drawn, and others of its optimum are likely to fare the same.
                    Verdict::PassedOver | Verdict::Clear => {
                        removed.passed_over += count;
                        continue;
                    }
                }
                *owed.entry(optimum.unwrap_or_default()).or_default() += count;
            }
            removed.owed.push(owed);
        }
        Ok(removed)
    }

    /// Draws on until the stream of all optima has given the boards that are `owed` of each. It
    /// gives up after a long run of draws without one.
    fn replace_alike(
        &self,
        chooser: &mut Chooser<'_>,
        draft: &mut Draft,
        owed: &mut BTreeMap<u32, u64>,
    ) -> Result<()> {
        let (plan, split) = (self.plan, draft.split);
        let patience =
            plan.options.rows.max(if plan.sampler.is_slow() { 1 << 12 } else { 1 << 20 });
        let (mut spare, mut fruitless) = (Vec::new(), 0);
        while !owed.is_empty() && fruitless < patience {
            if draft.picks[FIRST_SOLVABLE].waiting.is_empty() {
                let draws = plan.draws_for(split, owed.values().sum()).max(fruitless);
                let Some(draws) = chooser.fetch(draft, FIRST_SOLVABLE, draws)? else { break };
                fruitless += draws;
            }
            let picks = &mut draft.picks[FIRST_SOLVABLE];
            let groups = Vec::from(std::mem::take(&mut picks.waiting));
            let sorted = self.in_parallel(&groups, |group| {
                let solved = plan.puzzle.solve(&group.boards(), Query::moves(MoveLimit::None))?;
                let is_owed = |&row: &usize| {
                    let optimum = solved.outcomes[row].and_then(Outcome::moves);
                    optimum.is_some_and(|optimum| owed.contains_key(&optimum))
                };
                let (wanted, others): (Vec<_>, Vec<_>) =
                    (0..solved.outcomes.len()).partition(is_owed);
                let wanted = group.select(wanted);
                let clear = self.clear_boards(split, &wanted)?;
                Ok((wanted, clear, group.select(others)))
            })?;
            for (wanted, clear, others) in sorted {
                let (mut taken, mut surplus) = (Vec::new(), Vec::new());
                for (row, optimum) in clear {
                    let count = optimum.and_then(|optimum| owed.get_mut(&optimum));
                    match count.filter(|count| **count > 0) {
                        Some(count) => {
                            (*count, fruitless) = (*count - 1, 0);
                            taken.push(row);
                        }
                        None => surplus.push(row),
                    }
                }
                picks.chosen.extend((!taken.is_empty()).then(|| wanted.select(taken)));
                spare.extend(
                    [others, wanted.select(surplus)].into_iter().filter(|group| group.len() > 0),
                );
            }
            owed.retain(|_, count| *count > 0);
        }
        draft.picks[FIRST_SOLVABLE].waiting.extend(spare);
        Ok(())
    }

    /// The held-out boards through which more than this many solutions pass, with their counts.
    fn held_out_boards(&self, solutions: u64) -> Result<Vec<(Class, u64)>> {
        let entries = self.held_out.entries().filter(|&(_, count)| count > solutions);
        self.plan.runtime.pool.install(|| Ok(entries.collect()))
    }

    /// The fewest held-out boards that have been in the way of this many solutions.
    fn worst_obstacles(&self, mut solutions: u64) -> Result<Vec<Class>> {
        let mut boards = self.held_out_boards(0)?;
        boards.sort_unstable_by_key(|&(class, count)| (Reverse(count), class));
        let take = |(class, count)| {
            let is_needed = solutions > 0;
            solutions = solutions.saturating_sub(count);
            is_needed.then_some(class)
        };
        Ok(boards.into_iter().map_while(take).collect())
    }

    fn unfilled(&self, split: usize, lacking: u64) -> Error {
        let (name, moves) = (self.plan.name_of(split), self.plan.request.moves);
        let others =
            if self.plan.earlier.splits.is_empty() { "" } else { " and the earlier corpus" };
        let kind = crate::puzzle::sampler::BoardKind::Moves(moves);
        Error::options(format!(
            "too few {kind} can be kept apart from the other splits{others}: {name} lacks {lacking}"
        ))
        .with_cure("lower {rows}, widen {moves}, or accept the leak with {overlap}")
    }

    /// Leaves the splits as they were drawn.
    fn count_overlaps(&mut self, drafts: Vec<Draft>) -> Result<Apart> {
        let (plan, mut notes) = (self.plan, Vec::new());
        plan.begin_stage("finding overlaps", Some(plan.options.rows));
        for draft in drafts.iter().rev() {
            self.in_parallel(&draft.groups(), |group| {
                self.clear_boards(draft.split, group).map(drop)
            })?;
            self.hold_out(draft)?;
        }
        let count_in = |group: &&Group| {
            let classes = self.classes(group);
            let both = self.held_out.get_all(&classes).zip(self.on_old_solutions.get_all(&classes));
            Ok(both.filter(|&(new, old)| new > Some(0) || old.is_some()).count() as u64)
        };
        let mut overlaps = Vec::new();
        for draft in &drafts {
            let count = self.in_parallel(&draft.groups(), count_in)?.iter().sum();
            overlaps.push(count);
            if count > 0 {
                let (rows, name) = (draft.len(), plan.name_of(draft.split));
                let note = format!(
                    "{count} of the {rows} boards of {name} lie on a solution of an earlier split"
                );
                notes.push(Message::new(note).with_cure("without {overlap} none does"));
            }
        }
        Ok(Apart { drafts, overlaps: Some(overlaps), notes })
    }
}

impl Removed {
    /// `drawn` has the number of boards that each stream gave to the first draft.
    fn notes(&self, plan: &CorpusPlan, draft: &Draft, drawn: &[u64]) -> Vec<Message> {
        let (name, mut notes) = (plan.name_of(draft.split), Vec::new());
        if self.passed_over > 0 {
            notes.push(format!(
                "{name} passed over {} so near the goal that too many solutions of earlier splits pass there",
                counted(self.passed_over, "board")
            ));
        }
        if self.on_old_solutions > 0 {
            notes.push(format!(
                "{} drawn for {name} lay on solutions of the earlier corpus and gave way, which can make {name} harder",
                counted(self.on_old_solutions, "board")
            ));
        }
        if self.giving_away > 0 {
            notes.push(format!(
                "{} drawn for {name} gave way, whose solutions passed through boards of later splits",
                counted(self.giving_away, "board")
            ));
        }
        let unlike = |stream: usize| {
            let owed = self.owed[stream].values().sum::<u64>();
            if !plan.request.balanced {
                return owed;
            }
            owed.min(drawn[stream].saturating_sub(count_boards(&draft.picks[stream].chosen)))
        };
        let unlike: u64 = (FIRST_SOLVABLE..drawn.len()).map(unlike).sum();
        if unlike > 0 {
            notes.push(format!(
                "for {unlike} of those, no other board of the same optimum was found, so other optima make up {name}"
            ));
        }
        notes.into_iter().map(Message::new).collect()
    }
}
