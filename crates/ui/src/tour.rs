//! The Tour menu: the stops, and how they are presented.

use std::f32::consts::SQRT_2;

use egui::{Button, Color32, DragValue, Rect, StrokeKind, TextEdit, Ui, Vec2, vec2};
use glam::DVec2;
use mapsieve_document::{Edit, Seconds, Stop};
use mapsieve_engine::Viewer;
use mapsieve_engine::tour::{Tour, stop_here};

use super::commands::{Command, menu_item};
use super::edits::Edits;
use super::navigation::pixels;
use super::presenter::PresenterOptions;

#[derive(Default)]
pub struct TourMenu {
    pub options: PresenterOptions,
    /// Set from the request for a presentation until that has started.
    pub presents: bool,
    /// The map's size in the window, and the width to the height of the output that is being composed.
    pub map_size: Vec2,
    guide: Option<f32>,
}

const GUIDES: [(&str, Option<f32>); 7] = [
    ("None", None),
    ("16:9", Some(16.0 / 9.0)),
    ("4:3", Some(4.0 / 3.0)),
    ("1:1", Some(1.0)),
    ("9:16", Some(9.0 / 16.0)),
    ("A4", Some(SQRT_2)),
    ("A4 portrait", Some(1.0 / SQRT_2)),
];

impl TourMenu {
    /// The part of the map's area that stops and pictures take.
    pub fn framed(&self, area: Rect) -> Rect {
        let fitted = |aspect: f32| area.size().min(vec2(area.height() * aspect, area.width() / aspect));
        self.guide.map_or(area, |aspect| Rect::from_center_size(area.center(), fitted(aspect)))
    }

    pub fn framed_size(&self) -> DVec2 {
        pixels(self.framed(Rect::from_min_size(egui::Pos2::ZERO, self.map_size)).size()).max(DVec2::ONE)
    }

    /// Dims what lies outside the guide.
    pub fn paint_guide(&self, ui: &Ui, area: Rect) {
        let (frame, painter) = (self.framed(area), ui.painter_at(area));
        if self.guide.is_some() {
            let beyond = (area.size() - frame.size()).max_elem();
            painter.rect_stroke(frame, 0.0, (beyond, Color32::from_black_alpha(130)), StrokeKind::Outside);
            painter.rect_stroke(frame, 0.0, (1.0, ui.visuals().text_color()), StrokeKind::Inside);
        }
    }

    pub fn show(&mut self, ui: &mut Ui, viewer: &Viewer, edits: &mut Edits) {
        egui::ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
            for index in 0..viewer.document().stops.len() {
                ui.horizontal(|ui| stop_row(ui, viewer, index, self.framed_size(), edits));
            }
        });
        // The menu stays open, so that the stop can be given its caption.
        let name = Command::AddStop.description().name;
        if ui.add(Button::new(name).shortcut_text(Command::AddStop.keys(ui))).accessible_name(name).clicked()
        {
            edits.commands.push(Command::AddStop);
        }
        menu_item(ui, Command::AddNote, false, &mut edits.commands);
        ui.horizontal(|ui| {
            ui.label("Guide").on_hover_text(
                "The shape of the output. New stops and exported pictures take what is within it.",
            );
            for (name, aspect) in GUIDES {
                ui.selectable_value(&mut self.guide, aspect, name);
            }
        });
        ui.separator();
        ui.checkbox(&mut edits.appearance.has_high_contrast, "High contrast");
        ui.checkbox(&mut edits.appearance.has_large_text, "Large text");
        ui.checkbox(&mut self.options.has_counter, "Counter of features and milliseconds");
        ui.checkbox(&mut self.options.autoplays, "Go on by itself");
        ui.separator();
        for command in [Command::Present, Command::BuiltInTour] {
            menu_item(ui, command, false, &mut edits.commands);
        }
    }
}

fn stop_row(ui: &mut Ui, viewer: &Viewer, index: usize, size: DVec2, edits: &mut Edits) {
    let stops = &viewer.document().stops;
    let button = |ui: &mut Ui, text: &str, hint: &str| {
        let name = format!("{hint} {}", index + 1);
        ui.add(Button::new(text).frame_when_inactive(true))
            .accessible_name(&name)
            .on_hover_text(name)
            .clicked()
    };
    if button(ui, &(index + 1).to_string(), "Go to stop")
        && let Some(mut tour) = Tour::new(stops.clone(), size)
    {
        edits.extend(tour.layer_edits(&viewer.engine, tour.jump(index), 0.0));
        edits.push(Edit::SetCamera(stops[index].camera(size)));
    }
    let mut stop = stops[index].clone();
    let caption = TextEdit::singleline(&mut stop.caption).hint_text("caption").desired_width(240.0);
    ui.add(caption).accessible_name(format!("Caption {}", index + 1));
    let mut flight = stop.fly.map_or(0.0, |seconds| seconds.0);
    let words = |seconds: f64, _| if seconds == 0.0 { "auto".into() } else { format!("{seconds:.1} s") };
    let timing =
        DragValue::new(&mut flight).range(0.0..=86_400.0).speed(0.1).prefix("fly ").custom_formatter(words);
    if ui.add_enabled(index > 0, timing).changed() {
        stop.fly = (flight > 0.0).then_some(Seconds(flight));
    }
    ui.add(DragValue::new(&mut stop.hold.0).range(0.0..=86_400.0).speed(0.1).prefix("hold ").suffix(" s"));
    if button(ui, "here", "Take this view for stop") {
        stop = Stop {
            caption: stop.caption,
            fly: stop.fly,
            hold: stop.hold,
            notes: stop.notes,
            ..stop_here(&viewer.engine, size)
        };
    }
    edits.extend((stop != stops[index]).then_some(Edit::SetStop { index, stop }));
    edits.extend(button(ui, "up", "Move up stop").then_some(Edit::MoveStopUp(index)));
    edits.extend(button(ui, "×", "Remove stop").then_some(Edit::RemoveStop(index)));
}
