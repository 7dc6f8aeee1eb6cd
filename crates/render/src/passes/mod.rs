//! The compute passes of a frame: cull chunks, flag, scan, compact, write arguments, accumulate.

mod cull_pass;
mod frustum;
mod layer_counts;
pub mod links;
mod overlap;
pub mod points;
pub(crate) mod reference;
mod stage;
mod strategy;
mod view_transform;
mod window;
mod work;

pub(crate) use cull_pass::{CullInputs, ShapeCullPass};
pub use layer_counts::{CountBuffer, LayerCounts};
pub use stage::Stage;
pub use strategy::{Cull, Strategy};
pub use view_transform::ViewTransform;
pub use window::{Cells, CullWindow, Placement, Reach};
pub(crate) use work::{CullSettings, DrawRange, NO_TABLE, PrimitiveStyle, WorkItem, action};

use mapsieve_analysis::{Coloring, MAX_CATEGORIES, NO_VALUE, PLAIN_SIZE, SELECTED_BIT};
use mapsieve_compute::gpu::Shader;
use mapsieve_compute::primitives::DrawArguments;

/// A shader that knows the structs and constants that the passes share.
pub(crate) fn shader(name: &'static str) -> Shader {
    let shader = mapsieve_compute::primitives::shader(name)
        .constant("CHUNK_PARTS", mapsieve_mesh::CHUNK_PARTS)
        .constant("NO_TABLE", NO_TABLE)
        .constant("COUNTS", action::COUNTS)
        .constant("DRAWS", action::DRAWS)
        .constant("STYLES", action::STYLES)
        .constant("MEASURES", action::MEASURES)
        .constant("SELECTED_BIT", SELECTED_BIT)
        .constant("PLAIN_SIZE", PLAIN_SIZE)
        .constant("NO_VALUE", NO_VALUE)
        .constant("MAX_VOTES", MAX_CATEGORIES as u32 + 2)
        .constant("COLORING_NONE", Coloring::None as u32)
        .constant("MAX_WEIGHT", mapsieve_analysis::MAX_WEIGHT)
        .constant("COLORING_WEIGHT", Coloring::Weight as u32)
        .constant("COLORING_PLAIN", Coloring::Plain as u32)
        .constant("COLORING_RAMP", Coloring::Ramp as u32)
        .constant("COLORING_CATEGORY", Coloring::Category as u32)
        .constant("COLORING_TRUE", Coloring::True as u32)
        .declare::<DrawArguments>()
        .declare::<WorkItem>()
        .declare::<PrimitiveStyle>()
        .declare::<DrawRange>()
        .declare::<CullSettings>();
    LayerCounts::declare_fields(shader.declare::<CullWindow>())
}
