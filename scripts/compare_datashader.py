"""A density picture of the whole extent: mapsieve on the software adapter beside Datashader.

    python scripts/compare_datashader.py target/release/mapsieve [--points 100M]

Needs datashader and pyarrow, and Mesa's lavapipe. Both get the same points, already in memory and in
Web Mercator, and end with a histogram-equalised picture of 1920x1080 in memory. Datashader is timed
after its compilation, with pandas on one core and with Dask on all, and the better one counts.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.dataframe
import datashader
import numpy as np
import pandas as pd
import pyarrow.parquet

RUNS = 5


def read_points(path: Path) -> pd.DataFrame:
    """As float32, which Datashader aggregates fastest."""
    file = pyarrow.parquet.ParquetFile(path)
    places = np.empty((2, file.metadata.num_rows), np.float32)
    start = 0
    for batch in file.iter_batches(1 << 20, columns=["bbox.xmin", "bbox.ymin"]):
        lon, lat = (column.to_numpy() for column in batch.column(0).flatten())
        places[:, start : start + len(lon)] = datashader.utils.lnglat_to_meters(lon, lat)
        start += len(lon)
    return pd.DataFrame({"x": places[0], "y": places[1]}, copy=False)


def datashader_ms(points: pd.DataFrame) -> float:
    ranges = [(float(points[axis].min()), float(points[axis].max())) for axis in "xy"]
    canvas = datashader.Canvas(1920, 1080, *ranges)
    medians = []
    split: Callable[..., Any] = dask.dataframe.from_pandas
    for frame in points, split(points, os.cpu_count(), sort=False).persist():
        times = []
        for _ in range(1 + RUNS):
            start = time.perf_counter()
            datashader.transfer_functions.shade(canvas.points(frame, "x", "y"), how="eq_hist")
            times.append((time.perf_counter() - start) * 1e3)
        medians.append(statistics.median(times[1:]))
    return min(medians)


def mapsieve_ms(program: Path, scene: str) -> float:
    command = [str(program), "bench", "density", scene, "--adapter", "llvmpipe", "--json"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    return float(json.loads(lines[-1])["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("--points", default="100M")
    arguments = parser.parse_args()
    scene = f"demo:points:{arguments.points}"
    print(f"mapsieve    {mapsieve_ms(arguments.program, scene):8.0f} ms", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "points.parquet"
        subprocess.run([arguments.program, "query", scene, "-o", path], check=True)
        print(f"Datashader  {datashader_ms(read_points(path)):8.0f} ms")


if __name__ == "__main__":
    main()
