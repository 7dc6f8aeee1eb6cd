//! A remote folder that is too large to fetch follows the view.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use mapsieve_core::Progress;
use mapsieve_formats::write::Writer;
use mapsieve_formats::{Columns, Input, open_one};
use mapsieve_geo::LonLat;
use mapsieve_io::SourceName;
use mapsieve_io::loopback::Server;

use super::*;
use crate::Coverage;

const FILES: usize = 12;
const FILE_ROWS: u64 = 4000;

/// Points in the square of one degree whose south-west corner lies at `west` on the equator.
fn town(west: usize) -> Vec<u8> {
    let (mut random, mut text) = (fastrand::Rng::with_seed(west as u64), "lon,lat,size\n".to_owned());
    (0..FILE_ROWS).for_each(|row| {
        writeln!(text, "{},{},{}", west as f64 + random.f64(), random.f64(), row % 4).unwrap();
    });
    let layer =
        open_one(None, &Input::spool(text.as_bytes()).unwrap(), &options()).unwrap().unwrap().remove(0);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("town.parquet");
    let mut writer = Writer::create(&path, layer.schema().unwrap()).unwrap();
    layer
        .scan_in_order(Columns::All, None, &Progress::default(), &Ok, &mut |rows| writer.write(&rows))
        .unwrap();
    writer.finish().unwrap();
    std::fs::read(path).unwrap()
}

/// A window on files that lie `spacing` degrees apart. The server fails while the flag is set.
fn open_towns(spacing: usize) -> (Viewer, Server, Arc<AtomicBool>) {
    let (files, is_down): (Vec<_>, _) =
        ((0..FILES).map(|number| town(spacing * number)).collect(), Arc::new(AtomicBool::new(false)));
    let flag = is_down.clone();
    let server = Server::start(move |request| {
        let file = &files[request.path[1..].trim_end_matches(".parquet").parse::<usize>().unwrap()];
        if flag.load(Relaxed) { (500, Vec::new(), Vec::new()) } else { request.range_of(file, "\"1\"") }
    });
    let list: Vec<_> = (0..FILES).map(|number| format!("{}/{number}.parquet", server.url)).collect();
    let mut viewer = Viewer::new(&mapsieve_compute::gpu::testing::gpu(), || ()).unwrap();
    viewer.engine.follow_files();
    viewer.edit_appearance(|appearance| appearance.background = Some(Color([0; 4])));
    let name = SourceName::Inline { title: "towns".into(), json: list.join("\n").into() };
    viewer.add_source(name, SourceOptions { fetch_limit: Some(250_000), ..options() }, Role::Data);
    (viewer, server, is_down)
}

fn over(west: f64) -> Edit {
    Edit::SetCamera(Camera::new(LonLat { lon: west + 0.5, lat: 0.5 }.to_world(), 6.5))
}

#[test]
fn an_overview_gives_way_to_the_rows_in_view_and_comes_back() {
    let (mut viewer, server, is_down) = open_towns(10);
    let coverage = |viewer: &Viewer| viewer.engine.sources[0].coverage().unwrap();
    let all = FILES as u64 * FILE_ROWS;
    viewer.draw_complete(SIZE, 1.0).unwrap();
    assert!(
        matches!(coverage(&viewer), Coverage::Overview { rows, .. } if rows == all),
        "{:?}",
        coverage(&viewer)
    );
    assert!(viewer.notice_text().contains("overview") && viewer.engine.resident() == 0);
    let middle = &viewer.picture().pixels[(SIZE.x * SIZE.y / 2) as usize..][..SIZE.x as usize];
    assert_eq!(middle.windows(2).filter(|pair| pair[0][3] == 0 && pair[1][3] > 0).count(), FILES);

    viewer.set_filter("towns", "size = 1");
    for west in [30.0, 70.0] {
        server.requests.lock().clear();
        viewer.apply(over(west));
        let stats = viewer.draw_complete(SIZE, 1.0).unwrap();
        assert_eq!((coverage(&viewer), viewer.engine.resident()), (Coverage::Whole, FILE_ROWS));
        assert_eq!(u64::from(viewer.survivors(&stats, "towns")), FILE_ROWS / 4);
        let file = format!("/{}.parquet", west / 10.0);
        assert!(server.paths().iter().all(|path| *path == file), "{:?}", server.paths());
    }
    server.requests.lock().clear();
    viewer.apply(over(70.2));
    viewer.draw_complete(SIZE, 1.0).unwrap();
    assert!(server.paths().is_empty());

    is_down.store(true, Relaxed);
    viewer.apply(over(10.0));
    viewer.run_until(|viewer| viewer.notice_text().contains("500"));
    assert_eq!(coverage(&viewer), Coverage::Partial);
    is_down.store(false, Relaxed);
    viewer.run_until(|viewer| coverage(viewer) == Coverage::Whole);

    viewer.look_at([0.65, 0.5], 0.0);
    assert!(matches!(coverage(&viewer), Coverage::Overview { .. }) && viewer.engine.resident() == 0);
}

#[test]
fn rows_in_no_order_wait_until_the_user_accepts_their_cost() {
    let (mut viewer, _server, _) = open_towns(0);
    viewer.draw_complete(SIZE, 1.0).unwrap();
    assert!(viewer.notice_text().contains("no spatial order") && viewer.engine.resident() == 0);
    let options = SourceOptions { fetch_limit: Some(1 << 30), ..options() }.into();
    viewer.apply(Edit::SetSourceOptions { source: viewer.engine.sources[0].entry.id, options });
    viewer.draw_complete(SIZE, 1.0).unwrap();
    assert_eq!(
        (viewer.engine.resident(), viewer.engine.sources[0].coverage()),
        (FILES as u64 * FILE_ROWS, None)
    );
}
