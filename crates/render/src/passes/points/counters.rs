//! The CPU's version of `shared/counters.wgsl`: which counter a point goes to, and what it adds there.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use glam::{UVec2, Vec2};
use mapsieve_analysis::{Coloring, MAX_WEIGHT, NO_VALUE, vote_of};
use mapsieve_geo::{MIN_DEPTH, Position, Rect};
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_style::PointMode;
use rayon::prelude::*;

use super::layout::{SUM_PLANE, TOP_PLANE};
use super::view::MAX_SPLAT;
use super::{PointAttributes, PointView};

/// Rounds down to a whole number below `end`. Unlike a cast, this lets a loop take several points at once.
#[inline]
fn floor_below(value: f32, end: u32) -> u32 {
    const ROUNDER: f32 = (1 << 23) as f32;
    let (value, last) = (if value > 0.0 { value } else { 0.0 }, (end - 1) as f32);
    let value = if value < last { value } else { last };
    let nearest = value + ROUNDER;
    nearest.to_bits() - ROUNDER.to_bits() - u32::from(nearest - ROUNDER > value)
}

impl PointView {
    #[inline]
    pub fn sees(&self, at: Position) -> bool {
        let offset = [0, 1].map(|axis| at[axis].wrapping_sub(self.origin[axis]));
        (0..2).all(|axis| offset[axis] <= self.span[axis]) && self.frustum.meets(offset, offset)
    }

    /// The pixels from the counters' corner to a position.
    #[inline]
    fn pixel_of(&self, at: Position) -> Vec2 {
        if self.transform.is_turned == 0 {
            return self.transform.pixels_from_corner(at);
        }
        let projected = self.transform.project(self.transform.to_ground(at), 0.0);
        projected.truncate() / projected.z + Vec2::from(self.transform.target_corner)
    }

    /// The first and the last 256th of a pixel of a box that is smaller than one. In a turned view, it counts as a square.
    pub(super) fn subpixels_of(&self, bounds: Rect) -> [UVec2; 2] {
        let last = UVec2::from(self.grid.size) * 256 - 1;
        let subpixel = |at: Position| (self.pixel_of(at) * 256.0).as_uvec2().min(last);
        if self.transform.is_turned == 0 {
            return [bounds.min, bounds.max].map(subpixel);
        }
        let depth = self.transform.project(self.transform.to_ground(bounds.middle()), 0.0).z;
        let side = bounds.longer_side() as f32 * self.transform.pixels_per_unit / depth;
        let half = (128.0 * side * Vec2::new(1.0, self.transform.tilt[0] / depth))
            .min(Vec2::splat(127.0))
            .as_uvec2();
        let center = subpixel(bounds.middle());
        [center.saturating_sub(half), (center + half).min(last)]
    }

    /// The counter of a position that is in view.
    #[inline]
    pub(super) fn nearest_counter(&self, at: Position) -> usize {
        let cell = match self.grid.shift {
            0 => {
                let Vec2 { x, y } = self.pixel_of(at);
                [floor_below(x, self.grid.size[0]), floor_below(y, self.grid.size[1])]
            }
            _ => self.grid.cell_of(at),
        };
        self.grid.index_of(cell) as usize
    }

    pub(super) fn counter_of(&self, at: Position) -> Option<usize> {
        self.sees(at).then(|| self.nearest_counter(at))
    }
}

/// Counters that many threads fill.
pub struct Counters {
    pub view: PointView,
    values: Vec<AtomicU32>,
}

impl Counters {
    pub fn new(view: &PointView) -> Self {
        let values = (0..view.counters() * view.planes).into_par_iter().map(|_| AtomicU32::new(0)).collect();
        Self { view: *view, values }
    }

    fn word(&self, plane: u32, counter: usize) -> &AtomicU32 {
        &self.values[(plane * self.view.counters()) as usize + counter]
    }

    pub fn get(&self, plane: u32, counter: usize) -> u32 {
        self.word(plane, counter).load(Relaxed)
    }

    /// Most values raise nothing, and reading is cheaper than writing.
    pub fn raise(&self, plane: u32, counter: usize, value: u32) {
        if self.get(plane, counter) < value {
            self.word(plane, counter).fetch_max(value, Relaxed);
        }
    }

    /// Returns the value before.
    pub fn add_to_plane(&self, plane: u32, counter: usize, value: u32) -> u32 {
        self.word(plane, counter).fetch_add(value, Relaxed)
    }

    /// Adds to the sum of a ramp's indices, or of a channel of true colour. Its carry is in the next plane.
    pub fn add_to_sum(&self, channel: u32, counter: usize, value: u32) {
        let plane = SUM_PLANE + 1 + 2 * channel;
        if self.add_to_plane(plane, counter, value) > !value {
            self.add_to_plane(plane + 1, counter, 1);
        }
    }

    /// Adds so many points, as if they were at `at`.
    pub fn add_count(&self, counter: usize, at: Position, count: u32) {
        if !self.view.is(PointMode::Markers) {
            self.add_to_plane(0, counter, count);
        } else if count > 0 {
            self.raise(0, counter, self.view.grid.thinning_rank(at));
        }
    }

    /// Adds the point in a slot of the set.
    fn add(&self, attributes: &PointAttributes, counter: usize, at: Position, slot: usize) {
        if let Some(heights) = attributes.heights.as_ref().filter(|_| self.view.is(PointMode::Cloud)) {
            let style_code = attributes.styles.as_ref().map_or(0, |styles| styles.of(slot));
            return self.splat(at, heights.of(slot), style_code);
        }
        self.add_count(counter, at, 1);
        if let Some(point_styles) = &attributes.styles {
            self.add_style_code(counter, point_styles.styles.coloring, point_styles.of(slot).into(), 1);
        }
    }

    /// Draws a point of a cloud, as `points/splat.wgsl` does.
    fn splat(&self, at: Position, steps: u16, style_code: u16) {
        let PointView { transform, grid, height_step, spacing, .. } = &self.view;
        let projected = transform.project(transform.to_ground(at), f32::from(steps) * height_step);
        let depth = projected.z;
        let nearness = ((2.5 - depth.log2()) * 8000.0).clamp(1.0, 65535.0) as u32;
        let side = (spacing / depth).ceil().clamp(1.0, MAX_SPLAT as f32);
        let corner =
            (projected.truncate() / depth + Vec2::from(transform.target_corner) + 0.5 - side / 2.0).floor();
        for step in (0..(side * side) as u32).filter(|_| f64::from(depth) > MIN_DEPTH) {
            let offset = UVec2::new(step % side as u32, step / side as u32).as_vec2();
            let pixel = (corner + offset).as_ivec2().as_uvec2();
            if pixel.cmplt(grid.size.into()).all() && (offset + 0.5 - side / 2.0).length() <= side / 2.0 {
                self.raise(0, grid.index_of(pixel.into()) as usize, nearness << 16 | u32::from(style_code));
            }
        }
    }

    /// Adds the style code of so many points.
    pub fn add_style_code(&self, counter: usize, coloring: Coloring, style_code: u32, count: u32) {
        self.raise(TOP_PLANE, counter, style_code >> 8);
        match (coloring, style_code & 255) {
            (Coloring::True, _) => {
                self.add_to_plane(SUM_PLANE, counter, count);
                (0..3).for_each(|channel| {
                    self.add_to_sum(channel, counter, count * (style_code >> (5 * channel) & 31));
                });
            }
            (Coloring::Weight, _) => {
                self.add_to_plane(SUM_PLANE, counter, count);
                self.add_to_sum(0, counter, count * (style_code & u32::from(MAX_WEIGHT)));
            }
            (Coloring::Ramp, index) if index != u32::from(NO_VALUE) => {
                self.add_to_plane(SUM_PLANE, counter, count);
                self.add_to_sum(0, counter, count * index);
            }
            (Coloring::Category, index) => {
                self.add_to_plane(
                    SUM_PLANE + vote_of(index as u8, (self.view.planes - SUM_PLANE) as usize) as u32,
                    counter,
                    count,
                );
            }
            _ => {}
        }
    }

    /// Adds each point of a chunk that survives, and returns how many do.
    pub fn add_chunk(&self, attributes: &PointAttributes, chunk: usize, positions: &[Position]) -> u32 {
        let kept = (chunk * CHUNK_POINTS as usize..)
            .zip(positions)
            .filter(|&(place, _)| attributes.filters.keeps(place));
        kept.filter_map(|(place, &at)| {
            self.view.counter_of(at).map(|counter| self.add(attributes, counter, at, place))
        })
        .count() as u32
    }

    pub fn into_values(self) -> Vec<u32> {
        self.values.into_iter().map(AtomicU32::into_inner).collect()
    }
}
