use std::fmt::Write;

use mapsieve_compute::gpu::testing;
use mapsieve_document::{Edit, Role};
use mapsieve_tiles::testing::save;

use super::{SIZE, first_counts, viewer};
use crate::Severity;

pub(super) fn scattered(rows: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(9);
    let mut text = "lon,lat\n".to_owned();
    (0..rows).for_each(|_| {
        writeln!(text, "{:.5},{:.5}", random.f64() * 80.0 - 40.0, random.f64() * 60.0 - 30.0).unwrap();
    });
    text.into()
}

#[test]
fn every_point_arrives_across_pages_whether_streamed_or_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path(), "many.csv", &scattered(90_000));
    let pictures = [false, true].map(|streams| {
        let mut viewer = viewer(&testing::with_budget(4_000_000), "demo:points:1");
        viewer.apply(Edit::RemoveSource(viewer.document().sources[0].id));
        if streams {
            viewer.engine.follow_files();
        }
        viewer.open(&path, Role::Data);
        let stats = viewer.look_at([0.5, 0.5], 0.5);
        assert!(viewer.verify().unwrap());
        assert!(
            viewer.engine.sources[0].files().unwrap().layers[0].features.points.set.slots.pages.len() > 1
        );
        assert_eq!((viewer.survivors(&stats, "many"), first_counts(&stats).plotted), (90_000, 90_000));
        viewer.picture()
    });
    assert!(pictures[0] == pictures[1]);
}

#[test]
fn polygons_over_points_start_as_outlines_and_show_across_the_antimeridian() {
    let folder = tempfile::tempdir().unwrap();
    let zone =
        save(folder.path(), "zone.csv", b"wkt\n\"POLYGON((150 -20, -150 -20, -150 20, 150 20, 150 -20))\"\n");
    let mut alone = viewer(&testing::gpu(), &zone);
    let mut over = viewer(&testing::gpu(), save(folder.path(), "dots.csv", &scattered(5)));
    over.open(&zone, Role::Data);
    for (viewer, filled) in [(&mut alone, true), (&mut over, false)] {
        let stats = viewer.look_at([0.0, 0.5], 1.0);
        assert!(viewer.verify().unwrap());
        let picture = viewer.picture();
        let painted = |x| picture.at(x, 96)[3] > 0;
        assert_eq!(
            ([42, 213, 100, 128, 150, 20].map(painted), viewer.survivors(&stats, "zone")),
            ([true, true, filled, filled, filled, false], 1)
        );
    }
}

#[test]
fn a_large_file_goes_to_disk_and_a_large_scene_or_a_stopped_file_says_that_it_is_incomplete() {
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path(), "many.csv", &scattered(200_000));
    let mut gpu = testing::gpu();
    gpu.caps.host_bytes = 2_000_000;
    let lines = save(
        folder.path(),
        "lines.csv",
        format!("wkt\n{}", "\"LINESTRING(1 2,3 4)\"\n".repeat(100_000)).as_bytes(),
    );
    let [spilled, refused] = [lines.as_os_str(), "demo:points:1M".as_ref()].map(|source| {
        let mut cramped = viewer(&gpu, source);
        cramped.load(SIZE, 1.0).unwrap();
        cramped
    });
    assert_eq!(spilled.engine.resident(), 100_000);
    let text = refused.notice_text();
    assert!(text.contains("of memory, and 1.5 MB is free; load a part with --bbox"), "{text}");

    let mut stopped = viewer(&testing::gpu(), &path);
    stopped
        .load_watched(SIZE, 1.0, |engine| _ = engine.sources[0].files().inspect(|files| files.cancel()))
        .unwrap();
    let is_whole = stopped.engine.data_layers().all(|layer| layer.resident == 200_000);
    assert_eq!(
        stopped.engine.notices().iter().all(|notice| notice.severity != Severity::Incomplete),
        is_whole
    );
}
