//! A picture that is drawn in one pass over its files is that of the layer in memory.

use std::fmt::Write;
use std::fs;

use crate::index::{draw, draw_unverified, run};

/// Too little to hold a field of 300,000 rows.
const STREAMED: &str = "--memory 1MB";

fn table(rows: usize) -> String {
    let (mut random, mut text) = (fastrand::Rng::with_seed(3), String::from("fare,miles,kind,rare,wkt\n"));
    for row in 0..rows {
        // The rows move east, so that the first of them do not tell the first view.
        let (lon, lat) = (10.0 + 3.0 * row as f64 / rows as f64, 50.0 + random.f64() * random.f64());
        let fare = if row % 50 == 0 { String::new() } else { random.u32(..90).to_string() };
        let kind = ["card", "cash", "other", ""][random.usize(..4).min(random.usize(..4))];
        // No sample of the rows has the one whose `rare` is 1.
        let wkt = if row % 1000 == 1 { String::new() } else { format!("POINT({lon:.5} {lat:.5})") };
        writeln!(text, "{fare},{},{kind},{},{wkt}", random.f32(), u8::from(row == 3000)).unwrap();
    }
    text
}

#[test]
fn pictures_counts_and_warnings_are_those_of_memory() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("trips.csv"), table(300_000)).unwrap();
    run(folder, "query trips.csv -o trips.parquet").succeeded();
    for view in [
        "trips.csv --color-by fare --legend",
        "trips.parquet --color-by kind --where fare>30 --center 11,50.3 --zoom 6",
        "trips.parquet --color-by miles --breaks 0.1,0.5 --bbox 11,50,12,50.5 --mode grid",
        "trips.parquet --color-by rare --legend --center 11,50.3 --zoom 6",
        "trips.parquet --size-by fare --color-by kind --mode markers --center 11,50.3 --zoom 7",
        "trips.parquet --color-by fare --center 11,50.1 --zoom 11",
        "trips.parquet --color-by fare --center 50,10 --zoom 5",
    ] {
        let (plain, streamed) = (draw(folder, view), draw_unverified(folder, &format!("{view} {STREAMED}")));
        assert_eq!((&streamed.counts, &streamed.warnings), (&plain.counts, &plain.warnings), "{view}");
        // Leaves share their points among pixels by area, so only a picture that reads every point is the same.
        let is_exact = || streamed.png == draw(folder, &format!("{view} --cull off")).png;
        assert!(streamed.png == plain.png || is_exact(), "{view}");
    }
    run(folder, &format!("render trips.parquet --color-by nothing -o a.png {STREAMED}"))
        .failed(2, &["nothing"]);
}

#[test]
fn a_shape_that_comes_late_is_not_dropped() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("trips.csv"), table(300_000) + "1,1,card,0,\"LINESTRING(10 50,11 51)\"\n")
        .unwrap();
    let drawn = draw_unverified(folder.path(), &format!("trips.csv --color-by fare {STREAMED}"));
    assert_eq!(drawn.counts[..2], [299_701; 2]);
}
