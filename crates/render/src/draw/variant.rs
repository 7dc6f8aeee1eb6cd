//! The pipelines that draw shapes.

use mapsieve_compute::gpu::{Gpu, Shader};
use mapsieve_mesh::Kind;
use mapsieve_style::{Cap, RAMP_COLORS, Stroke};

use super::canvas::SAMPLES;
use super::paint_params::PaintParams;
use super::pipeline::{Pipeline, Target, pipeline};
use super::plan::DrawWindow;
use super::scene::{Content, Form, Purpose, StyleLayer};
use crate::passes::{ViewTransform, shader};

/// What a pipeline is compiled for. The shaders describe each switch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    Fills { is_patterned: bool },
    Lines { is_shaped: bool, is_dashed: bool, is_patterned: bool },
    Markers { are_on_lines: bool, is_heat: bool },
    Prisms { has_color: bool, is_clipped: bool },
}

impl Variant {
    /// Those that most maps need.
    pub const COMMON: [Self; 5] = [
        Self::Fills { is_patterned: false },
        Self::Lines { is_shaped: false, is_dashed: false, is_patterned: false },
        Self::Lines { is_shaped: true, is_dashed: false, is_patterned: false },
        Self::Lines { is_shaped: true, is_dashed: true, is_patterned: false },
        Self::Markers { are_on_lines: false, is_heat: false },
    ];

    /// The variants that draw a layer's shapes, in turn.
    pub fn of(layer: &StyleLayer<'_>) -> impl Iterator<Item = Self> + use<> {
        let (Content::Shapes(kind, ranges), false) = (&layer.content, layer.purpose == Purpose::Counting)
        else {
            return [None; 2].into_iter().flatten();
        };
        let (is_patterned, is_dashed) = (layer.texels.is_some(), !layer.stroke.dashes.is_empty());
        let mut first = None;
        let last = match layer.form.painted_as(*kind) {
            Kind::Fill if layer.form.has_height() => {
                let is_clipped = ranges.iter().any(|range| range.placement.cells.is_some());
                // With the depths known beforehand, only the nearest face of a translucent layer shows.
                let is_translucent = layer.paints.iter().any(|paint| paint.color[3] < 1.0);
                first = is_translucent.then_some(Self::Prisms { has_color: false, is_clipped });
                Self::Prisms { has_color: true, is_clipped }
            }
            Kind::Fill => Self::Fills { is_patterned },
            Kind::Line => {
                let is_soft =
                    layer.paints.iter().any(|paint| paint.gap + paint.blur + paint.offset.abs() > 0.0);
                Self::Lines {
                    is_shaped: is_soft || layer.stroke != Stroke::default(),
                    is_dashed,
                    is_patterned,
                }
            }
            Kind::Marker => {
                Self::Markers { are_on_lines: *kind == Kind::Line, is_heat: layer.form == Form::Heat }
            }
        };
        [first, Some(last)].into_iter().flatten()
    }

    pub fn compile(self, gpu: &Gpu) -> Pipeline {
        let with = |name, switches: &[(&'static str, bool)]| {
            switches.iter().fold(shader(name), |shader: Shader, &(name, is_on)| shader.constant(name, is_on))
        };
        let color = Target::Color(SAMPLES);
        let (shader, target) = match self {
            Self::Fills { is_patterned } => (with("render/fills", &[("PATTERNED", is_patterned)]), color),
            Self::Lines { is_shaped, is_dashed, is_patterned } => (
                with(
                    "render/lines",
                    &[("SHAPED", is_shaped), ("DASHED", is_dashed), ("PATTERNED", is_patterned)],
                ),
                color,
            ),
            Self::Markers { are_on_lines, is_heat } => (
                with("render/markers", &[("ON_LINES", are_on_lines), ("HEAT", is_heat)]),
                if is_heat { Target::Heat } else { color },
            ),
            Self::Prisms { has_color, is_clipped } => {
                (with("render/prisms", &[("CLIPPED", is_clipped)]), Target::Depth { has_color })
            }
        };
        let constants = [
            ("CAP_ROUND", Cap::Round as u32),
            ("CAP_SQUARE", Cap::Square as u32),
            ("RAMP_COLORS", RAMP_COLORS),
        ];
        let shader = ViewTransform::declare_in(shader, false).constants(constants);
        pipeline(gpu, &shader.declare::<DrawWindow>().declare::<PaintParams>(), target)
    }
}
