//! `--where`, `--within` and `--by`, against counts worked out here.

use std::path::Path;

use serde_json::Value;

use crate::support::{Outcome, mapsieve, read_json, render, run, sample};

fn count(source: &Path, filter: &str) -> Outcome {
    Outcome::of(mapsieve().arg("query").arg(source).args(["--count", "--where", filter]))
}

fn features(path: &Path) -> Vec<Value> {
    serde_json::from_value(read_json(path)["features"].take()).unwrap()
}

#[test]
#[ignore = "reads ../shared/data"]
fn filters_on_real_earthquakes_keep_what_their_json_says() {
    type Keeps = fn(&Value) -> bool;
    let path = sample("geojson/earthquakes.json");
    let cases: [(&str, Keeps); 5] = [
        ("mag>=4", |quake| quake["mag"].as_f64().unwrap() >= 4.0),
        ("net IN ('us', 'ak') AND felt IS NULL", |quake| {
            (quake["net"] == "us" || quake["net"] == "ak") && quake["felt"].is_null()
        }),
        ("NOT felt > 5", |quake| quake["felt"].as_u64().is_some_and(|felt| felt <= 5)),
        ("place LIKE '%, Alaska'", |quake| quake["place"].as_str().unwrap().ends_with(", Alaska")),
        ("hour(time) < 6 AND time >= '2018-02-03'", |quake| {
            quake["time"].as_u64().is_some_and(|time| time / 3_600_000 % 24 < 6 && time >= 1_517_616_000_000)
        }),
    ];
    let all = features(&path);
    let expected = cases.map(|(_, keeps)| all.iter().filter(|feature| keeps(&feature["properties"])).count());
    for ((filter, _), expected) in cases.into_iter().zip(expected) {
        assert!(expected > 0 && count(&path, filter).json() == expected, "{filter}");
    }
    let options = "--where mag>=4 --color-by net --size-by mag --time time --basemap none --center 0,0 --zoom 0 --size 512x512";
    assert_eq!(render(&path, options).report["survivors"], expected[0]);
}

#[test]
#[ignore = "reads ../shared/data"]
fn real_earthquakes_are_counted_by_country() {
    let (quakes, countries) = (sample("geojson/earthquakes.json"), sample("geojson/countries.geojson"));
    let output = tempfile::Builder::new().suffix(".geojson").tempfile().unwrap();
    run("query", &quakes, &format!("--by {} --mean mag -o {}", countries.display(), output.path().display()))
        .succeeded();
    let (quakes, mut total) = (features(&quakes), 0);
    for (country, written) in features(&countries).into_iter().zip(features(output.path())) {
        let coordinates = country["geometry"]["coordinates"].clone();
        let polygons: Vec<Vec<Vec<[f64; 2]>>> =
            serde_json::from_value(if country["geometry"]["type"] == "Polygon" {
                vec![coordinates].into()
            } else {
                coordinates
            })
            .unwrap();
        let is_inside = |quake: &&Value| {
            let [x, y] = [0, 1].map(|axis| quake["geometry"]["coordinates"][axis].as_f64().unwrap());
            let edges = polygons.iter().flatten().flat_map(|ring| ring.array_windows());
            edges
                .filter(|[a, b]| {
                    (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
                })
                .count()
                % 2
                == 1
        };
        let mags: Vec<_> = quakes
            .iter()
            .filter(is_inside)
            .map(|quake| quake["properties"]["mag"].as_f64().unwrap())
            .collect();
        assert_eq!(written["properties"]["count"], mags.len(), "{}", country["properties"]);
        let mean = written["properties"]["mean_mag"].as_f64();
        assert!(
            mean.map_or(mags.is_empty(), |mean| (mean * mags.len() as f64 - mags.iter().sum::<f64>()).abs()
                < 1e-9)
        );
        total += mags.len();
    }
    let within = format!("--within {} --count", countries.display());
    assert!(total > 1000 && run("query", sample("geojson/earthquakes.json"), &within).json() == total);
}

#[test]
fn areas_come_from_one_layer_of_several() {
    let scene = "demo:points:2000";
    run("query", scene, "--within builtin:world --count").failed(2, &["--area-layer", "land"]);
    let count = |layer: &str| {
        run("query", scene, &format!("--within builtin:world --area-layer {layer} --count"))
            .json()
            .as_u64()
            .unwrap()
    };
    assert!(count("land") > 1500 && count("lakes") < 100);
}

#[test]
fn a_wrong_filter_or_field_is_wrong_usage_and_is_pointed_at() {
    let scene = Path::new("demo:points:10");
    count(scene, "kind = 'bus' AND valeu > 1")
        .failed(2, &["did you mean 'value'?", "\n                   ^"]);
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("a.png");
    run("render", scene, &format!("--color-by knid --size 64x64 --basemap none -o {}", picture.display()))
        .failed(2, &["did you mean 'kind'?"]);
    assert!(!picture.exists());
}
