//! The switches of what is laid over the map, and laying it.

use egui::{Color32, DragValue, Stroke, Ui};
use mapsieve_engine::{Map, MapSource};
use mapsieve_geo::{TileId, View};

use super::structure::{self, MOST_MARKS, REACHES};
use super::tiles::{self, TileTable};
use crate::screen::Screen;
use crate::theme::accent;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Overlay {
    TileBorders,
    TileWeight,
    Chunks,
    Cells,
    Curve,
}

#[derive(Default)]
pub struct Overlays {
    shown: std::collections::BTreeSet<Overlay>,
    level: u8,
    /// Whether one had too many marks to show.
    is_cut_short: bool,
    pub table: Option<TileTable>,
}

impl Overlays {
    fn switch(&mut self, ui: &mut Ui, overlay: Overlay, name: &str) -> bool {
        let mut is_shown = self.shown.remove(&overlay);
        ui.checkbox(&mut is_shown, name);
        is_shown && self.shown.insert(overlay)
    }

    pub fn switches(&mut self, ui: &mut Ui, map: &mut Map) {
        ui.horizontal(|ui| {
            if self.switch(ui, Overlay::Chunks, "Chunks") {
                for (name, color) in REACHES {
                    ui.add_space(4.0);
                    ui.colored_label(color, name);
                }
            }
        });
        ui.add_enabled_ui(map.data().any(|source| source.features().next().is_some()), |ui| {
            ui.horizontal(|ui| {
                if self.switch(ui, Overlay::Cells, "Quadtree cells") {
                    ui.add(
                        DragValue::new(&mut self.level)
                            .range(1..=TileId::MAX_ZOOM)
                            .speed(0.05)
                            .prefix("level "),
                    );
                } else {
                    self.level = map.camera.zoom as u8 + 3;
                }
            });
            self.switch(ui, Overlay::Curve, "Morton order");
        });
        ui.checkbox(&mut map.debug.shows_overdraw, "Overdraw")
            .on_hover_text("Orange at 5 layers of paint, yellow at 12, white at 32");
        if self.is_cut_short {
            ui.weak(format!(
                "Only the first {} are shown; zoom in.",
                mapsieve_core::text::grouped(MOST_MARKS as u64)
            ));
        }
        let Some(last_zoom) = map.data().filter_map(MapSource::max_zoom).max() else { return };
        self.switch(ui, Overlay::TileBorders, "Tile borders");
        self.switch(ui, Overlay::TileWeight, "Tile weight");
        let mut has_table = self.table.is_some();
        if ui.checkbox(&mut has_table, "Table of tiles").changed() {
            self.table = has_table.then(TileTable::default);
        }
        ui.horizontal(|ui| {
            let mut is_pinned = map.debug.tile_zoom.is_some();
            if ui.checkbox(&mut is_pinned, "Pin the tile zoom").changed() {
                map.debug.tile_zoom = is_pinned.then(|| last_zoom.min(map.camera.zoom as u8));
            }
            if let Some(zoom) = &mut map.debug.tile_zoom {
                ui.add(DragValue::new(zoom).range(0..=last_zoom).speed(0.05));
            }
        });
    }

    pub fn paint(&mut self, ui: &Ui, screen: &Screen, map: &Map, view: View) {
        let (shows, marked) =
            (|overlay| self.shown.contains(&overlay), self.table.as_ref().and_then(|table| table.hovered));
        if shows(Overlay::TileBorders) || shows(Overlay::TileWeight) || marked.is_some() {
            tiles::overlay(screen, map, shows(Overlay::TileWeight), marked);
        }
        if shows(Overlay::Curve) {
            structure::curve(screen, map, view);
        }
        let lacks_cells = shows(Overlay::Cells) && !structure::cells(screen, map, view, self.level);
        self.is_cut_short = (shows(Overlay::Chunks) && !structure::chunks(screen, map, view)) || lacks_cells;
        for rect in map.debug.frozen.iter().flat_map(|frozen| screen.rects_of(frozen.to_world(0.0))) {
            screen.frame(rect, Color32::TRANSPARENT, Stroke::new(2.0, accent(ui)), "frozen view");
        }
    }
}
