//! From the classes of a style to the mask and the tones of a set of points.

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Shared};
use mapsieve_style::{Color, Paint};
use rayon::prelude::*;

use super::feature_index::CHUNK;
use super::{
    Bits, CATEGORIES, Coloring, FeatureIndex, MAX_SIZE_FACTOR, Mask, NO_VALUE, PLAIN_SIZE, PointStyles,
    SELECTED_BIT,
};

#[derive(Clone, Default)]
pub struct StyledPoints {
    /// Absent if the style leaves no point out.
    pub mask: Option<Shared<Mask>>,
    /// Absent if it paints all alike.
    pub styles: Option<Shared<PointStyles>>,
}

/// A subject's points, or its dots.
#[derive(Clone, Copy)]
pub struct PointStyler<'a> {
    pub gpu: &'a Gpu,
    pub feature_index: &'a FeatureIndex,
    pub are_dots: bool,
    /// What the typed filter keeps of them.
    pub base: Option<&'a Mask>,
    /// By item.
    pub selected: Option<&'a Bits>,
}

impl PointStyler<'_> {
    fn places(self) -> usize {
        CHUNK * if self.are_dots { self.feature_index.dot_chunks() } else { self.feature_index.chunks() }
    }

    fn item_and_row(self, place: usize) -> Option<(usize, u32)> {
        let item = if self.are_dots { self.feature_index.item_of_dot(place)? } else { place };
        Some((item, self.feature_index.row_of(item)?))
    }

    pub fn mask(self, keeps: impl Fn(u32) -> bool + Sync) -> Result<Shared<Mask>> {
        let passes = |place| {
            self.base.is_none_or(|base| base.bits.get(place))
                && self.item_and_row(place).is_some_and(|own| keeps(own.1))
        };
        Mask::new(self.gpu, Bits::from_fn(self.places(), passes), self.places()).map(Shared::new)
    }

    /// `number_of` gives a row's place among `paints` from 1, or 0 to leave it out.
    pub fn mark(self, paints: &[Paint], number_of: impl Fn(u32) -> u32 + Sync) -> Result<StyledPoints> {
        let keeps = |row| {
            number_of(row)
                .checked_sub(1)
                .is_some_and(|class| paints.len() == 1 || paints[class as usize].shows())
        };
        let (coloring, palette, colors) = palette_of(paints);
        let widest = paints.iter().map(|paint| paint.size).fold(0.0, f32::max);
        let is_sized = !self.are_dots && paints.iter().any(|paint| paint.size < widest);
        let size = |paint: &Paint| {
            let share = paint.size / widest * MAX_SIZE_FACTOR;
            if is_sized { ((share * f32::from(PLAIN_SIZE)).round() as u16).max(1) } else { PLAIN_SIZE }
        };
        let own = paints.iter().zip(colors).map(|(paint, color)| size(paint) << 8 | u16::from(color));
        let by_number: Vec<_> = [0].into_iter().chain(own).collect();
        let style_code = |(item, row): (usize, u32)| {
            by_number[number_of(row) as usize]
                | if self.selected.is_none_or(|own| own.get(item)) { SELECTED_BIT } else { 0 }
        };
        let styles = || {
            let styles = (0..self.places())
                .into_par_iter()
                .map(|place| self.item_and_row(place).map_or(0, style_code));
            PointStyles::listed(self.gpu, (coloring, is_sized, palette), styles.collect())
        };
        Ok(StyledPoints {
            mask: Some(self.mask(keeps)?),
            styles: (is_sized || coloring != Coloring::Plain).then(styles).transpose()?,
        })
    }
}

/// With each paint's place in it. Crowded points take the commonest of a few colours, or the mean place among
/// many, so those are ordered by brightness.
fn palette_of(paints: &[Paint]) -> (Coloring, Vec<u32>, Vec<u8>) {
    let opaque = |&Paint { color: [rgb @ .., alpha], .. }: &Paint| {
        rgb.map(|channel| (channel / alpha.max(1e-6) * 255.0).round() as u8)
    };
    let colors: Vec<_> = paints.iter().map(opaque).collect();
    let brightness = |[red, green, blue]: [u8; 3]| Color([red, green, blue, 255]).brightness();
    let mut distinct = colors.clone();
    distinct.sort_by_key(|&color| (brightness(color), color));
    distinct.dedup();
    let distinct: Vec<_> = distinct.iter().step_by(distinct.len().div_ceil(NO_VALUE.into()).max(1)).collect();
    let nearest = |color: &[u8; 3]| {
        let distance = |other: &[u8; 3]| {
            (0..3).map(|own| u32::from(color[own].abs_diff(other[own])).pow(2)).sum::<u32>()
        };
        (0..distinct.len()).min_by_key(|&index| distance(distinct[index])).unwrap_or(0) as u8
    };
    let mut palette: Vec<_> =
        distinct.iter().map(|&&[red, green, blue]| u32::from_le_bytes([red, green, blue, 0])).collect();
    palette.resize(256, 0);
    let coloring = match distinct.len() {
        0 | 1 => Coloring::Plain,
        2..=CATEGORIES => Coloring::Category,
        _ => Coloring::Ramp,
    };
    (coloring, palette, colors.iter().map(nearest).collect())
}
