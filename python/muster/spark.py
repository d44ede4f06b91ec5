"""Labels a Spark DataFrame on its executors, each of which needs this package."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, Unpack

import pyarrow
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.types import LongType, StringType, StructField, StructType

import muster
from muster import _options


def solve(dataframe: DataFrame, column: str = "board", **options: Unpack[_options.Solve]) -> DataFrame:
    """The DataFrame with the columns of `muster.solve` added. One whose name is taken gets a suffix such as `_2`.

    Each row is of the puzzle that its notation shows, unless `puzzle` is given, so that the result does not depend
    on the partitions. A task uses the threads that `spark.task.cpus` gives it.
    """
    if column not in dataframe.columns:
        raise ValueError(f"there is no column {column!r} among {dataframe.columns}; name one with `column`")
    if not isinstance(dataframe.schema[column].dataType, StringType):
        raise TypeError(f"the column {column!r} is of {dataframe.schema[column].dataType}, and boards are strings")
    options["puzzle"] = options.get("puzzle") or "mixed"
    # Solving no boards checks the options on the driver, and gives the new columns.
    added = pyarrow.table(muster.solve([], **options)).schema.remove(0)
    fields = [
        StructField(_free_name(field.name, dataframe.columns), LongType() if field.type == "int64" else StringType())
        for field in added
    ]
    schema = StructType([*dataframe.schema.fields, *fields])
    board_index = dataframe.columns.index(column)

    def label(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
        task = TaskContext.get()
        settings: dict[str, Any] = {"threads": task.cpus() if task else 1, **options}
        for batch in batches:
            results = pyarrow.table(muster.solve(batch.column(board_index), **settings)).columns[1:]
            arrays = [_as_spark_takes_it(result) for result in results]
            yield pyarrow.RecordBatch.from_arrays([*batch.columns, *arrays], schema.names)

    # Spark would read a name such as `score.1` as a path into a column.
    plain_names = [f"column_{index}" for index in range(len(dataframe.columns))]
    return dataframe.toDF(*plain_names).mapInArrow(label, schema)


def _as_spark_takes_it(column: pyarrow.ChunkedArray) -> pyarrow.Array:
    return (column if column.type == "int64" else column.cast(pyarrow.string())).combine_chunks()


def _free_name(name: str, taken: list[str]) -> str:
    """`name`, or `name_2` and so on if the data has it. Spark's names ignore case."""
    candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in map(str.lower, taken))
