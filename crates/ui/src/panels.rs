//! The window's layout: a toolbar, the map, and the panels round it.

use egui::{Color32, Event, Key, Panel, Rect, Response, Sense, Ui};
use glam::{DVec2, UVec2};
use mapsieve_core::Shared;
use mapsieve_document::{Edit, Framing, Outline};
use mapsieve_engine::{Engine, Notice, Viewer};
use mapsieve_geo::{Bounds, Camera, LonLat, View};
use mapsieve_style::Theme;

use super::card::Card;
use super::edits::{Edits, StepAction};
use super::explore::Explore;
use super::files::{Files, Output};
use super::history::History;
use super::hover::Hover;
use super::navigation::{Navigation, pixels};
use super::presenter::Presenter;
use super::profiler::Profiler;
use super::screen::Screen;
use super::select::Selector;
use super::shortcuts::{commanded, pressed};
use super::table::{Action, Table};
use super::timeline::Player;
use super::toolbar::{Side, Toolbar};
use super::{layers, legend, overlays, style_menu, theme};

const TABLE_HEIGHT: f32 = 210.0;

/// The result of one pass over the panels.
pub struct Shown {
    /// Where the map lies, in points.
    pub map_area: Rect,
    pub edits: Edits,
}

#[derive(Default)]
pub struct Panels {
    pub history: History,
    /// Why the last frame could not be drawn.
    pub failure: Option<Notice>,
    toolbar: Toolbar,
    navigation: Navigation,
    explore: Explore,
    profiler: Profiler,
    /// The size of the map's area, in physical pixels.
    size: UVec2,
    player: Player,
    table: Table,
    hover: Hover,
    card: Option<Card>,
    presenter: Option<Presenter>,
    /// The theme that egui has been given.
    theme: Option<Theme>,
}

impl Panels {
    pub fn files(&mut self) -> &mut Files {
        &mut self.toolbar.files
    }

    /// Runs one pass over the panels. `picture` is the map as last drawn.
    pub fn show(&mut self, ui: &mut Ui, viewer: &Viewer, picture: Option<egui::TextureId>) -> Shown {
        let mut edits = Edits::new(viewer);
        if self.theme.replace(edits.appearance.theme) != Some(edits.appearance.theme) {
            theme::apply(ui, edits.appearance.theme);
            ui.request_discard("the theme has changed");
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
        self.take_input(ui, engine, edits);
        if cfg!(debug_assertions) && commanded(ui, egui::Modifiers::SHIFT, Key::G) {
            // The window notices the loss, and makes a new device.
            viewer.gpu.device().destroy();
        }
        if pressed(ui, Key::C) {
            edits.debug.frozen = edits.debug.frozen.xor(Some(view));
        }
        Panel::top("toolbar").show(ui, |ui| {
            let (is_cramped, row) =
                (Toolbar::is_cramped(ui), |ui: &mut Ui| self.toolbar.show(ui, viewer, edits));
            // Otherwise it keeps to one row, or the map would shift whenever something loads.
            if is_cramped { ui.horizontal_wrapped(row) } else { ui.horizontal(row) }
        });
        if self.files().open_arrivals(viewer.document(), edits) {
            (self.explore, self.table, self.card) = Default::default();
        }
        if self.toolbar.shows_layers(ui) {
            Panel::left("layers").default_size(230.0).show(ui, |ui| {
                style_menu::show(ui, &mut edits.appearance, &mut self.toolbar.files);
                layers::show(ui, engine, edits);
            });
        }
        let side = self.toolbar.side(engine);
        if side != Side::Nothing {
            Panel::right("side").exact_size(310.0).resizable(false).show(ui, |ui| match side {
                Side::Explore => self.explore.show(ui, engine, edits, &self.history),
                _ => self.profiler.show(ui, &self.history, viewer, edits, view, &mut self.toolbar.files),
            });
        }
        self.profiler.advance(ui, engine, view);
        let panel = Panel::bottom("tiles").resizable(true).default_size(190.0).min_size(90.0);
        self.profiler.overlays.table.take_if(|table| !panel.show(ui, |ui| table.show(ui, engine)).inner);
        let clicked_row = self.lower_panels(ui, engine, edits);
        let map_area = self.measure(ui);
        if let Some(bounds) = clicked_row {
            edits.push(Edit::Fit(frame_feature(bounds, edits.camera(), map_area)));
        }
        egui::CentralPanel::no_frame().show(ui, |ui| {
            let response = show_picture(ui, map_area, picture);
            self.over_map(ui, &response, engine, edits);
        });
        self.files().show_prompt(ui, viewer, edits);
        if side == Side::Explore || self.toolbar.shows_table {
            edits.inspected.extend(self.explore.layer(engine).map(|explored| explored.layer.id));
        }
        self.end_step(ui, edits);
        if !edits.debug.verifies {
            (self.history.checks, self.history.failed_check) = (0, None);
        }
        if self.toolbar.tour.presents {
            ui.request_repaint();
        }
        map_area
    }

    /// The room that is left for the map. It lies on whole pixels, so that the picture is not resampled.
    fn measure(&mut self, ui: &Ui) -> Rect {
        let area =
            egui::emath::GuiRounding::round_to_pixels(ui.available_rect_before_wrap(), ui.pixels_per_point());
        self.size = (pixels(area.size()) * f64::from(ui.pixels_per_point())).round().as_uvec2();
        area
    }

    /// The map's view, with the camera as far as this pass has moved it.
    fn view(&self, ui: &Ui, edits: &Edits) -> View {
        View { camera: edits.camera(), size: self.size.max(UVec2::ONE), scale: ui.pixels_per_point().into() }
    }

    /// Drops what belonged to a lost device and its egui context, and tells the user.
    pub fn forget_device(&mut self) {
        self.profiler.forget_device();
        (self.history, self.failure, self.theme) = Default::default();
        self.files().outcome = Some(Ok("The GPU failed, and was started again.".into()));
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
        let starts = std::mem::take(&mut self.toolbar.tour.presents);
        // A presentation leaves nothing to undo, and neither does its end.
        edits.step = (starts || self.is_presenting()).then_some(StepAction::Forget);
        if starts {
            self.presenter = Some(Presenter::new(viewer.document().stops.clone()));
        } else if let Some(ended) = self.presenter.take_if(|_| pressed(ui, Key::Escape)) {
            ended.end(edits);
            ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, Key::Escape));
        }
        self.navigation.ignores_keys = self.presenter.as_ref().is_some_and(Presenter::has_tour);
        self.presenter.as_ref()?;
        let (map_area, options, view) = (self.measure(ui), self.toolbar.tour.options, self.view(ui, edits));
        let presenter = self.presenter.as_mut()?;
        presenter.advance(ui, &viewer.engine, edits, view, &mut self.toolbar.tour.options);
        egui::CentralPanel::no_frame().show(ui, |ui| {
            let response = show_picture(ui, map_area, picture);
            self.navigation.steer(ui, &response, edits, true);
            presenter.paint(ui, map_area, viewer, &self.history, options);
        });
        if options != self.toolbar.tour.options {
            ui.request_repaint();
        }
        Some(map_area)
    }

    /// Saves or copies the picture that was asked for. Returns whether there was one.
    pub fn take_snapshot(&mut self, viewer: &mut Viewer, context: &egui::Context) -> bool {
        let (view, files) =
            (viewer.engine.view(self.size, context.pixels_per_point().into()), &mut self.toolbar.files);
        files.snapshot.take(viewer, view, context).map(|outcome| files.outcome = Some(outcome)).is_some()
    }

    /// Any key or click clears the last outcome. Escape closes the topmost of tool, card and selection.
    fn take_input(&mut self, ui: &Ui, engine: &Engine, edits: &mut Edits) {
        let is_press = |event: &Event| {
            matches!(
                event,
                Event::Key { pressed: true, .. }
                    | Event::PointerButton { pressed: true, .. }
                    | Event::AccessKitActionRequest(_)
            )
        };
        if ui.input(|input| input.events.iter().any(is_press)) {
            self.files().outcome = None;
        }
        if !pressed(ui, Key::Escape) || egui::Popup::is_any_open(ui) || self.files().is_asking() {
            return;
        }
        if self.toolbar.selector.is_active() {
            self.toolbar.selector = Selector::default();
        } else if self.card.take().is_none()
            && let Some(explored) = self.explore.layer(engine)
            && edits.layer(explored.layer).query.selection.take().is_some()
        {
            self.toolbar.shows_table = false;
        }
    }

    /// Ends the step of undo, except within a drag, a run of typing or playback of the timeline.
    fn end_step(&mut self, ui: &Ui, edits: &mut Edits) {
        if matches!(edits.step, Some(StepAction::Undo | StepAction::Redo)) {
            // Playing on would begin a new step at once, so no earlier one could be reached.
            self.player.stop();
        }
        let is_under_way = ui.input(|input| input.pointer.any_down())
            || ui.egui_wants_keyboard_input()
            || self.player.is_playing();
        if !is_under_way || self.toolbar.tour.presents {
            edits.step.get_or_insert(StepAction::End);
        }
    }

    /// Shows the table and the timeline. Returns the bounds of a row that was clicked.
    fn lower_panels(&mut self, ui: &mut Ui, engine: &Engine, edits: &mut Edits) -> Option<Bounds> {
        let explored = self.explore.layer(engine)?;
        let (query, mut clicked_row) = (&mut edits.layer(explored.layer).query, None);
        if self.toolbar.shows_table {
            let panel = Panel::bottom("table")
                .resizable(true)
                .default_size(TABLE_HEIGHT)
                .size_range(90.0..=(ui.available_height() - 220.0).max(90.0));
            match panel.show(ui, |ui| self.table.show(ui, explored, query, engine.waker())).inner {
                Some(Action::Close) => self.toolbar.shows_table = false,
                Some(Action::Export(rows)) => self.files().ask("selection.csv".as_ref(), Output::Rows(rows)),
                Some(Action::Show(bounds)) => clicked_row = Some(bounds),
                None => {}
            }
        } else {
            self.table = Table::default();
        }
        if query.time.is_some() {
            Panel::bottom("timeline")
                .exact_size(90.0)
                .show(ui, |ui| self.player.show(ui, &explored.layer.pipeline, query));
        } else {
            self.player.stop();
        }
        clicked_row
    }

    /// Takes the input on the map, and paints what lies over it.
    fn over_map(&mut self, ui: &mut Ui, area: &Response, engine: &Engine, edits: &mut Edits) {
        let is_moving = self.navigation.steer(ui, area, edits, !self.toolbar.selector.takes_drags());
        let screen = Screen::new(ui, area.rect, self.view(ui, edits));
        let selector = &mut self.toolbar.selector;
        if area.double_clicked() {
            self.card = None;
        } else if area.clicked() && !selector.is_active() {
            self.card = area.interact_pointer_pos().map(|at| Card::new(engine, screen.world_at(at)));
        }
        let (outline, hint) = (selector.follow(ui, area, &screen, engine), selector.hint());
        let pointer =
            area.hover_pos().filter(|_| !is_moving && !selector.takes_drags() && !self.player.is_playing());
        if let Some(outline) = outline {
            self.select(outline, &screen, engine, edits);
        }
        for layer in engine.data_layers().filter(|layer| layer.style.visible) {
            edits.layer(layer).query.selection.iter().for_each(|outline| screen.outline(outline));
            edits.inspected.extend(pointer.map(|_| layer.id));
        }
        self.profiler.overlays.paint(ui, &screen, engine);
        self.table.highlight(&screen);
        self.hover.show(ui, area, &screen, pointer, engine);
        self.card.take_if(|card| !card.show(ui, &screen, engine.waker()));
        legend::show(ui, area.rect, engine, edits);

        let thinned = self.history.frames.back().into_iter().flat_map(|stats| engine.thinning_notices(stats));
        let mut notices: Vec<_> = self.failure.clone().into_iter().chain(thinned).collect();
        notices.extend(self.history.failed_check.iter().map(|error| Notice::incomplete(error.to_string())));
        notices.extend(hint.map(|hint| Notice::note(hint.into())));
        let outcome = self.toolbar.files.outcome.clone();
        notices.extend(
            outcome.map(|outcome| {
                outcome.map_or_else(|error| Notice::incomplete(error.to_string()), Notice::note)
            }),
        );
        overlays::show(ui, area, engine, edits.camera(), &notices);
    }

    /// Selects what an outline holds of the explored layer, and opens the table.
    fn select(&mut self, outline: Shared<Outline>, screen: &Screen, engine: &Engine, edits: &mut Edits) {
        let Some(explored) = self.explore.layer(engine) else { return };
        if !std::mem::replace(&mut self.toolbar.shows_table, true) {
            // The map moves up, so that the table does not hide what has just been selected.
            let south = outline.0.iter().flatten().flatten().map(|&[_, lat]| lat).fold(90.0, f64::min);
            let lowest = screen.place_of(LonLat { lon: 0.0, lat: south }.to_world()).y;
            let hidden = lowest + 30.0 - (screen.area().bottom() - TABLE_HEIGHT / 2.0);
            let shift = DVec2::NEG_Y * f64::from(hidden.clamp(0.0, TABLE_HEIGHT / 2.0));
            edits.push(Edit::SetCamera(edits.camera().panned(shift)));
        }
        edits.layer(explored.layer).query.selection = Some(outline);
    }

    /// Whether a task that the panels started is running.
    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        let Toolbar { files, selector, go_to, .. } = &self.toolbar;
        [
            files.is_busy(),
            selector.is_busy(),
            go_to.is_busy(),
            self.table.is_busy(),
            self.profiler.is_busy(),
            self.hover.is_busy(),
            self.card.as_ref().is_some_and(Card::is_busy),
        ]
        .contains(&true)
    }
}

fn show_picture(ui: &mut Ui, area: Rect, picture: Option<egui::TextureId>) -> Response {
    ui.painter().rect_filled(area, 0.0, Color32::BLACK);
    if let Some(picture) = picture {
        ui.painter().image(
            picture,
            area,
            Rect::from_min_max(egui::Pos2::ZERO, egui::pos2(1.0, 1.0)),
            Color32::WHITE,
        );
    }
    ui.allocate_rect(area, Sense::click_and_drag())
}

/// Centres a feature. The zoom stays for a point, and for a shape that has a fair size at it.
fn frame_feature(bounds: Bounds, camera: Camera, area: Rect) -> Framing {
    let fitted = Camera::fitting(bounds, pixels(area.size()) * 0.8);
    let is_point = (bounds.west, bounds.south) == (bounds.east, bounds.north);
    let zoom = if is_point { camera.zoom } else { camera.zoom.clamp(fitted.zoom - 4.0, fitted.zoom) };
    Framing::at(LonLat::from_world(fitted.center), zoom)
}
