//! The map as the renderer sees it: style layers in paint order.

mod cells;
mod params;
mod plain;
mod shapes;
mod styled;

use mapsieve_analysis::Coloring;
use mapsieve_render::draw::{Content, Form, LayerId, Patch, Purpose, Scene, StyleLayer};
use mapsieve_render::passes::Placement;
use mapsieve_style::{Color, Paint};

pub use self::params::point_params;
use self::shapes::{SceneBuilder, Shown};
use crate::by_view::ByView;
use crate::engine::Engine;
use crate::labels::{DECORATIONS, FIELD_LABELS};
use crate::layer::Layer;
use crate::source::Source;

/// The opacity of what a frozen view has culled.
const CULLED_OPACITY: f32 = 0.25;

/// A paint without alpha, which adds up: red is full after 5 layers, green after 12 and blue after 32.
const OVERDRAW: [f32; 4] = [0.2, 0.085, 0.031, 0.0];

impl Engine {
    /// The scene that a frame counts and times. Under a frozen view that is the data alone.
    pub fn scene(&self) -> Scene<'_> {
        let mut scene = self.scene_of(|source, _| self.debug.frozen.is_none() || source.is_data());
        if self.debug.shows_overdraw {
            show_overdraw(&mut scene);
        }
        scene
    }

    /// What lies under the scene of a frozen view: the basemap, and all the data dimmed.
    pub(crate) fn backdrop(&self) -> Option<Scene<'_>> {
        self.debug.frozen.filter(|_| !self.debug.shows_overdraw)?;
        let mut scene = self.scene_of(|_, _| true);
        for layer in &mut scene.layers {
            if self.data_layers().any(|data| data.id == scene.sources[layer.source]) {
                layer.paints.iter_mut().for_each(|paint| *paint = paint.faded(CULLED_OPACITY));
            }
        }
        Some(scene)
    }

    /// The scene of the layers that are visible and wanted.
    pub fn scene_of(&self, is_wanted: impl Fn(&Source, &Layer) -> bool) -> Scene<'_> {
        let mut all = Vec::new();
        for source in self.sources.iter().filter(|source| self.styling.shows(source)) {
            let mut layers: Vec<_> = source
                .layers
                .values()
                .filter(|layer| layer.style.visible && is_wanted(source, layer))
                .collect();
            layers.sort_by_key(|layer| layer.style.rank);
            all.extend((!layers.is_empty()).then_some(Shown { source, layers }));
        }
        let background = self.styling.background(self.camera.zoom);
        let has_shapes = self.sources.iter().any(Source::may_have_shapes);
        let scene = Scene {
            background,
            store: &self.store,
            sources: Vec::new(),
            features: 0,
            has_shapes,
            layers: Vec::new(),
        };
        let mut builder = SceneBuilder { engine: self, scene, waiting_labels: Vec::new() };
        builder.add_sources(&all);
        builder.scene
    }
}

impl<'a> SceneBuilder<'a> {
    fn add_sources(&mut self, all: &[Shown<'a>]) {
        let engine = self.engine;
        let has_custom_style =
            |source: &Source| source.style.is_some() && source.style.as_ref() == engine.styling.custom();
        // The sources in the user's style are drawn together, where the first of them is.
        let mut custom: Vec<_> = all.iter().filter(|shown| has_custom_style(shown.source)).collect();
        // Labels may rise above the files that follow their source, but never above other tiles.
        let covers_labels = !engine.styling.appearance.has_labels_on_top || engine.debug.frozen.is_some();
        if let Some(style) =
            engine.styling.custom().filter(|_| custom.is_empty() && engine.debug.frozen.is_none())
        {
            // It may still have a patterned background.
            self.add_styled(style, &[], Purpose::Both);
        }
        for shown in all {
            let source = shown.source;
            let is_drawn_already = custom.is_empty() && has_custom_style(source);
            // The backdrop of a frozen view has to end in the same layers as its scene.
            if (source.tiles().is_some() || covers_labels) && !is_drawn_already {
                self.add_waiting_labels();
            }
            self.add_overview(shown);
            match &source.style {
                None => self.add_plain(shown, Purpose::Both),
                Some(style) if has_custom_style(source) => {
                    self.add_styled(style, &std::mem::take(&mut custom), Purpose::Both);
                    let is_unstyled =
                        |layer: &Layer| source.tiles().is_none() && layer.pipeline.rules.classes().is_none();
                    self.add_plain(&shown.only(is_unstyled), Purpose::Both);
                }
                // A built-in style changes the look alone: every feature in view still counts.
                Some(style) => {
                    self.add_styled(style, &[shown], Purpose::Drawing);
                    self.add_plain(
                        &shown.only(|layer| source.is_data() && style.source_layers.contains(&layer.name)),
                        Purpose::Counting,
                    );
                    self.add_plain(
                        &shown.only(|layer| !style.source_layers.contains(&layer.name)),
                        Purpose::Both,
                    );
                }
            }
        }
        if !all.is_empty() || !engine.sources.iter().any(Source::is_visible) {
            self.waiting_labels.extend([(FIELD_LABELS, None), (DECORATIONS, None)]);
        }
        self.add_waiting_labels();
    }

    fn add_overview(&mut self, shown: &Shown<'a>) {
        let Some(overview) = shown.source.by_view.as_ref().and_then(ByView::overview) else { return };
        let in_copy = |copy| {
            overview.images.iter().map(move |(tile, image)| Patch {
                tile: *tile,
                placement: Placement::whole(*tile, copy),
                image: Some(image),
            })
        };
        let patches = Content::Patches(self.engine.world_copies.clone().flat_map(in_copy).collect());
        let (layer, slot) = (shown.layers[0], self.scene.counts_slot(LayerId::UNCOUNTED));
        let paint = Paint { color: [layer.style.opacity; 4], ..Default::default() };
        self.scene.layers.push(StyleLayer::new(&layer.name, slot, vec![paint], patches));
    }
}

fn show_overdraw(scene: &mut Scene<'_>) {
    scene.background = Color::hex(0);
    scene.layers.retain(|layer| {
        matches!(layer.content, Content::Shapes(..) | Content::Points(_)) && layer.form != Form::Heat
    });
    for layer in &mut scene.layers {
        (layer.coloring, layer.texels) = (layer.coloring.min(Coloring::Plain), None);
        layer.paints.iter_mut().for_each(|paint| (paint.color, paint.edge_color) = (OVERDRAW, OVERDRAW));
        if let Content::Shapes(_, ranges) = &mut layer.content {
            for range in ranges {
                range.strength = 1.0;
            }
        }
    }
}
