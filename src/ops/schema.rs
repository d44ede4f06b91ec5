//! Every column that an operation can add: its name, its type and its meaning.

/// The type of a column's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// Counts, which may be null.
    Integer,
    /// Fractions, which may be null.
    Float,
    /// Text, which may be empty but is never null.
    Text,
}

/// A column that Muster writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Field {
    /// Its name. In a file, an input's column of that name becomes `input_NAME`.
    pub name: &'static str,
    /// The type of its values.
    pub data_type: DataType,
    /// What it holds, in a line of Markdown.
    pub description: &'static str,
}

impl Field {
    /// Whether a value may be many times as long as its board.
    pub(crate) fn may_be_long(&self) -> bool {
        self.data_type == DataType::Text && ![STATUS, VERDICT, DETAIL, CANONICAL].contains(self)
    }
}

const fn integer(name: &'static str, description: &'static str) -> Field {
    Field { name, data_type: DataType::Integer, description }
}

const fn float(name: &'static str, description: &'static str) -> Field {
    Field { name, data_type: DataType::Float, description }
}

const fn text(name: &'static str, description: &'static str) -> Field {
    Field { name, data_type: DataType::Text, description }
}

pub(crate) const ID: Field = integer("id", "The row's number in the whole corpus");
pub(crate) const BOARD: Field = text("board", "The board, in Muster's notation");
pub(crate) const SPLIT: Field = text("split", "The name of the split that the board belongs to");

pub(crate) const MOVES: Field =
    integer("moves", "The fewest moves that solve it; empty if none do");
pub(crate) const STATUS: Field =
    text("status", "`solved`, `too_difficult`, `unsolvable` or `invalid`");
pub(crate) const SOLUTION: Field =
    text("solution", "One optimal solution; there may be others, and `verify` accepts them all");
pub(crate) const BEST_MOVES: Field =
    text("best_moves", "Every first move of an optimal solution, with spaces between them");
pub(crate) const CANONICAL: Field =
    text("canonical", "One spelling for all boards that are equal up to symmetry");
pub(crate) const PROMPT: Field =
    text("prompt", "The rules, the board and the notation to answer in");

pub(crate) const SAMPLE: Field = integer("sample", "The number of the sample in its reply, from 0");
pub(crate) const OPTIMUM: Field = integer("optimum", "The fewest moves that solve the board");
pub(crate) const VERDICT: Field = text("verdict", "How the row's claims were judged");
pub(crate) const REWARD: Field = float("reward", "From 0 to 1; empty if the board is invalid");
pub(crate) const DETAIL: Field = text("detail", "Why the verdict is not `correct`");
pub(crate) const ANSWER: Field = text("answer", "The answer that was found in the reply");
pub(crate) const LENGTH: Field =
    integer("length", "The number of legal moves before any illegal one");
pub(crate) const REMAINING: Field =
    integer("remaining", "The optimum from where the legal moves end");
pub(crate) const FIRST_MISTAKE: Field = integer(
    "first_mistake",
    "The number, from 1, of the first move that is illegal or not optimal",
);

pub(crate) const STEP: Field = integer("step", "The number of moves played so far");
pub(crate) const POSITION: Field = text("position", "The board after those moves");
pub(crate) const MOVES_LEFT: Field =
    integer("moves_left", "The fewest moves that solve the position");
pub(crate) const MOVE: Field = text("move", "The solution's next move; empty at the goal");

/// The column of this name that Muster writes, if there is one.
pub(crate) fn find(name: &str) -> Option<Field> {
    let of_rows = [ID, BOARD, SPLIT, MOVES, STATUS, SOLUTION, BEST_MOVES, CANONICAL, PROMPT];
    let of_replies = [SAMPLE, OPTIMUM, VERDICT, REWARD, DETAIL, ANSWER];
    let of_moves = [LENGTH, REMAINING, FIRST_MISTAKE, STEP, POSITION, MOVES_LEFT, MOVE];
    of_rows.into_iter().chain(of_replies).chain(of_moves).find(|field| field.name == name)
}
