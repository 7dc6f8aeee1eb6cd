//! A style's rules on one layer of a file. As in a study, each step is a [`Task`] on the outcomes before it.

use std::collections::BTreeMap;

use mapsieve_analysis::{
    Bits, Coloring, FeatureIndex, FilterSet, LabelExtent, LabelRequest, Mask, PointStyler, RuleClasses,
    StyledPoints,
};
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, Result, Shared, Task, Waker};
use mapsieve_geo::View;
use mapsieve_labels::Labels;
use mapsieve_render::passes::points::PointAttributes;
use mapsieve_style::{Paint, RuleKind, Style};

use super::pipeline::AttributePipeline;

/// A layer, and the places of the rules that apply to it.
#[derive(Clone, PartialEq)]
pub struct Fitting {
    pub feature_index: Shared<FeatureIndex>,
    pub style: Shared<Style>,
    pub rules: Vec<usize>,
}

#[derive(Clone, PartialEq)]
struct MarkInputs {
    fitting: Fitting,
    classed: Shared<RuleClasses>,
    /// The rules that show at the camera's zoom.
    shown: Vec<usize>,
    /// Where that changes the tones.
    zoom: Option<u8>,
    /// Of the points and of the dots.
    bases: [Option<Shared<Mask>>; 2],
    selected: Option<Shared<Bits>>,
}

/// With the text rules that show.
type LabelInputs = (Shared<RuleClasses>, FilterSet, LabelExtent, Vec<usize>);

struct Marks {
    circles: BTreeMap<usize, StyledPoints>,
    /// What any of several circles keeps.
    any_circle: StyledPoints,
    dots: StyledPoints,
    dot_paint: Paint,
}

#[derive(Default)]
pub struct Outfit {
    /// For each circle rule that shows.
    pub circles: Vec<(usize, PointAttributes)>,
    /// For the points that are counted, and for the dots.
    pub point_attributes: [PointAttributes; 2],
    pub dot_paint: Paint,
    classed: Task<(Fitting, Option<u8>), Shared<RuleClasses>>,
    marks: Task<MarkInputs, Marks>,
    labels: Task<LabelInputs, Shared<BTreeMap<usize, Labels>>>,
}

impl Outfit {
    /// The classes that are drawn. There are none until the rows have been read.
    pub fn worn(&self) -> Option<&Shared<RuleClasses>> {
        self.marks.latest().map(|(inputs, _)| &inputs.classed)
    }

    /// By rule.
    pub fn labels(&self) -> Option<&Shared<BTreeMap<usize, Labels>>> {
        self.labels.value()
    }

    pub fn is_busy(&self) -> bool {
        self.classed.is_busy() || self.marks.is_busy() || self.labels.is_busy()
    }

    pub fn error(&self) -> Option<&Error> {
        self.classed.error().or(self.marks.error()).or(self.labels.error())
    }

    /// Returns whether the picture changes.
    pub fn update(
        &mut self,
        fitting: Option<Fitting>,
        pipeline: &AttributePipeline,
        view: View,
        gpu: &Gpu,
        waker: &Waker,
    ) -> bool {
        let state = |own: &Self| {
            (own.worn().cloned(), own.labels().cloned(), own.circles.clone(), own.point_attributes.clone())
        };
        let before = state(self);
        if self.classed.latest().is_some_and(|latest| Some(&latest.0.0) != fitting.as_ref())
            || fitting.is_none()
        {
            *self = Self::default();
        }
        if let Some(fitting) = fitting {
            self.work_on(&fitting, pipeline, view, gpu, waker);
        }
        state(self) != before
    }

    fn work_on(
        &mut self,
        fitting: &Fitting,
        pipeline: &AttributePipeline,
        view: View,
        gpu: &Gpu,
        waker: &Waker,
    ) {
        let (rules, zoom) = (&fitting.style.rules, view.camera.zoom as u8);
        let inputs = (
            fitting.clone(),
            fitting.rules.iter().any(|&rule| rules[rule].filters_by_zoom()).then_some(zoom),
        );
        self.classed.want(
            Some(inputs),
            waker,
            |(Fitting { feature_index, style, rules }, zoom), progress| {
                feature_index.classify(&style, &rules, zoom.unwrap_or(0).into(), progress).map(Shared::new)
            },
        );
        let Some(classed) =
            self.classed.latest().filter(|latest| latest.0.0 == *fitting).map(|own| own.1.clone())
        else {
            return;
        };
        let shown =
            fitting.rules.iter().copied().filter(|&rule| rules[rule].zooms.contains(&view.camera.zoom));
        let (texts, shown): (Vec<_>, Vec<_>) = shown.partition(|&rule| rules[rule].kind == RuleKind::Text);
        let follows_zoom = fitting.feature_index.dot_chunks() > 0
            || shown.iter().any(|&rule| rules[rule].paints_by_zoom_and_feature());
        let inputs = MarkInputs {
            fitting: fitting.clone(),
            classed: classed.clone(),
            shown,
            zoom: follows_zoom.then_some(zoom),
            bases: pipeline.point_attributes.each_ref().map(|own| own.filters.base.clone()),
            selected: pipeline.symbology.as_ref().and_then(|symbology| symbology.styles.selected.clone()),
        };
        let gpu = gpu.clone();
        self.marks.want(Some(inputs), waker, move |inputs, _| inputs.marks(&gpu, zoom));
        self.treat(pipeline);

        let inputs =
            (!texts.is_empty()).then(|| (classed, pipeline.filters.clone(), LabelExtent::of(view), texts));
        let Fitting { feature_index, style, .. } = fitting.clone();
        self.labels.want(inputs, waker, move |(classed, filters, around, texts), _| {
            let labels = |index: usize| {
                let (rule, rows, binding) =
                    (&style.rules[index], classed.rules.get(&index), &classed.binding);
                Ok((
                    index,
                    LabelRequest {
                        feature_index: &feature_index,
                        rule,
                        rows,
                        binding,
                        filters: &filters,
                        around,
                    }
                    .labels()?,
                ))
            };
            texts.into_iter().map(labels).collect::<Result<_>>().map(Shared::new)
        });
    }

    /// A colour or a size that the user has asked for takes the place of the style's.
    fn treat(&mut self, pipeline: &AttributePipeline) {
        let Some(marks) = self.marks.value() else { return };
        let treated = |own: &PointAttributes, marked: &StyledPoints| {
            let asked =
                own.styles.clone().filter(|own| own.styles.coloring > Coloring::Plain || own.styles.is_sized);
            PointAttributes {
                filters: FilterSet {
                    base: marked.mask.clone().or(own.filters.base.clone()),
                    terms: own.filters.terms.clone(),
                },
                styles: asked.or(marked.styles.clone()).or(own.styles.clone()),
                charts: own.charts.clone(),
            }
        };
        let [points, dots] = &pipeline.point_attributes;
        let circle =
            |(&rule, marked)| (rule, PointAttributes { charts: Vec::new(), ..treated(points, marked) });
        self.circles = marks.circles.iter().map(circle).collect();
        let counted =
            marks.circles.values().next().filter(|_| marks.circles.len() == 1).unwrap_or(&marks.any_circle);
        (self.point_attributes, self.dot_paint) =
            ([treated(points, counted), treated(dots, &marks.dots)], marks.dot_paint);
    }
}

impl MarkInputs {
    fn marks(&self, gpu: &Gpu, zoom: u8) -> Result<Marks> {
        let Fitting { feature_index, style, .. } = &self.fitting;
        let [points, dots] = [false, true].map(|are_dots| {
            let base = self.bases[usize::from(are_dots)].as_deref();
            PointStyler { gpu, feature_index, are_dots, base, selected: self.selected.as_deref() }
        });
        let classes = |rule: usize| &self.classed.rules[&rule].by_row;
        // Half way to the next whole zoom, at which they are worked out again.
        let paints_of = |rule: usize| classes(rule).paints(&style.rules[rule], f64::from(zoom) + 0.5);
        let shown = self.shown.iter().copied().filter(|&rule| !classes(rule).classes.is_empty());
        let (circles, shapes): (Vec<_>, Vec<_>) =
            shown.partition(|&rule| style.rules[rule].kind == RuleKind::Circle);
        let mut made = Marks {
            circles: BTreeMap::new(),
            any_circle: StyledPoints::default(),
            dots: StyledPoints::default(),
            dot_paint: Paint::default(),
        };
        for &rule in circles.iter().filter(|_| feature_index.chunks() > 0) {
            let mark = || points.mark(&paints_of(rule).collect::<Vec<_>>(), |row| classes(rule).number(row));
            made.circles
                .insert(rule, classes(rule).numbers.is_some().then(mark).transpose()?.unwrap_or_default());
        }
        if made.circles.len() > 1 && made.circles.values().all(|marked| marked.mask.is_some()) {
            made.any_circle.mask =
                Some(points.mask(|row| circles.iter().any(|&rule| classes(rule).number(row) > 0))?);
        }
        if feature_index.dot_chunks() > 0 && !shapes.is_empty() {
            // A dot has the paint of the lowest rule that draws its shape.
            let paints_in_turn: Vec<_> = shapes.iter().flat_map(|&rule| paints_of(rule)).collect();
            let by_rule: Vec<_> = shapes.iter().map(|&rule| classes(rule)).collect();
            let number_of = |row: u32| {
                let mut before = 0;
                let own = |classes: &&mapsieve_style::Classes| {
                    let number = Some(classes.number(row))
                        .filter(|&own| own > 0 && paints_in_turn[(before + own - 1) as usize].shows());
                    let found = number.map(|number| before + number);
                    before += classes.classes.len() as u32;
                    found
                };
                by_rule.iter().find_map(own).unwrap_or(0)
            };
            (made.dots, made.dot_paint) =
                (dots.mark(&paints_in_turn, number_of)?, Paint::strongest(&paints_in_turn));
        }
        Ok(made)
    }
}
