use std::ffi::OsStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mapsieve_compute::gpu::testing;
use mapsieve_core::Waker;
use mapsieve_sources::{Source, open};
use mapsieve_tiles::testing::{Feature, Server, folder, id, layer, named, pmtiles, point, tile};
use parking_lot::RwLock;

use super::{options, town, viewer, whole_zoom};
use crate::Severity;
use crate::tile_loader::TileLoader;

#[test]
fn the_least_recently_used_tiles_make_room() {
    let (_, tile) = town(id(0, 0, 0), 1500);
    let server = Server::start(move |_| (200, vec![], tile.clone()));
    let gpu = testing::with_budget(4_000_000);
    let mut viewer = viewer(&gpu, server.template());
    let mut visit = |column: u32| {
        let stats = viewer.look_at([(f64::from(column) + 0.5) / 32.0, 0.5 / 32.0], 5.0);
        assert!(gpu.used_bytes() <= 4_000_000 && viewer.survivors(&stats, "trees") > 100);
        assert_eq!(viewer.notice_text(), "");
    };
    // Column 0 is kept fresh; column 1 is not.
    (1..16).flat_map(|column| [0, column]).chain([1]).for_each(&mut visit);
    let fetches = |path: &str| server.paths().iter().filter(|fetched| *fetched == path).count();
    assert_eq!([fetches("/5/0/0"), fetches("/5/1/0")], [1, 2]);
}

#[test]
fn a_view_over_the_budget_falls_back_to_parents_and_says_so() {
    let folder = folder(whole_zoom(1).map(|id| town(id, 3000)).chain([town(id(0, 0, 0), 100)]));
    let mut viewer = viewer(&testing::with_budget(2_800_000), folder.path());
    let stats = viewer.look_at([0.5, 0.5], 1.0);
    assert!(
        viewer.notice_text().contains("zoom 1 does not fit the GPU budget, so zoom 0 is shown"),
        "{}",
        viewer.notice_text()
    );
    assert!((1..100).contains(&viewer.survivors(&stats, "houses")));
    assert!(viewer.verify().unwrap());

    let stats = viewer.look_at([0.25, 0.25], 1.0);
    assert_eq!(viewer.notice_text(), "");
    assert!(viewer.survivors(&stats, "houses") > 300);
}

#[test]
fn a_tile_that_cannot_fit_and_has_no_parent_leaves_the_picture_incomplete() {
    let folder = folder([town(id(0, 0, 0), 6000)]);
    let mut viewer = viewer(&testing::with_budget(1_500_000), folder.path());
    viewer.look_at([0.5, 0.5], 0.0);
    assert_eq!(viewer.engine.notices()[0].severity, Severity::Incomplete);
    assert!(viewer.notice_text().contains("--gpu-budget"));
}

#[test]
fn broken_tiles_and_features_are_skipped_and_counted() {
    let mixed = tile(vec![layer("dots", vec![point(4000, 4000), Feature::default()])]);
    let folder =
        folder([(id(1, 0, 0), mixed), (id(1, 1, 0), b"\x1a\xff\xff".into()), (id(1, 1, 1), b"oops".into())]);
    let mut viewer = viewer(&testing::gpu(), folder.path());
    let stats = viewer.look_at([0.5, 0.5], 1.0);
    assert_eq!(viewer.survivors(&stats, "dots"), 1);
    let text = viewer.notice_text();
    assert!(
        text.contains("skipped 2 broken tiles (tile 1/1/0: ") && text.contains("skipped 1 broken feature"),
        "{text}"
    );
    assert!(viewer.engine.notices().iter().all(|notice| notice.severity == Severity::Warning));
}

#[test]
fn a_server_without_metadata_is_overzoomed_from_its_last_level() {
    let server = Server::start(|request| {
        if request.path == "/2/1/1" { (200, vec![], named("dots")) } else { (404, vec![], vec![]) }
    });
    let mut viewer = viewer(&testing::gpu(), server.template());
    let stats = viewer.look_at([0.375, 0.375], 9.0);
    assert_eq!((viewer.survivors(&stats, "dots"), viewer.notice_text()), (1, String::new()));
}

#[test]
fn reloading_recovers_from_a_failing_server_and_keeps_the_camera() {
    let mended = Arc::new(AtomicBool::new(false));
    let switch = mended.clone();
    let server =
        Server::start(
            move |_| if switch.load(SeqCst) { (200, vec![], named("dots")) } else { (503, vec![], vec![]) },
        );
    let mut viewer = viewer(&testing::gpu(), format!("{}?token=hush", server.template()));
    viewer.look_at([0.25, 0.25], 1.0);
    assert_eq!(viewer.engine.notices()[0].severity, Severity::Incomplete);
    assert!(viewer.notice_text().contains("503") && !viewer.notice_text().contains("hush"));

    mended.store(true, SeqCst);
    let camera = viewer.engine.camera();
    viewer.engine.reload();
    let stats = viewer.draw_complete(super::SIZE, 1.0).unwrap();
    assert_eq!(
        (viewer.survivors(&stats, "dots"), viewer.notice_text(), viewer.engine.camera()),
        (1, String::new(), camera)
    );
}

#[test]
fn a_changed_etag_drops_what_was_cached() {
    let replaced = Arc::new(AtomicBool::new(false));
    let switch = replaced.clone();
    let server = Server::start(move |request| {
        let name = if switch.load(SeqCst) { "new" } else { "old" };
        request.range_of(&pmtiles(&whole_zoom(1).map(|id| (id, named(name))).collect::<Vec<_>>(), 1), name)
    });
    let mut viewer = viewer(&testing::gpu(), format!("{}/a.pmtiles", server.url));
    viewer.look_at([0.25, 0.25], 1.0);
    replaced.store(true, SeqCst);
    viewer.look_at([0.75, 0.25], 1.0);
    assert!(viewer.notice_text().contains("changed on the server"));
    let stats = viewer.look_at([0.25, 0.25], 1.0);
    assert_eq!([viewer.survivors(&stats, "old"), viewer.survivors(&stats, "new")], [0, 1]);
}

#[test]
fn tiles_that_the_view_has_left_are_neither_fetched_nor_decoded() {
    let (gate, (arrival, arrivals)) = (Arc::new(RwLock::new(())), mpsc::channel());
    let closed = gate.write();
    let held = gate.clone();
    let server = Server::start(move |request| {
        _ = arrival.send(());
        drop(held.read());
        (200, vec![], named(&request.path))
    });
    let (wake, woken) = mpsc::channel();
    let waker: Waker = Arc::new(move || _ = wake.send(()));
    let Ok(Source::Tiles(tiles)) = open(&OsStr::new(&server.template()).into(), &options()) else {
        panic!("no tiles")
    };
    let loader = TileLoader::new(tiles, options(), &waker);
    loader.want(&(0..100).map(|x| id(8, x, 0)).collect::<Vec<_>>());
    arrivals.recv_timeout(Duration::from_mins(1)).unwrap();
    loader.want(&[id(1, 0, 0)]);
    drop(closed);
    woken.recv_timeout(Duration::from_mins(1)).unwrap();
    assert_eq!(loader.collect().map(|(id, _)| id), Some(id(1, 0, 0)));
    assert!(loader.collect().is_none() && server.paths().len() <= 7, "{:?}", server.paths());
}
