//! Presentation mode: the map alone, stepping through its tour.

use egui::{Align2, FontId, Key, Rect, Ui, vec2};
use mapsieve_core::text::grouped;
use mapsieve_document::{Decorations, Edit, Stop};
use mapsieve_engine::tour::{Leg, Tour};
use mapsieve_engine::{Engine, Viewer};
use mapsieve_geo::View;

use super::commands::pressed;
use super::edits::Edits;
use super::history::History;
use super::theme::plate;

/// Clickers send Page Down and Page Up, or arrows.
const NEXT: [Key; 5] = [Key::PageDown, Key::ArrowRight, Key::ArrowDown, Key::Space, Key::Enter];
const BACK: [Key; 4] = [Key::PageUp, Key::ArrowLeft, Key::ArrowUp, Key::Backspace];

#[derive(Clone, Copy, Default, PartialEq)]
pub struct PresenterOptions {
    pub has_counter: bool,
    /// The tour goes on by itself, and starts again at the end.
    pub autoplays: bool,
}

/// How far a tour has come.
struct Playback {
    tour: Tour,
    leg: Leg,
    /// When the leg started by the window's clock, and the time since then.
    started: f64,
    seconds: f64,
}

pub struct Presenter {
    /// A map without stops has none, and is just shown.
    playback: Option<Playback>,
    is_blank: bool,
}

impl Presenter {
    pub fn new(stops: Vec<Stop>, now: f64) -> Self {
        // The first frame tells the size.
        let tour = Tour::new(stops, glam::DVec2::ONE);
        let playback = tour.map(|tour| Playback { leg: tour.jump(0), tour, started: now, seconds: 0.0 });
        Self { playback, is_blank: false }
    }

    /// Gives the layers their settings back, and takes the decorations away.
    pub fn end(self, edits: &mut Edits) {
        edits.extend(self.playback.into_iter().flat_map(|playback| playback.tour.end()));
        edits.push(Edit::SetDecorations(Decorations::default()));
    }

    pub fn has_tour(&self) -> bool {
        self.playback.is_some()
    }

    /// Takes the presenter's keys, and moves the tour on by a frame.
    pub fn advance(
        &mut self,
        ui: &Ui,
        engine: &Engine,
        edits: &mut Edits,
        view: View,
        options: &mut PresenterOptions,
    ) {
        edits.appearance.has_high_contrast ^= pressed(ui, Key::H);
        edits.appearance.has_large_text ^= pressed(ui, Key::T);
        options.has_counter ^= pressed(ui, Key::N);
        options.autoplays ^= pressed(ui, Key::A);
        self.is_blank ^= pressed(ui, Key::B) || pressed(ui, Key::Period);
        let mut decorations =
            Decorations { has_legend: true, has_credits: true, has_date: true, ..Default::default() };
        if let Some(playback) = &mut self.playback {
            playback.advance(ui, engine, edits, view, options.autoplays);
            let Playback { tour, leg, seconds, .. } = playback;
            decorations.caption = tour.caption(*leg, *seconds);
            edits.prefetch_views = tour.cameras().map(|camera| View { camera, ..view }).collect();
        }
        edits.push(Edit::SetDecorations(decorations));
    }

    /// Blanks the map, or paints the counter over it.
    pub fn paint(&self, ui: &Ui, area: Rect, viewer: &Viewer, history: &History, options: PresenterOptions) {
        if self.is_blank {
            ui.painter().rect_filled(area, 0.0, egui::Color32::BLACK);
        } else if options.has_counter {
            let milliseconds = history.frames.back().and_then(|frame| frame.timings.total);
            let time = milliseconds.map_or("n/a".into(), |total| format!("{total:.1}"));
            let size = (area.height() / 18.0).max(20.0)
                * if viewer.document().appearance.has_large_text { 1.3 } else { 1.0 };
            let text = format!("{} features\n{time} ms", grouped(history.survivors(&viewer.engine)));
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

impl Playback {
    fn advance(&mut self, ui: &Ui, engine: &Engine, edits: &mut Edits, view: View, autoplays: bool) {
        let (Self { tour, leg, started, seconds }, now) = (self, ui.input(|input| input.time));
        let is_resized = std::mem::replace(&mut tour.size, view.logical_size()) != view.logical_size();
        if is_resized {
            (*leg, *started) = (tour.jump(leg.to), now);
        }
        let (last, stay) = (tour.stops.len() - 1, leg.seconds + tour.stops[leg.to].hold.0);
        let any = |keys: &[Key]| keys.iter().any(|&key| pressed(ui, key));
        let target = match leg.to {
            at if autoplays && *seconds >= stay && !engine.is_fetching() => Some((at + 1) % (last + 1)),
            at if any(&NEXT) => Some((at + 1).min(last)),
            at if any(&BACK) => Some(at.saturating_sub(1)),
            _ => pressed(ui, Key::Home).then_some(0).or(pressed(ui, Key::End).then_some(last)),
        };
        let is_flying = is_resized || target.is_some() || *seconds <= leg.seconds;
        if let Some(target) = target {
            (*leg, *started) = (tour.leg(edits.camera(), leg.to, target), now);
        }
        *seconds = now - *started;
        edits.extend(tour.layer_edits(engine, *leg, *seconds));
        // Once it has landed, the presenter may move the map.
        edits.extend(is_flying.then(|| Edit::SetCamera(leg.camera(*seconds))));
        if is_flying || autoplays {
            ui.request_repaint();
        }
    }
}
