//! The colours and sizes that a rule works out for drawing.

use glam::Vec2;

use super::Image;

/// The colours of the ramp of a gradient or a heatmap.
pub const RAMP_COLORS: u32 = 1024;

/// The value of each paint property that is given, at each of its zoom stops. Features that share these are painted alike.
#[derive(Clone, Debug)]
pub struct Class(pub(super) Vec<[f32; 4]>);

/// How a feature is drawn at one zoom. Colours are premultiplied, with their opacity. Sizes are in logical pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Paint {
    pub color: [f32; 4],
    pub size: f32,
    pub gap: f32,
    pub blur: f32,
    pub edge_color: [f32; 4],
    pub edge_width: f32,
    /// The length that the lengths of dashes are multiples of.
    pub dash_unit: f32,
    /// How far a line lies to the right of its geometry.
    pub offset: f32,
    /// The metres from the ground to the bottom of an extrusion, and to its top.
    pub heights: [f32; 2],
    /// What a point adds to a heatmap.
    pub weight: f32,
    /// The length of a line with a gradient, in world units.
    pub length: f32,
    /// The image that is repeated in place of the colour.
    pub pattern: Option<Image>,
}

/// What all features of a layer share at one zoom, besides a [`Stroke`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "they are switches that do not depend on each other")]
pub struct Finish {
    /// Logical pixels to the east and the south.
    pub translation: Vec2,
    /// Whether discs lie on the ground. Otherwise they face the viewer.
    pub lies_flat: bool,
    /// Whether discs shrink with their distance.
    pub shrinks: bool,
    /// Whether walls are as bright at their foot as at their top.
    pub has_even_walls: bool,
    /// Whether an enlarged raster shows its pixels as squares.
    pub is_blocky: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cap {
    #[default]
    Round,
    Butt,
    Square,
}

/// How a line ends, turns and breaks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stroke {
    pub cap: Cap,
    /// Joins that are sharper than this are bevelled. Without a limit all joins are round.
    pub miter_limit: Option<f32>,
    /// The lengths of dashes and gaps in turn, in even number.
    pub dashes: Vec<f32>,
}

impl Paint {
    #[must_use]
    pub fn faded(self, opacity: f32) -> Self {
        let [color, edge_color] =
            [self.color, self.edge_color].map(|color| color.map(|channel| channel * opacity));
        Self { color, edge_color, ..self }
    }

    /// The most opaque of several paints, with the greatest of their sizes.
    pub fn strongest(all: &[Self]) -> Self {
        let most = |of: fn(&Self) -> f32| all.iter().map(of).fold(0.0, f32::max);
        let opaque =
            all.iter().rev().max_by(|a, b| a.color[3].total_cmp(&b.color[3])).copied().unwrap_or_default();
        Self { size: most(|paint| paint.size), edge_width: most(|paint| paint.edge_width), ..opaque }
    }

    pub fn shows(self) -> bool {
        (self.color[3] > 0.0 && self.size > 0.0) || (self.edge_color[3] > 0.0 && self.edge_width > 0.0)
    }
}
