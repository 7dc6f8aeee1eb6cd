//! Every benchmark on a few tiny frames, and the soak test.

use clap::ValueEnum;
use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::testing;
use mapsieve_formats::demo::Demo;
use mapsieve_geo::{Camera, LonLat, View};
use mapsieve_io::{SourceName, SourceOptions};
use mapsieve_render::passes::Cull;

use crate::check::{check_last_frame, check_view};
use crate::data_flight::ascent;
use crate::explore::check_pick;
use crate::feature_sample::FeatureSample;
use crate::soak::Sample;
use crate::{Benchmark, CameraPath, Check, Soak, Workload};

fn tiny(source: Option<SourceName>) -> Workload {
    let size = UVec2::new(96, 54);
    let camera = |zoom| Camera::new(LonLat { lon: 2.35, lat: 48.86 }.to_world(), zoom);
    let mut path = CameraPath::starting_at(View::new(camera(0.0), size, 1.0));
    path.add(camera(0.0));
    path.add(camera(3.0));
    Workload {
        mode: mapsieve_style::PointMode::Auto,
        query: mapsieve_document::LayerQuery::default(),
        field: None,
        angles: [0.0; 2],
        n: 9000,
        moving: 9000,
        buildings: 500,
        frames: 4,
        size,
        source,
        options: SourceOptions::default(),
        cull: Cull::default(),
        path: Some(path),
        style: None,
    }
}

fn fixture(name: &str) -> SourceName {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/c1c4801");
    SourceName::Path(folder.join(name))
}

#[test]
fn every_benchmark_is_verified_and_those_of_frames_give_wall_times() {
    use Benchmark::{
        BuildingsFlight, Density, Filter, FilterColored, PointsFlight, Replay, Strategies, TilesFlight,
        TypedFilter, TypedFilterInUse,
    };
    let of_frames = [
        TilesFlight,
        PointsFlight,
        BuildingsFlight,
        Density,
        Filter,
        FilterColored,
        Strategies,
        Replay,
        TypedFilter,
        TypedFilterInUse,
    ];
    let (gpu, workload) = (testing::gpu(), tiny(None));
    for benchmark in Benchmark::value_variants() {
        let measured = benchmark.run(&gpu, &workload).unwrap();
        assert_eq!(measured.check, Check::Passed, "{benchmark:?}");
        assert_eq!(measured.wall.is_some(), of_frames.contains(benchmark), "{benchmark:?}");
    }
}

#[test]
fn flights_over_heatmaps_cells_flows_and_tracks_are_verified() {
    use mapsieve_document::{Flows, LayerQuery, Timeline, Tracks};
    use mapsieve_style::PointMode;
    let flows = Some(Flows { to_x: "value".into(), to_y: "value".into(), ..Default::default() });
    let tracks = Some(Tracks { by: "kind".into(), gap: None });
    let time = Some(Timeline { start: "time".into(), ..Default::default() });
    for (mode, query) in [
        (PointMode::Heatmap, LayerQuery::default()),
        (PointMode::Hex, LayerQuery::default()),
        (PointMode::Auto, LayerQuery { flows, ..Default::default() }),
        (PointMode::Auto, LayerQuery { tracks, time, ..Default::default() }),
    ] {
        let measured = Benchmark::PointsFlight.run(&testing::gpu(), &Workload { mode, query, ..tiny(None) });
        assert_eq!(measured.unwrap().check, Check::Passed, "{mode:?}");
    }
}

#[test]
fn tilted_flights_with_heights_are_verified() {
    let height_by = Some(mapsieve_document::Heights { field: "value".into(), scale: None });
    let query = mapsieve_document::LayerQuery { height_by, ..Default::default() };
    let workload = Workload { query, angles: [30.0, 60.0], ..tiny(None) };
    for benchmark in [Benchmark::PointsFlight, Benchmark::BuildingsFlight] {
        assert_eq!(benchmark.run(&testing::gpu(), &workload).unwrap().check, Check::Passed, "{benchmark:?}");
    }
}

#[test]
fn files_of_points_and_of_shapes_are_picked_and_filtered() {
    let gpu = testing::gpu();
    for name in ["sorted/towns.parquet", "data/zones.geojson"] {
        for benchmark in [Benchmark::Hover, Benchmark::TypedFilter, Benchmark::Load] {
            let measured = benchmark.run(&gpu, &tiny(Some(fixture(name)))).unwrap();
            assert!(measured.check == Check::Passed && measured.n > 0, "{benchmark:?} on {name}");
        }
    }
}

#[test]
fn a_check_of_nothing_or_of_no_frame_does_not_pass() {
    let (gpu, workload) = (testing::gpu(), tiny(None));
    let mut empty = workload.empty_viewer(&gpu).unwrap();
    assert_eq!(check_view(&mut empty, workload.size, 1.0).unwrap(), Check::Empty);
    let mut check = Check::Empty;
    let outcomes = [Check::Passed, Check::Empty, Check::Skipped, Check::Passed, Check::Failed].map(|next| {
        check &= next;
        check
    });
    assert_eq!(outcomes, [Check::Passed, Check::Passed, Check::Skipped, Check::Skipped, Check::Failed]);

    let mut undrawn = workload.empty_viewer(&gpu).unwrap();
    workload.add_source(&mut undrawn, SourceName::Demo(Demo::points(100).to_string()));
    undrawn.load_watched(workload.size, 1.0, |_| ()).unwrap();
    assert_eq!(check_last_frame(&undrawn).unwrap(), Check::Skipped);
}

#[test]
fn a_pick_that_misses_a_point_fails_and_one_at_sea_checks_nothing() {
    let viewer = tiny(None).open(&testing::gpu(), Demo::points(100)).unwrap();
    let index = viewer.engine.data_layers().find_map(|layer| layer.pipeline.index()).unwrap();
    let point = FeatureSample::of(&viewer.engine).nearest(DVec2::ZERO).unwrap();
    let outcomes = [point, DVec2::ZERO].map(|cursor| check_pick(index, cursor, 100.0, None).unwrap());
    assert_eq!(outcomes, [Check::Failed, Check::Empty]);
}

#[test]
fn the_ascent_passes_over_shapes_and_leaves_out_the_origin() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("places.csv");
    let rows = |geometry: &str, count| format!("\"{geometry}\"\n").repeat(count);
    let text =
        [rows("POINT (0 0)", 50), rows("POINT (-90 0)", 3), rows("POLYGON ((89 -1, 91 -1, 91 1, 89 -1))", 9)];
    std::fs::write(&file, format!("wkt\n{}", text.concat())).unwrap();
    let workload = Workload { frames: 100, ..tiny(Some(SourceName::Path(file))) };
    let viewer = workload.open(&testing::gpu(), Demo::points(1)).unwrap();
    let stay = Camera::new(DVec2::splat(1e9), 4.5);
    let cameras = ascent(&workload, &FeatureSample::of(&viewer.engine), DVec2::ZERO, &[stay]);
    assert!(cameras.is_sorted_by(|a, b| a.zoom >= b.zoom));
    let (staying, rising): (Vec<Camera>, Vec<_>) = cameras.iter().partition(|camera| camera.center.x < 1.1e9);
    assert_eq!([staying.len(), rising.len()], [5, 100]);
    assert!(rising.iter().all(|camera| (LonLat::from_world(camera.center).lon - 90.0).abs() < 1e-3));
}

#[test]
fn a_walk_tells_memory_that_grows_from_memory_that_wavers() {
    let mut soak = Soak::new(&testing::gpu(), Vec::new(), [64, 48].into(), 1).unwrap();
    soak.walk(std::time::Duration::ZERO, |_| Ok(())).unwrap();
    assert!(soak.frames == 90 && soak.samples[0].host > 0 && soak.trend().is_none());
    let mut grows = |megabytes: fn(u64) -> u64| {
        soak.samples = (0..40).map(|round| Sample { host: megabytes(round) << 20, gpu: 0 }).collect();
        soak.has_grown()
    };
    assert_eq!([grows(|round| 300 + round % 3 * 20), grows(|round| 300 + 3 * round)], [false, true]);
}
