//! Layers with far more features than pixels, and than the budget has room for.

use std::fmt::Write;

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::{Gpu, testing};
use mapsieve_document::Edit;
use mapsieve_formats::demo::{Demo, Towns};
use mapsieve_geo::{LonLat, WORLD};
use mapsieve_render::draw::Image;
use mapsieve_style::{PointMode, Shade};
use mapsieve_tiles::testing::save;

use super::{SIZE, first_counts, viewer};
use crate::Viewer;

const SHANGHAI: [f64; 2] = [0.837_38, 0.408_63];

/// The light that each pixel gives, from 0 to 1.
fn brightness(picture: &Image) -> impl Iterator<Item = f64> {
    let light = |&[red, green, blue, alpha]: &[u8; 4]| {
        (f64::from(red) + f64::from(green) + f64::from(blue)) * f64::from(alpha)
    };
    picture.pixels.iter().map(move |pixel| light(pixel) / (3.0 * 255.0 * 255.0))
}

fn settled(gpu: &Gpu, source: &str, mode: PointMode, views: &[([f64; 2], f64)]) -> Vec<(u32, Image)> {
    let mut viewer = viewer(gpu, source);
    viewer.set_point_mode(mode);
    let settle = |&(center, zoom): &([f64; 2], f64)| {
        let stats = viewer.look_at(center, zoom);
        assert!(viewer.verify().unwrap());
        assert_eq!(viewer.notice_text(), "");
        (viewer.engine.data_layers().map(|layer| stats.of(layer.id).survivors).sum(), viewer.picture())
    };
    views.iter().map(settle).collect()
}

#[test]
fn a_layer_over_the_budget_or_the_device_settles_to_the_same_picture() {
    let views = [0.0, 2.3, 5.0, 11.0, 1.0].map(|zoom| (SHANGHAI, zoom));
    for mode in [PointMode::Auto, PointMode::Markers, PointMode::Grid] {
        let (mut paged, failing) = (testing::gpu(), testing::gpu());
        paged.caps.binding_bytes = 300_000;
        failing.fail_beyond(3_000_000);
        let [whole, cramped, lowered] = [paged, testing::with_budget(2_600_000), failing.clone()]
            .map(|gpu| settled(&gpu, "demo:points:600k", mode, &views));
        let (survivors, _) = whole[0];
        assert!(survivors > 200_000 && whole == cramped && whole == lowered, "{mode:?}");
        assert!(failing.budget() < 6_000_000);
    }
}

#[test]
fn shapes_over_the_budget_settle_to_the_same_picture() {
    let views = [3.0, 13.0, 15.0].map(|zoom| (SHANGHAI, zoom));
    let [whole, cramped] = [1 << 30, 13_000_000]
        .map(|budget| settled(&testing::with_budget(budget), "demo:buildings:100k", PointMode::Auto, &views));
    for ((survivors, picture), (cramped_survivors, cramped_picture)) in whole.iter().zip(&cramped) {
        // Pages blend in another order, which may round otherwise.
        assert!(brightness(picture).zip(brightness(cramped_picture)).all(|(a, b)| (a - b).abs() < 0.01));
        assert!(survivors == cramped_survivors && *survivors > 20);
    }
}

#[test]
fn a_resident_point_takes_under_16_bytes() {
    let used = ["demo:points:100k", "demo:points:1100k"].map(|source| {
        let mut viewer = viewer(&testing::gpu(), source);
        viewer.look_at(SHANGHAI, 0.0);
        viewer.gpu.used_bytes()
    });
    assert!((8_000_000..10_000_000).contains(&(used[1] - used[0])), "{used:?}");
}

#[test]
fn no_point_moves_by_a_pixel_and_none_is_left_out() {
    let (positions, mut viewer) =
        (Demo::points(1_000_000).shuffled(), viewer(&testing::gpu(), "demo:points:1M"));
    viewer.set_point_mode(PointMode::Density);
    for zoom in [0.3, 1.7] {
        let counts = first_counts(&viewer.look_at(SHANGHAI, zoom));
        let (view, picture) = (viewer.engine.view(SIZE, 1.0), viewer.picture());
        let mut occupied = vec![false; picture.pixels.len()];
        let mut inside = 0;
        for at in &positions {
            let pixel = view.projection().to_pixels(
                UVec2::from(*at).as_dvec2() + DVec2::X * if at[0] < 1 << 31 { WORLD } else { 0.0 },
            );
            if pixel.cmpge(DVec2::ZERO).all() && pixel.cmplt(SIZE.as_dvec2()).all() {
                occupied[pixel.y as usize * SIZE.x as usize + pixel.x as usize] = true;
                inside += 1;
            }
        }
        assert_eq!([counts.survivors, counts.plotted], [inside; 2]);
        let lit: Vec<_> = picture.pixels.iter().map(|pixel| pixel[3] > 0).collect();
        for (pixels, other) in [(&lit, &occupied), (&occupied, &lit)] {
            let near = |index: usize| {
                (0..9).any(|step| {
                    other.get((index + step / 3 * 256 + step % 3).wrapping_sub(257)) == Some(&true)
                })
            };
            assert!((0..pixels.len()).filter(|&index| pixels[index]).all(near));
        }
    }
}

#[test]
fn a_lone_outlier_shows_beside_a_cluster_in_every_mode() {
    let folder = tempfile::tempdir().unwrap();
    let mut text = "lon,lat\n45,0.01\n".to_owned();
    for row in 0..150_000 {
        writeln!(text, "1.{:03},1.{:03}", row % 1000, row / 1000).unwrap();
    }
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text.as_bytes()));
    let modes = [PointMode::Auto, PointMode::Markers, PointMode::Grid, PointMode::Density];
    for (mode, shade) in
        modes.into_iter().flat_map(|mode| [Shade::Equalised, Shade::Linear].map(|shade| (mode, shade)))
    {
        viewer.edit_appearance(|appearance| (appearance.point_mode, appearance.shade) = (mode, shade));
        let stats = viewer.look_at([0.5, 0.5], 0.0);
        let picture = viewer.picture();
        let brightest = brightness(&picture)
            .enumerate()
            .filter(|(index, _)| index % 256 > 180)
            .map(|(_, light)| light)
            .fold(0.0, f64::max);
        assert!(
            brightest > 0.2 && viewer.survivors(&stats, "a") == 150_001,
            "{mode:?} {shade:?} {brightest}"
        );
        assert_eq!(viewer.engine.thinning_notices(&stats).len(), usize::from(mode == PointMode::Markers));
    }
}

#[test]
fn even_data_shows_no_moire_at_fractional_zooms() {
    let mut viewer = viewer(&testing::gpu(), "demo:uniform:4M");
    viewer.edit_appearance(|appearance| {
        (appearance.point_mode, appearance.shade) = (PointMode::Density, Shade::Linear);
    });
    for zoom in [0.0, 0.13, 0.41, 0.77] {
        viewer.apply(Edit::SetCamera(super::camera([0.5, 0.5], zoom)));
        viewer.draw_complete(UVec2::splat(100), 0.2).unwrap();
        assert!(viewer.verify().unwrap());
        let light: Vec<_> = brightness(&viewer.picture()).collect();
        let mean = light.iter().sum::<f64>() / 1e4;
        for line in 0..100 {
            let [row, column] = [(100, 1), (1, 100)].map(|(across, along)| {
                (0..100).map(|step| light[line * across + step * along]).sum::<f64>() / 100.0
            });
            assert!(
                (row / mean - 1.0).abs() < 0.06 && (column / mean - 1.0).abs() < 0.06,
                "{zoom}: {row} {column} {mean}"
            );
        }
    }
}

/// The greatest ratio between the light of neighbouring `zooms`.
fn greatest_jump(viewer: &mut Viewer, center: [f64; 2], zooms: impl Iterator<Item = f64>) -> f64 {
    let mut light = |zoom| {
        viewer.look_at(center, zoom);
        brightness(&viewer.picture()).sum::<f64>()
    };
    let lights: Vec<_> = zooms.map(&mut light).collect();
    lights.windows(2).map(|pair| (pair[0] / pair[1]).max(pair[1] / pair[0])).fold(0.0, f64::max)
}

#[test]
fn brightness_does_not_jump_between_counters_and_discs() {
    let mut viewer = viewer(&testing::gpu(), "demo:uniform:100k");
    let zooms = (0..25).map(|step| 1.8 + f64::from(step) * 0.02);
    let jump = greatest_jump(&mut viewer, [0.5, 0.5], zooms);
    assert!(jump < 1.05, "{jump}");
    assert_eq!(
        [1.8, 2.28].map(|zoom| first_counts(&viewer.look_at([0.5, 0.5], zoom)).plotted > 0),
        [true, false]
    );
}

#[test]
fn tiny_buildings_leave_their_mark_and_grow_into_shapes_without_a_jump() {
    let town = Towns::new(20_000).buildings(0);
    let center = town.shape(0).unwrap().vertices()[0].to_world() / WORLD;
    let mut viewer = viewer(&testing::gpu(), "demo:buildings:20k");
    let stats = viewer.look_at(center.into(), 8.0);
    assert_eq!(first_counts(&stats).plotted as usize, town.len());
    // Shapes become dots at whole zooms.
    for zoom in [10.0, 11.0, 12.0, 13.0] {
        let jump = greatest_jump(&mut viewer, center.into(), [zoom - 0.001, zoom + 0.001].into_iter());
        assert!(jump < 1.15, "{zoom}: {jump}");
    }
}

#[test]
fn neighbours_with_a_long_border_are_simplified_and_show_no_gap() {
    let (mut random, mut lon) = (fastrand::Rng::with_seed(4), 0.0);
    let mut step = |index: u32| {
        lon += (random.f64() - 0.5) * 0.1 - lon * 0.001;
        LonLat { lon, lat: f64::from(index) * 0.003 - 30.0 }
    };
    let border: Vec<_> = (0..=20_000).map(&mut step).map(|at| format!("{} {}", at.lon, at.lat)).collect();
    let backwards: Vec<_> = border.iter().rev().cloned().collect();
    let text = format!(
        "wkt\n\"POLYGON((-40 -30,{},-40 30,-40 -30))\"\n\"POLYGON((40 -30,40 0,40 30,{},40 -30))\"\n",
        border.join(","),
        backwards.join(",")
    );
    let folder = tempfile::tempdir().unwrap();
    let mut viewer = viewer(&testing::gpu(), save(folder.path(), "a.csv", text.as_bytes()));
    for zoom in [1.5, 2.0, 3.9, 6.2] {
        let stats = viewer.look_at([0.5, 0.5], zoom);
        let picture = viewer.picture();
        assert!(picture.pixels.iter().all(|pixel| pixel[3] >= picture.at(0, 0)[3].min(76)), "{zoom}");
        assert!(
            viewer.survivors(&stats, "a") >= 1 && first_counts(&stats).drawn < 8000,
            "{:?}",
            stats.layers
        );
    }
}
