"""Both puzzles as data sets of reasoning-gym. Importing this module registers them."""

from dataclasses import dataclass
from typing import Any

from reasoning_gym.dataset import ProceduralDataset
from reasoning_gym.factory import register_dataset

import muster
from muster._options import Puzzle, Range, RewardKind

# Items are made this many at a time when they are asked for, since `size` may be far more than a run will use.
_BLOCK = 1024


@dataclass
class Config:
    """`size` is the number of items, as in every data set of reasoning-gym."""

    seed: int | None = None
    size: int = 500
    moves: Range | None = None
    knights: Range | None = None
    board_size: str | None = None
    reward: RewardKind = "binary"


@dataclass
class CamelotConfig(Config):
    # A board that is already solved would ask for no move.
    moves: Range | None = (1, 1000)
    knights: Range | None = (1, 4)


class Dataset(ProceduralDataset):  # type: ignore[misc]
    puzzle: Puzzle

    def __init__(self, config: Config) -> None:
        super().__init__(config=config, seed=config.seed, size=config.size)
        self._reward = muster.Reward(config.reward)
        self._blocks: dict[tuple[int, int], dict[str, list[Any]]] = {}

    def _block(self, number: int, length: int) -> dict[str, list[Any]]:
        if (number, length) not in self._blocks:
            config = self.config
            draws: dict[str, Any] = {"moves": config.moves, "knights": config.knights, "size": config.board_size}
            # reasoning-gym's own seeds have 32 bits, so no two data sets share a block.
            seed = (self.seed + (number << 32)) % 2**64
            rows = muster.generate(self.puzzle, length, seed=seed, solution=True, prompt=True, **draws)
            self._blocks[number, length] = rows.to_pydict()
        return self._blocks[number, length]

    def __getitem__(self, index: int) -> dict[str, Any]:
        # `ReseedingDataset` reads past `size`, as every data set of reasoning-gym allows.
        block, place = divmod(index if index >= 0 else range(self.size)[index], _BLOCK)
        length = min(self.size, _BLOCK) if index < self.size else _BLOCK
        row = {name: values[place] for name, values in self._block(block, length).items()}
        source = {"source_dataset": f"muster_{self.puzzle}", "source_index": index}
        metadata = source | {"board": row["board"], "moves": row["moves"]}
        return {"question": row["prompt"], "answer": row["solution"] or "no moves", "metadata": metadata}

    def score_answer(self, answer: str | None, entry: dict[str, Any]) -> float:
        return self._reward([answer], board=[entry["metadata"]["board"]])[0]


class Admiral(Dataset):
    puzzle = "admiral"


class Camelot(Dataset):
    puzzle = "camelot"


register_dataset("muster_admiral", Admiral, Config)
register_dataset("muster_camelot", Camelot, CamelotConfig)
