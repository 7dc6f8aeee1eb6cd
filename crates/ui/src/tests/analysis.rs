//! An analyst's job, with the answers worked out here from the file itself.

use std::path::{Path, PathBuf};

use egui::{Key, Modifiers, pos2};
use egui_kittest::kittest::Queryable;
use mapsieve_compute::gpu::testing;
use mapsieve_core::text::grouped;
use mapsieve_document::{Edit, Framing};
use mapsieve_tiles::testing::save;
use serde_json::Value;

use super::{Driven, SHOPS, Window, window};

struct Quake {
    at: [f64; 2],
    mag: f64,
    time: f64,
    code: String,
}

fn earthquakes() -> (PathBuf, Vec<Quake>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/geojson/earthquakes.json");
    let bytes = std::fs::read(&path).unwrap();
    let quake = |feature: &Value| Quake {
        at: [0, 1].map(|axis| feature["geometry"]["coordinates"][axis].as_f64().unwrap()),
        mag: feature["properties"]["mag"].as_f64().unwrap(),
        time: feature["properties"]["time"].as_f64().unwrap(),
        code: feature["properties"]["code"].as_str().unwrap().into(),
    };
    (
        path,
        serde_json::from_slice::<Value>(&bytes).unwrap()["features"]
            .as_array()
            .unwrap()
            .iter()
            .map(quake)
            .collect(),
    )
}

fn look_at(window: &mut Window, bbox: &str) {
    window.viewer().apply(Edit::Fit(Framing::around(bbox.parse().unwrap())));
    window.settle();
}

#[track_caller]
fn assert_shows(window: &Window, text: &str) {
    assert!(window.query_all_by_label_contains(text).next().is_some(), "the window lacks '{text}'");
}

fn click_on(window: &mut Window, place: [f64; 2]) {
    window.drag(&[window.place_of(place)]);
}

#[test]
#[ignore = "reads ../shared/data"]
fn earthquakes_are_coloured_filtered_played_selected_sorted_exported_and_saved() {
    let (path, quakes) = earthquakes();
    let (folder, mut window) = (tempfile::tempdir().unwrap(), window(&testing::gpu(), &path));
    look_at(&mut window, "-180,-75,180,84");
    window.choose("Colour by", "mag");
    assert_shows(&window, "min -0.8, mean 1.533, max 6.4");
    assert!((quakes.iter().map(|quake| quake.mag).sum::<f64>() / 1707.0 - 1.533).abs() < 5e-4);

    window.enter("Filter", "mga >= 1");
    assert_shows(&window, "did you mean 'mag'?");
    window.enter("Filter", "mag >= 1");
    assert_eq!(window.survivors(), quakes.iter().filter(|quake| quake.mag >= 1.0).count());
    assert_shows(&window, &grouped(window.survivors() as u64));

    window.choose("Time", "time");
    let line = window.get_by_label("Histogram of the timeline").rect();
    window.drag(&[0.1, 0.3, 0.6].map(|share| pos2(line.lerp_inside([share, 0.0]).x, line.center().y)));
    let drawn = window.layer_query().time.unwrap().window.unwrap();
    window.press("Play");
    window.press("Pause");
    let [from, to] = window.layer_query().time.unwrap().window.unwrap();
    assert!(from > drawn[0] && ((to - from) / (drawn[1] - drawn[0]) - 1.0).abs() < 1e-6);
    let kept: Vec<_> =
        quakes.iter().filter(|quake| quake.mag >= 1.0 && (from..=to).contains(&quake.time)).collect();
    assert_eq!(window.survivors(), kept.len());

    // Round the western United States, with a notch that leaves Nevada's north and the states beyond it out.
    look_at(&mut window, "-135,25,-100,50");
    window.press("Lasso");
    let corners =
        [[-128.0, 29.0], [-110.0, 29.0], [-110.0, 35.2], [-120.3, 35.2], [-120.3, 43.0], [-128.0, 43.0]];
    window.drag(&corners.map(|corner| window.place_of(corner)));
    let is_inside = |[lon, lat]: [f64; 2]| {
        (-128.0..-110.0).contains(&lon) && (29.0..43.0).contains(&lat) && (lat < 35.2 || lon < -120.3)
    };
    let selected: Vec<_> = kept.into_iter().filter(|quake| is_inside(quake.at)).collect();
    assert!(selected.len() > 30);
    assert_shows(&window, &format!("{} selected", selected.len()));

    window.press("Sort by mag");
    window.press("Sort by mag");
    let strongest = selected.iter().rev().max_by(|a, b| a.mag.total_cmp(&b.mag)).unwrap();
    let first_cell = window.get_by_label("Sort by mag").rect().center() + egui::vec2(0.0, 19.0);
    window.drag(&[first_cell]);
    assert!(window.place_of(strongest.at).distance(window.state().map_area.center()) < 0.01);

    let (export, project) = (folder.path().join("out.csv"), folder.path().join("quakes.toml"));
    window.press("Export…");
    window.enter("Path", export.to_str().unwrap());
    let mut table = csv::Reader::from_path(export).unwrap();
    let code = table.headers().unwrap().iter().position(|name| name == "code").unwrap();
    assert!(
        table
            .records()
            .map(|record| record.unwrap()[code].to_owned())
            .eq(selected.iter().map(|quake| quake.code.clone()))
    );

    window.key_press_modifiers(Modifiers::COMMAND, Key::S);
    window.settle();
    window.enter("Path", project.to_str().unwrap());
    let mut reopened = super::window(&testing::gpu(), "demo:points:1");
    reopened.press("File");
    reopened.enter("Address", project.to_str().unwrap());
    reopened.press("Table");
    assert_shows(&reopened, &format!("{} selected", selected.len()));
    assert!(
        reopened.state().viewer.renderer.read_picture().unwrap()
            == window.state().viewer.renderer.read_picture().unwrap()
    );
}

#[test]
fn hovering_names_a_feature_and_a_click_lists_and_copies_all_that_lie_there() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = window(&testing::gpu(), &save(folder.path(), "shops.csv", SHOPS));
    window.press("density");
    window.hover_at(window.place_of([3.0, 1.0]));
    window.settle();
    assert_shows(&window, "Cora");
    click_on(&mut window, [1.0, 1.0]);
    for text in ["2 features here", "Alba", "Bruno", "staff"] {
        assert_shows(&window, text);
    }

    let value = window.query_all_by_label("Bruno").next().unwrap().rect().center();
    window.hover_at(value);
    window.drag_at(value);
    window.event(egui::Event::PointerButton {
        pos: value,
        button: egui::PointerButton::Primary,
        pressed: false,
        modifiers: Modifiers::NONE,
    });
    window.step();
    assert_eq!(window.output().platform_output.commands, [egui::OutputCommand::CopyText("Bruno".into())]);
}

#[test]
fn legends_and_charts_filter_and_undo_takes_each_step_back() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = window(&testing::gpu(), &save(folder.path(), "shops.csv", SHOPS));
    window.choose("Colour by", "kind");
    window.choose("Chart", "staff");
    window.get_by_role_and_label(egui::accesskit::Role::Button, "bar").click();
    window.settle();
    assert_shows(&window, "min 2, mean 5.5, max 9");
    let chart = window.get_by_label("Histogram of staff").rect();
    window.drag(&[0.5, 0.7, 1.0].map(|share| chart.lerp_inside([share, 0.5])));
    assert_eq!(window.survivors(), 1);
    let mut step = |label| {
        window.press(label);
        window.survivors()
    };
    assert_eq!(
        ["Undo", "Undo", "Redo", "Clear filters", "Keep bar", "Keep bakery"].map(&mut step),
        [2, 4, 2, 4, 2, 4]
    );
}

#[test]
fn an_area_selects_what_it_holds_and_counts_it() {
    let folder = tempfile::tempdir().unwrap();
    let zones =
        b"zone,wkt\nwest,\"POLYGON((0 0,4 0,4 3,0 3,0 0))\"\neast,\"POLYGON((4 0,8 0,8 3,4 3,4 0))\"\n";
    let mut window = window(&testing::gpu(), &save(folder.path(), "shops.csv", SHOPS));
    window.state_mut().panels.files().arriving.push((&save(folder.path(), "zones.geo.csv", zones)).into());
    window.settle();
    window.press("Area");
    click_on(&mut window, [3.99, 2.5]);
    assert_shows(&window, "3 selected");

    window.get_by_role_and_label(egui::accesskit::Role::ComboBox, "Layer").click();
    window.run_steps(3);
    let name = window.engine().data_layers().last().unwrap().name.clone();
    window.press(&format!("Explore {name}"));
    egui::Popup::close_all(&window.ctx);
    window.choose("Count", "shops");
    assert_shows(&window, "min 1, mean 2, max 3");
    window.choose("Average", "staff");
    assert_shows(&window, "min 5, mean 5, max 5");
}
