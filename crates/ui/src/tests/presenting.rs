use egui::Key;
use egui_kittest::kittest::Queryable;
use mapsieve_compute::gpu::testing;
use mapsieve_document::{Edit, Role};

use super::{Driven, State, window};

#[test]
fn stops_are_marked_captioned_and_presented_by_key_without_panels_or_errors() {
    let mut window = window(&testing::gpu(), "demo:points:2k");
    let first = window.engine().camera();
    window.key_press(Key::M);
    window.settle();
    window.viewer().apply(Edit::SetCamera(first.zoomed(2.0, [100.0, 0.0].into())));
    window.viewer().edit_layers(|_| true, |settings| settings.query.filter = "value > 50".into());
    window.press("Tour");
    window.press("Add a stop here");
    window.enter("Caption 2", "Closer");
    window.key_press(Key::Escape);
    window.settle();
    window.viewer().add_source("missing.csv".into(), mapsieve_io::SourceOptions::default(), Role::Data);
    window.settle();
    window.assert_shows("cannot open it");

    let state = |window: &mut super::Window| {
        let caption = window.viewer().document().decorations.caption.text.clone();
        ((window.engine().camera().zoom - first.zoom).round() as i32, window.layer_query().filter, caption)
    };
    for (key, (zoom, filter, caption)) in
        [(Key::F5, (0, "", "")), (Key::PageDown, (2, "value > 50", "Closer")), (Key::PageUp, (0, "", ""))]
    {
        window.key_press(key);
        window.run_steps(60);
        window.settle();
        assert_eq!(state(&mut window), (zoom, filter.into(), caption.into()));
        assert!(
            window.query_by_label("File").is_none()
                && window.query_by_label_contains("missing.csv").is_none()
        );
        assert_eq!(
            (window.state().map_area.width() > 1050.0, window.engine().prefetch_views.len()),
            (true, 2)
        );
    }
    window.key_press(Key::H);
    window.key_press(Key::Escape);
    window.settle();
    assert!(window.query_by_label("File").is_some() && window.layer_query().filter == "value > 50");

    // The last step is still the one before the presentation.
    window.press("Undo");
    assert_eq!((window.engine().sources.len(), &*window.layer_query().filter), (1, "value > 50"));
}

#[test]
fn the_view_is_saved_as_a_picture_and_a_style_is_one_click_from_the_layers_colours() {
    let (mut window, folder) = (window(&testing::gpu(), "builtin:world"), tempfile::tempdir().unwrap());
    for (label, is_styled) in [("By layer", false), ("Styled", true)] {
        window.press(label);
        assert_eq!(window.engine().sources[0].style.is_some(), is_styled);
    }
    let path = folder.path().join("view.png");
    window.key_press(Key::I);
    window.settle();
    window.enter("Path", path.to_str().unwrap());
    let context = window.ctx.clone();
    let State { panels, viewer, map_area: area } = window.state_mut();
    assert!(panels.take_snapshot(viewer, &context));
    assert_eq!(image::image_dimensions(path).unwrap(), (2 * area.width() as u32, 2 * area.height() as u32));

    let broken =
        mapsieve_tiles::testing::save(folder.path(), "a.json", b"{\"version\": 8,\n\"layers\": [3]}");
    window.open(&broken);
    assert!(window.query_by_label_contains("a.json: line 2").is_some() && window.engine().sources.len() == 1);
}

#[test]
fn the_compass_tilts_the_map_and_lays_it_flat_again() {
    let (mut window, _folder) = super::shops();
    window.press("Tilt the map");
    window.run_steps(40);
    assert_eq!(window.engine().camera().pitch.round() as i32, 50);
    window.press("Face north, and look straight down");
    window.run_steps(40);
    assert!(!window.engine().camera().is_turned());
}

#[test]
fn a_note_is_typed_and_an_empty_one_is_dropped() {
    let (mut window, _folder) = super::shops();
    window.key(egui::Modifiers::NONE, egui::Key::N);
    window.enter("Note 1", "The bakery");
    window.key(egui::Modifiers::NONE, egui::Key::N);
    window.press("Done");
    let notes = &window.viewer().document().notes;
    assert_eq!(notes.iter().map(|note| &note.text[..]).collect::<Vec<_>>(), ["The bakery"]);
}
