//! The places near a view at which labels could go.

use std::sync::Arc;

use glam::DVec2;
use mapsieve_geo::{View, WORLD};

use super::label::{Entry, FirstOnLine, Label, Site};
use super::{Labels, SymbolPaint};

/// Logical pixels beyond the picture from which a label may reach in.
const MARGIN: f64 = 100.0;

const MAX_ON_LINE: f64 = 1e5;

/// One rule's labels for one tile or layer, in one copy of the world.
pub struct LabelSet<'a> {
    pub labels: &'a Labels,
    /// The paint of each class.
    pub paints: Vec<SymbolPaint>,
    /// The offset of this copy of the world.
    pub shift: DVec2,
    /// Whether a place, before it is shifted, belongs to this set rather than to another tile's.
    pub contains: Box<dyn Fn(DVec2) -> bool + 'a>,
    /// A bit for each row, which is clear if its labels are hidden; and the place of row 0 among those bits.
    pub keeps: Option<(&'a [u32], u32)>,
    /// Sets of higher rank are placed first.
    pub rank: usize,
    /// The key of the list in [`LabelPlacer::sprites`](super::LabelPlacer::sprites) that its sprites go to.
    pub group: u64,
}

pub struct Candidate<'a> {
    pub set: &'a LabelSet<'a>,
    pub label: &'a Arc<Label>,
    pub paint: &'a SymbolPaint,
    pub world: DVec2,
    pub along: f64,
    /// Its index among the labels that the last frame showed.
    pub before: Option<usize>,
    pub was_placed: bool,
}

/// Hands over the distances along a line at which its labels go. `extent` is the logical pixels of one, and
/// `unit` the world units of a pixel at the whole zoom.
fn space_along(
    length: f64,
    spacing: f64,
    first: FirstOnLine,
    [extent, em]: [f64; 2],
    [now, unit]: [f64; 2],
    mut add: impl FnMut(f64),
) {
    let FirstOnLine::Start { tile_side, is_cut } = first else {
        // Outwards from the middle, in steps that halve with each zoom, so that none of them moves.
        let step = (spacing * unit / 2.0).min(WORLD);
        for index in 1..=2 * ((length - extent * now) / 2.0 / step).min(MAX_ON_LINE) as i32 + 1 {
            add(length / 2.0 + step * f64::from(index / 2 * (1 - 2 * (index % 2))));
        }
        return;
    };
    let (step, half, overzoom) = (
        spacing.max(extent + spacing / 4.0),
        extent / 2.0 * unit,
        (tile_side / unit / 512.0).round().max(1.0),
    );
    let start = if is_cut { step / 2.0 } else { extent / 2.0 + 2.0 * em } * overzoom % step;
    let all = (0..MAX_ON_LINE as u32).map(|index| (start + f64::from(index) * step) * unit);
    let mut fitting =
        all.take_while(|along| along + half <= length).filter(|&along| along >= half).peekable();
    if fitting.peek().is_none() && !is_cut && 2.0 * half <= length {
        add(length / 2.0);
    }
    fitting.for_each(add);
}

impl<'a> LabelSet<'a> {
    /// Adds a candidate for each place near the view, of the labels whose key `is_due`.
    pub(super) fn gather(
        &'a self,
        view: View,
        is_due: impl Fn(u64) -> bool,
        candidates: &mut Vec<Candidate<'a>>,
    ) {
        let footprint = view.footprint(MARGIN * view.scale, false);
        let (min, max) = footprint.bounds();
        let (min, max, unit) = (min - self.shift, max - self.shift, view.camera.resolution());
        let whole_zoom_unit = unit * view.camera.zoom.fract().exp2();
        for entry in &self.labels.all {
            let Entry { label, key, class, largest_em, .. } = entry;
            let (paint, is_near) =
                (&self.paints[*class], entry.min.cmple(max).all() && entry.max.cmpge(min).all());
            if !is_near || f64::from(paint.text.size) * unit > *largest_em || !is_due(*key) {
                continue;
            }
            let symbol = &label.symbol;
            let is_kept = self.keeps.is_none_or(|(words, first)| {
                let bit = first + symbol.row;
                words.get(bit as usize / 32).is_none_or(|word| word >> (bit % 32) & 1 == 1)
            });
            if !is_kept
                || !(symbol.text.is_some() && paint.text.shows()
                    || symbol.icon.is_some() && paint.icon.shows())
            {
                continue;
            }
            let mut add = |at: DVec2, along: f64| {
                let world = at + self.shift;
                if at.cmpge(min).all()
                    && at.cmple(max).all()
                    && (self.contains)(at)
                    && (!view.camera.is_turned() || footprint.meets(world, world))
                {
                    candidates.push(Candidate {
                        set: self,
                        label,
                        paint,
                        world,
                        along,
                        before: None,
                        was_placed: false,
                    });
                }
            };
            match &label.site {
                Site::Point(at) => add(*at, 0.0),
                Site::Line { path, spacing, first } => {
                    // MapLibre measures an icon as if it were text of 24 pixels.
                    let ems = symbol
                        .text
                        .as_ref()
                        .map_or(0.0, |text| text.shaped.size.x)
                        .max(symbol.icon.as_ref().map_or(0.0, |icon| icon.image.size.x / 24.0));
                    let sizes = [ems * paint.text.size, paint.text.size].map(f64::from);
                    space_along(
                        path.length(),
                        (*spacing).into(),
                        *first,
                        sizes,
                        [unit, whole_zoom_unit],
                        |along| add(path.point_at(along), along),
                    );
                }
            }
        }
    }
}
