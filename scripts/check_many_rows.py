"""Checks that mapsieve counts more than 2^32 rows rightly, nearly all of which lie in one pixel.

usage: check_many_rows.py PROGRAM
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILES, ROWS, ELSEWHERE = 430, 10_000_000, 1000


def run(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [sys.argv[1], *arguments, "--cache", "none"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"{what}: {found}, not {expected}")


with tempfile.TemporaryDirectory() as name:
    folder, report = Path(name, "rows"), Path(name, "report.json")
    folder.mkdir()
    lon = np.where(np.arange(ROWS) < ELSEWHERE, 50.0, 11.0)
    pq.write_table(pa.table({"lon": lon, "lat": np.full(ROWS, 44.0)}), folder / "0.parquet")
    for index in range(1, FILES):
        (folder / f"{index}.parquet").hardlink_to(folder / "0.parquet")
    inside = FILES * (ROWS - ELSEWHERE)
    counted = run("query", folder, "--bbox", "10,40,12,50", "--count")
    expect("the count in a box", counted.stdout, f"{inside}\n")
    view = ["--center=11,44", "--zoom=5", "--size=200x200", f"--output={name}/a.png"]
    expect("the status of render", run("render", folder, *view, "--report", report).returncode, 0)
    counts = [json.loads(report.read_text())[key] for key in ("resident", "survivors", "plotted")]
    expect("the counts of a picture", counts, [FILES * ROWS, inside, inside])
    refusal = run("render", folder, *view, "--verify").stderr
    expect("the refusal of an index", "holds up to" in refusal, True)
print("more than 2^32 rows count rightly")
