//! Settings for studying the passes. Projects do not store them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use mapsieve_analysis::Coloring;
use mapsieve_compute::gpu::Gpu;
use mapsieve_geo::{TileId, View};
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_render::draw::{Content, Detail, Scene};
use mapsieve_render::passes::Strategy;
use mapsieve_render::store::PointSet;
use mapsieve_style::Color;
use mapsieve_tiles::TileStats;

use super::source::Role;
use super::watch::Watch;
use super::{Map, Notice};

/// The opacity of what a frozen view has culled.
const CULLED_OPACITY: f32 = 0.25;

/// Without alpha, it adds up: red is full after 5 layers of paint, green after 12 and blue after 32.
const OVERDRAW: [f32; 4] = [0.2, 0.085, 0.031, 0.0];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct DebugOptions {
    pub strategy: Strategy,
    pub detail: Detail,
    /// The view by which the data is loaded and culled, wherever the camera goes.
    pub frozen: Option<View>,
    pub shows_overdraw: bool,
    /// Of the data's tiles, in place of the camera's.
    pub tile_zoom: Option<u8>,
    pub verifies: bool,
}

impl DebugOptions {
    pub fn new(gpu: &Gpu) -> Self {
        let strategy = Strategy { is_portable: !gpu.caps.subgroups, ..Default::default() };
        Self { strategy, verifies: gpu.verifies, ..Default::default() }
    }
}

/// A tile of the data that the view uses.
pub struct TileReport {
    pub id: TileId,
    pub state: &'static str,
    pub weight: Option<Arc<TileStats>>,
}

pub(super) struct ShaderFolder {
    path: PathBuf,
    watch: Watch,
    failure: Option<String>,
}

impl Map {
    /// Takes shaders from a folder, again whenever it changes.
    pub fn follow_shaders(&mut self, folder: &Path) {
        let files = mapsieve_compute::gpu::shader_files(folder);
        let watch = Watch::start(move || files.clone(), Duration::from_millis(100), self.waker.clone());
        let failure = self.gpu.read_shaders(folder).err().map(|error| error.to_string());
        self.shaders = Some(ShaderFolder { path: folder.into(), watch, failure });
    }

    /// Returns whether they have changed.
    pub(super) fn update_shaders(&mut self) -> bool {
        let changed = self.shaders.as_mut().filter(|folder| folder.watch.has_changed());
        changed
            .map(|folder| {
                folder.failure = self.gpu.read_shaders(&folder.path).err().map(|error| error.to_string());
            })
            .is_some()
    }

    pub(super) fn debug_notices(&self) -> impl Iterator<Item = Notice> {
        let problems =
            self.shaders.iter().filter_map(|folder| folder.failure.clone()).chain(self.gpu.shader_problems());
        let is_paged = self.debug.strategy.reads_all()
            && !self.is_fetching()
            && self.point_sets().any(|set| !set.is_whole);
        let paged = is_paged.then(|| {
            Notice::warning("points that are not all on the GPU are culled by their chunks as usual".into())
        });
        problems.map(Notice::incomplete).chain(paged)
    }

    fn point_sets(&self) -> impl Iterator<Item = &PointSet> {
        self.features()
            .flat_map(|features| [&features.points.set, &features.dots.set])
            .filter(|set| !set.chunks().is_empty())
    }

    /// Whether the device and the data allow a strategy.
    pub fn can_run(&self, strategy: Strategy) -> bool {
        let fits = |set: &PointSet| {
            let flag_bytes = 4 * strategy.flag_words(set.slots.len() as u64 * u64::from(CHUNK_POINTS));
            (set.is_whole || !strategy.reads_all())
                && flag_bytes <= self.gpu.caps.binding_bytes.min(self.gpu.budget() / 4)
        };
        strategy.runs_on(&self.gpu) && self.point_sets().all(fits)
    }

    /// What is counted and timed. Under a frozen view that is the data alone.
    pub fn scene(&self) -> Scene<'_> {
        let mut scene = self.scene_of(|source, _| self.debug.frozen.is_none() || source.role == Role::Data);
        if self.debug.shows_overdraw {
            scene.background = Color::hex(0);
            scene.layers.retain(|layer| matches!(layer.content, Content::Shapes(..) | Content::Points(_)));
            for layer in &mut scene.layers {
                layer.coloring = layer.coloring.min(Coloring::Plain);
                layer
                    .paints
                    .iter_mut()
                    .for_each(|paint| (paint.color, paint.edge_color) = (OVERDRAW, OVERDRAW));
                if let Content::Shapes(_, pieces) = &mut layer.content {
                    for piece in pieces {
                        piece.strength = 1.0;
                    }
                }
            }
        }
        scene
    }

    /// Under a frozen view: the basemap, and all the data dimmed.
    pub(super) fn backdrop(&self) -> Option<Scene<'_>> {
        self.debug.frozen.filter(|_| !self.debug.shows_overdraw)?;
        let mut scene = self.scene_of(|_, _| true);
        for layer in &mut scene.layers {
            if self.data_layers().any(|(_, own)| own.id == scene.sources[layer.source]) {
                layer.paints.iter_mut().for_each(|paint| *paint = paint.faded(CULLED_OPACITY));
            }
        }
        Some(scene)
    }

    pub fn tile_reports(&self) -> Vec<TileReport> {
        self.data().filter_map(super::MapSource::tiles).flat_map(super::tiles::TileCache::reports).collect()
    }
}
