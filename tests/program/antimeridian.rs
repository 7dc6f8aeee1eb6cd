//! Shapes and boxes across 180°.

use serde_json::json;

use crate::support::{Outcome, mapsieve_in, read_json};

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("line.csv", "id,wkt\n1,\"LINESTRING Z (170 0 0,-170 10 8)\"\n"),
        ("eurasia.csv", "id,wkt\n1,\"POLYGON ((-25 35,170 35,170 75,-25 75,-25 35))\"\n"),
        ("cities.csv", "name,lon,lat\nMoscow,37.6,55.8\nWinnipeg,-97.1,49.9\nLongyearbyen,15.6,78.2\n"),
        ("cap.csv", "id,wkt\n1,\"POLYGON ((0 76,120 76,175 76,-120 76,0 76))\"\n"),
        (
            "ring.csv",
            "id,wkt\n1,\"POLYGON ((170.1 0,170.1 9,-170.3 9,-170.3 0,170.1 0),(175 2,-175 2,-175 4,175 4,175 2))\"\n",
        ),
    ];
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

#[test]
fn only_an_edge_of_over_270_degrees_crosses_unless_a_switch_says_otherwise() {
    let folder = folder();
    let run = |arguments: &str| Outcome::of(&mut mapsieve_in(folder.path(), arguments));
    run("query line.csv -o line.parquet").succeeded();
    for (query, count) in [
        ("line.csv --bbox 174,0,176,9", 1),
        ("line.csv --bbox -1,0,1,9", 0),
        ("line.parquet --bbox 174,0,176,9", 1),
        ("line.csv --bbox -1,0,1,9 --edges straight", 1),
        ("line.csv --bbox 174,0,176,9 --edges straight", 0),
        ("eurasia.csv --bbox 37,55,38,56", 1),
        ("eurasia.csv --bbox -98,49,-97,50 --edges short", 1),
        ("eurasia.csv --bbox 37,55,38,56 --edges short", 0),
        ("cities.csv --within eurasia.csv --where name='Moscow'", 1),
        ("cities.csv --within eurasia.csv --where name='Winnipeg'", 0),
        ("cities.csv --within cap.csv", 1),
        ("cap.csv --bbox -10,88,-9,89", 1),
    ] {
        assert_eq!(run(&format!("query {query} --count")).json(), count, "{query}");
    }
    let info = run("info line.csv --json");
    assert!(info.stderr.contains("--edges straight"), "{}", info.stderr);
    assert_eq!(info.json()["layers"][0]["bounds"], json!([170.0, 0.0, -170.0, 10.0]));
    run("render line.csv --bbox 172,0,178,9 --size 64x64 -o a.png --report a.json").succeeded();
    assert_eq!(read_json(folder.path().join("a.json"))["survivors"], 1);
}

#[test]
fn geojson_exports_are_cut_and_wound_as_rfc_7946_asks() {
    let folder = folder();
    let geometry = |name: &str| {
        Outcome::of(&mut mapsieve_in(folder.path(), &format!("query {name} -o out.geojson"))).succeeded();
        read_json(folder.path().join("out.geojson"))["features"][0]["geometry"]["coordinates"].take()
    };
    assert_eq!(
        geometry("line.csv"),
        json!([[[170.0, 0.0, 0.0], [180.0, 5.0, 4.0]], [[-180.0, 5.0, 4.0], [-170.0, 10.0, 8.0]]])
    );
    let area = |ring: &Vec<[f64; 2]>| {
        ring.windows(2).map(|edge| edge[0][0] * edge[1][1] - edge[1][0] * edge[0][1]).sum::<f64>() / 2.0
    };
    let halves: Vec<Vec<Vec<[f64; 2]>>> = serde_json::from_value(geometry("ring.csv")).unwrap();
    assert_eq!(
        halves.iter().flatten().map(|ring| (10.0 * area(ring)).round()).collect::<Vec<_>>(),
        [773.0, 791.0]
    );
    assert!(halves[0][0].contains(&[-170.3, 9.0]), "{halves:?}");
    let cap: Vec<Vec<[f64; 2]>> = serde_json::from_value(geometry("cap.csv")).unwrap();
    assert!((area(&cap[0]) - 360.0 * 14.0).abs() < 1e-6, "{cap:?}");
    let clockwise = "id,wkt\n1,\"POLYGON ((0 0,0 3,3 3,3 0,0 0),(1 1,2 1,2 2,1 2,1 1))\"\n";
    std::fs::write(folder.path().join("square.csv"), clockwise).unwrap();
    let square: Vec<Vec<[f64; 2]>> = serde_json::from_value(geometry("square.csv")).unwrap();
    assert_eq!(square.iter().map(area).collect::<Vec<_>>(), [9.0, -1.0]);
}
