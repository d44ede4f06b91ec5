//! The corpus that a new one extends, with all that it extends in turn.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::{CorpusPlan, is_training};
use crate::ops::positions::{Class, PositionMap};
use crate::puzzles::interface::TextList;
use crate::runtime::{Event, Message, Result};

/// The splits of the earlier corpora and the new one have one order. A split's *rank* is its place
/// in that order, and the rank 0 is kept for `train`.
#[derive(Default)]
pub(crate) struct EarlierCorpus {
    /// The name and the boards of each of its splits, in order.
    pub splits: Vec<(String, Vec<TextList>)>,
    /// The rank of each of its boards.
    pub(super) boards: PositionMap,
    /// Whether it has boards that the sampler never draws, as some edge cases are.
    pub(super) has_undrawn_boards: bool,
}

impl EarlierCorpus {
    pub fn new(plan: &CorpusPlan, splits: Vec<(String, Vec<TextList>)>) -> Result<Self> {
        let mut corpus = Self { splits, ..Self::default() };
        let rows = corpus.ranked_boards().map(|(_, boards)| boards.len()).sum();
        corpus.boards.reserve(&plan.runtime, rows)?;
        let has_undrawn = AtomicBool::new(false);
        let add = |(rank, boards): (u64, &TextList)| {
            plan.runtime.check_cancelled()?;
            boards.to_slices().par_chunks(plan.chunk_rows() as usize).for_each(|boards| {
                let classes = Class::of_boards(&*plan.puzzle, boards.iter().copied());
                corpus.boards.insert_all(&classes, |_| rank);
                has_undrawn
                    .fetch_or(boards.iter().any(|board| !plan.sampler.may_draw(board)), Relaxed);
            });
            Ok(())
        };
        let lists: Vec<_> = corpus.ranked_boards().collect();
        plan.runtime.pool.install(|| lists.into_par_iter().try_for_each(add))?;
        Ok(Self { has_undrawn_boards: has_undrawn.into_inner(), ..corpus })
    }

    fn ranked_boards(&self) -> impl Iterator<Item = (u64, &TextList)> {
        self.splits.iter().flat_map(|(name, lists)| {
            let rank = self.rank_of(name, 0);
            lists.iter().map(move |boards| (rank, boards))
        })
    }

    /// The rank of the split of this name. New names come last, in the order of their `place`.
    pub(super) fn rank_of(&self, name: &str, place: usize) -> u64 {
        if is_training(name) {
            return 0;
        }
        let known = self.splits.iter().position(|(known, _)| known.eq_ignore_ascii_case(name));
        1 + known.unwrap_or(self.splits.len() + place) as u64
    }

    /// Whether it has boards in a split after the one of this rank.
    pub(super) fn has_boards_after(&self, rank: u64) -> bool {
        self.ranked_boards().any(|(own, boards)| own > rank && boards.len() > 0)
    }

    /// The positions on its solutions that a later split of the new corpus could draw. There is a
    /// note too if it overlaps in itself.
    pub(super) fn follow(&self, plan: &CorpusPlan) -> Result<(PositionMap, Option<Message>)> {
        let (mut on_solutions, mut met) = (PositionMap::default(), PositionMap::default());
        let ranks: Vec<_> = (0..plan.split_count()).map(|split| plan.rank_of(split)).collect();
        if !self.boards.is_empty() {
            plan.begin_stage("following the earlier corpus", Some(self.boards.len() as u64));
        }
        for (rank, boards) in self.ranked_boards() {
            let has_later = self.has_boards_after(rank);
            if has_later || ranks.iter().any(|&new| new > rank) {
                // A class's hash decides its split, so most positions need not be kept.
                let is_barred =
                    |canonical: &[u8]| ranks.get(plan.split_of(canonical)) > Some(&rank);
                let divide = |positions: Vec<(Class, bool)>| {
                    let classes: Vec<_> = positions.iter().map(|&(class, _)| class).collect();
                    let own_ranks = self.boards.get_all(if has_later { &classes } else { &[] });
                    let later = classes.iter().zip(own_ranks).filter(|&(_, own)| own > Some(rank));
                    let barred = positions.iter().filter(|&&(_, is_barred)| is_barred);
                    let barred = Vec::from_iter(barred.map(|&(class, _)| class));
                    (barred, Vec::from_iter(later.map(|(&class, _)| class)))
                };
                let describe = |canonical: &[u8]| (Class::new(canonical), is_barred(canonical));
                let (barred, later): (Vec<_>, Vec<_>) =
                    plan.walker().walk_all(boards, describe, divide)?.into_iter().unzip();
                on_solutions.extend(&plan.runtime, &barred, 0)?;
                met.extend(&plan.runtime, &later, 0)?;
            }
            plan.runtime.emit(Event::Advance { work: boards.len() as u64, rows: 0 });
        }
        let note = (!met.is_empty()).then(|| {
            Message::new(format!(
                "the earlier corpus overlaps in itself, which new rows cannot undo: solutions of its earlier splits pass through {} of its boards",
                met.len()
            ))
        });
        Ok((on_solutions, note))
    }
}
