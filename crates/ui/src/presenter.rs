//! Presentation mode: the map alone, stepping through its tour.

use egui::{Align2, FontId, Key, Rect, Ui, vec2};
use mapsieve_core::text::grouped;
use mapsieve_engine::tour::{Leg, Tour};
use mapsieve_engine::{Decorations, Map};
use mapsieve_geo::View;

use super::history::History;
use super::shortcuts::pressed;
use super::theme::plate;

/// Clickers send Page Down and Page Up, or arrows.
const NEXT: [Key; 5] = [Key::PageDown, Key::ArrowRight, Key::ArrowDown, Key::Space, Key::Enter];
const BACK: [Key; 4] = [Key::PageUp, Key::ArrowLeft, Key::ArrowUp, Key::Backspace];

/// A frame that takes longer slows the flight down, in place of making it jump.
const LONGEST_FRAME: f32 = 0.25;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Habits {
    pub has_counter: bool,
    /// It goes on by itself, and starts again at the end.
    pub plays_itself: bool,
}

pub struct Presenter {
    /// With the latest leg, and the seconds since that started. A map without stops is just shown.
    tour: Option<(Tour, Leg, f64)>,
    is_blank: bool,
}

impl Presenter {
    pub fn start(map: &mut Map) -> Self {
        map.decorations = Decorations { has_legend: true, has_credits: true, ..Default::default() };
        let at_start = |tour: Tour| {
            let leg = tour.jump(0);
            (tour, leg, 0.0)
        };
        Self { tour: Tour::new(map.stops.clone()).map(at_start), is_blank: false }
    }

    pub fn end(self, map: &mut Map) {
        self.tour.into_iter().for_each(|(tour, ..)| tour.end(map));
        (map.decorations, map.prefetch) = Default::default();
    }

    pub fn has_tour(&self) -> bool {
        self.tour.is_some()
    }

    /// Returns whether the map has to be drawn again.
    pub fn steer(&mut self, ui: &Ui, map: &mut Map, view: View, habits: &mut Habits) -> bool {
        let (contrast, text) = (pressed(ui, Key::H), pressed(ui, Key::T));
        map.styling.has_high_contrast ^= contrast;
        map.styling.has_large_text ^= text;
        habits.has_counter ^= pressed(ui, Key::N);
        habits.plays_itself ^= pressed(ui, Key::A);
        self.is_blank ^= pressed(ui, Key::B) || pressed(ui, Key::Period);
        let Some((tour, leg, seconds)) = &mut self.tour else { return contrast || text };
        map.prefetch = tour.stops.iter().map(|stop| View { camera: stop.camera(), ..view }).collect();

        let (last, stay) = (tour.stops.len() - 1, leg.seconds + tour.stops[leg.to].hold.0);
        let any = |keys: &[Key]| keys.iter().any(|&key| pressed(ui, key));
        let target = match leg.to {
            at if habits.plays_itself && *seconds >= stay && !map.is_fetching() => {
                Some((at + 1) % (last + 1))
            }
            at if any(&NEXT) => Some((at + 1).min(last)),
            at if any(&BACK) => Some(at.saturating_sub(1)),
            _ => pressed(ui, Key::Home).then_some(0).or(pressed(ui, Key::End).then_some(last)),
        };
        // Once it has landed, the presenter may move the map.
        let is_flying = target.is_some() || *seconds <= leg.seconds;
        match target {
            Some(target) => (*leg, *seconds) = (tour.leg(map.camera, leg.to, target), 0.0),
            None => *seconds += f64::from(ui.input(|input| input.stable_dt).min(LONGEST_FRAME)),
        }
        let camera = map.camera;
        tour.pose(map, *leg, *seconds);
        if is_flying || habits.plays_itself {
            ui.request_repaint();
        }
        map.camera = if is_flying { map.camera } else { camera };
        is_flying || contrast || text
    }

    pub fn paint(&self, ui: &Ui, area: Rect, map: &Map, history: &History, habits: Habits) {
        if self.is_blank {
            ui.painter().rect_filled(area, 0.0, egui::Color32::BLACK);
        } else if habits.has_counter {
            let milliseconds = history.frames.back().and_then(|frame| frame.timings.total);
            let time = milliseconds.map_or("n/a".into(), |own| format!("{own:.1}"));
            let size = (area.height() / 18.0).max(20.0) * if map.styling.has_large_text { 1.3 } else { 1.0 };
            let text = format!(
                "{} features\n{time} ms",
                grouped(history.total(map, |layer_counts| layer_counts.survivors))
            );
            // Its digits keep their places as they change.
            let galley =
                ui.painter().layout_no_wrap(text, FontId::monospace(size), ui.visuals().strong_text_color());
            let rect = Align2::LEFT_TOP
                .anchor_size(area.min + vec2(12.0, 12.0), galley.size() + vec2(size, size / 2.0));
            ui.painter().rect_filled(rect, 6.0, plate(ui));
            ui.painter().galley(rect.center() - galley.size() / 2.0, galley, ui.visuals().text_color());
        }
    }
}
