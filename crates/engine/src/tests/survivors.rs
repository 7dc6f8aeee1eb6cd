use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::testing;
use mapsieve_document::Edit;
use mapsieve_formats::demo::Demo;
use mapsieve_geo::{Camera, WORLD};
use mapsieve_render::draw::Frame;
use mapsieve_render::passes::points::{PointView, Rebuild, reference};
use mapsieve_style::PointMode;
use mapsieve_tiles::testing::{LINE, feature, folder, id, layer, point, tile};

use super::{SIZE, first_counts, town, viewer, whole_zoom};

#[test]
fn lists_equal_the_cpus_on_random_views_across_pages() {
    // Zoom 2 is sparse, so parents stand in; the counts straddle a chunk's size.
    let tiles = whole_zoom(0).chain(whole_zoom(1)).chain(whole_zoom(2).step_by(3));
    let folder =
        folder(tiles.zip([255, 256, 257, 700].into_iter().cycle()).map(|(id, count)| town(id, count)));
    for mut gpu in testing::both_paths() {
        gpu.caps.binding_bytes = 200_000;
        let (mut viewer, mut random) = (viewer(&gpu, folder.path()), fastrand::Rng::with_seed(2));
        let mut survivors = 0;
        for round in 0..16 {
            if round == 12 {
                viewer.set_filter("paths", "number % 3 > 0");
            }
            let stats = viewer.look_at([random.f64(), random.f64()], random.f64() * 3.5);
            assert!(viewer.verify().unwrap());
            assert_eq!(viewer.notice_text(), "");
            survivors += viewer.survivors(&stats, "paths");
        }
        assert!(survivors > 200 && viewer.engine.store.pages().len() > 2);
    }
}

#[test]
fn features_count_once_across_buffers_parts_and_world_copies() {
    let long: Vec<_> = (0..400).map(|step| [step * 10, 4000 + step % 2]).collect();
    let left = tile(vec![
        layer("dots", vec![point(4090, 4000), point(4096, 4050)]),
        layer("long", vec![feature(LINE, &[&long])]),
    ]);
    let right = tile(vec![layer("dots", vec![point(-6, 4000), point(0, 4050)])]);
    let folder = folder([(id(1, 0, 0), left), (id(1, 1, 0), right)]);
    let mut viewer = viewer(&testing::gpu(), folder.path());
    viewer.apply(Edit::SetCamera(Camera::new(DVec2::splat(WORLD / 2.0), 0.0)));
    let stats = viewer.draw_complete(UVec2::new(1400, 64), 1.0).unwrap();
    assert_eq!([viewer.survivors(&stats, "dots"), viewer.survivors(&stats, "long")], [2, 1]);
    let picture = viewer.picture();
    assert!(
        [188, 700, 1212].iter().all(|&x| picture.at(x, 29)[3] == 255),
        "each copy of the world shows the dot"
    );
}

#[test]
fn points_in_view_equal_a_count_in_degrees_across_the_antimeridian() {
    let mut viewer = viewer(&testing::gpu(), "demo:points:200k");
    viewer.set_point_mode(PointMode::Density);
    viewer.apply(Edit::SetCamera(Camera::fitting(
        "112.5,-45,-67.5,45".parse().unwrap(),
        DVec2::new(256.0, 1000.0),
    )));
    let stats = viewer.draw_complete(UVec2::new(256, 1000), 1.0).unwrap();
    let longitudes =
        Demo::points(200_000).shuffled().into_iter().map(|at| f64::from(at[0]) / WORLD * 360.0 - 180.0);
    let expected = longitudes.filter(|lon| !(-67.5..112.5).contains(lon)).count() as u32;
    assert_eq!([first_counts(&stats).survivors, first_counts(&stats).plotted], [expected; 2]);
}

#[test]
fn the_gpu_turns_from_density_to_markers_as_the_crowd_thins() {
    let mut viewer = viewer(&testing::gpu(), "demo:points:100k");
    for (zoom, crowded) in [(0.0, true), (6.0, false)] {
        let counts = first_counts(&viewer.look_at([0.5065, 0.344], zoom));
        assert!(viewer.verify().unwrap());
        assert_eq!((counts.plotted > 0, counts.drawn > 0), (crowded, !crowded));
        assert!(viewer.picture().pixels.iter().filter(|pixel| pixel[3] > 0).count() > 50);
    }
}

#[test]
fn draws_do_not_grow_with_tiles() {
    let folder = folder(whole_zoom(3).map(|id| town(id, 20)));
    let mut viewer = viewer(&testing::gpu(), folder.path());
    assert_eq!([4.0, 0.0].map(|zoom| viewer.look_at([0.43, 0.43], zoom).draws), [3, 3]);
}

#[test]
fn an_overflow_grows_the_list_and_draws_again() {
    let folder = folder([town(id(0, 0, 0), 600)]);
    let pictures = [10, 1 << 20].map(|capacity| {
        let mut viewer = viewer(&testing::gpu(), folder.path());
        viewer.renderer.set_capacity(capacity);
        assert_eq!(viewer.look_at([0.5, 0.5], 0.0).overflow, 0);
        viewer.picture()
    });
    assert!(pictures[0] == pictures[1]);
}

#[test]
fn a_steady_frame_allocates_nothing_and_needs_no_timestamps() {
    let folder = folder([town(id(0, 0, 0), 50)]);
    let mut gpu = testing::gpu();
    gpu.caps.timestamps = false;
    let mut viewer = viewer(&gpu, folder.path());
    viewer.look_at([0.5, 0.5], 0.0);
    let used = gpu.used_bytes();
    let stats = viewer.look_at([0.51, 0.5], 0.1);
    assert_eq!(gpu.used_bytes(), used);
    assert!(stats.timings.passes.len() == 6 && stats.timings.passes.iter().all(|(_, time)| time.is_none()));
    assert!(viewer.survivors(&stats, "trees") > 0);
}

#[test]
fn a_frame_culls_with_one_view_and_draws_a_part_of_another() {
    let dots = tile(vec![layer("dots", vec![point(2048, 2048), point(2848, 2048)])]);
    let folder = folder([(id(0, 0, 0), dots)]);
    let mut viewer = viewer(&testing::gpu(), folder.path());
    viewer.look_at([0.5, 0.5], 0.0);
    let (part_corner, part_size) = (UVec2::new(120, 90), UVec2::new(120, 12));
    let frame = Frame {
        cull: viewer.engine.view(SIZE / 4, 1.0),
        part_corner,
        part_size,
        ..viewer.engine.view(SIZE, 1.0).into()
    };
    let mut encoder = viewer.gpu.encoder();
    viewer.encode(&mut encoder, frame).unwrap();
    viewer.gpu.finish(encoder).unwrap();
    let picture = viewer.picture();
    assert_eq!((picture.size, picture.at(8, 6)[3], picture.at(108, 6)[3]), (part_size, 255, 0));
}

#[test]
fn moving_points_are_indexed_anew_in_each_frame() {
    let homes = Demo::points(9000).in_morton_order();
    for gpu in testing::both_paths() {
        let mut viewer = viewer(&gpu, "demo:moving:9000");
        viewer.look_at([0.72, 0.44], 3.0);
        let still = viewer.picture();
        let view = viewer.engine.view(SIZE, 1.0);
        let mut encoder = gpu.encoder();
        viewer.encode(&mut encoder, Frame { seconds: 2.5, ..view.into() }).unwrap();
        gpu.finish(encoder).unwrap();
        assert!(viewer.verify().unwrap());
        let window = PointView::covering(view, 4).unwrap();
        let expected = reference::surviving(&window, &reference::moved(&homes, Rebuild::ticks(2.5)));
        assert_eq!(first_counts(&viewer.drain().unwrap()[0]).survivors as usize, expected.len());
        assert!(expected.len() > 100 && viewer.picture() != still);
    }
}
