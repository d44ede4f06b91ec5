//! Each puzzle's sampler, set up from the options of `generate`.

use std::sync::Arc;

use super::{PuzzleName, Shared};
use crate::admiral::{Admiral, AdmiralSampler};
use crate::camelot::{Camelot, CamelotSampler, Size};
use crate::ops::generate::GenerateOptions;
use crate::puzzle::Puzzle;
use crate::puzzle::sampler::{Between, Sampler};
use crate::runtime::{Error, Result, Runtime};

impl PuzzleName {
    /// The optima that are drawn unless the user asks for others.
    pub(crate) fn default_moves(self) -> Between {
        match self {
            Self::Camelot => Between::ANY,
            Self::Admiral => Between { least: 1, most: 20 },
        }
    }
}

impl Shared {
    /// The puzzle and its sampler, which share their tables.
    pub fn sampler(
        &self,
        options: &GenerateOptions,
        runtime: &Runtime,
    ) -> Result<(Arc<dyn Puzzle>, Box<dyn Sampler>)> {
        match options.puzzle {
            PuzzleName::Camelot => {
                let sizes = options.size.clone().unwrap_or(Size::STANDARD.into());
                let knights = options
                    .knights
                    .as_ref()
                    .map(Between::from)
                    .filter(|&knights| knights != Between::ANY);
                // Drawn boards carry their size, unless it is the standard one.
                let camelot = Arc::new(Camelot::new(runtime, Size::STANDARD));
                let sampler = CamelotSampler::new(
                    runtime,
                    Arc::clone(&camelot),
                    options.request(),
                    &sizes,
                    knights,
                )?;
                Ok((camelot, Box::new(sampler)))
            }
            PuzzleName::Admiral if options.knights.is_some() || options.size.is_some() => {
                Err(Error::options("knights and sizes are for camelot only")
                    .with_cure("leave out {knights} and {size}"))
            }
            PuzzleName::Admiral => {
                let admiral = Arc::new(Admiral::new(runtime, &self.admiral_tables, options.tables));
                let sampler =
                    AdmiralSampler::new(runtime, Arc::clone(&admiral), options.request())?;
                Ok((admiral, Box::new(sampler)))
            }
        }
    }
}
