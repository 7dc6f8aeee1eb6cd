//! The compute passes of a frame: cull chunks, flag, scan, compact, write arguments, accumulate.

mod cull_pass;
mod layer_counts;
pub mod points;
pub mod reference;
mod stage;
mod strategy;
mod window;
mod work;

pub use cull_pass::{CullInputs, ShapeCullPass};
pub use layer_counts::{CountBuffer, LayerCounts};
pub use stage::Stage;
pub use strategy::{Cull, Strategy};
pub use window::{Cells, CullWindow, Placement};
pub use work::{CullSettings, DrawRange, NO_TABLE, Trim, WorkItem, duty};

use mapsieve_analysis::{CATEGORIES, Coloring, NO_VALUE, PLAIN_SIZE, SELECTED_BIT};
use mapsieve_compute::gpu::Shader;

/// A shader that knows the structs and constants that the passes share.
pub fn shader(name: &'static str) -> Shader {
    let shader = mapsieve_compute::primitives::shader(name)
        .constant("CHUNK_PARTS", mapsieve_mesh::CHUNK_PARTS)
        .constant("NO_TABLE", NO_TABLE)
        .constant("COUNTS", duty::COUNTS)
        .constant("DRAWS", duty::DRAWS)
        .constant("TRIMS", duty::TRIMS)
        .constant("MEASURES", duty::MEASURES)
        .constant("SELECTED_BIT", SELECTED_BIT.into())
        .constant("PLAIN_SIZE", PLAIN_SIZE.into())
        .constant("NO_VALUE", NO_VALUE.into())
        .constant("CATEGORIES", CATEGORIES as u32)
        .constant("COLORING_NONE", Coloring::None as u32)
        .constant("COLORING_PLAIN", Coloring::Plain as u32)
        .constant("COLORING_RAMP", Coloring::Ramp as u32)
        .constant("COLORING_CATEGORY", Coloring::Category as u32)
        .constant("COLORING_TRUE", Coloring::True as u32)
        .declare::<WorkItem>()
        .declare::<Trim>()
        .declare::<DrawRange>()
        .declare::<CullSettings>();
    LayerCounts::declare_fields(shader.declare::<CullWindow>())
}
