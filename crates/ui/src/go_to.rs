//! The box that finds a city or a coordinate.

use egui::{Key, TextEdit, Ui};
use mapsieve_core::text::grouped;
use mapsieve_core::{Task, Waker};
use mapsieve_document::{Edit, Framing};
use mapsieve_engine::places::{Gazetteer, Place, coordinates};

use super::edits::Edits;
use super::shortcuts::pressed;
use super::widgets::{complain, is_entered, popup};

const CITY_ZOOM: f64 = 10.0;

#[derive(Default)]
pub struct GoTo {
    typed: String,
    gazetteer: Task<(), Gazetteer>,
    found: Vec<Place>,
    /// The text that `found` answers.
    searched: String,
    /// Enter may come before the cities have.
    is_entered: bool,
}

impl GoTo {
    pub fn show(&mut self, ui: &mut Ui, waker: &Waker, edits: &mut Edits) {
        let is_asked = pressed(ui, Key::G);
        popup(ui, "Go to", is_asked, |ui| self.search(ui, waker, edits, is_asked))
            .on_hover_text("A city or a coordinate (G)");
    }

    fn search(&mut self, ui: &mut Ui, waker: &Waker, edits: &mut Edits, is_key_down: bool) {
        let field = ui.add(
            TextEdit::singleline(&mut self.typed).hint_text("Lisbon, or -9.14, 38.72").desired_width(260.0),
        );
        self.is_entered = !field.changed() && self.is_entered || is_entered(ui, &field);
        // Not yet, or the key that opened it would be typed.
        if !is_key_down && !field.has_focus() {
            field.request_focus();
        }
        field.accessible_name("City or coordinate");
        let Some(gazetteer) = self.gazetteer.want(Some(()), waker, |(), _| Gazetteer::load()) else {
            return self.gazetteer.error().into_iter().for_each(|error| complain(ui, error));
        };
        if self.searched != self.typed {
            let pairs = coordinates(&self.typed);
            self.found = if pairs.is_empty() { gazetteer.find(&self.typed) } else { pairs };
            self.searched.clone_from(&self.typed);
        }
        let mut chosen = self.found.first().filter(|_| self.is_entered);
        self.is_entered = false;
        for place in &self.found {
            let about =
                format!("{} people, at {:.1}, {:.1}", grouped(place.population), place.at.lon, place.at.lat);
            if ui
                .add(egui::Button::new(&place.label).shortcut_text(if place.population > 0 {
                    &about
                } else {
                    ""
                }))
                .clicked()
            {
                chosen = Some(place);
            }
        }
        if self.found.is_empty() && !self.typed.trim().is_empty() {
            ui.weak("The built-in map has no such city");
        }
        if let Some(place) = chosen {
            let zoom = if place.population > 0 { CITY_ZOOM } else { edits.camera().zoom.max(CITY_ZOOM) };
            edits.push(Edit::Fit(Framing::at(place.at, zoom)));
            self.typed.clear();
            ui.close();
        }
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.gazetteer.is_busy()
    }
}
