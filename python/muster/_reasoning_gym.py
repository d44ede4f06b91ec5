"""Both puzzles as data sets of reasoning-gym. Importing this module registers them."""

from dataclasses import dataclass
from typing import Any

from reasoning_gym.dataset import ProceduralDataset
from reasoning_gym.factory import register_dataset

import muster
from muster._options import Puzzle, Range, RewardKind


@dataclass
class Config:
    """`size` is the number of items, as in every data set of reasoning-gym."""

    seed: int | None = None
    size: int = 500
    moves: Range | None = None
    knights: Range | None = None
    board_size: str | None = None
    reward: RewardKind = "ratio"


@dataclass
class CamelotConfig(Config):
    # A board that is already solved would have no answer to give.
    moves: Range | None = (1, 1000)
    knights: Range | None = (1, 4)


class Dataset(ProceduralDataset):  # type: ignore[misc]
    puzzle: Puzzle

    def __init__(self, config: Config) -> None:
        super().__init__(config=config, seed=config.seed, size=config.size)
        self._reward = muster.Reward(config.reward)
        draws: dict[str, Any] = {"moves": config.moves, "knights": config.knights, "size": config.board_size}
        self._rows = muster.generate(
            self.puzzle, self.size, seed=self.seed, solution=True, prompt=True, **draws
        ).to_pydict()

    def __getitem__(self, index: int) -> dict[str, Any]:
        row = {name: values[index] for name, values in self._rows.items()}
        source = {"source_dataset": f"muster_{self.puzzle}", "source_index": index}
        metadata = source | {"board": row["board"], "moves": row["moves"]}
        return {"question": row["prompt"], "answer": row["solution"], "metadata": metadata}

    def score_answer(self, answer: str | None, entry: dict[str, Any]) -> float:
        return self._reward([answer], board=[entry["metadata"]["board"]])[0]


class Admiral(Dataset):
    puzzle = "admiral"


class Camelot(Dataset):
    puzzle = "camelot"


register_dataset("muster_admiral", Admiral, Config)
register_dataset("muster_camelot", Camelot, CamelotConfig)
