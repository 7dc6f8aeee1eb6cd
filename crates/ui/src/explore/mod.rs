//! The Explore panel: one layer's filter, style, time, counts by area and charts.

mod areas;
mod charts;
mod choices;
mod filter_box;
mod styling;

use egui::{ComboBox, RichText, Ui};
use mapsieve_core::text::grouped;
use mapsieve_document::{LayerQuery, SourceId};
use mapsieve_engine::{Engine, Layer};

use self::choices::Fields;
use self::filter_box::FilterBox;
use super::edits::Edits;
use super::history::History;

pub const TILES_ONLY: &str = "Results cover the loaded tiles.";

/// Names a layer even across a reload, which gives it a new id.
#[derive(PartialEq)]
struct LayerKey {
    source: SourceId,
    name: String,
}

impl LayerKey {
    fn of(layer: &Layer) -> Self {
        Self { source: layer.source, name: layer.name.clone() }
    }
}

#[derive(Default)]
pub struct Explore {
    chosen: Option<LayerKey>,
    filter_box: FilterBox,
}

#[derive(Clone, Copy)]
pub struct Explored<'a> {
    pub layer: &'a Layer,
    pub is_tiled: bool,
}

impl Explore {
    /// The layer that the panel, the timeline, the table and the selection tools work on.
    /// Unless one was chosen: one that is being worked on, then one of points, then the top one.
    pub fn layer<'a>(&self, engine: &'a Engine) -> Option<Explored<'a>> {
        let layers = engine
            .data()
            .enumerate()
            .flat_map(|(place, source)| source.layers.values().map(move |layer| (place, source, layer)));
        let (_, source, layer) = layers.max_by_key(|&(place, source, layer)| {
            let is_chosen = self.chosen == Some(LayerKey::of(layer));
            (is_chosen, layer.pipeline.has_query(), source.has_data_points(), place, layer.resident)
        })?;
        Some(Explored { layer, is_tiled: source.max_zoom().is_some() })
    }

    pub fn show(&mut self, ui: &mut Ui, engine: &Engine, edits: &mut Edits, history: &History) {
        let Some(Explored { layer, is_tiled }) = self.layer(engine) else {
            ui.weak("There is no layer to explore yet.");
            return;
        };
        let (pipeline, settings, mut counted) = (&layer.pipeline, edits.layer(layer), None);
        // The layers of tiles grow and shrink as the camera moves.
        if is_tiled && pipeline.schema().is_some() {
            self.chosen = Some(LayerKey::of(layer));
        }
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.add_space(4.0);
            self.layer_list(ui, engine, layer);
            heading(ui, layer, &mut settings.query, history, is_tiled);
            let Some(schema) = pipeline.schema() else {
                ui.weak(if pipeline.index().is_some() {
                    "Reading the fields…"
                } else {
                    "It has no fields yet."
                });
                return;
            };
            let fields = Fields::new(schema, &settings.query);
            self.filter_box.show(ui, pipeline, &mut settings.query, schema);
            ui.separator();
            let legend = pipeline.symbology().and_then(|symbology| symbology.color.as_ref());
            styling::show(
                ui,
                &mut settings.query,
                &fields,
                legend.is_none_or(|legend| !legend.has_categories()),
            );
            if layer.has_outlines || is_tiled {
                counted = areas::show(ui, engine, layer, settings);
            }
            ui.separator();
            charts::show(ui, pipeline, &mut settings.query, &fields);
        });
        // The fields of a counted layer are offered for averaging.
        let counted = engine.data_layers().filter(|other| Some(&other.name) == counted.as_ref());
        edits.inspected.extend(counted.map(|other| other.id));
    }

    fn layer_list(&mut self, ui: &mut Ui, engine: &Engine, current: &Layer) {
        let list = ComboBox::from_id_salt("layer")
            .width(ui.available_width())
            .truncate()
            .selected_text(&current.name);
        let shown = list.show_ui(ui, |ui| {
            for layer in engine.data().flat_map(|source| source.layers.values()).rev() {
                let item = ui.selectable_label(layer.id == current.id, &layer.name);
                if item.accessible_name(format!("Explore {}", layer.name)).clicked() {
                    self.chosen = Some(LayerKey::of(layer));
                }
            }
        });
        shown.response.accessible_name("Layer");
    }
}

fn heading(ui: &mut Ui, layer: &Layer, query: &mut LayerQuery, history: &History, is_tiled: bool) {
    let survivors = history.frames.back().map_or(0, |frame| frame.of(layer.id).survivors);
    ui.horizontal(|ui| {
        ui.label(RichText::new(grouped(survivors.into())).size(26.0).strong());
        if query.is_filtered() && ui.small_button("Clear filters").clicked() {
            query.clear_filters();
        }
        if layer.pipeline.is_filtering() {
            ui.spinner();
        }
    });
    let kept = if query.is_filtered() { "in view and passing" } else { "in view" };
    ui.label(if is_tiled {
        format!("{kept}, once for each tile")
    } else {
        format!("{kept}, of {}", grouped(layer.resident))
    });
    if is_tiled {
        ui.weak(TILES_ONLY);
    }
    ui.add_space(4.0);
}
