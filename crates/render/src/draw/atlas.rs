//! The glyphs in use, in one texture.

use glam::UVec2;
use mapsieve_compute::gpu::{Gpu, Texture};
use mapsieve_core::Result;
use mapsieve_labels::Glyph;

/// The atlas starts with this side, unless the budget is small. A smaller one grows when it is full; from
/// this size on, it first tries with the glyphs of one frame alone.
const DEFAULT_SIDE: u32 = 2048;

pub struct Atlas {
    pub texture: Texture,
    pub side: u32,
    shelves: etagere::AtlasAllocator,
    /// Where each glyph lies, by its number.
    corners: Vec<Option<UVec2>>,
}

impl Atlas {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Self::with_side(gpu, if gpu.budget() < 512 << 20 { 512 } else { DEFAULT_SIDE })
    }

    fn with_side(gpu: &Gpu, side: u32) -> Result<Self> {
        Ok(Self {
            texture: gpu.image("the glyphs of labels", UVec2::splat(side), wgpu::TextureFormat::R8Unorm)?,
            side,
            shelves: etagere::AtlasAllocator::new(etagere::size2(side as i32, side as i32)),
            corners: Vec::new(),
        })
    }

    pub fn hold(&mut self, gpu: &Gpu, glyphs: &(impl Iterator<Item = &'static Glyph> + Clone)) -> Result<()> {
        let mut is_fresh = false;
        while !glyphs.clone().all(|glyph| self.add(gpu, glyph)) {
            let grows = std::mem::replace(&mut is_fresh, true) || self.side < DEFAULT_SIDE;
            *self = Self::with_side(gpu, self.side << u32::from(grows))?;
        }
        Ok(())
    }

    /// Adds a glyph unless it is there already. Returns whether it fits.
    fn add(&mut self, gpu: &Gpu, glyph: &Glyph) -> bool {
        if self.corners.get(glyph.number).is_none_or(Option::is_none) {
            self.corners.resize(self.corners.len().max(glyph.number + 1), None);
            let size = etagere::size2(glyph.texels.x as i32, glyph.texels.y as i32);
            let Some(allocation) = self.shelves.allocate(size) else { return false };
            let corner = UVec2::new(allocation.rectangle.min.x as u32, allocation.rectangle.min.y as u32);
            gpu.write_texels(&self.texture, [corner, glyph.texels], &glyph.distances);
            self.corners[glyph.number] = Some(corner);
        }
        true
    }

    /// Where a glyph that has been added lies.
    pub fn corner_of(&self, glyph: &Glyph) -> UVec2 {
        self.corners[glyph.number].unwrap_or_default()
    }
}
