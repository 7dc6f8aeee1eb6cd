"""Writes made-up buildings as GeoParquet: files of 2M rectangles, shuffled over four towns each.

usage: make_buildings.py FOLDER FILES
"""

import json
import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

folder, files = Path(sys.argv[1]), int(sys.argv[2])
ROWS, TOWNS, PLOTS_PER_SIDE = 2_000_000, 4, 1000
CORNERS = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
WKB = np.dtype(
    [("order", "u1"), ("type", "<u4"), ("rings", "<u4"), ("count", "<u4"), ("xy", "<f8", (5, 2))]
)
GEO = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Polygon"]}},
}


def centres(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """On half of the plots of a 30 m grid."""
    lons, lats = [], []
    for _ in range(TOWNS):
        west, south = random.uniform(-5, 25), random.uniform(40, 56)
        plots = random.permutation(PLOTS_PER_SIDE**2)[: ROWS // TOWNS]
        lons.append(west + plots % PLOTS_PER_SIDE * 0.00042)
        lats.append(south + plots // PLOTS_PER_SIDE * 0.00028)
    order = random.permutation(ROWS)
    return np.concatenate(lons)[order], np.concatenate(lats)[order]


def write(index: int) -> None:
    random = np.random.default_rng(index)
    lon, lat = centres(random)
    half_width, half_depth = random.uniform(4, 11, ROWS), random.uniform(4, 11, ROWS)
    angle = random.uniform(0, 3.14, ROWS)
    wkb = np.zeros(ROWS, WKB)
    wkb["order"], wkb["type"], wkb["rings"], wkb["count"] = 1, 3, 1, len(CORNERS)
    for corner, (u, v) in enumerate(CORNERS):
        east = u * half_width * np.cos(angle) - v * half_depth * np.sin(angle)
        north = u * half_width * np.sin(angle) + v * half_depth * np.cos(angle)
        wkb["xy"][:, corner, 0] = (lon + east / 75_000).round(7)
        wkb["xy"][:, corner, 1] = (lat + north / 111_000).round(7)
    offsets = np.arange(ROWS + 1, dtype="i4") * WKB.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(wkb.tobytes())]
    columns = {
        "height": random.lognormal(2, 0.5, ROWS).round(1),
        "geometry": pa.Array.from_buffers(pa.binary(), ROWS, buffers),
    }
    table = pa.table(columns).replace_schema_metadata({"geo": json.dumps(GEO)})
    path = folder / f"buildings-{index:03}.parquet"
    pq.write_table(table, path, row_group_size=131_072, use_dictionary=["height"])


if __name__ == "__main__":
    folder.mkdir(parents=True, exist_ok=True)
    with Pool() as pool:
        pool.map(write, range(files), chunksize=1)
