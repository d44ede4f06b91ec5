"""Gymnasium environments for both puzzles. Importing this module registers them.

>>> import gymnasium
>>> env = gymnasium.make("muster.gym:Admiral-v0", moves=1)
>>> observation, info = env.reset(seed=1)
>>> observation, reward, terminated, truncated, info = env.step(info["best_actions"].argmax())
>>> reward, terminated, info["board"]
(1.0, True, '0/11/222/3333/44444/555555')

An observation is what `muster.encode` gives, and `muster.action_names` lists the actions. An illegal one changes
nothing. Games start from the unsolved ones of `boards`, such as one split of a corpus. Without it they start from
those that `muster.generate` draws with the seed of `reset`, and with the keywords `moves`, `balanced`, `knights`,
`size` and `unsolvable`. `reset(options={"board": ...})` chooses one start.

`reward="sparse"` is 1 at the goal. `reward="shaped"` is how much nearer the goal has come, and -1 for an illegal
action. `info` has `board`, `action_mask`, `best_actions` and `distance`. They are exact at any depth, unless
`max_moves` sets a limit. An environment can be deep-copied and pickled at any time.
"""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

import muster
from muster import _native, _options

Cells = NDArray[np.int16]
Flags = NDArray[np.bool_]
Info = dict[str, Any]


class PuzzleEnv(gymnasium.Env[Cells, np.int64]):
    """One game at a time."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        puzzle: _options.Puzzle,
        render_mode: str | None = None,
        *,
        boards: _options.Column | None = None,
        **options: Unpack[_options.Games],
    ) -> None:
        self._games = _native.Environment(puzzle, 1, dict(options), boards)
        self.observation_space, self.action_space = _spaces(self._games)
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Cells, Info]:
        _check_options(options, ["board"])
        super().reset(seed=seed)
        cells, info = self._games.reset(np.ones(1, np.bool_), _short_seed(seed), (options or {}).get("board"))
        return cells[0], self._single(info)

    def step(self, action: np.int64) -> tuple[Cells, float, bool, bool, Info]:
        cells, rewards, terminated, truncated, info = self._games.step(_actions([action]))
        return cells[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), self._single(info)

    def action_masks(self) -> Flags:
        """Whether each action is legal now. sb3-contrib's `MaskablePPO` asks for it by this name."""
        return self._games.action_mask().reshape(-1)

    def render(self) -> Any:
        return muster.show(self._games.boards()[0]).text if self.render_mode == "ansi" else None

    def _single(self, info: Info) -> Info:
        masks = {name: info[name][0] for name in ("action_mask", "best_actions")}
        return {"board": self._games.boards()[0], "distance": int(info["distance"][0]), **masks}


class PuzzleVectorEnv(VectorEnv[Any, Any, Any]):
    """Many games that step together in Rust. The step after a game's end ignores its action and starts a new game."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": ["ansi"]}  # noqa: RUF012

    def __init__(
        self,
        puzzle: _options.Puzzle,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        *,
        boards: _options.Column | None = None,
        **options: Unpack[_options.Games],
    ) -> None:
        self._games = _native.Environment(puzzle, num_envs, {"max_episode_steps": max_episode_steps, **options}, boards)
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.single_observation_space, self.single_action_space = _spaces(self._games)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Cells, Info]:
        """With the option `reset_mask`, only those games start anew. `board` has a board for each that does."""
        _check_options(options, ["board", "reset_mask"])
        # The options stay as they are, since wrappers read the mask after this call.
        options = options or {}
        mask = options.get("reset_mask", np.ones(self.num_envs, np.bool_))
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise TypeError("`reset_mask` must be a NumPy array of booleans")
        if mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(f"`reset_mask` must have the shape ({self.num_envs},), and mark at least one game")
        super().reset(seed=seed)
        cells, info = self._games.reset(mask, _short_seed(seed), options.get("board"))
        return cells, _with_masks(info, mask)

    def step(self, actions: ArrayLike) -> tuple[Cells, NDArray[np.float64], Flags, Flags, Info]:
        cells, rewards, terminated, truncated, info = self._games.step(_actions(actions))
        return cells, rewards, terminated, truncated, _with_masks(info, np.ones(self.num_envs, np.bool_))

    def action_masks(self) -> Flags:
        """For each game, whether each action is legal now."""
        return self._games.action_mask()

    def render(self) -> Any:
        return tuple(muster.show(board).text for board in self._games.boards()) if self.render_mode else None


def _short_seed(seed: int | None) -> int | None:
    """Gymnasium takes whole numbers of any size. Those past 64 bits are hashed, so that all their bits count."""
    if seed is None or seed < 2**64:
        return seed
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


def _with_masks(info: Info, games: Flags) -> Info:
    """Gymnasium's wrappers expect `_key` to say which games have `key`."""
    return info | {f"_{name}": games.copy() for name in info}


def _spaces(games: _native.Environment) -> tuple["Space[Any]", "Discrete[np.int64]"]:
    return Box(0, games.max_cell(), tuple(games.shape()), np.int16), Discrete(games.action_count())


def _check_options(options: dict[str, Any] | None, known: list[str]) -> None:
    if unknown := [name for name in options or {} if name not in known]:
        raise ValueError(f"the options of `reset` are {known}, found {unknown}")


def _actions(actions: ArrayLike) -> NDArray[np.int64]:
    return np.asarray(actions).astype(np.int64, casting="same_kind").reshape(-1)


for _puzzle, _max_steps in [("admiral", 100), ("camelot", 400)]:
    gymnasium.register(
        f"{_puzzle.title()}-v0",
        entry_point="muster.gym:PuzzleEnv",
        vector_entry_point="muster.gym:PuzzleVectorEnv",
        max_episode_steps=_max_steps,
        kwargs={"puzzle": _puzzle},
    )
