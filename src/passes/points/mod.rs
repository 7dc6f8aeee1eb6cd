//! The passes over a data layer's points, whose shaders are in `shaders/points`.
//!
//! The [`PointSieve`] counts the points in view. If they are few it lists them, and [`Marks`] places a disc
//! for each. Otherwise the [`Raster`] adds them to counters, from the leaves of their chunks where those
//! are smaller than a pixel.

mod bins;
mod marks;
mod ordering;
mod raster;
mod rebuild;
pub mod reference;
mod sieve;
mod spill;
#[cfg(test)]
mod tests;
mod view;

pub use marks::Marks;
pub use ordering::in_morton_order;
pub use raster::Raster;
pub use rebuild::Rebuild;
pub use sieve::{PointSettings, PointSieve};
pub use spill::{Spill, Spilled};
pub use view::{Look, PointMode, PointView, Reach, Shade};

use crate::batch::{CHUNK_LEAVES, CHUNK_POINTS};
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Kernel, Shader};
use crate::store::ChunkEntry;

/// A shader that knows the structs and constants of these passes.
pub fn shader(name: &'static str) -> Shader {
    let shader = super::shader(name).declare::<PointSettings>().declare::<ChunkEntry>();
    PointView::declare(shader.constant("CHUNK_POINTS", CHUNK_POINTS).constant("CHUNK_LEAVES", CHUNK_LEAVES))
}

/// A use of one kernel for each page, with a uniform that says which.
struct PerPage {
    shader: Shader,
    uses: Vec<(Kernel, Buffer)>,
}

impl PerPage {
    fn new(shader: Shader) -> Self {
        Self { shader, uses: Vec::new() }
    }

    /// A page's uniform is its first item and `items_per_page`.
    fn resize(&mut self, gpu: &Gpu, pages: usize, items_per_page: u32) -> Result<()> {
        // Bind groups would keep the pages that were given up alive.
        if pages < self.uses.len() {
            self.uses.clear();
        }
        for page in self.uses.len() as u32..pages as u32 {
            let uniform = gpu.uniform("page number", &[page * items_per_page, items_per_page])?;
            self.uses.push((Kernel::new(gpu, &self.shader), uniform));
        }
        Ok(())
    }
}
