//! Lays out what a picture carries besides the map: a title, a caption, a legend, a scale bar and the credits.

use glam::Vec2;
use mapsieve_analysis::FeatureStyles;
use mapsieve_core::text::round_distance;
use mapsieve_document::Decorations;
use mapsieve_geo::{LonLat, View};
use mapsieve_labels::{Area, Face, ShapedText, Sprite, TextOptions};
use mapsieve_style::{Color, Paint, PointMode};

use crate::engine::Engine;
use crate::pipeline::ShownLegend;

/// On a picture whose shorter side is longer than this many logical pixels, everything grows in step.
const BASE_SIDE: f32 = 800.0;
const INSET: f32 = 12.0;
const MAX_BAR_LENGTH: f32 = 130.0;
const LEGEND_ROW_HEIGHT: f32 = 19.0;
const SWATCH_RADIUS: f32 = 5.5;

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

struct LegendRow {
    text: String,
    /// A heading has none.
    swatch: Option<Swatch>,
}

#[derive(Clone, Copy)]
struct Swatch {
    color: Color,
    radius: f32,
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
    if *has_legend {
        layout.legend(legend_rows(engine));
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

    fn legend(&mut self, mut rows: Vec<LegendRow>) {
        let max_rows = ((self.size.y * 0.8 / LEGEND_ROW_HEIGHT) as usize).max(2);
        if rows.len() > max_rows {
            rows.splice(max_rows - 1.., [LegendRow { text: "…".into(), swatch: None }]);
        }
        let shape = |LegendRow { text, swatch }: &LegendRow| {
            let mut short: String = text.replace('\n', " ").chars().take(48).collect();
            short.extend((short.len() < text.len()).then_some('…'));
            let (face, indent) = if swatch.is_some() { (Face::Regular, 24.0) } else { (Face::Bold, 0.0) };
            (ShapedText::of(&short, TextOptions { face, ..Default::default() }), indent)
        };
        let lines: Vec<_> = rows.iter().map(shape).collect();
        let Some(width) = lines.iter().map(|(text, indent)| text.size.x * 12.5 + indent).reduce(f32::max)
        else {
            return;
        };
        let corner =
            self.add_box(Vec2::X, Vec2::new(width + 20.0, LEGEND_ROW_HEIGHT * rows.len() as f32 + 14.0), 1.0);
        for (index, ((text, indent), row)) in lines.iter().zip(&rows).enumerate() {
            let start = corner + Vec2::new(10.0, 7.0 + LEGEND_ROW_HEIGHT * (index as f32 + 0.5));
            if let Some(Swatch { color, radius }) = row.swatch {
                let center = start + Vec2::X * 9.0;
                self.fill([center - radius, center + radius], radius, color.premultiplied(1.0));
            }
            self.write(text, start + Vec2::X * (indent + text.size.x * 6.25), 12.5, 1.0);
        }
    }
}

/// The classes that are shown of each field that gives colours or sizes, and other data layers by name.
fn legend_rows(engine: &Engine) -> Vec<LegendRow> {
    let (theme, mut rows) = (engine.styling.theme(engine.camera.zoom), Vec::new());
    let heading = |text: &str| LegendRow { text: text.into(), swatch: None };
    let entry =
        |text: &str, color, radius| LegendRow { text: text.into(), swatch: Some(Swatch { color, radius }) };
    let has_shades = matches!(engine.styling.appearance.point_mode, PointMode::Density | PointMode::Grid);
    for source in engine.data().rev().filter(|source| source.is_visible()) {
        for layer in source.layers.values().filter(|layer| layer.style.visible) {
            let (color, legends) = (
                layer.style.color(theme),
                layer.pipeline.symbology().map(|symbology| symbology.legends()).unwrap_or_default(),
            );
            let is_listed = legends.is_empty() && source.style.is_none() && layer.resident > 0;
            if is_listed && has_shades && source.has_data_points() {
                let [faint, peak] = [[0, 0xff_ffff], [0xff_ffff, 0]][theme as usize].map(Color::hex);
                let shades =
                    [("most", color.mixed(peak, 0.85)), ("more", color), ("few", color.mixed(faint, 0.45))];
                rows.push(heading(&layer.name));
                rows.extend(shades.map(|(text, shade)| entry(text, shade, SWATCH_RADIUS)));
            } else if is_listed {
                rows.push(entry(&layer.name, color, SWATCH_RADIUS));
            }
            for ShownLegend { legend, is_colored, is_sized } in legends {
                rows.push(heading(&legend.title));
                let restriction = layer.settings.query.keep.get(&legend.encoding.field);
                for class in legend
                    .entries
                    .iter()
                    .filter(|entry| restriction.is_none_or(|restriction| entry.class.is_shown(restriction)))
                {
                    let radius =
                        if is_sized { 2.8 * FeatureStyles::size_factor(class.index) } else { SWATCH_RADIUS };
                    rows.push(entry(
                        &class.label,
                        if is_colored { legend.color(class.index) } else { color },
                        radius,
                    ));
                }
            }
        }
    }
    rows
}
