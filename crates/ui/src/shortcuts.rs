//! Keys, and the sheet that lists them.

use egui::{Key, Modifiers, Ui};

/// Only debug builds have this key.
const LOSE_DEVICE: &str = "Ctrl+Shift+G";

const SHEET: [(&str, &str); 23] = [
    ("Drag, arrow keys", "Pan"),
    ("Wheel, pinch, + and -", "Zoom"),
    ("Double click", "Zoom in; with Shift, out"),
    ("Click", "List what is under the cursor"),
    ("F", "Fit to the data"),
    ("G", "Go to a city or a coordinate"),
    ("B, S, A", "Select by box, lasso or area"),
    ("Esc", "Close the list; clear the selection"),
    ("Space", "Play or pause time"),
    ("L, E, P, T", "Layers, Explore, Profiler, Table"),
    ("C", "Freeze the cull view"),
    ("D", "Dark or light"),
    ("Y", "Styled, or by layer"),
    ("I", "Save or copy a picture"),
    ("M", "Add a stop to the tour"),
    ("F5", "Present; arrows or a clicker step, Esc ends"),
    ("H, T, N, A, B", "There: contrast, large text, counter, autoplay, blank"),
    ("Ctrl+Z, Ctrl+Shift+Z", "Undo, redo"),
    ("O, or drop files", "Open files, folders or a project"),
    ("Ctrl+S", "Save the project"),
    ("R", "Read the sources again"),
    (LOSE_DEVICE, "Start the GPU device anew"),
    ("?", "This sheet"),
];

/// Whether a key was pressed, other than to type into a field.
pub fn pressed(ui: &Ui, key: Key) -> bool {
    !ui.egui_wants_keyboard_input() && ui.input(|input| input.key_pressed(key) && !input.modifiers.command)
}

/// Consumes a key that was pressed with Ctrl, or Cmd on a Mac. Ask for its variant with Shift first.
pub fn commanded(ui: &Ui, also: Modifiers, key: Key) -> bool {
    !ui.egui_wants_keyboard_input() && ui.input_mut(|input| input.consume_key(Modifiers::COMMAND | also, key))
}

pub fn sheet(ui: &mut Ui) {
    egui::Grid::new("keys").show(ui, |ui| {
        for (keys, effect) in
            SHEET.into_iter().filter(|&(keys, _)| cfg!(debug_assertions) || keys != LOSE_DEVICE)
        {
            ui.strong(keys);
            ui.label(effect);
            ui.end_row();
        }
    });
}
