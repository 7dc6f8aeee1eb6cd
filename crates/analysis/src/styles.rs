//! The look of each item in 16 bits, its *tone*: a place in the palette, 7 bits of size, and [`SELECTED_BIT`].
//! In true colour the first two give way to 5 bits of each of red, green and blue.
//!
//! What is drawn has a *paint*: red, green and blue in a byte each, then size and brightness in one.

use mapsieve_compute::gpu::Gpu;
use mapsieve_core::{Result, Shared};

use super::{Bits, Column, FeatureIndex, Legend};
use crate::CodePages;

/// Clear in what a selection leaves out.
pub const SELECTED_BIT: u16 = 1 << 15;

/// Sizes count in 32nds of the layer's own.
pub const PLAIN_SIZE: u16 = 32;
pub const MAX_SIZE_FACTOR: f32 = 3.0;
const MIN_GROWTH: f32 = 0.5;

/// The palette's place for null.
pub const NO_VALUE: u8 = 255;

/// So many have a colour of their own.
pub const CATEGORIES: usize = 10;

/// What the low bits of a tone mean, and so what many in one pixel come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coloring {
    /// There are no tones.
    #[default]
    None,
    /// The layer's own colour.
    Plain,
    /// The mean place in the palette.
    Ramp,
    /// The commonest place.
    Category,
    /// The mean colour.
    True,
}

#[derive(Clone, PartialEq)]
pub struct FeatureStyles {
    pub coloring: Coloring,
    pub is_sized: bool,
    pub palette: Vec<u32>,
    /// Each gives some bits of the tone by its code.
    parts: Vec<(Shared<Column>, Vec<u16>)>,
    pub selected: Option<Shared<Bits>>,
}

impl Default for FeatureStyles {
    fn default() -> Self {
        Self {
            coloring: Coloring::Plain,
            is_sized: false,
            palette: vec![0; 256],
            parts: Vec::new(),
            selected: None,
        }
    }
}

impl FeatureStyles {
    pub fn color_by(&mut self, column: &Shared<Column>, legend: &Legend) {
        self.coloring = if legend.has_categories() { Coloring::Category } else { Coloring::Ramp };
        self.palette = (0..=255).map(|index| u32::from_le_bytes(legend.color(index).0) & 0xff_ffff).collect();
        self.parts.push((column.clone(), legend.indices(column).into_iter().map(u16::from).collect()));
    }

    pub fn size_by(&mut self, column: &Shared<Column>, legend: &Legend) {
        self.is_sized = true;
        let size = |index: u8| ((Self::growth(index) * f32::from(PLAIN_SIZE)).round() as u16) << 8;
        self.parts.push((column.clone(), legend.indices(column).into_iter().map(size).collect()));
    }

    /// What multiplies the radius at a place in the legend of sizes.
    pub fn growth(index: u8) -> f32 {
        MIN_GROWTH + (MAX_SIZE_FACTOR - MIN_GROWTH) * f32::from(index % NO_VALUE) / f32::from(NO_VALUE - 1)
    }

    /// LAS prescribes 16 bits a channel, but many files use 8.
    pub fn true_color(&mut self, channels: [&Shared<Column>; 3]) {
        let is_wide = channels.iter().any(|column| column.levels[1..].iter().any(|level| level.high > 255.0));
        let full = if is_wide { 65_535.0 } else { 255.0 };
        self.coloring = Coloring::True;
        for (shift, column) in [0, 5, 10].into_iter().zip(channels) {
            let bits = column
                .levels
                .iter()
                .map(|level| (((level.low / full * 31.0).round() as u16).min(31)) << shift);
            self.parts.push((column.clone(), bits.collect()));
        }
    }

    #[inline]
    pub fn of(&self, item: usize) -> u16 {
        let size = if self.is_sized || self.coloring == Coloring::True { 0 } else { PLAIN_SIZE << 8 };
        let bright =
            if self.selected.as_ref().is_none_or(|selected| selected.get(item)) { SELECTED_BIT } else { 0 };
        self.parts.iter().fold(size | bright, |style_code, (column, bits)| {
            style_code | bits[usize::from(column.codes[item])]
        })
    }

    /// Never 0.
    pub fn paint(&self, style_code: u16) -> u32 {
        if self.coloring == Coloring::True {
            let channel = |shift: u16| (u32::from(style_code >> shift & 31) * 255 / 31) as u8;
            return u32::from_le_bytes([
                channel(0),
                channel(5),
                channel(10),
                ((style_code & SELECTED_BIT) >> 8 | PLAIN_SIZE) as u8,
            ]);
        }
        self.palette[usize::from(style_code & 255)] | u32::from(style_code >> 8) << 24
    }
}

/// The tones of a set of points.
pub struct PointStyles {
    pub styles: Shared<FeatureStyles>,
    /// If they are the dots of its shapes.
    dots_of: Option<Shared<FeatureIndex>>,
    /// For each point, if a style gives them.
    listed: Vec<u16>,
    pub pages: CodePages,
}

impl PointStyles {
    /// Those of a subject's points, and of its dots.
    pub fn pair(
        gpu: &Gpu,
        styles: &Shared<FeatureStyles>,
        feature_index: &Shared<FeatureIndex>,
    ) -> Result<[Shared<Self>; 2]> {
        let upload = |chunks, dots_of| {
            let own =
                Self { styles: styles.clone(), dots_of, listed: Vec::new(), pages: CodePages::default() };
            CodePages::new(gpu, chunks, |place| own.of(place)).map(|pages| Shared::new(Self { pages, ..own }))
        };
        Ok([
            upload(feature_index.chunks(), None)?,
            upload(feature_index.dot_chunks(), Some(feature_index.clone()))?,
        ])
    }

    /// With what they mean, whether they have sizes, and their palette.
    pub(super) fn listed(
        gpu: &Gpu,
        (coloring, is_sized, palette): (Coloring, bool, Vec<u32>),
        listed: Vec<u16>,
    ) -> Result<Shared<Self>> {
        let pages = CodePages::new(gpu, listed.len() / super::feature_index::CHUNK, |place| listed[place])?;
        let styles = Shared::new(FeatureStyles { coloring, is_sized, palette, ..Default::default() });
        Ok(Shared::new(Self { styles, dots_of: None, listed, pages }))
    }

    #[inline]
    pub fn of(&self, place: usize) -> u16 {
        if let Some(&style_code) = self.listed.get(place) {
            return style_code;
        }
        let item =
            self.dots_of.as_ref().map_or(Some(place), |feature_index| feature_index.item_of_dot(place));
        item.map_or(0, |item| self.styles.of(item))
    }
}
