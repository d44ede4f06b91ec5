"""Operations in memory: the command line's results, from any kind of column, into any kind of frame."""

import subprocess
import sys

import datasets
import duckdb
import muster
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

NEAR = "1/20/212/3333/44444/555555"
HARDEST = "5/55/544/3344/23345/521210"


def as_text(table):
    def cell(value):
        return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    return {name: [cell(value) for value in values] for name, values in table.to_pydict().items()}


@pytest.mark.parametrize(
    ("puzzle", "flags", "options"),
    [
        ("admiral", "--moves 8..20 --balanced --solution", {"moves": (8, 20), "balanced": True, "solution": True}),
        ("admiral", "--moves 8..11 --unsolvable 0.1", {"moves": range(8, 12), "unsolvable": 0.1}),
        ("camelot", "--knights 3 --size 4..9x5 --unique", {"knights": 3, "size": "4..9x5", "unique": True}),
        ("camelot", "--knights 1..4 --prompt-style tagged", {"knights": "1..4", "prompt_style": "tagged"}),
    ],
)
def test_generate_solve_and_steps_give_the_commands_rows(command_rows, puzzle, flags, options):
    corpus = muster.generate(puzzle, 5000, seed=3, **options)
    assert as_text(corpus) == command_rows(f"generate {puzzle} -n 5000 --seed 3 {flags}")
    boards = [*corpus["board"], "?"]
    solved = muster.solve(boards, solution=True, best_moves=True, canonical=True, max_moves=9)
    assert as_text(solved) == command_rows("solve --solution --best-moves --canonical --max-moves 9", boards)
    assert as_text(muster.steps(boards[-300:])) == command_rows("steps", boards[-300:])


def test_there_is_no_move_limit_by_default():
    assert muster.solve([HARDEST])["moves"] == [75]
    assert muster.solve([HARDEST], max_moves=20)["status"] == ["too_difficult"]
    assert muster.distance([HARDEST, NEAR], max_moves=20).tolist() == [-1, 3]


@pytest.mark.parametrize(
    "make_column",
    [
        tuple,
        iter,
        lambda boards: np.array(boards, dtype=object),
        pd.Series,
        lambda boards: pd.Series(boards, dtype=object),
        lambda boards: pd.Series(boards, dtype="string"),
        lambda boards: pd.Series(boards, dtype="category"),
        pl.Series,
        lambda boards: pl.Series(boards, dtype=pl.Categorical),
        pa.array,
        lambda boards: pa.array(boards, pa.large_string()),
        lambda boards: pa.array(boards, pa.string_view()),
        lambda boards: pa.array(["A1", *boards, "A1"]).slice(1, len(boards)),
        lambda boards: pa.chunked_array([boards[:5], [], boards[5:4096], boards[4096:4100], boards[4100:]]),
        lambda boards: datasets.Dataset.from_dict({"board": boards})["board"],
    ],
)
def test_every_kind_of_column_is_read(make_column):
    boards = muster.generate("camelot", 9000, seed=1, knights=(0, 9))["board"]
    boards[7], boards[8], boards[5000] = None, "é", ""
    result = muster.solve(make_column(boards)).to_pydict()
    assert result == muster.solve(boards).to_pydict()
    assert [row for row, status in enumerate(result["status"]) if status == "invalid"] == [7, 8, 5000]


def test_numpy_strings_one_string_and_no_boards_are_columns_too():
    for boards in [np.array(["A1B1C3"]), np.array([b"A1B1C3"]), "A1B1C3"]:
        assert muster.solve(boards)["moves"] == [2]
    assert pa.table(muster.solve([])).schema.types == [pa.large_string(), pa.int64(), pa.large_string()]
    assert muster.distance([]).shape == (0,)


def test_pandas_works_without_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import muster, pandas
assert muster.solve(pandas.Series(["A1B1C3", None])).to_pandas()["moves"].tolist() == [2, pandas.NA]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_real_libraries_take_a_table():
    table = muster.verify([NEAR, NEAR, "?"], ["DL UL UR", None, "UR"], analyze=True)
    columns = table.to_pydict()
    assert (columns["optimum"], columns["reward"]) == ([3, 3, None], [1.0, 0.0, None])
    assert pa.table(table).to_pydict() == columns
    assert pl.DataFrame(table).to_dict(as_series=False) == columns
    assert duckdb.sql('select sum(reward), count(optimum) from "table"').fetchall() == [(1.0, 2)]
    frame = table.to_pandas()
    assert (list(frame.columns), frame["optimum"].dtype) == (table.column_names, "Int64")
    assert frame["verdict"].tolist() == ["correct", "unreadable", "invalid"]


def test_exporting_a_table_copies_nothing():
    table = muster.solve(["A1B1C3"] * 100)
    first, second = (pa.table(table)["moves"].chunk(0).buffers()[1] for _ in range(2))
    assert first.address == second.address


def test_a_long_table_is_shown_in_short():
    lines = repr(muster.generate("admiral", 1234, seed=1, prompt=True)).splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("muster.Table: 1,234 rows", "...", 13)
    assert max(map(len, lines)) < 100


def test_encode_and_decode_undo_each_other():
    admiral = muster.generate("admiral", 500, seed=1, unsolvable=0.1)["board"]
    assert muster.encode(admiral).shape == (500, 21)
    assert muster.decode(muster.encode(admiral)) == admiral

    starts = muster.generate("camelot", 100, seed=1, size="3..9x3..12", knights=(1, 5))["board"]
    camelot = [position for position in muster.steps(starts)["position"] if position]
    planes = muster.encode(camelot)
    assert planes.shape[1:] == (4, 9, 12)
    assert planes[:, 2].any(axis=(1, 2)).tolist() == ["+" in position for position in camelot]
    assert (
        muster.solve(muster.decode(planes), canonical=True)["canonical"]
        == (muster.solve(camelot, canonical=True)["canonical"])
    )
    assert muster.distance(planes.astype(np.float32)[::2]).tolist() == muster.solve(camelot)["moves"][::2]


def test_a_drawing_prints_and_draws_itself():
    drawing = muster.show(NEAR, solution=True)
    assert "DL UL UR" in str(drawing)
    assert drawing._repr_svg_().startswith("<svg")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: muster.distance(["A1"] * 9000 + ["A1Z9", "?"]), ValueError, "index 9000 is invalid: Z9 is off"),
        (lambda: muster.encode(["A1", NEAR, "B2"]), ValueError, "index 1 is invalid"),
        (lambda: muster.decode(np.zeros((1, 21))), ValueError, "index 0 is invalid"),
        (lambda: muster.decode(np.ones((1, 4, 8, 8))), ValueError, "one king"),
        (lambda: muster.decode(np.zeros(21)), ValueError, "expected the shape"),
        (lambda: muster.decode(muster.encode([NEAR]) + 0.5), ValueError, "whole numbers"),
        (lambda: muster.decode(muster.encode([NEAR]).astype(int) + 65536), ValueError, "whole numbers"),
        (lambda: muster.solve(["A1", 5]), TypeError, "index 1, found int"),
        (lambda: muster.solve(pd.DataFrame({"board": ["A1"]})), TypeError, "one column"),
        (lambda: muster.solve(pa.table({"board": ["A1"]})), TypeError, "one column"),
        (lambda: muster.solve(muster.solve(["A1"])), TypeError, "one column"),
        (lambda: muster.solve(None), TypeError, "not iterable"),
        (lambda: muster.solve(["A1"], solutions=True), TypeError, "'solutions'"),
        (lambda: muster.solve(["A1"], solution="yes"), TypeError, "solution='yes'"),
        (lambda: muster.solve(["A1"], puzzle="chess"), ValueError, "'camelot', 'admiral', 'mixed'"),
        (lambda: muster.solve(["A1"], max_moves=-1), ValueError, "max_moves=-1"),
        (lambda: muster.solve(["A1"], threads=0), ValueError, "threads=0"),
        (lambda: muster.verify(["A1", "A1"], [""]), ValueError, "2 boards, but 1"),
        (lambda: muster.verify([NEAR], [3]), TypeError, "found int"),
        (lambda: muster.generate("admiral", -1), ValueError, "negative"),
        (lambda: muster.generate("admiral", 1, moves=(9, 3)), ValueError, "low to high"),
        (lambda: muster.generate("camelot", 9, balanced=True), ValueError, '`moves="5..12"`'),
        (lambda: muster.show("Z9"), ValueError, "off the 8x8 board"),
    ],
)
def test_bad_input_raises_the_usual_exception(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_narrower_arrow_schema_never_changes_a_value():
    table = muster.generate("camelot", 50, seed=1, size="30x26", knights=60)
    assert max(table["moves"]) > 127

    def asking_for(**types):
        fields = [field.with_type(types.get(field.name, field.type)) for field in pa.schema(table)]
        return pa.RecordBatchReader.from_stream(table, pa.schema(fields)).read_all()

    assert asking_for(moves=pa.int8()).to_pydict() == table.to_pydict()
    assert asking_for(board=pa.string())["board"].type == pa.string()
