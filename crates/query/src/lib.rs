//! Questions to a source: what passes its filters, lies in a box or a polygon, or lies nearest.
//!
//! Rows stream through in blocks, so a source may be larger than memory. The points of each block
//! go into a quadtree; the GPU finds candidates, and the source's own coordinates decide.

mod block;
mod by_area;
mod rows;
mod tile_rows;

use self::block::{Block, Device};
pub use self::by_area::Polygons;
pub use self::rows::{QuerySource, only};
use mapsieve_compute::gpu::GpuOptions;
use mapsieve_core::{Progress, Result};
use mapsieve_formats::{Rows, ScanReport};
use mapsieve_geo::{Bounds, LonLat};

const BLOCK_ROWS: usize = 1 << 22;

#[derive(Clone, Copy)]
pub enum QueryKind {
    Everything,
    Within(Bounds),
    Nearest(LonLat, u32),
}

type Emit<'a> = dyn FnMut(&Rows, Option<Vec<f64>>) -> Result<()> + Send + 'a;

/// Hands the answer to `emit`: in the source's order, or nearest first with the distances in metres.
pub fn answer(
    source: &QuerySource,
    question: QueryKind,
    gpu: &GpuOptions,
    progress: &Progress,
    emit: &mut Emit<'_>,
) -> Result<ScanReport> {
    let mut device = Device::new(gpu);
    let mut block = Block::default();
    let mut metres = Vec::new();
    let mut settle = |block: &mut Block| {
        let full = std::mem::take(block);
        match question {
            QueryKind::Everything => full.runs().try_for_each(|rows| emit(rows, None)),
            QueryKind::Within(bbox) => {
                full.within(bbox, &mut device)?.iter().try_for_each(|rows| emit(rows, None))
            }
            QueryKind::Nearest(center, k) => {
                // The best so far lead the next block, so they win ties as earlier rows should.
                let nearest;
                (nearest, metres) = full.nearest(center, k, &mut device)?;
                block.push(nearest);
                Ok(())
            }
        }
    };
    let mut fresh = 0;
    let report = source.scan(progress, &mut |rows| {
        fresh += rows.len();
        block.push(rows);
        if fresh >= BLOCK_ROWS || matches!(question, QueryKind::Everything) {
            fresh = 0;
            settle(&mut block)?;
        }
        Ok(())
    })?;
    settle(&mut block)?;
    if let Some(nearest) = block.runs().next().filter(|rows| rows.len() > 0) {
        emit(nearest, Some(metres))?;
    }
    Ok(report)
}
