//! Whole frames, from sources that the tests build.

mod debug;
mod exploring;
mod faults;
mod files;
mod loading;
mod pictures;
mod scale;
mod selecting;
mod styles;
mod survivors;

use std::ffi::OsStr;

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::Gpu;
use mapsieve_geo::{Camera, TileId, WORLD};
use mapsieve_io::SourceOptions;
use mapsieve_render::draw::{FrameStats, Image};
use mapsieve_style::Color;
use mapsieve_tiles::testing as tiles;
use mapsieve_tiles::testing::{LINE, feature, layer, point, square};

use super::{Role, Viewer};

const SIZE: UVec2 = UVec2::new(256, 192);

/// One source on a transparent background.
fn viewer(gpu: &Gpu, source: impl AsRef<OsStr>) -> Viewer {
    let mut viewer = Viewer::new(gpu, || ()).unwrap();
    viewer.map.background = Some(Color([0; 4]));
    viewer.map.framing = None;
    viewer.map.open(source.as_ref().into(), SourceOptions::default(), Role::Data);
    viewer
}

impl Viewer {
    /// Draws the view whose centre is `center`, with the world as the unit square.
    fn look_at(&mut self, center: [f64; 2], zoom: f64) -> FrameStats {
        self.map.camera = Camera::new(DVec2::from(center) * WORLD, zoom);
        self.draw_complete(SIZE, 1.0).unwrap()
    }

    /// One frame of whatever is at hand, as in the window.
    fn glance(&mut self) {
        self.map.update(SIZE, 1.0, super::UploadMode::Interactive);
        let mut encoder = self.gpu.encoder();
        self.encode(&mut encoder, self.map.view(SIZE, 1.0).into()).unwrap();
        self.gpu.finish(encoder).unwrap();
        self.drain().unwrap();
    }

    fn picture(&self) -> Image {
        self.renderer.read_picture().unwrap()
    }

    fn survivors(&self, stats: &FrameStats, layer: &str) -> u32 {
        self.map
            .data_layers()
            .filter(|entry| entry.0 == layer)
            .map(|entry| stats.of(entry.1.id).survivors)
            .sum()
    }

    fn pipeline(&mut self, layer: &str) -> &mut super::AttributePipeline {
        &mut self.map.data_layers_mut().find(|entry| entry.0 == layer).unwrap().1.pipeline
    }

    fn notice_text(&self) -> String {
        self.map.notices().into_iter().map(|notice| notice.text).collect()
    }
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
