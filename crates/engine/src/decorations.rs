//! Lays out what a picture carries besides the map: a title, a caption, notes, a legend, the date, a scale bar
//! and the credits.

use glam::{Mat2, Vec2};
use mapsieve_core::text::round_distance;
use mapsieve_document::{Decorations, Note};
use mapsieve_geo::{LonLat, View, shift_to_nearest_copy};
use mapsieve_labels::{Area, Face, ShapedText, Sprite, TextOptions};
use mapsieve_style::Paint;

use crate::by_view::Coverage;
use crate::engine::Engine;
use crate::legends::{Gradient, LegendBlock, LegendEntry, Mark};

/// On a picture whose shorter side is longer than this many logical pixels, everything grows in step.
const BASE_SIDE: f32 = 800.0;
const INSET: f32 = 12.0;
const MAX_BAR_LENGTH: f32 = 130.0;
const LEGEND_ROW_HEIGHT: f32 = 19.0;
const NOTE_SIZE: f32 = 15.0;

/// Decorations as they are laid out. Lengths are in units that grow with a large picture.
pub struct Layout {
    pub sprites: Vec<Sprite>,
    /// The boxes that the decorations take. Once the layout is finished they are in logical pixels.
    pub boxes: Vec<Area>,
    size: Vec2,
    /// Physical pixels to a unit.
    scale: f32,
    text_color: [f32; 4],
    box_color: [f32; 4],
}

enum LegendRow<'a> {
    Heading(&'a str),
    Entry(&'a LegendEntry),
    Gradient(&'a Gradient),
}

impl LegendRow<'_> {
    fn height(&self) -> f32 {
        LEGEND_ROW_HEIGHT * if matches!(self, Self::Gradient(_)) { 6.0 } else { 1.0 }
    }

    /// Each of its texts, after the height of its middle.
    fn texts(&self) -> Vec<(f32, &str)> {
        let middle = LEGEND_ROW_HEIGHT / 2.0;
        match self {
            Self::Heading(text) => vec![(middle, text)],
            Self::Entry(entry) => vec![(middle, &entry.label)],
            Self::Gradient(gradient) => {
                let place = |share: f32| middle + (1.0 - share) * (self.height() - LEGEND_ROW_HEIGHT);
                gradient.ticks.iter().map(|(share, text)| (place(*share), text.as_str())).collect()
            }
        }
    }
}

/// Text in a box.
struct TextBox<'a> {
    text: &'a str,
    face: Face,
    size: f32,
    /// From 0,0 for the picture's top left corner to 1,1.
    anchor: Vec2,
    /// The share of the picture's width at which the text wraps.
    max_width: f32,
    opacity: f32,
}

pub fn lay_out(engine: &Engine, view: View) -> Layout {
    let Decorations { title, caption, has_legend, has_scale_bar, has_credits, has_date } =
        &engine.decorations;
    let (appearance, logical) = (&engine.styling.appearance, view.size.as_vec2() / view.scale as f32);
    let unit = (logical.min_element() / BASE_SIDE).max(1.0) * appearance.text_scale();
    let Paint { color: text_color, edge_color, .. } = engine.styling.theme(engine.camera.zoom).label_paint();
    let box_color = edge_color.map(|channel| channel * if appearance.has_high_contrast { 1.0 } else { 0.86 });
    let (size, scale) = (logical / unit, unit * view.scale as f32);
    let mut layout = Layout { sprites: Vec::new(), boxes: Vec::new(), size, scale, text_color, box_color };
    let plain = TextBox {
        text: "",
        face: Face::Regular,
        size: 24.0,
        anchor: Vec2::ZERO,
        max_width: 0.9,
        opacity: 1.0,
    };
    let notes = engine.notes.iter().map(|note| (note, 1.0));
    for (note, opacity) in notes.chain(caption.notes.iter().map(|note| (note, caption.opacity))) {
        layout.note(note, view, opacity);
    }
    let note_boxes = std::mem::take(&mut layout.boxes);
    if *has_credits {
        layout.text_box(&TextBox { text: &engine.credits(), size: 10.5, anchor: Vec2::ONE, ..plain });
    }
    if *has_scale_bar {
        let metres = LonLat::from_world(view.camera.center).metres_per_unit() * view.camera.resolution();
        layout.scale_bar(metres * f64::from(unit));
        if view.camera.bearing != 0.0 {
            layout.north_arrow(view.camera.bearing);
        }
    }
    layout.text_box(&TextBox { text: title, face: Face::Bold, max_width: 0.7, ..plain });
    if let Some(date) = shown_times(engine).filter(|_| *has_date) {
        layout.text_box(&TextBox { text: &date, face: Face::Semibold, size: 20.0, ..plain });
    }
    if engine
        .data()
        .any(|source| source.is_visible() && matches!(source.coverage(), Some(Coverage::Overview { .. })))
    {
        layout.text_box(&TextBox {
            text: "Overview from counts",
            size: 12.5,
            anchor: Vec2::new(0.5, 0.0),
            ..plain
        });
    }
    if *has_legend {
        layout.legend(&engine.legends(engine.legend_frame.as_ref()));
    }
    layout.text_box(&TextBox {
        text: &caption.text,
        anchor: Vec2::new(0.5, 0.95),
        opacity: caption.opacity,
        ..plain
    });
    layout.boxes.extend(note_boxes);
    layout.boxes.iter_mut().for_each(|area| *area = area.map(|at| at * unit));
    layout
}

/// The window of the first timeline that limits what is shown.
fn shown_times(engine: &Engine) -> Option<String> {
    let layers = engine.data().filter(|source| source.is_visible()).flat_map(|source| source.layers.values());
    layers.filter(|layer| layer.style.visible).find_map(|layer| {
        let time = layer.settings.query.time.as_ref()?;
        let (column, window) = (layer.pipeline.column(&time.start)?, time.window?);
        let [from, to] =
            [0, 1].map(|end| if window[end].is_finite() { window[end] } else { column.range[end] });
        let [from, to] = [from, to].map(|end| column.unit.label(end, (to - from) / 4.0));
        Some(if from == to { to } else { format!("{from} – {to}") })
    })
}

impl Layout {
    fn line(&mut self, ends: [Vec2; 2], width: f32, color: [f32; 4]) {
        self.sprites.push(Sprite::line(ends.map(|at| at * self.scale), width * self.scale, color));
    }

    fn note(&mut self, note: &Note, view: View, opacity: f32) {
        let (world, projection) = (note.place().to_world(), view.projection());
        let world = world.with_x(world.x + shift_to_nearest_copy(world.x, view.camera.center.x));
        let at = projection.to_pixels(world).as_vec2() / self.scale;
        if at.cmplt(Vec2::ZERO).any() || at.cmpgt(self.size).any() || note.text.trim().is_empty() {
            return;
        }
        let text = ShapedText::of(
            &note.text,
            TextOptions { face: Face::Semibold, max_width: 14.0, ..Default::default() },
        );
        let (half, offset) =
            ((text.size + Vec2::new(1.1, 0.6)) * NOTE_SIZE / 2.0, Vec2::from(note.offset.map(f32::from)));
        let [ink, paper] =
            [self.text_color, self.box_color].map(|color| color.map(|channel| channel * opacity));
        let mut center = at;
        if note.is_callout() {
            // The line ends on the box's edge, and the box stays within the picture.
            let towards = |offset: Vec2| {
                let center = at + offset + offset / (offset.abs() / half).max_element();
                center.min(self.size - half - 2.0).max(half + 2.0)
            };
            let is_free = |center: &Vec2| {
                self.boxes
                    .iter()
                    .all(|&[min, max]| ((center - half).cmpge(max) | (center + half).cmple(min)).any())
            };
            // It takes another side rather than cover an earlier note.
            let sides = [[1.0, 1.0], [-1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]];
            let places = sides.map(|signs| towards(offset * Vec2::from(signs)));
            center = places.into_iter().find(is_free).unwrap_or(places[0]);
            let edge = center + (at - center) / ((at - center).abs() / half).max_element().max(1.0);
            for (color, extra) in [(paper, 2.5), (ink, 0.0)] {
                self.line([at, edge], 1.5 + extra, color);
                self.line([at, at], 8.0 + extra, color);
            }
            self.fill([center - half, center + half], 5.0, paper);
        }
        let outline = Paint {
            edge_color: self.box_color,
            edge_width: if note.is_callout() { 0.0 } else { 2.0 },
            ..Default::default()
        };
        self.write_over(outline, &text, center, NOTE_SIZE, opacity);
        self.boxes.push([center - half, center + half]);
    }

    fn north_arrow(&mut self, bearing: f64) {
        let center = self.add_box(Vec2::Y, Vec2::splat(44.0), 1.0) + 22.0;
        let north = Vec2::from_angle(-bearing.to_radians() as f32).rotate(Vec2::NEG_Y);
        let point = center + 3.0 * north;
        for tail in [-15.0 * north, 4.0 * north.perp() - 3.0 * north, -4.0 * north.perp() - 3.0 * north] {
            self.line([point, center + tail], 1.5, self.text_color);
        }
        self.write(
            &ShapedText::of("N", TextOptions { face: Face::Bold, ..Default::default() }),
            center + 12.0 * north,
            11.5,
            1.0,
        );
    }

    fn fill(&mut self, area: Area, radius: f32, color: [f32; 4]) {
        self.sprites.push(Sprite::plate(area.map(|at| at * self.scale), radius * self.scale, color));
    }

    /// Adds a box that keeps clear of those before it, and returns its top left corner.
    fn add_box(&mut self, anchor: Vec2, size: Vec2, opacity: f32) -> Vec2 {
        let mut corner = INSET + anchor * (self.size - size - 2.0 * INSET);
        for &[min, max] in &self.boxes {
            if corner.cmplt(max).all() && min.cmplt(corner + size).all() {
                corner.y = if anchor.y > 0.5 { min.y - size.y - INSET / 2.0 } else { max.y + INSET / 2.0 };
            }
        }
        self.fill([corner, corner + size], 5.0, self.box_color.map(|channel| channel * opacity));
        self.boxes.push([corner, corner + size]);
        corner
    }

    fn write(&mut self, text: &ShapedText, center: Vec2, size: f32, opacity: f32) {
        self.write_over(Paint::default(), text, center, size, opacity);
    }

    fn write_over(&mut self, halo: Paint, text: &ShapedText, center: Vec2, size: f32, opacity: f32) {
        let glyphs = text
            .glyphs
            .iter()
            .map(|glyph| (glyph, (center + glyph.center * size) * self.scale, Mat2::IDENTITY));
        let paint = Paint { color: self.text_color, size, ..halo }.faded(opacity);
        self.sprites.extend(Sprite::text(glyphs, paint, self.scale));
    }

    fn text_box(&mut self, &TextBox { text, face, size, anchor, max_width, opacity }: &TextBox<'_>) {
        if !text.trim().is_empty() && opacity > 0.0 {
            let max_width = (max_width * self.size.x / size / 1.3).max(4.0);
            let shaped = ShapedText::of(text, TextOptions { face, max_width, ..Default::default() });
            let outer = (shaped.size + Vec2::new(1.2, 0.6)) * size;
            let corner = self.add_box(anchor, outer, opacity);
            self.write(&shaped, corner + outer / 2.0, size, opacity);
        }
    }

    fn scale_bar(&mut self, metres_per_unit: f64) {
        let (metres, text) = round_distance(metres_per_unit * f64::from(MAX_BAR_LENGTH));
        let length = (metres / metres_per_unit) as f32;
        let start = self.add_box(Vec2::Y, Vec2::new(length + 16.0, 28.0), 1.0) + Vec2::new(8.0, 21.0);
        for [x, y, width, height] in
            [[0.0, 0.0, length, 1.5], [0.0, -5.0, 1.5, 5.0], [length - 1.5, -5.0, 1.5, 5.0]]
        {
            self.fill(
                [start + Vec2::new(x, y), start + Vec2::new(x + width, y + height)],
                0.0,
                self.text_color,
            );
        }
        self.write(
            &ShapedText::of(&text, TextOptions::default()),
            start + Vec2::new(length / 2.0, -9.0),
            11.5,
            1.0,
        );
    }

    fn legend(&mut self, blocks: &[LegendBlock<'_>]) {
        let mut rows = Vec::new();
        for block in blocks {
            rows.extend(block.title.as_deref().map(LegendRow::Heading));
            rows.extend(block.gradient.as_ref().map(LegendRow::Gradient));
            rows.extend(
                block.entries.iter().filter(|entry| entry.is_shown && entry.is_left).map(LegendRow::Entry),
            );
        }
        let height_of = |rows: &[LegendRow<'_>]| rows.iter().map(LegendRow::height).sum::<f32>();
        if let Some(fitting) = (2..rows.len()).find(|&last| height_of(&rows[..=last]) > 0.8 * self.size.y) {
            rows.splice(fitting - 1.., [LegendRow::Heading("…")]);
        }
        let (mut lines, mut top) = (Vec::new(), 7.0);
        for row in &rows {
            let (face, indent) =
                if matches!(row, LegendRow::Heading(_)) { (Face::Bold, 0.0) } else { (Face::Regular, 24.0) };
            for (middle, text) in row.texts() {
                let mut short: String = text.replace('\n', " ").chars().take(48).collect();
                short.extend((short.len() < text.len()).then_some('…'));
                lines.push((
                    ShapedText::of(&short, TextOptions { face, ..Default::default() }),
                    Vec2::new(10.0 + indent, top + middle),
                ));
            }
            top += row.height();
        }
        let Some(width) = lines.iter().map(|(text, start)| start.x + text.size.x * 12.5).reduce(f32::max)
        else {
            return;
        };
        let corner = self.add_box(Vec2::X, Vec2::new(width + 10.0, top + 7.0), 1.0);
        for (index, row) in rows.iter().enumerate() {
            self.swatch(
                row,
                corner + Vec2::new(19.0, 7.0 + height_of(&rows[..index]) + LEGEND_ROW_HEIGHT / 2.0),
            );
        }
        for (text, start) in &lines {
            self.write(text, corner + *start + Vec2::X * text.size.x * 6.25, 12.5, 1.0);
        }
    }

    /// `center` is the middle of the row's first line.
    fn swatch(&mut self, row: &LegendRow<'_>, center: Vec2) {
        match row {
            LegendRow::Heading(_) => {}
            LegendRow::Entry(entry) => {
                let (half, radius) = match entry.mark {
                    Mark::Disc { radius } => (Vec2::splat(radius), radius),
                    Mark::Square => (Vec2::splat(7.0), 1.0),
                    Mark::Line { width } => (Vec2::new(9.0, width / 2.0), width / 2.0),
                };
                self.fill([center - half, center + half], radius, entry.color.premultiplied(1.0));
            }
            LegendRow::Gradient(Gradient { colors, .. }) => {
                let bottom = center + Vec2::new(7.0, row.height() - LEGEND_ROW_HEIGHT);
                // Each colour runs on under the next, so that no seam shows.
                for (index, color) in colors.iter().rev().enumerate() {
                    let top = center.y + (bottom.y - center.y) * index as f32 / colors.len() as f32;
                    self.fill(
                        [Vec2::new(center.x - 7.0, top), bottom.with_y(bottom.y.min(top + 6.0))],
                        0.0,
                        color.premultiplied(1.0),
                    );
                }
            }
        }
    }
}
