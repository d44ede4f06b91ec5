"""Operations on columns in memory.

Each also takes `threads`, `progress=True` for a progress line, and `quiet=True` to drop notes.
"""

from typing import Unpack

from muster import _native, _options
from muster._options import Column, Puzzle
from muster._table import Table


def solve(boards: Column, **options: Unpack[_options.Solve]) -> Table:
    """The fewest moves for each board: `board`, `moves`, `status`, and the columns that are asked for.

    `boards` is a list of strings, or a NumPy, pandas, Polars or Arrow column. An invalid board is a row with that
    status. `solution`, `best_moves`, `canonical`, `prompt`, `prompt_style` and `prompt_template` (a file) add columns;
    `puzzle`, `size`, `max_moves` and `tables` are as for `muster solve`, but there is no move limit by default.

    >>> muster.solve(["A1B1C3", "A1Z9"], solution=True)
    muster.Table: 2 rows
    board   moves  status   solution
    A1B1C3      2  solved   K:A1-B1 N:C3-B1
    A1Z9     null  invalid
    """
    return Table(_native.solve(boards, options))


def verify(boards: Column, answers: Column, **options: Unpack[_options.Verify]) -> Table:
    """Replays each answer on its board: `board`, `optimum`, `verdict`, `reward` and `detail`.

    An answer may be a model's whole reply: text, chat messages, an API's response, or a list of samples, which give a
    row each. What is found in it is then added as `answer`. `extract=True` always adds that, and `extract=False`
    accepts only bare moves. `reward` chooses the formula, and `analyze=True` adds `length`, `remaining` and
    `first_mistake`.

    >>> table = muster.verify(["1/20/212/3333/44444/555555"], ["So: <answer>DL UL UR</answer>"])
    >>> table["verdict"], table["reward"]
    (['correct'], [1.0])
    """
    return Table(_native.verify(boards, answers, options))


def steps(boards: Column, **options: Unpack[_options.Limited]) -> Table:
    """A row for each position along each board's solution, the goal included.

    >>> muster.steps(["1/01/222/3333/44444/555555"])
    muster.Table: 2 rows
    board                       step  position                    moves_left  move  best_moves
    1/01/222/3333/44444/555555     0  1/01/222/3333/44444/555555           1  UR    UR
    1/01/222/3333/44444/555555     1  0/11/222/3333/44444/555555           0
    """
    return Table(_native.steps(boards, options))


def generate(puzzle: Puzzle, rows: int, **options: Unpack[_options.Generate]) -> Table:
    """Random boards with their true optima: the rows that `muster generate` writes with the same flags.

    `moves` and `knights` take a number, `(least, most)` with both included, a `range`, or `"any"`. With
    `split={"train": 0.9, "test": 0.1}` the last column names each row's split.

    >>> muster.generate("admiral", 4, seed=1, moves=(8, 11), balanced=True)["moves"]
    [8, 9, 10, 11]
    """
    return Table(_native.generate(puzzle, rows, options))
