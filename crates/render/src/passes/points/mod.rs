//! The passes over a data layer's points, whose shaders are in `shaders/points`.
//!
//! The [`PointCullPass`] counts the points in view. If they are few it lists them, and [`Marks`] places a disc
//! for each. Otherwise the [`Raster`] adds them to counters, from the leaves of their chunks where those
//! are smaller than a pixel. The [`FilterPass`] keeps the mask that all three heed.

mod bins;
mod cpu_fallback;
mod cull_pass;
mod filter_pass;
mod marks;
mod ordering;
mod paged;
mod point_attributes;
mod raster;
mod rebuild;
pub mod reference;
#[cfg(test)]
mod tests;
mod view;

pub use cpu_fallback::{CpuCounts, CpuFallback};
pub use cull_pass::{PointCullPass, PointSettings};
pub use filter_pass::FilterPass;
pub use marks::{Mark, Marks};
pub use ordering::{in_morton_order, joined};
pub use point_attributes::PointAttributes;
pub use raster::{Raster, Sweep};
pub use rebuild::Rebuild;
pub use view::{Overlap, PointRenderParams, PointView};

use mapsieve_compute::gpu::Shader;
use mapsieve_mesh::{CHUNK_LEAVES, CHUNK_POINTS};

use self::paged::{PerPage, PointPage};
use crate::store::ChunkEntry;

/// A shader that knows the structs and constants of these passes.
pub fn shader(name: &'static str) -> Shader {
    let shader = super::shader(name).declare::<PointSettings>().declare::<ChunkEntry>();
    let shader =
        shader.declare::<PointPage>().declare::<Mark>().constant("MASK_WORDS", filter_pass::MASK_WORDS);
    PointView::declare(shader.constant("CHUNK_POINTS", CHUNK_POINTS).constant("CHUNK_LEAVES", CHUNK_LEAVES))
}
