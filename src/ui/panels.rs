//! The window's layout: a toolbar, the map, and a panel on either side.

use egui::{Color32, Key, Panel, Rect, Sense, Ui};

use super::history::History;
use super::navigation::Navigation;
use super::{layers, modes, overlays, profiler};
use crate::gpu::Gpu;
use crate::map::{Framing, Map, Notice};

/// What the panels cannot do themselves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    ChooseFiles,
    ChooseFolder,
    Open(String),
}

/// What one pass over the panels comes to.
pub struct Shown {
    /// Where the map lies, in points.
    pub map_area: Rect,
    /// Whether a layer's look or presence was changed.
    pub restyled: bool,
    pub requests: Vec<Request>,
}

pub struct Panels {
    pub history: History,
    /// A failure of the frame itself.
    pub failure: Option<Notice>,
    navigation: Navigation,
    layers_open: bool,
    profiler_open: bool,
    address: String,
}

impl Default for Panels {
    fn default() -> Self {
        Self {
            history: History::default(),
            failure: None,
            navigation: Navigation::default(),
            layers_open: true,
            profiler_open: true,
            address: String::new(),
        }
    }
}

const SHORTCUTS: [(&str, &str); 9] = [
    ("Drag, arrow keys", "Pan"),
    ("Wheel, pinch, + and -", "Zoom"),
    ("Double click", "Zoom in; with Shift, out"),
    ("F", "Fit to the data"),
    ("R", "Read the sources again"),
    ("O", "Open files"),
    ("L", "Show or hide the layers"),
    ("P", "Show or hide the profiler"),
    ("Drop files or folders", "Open them"),
];

pub fn apply_theme(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    // Ctrl and + or - would otherwise resize the panels as well as zoom the map.
    context.options_mut(|options| options.zoom_with_keyboard = false);
    context.all_styles_mut(|style| {
        style.visuals.panel_fill = Color32::from_rgb(0x15, 0x1a, 0x21);
        style.visuals.window_fill = style.visuals.panel_fill;
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(190);
        style.interaction.selectable_labels = false;
    });
}

impl Panels {
    /// `picture` is the map as last drawn.
    pub fn show(&mut self, ui: &mut Ui, map: &mut Map, gpu: &Gpu, picture: Option<egui::TextureId>) -> Shown {
        let mut shown = Shown { map_area: Rect::NOTHING, restyled: false, requests: Vec::new() };
        Panel::top("toolbar").show(ui, |ui| ui.horizontal(|ui| self.toolbar(ui, map, gpu, &mut shown)));
        if self.layers_open {
            Panel::left("layers").default_size(230.0).show(ui, |ui| shown.restyled |= layers::show(ui, map));
        }
        if self.profiler_open {
            Panel::right("profiler")
                .exact_size(310.0)
                .resizable(false)
                .show(ui, |ui| profiler::show(ui, &self.history, map, gpu));
        }
        egui::CentralPanel::no_frame().show(ui, |ui| {
            // On whole pixels, so that the picture is not resampled.
            let area = egui::emath::GuiRounding::round_to_pixels(ui.max_rect(), ui.pixels_per_point());
            let response = ui.allocate_rect(area, Sense::click_and_drag());
            self.navigation.steer(ui, &response, map);
            ui.painter().rect_filled(area, 0.0, Color32::BLACK);
            if let Some(picture) = picture {
                ui.painter().image(
                    picture,
                    area,
                    Rect::from_min_max(egui::Pos2::ZERO, egui::pos2(1.0, 1.0)),
                    Color32::WHITE,
                );
            }
            let thinned =
                self.history.frames.back().into_iter().flat_map(|stats| map.thinning_notices(stats));
            overlays::show(
                ui,
                &response,
                map,
                &self.failure.clone().into_iter().chain(thinned).collect::<Vec<_>>(),
            );
            shown.map_area = area;
        });
        shown
    }

    fn toolbar(
        &mut self,
        ui: &mut Ui,
        map: &mut Map,
        gpu: &Gpu,
        Shown { requests, restyled, .. }: &mut Shown,
    ) {
        let pressed =
            |ui: &Ui, key| !ui.egui_wants_keyboard_input() && ui.input(|input| input.key_pressed(key));
        let stay_open = egui::containers::menu::MenuConfig::new()
            .close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
        egui::containers::menu::MenuButton::new("Open").config(stay_open).ui(ui, |ui| {
            if let Some(request) = self.open_menu(ui) {
                requests.push(request);
                ui.close();
            }
        });
        requests.extend(modes::demo_menu(ui, gpu).map(|demo| Request::Open(demo.to_string())));
        requests.extend(pressed(ui, Key::O).then_some(Request::ChooseFiles));
        if ui.button("Fit").on_hover_text("Show all the data (F)").clicked() || pressed(ui, Key::F) {
            self.navigation = Navigation::default();
            map.framing = Some(Framing::default());
        }
        if ui.button("Reload").on_hover_text("Read the sources again (R)").clicked() || pressed(ui, Key::R) {
            map.reload();
        }
        ui.separator();
        self.layers_open ^= pressed(ui, Key::L);
        self.profiler_open ^= pressed(ui, Key::P);
        ui.toggle_value(&mut self.layers_open, "Layers");
        ui.toggle_value(&mut self.profiler_open, "Profiler");
        ui.menu_button("Keys", |ui| {
            egui::Grid::new("keys").show(ui, |ui| {
                for (keys, effect) in SHORTCUTS {
                    ui.strong(keys);
                    ui.label(effect);
                    ui.end_row();
                }
            });
        });
        *restyled |= modes::selector(ui, map);
        progress(ui, map);
    }

    fn open_menu(&mut self, ui: &mut Ui) -> Option<Request> {
        let files = ui.button("Files…").clicked().then_some(Request::ChooseFiles);
        let folder = ui.button("Folder…").clicked().then_some(Request::ChooseFolder);
        ui.separator();
        let field = ui.add(
            egui::TextEdit::singleline(&mut self.address)
                .hint_text("URL, path or demo:points:1M")
                .desired_width(260.0),
        );
        let entered = field.lost_focus()
            && ui.input(|input| input.key_pressed(Key::Enter))
            && !self.address.trim().is_empty();
        files
            .or(folder)
            .or_else(|| entered.then(|| Request::Open(std::mem::take(&mut self.address).trim().into())))
    }
}

fn progress(ui: &mut Ui, map: &Map) {
    if !map.is_fetching() {
        return;
    }
    ui.add(egui::ProgressBar::new(map.progress()).desired_width(120.0).desired_height(6.0));
    if let Some(source) = map.sources.iter().find(|source| source.is_opening()) {
        ui.spinner();
        ui.label(format!("Opening {}", source.name.title()));
        if let Some(files) = source.files()
            && ui.button("Stop").on_hover_text("Keep what has been read").clicked()
        {
            files.cancel();
        }
    } else {
        ui.label(format!("{} to load", crate::text::counted(map.tile_progress().0 as u64, "tile")));
    }
}
