//! The one way from a layer's attributes to its paint: columns, filters, symbology, and then a style's rules.
//!
//! Each step is a [`Task`] whose inputs are the outcomes of the steps before it, so a change redoes only
//! what follows from it.

mod cells;
mod charts;
mod columns;
mod context;
mod heights;
mod links;
mod paged;
mod preview;
mod results;
mod rules;
mod shapes;
mod symbology;

use arrow_schema::SchemaRef;
use mapsieve_analysis::{
    AddedColumn, Bits, Column, FeatureIndex, FieldBinding, FilterSet, LabelExtent, LabelRequest, Legend,
    LinkKind, Mask, Region, Unit,
};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Progress, Revision, Shared, Task};
use mapsieve_document::{Flows, LayerQuery, Outline};
use mapsieve_filter::find_field;
use mapsieve_labels::Labels;
use mapsieve_mesh::CHUNK_POINTS;
use mapsieve_render::passes::links::LinkSet;
use mapsieve_render::passes::points::PointAttributes;
use mapsieve_style::{PointMode, Style};

use self::cells::{CellInputs, CellStage};
pub use self::cells::{GatheredCells, PaintedCells};
use self::charts::{Chart, Charted, HostCharts};
pub use self::columns::CHANNELS;
use self::columns::Columns;
use self::context::LayerPointAttributes;
pub use self::context::{Context, CountedLayer, LayerInputs, StyleRules};
use self::heights::{HeightInputs, LayerHeights};
use self::links::LinkStage;
use self::paged::PagedInputs;
use self::preview::{Preview, quick_points, wait_for_rest};
use self::rules::{QueryResults, RuleStage};
use self::shapes::PaintInputs;
pub use self::shapes::{RowTables, ShapePaints};
pub use self::symbology::ShownLegend;
use self::symbology::{EarlierLegends, Symbology, SymbologyInputs};

#[derive(Clone, PartialEq)]
struct MaskInputs {
    filter: String,
    hidden_chunks: usize,
    /// The filter may use what a count by area has found.
    added: Option<AddedColumn>,
}

#[derive(Clone, PartialEq)]
struct SelectionInputs {
    outline: Shared<Outline>,
    flows: Option<Flows>,
}

#[derive(Clone, PartialEq)]
struct FieldLabelInputs {
    field: String,
    filters: FilterSet,
    extent: LabelExtent,
}

/// The work on one feature index. It starts afresh with the next.
#[derive(Default)]
struct Tasks {
    /// It follows from the name of any added field.
    schema: Task<Option<String>, SchemaRef>,
    columns: Columns,
    mask: Task<MaskInputs, Shared<Mask>>,
    enclosed: Task<SelectionInputs, Shared<Bits>>,
    selected_count: Task<(Shared<Bits>, FilterSet), u64>,
    symbology: Task<SymbologyInputs, Shared<Symbology>>,
    shapes: Task<PaintInputs, Shared<ShapePaints>>,
    heights: Task<HeightInputs, LayerHeights>,
    /// For each entry of the colours' legend, whether the filters leave any of it.
    classes_left: Task<(Shared<Symbology>, FilterSet), Shared<Vec<bool>>>,
    paged: Task<PagedInputs, PointAttributes>,
    preview: Preview,
    host_charts: HostCharts,
    cells: CellStage,
    links: LinkStage,
    labels: Task<FieldLabelInputs, Shared<Labels>>,
    /// What the GPU has counted in the last frame.
    point_charts: Vec<Chart>,
}

/// What a frame draws of the query. For a layer of tiles it outlasts one index until the next is worked through.
#[derive(Clone, Default, PartialEq)]
struct Output {
    attributes: LayerPointAttributes,
    symbology: Option<Shared<Symbology>>,
    shapes: Option<Shared<ShapePaints>>,
    heights: Option<LayerHeights>,
    classes_left: Option<Shared<Vec<bool>>>,
    paged: Option<PointAttributes>,
    /// Whether `paged` is a preview.
    is_estimate: bool,
    labels: Option<Shared<Labels>>,
    cells: Option<Shared<PaintedCells>>,
    links: Option<Shared<LinkSet>>,
    /// Whether frames of the links follow each other quickly.
    is_moving: bool,
}

#[derive(Default)]
pub struct AttributePipeline {
    pub(crate) rules: RuleStage,
    /// The window shows the layer's fields, or looks under the cursor.
    pub(crate) is_inspected: bool,
    /// Another layer counts this one by area.
    pub(crate) is_counted: bool,
    query: LayerQuery,
    index: Option<Shared<FeatureIndex>>,
    schema: Option<SchemaRef>,
    filters: FilterSet,
    /// The categories from before the source was read again.
    previous_colors: Option<Legend>,
    tasks: Tasks,
    output: Output,
    revision: Revision,
}

/// Takes a task's value, but keeps the last while the task is on its way to its first.
fn keep_latest<K: Clone + PartialEq + Send + 'static, T: Clone + Send + 'static>(
    place: &mut Option<T>,
    task: &Task<K, T>,
) {
    if !task.is_busy() || task.value().is_some() {
        *place = task.value().cloned();
    }
}

impl AttributePipeline {
    pub(crate) fn set_query(&mut self, query: LayerQuery) {
        self.query = query;
    }

    pub(crate) fn update(&mut self, inputs: &LayerInputs, context: &Context<'_>) {
        let before = (self.output.clone(), self.rules.output.clone());
        // Tiles come faster than they are worked through, so the work on the present ones is finished first.
        let keeps_index =
            |pipeline: &Self| pipeline.index == inputs.index || (inputs.is_tiled && pipeline.is_busy());
        if keeps_index(self) {
            self.run_query(inputs, context);
        }
        if !keeps_index(self) {
            self.replace_index(inputs);
            self.run_query(inputs, context);
        }
        match self.index.as_ref().zip(inputs.rules.as_ref()) {
            Some((index, rules)) => {
                let selected = self.symbology().and_then(|symbology| symbology.styles.selected.clone());
                self.rules.update(
                    rules,
                    QueryResults { index, attributes: &self.output.attributes, selected },
                    context,
                );
            }
            None => self.rules = RuleStage::default(),
        }
        if before != (self.output.clone(), self.rules.output.clone()) {
            self.revision.advance();
        }
    }

    fn replace_index(&mut self, inputs: &LayerInputs) {
        self.index.clone_from(&inputs.index);
        (self.tasks, self.filters, self.rules) = Default::default();
        if !inputs.is_tiled || inputs.index.is_none() {
            self.remember_colors();
            (self.output, self.schema) = Default::default();
        }
    }

    fn remember_colors(&mut self) {
        let colors = self.symbology().and_then(|symbology| symbology.color.clone());
        self.previous_colors = colors.filter(Legend::has_categories).or(self.previous_colors.take());
    }

    /// Moves the columns and the mask to a new device, and has what follows from them made again there.
    pub(crate) fn replace_device(&mut self, gpu: &Gpu) {
        let Some(index) = &self.index else { return };
        self.tasks.columns.replace_device(gpu, index);
        self.tasks
            .mask
            .convert(|mask| Ok(mask.replica(Mask::new(gpu, mask.bits.clone(), index.first_shape())?)));
        (self.tasks.symbology, self.tasks.shapes, self.tasks.paged, self.tasks.preview) = Default::default();
        self.remember_colors();
        self.output = Output { labels: self.output.labels.take(), ..Default::default() };
        self.tasks.heights = Task::default();
        self.tasks.cells.forget_device();
        self.tasks.links.forget_device();
        self.rules.forget_device();
    }

    fn run_query(&mut self, inputs: &LayerInputs, context: &Context<'_>) {
        let Some(index) = self.index.clone() else { return };
        let has_cells = inputs.mode == PointMode::Hex && index.chunks() > 0;
        self.tasks.columns.update(&self.query, &index, inputs.counted.as_ref(), has_cells, context);
        let (row_index, added) = (index.clone(), index.row_source.added().map(|added| added.name));
        let read_schema = move |_, _: &_| row_index.row_source.schema();
        let schema = self.tasks.schema.want(self.is_inspected.then_some(added), context.waker, read_schema);
        self.schema = schema.cloned().or(self.schema.take());
        self.update_filters(index.clone(), inputs.hidden_chunks, context);
        self.update_labels(index.clone(), context);
        self.update_selection(index.clone(), context);
        // A layer that is drawn as it is read has no points yet, but is never in these modes.
        let has_mode = index.chunks() > 0 && inputs.rules.is_none() && !self.query.has_links();
        let is_cloud = self.query.height_by.is_some() && inputs.mode != PointMode::Hex;
        let mode = if has_mode && !is_cloud { inputs.mode } else { PointMode::Auto };
        self.update_links_and_cells(&index, mode, inputs, context);
        if !self.tasks.columns.is_busy() && !self.is_selecting() {
            self.update_symbology(index.clone(), mode, inputs.is_tiled, context);
        }
        self.update_heights(
            index.clone(),
            has_mode && mode != PointMode::Hex,
            inputs.rules.is_some(),
            context,
        );
        self.update_classes_left(index.clone(), context);
        let charts = self.tasks.columns.charts(&self.query);
        let charted = self
            .tasks
            .enclosed
            .value()
            .cloned()
            .map_or(Charted::View(context.view.map(Box::new)), Charted::Selection);
        self.tasks.preview.collect();
        // Until then, the symbology of a layer of tiles may be that of its last index.
        if !self.is_filtering() && !self.is_selecting() && !self.tasks.symbology.is_busy() {
            if index.pages_fields() {
                self.update_paged(&index, &charts, inputs.rules.is_some(), context);
            }
            self.update_shapes(index.clone(), context);
        }
        self.update_charts(index.clone(), &charts, &charted, context);
        let Output { symbology, shapes, heights, paged, .. } = &self.output;
        let resident = || PointAttributes {
            filters: self.filters.clone(),
            styles: symbology.as_ref().map(|symbology| symbology.point_styles.clone()),
            heights: heights.as_ref().and_then(|heights| heights.points.clone()),
            charts: if charted.has_points(&index) { Vec::new() } else { charts },
        };
        self.output.attributes = LayerPointAttributes {
            points: if index.pages_fields() { paged.clone().unwrap_or_default() } else { resident() },
            dots: PointAttributes {
                filters: FilterSet {
                    expression_mask: shapes.as_ref().and_then(|shapes| shapes.dot_mask.clone()),
                    field_filters: Vec::new(),
                },
                styles: symbology.as_ref().map(|symbology| symbology.dot_styles.clone()),
                ..Default::default()
            },
        };
    }

    fn update_links_and_cells(
        &mut self,
        index: &Shared<FeatureIndex>,
        mode: PointMode,
        inputs: &LayerInputs,
        context: &Context<'_>,
    ) {
        let (is_ready, Self { query, filters, tasks: Tasks { links, cells, columns, .. }, output, .. }) =
            (!self.is_filtering(), self);
        links.update(LinkKind::of(query).filter(|_| inputs.rules.is_none()), index, filters, context);
        if mode != PointMode::Hex {
            *cells = CellStage::default();
        } else if is_ready {
            let field =
                query.color_by.as_ref().map(|by| &by.field).or(query.height_by.as_ref().map(|by| &by.field));
            let column = field.and_then(|field| columns.get(field)).cloned();
            cells.update(CellInputs { index, query, filters, column }, context);
        }
        (output.cells, output.links, output.is_moving) =
            (cells.painted().cloned(), links.set().cloned(), links.is_moving());
    }

    fn update_heights(
        &mut self,
        index: Shared<FeatureIndex>,
        has_cloud: bool,
        has_rules: bool,
        context: &Context<'_>,
    ) {
        let (gpu, asked) = (context.gpu.clone(), self.query.height_by.as_ref().filter(|_| !has_rules));
        let inputs = asked.and_then(|by| {
            let column = self.tasks.columns.get(&by.field)?.clone();
            Some(HeightInputs { column, scale: by.scale().unwrap_or(1.0), has_cloud })
        });
        let is_waiting = asked.is_some() && inputs.is_none() && self.tasks.columns.is_busy();
        self.tasks.heights.want(inputs, context.waker, move |inputs, _| inputs.build(&gpu, &index));
        if !is_waiting {
            keep_latest(&mut self.output.heights, &self.tasks.heights);
        }
    }

    /// Time is left out, or the legend would flicker as that plays.
    fn update_classes_left(&mut self, index: Shared<FeatureIndex>, context: &Context<'_>) {
        let is_timed = |field: &String| {
            self.query.time.iter().any(|time| time.start == *field || time.end.as_ref() == Some(field))
        };
        let mut filters = self.filters.clone();
        filters.field_filters.retain(|filter| !is_timed(&filter.column.field));
        let symbology = self
            .symbology()
            .filter(|_| context.has_legend && !filters.is_empty() && index.items() > 0)
            .cloned();
        let column =
            symbology.as_ref().and_then(|shown| self.column(&shown.color.as_ref()?.encoding.field)).cloned();
        let inputs = symbology.filter(|_| column.is_some()).map(|symbology| (symbology, filters));
        let find = move |(symbology, filters): (Shared<Symbology>, FilterSet), _: &Progress| {
            let left = symbology
                .color
                .as_ref()
                .zip(column)
                .map(|(legend, column)| legend.classes_left(&index, &column, &filters));
            Ok(Shared::new(left.unwrap_or_default()))
        };
        self.output.classes_left = self.tasks.classes_left.want(inputs, context.waker, find).cloned();
    }

    fn update_filters(&mut self, index: Shared<FeatureIndex>, hidden_chunks: usize, context: &Context<'_>) {
        let (gpu, filter) = (context.gpu.clone(), self.query.filter.trim());
        let is_needed = !filter.is_empty() || (hidden_chunks > 0 && self.needs_index());
        let inputs = is_needed.then(|| MaskInputs {
            filter: filter.into(),
            hidden_chunks,
            added: index.row_source.added(),
        });
        let in_use = self.tasks.columns.of_source();
        let expression_mask = self.tasks.mask.want(
            inputs,
            context.waker,
            move |MaskInputs { filter, hidden_chunks, .. }, progress| {
                let mut bits = if filter.is_empty() {
                    index.everything()
                } else {
                    index.matching(&filter, &in_use, progress)?
                };
                let points = index.first_shape();
                bits.0[(points - hidden_chunks * CHUNK_POINTS as usize) / 32..points / 32].fill(0);
                Mask::new(&gpu, bits, points).map(Shared::new)
            },
        );
        self.filters = FilterSet {
            expression_mask: expression_mask.cloned(),
            field_filters: self.tasks.columns.field_filters(&self.query),
        };
    }

    fn update_labels(&mut self, index: Shared<FeatureIndex>, context: &Context<'_>) {
        let inputs = self.query.label_by.clone().map(|field| FieldLabelInputs {
            field,
            filters: self.filters.clone(),
            extent: context.label_extent,
        });
        self.tasks.labels.want(
            inputs,
            context.waker,
            move |FieldLabelInputs { field, filters, extent }, _| {
                let binding = &FieldBinding {
                    columns: vec![find_field(&*index.row_source.schema()?, &field)?],
                    slots: vec![0],
                    json_slots: Vec::new(),
                };
                let rule = &Style::of_field_labels().rules[0];
                LabelRequest {
                    feature_index: &index,
                    rule,
                    rows: None,
                    binding,
                    filters: &filters,
                    around: extent,
                }
                .labels()
                .map(Shared::new)
            },
        );
        keep_latest(&mut self.output.labels, &self.tasks.labels);
    }

    fn update_selection(&mut self, index: Shared<FeatureIndex>, context: &Context<'_>) {
        let flows = self.query.flows.clone();
        let inputs = self.query.selection.clone().map(|outline| SelectionInputs { outline, flows });
        let enclosed = self.tasks.enclosed.want(
            inputs,
            context.waker,
            move |SelectionInputs { outline, flows }, progress| {
                let region = &Region::new([&*outline]);
                flows
                    .map_or_else(
                        || index.enclosed(region, progress),
                        |flows| index.flows_of(region, &flows, progress),
                    )
                    .map(Shared::new)
            },
        );
        let inputs = enclosed.map(|items| (items.clone(), self.filters.clone()));
        self.tasks.selected_count.want(
            inputs,
            context.waker,
            |(items, filters), _| Ok(filters.count(&items)),
        );
    }

    /// Whether a new selection has yet to be found or counted. Slower work on it waits until then.
    fn is_selecting(&self) -> bool {
        let counted = self.tasks.selected_count.latest().map(|((items, _), _)| items);
        self.tasks.enclosed.is_busy()
            || self.tasks.selected_count.is_busy() && counted != self.tasks.enclosed.value()
    }

    fn update_symbology(
        &mut self,
        index: Shared<FeatureIndex>,
        mode: PointMode,
        is_tiled: bool,
        context: &Context<'_>,
    ) {
        let inputs = SymbologyInputs::new(
            &self.query,
            mode,
            &self.tasks.columns,
            self.tasks.enclosed.value().cloned(),
        );
        let (gpu, last, previous_colors) = (
            context.gpu.clone(),
            self.output.symbology.clone().filter(|_| is_tiled),
            self.previous_colors.clone(),
        );
        self.tasks.symbology.want(inputs, context.waker, move |inputs, _| {
            let (color, size) = last.map(|last| (last.color.clone(), last.size.clone())).unwrap_or_default();
            let earlier =
                EarlierLegends { color: color.or(previous_colors.clone()), size: size.or(previous_colors) };
            inputs.build(&gpu, &index, &earlier).map(Shared::new)
        });
        keep_latest(&mut self.output.symbology, &self.tasks.symbology);
    }

    fn update_paged(
        &mut self,
        index: &Shared<FeatureIndex>,
        charts: &[Shared<Column>],
        has_rules: bool,
        context: &Context<'_>,
    ) {
        let (gpu, styles) = (context.gpu.clone(), self.symbology().map(|symbology| symbology.styles.clone()));
        let (Tasks { paged, preview, .. }, filters) = (&mut self.tasks, &self.filters);
        let may_preview = context.is_interactive && !has_rules;
        if may_preview {
            let columns: Vec<_> =
                filters.field_filters.iter().map(|filter| &filter.column).chain(charts).collect();
            preview.prepare(index, &columns, styles.clone(), context);
        }
        let sampled = preview.sampled(filters, styles.as_ref()).filter(|_| may_preview);
        let is_needed = styles.is_some() || !filters.is_empty();
        let inputs = is_needed.then(|| PagedInputs { filters: filters.clone(), styles, has_rules });
        let (built, has_preview) = (index.clone(), sampled.as_ref().is_some_and(PointAttributes::is_sampled));
        paged.want(inputs, context.waker, move |inputs, progress| {
            if has_preview {
                wait_for_rest(progress)?;
            }
            // Without a preview it is not cancelled, so that results keep coming while a filter is dragged.
            let endless = Progress::default();
            inputs.build(&gpu, &built, if has_preview { progress } else { &endless })
        });
        if let Some(sampled) = sampled.filter(|_| has_preview && paged.is_busy()) {
            if let Some(shown) = preview.show(index, filters, sampled, context) {
                (self.output.paged, self.output.is_estimate) = (Some(shown), true);
            }
        } else if !paged.is_busy() || !self.output.is_estimate {
            preview.hide();
            keep_latest(&mut self.output.paged, paged);
            self.output.is_estimate = false;
        }
    }

    fn update_shapes(&mut self, index: Shared<FeatureIndex>, context: &Context<'_>) {
        let has_shapes = !index.shapes.is_empty();
        let styles = self.symbology().map(|symbology| symbology.styles.clone());
        let is_needed = (styles.is_some() || !self.filters.is_empty()) && (has_shapes || index.chunks() == 0);
        let inputs = is_needed.then(|| PaintInputs { filters: self.filters.clone(), styles });
        let (gpu, earlier) = (context.gpu.clone(), self.output.shapes.clone());
        self.tasks.shapes.want(inputs, context.waker, move |inputs, _| {
            ShapePaints::new(&gpu, index, inputs, earlier.as_deref()).map(Shared::new)
        });
        keep_latest(&mut self.output.shapes, &self.tasks.shapes);
    }

    fn update_charts(
        &mut self,
        index: Shared<FeatureIndex>,
        charts: &[Shared<Column>],
        charted: &Charted,
        context: &Context<'_>,
    ) {
        let (is_ready, Tasks { host_charts, preview, .. }) =
            (!self.is_filtering() && !self.is_selecting(), &mut self.tasks);
        if is_ready {
            let are_many = context.is_interactive
                && !charts.is_empty()
                && match charted {
                    Charted::View(_) => index.pages_fields() && preview.is_crowded(&index, context),
                    Charted::Selection(_) => index.first_shape() > quick_points(context.gpu),
                };
            host_charts.update(&index, charts, (&self.filters, charted), are_many, context);
        }
        let shares_codes = |column: &&Shared<Column>| !column.is_exact && column.unit != Unit::Text;
        let columns =
            charts.iter().filter(|_| self.is_inspected && is_ready).filter(shares_codes).cloned().collect();
        host_charts.update_totals(index, columns, (&self.filters, charted), context);
    }

    /// Takes the layer's charts out of those that a frame has counted.
    pub(crate) fn take_charts(&mut self, charts: &mut Vec<Chart>) {
        self.tasks.point_charts = charts
            .extract_if(.., |(column, _)| self.output.attributes.points.charts.contains(column))
            .collect();
    }
}
