//! A study's shapes. They are few enough for a worker to give each its paint, and to count them for the charts.

use mapsieve_analysis::{Bits, Column, FeatureIndex, FeatureStyles, FilterSet, Mask};
use mapsieve_core::Shared;
use mapsieve_geo::TileId;
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_render::passes::points::{Overlap, PointView};
use rayon::prelude::*;

use super::{AttributePipeline, Context};

pub type Inputs = (FilterSet, Option<Shared<FeatureStyles>>);
pub type ChartInputs = (FilterSet, Vec<Shared<Column>>, Option<PointView>);

pub struct ShapePaints {
    pub feature_index: Shared<FeatureIndex>,
    pub styles: Shared<FeatureStyles>,
    /// For each shape or, in tiles, each stored feature. 0 hides it.
    pub paints: Shared<Vec<u32>>,
    /// If there is a filter, the dots that pass.
    pub dots: Option<Shared<Mask>>,
}

impl ShapePaints {
    /// The paints, and the place among them of a tile's first feature.
    pub fn of_tile(&self, id: TileId) -> Option<(&Shared<Vec<u32>>, u32)> {
        self.feature_index.tiles.get(&id).map(|&first| (&self.paints, first))
    }
}

impl AttributePipeline {
    pub(super) fn update_shapes(
        &mut self,
        feature_index: &Shared<FeatureIndex>,
        charts: &[Shared<Column>],
        context: &Context<'_>,
    ) {
        let has_shapes = !feature_index.shapes.is_empty();
        let styles = self.symbology.as_ref().map(|symbology| symbology.styles.clone());
        let is_plain = self.filters.is_empty() && styles.is_none();
        let inputs = (!is_plain && (has_shapes || feature_index.chunks() == 0))
            .then(|| (self.filters.clone(), styles));
        let (gpu, own) = (context.gpu.clone(), feature_index.clone());
        let shapes = self.work.shapes.want(inputs, context.waker, move |(filters, styles), _| {
            let styles = styles.unwrap_or_default();
            let paint = |shape: u32| {
                let item = own.first_shape() + shape as usize;
                if shape != u32::MAX && filters.keeps(item) { styles.paint(styles.of(item)) } else { 0 }
            };
            let paints = if own.tiles.is_empty() {
                (0..own.shapes.len() as u32).into_par_iter().map(paint).collect()
            } else {
                own.pieces.par_iter().copied().map(paint).collect()
            };
            let places = own.dot_chunks() * CHUNK_POINTS as usize;
            let passing = || {
                Bits::from_fn(places, |place| own.item_of_dot(place).is_some_and(|item| filters.keeps(item)))
            };
            let dots = (!filters.is_empty())
                .then(|| Mask::new(&gpu, passing(), places).map(Shared::new))
                .transpose()?;
            Ok(Shared::new(ShapePaints { feature_index: own, styles, paints: Shared::new(paints), dots }))
        });
        let shapes = shapes.cloned();
        if !self.work.shapes.is_busy() || shapes.is_some() {
            self.shapes = shapes;
        }

        let inputs =
            (has_shapes && !charts.is_empty()).then(|| (self.filters.clone(), charts.to_vec(), context.view));
        let own = feature_index.clone();
        self.work.shape_charts.want(inputs, context.waker, move |(filters, charts, view), _| {
            let is_seen = |&item: &usize| {
                view.is_some_and(|view| {
                    view.reach(own.shapes[item - own.first_shape()].0) != Overlap::Outside
                })
            };
            let items =
                || (own.first_shape()..own.items()).into_par_iter().with_min_len(1 << 16).filter(is_seen);
            Ok(charts.into_iter().map(|column| (column.clone(), filters.chart(&column, items()))).collect())
        });
    }
}
