//! Carrying out a layer's inquiry. Each step is a [`Task`] whose inputs are the outcomes of those before it,
//! so that a change redoes only what follows from it.

mod columns;
mod shapes;
mod symbology;

use arrow_schema::SchemaRef;

pub use self::columns::CHANNELS;
use self::columns::Columns;
pub use self::shapes::ShapePaints;
pub use self::symbology::Symbology;
use mapsieve_analysis::{
    Bits, Column, FeatureIndex, FeatureSelection, FieldBinding, FieldFilter, FilterSet, LabelExtent,
    LabelRequest, Legend, Mask, Region,
};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Shared, Task, Waker};
use mapsieve_document::{LayerQuery, Outline};
use mapsieve_filter::find_field;
use mapsieve_labels::Labels;
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_render::passes::points::{PointAttributes, PointView};
use mapsieve_style::Style;

/// A column, and how many features have each of its codes.
type Chart = (Shared<Column>, Vec<u32>);

pub struct Context<'a> {
    pub gpu: &'a Gpu,
    pub waker: &'a Waker,
    /// What is in view.
    pub view: Option<PointView>,
    pub around: LabelExtent,
    /// So many of the last chunks are left out.
    pub hidden_chunks: usize,
    /// The layer that is counted by area, and what it keeps.
    pub counted: Option<(Shared<FeatureIndex>, FilterSet)>,
}

#[derive(Default)]
pub struct AttributePipeline {
    pub query: LayerQuery,
    /// The window shows its fields, or looks under the cursor.
    pub is_watched: bool,
    /// Another layer counts it by area.
    pub is_counted: bool,
    /// Its inquiry was meant for whichever layers have the fields.
    pub is_inherited: bool,
    /// The parts of that which it has given up.
    pub notes: Vec<String>,
    pub feature_index: Option<Shared<FeatureIndex>>,
    pub filters: FilterSet,
    /// For its points, and for its dots.
    pub point_attributes: [PointAttributes; 2],
    /// These four outlast the subject of a tile layer, until those of the next are ready.
    pub symbology: Option<Shared<Symbology>>,
    pub shapes: Option<Shared<ShapePaints>>,
    pub schema: Option<SchemaRef>,
    pub labels: Option<Shared<Labels>>,
    /// The categories from before the source was read again, which keep their colours.
    previous_colors: Option<Legend>,
    work: Work,
}

#[derive(Default)]
struct Work {
    schema: Task<(), SchemaRef>,
    columns: Columns,
    typed: Task<(String, usize), Shared<Mask>>,
    enclosed: Task<Shared<Outline>, Shared<Bits>>,
    selected: Task<(Shared<Bits>, FilterSet), u64>,
    symbology: Task<symbology::Inputs, Shared<Symbology>>,
    shapes: Task<shapes::Inputs, Shared<ShapePaints>>,
    shape_charts: Task<shapes::ChartInputs, Vec<Chart>>,
    point_charts: Vec<Chart>,
    labels: Task<(String, FilterSet, LabelExtent), Shared<Labels>>,
}

impl AttributePipeline {
    pub fn needs_feature_index(&self) -> bool {
        self.is_watched || self.is_asked()
    }

    pub fn is_asked(&self) -> bool {
        self.query != LayerQuery::default()
    }

    /// Whether the picture or the figures are about to change.
    pub fn is_busy(&self) -> bool {
        let Work { schema, selected, enclosed, symbology, shapes, shape_charts, labels, .. } = &self.work;
        let tasks = [
            labels.is_busy(),
            schema.is_busy(),
            selected.is_busy(),
            enclosed.is_busy(),
            symbology.is_busy(),
            shapes.is_busy(),
            shape_charts.is_busy(),
        ];
        self.is_sifting() || tasks.contains(&true)
    }

    /// Whether [`Self::filters`] lacks some of the filters.
    pub fn is_sifting(&self) -> bool {
        self.work.typed.is_busy() || self.work.columns.is_busy()
    }

    /// Returns whether the picture changes.
    pub fn update(
        &mut self,
        feature_index: Option<&Shared<FeatureIndex>>,
        are_tiles: bool,
        context: &Context<'_>,
    ) -> bool {
        let before = (self.point_attributes.clone(), self.shapes.clone(), self.labels.clone());
        // Tiles come faster than they are worked through, so the work on some is finished first.
        if self.feature_index.as_ref() != feature_index && !(are_tiles && self.is_busy()) {
            (self.feature_index, self.work, self.filters) =
                (feature_index.cloned(), Work::default(), FilterSet::default());
            if !are_tiles || feature_index.is_none() {
                let colors = self.symbology.as_ref().and_then(|symbology| symbology.color.clone());
                self.previous_colors = colors.filter(Legend::has_categories).or(self.previous_colors.take());
                (self.point_attributes, self.symbology, self.shapes, self.schema, self.labels) =
                    Default::default();
            }
        }
        if let Some(own) = self.feature_index.clone() {
            self.work_on(&own, are_tiles, context);
        }
        if self.feature_index.as_ref() != feature_index && !self.is_busy() {
            self.update(feature_index, are_tiles, context);
        }
        (&self.point_attributes, &self.shapes, &self.labels) != (&before.0, &before.1, &before.2)
    }

    fn work_on(&mut self, feature_index: &Shared<FeatureIndex>, are_tiles: bool, context: &Context<'_>) {
        let (own, wanted) = (feature_index.clone(), self.is_watched.then_some(()));
        let schema = self.work.schema.want(wanted, context.waker, move |(), _| own.row_source.schema());
        self.schema = schema.cloned().or(self.schema.take());
        self.work.columns.update(&self.query, feature_index, context);
        self.update_filters(feature_index, context);
        self.update_labels(feature_index, context);

        let own = feature_index.clone();
        let enclosed =
            self.work.enclosed.want(self.query.selection.clone(), context.waker, move |outline, progress| {
                own.enclosed(&Region::new([&*outline]), progress).map(Shared::new)
            });
        let enclosed = enclosed.cloned();
        let inputs = enclosed.clone().map(|items| (items, self.filters.clone()));
        self.work.selected.want(inputs, context.waker, move |(items, filters), _| Ok(filters.count(&items)));

        if !self.work.columns.is_busy() && !self.work.enclosed.is_busy() {
            self.update_symbology(feature_index, enclosed, are_tiles, context);
        }
        let charts = self.work.columns.charts(&self.query);
        // Until then, the looks of a tile layer may be those of its last subject.
        if !self.is_sifting() && !self.work.enclosed.is_busy() && !self.work.symbology.is_busy() {
            self.update_shapes(feature_index, &charts, context);
        }
        let [points, dots] =
            self.symbology.as_ref().map_or([None, None], |symbology| symbology.points.clone().map(Some));
        let dot_filters = FilterSet {
            base: self.shapes.as_ref().and_then(|shapes| shapes.dots.clone()),
            terms: Vec::new(),
        };
        self.point_attributes = [
            PointAttributes { filters: self.filters.clone(), styles: points, charts },
            PointAttributes { filters: dot_filters, styles: dots, charts: Vec::new() },
        ];
    }

    fn update_filters(&mut self, feature_index: &Shared<FeatureIndex>, context: &Context<'_>) {
        let (own, gpu, text) = (feature_index.clone(), context.gpu.clone(), self.query.filter.trim());
        let is_needed = !text.is_empty() || (context.hidden_chunks > 0 && self.needs_feature_index());
        let inputs = is_needed.then(|| (text.to_owned(), context.hidden_chunks));
        let base = self.work.typed.want(inputs, context.waker, move |(text, hidden), progress| {
            let mut bits = if text.is_empty() { own.everything() } else { own.matching(&text, progress)? };
            let points = own.first_shape();
            bits.0[(points - hidden * CHUNK_POINTS as usize) / 32..points / 32].fill(0);
            Mask::new(&gpu, bits, points).map(Shared::new)
        });
        let mut filters = FilterSet { base: base.cloned(), terms: Vec::new() };
        let restrictions = self.query.restrictions();
        for (field, column) in self.work.columns.ready() {
            let own: Vec<_> = restrictions.iter().filter(|own| own.0 == field).map(|own| &own.1).collect();
            filters.terms.extend(
                (!own.is_empty()).then(|| FieldFilter { keep: column.keep(&own), column: column.clone() }),
            );
        }
        self.filters = filters;
    }

    fn update_labels(&mut self, feature_index: &Shared<FeatureIndex>, context: &Context<'_>) {
        let inputs = self.query.label_by.clone().map(|field| (field, self.filters.clone(), context.around));
        let feature_index = feature_index.clone();
        let labels = self.work.labels.want(inputs, context.waker, move |(field, filters, around), _| {
            let binding = &FieldBinding {
                columns: vec![find_field(&*feature_index.row_source.schema()?, &field)?],
                slots: vec![0],
            };
            let rule = &Style::of_field_labels().rules[0];
            LabelRequest {
                feature_index: &feature_index,
                rule,
                rows: None,
                binding,
                filters: &filters,
                around,
            }
            .labels()
            .map(Shared::new)
        });
        let labels = labels.cloned();
        if !self.work.labels.is_busy() || labels.is_some() {
            self.labels = labels;
        }
    }

    pub fn column(&self, field: &str) -> Option<&Shared<Column>> {
        self.work.columns.get(field)
    }

    /// What the count by area gives a row.
    pub fn area_value(&self, row: u32) -> Option<f64> {
        self.work.columns.area_value(row)
    }

    /// The items in the selection's outline, and how many of them pass.
    pub fn selected(&self) -> Option<(&Shared<Bits>, u64)> {
        self.work.selected.latest().map(|(inputs, &count)| (&inputs.0, count))
    }

    /// What passes the filters and, if there is a selection, lies in it. `None` until that is known.
    pub fn chosen(&self) -> Option<FeatureSelection> {
        let is_known = !self.is_sifting() && !self.work.enclosed.is_busy();
        let enclosed = self.work.enclosed.latest().map(|(outline, items)| (outline, items.clone()));
        let is_current = enclosed.as_ref().map(|own| own.0) == self.query.selection.as_ref();
        let feature_index = self.feature_index.clone().filter(|_| is_known && is_current)?;
        Some(FeatureSelection {
            feature_index,
            within: enclosed.map(|own| own.1),
            filters: self.filters.clone(),
        })
    }

    /// Takes its own from the charts of a frame.
    pub fn take_charts(&mut self, charts: &mut Vec<Chart>) {
        self.work.point_charts =
            charts.extract_if(.., |chart| self.point_attributes[0].charts.contains(&chart.0)).collect();
    }

    /// The features in view by their code, whether or not they pass the column's own term.
    pub fn counts(&self, column: &Shared<Column>) -> Option<Vec<u32>> {
        let all = self.work.point_charts.iter().chain(self.work.shape_charts.value().into_iter().flatten());
        let own = all.filter(|chart| chart.0 == *column).map(|chart| chart.1.clone());
        own.reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
    }

    /// What could not be carried out, with the field that it concerns.
    pub fn problems(&self) -> impl Iterator<Item = (Option<&str>, &Error)> {
        let Work { schema, columns, typed, enclosed, symbology, shapes, .. } = &self.work;
        let others = [schema.error(), typed.error(), enclosed.error(), symbology.error(), shapes.error()];
        let of_labels = self.work.labels.error().map(|error| (self.query.label_by.as_deref(), error));
        others.into_iter().flatten().map(|error| (None, error)).chain(columns.errors()).chain(of_labels)
    }

    pub fn filter_problem(&self) -> Option<&Error> {
        self.work.typed.error()
    }
}
