//! Runs the attribute pipelines of all layers, some of which depend on others.

use std::collections::BTreeMap;

use mapsieve_analysis::LabelExtent;
use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Error, ErrorKind, Waker};
use mapsieve_geo::View;
use mapsieve_render::passes::points::PointView;
use mapsieve_style::PointMode;

use crate::layer::{Layer, QueryPart};
use crate::paging::UploadMode;
use crate::pipeline::{Context, CountedLayer, LayerInputs, StyleRules};
use crate::source::{Content, Source};
use crate::styling::RuleMatcher;

fn data_layers(sources: &[Source]) -> impl Iterator<Item = &Layer> {
    sources.iter().filter(|source| source.is_data()).flat_map(|source| source.layers.values())
}

/// Whether attributes are being read or worked through.
pub fn is_busy(sources: &[Source]) -> bool {
    sources.iter().any(|source| {
        source.layers.values().any(|layer| layer.pipeline.is_busy() || layer.pipeline.rules.is_busy())
            || matches!(&source.content, Content::Tiles(tiles) if tiles.indexes.is_busy() || tiles.overzoom.is_busy())
    })
}

pub fn update(
    sources: &mut [Source],
    (view, point_mode, has_legend): (View, PointMode, bool),
    is_fetching: bool,
    mode: UploadMode,
    gpu: &Gpu,
    waker: &Waker,
) {
    let context = Context {
        gpu,
        waker,
        is_interactive: mode == UploadMode::Interactive,
        zoom: view.camera.zoom,
        resolution: view.camera.resolution() * view.camera.coarseness(),
        has_legend,
        point_mode,
        view: PointView::covering(view, 0),
        label_extent: LabelExtent::of(view),
    };
    update_pipelines(sources, &context);
    if !is_fetching && !is_busy(sources) && drop_unusable_parts(sources) {
        update_pipelines(sources, &context);
    }
}

/// Layers that count another by area go after the rest, since they need its filters.
fn update_pipelines(sources: &mut [Source], context: &Context<'_>) {
    let counted_names: Vec<_> = data_layers(sources)
        .filter_map(|layer| Some(layer.settings.query.areas.as_ref()?.layer.clone()))
        .collect();
    let matcher = RuleMatcher::new(sources);
    // The tiles of a basemap have no queries, and were styled as they loaded.
    for source in sources.iter_mut().filter(|source| source.is_data() || source.tiles().is_none()) {
        let is_data = source.is_data();
        for (name, layer) in &mut source.layers {
            layer.pipeline.is_counted = is_data && counted_names.contains(name);
        }
        if let Content::Tiles(tiles) = &mut source.content {
            let wanted = source
                .layers
                .values()
                .filter(|layer| layer.pipeline.needs_index() || layer.pipeline.is_counted);
            tiles.indexes.update(
                &tiles.cache,
                wanted.map(|layer| layer.name.clone()).collect(),
                context.waker,
            );
        }
        update_source(source, None, &matcher, context);
    }
    if !counted_names.is_empty() {
        let counted = data_layers(sources)
            .filter_map(|layer| Some((layer.name.clone(), layer.pipeline.as_counted()?)))
            .collect();
        for source in sources {
            update_source(source, Some(&counted), &matcher, context);
        }
    }
}

/// Updates the layers that count by area if the `counted` layers are given, and otherwise the others.
fn update_source(
    source: &mut Source,
    counted: Option<&BTreeMap<String, CountedLayer>>,
    matcher: &RuleMatcher,
    context: &Context<'_>,
) {
    let inputs_of = |layer: &Layer| {
        let areas = layer.pipeline.query().areas.as_ref();
        let features = source.features_of(&layer.name);
        let rules = source.style.clone().filter(|_| features.is_some()).map(|style| {
            let rules = (0..style.rules.len())
                .filter(|&rule| matcher.draws(&style.rules[rule], source, &layer.name))
                .collect();
            StyleRules { style, rules }
        });
        let (index, is_tiled) = match &source.content {
            Content::Tiles(tiles) => (tiles.indexes.get(&layer.name).cloned(), true),
            _ => (features.and_then(|features| features.index.clone()), false),
        };
        (areas.is_some() == counted.is_some()).then(|| LayerInputs {
            index,
            is_tiled,
            mode: layer.settings.mode.unwrap_or(context.point_mode),
            hidden_chunks: features.map_or(0, |features| features.points.set.hidden),
            counted: areas.and_then(|areas| counted?.get(&areas.layer).cloned()),
            rules: rules.filter(|rules| !rules.rules.is_empty()),
        })
    };
    let inputs: Vec<_> = source.layers.values().map(inputs_of).collect();
    for (layer, inputs) in source.layers.values_mut().zip(inputs) {
        inputs.inspect(|inputs| layer.pipeline.update(inputs, context));
        layer.style.is_tinted = layer.pipeline.symbology().is_some_and(|symbology| symbology.color.is_some());
    }
    for (name, features) in source.content.features_mut() {
        if let Some(layer) = source.layers.get(name) {
            let attributes = layer.pipeline.point_attributes().clone();
            (features.points.attributes, features.dots.attributes) = (attributes.points, attributes.dots);
            features.next_cells =
                layer.pipeline.cells().map(|painted| (painted.cells.clone(), painted.dots.clone()));
        }
    }
}

/// A layer that lacks a field drops that part of the shared query, if another layer can carry it out.
/// Returns whether any did.
fn drop_unusable_parts(sources: &mut [Source]) -> bool {
    let mut has_dropped = false;
    for part in QueryPart::ALL {
        let is_asked = |layer: &Layer| layer.shares_query && part.is_in(&layer.settings.query);
        let objection = |layer: &Layer| {
            let field = part.field(&layer.settings.query);
            let mut errors = layer
                .pipeline
                .problems()
                .filter(|problem| problem.field == field)
                .map(|problem| problem.error);
            errors
                .find(|error| {
                    matches!(
                        (field, error.kind()),
                        (None, ErrorKind::Filter { .. }) | (Some(_), ErrorKind::Usage)
                    )
                })
                .cloned()
        };
        if !data_layers(sources).any(|layer| is_asked(layer) && objection(layer).is_none()) {
            continue;
        }
        for source in sources.iter_mut().filter(|source| source.is_data()) {
            for layer in source.layers.values_mut().filter(|layer| is_asked(layer)) {
                let Some(error) = objection(layer) else { continue };
                // The advice is left out, since nothing is wrong.
                layer.notes.push(format!("left as it is, since {}", error.without_advice()));
                layer.dropped.push(part);
                layer.sync(&source.entry);
                has_dropped = true;
            }
        }
    }
    has_dropped
}

/// What was asked of a layer, and could not be done.
pub fn problems(sources: &[Source], is_fetching: bool) -> Vec<Error> {
    let (is_settled, mut problems) = (!is_fetching && !is_busy(sources), Vec::new());
    // Until then, a layer may yet drop the part of the shared query that it objects to.
    for Layer { name, pipeline, .. } in data_layers(sources).filter(|layer| is_settled || !layer.shares_query)
    {
        let is_tiled = pipeline.index().is_some_and(|index| !index.tiles.is_empty());
        let subject = if is_tiled { format!("{name}, in the tiles that are loaded") } else { name.clone() };
        problems.extend(pipeline.problems().map(|problem| problem.error.clone().about(&subject)));
        let counted = pipeline.query().areas.as_ref().map(|areas| &areas.layer);
        if let Some(counted) =
            counted.filter(|&counted| is_settled && data_layers(sources).all(|layer| layer.name != *counted))
        {
            problems.push(Error::usage(format!("there is no layer '{counted}' to count")).about(name));
        }
    }
    for source in sources.iter().filter(|source| source.is_data()) {
        let moving = source.features().filter(|(_, features)| features.points.set.is_moving());
        let asked = moving
            .filter(|(name, _)| source.layers.get(*name).is_some_and(|layer| layer.pipeline.has_query()));
        problems.extend(asked.map(|_| Error::usage("moving points have no fields")));
        if let Content::Tiles(tiles) = &source.content {
            problems.extend(tiles.indexes.error().cloned());
        }
    }
    problems
}
