//! Paints and charts of shapes. Shapes are few enough for a worker to go through each.

use mapsieve_analysis::{Bits, Column, Cover, FeatureIndex, FeatureStyles, FilterSet, Mask};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Shared};
use mapsieve_geo::{Rect, TileId};
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_render::draw::Lookup;
use mapsieve_render::passes::points::{Overlap, PointView};
use rayon::prelude::*;

/// A column, and how many features have each of its codes.
pub type Chart = (Shared<Column>, Vec<u32>);

#[derive(Clone, PartialEq)]
pub struct PaintInputs {
    pub filters: FilterSet,
    pub styles: Option<Shared<FeatureStyles>>,
}

pub struct ShapePaints {
    index: Shared<FeatureIndex>,
    pub styles: Shared<FeatureStyles>,
    /// The paint of each shape or, in tiles, of each stored feature. 0 hides it.
    pub paints: Shared<Vec<u32>>,
    /// The dots that pass, if there is a filter.
    pub dot_mask: Option<Shared<Mask>>,
}

impl ShapePaints {
    /// It blocks, so it belongs on a worker.
    pub fn new(
        gpu: &Gpu,
        index: Shared<FeatureIndex>,
        PaintInputs { filters, styles }: PaintInputs,
    ) -> Result<Self> {
        let styles = styles.unwrap_or_default();
        let paint = |shape: u32| {
            let item = index.first_shape() + shape as usize;
            if shape != u32::MAX && filters.keeps(item) { styles.paint(styles.of(item)) } else { 0 }
        };
        let paints = if index.tiles.is_empty() {
            (0..index.shapes.len() as u32).into_par_iter().map(paint).collect()
        } else {
            index.pieces.par_iter().copied().map(paint).collect()
        };
        let places = index.dot_chunks() * CHUNK_POINTS as usize;
        let passing = || {
            Bits::from_fn(places, |place| index.item_of_dot(place).is_some_and(|item| filters.keeps(item)))
        };
        let dot_mask =
            (!filters.is_empty()).then(|| Mask::new(gpu, passing(), places).map(Shared::new)).transpose()?;
        Ok(Self { index, styles, paints: Shared::new(paints), dot_mask })
    }

    /// The paints, with the place among them of a tile's first feature.
    pub fn of_tile(&self, id: TileId) -> Option<Lookup<'_>> {
        self.index.tiles.get(&id).map(|&first| Lookup { table: &self.paints, first })
    }
}

#[derive(Clone, PartialEq)]
pub struct ChartInputs {
    /// Each column with the filters on the others, so that a drag of its own filter counts nothing again.
    pub columns: Vec<(Shared<Column>, FilterSet)>,
    pub view: Option<PointView>,
}

/// The items of the shapes whose bounds meet the view.
pub fn shapes_in_view(index: &FeatureIndex, view: Option<PointView>) -> impl ParallelIterator<Item = usize> {
    let is_in_view = move |bounds: Rect| {
        view.is_some_and(|view| bounds.parts().any(|part| view.overlap(part) != Overlap::Outside))
    };
    index.shapes.near(is_in_view).map(|(shape, _)| index.first_shape() + shape)
}

impl ChartInputs {
    /// Counts the shapes in view for each column, and the points too if the GPU lacks their codes.
    pub fn count(self, index: &FeatureIndex) -> Vec<Chart> {
        let cover = |bounds: Rect| match self.view.map(|view| view.overlap(bounds)) {
            Some(Overlap::Inside) => Cover::Inside,
            Some(Overlap::Straddling) => Cover::Partly,
            Some(Overlap::Outside) | None => Cover::Outside,
        };
        let chart = |(column, filters): &(Shared<Column>, FilterSet)| {
            let mut counts = filters.chart(column, shapes_in_view(index, self.view));
            if index.pages_fields() {
                counts
                    .iter_mut()
                    .zip(index.chart_points(filters, column, cover))
                    .for_each(|(count, points)| *count += points);
            }
            (column.clone(), counts)
        };
        self.columns.iter().map(chart).collect()
    }
}
