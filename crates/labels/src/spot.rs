//! One label at one place, laid out for a view.

use std::sync::Arc;

use glam::{DVec2, Vec2};
use mapsieve_geo::View;
use mapsieve_style::Paint;

use super::collisions::Area;
use super::label_builder::{Label, Site};
use super::{Glyph, Sprite};

/// Ems from one point of a line's text to the next, and half the side of the square that each takes.
const STRIDE: f32 = 0.7;
const CLEARANCE: f32 = 0.65;

/// The least share of its length that a line's text must span, or it curls up.
const STRAIGHTNESS: f32 = 0.85;

#[derive(Clone)]
pub struct Spot {
    pub label: Arc<Label>,
    /// Where it is, in its copy of the world.
    pub world: DVec2,
    /// From the start of its line.
    pub along: f64,
    /// Index into the wording's shifts.
    pub shift: usize,
    pub paint: Paint,
}

/// Room that [`Spot::lay_out`] fills. Lengths are in logical pixels.
#[derive(Default)]
pub struct Layout {
    samples: Vec<DVec2>,
    /// A point's centre, or points along a line from left to right.
    points: Vec<Vec2>,
    pub areas: Vec<Area>,
}

pub fn logical_pixel(view: View, world: DVec2) -> Vec2 {
    ((world - view.camera.center) / view.camera.resolution() + view.size.as_dvec2() / (2.0 * view.scale))
        .as_vec2()
}

impl Spot {
    /// `None` if its line is too short or too bent. `unit` is the view's world units to a logical pixel.
    pub fn lay_out(&self, at: Vec2, unit: f64, layout: &mut Layout) -> Option<()> {
        let (wording, em) = (&self.label.wording, self.paint.size);
        let (half, shift) = (wording.shaped_text.size * em / 2.0, wording.shifts[self.shift] * em);
        let Layout { samples, points, areas } = layout;
        points.clear();
        areas.clear();
        let Site::Line(path, _) = &self.label.site else {
            points.push(at + shift);
            areas.push([at + shift - half - wording.padding, at + shift + half + wording.padding]);
            return Some(());
        };
        let steps = (half.x / (STRIDE * em)).ceil().max(1.0);
        path.sample(self.along, f64::from(half.x / steps) * unit, steps as usize, samples)?;
        let middle = samples[steps as usize];
        points.extend(samples.iter().map(|&sample| at + ((sample - middle) / unit).as_vec2()));
        let chord = points[points.len() - 1] - points[0];
        if chord.x < 0.0 {
            points.reverse();
        }
        // Over two strides, since a corner between two points is shared between them.
        let least = wording.max_turn.cos() * (half.x / steps).powi(2);
        let is_gentle = points.windows(4).all(|own| (own[1] - own[0]).dot(own[3] - own[2]) >= least);
        if !is_gentle || chord.length() < STRAIGHTNESS * 2.0 * half.x {
            return None;
        }
        let (aside, reach) = (
            (chord * chord.x.signum()).normalize_or_zero().perp() * shift.y,
            CLEARANCE * em + wording.padding,
        );
        for point in points.iter_mut() {
            *point += aside;
        }
        areas.extend(points.iter().map(|&point| [point - reach, point + reach]));
        Some(())
    }

    /// In physical pixels, for its `layout`.
    pub fn sprites(&self, layout: &Layout, opacity: f32, scale: f32, sprites: &mut Vec<Sprite>) {
        let (shaped_text, em, points) =
            (&self.label.wording.shaped_text, self.paint.size, &layout.points[..]);
        let place = |&(glyph, center): &(&'static Glyph, Vec2)| {
            let (at, axis) = if let [only] = points {
                (only + Vec2::X * center.x * em, Vec2::X)
            } else {
                let last = (points.len() - 1) as f32;
                let point = |place: f32| {
                    let before = place.clamp(0.0, last - 1.0) as usize;
                    points[before].lerp(points[before + 1], place - before as f32)
                };
                let place = (center.x / shaped_text.size.x + 0.5) * last;
                (point(place), (point(place + 0.7) - point(place - 0.7)).normalize_or(Vec2::X))
            };
            (glyph, (at + axis.perp() * center.y * em) * scale, axis)
        };
        let placed: Vec<_> = shaped_text.glyphs.iter().map(place).collect();
        sprites.extend(Sprite::text(placed.iter().copied(), self.paint.faded(opacity), scale));
    }
}
