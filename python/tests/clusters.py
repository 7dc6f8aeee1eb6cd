"""Against MinIO and a Spark cluster of two executors, both on loopback. `./run test-full` runs it."""

import datetime
import json
import os
import socket
import subprocess
import sys
import time

import boto3
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from pyspark.sql import SparkSession, functions

import mapsieve
from mapsieve._process import program
from mapsieve._spatial_keys import CellCounts, first_vertices
from mapsieve.spark import build_index

ROWS, BOX = 400_000, (10.2, 50.1, 10.6, 50.4)
LASSO = shapely.Polygon([(10.1, 50.1), (10.9, 50.2), (10.5, 50.5), (10.4, 50.9)])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("clusters")


@pytest.fixture(scope="module")
def bucket(root):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "hush+hush/hush"}
    others = {"AWS_ENDPOINT_URL": f"http://{address}", "AWS_EC2_METADATA_DISABLED": "true"}
    os.environ.update(keys | others, AWS_REGION="eu-west-3", NO_PROXY="127.0.0.1")
    settings = dict(zip(["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"], keys.values(), strict=True))
    settings |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_SITE_REGION": "eu-west-3"}
    command = [os.environ["MINIO_PROGRAM"], "server", "--quiet", "--address", address, root / "s3"]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        client = boto3.client("s3", region_name="eu-west-3")
        for _ in range(100):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", int(address.split(":")[1]))) == 0:
                    break
            time.sleep(0.1)
        client.create_bucket(Bucket="data")
        yield client
        server.terminate()


@pytest.fixture(scope="module")
def spark(root, bucket):
    """Executors run the program through a script, which fails while there are files in `faults`."""
    (root / "faults").mkdir()
    script = root / "program"
    script.write_text(
        f"""#!/bin/sh
        [ -e {root}/faults/always ] && exit 1
        mv {root}/faults/first {root}/faults/second 2>/dev/null && exec {program()} "$@"
        rm {root}/faults/second 2>/dev/null && exit 1
        exec {program()} "$@"
        """
    )
    script.chmod(0o755)
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.executorEnv.MAPSIEVE_PROGRAM": str(script),
        # Far less than the rows, so they cannot come to the driver.
        "spark.driver.maxResultSize": "8m",
    }
    with builder.config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture(scope="module")
def trips(root):
    """A tenth of the rows lie on one spot, and some have no place."""
    random = np.random.default_rng(1)
    lon, lat = (random.uniform(start, start + 1, ROWS).round(6) for start in (10, 50))
    lon[::10], lat[::10] = 10.25, 50.25
    columns = {
        "id": np.arange(ROWS),
        "lon": pa.array(lon, mask=np.arange(ROWS) % 1001 == 7),
        "lat": lat,
        "kind": random.choice(["bus", "cab", "tram"], ROWS),
        "day": [datetime.date(2024, 1, 1 + row % 28) for row in range(ROWS)],
    }
    pq.write_table(pa.table(columns), root / "trips.parquet", row_group_size=50_000)
    return root / "trips.parquet"


def run(*words):
    return subprocess.run(
        [program(), *map(str, words)], capture_output=True, text=True, check=False
    )


def assert_same_answers(theirs, source, scratch):
    ours = scratch / "ours.index"
    assert run("index", source, "-o", ours).returncode == 0
    for options in [{}, {"bbox": BOX}, {"within": LASSO}, {"bbox": BOX, "where": "id % 3 = 0"}]:
        found, expected = (mapsieve.query(index, **options) for index in (theirs, ours))
        assert len(expected) > 0 and found.sort_by("id").equals(expected.sort_by("id"))
        assert mapsieve.query(theirs, count=True, **options) == len(expected)
    reports = []
    for index in (theirs, ours):
        view = ["--center", "10.4,50.3", "--zoom", "9", "--report", scratch / "report.json"]
        assert run("render", index, *view, "-o", scratch / "map.png").returncode == 0
        reports.append(json.loads((scratch / "report.json").read_text()))
    assert reports[0]["survivors"] == reports[1]["survivors"] > 0
    return ours


@pytest.mark.filterwarnings("ignore::mapsieve.MapsieveWarning")
def test_points_on_a_shared_disk(spark, trips, tmp_path):
    index = tmp_path / "trips.index"
    assert build_index(spark.read.parquet(str(trips)), index, rows_per_part=25_000) == ROWS
    ours = assert_same_answers(index, trips, tmp_path)
    manifest = json.loads((index / "mapsieve-index.json").read_text())
    # The crowded spot has 40,000 rows.
    assert max(segment["rows"] for segment in manifest["segments"]) < 36_000
    files = (index / manifest["counts"], ours / "counts.bin")
    assert len({CellCounts.parse(file.read_bytes()).to_bytes() for file in files}) == 1


def test_shapes_into_a_bucket(spark, root, tmp_path):
    random = np.random.default_rng(2)
    points = shapely.points(random.uniform((10, 50), (11, 51), (30_000, 2)))
    shapes = shapely.buffer(points, 0.001, quad_segs=1)
    shapes[::3] = shapely.multipolygons(shapes[::3, None])
    shapes[1::3] = shapely.boundary(shapes[1::3])
    source = root / "shapes.parquet"
    pq.write_table(pa.table({"id": np.arange(30_000), "geometry": shapely.to_wkb(shapes)}), source)
    build_index(spark.read.parquet(str(source)), "s3a://data/shapes.index", rows_per_part=5_000)
    assert_same_answers("s3://data/shapes.index", source, tmp_path)


def test_a_retried_task_or_a_failed_job_leaves_no_wrong_index(spark, root, tmp_path):
    index = tmp_path / "equal.index"
    # Equal rows cannot be parted, so one task writes several parts, and fails after its first.
    frame = spark.range(100_000).select(*(functions.lit(5.0).alias(name) for name in "xy"))
    (root / "faults/always").touch()
    with pytest.raises(Exception, match="mapsieve ended with status 1"):
        build_index(frame, index)
    assert run("query", index, "--count").returncode == 1
    (root / "faults/always").rename(root / "faults/first")
    build_index(frame, index, rows_per_part=10_000)
    assert not os.listdir(root / "faults") and mapsieve.query(index, count=True) == 100_000
    manifest = json.loads((index / "mapsieve-index.json").read_text())
    assert len(list(index.glob("_rows/*/*"))) == len(manifest["rows"]) > 1
    (root / "faults/always").touch()
    with pytest.raises(Exception, match="mapsieve ended with status 1"):
        build_index(frame.limit(5), index)
    (root / "faults/always").unlink()
    assert mapsieve.query(index, count=True, bbox=(4, 4, 6, 6)) == 100_000


def test_wrong_arguments_are_refused_before_any_work(spark, tmp_path):
    frame = spark.createDataFrame([(1.0, 2.0, "a")], ["east", "north", "geometry"])
    (tmp_path / "notes.txt").touch()
    for options, text in [
        ({}, "holds string, not WKB"),
        ({"x": "east"}, "either 'x' and 'y'"),
        ({"x": "east", "y": "nort"}, "among"),
        ({"x": "East", "y": "north"}, "no index to replace"),
    ]:
        with pytest.raises(mapsieve.UsageError, match=text):
            build_index(frame, tmp_path, **options)


def test_a_vertex_is_found_in_any_kind_of_wkb():
    texts = ["POINT Z (1 2 3)", "MULTIPOLYGON (((1 2, 3 4, 5 0, 1 2)))", "MULTIPOINT (1 2, 3 4)"]
    shapes = shapely.set_srid(shapely.from_wkt([*texts, "LINESTRING (1 2, 3 4)"]), 4326)
    for options in [{"byte_order": 0}, {"include_srid": True}, {"flavor": "iso"}]:
        x, y = first_vertices(pa.array([None, b"\x01", *shapely.to_wkb(shapes, **options)])[1:])
        assert list(x[1:]) == [1] * 4 and list(y[1:]) == [2] * 4


def test_a_bucket_of_more_files_than_one_page_lists(bucket, monkeypatch):
    for number in range(1100):
        key = f"many/day={number % 7}/a b+{number}.csv"
        bucket.put_object(Bucket="data", Key=key, Body=f"lon,lat\n{number / 100},1\n")
    assert mapsieve.query("s3://data/many", count=True) == 1100
    assert mapsieve.query("s3://data/many/*/a b+10??.csv", count=True, where="day < 7") == 100
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    assert mapsieve.query("s3://data/many/day=0/a b+7.csv", count=True) == 1
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-hush")
    refused = run("info", "s3://data/many/")
    assert "does not accept your keys" in refused.stderr and "hush" not in refused.stderr
    monkeypatch.setenv("AWS_NO_SIGN_REQUEST", "YES")
    assert "access is denied" in run("info", "s3://data/many/").stderr
    actions, resources = ["s3:GetObject", "s3:ListBucket"], ["arn:aws:s3:::data*"]
    public = {"Effect": "Allow", "Principal": "*", "Action": actions, "Resource": resources}
    policy = {"Version": "2012-10-17", "Statement": [public]}
    bucket.put_bucket_policy(Bucket="data", Policy=json.dumps(policy))
    assert mapsieve.query("s3://data/many/day=3/", count=True) == 157
