//! What a picture carries besides the map: a title, a caption, a legend, a scale bar and the credits.

use glam::Vec2;
use mapsieve_analysis::FeatureStyles;
use mapsieve_core::text::round_distance;
use mapsieve_geo::{LonLat, View};
use mapsieve_labels::{Area, Face, ShapedText, Sprite, TextOptions};
use mapsieve_style::{Color, Paint, PointMode};

use super::{Map, Role};

/// On a picture whose shorter side is longer than this many logical pixels, it all grows in step.
const PLAIN_SIDE: f32 = 800.0;

const INSET: f32 = 12.0;
const MAX_BAR: f32 = 130.0;
const LEGEND_ROW: f32 = 19.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decorations {
    pub title: String,
    /// With its opacity.
    pub caption: (String, f32),
    pub has_legend: bool,
    pub has_scale_bar: bool,
    pub has_credits: bool,
}

/// Lengths are in its own units.
struct Sheet {
    size: Vec2,
    /// Physical pixels to a unit.
    scale: f32,
    ink: [f32; 4],
    paper: [f32; 4],
    sprites: Vec<Sprite>,
    plates: Vec<Area>,
}

/// A line of a legend: its text and, unless it is a heading, the colour and radius of its disc.
type Row = (String, Option<(Color, f32)>);

impl Sheet {
    fn fill(&mut self, area: Area, radius: f32, color: [f32; 4]) {
        self.sprites.push(Sprite::plate(area.map(|at| at * self.scale), radius * self.scale, color));
    }

    /// `anchor` runs from 0,0 for the top left corner to 1,1. It keeps clear of the plates before it.
    fn plate(&mut self, anchor: Vec2, size: Vec2, opacity: f32) -> Vec2 {
        let mut corner = INSET + anchor * (self.size - size - 2.0 * INSET);
        for &[min, max] in &self.plates {
            if corner.cmplt(max).all() && min.cmplt(corner + size).all() {
                corner.y = if anchor.y > 0.5 { min.y - size.y - INSET / 2.0 } else { max.y + INSET / 2.0 };
            }
        }
        self.fill([corner, corner + size], 5.0, self.paper.map(|channel| channel * opacity));
        self.plates.push([corner, corner + size]);
        corner
    }

    fn write(&mut self, shaped_text: &ShapedText, center: Vec2, size: f32, opacity: f32) {
        let glyphs =
            shaped_text.glyphs.iter().map(|&(glyph, at)| (glyph, (center + at * size) * self.scale, Vec2::X));
        let paint = Paint { color: self.ink, size, ..Default::default() }.faded(opacity);
        self.sprites.extend(Sprite::text(glyphs, paint, self.scale));
    }

    /// Text on a plate, wrapped to a `share` of the width.
    fn sign(&mut self, text: &str, (face, size): (Face, f32), anchor: Vec2, share: f32, opacity: f32) {
        if !text.trim().is_empty() && opacity > 0.0 {
            let max_width = (share * self.size.x / size / 1.3).max(4.0);
            let shaped_text = ShapedText::of(text, TextOptions { face, max_width, ..Default::default() });
            let outer = (shaped_text.size + Vec2::new(1.2, 0.6)) * size;
            let corner = self.plate(anchor, outer, opacity);
            self.write(&shaped_text, corner + outer / 2.0, size, opacity);
        }
    }

    fn scale_bar(&mut self, metres_per_unit: f64) {
        let (metres, text) = round_distance(metres_per_unit * f64::from(MAX_BAR));
        let length = (metres / metres_per_unit) as f32;
        let start = self.plate(Vec2::Y, Vec2::new(length + 16.0, 28.0), 1.0) + Vec2::new(8.0, 21.0);
        for [x, y, width, height] in
            [[0.0, 0.0, length, 1.5], [0.0, -5.0, 1.5, 5.0], [length - 1.5, -5.0, 1.5, 5.0]]
        {
            self.fill([start + Vec2::new(x, y), start + Vec2::new(x + width, y + height)], 0.0, self.ink);
        }
        self.write(
            &ShapedText::of(&text, TextOptions::default()),
            start + Vec2::new(length / 2.0, -9.0),
            11.5,
            1.0,
        );
    }

    fn legend(&mut self, mut rows: Vec<Row>) {
        let room = ((self.size.y * 0.8 / LEGEND_ROW) as usize).max(2);
        if rows.len() > room {
            rows.splice(room - 1.., [("…".into(), None)]);
        }
        let set = |(text, disc): &Row| {
            let mut short: String = text.replace('\n', " ").chars().take(48).collect();
            short.extend((short.len() < text.len()).then_some('…'));
            let face = if disc.is_some() { Face::Regular } else { Face::Bold };
            (
                ShapedText::of(&short, TextOptions { face, ..Default::default() }),
                if disc.is_some() { 24.0 } else { 0.0 },
            )
        };
        let lines: Vec<_> = rows.iter().map(set).collect();
        let Some(width) = lines.iter().map(|(own, indent)| own.size.x * 12.5 + indent).reduce(f32::max)
        else {
            return;
        };
        let corner = self.plate(Vec2::X, Vec2::new(width + 20.0, LEGEND_ROW * rows.len() as f32 + 14.0), 1.0);
        for (index, ((shaped_text, indent), (_, disc))) in lines.iter().zip(&rows).enumerate() {
            let start = corner + Vec2::new(10.0, 7.0 + LEGEND_ROW * (index as f32 + 0.5));
            if let &Some((color, radius)) = disc {
                let center = start + Vec2::X * 9.0;
                self.fill([center - radius, center + radius], radius, color.premultiplied(1.0));
            }
            self.write(shaped_text, start + Vec2::X * (indent + shaped_text.size.x * 6.25), 12.5, 1.0);
        }
    }
}

impl Map {
    /// Those of the sources that are shown, top first.
    pub fn credits(&self) -> String {
        let shown = self.sources.iter().rev().filter(|source| self.shows(source));
        let mut credits = Vec::new();
        for credit in shown.filter_map(super::MapSource::attribution) {
            credits.extend((!credits.contains(&credit)).then_some(credit));
        }
        credits.join(" · ")
    }

    /// Its sprites, and the logical pixels that they take.
    pub(super) fn furnish(&self, view: View) -> (Vec<Sprite>, Vec<Area>) {
        let Decorations { title, caption, has_legend, has_scale_bar, has_credits } = &self.decorations;
        let logical = view.size.as_vec2() / view.scale as f32;
        let unit = (logical.min_element() / PLAIN_SIDE).max(1.0) * self.styling.text_scale();
        let Paint { color: ink, edge_color, .. } = self.theme_of_picture().label_paint();
        let paper =
            edge_color.map(|channel| channel * if self.styling.has_high_contrast { 1.0 } else { 0.86 });
        let (size, scale) = (logical / unit, unit * view.scale as f32);
        let mut sheet = Sheet { size, scale, ink, paper, sprites: Vec::new(), plates: Vec::new() };
        if *has_credits {
            sheet.sign(&self.credits(), (Face::Regular, 10.5), Vec2::ONE, 0.9, 1.0);
        }
        if *has_scale_bar {
            let metres = LonLat::from_world(view.camera.center).metres_per_unit() * view.camera.resolution();
            sheet.scale_bar(metres * f64::from(unit));
        }
        sheet.sign(title, (Face::Bold, 24.0), Vec2::ZERO, 0.7, 1.0);
        if *has_legend {
            sheet.legend(self.legend_rows());
        }
        sheet.sign(&caption.0, (Face::Regular, 24.0), Vec2::new(0.5, 0.95), 0.9, caption.1);
        (sheet.sprites, sheet.plates.into_iter().map(|area| area.map(|at| at * unit)).collect())
    }

    /// The classes that are shown of each field that gives colours or sizes, and other data layers by name.
    fn legend_rows(&self) -> Vec<Row> {
        let (theme, mut rows) = (self.theme_of_picture(), Vec::new());
        for source in self.sources.iter().rev().filter(|source| source.visible && source.role == Role::Data) {
            for (name, layer) in source.layers.iter().filter(|(_, layer)| layer.style.visible) {
                let legends = layer
                    .pipeline
                    .symbology
                    .as_ref()
                    .map(|symbology| symbology.legends())
                    .unwrap_or_default();
                if legends.is_empty() && source.wears.is_none() && layer.resident > 0 {
                    let (color, is_shaded) = (
                        layer.style.color(theme),
                        matches!(self.point_mode, PointMode::Density | PointMode::Grid),
                    );
                    rows.push((
                        name.clone(),
                        Some((color, 5.5)).filter(|_| !is_shaded || !source.has_data_points()),
                    ));
                    if is_shaded && source.has_data_points() {
                        let [faint, peak] = [[0, 0xff_ffff], [0xff_ffff, 0]][theme as usize].map(Color::hex);
                        let shades = [
                            ("most", color.mixed(peak, 0.85)),
                            ("more", color),
                            ("few", color.mixed(faint, 0.45)),
                        ];
                        rows.extend(shades.map(|(text, shade)| (text.into(), Some((shade, 5.5)))));
                    }
                }
                for (legend, [is_colored, is_sized]) in legends {
                    rows.push((legend.encoding.field.clone(), None));
                    let restriction = layer.pipeline.query.keep.get(&legend.encoding.field);
                    for entry in legend
                        .entries
                        .iter()
                        .filter(|entry| restriction.is_none_or(|own| entry.class.is_shown(own)))
                    {
                        let color =
                            if is_colored { legend.color(entry.index) } else { layer.style.color(theme) };
                        rows.push((
                            entry.label.clone(),
                            Some((
                                color,
                                if is_sized { 2.8 * FeatureStyles::growth(entry.index) } else { 5.5 },
                            )),
                        ));
                    }
                }
            }
        }
        rows
    }
}
