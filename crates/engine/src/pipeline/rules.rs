//! The last stage: a style's rules on a layer of a file. They refine what the query's stages have made.

use std::collections::BTreeMap;

use mapsieve_analysis::{
    Bits, Coloring, FeatureIndex, FilterSet, LabelExtent, LabelRequest, Mask, PointStyler, RuleClasses,
    StyledPoints,
};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Result, Shared, Task};
use mapsieve_labels::Labels;
use mapsieve_render::passes::points::PointAttributes;
use mapsieve_style::{Classes, Paint, RuleKind};

use super::context::{Context, LayerPointAttributes, StyleRules};

#[derive(Clone, PartialEq)]
struct ClassInputs {
    rules: StyleRules,
    /// Absent unless a filter depends on it.
    zoom: Option<u8>,
}

#[derive(Clone, PartialEq)]
struct PointInputs {
    /// The rules that show at the camera's zoom.
    shown: StyleRules,
    classes: Shared<RuleClasses>,
    /// The zoom of the paints, or 0 unless the style codes depend on it.
    zoom: f64,
    point_mask: Option<Shared<Mask>>,
    dot_mask: Option<Shared<Mask>>,
    selected: Option<Shared<Bits>>,
}

#[derive(Clone, PartialEq)]
struct LabelInputs {
    /// The text rules that show at the camera's zoom.
    shown: StyleRules,
    classes: Shared<RuleClasses>,
    filters: FilterSet,
    extent: LabelExtent,
}

/// What the rules make of a layer's points and dots.
#[derive(Default)]
struct RulePoints {
    /// By circle rule.
    circles: BTreeMap<usize, StyledPoints>,
    /// The points that any of several circle rules keeps.
    any_circle: StyledPoints,
    dots: StyledPoints,
    dot_paint: Paint,
}

/// What the query's stages hand to the rules.
pub struct QueryResults<'a> {
    pub index: &'a Shared<FeatureIndex>,
    pub attributes: &'a LayerPointAttributes,
    pub selected: Option<Shared<Bits>>,
}

/// All that a frame draws of the stage.
#[derive(Clone, Default, PartialEq)]
pub struct RuleOutput {
    /// Absent until the rows have been read.
    pub classes: Option<Shared<RuleClasses>>,
    /// By the circle rules that show.
    pub circles: BTreeMap<usize, PointAttributes>,
    /// For the points as they are counted, and for the dots.
    pub attributes: LayerPointAttributes,
    pub dot_paint: Paint,
    /// By text rule.
    pub labels: Option<Shared<BTreeMap<usize, Labels>>>,
}

#[derive(Default)]
pub struct RuleStage {
    pub output: RuleOutput,
    classes: Task<ClassInputs, Shared<RuleClasses>>,
    points: Task<PointInputs, RulePoints>,
    labels: Task<LabelInputs, Shared<BTreeMap<usize, Labels>>>,
}

impl RuleStage {
    /// The classes that are drawn.
    pub fn classes(&self) -> Option<&Shared<RuleClasses>> {
        self.output.classes.as_ref()
    }

    pub fn is_busy(&self) -> bool {
        self.classes.is_busy() || self.points.is_busy() || self.labels.is_busy()
    }

    pub fn error(&self) -> Option<&Error> {
        self.classes.error().or(self.points.error()).or(self.labels.error())
    }

    /// Drops what is on the device. The classes are on the host, so no row is read again.
    pub fn forget_device(&mut self) {
        (self.points, self.output) = Default::default();
    }

    pub fn update(&mut self, applied: &StyleRules, query: QueryResults<'_>, context: &Context<'_>) {
        if self.classes.latest().is_some_and(|(inputs, _)| inputs.rules != *applied) {
            *self = Self::default();
        }
        let (rules, zoom, index) = (&applied.style.rules, context.zoom as u8, query.index.clone());
        let filters_by_zoom = applied.rules.iter().any(|&rule| rules[rule].filters_by_zoom());
        let inputs = ClassInputs { rules: applied.clone(), zoom: filters_by_zoom.then_some(zoom) };
        self.classes.want(Some(inputs), context.waker, move |ClassInputs { rules, zoom }, progress| {
            index.classify(&rules.style, &rules.rules, zoom.unwrap_or(0).into(), progress).map(Shared::new)
        });
        let Some((_, classes)) = self.classes.latest().filter(|(inputs, _)| inputs.rules == *applied) else {
            return;
        };
        let shown = applied.rules.iter().copied().filter(|&rule| rules[rule].zooms.contains(&context.zoom));
        let (texts, others): (Vec<_>, Vec<_>) = shown.partition(|&rule| rules[rule].kind == RuleKind::Symbol);

        let paint_zoom = match others.iter().any(|&rule| rules[rule].paints_by_zoom_and_feature()) {
            // In steps that the eye hardly sees, since each styles every point again.
            true if context.is_interactive => (context.zoom * 16.0).round() / 16.0,
            true => context.zoom,
            false if query.index.dot_chunks() > 0 => f64::from(zoom) + 0.5,
            false => 0.0,
        };
        let inputs = PointInputs {
            shown: StyleRules { style: applied.style.clone(), rules: others },
            classes: classes.clone(),
            zoom: paint_zoom,
            point_mask: query.attributes.points.filters.expression_mask.clone(),
            dot_mask: query.attributes.dots.filters.expression_mask.clone(),
            selected: query.selected,
        };
        let (gpu, index) = (context.gpu.clone(), query.index.clone());
        let painted_at = if paint_zoom > 0.0 { paint_zoom } else { context.zoom };
        self.points.want(Some(inputs), context.waker, move |inputs, _| {
            inputs.style_points(&gpu, &index, painted_at)
        });

        let inputs = (!texts.is_empty()).then(|| LabelInputs {
            shown: StyleRules { style: applied.style.clone(), rules: texts },
            classes: classes.clone(),
            filters: query.attributes.points.filters.clone(),
            extent: context.label_extent,
        });
        let index = query.index.clone();
        self.output.labels =
            self.labels.want(inputs, context.waker, move |inputs, _| inputs.labels(&index)).cloned();
        self.merge(query.attributes);
    }

    /// Joins the rules' masks and styles with the query's. A colour or a size that the user has asked for
    /// takes the place of the style's.
    fn merge(&mut self, query: &LayerPointAttributes) {
        let Some((inputs, styled)) = self.points.latest() else { return self.output.classes = None };
        let merged = |query: &PointAttributes, styled: &StyledPoints| {
            let encoded = query
                .styles
                .clone()
                .filter(|points| points.styles.coloring > Coloring::Plain || points.styles.is_sized);
            PointAttributes {
                filters: FilterSet {
                    expression_mask: styled.mask.clone().or(query.filters.expression_mask.clone()),
                    field_filters: query.filters.field_filters.clone(),
                },
                styles: encoded.or(styled.styles.clone()).or(query.styles.clone()),
                heights: None,
                charts: query.charts.clone(),
            }
        };
        let circle =
            |(&rule, styled)| (rule, PointAttributes { charts: Vec::new(), ..merged(&query.points, styled) });
        let counted = styled
            .circles
            .values()
            .next()
            .filter(|_| styled.circles.len() == 1)
            .unwrap_or(&styled.any_circle);
        self.output = RuleOutput {
            classes: Some(inputs.classes.clone()),
            circles: styled.circles.iter().map(circle).collect(),
            attributes: LayerPointAttributes {
                points: merged(&query.points, counted),
                dots: merged(&query.dots, &styled.dots),
            },
            dot_paint: styled.dot_paint,
            labels: self.output.labels.take(),
        };
    }
}

impl LabelInputs {
    fn labels(&self, feature_index: &FeatureIndex) -> Result<Shared<BTreeMap<usize, Labels>>> {
        let of_rule = |&index: &usize| {
            let request = LabelRequest {
                feature_index,
                rule: &self.shown.style.rules[index],
                rows: self.classes.rules.get(&index),
                binding: &self.classes.binding,
                filters: &self.filters,
                around: self.extent,
            };
            Ok((index, request.labels()?))
        };
        self.shown.rules.iter().map(of_rule).collect::<Result<_>>().map(Shared::new)
    }
}

impl PointInputs {
    fn style_points(&self, gpu: &Gpu, feature_index: &FeatureIndex, zoom: f64) -> Result<RulePoints> {
        let style = &self.shown.style;
        let styler = PointStyler {
            gpu,
            feature_index,
            are_dots: false,
            expression_mask: self.point_mask.as_deref(),
            selected: self.selected.as_deref(),
        };
        let dots = PointStyler { are_dots: true, expression_mask: self.dot_mask.as_deref(), ..styler };
        let classes = |rule: usize| &self.classes.rules[&rule].by_row;
        let paints_of = |rule: usize| classes(rule).paints(&style.rules[rule], zoom);
        let shown = self.shown.rules.iter().copied().filter(|&rule| !classes(rule).classes.is_empty());
        let (circles, shapes): (Vec<_>, Vec<_>) = shown.partition(|&rule| style.rules[rule].draws_points());
        let mut result = RulePoints::default();
        for &rule in circles.iter().filter(|_| feature_index.chunks() > 0) {
            let by_class =
                || styler.style(&paints_of(rule).collect::<Vec<_>>(), |row| classes(rule).number(row));
            result.circles.insert(
                rule,
                classes(rule).numbers.is_some().then(by_class).transpose()?.unwrap_or_default(),
            );
        }
        if result.circles.len() > 1 && result.circles.values().all(|circle| circle.mask.is_some()) {
            result.any_circle.mask =
                Some(styler.mask(|row| circles.iter().any(|&rule| classes(rule).number(row) > 0))?);
        }
        if feature_index.dot_chunks() > 0 && !shapes.is_empty() {
            // A dot has the paint of the lowest rule that draws its shape.
            let paints: Vec<_> = shapes.iter().flat_map(|&rule| paints_of(rule)).collect();
            let by_rule: Vec<&Classes> = shapes.iter().map(|&rule| classes(rule)).collect();
            let number_of = |row: u32| {
                let mut before = 0;
                for classes in &by_rule {
                    let number = classes.number(row);
                    if number > 0 && paints[(before + number - 1) as usize].shows() {
                        return before + number;
                    }
                    before += classes.classes.len() as u32;
                }
                0
            };
            (result.dots, result.dot_paint) = (dots.style(&paints, number_of)?, Paint::strongest(&paints));
        }
        Ok(result)
    }
}
