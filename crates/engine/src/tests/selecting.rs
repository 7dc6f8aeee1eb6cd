//! Lassos and picks, against the coordinates that the tests wrote.

use std::fmt::Write;

use glam::DVec2;
use mapsieve_analysis::testing::encloses;
use mapsieve_compute::gpu::testing;
use mapsieve_core::{Progress, Shared};
use mapsieve_document::{Edit, Outline};
use mapsieve_geo::LonLat;
use mapsieve_tiles::testing::save;

use super::viewer;
use crate::PickQuery;

#[test]
fn random_lassos_and_picks_find_what_brute_force_finds_even_finer_than_a_position() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(8));
    // A position is about 1e-7 degrees wide.
    let scales = [40.0, 0.01, 1e-6];
    let mut place = |scale: f64| [(); 2].map(|()| 10.0 + random.f64() * scale);
    let places: Vec<_> = (0..30_000).map(|row| place(scales[row % 3])).collect();
    let mut text = "lon,lat,id\n".to_owned();
    places.iter().enumerate().for_each(|(id, [lon, lat])| writeln!(text, "{lon},{lat},{id}").unwrap());
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text.as_bytes()));
    viewer.look_at([0.55, 0.45], 2.0);
    viewer.set_filter("a", "id % 5 > 0");
    let rows_where = |holds: &dyn Fn([f64; 2]) -> bool| {
        (0..30_000_u32).filter(|&row| row % 5 > 0 && holds(places[row as usize])).collect::<Vec<_>>()
    };
    for round in 0..15 {
        // It crosses itself.
        let ring: Vec<_> = (0..3 + 2 * round).map(|_| place(scales[round % 3])).collect();
        viewer
            .edit_query("a", |query| query.selection = Some(Shared::new(Outline(vec![vec![ring.clone()]]))));
        viewer.look_at([0.55, 0.45], 2.0);
        let expected = rows_where(&|at| encloses(&ring, at));
        assert!(
            !expected.is_empty() && viewer.pipeline("a").selection().unwrap().rows().unwrap() == expected
        );
        assert_eq!(viewer.pipeline("a").selected_count().unwrap(), expected.len() as u64);

        let world = |[lon, lat]: [f64; 2]| LonLat { lon, lat }.to_world();
        let (center, reach) = (world(ring[0]), 4.5 * viewer.engine.camera().resolution());
        let hits = PickQuery::new(&viewer.engine, center, true).run(&Progress::default()).unwrap();
        assert!(hits[0].found.rows == rows_where(&|at| world(at).distance(center) <= reach));
    }
}

#[test]
fn a_selection_of_tiles_follows_them_as_they_come_and_go() {
    let folder = mapsieve_tiles::testing::folder(
        super::whole_zoom(2).map(|id| super::town(id, 40 + 30 * id.x as usize)),
    );
    let mut viewer = viewer(&testing::gpu(), folder.path());
    viewer.look_at([0.1, 0.4], 3.0);
    let everywhere =
        Shared::new(Outline::rectangle(DVec2::splat(1e6), DVec2::splat(mapsieve_geo::WORLD - 1e6)));
    viewer.edit_query("trees", |query| query.selection = Some(everywhere.clone()));
    let mut counts = Vec::new();
    for x in [0.1, 0.37, 0.62, 0.87] {
        viewer.apply(Edit::SetCamera(super::camera([x, 0.4], 3.0)));
        loop {
            let before = viewer.engine.revision();
            viewer.engine.update(super::SIZE, 1.0, crate::UploadMode::Interactive);
            if viewer.engine.revision() == before && !viewer.engine.is_loading() {
                break;
            }
            assert!(viewer.engine.problems().is_empty());
            viewer.wait();
        }
        counts.push(viewer.pipeline("trees").selected_count().unwrap());
    }
    assert!(counts[0] > 20 && counts.is_sorted() && counts[3] > 2 * counts[0], "{counts:?}");
}

#[test]
fn shapes_are_selected_and_picked_by_their_geometry_and_what_is_left_out_dims() {
    let folder = tempfile::tempdir().unwrap();
    let text = "wkt\n\"LINESTRING(0 9,9 18)\"\n\"LINESTRING(0 0,20 20)\"\n\"POLYGON((0 0,20 0,20 20,0 20,0 0))\"\n\
        \"POLYGON((0 0,20 0,20 20,0 20,0 0),(5 5,15 5,15 15,5 15,5 5))\"\n\"MULTIPOINT(0 0,20 20)\"\nPOINT(10 10)\nPOINT(-20 0)\n";
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text.as_bytes()));
    viewer.look_at([0.5, 0.5], 1.0);
    let outside = viewer.picture().at(71, 96)[3];
    let world = |lon, lat| -> DVec2 { LonLat { lon, lat }.to_world() };
    viewer.edit_query("a", |query| {
        query.selection = Some(Shared::new(Outline::rectangle(world(8.0, 8.0), world(11.0, 11.0))));
    });
    viewer.look_at([0.5, 0.5], 1.0);
    assert!(viewer.verify().unwrap());
    assert_eq!(viewer.pipeline("a").selection().unwrap().rows().unwrap(), [1, 2, 5]);
    assert!((1..outside / 2).contains(&viewer.picture().at(71, 96)[3]));
    let hits = PickQuery::new(&viewer.engine, world(13.0, 7.0), true).run(&Progress::default()).unwrap();
    assert_eq!(hits[0].found.rows, [2]);
}
