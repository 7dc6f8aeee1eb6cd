//! Gathers the labels that tiles, files and fields offer, and has them placed for a frame.

use mapsieve_core::trace::FrameKind;
use mapsieve_labels::{LabelFrame, LabelSet, Labels, SymbolPaint};
use mapsieve_render::draw::{Frame, Lookup};
use mapsieve_render::passes::Placement;
use mapsieve_style::{Paint, Style};
use mapsieve_tiles::RuleLayer;

use crate::decorations;
use crate::engine::{Engine, LabelFade};
use crate::layer::Layer;
use crate::source::Source;
use crate::tile_cache::TileCache;

/// Groups of sprites, besides those of the rules of styles.
pub const FIELD_LABELS: u64 = u64::MAX - 1;
pub const DECORATIONS: u64 = u64::MAX;

/// More seconds than this between two frames are a pause, and no part of a fade.
const LONGEST_FRAME: f64 = 0.1;
const FAST_FRAME: f64 = 0.04;

/// More than the rules of any one style, so that the ranks of two sources never mix.
const RANKS_PER_SOURCE: usize = 1 << 16;

/// Places labels and decorations on the whole of a frame's view.
pub fn place(engine: &mut Engine, frame: Frame) {
    let _span = mapsieve_core::trace::span("place labels");
    let elapsed = frame.seconds - std::mem::replace(&mut engine.labels_placed_at, frame.seconds);
    let seconds = (engine.label_fade != LabelFade::Off).then_some(elapsed.clamp(0.0, LONGEST_FRAME) as f32);
    let is_time_limited = engine.label_fade == LabelFade::TimeLimited && elapsed < FAST_FRAME;
    let layout = decorations::lay_out(engine, frame.view);
    let mut placer = std::mem::take(&mut engine.labels);
    placer.place(
        &label_sets(engine),
        LabelFrame { view: frame.view, seconds, is_time_limited, reserved: &layout.boxes },
    );
    // A reduced picture gets them once it has been enlarged.
    placer
        .sprites
        .insert(DECORATIONS, if frame.kind == FrameKind::Reduced { Vec::new() } else { layout.sprites });
    engine.labels = placer;
}

fn label_set(
    labels: &Labels,
    paints: Vec<SymbolPaint>,
    placement: Placement,
    rank: usize,
    group: u64,
) -> LabelSet<'_> {
    LabelSet {
        labels,
        paints,
        shift: placement.shift(),
        contains: Box::new(move |at| placement.contains(at)),
        keeps: None,
        rank,
        group,
    }
}

fn label_sets(engine: &Engine) -> Vec<LabelSet<'_>> {
    let mut sets = Vec::new();
    for (index, source) in
        engine.sources.iter().enumerate().filter(|(_, source)| engine.styling.shows(source))
    {
        if let Some(style) = &source.style {
            let first_user =
                engine.sources.iter().position(|other| other.style == source.style).unwrap_or(index);
            add_rule_labels(engine, source, style, first_user * RANKS_PER_SOURCE, &mut sets);
        }
        for layer in source.layers.values().filter(|layer| layer.style.visible) {
            let Some(labels) = layer.pipeline.field_labels() else { continue };
            let text = engine.styling.theme(engine.camera.zoom).label_paint();
            let paint = adjusted(engine, [text, Paint::default()], layer);
            let rank = (engine.sources.len() + index) * RANKS_PER_SOURCE;
            sets.extend(
                engine.worlds().map(|world| label_set(labels, vec![paint], world, rank, FIELD_LABELS)),
            );
        }
    }
    sets
}

fn add_rule_labels<'a>(
    engine: &Engine,
    source: &'a Source,
    style: &Style,
    first_rank: usize,
    sets: &mut Vec<LabelSet<'a>>,
) {
    let zoom = engine.camera.zoom;
    let of_rule = |index: usize, labels: &'a Labels, layer: &Layer, placement| {
        let rule = &style.rules[index];
        let is_for_source = source
            .entry
            .options
            .in_style
            .as_ref()
            .is_none_or(|id| *id == rule.source || rule.source.is_empty());
        (layer.style.visible && rule.zooms.contains(&zoom) && is_for_source).then(|| {
            let paints = labels.classes.classes.iter().map(|class| {
                adjusted(engine, [rule.paint(class, zoom), rule.icon_paint(class, zoom)], layer)
            });
            label_set(
                labels,
                paints.collect(),
                placement,
                first_rank + index,
                engine.styling.label_group(source, index),
            )
        })
    };
    for layer in source.layers.values() {
        for (&rule, labels) in layer.pipeline.rules.output.labels.iter().flat_map(|by_rule| by_rule.iter()) {
            sets.extend(engine.worlds().filter_map(|world| of_rule(rule, labels, layer, world)));
        }
    }
    // Among equal labels, those of the first tile win, as in MapLibre.
    let mut tiles: Vec<_> = source.tiles().into_iter().flat_map(TileCache::placed).collect();
    tiles.sort_by_key(|(id, placement, _)| (placement.copy, id.x, id.y));
    for (id, placement, tile) in tiles {
        let style_data = tile.style_data.iter().filter(|data| Some(&data.style) == source.style.as_ref());
        for (&RuleLayer { rule, layer: place }, labels) in style_data.flat_map(|data| &data.labels) {
            let Some(layer) = source.layers.get(&tile.shapes.layers[place].name) else { continue };
            let passing = layer.pipeline.shape_paints().and_then(|shapes| shapes.of_tile(id)?.passing);
            let keeps = passing.map(|Lookup { table, first }| (&table[..], first));
            sets.extend(of_rule(rule, labels, layer, placement).map(|set| LabelSet { keeps, ..set }));
        }
    }
}

/// The paints of a label's text and icon, with the user's text size and the layer's opacity.
fn adjusted(engine: &Engine, [text, icon]: [Paint; 2], layer: &Layer) -> SymbolPaint {
    let (scale, opacity) = (engine.styling.appearance.text_scale(), layer.style.opacity);
    let text = Paint { size: text.size * scale, edge_width: text.edge_width * scale, ..text };
    SymbolPaint { text: text.faded(opacity), icon: icon.faded(opacity) }
}
