//! Flows and tracks, through whole frames.

use std::fmt::Write;

use mapsieve_compute::gpu::{Gpu, GpuOptions, testing};
use mapsieve_core::{Progress, Shared};
use mapsieve_document::{Encoding, Ends, Flows, Outline, Timeline, Tracks};
use mapsieve_geo::LonLat;
use mapsieve_tiles::testing::save;

use super::{SIZE, first_counts, viewer};
use crate::{PickQuery, Viewer};

impl Viewer {
    fn color_at(&self, lon: f64, lat: f64) -> [u8; 4] {
        let pixel =
            self.engine.view(SIZE, 1.0).projection().to_pixels(LonLat { lon, lat }.to_world()).as_uvec2();
        self.picture().pixels[(pixel.y * SIZE.x + pixel.x) as usize]
    }
}

fn flows(folder: &tempfile::TempDir, rows: &str) -> Viewer {
    let text = format!("lon,lat,x2,y2,n\n{rows}");
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text.as_bytes()));
    viewer.look_at([0.5, 0.5], 2.0);
    viewer.edit_query("a", |query| {
        query.flows = Some(Flows { to_x: "x2".into(), to_y: "y2".into(), ..Default::default() });
    });
    viewer
}

#[test]
fn a_flow_bends_to_its_right_shows_where_neither_end_does_and_takes_the_short_way() {
    let folder = tempfile::tempdir().unwrap();
    let mut viewer = flows(&folder, "-30,0,30,0,1\n170,0,-170,0,1\n100,50,,,1\n");
    assert_eq!(first_counts(&viewer.look_at([0.5, 0.5], 2.0)).survivors, 1);
    // Its middle lies 0.14 times 60° to the south.
    assert!(
        viewer.color_at(0.0, -8.37)[3] > 100 && viewer.color_at(0.0, 0.0)[3] == 0 && viewer.verify().unwrap()
    );
    let found = PickQuery::new(&viewer.engine, LonLat { lon: 0.0, lat: -8.4 }.to_world(), true)
        .run(&Progress::default());
    assert_eq!(found.unwrap()[0].found.rows, [0]);
    assert!(viewer.notice_text().ends_with("a: no line starts at 1 point without a destination"));
    assert_eq!(first_counts(&viewer.look_at([1.0, 0.5], 2.0)).survivors, 1);
    let before = viewer.picture().pixels;
    // The middle of that arc lies 2.8° or 16 pixels below the middle of the view.
    assert!(before[((SIZE.y / 2 + 15) * SIZE.x + SIZE.x / 2) as usize][3] > 100);
    viewer.replace_device(&Gpu::new(&GpuOptions::default()).unwrap()).unwrap();
    viewer.look_at([1.0, 0.5], 2.0);
    assert!(viewer.picture().pixels == before);
}

#[test]
fn an_area_selects_the_flows_that_leave_it_or_reach_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut viewer = flows(&folder, "1,1,9,9,1\n9,9,1,1,1\n-5,1,9,1,1\n1,1,1.5,1,1\n");
    let area = Shared::new(Outline(vec![vec![vec![[0.5, 0.5], [2.0, 0.5], [2.0, 2.0], [0.5, 2.0]]]]));
    for (select, rows) in [(Ends::Both, &[0, 1, 3][..]), (Ends::Leaving, &[0, 3]), (Ends::Reaching, &[1, 3])]
    {
        viewer.edit_query("a", |query| {
            (query.selection, query.flows.as_mut().unwrap().select) = (Some(area.clone()), select);
        });
        viewer.look_at([0.5, 0.5], 2.0);
        assert_eq!(viewer.pipeline("a").selection().unwrap().rows().unwrap(), rows);
    }
}

#[test]
fn crowded_flows_accumulate_under_the_largest_and_filters_bring_back_the_lines() {
    let (folder, mut random, mut rows) =
        (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(5), String::new());
    for row in 0..9000 {
        let [a, b, c, d] = [(); 4].map(|()| random.f64() * 30.0 - 15.0);
        writeln!(rows, "{a},{b},{c},{d},{}", if row < 5 { 20 } else { row % 10 }).unwrap();
    }
    let mut viewer = flows(&folder, &rows);
    let mut counts = |change: &dyn Fn(&mut mapsieve_document::LayerQuery)| {
        viewer.edit_query("a", change);
        let counts = first_counts(&viewer.look_at([0.5, 0.5], 2.0));
        assert!(viewer.verify().unwrap());
        (counts.survivors, counts.drawn, counts.plotted > 0)
    };
    assert_eq!(counts(&|_| ()), (9000, 0, true));
    assert_eq!(
        counts(&|query| (query.size_by, query.color_by) = (Some(Encoding::of("n")), Some(Encoding::of("n")))),
        (9000, 5, true)
    );
    assert_eq!(counts(&|query| query.filter = "n = 20".into()), (5, 5, false));
}

#[test]
fn a_track_follows_its_times_breaks_at_a_gap_and_has_its_head_between_two_fixes() {
    let folder = tempfile::tempdir().unwrap();
    let text =
        b"lon,lat,id,t\n0,5,a,20\n-20,5,a,0\n-20,-9,b,0\n-10,5,a,10\n0,0,a,15\n10,5,a,500\n20,5,a,510\n";
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text));
    viewer.look_at([0.5, 0.5], 2.0);
    let mut paint = |gap, window| {
        viewer.edit_query("a", |query| {
            query.tracks = Some(Tracks { by: "id".into(), gap });
            query.time = Some(Timeline { start: "t".into(), end: None, window });
        });
        viewer.look_at([0.5, 0.5], 2.0);
        assert!(viewer.verify().unwrap());
        // The last is beside the line, where only a head reaches.
        [[-18.0, 5.0], [-7.0, 5.0], [-2.0, 5.0], [5.0, 5.0], [15.0, 5.0], [-5.0, 5.35]]
            .map(|[lon, lat]| viewer.color_at(lon, lat)[3])
    };
    assert_eq!(paint(None, None).map(|alpha| alpha > 100), [true, true, true, false, true, false]);
    assert!(paint(Some(480.0), None)[3] > 100);
    let [old, young, ahead, _, later, head] = paint(None, Some([0.0, 15.0]));
    assert!(0 < old && old < young / 3 && [ahead, later, head] == [0, 0, 255], "{old} {young} {head}");
}
