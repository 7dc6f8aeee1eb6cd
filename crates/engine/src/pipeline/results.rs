//! What a pipeline has found, for frames and panels.

use arrow_schema::SchemaRef;
use mapsieve_analysis::{Column, FeatureIndex, FeatureSelection, FilterSet, Links, ShapeHeights};
use mapsieve_core::{Error, Revision, Shared};
use mapsieve_document::LayerQuery;
use mapsieve_labels::Labels;
use mapsieve_render::passes::links::LinkLayer;

use super::cells::PaintedCells;
use super::context::{CountedLayer, LayerPointAttributes, Problem};
use super::shapes::ShapePaints;
use super::symbology::Symbology;
use super::{AttributePipeline, Tasks};

impl AttributePipeline {
    pub(crate) fn query(&self) -> &LayerQuery {
        &self.query
    }

    /// Whether anything is asked of the layer.
    pub fn has_query(&self) -> bool {
        self.query != LayerQuery::default()
    }

    pub(crate) fn needs_index(&self) -> bool {
        self.is_inspected || self.has_query()
    }

    /// Whether the results of the query are about to change.
    pub fn is_busy(&self) -> bool {
        let Tasks {
            schema,
            selected_count,
            enclosed,
            symbology,
            shapes,
            paged,
            preview,
            host_charts,
            labels,
            ..
        } = &self.tasks;
        let others = [
            schema.is_busy(),
            selected_count.is_busy(),
            enclosed.is_busy(),
            symbology.is_busy(),
            shapes.is_busy(),
            paged.is_busy(),
            preview.is_busy(),
            host_charts.is_busy(),
            labels.is_busy(),
            self.tasks.cells.is_busy(),
            self.tasks.links.is_busy(),
            self.tasks.heights.is_busy(),
            self.tasks.classes_left.is_busy(),
        ];
        self.is_filtering() || others.contains(&true)
    }

    /// Whether [`Self::filters`] still lacks some of the query's filters.
    pub fn is_filtering(&self) -> bool {
        self.tasks.mask.is_busy() || self.tasks.columns.is_busy()
    }

    /// Moves whenever what a frame draws of the layer's attributes changes.
    pub(crate) fn revision(&self) -> Revision {
        self.revision
    }

    /// The features that it works on. A layer of tiles has them only while something needs them.
    pub fn index(&self) -> Option<&Shared<FeatureIndex>> {
        self.index.as_ref()
    }

    /// The layer's fields, once it has been inspected.
    pub fn schema(&self) -> Option<&SchemaRef> {
        self.schema.as_ref()
    }

    pub fn filters(&self) -> &FilterSet {
        &self.filters
    }

    pub fn column(&self, field: &str) -> Option<&Shared<Column>> {
        self.tasks.columns.get(field)
    }

    pub fn symbology(&self) -> Option<&Shared<Symbology>> {
        self.output.symbology.as_ref()
    }

    /// What the query and the style's rules together do to the points and the dots.
    pub(crate) fn point_attributes(&self) -> &LayerPointAttributes {
        if self.rules.classes().is_some() { &self.rules.output.attributes } else { &self.output.attributes }
    }

    pub(crate) fn shape_paints(&self) -> Option<&ShapePaints> {
        self.output.shapes.as_deref()
    }

    pub(crate) fn shape_heights(&self) -> Option<&Shared<ShapeHeights>> {
        self.output.heights.as_ref()?.shapes.as_ref()
    }

    /// Whether the filters leave anything of an entry of the colours' legend.
    pub(crate) fn leaves_class(&self, entry: usize) -> bool {
        self.output.classes_left.as_ref().is_none_or(|left| left.get(entry) != Some(&false))
    }

    /// The labels that show the query's `label_by`.
    pub(crate) fn field_labels(&self) -> Option<&Labels> {
        self.output.labels.as_deref()
    }

    /// The layer as another counts it by area, once its filters are ready.
    pub(crate) fn as_counted(&self) -> Option<CountedLayer> {
        let index = self
            .index
            .clone()
            .filter(|_| self.is_counted && self.query.areas.is_none() && !self.is_filtering())?;
        Some(CountedLayer { index, filters: self.filters.clone() })
    }

    /// The cells that are drawn in place of its points.
    pub fn cells(&self) -> Option<&PaintedCells> {
        self.output.cells.as_deref()
    }

    /// The lines that are drawn in place of its points.
    pub fn links(&self) -> Option<&Shared<Links>> {
        self.output.links.as_ref().map(|set| &set.links)
    }

    /// Those lines as a frame draws them, so many logical pixels wide.
    pub(crate) fn link_layer(&self, width: f32) -> Option<LinkLayer<'_>> {
        let window = self.query.time.as_ref().and_then(|time| time.window);
        Some(LinkLayer { set: self.output.links.as_ref()?, width, window, is_moving: self.output.is_moving })
    }

    /// The number of features in the selection that pass the filters.
    pub fn selected_count(&self) -> Option<u64> {
        self.tasks.selected_count.value().copied()
    }

    /// What passes the filters and, if there is a selection, lies in it. `None` until that is known.
    pub fn selection(&self) -> Option<FeatureSelection> {
        let (inputs, within) = self.tasks.enclosed.latest().unzip();
        let is_known = !self.is_filtering()
            && !self.tasks.enclosed.is_busy()
            && inputs.map(|inputs| &inputs.outline) == self.query.selection.as_ref();
        let feature_index = self.index.clone().filter(|_| is_known)?;
        let added = feature_index.row_source.added();
        Some(FeatureSelection {
            feature_index,
            added,
            within: within.cloned(),
            filters: self.filters.clone(),
        })
    }

    /// The number of features with each of a column's codes, in the selection or else in view. The column's own filter
    /// is left out.
    pub fn counts(&self, column: &Shared<Column>) -> Option<Vec<u32>> {
        let is_on_gpu = self.output.attributes.points.charts.contains(column);
        let on_gpu = self.tasks.point_charts.iter().filter(|(charted, _)| is_on_gpu && charted == column);
        let counts = on_gpu.map(|(_, counts)| counts).chain(self.tasks.host_charts.counts(column)).cloned();
        counts.reduce(|points, shapes| {
            points.into_iter().zip(shapes).map(|(points, shapes)| points + shapes).collect()
        })
    }

    /// Whether workers are still counting the charts.
    pub fn is_charting(&self) -> bool {
        self.tasks.host_charts.is_busy()
    }

    /// Whether [`Self::counts`] are an estimate, until the view and the filters rest.
    pub fn are_counts_estimated(&self, column: &Column) -> bool {
        self.tasks.host_charts.is_estimate(column)
    }

    /// Whether frames show an estimate of the layer, until the filters rest.
    pub fn is_estimated(&self) -> bool {
        self.output.is_estimate
    }

    /// The least, mean and greatest charted value of a column whose codes are shared, once they have been read.
    pub fn exact_min_mean_max(&self, column: &Shared<Column>) -> Option<[f64; 3]> {
        self.tasks.host_charts.totals(column)?.min_mean_max()
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = Problem<'_>> {
        let Tasks { schema, columns, mask, enclosed, symbology, shapes, paged, labels, .. } = &self.tasks;
        let general = [
            schema.error(),
            mask.error(),
            enclosed.error(),
            symbology.error(),
            shapes.error(),
            paged.error(),
            self.tasks.cells.error(),
        ];
        let of_labels = labels.error().map(|error| Problem { field: self.query.label_by.as_deref(), error });
        general
            .into_iter()
            .flatten()
            .map(|error| Problem { field: None, error })
            .chain(columns.problems())
            .chain(of_labels)
            .chain(
                self.tasks.heights.error().map(|error| Problem {
                    field: self.query.height_by.as_ref().map(|by| &*by.field),
                    error,
                }),
            )
            .chain(self.tasks.links.error().map(|error| Problem { field: self.query.link_field(), error }))
    }

    /// Why the typed filter could not be applied.
    pub fn filter_problem(&self) -> Option<&Error> {
        self.tasks.mask.error()
    }
}
