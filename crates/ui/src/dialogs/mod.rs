//! The dialogs, of which one at most is open.

mod context;
mod import;
mod join;
mod locator;
mod notes;
mod opener;
mod output;
mod palette;
mod questions;
mod snapshot;

use egui::Ui;
use mapsieve_export::project::LostWork;

pub use self::context::{Context, Next};
pub use self::import::Import;
pub use self::opener::{Opened, Opener};
pub use self::output::{Output, Prompt};
pub use self::palette::Palette;
pub use self::questions::SaveQuestion;
pub use self::snapshot::Snapshot;
use super::commands;
use super::widgets::{dialog_title, scrolled};

pub enum Dialog {
    Open(Box<Opener>),
    Import(Box<Import>),
    Output(Box<Prompt>),
    Palette(Box<Palette>),
    Save(SaveQuestion),
    Closing,
    Recovery(LostWork),
    Notes,
    Keys,
}

impl Dialog {
    pub fn show(&mut self, ui: &Ui, context: &mut Context<'_>) -> Next {
        let id = ui.scope_id().with(std::mem::discriminant(self));
        let mut modal = egui::Modal::new(id).frame(egui::Frame::window(ui.style()).inner_margin(16));
        if matches!(self, Self::Notes) {
            // The map shows them as they are typed.
            modal = modal.backdrop_color(egui::Color32::TRANSPARENT);
        }
        // Their height changes, which would move their controls if they were centred.
        let top = match self {
            Self::Import(_) | Self::Notes => Some(20.0),
            Self::Palette(_) | Self::Output(_) => Some(ui.content_rect().height() / 8.0),
            _ => None,
        };
        if let Some(top) = top {
            modal = modal.area(egui::Modal::default_area(id).anchor(egui::Align2::CENTER_TOP, [0.0, top]));
        }
        let room = ui.content_rect().size() - egui::vec2(48.0, 40.0 + top.unwrap_or(8.0));
        let body = |ui: &mut Ui| match self {
            Self::Open(opener) => opener.show(ui, context),
            Self::Import(import) => import.show(ui, context),
            Self::Output(prompt) => prompt.show(ui, context),
            Self::Palette(palette) => palette.show(ui, context),
            Self::Save(question) => question.show(ui, context),
            Self::Closing => questions::closing(ui, context),
            Self::Recovery(work) => questions::recovery(ui, work, context),
            Self::Notes => notes::show(ui, context),
            Self::Keys => {
                dialog_title(ui, "Keys and gestures");
                commands::sheet(ui);
                if ui.button("Close").clicked() { Next::Done } else { Next::Stay }
            }
        };
        let shown = modal.show(ui, |ui| scrolled(ui, room, body));
        // A stray click must not end an export or throw settings away.
        let is_light = matches!(self, Self::Palette(_) | Self::Keys);
        let is_dismissed = shown.should_close() && (is_light || !shown.backdrop_response.clicked());
        if matches!(shown.inner, Next::Stay) && is_dismissed { Next::Cancel } else { shown.inner }
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        match self {
            Self::Import(import) => import.is_busy(),
            Self::Output(prompt) => prompt.is_busy(),
            Self::Palette(palette) => palette.is_busy(),
            _ => false,
        }
    }
}
