//! The colours of the panels.

use egui::{Color32, Ui};
use mapsieve_style::{Color, Theme};

pub fn apply(context: &egui::Context, theme: Theme) {
    let (base, panel, text, accent) = match theme {
        Theme::Dark => (egui::Theme::Dark, 0x15_1a21, 190, 0x2a_5d8f),
        Theme::Light => (egui::Theme::Light, 0xf6_f7f9, 55, 0xb4_d7f7),
    };
    context.set_theme(base);
    // Ctrl and + or - would otherwise resize the panels as well as zoom the map.
    context.options_mut(|options| options.zoom_with_keyboard = false);
    context.style_mut_of(base, |style| {
        style.visuals.panel_fill = color(Color::hex(panel));
        style.visuals.window_fill = style.visuals.panel_fill;
        style.visuals.selection.bg_fill = color(Color::hex(accent));
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(text);
        style.visuals.error_fg_color = color(Color::hex([0xff_8278, 0xc0_2b1f][theme as usize]));
        // A floating one would hide the figures beside it.
        style.spacing.scroll = egui::style::ScrollStyle::solid();
        // It would keep the window drawing.
        style.visuals.text_cursor.blink = false;
        style.interaction.selectable_labels = false;
    });
}

pub fn color(Color([red, green, blue, _]): Color) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

/// The colour of bars and of what is being selected.
pub fn accent(ui: &Ui) -> Color32 {
    color(Color::hex(if ui.visuals().dark_mode { 0x5c_b3f5 } else { 0x1f_72c4 }))
}

/// The background of text that lies over the map.
pub fn plate(ui: &Ui) -> Color32 {
    ui.visuals().panel_fill.gamma_multiply(0.85)
}
