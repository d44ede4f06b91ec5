"""Boards and distances as NumPy arrays. NumPy is imported on first use, so that the command starts quickly."""

from typing import TYPE_CHECKING, Unpack

from muster import _native, _options
from muster._options import Column

if TYPE_CHECKING:
    import numpy
    from numpy.typing import ArrayLike, NDArray


def distance(boards: Column, **options: Unpack[_options.Limited]) -> "NDArray[numpy.int64]":
    """The fewest moves for each board; -1 if it is unsolvable, or past `max_moves`.

    It also takes what `encode` returns. `ValueError` names the first invalid board.

    >>> muster.distance(["D4A3A8H1H8", "2x2:A1A2B2"])
    array([10, -1])
    """
    is_encoded = hasattr(boards, "__array__") and getattr(boards, "ndim", 1) > 1 and not hasattr(boards, "columns")
    return _native.distance(decode(boards) if is_encoded else boards, options)  # type: ignore[arg-type]


def encode(boards: Column, **options: Unpack[_options.Boards]) -> "NDArray[numpy.int16]":
    """Boards of one puzzle as an array. `ValueError` names the first invalid board.

    Admiral's shape is (n, 21): the ships, row by row. Camelot's is (n, 4, rows, columns), with A1 first and as large
    as the largest board. Its planes hold 1 for the king, the number of knights, 1 for the king if he has mounted,
    and 1 for each square of the board.

    >>> muster.encode(["1/20/212/3333/44444/555555"])[0, :6]
    array([1, 2, 0, 2, 1, 2], dtype=int16)
    >>> muster.encode(["D4A3A8H1H8", "3x3:A1B2"]).shape
    (2, 4, 8, 8)
    """
    return _native.encode(boards, options)


def decode(array: "ArrayLike") -> list[str]:
    """Undoes `encode`. Camelot's knights come in the order of their squares, after the one that carries the king.

    >>> muster.decode(muster.encode(["D4H8A3", "D2+D2C3"]))
    ['D4A3H8', 'D2+D2C3']
    """
    import numpy

    values = numpy.asarray(array)
    with numpy.errstate(invalid="ignore"):
        cells = values.astype(numpy.int16, order="C")
    if not numpy.array_equal(cells, values):
        raise ValueError("expected an array of small whole numbers, as `encode` returns")
    return _native.decode(cells)
