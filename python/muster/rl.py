"""Adapters for frameworks that train language models by reinforcement learning."""

from collections.abc import Iterable
from typing import Any

from muster._reward import Reward

# verl passes keywords of its own too, such as `reward_router_address`.
_OPTIONS = ("reward", "extract", "keep_cut_off", "puzzle", "max_moves", "size", "tables", "threads", "quiet")


def compute_score(
    data_source: str, solution_str: str, ground_truth: str, extra_info: Any = None, **options: Any
) -> dict[str, float]:
    """The reward function for verl. `ground_truth` is the board, and verl's `reward_kwargs` go to `muster.Reward`.

    verl trains on `score`, and reports `acc`, which is 1 only for a correct answer, whatever the reward.

    >>> muster.rl.compute_score("muster", "The answer: DL UL UR DR UL", "1/20/212/3333/44444/555555", reward="ratio")
    {'score': 0.6, 'acc': 0.0}
    """
    return compute_scores([data_source], [solution_str], [ground_truth], **options)[0]


def compute_scores(
    data_sources: Iterable[str],
    solution_strs: Iterable[str],
    ground_truths: Iterable[str],
    extra_infos: Any = None,
    **options: Any,
) -> list[dict[str, float]]:
    """The same for many replies at once, with the keywords of verl's `BatchRewardManager`."""
    reward = Reward(**{name: options[name] for name in _OPTIONS if name in options})
    return [{"score": score, "acc": float(score == 1)} for score in reward(solution_strs, board=ground_truths)]


def register_reasoning_gym() -> None:
    """Adds the data sets `muster_admiral` and `muster_camelot` to reasoning-gym. A second call does nothing."""
    import muster._reasoning_gym  # noqa: F401
