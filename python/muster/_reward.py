"""A reward function for trainers."""

from collections.abc import Iterator, Sized
from typing import Any, Unpack

from muster import _native, _options
from muster._options import Column


class Reward:
    """Scores a model's replies, with the signature that TRL's `GRPOTrainer` calls.

    A reply is a string, a list of chat messages or an API's response, and the boards may be of both puzzles. An
    invalid board raises `ValueError`, and nothing that a model writes does. `column` names the keyword that has the
    boards, and a keyword `size` may have their sizes. The other options are those of `verify`.

    >>> reward = muster.Reward()
    >>> reward(completions=["<answer>UR</answer>", "I give up."], board=["1/01/222/3333/44444/555555"] * 2)
    [1.0, 0.0]
    """

    def __init__(
        self,
        reward: _options.RewardKind = "binary",
        *,
        column: str = "board",
        extract: bool = True,
        keep_cut_off: bool = False,
        **options: Unpack[_options.Limited],
    ) -> None:
        self.__name__ = f"muster_{reward}"
        self._column = column
        self._options = {"puzzle": "mixed", "reward": reward, "extract": extract, **options}
        if keep_cut_off:
            self._options["keep_cut_off"] = True
        # A wrong option fails here, and not in the middle of training.
        _native.rewards([], [], self._options)

    def __call__(self, /, completions: Column, **columns: Any) -> list[float]:
        if self._column not in columns:
            raise TypeError(
                f"the boards must come as the keyword `{self._column}`, but there are only {sorted(columns)};"
                " name another with `Reward(column=...)`"
            )
        boards = columns[self._column]
        # As in a file, the option `size` settles the size of every board that has none.
        sizes = [(name, [*map(str, columns[name])]) for name in columns if _native.is_size_field(name)]
        if sizes and not self._options.get("size"):
            boards = _native.with_sizes(boards, sizes)
        if isinstance(completions, Iterator):
            completions = list(completions)
        rewards = _native.rewards(boards, completions, self._options)
        if isinstance(completions, Sized) and not isinstance(completions, str) and len(rewards) != len(completions):
            raise ValueError("a completion has several samples; pass each on its own, or use `muster.verify`")
        return rewards

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self._options.items())
        return f"muster.Reward({options}, column={self._column!r})"
