"""Draw a style with mapsieve and with MapLibre GL JS, and count the pixels that agree.

    apt install chromium && pip install playwright pillow numpy && npm install maplibre-gl pmtiles
    python scripts/compare_maplibre.py STYLE.json TILES --center 11.255,43.772 --zoom 12 14 16.5

TILES is a PMTiles archive, or a folder of one zoom of uncompressed z/x/y.mvt files. Text is off and
extrusions are flat in both. Each zoom leaves the two pictures and their difference in --output.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import maplibre
import numpy as np
from PIL import Image

SIZE = (1024, 768)
TOLERANCE = 16
LEAST_SHARE = 0.95


def flat_without_text(style: dict[str, Any], source: dict[str, Any]) -> dict[str, Any]:
    layers = [layer for layer in style["layers"] if layer["type"] != "symbol"]
    for layer in layers:
        if layer["type"] == "fill-extrusion":
            kept = [key for key in layer["paint"] if key.endswith(("-color", "-opacity"))]
            layer["paint"] = {key.replace("-extrusion", ""): layer["paint"][key] for key in kept}
            layer["type"] = "fill"
    return {"version": 8, "sources": dict.fromkeys(style["sources"], source), "layers": layers}


def source_at(url: str, tiles: Path) -> dict[str, Any]:
    if tiles.is_file():
        return {"type": "vector", "url": f"pmtiles://{url}/data/{tiles.name}"}
    zooms = [int(folder.name) for folder in tiles.iterdir() if folder.name.isdigit()]
    template = f"{url}/data/{tiles.name}/{{z}}/{{x}}/{{y}}.mvt"
    return {"type": "vector", "tiles": [template], "minzoom": min(zooms), "maxzoom": max(zooms)}


def agreement(ours: Path, theirs: Path, difference: Path) -> float:
    first, second = (np.asarray(Image.open(path).convert("RGB"), int) for path in (ours, theirs))
    apart = np.abs(first - second).max(axis=2)
    marked = np.where((apart > TOLERANCE)[..., None], [220, 0, 0], 191 + first // 4)
    Image.fromarray(marked.astype(np.uint8)).save(difference)
    return float((apart <= TOLERANCE).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", type=Path)
    parser.add_argument("tiles", type=Path)
    parser.add_argument("--center", required=True, help="LON,LAT; write --center=-87.6,41.9")
    parser.add_argument("--zoom", type=float, nargs="+", required=True)
    parser.add_argument("--npm", type=Path, default=Path("node_modules"))
    parser.add_argument("--mapsieve", default="target/release/mapsieve")
    parser.add_argument("--output", type=Path, default=Path("target/maplibre"))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    lon, lat = map(float, options.center.split(","))
    shares = []
    with maplibre.serve({"npm": options.npm, "data": options.tiles.parent}) as url:
        style = json.loads(options.style.read_text())
        style = flat_without_text(style, source_at(url, options.tiles))
        style_path = options.output / "style.json"
        style_path.write_text(json.dumps(style))
        for zoom in options.zoom:
            ours, theirs, difference = (
                options.output / f"{options.tiles.stem}-{zoom}-{name}.png"
                for name in ("mapsieve", "maplibre", "difference")
            )
            with maplibre.open_page(url, SIZE) as page:
                maplibre.show(page, style, (lon, lat), zoom)
                page.screenshot(path=theirs)
            view = f"--center={options.center} --zoom={zoom} --size={SIZE[0]}x{SIZE[1]}".split()
            command = [options.mapsieve, "render", options.tiles, "--style", style_path, "-o", ours]
            subprocess.run([*command, *view], check=True)
            shares.append(agreement(ours, theirs, difference))
            print(f"zoom {zoom}: {shares[-1]:.2%} of pixels agree within {TOLERANCE}/255")
    sys.exit(min(shares) < LEAST_SHARE)


if __name__ == "__main__":
    main()
