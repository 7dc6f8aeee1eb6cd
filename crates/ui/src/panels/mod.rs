//! The window's layout: a toolbar, the map, the panels round it and a dialog over it.

mod run;

use std::path::Path;

use egui::{Event, Key, Margin, Panel, Rect, Response, Ui};
use glam::{DVec2, UVec2};
use mapsieve_core::{Shared, Task};
use mapsieve_document::{CameraSetting, Edit, Outline, SourceId};
use mapsieve_engine::places::Gazetteer;
use mapsieve_engine::{Engine, Notice, Viewer};
use mapsieve_export::project::Session;
use mapsieve_geo::{Bounds, LonLat, View};
use mapsieve_io::SourceName;
use mapsieve_style::Theme;

use super::commands::{Command, pressed};
use super::dialogs::{Dialog, Snapshot};
use super::edits::{Edits, StepAction};
use super::files::Files;
use super::history::History;
use super::layers::Layers;
use super::map_area::{MapArea, frame_feature, show_picture};
use super::navigation::pixels;
use super::presenter::Presenter;
use super::profiler::Profiler;
use super::saving::Saving;
use super::screen::Screen;
use super::start::Start;
use super::table::{Action, Table};
use super::timeline::Player;
use super::toolbar::Toolbar;
use super::{charts, compass, legend, overlays, status, theme};

const TABLE_HEIGHT: f32 = 210.0;

/// In a window narrower than this, the Layers panel starts closed, and hides the one on the right while it is open.
const CRAMPED: f32 = 960.0;

/// The result of one pass over the panels.
pub struct Shown {
    /// Where the map lies, in points.
    pub map_area: Rect,
    pub edits: Edits,
}

/// What the panel on the right holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Nothing,
    Charts,
    Profiler,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Closing {
    #[default]
    No,
    /// It closes once the project has been saved.
    Asked,
    Now,
}

#[derive(Default)]
pub struct Panels {
    pub history: History,
    /// Why the last frame could not be drawn.
    pub failure: Option<Notice>,
    pub files: Files,
    pub(crate) layers: Layers,
    toolbar: Toolbar,
    map: MapArea,
    profiler: Profiler,
    player: Player,
    /// Present while it is shown.
    table: Option<Table>,
    start: Option<Start>,
    dialog: Option<Dialog>,
    presenter: Option<Presenter>,
    saving: Saving,
    snapshot: Snapshot,
    gazetteer: Task<(), Gazetteer>,
    /// These two are absent until the user has chosen.
    shows_layers: Option<bool>,
    side: Option<Side>,
    /// What those two were in the last pass.
    last_layout: Option<(bool, Side)>,
    closing: Closing,
    /// The sources whose import settings have opened by themselves.
    asked_about: Vec<SourceId>,
    /// Whether a field had the focus when the last pass ended.
    was_typing: bool,
    /// The size of the map's area, in physical pixels.
    size: UVec2,
    /// The theme that egui has been given.
    theme: Option<Theme>,
}

impl Panels {
    /// Remembers recent projects and unsaved work in a folder, and offers back what an earlier window left there.
    pub fn remember_in(&mut self, folder: &Path) {
        self.saving.session = Session::start(folder).ok();
        self.dialog = self.saving.session.as_ref().and_then(Session::lost_work).map(Dialog::Recovery);
    }

    /// Shows the start page.
    pub fn greet(&mut self, viewer: &Viewer) {
        self.start = Some(Start::new(
            self.saving.session.as_ref().map(Session::recent).unwrap_or_default(),
            &viewer.gpu,
        ));
    }

    /// The user wants to close the window. [`Self::is_closed`] tells when it may go.
    pub fn ask_to_close(&mut self, viewer: &Viewer) {
        // Such a map cannot be saved, and its selection goes to the parent process.
        let is_piped = viewer
            .document()
            .sources
            .iter()
            .any(|source| matches!(source.name, mapsieve_io::SourceName::Piped { .. }));
        if viewer.editor().has_unsaved_changes() && !self.is_presenting() && !is_piped {
            (self.dialog, self.closing) = (Some(Dialog::Closing), Closing::Asked);
        } else if self.is_presenting() {
            // The tour has changed the layers, and they get their settings back first.
            self.closing = Closing::Asked;
        } else {
            self.close();
        }
    }

    fn close(&mut self) {
        self.saving.end();
        self.closing = Closing::Now;
    }

    pub fn is_closed(&self) -> bool {
        self.closing == Closing::Now
    }

    /// Runs one pass over the panels. `picture` is the map as last drawn.
    pub fn show(&mut self, ui: &mut Ui, viewer: &Viewer, picture: Option<egui::TextureId>) -> Shown {
        let mut edits = Edits::new(viewer);
        let last_theme = self.theme.replace(edits.appearance.theme);
        if last_theme != self.theme {
            theme::apply(ui, edits.appearance.theme);
            ui.request_discard("the theme has changed");
        }
        if last_theme.is_none() {
            mapsieve_core::wording::address_window();
            theme::load_fonts(ui);
            ui.request_repaint();
            return Shown { map_area: Rect::NOTHING, edits };
        }
        let map_area = self
            .present(ui, viewer, &mut edits, picture)
            .unwrap_or_else(|| self.lay_out(ui, viewer, &mut edits, picture));
        Shown { map_area, edits }
    }

    /// Shows the map with the panels round it, and returns the map's area.
    fn lay_out(
        &mut self,
        ui: &mut Ui,
        viewer: &Viewer,
        edits: &mut Edits,
        picture: Option<egui::TextureId>,
    ) -> Rect {
        let (engine, view) = (&viewer.engine, self.view(ui, edits));
        self.take_input(ui, viewer, edits);
        self.follow_sources(viewer, edits);
        let bar = |ui: &Ui, margin: Margin| egui::Frame::side_top_panel(ui.style()).inner_margin(margin);
        let mut toolbar = std::mem::take(&mut self.toolbar);
        Panel::top("toolbar").exact_size(38.0).frame(bar(ui, Margin::symmetric(8, 4))).show(ui, |ui| {
            let width = ui.content_rect().width();
            ui.horizontal_centered(|ui| {
                toolbar.show(ui, viewer, &|command| self.state_of(command, viewer, width), edits);
            });
        });
        self.toolbar = toolbar;
        Panel::bottom("status").exact_size(24.0).frame(bar(ui, Margin::symmetric(8, 1))).show(ui, |ui| {
            status::show(ui, engine, &self.history, self.map.pointer, edits);
        });
        let shows_layers = self.shows_layers(ui.content_rect().width());
        if shows_layers {
            Panel::left("layers")
                .default_size(310.0)
                .size_range(290.0..=460.0)
                .show(ui, |ui| self.layers.show(ui, viewer, &self.history, edits));
        }
        let has_room = !shows_layers || ui.content_rect().width() >= CRAMPED;
        let side = if has_room { self.side(engine) } else { Side::Nothing };
        // Data that was fitted stays whole as panels come and go.
        if self.last_layout.replace((shows_layers, side)).is_some_and(|last| last != (shows_layers, side))
            && let CameraSetting::Fit { framing, .. } = viewer.document().camera
            && !edits.is_fitting()
        {
            edits.push(Edit::Fit(framing));
        }
        if side != Side::Nothing {
            Panel::right("side")
                .exact_size(if side == Side::Charts { 270.0 } else { 310.0 })
                .resizable(false)
                .show(ui, |ui| match side {
                    Side::Charts => charts::show(ui, self.layers.chosen(engine), &self.history, edits),
                    _ => self.profiler.show(ui, &self.history, viewer, edits, view),
                });
        }
        self.profiler.advance(ui, engine, view);
        let panel = Panel::bottom("tiles").resizable(true).default_size(190.0).min_size(90.0);
        self.profiler.overlays.table.take_if(|table| !panel.show(ui, |ui| table.show(ui, engine)).inner);
        let clicked_row = self.lower_panels(ui, engine, edits);
        let map_area = self.measure(ui);
        edits.extend(clicked_row.map(|bounds| Edit::Fit(frame_feature(bounds, edits.camera(), map_area))));
        egui::CentralPanel::no_frame().show(ui, |ui| {
            let response = show_picture(ui, map_area, picture);
            self.over_map(ui, &response, shows_layers, engine, edits);
        });
        self.start.take_if(|start| !start.show(ui, map_area, &mut self.files, edits));
        self.show_dialog(ui, viewer, map_area, edits);
        self.run_requests(ui, viewer, edits);
        self.map.found = edits.found.or(self.map.found);
        self.end_step(ui, edits);
        if !edits.debug.verifies {
            (self.history.checks, self.history.failed_check) = (0, None);
        }
        self.saving.follow(viewer).into_iter().for_each(|delay| ui.request_repaint_after(delay));
        self.was_typing = ui.text_edit_focused();
        map_area
    }

    fn shows_layers(&self, window_width: f32) -> bool {
        self.shows_layers.unwrap_or(window_width >= CRAMPED && self.start.is_none())
    }

    /// The panel on the right. By default a layer's charts are shown if it has any, and tiles and scenes are timed.
    fn side(&self, engine: &Engine) -> Side {
        let has_charts =
            self.layers.chosen(engine).is_some_and(|chosen| !chosen.layer.settings.query.charts.is_empty());
        let is_analysis = engine.data().any(|source| {
            source.files().is_some()
                || source.failure().is_some()
                || source.is_opening() && source.layers.is_empty()
        }) || engine.data_layers().any(|layer| layer.pipeline.has_query());
        let has_data = engine.data().any(|source| source.entry.name != SourceName::World);
        self.side.unwrap_or(match (has_charts, has_data && !is_analysis) {
            (true, _) => Side::Charts,
            (false, true) => Side::Profiler,
            (false, false) => Side::Nothing,
        })
    }

    /// Opens what has arrived, and asks about a file that cannot be placed.
    fn follow_sources(&mut self, viewer: &Viewer, edits: &mut Edits) {
        self.files.place_arrivals(&viewer.engine, edits);
        if self.files.open_arrivals(viewer.document(), edits) {
            (self.start, self.map.features) = (None, None);
            self.table = self.table.take().map(|_| Table::default());
            self.layers.forget_choice();
            edits.step.get_or_insert(StepAction::End);
        }
        let is_new = |source: &&mapsieve_engine::Source| {
            source.needs_options() && !self.asked_about.contains(&source.entry.id)
        };
        if let Some(source) = viewer.engine.sources.iter().find(is_new).filter(|_| self.dialog.is_none()) {
            self.asked_about.push(source.entry.id);
            self.layers.importing = Some(source.entry.id);
        }
    }

    /// The room that is left for the map. It lies on whole pixels, so that the picture is not resampled.
    fn measure(&mut self, ui: &Ui) -> Rect {
        let area =
            egui::emath::GuiRounding::round_to_pixels(ui.available_rect_before_wrap(), ui.pixels_per_point());
        self.toolbar.tour.map_size = area.size();
        self.size = (pixels(area.size()) * f64::from(ui.pixels_per_point())).round().as_uvec2();
        area
    }

    /// The map's view, with the camera as far as this pass has moved it.
    fn view(&self, ui: &Ui, edits: &Edits) -> View {
        View::new(edits.camera(), self.size.max(UVec2::ONE), ui.pixels_per_point().into())
    }

    /// Drops what belonged to a lost device and its egui context, and tells the user.
    pub fn forget_device(&mut self) {
        self.profiler.forget_device();
        (self.history, self.failure, self.theme) = Default::default();
        self.files.outcome = Some(Ok("The GPU failed, and was started again.".into()));
    }

    pub fn start_presenting(&mut self) {
        self.toolbar.tour.presents = true;
    }

    pub fn is_presenting(&self) -> bool {
        self.presenter.is_some()
    }

    /// Shows the map alone, with no notice of any kind, and returns its area. `None` outside a presentation.
    fn present(
        &mut self,
        ui: &mut Ui,
        viewer: &Viewer,
        edits: &mut Edits,
        picture: Option<egui::TextureId>,
    ) -> Option<Rect> {
        // A tour that is being opened comes first.
        let starts = self.files.arriving.is_empty() && std::mem::take(&mut self.toolbar.tour.presents);
        // A presentation leaves nothing to undo, and neither does its end.
        edits.step = (starts || self.is_presenting()).then_some(StepAction::Forget);
        if starts {
            self.presenter =
                Some(Presenter::new(viewer.document().stops.clone(), ui.input(|input| input.time)));
        } else if let Some(ended) =
            self.presenter.take_if(|_| pressed(ui, Key::Escape) || self.closing == Closing::Asked)
        {
            ended.end(edits);
            ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, Key::Escape));
            ui.request_repaint();
            return Some(self.measure(ui));
        }
        self.map.navigation.ignores_keys =
            self.presenter.as_ref().is_some_and(Presenter::has_tour) || self.dialog.is_some();
        self.presenter.as_ref()?;
        let (map_area, options, view) = (self.measure(ui), self.toolbar.tour.options, self.view(ui, edits));
        let presenter = self.presenter.as_mut()?;
        presenter.advance(ui, &viewer.engine, edits, view, &mut self.toolbar.tour.options);
        egui::CentralPanel::no_frame().show(ui, |ui| {
            let response = show_picture(ui, map_area, picture);
            self.map.navigation.steer(ui, &response, edits, true);
            presenter.paint(ui, map_area, viewer, &self.history, options);
        });
        if options != self.toolbar.tour.options {
            ui.request_repaint();
        }
        Some(map_area)
    }

    /// Saves or copies the picture that was asked for. Returns whether there was one.
    pub fn take_snapshot(&mut self, viewer: &mut Viewer, context: &egui::Context) -> bool {
        let scale = f64::from(context.pixels_per_point());
        let view = viewer.engine.view((self.toolbar.tour.framed_size() * scale).round().as_uvec2(), scale);
        self.snapshot.take(viewer, view, context).map(|outcome| self.files.outcome = Some(outcome)).is_some()
    }

    /// Any key or click clears the last outcome. Escape closes the topmost of tool, list, selection and start page.
    fn take_input(&mut self, ui: &Ui, viewer: &Viewer, edits: &mut Edits) {
        let is_press = |event: &Event| {
            matches!(
                event,
                Event::Key { pressed: true, .. }
                    | Event::PointerButton { pressed: true, .. }
                    | Event::AccessKitActionRequest(_)
            )
        };
        if ui.input(|input| input.events.iter().any(is_press)) {
            self.files.outcome = None;
        }
        // The window notices the loss, and makes a new device.
        if cfg!(debug_assertions)
            && ui.input_mut(|input| {
                input.consume_key(egui::Modifiers::COMMAND | egui::Modifiers::SHIFT, Key::G)
            })
        {
            viewer.gpu.device().destroy();
        }
        while self.dialog.is_none()
            && let Some(command) = Command::take_pressed(ui, self.was_typing)
        {
            self.run(command, ui, viewer, edits);
        }
        if self.was_typing
            || self.dialog.is_some()
            || !pressed(ui, Key::Escape)
            || egui::Popup::is_any_open(ui)
        {
            return;
        }
        if self.map.has_tool() {
            self.map.put_tool_down();
        } else if self.map.features.take().is_none() && self.start.take().is_none() {
            self.run(Command::ClearSelection, ui, viewer, edits);
        }
    }

    /// Ends the step of undo, except within a drag, a run of typing or playback of the timeline.
    fn end_step(&mut self, ui: &Ui, edits: &mut Edits) {
        if matches!(edits.step, Some(StepAction::Undo | StepAction::Redo)) {
            // Playing on would begin a new step at once, so no earlier one could be reached.
            self.player.stop();
        }
        let is_under_way =
            ui.input(|input| input.pointer.any_down()) || ui.text_edit_focused() || self.player.is_playing();
        if !is_under_way || self.toolbar.tour.presents {
            edits.step.get_or_insert(StepAction::End);
        }
    }

    /// Shows the table and the timeline. Returns the bounds of a row that was clicked.
    fn lower_panels(&mut self, ui: &mut Ui, engine: &Engine, edits: &mut Edits) -> Option<Bounds> {
        let (chosen, mut action) = (self.layers.chosen(engine)?, None);
        if let Some(table) = &mut self.table {
            edits.inspected.push(chosen.layer.id);
            let panel = Panel::bottom("table")
                .resizable(true)
                .default_size(TABLE_HEIGHT)
                .size_range(90.0..=(ui.available_height() - 220.0).max(90.0));
            action = panel
                .show(ui, |ui| table.show(ui, chosen, &mut edits.layer(chosen.layer).query, engine.waker()))
                .inner;
        }
        let query = &mut edits.layer(chosen.layer).query;
        if query.time.is_some() {
            Panel::bottom("timeline")
                .exact_size(96.0)
                .show(ui, |ui| self.player.show(ui, &chosen.layer.pipeline, query));
        } else {
            self.player.stop();
        }
        match action? {
            Action::Close => self.table = None,
            Action::Export => edits.commands.push(Command::Export),
            Action::Show(bounds) => return Some(bounds),
        }
        None
    }

    /// Takes the input on the map, and paints what lies over it.
    fn over_map(
        &mut self,
        ui: &mut Ui,
        area: &Response,
        shows_layers: bool,
        engine: &Engine,
        edits: &mut Edits,
    ) {
        let is_still = !self.map.steer(ui, area, edits) && !self.player.is_playing() && self.start.is_none();
        let screen = Screen::new(ui, area.rect, self.view(ui, edits));
        self.profiler.overlays.paint(ui, &screen, engine);
        self.table.iter().for_each(|table| table.highlight(&screen));
        let input = self.map.follow(ui, (area, &screen), is_still, engine, edits);
        if let Some(outline) = input.selection {
            self.select(outline, Some(&screen), engine, edits);
        }
        if let Some(text) = input.copied {
            self.files.outcome = Some(Ok(format!("Copied {text} (longitude, latitude)")));
        }
        self.toolbar.tour.paint_guide(ui, area.rect);
        if let Some(degrees) = compass::show(ui, area.rect, edits.camera()) {
            self.map.navigation.turn(degrees);
            ui.request_repaint();
        }
        legend::over_map(ui, area.rect, engine, self.history.frames.back(), edits);

        let thinned = self.history.frames.back().into_iter().flat_map(|stats| engine.thinning_notices(stats));
        let mut notices: Vec<_> = self.failure.clone().into_iter().chain(thinned).collect();
        notices.extend(self.history.failed_check.iter().map(|error| Notice::incomplete(error.to_string())));
        notices.extend(input.hint.map(Notice::note));
        let outcome = self.files.outcome.clone();
        notices.extend(
            outcome.map(|outcome| {
                outcome.map_or_else(|error| Notice::incomplete(error.to_string()), Notice::note)
            }),
        );
        notices
            .extend(overlays::notices_of(engine, shows_layers).into_iter().filter(|_| self.dialog.is_none()));
        overlays::show(ui, area.rect, engine, edits.camera(), &notices);
    }

    /// Selects what an outline holds of the chosen layer, and opens the table.
    fn select(
        &mut self,
        outline: Shared<Outline>,
        screen: Option<&Screen>,
        engine: &Engine,
        edits: &mut Edits,
    ) {
        let Some(chosen) = self.layers.chosen(engine) else { return };
        if let Some(screen) = screen.filter(|_| self.table.is_none()) {
            // The map moves up, so that the table does not hide what has just been selected.
            let corners =
                outline.0.iter().flatten().flatten().map(|&[lon, lat]| LonLat { lon, lat }.to_world());
            let lowest = corners.map(|at| screen.nearest_place_of(at).y).fold(0.0, f32::max);
            let hidden = lowest + 30.0 - (screen.area().bottom() - TABLE_HEIGHT / 2.0);
            let shift = DVec2::NEG_Y * f64::from(hidden.clamp(0.0, TABLE_HEIGHT / 2.0));
            edits.push(Edit::SetCamera(edits.camera().panned(shift)));
        }
        self.table.get_or_insert_default();
        edits.layer(chosen.layer).query.selection = Some(outline);
    }

    /// Whether a task that the panels started is running.
    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.dialog.as_ref().is_some_and(Dialog::is_busy)
            || self.table.as_ref().is_some_and(Table::is_busy)
            || self.map.is_busy()
            || self.profiler.is_busy()
            || self.gazetteer.is_busy() && self.dialog.is_some()
    }
}
