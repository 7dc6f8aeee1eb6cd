"""Times whole commands on a bucket whose every request waits 50 ms, at 100 Mbit/s in all.

FOLDER holds `buildings`, from make_overture.py, and `buildings.index`. With the path of DuckDB's
httpfs extension, DuckDB is timed on the same box. With --serve, it only serves.

usage: time_remote.py PROGRAM FOLDER [HTTPFS | --serve]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from make_overture import town_corner

LATENCY_SECONDS, BYTES_PER_SECOND, RUNS = 0.05, 100e6 / 8, 5
program, root = sys.argv[1], Path(sys.argv[2])


class Line:
    """The link that all connections share."""

    lock, free_at, requests, sent = threading.Lock(), 0.0, 0, 0


class Bucket(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_: object) -> None:
        pass

    def answer(self) -> tuple[int, dict[str, str], bytes]:
        url = urlsplit(self.path)
        query, path = parse_qs(url.query), root / unquote(url.path).removeprefix("/data").strip("/")
        if "list-type" in query:
            prefix = query["prefix"][0]
            files = sorted((root / prefix.rpartition("/")[0]).glob("*"))
            entries = "".join(
                f"<Contents><Key>{file.relative_to(root)}</Key><ETag>&quot;1&quot;</ETag>"
                "<LastModified>2026-01-01T00:00:00.000Z</LastModified>"
                f"<Size>{file.stat().st_size}</Size></Contents>"
                for file in files
            )
            return 200, {}, f"<ListBucketResult>{entries}</ListBucketResult>".encode()
        if not path.is_file():
            return 404, {}, b"<Error><Code>NoSuchKey</Code></Error>"
        size, wanted = path.stat().st_size, self.headers["Range"]
        first, last = (wanted or "bytes=0-").removeprefix("bytes=").split("-")
        start, end = int(first), min(int(last or size) + 1, size)
        with path.open("rb") as file:
            body = os.pread(file.fileno(), end - start, start)
        head = {"ETag": '"1"', "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        part = {"Content-Range": f"bytes {start}-{end - 1}/{size}"}
        return (206, head | part, body) if wanted else (200, head, body)

    def do_GET(self) -> None:
        time.sleep(LATENCY_SECONDS)
        status, head, body = self.answer()
        self.send_response(status)
        for name, value in (head | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        with Line.lock:
            Line.requests += 1
        for start in range(0, len(body) if self.command == "GET" else 0, 1 << 16):
            piece = body[start : start + (1 << 16)]
            with Line.lock:
                now = time.monotonic()
                Line.free_at = max(Line.free_at, now) + len(piece) / BYTES_PER_SECOND
                Line.sent, pause = Line.sent + len(piece), Line.free_at - now
            time.sleep(pause)
            self.wfile.write(piece)

    do_HEAD = do_GET


def measure(name: str, work: Callable[[], object]) -> None:
    times = []
    for _ in range(RUNS):
        Line.requests, Line.sent, start = 0, 0, time.perf_counter()
        result = work()
        times.append(round(time.perf_counter() - start, 2))
    figures = {"median_s": statistics.median(times), "worst_s": max(times), "result": result}
    print(json.dumps({"name": name, **figures, "requests": Line.requests, "bytes": Line.sent}))


def main(endpoint: str, scratch: Path) -> None:
    environment = os.environ | {
        "AWS_ENDPOINT_URL": f"http://{endpoint}",
        "AWS_NO_SIGN_REQUEST": "1",
    }
    # 8 km² within one town.
    west, south = town_corner(272) + 0.005
    east, north = west + 0.038, south + 0.0254
    box, output = f"--bbox={west},{south},{east},{north}", scratch / "box.parquet"

    def run(*words: object, is_cold: bool = True) -> str:
        cache = tempfile.mkdtemp(dir=scratch) if is_cold else scratch / "cache"
        command = [program, *map(str, words), f"--cache={cache}"]
        return subprocess.run(
            command, env=environment, capture_output=True, check=True
        ).stdout.decode()

    def render(*words: str, is_cold: bool = True) -> object:
        files = ["-o", scratch / "map.png", "--report", scratch / "report.json"]
        run("render", *words, "--size=1920x1080", "--basemap=none", *files, is_cold=is_cold)
        report = json.loads((scratch / "report.json").read_text())
        return report["overview_rows"] or report["survivors"]

    def duck() -> object:
        import duckdb

        database = duckdb.connect(config={"allow_unsigned_extensions": True})
        database.load_extension(sys.argv[3])
        database.sql(
            f"CREATE SECRET (TYPE s3, ENDPOINT '{endpoint}', URL_STYLE path, USE_SSL false)"
        )
        near = (
            f"bbox.xmax>={west} AND bbox.xmin<={east} AND bbox.ymax>={south} AND bbox.ymin<={north}"
        )
        rows = f"FROM '{files}*.parquet' WHERE {near}"
        return database.execute(f"COPY ({rows}) TO '{output}'").fetchall()[0][0]

    files, index = "s3://data/buildings/", "s3://data/buildings.index"
    measure("a picture without data", lambda: render("demo:points:1"))
    print(run("query", files, box, "--count").strip(), "buildings lie in the box")
    measure("export a box", lambda: run("query", files, box, "-o", output))
    if len(sys.argv) > 3:
        measure("DuckDB exports it", duck)
    measure("draw it", lambda: render(files, box))
    render(files, box, is_cold=False)
    measure("draw it again", lambda: render(files, box, is_cold=False))
    measure("draw all files", lambda: render(files))
    measure("draw all of the index", lambda: render(index))
    street = [f"--center={west + 0.02},{south + 0.01}", "--zoom=17"]
    measure("draw a street of the index", lambda: render(index, *street))
    for name in ("buildings", "buildings.index"):
        print(name, sum(file.stat().st_size for file in (root / name).rglob("*") if file.is_file()))


ThreadingHTTPServer.request_queue_size = 1024
with (
    ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server,
    tempfile.TemporaryDirectory() as scratch,
):
    if "--serve" in sys.argv:
        print(f"AWS_ENDPOINT_URL=http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    main(f"127.0.0.1:{server.server_port}", Path(scratch))
