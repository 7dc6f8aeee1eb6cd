//! What is picked and listed when features have heights or are filtered away.

use glam::DVec2;
use mapsieve_compute::gpu::testing;
use mapsieve_core::Progress;
use mapsieve_document::{Decorations, Edit, Encoding, Heights};
use mapsieve_tiles::testing::save;

use super::{SIZE, camera, places, viewer};
use crate::{PickQuery, Viewer};

/// The rows under a pixel of the picture.
fn rows_at(viewer: &Viewer, pixel: [f64; 2]) -> Vec<u32> {
    let ground = viewer.engine.view(SIZE, 1.0).projection().world_at(DVec2::from(pixel));
    let hits = PickQuery::new(&viewer.engine, ground, false).run(&Progress::default()).unwrap();
    hits.iter().flat_map(|hit| hit.found.rows.iter().copied()).collect()
}

#[test]
fn a_tower_is_picked_where_it_is_drawn_and_hides_what_lies_behind_it() {
    let folder = tempfile::tempdir().unwrap();
    let text = "wkt,high\n\
        \"POLYGON((-.002 .0015,.002 .0015,.002 .003,-.002 .003,-.002 .0015))\",1\n\
        \"POLYGON((-.0005 -.0005,.0005 -.0005,.0005 .0005,-.0005 .0005,-.0005 -.0005))\",250\n";
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "towers.csv", text.as_bytes()));
    viewer.apply(Edit::SetCamera(camera([0.5, 0.5], 14.0).turned(0.0, 60.0)));
    viewer.draw_complete(SIZE, 1.0).unwrap();
    let (wall, above, beside) = ([128.0, 74.0], [128.0, 50.0], [100.0, 74.0]);
    assert_eq!([wall, above, beside].map(|pixel| rows_at(&viewer, pixel)), [vec![0], vec![], vec![0]]);

    viewer
        .edit_query("towers", |query| query.height_by = Some(Heights { field: "high".into(), scale: None }));
    viewer.draw_complete(SIZE, 1.0).unwrap();
    assert!(viewer.verify().unwrap() && viewer.picture().at(128, 50)[3] == 255);
    assert_eq!([wall, above, beside].map(|pixel| rows_at(&viewer, pixel)), [vec![1], vec![1], vec![0]]);
}

#[test]
fn a_legend_leaves_out_the_classes_that_are_filtered_away() {
    let folder = tempfile::tempdir().unwrap();
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "places.csv", &places(500)));
    viewer.look_at([0.5, 0.5], 0.0);
    viewer.edit_query("places", |query| query.color_by = Some(Encoding::of("kind")));
    viewer.apply(Edit::SetDecorations(Decorations { has_legend: true, ..Default::default() }));
    viewer.set_filter("places", "kind in ('k1', 'k3')");
    let stats = viewer.look_at([0.5, 0.5], 0.0);
    let blocks = viewer.engine.legends(Some(&stats));
    let listed: Vec<_> =
        blocks[0].entries.iter().filter(|entry| entry.is_left).map(|entry| &entry.label[..]).collect();
    assert_eq!(listed, ["k1", "k3"]);

    viewer.edit_query("places", |query| {
        (query.color_by, query.size_by) = (Some(Encoding::of("size")), Some(Encoding::of("size")));
    });
    viewer.set_filter("places", "size in (21, 83)");
    let stats = viewer.look_at([0.5, 0.5], 0.0);
    let blocks = viewer.engine.legends(Some(&stats));
    let listed = blocks[0].entries.iter().filter(|entry| entry.is_left).map(|entry| &entry.label[..]);
    assert_eq!(listed.collect::<Vec<_>>(), ["80 and over", "20 to 40"]);
}
