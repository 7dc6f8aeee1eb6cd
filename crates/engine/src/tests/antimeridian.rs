//! The picture, queries, charts, the first view and exports, held to one account of where shapes lie.

use std::path::Path;

use mapsieve_analysis::overlap::overlaps;
use mapsieve_analysis::{Region, outline_of};
use mapsieve_compute::gpu::testing;
use mapsieve_core::Progress;
use mapsieve_document::Outline;
use mapsieve_formats::write::Writer;
use mapsieve_formats::{Columns, Input, Rows, open_one};
use mapsieve_geo::{Bounds, LonLat, WORLD};
use mapsieve_io::SourceOptions;
use mapsieve_tiles::testing::save;

use super::{SIZE, viewer};

fn wrapped(lon: f64) -> f64 {
    LonLat { lon, lat: 0.0 }.wrapped().lon
}

/// Writes a band along the equator in one of the ways that files have, as a polygon or a line.
fn spelling(west: f64, width: f64, random: &mut fastrand::Rng) -> String {
    let (east, is_line) = (west + width, random.bool());
    let path = |lons: &[f64]| {
        let along = |lat: i32| lons.iter().map(move |lon| format!("{lon} {lat}"));
        let ring = along(-20).chain(along(20).rev()).chain(along(-20).take(1));
        if is_line {
            format!("({})", along(0).collect::<Vec<_>>().join(","))
        } else {
            format!("(({}))", ring.collect::<Vec<_>>().join(","))
        }
    };
    let kind = if is_line { "LINESTRING" } else { "POLYGON" };
    match random.u32(..3) {
        0 if east > 180.0 => {
            format!("MULTI{kind} ({},{})", path(&[west, 180.0]), path(&[-180.0, east - 360.0]))
        }
        1 if east <= 360.0 => format!("{kind} {}", path(&[west, east])),
        _ => format!(
            "{kind} {}",
            path(&[0.0, 0.25, 0.5, 0.75, 1.0].map(|share| wrapped(west + share * width)))
        ),
    }
}

fn read(path: &Path) -> Rows {
    let layers =
        open_one(Some(path), &Input::file(path).unwrap(), &SourceOptions::default()).unwrap().unwrap();
    let mut runs = Vec::new();
    let mut keep = |rows| {
        runs.push(rows);
        Ok(())
    };
    layers[0].scan_in_order(Columns::All, None, &Progress::default(), &Ok, &mut keep).unwrap();
    runs.remove(0)
}

#[test]
fn every_use_agrees_on_where_a_shape_lies() {
    let (folder, gpu, mut random) =
        (tempfile::tempdir().unwrap(), testing::gpu(), fastrand::Rng::with_seed(2));
    for round in 0..24 {
        let width = f64::from(random.i32(2..26) * 10);
        // Most shapes cross 180°.
        let west =
            if round % 4 == 0 { -175.0 } else { 175.0 - f64::from(random.i32(0..width as i32 / 10) * 10) };
        let wkt = spelling(west, width, &mut random);
        let path = save(folder.path(), "a.csv", format!("size,wkt\n1,\"{wkt}\"\n").as_bytes());
        let mut tables = vec![read(&path)];
        for name in ["b.geojson", "b.parquet"] {
            let mut writer =
                Writer::create(&folder.path().join(name), tables[0].attributes.schema()).unwrap();
            writer.write(&tables[0]).and_then(|()| writer.finish()).unwrap();
            tables.push(read(&folder.path().join(name)));
        }
        let cut = tables[1].geometries.shape(0).unwrap();
        assert!(
            !cut.extent().has_crossing() && cut.vertices().iter().all(|at| at.lon.abs() <= 180.0),
            "{wkt}"
        );

        let mut viewer = viewer(&gpu, &path);
        viewer.look_at([0.5, 0.5], 0.0);
        viewer.edit_query("a", |query| query.charts = vec!["size".into()]);
        let first_view = viewer.engine.data_bounds().unwrap();
        assert!(
            (first_view.width() - width).abs() < 1e-3 && wrapped(first_view.west - west).abs() < 1e-3,
            "{wkt}: {first_view:?}"
        );

        // Shapes end on odd multiples of 5°, and each view is 3° wide around a multiple of 10°.
        for lon in [180.0, west - 5.0, west + 5.0, west + width - 5.0, west + width + 5.0].map(wrapped) {
            let is_there = (lon - west).rem_euclid(360.0) < width;
            let bbox = Bounds { west: wrapped(lon - 1.0), south: -1.0, east: wrapped(lon + 1.0), north: 1.0 };
            let (min, max) = bbox.to_world();
            let lasso = Region::new([&Outline::rectangle(min, max)]);
            for rows in &tables {
                let shape = rows.geometries.shape(0).unwrap();
                let found =
                    [overlaps(bbox, shape), lasso.meets(shape), !rows.geometries.touching(bbox).is_empty()];
                assert_eq!(found, [is_there; 3], "{wkt} at {lon}");
            }
            if wkt.contains("POLYGON") {
                let point = read(&save(folder.path(), "p.csv", format!("lon,lat\n{lon},1\n").as_bytes()));
                let area = Region::new([&outline_of(tables[0].geometries.shape(0).unwrap())]);
                assert_eq!(
                    area.meets(point.geometries.shape(0).unwrap()),
                    is_there,
                    "{wkt} as an area at {lon}"
                );
            }
            viewer.look_at([LonLat { lon, lat: 0.0 }.to_world().x / WORLD, 0.5], 6.0);
            let pipeline = viewer.pipeline("a");
            let charted: u32 = pipeline.counts(pipeline.column("size").unwrap()).unwrap().iter().sum();
            let is_drawn = viewer.picture().at(SIZE.x / 2 + 9, SIZE.y / 2)[3] > 0;
            assert_eq!([is_drawn, charted == 1], [is_there; 2], "{wkt} at {lon}");
        }
    }
}

#[test]
fn a_country_on_both_sides_of_180_opens_on_itself() {
    let folder = tempfile::tempdir().unwrap();
    let text = "lon,lat\n173,52\n179,52\n-170,55\n-120,40\n-70,42\n";
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text.as_bytes()));
    viewer.look_at([0.5, 0.5], 0.0);
    let bounds = viewer.engine.data_bounds().unwrap();
    assert_eq!([bounds.west, bounds.width()].map(f64::round).to_vec(), [173.0, 117.0]);
}
