"""Builds an index on a Spark cluster. Every executor needs this package, and numpy.

Spark sorts the rows by place. Each task runs `mapsieve index` on its own rows, and the driver
writes the manifest that joins those parts.
"""

import contextlib
import itertools
import json
import math
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import functions, types

from ._index_folder import MANIFEST, ROWS, SEGMENTS, IndexFolder
from ._process import Error, UsageError, program
from ._spatial_keys import CellCounts, first_vertices, morton_keys

__all__ = ["build_index"]

_KEY, _TIE = "_mapsieve_key", "_mapsieve_tie"
# A view fetches fields by the row group, so those are small.
_GROUP_ROWS = 32_768
_PAIRS = [("lon", "lat"), ("longitude", "latitude"), ("lng", "lat"), ("x", "y")]


def build_index(
    dataframe: Any,
    path: str | os.PathLike[str],
    *,
    x: str | None = None,
    y: str | None = None,
    geometry: str | None = None,
    crs: str | int = "EPSG:4326",
    layer: str | None = None,
    rows_per_part: int = 4_000_000,
    memory: str = "1GB",
    filesystem: Any = None,
) -> int:
    """Writes the index of a Spark data frame, in place of any other there, and returns its rows.

    `path` is a folder that all executors share, or an `s3://` URL. `x` and `y` name the columns
    of points, and `geometry` a column of WKB. `memory` is what each task may take outside the JVM.
    """
    text = os.fspath(path)
    is_local = "://" not in text and filesystem is None
    folder = IndexFolder(os.path.abspath(text) if is_local else text, filesystem)
    columns = _geometry_columns(dataframe.schema, x, y, geometry)
    folder.check_replaceable()
    if not (rows := int(dataframe.count())):
        raise UsageError("the data frame has no rows")
    crs = f"EPSG:{crs}" if isinstance(crs, int) else crs
    writer = _PartWriter(folder, columns, crs, memory, max(rows_per_part, 1))
    try:
        written = _sorted_by_place(dataframe, columns, math.ceil(rows / writer.rows_per_part))
        results = written.mapInArrow(writer.write, "place long, manifest string, counts binary")
        parts = results.rdd.map(_Parts.of).treeReduce(_Parts.join, depth=3)
        manifest = parts.manifest(layer or Path(folder.path).stem, rows)
        manifest["counts"] = f"{SEGMENTS}/{folder.build}/counts.bin"
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "counts.bin").write_bytes(parts.counts.to_bytes())
            folder.upload(Path(scratch) / "counts.bin", manifest["counts"])
            folder.publish(manifest, Path(scratch))
    except BaseException:
        with contextlib.suppress(OSError):
            folder.remove_unused(None)
        raise
    folder.remove_unused(manifest)
    return rows


def _geometry_columns(schema: Any, x: str | None, y: str | None, geometry: str | None) -> list[str]:
    """The name of the column of WKB, or those of the two columns of coordinates."""
    fields = {field.name.lower(): field for field in schema}
    named = [name for name in (x, y, geometry) if name is not None]
    if (x is None) != (y is None) or len(named) == 3:
        raise UsageError("pass either 'x' and 'y', or 'geometry'")
    usual: list[tuple[str, ...]] = [("geometry",), ("geom",), ("wkb",), *_PAIRS]
    named = named or next((list(names) for names in usual if set(names) <= set(fields)), [])
    if not named or any(name.lower() not in fields for name in named):
        raise UsageError(f"name its geometry with 'x' and 'y' or 'geometry', among {schema.names}")
    found = [fields[name.lower()] for name in named]
    kind, what = (types.BinaryType, "WKB") if len(found) == 1 else (types.NumericType, "numbers")
    if wrong := [field for field in found if not isinstance(field.dataType, kind)]:
        raise UsageError(f"'{wrong[0].name}' holds {wrong[0].dataType.simpleString()}, not {what}")
    return [field.name for field in found]


def _sorted_by_place(dataframe: Any, columns: list[str], partitions: int) -> Any:
    def add_keys(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            values = [batch.column(name) for name in columns]
            numbers = (value.cast("float64", safe=False).to_numpy(False) for value in values)
            keys = morton_keys(*(first_vertices(values[0]) if len(values) == 1 else numbers))
            yield batch.append_column(_KEY, pa.array(keys))

    def column(name: str) -> Any:
        return dataframe["`" + name.replace("`", "``") + "`"]

    # A hash parts the rows on one spot. Unlike a random number, it is the same in a retried task.
    hashed = [field for field in dataframe.schema if "map<" not in field.dataType.simpleString()]
    tied = dataframe.withColumn(_TIE, functions.xxhash64(*(column(field.name) for field in hashed)))
    schema = types.StructType([*tied.schema, types.StructField(_KEY, types.LongType())])
    partitions = max(partitions, dataframe.sparkSession.sparkContext.defaultParallelism)
    ranges = tied.mapInArrow(add_keys, schema).repartitionByRange(partitions, _KEY, _TIE)
    return ranges.sortWithinPartitions(_KEY, _TIE).drop(_KEY, _TIE)


@dataclass(frozen=True)
class _PartWriter:
    folder: IndexFolder
    columns: list[str]
    crs: str
    memory: str
    rows_per_part: int

    def write(self, batches: Iterator[Any]) -> Iterator[Any]:
        """Indexes a task's rows. Very many equal rows stay in one task, which makes several parts."""
        task = TaskContext.get()
        assert task is not None
        groups = _row_groups(batches)
        for number, first in enumerate(groups):
            more = itertools.islice(groups, 2 * self.rows_per_part // _GROUP_ROWS)
            # Each attempt has names of its own, and only those that Spark accepts are listed.
            name = f"{self.folder.build}/{task.partitionId()}-{number}-{task.taskAttemptId()}"
            with tempfile.TemporaryDirectory() as scratch:
                result = self._write_part(first, more, Path(scratch), name)
            yield pa.RecordBatch.from_pylist(
                [{"place": task.partitionId() << 32 | number} | result]
            )

    def _write_part(self, first: Any, more: Iterator[Any], scratch: Path, name: str) -> Any:
        rows, index, schema = scratch / "rows.parquet", scratch / "index", first.schema
        flags = ["--x", "--y"] if len(self.columns) == 2 else ["--geometry"]
        with pq.ParquetWriter(rows, schema, compression="zstd") as writer:
            for group in itertools.chain([first], more):
                writer.write_table(group)
        options = [f"{flag}={column}" for flag, column in zip(flags, self.columns, strict=True)]
        options += [f"--crs={self.crs}", f"--memory={self.memory}", "--cache=none"]
        command = [program(), "index", str(rows), "-o", str(index), *options]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode != 0:
            raise Error(done.stderr.strip() or f"mapsieve ended with status {done.returncode}")
        manifest = json.loads((index / MANIFEST).read_text(encoding="utf-8"))
        (file,), (segment,) = manifest["rows"], manifest["segments"]
        self.folder.upload(rows, f"{ROWS}/{name}.parquet")
        self.folder.upload(index / segment["path"], f"{SEGMENTS}/{name}.bin")
        manifest["rows"] = [{"path": f"{ROWS}/{name}.parquet", "bytes": file["bytes"]}]
        segment["path"] = f"{SEGMENTS}/{name}.bin"
        return {
            "manifest": json.dumps(manifest),
            "counts": (index / manifest["counts"]).read_bytes(),
        }


def _row_groups(batches: Iterator[Any]) -> Iterator[Any]:
    held: list[Any] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= _GROUP_ROWS:
            yield pa.Table.from_batches(held)
            held = []
    if any(map(len, held)):
        yield pa.Table.from_batches(held)


@dataclass(frozen=True)
class _Parts:
    """The manifests of some parts by their places, and their counts by cell."""

    manifests: dict[int, Any]
    counts: CellCounts

    @staticmethod
    def of(row: Any) -> "_Parts":
        return _Parts({row.place: json.loads(row.manifest)}, CellCounts.parse(bytes(row.counts)))

    def join(self, other: "_Parts") -> "_Parts":
        return _Parts(self.manifests | other.manifests, self.counts + other.counts)

    def manifest(self, layer: str, rows: int) -> dict[str, Any]:
        parts = [manifest for _, manifest in sorted(self.manifests.items())]
        whole = {key: [part[key][0] for part in parts] for key in ("rows", "segments")}
        if sum(segment["rows"] for segment in whole["segments"]) != rows:
            raise Error("the data frame gives other rows each time; write it to files first")
        if not len(self.counts.keys):
            raise Error("none of its rows has a usable geometry; check its columns and 'crs'")
        return dict(parts[0], **whole, layer=layer, source=None)
