//! The heights that a field gives to a layer's polygons and points.

use glam::{DVec2, UVec2};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Progress, Result, Shared};
use mapsieve_geo::{Rect, shift_to_nearest_copy};
use mapsieve_mesh::IndexedShape;
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::{Bucket, CodePages, Column, FeatureIndex, FilterSet, Nearest, NearestRow};

/// The most shapes along a ray whose outlines are read.
const MAX_PICKED: usize = 16;

/// A point of a cloud is drawn this many times as wide as the distance to its neighbours, so that few gaps show.
const OVERLAP: f64 = 1.6;

fn value_of(column: &Column, bucket: &Bucket) -> f64 {
    if column.is_exact { bucket.low } else { bucket.mean }
}

/// The heights of a layer's shapes. Null and negative ones are 0.
pub struct ShapeHeights {
    pub index: Shared<FeatureIndex>,
    /// One more than the bits of each shape's `f32`, which is the form that the GPU looks up.
    by_shape: Shared<Vec<u32>>,
    /// The same for each shape or, in tiles, for each stored feature.
    pub by_row: Shared<Vec<u32>>,
    /// The metres to a unit of those.
    pub scale: f64,
}

impl ShapeHeights {
    pub fn new(index: Shared<FeatureIndex>, height_of: impl Fn(usize) -> f64 + Sync, scale: f64) -> Self {
        let bits = |shape: usize| (height_of(shape).max(0.0) as f32).abs().min(1e30).to_bits() + 1;
        let by_shape = Shared::new((0..index.shapes.len()).into_par_iter().map(bits).collect::<Vec<_>>());
        let of_piece = |&shape: &u32| by_shape.get(shape as usize).copied().unwrap_or(1);
        let by_row = if index.tiles.is_empty() {
            by_shape.clone()
        } else {
            Shared::new(index.pieces.iter().map(of_piece).collect())
        };
        Self { index, by_shape, by_row, scale }
    }

    pub fn of_column(index: &Shared<FeatureIndex>, column: &Column, scale: f64) -> Self {
        let height_of = |shape: usize| match column.codes.get(index.first_shape() + shape) {
            0 => 0.0,
            code => value_of(column, &column.buckets[usize::from(code)]),
        };
        Self::new(index.clone(), height_of, scale)
    }

    /// The first shape that a ray meets.
    pub fn pick(&self, ray: Ray, filters: &FilterSet, progress: &Progress) -> Result<Nearest> {
        let crossing = |(shape, IndexedShape { bounds, row }): (usize, IndexedShape)| {
            let metres = f64::from(f32::from_bits(self.by_shape[shape] - 1)) * self.scale;
            let [low, high] = ray.shares_over(bounds, 0.0)?;
            let high = high.min(metres / ray.metres);
            (low <= high && filters.keeps(self.index.first_shape() + shape)).then_some((high, low, row))
        };
        let mut boxes: Vec<_> = self
            .index
            .shapes
            .near(move |bounds| ray.shares_over(bounds, 0.0).is_some())
            .filter_map(crossing)
            .collect();
        boxes.sort_by(|a, b| b.0.total_cmp(&a.0));
        // The ray meets a shape if the shape holds some of the ground under the ray's way through its box.
        for (high, low, row) in boxes.into_iter().take(MAX_PICKED) {
            for share in [0.02, 0.25, 0.5, 0.75, 0.98] {
                let found = self.index.around(
                    ray.ground_at(high + (low - high) * share),
                    0.5,
                    filters,
                    true,
                    progress,
                )?;
                if found.rows.contains(&row) {
                    return Ok(Nearest {
                        count: 1,
                        best: Some(NearestRow { row, position: None }),
                        rows: vec![row],
                        ..found
                    });
                }
            }
        }
        Ok(Nearest::default())
    }
}

/// The line of sight through a pixel. A *share* runs along it from 0 on the ground to 1 at the eye.
#[derive(Clone, Copy, PartialEq)]
pub struct Ray {
    pub ground: DVec2,
    /// The place under the eye, and the eye's height.
    pub under_eye: DVec2,
    pub metres: f64,
}

impl Ray {
    fn ground_at(self, share: f64) -> DVec2 {
        self.ground.lerp(self.under_eye, share)
    }

    /// The least and the greatest share at which it passes within `margin` of lying over a box.
    fn shares_over(self, bounds: Rect, margin: f64) -> Option<[f64; 2]> {
        let (min, max) = bounds.to_world();
        let start = self.ground + DVec2::X * shift_to_nearest_copy(self.ground.x, min.x.midpoint(max.x));
        let [first, last] =
            [min - margin, max + margin].map(|side| (side - start) / (self.under_eye - self.ground));
        let (low, high) = (first.min(last).max_element().max(0.0), first.max(last).min_element().min(1.0));
        (low <= high).then_some([low, high])
    }
}

/// The heights of the points of a cloud, in even steps from the lowest, which lies on the map.
pub struct PointHeights {
    column: Shared<Column>,
    by_code: Vec<u16>,
    pub pages: CodePages,
    /// The metres to a step.
    pub step: f64,
    /// The world units across a point.
    pub spacing: f64,
}

impl PointHeights {
    /// `scale` is the metres to a unit of the field. It blocks, so it belongs on a worker.
    pub fn new(gpu: &Gpu, index: &FeatureIndex, column: Shared<Column>, scale: f64) -> Result<Self> {
        // Stray points far below the ground would lift all the others.
        let lowest = column.range[0];
        let heights = column.buckets[1..].iter().map(|bucket| value_of(&column, bucket) - lowest);
        let highest = heights.clone().filter(|height| height.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
        let step = highest / f64::from(u16::MAX);
        let by_code: Vec<_> =
            [0].into_iter().chain(heights.map(|height| (height / step).round() as u16)).collect();
        let pages = CodePages::new(gpu, index.resident_chunks(), CHUNK, |slot| {
            by_code[usize::from(column.codes.get(slot))]
        })?;
        let spacing_in = |number: usize| {
            let chunk = index.chunk(number);
            let (min, max) = chunk.bounds.to_world();
            ((max - min).element_product() / f64::from(chunk.count.max(1))).sqrt()
        };
        let mut spacings: Vec<_> = (0..index.chunks()).map(spacing_in).collect();
        spacings.sort_by(f64::total_cmp);
        let spacing = OVERLAP * spacings.get(spacings.len() / 2).unwrap_or(&0.0);
        Ok(Self { column, by_code, pages, step: step * scale, spacing })
    }

    /// The position of the nearest point that appears within `radius` of where a ray meets the ground.
    pub fn pick(&self, index: &FeatureIndex, ray: Ray, radius: f64, filters: &FilterSet) -> Option<DVec2> {
        let in_chunk = |chunk: usize| {
            let points = (chunk * CHUNK..).zip(index.positions_of(chunk).into_owned());
            points.filter_map(move |(slot, position)| {
                let (at, share) =
                    (UVec2::from(position).as_dvec2(), f64::from(self.of(slot)) * self.step / ray.metres);
                let under_ray = ray.ground_at(share);
                let away = (at + DVec2::X * shift_to_nearest_copy(at.x, under_ray.x)).distance(under_ray);
                (away <= (radius * (1.0 - share)).max(self.spacing) && share < 1.0 && filters.keeps(slot))
                    .then_some((share, at))
            })
        };
        let crossed = (0..index.chunks())
            .into_par_iter()
            .filter(|&chunk| ray.shares_over(index.chunk(chunk).bounds, radius).is_some());
        crossed.flat_map_iter(in_chunk).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
    }

    pub fn of(&self, slot: usize) -> u16 {
        self.by_code[usize::from(self.column.codes.get(slot))]
    }
}
