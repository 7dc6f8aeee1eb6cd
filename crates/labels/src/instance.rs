//! One label at one place, laid out for a view.

use std::sync::Arc;

use glam::{DVec2, Mat2, Vec2};
use mapsieve_geo::Projection;
use mapsieve_style::Paint;

use super::Sprite;
use super::collisions::Area;
use super::label::{Label, Site};
use super::path::Path;
use super::symbol::{Alignment, Icon, Placing, Text};

/// Ems from one sample point of a line's text to the next.
const STRIDE: f32 = 0.7;

/// Half the side of the collision square at each sample point, in ems.
const CLEARANCE: f32 = 0.65;

/// The least share of its length that tidy text must span, or it curls up.
const STRAIGHTNESS: f32 = 0.85;

/// The paints of a symbol. The size of its icon is a factor.
#[derive(Clone, Copy, Default)]
pub struct SymbolPaint {
    pub text: Paint,
    pub icon: Paint,
}

#[derive(Clone)]
pub struct LabelInstance {
    pub label: Arc<Label>,
    /// Its world coordinate, in its copy of the world.
    pub world: DVec2,
    /// Its distance from the start of its line.
    pub along: f64,
    /// Which of the text's places it uses.
    pub place: usize,
    pub paint: SymbolPaint,
    pub shows_text: bool,
    pub shows_icon: bool,
}

/// Where a text or an icon stands on the picture, in logical pixels.
#[derive(Clone, Copy, Default)]
struct Stance {
    at: Vec2,
    /// Turns and shears it, and keeps its area.
    axes: Mat2,
    /// What its distance does to its size.
    size: f32,
}

impl Stance {
    /// `ahead` is the direction on the ground that its top edge runs along, if it is not level.
    fn new(projection: &Projection, world: DVec2, ahead: Option<DVec2>, lies_flat: bool) -> Self {
        let (at, turned) =
            (projection.to_pixels(world).as_vec2(), |ahead: Vec2| Mat2::from_cols(ahead, ahead.perp()));
        if projection.tilt.y <= 0.0 {
            return Self {
                at,
                axes: ahead.map_or(Mat2::IDENTITY, |ahead| turned(projection.east.rotate(ahead).as_vec2())),
                size: 1.0,
            };
        }
        // As in MapLibre, distance shrinks a label by only half as much as the map.
        let (steps, depth) = (projection.steps_at(world).as_mat2(), projection.depth(world).max(0.15) as f32);
        if !lies_flat {
            let axes =
                ahead.map_or(Mat2::IDENTITY, |ahead| turned((steps * ahead.as_vec2()).normalize_or(Vec2::X)));
            return Self { at, axes, size: 0.5 + 0.5 / depth };
        }
        let (ahead, shrinking) =
            (ahead.unwrap_or(projection.east.with_y(-projection.east.y)), steps.determinant().sqrt());
        Self { at, axes: steps * turned(ahead.as_vec2()) / shrinking, size: (0.5 + 0.5 * depth) * shrinking }
    }

    fn rotated(self, rotation: Vec2) -> Self {
        Self { axes: self.axes * Mat2::from_cols(rotation, rotation.perp()), ..self }
    }

    fn moved(self, offset: Vec2) -> Self {
        Self { at: self.at + self.axes * offset * self.size, ..self }
    }

    /// The box round a rectangle that is centred on it.
    fn area(self, half_size: Vec2, padding: f32) -> Area {
        let reach = self.axes.abs() * half_size * self.size + padding * self.size;
        [self.at - reach, self.at + reach]
    }
}

/// Reusable buffers for laying a label out.
#[derive(Default)]
pub struct Layout {
    samples: Vec<DVec2>,
    /// The middle of a straight text, or points along a bent one in the order in which it is read.
    text: Vec<Stance>,
    icon: Stance,
    /// See [`Sprite::icon`].
    icon_cuts: [Vec2; 4],
    pub text_areas: Vec<Area>,
    pub icon_area: Area,
}

impl Placing {
    /// Its translation in world units.
    pub fn shift(&self, projection: &Projection) -> DVec2 {
        let right =
            if self.translates_in_picture { projection.east.with_y(-projection.east.y) } else { DVec2::X };
        right.rotate(self.translation.as_dvec2()) * projection.resolution
    }
}

impl LabelInstance {
    fn stance(&self, placing: &Placing, projection: &Projection) -> Stance {
        let ahead = match (&self.label.site, placing.alignment) {
            (Site::Line { path, .. }, Alignment::Map) => {
                let ahead = path.direction_at(self.along);
                Some(if placing.keeps_upright && projection.east.rotate(ahead).x < 0.0 {
                    -ahead
                } else {
                    ahead
                })
            }
            (_, Alignment::Map) => Some(DVec2::X),
            _ => None,
        };
        Stance::new(projection, self.world + placing.shift(projection), ahead, placing.lies_flat)
            .rotated(placing.rotation)
    }

    /// The offset of the text's centre from the site.
    fn text_shift(&self, text: &Text) -> Vec2 {
        let (place, padding) =
            (text.places[self.place], if self.label.symbol.is_tidy { 0.0 } else { text.placing.padding });
        place.shift * self.paint.text.size + place.away * padding
    }

    /// Lays the text out. `None` if its line is too short or too bent.
    pub fn lay_out_text(&self, text: &Text, projection: &Projection, layout: &mut Layout) -> Option<()> {
        layout.text.clear();
        layout.text_areas.clear();
        if let Site::Line { path, .. } = &self.label.site
            && text.placing.alignment != Alignment::Picture
        {
            return self.follow(path, text, projection, layout);
        }
        let stance = self.stance(&text.placing, projection).moved(self.text_shift(text));
        layout.text.push(stance);
        layout
            .text_areas
            .push(stance.area(text.shaped.size * self.paint.text.size / 2.0, text.placing.padding));
        Some(())
    }

    fn follow(&self, path: &Path, text: &Text, projection: &Projection, layout: &mut Layout) -> Option<()> {
        let (placing, em, shift) = (&text.placing, self.paint.text.size, self.text_shift(text));
        let (direction, half) = (path.direction_at(self.along), text.shaped.size.x * em / 2.0);
        let middle = Stance::new(projection, self.world, Some(direction), placing.lies_flat);
        let unit = projection.resolution * f64::from(middle.size * middle.axes.x_axis.length())
            / (projection.steps_at(self.world) * direction).length();
        let steps = (half / (STRIDE * em)).ceil().max(1.0);
        let (stride, samples) = (f64::from(half / steps) * unit, &mut layout.samples);
        let is_reversed = placing.keeps_upright && middle.axes.x_axis.x < 0.0;
        let along = self.along + f64::from(if is_reversed { -shift.x } else { shift.x }) * unit;
        path.sample(along.clamp(0.0, path.length()), stride, steps as usize, samples)?;
        // Over two strides, since a corner between two points is shared between them.
        let least_dot = f64::from(text.max_turn.cos()) * stride * stride - 1e-6;
        let is_gentle = samples.windows(4).all(|run| (run[1] - run[0]).dot(run[3] - run[2]) >= least_dot);
        let (ends, last) = ([samples[0], samples[samples.len() - 1]], samples.len() - 1);
        if !is_gentle
            || self.label.symbol.is_tidy
                && ends[0].distance(ends[1]) < f64::from(STRAIGHTNESS) * stride * last as f64
        {
            return None;
        }
        let to_copy = self.world - path.point_at(self.along) + placing.shift(projection);
        let [from, to] = ends.map(|end| projection.to_pixels(end + to_copy).x);
        if placing.keeps_upright && to < from {
            samples.reverse();
        }
        for (index, &sample) in samples.iter().enumerate() {
            let ahead =
                (samples[(index + 1).min(last)] - samples[index.saturating_sub(1)]).normalize_or(direction);
            let stance = Stance::new(projection, sample + to_copy, Some(ahead), placing.lies_flat)
                .moved(Vec2::Y * shift.y);
            let reach = (CLEARANCE * text.shaped.size.y / 1.2 * em + placing.padding) * stance.size;
            layout.text_areas.push([stance.at - reach, stance.at + reach]);
            layout.text.push(stance);
        }
        Some(())
    }

    pub fn lay_out_icon(&self, icon: &Icon, projection: &Projection, layout: &mut Layout) {
        let (image, text) = (&icon.image, self.label.symbol.text.as_ref().filter(|_| icon.fit.any()));
        let (mut corner, mut growth) = (icon.shift - image.size / 2.0, Vec2::ONE);
        let [from, to] = image.stretch;
        let stretched = |at: Vec2, growth: Vec2| at + (at.min(to) - from).max(Vec2::ZERO) * (growth - 1.0);
        if let Some(text) = text {
            let (middle, size, [before, after]) =
                (self.text_shift(text), text.shaped.size * self.paint.text.size, icon.fit_padding);
            let [start, end] = image.content;
            let elastic = (end.min(to) - start.max(from)).max(Vec2::splat(0.01));
            growth = Vec2::select(
                icon.fit,
                (1.0 + (size + before + after - (end - start)) / elastic).max(Vec2::ZERO),
                growth,
            );
            corner = middle
                + Vec2::select(icon.fit, icon.shift - size / 2.0 - before - stretched(start, growth), corner);
        }
        let cuts = [Vec2::ZERO, from, to, image.size]
            .map(|at| (corner + stretched(at, growth)) * self.paint.icon.size);
        let stance = self.stance(&icon.placing, projection);
        layout.icon_area =
            stance.moved(cuts[0].midpoint(cuts[3])).area((cuts[3] - cuts[0]) / 2.0, icon.placing.padding);
        (layout.icon, layout.icon_cuts) = (stance, cuts);
    }

    /// Appends the icon's sprites for its `layout`, in physical pixels.
    pub fn icon_sprites(
        &self,
        icon: &Icon,
        layout: &Layout,
        opacity: f32,
        scale: f32,
        sprites: &mut Vec<Sprite>,
    ) {
        let Stance { at, axes, size } = layout.icon;
        let paint = Paint { size: self.paint.icon.size * size, ..self.paint.icon }.faded(opacity);
        sprites.extend(Sprite::icon(
            &icon.image,
            layout.icon_cuts.map(|cut| cut * size),
            (at * scale, axes),
            paint,
            scale,
        ));
    }

    pub fn text_sprites(
        &self,
        text: &Text,
        layout: &Layout,
        opacity: f32,
        scale: f32,
        sprites: &mut Vec<Sprite>,
    ) {
        let (shaped, stances, justify) = (&text.shaped, &layout.text[..], text.places[self.place].justify);
        let size = stances[stances.len() / 2].size;
        let em = self.paint.text.size * size;
        let place = |center: Vec2, slack: f32| {
            let center = center + Vec2::X * justify * slack;
            if let [Stance { at, axes, .. }] = *stances {
                return ((at + axes * center * em) * scale, axes);
            }
            let place = (center.x / shaped.size.x + 0.5) * (stances.len() - 1) as f32;
            let before = (place as usize).min(stances.len() - 2);
            let (from, to, share) = (stances[before], stances[before + 1], place - before as f32);
            let along = from.axes * (1.0 - share) + to.axes * share;
            let axes = if text.placing.alignment == Alignment::Glyphs { Mat2::IDENTITY } else { along };
            let Stance { axes, .. } = Stance { axes, ..from }.rotated(text.placing.rotation);
            ((from.at.lerp(to.at, share) + axes.y_axis * center.y * em) * scale, axes)
        };
        let placed: Vec<_> =
            shaped.glyphs.iter().map(|glyph| (glyph, place(glyph.center, glyph.slack))).collect();
        let paint = Paint { size: em, ..self.paint.text }.faded(opacity);
        sprites.extend(Sprite::text(
            placed.iter().map(|&(glyph, (center, axes))| (glyph, center, axes)),
            paint,
            scale,
        ));
        for image in &shaped.images {
            let (shape, size) = (&image.shape, image.scale * em);
            let cuts = [Vec2::ZERO, shape.stretch[0], shape.stretch[1], shape.size]
                .map(|at| (at - shape.size / 2.0) * size);
            sprites.extend(Sprite::icon(
                shape,
                cuts,
                place(image.center, image.slack),
                Paint { size, ..paint },
                scale,
            ));
        }
    }
}
