//! Measurements of the product's own passes. Each checks its output against the CPU.

mod baseline;
mod cull;
mod density;
mod descent;
mod explore;
mod flight;
mod index;
mod load;
mod measure;
mod primitives;
mod route;
mod soak;
#[cfg(test)]
mod tests;
mod trials;

pub use baseline::Baseline;
pub use cull::copy_rate;
pub use measure::Measurement;
pub use route::CameraPath;
pub use soak::Soak;
pub use trials::AbBenchmark;

use mapsieve_compute::gpu::Gpu;
use mapsieve_compute::primitives::Order;
use mapsieve_compute::spatial::KeyBits;
use mapsieve_core::{Result, trace};
use mapsieve_document::{Role, StyleFile};
use mapsieve_engine::Viewer;
use mapsieve_formats::demo::{Demo, Pattern};
use mapsieve_formats::write::Writer;
use mapsieve_io::atomic_file::write_atomically;
use mapsieve_io::{SourceName, SourceOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Benchmark {
    Copy,
    CullFlat,
    #[value(name = "cull-1pct")]
    CullOnePercent,
    TilesFlight,
    Scan,
    Compact,
    CompactAtomic,
    Sort,
    Index,
    #[value(name = "index-64")]
    IndexWide,
    Rebuild,
    Crossover,
    Load,
    PointsFlight,
    BuildingsFlight,
    Density,
    Filter,
    FilterColored,
    Lasso,
    Hover,
    Strategies,
    Replay,
}

/// What the benchmarks work on.
pub struct Workload {
    pub n: u32,
    /// The number of moving points.
    pub moving: u32,
    pub buildings: u32,
    pub source: Option<SourceName>,
    pub options: SourceOptions,
    pub cull: mapsieve_render::passes::Cull,
    pub route: Option<CameraPath>,
    /// See [`mapsieve_document::Appearance::choose_style`].
    pub style: Option<Option<StyleFile>>,
}

impl Workload {
    fn source_or_world(&self) -> SourceName {
        self.source.clone().unwrap_or(SourceName::World)
    }

    fn viewer(&self, gpu: &Gpu) -> Result<Viewer> {
        let mut viewer = Viewer::new(gpu, || ())?;
        viewer.engine.debug.strategy.cull = self.cull;
        self.style
            .iter()
            .for_each(|style| viewer.edit_appearance(|appearance| appearance.choose_style(style.clone())));
        Ok(viewer)
    }

    /// Loads the source or, if none was given, `scene`.
    fn open(&self, gpu: &Gpu, scene: Demo) -> Result<Viewer> {
        let source = self.source.clone().unwrap_or_else(|| SourceName::Demo(scene.to_string()));
        let mut viewer = self.viewer(gpu)?;
        viewer.add_source(source, self.options.clone(), Role::Data);
        viewer.load(flight::SIZE, 1.0)?;
        flight::ensure_complete(&viewer).map(|()| viewer)
    }
}

impl Benchmark {
    /// Whether its source must be a file or a scene, and not tiles.
    pub fn needs_data(self) -> bool {
        matches!(
            self,
            Self::PointsFlight
                | Self::BuildingsFlight
                | Self::Density
                | Self::Filter
                | Self::FilterColored
                | Self::Lasso
                | Self::Hover
        )
    }

    pub fn run(self, gpu: &Gpu, workload: &Workload) -> Result<Measurement> {
        let measured = match self {
            Self::Copy => cull::copy(gpu, workload.n),
            Self::CullFlat => cull::flat(gpu, workload.n, workload.cull),
            Self::CullOnePercent => cull::one_percent(gpu, workload.n, workload.cull),
            Self::TilesFlight => flight::tiles(gpu, workload),
            Self::Scan => primitives::scan(gpu, workload.n),
            Self::Compact => primitives::compact(gpu, workload.n, Order::Stable),
            Self::CompactAtomic => primitives::compact(gpu, workload.n, Order::Any),
            Self::Sort => primitives::sort(gpu, workload.n),
            Self::Index => index::index(gpu, workload.n, KeyBits::Narrow),
            Self::IndexWide => index::index(gpu, workload.n, KeyBits::Wide),
            Self::Rebuild => index::rebuild(gpu, workload.moving),
            Self::Load => load::load(gpu, workload),
            Self::PointsFlight => descent::fly(gpu, workload, Demo::points(workload.n)),
            Self::BuildingsFlight => {
                descent::fly(gpu, workload, Demo { pattern: Pattern::Buildings, count: workload.buildings })
            }
            Self::Density => density::whole_extent(gpu, workload),
            Self::Filter => explore::filter(gpu, workload, false),
            Self::FilterColored => explore::filter(gpu, workload, true),
            Self::Lasso => explore::lasso(gpu, workload),
            Self::Hover => explore::hover(gpu, workload),
            Self::Strategies => trials::compare(gpu, workload),
            Self::Replay => route::replay(gpu, workload),
            Self::Crossover => index::crossover(gpu),
        };
        gpu.trim();
        measured
    }
}

/// A Chrome trace, or a table of frames, as the path's extension says.
pub fn save_trace(path: &std::path::Path) -> Result<()> {
    let is_table = Writer::extension(path, &["json", "csv"])? == "csv";
    write_atomically(path, |file| if is_table { trace::write_frames(file) } else { trace::write_spans(file) })
}
