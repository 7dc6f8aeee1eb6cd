//! Rows to the batches that the store takes.

use super::{Geometries, Rows, Shape, ShapeType};
use crate::batch::{ShapeBatch, WorldTessellator, place};
use crate::geo::{Bounds, LonLat, Position, morton};

/// Single points become positions, in the rows' order. All else becomes one layer of shapes, in Morton
/// order, whose rows are indices into `rows`. A polygon gives both its fill and its outline.
pub fn to_batches(rows: &Rows, layer: &str) -> (Vec<Position>, ShapeBatch) {
    let mut batch = ShapeBatch::default();
    let mut tessellator = WorldTessellator::new(&mut batch, layer);
    let geometries = &rows.geometries;
    let mut positions = Vec::new();
    if let Some(points) = geometries.as_points() {
        positions.reserve_exact(points.len());
        positions.extend(points.iter().filter(|at| !at.lon.is_nan()).map(|&at| place(at)));
    } else {
        let all = (0..rows.len()).filter_map(|row| Some((row as u32, geometries.shape(row)?)));
        let (points, mut shapes): (Vec<_>, Vec<_>) =
            all.partition(|(_, shape)| shape.kind() == ShapeType::Point);
        positions.extend(points.iter().map(|(_, point)| place(point.vertices()[0])));
        shapes.sort_by_cached_key(|&(_, shape)| morton_key(shape));
        for (row, shape) in shapes {
            add(&mut tessellator, row, shape);
        }
    }
    tessellator.finish();
    (positions, batch)
}

/// The row of each position that [`to_batches`] gives.
pub fn point_rows(geometries: &Geometries) -> impl Iterator<Item = u32> {
    (0..geometries.len() as u32).filter(|&row| geometries.point(row as usize).is_some())
}

/// That of the position of the middle of its bounds.
pub fn morton_key(shape: Shape<'_>) -> u64 {
    let Bounds { west, south, east, north } = shape.bounds();
    morton::encode(place(LonLat { lon: west.midpoint(east), lat: south.midpoint(north) }))
}

fn add(tessellator: &mut WorldTessellator<'_>, row: u32, shape: Shape<'_>) {
    match shape.kind() {
        ShapeType::Point => tessellator.point(row, shape.vertices()[0]),
        ShapeType::LineString => tessellator.line(row, shape.vertices()),
        ShapeType::Polygon => tessellator.polygon(row, shape.parts().map(Shape::vertices)),
        _ => shape.parts().for_each(|part| add(tessellator, row, part)),
    }
}
