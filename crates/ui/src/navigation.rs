//! From pointer, wheel, touch and keys to the camera.

use egui::{Event, InputState, Key, MouseWheelUnit, PointerButton, Response, Ui};
use glam::{DVec2, UVec2};
use mapsieve_document::Edit;
use mapsieve_engine::Motion;
use mapsieve_geo::{Camera, View};

use super::edits::Edits;

const LEVELS_PER_NOTCH: f64 = 0.5;
const LEVELS_PER_POINT: f64 = 1.0 / 150.0;
const KEY_STEP: f64 = 120.0;

/// The degrees of bearing and of pitch for a point of a drag and for a key, as in MapLibre.
const DEGREES_PER_POINT: DVec2 = DVec2::new(0.8, -0.5);
const DEGREES_PER_KEY: DVec2 = DVec2::new(-15.0, 10.0);

/// A turn that ends within so many degrees of north snaps to it.
const SNAP_DEGREES: f64 = 7.0;

#[derive(Default)]
pub struct Navigation {
    motion: Motion,
    /// Whether the last drag turns and tilts the map.
    is_turning: bool,
    /// Set while the keys step through a tour, or belong to a dialog.
    pub ignores_keys: bool,
    /// Set while a tool has another use for them.
    pub ignores_double_clicks: bool,
}

pub fn pixels(points: egui::Vec2) -> DVec2 {
    DVec2::new(points.x.into(), points.y.into())
}

fn turned_by(camera: Camera, degrees: DVec2) -> Camera {
    camera.turned(camera.bearing + degrees.x, camera.pitch + degrees.y)
}

impl Navigation {
    /// Eases the camera by so many degrees of bearing and of pitch.
    pub fn turn(&mut self, degrees: DVec2) {
        self.motion.turn(degrees);
    }

    /// Moves the camera, and returns whether it is moving.
    pub fn steer(&mut self, ui: &Ui, area: &Response, edits: &mut Edits, takes_drags: bool) -> bool {
        let mut camera = edits.camera();
        let was_moving = self.motion.is_moving();
        let projection =
            View::new(camera, pixels(area.rect.size()).as_uvec2().max(UVec2::ONE), 1.0).projection();
        let ground_at =
            |at: egui::Pos2| projection.ground_at(projection.principal + pixels(at - area.rect.center()));
        let pointer = ui.pointer_latest_pos().unwrap_or(area.rect.center());
        let anchor = ground_at(pointer);
        let pan_by = |points: egui::Vec2| anchor - ground_at(pointer - points);
        if area.drag_started() || edits.is_fitting() {
            self.motion = Motion::default();
            self.is_turning =
                area.dragged_by(PointerButton::Secondary) || ui.input(|input| input.modifiers.ctrl);
        }
        let takes_drags = takes_drags && !self.is_turning;
        if area.dragged() && self.is_turning {
            camera = turned_by(camera, pixels(area.drag_delta()) * DEGREES_PER_POINT);
        } else if area.dragged() && takes_drags && ui.multi_touch().is_none() {
            camera = camera.panned(pan_by(area.drag_delta()));
            ui.set_cursor_icon(egui::CursorIcon::Grabbing);
        } else if area.drag_stopped() && self.is_turning && camera.bearing.abs() < SNAP_DEGREES {
            self.motion.turn(DVec2::X * -camera.bearing);
        }
        let (hovered, released, double_clicked) =
            (area.contains_pointer(), area.drag_stopped() && takes_drags, area.double_clicked());
        let has_keys = !ui.egui_wants_keyboard_input() && !self.ignores_keys;
        ui.input(|input| {
            if released {
                self.motion.fling(pan_by(input.pointer.velocity() / 1000.0) * 1000.0);
            }
            if double_clicked && !self.ignores_double_clicks {
                self.motion.zoom(if input.modifiers.shift { -1.0 } else { 1.0 }, anchor);
            }
            if hovered {
                self.zoom_by_wheel_and_touch(input, anchor, &mut camera);
            }
            if has_keys {
                self.move_by_keys(input);
            }
            // The time since the last frame means nothing after a pause.
            camera =
                self.motion.advance(camera, if was_moving { input.unstable_dt.into() } else { 1.0 / 60.0 });
        });
        if camera != edits.camera() {
            // The user has taken over: data that opens later must not move the camera.
            edits.push(Edit::SetCamera(camera));
        }
        if self.motion.is_moving() {
            ui.request_repaint();
        }
        self.motion.is_moving() || area.dragged()
    }

    /// Notches are eased; trackpads and fingers are smooth already, and are followed directly.
    fn zoom_by_wheel_and_touch(&mut self, input: &InputState, anchor: DVec2, camera: &mut Camera) {
        let mut direct = input.multi_touch().map_or(0.0, |touch| f64::from(touch.zoom_delta).log2());
        if let Some(touch) = input.multi_touch() {
            let degrees = DVec2::new(
                -f64::from(touch.rotation_delta).to_degrees(),
                f64::from(touch.translation_delta.y) * DEGREES_PER_POINT.y,
            );
            *camera = turned_by(*camera, degrees);
        }
        for event in &input.events {
            match *event {
                Event::MouseWheel { unit: MouseWheelUnit::Point, delta, .. } => {
                    direct += f64::from(delta.y) * LEVELS_PER_POINT;
                }
                Event::MouseWheel { delta, .. } => {
                    self.motion.zoom(f64::from(delta.y) * LEVELS_PER_NOTCH, anchor);
                }
                Event::Zoom(factor) => direct += f64::from(factor).log2(),
                Event::Rotate(radians) => {
                    *camera = turned_by(*camera, DVec2::X * -f64::from(radians).to_degrees());
                }
                _ => {}
            }
        }
        if direct != 0.0 {
            *camera = camera.zoomed(direct, anchor);
        }
    }

    fn move_by_keys(&mut self, input: &InputState) {
        let presses = |key| input.num_presses(key) as f64;
        let step = DVec2::new(
            presses(Key::ArrowLeft) - presses(Key::ArrowRight),
            presses(Key::ArrowUp) - presses(Key::ArrowDown),
        );
        if input.modifiers.shift {
            self.motion.turn(step * DEGREES_PER_KEY);
        } else {
            self.motion.pan(step * KEY_STEP);
        }
        let levels = presses(Key::Plus) + presses(Key::Equals) - presses(Key::Minus);
        if levels != 0.0 {
            self.motion.zoom(levels, DVec2::ZERO);
        }
    }
}
