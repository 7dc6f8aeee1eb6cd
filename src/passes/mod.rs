//! The compute passes of a frame: cull chunks, flag, scan, compact, write arguments, accumulate.

mod density;
mod rebuild;
pub mod reference;
mod sieve;
mod tally;
#[cfg(test)]
mod tests;
mod window;
mod work;

pub use density::Density;
pub use rebuild::Rebuild;
pub use sieve::{Elements, Sieve, SieveInputs, Stage};
pub use tally::{Tallies, Tally};
pub use window::{Cells, CullWindow, Placement, PointView};
pub use work::{DrawRange, SieveSettings, WorkItem};

use crate::gpu::Shader;

/// A shader that knows the structs and constants that the passes share.
pub fn shader(name: &'static str) -> Shader {
    let shader = crate::primitives::shader(name)
        .declare::<WorkItem>()
        .declare::<DrawRange>()
        .declare::<SieveSettings>();
    Tally::declare_fields(shader.declare::<CullWindow>().declare::<PointView>())
}
