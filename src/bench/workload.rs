//! The benchmark's boards, which come from a fixed seed, and the reference's view of them.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use clap::ValueEnum;

use crate::admiral::{self, Admiral, AdmiralSampler, Tier};
use crate::camelot::{self, Camelot, CamelotSampler, Size};
use crate::corpus::{Boards, Judge, Plan};
use crate::puzzle::outcome::NO_LIMIT;
use crate::puzzle::sampler::{Between, Random, Sampler, Want};
use crate::puzzle::{Puzzle, TextList};

const SEED: u64 = 1998;
/// The plain Admiral solver takes too long beyond this depth.
const REFERENCE_REACH: u32 = 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// 8x8, 4 knights
    CamelotFew,
    /// 8x8, 0 to 63 knights
    CamelotMixed,
    /// 30x26, 10 knights
    CamelotLarge,
    /// Random walks of 1 to 40 moves, with a limit of 20
    AdmiralNear,
    /// Uniform over solvable boards, with no limit, on each tier in the cache
    AdmiralAny,
}

enum Solver {
    Camelot(Camelot, Between),
    Admiral(Admiral),
}

/// A workload with its size and its solver.
pub struct Instance {
    pub workload: Workload,
    pub tier: Option<Tier>,
    pub rows: u64,
    solver: Solver,
}

impl Instance {
    pub fn new(
        workload: Workload,
        tier: Option<Tier>,
        rows: Option<u64>,
        context: &crate::Context,
    ) -> Self {
        let camelot = |size, least, most| {
            Solver::Camelot(Camelot::new(&context.runtime, size), Between { least, most })
        };
        let solver = match workload {
            Workload::CamelotFew => camelot(Size::STANDARD, 4, 4),
            Workload::CamelotMixed => camelot(Size::STANDARD, 0, 63),
            Workload::CamelotLarge => camelot(Size { rows: 30, columns: 26 }, 10, 10),
            Workload::AdmiralNear | Workload::AdmiralAny => Solver::Admiral(Admiral::new(
                &context.runtime,
                &context.shared.admiral_tables,
                tier,
            )),
        };
        let usual_rows = match (workload, tier) {
            (Workload::CamelotLarge, _) => 500_000,
            (_, Some(Tier::Small)) => 10_000,
            (_, Some(Tier::Large)) => 100_000,
            (_, Some(Tier::Complete)) => 3_000_000,
            (_, None) => 5_000_000,
        };
        Self { workload, tier, rows: rows.unwrap_or(usual_rows), solver }
    }

    pub fn name(&self) -> String {
        let name = self
            .workload
            .to_possible_value()
            .map(|value| value.get_name().to_string())
            .unwrap_or_default();
        self.tier.map_or(name.clone(), |tier| format!("{name} ({tier})"))
    }

    pub fn puzzle(&self) -> &dyn Puzzle {
        match &self.solver {
            Solver::Camelot(camelot, _) => camelot,
            Solver::Admiral(admiral) => admiral,
        }
    }

    pub fn limit(&self) -> u32 {
        if self.tier.is_some() {
            NO_LIMIT
        } else {
            self.puzzle().limit_for(b"", crate::MoveLimit::Contest)
        }
    }

    /// What `muster solve` needs to be told beyond the file's name.
    pub fn flags(&self) -> Vec<String> {
        self.tier
            .iter()
            .flat_map(|tier| ["--max-moves=none".into(), format!("--tables={tier}")])
            .collect()
    }

    /// The judge that asks the same question.
    pub fn judge(&self) -> Option<Judge> {
        match self.workload {
            Workload::CamelotFew | Workload::CamelotMixed => Some(Judge::Poj1178),
            Workload::CamelotLarge => Some(Judge::Usaco),
            Workload::AdmiralNear => Some(Judge::Hdu6171),
            Workload::AdmiralAny => None,
        }
    }

    pub fn boards(&self, rows: Range<u64>) -> Result<TextList> {
        let mut boards = TextList::default();
        self.fill(rows, &mut boards).map(|()| boards)
    }

    /// Fails unless the plain solver finds `moves` too. It cannot reach deep Admiral boards, of
    /// which it confirms only that they are beyond its reach.
    pub fn check(&self, board: &[u8], moves: Option<u32>) -> Result<()> {
        let reach = if self.tier.is_some() { REFERENCE_REACH } else { self.limit() };
        let expected = match self.solver {
            Solver::Camelot(..) => {
                camelot::reference::solve(&camelot::Board::parse(board, Size::STANDARD)?)
            }
            Solver::Admiral(_) => admiral::reference::solve(admiral::Board::parse(board)?, reach)
                .map(|moves| moves.len() as u32),
        };
        ensure!(
            moves.filter(|&moves| moves <= reach) == expected,
            "{} got {moves:?}, and the reference {expected:?}",
            String::from_utf8_lossy(board)
        );
        Ok(())
    }
}

impl Boards for Instance {
    fn fill(&self, rows: Range<u64>, boards: &mut TextList) -> Result<()> {
        let mut draw = |sampler: &dyn Sampler| {
            Plan {
                sampler,
                seed: SEED,
                rows: self.rows,
                moves: Between::ANY,
                balanced: false,
                unsolvable: 0,
                leading: Vec::new(),
            }
            .fill(rows.clone(), boards)
        };
        match &self.solver {
            Solver::Camelot(camelot, knights) => draw(
                &CamelotSampler::new(camelot, Some(*knights), false)
                    .map_err(|reason| anyhow!(reason))?,
            ),
            Solver::Admiral(admiral) if self.tier.is_some() => {
                draw(&AdmiralSampler::new(admiral, Between::ANY, false)?)
            }
            Solver::Admiral(_) => {
                for row in rows {
                    let random = &mut Random::new(SEED, Want::Moves(Between::ANY), row);
                    let steps = 1 + random.below(40);
                    boards.push_with(|out| {
                        out.extend_from_slice(&admiral::Board::scrambled(random, steps).written())
                    });
                }
                Ok(())
            }
        }
    }
}
