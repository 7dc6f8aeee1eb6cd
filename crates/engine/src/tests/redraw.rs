//! Frames on demand: every change causes one, and nothing else does.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mapsieve_compute::gpu::{Gpu, testing};
use mapsieve_document::{
    Appearance, CameraSetting, Decorations, Document, Edit, Editor, Encoding, Framing, LayerSettings, Role,
    SourceEntry, Stop,
};
use mapsieve_io::SourceOptions;
use mapsieve_render::draw::{Frame, Image};
use mapsieve_style::{PointMode, Theme};
use mapsieve_tiles::testing::{Server, folder, id, layer, save, square, tile};
use parking_lot::RwLock;
use serde_json::json;
use tempfile::TempDir;

use super::{SIZE, camera, options, places, town, viewer, whole_zoom};
use crate::{LabelFade, UploadMode, Viewer};

const MIDDLE: [f64; 2] = [0.5, 0.5];

impl Viewer {
    fn is_outdated(&self) -> bool {
        self.has_changed(self.engine.view(SIZE, 1.0))
    }

    /// Updates, and draws only if the window would. Returns whether it drew.
    fn tick(&mut self) -> bool {
        self.engine.update(SIZE, 1.0, UploadMode::Interactive);
        let is_due = self.is_outdated() || self.is_unsettled();
        if is_due {
            let (mut encoder, seconds) = (self.gpu.encoder(), self.engine.labels_placed_at + 0.1);
            self.encode(&mut encoder, Frame { seconds, ..self.engine.view(SIZE, 1.0).into() }).unwrap();
            self.gpu.finish(encoder).unwrap();
            self.drain().unwrap();
        }
        is_due
    }

    /// Ticks until nothing is loading and no frame is due, and returns the last picture.
    #[track_caller]
    fn settle(&mut self) -> Image {
        let deadline = Instant::now() + Duration::from_mins(2);
        loop {
            assert!(Instant::now() < deadline, "it does not come to rest");
            if self.tick() {
                continue;
            }
            if !self.engine.is_loading() {
                return self.picture();
            }
            self.wait();
        }
    }

    /// Updates without drawing, until a frame is due.
    #[track_caller]
    fn await_change(&mut self) {
        let deadline = Instant::now() + Duration::from_mins(1);
        while !self.is_outdated() {
            assert!(Instant::now() < deadline, "no frame is asked for");
            self.wait();
            self.engine.update(SIZE, 1.0, UploadMode::Interactive);
        }
    }

    /// Asserts that a frame is due, and that the picture then settles to that of a fresh viewer.
    #[track_caller]
    fn assert_redraws(&mut self, what: &str) -> Image {
        assert!(self.is_outdated(), "{what} asks for no frame");
        let (picture, mut fresh) = (self.settle(), Viewer::new(&testing::gpu(), || ()).unwrap());
        fresh.start_with(self.document().clone());
        fresh.engine.debug = self.engine.debug;
        // The style's file may have changed since the document was given it.
        fresh.engine.styling.reload();
        fresh.draw_complete(SIZE, 1.0).unwrap();
        assert!(picture == fresh.picture(), "{what} leaves another picture than a fresh viewer's");
        picture
    }

    #[track_caller]
    fn assert_idles(&mut self) {
        self.settle();
        for _ in 0..200 {
            self.with_editor(Editor::end_step);
            assert!(!self.tick() && !self.engine.is_loading());
        }
    }
}

/// Tiles under a table of points, a tour of two stops, and no history.
fn small_map(gpu: &Gpu) -> (Viewer, [TempDir; 2]) {
    let tiles = folder(whole_zoom(0).chain(whole_zoom(1)).map(|id| town(id, 30)));
    let (mut viewer, scratch) = (viewer(gpu, tiles.path()), tempfile::tempdir().unwrap());
    viewer.open(save(scratch.path(), "places.csv", &places(300)), Role::Data);
    viewer.start_with(Document {
        camera: CameraSetting::Fixed(camera(MIDDLE, 1.0)),
        stops: vec![stop(1.0), stop(2.0)],
        ..viewer.document().clone()
    });
    viewer.settle();
    (viewer, [tiles, scratch])
}

fn stop(zoom: f64) -> Stop {
    Stop::new(camera(MIDDLE, zoom), SIZE.as_dvec2(), [])
}

/// One edit of each kind, for [`small_map`].
fn every_edit(document: &Document, scratch: &Path) -> Vec<Edit> {
    let [tiles, table] = [0, 1].map(|index| document.sources[index].id);
    let zone = save(scratch, "zone.csv", b"wkt\n\"POLYGON((-20 -20,20 -20,0 20,-20 -20))\"\n");
    let zone_entry = || SourceEntry::new((&zone).into(), options(), Role::Data);
    let mut settings = LayerSettings::default();
    (settings.query.filter, settings.query.color_by) = ("size > 40".into(), Some(Encoding::of("kind")));
    vec![
        Edit::AddSource(zone_entry().into()),
        Edit::RemoveSource(table),
        Edit::SetNotes(vec!["1,2,Here".parse().unwrap()]),
        Edit::MoveSource { source: table, role: Role::Data, under: Some(tiles) },
        Edit::SetFigure(mapsieve_document::Figure { legend: true, ..Default::default() }),
        Edit::ShowSource { source: tiles, visible: false },
        Edit::SetSourceOptions {
            source: tiles,
            options: SourceOptions { layers: vec!["trees".into()], ..options() }.into(),
        },
        Edit::SetLayer { source: table, layer: "places".into(), settings: settings.into() },
        Edit::SetAppearance(Appearance { theme: Theme::Light, ..Default::default() }),
        Edit::AddStop { stop: stop(3.0), tile_layers: BTreeSet::new() },
        Edit::SetStop { index: 0, stop: stop(4.0) },
        Edit::MoveStopUp(1),
        Edit::RemoveStop(0),
        Edit::OpenProject(
            Document { sources: vec![zone_entry()], camera: document.camera, ..Default::default() }.into(),
        ),
        Edit::SetCamera(camera([0.47, 0.52], 0.4)),
        Edit::Fit(Framing::around("-30,-20,10,20".parse().unwrap())),
        Edit::SetDecorations(Decorations { title: "Town".into(), has_legend: true, ..Default::default() }),
    ]
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// Changes the picture, and undo takes it back.
    Map,
    /// Leaves the picture alone, and undo takes it back.
    Tour,
    /// Changes the picture, and is no step of undo.
    View,
}

/// A new variant needs an arm here, and an example in [`every_edit`].
fn effect_of(edit: &Edit) -> Effect {
    match edit {
        Edit::AddSource(_)
        | Edit::RemoveSource(_)
        | Edit::MoveSource { .. }
        | Edit::ShowSource { .. }
        | Edit::SetSourceOptions { .. }
        | Edit::SetLayer { .. }
        | Edit::SetAppearance(_)
        | Edit::SetNotes(_)
        | Edit::OpenProject(_) => Effect::Map,
        Edit::AddStop { .. }
        | Edit::SetStop { .. }
        | Edit::MoveStopUp(_)
        | Edit::RemoveStop(_)
        | Edit::SetFigure(_) => Effect::Tour,
        Edit::SetCamera(_) | Edit::Fit(_) | Edit::SetDecorations(_) => Effect::View,
    }
}

#[test]
fn every_edit_and_its_undo_and_redo_lead_to_the_picture_of_a_fresh_viewer() {
    let (mut viewer, [_tiles, scratch]) = small_map(&testing::gpu());
    let edits = every_edit(viewer.document(), scratch.path());
    assert_eq!(edits.iter().map(std::mem::discriminant).collect::<HashSet<_>>().len(), 17);
    for (index, edit) in edits.into_iter().enumerate() {
        let (effect, old_document, old_picture) =
            (effect_of(&edit), viewer.document().clone(), viewer.settle());
        viewer.apply(edit);
        viewer.with_editor(Editor::end_step);
        let new_picture = viewer.assert_redraws(&format!("edit {index}"));
        assert_eq!(new_picture == old_picture, effect == Effect::Tour, "edit {index}");
        assert_eq!(viewer.editor().can_undo(), effect != Effect::View, "edit {index}");
        if effect == Effect::View {
            continue;
        }
        let new_document = viewer.document().clone();
        viewer.with_editor(Editor::undo);
        assert!(viewer.assert_redraws(&format!("undoing edit {index}")) == old_picture);
        assert!(*viewer.document() == old_document && old_document != new_document);
        viewer.with_editor(Editor::redo);
        assert!(viewer.assert_redraws(&format!("redoing edit {index}")) == new_picture);
        assert!(*viewer.document() == new_document);
        viewer.with_editor(Editor::undo);
    }
}

#[test]
fn an_edit_that_changes_nothing_causes_no_frame() {
    let (mut viewer, [_tiles, scratch]) = small_map(&testing::gpu());
    // Its polygon lies over points, so its settings in effect differ from those in the document.
    viewer.apply(every_edit(viewer.document(), scratch.path()).remove(0));
    let document = viewer.document().clone();
    viewer.start_with(document.clone());
    viewer.settle();
    let source = document.sources[1].id;
    viewer.apply_all([
        Edit::RemoveSource(SourceEntry::new("gone.csv".into(), options(), Role::Data).id),
        Edit::SetSourceOptions { source, options: options().into() },
        Edit::SetLayer { source, layer: "places".into(), settings: Box::default() },
        Edit::SetAppearance(document.appearance),
        Edit::SetStop { index: 0, stop: stop(1.0) },
        Edit::MoveStopUp(0),
        Edit::RemoveStop(2),
        Edit::SetCamera(viewer.engine.camera()),
        Edit::SetDecorations(document.decorations),
    ]);
    viewer.edit_layers(|_| true, |_| ());
    viewer.with_editor(Editor::undo);
    viewer.with_editor(Editor::redo);
    assert!(!viewer.tick() && !viewer.editor().can_undo());
}

#[test]
fn a_frame_between_an_edit_and_the_next_update_is_followed_by_another() {
    let scratch = tempfile::tempdir().unwrap();
    let text = b"wkt\nPOINT(0 0)\nPOINT(9 9)\n\"POLYGON((-20 -20,-5 -20,-5 20,-20 -20))\"\n";
    let mut viewer = viewer(&testing::gpu(), save(scratch.path(), "a.csv", text));
    viewer.look_at(MIDDLE, 1.0);
    let changes: [fn(&mut LayerSettings); 3] = [
        |settings| settings.hide_origin = true,
        |settings| settings.hidden = true,
        |settings| settings.hidden = false,
    ];
    for change in changes {
        viewer.edit_layers(|_| true, change);
        let mut encoder = viewer.gpu.encoder();
        viewer.encode(&mut encoder, viewer.engine.view(SIZE, 1.0).into()).unwrap();
        viewer.gpu.finish(encoder).unwrap();
        viewer.engine.update(SIZE, 1.0, UploadMode::Interactive);
        viewer.assert_redraws("the update");
    }
}

#[test]
fn a_debug_option_causes_a_frame() {
    let (mut viewer, _folders) = small_map(&testing::gpu());
    let plain = viewer.picture();
    viewer.engine.debug.tile_zoom = Some(0);
    let pinned = viewer.assert_redraws("a pinned zoom");
    viewer.engine.debug.shows_overdraw = true;
    assert!(plain != pinned && viewer.assert_redraws("overdraw") != pinned);
}

#[test]
fn a_tile_that_arrives_causes_a_frame_and_waiting_for_it_does_not() {
    let gate = Arc::new(RwLock::new(()));
    let (held, closed) = (gate.clone(), gate.write());
    let server = Server::start(move |_| {
        drop(held.read());
        (200, vec![], tile(vec![layer("zone", vec![square(1000, 3000)])]))
    });
    let mut viewer = viewer(&testing::gpu(), server.template());
    viewer.apply(Edit::SetCamera(camera(MIDDLE, 0.0)));
    viewer.run_until(|viewer| viewer.engine.pending_tiles() > 0 && !viewer.is_unsettled());
    let empty = viewer.picture();
    assert!((0..20).all(|_| !viewer.tick()));
    drop(closed);
    viewer.await_change();
    assert!(viewer.assert_redraws("a tile") != empty);
}

#[test]
fn a_filter_causes_another_frame_when_its_worker_finishes() {
    let (mut viewer, _folders) = small_map(&testing::gpu());
    for (layer, filter) in [("places", "size > 70"), ("paths", "number % 2 = 0")] {
        let unfiltered = viewer.picture();
        viewer.set_filter(layer, filter);
        // This update starts the worker, and only a later one takes in its result.
        assert!(viewer.tick() && viewer.engine.is_loading() && viewer.picture() == unfiltered);
        viewer.await_change();
        assert!(viewer.assert_redraws(filter) != unfiltered);
    }
}

#[test]
fn a_style_that_changes_on_disk_causes_a_frame_and_is_the_one_that_is_saved() {
    let (mut viewer, [_tiles, scratch]) = small_map(&testing::gpu());
    let layers = |color: &str| {
        json!([
            {"type": "line", "source-layer": "paths", "paint": {"line-color": color}},
            {"type": "circle", "filter": [">", "size", 50], "paint": {"circle-color": color}},
        ])
    };
    viewer.engine.follow_files();
    viewer.set_style(scratch.path(), &layers("red"));
    let red = viewer.assert_redraws("a style");
    save(
        scratch.path(),
        "style.json",
        json!({"version": 8, "layers": layers("blue")}).to_string().as_bytes(),
    );
    viewer.await_change();
    assert!(viewer.assert_redraws("the changed style") != red);
    assert!(viewer.engine.resolve(viewer.document()).appearance.style.unwrap().text.contains("blue"));
}

#[test]
fn the_default_basemap_returns_when_adding_data_with_land_is_undone() {
    let tiles = folder([(id(0, 0, 0), tile(vec![layer("land", vec![square(1900, 2200)])]))]);
    let mut viewer = Viewer::new(&testing::gpu(), || ()).unwrap();
    viewer.apply(Edit::SetCamera(camera(MIDDLE, 0.0)));
    viewer.open("builtin:world", Role::DefaultBasemap);
    viewer.with_editor(Editor::end_step);
    let world = viewer.settle();
    viewer.open(tiles.path(), Role::Data);
    viewer.assert_redraws("land");
    assert!(!viewer.engine.sources[0].is_visible());
    viewer.with_editor(Editor::undo);
    assert!(viewer.assert_redraws("undo") == world);
}

#[test]
fn idling_causes_no_frame() {
    let (mut viewer, [_tiles, scratch]) = small_map(&testing::gpu());
    viewer.engine.label_fade = LabelFade::TimeLimited;
    viewer.open("builtin:world", Role::Basemap);
    viewer.assert_idles();
    viewer.set_filter("paths", "number % 2 = 0");
    viewer.edit_query("places", |query| {
        (query.filter, query.color_by) = ("size > 10".into(), Some(Encoding::of("kind")));
        (query.label_by, query.charts) = (Some("kind".into()), vec!["size".into()]);
        query.restrict("size", |restriction| restriction.range = Some([20.5, 80.5]));
    });
    viewer.inspect(&viewer.engine.data_layers().map(|layer| layer.id).collect::<Vec<_>>());
    viewer.assert_idles();
    assert!(viewer.engine.labels().placed() > 5 && viewer.pipeline("trees").schema().is_some());
    viewer.set_style(
        scratch.path(),
        &json!([
            {"type": "line", "source-layer": "paths", "filter": [">=", ["zoom"], 2]},
            {"type": "circle", "filter": [">", "size", 50]},
            {"type": "symbol", "layout": {"text-field": "{size}"}},
        ]),
    );
    viewer.apply(Edit::SetCamera(camera(MIDDLE, 2.5)));
    viewer.assert_idles();
    viewer.assert_no_warning();
}

#[test]
fn idling_under_a_tight_budget_causes_no_frame() {
    let mut points = viewer(&testing::with_budget(2_600_000), "demo:uniform:1M");
    let mut has_counted_on_cpu = false;
    for (mode, zoom) in [(PointMode::Auto, 0.0), (PointMode::Grid, 2.3), (PointMode::Markers, 1.0)] {
        points.set_point_mode(mode);
        points.apply(Edit::SetCamera(camera([0.8, 0.4], zoom)));
        points.assert_idles();
        has_counted_on_cpu |= points.engine.counts_on_cpu();
    }
    assert!(has_counted_on_cpu);

    let folder = folder(whole_zoom(1).map(|id| town(id, 3000)).chain([town(id(0, 0, 0), 100)]));
    let mut tiles = viewer(&testing::with_budget(2_800_000), folder.path());
    tiles.apply(Edit::SetCamera(camera(MIDDLE, 1.0)));
    tiles.assert_idles();
    assert!(tiles.notice_text().contains("does not fit the GPU budget"));
}

#[test]
fn the_last_picture_stays_while_pipelines_compile() {
    use mapsieve_compute::gpu::{Gpu, GpuOptions, Shader};
    let mut gpu = Gpu::new(&GpuOptions::default()).unwrap();
    gpu.compiles_in_background = true;
    let mut viewer = super::viewer(&gpu, "demo:points:1k");
    viewer.look_at([0.5, 0.4], 0.0);
    let before = viewer.picture().pixels;
    let (release, released) = std::sync::mpsc::channel::<()>();
    let held = gpu
        .compile(&Shader::new("primitives/copy").constant("LANES", 64_u32), move |_, _| _ = released.recv());
    viewer.set_point_mode(mapsieve_style::PointMode::Grid);
    let draw = |viewer: &mut crate::Viewer| {
        let (view, mut encoder) = (viewer.load(super::SIZE, 1.0).unwrap(), gpu.encoder());
        viewer.encode(&mut encoder, mapsieve_render::draw::Frame { may_skip: true, ..view.into() }).unwrap();
        gpu.finish(encoder).unwrap();
        viewer.drain().unwrap();
        viewer.is_unsettled()
    };
    assert!(draw(&mut viewer) && viewer.picture().pixels == before && !viewer.verify().unwrap());
    drop((release, held));
    while draw(&mut viewer) {}
    assert!(viewer.picture().pixels != before && viewer.verify().unwrap());
}
