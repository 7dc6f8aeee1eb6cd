//! The table of a layer's selection or, without one, of all that passes its filters.

use egui::{Align, Rect, RichText, Sense, Ui, UiBuilder, vec2};
use mapsieve_analysis::FeatureSelection;
use mapsieve_core::text::{counted, grouped};
use mapsieve_core::{Error, Shared, Task, Waker};
use mapsieve_engine::{Layer, Order, Page, RowList, RowPager};
use mapsieve_formats::Rows;
use mapsieve_geo::Bounds;

use super::screen::Screen;
use super::scroller::{ROW_HEIGHT, Scroller};
use super::widgets::{cell, closable, complain, value};

/// Sorting takes some 40 bytes a row.
const MAX_ROWS: u64 = 50_000_000;

/// Points of the window that a character takes, about.
const CHARACTER_WIDTH: f32 = 7.2;

pub enum Action {
    Close,
    Export(FeatureSelection),
    Show(Bounds),
}

#[derive(Default)]
pub struct Table {
    /// How many there are, and which, unless they are too many.
    rows: Task<FeatureSelection, (u64, Option<RowList>)>,
    listing: RowPager,
    /// By the field's name, since tiles bring new fields.
    order: Option<(String, bool)>,
    scroller: Scroller,
    /// Of each field. They only grow, so that columns keep still.
    widths: Vec<f32>,
    /// The source row that was clicked, and its geometry.
    marked: Option<(u32, Rows)>,
}

impl Table {
    pub fn show(&mut self, ui: &mut Ui, layer: &mut Layer, are_tiles: bool, waker: &Waker) -> Option<Action> {
        let chosen = layer.pipeline.chosen().or_else(|| self.rows.latest().map(|latest| latest.0.clone()));
        self.rows.want(chosen.clone(), waker, |chosen, _| {
            let count = chosen.count();
            Ok((count, (count <= MAX_ROWS).then(|| Shared::new(chosen.rows()))))
        });
        let latest = self
            .rows
            .latest()
            .map(|(chosen, (count, rows))| (chosen.feature_index.clone(), *count, rows.clone()));
        let (mut action, was_busy) = (None, self.is_busy());
        let is_closed = closable(ui, "Close the table", |ui| {
            let has_selection = layer.pipeline.query.selection.is_some();
            let count = if has_selection {
                layer.pipeline.selected().map(|own| own.1)
            } else {
                latest.as_ref().map(|own| own.1)
            };
            ui.strong(count.map_or("Counting…".into(), |count| {
                if has_selection { format!("{} selected", grouped(count)) } else { counted(count, "row") }
            }));
            if ui.add_enabled(chosen.is_some(), egui::Button::new("Export…")).clicked() {
                action = chosen.map(Action::Export);
            }
            if has_selection && ui.button("Clear the selection").clicked() {
                layer.pipeline.query.selection = None;
            }
            if are_tiles {
                ui.weak(super::explore::TILES_ONLY);
            }
            if was_busy {
                ui.weak("working…");
            }
        });
        self.error().into_iter().for_each(|error| complain(ui, error));
        match latest {
            Some((feature_index, _, Some(rows))) => {
                let area = ui.available_rect_before_wrap();
                let (shown, body) =
                    self.scroller.show(ui, area.with_min_y(area.top() + ROW_HEIGHT), rows.len());
                let order = self.order.as_ref().zip(layer.pipeline.schema.as_ref());
                let order: Option<Order> = order.and_then(|((name, descending), schema)| {
                    Some((schema.index_of(name).ok()?, *descending))
                });
                let mut listing = std::mem::take(&mut self.listing);
                if let Some(page) = listing.page((feature_index, rows), order, shown.clone(), waker) {
                    let ui = &mut ui.new_child(UiBuilder::new().max_rect(body.with_min_y(area.top())));
                    let grid = egui::ScrollArea::horizontal()
                        .auto_shrink(false)
                        .show(ui, |ui| self.grid(ui, page, shown));
                    action = action.or(grid.inner);
                }
                self.listing = listing;
            }
            Some(_) => {
                _ = ui.label(format!(
                    "The table lists up to {} rows. Select or filter, or export them.",
                    grouped(MAX_ROWS)
                ));
            }
            None => {}
        }
        if was_busy != self.is_busy() {
            ui.request_repaint();
        }
        ui.take_available_space();
        is_closed.then_some(Action::Close).or(action)
    }

    fn grid(&mut self, ui: &mut Ui, page: &Page, shown: std::ops::Range<usize>) -> Option<Action> {
        let fields = page.rows.attributes.schema_ref().fields();
        let shown = shown.start.max(page.places.start)..shown.end.min(page.places.end);
        self.widths.resize(fields.len(), 0.0);
        for (column, width) in self.widths.iter_mut().enumerate() {
            let lengths =
                shown.clone().map(|place| page.text(place - page.places.start, column).map_or(4, str::len));
            *width = width.max(
                12.0 + CHARACTER_WIDTH
                    * lengths.fold(fields[column].name().len() + 3, usize::max).min(34) as f32,
            );
        }
        let (area, _) = ui.allocate_exact_size(
            vec2(self.widths.iter().sum::<f32>().max(ui.available_width()), ui.available_height()),
            Sense::hover(),
        );
        let (head, body) = area.split_top_bottom_at_y(area.top() + ROW_HEIGHT);
        let spans = self.widths.iter().scan(area.left(), |left, width| {
            Some(egui::Rangef::new(std::mem::replace(left, *left + width), *left))
        });
        let columns: Vec<_> =
            spans.enumerate().filter(|(_, span)| span.intersects(ui.clip_rect().x_range())).collect();
        let align =
            |column: usize| if fields[column].data_type().is_numeric() { Align::Max } else { Align::Min };
        for &(column, span) in &columns {
            self.header(
                ui,
                Rect::from_x_y_ranges(span, head.y_range()),
                fields[column].name(),
                align(column),
            );
        }
        ui.shrink_clip_rect(body);
        let mut action = None;
        for place in shown {
            let (rect, row) = (self.scroller.rect_of(place, body), place - page.places.start);
            let is_marked = self.marked.as_ref().is_some_and(|marked| marked.0 == page.source_rows[row]);
            if is_marked || place % 2 == 0 {
                ui.painter().rect_filled(
                    rect,
                    0.0,
                    if is_marked { ui.visuals().selection.bg_fill } else { ui.visuals().faint_bg_color },
                );
            }
            for &(column, span) in &columns {
                let (rect, text) = (Rect::from_x_y_ranges(span, rect.y_range()), page.text(row, column));
                let response = ui.interact(rect, ui.scope_id().with((place, column)), Sense::click());
                cell(ui, rect, align(column), value(text));
                response.context_menu(|ui| {
                    if ui.button("Copy").clicked() {
                        ui.copy_text(text.unwrap_or_default().into());
                    }
                });
                if response.clicked() {
                    self.marked = page.rows.take(&[row as u32]).ok().map(|own| (page.source_rows[row], own));
                    action = page.rows.geometries.bounds(row).map(Action::Show);
                }
            }
        }
        action
    }

    /// Clicks sort upwards, then downwards, and then not at all.
    fn header(&mut self, ui: &mut Ui, rect: Rect, name: &str, align: Align) {
        let descending = self.order.as_ref().filter(|order| order.0 == name).map(|order| order.1);
        let response = ui
            .interact(rect, ui.scope_id().with(name), Sense::click())
            .accessible_name(format!("Sort by {name}"));
        ui.painter().rect_filled(
            rect.shrink2(vec2(0.5, 0.0)),
            0.0,
            ui.style().interact(&response).weak_bg_fill,
        );
        let (title, corner) = rect.split_left_right_at_x(rect.right() - descending.map_or(0.0, |_| 12.0));
        cell(ui, title, align, RichText::new(name).strong());
        if let Some(down) = descending.map(|descending| if descending { 1.0 } else { -1.0 }) {
            let arrow = [vec2(-4.0, -2.5), vec2(4.0, -2.5), vec2(0.0, 3.0)]
                .map(|own| corner.center() + own * down - vec2(2.0, 0.0));
            ui.painter().add(egui::Shape::convex_polygon(
                arrow.into(),
                ui.visuals().strong_text_color(),
                egui::Stroke::NONE,
            ));
        }
        if response.clicked() {
            self.order = (descending != Some(true)).then(|| (name.into(), descending.is_some()));
            self.scroller = Scroller::default();
        }
    }

    pub fn highlight(&self, screen: &Screen) {
        self.marked
            .iter()
            .filter_map(|marked| marked.1.geometries.shape(0))
            .for_each(|shape| screen.highlight(shape));
    }

    fn error(&self) -> Option<&Error> {
        self.rows.error().or(self.listing.error())
    }

    pub fn is_busy(&self) -> bool {
        self.rows.is_busy() || self.listing.is_busy()
    }
}
