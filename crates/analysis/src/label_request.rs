//! Labels for the features of a layer that lie round a view. Where they are many, each cell of a grid gets one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::DVec2;
use mapsieve_core::{Progress, Result};
use mapsieve_geo::{Camera, Position, Rect, TileId, View, copies_meeting};
use mapsieve_labels::{LabelBuilder, Labels};
use mapsieve_mesh::{Clip, IndexedShape};
use mapsieve_style::{FeatureContext, Rule};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::{FeatureIndex, FieldBinding, FilterSet, RowClasses, ScanRequest};

/// Up to so many features all get labels, without thinning.
const MAX_UNTHINNED: usize = 4000;

/// A cell is 2 to the power of this many logical pixels wide, or up to twice that: smaller than a label.
const CELL_BITS: u32 = 5;

/// Logical pixels to which the box round a view is rounded, so that it lasts while the camera moves a little.
const STEP: f64 = 256.0;

/// The box round a view, and the whole zoom, for which labels and cells are made.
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

    /// With room for any cell of hexagons that reaches into it.
    pub(super) fn widened(self) -> Self {
        let margin = STEP * Camera::new(DVec2::ZERO, self.zoom.into()).resolution();
        Self { min: self.min - margin, max: self.max + margin, ..self }
    }

    pub(super) fn meets(self, rect: Rect) -> bool {
        let (min, max) = rect.to_world();
        min.y <= self.max.y
            && self.min.y <= max.y
            && !copies_meeting(min.x..=max.x, self.min.x..=self.max.x).is_empty()
    }

    fn cell_of(self, at: Position) -> Position {
        at.map(|coordinate| coordinate >> (23 + CELL_BITS - u32::from(self.zoom)))
    }
}

/// What is needed to label one layer by one rule.
#[derive(Clone, Copy)]
pub struct LabelRequest<'a> {
    pub feature_index: &'a FeatureIndex,
    pub rule: &'a Rule,
    /// The rule's classes. Without them, the rule takes every row.
    pub rows: Option<&'a RowClasses>,
    pub binding: &'a FieldBinding,
    pub filters: &'a FilterSet,
    pub around: LabelExtent,
}

/// The feature of least rank wins its cell: by its sort key, then the largest, then the first row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    sort_key: i64,
    size: Reverse<u32>,
    row: u32,
}

impl LabelRequest<'_> {
    /// Makes the labels. It cannot be cancelled, so that labels keep coming while the camera moves.
    pub fn labels(self) -> Result<Labels> {
        let (rows, found, zoom) = (self.chosen_rows(), Mutex::new(BTreeMap::new()), self.around.zoom.into());
        let request = ScanRequest { columns: &self.binding.columns, geometry: true, rows: Some(&rows) };
        self.feature_index.row_source.scan(request, &Progress::default(), |batch| {
            self.binding.for_each_row(&batch, batch.wanted_offsets(), (zoom, true), |offset, feature| {
                let row = batch.first_row as u32 + offset as u32;
                found.lock().insert(row, (feature.fields.to_vec(), feature.kind, feature.paths.to_vec()));
            })
        })?;
        let mut builder = LabelBuilder::new(self.rule, Clip::WORLD_COPIES);
        let tiles = TileId::covering(self.around.zoom, self.around.min, self.around.max, usize::MAX);
        let distinct: BTreeSet<_> = tiles.into_iter().flatten().map(|(tile, _)| tile).collect();
        builder.tiles = distinct.into_iter().map(Clip::tile).collect();
        for (row, (fields, kind, paths)) in found.into_inner() {
            builder.add(
                row,
                &FeatureContext { zoom, fields: &fields, kind, paths: &paths, ..Default::default() },
                || paths.clone(),
            );
        }
        Ok(builder.finish())
    }

    /// An item's cell and rank. `None` if it is filtered out or elsewhere.
    fn rank(self, item: usize, bounds: Rect) -> Option<(Position, Rank)> {
        let Self { feature_index, rows, filters, around, .. } = self;
        let row = feature_index.row_of(item).filter(|_| around.meets(bounds) && filters.keeps(item))?;
        let sort_key = rows.and_then(|rows| rows.by_row.sort_keys.get(row as usize)).copied().unwrap_or(0.0);
        let sort_key = (f64::from(sort_key) * 1024.0) as i64;
        let rank = Rank { sort_key, size: Reverse(bounds.longer_side()), row };
        rows.is_none_or(|rows| rows.by_row.number(row) > 0).then(|| (around.cell_of(bounds.middle()), rank))
    }

    fn chosen_rows(self) -> Vec<u32> {
        let Self { feature_index, around, .. } = self;
        let is_ranked = self.rows.is_some_and(|rows| !rows.by_row.sort_keys.is_empty());
        let of_chunk = |index: usize| {
            let chunk = feature_index.chunk(index);
            // A full chunk within one cell has as good a point as any in its first that passes.
            let is_crowded = !is_ranked
                && chunk.count as usize == CHUNK
                && around.cell_of(chunk.bounds.min) == around.cell_of(chunk.bounds.max);
            let points = (index * CHUNK..).zip(if around.meets(chunk.bounds) {
                feature_index.positions_of(index).into_owned()
            } else {
                Vec::new()
            });
            let ranked = points.filter_map(move |(item, at)| self.rank(item, Rect { min: at, max: at }));
            ranked.take(if is_crowded { 1 } else { CHUNK })
        };
        let of_shape = |(index, IndexedShape { bounds, .. }): (usize, IndexedShape)| {
            self.rank(feature_index.first_shape() + index, bounds)
        };
        let all = || {
            let points = (0..feature_index.chunks()).into_par_iter().flat_map_iter(of_chunk);
            points.chain(feature_index.shapes.near(move |bounds| around.meets(bounds)).filter_map(of_shape))
        };
        let mut rows: Vec<_> = all().take_any(MAX_UNTHINNED + 1).map(|(_, rank)| rank.row).collect();
        if rows.len() > MAX_UNTHINNED {
            let enter = |mut best: HashMap<Position, Rank>, (cell, rank): (Position, Rank)| {
                best.entry(cell).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
                best
            };
            let best =
                all().fold(HashMap::new, enter).reduce(HashMap::new, |a, b| b.into_iter().fold(a, enter));
            rows = best.into_values().map(|rank| rank.row).collect();
        }
        rows.sort_unstable();
        rows
    }
}
