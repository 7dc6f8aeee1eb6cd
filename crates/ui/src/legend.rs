//! The legends of the layers that are shown. A click on an entry hides or shows its features.

use egui::{Align2, Button, Color32, Rect, RichText, Ui, vec2};
use mapsieve_analysis::FeatureStyles;
use mapsieve_document::LayerQuery;
use mapsieve_engine::{Engine, ShownLegend};

use super::edits::Edits;
use super::theme::{color, plate};

const WIDTH: f32 = 190.0;

pub fn show(ui: &Ui, area: Rect, engine: &Engine, edits: &mut Edits) {
    let sources = engine.data().rev().filter(|source| source.is_visible());
    let layers = sources.flat_map(|source| source.layers.values()).filter(|layer| layer.style.visible);
    let legends: Vec<_> = layers
        .filter_map(|layer| Some((layer, layer.pipeline.symbology()?)))
        .flat_map(|(layer, symbology)| symbology.legends().into_iter().map(move |legend| (layer, legend)))
        .collect();
    if legends.is_empty() || area.width() < WIDTH + 60.0 {
        return;
    }
    let content = |ui: &mut Ui| {
        ui.set_max_width(WIDTH);
        ui.spacing_mut().item_spacing.y = 0.0;
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        for (layer, legend) in &legends {
            entries(ui, legend, &mut edits.layer(layer).query);
        }
    };
    let place = egui::Area::new(ui.scope_id().with("legend"))
        .pivot(Align2::RIGHT_TOP)
        .fixed_pos(area.right_top() + vec2(-8.0, 8.0));
    place.default_width(WIDTH).show(ui, |ui| {
        let frame = egui::Frame::new().fill(plate(ui)).corner_radius(5).inner_margin(6);
        let max_height = (area.height() - 70.0).max(40.0);
        frame.show(ui, |ui| {
            egui::ScrollArea::vertical()
                .max_height(max_height)
                .min_scrolled_height(max_height)
                .show(ui, content)
        });
    });
}

fn entries(
    ui: &mut Ui,
    &ShownLegend { legend, is_colored, is_sized }: &ShownLegend<'_>,
    query: &mut LayerQuery,
) {
    let field = &legend.encoding.field;
    ui.strong(&legend.title);
    ui.add_space(2.0);
    for entry in &legend.entries {
        let is_shown = query.keep.get(field).is_none_or(|restriction| entry.class.is_shown(restriction));
        let text = RichText::new(format!("      {}", super::widgets::value(Some(&entry.label)).text()));
        let response = ui.add(
            Button::new(if is_shown { text } else { text.weak().strikethrough() }).frame_when_inactive(false),
        );
        let response = response.accessible_name(&entry.label).on_hover_text(if is_shown {
            "Hide these"
        } else {
            "Show these"
        });
        let fill: Color32 =
            if is_colored { color(legend.color(entry.index)) } else { ui.visuals().text_color() };
        let radius = if is_sized { 2.8 * FeatureStyles::size_factor(entry.index) } else { 5.5 };
        let center = response.rect.left_center() + vec2(10.0, 0.0);
        ui.painter().circle(center, radius, if is_shown { fill } else { Color32::TRANSPARENT }, (1.0, fill));
        if response.clicked() {
            query.restrict(field, |restriction| legend.toggle(&entry.class, restriction));
        }
    }
    ui.add_space(4.0);
}
