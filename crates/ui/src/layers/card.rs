//! One card of the Layers panel: its heading, its menu and its notices. The chosen one has its layer's controls too.

use egui::{Align, Label, Layout, Response, RichText, Sense, Stroke, TextEdit, Ui, UiBuilder, vec2};
use mapsieve_core::text::{bytes, counted, grouped};
use mapsieve_document::{Edit, Framing, Role};
use mapsieve_engine::{Coverage, Engine, Severity, Source};
use mapsieve_io::SourceOptions;

use super::arrange::{Card, CardKey};
use super::chosen::{Chosen, LayerKey, TILES_ONLY};
use super::controls;
use super::state::Layers;
use super::tile_layers::{eye, tile_layers};
use crate::edits::Edits;
use crate::history::History;
use crate::icons;
use crate::legend::paint_mark;
use crate::theme::{accent, bold, color};
use crate::widgets::{icon_button, popup};

impl Card<'_> {
    fn title(&self) -> String {
        self.layer.map_or_else(|| self.source.entry.name.title(), |layer| layer.title().into())
    }

    fn visibility(&self, ui: &mut Ui, edits: &mut Edits) {
        let is_shown = self.source.is_visible() && self.layer.is_none_or(|layer| layer.style.visible);
        if eye(ui, &self.title(), is_shown).clicked() {
            self.layer.iter().for_each(|layer| edits.layer(layer).hidden = is_shown);
            if self.layer.is_none() || !self.source.is_visible() {
                edits.push(Edit::ShowSource { source: self.source.entry.id, visible: !is_shown });
            }
        }
    }

    /// How many of its features are in view.
    fn summary(&self, history: &History) -> String {
        let layers =
            self.source.layers.values().filter(|layer| self.layer.is_none_or(|own| own.id == layer.id));
        let survivors = history
            .frames
            .back()
            .map_or(0, |frame| frame.total(layers.map(|layer| layer.id), |counts| counts.survivors));
        match self.layer {
            _ if let Some(Coverage::Overview { rows, .. }) = self.source.coverage() => {
                format!("Overview of about {}", grouped(rows))
            }
            _ if self.source.coverage() == Some(Coverage::Whole) => {
                format!("{} in view, all loaded", grouped(survivors))
            }
            _ if self.source.coverage().is_some() && survivors > 0 => {
                format!("{} in view so far", grouped(survivors))
            }
            _ if self.source.is_opening() => "Reading…".into(),
            _ if self.source.needs_options() || self.source.failure().is_some() => "Not on the map".into(),
            Some(layer) => {
                let about = if layer.pipeline.is_estimated() { "About " } else { "" };
                format!("{about}{} in view, of {}", grouped(survivors), grouped(layer.resident))
            }
            None => format!("Tiles, {} in view", grouped(survivors)),
        }
    }
}

/// Says what a source has fetched, and offers to fetch what an overview stands for.
fn fetching(ui: &mut Ui, source: &Source, edits: &mut Edits) {
    let traffic = source.traffic();
    if traffic.requests() > 0 {
        let text =
            format!("Fetched {} in {}", bytes(traffic.bytes()), counted(traffic.requests(), "request"));
        ui.label(RichText::new(text).small().weak());
    }
    if let Some(Coverage::Overview { bytes: needed, .. }) = source.coverage()
        && needed > source.entry.options.view_bytes()
        && ui
            .button(format!("Fetch {}", bytes(needed)))
            .on_hover_text("Raises the limit for this source")
            .clicked()
    {
        // The figure is an estimate, and the next view may need a little more.
        let options =
            SourceOptions { fetch_limit: Some(needed.saturating_mul(2)), ..source.entry.options.clone() };
        edits.push(Edit::SetSourceOptions { source: source.entry.id, options: options.into() });
    }
}

impl Layers {
    /// Shows the card at a `place` among `cards`.
    pub(super) fn card(
        &mut self,
        ui: &mut Ui,
        cards: &[Card<'_>],
        place: usize,
        (engine, history): (&Engine, &History),
        edits: &mut Edits,
    ) {
        let card = &cards[place];
        let chosen = self.chosen(engine).filter(|chosen| {
            chosen.source.entry.id == card.source.entry.id
                && card.layer.is_none_or(|layer| layer.id == chosen.layer.id)
        });
        let stroke = if chosen.is_some() && cards.len() > 1 {
            Stroke::new(1.0, accent(ui))
        } else {
            ui.visuals().window_stroke
        };
        let frame =
            egui::Frame::new().fill(ui.visuals().window_fill).stroke(stroke).corner_radius(8).inner_margin(8);
        let shown = frame.show(ui, |ui| {
            let heading = self.heading(ui, cards, place, (engine, history), edits);
            heading.dnd_set_drag_payload(card.key());
            if heading.double_clicked() && card.layer.is_some() {
                self.renaming = Some((card.key(), card.title()));
            }
            if heading.clicked() && chosen.is_some() {
                self.is_folded ^= true;
            } else if let Some(layer) =
                card.layer.or(card.source.layers.values().next()).filter(|_| heading.clicked())
            {
                self.choose(layer);
            }
            let chosen = chosen.filter(|_| !self.is_folded);
            self.notices(ui, card, chosen.is_some(), edits);
            if let Some(chosen) = chosen.filter(|_| !card.source.needs_options()) {
                self.body(ui, chosen, (engine, history), edits);
            }
        });
        let rect = shown.response.rect;
        if let Some((dragged, pointer)) =
            shown.response.dnd_hover_payload::<CardKey>().zip(ui.pointer_latest_pos())
        {
            let is_below = pointer.y > rect.center().y;
            ui.painter().hline(
                rect.x_range(),
                if is_below { rect.bottom() + 1.0 } else { rect.top() },
                Stroke::new(3.0, accent(ui)),
            );
            if let Some(moved) = cards
                .iter()
                .find(|card| card.key() == *dragged)
                .filter(|_| shown.response.dnd_release_payload::<CardKey>().is_some())
            {
                moved.move_to(cards, place + usize::from(is_below), edits);
            }
        }
    }

    fn heading(
        &mut self,
        ui: &mut Ui,
        cards: &[Card<'_>],
        place: usize,
        (engine, history): (&Engine, &History),
        edits: &mut Edits,
    ) -> Response {
        let (card, title) = (&cards[place], cards[place].title());
        let heading =
            ui.scope_builder(UiBuilder::new().id_salt("heading").sense(Sense::click_and_drag()), |ui| {
                ui.horizontal_top(|ui| {
                    ui.spacing_mut().item_spacing = vec2(2.0, 0.0);
                    let (rect, _) = ui.allocate_exact_size(vec2(30.0, 20.0), Sense::hover());
                    let icon = |at, icon| {
                        ui.painter().text(
                            at,
                            egui::Align2::CENTER_CENTER,
                            icon,
                            egui::FontId::proportional(15.0),
                            ui.visuals().weak_text_color(),
                        )
                    };
                    icon(rect.left_center() + vec2(2.0, 0.0), icons::GRIP);
                    match card.layer {
                        Some(layer) => paint_mark(
                            ui,
                            rect.center() + vec2(3.0, 0.0),
                            engine.mark_of(card.source, layer),
                            color(engine.color_of(layer)),
                        ),
                        None => _ = icon(rect.center() + vec2(3.0, 0.0), icons::MAP),
                    }
                    ui.vertical(|ui| {
                        ui.set_width(ui.available_width() - 60.0);
                        self.name(ui, card, edits);
                        ui.label(RichText::new(card.summary(history)).small().weak());
                    });
                    ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
                        let more = icon_button(ui, icons::MORE, &format!("More for {title}"), None);
                        popup(&more, |ui| self.menu(ui, cards, place, edits));
                        card.visibility(ui, edits);
                    });
                });
            });
        heading.response.widget_info(|| {
            egui::WidgetInfo::labeled(egui::accesskit::Role::Button, true, format!("Choose {title}"))
        });
        if heading.response.has_focus() {
            ui.painter().rect_stroke(
                heading.response.rect.expand(3.0),
                5.0,
                ui.visuals().selection.stroke,
                egui::StrokeKind::Middle,
            );
        }
        if heading.response.dragged() {
            ui.set_cursor_icon(egui::CursorIcon::Grabbing);
        }
        heading.response
    }

    fn name(&mut self, ui: &mut Ui, card: &Card<'_>, edits: &mut Edits) {
        let Some(((_, typed), layer)) =
            self.renaming.as_mut().filter(|(key, _)| *key == card.key()).zip(card.layer)
        else {
            ui.add(Label::new(bold(card.title())).wrap());
            return;
        };
        let field = ui.add(TextEdit::singleline(typed)).accessible_name("Name");
        if field.lost_focus() {
            if !ui.input(|input| input.key_pressed(egui::Key::Escape)) {
                edits.layer(layer).title =
                    Some(typed.trim().to_owned()).filter(|title| !title.is_empty() && *title != layer.name);
            }
            self.renaming = None;
        } else if !field.has_focus() {
            field.request_focus();
            let mut state = TextEdit::load_state(ui, field.id).unwrap_or_default();
            state.cursor.set_char_range(Some(egui::text::CCursorRange::two(
                egui::text::CCursor::new(0),
                egui::text::CCursor::new(typed.chars().count()),
            )));
            state.store(ui, field.id);
        }
    }

    fn menu(&mut self, ui: &mut Ui, cards: &[Card<'_>], place: usize, edits: &mut Edits) {
        let (card, source) = (&cards[place], cards[place].source);
        let mut item = |name: &str, is_offered: bool| {
            is_offered && ui.button(name).clicked().then(|| ui.close()).is_some()
        };
        if item("Zoom to it", source.bounds().is_some()) {
            edits.extend(source.bounds().map(|bounds| Edit::Fit(Framing::around(bounds))));
        }
        if item("Rename", card.layer.is_some()) {
            self.renaming = Some((card.key(), card.title()));
        }
        if item("Duplicate", true) {
            card.duplicate(edits);
        }
        if item("Move up", place > 0) {
            card.move_to(cards, place - 1, edits);
        }
        if item("Move down", place + 1 < cards.len()) {
            card.move_to(cards, place + 2, edits);
        }
        if item("Use as the basemap", source.max_zoom().is_some()) {
            edits.push(Edit::MoveSource { source: source.entry.id, role: Role::Basemap, under: None });
        }
        if item("Import settings…", source.files().is_some() || source.needs_options()) {
            self.importing = Some(source.entry.id);
        }
        if item("Remove", true) {
            card.remove(edits);
        }
    }

    /// Shows the source's warnings and, if the card `is_open`, what was guessed about it.
    fn notices(&mut self, ui: &mut Ui, card: &Card<'_>, is_open: bool, edits: &mut Edits) {
        let notices = card.source.notices();
        for notice in notices.iter().filter(|notice| notice.severity != Severity::Note) {
            let color = if notice.severity == Severity::Warning {
                ui.visuals().warn_fg_color
            } else {
                ui.visuals().error_fg_color
            };
            ui.label(RichText::new(format!("{} {}", icons::WARNING, notice.text)).small().color(color));
        }
        fetching(ui, card.source, edits);
        for note in card.layer.iter().flat_map(|layer| &layer.notes).filter(|_| is_open) {
            ui.label(RichText::new(note).small().weak());
        }
        if card.source.needs_options() && ui.button("Import settings…").clicked() {
            self.importing = Some(card.source.entry.id);
        }
        let at_origin =
            card.layer.and_then(|layer| Some((layer, card.source.features_of(&layer.name)?.at_origin)));
        if let Some((layer, rows @ 1..)) = at_origin.filter(|_| is_open) {
            let label = format!("Hide {} at 0,0", counted(rows, "row"));
            ui.checkbox(&mut edits.layer(layer).hide_origin, label)
                .on_hover_text("That usually stands for a missing position");
        }
    }

    fn body(
        &mut self,
        ui: &mut Ui,
        chosen: Chosen<'_>,
        (engine, history): (&Engine, &History),
        edits: &mut Edits,
    ) {
        if chosen.is_tiled() {
            ui.horizontal(|ui| {
                ui.selectable_value(&mut edits.appearance.is_plain, false, "Styled");
                ui.selectable_value(&mut edits.appearance.is_plain, true, "By layer");
            });
            // The fields of tiles cost work as the camera moves, so they are read only on request.
            let is_asked = self.chosen == Some(LayerKey::of(chosen.layer));
            if let Some(clicked) =
                ui.scope(|ui| tile_layers(ui, chosen.source, is_asked.then_some(chosen.layer), edits)).inner
            {
                self.choose(clicked);
            }
            ui.label(
                RichText::new(if is_asked { TILES_ONLY } else { "Click a layer to filter or colour it." })
                    .small()
                    .weak(),
            );
            if !is_asked {
                return;
            }
        }
        edits.inspected.push(chosen.layer.id);
        controls::show(ui, chosen, &mut self.filter_box, (engine, history), edits);
        let notes = chosen.source.notices().into_iter().filter(|notice| notice.severity == Severity::Note);
        if chosen.source.files().is_some() {
            if let Some(schema) = chosen.layer.pipeline.schema() {
                controls::section(ui, "Added fields", false, |ui| {
                    self.field_form.show(ui, chosen, schema, edits);
                });
            }
            controls::section(ui, "Source", false, |ui| {
                ui.label(RichText::new(chosen.source.entry.name.to_string()).small());
                notes.for_each(|note| _ = ui.label(RichText::new(note.text).small().weak()));
                if ui.button("Import settings…").clicked() {
                    self.importing = Some(chosen.source.entry.id);
                }
            });
        }
    }
}
