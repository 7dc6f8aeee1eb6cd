//! What lies over the map: scale bar, cursor position, attribution and notices.

use egui::{Align2, FontId, Pos2, Rect, Response, Stroke, Ui, vec2};
use mapsieve_core::text::round_distance;
use mapsieve_engine::{Engine, Notice, Severity};
use mapsieve_geo::{Camera, LonLat, WORLD};

use super::navigation::pixels;
use super::theme::plate;

const INSET: f32 = 8.0;
const MAX_BAR_POINTS: f64 = 120.0;

pub fn show(ui: &mut Ui, area: &Response, engine: &Engine, camera: Camera, frame_notices: &[Notice]) {
    let inner = area.rect.shrink(INSET);
    let credits = engine.credits();
    if !credits.is_empty() {
        caption(ui, Align2::RIGHT_BOTTOM, inner.right_bottom(), credits, (inner.width() - 260.0).max(140.0));
    }
    let under_pointer = area.hover_pos().map(|pointer| camera.world_at(pixels(pointer - area.rect.center())));
    let place = LonLat::from_world(
        under_pointer.filter(|world| (0.0..=WORLD).contains(&world.y)).unwrap_or(camera.center),
    )
    .wrapped();
    let decimals = 2 + (camera.zoom / 4.0) as usize;
    let position = format!("{:.decimals$}, {:.decimals$}   zoom {:.1}", place.lon, place.lat, camera.zoom);
    let label = caption(ui, Align2::LEFT_BOTTOM, inner.left_bottom(), position, inner.width());
    scale_bar(ui, label.left_top() - vec2(0.0, 6.0), camera);

    let notices = engine.notices();
    ui.scope_builder(
        egui::UiBuilder::new()
            .max_rect(Rect::from_min_size(inner.min, vec2(inner.width().min(560.0), inner.height()))),
        |ui| {
            // The notes of sources are listed under their names.
            for notice in
                frame_notices.iter().chain(notices.iter().filter(|notice| notice.severity != Severity::Note))
            {
                let color = match notice.severity {
                    Severity::Note => ui.visuals().strong_text_color(),
                    Severity::Warning => ui.visuals().warn_fg_color,
                    Severity::Incomplete => ui.visuals().error_fg_color,
                };
                egui::Frame::popup(ui.style()).show(ui, |ui| {
                    ui.add(
                        egui::Label::new(egui::RichText::new(&notice.text).color(color))
                            .wrap()
                            .selectable(true),
                    )
                });
            }
        },
    );
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        ui.painter().rect_filled(area.rect, 0.0, plate(ui));
        ui.painter().text(
            area.rect.center(),
            Align2::CENTER_CENTER,
            "Drop to open",
            FontId::proportional(28.0),
            ui.visuals().text_color(),
        );
    }
}

fn caption(ui: &Ui, anchor: Align2, at: Pos2, text: String, width: f32) -> Rect {
    let padding = vec2(4.0, 2.0);
    let galley = ui.painter().layout(text, FontId::proportional(11.5), ui.visuals().text_color(), width);
    let rect = anchor.anchor_size(at, galley.size() + 2.0 * padding);
    ui.painter().rect_filled(rect, 3.0, plate(ui));
    ui.painter().galley(rect.min + padding, galley, ui.visuals().text_color());
    rect
}

fn scale_bar(ui: &Ui, start: Pos2, camera: Camera) {
    let metres_per_point = LonLat::from_world(camera.center).metres_per_unit() * camera.resolution();
    let (metres, label) = round_distance(metres_per_point * MAX_BAR_POINTS);
    let (end, tick) = (start + vec2((metres / metres_per_point) as f32, 0.0), vec2(0.0, -6.0));
    ui.painter()
        .line(vec![start + tick, start, end, end + tick], Stroke::new(1.5, ui.visuals().text_color()));
    caption(ui, Align2::LEFT_BOTTOM, start + vec2(3.0, -3.0), label, f32::INFINITY);
}
