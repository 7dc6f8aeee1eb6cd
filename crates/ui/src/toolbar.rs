//! The row of menus and switches above the map.

use egui::{Button, Key, Modifiers, Ui};
use mapsieve_core::text::{counted, duration};
use mapsieve_document::{Edit, Editor, Framing};
use mapsieve_engine::{Engine, FileSet, Viewer};
use mapsieve_style::Theme;

use super::edits::{Edits, StepAction};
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

    pub shows_table: bool,
    /// Absent until the user has chosen.
    shows_layers: Option<bool>,
    /// Absent until the user has chosen.
    side: Option<Side>,
}

impl Toolbar {
    pub fn is_cramped(ui: &Ui) -> bool {
        ui.content_rect().width() < 960.0
    }

    pub fn shows_layers(&self, ui: &Ui) -> bool {
        self.shows_layers.unwrap_or(!Self::is_cramped(ui))
    }

    /// The panel on the right. By default, files are opened to be explored, and tiles and scenes to be timed.
    pub fn side(&self, engine: &Engine) -> Side {
        let is_analysis = engine.data().any(|source| source.files().is_some())
            || engine.data_layers().any(|layer| layer.pipeline.has_query());
        self.side.unwrap_or(if is_analysis { Side::Explore } else { Side::Profiler })
    }

    pub fn show(&mut self, ui: &mut Ui, viewer: &Viewer, edits: &mut Edits) {
        let engine = &viewer.engine;
        self.files.menu(ui, viewer, edits);
        self.files
            .arriving
            .extend(modes::demo_menu(ui, &viewer.gpu).map(|demo| demo.to_string().as_str().into()));
        undo_buttons(ui, viewer.editor(), edits);
        ui.separator();
        if ui.button("Fit").on_hover_text("Show all the data (F)").clicked() || pressed(ui, Key::F) {
            edits.push(Edit::Fit(Framing::default()));
        }
        self.go_to.show(ui, engine.waker(), edits);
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
            let is_on = self.side(engine) == side;
            if switch(ui, is_on, name, key) {
                self.side = Some(if is_on { Side::Nothing } else { side });
            }
        }
        ui.separator();
        self.tour.show(ui, viewer, edits);
        if std::mem::take(&mut self.tour.opens_built_in) {
            self.files.arriving.push(mapsieve_export::project::BUILT_IN_TOUR.into());
            self.tour.presents = true;
        }
        edits.appearance.is_plain ^= pressed(ui, Key::Y);
        let (other, name) = if edits.appearance.theme == Theme::Dark {
            (Theme::Light, "Light")
        } else {
            (Theme::Dark, "Dark")
        };
        if ui.button(name).on_hover_text("Change the theme (D)").clicked() || pressed(ui, Key::D) {
            edits.appearance.theme = other;
        }
        popup(ui, "Keys", pressed(ui, Key::Questionmark), shortcuts::sheet);
        progress(ui, engine, edits);
    }
}

fn undo_buttons(ui: &mut Ui, editor: &Editor, edits: &mut Edits) {
    let redoes = commanded(ui, Modifiers::SHIFT, Key::Z) || commanded(ui, Modifiers::NONE, Key::Y);
    let undoes = commanded(ui, Modifiers::NONE, Key::Z);
    if ui.add_enabled(editor.can_undo(), Button::new("Undo")).clicked() || undoes {
        edits.step = Some(StepAction::Undo);
    }
    if ui.add_enabled(editor.can_redo(), Button::new("Redo")).clicked() || redoes {
        edits.step = Some(StepAction::Redo);
    }
}

fn progress(ui: &mut Ui, engine: &Engine, edits: &mut Edits) {
    if !engine.is_fetching() {
        return;
    }
    ui.add(egui::ProgressBar::new(engine.progress()).desired_width(80.0).desired_height(6.0));
    if let Some(source) = engine.sources.iter().find(|source| source.is_opening()) {
        if source.files().is_some() && ui.button("Stop").on_hover_text("Keep what is shown").clicked() {
            edits.stopped = Some(source.entry.id);
        }
        ui.spinner();
        let left =
            source.files().and_then(FileSet::time_left).map(|left| format!(", {} left", duration(left)));
        ui.label(format!("Opening {}{}", source.entry.name.title(), left.unwrap_or_default()));
    } else {
        ui.label(format!("{} to load", counted(engine.pending_tiles() as u64, "tile")));
    }
}
