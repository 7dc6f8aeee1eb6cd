//! The icons and patterns of a style, from its sprite sheets.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::{UVec2, Vec2};
use mapsieve_core::{Error, Result, Shared};
use parking_lot::Mutex;
use serde::Deserialize;

const MAX_TEXELS: usize = 1 << 24;

/// So many names of missing images are remembered.
const MAX_MISSING: usize = 5;

/// Where a sheet lies, without its extension.
#[derive(Clone, Debug, Deserialize)]
pub struct SpriteAddress {
    /// The names of its images start with this and a colon, unless it is `default`.
    pub id: String,
    pub url: String,
}

/// An entry in a sheet's index.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    x: u32,
    y: u32,
    width: u32,
    height: u32,
    pixel_ratio: Option<f32>,
    #[serde(default)]
    sdf: bool,
    content: Option<[f32; 4]>,
    #[serde(default)]
    stretch_x: Vec<[f32; 2]>,
    #[serde(default)]
    stretch_y: Vec<[f32; 2]>,
}

/// Some rows of [`Images::texels`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bitmap {
    pub first: u32,
    pub size: UVec2,
}

/// Lengths are in logical pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    pub size: Vec2,
    /// Whether its alpha is a distance to an edge, so that it takes a colour and a halo.
    pub is_sdf: bool,
    /// The corners of the box that is fitted to text.
    pub content: [Vec2; 2],
    /// The corners of the box that stretches for that. What lies outside it keeps its size.
    pub stretch: [Vec2; 2],
    /// For ordinary displays, and for dense ones.
    bitmaps: [Bitmap; 2],
}

impl Image {
    pub fn bitmap(&self, scale: f32) -> Bitmap {
        self.bitmaps[usize::from(scale > 1.0)]
    }
}

#[derive(Debug, Default)]
pub struct Images {
    /// Premultiplied RGBA.
    pub texels: Shared<Vec<u32>>,
    all: Vec<Image>,
    numbers: HashMap<String, usize>,
    missing: Mutex<BTreeSet<String>>,
}

impl Images {
    /// Adds the images that a sheet's `index` cuts from its premultiplied `rgba`. The ordinary sheet must come before
    /// one that `is_dense`.
    pub fn add(
        &mut self,
        id: &str,
        is_dense: bool,
        index: &[u8],
        (size, rgba): (UVec2, &[u8]),
    ) -> Result<()> {
        let entries: BTreeMap<String, Entry> = serde_json::from_slice(index).map_err(Error::malformed)?;
        let (sheet, mut texels) = (rgba.as_chunks::<4>().0, self.texels.to_vec());
        for (name, entry) in entries.into_iter().filter(|(_, entry)| entry.width.min(entry.height) > 0) {
            let (corner, extent) = (UVec2::new(entry.x, entry.y), UVec2::new(entry.width, entry.height));
            if corner.saturating_add(extent).cmpgt(size).any() {
                return Err(Error::malformed(format!("its image '{name}' lies outside the sheet")));
            } else if texels.len() + extent.element_product() as usize > MAX_TEXELS {
                return Err(Error::malformed("its images have over 16 million pixels"));
            }
            let bitmap = Bitmap { first: texels.len() as u32, size: extent };
            for row in sheet.chunks(size.x as usize).skip(corner.y as usize).take(extent.y as usize) {
                texels.extend(
                    row[corner.x as usize..][..extent.x as usize]
                        .iter()
                        .map(|&texel| u32::from_le_bytes(texel)),
                );
            }
            let name = if id == "default" { name } else { format!("{id}:{name}") };
            match self.numbers.get(&name) {
                Some(&known) if is_dense => self.all[known].bitmaps[1] = bitmap,
                _ => self.insert(name, entry.image(bitmap)),
            }
        }
        self.texels = Shared::new(texels);
        Ok(())
    }

    fn insert(&mut self, name: String, image: Image) {
        self.numbers.insert(name, self.all.len());
        self.all.push(image);
    }

    /// Those of the built-in styles: `dot`, a disc with a radius of 4 pixels.
    pub(super) fn built_in() -> Self {
        const SIDE: u32 = 16;
        let texel = |index: u32| {
            let away = (UVec2::new(index % SIDE, index / SIDE).as_vec2() - 7.5).length();
            u32::from((255.0 * (0.75 + (4.0 - away) / 8.0)) as u8) << 24
        };
        let mut images =
            Self { texels: Shared::new((0..SIDE * SIDE).map(texel).collect()), ..Default::default() };
        let (size, bitmaps) = (Vec2::splat(SIDE as f32), [Bitmap { first: 0, size: UVec2::splat(SIDE) }; 2]);
        let whole = [Vec2::ZERO, size];
        images.insert("dot".into(), Image { size, is_sdf: true, content: whole, stretch: whole, bitmaps });
        images
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.numbers.contains_key(name)
    }

    /// The number of an image that is to be drawn. If there is none, that is remembered.
    pub(super) fn number_of(&self, name: &str) -> Option<usize> {
        let number = self.numbers.get(name).copied();
        if number.is_none() && !name.is_empty() && !self.all.is_empty() {
            let mut missing = self.missing.lock();
            if missing.len() < MAX_MISSING {
                missing.insert(name.into());
            }
        }
        number
    }

    pub(super) fn get(&self, number: usize) -> Option<Image> {
        self.all.get(number).copied()
    }

    pub fn named(&self, name: &str) -> Option<Image> {
        self.get(self.number_of(name)?)
    }

    /// Some of the names that have been asked for in vain.
    pub fn missing(&self) -> Vec<String> {
        self.missing.lock().iter().cloned().collect()
    }
}

impl Entry {
    fn image(&self, bitmap: Bitmap) -> Image {
        let (texels, ratio) =
            (bitmap.size.as_vec2(), self.pixel_ratio.filter(|&ratio| ratio >= 0.1).unwrap_or(1.0));
        let span = |ranges: &[[f32; 2]], side: f32| {
            ranges.first().zip(ranges.last()).map_or([0.0, side], |(first, last)| [first[0], last[1]])
        };
        let ([left, right], [top, bottom]) =
            (span(&self.stretch_x, texels.x), span(&self.stretch_y, texels.y));
        let corners = |[left, top, right, bottom]: [f32; 4]| {
            [Vec2::new(left, top), Vec2::new(right, bottom)]
                .map(|corner| corner.clamp(Vec2::ZERO, texels) / ratio)
        };
        Image {
            size: texels / ratio,
            is_sdf: self.sdf,
            content: corners(self.content.unwrap_or([0.0, 0.0, texels.x, texels.y])),
            stretch: corners([left, top, right, bottom]),
            bitmaps: [bitmap; 2],
        }
    }
}
