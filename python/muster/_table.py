"""The result of an operation in memory."""

from typing import TYPE_CHECKING, Any

from muster._native import Columns

if TYPE_CHECKING:
    import pandas

ROWS_SHOWN = 10
CELL_WIDTH = 40


class Table:
    """Columns named as on the command line. `pyarrow.table(t)`, `polars.DataFrame(t)` and DuckDB need no copy.

    >>> table = muster.solve(["A1B1C3", "2x2:A1A2B2"])
    >>> table
    muster.Table: 2 rows
    board       moves  status
    A1B1C3          2  solved
    2x2:A1A2B2   null  unsolvable
    >>> table["moves"]
    [2, None]
    """

    __slots__ = ("_columns",)

    def __init__(self, columns: Columns) -> None:
        self._columns = columns

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
        return [name for name, _ in self._columns.schema()]

    def __len__(self) -> int:
        return self._columns.rows

    def __getitem__(self, name: str) -> list[Any]:
        """One column, as a list."""
        if name not in self.column_names:
            raise KeyError(f"there is no column {name!r} among {self.column_names}")
        return self._columns.to_list(self.column_names.index(name), len(self))

    def to_pydict(self) -> dict[str, list[Any]]:
        """Each column as a list, with `None` for a missing number."""
        return {name: self[name] for name in self.column_names}

    def to_pandas(self) -> "pandas.DataFrame":
        """A copy as a DataFrame. Counts are `Int64`, so that a missing one does not turn the others into floats."""
        import pandas

        types = {"int64": "Int64", "float64": "float64", "string": str}
        schema = self._columns.schema()
        return pandas.DataFrame({name: pandas.Series(self[name], dtype=types[kind]) for name, kind in schema})

    def __arrow_c_schema__(self) -> object:
        return self._columns.arrow_schema()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._columns.arrow_stream(requested_schema)

    def __repr__(self) -> str:
        columns = []
        for index, (name, kind) in enumerate(self._columns.schema()):
            cells = [name, *map(_cell, self._columns.to_list(index, ROWS_SHOWN))]
            justify = str.ljust if kind == "string" else str.rjust
            columns.append([justify(cell, max(map(len, cells))) for cell in cells])
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        title = f"muster.Table: {len(self):,} row{'s' * (len(self) != 1)}"
        return "\n".join([title, *lines, *["..."] * (len(self) > ROWS_SHOWN)])


def _cell(value: str | float | None) -> str:
    if value is None:
        return "null"
    text = repr(value)[1:-1] if isinstance(value, str) else str(round(value, 4))
    return text if len(text) <= CELL_WIDTH else text[: CELL_WIDTH - 3] + "..."
