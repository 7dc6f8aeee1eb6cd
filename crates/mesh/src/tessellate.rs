//! Geometry in world coordinates to the parts of a batch.

use glam::DVec2;
use mapsieve_geo::{Position, TileId, WORLD, position};

use crate::clip;
use crate::shapes::{LayerWriter, ShapeBatch};
use crate::triangulate::Triangulator;

/// The box that a batch's geometry is clipped to.
#[derive(Clone, Copy)]
pub struct Clip {
    min: DVec2,
    max: DVec2,
}

impl Clip {
    pub const WORLD: Self = Self { min: DVec2::ZERO, max: DVec2::splat(WORLD) };

    /// The map and its neighbouring copies, which a shape across 180° reaches into.
    pub const WORLD_COPIES: Self =
        Self { min: DVec2::new(-2.0 * WORLD, 0.0), max: DVec2::new(3.0 * WORLD, WORLD) };

    pub fn tile(tile: TileId) -> Self {
        let (min, max) = tile.to_world();
        Self { min, max }
    }

    /// Whether a point belongs to this box. The box is half open, so that a point on a border belongs to one tile,
    /// except at the map's southern end, beyond which there is no tile.
    pub fn contains(self, point: DVec2) -> bool {
        point.cmpge(self.min).all()
            && point.x < self.max.x
            && (point.y < self.max.y || point.y == WORLD && self.max.y == WORLD)
    }

    pub fn encloses(self, points: &[DVec2]) -> bool {
        clip::encloses(self.min, self.max, points)
    }

    /// The part of a ring that lies in the box. If it is in pieces, edges along the box join them.
    pub fn ring(self, ring: &[DVec2]) -> Vec<DVec2> {
        clip::convex(ring, self.min, self.max)
    }

    /// The pieces of a line that lie in the box.
    pub fn path(self, path: &[DVec2]) -> Vec<Vec<DVec2>> {
        clip::path(path, self.min, self.max)
    }

    pub fn side(self) -> f64 {
        self.max.y - self.min.y
    }

    pub fn has_on_edge(self, point: DVec2) -> bool {
        (point - self.min).min(self.max - point).min_element() < 1e-3
    }

    /// The corners of the box with a buffer round it. Lines are kept there, since their width may reach into the box.
    fn with_buffer(self) -> (DVec2, DVec2) {
        let buffer = (self.max - self.min) / 8.0;
        ((self.min - buffer).max(DVec2::ZERO), (self.max + buffer).min(DVec2::splat(WORLD)))
    }
}

/// Adds one layer's features to a batch. A row's geometries must be added one after the other.
pub struct Tessellator<'a> {
    writer: LayerWriter<'a>,
    clip: Clip,
    triangulator: Triangulator,
    positions: Vec<Position>,
}

impl<'a> Tessellator<'a> {
    pub fn new(batch: &'a mut ShapeBatch, layer: &str, clip: Clip) -> Self {
        Self {
            writer: LayerWriter::new(batch, layer),
            clip,
            triangulator: Triangulator::default(),
            positions: Vec::new(),
        }
    }

    pub fn point(&mut self, row: u32, point: DVec2) {
        if self.clip.contains(point) {
            self.writer.marker(row, position(point));
        }
    }

    pub fn line(&mut self, row: u32, path: &[DVec2]) {
        let (min, max) = self.clip.with_buffer();
        if clip::encloses(min, max, path) {
            self.unclipped_line(row, path);
        } else {
            for piece in clip::path(path, min, max) {
                self.unclipped_line(row, &piece);
            }
        }
    }

    /// Adds a polygon's fill. The first of `rings` is the outer one.
    pub fn polygon(&mut self, row: u32, rings: &[Vec<DVec2>]) {
        let Clip { min, max } = self.clip;
        let positions = &mut self.positions;
        positions.clear();
        self.triangulator.run(rings, |triangle| {
            if clip::encloses(min, max, &triangle) {
                positions.extend(triangle.map(position));
                return;
            }
            let corners = clip::convex(&triangle, min, max);
            for index in 2..corners.len() {
                let (a, b, c) = (corners[0], corners[index - 1], corners[index]);
                if (b - a).perp_dot(c - a) != 0.0 {
                    positions.extend([a, b, c].map(position));
                }
            }
        });
        self.writer.triangles(row, positions);
    }

    pub fn finish(self) {
        self.writer.finish();
    }

    fn unclipped_line(&mut self, row: u32, path: &[DVec2]) {
        self.positions.clear();
        self.positions.extend(path.iter().copied().map(position));
        self.positions.dedup();
        // A line of no length still leaves a dot.
        if let [only] = self.positions[..] {
            self.positions.push(only);
        }
        self.writer.line(row, &self.positions);
    }
}
