//! Finding the items in a region. Positions settle nearly all of them, and source coordinates the rest.

use glam::{DVec2, UVec2};
use mapsieve_core::{Progress, Result};
use mapsieve_document::Outline;
use mapsieve_geo::{Bounds, Position, Rect, WORLD};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::region::Cover;
use super::{Bits, FeatureIndex, FilterSet, Region, ScanRequest};

/// What lies under the cursor.
#[derive(Clone, Debug, Default)]
pub struct Nearest {
    pub count: u64,
    /// The nearest point's row and position, or else the row of the smallest shape.
    pub best: Option<(u32, Option<Position>)>,
    /// The width of that one: 0 for a point.
    pub size: u32,
    /// In ascending order. Those of points are listed only on request.
    pub rows: Vec<u32>,
}

/// A box in degrees that holds whatever rounds to a position in `rect`.
fn degrees(rect: Rect) -> Bounds {
    let (min, max) = rect.to_world();
    let mut bounds = Bounds::from_world(min - 0.51, max + 0.51);
    bounds.north = if rect.min[1] == 0 { 90.0 } else { bounds.north };
    bounds.south = if rect.max[1] == u32::MAX { -90.0 } else { bounds.south };
    bounds
}

/// The stored bounds of a shape that crosses 180° or circles a pole do not hold it.
fn reach(bounds: Rect) -> Rect {
    let may_wrap = bounds.max[0] - bounds.min[0] > 1 << 31 || bounds.min[0] == 0 || bounds.max[0] == u32::MAX;
    if may_wrap { Rect::WORLD } else { bounds }
}

/// Halves a run of points until the region covers each part wholly or not at all.
fn classify(
    region: &Region,
    points: &[Position],
    first: usize,
    words: &mut [u32],
    doubtful: &mut Vec<usize>,
) {
    let bounds = Rect::around(points);
    match region.cover(degrees(bounds)) {
        Cover::Outside => {}
        Cover::Inside => fill(words, first % CHUNK, points.len()),
        Cover::Partly if bounds.min == bounds.max => doubtful.extend(first..first + points.len()),
        Cover::Partly => {
            let (front, back) = points.split_at(points.len() / 2);
            classify(region, front, first, words, doubtful);
            classify(region, back, first + front.len(), words, doubtful);
        }
    }
}

fn fill(words: &mut [u32], first: usize, len: usize) {
    for (index, word) in words.iter_mut().enumerate().take((first + len).div_ceil(32)).skip(first / 32) {
        let below = |end: usize| ((1_u64 << end.saturating_sub(32 * index).min(32)) - 1) as u32;
        *word |= below(first + len) & !below(first);
    }
}

impl FeatureIndex {
    /// The items that have a point in the region.
    pub fn enclosed(&self, region: &Region, progress: &Progress) -> Result<Bits> {
        let mut bits = Bits::zeroed(self.items());
        let groups = bits.0.par_chunks_mut(CHUNK / 32).enumerate();
        let doubtful = groups.flat_map_iter(|(index, words)| {
            let (first, mut doubtful) = (index * CHUNK, Vec::new());
            if index < self.chunks() {
                let (chunk, points) = self.chunk(index);
                match region.cover(degrees(chunk.bounds)) {
                    Cover::Outside => {}
                    Cover::Inside => fill(words, 0, points.len()),
                    Cover::Partly => classify(region, points, first, words, &mut doubtful),
                }
            } else {
                for (place, shape) in self.shapes[first - self.first_shape()..].iter().take(CHUNK).enumerate()
                {
                    match region.cover(degrees(reach(shape.0))) {
                        Cover::Outside => {}
                        Cover::Inside => fill(words, place, 1),
                        Cover::Partly => doubtful.push(first + place),
                    }
                }
            }
            doubtful
        });
        for item in self.meeting(region, doubtful.collect(), progress)? {
            bits.set(item);
        }
        Ok(bits)
    }

    /// Those of `items` whose source geometry meets the region.
    fn meeting(&self, region: &Region, items: Vec<usize>, progress: &Progress) -> Result<Vec<usize>> {
        let mut items: Vec<_> =
            items.into_iter().filter_map(|item| Some((self.row_of(item)?, item))).collect();
        if items.is_empty() {
            return Ok(Vec::new());
        }
        items.par_sort_unstable();
        let (rows, found): (Vec<_>, _) = (items.iter().map(|item| item.0).collect(), Mutex::new(Vec::new()));
        self.row_source.scan(
            ScanRequest { columns: &[], geometry: true, rows: Some(&rows) },
            progress,
            |batch| {
                let own = &items[rows.partition_point(|&row| row < batch.first_row)..][..batch.wanted.len()];
                let meets = |row: u32| {
                    batch
                        .geometries
                        .shape((row - batch.first_row) as usize)
                        .is_some_and(|shape| region.meets(shape))
                };
                let met: Vec<_> = own.iter().filter(|item| meets(item.0)).map(|item| item.1).collect();
                found.lock().extend(met);
                Ok(())
            },
        )?;
        Ok(found.into_inner())
    }

    /// What passes the sift within `radius` world units of a place: points in the circle, shapes in its box.
    pub fn around(
        &self,
        center: DVec2,
        radius: f64,
        filters: &FilterSet,
        lists: bool,
        progress: &Progress,
    ) -> Result<Nearest> {
        let gap = |rect: Rect| {
            let (min, max) = rect.to_world();
            let x = center.x + ((min.x.midpoint(max.x) - center.x) / WORLD).round() * WORLD;
            (min - center.with_x(x)).max(center.with_x(x) - max).max(DVec2::ZERO)
        };
        let chunks = (0..self.chunks())
            .into_par_iter()
            .with_min_len(64)
            .filter(|&chunk| gap(self.chunk(chunk).0.bounds).length() <= radius);
        let points = chunks.flat_map_iter(|chunk| {
            let near = move |(item, &at): (usize, &Position)| {
                let offset = UVec2::from(at).as_dvec2() - center;
                let distance = offset.with_x(offset.x - (offset.x / WORLD).round() * WORLD).length_squared();
                (distance <= radius * radius && filters.keeps(item)).then_some((distance.to_bits(), item, at))
            };
            (chunk * CHUNK..).zip(self.chunk(chunk).1).filter_map(near)
        });
        let merge = |a: (u64, Option<_>), b: (u64, Option<_>)| (a.0 + b.0, a.1.into_iter().chain(b.1).min());
        let (count, nearest) = points.clone().map(|point| (1, Some(point))).reduce(|| (0, None), merge);

        let first = self.first_shape();
        let is_near = |&item: &usize| {
            gap(reach(self.shapes[item - first].0)).max_element() <= radius && filters.keeps(item)
        };
        let candidates = (first..self.items()).into_par_iter().with_min_len(CHUNK).filter(is_near).collect();
        let square = Region::new([&Outline::rectangle(center - radius, center + radius)]);
        let shapes = self.meeting(&square, candidates, progress)?;
        let smallest = shapes
            .iter()
            .map(|item| self.shapes[item - first])
            .min_by_key(|shape| (shape.0.longer_side(), shape.1));

        let mut rows: Vec<_> = shapes.iter().map(|item| self.shapes[item - first].1).collect();
        if lists {
            rows.par_extend(points.filter_map(|point| self.row_of(point.1)));
        }
        rows.par_sort_unstable();
        let point = nearest.and_then(|(_, item, at)| Some((self.row_of(item)?, Some(at))));
        let size = smallest.filter(|_| point.is_none()).map_or(0, |shape| shape.0.longer_side());
        Ok(Nearest {
            size,
            count: count + shapes.len() as u64,
            best: point.or(smallest.map(|shape| (shape.1, None))),
            rows,
        })
    }
}
