//! Lays out what a picture carries besides the map: a title, a caption, a legend, a scale bar and the credits.

use glam::Vec2;
use mapsieve_core::text::round_distance;
use mapsieve_document::Decorations;
use mapsieve_geo::{LonLat, View};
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
    let Decorations { title, caption, has_legend, has_scale_bar, has_credits } = &engine.decorations;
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
    if *has_credits {
        layout.text_box(&TextBox { text: &engine.credits(), size: 10.5, anchor: Vec2::ONE, ..plain });
    }
    if *has_scale_bar {
        let metres = LonLat::from_world(view.camera.center).metres_per_unit() * view.camera.resolution();
        layout.scale_bar(metres * f64::from(unit));
    }
    layout.text_box(&TextBox { text: title, face: Face::Bold, max_width: 0.7, ..plain });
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
    layout.boxes.iter_mut().for_each(|area| *area = area.map(|at| at * unit));
    layout
}

impl Layout {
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
        let glyphs =
            text.glyphs.iter().map(|&(glyph, at)| (glyph, (center + at * size) * self.scale, Vec2::X));
        let paint = Paint { color: self.text_color, size, ..Default::default() }.faded(opacity);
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
            rows.extend(block.entries.iter().filter(|entry| entry.is_shown).map(LegendRow::Entry));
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
