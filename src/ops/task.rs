//! What memory and files both need to know of an operation's options.

use std::sync::Arc;

use super::Operation;
use crate::puzzles::BoardOptions;
use crate::puzzles::interface::{BulkPuzzle, MoveLimit};
use crate::runtime::options::Recorded;

/// The options of an operation. In memory and in files alike, they make an [`Operation`] once the
/// puzzle of an input is known.
pub(crate) trait Task: Recorded + Sync {
    /// What it is doing, such as `solving`.
    fn stage(&self) -> &'static str;

    fn boards(&self) -> &BoardOptions;

    fn max_moves(&self) -> MoveLimit;

    fn operation(&self, puzzle: Arc<dyn BulkPuzzle>) -> Box<dyn Operation + Send>;

    /// Its options as those of `verify`, if it judges claims.
    fn as_verify(&self) -> Option<&super::grade::VerifyOptions> {
        None
    }

    /// Its options as those of `steps`, which keeps the splits of a corpus apart.
    fn as_steps(&self) -> Option<&super::steps::StepsOptions> {
        None
    }
}
