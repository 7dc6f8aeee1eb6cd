//! Spatial queries on a source: the rows that pass its filters, lie in a box or a polygon, or lie nearest.
//!
//! A query is one scan, so it needs no GPU and a source may be larger than memory.

mod indexed;
mod layer;
mod nearest;
mod polygons;
mod source;
mod tile_rows;

use mapsieve_analysis::overlap::overlaps;
use mapsieve_core::{Progress, Result};
use mapsieve_formats::{Rows, ScanReport};
use mapsieve_geo::{Bounds, LonLat};

pub use self::layer::only_layer;
use self::nearest::NearestRows;
pub use self::polygons::Polygons;
pub use self::source::QuerySource;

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
    progress: &Progress,
    emit: &mut Emit<'_>,
) -> Result<ScanReport> {
    match kind {
        QueryKind::Everything => source.scan(progress, &mut |rows| emit(&rows, None)),
        QueryKind::Within(bbox) => {
            let within = |rows: Rows| {
                let mut found = rows.geometries.touching(bbox);
                found.retain(|&row| {
                    rows.geometries.shape(row as usize).is_some_and(|shape| overlaps(bbox, shape))
                });
                rows.take(&found)
            };
            source.scan_with(progress, &within, &mut |rows| emit(&rows, None))
        }
        QueryKind::Nearest { center, count } => {
            let mut nearest = NearestRows::new(center, count as usize);
            let report = source.scan(progress, &mut |rows| nearest.add(&rows))?;
            if let Some((rows, metres)) = nearest.finish()? {
                emit(&rows, Some(metres))?;
            }
            Ok(report)
        }
    }
}
