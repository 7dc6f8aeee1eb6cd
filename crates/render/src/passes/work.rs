//! What the host tells the passes about a page of shapes.

use mapsieve_compute::gpu::gpu_struct;

pub const NO_TABLE: u32 = u32::MAX;

/// The bits of [`WorkItem::duties`].
pub mod duty {
    pub const COUNTS: u32 = 1;
    pub const DRAWS: u32 = 2;
    /// Each survivor gets a [`super::Trim`].
    pub const TRIMS: u32 = 4;
    /// With its distance.
    pub const MEASURES: u32 = 8;
}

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
        /// The place of that row in the tables of paints and of classes, or [`NO_TABLE`].
        first_paint: u32,
        first_class: u32,
        /// Its place among the page's ranges.
        draw: u32,
        duties: u32,
        padding: u32,
    }
}

gpu_struct! {
    /// What sets one surviving primitive apart from others of its style layer.
    pub struct Trim {
        paint: u32,
        /// Its class, counted from 0.
        ink: u32,
        /// World units from the start of its line.
        distance: f32,
    }
}

gpu_struct! {
    /// The items of one style layer, whose survivors are one draw.
    pub struct DrawRange {
        first_item: u32,
        end_item: u32,
        /// To each primitive.
        vertices: u32,
        layer_counts: u32,
        /// Where its survivors start if all before it survive. Atomic compaction starts there.
        first_place: u32,
    }
}

gpu_struct! {
    pub struct CullSettings {
        items: u32,
        draws: u32,
        /// Entries that the survivor list holds.
        capacity: u32,
        /// Whether any item has trims.
        has_trims: u32,
        /// 0 makes every chunk straddle.
        skip_chunks: u32,
    }
}
