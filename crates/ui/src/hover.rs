//! The highlight and the tooltip of the feature under the cursor.

use egui::{Label, PopupAnchor, Response, RichText, Tooltip, Ui};
use glam::UVec2;
use mapsieve_analysis::NearestRow;
use mapsieve_core::text::{counted, grouped};
use mapsieve_core::{Shared, Task};
use mapsieve_engine::{CellQuery, Engine, Hit, Layer, Page, PickQuery, RowList, RowPager};

use super::screen::Screen;
use super::widgets::value;

const FIELDS: usize = 6;

#[derive(Default)]
pub struct Hover {
    hits: Task<PickQuery, Vec<Hit>>,
    cell: Task<CellQuery, u64>,
    /// The same list stands for the same row, so that it is read once.
    row: Shared<Vec<u32>>,
    /// The row is read again when a count by area changes.
    added: Option<mapsieve_analysis::AddedColumn>,
    pager: RowPager,
}

impl Hover {
    /// Shows the feature at `at`, which is absent while the cursor is elsewhere or busy.
    pub fn show(
        &mut self,
        ui: &Ui,
        area: &Response,
        screen: &Screen,
        at: Option<egui::Pos2>,
        engine: &Engine,
    ) {
        let cell = at.and_then(|at| CellQuery::new(engine, screen.world_at(at)));
        self.cell.want(cell, engine.waker(), CellQuery::count);
        if let Some((CellQuery { layer, cell, .. }, &count)) =
            self.cell.latest().filter(|(_, count)| **count > 0)
        {
            (self.hits, self.pager) = Default::default();
            let (min, max) = cell.to_world();
            screen.polygons_of((min, max)).for_each(|corners| {
                screen.frame(
                    corners,
                    egui::Color32::TRANSPARENT,
                    egui::Stroke::new(1.5, screen.foreground()),
                    "",
                );
            });
            return tooltip(ui, area, layer, |ui| {
                _ = ui.label(format!("{} in this cell", counted(count, "point")));
            });
        }
        let query = at.map(|at| PickQuery::new(engine, screen.world_at(at), false));
        let hits = self.hits.want(query, engine.waker(), PickQuery::run).map_or(&[][..], Vec::as_slice);
        let Some((hit, NearestRow { row, position })) =
            hits.first().and_then(|hit| Some((hit, hit.found.best?)))
        else {
            self.pager = RowPager::default();
            return;
        };
        let added = hit.index.row_source.added();
        if **self.row != [row] || self.added != added {
            (self.row, self.added) = (Shared::new(vec![row]), added);
        }
        let page = self.pager.page(
            RowList { index: hit.index.clone(), rows: self.row.clone() },
            None,
            0..1,
            engine.waker(),
        );
        let page = page.filter(|page| page.index == hit.index);
        match (position, page.and_then(|page| page.rows.geometries.shape(0))) {
            (Some(position), _) => screen.ring(UVec2::from(position).as_dvec2()),
            (None, Some(shape)) => screen.highlight(shape),
            (None, None) => {}
        }
        let others = hits.iter().map(|hit| hit.found.count).sum::<u64>() - 1;
        let Some((page, layer)) = page.zip(engine.data_layers().find(|layer| layer.id == hit.layer)) else {
            return;
        };
        tooltip(ui, area, &hit.name, |ui| {
            summary(ui, page, layer);
            if others > 0 {
                ui.weak(format!("and {} more; click to list them", grouped(others)));
            }
        });
    }

    #[cfg(test)]
    pub fn is_busy(&self) -> bool {
        self.hits.is_busy() || self.cell.is_busy() || self.pager.is_busy()
    }
}

fn tooltip(ui: &Ui, area: &Response, title: &str, content: impl FnOnce(&mut Ui)) {
    let mut tooltip =
        Tooltip::always_open(ui.ctx().clone(), area.layer_id, area.id, PopupAnchor::Pointer).gap(16.0);
    tooltip.popup = tooltip.popup.interactable(false);
    tooltip.show(|ui| {
        ui.label(super::theme::bold(title));
        content(ui);
    });
}

/// Lists a few of the fields, with names and the fields in use first.
fn summary(ui: &mut Ui, page: &Page, layer: &Layer) {
    let query = &layer.settings.query;
    let is_used = |name: &str| {
        [&query.color_by, &query.size_by].into_iter().flatten().any(|by| by.field == name)
            || query.areas.as_ref().is_some_and(|areas| areas.field() == name)
    };
    let is_name = |name: &str| ["name", "title"].iter().any(|word| name.eq_ignore_ascii_case(word));
    let mut fields: Vec<_> = page.fields(0).filter(|&(name, text)| text.is_some() || is_used(name)).collect();
    fields.sort_by_key(|&(name, _)| (!is_name(name), !is_used(name)));
    egui::Grid::new("fields").max_col_width(260.0).spacing([10.0, 1.0]).min_row_height(0.0).show(ui, |ui| {
        for (name, text) in fields.into_iter().take(FIELDS) {
            ui.add(Label::new(RichText::new(name).weak()).extend());
            let short = text.map(|text| {
                text.char_indices().nth(44).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
            });
            ui.add(Label::new(value(short.as_deref())).extend());
            ui.end_row();
        }
    });
}
