//! Turns the classes of a style into the mask and the style codes of a set of points.

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Shared};
use mapsieve_style::{Color, Paint};
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::style_code::{self, CATEGORIES, Coloring, MAX_SIZE_FACTOR, NO_VALUE};
use super::{Bits, FeatureIndex, FeatureStyles, Mask, PointStyles};

#[derive(Clone, Default)]
pub struct StyledPoints {
    /// The points that are drawn. `None` if the style leaves none out.
    pub mask: Option<Shared<Mask>>,
    /// Their style codes. `None` if the style paints them all alike.
    pub styles: Option<Shared<PointStyles>>,
}

/// Applies a style to a layer's points, or to its dots.
#[derive(Clone, Copy)]
pub struct PointStyler<'a> {
    pub gpu: &'a Gpu,
    pub feature_index: &'a FeatureIndex,
    pub are_dots: bool,
    /// Those of them that the filter expression keeps.
    pub expression_mask: Option<&'a Mask>,
    /// The selected items, if there is a selection.
    pub selected: Option<&'a Bits>,
}

impl PointStyler<'_> {
    fn slots(self) -> usize {
        CHUNK * if self.are_dots { self.feature_index.dot_chunks() } else { self.feature_index.chunks() }
    }

    fn item_and_row(self, slot: usize) -> Option<(usize, u32)> {
        let item = if self.are_dots { self.feature_index.item_of_dot(slot)? } else { slot };
        Some((item, self.feature_index.row_of(item)?))
    }

    /// The mask of the points that pass the filter expression and whose rows `keeps` accepts.
    pub fn mask(self, keeps: impl Fn(u32) -> bool + Sync) -> Result<Shared<Mask>> {
        let passes = |slot| {
            self.expression_mask.is_none_or(|expression_mask| expression_mask.bits.get(slot))
                && self.item_and_row(slot).is_some_and(|(_, row)| keeps(row))
        };
        Mask::new(self.gpu, Bits::from_fn(self.slots(), passes), self.slots()).map(Shared::new)
    }

    /// Styles the points. `number_of` gives one more than a row's index among `paints`, or 0 to leave it out.
    pub fn style(self, paints: &[Paint], number_of: impl Fn(u32) -> u32 + Sync) -> Result<StyledPoints> {
        let keeps = |row| {
            number_of(row)
                .checked_sub(1)
                .is_some_and(|class| paints.len() == 1 || paints[class as usize].shows())
        };
        let Palette { colors, indices } = Palette::of(paints);
        let coloring = match colors.len() {
            0 | 1 => Coloring::Plain,
            2..=CATEGORIES => Coloring::Category,
            _ => Coloring::Ramp,
        };
        let widest = paints.iter().map(|paint| paint.size).fold(0.0, f32::max);
        let is_sized = !self.are_dots && paints.iter().any(|paint| paint.size < widest);
        let code_of = |(paint, index): (&Paint, u8)| {
            style_code::size_bits(if is_sized { paint.size / widest * MAX_SIZE_FACTOR } else { 1.0 })
                | u16::from(index)
        };
        let by_number: Vec<_> = [0].into_iter().chain(paints.iter().zip(indices).map(code_of)).collect();
        let code =
            |(item, row)| by_number[number_of(row) as usize] | style_code::selection_bit(self.selected, item);
        let styles = || {
            let codes = (0..self.slots()).into_par_iter().map(|slot| self.item_and_row(slot).map_or(0, code));
            PointStyles::listed(self.gpu, FeatureStyles::new(coloring, is_sized, colors), codes.collect())
        };
        Ok(StyledPoints {
            mask: Some(self.mask(keeps)?),
            styles: (is_sized || coloring != Coloring::Plain).then(styles).transpose()?,
        })
    }
}

/// The distinct colours of some paints, as many as style codes can tell apart.
struct Palette {
    /// Crowded points take the commonest of a few colours, or the mean index among many, so these are ordered by
    /// brightness.
    colors: Vec<Color>,
    /// For each paint, the index of the nearest colour.
    indices: Vec<u8>,
}

impl Palette {
    fn of(paints: &[Paint]) -> Self {
        let opaque = |&Paint { color: [rgb @ .., alpha], .. }: &Paint| {
            let [red, green, blue] = rgb.map(|channel| (channel / alpha.max(1e-6) * 255.0).round() as u8);
            Color([red, green, blue, 255])
        };
        let mut distinct: Vec<_> = paints.iter().map(opaque).collect();
        distinct.sort_by_key(|color| (color.brightness(), color.0));
        distinct.dedup();
        let colors: Vec<_> =
            distinct.iter().copied().step_by(distinct.len().div_ceil(NO_VALUE.into()).max(1)).collect();
        let nearest = |Color(color)| {
            let distance = |Color(other)| {
                (0..3).map(|channel| u32::from(color[channel].abs_diff(other[channel])).pow(2)).sum::<u32>()
            };
            (0..colors.len()).min_by_key(|&index| distance(colors[index])).unwrap_or(0) as u8
        };
        Self { indices: paints.iter().map(opaque).map(nearest).collect(), colors }
    }
}
