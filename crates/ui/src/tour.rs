//! The Tour menu: the stops, and how they are presented.

use egui::{Button, DragValue, Key, TextEdit, Ui};
use mapsieve_engine::Map;
use mapsieve_engine::tour::{Seconds, Stop, Tour};

use super::presenter::Habits;
use super::shortcuts::pressed;
use super::widgets::popup;

#[derive(Default)]
pub struct TourMenu {
    pub habits: Habits,
    /// Set until the presentation has started.
    pub presents: bool,
    pub opens_built_in: bool,
}

enum Edit {
    Go,
    Retake,
    Raise,
    Remove,
}

impl TourMenu {
    /// Returns whether the map has to be drawn again.
    pub fn show(&mut self, ui: &mut Ui, map: &mut Map) -> bool {
        let (mut adds, mut changed) = (pressed(ui, Key::M), false);
        self.presents |= pressed(ui, Key::F5);
        let title = if map.stops.is_empty() { "Tour".into() } else { format!("Tour ({})", map.stops.len()) };
        popup(ui, &title, false, |ui| {
            changed |= stops(ui, map);
            adds |= ui.add(Button::new("Add a stop here").shortcut_text("M")).clicked();
            ui.separator();
            changed |= ui.checkbox(&mut map.styling.has_high_contrast, "High contrast").changed();
            changed |= ui.checkbox(&mut map.styling.has_large_text, "Large text").changed();
            ui.checkbox(&mut self.habits.has_counter, "Counter of features and milliseconds");
            ui.checkbox(&mut self.habits.plays_itself, "Go on by itself");
            let presents = ui
                .add(Button::new("Present").shortcut_text("F5"))
                .on_hover_text("Arrows or a clicker step; Esc ends it");
            self.presents |= presents.clicked();
            let has_own = map.data().any(|source| source.name != mapsieve_io::SourceName::World);
            self.opens_built_in =
                !has_own && map.stops.is_empty() && ui.button("Present the built-in tour").clicked();
            if self.presents || self.opens_built_in {
                ui.close();
            }
        });
        if adds {
            map.add_stop(Stop::here(map));
        }
        changed
    }
}

/// Returns whether one was gone to.
fn stops(ui: &mut Ui, map: &mut Map) -> bool {
    let mut edit = None;
    let row = |ui: &mut Ui, index: usize, stop: &mut Stop| {
        let button = |ui: &mut Ui, text: &str, hint: &str| {
            let name = format!("{hint} {}", index + 1);
            ui.add(Button::new(text).frame_when_inactive(true))
                .accessible_name(&name)
                .on_hover_text(name)
                .clicked()
        };
        let goes = button(ui, &(index + 1).to_string(), "Go to stop");
        let caption = TextEdit::singleline(&mut stop.caption).hint_text("caption").desired_width(240.0);
        ui.add(caption).accessible_name(format!("Caption {}", index + 1));
        let mut flight = stop.fly.map_or(0.0, |own| own.0);
        let words = |seconds: f64, _| if seconds == 0.0 { "auto".into() } else { format!("{seconds:.1} s") };
        let timing = DragValue::new(&mut flight)
            .range(0.0..=86_400.0)
            .speed(0.1)
            .prefix("fly ")
            .custom_formatter(words);
        if ui.add_enabled(index > 0, timing).changed() {
            stop.fly = (flight > 0.0).then_some(Seconds(flight));
        }
        ui.add(
            DragValue::new(&mut stop.hold.0).range(0.0..=86_400.0).speed(0.1).prefix("hold ").suffix(" s"),
        );
        let clicks = [
            (goes, Edit::Go),
            (button(ui, "here", "Take this view for stop"), Edit::Retake),
            (button(ui, "up", "Move up stop"), Edit::Raise),
            (button(ui, "×", "Remove stop"), Edit::Remove),
        ];
        clicks.into_iter().find(|click| click.0).map(|click| (index, click.1))
    };
    egui::ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
        for (index, stop) in map.stops.iter_mut().enumerate() {
            edit = ui.horizontal(|ui| row(ui, index, stop)).inner.or(edit.take());
        }
    });
    match edit {
        Some((index, Edit::Go)) if let Some(mut tour) = Tour::new(map.stops.clone()) => {
            tour.pose(map, tour.jump(index), 0.0);
            map.decorations.caption = Default::default();
            return true;
        }
        Some((index, Edit::Retake)) => {
            let Stop { caption, fly, hold, .. } = map.stops[index].clone();
            map.stops[index] = Stop { caption, fly, hold, ..Stop::here(map) };
        }
        Some((index, Edit::Raise)) => map.stops.swap(index.saturating_sub(1), index),
        Some((index, Edit::Remove)) => _ = map.stops.remove(index),
        _ => {}
    }
    false
}
