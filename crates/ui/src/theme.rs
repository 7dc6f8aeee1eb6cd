//! The fonts, colours and spacing of the panels.

use std::sync::Arc;

use egui::{Color32, FontData, FontDefinitions, FontFamily, FontId, RichText, Stroke, TextStyle, Ui, vec2};
use mapsieve_style::{Color, Theme};

const BOLD: &str = "bold";

/// The fonts come into use with the next pass.
pub fn load_fonts(context: &egui::Context) {
    let mut fonts = FontDefinitions::default();
    let [regular, bold, ..] = mapsieve_assets::FONTS;
    // Icons are lowered to the middle of the letters.
    for (name, bytes, y_offset_factor) in
        [("regular", regular, 0.0), (BOLD, bold, 0.0), ("icons", mapsieve_assets::ICONS, 0.08)]
    {
        let tweak = egui::FontTweak { y_offset_factor, ..Default::default() };
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(bytes).tweak(tweak)));
    }
    let others = fonts.families[&FontFamily::Proportional].clone();
    for (family, first) in [(FontFamily::Proportional, "regular"), (FontFamily::Name(BOLD.into()), BOLD)] {
        fonts.families.insert(family, [vec![first.into(), "icons".into()], others.clone()].concat());
    }
    context.set_fonts(fonts);
}

pub fn apply(context: &egui::Context, theme: Theme) {
    let pick = |by_theme: [u32; 2]| color(Color::hex(by_theme[theme as usize]));
    let base = if theme == Theme::Dark { egui::Theme::Dark } else { egui::Theme::Light };
    context.set_theme(base);
    // Ctrl and + or - would otherwise resize the panels as well as zoom the map.
    context.options_mut(|options| options.zoom_with_keyboard = false);
    context.style_mut_of(base, |style| {
        let (visuals, border) = (&mut style.visuals, Stroke::new(1.0, pick([0x2e_3642, 0xd8_dce3])));
        visuals.panel_fill = pick([0x15_1a21, 0xf1_f3f6]);
        visuals.window_fill = pick([0x1e_242d, 0xff_ffff]);
        visuals.extreme_bg_color = pick([0x10_141a, 0xf6_f7f9]);
        visuals.window_stroke = border;
        visuals.selection.bg_fill = pick([0x25_5387, 0xc9_e2fb]);
        visuals.selection.stroke.color = pick([0xe4_f1ff, 0x0f_4c8a]);
        visuals.weak_text_color = Some(pick([0x8f_9aaa, 0x63_6c7a]));
        visuals.error_fg_color = pick([0xff_8278, 0xc0_2b1f]);
        visuals.warn_fg_color = pick([0xf0_b55a, 0x96_5800]);
        (visuals.window_corner_radius, visuals.menu_corner_radius) = (10.into(), 7.into());
        visuals.slider_trailing_fill = true;
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.bg_stroke = border;
        for (state, fill) in [
            (&mut widgets.inactive, [0x2b_333f, 0xe7_eaef]),
            (&mut widgets.hovered, [0x38_4251, 0xda_dfe7]),
            (&mut widgets.active, [0x43_4f61, 0xcd_d4de]),
            (&mut widgets.open, [0x38_4251, 0xda_dfe7]),
        ] {
            (state.bg_fill, state.weak_bg_fill, state.corner_radius) = (pick(fill), pick(fill), 5.into());
        }
        for state in [&mut widgets.noninteractive, &mut widgets.inactive] {
            state.fg_stroke.color = pick([0xd3_d9e2, 0x2a_303a]);
        }
        // It would keep the window drawing.
        visuals.text_cursor.blink = false;
        // A floating one would hide the figures beside it.
        style.spacing.scroll = egui::style::ScrollStyle::solid();
        (style.spacing.item_spacing, style.spacing.button_padding) = (vec2(6.0, 4.0), vec2(7.0, 2.0));
        style.spacing.interact_size.y = 22.0;
        style.interaction.selectable_labels = false;
        style.text_styles.insert(TextStyle::Small, FontId::proportional(11.5));
    });
}

pub fn bold(text: impl Into<String>) -> RichText {
    RichText::new(text).family(FontFamily::Name(BOLD.into()))
}

pub fn color(Color([red, green, blue, _]): Color) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

/// The colour of bars, of what is chosen and of what is being selected.
pub fn accent(ui: &Ui) -> Color32 {
    color(Color::hex(if ui.visuals().dark_mode { 0x5c_b3f5 } else { 0x1f_72c4 }))
}

/// The background of text that lies over the map.
pub fn plate(ui: &Ui) -> Color32 {
    ui.visuals().window_fill.gamma_multiply(0.93)
}
