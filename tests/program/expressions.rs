//! Filters, as the commands evaluate them.

use std::path::Path;

use crate::support::{Outcome, mapsieve};

fn query(source: &Path, filter: &str) -> Outcome {
    Outcome::of(mapsieve().arg("query").arg(source).args(["--count", "--where", filter]))
}

#[track_caller]
fn assert_counts(name: &str, content: &str, cases: &[(&str, u32)]) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    for (filter, count) in cases {
        assert_eq!(query(&path, filter).succeeded().stdout.trim(), count.to_string(), "{filter}");
    }
}

#[test]
fn times_of_day_and_dates_of_eight_digits_in_a_csv_file_are_ordered_as_such() {
    let rows =
        "lon,lat,t,d,addr.city\n1,1,13:00,20241231,Roma\n2,2,8:30,20240101,Pisa\n3,3,10:15,20240601,Roma\n";
    let cases =
        [("t > '9:00'", 2), ("d >= '2024-06-01'", 2), ("addr.city || hour(t) = 'Roma13'", 1), ("2 > 1", 3)];
    assert_counts("stops.csv", rows, &cases);
}

#[test]
fn nested_properties_of_geojson_have_members() {
    let feature = |name: &str, dataset: &str| {
        let properties = serde_json::json!({"names": {"primary": name}, "sources": [{"dataset": dataset}]});
        let geometry = serde_json::json!({"type": "Point", "coordinates": [1, 2]});
        serde_json::json!({"type": "Feature", "properties": properties, "geometry": geometry})
    };
    let features = [feature("Alba", "osm"), feature("Bruno", "osm"), feature("Cora", "meta")];
    let collection = serde_json::json!({"type": "FeatureCollection", "features": features});
    let cases =
        [("names.primary = 'Alba'", 1), ("sources[0].dataset = 'osm'", 2), ("names LIKE '%Cora%'", 1)];
    assert_counts("places.geojson", &collection.to_string(), &cases);
}
