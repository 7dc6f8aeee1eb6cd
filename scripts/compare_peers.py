"""mapsieve beside Datashader and MapLibre GL JS, on the same points and machine.

    apt install chromium && npm install maplibre-gl pmtiles
    pip install datashader 'dask[dataframe]' pyarrow playwright psutil
    python scripts/compare_peers.py [--points 1M] [--peers datashader maplibre]

Each runs in a process of its own and makes pictures of 1920x1080 without a basemap. mapsieve and
Datashader read Parquet; MapLibre reads GeoJSON, its only format for points that are not tiled.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

WIDTH, HEIGHT = 1920, 1080
FRAMES = 7

# Longitude, latitude and zoom: the world, and Paris.
VIEWS = {"out": (10.0, 25.0, 2.0), "in": (2.35, 48.86, 11.0)}

Camera = tuple[float, float, float]
Figures = dict[str, float]


def cameras(view: str) -> list[Camera]:
    """Each a few pixels on from the last, so that no frame can be reused."""
    lon, lat, zoom = VIEWS[view]
    return [(lon + frame * 3 / 2**zoom, lat, zoom) for frame in range(FRAMES)]


def frame_times(draw: Callable[[Camera], object]) -> Figures:
    def milliseconds(camera: Camera) -> float:
        start = time.perf_counter()
        draw(camera)
        return (time.perf_counter() - start) * 1e3

    return {view: statistics.median(map(milliseconds, cameras(view))) for view in VIEWS}


def run_mapsieve(options: argparse.Namespace) -> Figures:
    source, folder = options.folder / "points.parquet", options.folder
    lon, lat, zoom = VIEWS["out"]
    view = f"--center={lon},{lat} --zoom={zoom} --size={WIDTH}x{HEIGHT} --basemap=none".split()
    subprocess.run([options.mapsieve, "render", source, *view, "-o", folder / "a.png"], check=True)
    figures = {"pictured": time.time()}
    for name in VIEWS:
        route = {"version": 1, "size": [WIDTH, HEIGHT], "scale": 1, "cameras": cameras(name)}
        (folder / "path.json").write_text(json.dumps(route))
        command = [options.mapsieve, "bench", source, "--n=1k", "--json", "--path", "path.json"]
        lines = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        figures[name] = json.loads(lines.splitlines()[-1])["median_ms"]
    return figures


def run_datashader(options: argparse.Namespace) -> Figures:
    import dask.dataframe
    import datashader
    import numpy as np
    import pandas as pd
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(options.folder / "points.parquet")
    # As float32, which it aggregates fastest.
    places, start = np.empty((2, file.metadata.num_rows), np.float32), 0
    for batch in file.iter_batches(1 << 20, columns=["bbox.xmin", "bbox.ymin"]):
        lon, lat = (column.to_numpy() for column in batch.column(0).flatten())
        places[:, start : start + len(lon)] = datashader.utils.lnglat_to_meters(lon, lat)
        start += len(lon)
    whole = pd.DataFrame({"x": places[0], "y": places[1]}, copy=False)

    def draw(points: Any, camera: Camera) -> Any:
        middle = datashader.utils.lnglat_to_meters(camera[0], camera[1])
        metres = 40_075_016.686 / 512 / 2 ** camera[2]
        reaches = (WIDTH * metres / 2, HEIGHT * metres / 2)
        ranges = [(at - reach, at + reach) for at, reach in zip(middle, reaches, strict=True)]
        counts = datashader.Canvas(WIDTH, HEIGHT, *ranges).points(points, "x", "y")
        return datashader.transfer_functions.shade(counts, how="eq_hist")

    draw(whole, VIEWS["out"]).to_pil().save(options.folder / "b.png")
    pictured = time.time()
    split: Callable[..., Any] = dask.dataframe.from_pandas
    shared = split(whole, os.cpu_count(), sort=False).persist()
    # On one core and on all; the better one counts.
    alone, together = (
        frame_times(lambda at: draw(whole, at)),
        frame_times(lambda at: draw(shared, at)),
    )
    return {"pictured": pictured} | {view: min(alone[view], together[view]) for view in VIEWS}


def run_maplibre(options: argparse.Namespace) -> Figures:
    import maplibre

    roots = {"npm": options.npm, "data": options.folder}
    with maplibre.serve(roots) as url, maplibre.open_page(url, (WIDTH, HEIGHT)) as page:
        source = {"type": "geojson", "data": f"{url}/data/points.geojson"}
        layer = {"id": "a", "type": "circle", "source": "a", "paint": {"circle-radius": 1}}
        style = {"version": 8, "sources": {"a": source}, "layers": [layer]}
        maplibre.show(page, style, VIEWS["out"][:2], VIEWS["out"][2])
        # Reading a pixel waits for the frame.
        finish = """const gl = map.getCanvas().getContext("webgl2");
            gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));"""
        page.evaluate(f"() => {{ {finish} }}")
        pictured = time.time()
        draw = f"""async ([lon, lat, zoom]) => {{
            map.jumpTo({{center: [lon, lat], zoom}}); map.redraw();
            if (!map.areTilesLoaded()) await map.once("idle");
            {finish} }}"""
        return {"pictured": pictured} | frame_times(lambda camera: page.evaluate(draw, camera))


RUNNERS = {"mapsieve": run_mapsieve, "datashader": run_datashader, "maplibre": run_maplibre}


def memory_of(runner: psutil.Process, name: str) -> int:
    """Shared pages count once. This script's own part in driving a peer is left out."""
    processes = [runner] if name == "datashader" else runner.children(recursive=True)
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += 0 if process.name() == "node" else process.memory_full_info().pss
    return total


def measure(name: str, folder: Path) -> str:
    command = [sys.executable, *sys.argv, "--run", name, "--folder", str(folder)]
    start, peak = time.time(), 0
    with psutil.Popen(command, stdout=subprocess.PIPE) as runner:
        while runner.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, memory_of(runner, name))
            time.sleep(0.1)
        if runner.returncode:
            return f"| {name} | failed | | | |"
        result = json.load(runner.stdout)
    times = f"{result['pictured'] - start:.1f} s | {result['out']:.0f} ms | {result['in']:.0f} ms"
    return f"| {name} | {times} | {peak / 1e9:.2f} GB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", default="1M")
    parser.add_argument("--peers", nargs="*", choices=list(RUNNERS), default=list(RUNNERS)[1:])
    parser.add_argument("--npm", type=Path, default=Path("node_modules"))
    parser.add_argument("--mapsieve", type=os.path.abspath, default="target/release/mapsieve")
    parser.add_argument("--run", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        print(json.dumps(RUNNERS[options.run](options)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ["parquet"] + ["geojson"] * ("maplibre" in options.peers):
            scene, path = f"demo:points:{options.points}", Path(scratch, f"points.{kind}")
            subprocess.run([options.mapsieve, "query", scene, "-o", path], check=True)
        print("| | File to picture | Frame, world | Frame, city | Peak memory |")
        for name in ["mapsieve", *options.peers]:
            print(measure(name, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
