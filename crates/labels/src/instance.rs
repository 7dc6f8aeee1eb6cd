//! One label at one place, laid out for a view.

use std::sync::Arc;

use glam::{DVec2, Vec2};
use mapsieve_geo::View;
use mapsieve_style::Paint;

use super::collisions::Area;
use super::label::{Label, Site};
use super::{Glyph, Sprite};

/// Ems from one sample point of a line's text to the next.
const STRIDE: f32 = 0.7;

/// Half the side of the collision square at each sample point, in ems.
const CLEARANCE: f32 = 0.65;

/// The least share of its length that a line's text must span, or it curls up.
const STRAIGHTNESS: f32 = 0.85;

#[derive(Clone)]
pub struct LabelInstance {
    pub label: Arc<Label>,
    /// Its world coordinate, in its copy of the world.
    pub world: DVec2,
    /// Its distance from the start of its line.
    pub along: f64,
    /// Which of the text's shifts it uses.
    pub shift: usize,
    pub paint: Paint,
}

/// Reusable buffers that [`LabelInstance::lay_out`] fills. Lengths are in logical pixels.
#[derive(Default)]
pub struct Layout {
    samples: Vec<DVec2>,
    /// The centre of a point label, or the points of a line label from left to right.
    points: Vec<Vec2>,
    pub areas: Vec<Area>,
}

impl LabelInstance {
    /// Lays the label out with its site at the logical pixel `at`. `None` if its line is too short or too bent.
    pub fn lay_out(&self, at: Vec2, view: View, layout: &mut Layout) -> Option<()> {
        let (text, em) = (&self.label.text, self.paint.size);
        let (half, shift) = (text.shaped_text.size * em / 2.0, text.shifts[self.shift] * em);
        let Layout { samples, points, areas } = layout;
        points.clear();
        areas.clear();
        let Site::Line { path, .. } = &self.label.site else {
            points.push(at + shift);
            areas.push([at + shift - half - text.padding, at + shift + half + text.padding]);
            return Some(());
        };
        let steps = (half.x / (STRIDE * em)).ceil().max(1.0);
        let stride = f64::from(half.x / steps) * view.camera.resolution();
        path.sample(self.along, stride, steps as usize, samples)?;
        let offsets = view.logical_offsets(samples[steps as usize], samples);
        points.extend(offsets.map(|offset| at + offset.as_vec2()));
        let chord = points[points.len() - 1] - points[0];
        if chord.x < 0.0 {
            points.reverse();
        }
        // Over two strides, since a corner between two points is shared between them.
        let least = text.max_turn.cos() * (half.x / steps).powi(2);
        let is_gentle = points.windows(4).all(|run| (run[1] - run[0]).dot(run[3] - run[2]) >= least);
        if !is_gentle || chord.length() < STRAIGHTNESS * 2.0 * half.x {
            return None;
        }
        let aside = (chord * chord.x.signum()).normalize_or_zero().perp() * shift.y;
        let reach = CLEARANCE * em + text.padding;
        for point in points.iter_mut() {
            *point += aside;
        }
        areas.extend(points.iter().map(|&point| [point - reach, point + reach]));
        Some(())
    }

    /// Appends the label's sprites for its `layout`, in physical pixels.
    pub fn sprites(&self, layout: &Layout, opacity: f32, scale: f32, sprites: &mut Vec<Sprite>) {
        let (shaped_text, em, points) = (&self.label.text.shaped_text, self.paint.size, &layout.points[..]);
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
