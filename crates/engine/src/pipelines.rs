//! The studies of all data layers together.

use std::collections::BTreeMap;

use mapsieve_analysis::{FeatureIndex, FilterSet, LabelExtent, TileTable};
use mapsieve_core::{Error, ErrorKind, Shared, Waker};
use mapsieve_document::LayerQuery;
use mapsieve_formats::FieldType;
use mapsieve_geo::View;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::passes::points::PointView;
use mapsieve_tiles::decode;
use rayon::prelude::*;

use super::pipeline::Context;
use super::source::{Content, Layer, MapSource, Role};
use super::tiles::TileCache;
use super::{Map, Notice};

/// By layer. Fields stay known once they have been seen.
pub(super) type TileSubjects = BTreeMap<String, (Shared<FeatureIndex>, BTreeMap<String, FieldType>)>;

/// What the command line asks of every layer, by the field that it names: `None` for the typed filter.
type Part = (fn(&LayerQuery) -> Option<Option<&str>>, fn(&mut LayerQuery));

const PARTS: [Part; 5] = [
    (|own| own.label_by.as_deref().map(Some), |own| own.label_by = None),
    (|own| (!own.filter.is_empty()).then_some(None), |own| own.filter.clear()),
    (|own| own.color_by.as_ref().map(|by| Some(&*by.field)), |own| own.color_by = None),
    (|own| own.size_by.as_ref().map(|by| Some(&*by.field)), |own| own.size_by = None),
    (|own| own.time.as_ref().map(|time| Some(&*time.start)), |own| own.time = None),
];

impl TileCache {
    /// Has the `layers` of the tiles in view made into subjects.
    fn update_feature_indexes(&mut self, layers: Vec<String>, waker: &Waker) {
        let mut ids: Vec<_> = self.cover.placed.iter().map(|placed| placed.0).collect();
        ids.sort_unstable();
        ids.dedup();
        let tiles: Vec<_> = ids
            .iter()
            .take_while(|_| !layers.is_empty())
            .filter_map(|&id| Some((id, self.ready(id)?.bytes.clone())))
            .collect();
        let earlier = self.feature_indexes.value().cloned().unwrap_or_default();
        self.feature_indexes.want(
            (!layers.is_empty()).then_some((ids, layers)),
            waker,
            move |(_, layers), _| {
                let decoded: Vec<_> =
                    tiles.par_iter().map(|(id, bytes)| (*id, decode(bytes).unwrap_or_default())).collect();
                let feature_index = |name: String| {
                    let mut table = TileTable::default();
                    table.fields = earlier.get(&name).map(|earlier| earlier.1.clone()).unwrap_or_default();
                    for (id, layers) in &decoded {
                        layers
                            .iter()
                            .filter(|layer| layer.name == name)
                            .for_each(|layer| table.add(*id, layer));
                    }
                    let fields = table.fields.clone();
                    Ok((name, (Shared::new(table.into_feature_index()?), fields)))
                };
                layers.into_par_iter().map(feature_index).collect::<Result<_, _>>().map(Shared::new)
            },
        );
    }
}

impl MapSource {
    /// Those of its layers that count by area, or the others. Returns whether the picture changes.
    fn update_pipelines(
        &mut self,
        by_area: bool,
        counted: &BTreeMap<String, (Shared<FeatureIndex>, FilterSet)>,
        context: &Context<'_>,
    ) -> bool {
        let update = |layer: &mut Layer,
                      feature_index: Option<&Shared<FeatureIndex>>,
                      are_tiles,
                      hidden_chunks| {
            let pipeline = &mut layer.pipeline;
            let counted = pipeline.query.areas.as_ref().and_then(|areas| counted.get(&areas.layer).cloned());
            let changed = pipeline.query.areas.is_some() == by_area
                && pipeline.update(feature_index, are_tiles, &Context { hidden_chunks, counted, ..*context });
            layer.style.is_tinted =
                pipeline.symbology.as_ref().is_some_and(|symbology| symbology.color.is_some());
            changed
        };
        let mut changed = false;
        if let Content::Tiles(cache) = &mut self.content {
            let wanted = self
                .layers
                .iter()
                .filter(|(_, layer)| layer.pipeline.needs_feature_index() || layer.pipeline.is_counted);
            cache.update_feature_indexes(wanted.map(|(name, _)| name.clone()).collect(), context.waker);
            for (name, layer) in &mut self.layers {
                changed |= update(
                    layer,
                    cache.feature_indexes.value().and_then(|all| all.get(name)).map(|own| &own.0),
                    true,
                    0,
                );
            }
        }
        for (layer, features) in self.features_mut() {
            changed |= update(layer, features.feature_index.as_ref(), false, features.points.set.hidden);
        }
        changed
    }
}

impl Map {
    pub fn data_layers_mut(&mut self) -> impl Iterator<Item = (&String, &mut Layer)> {
        self.sources
            .iter_mut()
            .filter(|source| source.role == Role::Data)
            .flat_map(|source| &mut source.layers)
    }

    /// Has the fields and features of some data layers kept at hand. Those of tiles cost work as the
    /// camera moves, so they are given up again.
    pub fn watch(&mut self, is_wanted: impl Fn(&Layer) -> bool) {
        for source in self.sources.iter_mut().filter(|source| source.role == Role::Data) {
            let (is_lasting, visible) = (source.tiles().is_none(), source.visible);
            for layer in source.layers.values_mut() {
                layer.pipeline.is_watched = (visible && is_wanted(layer))
                    || (layer.pipeline.is_watched && (is_lasting || layer.pipeline.is_counted));
            }
        }
    }

    /// Whether attributes are being read or worked through.
    pub fn is_studying(&self) -> bool {
        self.data_layers().any(|(_, layer)| layer.pipeline.is_busy())
            || self.data().filter_map(MapSource::tiles).any(|cache| cache.feature_indexes.is_busy())
            || self.sources.iter().any(|source| {
                source.layers.values().any(|layer| layer.outfit.is_busy())
                    || source.tiles().is_some_and(|cache| cache.refitting.is_busy())
            })
    }

    /// Returns whether the picture changes.
    pub(super) fn update_pipelines(&mut self, view: View) -> bool {
        let (gpu, waker) = (self.gpu.clone(), self.waker.clone());
        let context = Context {
            gpu: &gpu,
            waker: &waker,
            view: PointView::covering(view, 0),
            around: LabelExtent::of(view),
            hidden_chunks: 0,
            counted: None,
        };
        let names: Vec<_> = self
            .data_layers()
            .filter_map(|(_, layer)| Some(layer.pipeline.query.areas.as_ref()?.layer.clone()))
            .collect();
        self.data_layers_mut().for_each(|(name, layer)| layer.pipeline.is_counted = names.contains(name));
        let (mut counted, mut changed) = (BTreeMap::new(), false);
        for by_area in [false, true].into_iter().take(1 + usize::from(!names.is_empty())) {
            for source in self.sources.iter_mut().filter(|source| source.role == Role::Data) {
                changed |= source.update_pipelines(by_area, &counted, &context);
            }
            let ready = self.data_layers().filter(|(_, layer)| {
                layer.pipeline.is_counted
                    && layer.pipeline.query.areas.is_none()
                    && !layer.pipeline.is_sifting()
            });
            counted = ready
                .filter_map(|(name, layer)| {
                    Some((
                        name.clone(),
                        (layer.pipeline.feature_index.clone()?, layer.pipeline.filters.clone()),
                    ))
                })
                .collect();
        }
        if !self.is_studying() && !self.is_fetching() && self.shed_inherited() {
            changed |= self.update_pipelines(view);
        }
        changed
    }

    /// Layers that lack a field give up what was asked of every layer, if another can do it. Returns whether any did.
    fn shed_inherited(&mut self) -> bool {
        let mut any = false;
        for (asked, clear) in PARTS {
            let objection = |layer: &Layer| {
                let field = asked(&layer.pipeline.query).filter(|_| layer.pipeline.is_inherited)?;
                let mut own =
                    layer.pipeline.problems().filter(|problem| problem.0 == field).map(|problem| problem.1);
                Some(
                    own.find(|error| {
                        matches!(
                            (field, error.kind()),
                            (None, ErrorKind::Filter { .. }) | (Some(_), ErrorKind::Usage)
                        )
                    })
                    .cloned(),
                )
            };
            let is_done = self.data_layers().any(|(_, layer)| matches!(objection(layer), Some(None)));
            for (_, layer) in self.data_layers_mut().filter(|_| is_done) {
                if let Some(Some(error)) = objection(layer) {
                    clear(&mut layer.pipeline.query);
                    // Without the advice that follows, since nothing is wrong.
                    let cause = error.to_string();
                    layer.pipeline.notes.push(format!(
                        "left as it is, since {}",
                        cause.split(';').next().unwrap_or_default()
                    ));
                    any = true;
                }
            }
        }
        any
    }

    /// Gives each study its charts.
    pub(super) fn take_charts(&mut self, mut frames: Vec<FrameStats>) -> Vec<FrameStats> {
        for mut charts in frames.iter_mut().map(|stats| std::mem::take(&mut stats.charts)) {
            self.data_layers_mut().for_each(|(_, layer)| layer.pipeline.take_charts(&mut charts));
        }
        frames
    }

    /// What was asked of a layer, and could not be done.
    pub fn problems(&self) -> Vec<Error> {
        let is_settled = !self.is_studying() && !self.is_fetching();
        let mut problems = Vec::new();
        for (name, layer) in
            self.data_layers().filter(|(_, layer)| is_settled || !layer.pipeline.is_inherited)
        {
            let pipeline = &layer.pipeline;
            let are_tiles =
                pipeline.feature_index.as_ref().is_some_and(|feature_index| !feature_index.tiles.is_empty());
            let feature_index =
                if are_tiles { format!("{name}, in the tiles that are loaded") } else { name.clone() };
            problems.extend(pipeline.problems().map(|(_, error)| error.clone().about(&feature_index)));
            if let Some(areas) = pipeline
                .query
                .areas
                .as_ref()
                .filter(|areas| is_settled && self.data_layers().all(|own| *own.0 != areas.layer))
            {
                problems.push(Error::usage(format!("{name}: there is no layer '{}' to count", areas.layer)));
            }
        }
        let moving = self.data().flat_map(|source| {
            source
                .features()
                .filter_map(|(name, own)| source.layers.get(name).filter(|_| own.points.set.is_moving()))
        });
        let asked = moving.filter(|layer| layer.pipeline.is_asked());
        problems.extend(asked.map(|_| Error::usage("moving points have no fields")));
        problems.extend(self.data().filter_map(|source| source.tiles()?.feature_indexes.error().cloned()));
        problems
    }

    pub(super) fn pipeline_notices(&self) -> impl Iterator<Item = Notice> {
        let notes = self.data_layers().flat_map(|(name, layer)| {
            layer.pipeline.notes.iter().map(move |note| Notice::note(format!("{name}: {note}")))
        });
        self.problems().into_iter().map(|error| Notice::incomplete(error.to_string())).chain(notes)
    }
}
