"""Whoever wrote a Parquet file reads the same thing back from its result, however that was made."""

import datetime
import decimal
import json
import os
import random
import resource
import struct
import subprocess
import sys
import uuid
from pathlib import Path

import datasets
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import SparkSession

BOARDS = ["D4A3A8H1H8", "A1B1C3", "E5A1"]
# The arguments of each way to a result, and where the result is.
ROUTES = [
    ("solve in/a.parquet -o out.parquet", "out.parquet"),
    ("solve in/a.parquet --solution -o out.parquet", "out.parquet"),
    ("solve in/a.parquet --parts 2 -o out/", "out"),
    ("solve in -o out/", "out/a.parquet"),
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def run(arguments, code=0, memory=None):
    """The command's output, or its messages if it is expected to fail."""
    limit = memory and (lambda: resource.setrlimit(resource.RLIMIT_DATA, (memory, memory)))
    done = subprocess.run(
        ["muster", *arguments.split(), "--threads", "2"], capture_output=True, text=True, preexec_fn=limit
    )
    assert done.returncode == code, done.stderr
    return " ".join(done.stderr.split()) if code else done.stdout


def write(name, options=None, **columns):
    rows = len(next(iter(columns.values())))
    pq.write_table(pa.table({"board": ["A1B1"] * rows} | columns), f"in/{name}.parquet", **options or {})


def as_json(arguments, column):
    return [json.loads(line)[column] for line in run(f"{arguments} --format jsonl").splitlines()]


def assert_not_joined(column):
    error = run("solve in -o out.parquet", 2)
    assert all(name in error for name in ("a.parquet", "b.parquet", f'"{column}')) and not Path("out.parquet").exists()


def by_every_reader(path, column):
    values = pq.read_table(path)[column].to_pylist()
    assert pl.read_parquet(path)[column].to_list() == values
    assert [row[0] for row in duckdb.sql(f"select \"{column}\" from '{path}'").fetchall()] == values
    return values


@pytest.mark.parametrize(("arguments", "result"), ROUTES)
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.RangeIndex(101, 104, name="id"),
        pd.RangeIndex(9, 0, -3),
        pd.RangeIndex(3, name="big"),
        pd.Index(["x", "y", "z"]),
        pd.MultiIndex.from_tuples([(1, "a"), (1, "b"), (2, "a")], names=["n", None]),
    ],
)
def test_pandas_reads_its_frame_back(index, arguments, result):
    columns = {
        "board": BOARDS,
        "big": pd.array([2**53 + 1, None, 3], "Int64"),
        "level": pd.Categorical(["high", None, "low"], ["low", "unused", "high"], ordered=True),
        "wait": pd.to_timedelta([1, 2, None], unit="s"),
        "seen": pd.date_range("2020-01-01", periods=3, tz="Europe/Paris", unit="s"),
    }
    pd.DataFrame(columns, index).to_parquet("in/a.parquet")
    run(arguments)
    pd.testing.assert_frame_equal(pd.read_parquet(result)[list(columns)], pd.read_parquet("in/a.parquet"))


def test_a_range_index_follows_its_rows():
    frame = pd.DataFrame({"board": BOARDS * 2, "moves": pd.array([2**53 + 1, None] * 3, "Int64")})
    frame[:3].to_parquet("in/a.parquet")
    frame[3:].to_parquet("in/b.parquet")
    run("solve in/b.parquet in/a.parquet -o joined.parquet")
    assert pd.read_parquet("joined.parquet")["input_moves"].sort_index().equals(frame["moves"])
    run("steps in/b.parquet -o steps.parquet")
    steps = pd.read_parquet("steps.parquet")
    assert len(steps) > 3 and steps["board"].to_list() == frame["board"][steps.index].to_list()
    for shard in (1, 2):
        run(f"solve in/b.parquet --shard {shard}/2 --parts 1 -o shards/")
    assert pd.read_parquet("shards").index.to_list() == [3, 4, 5]

    frame[3:].rename_axis("id").to_parquet("named.parquet")
    assert as_json("solve named.parquet", "id") == [3, 4, 5]


def test_integers_that_one_frame_lacks_stay_exact():
    pd.DataFrame({"board": ["A1"], "big": [2**53 + 1]}).to_parquet("in/a.parquet")
    pd.DataFrame({"board": ["A1"]}).to_parquet("in/b.parquet")
    run("solve in -o out.parquet")
    assert pd.read_parquet("out.parquet")["big"].to_list() == [2**53 + 1, pd.NA]


@pytest.mark.parametrize(("arguments", "result"), ROUTES)
def test_datasets_reads_its_features_back(arguments, result):
    label = datasets.ClassLabel(names=["easy", "hard"])
    features = {"board": datasets.Value("string"), "status": label, "grid": datasets.Array2D((1, 2), "int8")}
    columns = {"board": BOARDS, "status": [0, 1, 0], "grid": [[[1, 2]]] * 3}
    datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet("in/a.parquet")
    run(arguments)
    files = sorted(map(str, Path(result).glob("*.parquet"))) or [result]
    loaded = datasets.Dataset.from_parquet(files, cache_dir="cache")
    assert (loaded.features["input_status"], loaded.features["grid"]) == (label, features["grid"])
    assert (loaded["input_status"][:], loaded["status"][:]) == ([0, 1, 0], ["solved"] * 3)


def test_labels_that_differ_are_not_joined():
    for name, labels in [("a", ["easy", "hard"]), ("b", ["hard", "easy"])]:
        table = datasets.Dataset.from_dict({"board": ["A1"], "label": [0]})
        table.cast_column("label", datasets.ClassLabel(names=labels)).to_parquet(f"in/{name}.parquet")
    assert_not_joined("label")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pd.period_range("2020-01", periods=1, freq="M"), pd.period_range("2020-01", periods=1, freq="D")),
        (pd.interval_range(0.0, 1.0, closed="left"), pd.interval_range(0.0, 1.0, closed="right")),
        (pd.Categorical(["a"], ["a", "b"], ordered=True), pd.Categorical(["a"], ["a", "b"])),
        (pd.Categorical(["a"], ["a", "b"], ordered=True), pd.Categorical(["a"], ["b", "a"], ordered=True)),
        (pd.date_range("2020", periods=1, tz="Europe/Paris"), pd.date_range("2020", periods=1, tz="UTC")),
    ],
)
def test_a_pandas_dtype_is_joined_only_with_itself(one, other):
    for name, values in [("a", one), ("b", one), ("c", None)]:
        frame = pd.DataFrame({"board": ["A1"]})
        (frame if values is None else frame.assign(value=values)).to_parquet(f"in/{name}.parquet")
    run("solve in -o joined.parquet")
    expected = pd.Series(one.repeat(2), name="value").reindex(range(3))
    pd.testing.assert_series_equal(pd.read_parquet("joined.parquet")["value"], expected)
    pd.DataFrame({"board": ["A1"], "value": other}).to_parquet("in/b.parquet")
    assert_not_joined("value")


def test_a_time_with_a_zone_is_not_joined_with_one_without():
    for name, kind in [("a", "time"), ("b", "timetz")]:
        duckdb.sql(f"select 'A1' board, '01:02:03'::{kind} clock").write_parquet(f"in/{name}.parquet")
    assert_not_joined("clock")


@pytest.mark.parametrize("arguments", ["in/a.parquet", "in/a.parquet --solution", "in"])
def test_polars_reads_its_types_back(arguments):
    level = pl.Enum(["low", "unused", "high"])
    frames = [
        pl.DataFrame(
            {
                "board": ["A1B1"],
                "wide": pl.Series([-(2**100)], dtype=pl.Int128),
                "wider": pl.Series([[2**128 - 1]], dtype=pl.List(pl.UInt128)),
                "level": pl.Series([word], dtype=level),
                "levels": pl.Series([[word, None]], dtype=pl.List(level)),
                "word": pl.Series([word], dtype=pl.Categorical),
                "wait": [datetime.timedelta(days=1)],
                "pair": pl.Series([[1, 2]], dtype=pl.Array(pl.Int8, 2)),
            }
        )
        for word in ("high", "low")
    ]
    for name, frame in zip("ab", frames, strict=True):
        frame.write_parquet(f"in/{name}.parquet")
    run(f"solve {arguments} -o out.parquet")
    expected = pl.concat(frames) if arguments == "in" else frames[0]
    result = pl.read_parquet("out.parquet").select(expected.columns)
    assert result.schema == expected.schema and result.rows() == expected.rows()
    assert (as_json("solve in/a.parquet", "wide"), as_json("solve in/a.parquet", "wider")) == (
        [-(2**100)],
        [[2**128 - 1]],
    )


DUCKDB_ROWS = """
    select 'A1B1C3' board, interval '14 months 3 days 4.005 seconds' span, '{"a": 1}'::json doc,
        '00112233-4455-6677-8899-aabbccddeeff'::uuid id, [{'span': span, 'id': id}, null] nested,
        -0.05::decimal(30, 3) price, map {1: 'one'} named, time '01:02:03.5' clock
    from range(3)
"""


@pytest.mark.parametrize(("arguments", "result"), [*ROUTES, ("steps in/a.parquet -o out.parquet", "out.parquet")])
def test_duckdb_reads_its_types_back(arguments, result):
    duckdb.sql(DUCKDB_ROWS).write_parquet("in/a.parquet")
    run(arguments)
    before = duckdb.read_parquet("in/a.parquet")
    after = duckdb.read_parquet(f"{result}/*.parquet" if result == "out" else result).select(*before.columns)
    assert after.types == before.types
    assert set(after.select("columns(*)::text").fetchall()) == set(before.select("columns(*)::text").fetchall())


def test_each_type_has_its_text():
    duckdb.sql(DUCKDB_ROWS).write_parquet("in/a.parquet")
    row = json.loads(run("solve in/a.parquet --format jsonl").splitlines()[0], parse_float=decimal.Decimal)
    span, identifier = "14 months 3 days 4.005 seconds", str(uuid.UUID(int=0x00112233445566778899AABBCCDDEEFF))
    assert (row["span"], row["id"], row["nested"]) == (span, identifier, [{"span": span, "id": identifier}, None])
    assert (row["doc"], str(row["price"]), row["named"], row["clock"]) == (
        '{"a": 1}',
        "-0.050",
        {"1": "one"},
        "01:02:03.500",
    )

    ends = [datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31, 23, 59, 59, 999999)]
    write("b", {"use_deprecated_int96_timestamps": True}, value=ends)
    assert as_json("solve in/b.parquet", "value") == [end.isoformat() for end in ends]
    for values, texts in [
        (pa.array([0], pa.timestamp("s", "Europe/Paris")), ["1970-01-01T01:00:00+01:00"]),
        (pa.array([1500], pa.duration("ms")), ["PT1.5S"]),
        (pa.array([2**64 - 1, None], pa.uint64()), [2**64 - 1, None]),
        (pa.array([0.1, float("inf")], pa.float32()), [0.1, float("inf")]),
        (pa.array(["é".encode(), b""]), ["é", ""]),
        (pa.array([b"\0\xff"], pa.binary(2)), ["00ff"]),
        ([[[], None, [1, None]], None, []], [[[], None, [1, None]], None, []]),
    ]:
        write("c", value=values)
        assert as_json("solve in/c.parquet", "value") == texts


@pytest.mark.parametrize("values", [[b"ok", b"\xff"], pa.array([0, 2**31 - 1], pa.date32()), [[b"ok"], [b"\xff"]]])
def test_a_value_without_text_stops_the_run(values):
    write("a", value=values)
    assert 'row 2: the column "value" cannot be written as text' in run("solve in/a.parquet -o out.csv", 2)
    assert not Path("out.csv").exists()
    run("solve in/a.parquet --solution -o out.parquet")
    assert pq.read_table("out.parquet")["value"] == pq.read_table("in/a.parquet")["value"]


def test_spark_reads_its_rows_back():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    options = {"spark.ui.enabled": "false", "spark.sql.session.timeZone": "UTC"}
    with SparkSession.builder.master("local[1]").config(map=options).getOrCreate() as spark:
        frame = spark.sql("""
            select 'A1B1C3' board, 'x' as solution, time, date(time) day, interval '14' month span, array(time) times
            from values (timestamp '0001-01-01 00:00:00'), (timestamp '9999-12-31 23:59:59.999999') as rows(time)
        """).coalesce(1)
        frame.write.parquet("new")
        for kind in ("datetime", "int96"):
            spark.conf.set(f"spark.sql.parquet.{kind}RebaseModeInWrite", "LEGACY")
        frame.write.parquet("old")

        texts = [f"string({name})" for name in ("time", "day", "span", "times")]
        expected = frame.selectExpr(*texts, "2 as moves").collect()
        run("solve new -o mirrored/")
        run("solve new --solution --parts 2 -o parts/")
        run("solve old --solution -o old.parquet")
        run("verify new --labels -o judged.parquet", 1)
        for result in ("mirrored", "parts", "old.parquet"):
            assert sorted(spark.read.parquet(result).selectExpr(*texts, "moves").collect()) == expected
        assert [row.reward for row in spark.read.parquet("judged.parquet").select("reward").collect()] == [0, 0]
    assert as_json("solve new", "time") == ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"]
    assert "legacy calendar" in run("solve old -o out.csv", 2)
    assert "different calendars" in run("solve old new -o out.parquet", 2)


def test_floats_are_in_an_order_that_every_reader_knows():
    write("a", solution=["?", "?"], score=[float("inf"), 0.5])
    run("verify in/a.parquet -o out.parquet", 1)
    assert by_every_reader("out.parquet", "score") == [float("inf"), 0.5]
    columns = pq.read_metadata("out.parquet").num_columns
    assert Path("out.parquet").read_bytes()[:-9].endswith(b"\x1c\0\0" * columns)


@pytest.mark.parametrize(
    ("one", "other", "joined"),
    [
        ([None], [[1, 2]], None),
        (pa.array([None], pa.int32()), ["x"], None),
        ([1, None], [0.5], None),
        (pa.array([-1], pa.int8()), pa.array([2**32 - 1], pa.uint32()), None),
        (pa.array([0.5], pa.float32()), [0.1], None),
        ([decimal.Decimal("-1.5")], [decimal.Decimal("100.25")], None),
        ([7], [decimal.Decimal("0.25")], None),
        (pa.array([1], pa.timestamp("ms")), pa.array([1], pa.timestamp("us")), None),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.large_string()), None),
        (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), pa.array([[], None, [0.5]], pa.large_list(pa.float64())), None),
        ([[]], [[{"a": "x"}]], None),
        ([b"a"], ["b"], ["a", "b"]),
        ([{"a": 1, "b": 2}], [{"b": 30, "a": 40}, None], None),
        (
            [[{"a": [1, 2]}, None, {"a": []}], []],
            [[{"b": {"c": ["x", "y"]}}, {"b": None}]],
            [
                [{"a": [1, 2], "b": None}, None, {"a": [], "b": None}],
                [],
                [{"a": None, "b": {"c": ["x", "y"]}}, {"a": None, "b": None}],
            ],
        ),
    ],
)
def test_columns_that_differ_are_joined(one, other, joined):
    write("a", value=one)
    write("b", first=[1] * len(other), value=other)
    write("c", first=[2])
    values = joined or pa.array(one).to_pylist() + pa.array(other).to_pylist()
    run("solve in -o out.parquet")
    assert by_every_reader("out.parquet", "value") == [*values, None]
    run("solve in/c.parquet in/b.parquet in/a.parquet -o out.parquet")
    assert by_every_reader("out.parquet", "value") == [None, *values[len(one) :], *values[: len(one)]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([2**53 + 1], [0.5]),
        (pa.array([2**63], pa.uint64()), [-1]),
        ([1], ["1"]),
        ([b"\xff"], ["a"]),
        ([{"a": [1]}], [{"a": {"b": 1}}]),
        ([datetime.datetime(9999, 1, 1)], pa.array([1], pa.timestamp("ns"))),
        (pa.array([1], pa.timestamp("us")), pa.array([1], pa.timestamp("us", "UTC"))),
        ([1], pa.array([1], pa.duration("s"))),
    ],
)
def test_a_join_that_would_change_a_value_names_both_files(one, other):
    write("a", value=one)
    write("b", value=other)
    assert_not_joined("value")


def test_text_takes_the_types_of_the_parquet_beside_it():
    write("b", id=[8], score=[0.25], day=[datetime.date(2020, 1, 2)], tags=[[1]])
    Path("in/a.csv").write_text("board,id,score,day,tags\nA1,7,2.0,2020-01-01,\n")
    run("solve in -o out.parquet")
    row = pq.read_table("out.parquet", columns=["id", "score", "day", "tags"]).to_pylist()[0]
    assert row == {"id": 7, "score": 2.0, "day": datetime.date(2020, 1, 1), "tags": None}
    Path("in/a.csv").write_text("board,id\nA1,007\n")
    error = run("solve in -o out.parquet", 2)
    assert all(word in error for word in ("a.csv", "b.parquet", "007"))


def test_the_numbers_and_booleans_of_json_keep_their_types():
    rows = [{"board": "A1", "id": row, "score": row, "ok": True, "code": row} for row in range(5000)]
    rows.append({"board": "A1", "id": 2**53 + 1, "score": 0.5, "ok": None, "code": "7", "late": 1})
    Path("in/a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("solve in/a.jsonl -o out.parquet")
    result = pq.read_table("out.parquet", columns=list(rows[-1]))
    assert list(map(str, result.schema.types)) == ["string", "int64", "double", "bool", "string", "int64"]
    assert result.to_pylist()[-1] == rows[-1]

    piped = '{"board":"A1","n":1}\n' * 100_000 + '{"board":"A1","n":0.5}\n'
    done = subprocess.run(["muster", "solve", "-o", "piped.parquet"], input=piped, capture_output=True, text=True)
    assert done.returncode == 2 and "0.5" in done.stderr and not Path("piped.parquet").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_parquet_is_not_written_to_a_terminal():
    write("a", id=[1])
    ends = os.openpty()
    for command in ("solve in/a.parquet", "generate camelot -n 1"):
        arguments = ["muster", *command.split(), "--format", "parquet"]
        done = subprocess.run(arguments, stdout=ends[1], stderr=subprocess.PIPE, text=True)
        assert done.returncode == 2 and "not written to a terminal" in done.stderr
    for end in ends:
        os.close(end)


def test_the_first_rows_are_sampled_across_row_groups():
    boards = pa.table({"note": ["x"] * 300, "state": [None] * 299 + ["1/20/212/3333/44444/555555"]})
    pq.write_table(boards, "in/a.parquet", row_group_size=1)
    run("solve in/a.parquet -o out.csv", 1)
    assert Path("out.csv").read_text().endswith(",3,solved\n")


@pytest.mark.parametrize("codec", ["", "--compress gzip", "--compress zstd"])
def test_every_encoding_of_a_column_is_read_back(codec):
    generator, rows = random.Random(1), range(70_000)
    columns = {
        "distinct": [f"{row}é" for row in rows],
        "late_distinct": [f"{row if row > 35_000 else row % 3:060}" for row in rows],
        "runs": [None if row // 50 % 7 == 0 else row // 23 % 300 - 100 for row in rows],
        "random": [generator.choice([None, generator.randrange(5000)]) for _ in rows],
        "late": [None if row < 40_000 else row % 3 for row in rows],
        "flags": [generator.choice([None, True, False]) for _ in rows],
        "lists": [[row] * generator.randrange(3) for row in rows],
    }
    write("a", **columns)
    run(f"solve in/a.parquet --solution -o out.parquet {codec}")
    assert {name: by_every_reader("out.parquet", name) for name in columns} == columns
    bounds = pq.read_metadata("out.parquet").row_group(0).column(3).statistics
    assert (bounds.min, bounds.max, bounds.null_count) == (-100, 199, columns["runs"].count(None))


def test_encrypted_files_are_named():
    write("a", id=[1])
    sound = Path("in/a.parquet").read_bytes()
    # A plain footer names the algorithm in its eighth field, which comes last.
    algorithm = b"\x0c\x10\x1c\0\0\0"
    length = struct.unpack("<I", sound[-8:-4])[0] + len(algorithm) - 1
    Path("plain.parquet").write_bytes(sound[:-9] + algorithm + struct.pack("<I", length) + b"PAR1")
    Path("hidden.parquet").write_bytes(b"PARE" + sound[4:-4] + b"PARE")
    for name in ("plain", "hidden"):
        assert f"{name}.parquet is encrypted Parquet" in run(f"solve {name}.parquet", 2)


def test_nesting_has_a_limit():
    value = 1
    for _ in range(60):
        value = {"a": value}
    write("a", value=[value])
    run("solve in/a.parquet --solution -o out.parquet")
    assert as_json("solve out.parquet", "value") == [value]

    # A footer with a schema of optional groups, each the only child of the one before.
    groups = b"\x35\x02\x18\x01a\x15\x02\0" * 99_999
    footer = b"\x15\x02\x19\xfc\xa0\x8d\x06" + groups + b"\x15\x02\x25\x02\x18\x01a\0" + b"\x16\0\x19\x0c\0"
    Path("deep.parquet").write_bytes(b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1")
    assert "nested 99999 levels deep, and the limit is 128" in run("solve deep.parquet", 2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits all of a process's data")
def test_memory_is_bounded_however_much_rows_expand():
    memory, note = 400_000_000, "x" * 2_000_000
    knights = "".join(f"{column}{row}" for column in "ABCDEFGHIJ" for row in range(1, 25))
    write("a", board=[f"30x26:Z30{knights}"], note=[note])
    run("steps in/a.parquet -o out.parquet", memory=memory)
    assert pq.read_metadata("out.parquet").num_rows * len(note) > 2 * memory

    notes = pa.DictionaryArray.from_arrays([0] * 5000 + [1] * 500, ["short", note])
    write("b", {"store_schema": False, "dictionary_pagesize_limit": 1 << 22}, note=notes)
    run("solve in/b.parquet -o out.csv.zst", memory=memory)
    run("solve in/b.parquet --solution -o out.parquet", memory=memory)
    assert duckdb.sql("select sum(strlen(note)) from 'out.parquet'").fetchall() == [(5 * 5000 + 500 * len(note),)]

    write("c", {"write_statistics": False}, note=["x" * (memory // 3)])
    assert "too large for the memory" in run("solve in/c.parquet -o out.parquet", 2, memory)
