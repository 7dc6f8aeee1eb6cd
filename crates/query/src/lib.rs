//! Spatial queries on a source: the rows that pass its filters, lie in a box or a polygon, or lie nearest.
//!
//! Rows stream through in blocks, so a source may be larger than memory. The points of each block
//! go into a quadtree; the GPU finds candidates, and the source's own coordinates decide.

mod block;
mod layer;
mod polygons;
mod source;
mod tile_rows;

use mapsieve_compute::gpu::GpuOptions;
use mapsieve_core::{Progress, Result};
use mapsieve_formats::{Rows, ScanReport};
use mapsieve_geo::{Bounds, LonLat};

use self::block::{Block, LazyGpu};
pub use self::layer::only_layer;
pub use self::polygons::Polygons;
pub use self::source::QuerySource;

const BLOCK_ROWS: usize = 1 << 22;

#[derive(Clone, Copy)]
pub enum QueryKind {
    Everything,
    Within(Bounds),
    Nearest { center: LonLat, count: u32 },
}

type Emit<'a> = dyn FnMut(&Rows, Option<Vec<f64>>) -> Result<()> + Send + 'a;

/// Hands the answer to `emit`: in the source's order, or nearest first with the distances in metres.
pub fn answer(
    source: &QuerySource,
    kind: QueryKind,
    gpu_options: &GpuOptions,
    progress: &Progress,
    emit: &mut Emit<'_>,
) -> Result<ScanReport> {
    let mut gpu = LazyGpu::new(gpu_options);
    let mut block = Block::default();
    let mut metres = Vec::new();
    let mut search = |block: &mut Block| {
        let full = std::mem::take(block);
        match kind {
            QueryKind::Everything => full.runs().try_for_each(|rows| emit(rows, None)),
            QueryKind::Within(bbox) => {
                full.within(bbox, &mut gpu)?.iter().try_for_each(|rows| emit(rows, None))
            }
            QueryKind::Nearest { center, count: k } => {
                // The best so far lead the next block, so they win ties as earlier rows should.
                let nearest = full.nearest(center, k, &mut gpu)?;
                metres = nearest.metres;
                block.push(nearest.rows);
                Ok(())
            }
        }
    };
    let mut unsearched_rows = 0;
    let report = source.scan(progress, &mut |rows| {
        unsearched_rows += rows.len();
        block.push(rows);
        if unsearched_rows >= BLOCK_ROWS || matches!(kind, QueryKind::Everything) {
            unsearched_rows = 0;
            search(&mut block)?;
        }
        Ok(())
    })?;
    search(&mut block)?;
    if let Some(nearest) = block.runs().next().filter(|rows| rows.len() > 0) {
        emit(nearest, Some(metres))?;
    }
    Ok(report)
}
