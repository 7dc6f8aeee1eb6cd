//! What the host tells the passes about a page of shapes.

use crate::gpu::gpu_struct;

pub const UNPAINTED: u32 = u32::MAX;

gpu_struct! {
    /// A chunk, seen through one window. The order of a page's items is its paint order.
    pub struct WorkItem {
        low: [u32; 2],
        high: [u32; 2],
        /// The chunk's first word in its page.
        first: u32,
        /// Its parts.
        count: u32,
        window: u32,
        /// Words from one of its primitives to the next.
        stride: u32,
        /// The bit in the tallies buffer that marks row 0 of its layer as counted.
        first_feature: u32,
        /// The place of that row among the paints, or [`UNPAINTED`].
        first_paint: u32,
        /// Its place among the page's ranges.
        draw: u32,
        padding: u32,
    }
}

gpu_struct! {
    /// The items of one style layer, whose survivors are one draw.
    pub struct DrawRange {
        first_item: u32,
        end_item: u32,
        /// To each primitive.
        vertices: u32,
        tally: u32,
        /// Where its survivors start if all before it survive. Atomic compaction starts there.
        first_place: u32,
    }
}

gpu_struct! {
    pub struct SieveSettings {
        items: u32,
        draws: u32,
        /// Entries that the survivor list holds.
        capacity: u32,
        /// Whether any item has paints. Each survivor's is then listed beside it.
        painted: u32,
        /// 0 makes every chunk straddle.
        skip_chunks: u32,
    }
}
