//! Each puzzle's sampler.

use std::sync::Arc;

use super::{PuzzleChoice, PuzzleName, TableCaches};
use crate::admiral::{Admiral, AdmiralSampler, Tier};
use crate::camelot::{Camelot, CamelotSampler, Size, Sizes};
use crate::puzzle::Puzzle;
use crate::puzzle::sampler::{CountRange, Request, Sampler};
use crate::runtime::{Error, Result, Runtime};

impl PuzzleName {
    /// The optima that are drawn unless the user asks for others.
    pub(crate) fn default_moves(self) -> CountRange {
        match self {
            Self::Camelot | Self::Custom(_) => CountRange::ANY,
            Self::Admiral => CountRange { least: 1, most: 20 },
        }
    }
}

/// The boards that a corpus is drawn from.
pub(crate) struct Population<'a> {
    pub puzzle: PuzzleName,
    pub request: Request,
    pub knights: Option<CountRange>,
    pub sizes: Option<&'a Sizes>,
    pub tables: Option<Tier>,
}

impl TableCaches {
    /// The puzzle and its sampler, which share their tables.
    pub fn sampler(
        &self,
        Population { puzzle, request, knights, sizes, tables }: Population<'_>,
        runtime: &Runtime,
    ) -> Result<(Arc<dyn Puzzle>, Box<dyn Sampler>)> {
        self.check_choice(PuzzleChoice::Only(puzzle))?;
        match puzzle {
            PuzzleName::Camelot => {
                let sizes = sizes.cloned().unwrap_or(Size::STANDARD.into());
                let knights = knights.filter(|&knights| knights != CountRange::ANY);
                // Drawn boards carry their size, unless it is the standard one.
                let camelot = Arc::new(Camelot::new(runtime, Size::STANDARD));
                let sampler =
                    CamelotSampler::new(runtime, Arc::clone(&camelot), request, &sizes, knights)?;
                Ok((camelot, Box::new(sampler)))
            }
            _ if knights.is_some() || sizes.is_some() => {
                Err(Error::options("knights and sizes are for camelot only")
                    .with_cure("leave out {knights} and {size}"))
            }
            PuzzleName::Admiral => {
                let admiral = Arc::new(Admiral::new(runtime, &self.admiral_tables, tables));
                let sampler = AdmiralSampler::new(runtime, Arc::clone(&admiral), request)?;
                Ok((admiral, Box::new(sampler)))
            }
            PuzzleName::Custom(name) if request.near_misses => Err(Error::options(format!(
                "{name} has no rule for a board that is nearly solvable"
            ))
            .with_cure("pass {unsolvable_kind=random}")),
            PuzzleName::Custom(_) => {
                let custom = self.custom.as_ref().expect("the choice was checked");
                let (puzzle, sampler) = custom.for_run(runtime);
                Ok((puzzle, sampler))
            }
        }
    }
}
