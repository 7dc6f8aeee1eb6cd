//! The Explore panel: one layer's filter, style, time, counts by area and charts.

mod areas;
mod charts;
mod choices;
mod filter_box;
mod styling;

use egui::{ComboBox, RichText, Ui};
use mapsieve_core::text::grouped;
use mapsieve_engine::{Layer, Map, Role};

use self::choices::Fields;
use self::filter_box::FilterBox;
use super::history::History;

pub const TILES_ONLY: &str = "Results cover the loaded tiles.";

/// A source's serial number, and the name of one of its layers.
type Key = (u64, String);

#[derive(Default)]
pub struct Explore {
    chosen: Option<Key>,
    filter_box: FilterBox,
}

pub struct Explored<'a> {
    key: Key,
    pub layer: &'a mut Layer,
    pub are_tiles: bool,
}

impl Explore {
    /// The layer that the panel, the timeline, the table and the selection tools work on.
    /// Unless one was chosen: one that is being worked on, then one of points, then the top one.
    pub fn layer<'a>(&self, map: &'a mut Map) -> Option<Explored<'a>> {
        let sources = map.sources.iter_mut().enumerate().filter(|(_, source)| source.role == Role::Data);
        let ranked = sources.flat_map(|(place, source)| {
            let (serial, are_tiles, has_points) =
                (source.serial, source.max_zoom().is_some(), source.has_data_points());
            source.layers.iter_mut().map(move |(name, layer)| {
                let key = (serial, name.clone());
                let rank = (
                    self.chosen.as_ref() == Some(&key),
                    layer.pipeline.is_asked(),
                    has_points,
                    place,
                    layer.resident,
                );
                (rank, Explored { key, layer, are_tiles })
            })
        });
        ranked.max_by_key(|own| own.0).map(|own| own.1)
    }

    /// Returns whether the map has to be drawn again.
    pub fn show(&mut self, ui: &mut Ui, map: &mut Map, history: &History) -> bool {
        let all: Vec<Key> = map
            .data()
            .flat_map(|source| source.layers.keys().map(|name| (source.serial, name.clone())))
            .collect();
        let current = self.layer(map).map(|own| own.key);
        let others = areas::others(map, current.as_ref());
        let Some(Explored { key, layer, are_tiles }) = self.layer(map) else {
            ui.weak("There is no layer to explore yet.");
            return false;
        };
        // The layers of tiles grow and shrink as the camera moves.
        if are_tiles && layer.pipeline.schema.is_some() {
            self.chosen = Some(key.clone());
        }
        let (before, mut wanted) = (layer.style.clone(), None);
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.add_space(4.0);
            let list = ComboBox::from_id_salt("layer")
                .width(ui.available_width())
                .truncate()
                .selected_text(&key.1)
                .show_ui(ui, |ui| {
                    for other in all.iter().rev() {
                        if ui
                            .selectable_label(*other == key, &other.1)
                            .accessible_name(format!("Explore {}", other.1))
                            .clicked()
                        {
                            self.chosen = Some(other.clone());
                        }
                    }
                });
            list.response.accessible_name("Layer");
            heading(ui, layer, history, are_tiles);
            let Some(schema) = layer.pipeline.schema.clone() else {
                ui.weak(if layer.pipeline.feature_index.is_some() {
                    "Reading the fields…"
                } else {
                    "It has no fields yet."
                });
                return;
            };
            let fields = Fields::new(&schema, &layer.pipeline.query);
            self.filter_box.show(ui, &mut layer.pipeline, &schema);
            ui.separator();
            let legend = layer.pipeline.symbology.as_ref().and_then(|symbology| symbology.color.as_ref());
            styling::show(
                ui,
                &mut layer.pipeline.query,
                &fields,
                legend.is_none_or(|own| !own.has_categories()),
            );
            if layer.has_outlines || are_tiles {
                wanted = areas::show(ui, layer, &others);
            }
            ui.separator();
            charts::show(ui, &mut layer.pipeline, &fields);
        });
        let restyled = layer.style != before;
        map.data_layers_mut()
            .filter(|(name, _)| Some(*name) == wanted.as_ref())
            .for_each(|(_, layer)| layer.pipeline.is_watched = true);
        restyled
    }
}

fn heading(ui: &mut Ui, layer: &mut Layer, history: &History, are_tiles: bool) {
    let survivors = history.frames.back().map_or(0, |frame| frame.of(layer.id).survivors);
    ui.horizontal(|ui| {
        ui.label(RichText::new(grouped(survivors.into())).size(26.0).strong());
        if layer.pipeline.query.is_filtered() && ui.small_button("Clear filters").clicked() {
            layer.pipeline.query.clear_filters();
        }
        if layer.pipeline.is_sifting() {
            ui.spinner();
        }
    });
    let kept = if layer.pipeline.query.is_filtered() { "in view and passing" } else { "in view" };
    ui.label(if are_tiles {
        format!("{kept}, once for each tile")
    } else {
        format!("{kept}, of {}", grouped(layer.resident))
    });
    if are_tiles {
        ui.weak(TILES_ONLY);
    }
    ui.add_space(4.0);
}
