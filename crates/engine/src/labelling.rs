//! Gathers the labels that tiles, files and fields offer, and has them placed for a frame.

use mapsieve_labels::{LabelFrame, LabelPlacer, LabelSet, Labels};
use mapsieve_render::draw::Frame;
use mapsieve_render::passes::Placement;
use mapsieve_style::{Paint, Style};

use super::Map;
use super::source::{Layer, MapSource};

/// Groups of sprites. Those of a source's style have its serial number.
pub const FIELD_LABELS: u64 = u64::MAX - 1;
pub const DECORATIONS: u64 = u64::MAX;

/// More time than this between two frames is a pause, and no part of a fade.
const LONGEST_FRAME: f64 = 0.1;
const FAST_FRAME: f64 = 0.04;

/// Above the ranks of the rules of any one style.
const RANKS_TO_A_SOURCE: usize = 1 << 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum LabelFade {
    /// Each frame is a still picture.
    #[default]
    Off,
    /// Labels hold their places from frame to frame, and fade.
    Exact,
    /// The same, but while frames come fast they share the work of finding room for new ones.
    TimeLimited,
}

fn offer(
    labels: &Labels,
    paints: Vec<Paint>,
    placement: Placement,
    (rank, group): (usize, u64),
) -> LabelSet<'_> {
    LabelSet {
        labels,
        paints,
        shift: placement.shift(),
        owns: Box::new(move |at| placement.owns(at)),
        keeps: None,
        rank,
        group,
    }
}

impl Map {
    /// Places labels and furniture on the whole of a frame's view.
    pub(super) fn arrange(&mut self, frame: Frame) {
        let _span = mapsieve_core::trace::span("place labels");
        let elapsed = frame.seconds - std::mem::replace(&mut self.arranged_at, frame.seconds);
        let seconds = (self.fading != LabelFade::Off).then_some(elapsed.clamp(0.0, LONGEST_FRAME) as f32);
        let is_time_limited = self.fading == LabelFade::TimeLimited && elapsed < FAST_FRAME;
        let (sprites, reserved) = self.furnish(frame.view);
        let mut placer = std::mem::take(&mut self.labels);
        placer.place(
            &self.offers(),
            LabelFrame { view: frame.view, seconds, is_time_limited, reserved: &reserved },
        );
        placer.sprites.insert(DECORATIONS, sprites);
        self.labels = placer;
    }

    pub fn labels(&self) -> &LabelPlacer {
        &self.labels
    }

    fn offers(&self) -> Vec<LabelSet<'_>> {
        let (mut offers, first_wearer) =
            (Vec::new(), |style| self.sources.iter().position(|own| own.wears.as_ref() == Some(style)));
        for (index, source) in self.sources.iter().enumerate().filter(|(_, source)| self.shows(source)) {
            if let Some(style) = &source.wears {
                let first_rank = first_wearer(style).unwrap_or(index) * RANKS_TO_A_SOURCE;
                self.offer_styled(source, style, first_rank, &mut offers);
            }
            for layer in source.layers.values().filter(|layer| layer.style.visible) {
                let Some(labels) = &layer.pipeline.labels else { continue };
                let paint = self.for_reading(self.theme_of_picture().label_paint(), layer);
                let standing = ((self.sources.len() + index) * RANKS_TO_A_SOURCE, FIELD_LABELS);
                offers.extend(self.worlds().map(|world| offer(labels, vec![paint], world, standing)));
            }
        }
        offers
    }

    fn offer_styled<'a>(
        &self,
        source: &'a MapSource,
        style: &Style,
        first_rank: usize,
        offers: &mut Vec<LabelSet<'a>>,
    ) {
        let zoom = self.camera.zoom;
        let of_rule = |rule: usize, labels: &'a Labels, layer: &Layer, placement| {
            let own = &style.rules[rule];
            let is_its_own =
                source.options.in_style.as_ref().is_none_or(|id| *id == own.source || own.source.is_empty());
            (layer.style.visible && own.zooms.contains(&zoom) && is_its_own).then(|| {
                let paints = labels.classes.paints(own, zoom).map(|paint| self.for_reading(paint, layer));
                offer(labels, paints.collect(), placement, (first_rank + rule, source.serial))
            })
        };
        for layer in source.layers.values() {
            for (&rule, labels) in layer.outfit.labels().into_iter().flat_map(|all| all.iter()) {
                offers.extend(self.worlds().filter_map(|world| of_rule(rule, labels, layer, world)));
            }
        }
        for (id, placement, tile) in source.tiles().into_iter().flat_map(super::tiles::TileCache::placed) {
            let style_data =
                tile.style_data.iter().filter(|style_data| std::ptr::eq(&raw const *style_data.style, style));
            for (&(rule, place), labels) in style_data.flat_map(|style_data| &style_data.labels) {
                let Some(layer) = source.layers.get(&tile.shapes.layers[place].name) else { continue };
                let keeps = layer.pipeline.shapes.as_ref().and_then(|own| own.of_tile(id));
                let keeps = keeps.map(|(paints, first)| &paints[first as usize..]);
                offers
                    .extend(of_rule(rule, labels, layer, placement).map(|offer| LabelSet { keeps, ..offer }));
            }
        }
    }

    fn for_reading(&self, paint: Paint, layer: &Layer) -> Paint {
        let scale = self.styling.text_scale();
        Paint { size: paint.size * scale, edge_width: paint.edge_width * scale, ..paint }
            .faded(layer.style.opacity)
    }
}
