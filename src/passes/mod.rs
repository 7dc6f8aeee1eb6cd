//! The compute passes of a frame: cull chunks, flag, scan, compact, write arguments, accumulate.

pub mod points;
pub mod reference;
mod sieve;
mod stage;
mod tally;
mod window;
mod work;

pub use sieve::{Sieve, SieveInputs};
use stage::STRIDING_GROUPS;
pub use stage::Stage;
pub use tally::{Tallies, Tally};
pub use window::{Cells, CullWindow, Placement};
pub use work::{DrawRange, SieveSettings, WorkItem};

use crate::gpu::Shader;

/// A shader that knows the structs and constants that the passes share.
pub fn shader(name: &'static str) -> Shader {
    let shader = crate::primitives::shader(name)
        .declare::<WorkItem>()
        .declare::<DrawRange>()
        .declare::<SieveSettings>();
    Tally::declare_fields(shader.declare::<CullWindow>())
}
