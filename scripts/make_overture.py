"""Writes made-up buildings as Overture lays out its own: 512 files of one town each.

Rows are in spatial order, in groups of 19,600, with a `bbox` covering and many sparse columns.

usage: make_overture.py FOLDER GROUPS_PER_FILE
"""

import json
import sys
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILES, GROUP_ROWS = 512, 19_600
# Plots are about 20 m a side, and this share of them is built on.
PLOT_DEGREES, BUILT_SHARE = np.array([0.00027, 0.00018]), 0.7
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (0, 1), (0, 0.3), (-1, 0.3), (-1, -1)])
WKB = np.dtype([("order", "u1"), ("type", "<u4"), ("counts", "<u4", 2), ("xy", "<f8", (7, 2))])
SIDES = ["xmin", "ymin", "xmax", "ymax"]
SPARSE = "subtype class level roof_shape roof_color roof_material facade_color facade_material"


def town_corner(number: int) -> Any:
    jitter = np.random.default_rng(number).uniform(0, 0.5, 2)
    return np.array([-5.0 + number % 32, 40.0 + number // 32]) + jitter


def outlines(number: int, rows: int, random: np.random.Generator) -> Any:
    plots = np.sort(random.permutation(int(rows / BUILT_SHARE))[:rows])
    # A plot's number is its Morton key.
    cells = [sum((plots >> 2 * bit + axis & 1) << bit for bit in range(16)) for axis in (0, 1)]
    centres = np.stack(cells, axis=1) + random.uniform(-0.1, 0.1, (rows, 2))
    shapes = centres[:, None] + CORNERS * random.uniform(0.2, 0.4, (rows, 1, 2))
    return (town_corner(number) + shapes * PLOT_DEGREES).round(7)


def binary(values: Any, kind: Any) -> Any:
    offsets = np.arange(len(values) + 1, dtype="i4") * values[:1].nbytes
    return pa.Array.from_buffers(kind, len(values), [None, *map(pa.py_buffer, (offsets, values))])


def write(path: Path, number: int, rows: int) -> None:
    random = np.random.default_rng(number)
    wkb = np.zeros(rows, WKB)
    wkb["order"], wkb["type"], wkb["counts"] = 1, 3, (1, len(CORNERS))
    wkb["xy"] = xy = outlines(number, rows, random)
    boxes = np.hstack([xy.min(axis=1) - 1e-5, xy.max(axis=1) + 1e-5]).astype("f4")
    digits = np.frombuffer(b"0123456789abcdef", "u1")[random.integers(0, 16, (rows, 32), "u1")]
    words = pa.array(["house", "garage", "school", None]).take(np.minimum(np.arange(rows) % 97, 3))
    columns = {
        "id": binary(digits, pa.string()),
        "geometry": binary(wkb.view("u1").reshape(rows, -1), pa.binary()),
        "bbox": pa.StructArray.from_arrays(list(boxes.T.copy()), SIDES),
        "names": pa.StructArray.from_arrays([words] * 3, ["primary", "common", "rules"]),
        "sources": pa.StructArray.from_arrays([words] * 3, ["dataset", "record_id", "property"]),
        "height": random.lognormal(2.2, 0.5, rows).round(1),
    } | {f"{name}{suffix}": words for name in SPARSE.split() for suffix in ("", "_2", "_3")}
    column = {
        "encoding": "WKB",
        "geometry_types": ["Polygon"],
        "bbox": [*xy.min(axis=(0, 1)), *xy.max(axis=(0, 1))],
        "covering": {"bbox": {side: ["bbox", side] for side in SIDES}},
    }
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": column}}
    table = pa.table(columns).replace_schema_metadata({"geo": json.dumps(geo)})
    repeated = [name for name in columns if name not in ("id", "geometry")]
    pq.write_table(table, path, GROUP_ROWS, compression="zstd", use_dictionary=repeated)


if __name__ == "__main__":
    folder, rows = Path(sys.argv[1]), int(sys.argv[2]) * GROUP_ROWS
    folder.mkdir(parents=True, exist_ok=True)
    with Pool() as pool:
        files = [
            (folder / f"part-{number:05}.zstd.parquet", number, rows) for number in range(FILES)
        ]
        pool.starmap(write, files, chunksize=1)
