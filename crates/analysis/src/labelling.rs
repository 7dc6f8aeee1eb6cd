//! Labels for the features of a layer that lie round a view. Where they are many, each cell offers one.

use std::collections::{BTreeMap, HashMap};

use glam::DVec2;
use mapsieve_core::{Progress, Result};
use mapsieve_formats::{Shape, ShapeType};
use mapsieve_geo::{Camera, Position, Rect, View, WORLD};
use mapsieve_labels::{LabelBuilder, Labels};
use mapsieve_mesh::Clip;
use mapsieve_style::{FeatureContext, Rule};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::{FeatureIndex, FieldBinding, FilterSet, RowClasses, ScanRequest};

/// Up to so many features are all offered.
const FEW: usize = 4000;

/// A cell is 2 to this many logical pixels wide, or up to twice that: smaller than a label.
const CELL_BITS: u32 = 5;

/// Logical pixels to which the box round a view is rounded, so that it lasts while the camera moves a little.
const STEP: f64 = 256.0;

#[derive(Clone, Copy, PartialEq)]
pub struct LabelExtent {
    min: DVec2,
    max: DVec2,
    zoom: u8,
}

impl LabelExtent {
    pub fn of(view: View) -> Self {
        let zoom = view.camera.zoom.floor();
        let (step, (min, max)) =
            (STEP * Camera { zoom, ..view.camera }.resolution(), view.to_world(STEP / 2.0 * view.scale));
        Self { min: (min / step).floor() * step, max: (max / step).ceil() * step, zoom: zoom as u8 }
    }

    fn meets(self, rect: Rect) -> bool {
        let (min, max) = rect.to_world();
        min.y <= self.max.y
            && self.min.y <= max.y
            && ((self.min.x - max.x) / WORLD).ceil() <= (self.max.x - min.x) / WORLD
    }

    fn cell_of(self, at: Position) -> Position {
        at.map(|own| own >> (23 + CELL_BITS - u32::from(self.zoom)))
    }
}

/// One rule over one layer.
#[derive(Clone, Copy)]
pub struct LabelRequest<'a> {
    pub feature_index: &'a FeatureIndex,
    pub rule: &'a Rule,
    /// Without them, the rule takes every row.
    pub rows: Option<&'a RowClasses>,
    pub binding: &'a FieldBinding,
    pub filters: &'a FilterSet,
    pub around: LabelExtent,
}

/// The least wins its cell: by the sort key, then the largest, then the first row.
type Rank = (i64, u32, u32);

impl LabelRequest<'_> {
    /// It cannot be cancelled, so that labels keep coming while the camera moves.
    pub fn labels(self) -> Result<Labels> {
        let (rows, found, zoom) = (self.chosen_rows(), Mutex::new(BTreeMap::new()), self.around.zoom.into());
        let reading = ScanRequest { columns: &self.binding.columns, geometry: true, rows: Some(&rows) };
        self.feature_index.row_source.scan(reading, &Progress::default(), |batch| {
            let places = batch.wanted.iter().map(|row| (row - batch.first_row) as usize);
            self.binding.each_row(&batch, places, zoom, |place, facts| {
                let paths = batch.geometries.shape(place).map(paths_of).unwrap_or_default();
                found
                    .lock()
                    .insert(batch.first_row + place as u32, (facts.fields.to_vec(), facts.kind, paths));
            })
        })?;
        let mut label_builder = LabelBuilder::new(self.rule, Clip::WORLD);
        for (row, (fields, kind, paths)) in found.into_inner() {
            label_builder.add(row, &FeatureContext { zoom, fields: &fields, kind, id: None }, || paths);
        }
        Ok(label_builder.finish())
    }

    /// `None` if it is filtered out or elsewhere.
    fn rank(self, item: usize, bounds: Rect) -> Option<(Position, Rank)> {
        let row = self
            .feature_index
            .row_of(item)
            .filter(|_| self.around.meets(bounds) && self.filters.keeps(item))?;
        let priority = self.rows.and_then(|rows| rows.priorities.get(row as usize)).copied().unwrap_or(0.0);
        let rank = ((f64::from(priority) * 1024.0) as i64, !bounds.longer_side(), row);
        self.rows
            .is_none_or(|rows| rows.by_row.number(row) > 0)
            .then(|| (self.around.cell_of(bounds.middle()), rank))
    }

    fn chosen_rows(self) -> Vec<u32> {
        let Self { feature_index, around, .. } = self;
        let is_ranked = self.rows.is_some_and(|rows| !rows.priorities.is_empty());
        let of_chunk = |index: usize| {
            let (chunk, positions) = feature_index.chunk(index);
            // A full chunk within one cell has as good a point as any in its first that passes.
            let is_crowded = !is_ranked
                && positions.len() == CHUNK
                && around.cell_of(chunk.bounds.min) == around.cell_of(chunk.bounds.max);
            let points = (index * CHUNK..).zip(if around.meets(chunk.bounds) { positions } else { &[] });
            let ranked = points.filter_map(move |(item, &at)| self.rank(item, Rect { min: at, max: at }));
            ranked.take(if is_crowded { 1 } else { CHUNK })
        };
        let of_shape =
            |(index, shape): (usize, &(Rect, u32))| self.rank(feature_index.first_shape() + index, shape.0);
        let all = || {
            let points = (0..feature_index.chunks()).into_par_iter().flat_map_iter(of_chunk);
            points.chain(feature_index.shapes.par_iter().enumerate().filter_map(of_shape))
        };
        let mut rows: Vec<_> = all().take_any(FEW + 1).map(|(_, rank)| rank.2).collect();
        if rows.len() > FEW {
            let enter = |mut best: HashMap<Position, Rank>, (cell, rank): (Position, Rank)| {
                best.entry(cell).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
                best
            };
            let best =
                all().fold(HashMap::new, enter).reduce(HashMap::new, |a, b| b.into_iter().fold(a, enter));
            rows = best.into_values().map(|rank| rank.2).collect();
        }
        rows.sort_unstable();
        rows
    }
}

fn paths_of(shape: Shape<'_>) -> Vec<Vec<DVec2>> {
    match shape.kind() {
        ShapeType::Point => {
            vec![vec![glam::UVec2::from(mapsieve_mesh::place(shape.vertices()[0])).as_dvec2()]]
        }
        ShapeType::LineString => vec![shape.vertices().iter().map(|at| at.to_world()).collect()],
        _ => shape.parts().flat_map(paths_of).collect(),
    }
}
