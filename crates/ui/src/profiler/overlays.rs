//! The profiler's overlays on the map, and their switches.

use egui::{DragValue, Stroke, Ui};
use mapsieve_engine::{DebugOptions, Engine, Source};
use mapsieve_geo::TileId;

use super::structure::{self, MAX_MARKS, OVERLAP_COLORS};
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
    /// Whether an overlay had too many marks to show.
    is_cut_short: bool,
    pub table: Option<TileTable>,
}

impl Overlays {
    fn switch(&mut self, ui: &mut Ui, overlay: Overlay, name: &str) -> bool {
        let mut is_shown = self.shown.remove(&overlay);
        ui.checkbox(&mut is_shown, name);
        is_shown && self.shown.insert(overlay)
    }

    pub fn switches(&mut self, ui: &mut Ui, engine: &Engine, debug: &mut DebugOptions) {
        ui.horizontal(|ui| {
            if self.switch(ui, Overlay::Chunks, "Chunks") {
                for (name, color) in OVERLAP_COLORS {
                    ui.add_space(4.0);
                    ui.colored_label(color, name);
                }
            }
        });
        ui.add_enabled_ui(engine.data().any(|source| source.features().next().is_some()), |ui| {
            ui.horizontal(|ui| {
                if self.switch(ui, Overlay::Cells, "Quadtree cells") {
                    ui.add(
                        DragValue::new(&mut self.level)
                            .range(1..=TileId::MAX_ZOOM)
                            .speed(0.05)
                            .prefix("level "),
                    );
                } else {
                    self.level = engine.camera().zoom as u8 + 3;
                }
            });
            self.switch(ui, Overlay::Curve, "Morton order");
        });
        ui.checkbox(&mut debug.shows_overdraw, "Overdraw")
            .on_hover_text("Orange at 5 layers of paint, yellow at 12, white at 32");
        if self.is_cut_short {
            ui.weak(format!(
                "Only the first {} are shown; zoom in.",
                mapsieve_core::text::grouped(MAX_MARKS as u64)
            ));
        }
        let Some(last_zoom) = engine.data().filter_map(Source::max_zoom).max() else { return };
        self.switch(ui, Overlay::TileBorders, "Tile borders");
        self.switch(ui, Overlay::TileWeight, "Tile weight");
        let mut has_table = self.table.is_some();
        if ui.checkbox(&mut has_table, "Table of tiles").changed() {
            self.table = has_table.then(TileTable::default);
        }
        ui.horizontal(|ui| {
            let mut is_pinned = debug.tile_zoom.is_some();
            if ui.checkbox(&mut is_pinned, "Pin the tile zoom").changed() {
                debug.tile_zoom = is_pinned.then(|| last_zoom.min(engine.camera().zoom as u8));
            }
            if let Some(zoom) = &mut debug.tile_zoom {
                ui.add(DragValue::new(zoom).range(0..=last_zoom).speed(0.05));
            }
        });
    }

    pub fn paint(&mut self, ui: &Ui, screen: &Screen, engine: &Engine) {
        let (shows, marked) =
            (|overlay| self.shown.contains(&overlay), self.table.as_ref().and_then(|table| table.hovered));
        if shows(Overlay::TileBorders) || shows(Overlay::TileWeight) || marked.is_some() {
            tiles::overlay(screen, engine, shows(Overlay::TileWeight), marked);
        }
        if shows(Overlay::Curve) {
            structure::curve(screen, engine);
        }
        let lacks_cells = shows(Overlay::Cells) && !structure::cells(screen, engine, self.level);
        self.is_cut_short = (shows(Overlay::Chunks) && !structure::chunks(screen, engine)) || lacks_cells;
        engine
            .debug
            .frozen
            .inspect(|&frozen| screen.frustum(frozen, Stroke::new(2.0, accent(ui)), "frozen view"));
    }
}
