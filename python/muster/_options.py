"""The keywords of each function, for type checkers. `None` is the same as leaving one out."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> Any: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Column: TypeAlias = Iterable[Any] | ArrowArray | ArrowStream
Path: TypeAlias = str | PathLike[str]
Range: TypeAlias = int | tuple[int, int] | range | str
Puzzle: TypeAlias = Literal["camelot", "admiral"]
Tier: TypeAlias = Literal["small", "large", "complete"]
RewardKind: TypeAlias = Literal["ratio", "binary", "progress"]


class Running(TypedDict, total=False):
    threads: int | None
    progress: bool
    quiet: bool


class Boards(Running, total=False):
    puzzle: Puzzle | Literal["mixed"] | None
    size: str | None
    tables: Tier | None


class Limited(Boards, total=False):
    max_moves: int | Literal["none"] | None


class Labels(TypedDict, total=False):
    solution: bool
    best_moves: bool
    canonical: bool
    prompt: bool
    prompt_style: Literal["plain", "tagged"] | None
    prompt_template: Path | None


class Solve(Limited, Labels, total=False):
    pass


class Verify(Limited, total=False):
    extract: bool
    no_extract: bool
    keep_cut_off: bool
    samples: bool
    reward: RewardKind
    analyze: bool


class Show(Boards, total=False):
    solution: bool


class Draws(Running, total=False):
    moves: Range | None
    balanced: bool
    knights: Range | None
    size: str | None
    unsolvable: float | None
    unsolvable_kind: Literal["random", "near"]
    tables: Tier | None


class Generate(Draws, Labels, total=False):
    seed: int | None
    unique: bool
    edge_cases: bool
    no_edge_cases: bool
    no_labels: bool
    split: dict[str, float] | str | None
    overlap: bool
    no_overlap: bool


class Games(Draws, total=False):
    reward: Literal["sparse", "shaped"]
    max_moves: int | Literal["none"]


class Writing(TypedDict, total=False):
    format: str | None
    compress: Literal["gzip", "zstd"] | None
    parts: int | None
    overwrite: bool
    shard: str | None


class Files(Writing, total=False):
    column: str | int | None
    size_column: str | int | None
    delimiter: str | None
    quoting: Literal["detect", "csv", "backslash", "none"]
    no_header: bool
    skip_lines: int | None
    line_buffered: bool
    source_column: str | None
    escape_formulas: bool
    no_escape_formulas: bool
    rejects: Path | None
    summary: Path | None
    strict: bool
    resume: bool


class SolveFile(Solve, Files, total=False):
    pass


class VerifyFile(Verify, Files, total=False):
    solution_column: str | int | None
    moves_column: str | int | None
    labels: bool
    report: Path | list[Path] | None
    group_by: str | int | None


class StepsFile(Limited, Files, total=False):
    overlap: bool


class GenerateFile(Generate, Writing, total=False):
    extends: Path | None
    license: str | None
