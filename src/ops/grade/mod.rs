//! `verify`: a verdict and a reward for what each row claims about its board.

mod analysis;
mod extract;
mod plan;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod reply;
#[cfg(feature = "files")]
pub(crate) mod report;
#[cfg(test)]
mod tests;
mod verdict;
mod verifier;

use std::sync::Arc;

use plan::Plan;
pub(crate) use plan::{FirstRows, SampledColumn};
use reply::ReplyColumn;
pub use verdict::RewardKind;
use verifier::Verifier;

use super::{Claims, Operation, Table, Task, TextColumn, in_memory};
use crate::context::Context;
use crate::puzzles::{BoardOptions, BulkPuzzle, MoveLimit};
use crate::runtime::Result;
use crate::runtime::options::{choice_types, options};

options! {
    /// How [`verify`] judges.
    #[derive(Clone, Debug)]
    pub struct VerifyOptions {
        /// Judge `solution`, `moves` and `status`, whatever other columns there are
        #[flag(brief = "Check solution, moves and status, not replies")]
        pub labels: bool,
        /// Take every cell as a model's reply, even an empty one, and always add `answer`
        ///
        /// A reply is text, or the JSON of chat messages or of an API's response.
        #[flag()]
        pub extract: bool,
        /// Accept only bare moves, and look for no answer in other text
        #[flag(conflicts_with = "extract")]
        pub no_extract: bool,
        /// Judge replies that were cut off like any other
        #[flag()]
        pub keep_cut_off: bool,
        /// Give a row to each sample of a reply, and number them in `sample` [default: if the first rows have several]
        #[flag()]
        pub samples: bool,
        /// What a wrong answer earns: binary gives nothing, ratio optimum/length for a longer one, and progress also credits getting closer
        #[flag(value_name = "KIND", default_value = "binary",
            brief = "binary (the default), ratio or progress")]
        pub reward: RewardKind,
        /// Add `length`, `remaining` and `first_mistake`
        #[flag(brief = "Add each answer's length and first mistake")]
        pub analyze: bool,
        /// The claim `too_difficult` is true of boards that need more
        #[flag(value_name = "N|none", value_parser = MoveLimit::parse, default_value = "none")]
        pub max_moves: MoveLimit,
        /// The puzzle, the default size and the tables.
        #[command(flatten)]
        pub boards: BoardOptions,
        /// What the input's first rows show, and what the run wants counted.
        #[arg(skip)]
        #[option(unlisted)]
        pub(crate) plan: Plan,
    }
}

/// How many replies in memory are looked at, to tell how they are stored.
const SAMPLED_REPLIES: usize = 200;

choice_types!(RewardKind);

/// Replays each solution on its board. The table has `board`, `optimum`, `verdict`, `reward` and
/// `detail`, and any other columns that the options ask for. A null solution is `unreadable`.
///
/// A solution may be a model's whole reply, and the answer in it is then added as `answer`. A reply
/// that holds several samples gives a row for each, numbered in `sample`.
///
/// ```
/// use muster::{Context, Value, VerifyOptions};
///
/// let boards = ["1/20/212/3333/44444/555555"; 2];
/// let replies = ["So it is <answer>DL UL UR</answer>", "Answer: DL, UL, UR, DR, UL."];
/// let table = muster::verify(&Context::new(), &boards, &replies, &VerifyOptions::default())?;
/// assert_eq!(table.get(0, "verdict"), Some(Value::Text("correct")));
/// assert_eq!(table.get(1, "answer"), Some(Value::Text("DL UL UR DR UL")));
/// assert_eq!(table.get(1, "reward"), Some(Value::Float(0.0)));
/// # Ok::<(), muster::Error>(())
/// ```
pub fn verify(
    context: &Context,
    boards: &dyn TextColumn,
    solutions: &dyn TextColumn,
    options: &VerifyOptions,
) -> Result<Table> {
    let puzzle = in_memory::puzzle_of(context, boards, &options.boards);
    let cells = in_memory::texts(solutions, 0..solutions.rows().min(SAMPLED_REPLIES));
    let mut options = options.clone();
    options.check(true)?;
    options.plan.reply = ReplyColumn::new(String::new(), None, options.samples);
    options.fit_to_replies(&cells, &*puzzle);
    in_memory::run(context, &options, boards, Claims { solution: Some(solutions), ..Claims::NONE })
}

impl Task for VerifyOptions {
    fn stage(&self) -> &'static str {
        "verifying"
    }

    fn boards(&self) -> &BoardOptions {
        &self.boards
    }

    fn max_moves(&self) -> MoveLimit {
        self.max_moves
    }

    fn operation(&self, puzzle: Arc<dyn BulkPuzzle>) -> Box<dyn Operation> {
        Box::new(Verifier { puzzle, options: self.clone() })
    }
}
