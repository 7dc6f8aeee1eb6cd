//! The window's layout: a toolbar, the map, and the panels round it.

use egui::{Color32, Event, Key, Panel, Rect, Response, Sense, Ui};
use mapsieve_compute::gpu::Gpu;
use mapsieve_engine::{Framing, Map, Notice, Viewer};
use mapsieve_geo::{Bounds, Camera};
use mapsieve_style::Theme;

use super::card::Card;
use super::explore::Explore;
use super::files::{Files, Output};
use super::history::History;
use super::hover::Hover;
use super::navigation::Navigation;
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

/// What one pass over the panels comes to.
pub struct Shown {
    /// Where the map lies, in points.
    pub map_area: Rect,
    /// Whether a layer's look or presence was changed.
    pub restyled: bool,
}

#[derive(Default)]
pub struct Panels {
    pub history: History,
    /// A failure of the frame itself.
    pub failure: Option<Notice>,
    toolbar: Toolbar,
    navigation: Navigation,
    explore: Explore,
    profiler: Profiler,
    /// Of the map's place, in physical pixels.
    size: glam::UVec2,
    player: Player,
    table: Table,
    hover: Hover,
    card: Option<Card>,
    presenter: Option<Presenter>,
    /// The one that the panels have.
    theme: Option<Theme>,
    /// Whether there has been input since the last step of the undo.
    is_touched: bool,
    /// Whether the last frame was a presentation's.
    has_presented: bool,
}

impl Panels {
    pub fn files(&mut self) -> &mut Files {
        &mut self.toolbar.files
    }

    /// `picture` is the map as last drawn.
    pub fn show(&mut self, ui: &mut Ui, map: &mut Map, gpu: &Gpu, picture: Option<egui::TextureId>) -> Shown {
        if self.theme.replace(map.theme) != Some(map.theme) {
            theme::apply(ui, map.theme);
            ui.request_discard("the theme has changed");
        }
        if let Some(shown) = self.present(ui, map, picture) {
            return shown;
        }
        self.take_input(ui, map);
        let (debug, view) =
            (map.debug, map.view(self.size.max(glam::UVec2::ONE), ui.pixels_per_point().into()));
        if commanded(ui, egui::Modifiers::SHIFT, Key::G) {
            // The window notices the loss, and makes a new device.
            gpu.device().destroy();
        }
        if pressed(ui, Key::C) {
            map.debug.frozen = map.debug.frozen.xor(Some(view));
        }
        let toolbar = |ui: &mut Ui| {
            let (is_cramped, row) = (Toolbar::is_cramped(ui), |ui: &mut Ui| self.toolbar.show(ui, map, gpu));
            // Otherwise it keeps to one row, or the map would shift whenever something loads.
            if is_cramped { ui.horizontal_wrapped(row) } else { ui.horizontal(row) }.inner
        };
        let mut restyled = Panel::top("toolbar").show(ui, toolbar).inner;
        if self.files().open_arrivals(map) {
            (self.explore, self.table, self.card, restyled) =
                (Explore::default(), Table::default(), None, true);
        }
        if self.toolbar.shows_layers(ui) {
            Panel::left("layers").default_size(230.0).show(ui, |ui| {
                restyled |= style_menu::show(ui, map, &mut self.toolbar.files) | layers::show(ui, map);
            });
        }
        let (side, panel) = (self.toolbar.side(map), Panel::right("side").exact_size(310.0).resizable(false));
        match side {
            Side::Explore => restyled |= panel.show(ui, |ui| self.explore.show(ui, map, &self.history)).inner,
            Side::Profiler => {
                _ = panel.show(ui, |ui| {
                    self.profiler.show(ui, &self.history, map, gpu, view, &mut self.toolbar.files);
                });
            }
            Side::Nothing => {}
        }
        self.profiler.advance(ui, map, view);
        let panel = Panel::bottom("tiles").resizable(true).default_size(190.0).min_size(90.0);
        self.profiler.overlays.table.take_if(|table| !panel.show(ui, |ui| table.show(ui, map)).inner);
        let led_to = self.lower_panels(ui, map);
        let map_area = self.measure(ui);
        map.framing = led_to.map(|bounds| lead_to(bounds, map.camera, map_area)).or(map.framing);
        let is_probing = egui::CentralPanel::no_frame().show(ui, |ui| {
            let response = show_picture(ui, map_area, picture);
            self.over_map(ui, &response, map)
        });
        self.files().show_prompt(ui, map);
        let explored = self
            .explore
            .layer(map)
            .map(|own| own.layer.id)
            .filter(|_| side == Side::Explore || self.toolbar.shows_table);
        map.watch(|layer| Some(layer.id) == explored || (is_probing.inner && layer.style.visible));
        self.end_step(ui, map);
        if map.debug.strategy != debug.strategy {
            self.history.restart();
        }
        if !map.debug.verifies {
            (self.history.checks, self.history.failed_check) = (0, None);
        }
        if self.toolbar.tour.presents {
            ui.request_repaint();
        }
        Shown {
            map_area,
            restyled: restyled || map.debug != debug || std::mem::take(&mut self.has_presented),
        }
    }

    /// The room that is left for the map. It lies on whole pixels, so that the picture is not resampled.
    fn measure(&mut self, ui: &Ui) -> Rect {
        let area =
            egui::emath::GuiRounding::round_to_pixels(ui.available_rect_before_wrap(), ui.pixels_per_point());
        self.size =
            (super::navigation::pixels(area.size()) * f64::from(ui.pixels_per_point())).round().as_uvec2();
        area
    }

    /// For the same map on a new device. Whatever refers to the old one's layers is left behind.
    pub fn revived(mut self) -> Self {
        self.toolbar.undo = mapsieve_engine::Undo::default();
        self.toolbar.files.cancel();
        self.toolbar.files.outcome = Some(Ok("The GPU failed, and was started again.".into()));
        Self { toolbar: self.toolbar, presenter: self.presenter, ..Self::default() }
    }

    pub fn start_presenting(&mut self) {
        self.toolbar.tour.presents = true;
    }

    pub fn is_presenting(&self) -> bool {
        self.presenter.is_some()
    }

    /// The map alone, with no notice of any kind. `None` outside a presentation.
    fn present(&mut self, ui: &mut Ui, map: &mut Map, picture: Option<egui::TextureId>) -> Option<Shown> {
        let starts = std::mem::take(&mut self.toolbar.tour.presents);
        if starts {
            self.presenter = Some(Presenter::start(map));
        } else if let Some(ended) = self.presenter.take_if(|_| pressed(ui, Key::Escape)) {
            ended.end(map);
            ui.input_mut(|input| input.consume_key(egui::Modifiers::NONE, Key::Escape));
        }
        self.navigation.ignores_keys = self.presenter.as_ref().is_some_and(Presenter::has_tour);
        self.presenter.as_ref()?;
        let (map_area, habits) = (self.measure(ui), self.toolbar.tour.habits);
        let view = map.view(self.size.max(glam::UVec2::ONE), ui.pixels_per_point().into());
        let presenter = self.presenter.as_mut()?;
        map.watch(|_| false);
        let restyled = presenter.steer(ui, map, view, &mut self.toolbar.tour.habits) || starts;
        egui::CentralPanel::no_frame().show(ui, |ui| {
            let response = show_picture(ui, map_area, picture);
            self.navigation.steer(ui, &response, map, true);
            presenter.paint(ui, map_area, map, &self.history, habits);
        });
        if habits != self.toolbar.tour.habits {
            ui.request_repaint();
        }
        self.has_presented = true;
        Some(Shown { map_area, restyled })
    }

    /// Saves or copies the picture that was asked for. Returns whether there was one.
    pub fn take_snapshot(&mut self, viewer: &mut Viewer, context: &egui::Context) -> bool {
        let (view, files) =
            (viewer.map.view(self.size, context.pixels_per_point().into()), &mut self.toolbar.files);
        files.snapshot.take(viewer, view, context).map(|outcome| files.outcome = Some(outcome)).is_some()
    }

    fn take_input(&mut self, ui: &Ui, map: &mut Map) {
        let is_deed = |event: &Event| {
            matches!(
                event,
                Event::Key { pressed: true, .. }
                    | Event::PointerButton { pressed: true, .. }
                    | Event::AccessKitActionRequest(_)
            )
        };
        if ui.input(|input| input.events.iter().any(is_deed)) {
            (self.is_touched, self.files().outcome) = (true, None);
        }
        if !pressed(ui, Key::Escape) || egui::Popup::is_any_open(ui) || self.files().is_asking() {
            return;
        }
        if self.toolbar.selector.is_active() {
            self.toolbar.selector = Selector::default();
        } else if self.card.take().is_none()
            && self.explore.layer(map).and_then(|own| own.layer.pipeline.query.selection.take()).is_some()
        {
            self.toolbar.shows_table = false;
        }
    }

    /// A drag, a run of typing and a stretch of playing are one step each.
    fn end_step(&mut self, ui: &Ui, map: &Map) {
        if !ui.input(|input| input.pointer.any_down())
            && !ui.egui_wants_keyboard_input()
            && !self.player.is_playing()
        {
            self.toolbar.undo.commit(map, std::mem::take(&mut self.is_touched));
        }
    }

    /// Returns the bounds of a row that was clicked.
    fn lower_panels(&mut self, ui: &mut Ui, map: &mut Map) -> Option<Bounds> {
        let (waker, mut led_to) = (map.waker.clone(), None);
        let explored = self.explore.layer(map)?;
        if self.toolbar.shows_table {
            let panel = Panel::bottom("table")
                .resizable(true)
                .default_size(TABLE_HEIGHT)
                .size_range(90.0..=(ui.available_height() - 220.0).max(90.0));
            match panel.show(ui, |ui| self.table.show(ui, explored.layer, explored.are_tiles, &waker)).inner {
                Some(Action::Close) => self.toolbar.shows_table = false,
                Some(Action::Export(rows)) => self.files().ask("selection.csv".as_ref(), Output::Rows(rows)),
                Some(Action::Show(bounds)) => led_to = Some(bounds),
                None => {}
            }
        } else {
            self.table = Table::default();
        }
        if explored.layer.pipeline.query.time.is_some() {
            Panel::bottom("timeline")
                .exact_size(90.0)
                .show(ui, |ui| self.player.show(ui, &mut explored.layer.pipeline));
        } else {
            self.player.stop();
        }
        led_to
    }

    /// Returns whether what lies under the cursor is wanted.
    fn over_map(&mut self, ui: &mut Ui, area: &Response, map: &mut Map) -> bool {
        let selector = &mut self.toolbar.selector;
        let is_moving = self.navigation.steer(ui, area, map, !selector.takes_drags());
        let screen = Screen::new(ui, area.rect, map.camera);
        if area.double_clicked() {
            self.card = None;
        } else if area.clicked() && !selector.is_active() {
            self.card = area.interact_pointer_pos().map(|at| Card::new(map, screen.world_at(at)));
        }
        let (outline, hint) = (selector.follow(ui, area, &screen, map), selector.hint());
        let pointer =
            area.hover_pos().filter(|_| !is_moving && !selector.takes_drags() && !self.player.is_playing());
        if let Some((explored, outline)) = self.explore.layer(map).zip(outline) {
            let south = outline.0.iter().flatten().flatten().map(|at| at[1]).fold(90.0, f64::min);
            let lowest = screen.place_of(mapsieve_geo::LonLat { lon: 0.0, lat: south }.to_world()).y;
            explored.layer.pipeline.query.selection = Some(outline);
            if !self.toolbar.shows_table {
                // So that the table does not hide what has just been selected.
                let hidden = lowest - area.rect.center().y + 30.0 - (area.rect.height() - TABLE_HEIGHT) / 2.0;
                map.camera =
                    map.camera.panned(glam::DVec2::NEG_Y * f64::from(hidden.clamp(0.0, TABLE_HEIGHT / 2.0)));
            }
            (self.toolbar.shows_table, self.is_touched) = (true, true);
            ui.request_repaint();
        }
        for (_, layer) in map.data_layers().filter(|(_, layer)| layer.style.visible) {
            layer.pipeline.query.selection.iter().for_each(|outline| screen.outline(outline));
        }
        self.profiler.overlays.paint(ui, &screen, map, map.view(self.size, ui.pixels_per_point().into()));
        self.table.highlight(&screen);
        self.hover.show(ui, area, &screen, pointer, map);
        self.card.take_if(|card| !card.show(ui, &screen, &map.waker));
        legend::show(ui, area.rect, map);

        let thinned = self.history.frames.back().into_iter().flat_map(|stats| map.thinning_notices(stats));
        let mut notices: Vec<_> = self.failure.clone().into_iter().chain(thinned).collect();
        notices.extend(self.history.failed_check.iter().map(|error| Notice::incomplete(error.to_string())));
        notices.extend(hint.map(|hint| Notice::note(hint.into())));
        let outcome = self.toolbar.files.outcome.clone();
        notices.extend(
            outcome.map(|outcome| {
                outcome.map_or_else(|error| Notice::incomplete(error.to_string()), Notice::note)
            }),
        );
        overlays::show(ui, area, map, &notices);
        pointer.is_some()
    }

    /// Whether a worker of the panels' own is running.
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
fn lead_to(bounds: Bounds, camera: Camera, area: Rect) -> Framing {
    let fitted = Camera::fitting(bounds, super::navigation::pixels(area.size()) * 0.8);
    let is_point = (bounds.west, bounds.south) == (bounds.east, bounds.north);
    let zoom = if is_point { camera.zoom } else { camera.zoom.clamp(fitted.zoom - 4.0, fitted.zoom) };
    Framing { center: Some(mapsieve_geo::LonLat::from_world(fitted.center)), zoom: Some(zoom), bbox: None }
}
