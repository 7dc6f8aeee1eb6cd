//! A histogram on which a range is drawn, moved and resized by dragging, and cleared by a click beside it.

use egui::{Align2, CursorIcon, FontId, Rect, Sense, Stroke, Ui, pos2, vec2};
use mapsieve_analysis::{Axis, Unit};
use mapsieve_core::text::grouped;

use super::theme::accent;

/// Points of the window within which an edge of the range is taken hold of.
const GRIP: f32 = 5.0;
const LABEL_HEIGHT: f32 = 14.0;

/// A range in bins, counted from the start of the axis.
pub type Span = [f64; 2];

pub struct Histogram<'a> {
    pub name: &'a str,
    pub axis: Axis,
    pub unit: Unit,
    /// All features of each bin, and those that are kept.
    pub bins: &'a [[u64; 2]],
    pub brush: Option<Span>,
    pub height: f32,
}

/// What a drag has taken hold of.
#[derive(Clone, Copy)]
enum Grip {
    /// One edge of the range. The other stays at `fixed`.
    Edge { fixed: f64 },
    /// The whole range as it was when it was taken hold of at `held`.
    Whole { span: Span, held: f64 },
}

impl Histogram<'_> {
    /// Shows the histogram, and returns whether the user has changed the brush.
    pub fn show(&mut self, ui: &mut Ui) -> bool {
        let (whole, _) =
            ui.allocate_exact_size(vec2(ui.available_width(), self.height + LABEL_HEIGHT), Sense::hover());
        let (plot, len) = (whole.with_max_y(whole.bottom() - LABEL_HEIGHT), self.axis.bins as f64);
        let response = ui.interact(plot, ui.scope_id().with(self.name), Sense::click_and_drag());
        let response = response.accessible_name(format!("Histogram of {}", self.name));
        let place_at = |x: f32| (f64::from((x - plot.left()) / plot.width()) * len).clamp(0.0, len);
        let reach = f64::from(GRIP / plot.width()) * len;
        let (before, bars) = (self.brush, self.bins.len());
        let grip_at = |place: f64| match before {
            Some([from, to])
                if (from + reach..to - reach).contains(&place)
                    || (to - from < 3.0 * reach && (from..=to).contains(&place)) =>
            {
                Grip::Whole { span: [from, to], held: place }
            }
            Some([from, to]) if (place - from).abs() <= reach => Grip::Edge { fixed: to },
            Some([from, to]) if (place - to).abs() <= reach => Grip::Edge { fixed: from },
            _ => Grip::Edge { fixed: place },
        };
        if let Some(origin) =
            ui.input(|input| input.pointer.press_origin()).filter(|_| response.drag_started())
        {
            ui.data_mut(|data| data.insert_temp(response.id, grip_at(place_at(origin.x))));
        }
        let grip = ui
            .data(|data| data.get_temp(response.id))
            .filter(|_| response.dragged() || response.drag_stopped());
        match (response.interact_pointer_pos().map(|at| place_at(at.x)), grip) {
            (Some(place), Some(Grip::Edge { fixed: other })) => {
                self.brush = Some([place.min(other), place.max(other)]);
            }
            (Some(place), Some(Grip::Whole { span: [from, to], held })) => {
                let shift = (place - held).min(len - to).max(-from);
                self.brush = Some([from + shift, to + shift]);
            }
            (Some(place), None) if response.clicked() && !matches!(grip_at(place), Grip::Whole { .. }) => {
                self.brush = None;
            }
            _ => {}
        }
        self.paint(ui, whole, plot);
        if let Some(place) =
            response.hover_pos().map(|at| place_at(at.x)).filter(|_| !response.dragged() && bars > 0)
        {
            let is_inside = matches!(grip_at(place), Grip::Whole { .. });
            ui.set_cursor_icon(if is_inside { CursorIcon::Grab } else { CursorIcon::ResizeHorizontal });
            let bin = (place as usize).min(bars - 1);
            response.on_hover_text_at_pointer(format!(
                "from {}: {}",
                self.label(bin),
                grouped(self.bins[bin][0])
            ));
        }
        self.brush != before
    }

    fn label(&self, edge: usize) -> String {
        self.unit.label(self.axis.edge(edge), self.axis.step)
    }

    fn paint(&self, ui: &Ui, whole: Rect, plot: Rect) {
        let (painter, visuals) = (ui.painter(), ui.visuals());
        let x_of =
            |place: f64| plot.left() + plot.width() * (place / self.axis.bins as f64).clamp(0.0, 1.0) as f32;
        painter.rect_filled(plot, 2.0, visuals.extreme_bg_color);
        let peak = self.bins.iter().map(|bin| bin[0]).max().unwrap_or(0) as f32;
        for (index, bin) in self.bins.iter().enumerate() {
            let span = x_of(index as f64) + 0.5..=x_of(index as f64 + 1.0) - 0.5;
            for (&count, color) in bin
                .iter()
                .zip([visuals.weak_text_color().gamma_multiply(0.5), accent(ui)])
                .filter(|&(&count, _)| count > 0)
            {
                // A lone feature shows beside millions.
                let top = plot.bottom() - ((plot.height() - 3.0) * count as f32 / peak).max(1.5);
                painter.rect_filled(Rect::from_x_y_ranges(span.clone(), top..=plot.bottom()), 0.0, color);
            }
        }
        if let Some([from, to]) = self.brush {
            let brush = Rect::from_x_y_ranges(x_of(from)..=x_of(to), plot.y_range());
            painter.rect(
                brush,
                2.0,
                accent(ui).gamma_multiply(0.12),
                Stroke::new(1.0, visuals.strong_text_color()),
                egui::StrokeKind::Middle,
            );
        }
        let (last, font) = (self.axis.bins, FontId::proportional(10.5));
        let middle = (plot.width() > 480.0 || !matches!(self.unit, Unit::Time { .. })) && last > 3;
        let marks = [(0, Align2::LEFT_BOTTOM), (last, Align2::RIGHT_BOTTOM)];
        for (edge, anchor) in marks.into_iter().chain(middle.then_some((last / 2, Align2::CENTER_BOTTOM))) {
            painter.text(
                pos2(x_of(edge as f64), whole.bottom()),
                anchor,
                self.label(edge),
                font.clone(),
                visuals.weak_text_color(),
            );
        }
    }
}
