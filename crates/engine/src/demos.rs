//! The features of synthetic scenes.

use std::sync::Arc;

use mapsieve_analysis::{FeatureIndex, RowSource};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Shared};
use mapsieve_formats::demo::{Demo, DemoTable, Pattern, Towns};
use mapsieve_formats::shapes::Drawable;
use mapsieve_geo::Rect;
use mapsieve_mesh::{LayerMesh, PointRun};
use mapsieve_render::store::PointSet;
use rayon::prelude::*;

use crate::features::Features;
use crate::host_memory::check_host_memory;
use crate::run::{ORIGIN, Run, mesh_of};

/// The bytes of a point, with its share of the leaves.
const POINT_BYTES: u64 = 10;

/// The bytes of a building as it is made, and again in Morton order.
const BUILDING_BYTES: u64 = 480;

/// Makes a scene, and the box that its first view shows. It blocks, so it belongs on a worker.
pub(crate) fn build(gpu: &Gpu, demo: Demo) -> Result<(Features, Rect)> {
    let count = u64::from(demo.count);
    let each = if demo.pattern == Pattern::Buildings { BUILDING_BYTES } else { POINT_BYTES };
    check_host_memory(count, count * each, gpu.free_host_bytes())?;
    PointSet::check_capacity(gpu, count)?;
    let (set, index) = match demo.pattern {
        Pattern::Buildings => {
            let towns = Towns::new(demo.count);
            let run = |town: usize| {
                let (run, _) = Run::new(
                    towns.rows_of(town).start.into(),
                    Drawable::of(&towns.buildings(town)),
                    None,
                    ORIGIN,
                );
                run
            };
            let runs: Vec<_> = (0..towns.len()).into_par_iter().map(run).collect();
            // The first view is of the largest town, since the whole world would show only specks.
            let first_view =
                towns.buildings(0).extent().map_or(Rect::EMPTY, |extent| Rect::of(extent.narrowest()));
            let mesh = mesh_of(gpu, &runs, false)?;
            drop(runs);
            let index = FeatureIndex::new(RowSource::of_demo(DemoTable::Towns(towns)), &mesh);
            let mut features = Features::of_mesh(gpu, &mesh, index)?;
            return features.preload().map(|()| (features, first_view));
        }
        Pattern::Moving => (PointSet::moving(gpu, demo.in_morton_order())?, None),
        Pattern::Points | Pattern::Uniform | Pattern::Pixel => {
            let run = Arc::new(PointRun::indexed(demo.in_morton_order(), 0));
            let mut set = PointSet::new(gpu, [run.clone()])?;
            set.preload()?;
            let row_source = RowSource::of_demo(DemoTable::Points(run.clone()));
            let mesh = LayerMesh { elsewhere: vec![run], ..Default::default() };
            (set, Some(Shared::new(FeatureIndex::new(row_source, &mesh).sized_for(gpu))))
        }
    };
    let (extent, mut features) = (set.extent(), Features::of_points(gpu, set)?);
    features.index = index;
    Ok((features, extent))
}

/// The scenes that the window offers, as large as this machine opens in a few seconds.
pub fn offered(gpu: &Gpu) -> [(&'static str, Demo); 3] {
    let cores = rayon::current_num_threads() as u64;
    let free_bytes = gpu.free_host_bytes().min(gpu.budget()) / 2;
    let slowness = if gpu.is_software() { 10 } else { 1 };
    let sized = |pattern, most: u64| {
        let steps = (3..=9).flat_map(|power| [1, 2, 5].map(|step| step * 10_u64.pow(power)));
        Demo { pattern, count: steps.take_while(|&count| count <= most).last().unwrap_or(1000) as u32 }
    };
    [
        (
            "points",
            sized(
                Pattern::Points,
                (free_bytes / POINT_BYTES).min(cores * 64_000_000 / slowness).min(1_000_000_000),
            ),
        ),
        (
            "buildings",
            sized(
                Pattern::Buildings,
                (free_bytes / BUILDING_BYTES).min(cores * 700_000).min(10_000_000 / slowness),
            ),
        ),
        ("moving points", sized(Pattern::Moving, (free_bytes / 1000).min(5_000_000 / slowness / slowness))),
    ]
}
