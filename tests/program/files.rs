//! `info` and `sort` on files of features.

use std::fs::{self, File};
use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Outcome, expected_of_samples, mapsieve, run, sample};

const FOLDERS: [&str; 7] = ["csv/", "flatgeobuf/", "geojson/", "geoparquet/", "gpkg/", "las/", "shapefile/"];

fn sample_files(expected: &Value) -> impl Iterator<Item = (&String, &Value)> {
    expected
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| FOLDERS.iter().any(|folder| name.starts_with(folder)))
}

#[track_caller]
fn assert_near(found: &Value, expected: &Value, tolerance: f64) {
    let distance = |edge: usize| (found[edge].as_f64().unwrap() - expected[edge].as_f64().unwrap()).abs();
    assert!((0..4).all(|edge| distance(edge) <= tolerance), "{found} is not {expected}");
}

#[test]
#[ignore = "reads ../shared/data"]
fn every_sample_has_its_expected_count_bounds_and_fields() {
    let expected = expected_of_samples();
    for (file, about) in sample_files(&expected) {
        let outcome = run("info", sample(file), "--json");
        let (stderr, info) = (outcome.stderr.clone(), outcome.json());
        assert_eq!(
            info["layers"].as_array().unwrap().len(),
            about["layers"].as_object().unwrap().len(),
            "{file}"
        );
        for layer in info["layers"].as_array().unwrap() {
            let expected = &about["layers"][layer["name"].as_str().unwrap()];
            let without_geometry: u64 =
                ["Null", "Empty"].iter().filter_map(|kind| expected["by_type"][kind].as_u64()).sum();
            assert_eq!(
                (&layer["features"], &layer["skipped"]),
                (&expected["features"], &json!(without_geometry)),
                "{file}"
            );
            for name in expected["fields"].as_array().into_iter().flatten() {
                assert!(
                    layer["fields"].as_array().unwrap().iter().any(|field| field["name"] == *name),
                    "{file}: {name}"
                );
            }
            if !expected["bounds_wgs84"].is_null() {
                let is_projected = expected["bounds_wgs84"] != expected["bounds_native"];
                assert_near(
                    &layer["bounds"],
                    &expected["bounds_wgs84"],
                    if is_projected { 1e-4 } else { 1e-6 },
                );
            } else if expected["bounds_native"][2].as_f64().is_some_and(|east| east <= 180.0) {
                assert_near(&layer["bounds"], &expected["bounds_native"], 1e-6);
                assert!(stderr.contains("taken as degrees"), "{file}: {stderr}");
            } else {
                assert!(
                    layer["bounds"].is_null() && (layer["features"] == 0 || stderr.contains("CRS is needed")),
                    "{file}"
                );
            }
        }
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn a_sample_that_is_cut_short_is_refused_by_name() {
    let expected = expected_of_samples();
    let scratch = tempfile::tempdir().unwrap();
    // Half a CSV file is a shorter CSV file.
    for (file, _) in
        sample_files(&expected).filter(|(name, _)| !name.starts_with("csv/") && !name.contains("/spec/"))
    {
        let (bytes, name) = (fs::read(sample(file)).unwrap(), file.rsplit('/').next().unwrap());
        fs::write(scratch.path().join(name), &bytes[..bytes.len() / 2]).unwrap();
        run("info", scratch.path().join(name), "").failed(1, &[name, "cut short"]);
    }
}

#[test]
fn bad_files_are_refused_with_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    let deep = format!("{{\"features\":[{}", "{\"geometry\":".repeat(100_000));
    for (name, text, cause) in [
        ("a.parquet", "lon,lat\n1,2\n", "named as Parquet"),
        ("b.csv", "PAR1....", "holds Parquet"),
        ("c.csv", "name,size\nx,1\n", "--x and --y"),
        ("d.csv", "lon,lat,name\n1,2,\"x\n3,4,y\n", "never closed"),
        ("e.geojson", "{\"hello\":1}", "not GeoJSON"),
        ("f.geojson", &deep, "nests more than"),
        ("g.fgb", "", "empty"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
        run("info", folder.path().join(name), "").failed(1, &[name, cause]);
    }
}

#[test]
fn headerless_gzipped_files_form_one_layer_once_they_have_columns_and_a_crs() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("ab.csv.gz", "\"AB1 1AA\",10,394251,806376\n"), ("sw.csv.gz", "\"SW1 1AA\",10,530000,180000\n")]
    {
        let mut file = flate2::write::GzEncoder::new(
            File::create(folder.path().join(name)).unwrap(),
            flate2::Compression::fast(),
        );
        file.write_all(text.as_bytes()).unwrap();
    }
    let in_folder = |line: &str| Outcome::of(mapsieve().current_dir(folder.path()).args(line.split(' ')));
    in_folder("info .").failed(1, &["ab.csv.gz", "--x and --y"]);
    in_folder("sort . --x 3 --y 4 -o all.parquet").failed(1, &["CRS is needed"]);
    in_folder("info . --crs other.csv=27700").failed(2, &["other.csv"]);
    let sorted =
        in_folder("sort ab.csv.gz sw.csv.gz --x 3 --y 4 --crs EPSG:27700 -o all.parquet").succeeded();
    assert!(sorted.stderr.contains("accurate to 2 m"), "{}", sorted.stderr);
    assert_eq!(in_folder("info all.parquet --json").json()["layers"][0]["features"], 2);
    for line in ["info all.parquet --bbox -1,51,1,52", "info sw.csv.gz --x 3 --y 4 --crs sw=27700 --crs 3857"]
    {
        let layer = in_folder(&format!("{line} --json")).json()["layers"][0].take();
        assert_eq!(layer["features"], 1);
        assert_near(&layer["bounds"], &json!([-0.128_354, 51.503_991, -0.128_354, 51.503_991]), 5e-5);
    }
}

#[test]
fn files_passed_together_are_one_layer_only_if_they_are_alike() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in
        [("a.csv", "lon,lat,n\n1,2,3"), ("b.csv", "LON,LAT,m\n1,2,3"), ("c.csv", "x,y,k\n1,2,3")]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let info = Outcome::of(
        mapsieve().current_dir(folder.path()).args(["info", "a.csv", "c.csv", "b.csv", "--json"]),
    )
    .json();
    let layers: Vec<_> = info["layers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|layer| json!([layer["name"], layer["features"]]))
        .collect();
    assert_eq!(layers, [json!(["a+1", 2]), json!(["c", 1])]);
}

#[test]
fn standard_input_takes_csv_geojson_and_arrow() {
    let column =
        |value| std::sync::Arc::new(arrow_array::Float64Array::from(vec![value])) as arrow_array::ArrayRef;
    let batch =
        arrow_array::RecordBatch::try_from_iter([("lon", column(1.0)), ("lat", column(2.0))]).unwrap();
    let mut stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    stream.write(&batch).unwrap();
    for (format, bytes) in [
        ("csv", b"lon,lat\n1,2\n".to_vec()),
        ("geojson", br#"{"type":"Point","coordinates":[1,2]}"#.to_vec()),
        ("arrow", stream.into_inner().unwrap()),
    ] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&bytes).unwrap();
        drop(writer);
        let info = Outcome::of(mapsieve().args(["info", "-", "--json"]).stdin(reader)).json();
        assert_eq!(
            (&info["format"], &info["layers"][0]["bounds"]),
            (&json!(format), &json!([1.0, 2.0, 1.0, 2.0]))
        );
    }
}
