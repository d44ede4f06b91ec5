//! Finds the boards whose solutions meet another split, and counts the solutions through each
//! held-out board.

use std::cmp::Reverse;
use std::collections::HashSet;

use rayon::prelude::*;

use super::CorpusPlan;
use super::stream::Group;
use super::unique::Draft;
use crate::Outcome;
use crate::ops::positions::{Class, PositionMap};
use crate::ops::resources::ensure_memory;
use crate::puzzles::interface::{MoveLimit, Query};
use crate::runtime::{Event, Result};

/// What the boards of a split must stay clear of.
pub(super) struct Obstacles<'a> {
    plan: &'a CorpusPlan,
    /// The positions that lie on a solution of the earlier corpus, in a split before their own.
    on_old_solutions: PositionMap,
    /// The boards that are too near the goal to be held out.
    pub passed_over: HashSet<Class>,
    /// The new boards of the later splits, each with how many solutions have passed through it.
    held_out: PositionMap,
}

/// What is kept of the solutions of a group of boards.
#[derive(Default)]
pub(super) struct Solutions {
    /// One for each board.
    pub optima: Vec<Option<u32>>,
    /// The positions on the way that belong to later splits, and the row of each one's board.
    positions: Vec<Class>,
    rows: Vec<u16>,
    /// The rows whose solutions pass through a later split of the earlier corpus.
    meet_earlier_corpus: Vec<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Clear,
    PassedOver,
    OnOldSolution,
    /// Its solution passes through a board of a later split.
    GivesAway,
}

impl Solutions {
    /// How many of them pass through a later split of the earlier corpus.
    pub fn meeting_earlier_corpus(&self) -> u64 {
        self.meet_earlier_corpus.iter().collect::<HashSet<_>>().len() as u64
    }
}

impl<'a> Obstacles<'a> {
    pub fn new(plan: &'a CorpusPlan, on_old_solutions: PositionMap) -> Self {
        Self {
            plan,
            on_old_solutions,
            passed_over: HashSet::new(),
            held_out: PositionMap::default(),
        }
    }

    pub fn release_held_out(&mut self) {
        self.held_out = PositionMap::default();
    }

    pub fn reset_counts(&mut self) -> Result<()> {
        self.held_out.clear_values(&self.plan.runtime)
    }

    /// Counts just these solutions through each held-out board.
    pub fn recount(&mut self, solutions: &[Vec<Solutions>]) -> Result<()> {
        self.reset_counts()?;
        let count = |solutions: &&Solutions| {
            _ = self.held_out.update_all(&solutions.positions, |count| count + 1);
            Ok(())
        };
        self.plan.in_parallel(&Vec::from_iter(solutions.iter().flatten()), count).map(drop)
    }

    /// How many of these boards lie on a solution that has been counted, or on an old one.
    pub fn count_on_solutions(&self, group: &Group) -> u64 {
        let classes = self.classes(group);
        let both = self.held_out.get_all(&classes).zip(self.on_old_solutions.get_all(&classes));
        both.filter(|&(new, old)| new > Some(0) || old.is_some()).count() as u64
    }

    fn classes(&self, group: &Group) -> Vec<Class> {
        Class::of_boards(&*self.plan.puzzle, group.boards_from(0))
    }

    pub fn hold_out(&mut self, draft: &Draft) -> Result<()> {
        if draft.split == 0 {
            return Ok(());
        }
        self.held_out.reserve(&self.plan.runtime, draft.len() as usize)?;
        let add = |group: &&Group| Ok(self.held_out.insert_all(&self.classes(group), |_| 0).len());
        self.plan.in_parallel(&draft.groups(), add).map(drop)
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
    pub fn verdicts(&self, group: &Group, solutions: &Solutions) -> Vec<Verdict> {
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
    pub fn clear_boards(&self, split: usize, group: &Group) -> Result<Vec<(usize, Option<u32>)>> {
        let solutions = self.follow(split, &group.boards())?;
        let verdicts = self.verdicts(group, &solutions);
        self.plan.runtime.emit(Event::Advance { work: 0, rows: group.len() });
        let boards = solutions.optima.into_iter().enumerate();
        Ok(boards.filter(|&(row, _)| verdicts[row] == Verdict::Clear).collect())
    }

    /// For each stream, the solutions of each group.
    pub fn follow_draft(&self, draft: &Draft) -> Result<Vec<Vec<Solutions>>> {
        const GROUPS_PER_ROUND: usize = 256;
        self.plan.begin_stage("finding overlaps", Some(draft.len()));
        let follow = |group: &Group| self.follow(draft.split, &group.boards());
        let (mut streams, mut bytes, mut done) = (Vec::new(), 0, 1);
        for picks in &draft.picks {
            let mut solutions = Vec::new();
            for groups in picks.chosen.chunks(GROUPS_PER_ROUND) {
                // The rows to come are taken to be like those so far.
                ensure_memory(bytes / done * draft.len().saturating_sub(done))?;
                for found in self.plan.in_parallel(groups, follow)? {
                    bytes += (size_of_val(&found.optima[..]) + 20 * found.positions.len()) as u64;
                    done += found.optima.len() as u64;
                    solutions.push(found);
                }
            }
            streams.push(solutions);
        }
        Ok(streams)
    }

    /// The held-out boards through which more than this many solutions pass, with their counts.
    pub fn held_out_boards(&self, solutions: u64) -> Result<Vec<(Class, u64)>> {
        let entries = self.held_out.entries().filter(|&(_, count)| count > solutions);
        self.plan.runtime.pool.install(|| Ok(entries.collect()))
    }

    /// The fewest held-out boards that have been in the way of this many solutions.
    pub fn worst_obstacles(&self, mut solutions: u64) -> Result<Vec<Class>> {
        let mut boards = self.held_out_boards(0)?;
        boards.sort_unstable_by_key(|&(class, count)| (Reverse(count), class));
        let take = |(class, count)| {
            let is_needed = solutions > 0;
            solutions = solutions.saturating_sub(count);
            is_needed.then_some(class)
        };
        Ok(boards.into_iter().map_while(take).collect())
    }
}
