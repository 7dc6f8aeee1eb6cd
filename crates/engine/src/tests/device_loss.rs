//! A lost device is replaced from what the host holds, so no source is read again.

use std::fmt::Write;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mapsieve_compute::gpu::{Gpu, GpuOptions, testing};
use mapsieve_core::{Shared, catch_panic};
use mapsieve_document::{Edit, Editor, Encoding, Outline, Role};
use mapsieve_render::draw::Image;
use mapsieve_tiles::testing::{Server, id, save};
use parking_lot::RwLock;
use serde_json::json;

use super::{SIZE, camera, places, town, viewer};
use crate::{UploadMode, Viewer};

const MIDDLE: [f64; 2] = [0.5, 0.5];

/// A device that no other test uses, so that it can be destroyed.
fn doomed_gpu() -> Gpu {
    Gpu::new(&GpuOptions::default()).unwrap()
}

impl Viewer {
    /// Destroys the device, and tries one more frame on it, since that is how the window learns of a loss.
    fn lose_device(&mut self) {
        self.gpu.device.destroy();
        self.fail_a_frame();
    }

    fn fail_a_frame(&mut self) {
        let outcome = catch_panic(|| {
            self.engine.update(SIZE, 1.0, UploadMode::Interactive);
            let mut encoder = self.gpu.encoder();
            self.encode(&mut encoder, self.engine.view(SIZE, 1.0).into())?;
            self.gpu.finish(encoder)
        });
        assert!(outcome.is_err() && self.gpu.replacement_budget().is_some());
    }

    /// The whole picture, checked against the CPU. Nothing may be amiss with it.
    #[track_caller]
    fn flawless_picture(&mut self) -> Image {
        self.draw_complete(SIZE, 1.0).unwrap();
        assert!(self.verify().unwrap());
        self.assert_no_warning();
        self.picture()
    }

    #[track_caller]
    fn assert_survives_a_loss(&mut self) {
        let (picture, resident) = (self.flawless_picture(), self.engine.resident());
        assert!(picture.pixels.iter().any(|&pixel| pixel != picture.pixels[0]));
        self.lose_device();
        self.replace_device(&testing::gpu()).unwrap();
        assert!(self.has_changed(self.engine.view(SIZE, 1.0)));
        self.glance();
        assert!(self.flawless_picture() == picture && (1..=resident).contains(&self.engine.resident()));
    }

    /// Makes the layers translucent, loses the device, and undoes the edit on the next.
    #[track_caller]
    fn assert_picture_and_undo_survive_a_loss(&mut self) {
        let opaque = self.flawless_picture();
        self.with_editor(Editor::end_step);
        self.edit_layers(|_| true, |settings| settings.set_opacity(0.5));
        self.assert_survives_a_loss();
        assert!(self.picture() != opaque);
        self.with_editor(Editor::undo);
        assert!(self.flawless_picture() == opaque);
    }
}

#[test]
fn a_table_keeps_its_filters_colours_labels_and_selection() {
    let scratch = tempfile::tempdir().unwrap();
    let path = save(scratch.path(), "places.csv", &places(3000));
    let mut viewer = viewer(&doomed_gpu(), &path);
    viewer.look_at(MIDDLE, 1.0);
    let lasso = Shared::new(Outline(vec![vec![vec![[-30.0, -20.0], [20.0, -20.0], [0.0, 25.0]]]]));
    viewer.edit_query("places", |query| {
        (query.filter, query.color_by) = ("size % 3 > 0".into(), Some(Encoding::of("kind")));
        (query.label_by, query.charts) = (Some("kind".into()), vec!["size".into()]);
        query.selection = Some(lasso.clone());
        query.restrict("size", |restriction| restriction.range = Some([20.5, 80.5]));
    });
    let figures = |viewer: &mut Viewer| {
        viewer.flawless_picture();
        let pipeline = viewer.pipeline("places");
        let chart = pipeline.counts(pipeline.column("size").unwrap()).unwrap();
        (chart, pipeline.selection().unwrap().rows().unwrap(), viewer.engine.labels().placed())
    };
    let before = figures(&mut viewer);
    std::fs::remove_file(path).unwrap();
    viewer.assert_picture_and_undo_survive_a_loss();
    assert!(figures(&mut viewer) == before && viewer.engine.labels().placed() > 5);
    assert!(viewer.pipeline("places").selected_count() > Some(100));
}

#[test]
fn polygons_keep_the_paints_and_labels_of_a_data_driven_style() {
    let (scratch, mut text) = (tempfile::tempdir().unwrap(), "wkt,size\n".to_owned());
    for index in 0..200 {
        // Every fourth is so small that a dot stands for it.
        let (x, y, side) =
            (index % 20 * 4 - 40, index / 20 * 6 - 30, if index % 4 == 0 { 0.01 } else { 3.0 });
        let (east, north) = (f64::from(x) + side, f64::from(y) + side);
        writeln!(text, "\"POLYGON(({x} {y},{east} {y},{east} {north},{x} {y}))\",{}", index % 7).unwrap();
    }
    let path = save(scratch.path(), "zones.csv", text.as_bytes());
    let mut viewer = viewer(&doomed_gpu(), &path);
    let color = json!(["step", ["get", "size"], "red", 4, "blue"]);
    viewer.set_style(
        scratch.path(),
        &json!([
            {"type": "fill", "filter": [">", "size", 0], "paint": {"fill-color": color}},
            {"type": "symbol", "filter": ["==", "size", 2], "layout": {"text-field": "{size}"}},
        ]),
    );
    viewer.look_at(MIDDLE, 1.0);
    viewer.set_filter("zones", "size <> 5");
    viewer.flawless_picture();
    std::fs::write(path, vec![0; text.len()]).unwrap();
    viewer.assert_picture_and_undo_survive_a_loss();
    assert!(viewer.engine.labels().placed() > 5);
}

#[test]
fn vector_and_raster_tiles_are_not_fetched_again_even_if_they_were_out_of_view() {
    let (image, mut png) =
        (image::RgbImage::from_fn(256, 256, |x, y| [x as u8, y as u8, 99].into()), Vec::new());
    image.write_to(&mut std::io::Cursor::new(&mut png), image::ImageFormat::Png).unwrap();
    let (_, vectors) = town(id(0, 0, 0), 60);
    let servers = [png, vectors].map(|bytes| Server::start(move |_| (200, vec![], bytes.clone())));
    let mut viewer = viewer(&doomed_gpu(), servers[0].template());
    viewer.open(servers[1].template(), Role::Data);
    viewer.look_at([0.2, 0.2], 3.0);
    viewer.set_filter("paths", "number % 3 > 0");
    let elsewhere = viewer.flawless_picture();
    viewer.look_at(MIDDLE, 3.0);
    let requests = || servers.each_ref().map(|server| server.paths().len());
    let before = requests();
    viewer.assert_picture_and_undo_survive_a_loss();
    viewer.look_at([0.2, 0.2], 3.0);
    assert!(viewer.picture() == elsewhere);
    assert_eq!(requests(), before);
}

#[test]
fn moving_points_start_from_the_same_places() {
    let mut viewer = viewer(&doomed_gpu(), "demo:moving:9000");
    viewer.look_at([0.72, 0.44], 3.0);
    let layer = viewer.engine.data_layers().next().unwrap().id;
    viewer.assert_picture_and_undo_survive_a_loss();
    // A source that is opened again gets new layer ids.
    assert!(viewer.engine.is_animated() && viewer.engine.data_layers().all(|after| after.id == layer));
}

#[test]
fn a_file_that_is_being_loaded_goes_on_to_the_next_device() {
    for is_replaced_first in [false, true] {
        let scratch = tempfile::tempdir().unwrap();
        let path = save(scratch.path(), "places.csv", &places(50_000));
        let mut undisturbed = viewer(&testing::gpu(), &path);
        undisturbed.look_at(MIDDLE, 1.0);

        // Workers are held as they report: one when the file is open, and one between reading and sorting it.
        let (gate, (sender, reports)) = (Arc::new(RwLock::new(())), mpsc::channel());
        let (held, closed, main_thread) = (gate.clone(), gate.write(), std::thread::current().id());
        let wake = move || {
            if std::thread::current().id() != main_thread {
                _ = sender.send(());
                drop(held.read());
            }
        };
        let mut viewer = Viewer::new(&doomed_gpu(), wake).unwrap();
        viewer.start_with(undisturbed.document().clone());
        (0..2).for_each(|_| reports.recv_timeout(Duration::from_mins(1)).unwrap());
        std::fs::remove_file(path).unwrap();
        viewer.lose_device();
        assert!(viewer.engine.is_fetching());
        let closed = is_replaced_first.then_some(closed);
        // Unless it is still held, the worker now meets the lost device.
        std::thread::sleep(Duration::from_millis(300));
        viewer.replace_device(&testing::gpu()).unwrap();
        drop(closed);
        assert!(viewer.flawless_picture() == undisturbed.picture() && viewer.engine.resident() == 50_000);
    }
}

#[test]
fn tiles_that_arrive_on_a_lost_device_are_not_fetched_again() {
    let gate = Arc::new(RwLock::new(()));
    let (held, (image, mut png)) = (gate.clone(), (image::RgbImage::new(256, 256), Vec::new()));
    image.write_to(&mut std::io::Cursor::new(&mut png), image::ImageFormat::Png).unwrap();
    let (_, vectors) = town(id(0, 0, 0), 60);
    let servers = [png, vectors].map(|bytes| {
        let held = held.clone();
        Server::start(move |_| {
            drop(held.read());
            (200, vec![], bytes.clone())
        })
    });
    let mut viewer = viewer(&doomed_gpu(), servers[0].template());
    viewer.open(servers[1].template(), Role::Data);
    viewer.look_at([0.2, 0.2], 3.0);
    let (elsewhere, closed) = (viewer.picture(), gate.write());
    viewer.apply(Edit::SetCamera(camera(MIDDLE, 3.0)));
    viewer.lose_device();
    assert!(viewer.engine.pending_tiles() > 0);
    drop(closed);
    for _ in 0..5 {
        viewer.wait();
        viewer.fail_a_frame();
    }
    viewer.replace_device(&testing::gpu()).unwrap();
    let picture = viewer.flawless_picture();
    viewer.look_at([0.2, 0.2], 3.0);
    assert!(viewer.picture() == elsewhere);
    for mut paths in servers.each_ref().map(Server::paths) {
        paths.sort();
        assert!(paths.windows(2).all(|pair| pair[0] != pair[1]), "{paths:?}");
    }
    let mut undisturbed = Viewer::new(&testing::gpu(), || ()).unwrap();
    undisturbed.start_with(viewer.document().clone());
    undisturbed.look_at(MIDDLE, 3.0);
    assert!(picture == undisturbed.picture());
}

#[test]
fn points_in_an_index_on_disk_replace_their_preview_and_survive_a_loss() {
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path(), "many.csv", &super::files::scattered(150_000));
    let mut gpu = doomed_gpu();
    gpu.caps.host_bytes = 2_000_000;
    let mut viewer = viewer(&gpu, "demo:points:1");
    viewer.apply(Edit::RemoveSource(viewer.document().sources[0].id));
    viewer.engine.follow_files();
    viewer.open(&path, Role::Data);
    viewer.look_at(MIDDLE, 0.5);
    assert!(
        viewer.engine.resident() == 150_000
            && viewer.engine.features().all(|features| features.points.set.is_stored())
    );
    viewer.assert_survives_a_loss();
}

#[test]
fn paged_fields_come_back_on_a_new_device() {
    let folder = tempfile::tempdir().unwrap();
    let mut gpu = doomed_gpu();
    gpu.caps.host_bytes = 400_000;
    let mut viewer = viewer(&gpu, save(folder.path(), "places.csv", &super::places(60_000)));
    viewer.look_at(MIDDLE, 0.5);
    viewer.edit_query("places", |query| {
        query.color_by = Some(mapsieve_document::Encoding::of("kind"));
        query.restrict("size", |restriction| restriction.range = Some([10.0, 59.0]));
    });
    let stats = viewer.look_at(MIDDLE, 0.5);
    assert!(
        viewer.survivors(&stats, "places") == 30_000
            && viewer.pipeline("places").index().unwrap().pages_fields()
    );
    viewer.assert_survives_a_loss();
}
