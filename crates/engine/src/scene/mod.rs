//! The map as the renderer sees it: style layers in paint order.

mod plain;
mod stock;
mod styled;

use mapsieve_render::draw::{Content, LayerId, Purpose, Scene, StyleLayer};

use super::Map;
use super::labelling::{DECORATIONS, FIELD_LABELS};
use super::source::{Layer, MapSource, Role};

/// A source, and those of its layers that are drawn, by their rank.
struct Shown<'a> {
    source: &'a MapSource,
    layers: Vec<(&'a String, &'a Layer)>,
}

impl Shown<'_> {
    fn only(&self, is_wanted: impl Fn(&str, &Layer) -> bool) -> Self {
        Self {
            source: self.source,
            layers: self.layers.iter().copied().filter(|own| is_wanted(own.0, own.1)).collect(),
        }
    }
}

impl Map {
    /// Of the layers that are visible and wanted.
    pub fn scene_of(&self, is_wanted: impl Fn(&MapSource, &Layer) -> bool) -> Scene<'_> {
        let mut scene = Scene {
            background: self.background_color(),
            store: &self.store,
            sources: Vec::new(),
            features: 0,
            layers: Vec::new(),
        };
        let mut all = Vec::new();
        for source in self.sources.iter().filter(|source| self.shows(source)) {
            let mut layers: Vec<_> = source
                .layers
                .iter()
                .filter(|(_, layer)| layer.style.visible && is_wanted(source, layer))
                .collect();
            layers.sort_by_key(|(_, layer)| layer.style.rank);
            all.extend((!layers.is_empty()).then_some(Shown { source, layers }));
        }
        let custom = self.styling.custom();
        let mut wearers: Vec<_> =
            all.iter().filter(|own| custom.is_some() && own.source.wears.as_ref() == custom).collect();
        // Labels rise above the files that follow their source, but not above other tiles.
        let mut labelled = Vec::new();
        for shown in &all {
            let source = shown.source;
            let is_drawn = wearers.is_empty() && custom.is_some() && source.wears.as_ref() == custom;
            // The backdrop of a frozen view has to end in the same layers as its scene.
            if (source.tiles().is_some() || self.debug.frozen.is_some()) && !is_drawn {
                labelled.drain(..).for_each(|group| self.add_sprites(&mut scene, group));
            }
            labelled.push(source.serial);
            match &source.wears {
                None => self.add_plain(&mut scene, shown, Purpose::Both),
                Some(style) if Some(style) == custom => {
                    // All that wear it are drawn together, where the first of them is.
                    self.add_styled(&mut scene, style, &std::mem::take(&mut wearers), Purpose::Both);
                    let is_bare =
                        |_: &str, layer: &Layer| source.tiles().is_none() && layer.outfit.worn().is_none();
                    self.add_plain(&mut scene, &shown.only(is_bare), Purpose::Both);
                }
                // A built-in style changes the look alone: every feature in view still counts.
                Some(style) => {
                    self.add_styled(&mut scene, style, &[shown], Purpose::Drawing);
                    let is_counted =
                        |name: &str, _: &Layer| source.role == Role::Data && style.named.contains(name);
                    self.add_plain(&mut scene, &shown.only(is_counted), Purpose::Counting);
                    self.add_plain(
                        &mut scene,
                        &shown.only(|name, _| !style.named.contains(name)),
                        Purpose::Both,
                    );
                }
            }
        }
        if !all.is_empty() || self.sources.iter().all(|own| !own.visible) {
            labelled.extend([FIELD_LABELS, DECORATIONS]);
        }
        for group in labelled {
            self.add_sprites(&mut scene, group);
        }
        scene
    }

    fn add_sprites<'a>(&'a self, scene: &mut Scene<'a>, group: u64) {
        if let Some(sprites) = self.labels.sprites.get(&group).filter(|sprites| !sprites.is_empty()) {
            let source = scene.counts_slot(LayerId::UNCOUNTED);
            scene.layers.push(StyleLayer::new(source, Vec::new(), Content::Sprites(sprites)));
        }
    }

    pub fn is_moving(&self) -> bool {
        let shown = self.sources.iter().filter(|source| source.visible);
        shown.flat_map(MapSource::features).any(|(_, features)| features.points.set.is_moving())
    }
}
