//! The quads that sprites and patches are drawn as.

use glam::{DVec2, UVec2, Vec2};
use mapsieve_compute::gpu::{Shader, gpu_struct};
use mapsieve_labels::{DistanceEdge, EM_TEXELS, SDF_RADIUS_TEXELS, Sprite, SpriteShape};
use mapsieve_mesh::Kind;
use mapsieve_style::RAMP_COLORS;

use super::atlas::Atlas;
use super::paint_params::PaintParams;
use super::scene::{Form, Frame, Patch, StyleLayer};

gpu_struct! {
    pub struct Quad {
        color: [f32; 4],
        /// A distance field's pixels for its whole range, its growth, its softness and its value at the edge; or half a
        /// plate's size and its corners' radius.
        shape: [f32; 4],
        center: [f32; 2],
        /// From the centre to the middles of two sides.
        across: [f32; 2],
        down: [f32; 2],
        /// The texture coordinates that it spans. Those of a plate are pixels from its centre.
        uv_center: [f32; 2],
        uv_half_size: [f32; 2],
        /// The size of an image that lies in the tables, and its place there.
        image_size: [u32; 2],
        first_texel: u32,
        kind: u32,
        is_on_ground: u32,
        padding: u32,
    }
}

const GLYPH: u32 = 0;
const PLATE: u32 = 1;
const IMAGE: u32 = 2;
const BLOCKY_IMAGE: u32 = 3;
const HEAT: u32 = 4;
/// From here on, the image lies in the tables.
const ICON: u32 = 5;
const SDF_ICON: u32 = 6;
const PATTERN: u32 = 7;

/// Pixels that glyphs are fattened by. Blending in sRGB makes thin strokes look thinner.
const EMBOLDENING: f32 = 0.06;

/// The alpha of a sprite sheet's distance field at the edge.
const ICON_EDGE: f32 = 0.75;

impl Quad {
    pub fn declare_in(shader: Shader) -> Shader {
        shader.declare::<Self>().constants([
            ("QUAD_GLYPH", GLYPH),
            ("QUAD_PLATE", PLATE),
            ("QUAD_BLOCKY_IMAGE", BLOCKY_IMAGE),
            ("QUAD_HEAT", HEAT),
            ("QUAD_ICON", ICON),
            ("QUAD_SDF_ICON", SDF_ICON),
            ("QUAD_PATTERN", PATTERN),
            ("RAMP_COLORS", RAMP_COLORS),
        ])
    }

    /// An upright quad, with the middle and half the size of its texture coordinates.
    fn new(kind: u32, [center, half]: [Vec2; 2], uv: [Vec2; 2]) -> Self {
        let ([uv_center, uv_half_size], center) = (uv.map(Into::into), center.into());
        Self {
            kind,
            center,
            across: [half.x, 0.0],
            down: [0.0, half.y],
            uv_center,
            uv_half_size,
            ..Default::default()
        }
    }

    /// A layer's picture or the density of its heatmap, over all that is drawn.
    pub fn covering(layer: &StyleLayer<'_>, frame: Frame, first_texel: u32) -> Self {
        let kind = if layer.form == Form::Heat { HEAT } else { IMAGE };
        let whole = Self::new(kind, [frame.part_size.as_vec2() / 2.0; 2], [Vec2::splat(0.5); 2]);
        Self { color: layer.paints[0].color, first_texel, ..whole }
    }

    /// `None` if the sprite lies outside the part that is drawn.
    pub fn of_sprite(sprite: &Sprite, atlas: &Atlas, frame: Frame, first_texel: u32) -> Option<Self> {
        // The pixels of the sprite to one of the picture.
        let pixel = sprite.axes.determinant().abs().sqrt().recip();
        let upright = match sprite.shape {
            SpriteShape::Plate(half, radius) => {
                let grown = [Vec2::ZERO, half + 1.0];
                Self { shape: [half.x, half.y, radius, 0.0], ..Self::new(PLATE, grown, grown) }
            }
            SpriteShape::Glyph(glyph, DistanceEdge { unit, growth, blur }) => {
                let (texel, half, radius) =
                    (unit / EM_TEXELS, glyph.texels.as_vec2() / 2.0, SDF_RADIUS_TEXELS as f32);
                let field = (radius - 1.0) * texel;
                let softness = (pixel + blur).min(2.0 * field);
                let growth = (growth + EMBOLDENING).min(field - softness / 2.0);
                // Without the rim of the field that would be clear anyway.
                let shown = half - (radius - (growth + softness / 2.0 + 0.4) / texel).max(0.5);
                let uv =
                    [atlas.corner_of(glyph).as_vec2() + half, shown].map(|texels| texels / atlas.side as f32);
                Self {
                    shape: [2.0 * radius * texel, growth, softness, 0.5],
                    ..Self::new(GLYPH, [Vec2::ZERO, shown * texel], uv)
                }
            }
            SpriteShape::Image { bitmap, corners: [first, last], half_size, edge } => {
                // The outer edges fade over half a texel beyond the image.
                let (rim, pixels) = (0.5 / bitmap.size.as_vec2(), 2.0 * half_size / (last - first));
                let min = Vec2::select(first.cmpeq(Vec2::ZERO), -rim, first);
                let max = Vec2::select(last.cmpeq(Vec2::ONE), 1.0 + rim, last);
                let (middle, half) = (min.midpoint(max), (max - min) / 2.0);
                let place = [(middle - first.midpoint(last)) * pixels, half * pixels];
                Self {
                    shape: edge.map_or([1.0; 4], |edge| {
                        [edge.unit, edge.growth, 1.3 * pixel + edge.blur, ICON_EDGE]
                    }),
                    image_size: bitmap.size.into(),
                    first_texel: first_texel + bitmap.first,
                    ..Self::new(edge.map_or(ICON, |_| SDF_ICON), place, [middle, half])
                }
            }
        };
        let [offset, across, down] =
            [upright.center, upright.across, upright.down].map(|way| sprite.axes * Vec2::from(way));
        let (center, half) =
            (sprite.center + offset - frame.part_corner.as_vec2(), frame.part_size.as_vec2() / 2.0);
        (center - half).abs().cmplt(half + across.abs() + down.abs()).all().then(|| Self {
            color: sprite.color,
            center: center.into(),
            across: across.into(),
            down: down.into(),
            ..upright
        })
    }

    /// A quad for each box of a patch's placement. They end on whole pixels of the ground, so that neighbours leave no
    /// seam. That rounding needs `f64`, so it is done here.
    pub fn of_patch(
        patch: &Patch<'_>,
        layer: &StyleLayer<'_>,
        frame: Frame,
        first_texel: u32,
    ) -> impl Iterator<Item = Self> {
        let ([corner, size], view) = ([frame.part_corner, frame.part_size].map(UVec2::as_dvec2), frame.view);
        let ground = move |world: DVec2| view.to_flat_pixels(world) - corner;
        let seen = <[DVec2; 2]>::from(view.to_world(1.0)).map(|at| ground(at).round());
        let [least, most] = if view.camera.is_turned() { seen } else { [DVec2::ZERO, size] };
        let pixel = move |world: DVec2| ground(world + patch.placement.shift());
        let [origin, end] = <[DVec2; 2]>::from(patch.tile.to_world()).map(pixel);
        let params = PaintParams::new(layer, Kind::Fill, layer.paints[0], frame, first_texel);
        let image = patch.image.map(|_| if layer.finish.is_blocky { BLOCKY_IMAGE } else { IMAGE });
        patch.placement.boxes().filter_map(move |corners| {
            let [min, max] =
                <[DVec2; 2]>::from(corners).map(|at| (pixel(at) + 0.5).floor().clamp(least, most));
            let (center, half) = (min.midpoint(max), (max - min) / 2.0);
            let (place, period) = ([center, half].map(DVec2::as_vec2), Vec2::from(params.pattern_period));
            let quad = match image {
                Some(kind) => Self::new(
                    kind,
                    place,
                    [center - origin, half].map(|way| (way / (end - origin)).as_vec2()),
                ),
                None if params.pattern_size[0] == 0 => Self::new(PLATE, place, [Vec2::ZERO; 2]),
                None => Self::new(
                    PATTERN,
                    place,
                    [place[0] / period + Vec2::from(params.pattern_phase), place[1] / period],
                ),
            };
            min.cmplt(max).all().then_some(Self {
                color: params.color,
                shape: [1.0, 1.0, 0.0, 0.0],
                image_size: params.pattern_size,
                first_texel: params.first_texel,
                is_on_ground: 1,
                ..quad
            })
        })
    }
}
