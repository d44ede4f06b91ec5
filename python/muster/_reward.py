"""A reward function for trainers."""

from typing import Any, Unpack

from muster import _native, _options
from muster._options import Column


class Reward:
    """Scores a model's replies, with the signature that TRL's `GRPOTrainer` calls.

    A reply is a string or a list of chat messages, and the boards may be of both puzzles. An invalid board raises
    `ValueError`. `column` names the keyword that has the boards; the other options are those of `verify`, but
    `extract` is on by default.

    >>> reward = muster.Reward(reward="binary")
    >>> reward(completions=["<answer>UR</answer>", "I give up."], board=["1/01/222/3333/44444/555555"] * 2)
    [1.0, 0.0]
    """

    def __init__(
        self,
        reward: _options.RewardKind = "ratio",
        *,
        column: str = "board",
        extract: bool = True,
        **options: Unpack[_options.Limited],
    ) -> None:
        self.__name__ = f"muster_{reward}"
        self._column = column
        self._options = {"puzzle": "mixed", "reward": reward, "extract": extract, **options}
        # A wrong option fails here, and not in the middle of training.
        _native.rewards([], [], self._options)

    def __call__(self, /, completions: Column, **columns: Any) -> list[float]:
        if self._column not in columns:
            raise TypeError(
                f"the boards must come as the keyword `{self._column}`, but there are only {sorted(columns)};"
                " name another with `Reward(column=...)`"
            )
        return _native.rewards(columns[self._column], completions, self._options)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options.items())
        return f"muster.Reward({options}, column={self._column!r})"
