use std::collections::BTreeSet;

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::testing;
use mapsieve_document::Edit;
use mapsieve_geo::{Camera, WORLD};
use mapsieve_render::draw::Image;
use mapsieve_style::{LayerStyle, Theme};
use mapsieve_tiles::testing::{LINE, POLYGON, feature, folder, id, layer, point, ring, square, tile};

use super::{SIZE, viewer, whole_zoom};

fn alphas(picture: &Image) -> BTreeSet<u8> {
    picture.pixels.iter().map(|pixel| pixel[3]).collect()
}

/// The sum of alpha, and its centre.
fn coverage(picture: &Image) -> (f64, DVec2) {
    let place = |index: u32| UVec2::new(index % picture.size.x, index / picture.size.x).as_dvec2() + 0.5;
    let weights =
        || (0..).zip(&picture.pixels).map(|(index, pixel)| (f64::from(pixel[3]) / 255.0, place(index)));
    let total = weights().map(|(weight, _)| weight).sum();
    (total, weights().map(|(weight, place)| place * weight).sum::<DVec2>() / total)
}

#[test]
fn translucent_fills_have_no_seams_at_tile_edges_stand_ins_or_the_antimeridian() {
    let covered = |id| (id, tile(vec![layer("zone", vec![square(-128, 4224)])]));
    let folder = folder(whole_zoom(0).chain(whole_zoom(2).filter(|&tile| tile != id(2, 1, 1))).map(covered));
    let mut viewer = viewer(&testing::gpu(), folder.path());
    for (center, zoom) in
        [([0.50017, 0.49989], 2.37), ([0.99993, 0.50021], 2.6), ([0.0, 0.5], 22.0), ([0.5, 0.5], 22.0)]
    {
        viewer.look_at(center, zoom);
        assert_eq!(alphas(&viewer.picture()), [115].into(), "at {center:?}, zoom {zoom}");
    }
}

#[test]
fn a_parent_shows_only_where_its_children_are_missing() {
    let covered = |name| tile(vec![layer(name, vec![square(0, 4096)])]);
    let folder = folder([
        (id(0, 0, 0), covered("water")),
        (id(1, 0, 0), covered("land")),
        (id(1, 1, 1), tile(vec![])),
    ]);
    let mut viewer = viewer(&testing::gpu(), folder.path());
    viewer.look_at([0.5, 0.5], 1.0);
    let picture = viewer.picture();
    let [land, water] = ["land", "water"].map(|name| LayerStyle::for_name(name).color(Theme::Dark).0);
    assert_eq!(
        [picture.at(127, 95), picture.at(128, 95), picture.at(127, 96), picture.at(128, 96)],
        [land, water, water, [0; 4]]
    );
}

#[test]
fn points_lie_over_lines_over_fills_with_holes() {
    let mut hole = ring(1700, 1900);
    hole.reverse();
    let layers = vec![
        layer("dots", vec![point(2048, 2048)]),
        layer("roads", vec![feature(LINE, &[&[[0, 2052], [4096, 2052]]])]),
        layer("water", vec![feature(POLYGON, &[&ring(0, 4096), &hole])]),
    ];
    let folder = folder([(id(16, 0, 0), tile(layers))]);
    let mut viewer = viewer(&testing::gpu(), folder.path());
    viewer.look_at([0.5 / 65536.0; 2], 16.0);
    let picture = viewer.picture();
    let [dots, roads, water] =
        ["dots", "roads", "water"].map(|name| LayerStyle::for_name(name).color(Theme::Dark).0);
    assert_eq!(
        [picture.at(128, 96), picture.at(20, 96), picture.at(20, 20), picture.at(97, 65)],
        [dots, roads, water, [0; 4]]
    );
}

#[test]
fn a_line_has_its_width_soft_edges_and_joins_that_blend_once() {
    let bend = [[1600, 1600], [2400, 1600], [2400, 2200]];
    let folder = folder([(id(20, 0, 0), tile(vec![layer("track", vec![feature(LINE, &[&bend])])]))]);
    let mut viewer = viewer(&testing::gpu(), folder.path());
    let center = [0.5004, 0.5007].map(|within| within / 1_048_576.0);
    viewer.look_at(center, 20.0);
    viewer.edit_layers(|layer| layer.name == "track", |settings| settings.set_opacity(0.5));
    viewer.look_at(center, 20.0);
    let picture = viewer.picture();
    assert!(
        alphas(&picture).len() > 8 && alphas(&picture).last().unwrap().abs_diff(128) <= 1,
        "{:?}",
        alphas(&picture)
    );
    let (length, radius) = (175.0, 3.6);
    let expected = 0.5 * (length * 2.0 * radius + (1.25 * std::f64::consts::PI - 1.0) * radius * radius);
    assert!(
        (coverage(&picture).0 / expected - 1.0).abs() < 0.01,
        "{} against {expected}",
        coverage(&picture).0
    );
}

#[test]
fn nothing_wobbles_at_zoom_22() {
    let home = id(14, 16_001, 12_345);
    let folder = folder([(home, tile(vec![layer("dots", vec![point(1234, 3210)])]))]);
    let (corner, _) = home.to_world();
    let dot = corner + DVec2::new(1234.0, 3210.0) * 64.0;
    let mut viewer = viewer(&testing::gpu(), folder.path());
    for step in 0..8 {
        let offset = DVec2::new(0.37, -0.21) * f64::from(step);
        viewer.look_at(((dot - offset * 2.0) / WORLD).into(), 22.0);
        let (_, center) = coverage(&viewer.picture());
        assert!(center.abs_diff_eq(SIZE.as_dvec2() / 2.0 + offset, 0.03));
    }
}

#[test]
fn widths_and_tile_zoom_are_in_logical_pixels() {
    let line = |name| tile(vec![layer(name, vec![feature(LINE, &[&[[0, 2000], [4096, 2000]]])])]);
    let folder = folder([(id(0, 0, 0), line("coarse")), (id(1, 0, 0), line("fine"))]);
    let areas = [1, 2].map(|scale| {
        let mut viewer = viewer(&testing::gpu(), folder.path());
        viewer.apply(Edit::SetCamera(Camera::new(DVec2::splat(WORLD / 2.0), 0.5)));
        viewer.draw_complete(SIZE * scale, scale.into()).unwrap();
        assert_eq!(viewer.engine.data_layers().map(|layer| &layer.name).collect::<Vec<_>>(), ["coarse"]);
        coverage(&viewer.picture()).0
    });
    assert!((areas[1] / areas[0] - 4.0).abs() < 0.05, "{areas:?}");
}
