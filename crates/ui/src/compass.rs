//! The compass on the map.

use egui::{Color32, Pos2, Rect, Sense, Shape, Stroke, Ui, vec2};
use glam::DVec2;
use mapsieve_geo::Camera;

use super::theme::plate;

const RADIUS: f32 = 15.0;
const NORTH_COLOR: Color32 = Color32::from_rgb(0xe5, 0x53, 0x53);

/// The pitch that a click gives to a flat map.
const USUAL_PITCH: f64 = 50.0;

/// Shows it above the scale bar. A click returns the degrees by which the bearing and the pitch are to change.
pub fn show(ui: &Ui, area: Rect, camera: Camera) -> Option<DVec2> {
    let center = area.left_bottom() + vec2(8.0 + RADIUS, -40.0 - RADIUS);
    let button = ui.interact(
        Rect::from_center_size(center, vec2(2.0, 2.0) * RADIUS),
        ui.scope_id().with("compass"),
        Sense::CLICK,
    );
    let rim = if button.hovered() { ui.visuals().text_color() } else { ui.visuals().weak_text_color() };
    ui.painter().circle(center, RADIUS, plate(ui), Stroke::new(1.0, rim.gamma_multiply(0.6)));
    let place = |offset: DVec2| -> Pos2 {
        let turned = DVec2::from_angle(-camera.bearing.to_radians()).rotate(offset).as_vec2();
        center + vec2(turned.x, turned.y * camera.pitch.to_radians().cos().sqrt() as f32)
    };
    for (tip, color) in [(-11.0, NORTH_COLOR), (11.0, ui.visuals().text_color())] {
        let corners = [DVec2::X * -4.0, DVec2::Y * tip, DVec2::X * 4.0].map(place);
        ui.painter().add(Shape::convex_polygon(corners.into(), color, Stroke::NONE));
    }
    let (name, turn) = if camera.is_turned() {
        ("Face north, and look straight down", DVec2::new(-camera.bearing, -camera.pitch))
    } else {
        ("Tilt the map", DVec2::Y * USUAL_PITCH)
    };
    button
        .accessible_name(name)
        .on_hover_text(format!("{name}. A drag with the right button turns and tilts it."))
        .clicked()
        .then_some(turn)
}
