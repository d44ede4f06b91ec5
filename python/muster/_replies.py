"""Turns replies as clients and trainers hold them into the JSON that the library reads."""

import json
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any


def as_json(reply: Any) -> str | None:
    """`None` unless it is a dictionary, a list, or the object of a client such as `openai` or `vllm`."""
    return None if _plain(reply) is None else json.dumps(reply, default=_plain, skipkeys=True)


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, Mapping):
        return dict(value)
    # pandas and Polars hold nested lists as arrays, and NumPy has numbers and booleans of its own.
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return None if isinstance(value, bytes) else list(value)
    if hasattr(value, "outputs") or hasattr(value, "finish_reason"):
        return {name: getattr(value, name, None) for name in ("outputs", "finished", "text", "finish_reason")}
    # Other values, such as images, are no part of an answer.
    return None
