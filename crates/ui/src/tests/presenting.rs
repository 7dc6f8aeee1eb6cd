use egui::Key;
use egui_kittest::kittest::Queryable;
use mapsieve_compute::gpu::testing;

use super::{Driven, window};

#[test]
fn stops_are_marked_captioned_and_presented_by_key_without_panels_or_errors() {
    let mut window = window(&testing::gpu(), "demo:points:2k");
    let first = window.map().camera;
    window.key_press(Key::M);
    window.settle();
    window.map().camera = first.zoomed(2.0, [100.0, 0.0].into());
    window.map().sources[0].layers.get_mut("points").unwrap().pipeline.query.filter = "value > 50".into();
    window.press("Tour (1)");
    window.press("Add a stop here M");
    window.enter("Caption 2", "Closer");
    window.key_press(Key::Escape);
    window.map().open(
        "missing.csv".into(),
        mapsieve_io::SourceOptions::default(),
        mapsieve_engine::Role::Data,
    );
    window.settle();
    assert!(window.query_by_label_contains("missing.csv: ").is_some());

    let state = |window: &mut super::Window| {
        let map = window.map();
        let filter = map.sources[0].layers["points"].pipeline.query.filter.clone();
        ((map.camera.zoom - first.zoom).round() as i32, filter, map.decorations.caption.0.clone())
    };
    for (key, expected) in
        [(Key::F5, (0, "", "")), (Key::PageDown, (2, "value > 50", "Closer")), (Key::PageUp, (0, "", ""))]
    {
        window.key_press(key);
        window.run_steps(60);
        window.settle();
        assert_eq!(state(&mut window), (expected.0, expected.1.into(), expected.2.into()));
        assert!(
            window.query_by_label("File").is_none()
                && window.query_by_label_contains("missing.csv").is_none()
        );
        assert_eq!((window.state().2.width() > 1050.0, window.map().prefetch.len()), (true, 2));
    }
    window.key_press(Key::Escape);
    window.settle();
    assert!(window.query_by_label("File").is_some() && state(&mut window).1 == "value > 50");
}

#[test]
fn the_view_is_saved_as_a_picture_and_a_style_is_one_click_from_the_layers_colours() {
    let (mut window, folder) = (window(&testing::gpu(), "builtin:world"), tempfile::tempdir().unwrap());
    for (label, is_styled) in [("By layer", false), ("Styled", true)] {
        window.press(label);
        assert_eq!(window.map().sources[0].wears.is_some(), is_styled);
    }
    let path = folder.path().join("view.png");
    window.key_press(Key::I);
    window.settle();
    window.press("2×");
    window.enter("Path", path.to_str().unwrap());
    let context = window.ctx.clone();
    let (panels, viewer, area) = window.state_mut();
    assert!(panels.take_snapshot(viewer, &context));
    assert_eq!(image::image_dimensions(path).unwrap(), (2 * area.width() as u32, 2 * area.height() as u32));

    let broken =
        mapsieve_tiles::testing::save(folder.path(), "a.json", b"{\"version\": 8,\n\"layers\": [3]}");
    window.state_mut().0.files().arriving.push((&broken).into());
    window.settle();
    assert!(window.query_by_label_contains("a.json: line 2").is_some() && window.map().sources.len() == 1);
}
