//! The notes on the map.

use egui::{DragValue, TextEdit, Ui};
use mapsieve_document::{Edit, Note};

use super::context::{Context, Next};
use crate::widgets::{dialog_title, is_entered};

pub fn show(ui: &mut Ui, context: &mut Context<'_>) -> Next {
    dialog_title(ui, "Notes on the map");
    let (mut notes, mut removed, mut is_done) = (context.viewer.document().notes.clone(), None, false);
    let last = notes.len().saturating_sub(1);
    for (index, note) in notes.iter_mut().enumerate() {
        ui.horizontal(|ui| {
            let text = ui.add(TextEdit::singleline(&mut note.text).hint_text("text").desired_width(260.0));
            is_done |= is_entered(ui, &text);
            if index == last && !is_done && ui.memory(egui::Memory::focused).is_none() {
                text.request_focus();
            }
            text.accessible_name(format!("Note {}", index + 1));
            let mut is_callout = note.is_callout();
            if ui.checkbox(&mut is_callout, "Callout").changed() {
                note.offset = if is_callout { Note::callout(note.place(), "").offset } else { [0; 2] };
            }
            for (pixels, name) in note.offset.iter_mut().zip(["right ", "down "]) {
                ui.add_enabled(is_callout, DragValue::new(pixels).range(-400..=400).prefix(name));
            }
            removed = ui
                .button("×")
                .accessible_name(format!("Remove note {}", index + 1))
                .clicked()
                .then_some(index)
                .or(removed);
        });
    }
    removed.inspect(|&index| _ = notes.remove(index));
    is_done |= ui.button("Done").clicked();
    notes.retain(|note| !is_done || !note.text.trim().is_empty());
    // In its first frame, the document does not have the new note yet.
    if notes != context.viewer.document().notes {
        context.edits.push(Edit::SetNotes(notes));
    }
    if is_done { Next::Done } else { Next::Stay }
}
