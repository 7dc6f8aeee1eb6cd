"""Check that pyarrow and GDAL read back what mapsieve exports, and that it reads what they write.

python scripts/compare_exports.py PROGRAM
"""

import datetime
import decimal
import json
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pyogrio
import shapely

MOMENT = datetime.datetime(2024, 3, 10, 13, 0, tzinfo=datetime.UTC)
TABLE = pa.table(
    {
        "lon": [1.5],
        "lat": [2.5],
        "seconds": pa.array([MOMENT], pa.timestamp("s", "America/New_York")),
        "nanos": pa.array([MOMENT], pa.timestamp("ns", "+05:30")),
        "local": pa.array([MOMENT.replace(tzinfo=None)], pa.timestamp("s")),
        "day": pa.array([MOMENT.date()], pa.date64()),
        "clock": pa.array([datetime.time(13, 5)], pa.time32("s")),
        "span": pa.array([datetime.timedelta(seconds=90)], pa.duration("s")),
        "price": pa.array([decimal.Decimal("1.10")], pa.decimal128(9, 2)),
        "key": pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
        "json": pa.array(['{"a": 1}'], pa.json_()),
        "half": pa.array([0.1], pa.float32()),
        "large": pa.array([2**64 - 1], pa.uint64()),
        "times": pa.array([[MOMENT]], pa.list_(pa.timestamp("s", "Asia/Tokyo"))),
        "tags": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int32())),
    }
)
# Half a disc of radius 1, as a CurvePolygon of one CompoundCurve, in big-endian WKB.
HALF_DISC = b"".join(
    part if isinstance(part, bytes) else np.array(part, ">f8").tobytes()
    for part in [
        bytes.fromhex("000000000a00000001000000000900000002000000000800000003"),
        [0, 0, 1, 1, 2, 0],
        bytes.fromhex("000000000200000002"),
        [2, 0, 0, 0],
    ]
)


def run(*arguments: object) -> str:
    line = [sys.argv[1], *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def check_types(folder: Path) -> None:
    pq.write_table(TABLE, folder / "in.parquet")
    pyarrow.feather.write_feather(TABLE, folder / "in.arrow")
    # Parquet lacks some units, so the standard is what pyarrow reads back from its own file.
    expected = pq.read_table(folder / "in.parquet")
    for source in ("in.parquet", "in.arrow"):
        for command in ("query", "sort"):
            run(command, folder / source, "-o", folder / "out.parquet")
            found = pq.read_table(folder / "out.parquet")
            assert b"geo" in found.schema.metadata
            for name in TABLE.column_names:
                assert found[name].equals(expected[name]), (source, name, found[name].type)
        for name in ("out.fgb", "out.geojson", "out.csv"):
            run("query", folder / source, "-o", folder / name)
            meta, _, shapes, values = pyogrio.raw.read(folder / name, datetime_as_string=True)
            row = {field: str(column[0]) for field, column in zip(meta["fields"], values)}
            assert shapely.from_wkb(shapes[0]) == shapely.Point(1.5, 2.5)
            assert row["seconds"] == "2024-03-10T09:00:00-04:00", (name, row)
            assert row["key"] == str(uuid.UUID(int=7)), (name, row)
            assert row["day"].startswith("2024-03-10"), (name, row)


def check_formats(folder: Path) -> None:
    point = np.array([shapely.Point(1.5, 2.5).wkb], dtype=object)
    fields = {
        "name": np.array(["Süd"], dtype=object),
        "lon": np.array([1.5]),
        "lat": np.array([2.5]),
    }
    for name in ("a.kml", "a.gpx", "a.xlsx", "a.ods", "a.shp.zip", "a.gpkg.zip"):
        drivers = {"a.kml": "KML", "a.shp.zip": "ESRI Shapefile", "a.gpkg.zip": "GPKG"}
        names = ["name"] if name == "a.gpx" else list(fields)
        options = {"driver": drivers.get(name), "crs": "EPSG:4326", "geometry_type": "Point"}
        shapes = None if name in ("a.xlsx", "a.ods") else point
        pyogrio.raw.write(folder / name, shapes, [fields[key] for key in names], names, **options)
        flags = ["--where", "name = 'Süd'", "--bbox", "1.5,2.5,1.5,2.5", "--count"]
        assert run("query", folder / name, *flags) == "1\n", name
    for name in ("curves.gpkg", "curves.fgb"):
        curve = np.array([HALF_DISC], dtype=object)
        pyogrio.raw.write(folder / name, curve, [], [], crs="EPSG:4326", geometry_type="Unknown")
        bounds = json.loads(run("info", folder / name, "--json"))["layers"][0]["bounds"]
        assert np.allclose(bounds, [0, 0, 2, 1]), (name, bounds)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        check_types(Path(scratch))
        check_formats(Path(scratch))
    print("pyarrow and GDAL agree")
