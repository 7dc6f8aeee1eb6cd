use egui::{Key, pos2};
use egui_kittest::kittest::Queryable;
use mapsieve_compute::gpu::testing;
use mapsieve_core::text::round_distance;
use mapsieve_style::{PointMode, Shade};

use super::{Driven, Window, window};

#[test]
fn without_timestamps_the_profiler_says_so_and_still_counts() {
    let mut gpu = testing::gpu();
    gpu.caps.timestamps = false;
    let window = window(&gpu, "demo:points:1234");
    assert!(window.query_all_by_label("n/a").count() >= 14 && window.query_by_label("0.000").is_none());
    assert!(window.query_all_by_label("1,234").count() >= 2);
}

#[test]
fn a_source_that_fails_is_explained_in_the_window_and_can_be_removed() {
    let mut window = window(&testing::gpu(), "no-such.pmtiles");
    assert!(window.query_by_label_contains("no-such.pmtiles: cannot open it").is_some());
    window.get_by_label("×").click();
    window.run();
    assert!(window.query_by_label_contains("cannot open it").is_none());
}

#[test]
fn a_layer_is_hidden_from_the_list() {
    let mut window = window(&testing::gpu(), "demo:points:100");
    window.get_by_role_and_label(egui::accesskit::Role::CheckBox, "points").click();
    window.run();
    assert!(window.engine().scene().layers.is_empty());
}

#[test]
fn the_wheel_zooms_about_the_cursor_and_the_window_comes_to_rest() {
    let mut window = window(&testing::gpu(), "demo:points:100");
    let before = window.engine().camera();
    window.hover_at(pos2(700.0, 361.0));
    window.event(egui::Event::MouseWheel {
        unit: egui::MouseWheelUnit::Line,
        delta: egui::vec2(0.0, 4.0),
        phase: egui::TouchPhase::Move,
        source: egui::MouseWheelSource::Unknown,
        modifiers: egui::Modifiers::NONE,
    });
    window.run();
    let after = window.engine().camera();
    assert!((after.zoom - before.zoom - 2.0).abs() < 1e-9);
    let shift = (after.center.x - before.center.x).rem_euclid(mapsieve_geo::WORLD) / before.resolution();
    assert!((shift / 0.75 - 190.0).abs() < 3.0, "{shift}");

    window.key_press(Key::Minus);
    window.run();
    assert!((window.engine().camera().zoom - before.zoom - 1.0).abs() < 1e-9);
}

#[test]
fn the_scale_bar_shows_round_distances() {
    assert_eq!(
        [0.7, 19.0, 999.0, 2_400_000.0].map(round_distance).map(|(_, label)| label),
        ["50 cm", "10 m", "500 m", "2000 km"]
    );
}

/// Lets the map finish what the panels have set off, and returns the middle of the data in whole degrees.
fn settle(window: &mut Window) -> [i32; 2] {
    window.settle();
    let center = mapsieve_geo::LonLat::from_world(window.engine().camera().center);
    [center.lon, center.lat].map(|degrees| degrees.round() as i32)
}

fn table(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

#[test]
fn a_missing_crs_is_asked_for() {
    let file = table("easting,northing\n325000,673000\n326000,674000\n");
    let mut window = window(&testing::gpu(), file.path());
    assert!(window.query_by_label_contains("a CRS is needed").is_some());
    window.get_by_label("Which CRS is it in?").focus();
    window.run();
    window.get_by_label("Which CRS is it in?").type_text("epsg:27700");
    window.key_press(Key::Enter);
    assert_eq!(settle(&mut window), [-3, 56]);
}

#[test]
fn a_crs_can_be_picked_by_its_name() {
    let file = table("easting,northing\n325000,673000\n326000,674000\n");
    let mut window = window(&testing::gpu(), file.path());
    window.get_by_label("Which CRS is it in?").focus();
    window.run();
    window.get_by_label("Which CRS is it in?").type_text("british national");
    window.run();
    window.get_by_label("OSGB36 / British National Grid (EPSG:27700)").click();
    assert_eq!(settle(&mut window), [-3, 56]);
}

#[test]
fn other_columns_can_be_chosen_and_swapped() {
    let file = table("pickup_lon,pickup_lat,dropoff_lon,dropoff_lat\n10,20,30,40\n");
    let mut window = window(&testing::gpu(), file.path());
    assert_eq!(settle(&mut window), [10, 20]);
    window.get_by_label("x from 'dropoff_lon', y from 'dropoff_lat'").click();
    assert_eq!(settle(&mut window), [30, 40]);
    window.get_by_label("Swap x and y").click();
    assert_eq!(settle(&mut window), [40, 30]);
}

#[test]
fn rows_at_the_origin_are_counted_left_out_of_the_first_view_and_hidden_in_a_click() {
    let file = table("lon,lat\n10,20\n0,0\n0,0\n");
    let mut window = window(&testing::gpu(), file.path());
    for resident in [1, 3] {
        window.get_by_label("Hide 2 rows at 0,0").click();
        assert_eq!(settle(&mut window), [10, 20]);
        assert_eq!(window.engine().data_layers().next().unwrap().resident, resident);
    }
}

#[test]
fn the_mode_is_changed_and_demos_are_offered() {
    let mut window = window(&testing::gpu(), "demo:points:100");
    for label in ["grid", "log", "Demos"] {
        window.get_by_label(label).click();
        window.run();
    }
    let appearance = &window.viewer().document().appearance;
    assert_eq!((appearance.point_mode, appearance.shade), (PointMode::Grid, Shade::Log));
    assert!(window.query_by_label_contains(" buildings").is_some());
}

#[test]
fn a_city_or_a_coordinate_is_gone_to() {
    let mut window = window(&testing::gpu(), "demo:points:100");
    for (typed, expected) in [("reykjavik", [-22, 64]), ("33.9 S, 151.2 E", [151, -34])] {
        window.press("Go to");
        window.enter("City or coordinate", typed);
        assert_eq!(settle(&mut window), expected);
    }
}
