"""Parquet that pyarrow, Polars and DuckDB wrote, and their reading of ours."""

import datetime
import decimal
import json
import random

import duckdb
import muster
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 20_000


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def typed():
    boards = muster.generate("camelot", ROWS, seed=1, knights=(0, 5))["board"]
    boards[3], boards[4] = None, "Z9"
    columns = {
        "id": pa.array(range(ROWS), pa.int32()),
        "board": boards,
        "day": [datetime.date(2020, 1, 1 + row % 28) for row in range(ROWS)],
        "time": pa.array(range(ROWS), pa.timestamp("us", "Europe/Paris")),
        "price": [decimal.Decimal(row) / 100 if row % 7 else None for row in range(ROWS)],
        "tags": [[row / 2, None][: row % 3] for row in range(ROWS)],
        "doc": [{"name": f"n{row}", "ok": row % 2 == 0} for row in range(ROWS)],
        "blob": [bytes([row % 256, 0]) for row in range(ROWS)],
        "kind": pa.array(["a", "b"] * (ROWS // 2)).dictionary_encode(),
    }
    return pa.table(columns)


def by_pyarrow(codec):
    return lambda table: pq.write_table(table, "in.parquet", compression=codec, row_group_size=3000)


@pytest.mark.parametrize(
    "write",
    [
        *map(by_pyarrow, ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]),
        lambda table: pl.from_arrow(table).write_parquet("in.parquet"),
        lambda table: duckdb.from_arrow(table).write_parquet("in.parquet"),
    ],
)
def test_typed_and_nested_columns_come_through_intact(typed, write):
    write(typed)
    assert muster.solve_file("in.parquet", "out.parquet", solution=True)["status"]["invalid"] == 2
    before, after = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    assert after.select(before.column_names).to_pydict() == before.to_pydict()
    assert after.schema.types[: before.num_columns] == before.schema.types
    expected = muster.solve(typed["board"], solution=True)
    assert after["moves"].type == pa.int64()
    for name in ["moves", "status", "solution"]:
        assert after[name].to_pylist() == expected[name]
        assert pl.read_parquet("out.parquet")[name].to_list() == expected[name]
        assert [row[0] for row in duckdb.sql(f"select {name} from 'out.parquet'").fetchall()] == expected[name]


def test_parts_are_the_whole_on_any_number_of_threads(typed, tmp_path):
    by_pyarrow("snappy")(typed)
    muster.solve_file("in.parquet", "whole.parquet")
    for threads in (1, 5):
        muster.solve_file("in.parquet", f"{threads}/", parts=3, threads=threads)
    parts = [[part.read_bytes() for part in sorted(tmp_path.glob(f"{threads}/*.parquet"))] for threads in (1, 5)]
    assert parts[0] == parts[1] and len(parts[0]) == 3
    assert pq.read_table("5").to_pydict() == pq.read_table("whole.parquet").to_pydict()


def test_parquet_becomes_text_and_text_parquet(typed, tmp_path):
    by_pyarrow("snappy")(typed.drop_columns(["blob"]))
    muster.solve_file("in.parquet", "out.jsonl")
    row = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[2])
    assert (row["id"], row["day"], row["tags"], row["doc"]) == (
        2,
        "2020-01-03",
        [1.0, None],
        {"name": "n2", "ok": True},
    )

    (tmp_path / "in.csv").write_text('id,board,note\n007,A1B1C3,""\n008,?,\n')
    muster.verify_file("in.csv", "out.parquet", moves_column="id")
    columns = pq.read_table("out.parquet").to_pydict()
    assert (columns["id"], columns["note"]) == (["007", "008"], ["", None])
    assert (columns["optimum"], columns["reward"]) == ([2, None], [0.0, None])


def test_a_reply_is_found_in_nested_messages():
    messages = [{"role": "user", "content": "DL"}, {"role": "assistant", "content": "Answer: UR"}]
    pq.write_table(pa.table({"doc": [{"board": "1/01/222/3333/44444/555555"}], "completion": [messages]}), "in.parquet")
    assert muster.verify_file("in.parquet", "out.parquet", column="doc.board", extract=True)["mean_reward"] == 1


def test_an_empty_input_gets_the_columns_of_the_others(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.csv").write_text("")
    (tmp_path / "in" / "b.csv").write_text("id,board\n1,A1B1C3\n")
    for form, scan in [("parquet", pl.read_parquet), ("csv", pl.read_csv)]:
        muster.solve_file("in", f"{form}/", format=form)
        assert scan(f"{form}/a.{form}").columns == ["id", "board", "moves", "status"]
        assert duckdb.sql(f"select count(*) from '{form}/*.{form}'").fetchall() == [(1,)]


def test_a_damaged_file_is_an_error_or_changes_nothing(typed, tmp_path):
    pq.write_table(typed.slice(0, 500), "in.parquet", write_page_checksum=True)
    sound, generator, errors = (tmp_path / "in.parquet").read_bytes(), random.Random(1), 0
    muster.solve_file("in.parquet", "sound.parquet")
    for place in [len(sound) - 3, *generator.sample(range(4, len(sound) * 3 // 4), 60)]:
        (tmp_path / "bad.parquet").write_bytes(sound[:place] + bytes([sound[place] ^ 0x55]) + sound[place + 1 :])
        try:
            muster.solve_file("bad.parquet", "out.parquet")
        except ValueError as error:
            assert "bad.parquet" in str(error)
            errors += 1
        else:
            assert pq.read_table("out.parquet") == pq.read_table("sound.parquet")
    assert errors > 40
