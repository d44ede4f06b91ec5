//! Many games played side by side, one move at a time, for reinforcement learning.

mod starts;
#[cfg(test)]
mod tests;

use std::fmt;

use itertools::{Itertools, izip};
use strum::{Display, EnumString, VariantArray};

use super::encode::{invalid_at, zeros};
use super::{CorpusPlan, GenerateOptions, Generator, TextColumn, in_memory, in_parallel};
use crate::context::Context;
use crate::platform::text::{decode, words};
use crate::puzzles::{Encoding, MoveLimit, Query, TextList};
use crate::runtime::options::choice_types;
use crate::runtime::{Error, Result};
use starts::Starts;

/// The most games that one thread observes at a time.
const GROUP: usize = 256;

/// How an [`Environment`] starts, rewards and ends its games.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EnvironmentOptions {
    /// Games start from the boards of this corpus, in order, less those that are already solved.
    /// It has no end, so `rows` is ignored, and its boards cannot be unique.
    pub starts: GenerateOptions,
    /// The number of games.
    pub games: usize,
    /// Distances and best actions are known up to this limit; by default, at any depth. With 20 or
    /// less, Admiral needs neither tables nor a search.
    pub max_moves: MoveLimit,
    /// What a step earns.
    pub reward: StepReward,
    /// A game is truncated after this many steps.
    pub max_steps: Option<u32>,
}

impl EnvironmentOptions {
    /// One game at a time from `starts`, with the sparse reward and no limits.
    pub fn new(starts: GenerateOptions) -> Self {
        let (max_moves, reward) = (MoveLimit::None, StepReward::Sparse);
        Self { starts, games: 1, max_moves, reward, max_steps: None }
    }
}

choice_types!(StepReward);

/// What a step of an [`Environment`] earns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum StepReward {
    /// 1 for reaching the goal, and otherwise 0.
    #[default]
    Sparse,
    /// How much nearer the goal has come, and -1 for an illegal action. Any distance past the move
    /// limit counts as one more than the limit.
    Shaped,
}

/// The positions of all games, each array in the order of the games.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observation {
    /// Each position, as [`encode`](crate::encode) lays it out.
    pub cells: Vec<i16>,
    /// The fewest moves to the goal; -1 past the move limit, or if there is no way.
    pub distances: Vec<i32>,
    /// For each game and action, whether it is legal.
    pub action_mask: Vec<bool>,
    /// For each game and action, whether it starts an optimal solution within the move limit.
    pub best_actions: Vec<bool>,
}

/// What one step has done in each game.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Transition {
    /// The positions after the step.
    pub observation: Observation,
    /// What the step earned.
    pub rewards: Vec<f64>,
    /// Whether the game has reached its goal.
    pub terminated: Vec<bool>,
    /// Whether the game has run out of steps instead.
    pub truncated: Vec<bool>,
}

/// How far an [`Environment`] has got. Another with the same options can go on from here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnvironmentState {
    /// The seed of the starts.
    pub seed: u64,
    /// How many boards have been drawn with that seed.
    pub next_row: u64,
    /// Each game's position and the steps that it has taken; empty before the first reset.
    pub games: Vec<(String, u32)>,
}

#[derive(Clone, Copy)]
struct Game {
    /// As in [`Observation::distances`].
    distance: i32,
    steps: u32,
}

/// Games of one puzzle that all take a step at once. An illegal action changes nothing, but counts
/// as a step. The step after a game's end ignores its action, and starts a new game in its place.
///
/// Admiral's actions are `UL`, `UR`, `DL` and `DR`. Camelot's are the king's 8 steps, then 8 jumps
/// for a knight on each square (A1, B1, ... A2), then the 8 jumps of a knight with the king; each
/// eight are in the order of the squares that they reach. [`action_names`](crate::action_names)
/// lists them.
///
/// A call that fails changes nothing. Changing to another context takes as long as [`Self::new`].
///
/// ```
/// use muster::{Context, Environment, EnvironmentOptions, GenerateOptions, PuzzleName};
///
/// let context = Context::new();
/// let mut starts = GenerateOptions::new(PuzzleName::Admiral, 0);
/// starts.moves = Some(1..=1);
/// let mut environment = Environment::new(&context, &EnvironmentOptions::new(starts))?;
/// let observation = environment.reset(&context, Some(7))?;
/// let best = observation.best_actions.iter().position(|&is_best| is_best).unwrap();
/// let transition = environment.step(&context, &[best])?;
/// assert_eq!((transition.rewards[0], transition.terminated[0]), (1.0, true));
/// # Ok::<(), muster::Error>(())
/// ```
pub struct Environment {
    options: EnvironmentOptions,
    encoding: Box<dyn Encoding>,
    starts: Starts,
    /// The seed of the starts, and the row of its corpus that starts the next game.
    seed: u64,
    next_row: u64,
    /// Both are empty before the first reset.
    boards: TextList,
    games: Vec<Game>,
}

impl Environment {
    /// Checks the options and prepares to draw. No game starts until [`Self::reset`].
    pub fn new(context: &Context, options: &EnvironmentOptions) -> Result<Self> {
        Self::assemble(options, Starts::new(context, &options.starts)?)
    }

    /// Like [`Self::new`], but games start from the unsolved ones of `boards`, drawn uniformly and
    /// with replacement. Of `options.starts`, only the puzzle, `seed`, `size` and `tables` may be
    /// set. Camelot's planes are as large as `size` needs, or else as the largest board.
    pub fn with_boards(
        context: &Context,
        options: &EnvironmentOptions,
        boards: &dyn TextColumn,
    ) -> Result<Self> {
        let boards = in_memory::texts(boards, 0..boards.rows());
        Self::assemble(options, Starts::among(context, &options.starts, &boards)?)
    }

    fn assemble(options: &EnvironmentOptions, starts: Starts) -> Result<Self> {
        if options.games == 0 {
            return Err(Error::options("an environment needs at least one game"));
        }
        let (options, puzzle, seed) = (options.clone(), options.starts.puzzle, starts.plan.seed);
        let encoding = match (&starts.listed, &options.starts.size) {
            (Some(list), None) => puzzle.encoding_for(&list.to_slices(), &Default::default())?,
            (_, sizes) => puzzle.encoding_for_sizes(sizes.as_ref())?,
        };
        let (boards, games) = Default::default();
        Ok(Self { options, encoding, starts, seed, next_row: 0, boards, games })
    }

    /// The shape of one game's cells, as [`encode`](crate::encode) lays them out.
    pub fn shape(&self) -> Vec<usize> {
        self.encoding.shape()
    }

    /// Every cell is from 0 to this.
    pub fn max_cell(&self) -> i16 {
        self.encoding.max_cell()
    }

    /// Actions are numbered from 0 up to this.
    pub fn action_count(&self) -> usize {
        self.encoding.action_count()
    }

    /// The position of each game, in the notation of boards.
    pub fn boards(&self) -> impl Iterator<Item = String> {
        self.boards.iter().map(|board| decode(board).into_owned())
    }

    /// The boards that [`Self::with_boards`] kept to start from.
    pub fn given_boards(&self) -> Option<impl Iterator<Item = String>> {
        Some(self.starts.listed.as_ref()?.iter().map(|board| decode(board).into_owned()))
    }

    /// For each game and action, whether it is legal now.
    pub fn action_mask(&self) -> Result<Vec<bool>> {
        self.check_started()?;
        let mut mask = zeros(self.games.len(), self.action_count())?;
        for (board, mask) in self.boards.iter().zip(mask.chunks_mut(self.action_count())) {
            self.encoding.mark_legal(board, mask);
        }
        Ok(mask)
    }

    /// Starts all games anew. With a seed, they start from the first rows of that seed's corpus.
    pub fn reset(&mut self, context: &Context, seed: Option<u64>) -> Result<Observation> {
        self.reset_some(context, &vec![true; self.options.games], seed, None)
    }

    /// Starts all games anew, from these boards.
    pub fn reset_to(&mut self, context: &Context, boards: &dyn TextColumn) -> Result<Observation> {
        self.reset_some(context, &vec![true; self.options.games], None, Some(boards))
    }

    /// Starts anew the games that `mask` marks, from one of `boards` each if those are given. The
    /// other games go on. With a seed, the starts from now on are those of that seed.
    pub fn reset_some(
        &mut self,
        context: &Context,
        mask: &[bool],
        seed: Option<u64>,
        boards: Option<&dyn TextColumn>,
    ) -> Result<Observation> {
        self.starts.use_context(context)?;
        check_count(self.options.games, mask.len(), "entries in the mask")?;
        let count = mask.iter().filter(|&&is_reset| is_reset).count();
        if count < mask.len() {
            self.check_started()?;
        }
        let row = if seed.is_some() { 0 } else { self.next_row };
        let seed = seed.unwrap_or(self.seed);
        let (starts, next_row) = match boards {
            Some(boards) => (in_memory::texts(boards, 0..boards.rows()).into_iter().collect(), row),
            None => self.starts.draw(seed, row, count)?,
        };
        check_count(count, starts.len(), "boards")?;

        let (mut starts, mut boards) = (starts.iter(), TextList::default());
        for (game, &is_reset) in mask.iter().enumerate() {
            let start = if is_reset { starts.next() } else { None };
            boards.push(start.unwrap_or_else(|| self.boards.get(game)));
        }
        let observation = self.observe(&boards)?;
        let mut games = Vec::with_capacity(mask.len());
        for (index, &distance) in observation.distances.iter().enumerate() {
            if mask[index] && distance == 0 {
                return Err(invalid_at(index, "it is already solved".into()));
            }
            games.push(if mask[index] { Game { distance, steps: 0 } } else { self.games[index] });
        }
        (self.games, self.boards, self.seed, self.next_row) = (games, boards, seed, next_row);
        Ok(observation)
    }

    /// All that has changed since the environment was made.
    pub fn state(&self) -> EnvironmentState {
        let games = self.boards().zip(self.games.iter().map(|game| game.steps)).collect();
        EnvironmentState { seed: self.seed, next_row: self.next_row, games }
    }

    /// Goes on from the [`Self::state`] of an environment that was made alike.
    pub fn restore(&mut self, context: &Context, state: &EnvironmentState) -> Result<()> {
        self.starts.use_context(context)?;
        if !state.games.is_empty() {
            check_count(self.options.games, state.games.len(), "games")?;
        }
        if state.next_row > Generator::MAX_ROWS {
            return Err(Error::input("the state has drawn more boards than a corpus holds"));
        }
        let boards: TextList = state.games.iter().map(|(board, _)| board).collect();
        let games = self.observe(&boards)?.distances.into_iter().zip(&state.games);
        self.games = games.map(|(distance, &(_, steps))| Game { distance, steps }).collect();
        (self.boards, self.seed, self.next_row) = (boards, state.seed, state.next_row);
        Ok(())
    }

    /// Plays one action in each game.
    pub fn step(&mut self, context: &Context, actions: &[usize]) -> Result<Transition> {
        self.starts.use_context(context)?;
        self.check_started()?;
        check_count(self.options.games, actions.len(), "actions")?;
        let last = self.action_count() - 1;
        if let Some(game) = actions.iter().position(|&action| action > last) {
            let cause = format!("the action at index {game} is not one from 0 to {last}");
            return Err(Error::input(cause));
        }
        let ended = self.games.iter().filter(|&&game| self.has_ended(game)).count();
        let (starts, next_row) = self.starts.draw(self.seed, self.next_row, ended)?;

        let mut starts = starts.iter();
        let mut boards = TextList::with_capacity(actions.len(), self.boards.as_parts().0.len());
        let mut were_legal = Vec::with_capacity(actions.len());
        for (&game, board, &action) in izip!(&self.games, self.boards.iter(), actions) {
            were_legal.push(boards.push_with(|next| {
                if self.has_ended(game) {
                    next.extend_from_slice(starts.next().expect("there is one for each"));
                    return true;
                }
                self.encoding.play(board, action, next)
            }));
        }
        let observation = self.observe(&boards)?;

        let (mut rewards, mut terminated, mut truncated) = (Vec::new(), Vec::new(), Vec::new());
        for (index, &distance) in observation.distances.iter().enumerate() {
            let before = self.games[index];
            let steps = if self.has_ended(before) { 0 } else { before.steps.saturating_add(1) };
            let game = Game { distance, steps };
            rewards.push(self.reward(before, distance, were_legal[index], boards.get(index)));
            terminated.push(distance == 0);
            truncated.push(self.has_ended(game) && distance != 0);
            self.games[index] = game;
        }
        (self.boards, self.next_row) = (boards, next_row);
        Ok(Transition { observation, rewards, terminated, truncated })
    }

    fn reward(&self, before: Game, distance: i32, was_legal: bool, board: &[u8]) -> f64 {
        let capped = |distance: i32| match distance {
            0.. => f64::from(distance),
            _ => f64::from(self.starts.plan.puzzle.limit_for(board, self.options.max_moves)) + 1.0,
        };
        match self.options.reward {
            _ if self.has_ended(before) => 0.0,
            StepReward::Sparse => f64::from(distance == 0),
            StepReward::Shaped if !was_legal => -1.0,
            StepReward::Shaped => capped(before.distance) - capped(distance),
        }
    }

    fn has_ended(&self, game: Game) -> bool {
        game.distance == 0 || self.options.max_steps.is_some_and(|most| game.steps >= most.max(1))
    }

    /// It fails at an invalid board.
    fn observe(&self, boards: &TextList) -> Result<Observation> {
        let CorpusPlan { runtime, puzzle, .. } = &self.starts.plan;
        let (games, actions) = (boards.len(), self.action_count());
        let width: usize = self.shape().iter().product();
        let (mut cells, mut distances) = (zeros(games, width)?, zeros(games, 1)?);
        let (mut legal, mut best) = (zeros(games, actions)?, zeros(games, actions)?);
        // Where boards are likely to need a search, even a few are worth sharing out.
        let has_deep_game = self.games.iter().zip(self.boards.iter()).any(|(game, board)| {
            i64::from(game.distance) > puzzle.limit_for(board, MoveLimit::Contest).into()
        });
        let share = games.div_ceil(4 * runtime.pool.threads());
        let group = if has_deep_game { share.clamp(4, GROUP) } else { GROUP };
        let positions = cells.chunks_mut(group * width).zip(distances.chunks_mut(group));
        let masks = legal.chunks_mut(group * actions).zip(best.chunks_mut(group * actions));
        let groups = izip!((0..).step_by(group), positions, masks);
        in_parallel(runtime, groups, |(first, (cells, distances), (legal, best))| {
            let boards = (first..).take(distances.len()).map(|game| boards.get(game)).collect_vec();
            for (index, board) in boards.iter().enumerate() {
                let encoded = self.encoding.encode(board, &mut cells[index * width..][..width]);
                encoded.map_err(|why| invalid_at(first + index, why))?;
                self.encoding.mark_legal(board, &mut legal[index * actions..][..actions]);
            }
            let query = Query { best_moves: true, ..Query::moves(self.options.max_moves) };
            let answers = puzzle.solve(&boards, query)?;
            for (index, best_moves) in answers.best_moves.iter().enumerate() {
                let moves = answers.outcomes[index].and_then(|outcome| outcome.moves());
                distances[index] = moves.map_or(-1, |moves| moves as i32);
                for action in words(best_moves, b"").filter_map(|word| self.encoding.action(word)) {
                    best[index * actions + action] = true;
                }
            }
            Ok(())
        })?;
        Ok(Observation { cells, distances, action_mask: legal, best_actions: best })
    }

    fn check_started(&self) -> Result<()> {
        if self.games.is_empty() {
            return Err(Error::options("no game has started").with_cure("call `reset` first"));
        }
        Ok(())
    }
}

fn check_count(expected: usize, found: usize, things: &str) -> Result<()> {
    if found != expected {
        return Err(Error::input(format!("expected {expected} {things}, found {found}")));
    }
    Ok(())
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("options", &self.options).finish_non_exhaustive()
    }
}
