//! Scrolling through rows of one height. egui's own offset is an `f32`, which loses rows among millions.

use std::ops::Range;

use egui::{Rect, Sense, Ui, pos2, vec2};

pub const ROW_HEIGHT: f32 = 19.0;
const BAR_WIDTH: f32 = 10.0;
const MIN_HANDLE_HEIGHT: f32 = 24.0;

#[derive(Default)]
pub struct Scroller {
    /// The row at the top.
    first: f64,
}

impl Scroller {
    /// Puts a bar on the right of `area`. Returns the rows that show, and the rest of the area.
    pub fn show(&mut self, ui: &mut Ui, area: Rect, rows: usize) -> (Range<usize>, Rect) {
        let (body, bar) = area.split_left_right_at_x(area.right() - BAR_WIDTH);
        let fitting = f64::from(area.height() / ROW_HEIGHT);
        let last = (rows as f64 - fitting).max(0.0);
        if ui.rect_contains_pointer(area) {
            self.first -= f64::from(ui.input(|input| input.smooth_scroll_delta.y) / ROW_HEIGHT);
        }
        let handle = (area.height() * (fitting / rows as f64) as f32).max(MIN_HANDLE_HEIGHT);
        let travel = area.height() - handle;
        if last > 0.0 && travel > 0.0 {
            let response = ui
                .interact(bar, ui.scope_id().with("rows"), Sense::click_and_drag())
                .accessible_name("Scroll the rows");
            if let Some(pointer) = response.interact_pointer_pos() {
                self.first = last * f64::from((pointer.y - bar.top() - handle / 2.0) / travel);
            }
            let top = bar.top() + travel * (self.first / last).clamp(0.0, 1.0) as f32;
            let handle = Rect::from_min_size(pos2(bar.left() + 2.0, top), vec2(BAR_WIDTH - 3.0, handle));
            ui.painter().rect_filled(handle, 3.0, ui.style().interact(&response).bg_fill);
        }
        self.first = self.first.clamp(0.0, last);
        (self.first as usize..rows.min((self.first + fitting).ceil() as usize), body)
    }

    pub fn rect_of(&self, row: usize, body: Rect) -> Rect {
        let top = body.top() + (row as f64 - self.first) as f32 * ROW_HEIGHT;
        Rect::from_x_y_ranges(body.x_range(), top..=top + ROW_HEIGHT)
    }
}
