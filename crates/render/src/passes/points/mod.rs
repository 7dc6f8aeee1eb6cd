//! The passes over a data layer's points, whose shaders are in `shaders/points`.
//!
//! The [`PointCullPass`] counts the points in view. If they are few it lists them, and `Markers` places a disc
//! for each. Otherwise the `PointRasterizer` adds them to counters, from the leaves of their chunks where those are
//! smaller than a pixel. The `FilterPass` keeps the mask that all three apply.

mod cloud;
pub(super) mod counters;
mod cpu_fallback;
mod cull_pass;
mod filter_pass;
mod heatmap;
mod layout;
mod leaf_pass;
mod markers;
mod ordering;
pub(super) mod paged;
mod point_attributes;
mod rasterizer;
mod rebuild;
pub mod reference;
mod stream_counter;
#[cfg(test)]
mod tests;
mod view;

pub use cpu_fallback::{CpuCounts, CpuFallback};
pub(crate) use cull_pass::CulledPoints;
pub use cull_pass::PointCullPass;
pub(crate) use filter_pass::FilterPass;
pub use heatmap::RADIUS_DEVIATIONS;
pub use layout::PointSettings;
pub(crate) use layout::{PointCullResult, PointPage, shader};
pub(crate) use markers::Markers;
pub use ordering::{in_morton_order, joined};
pub use point_attributes::PointAttributes;
pub use rasterizer::HistogramPass;
pub(crate) use rasterizer::PointRasterizer;
pub use rebuild::Rebuild;
pub use stream_counter::StreamCounter;
pub use view::{PointRenderParams, PointView, grid_cell_side};

pub use super::overlap::Overlap;
