//! Whole frames, from sources that the tests build.

mod antimeridian;
mod by_view;
mod cells;
mod debug;
mod device_loss;
mod exploring;
mod faults;
mod files;
mod heights;
mod links;
mod loading;
mod pictures;
mod redraw;
mod scale;
mod selecting;
mod styles;
mod survivors;

use std::ffi::OsStr;
use std::fmt::Write;
use std::time::{Duration, Instant};

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::Gpu;
use mapsieve_document::{Edit, LayerQuery, Role, SourceId};
use mapsieve_geo::{Camera, TileId, WORLD};
use mapsieve_io::{SourceOptions, Timeouts};
use mapsieve_render::draw::{FrameStats, Image};
use mapsieve_render::passes::LayerCounts;
use mapsieve_style::Color;
use mapsieve_tiles::testing as tiles;
use mapsieve_tiles::testing::{LINE, feature, layer, point, square};

use crate::{AttributePipeline, Notice, Severity, UploadMode, Viewer};

const SIZE: UVec2 = UVec2::new(256, 192);

/// One source on a transparent background.
fn viewer(gpu: &Gpu, source: impl AsRef<OsStr>) -> Viewer {
    let mut viewer = Viewer::new(gpu, || ()).unwrap();
    viewer.edit_appearance(|appearance| appearance.background = Some(Color([0; 4])));
    viewer.apply(Edit::SetCamera(viewer.engine.camera()));
    viewer.open(source, Role::Data);
    viewer
}

/// Options with short pauses between tries.
fn options() -> SourceOptions {
    SourceOptions { timeouts: Timeouts::short(), ..Default::default() }
}

/// The camera whose centre is `center`, with the world as the unit square.
fn camera(center: [f64; 2], zoom: f64) -> Camera {
    Camera::new(DVec2::from(center) * WORLD, zoom)
}

impl Viewer {
    fn open(&mut self, source: impl AsRef<OsStr>, role: Role) -> SourceId {
        self.add_source(source.as_ref().into(), options(), role)
    }

    fn edit_query(&mut self, name: &str, mut change: impl FnMut(&mut LayerQuery)) {
        assert!(self.engine.data_layers().any(|layer| layer.name == name), "there is no layer '{name}'");
        self.edit_layers(|layer| layer.name == name, |settings| change(&mut settings.query));
    }

    fn set_filter(&mut self, layer: &str, filter: &str) {
        self.edit_query(layer, |query| query.filter = filter.into());
    }

    fn set_point_mode(&mut self, mode: mapsieve_style::PointMode) {
        self.edit_appearance(|appearance| appearance.point_mode = mode);
    }

    /// Draws the view whose centre is `center`, with the world as the unit square.
    fn look_at(&mut self, center: [f64; 2], zoom: f64) -> FrameStats {
        self.apply(Edit::SetCamera(camera(center, zoom)));
        self.draw_complete(SIZE, 1.0).unwrap()
    }

    /// One frame of whatever is at hand, as in the window.
    fn glance(&mut self) {
        self.engine.update(SIZE, 1.0, UploadMode::Interactive);
        let mut encoder = self.gpu.encoder();
        self.encode(&mut encoder, self.engine.view(SIZE, 1.0).into()).unwrap();
        self.gpu.finish(encoder).unwrap();
        self.drain().unwrap();
    }

    /// Draws frames as the window does, until `is_done`.
    #[track_caller]
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + Duration::from_mins(1);
        while !is_done(self) {
            assert!(Instant::now() < deadline, "it still says: {}", self.notice_text());
            self.glance();
            self.wait();
        }
    }

    fn picture(&self) -> Image {
        self.renderer.read_picture().unwrap()
    }

    fn survivors(&self, stats: &FrameStats, layer: &str) -> u32 {
        self.engine
            .data_layers()
            .filter(|data| data.name == layer)
            .map(|data| stats.of(data.id).survivors)
            .sum()
    }

    fn pipeline(&self, layer: &str) -> &AttributePipeline {
        &self.engine.data_layers().find(|data| data.name == layer).unwrap().pipeline
    }

    /// Asserts that there is no notice graver than a note.
    #[track_caller]
    fn assert_no_warning(&self) {
        let is_note = |notice: &Notice| notice.severity == Severity::Note;
        assert!(self.engine.notices().iter().all(is_note), "{}", self.notice_text());
    }

    fn notice_text(&self) -> String {
        self.engine.notices().into_iter().map(|notice| notice.text).collect()
    }
}

/// The counts of the lowest layer.
fn first_counts(stats: &FrameStats) -> LayerCounts {
    let (_, counts) = stats.layers[0];
    counts
}

fn whole_zoom(z: u8) -> impl Iterator<Item = TileId> {
    (0..1 << (2 * z)).map(move |index| tiles::id(z, index >> z, index & ((1 << z) - 1)))
}

/// `count` each of houses, paths and trees, some in the buffer.
fn town(id: TileId, count: usize) -> (TileId, Vec<u8>) {
    let mut random = fastrand::Rng::with_seed(u64::from(id.x * 100 + id.y));
    let mut at = || random.i32(-100..4200);
    let mut houses = vec![square(-64, 4160)];
    houses.extend(
        (1..count)
            .map(|_| [at(), at()])
            .map(|[x, y]| feature(tiles::POLYGON, &[&[[x, y], [x + 60, y], [x + 70, y + 50], [x, y + 40]]])),
    );
    let path = |index: usize| {
        let ([x, y], steps) = ([at(), at()], if index.is_multiple_of(40) { 150 } else { 3 });
        feature(LINE, &[&(0..steps).map(|step| [x + 9 * step, y + step % 2 * 30]).collect::<Vec<_>>()])
    };
    let paths = tiles::numbered("paths", (1000 * (id.x * 8 + id.y)..).zip((0..count).map(path)));
    let trees = (0..count).map(|_| point(at(), at())).collect();
    (id, tiles::tile(vec![layer("trees", trees), paths, layer("houses", houses)]))
}

/// A CSV of points round 0,0, each with a `size` under 100 and one of five `kind`s.
fn places(rows: u32) -> Vec<u8> {
    let (mut random, mut text) = (fastrand::Rng::with_seed(9), "lon,lat,size,kind\n".to_owned());
    for row in 0..rows {
        let [lon, lat] = [80.0, 60.0].map(|span| (random.f64() - 0.5) * span);
        writeln!(text, "{lon:.5},{lat:.5},{},k{}", row % 100, row % 5).unwrap();
    }
    text.into()
}
