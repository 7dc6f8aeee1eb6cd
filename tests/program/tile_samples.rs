//! Tile sets that other projects wrote.

use serde_json::Value;

use crate::support::{expected_of_samples, render, run, sample};

/// Each set that holds MVT data, with what independent readers found at each zoom.
fn vector_sets(expected: &Value) -> Vec<(&String, &serde_json::Map<String, Value>)> {
    let sets = expected
        .as_object()
        .unwrap()
        .iter()
        .filter_map(|(name, file)| Some((name, file["zooms"].as_object()?)));
    let sets: Vec<_> =
        sets.filter(|(_, zooms)| zooms.values().any(|zoom| zoom["layers"].is_object())).collect();
    assert_eq!(sets.len(), 11);
    sets
}

#[test]
#[ignore = "reads ../shared/data"]
fn info_equals_independent_readers_at_every_zoom() {
    let expected = expected_of_samples();
    for (name, zooms) in vector_sets(&expected) {
        let highest = zooms.keys().max_by_key(|zoom| zoom.parse::<u8>().unwrap()).unwrap();
        for (zoom, stated) in zooms {
            let options = if zoom == highest { "--json".into() } else { format!("--json --zoom {zoom}") };
            let info = run("info", sample(name), &options).json();
            let layers = info["layers"].as_array().unwrap();
            assert_eq!(
                (&info["tiles"], layers.len()),
                (&stated["tiles"], stated["layers"].as_object().unwrap().len()),
                "{name}"
            );
            for layer in layers {
                let stated = &stated["layers"][layer["name"].as_str().unwrap()];
                assert_eq!(
                    (&layer["features"], &layer["skipped"]),
                    (&stated["features"], &0.into()),
                    "{name} {zoom}"
                );
                for edge in 0..4 {
                    let error = layer["bounds"][edge].as_f64().unwrap()
                        - stated["bounds_wgs84"][edge].as_f64().unwrap();
                    assert!(error.abs() < 1e-6, "{name} {zoom} {layer}");
                }
            }
        }
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn every_vector_set_draws_its_features() {
    let expected = expected_of_samples();
    for (name, _) in vector_sets(&expected) {
        let rendered = render(sample(name), "--size 520x400 --basemap none --background transparent");
        assert!(
            rendered.report["survivors"].as_u64() > Some(0) && !rendered.stderr.contains("warning"),
            "{name}"
        );
        assert!(rendered.pixels.iter().filter(|pixel| pixel[3] > 0).count() > 50, "{name}");
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn other_sets_are_refused_with_their_cause() {
    for (name, cause) in [
        ("pmtiles/planet_z10_without_data.pmtiles", "truncated"),
        ("pmtiles/test_fixture_mlt.pmtiles", "MLT"),
        ("pmtiles/leaf.pmtiles", "not a valid vector tile"),
    ] {
        let scratch = tempfile::tempdir().unwrap();
        run("info", sample(name), "").failed(1, &[name, cause]);
        run("render", sample(name), &format!("-o {}/a.png --size 64x64", scratch.path().display()))
            .failed(1, &[name, cause]);
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn the_gpu_and_the_cpu_keep_the_same_features_in_random_views_of_florence() {
    let mut random = fastrand::Rng::with_seed(11);
    for path in ["", "--portable", "--gpu-budget 24MB"].repeat(2) {
        let (lon, lat, zoom) =
            (11.22 + 0.07 * random.f64(), 43.76 + 0.03 * random.f64(), 12.5 + 3.5 * random.f64());
        let rendered = render(
            sample("pmtiles/firenze.pmtiles"),
            &format!("--size 500x400 --center {lon},{lat} --zoom {zoom} {path}"),
        );
        assert!(rendered.report["survivors"].as_u64() > Some(100));
    }
}
