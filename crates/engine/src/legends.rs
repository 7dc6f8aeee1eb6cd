//! What the legends of the data say. The window and pictures both draw these.

use mapsieve_analysis::{Class, FeatureStyles, Legend, NO_VALUE, Unit, heat_color};
use mapsieve_core::text::{grouped, round_length};
use mapsieve_document::LegendSettings;
use mapsieve_geo::LonLat;
use mapsieve_mesh::Kind;
use mapsieve_render::draw::FrameStats;
use mapsieve_render::passes::points::{RADIUS_DEVIATIONS, grid_cell_side};
use mapsieve_style::{Color, PointMode, Shade};

use crate::engine::Engine;
use crate::layer::Layer;
use crate::pipeline::ShownLegend;
use crate::source::Source;

const DISC_RADIUS: f32 = 5.5;
const GRADIENT_COLORS: u8 = 48;

/// The least count that has a ramp's last colour; see `points/shade.wgsl`.
const FULL_HEAT: u32 = 16;

/// The swatch of an entry, which looks like the features that it stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Disc { radius: f32 },
    Square,
    Line { width: f32 },
}

pub struct LegendEntry {
    pub label: String,
    pub color: Color,
    pub mark: Mark,
    /// Absent if the entry stands for the whole layer.
    pub class: Option<Class>,
    pub is_shown: bool,
    /// Whether the other filters leave anything of it. That is known only while the picture has a legend of its own.
    pub is_left: bool,
}

/// A continuous scale, from its low end to its high end.
pub struct Gradient {
    pub colors: Vec<Color>,
    /// Labels, each after its share of the way.
    pub ticks: Vec<(f32, String)>,
}

pub struct LegendBlock<'a> {
    pub layer: &'a Layer,
    /// Absent unless it explains a field.
    pub legend: Option<&'a Legend>,
    /// Absent if it has just the layer's one colour.
    pub title: Option<String>,
    pub gradient: Option<Gradient>,
    pub entries: Vec<LegendEntry>,
}

fn gradient_of(color_at: impl Fn(f32) -> Color, ticks: Vec<(f32, String)>) -> Gradient {
    let share = |step: u8| f32::from(step) / f32::from(GRADIENT_COLORS - 1);
    Gradient { colors: (0..GRADIENT_COLORS).map(share).map(color_at).collect(), ticks }
}

impl Engine {
    /// The legends of the data's layers that are shown, the top one first. `frame` tells the counts of crowded points.
    pub fn legends(&self, frame: Option<&FrameStats>) -> Vec<LegendBlock<'_>> {
        let sources = self.data().rev().filter(|source| source.is_visible());
        let layers = sources.flat_map(|source| source.layers.values().map(move |layer| (source, layer)));
        let shown = layers.filter(|(_, layer)| layer.style.visible);
        shown.flat_map(|(source, layer)| self.legends_of(source, layer, frame)).collect()
    }

    pub fn legends_of<'a>(
        &self,
        source: &Source,
        layer: &'a Layer,
        frame: Option<&FrameStats>,
    ) -> Vec<LegendBlock<'a>> {
        let (color, mark) = (self.color_of(layer), self.mark_of(source, layer));
        if let Some(painted) = layer.pipeline.cells() {
            let shown = ShownLegend { legend: &painted.legend, is_colored: true, is_sized: false };
            let mut block = of_field(layer, &shown, &layer.settings.legend, color, mark);
            // Its classes are those of cells, so they cannot filter the points.
            block.entries.iter_mut().for_each(|entry| (entry.class, entry.is_shown) = (None, true));
            return vec![block];
        }
        let fields = layer.pipeline.symbology().map(|symbology| symbology.legends()).unwrap_or_default();
        if !fields.is_empty() {
            // The user's title and format are those of the first.
            let plain = &LegendSettings::default();
            let settings = [&layer.settings.legend].into_iter().chain([plain]);
            return fields
                .iter()
                .zip(settings)
                .map(|(shown, settings)| of_field(layer, shown, settings, color, mark))
                .collect();
        } else if source.style.is_some() || layer.resident == 0 {
            return Vec::new();
        }
        let own_title = Some(layer.settings.legend.title.clone()).filter(|title| !title.is_empty());
        let peak = frame.map_or(0, |frame| frame.peak_of(layer.id));
        let is_counted = source.features_of(&layer.name).is_some_and(|features| !features.points.is_empty())
            && match self.drawn_mode(layer) {
                PointMode::Density | PointMode::Grid | PointMode::Heatmap => true,
                mode => mode == PointMode::Auto && peak >= FULL_HEAT,
            };
        let mut block = LegendBlock { layer, legend: None, title: None, gradient: None, entries: Vec::new() };
        if is_counted && self.drawn_mode(layer) == PointMode::Heatmap {
            let (title, gradient) = self.heat_legend(layer, f32::from_bits(peak).max(1.0).into());
            (block.title, block.gradient) = (own_title.or(Some(title)), Some(gradient));
        } else if is_counted {
            block.title =
                own_title.or_else(|| Some(format!("{} {}", layer.title(), self.counted_per(layer))));
            block.gradient = Some(self.density_gradient(layer, peak));
        } else {
            let label = own_title.unwrap_or_else(|| layer.title().into());
            block.entries.push(LegendEntry {
                label,
                color,
                mark,
                class: None,
                is_shown: true,
                is_left: true,
            });
        }
        vec![block]
    }

    pub fn color_of(&self, layer: &Layer) -> Color {
        layer.style.color(self.styling.theme(self.camera.zoom))
    }

    pub fn mark_of(&self, source: &Source, layer: &Layer) -> Mark {
        let has_points = source
            .features_of(&layer.name)
            .map(|features| !features.points.is_empty() || features.blocks.rows == 0);
        match has_points {
            _ if layer.has_outlines && layer.style.filled => Mark::Square,
            _ if self.drawn_mode(layer) == PointMode::Links => Mark::Line { width: layer.link_width() },
            Some(true) if !matches!(self.drawn_mode(layer), PointMode::Grid | PointMode::Hex) => {
                Mark::Disc { radius: DISC_RADIUS }
            }
            Some(false) => Mark::Line { width: (2.0 * layer.style.radius(Kind::Line, 0.0)).clamp(2.0, 6.0) },
            _ => Mark::Square,
        }
    }

    fn counted_per(&self, layer: &Layer) -> String {
        if self.mode_of(layer) != PointMode::Grid {
            return "per pixel".into();
        }
        let metres = grid_cell_side(self.camera) * LonLat::from_world(self.camera.center).metres_per_unit();
        format!("per {} cell", round_length(metres))
    }

    /// The title and the scale of a heatmap, in points or weights for each square kilometre. See `points/shade_heat.wgsl`.
    fn heat_legend(&self, layer: &Layer, peak: f64) -> (String, Gradient) {
        let weight = layer.pipeline.symbology().and_then(|symbology| symbology.weight.as_ref());
        let (name, each) = weight.map_or((layer.title(), 1.0), |(field, each)| (field, *each));
        let pixel_kilometres =
            self.camera.resolution() * LonLat::from_world(self.camera.center).metres_per_unit() / 1e3;
        let deviation = layer.settings.query.heat_radius() / f64::from(RADIUS_DEVIATIONS) * pixel_kilometres;
        let middle = match self.shade_of(layer) {
            Shade::Linear => peak / 2.0,
            Shade::Log => (1.0 + peak).sqrt() - 1.0,
            _ => peak / 4.0,
        };
        let label = |heat: f64| {
            let density = heat * each / (std::f64::consts::TAU * deviation * deviation);
            let step = 10_f64.powf(density.log10().floor() - 1.0);
            Unit::Real.label((density / step).round() * step, step)
        };
        let (theme, ticks) = (
            self.styling.theme(self.camera.zoom),
            vec![(0.0, "0".into()), (0.5, label(middle)), (1.0, label(peak))],
        );
        (format!("{name} per km²"), gradient_of(|share| heat_color(theme, share.into()), ticks))
    }

    fn density_gradient(&self, layer: &Layer, peak: u32) -> Gradient {
        let (theme, shade) = (self.styling.theme(self.camera.zoom), self.shade_of(layer));
        let count = peak.min(FULL_HEAT) as f32;
        let (heat, ends) = match (peak, shade) {
            (0, _) => (1.0, ["few".into(), "many".into()]),
            (_, Shade::Linear) => {
                ((count - 1.0) / (FULL_HEAT - 1) as f32, ["1".into(), grouped(peak.into())])
            }
            (_, Shade::Root) => {
                (((count - 1.0) / (FULL_HEAT - 1) as f32).sqrt(), ["1".into(), grouped(peak.into())])
            }
            _ => (count.log(FULL_HEAT as f32), ["1".into(), grouped(peak.into())]),
        };
        let middle = match shade {
            Shade::Linear if peak > 2 => Some(f64::from(peak).midpoint(1.0)),
            Shade::Root if peak > 4 => Some(f64::from(peak + 3) / 4.0),
            Shade::Log if peak > 3 => Some(f64::from(peak).sqrt()),
            _ => None,
        };
        let middle = middle
            .filter(|_| self.mode_of(layer) != PointMode::Auto)
            .map(|count| (0.5, grouped(count.round() as u64)));
        let ticks = [0.0, 1.0].into_iter().zip(ends).chain(middle).collect();
        gradient_of(|share| theme.heat_color(self.color_of(layer), share * heat), ticks)
    }
}

fn of_field<'a>(
    layer: &'a Layer,
    shown: &ShownLegend<'a>,
    settings: &LegendSettings,
    plain: Color,
    mark: Mark,
) -> LegendBlock<'a> {
    let ShownLegend { legend, is_colored, is_sized } = *shown;
    let gradient = legend.ticks().filter(|_| !is_sized).map(|ticks| {
        let color_at = |share: f32| legend.color((share * f32::from(NO_VALUE - 1)).round() as u8);
        gradient_of(
            color_at,
            ticks.into_iter().map(|(share, value)| (share, legend.number(value, settings))).collect(),
        )
    });
    let restriction = layer.settings.query.keep.get(&legend.encoding.field);
    let entries = legend
        .entries
        .iter()
        .enumerate()
        .filter(|(_, entry)| gradient.is_none() || entry.class == Class::Null)
        .map(|(place, entry)| {
            let size = FeatureStyles::size_factor(entry.index);
            LegendEntry {
                label: legend.label(entry, settings),
                color: if is_colored { legend.color(entry.index) } else { plain },
                mark: match mark {
                    Mark::Line { width } if is_sized => Mark::Line { width: width.min(3.0) * size },
                    _ if is_sized => Mark::Disc { radius: 2.8 * size },
                    mark => mark,
                },
                class: Some(entry.class.clone()),
                is_left: !is_colored || layer.pipeline.leaves_class(place),
                is_shown: restriction.is_none_or(|restriction| entry.class.is_shown(restriction)),
            }
        });
    let title = if settings.title.is_empty() { &legend.title } else { &settings.title };
    LegendBlock {
        layer,
        legend: Some(legend),
        title: Some(title.clone()),
        entries: entries.collect(),
        gradient,
    }
}
