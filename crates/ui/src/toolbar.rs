//! The row of menus and switches above the map.

use egui::{Button, Key, Modifiers, Ui};
use mapsieve_compute::gpu::Gpu;
use mapsieve_engine::{Framing, Map, Undo};
use mapsieve_style::Theme;

use super::files::Files;
use super::go_to::GoTo;
use super::modes;
use super::select::Selector;
use super::shortcuts::{self, commanded, pressed};
use super::tour::TourMenu;
use super::widgets::popup;

/// What the panel on the right holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Nothing,
    Explore,
    Profiler,
}

#[derive(Default)]
pub struct Toolbar {
    pub files: Files,
    pub selector: Selector,
    pub go_to: GoTo,
    pub tour: TourMenu,
    pub undo: Undo,
    pub shows_table: bool,
    /// Both are absent until the user has chosen.
    shows_layers: Option<bool>,
    side: Option<Side>,
}

impl Toolbar {
    pub fn is_cramped(ui: &Ui) -> bool {
        ui.content_rect().width() < 960.0
    }

    pub fn shows_layers(&self, ui: &Ui) -> bool {
        self.shows_layers.unwrap_or(!Self::is_cramped(ui))
    }

    /// Files are opened to be explored, and tiles and scenes to be timed.
    pub fn side(&self, map: &Map) -> Side {
        let is_analysis = map.data().any(|source| source.files().is_some())
            || map.data_layers().any(|(_, layer)| layer.pipeline.is_asked());
        self.side.unwrap_or(if is_analysis { Side::Explore } else { Side::Profiler })
    }

    /// Returns whether the map has to be drawn again.
    pub fn show(&mut self, ui: &mut Ui, map: &mut Map, gpu: &Gpu) -> bool {
        self.files.menu(ui, map);
        self.files.arriving.extend(modes::demo_menu(ui, gpu).map(|demo| demo.to_string().as_str().into()));
        let mut restyled = self.undo_buttons(ui, map);
        ui.separator();
        if ui.button("Fit").on_hover_text("Show all the data (F)").clicked() || pressed(ui, Key::F) {
            map.framing = Some(Framing::default());
        }
        self.go_to.show(ui, map);
        ui.separator();
        self.selector.buttons(ui);
        ui.separator();
        let switch = |ui: &mut Ui, is_on: bool, name: &str, key: Key| {
            ui.selectable_label(is_on, name).on_hover_text(key.name()).clicked() || pressed(ui, key)
        };
        if switch(ui, self.shows_layers(ui), "Layers", Key::L) {
            self.shows_layers = Some(!self.shows_layers(ui));
        }
        self.shows_table ^= switch(ui, self.shows_table, "Table", Key::T);
        for (side, name, key) in [(Side::Explore, "Explore", Key::E), (Side::Profiler, "Profiler", Key::P)] {
            let is_on = self.side(map) == side;
            if switch(ui, is_on, name, key) {
                self.side = Some(if is_on { Side::Nothing } else { side });
            }
        }
        ui.separator();
        restyled |= self.tour.show(ui, map);
        if std::mem::take(&mut self.tour.opens_built_in) {
            self.files.arriving.push(mapsieve_export::project::BUILT_IN_TOUR.into());
            self.tour.presents = true;
        }
        if pressed(ui, Key::Y) {
            (map.styling.is_plain, restyled) = (!map.styling.is_plain, true);
        }
        let (other, name) =
            if map.theme == Theme::Dark { (Theme::Light, "Light") } else { (Theme::Dark, "Dark") };
        if ui.button(name).on_hover_text("Change the theme (D)").clicked() || pressed(ui, Key::D) {
            (map.theme, restyled) = (other, true);
        }
        popup(ui, "Keys", pressed(ui, Key::Questionmark), shortcuts::sheet);
        progress(ui, map);
        restyled
    }

    fn undo_buttons(&mut self, ui: &mut Ui, map: &mut Map) -> bool {
        let forward = commanded(ui, Modifiers::SHIFT, Key::Z) || commanded(ui, Modifiers::NONE, Key::Y);
        let mut stepped = false;
        for (back, name, is_asked) in
            [(true, "Undo", commanded(ui, Modifiers::NONE, Key::Z)), (false, "Redo", forward)]
        {
            if ui.add_enabled(self.undo.can_step(back), Button::new(name)).clicked() || is_asked {
                self.undo.step(back, map);
                stepped = true;
            }
        }
        stepped
    }
}

fn progress(ui: &mut Ui, map: &Map) {
    if !map.is_fetching() {
        return;
    }
    ui.add(egui::ProgressBar::new(map.progress()).desired_width(80.0).desired_height(6.0));
    if let Some(source) = map.sources.iter().find(|source| source.is_opening()) {
        if let Some(files) = source.files()
            && ui.button("Stop").on_hover_text("Keep what has been read").clicked()
        {
            files.cancel();
        }
        ui.spinner();
        ui.label(format!("Opening {}", source.name.title()));
    } else {
        ui.label(format!("{} to load", mapsieve_core::text::counted(map.tile_progress().0 as u64, "tile")));
    }
}
