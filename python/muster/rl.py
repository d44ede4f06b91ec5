"""Adapters for frameworks that train language models by reinforcement learning."""

from typing import Any

from muster._reward import Reward


def compute_score(
    data_source: str, solution_str: str, ground_truth: str, extra_info: Any = None, **options: Any
) -> float:
    """The reward function for verl. `ground_truth` is the board, and verl's `reward_kwargs` go to `muster.Reward`.

    >>> muster.rl.compute_score("muster", "The answer: DL UL UR", "1/20/212/3333/44444/555555")
    1.0
    """
    known = {name: options[name] for name in ("reward", "extract", "max_moves", "size", "tables") if name in options}
    return Reward(**known)([solution_str], board=[ground_truth])[0]


def register_reasoning_gym() -> None:
    """Adds the data sets `muster_admiral` and `muster_camelot` to reasoning-gym. A second call does nothing."""
    import muster._reasoning_gym  # noqa: F401
