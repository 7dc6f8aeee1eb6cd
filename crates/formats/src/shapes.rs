//! Turns rows into what is drawn: points, and tessellated shapes at every level of detail.

use std::collections::BTreeMap;

use mapsieve_geo::{Bounds, LonLat, MAX_LEVEL, Position, Rect, morton};
use mapsieve_mesh::{
    Block, LevelEnding, Levels, MAX_LIFETIME, ShapeBatch, WorldTessellator, lifetimes, place,
};
use rayon::prelude::*;

use crate::{Geometries, Shape, ShapeType};

/// A shape with no more vertices than this is not worth simplifying further.
const FEW_VERTICES: usize = 16;

/// A shape's appearance changes over this many of its last levels, so they all use one version of it.
const LAST_LEVELS: u8 = 3;

/// A run of rows, ready to be drawn.
#[derive(Default)]
pub struct Drawable {
    /// The single points, in the rows' order.
    pub points: Vec<Position>,
    pub point_rows: Vec<u32>,
    /// The bounds of every other geometry. A block's rows count these.
    pub shapes: Vec<Rect>,
    pub shape_rows: Vec<u32>,
    /// The shapes, by the level from which they are too small to have one.
    pub dots: BTreeMap<u8, Vec<u32>>,
    /// The tessellated shapes. A polygon gives both its fill and its outline.
    pub blocks: Vec<Block>,
    /// Whether its blocks are to stay in the rows' order.
    pub is_as_written: bool,
}

/// One level of detail of a shape.
struct Lod<'a> {
    row: u32,
    shape: Shape<'a>,
    /// Where its vertices' lifetimes start, unless it keeps them all.
    lifetimes: Option<usize>,
}

impl Drawable {
    /// Every row as a shape, whole at any zoom and painted in its turn, as a style expects of its own small files.
    pub fn as_written(geometries: &Geometries) -> Self {
        let (mut drawable, mut batch) =
            (Self { is_as_written: true, ..Default::default() }, ShapeBatch::default());
        let mut tessellator = WorldTessellator::new(&mut batch, "");
        for (row, shape) in (0..geometries.len()).filter_map(|row| Some((row as u32, geometries.shape(row)?)))
        {
            tessellate_shape(&mut tessellator, drawable.shapes.len() as u32, shape, &mut || true);
            drawable.shapes.push(Rect::of(shape.bounds()));
            drawable.shape_rows.push(row);
        }
        tessellator.finish();
        let mut block =
            Block::new(Levels { start: 0, end: MAX_LEVEL + 1, ending: LevelEnding::Simplified }, batch);
        // A style's paint may reach any distance from its features.
        block.bounds = Rect { min: [0; 2], max: [u32::MAX; 2] };
        drawable.blocks.extend((!drawable.shapes.is_empty()).then_some(block));
        drawable
    }

    pub fn of(geometries: &Geometries) -> Self {
        let mut drawable = Self::default();
        if let Some(points) = geometries.as_points() {
            drawable.points.reserve_exact(points.len());
            drawable.points.extend(points.iter().filter(|at| !at.lon.is_nan()).map(|&at| place(at)));
            drawable.point_rows.reserve_exact(points.len());
            let rows = (0..).zip(points).filter(|(_, at)| !at.lon.is_nan()).map(|(row, _)| row);
            drawable.point_rows.extend(rows);
            return drawable;
        }
        let (mut lods, mut lifetimes) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (source_row, shape) in
            (0..geometries.len()).filter_map(|row| Some((row as u32, geometries.shape(row)?)))
        {
            if shape.vertices().len() == 1 {
                drawable.points.push(place(shape.vertices()[0]));
                drawable.point_rows.push(source_row);
                continue;
            }
            let (row, first) = (drawable.shapes.len() as u32, lifetimes.len());
            let bounds = shape.bounds();
            drawable.shapes.push(Rect::of(bounds));
            drawable.shape_rows.push(source_row);
            if shape.vertices().len() > 2 * FEW_VERTICES {
                add_lifetimes(shape, &mut lifetimes);
            }
            let end = plan_lods(shape, bounds, &lifetimes[first..], |levels| {
                let lifetimes = (levels.start > 0).then_some(first);
                lods.entry(levels).or_default().push(Lod { row, shape, lifetimes });
            });
            if end <= MAX_LEVEL {
                drawable.dots.entry(end).or_default().push(row);
            }
        }
        let tessellate = |(levels, lods): (Levels, Vec<Lod<'_>>)| {
            let mut batch = ShapeBatch::default();
            let mut tessellator = WorldTessellator::new(&mut batch, "");
            for Lod { row, shape, lifetimes: first } in lods {
                let mut kept =
                    first.map(|first| lifetimes[first..].iter().map(|&lifetime| lifetime > levels.start));
                tessellate_shape(&mut tessellator, row, shape, &mut || {
                    kept.as_mut().is_none_or(|kept| kept.next() == Some(true))
                });
            }
            tessellator.finish();
            Block::new(levels, batch)
        };
        drawable.blocks = lods.into_par_iter().map(tessellate).collect();
        drawable
    }
}

/// The Morton key of the middle of a shape's bounds.
pub(crate) fn morton_key(shape: Shape<'_>) -> u64 {
    let bounds = shape.bounds();
    let lon = bounds.west.midpoint(bounds.unwrapped_east());
    morton::encode(place(LonLat { lon, lat: bounds.south.midpoint(bounds.north) }))
}

fn add_lifetimes(shape: Shape<'_>, all: &mut Vec<u8>) {
    match shape.kind() {
        ShapeType::Point => all.push(MAX_LIFETIME),
        ShapeType::LineString => lifetimes(shape.vertices(), all),
        _ => shape.parts().for_each(|part| add_lifetimes(part, all)),
    }
}

/// Calls `add_lod` with the levels of each version of a shape, and returns the level at which it becomes a dot. A
/// new version starts where it halves the vertices, so all together take at most twice the memory.
fn plan_lods(shape: Shape<'_>, bounds: Bounds, lifetimes: &[u8], mut add_lod: impl FnMut(Levels)) -> u8 {
    let (min, max) = bounds.to_world();
    let size = (max - min).max(glam::DVec2::ONE);
    let end =
        if has_points(shape) { MAX_LEVEL } else { (size.max_element().log2() as u8).min(MAX_LEVEL) } + 1;
    let mut ending_at = [0; MAX_LEVEL as usize + 1];
    for &lifetime in lifetimes {
        ending_at[usize::from(lifetime.min(MAX_LEVEL))] += 1;
    }
    let (mut start, mut drawn, mut needed) = (0, lifetimes.len(), lifetimes.len() - ending_at[0]);
    for level in 1..=end.saturating_sub(LAST_LEVELS) {
        needed -= ending_at[usize::from(level)];
        if drawn > FEW_VERTICES && 2 * needed <= drawn {
            add_lod(Levels { start, end: level, ending: LevelEnding::Simplified });
            (start, drawn) = (level, needed);
        }
    }
    let filled = square_degrees(shape) / (bounds.width() * (bounds.north - bounds.south));
    // Only outlines hide the gaps that simplifying opens between neighbours.
    let is_solid = start == 0 && filled * size.min_element() / size.max_element() >= 0.25;
    let ending = match (end > MAX_LEVEL, is_solid) {
        (true, _) => LevelEnding::Simplified,
        (false, true) => LevelEnding::Solid,
        (false, false) => LevelEnding::Stroke,
    };
    add_lod(Levels { start, end, ending });
    end
}

/// Whether a shape contains points, whose discs keep their size however small the whole is.
fn has_points(shape: Shape<'_>) -> bool {
    match shape.kind() {
        ShapeType::Point | ShapeType::MultiPoint => true,
        ShapeType::GeometryCollection => shape.parts().any(has_points),
        _ => false,
    }
}

/// The area of a polygon or multipolygon in square degrees. It is NaN for any other shape.
fn square_degrees(shape: Shape<'_>) -> f64 {
    let ring = |ring: Shape<'_>| {
        let (vertices, base) = (ring.vertices(), ring.vertices()[0].lat);
        let edges = vertices.iter().zip(vertices.iter().cycle().skip(1));
        edges.map(|(a, b)| (b.lon - a.lon) * (a.lat.midpoint(b.lat) - base)).sum::<f64>().abs()
    };
    match shape.kind() {
        ShapeType::Polygon => shape.parts().map(ring).reduce(|outer, hole| outer - hole).unwrap_or(0.0),
        ShapeType::MultiPolygon => shape.parts().map(square_degrees).sum(),
        _ => f64::NAN,
    }
}

/// Tessellates a shape. `keeps` is called for each vertex in turn, and says whether to use it.
fn tessellate_shape(
    tessellator: &mut WorldTessellator<'_>,
    row: u32,
    shape: Shape<'_>,
    keeps: &mut dyn FnMut() -> bool,
) {
    let mut kept = |path: Shape<'_>| path.vertices().iter().copied().filter(|_| keeps()).collect::<Vec<_>>();
    match shape.kind() {
        ShapeType::Point => tessellator.point(row, kept(shape)[0]),
        ShapeType::LineString => tessellator.line(row, &kept(shape)),
        ShapeType::Polygon => {
            let rings: Vec<_> = shape.parts().map(kept).collect();
            tessellator.polygon(row, rings.iter().map(Vec::as_slice));
        }
        _ => shape.parts().for_each(|part| tessellate_shape(tessellator, row, part, keeps)),
    }
}
