"""Rows per second of `mapsieve info` beside pyogrio, on the same file in each format.

    python scripts/compare_pyogrio.py target/release/mapsieve [--rows N] [--folder DIR]

Needs geopandas, pyogrio and pyarrow. mapsieve is timed as a whole process, which finds the type of
every column and decodes every geometry. pyogrio is timed after its import, on its Arrow path, reading
the geometry alone: once decoding it, as mapsieve does, and once handing over the bytes as they are. Its
wheels lack GDAL's Parquet and Arrow drivers; GeoPandas stands in for those.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import pyogrio

SUFFIXES = ["parquet", "arrow", "csv", "geojson", "geojsonl", "fgb", "gpkg", "shp"]
RUNS = 3


def write_points(path: Path, rows: int) -> None:
    random = np.random.default_rng(1)
    lon, lat = random.uniform(-180, 180, rows).round(6), random.uniform(-80, 80, rows).round(6)
    columns = {
        "id": np.arange(rows),
        "value": random.random(rows).round(3),
        "kind": random.choice(["bus", "tram", "ferry"], rows),
    }
    frame = geopandas.GeoDataFrame(columns, geometry=geopandas.points_from_xy(lon, lat), crs=4326)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".arrow":
        frame.to_feather(path)
    elif path.suffix == ".csv":
        frame.drop(columns="geometry").assign(lon=lon, lat=lat).to_csv(path, index=False)
    else:
        pyogrio.write_dataframe(frame, path, use_arrow=True)


def read_with_mapsieve(program: Path, path: Path) -> int:
    printed = subprocess.run(
        [program, "info", path, "--json"], capture_output=True, check=True
    ).stdout
    return int(json.loads(printed)["layers"][0]["features"])


def read_with_python(path: Path, decodes: bool) -> int:
    if path.suffix == ".parquet":
        return len(geopandas.read_parquet(path, columns=["geometry"]))
    if path.suffix == ".arrow":
        return len(geopandas.read_feather(path, columns=["geometry"]))
    options = (
        {"X_POSSIBLE_NAMES": "lon", "Y_POSSIBLE_NAMES": "lat"} if path.suffix == ".csv" else {}
    )
    if decodes:
        return len(pyogrio.read_dataframe(path, columns=[], use_arrow=True, **options))
    return len(pyogrio.read_arrow(path, columns=[], **options)[1])


def rows_per_second(read: Callable[[], int], rows: int) -> float:
    """The best of a few runs."""
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        found = read()
        seconds.append(time.perf_counter() - start)
        if found != rows:
            raise SystemExit(f"read {found} rows, not {rows}")
    return rows / min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--folder", type=Path, help="keep the files here for the next run")
    arguments = parser.parse_args()
    print("| Format | mapsieve | pyogrio | pyogrio, undecoded |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in SUFFIXES:
            path = (arguments.folder or Path(scratch)) / f"points-{arguments.rows}.{suffix}"
            if not path.exists():
                write_points(path, arguments.rows)
            readers = [partial(read_with_mapsieve, arguments.program, path)]
            readers += [partial(read_with_python, path, decodes) for decodes in (True, False)]
            rates = [f"{rows_per_second(read, arguments.rows) / 1e6:.2f}M" for read in readers]
            print(f"| {suffix} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
